//! Where a thread's samples go, and the taking of a sample, which may run in a signal handler.
//!
//! A signal can arrive after its sender is gone, so slots are reused but never freed. Whoever takes a sample
//! only ever tries a slot's lock, which is held elsewhere only while sampling starts or stops.
#![allow(unsafe_code)]

use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::{mem, thread};

use larkspur::hooks::{Labels, OsThread, Site};
use rtrb::Producer;
use try_lock::TryLock;

use super::clock::ThreadClock;
use crate::profile::MAX_FRAMES;
use crate::record::overhead::Overhead;

/// One entry of a ring. A sample is its frames, leaf first, followed by an `End`.
pub(super) enum Entry {
    Frame(Site),
    End {
        weight: Weight,
        labels: Option<Labels>,
    },
    /// In place of a sample: the nanoseconds that went to the heap profiler.
    Overhead(u64),
}

/// What a sample stands for, in nanoseconds.
#[derive(Clone, Copy)]
pub(super) struct Weight {
    /// The thread's time since its last sample.
    pub(super) elapsed: u64,
    /// For a thread's first sample, what `elapsed` lacks of a whole period.
    ///
    /// A first sample comes at a random point of the first period, so a thread that lives for a tenth of a
    /// period gets one with a chance of a tenth. It has to weigh a whole period to stand for the other nine.
    pub(super) shortfall: u64,
}

/// What it takes to sample one thread.
struct Tap {
    thread: &'static OsThread,
    ring: Producer<Entry>,
    /// What the next sample should weigh at least: a period for the first, and then 0.
    least_weight: u64,
}

/// A link in a list that only grows, which a signal handler can search without a lock.
///
/// Its ids stay set once it is given up, so that a late signal is still recognised, and not passed to the host.
#[derive(Default)]
pub(super) struct Slot<D: 'static> {
    claimed: AtomicBool,
    thread_id: AtomicU64,
    /// What the driver keeps for the thread.
    pub(super) driven: D,
    tap: TryLock<Option<Tap>>,
    next: Slots<D>,
}

/// One driver's slots.
#[derive(Default)]
pub(super) struct Slots<D: 'static>(OnceLock<&'static Slot<D>>);

/// The right to use one slot. Dropping it frees the slot for another thread.
pub(super) struct Claim<D: 'static>(pub(super) &'static Slot<D>);

impl<D: Default> Slots<D> {
    pub(super) const fn new() -> Self {
        Slots(OnceLock::new())
    }

    #[cfg(unix)]
    pub(super) fn all(&self) -> impl Iterator<Item = &'static Slot<D>> {
        std::iter::successors(self.0.get().copied(), |slot| slot.next.0.get().copied())
    }

    /// The slots that are, or last were, for the thread with this id.
    #[cfg(unix)]
    pub(super) fn of_thread(&self, id: u64) -> impl Iterator<Item = &'static Slot<D>> {
        self.all().filter(move |slot| slot.thread_id.load(Relaxed) == id)
    }

    /// A slot whose samples go to `ring`. The first of them stands for at least `period` nanoseconds.
    pub(super) fn claim(&self, clock: &ThreadClock, ring: Producer<Entry>, period: u64) -> Claim<D> {
        let mut rest = self;
        let slot = loop {
            let slot = *rest.0.get_or_init(|| Box::leak(Box::default()));
            if !slot.claimed.swap(true, Acquire) {
                break slot;
            }
            rest = &slot.next;
        };
        slot.thread_id.store(clock.id, Relaxed);
        replace(&slot.tap, Some(Tap { thread: clock.thread, ring, least_weight: period }));
        Claim(slot)
    }
}

impl<D> Slot<D> {
    /// Whether a driver has the slot now.
    #[cfg(target_os = "linux")]
    pub(super) fn is_claimed(&self) -> bool {
        self.claimed.load(Relaxed)
    }

    /// Records what the thread `id` is running, as `elapsed` nanoseconds, if the slot is still that thread's.
    /// It does not allocate or wait. A sample that does not fit the ring is lost, and its time is left unsampled.
    ///
    /// # Safety
    /// The caller is running on that thread, or keeps it suspended.
    pub(super) unsafe fn sample(&self, id: u64, elapsed: u64) {
        let Some(mut tap) = self.tap.try_lock() else { return };
        let Some(tap) = tap.as_mut().filter(|_| self.thread_id.load(Relaxed) == id) else { return };
        let weight = Weight { elapsed, shortfall: mem::take(&mut tap.least_weight).saturating_sub(elapsed) };
        if Overhead::is_on(tap.thread) {
            _ = tap.ring.push(Entry::Overhead(elapsed));
            return;
        }
        // One frame too many tells the collector that the stack was cut. With room for it all, every
        // entry is written and none is dropped here.
        let Ok(room) = tap.ring.write_chunk_uninit(MAX_FRAMES + 2) else { return };
        // SAFETY: the tap is for the thread with this id, which stands still as the caller promises.
        unsafe {
            tap.thread.with_stack(|stack| {
                let frames = stack.frames().take(MAX_FRAMES + 1).map(|frame| Entry::Frame(frame.site()));
                room.fill_from_iter(frames.chain([Entry::End { weight, labels: stack.labels() }]));
            });
        }
    }
}

impl<D> Drop for Claim<D> {
    fn drop(&mut self) {
        replace(&self.0.tap, None);
        self.0.claimed.store(false, Release);
    }
}

/// Changes what a signal handler may be using, once that has finished.
pub(super) fn replace<T>(lock: &TryLock<T>, value: T) {
    loop {
        match lock.try_lock() {
            Some(mut held) => return *held = value,
            None => thread::yield_now(),
        }
    }
}
