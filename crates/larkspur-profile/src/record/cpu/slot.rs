//! Where a thread's signals go, and the taking of a sample, which runs in the signal handler.
//!
//! A signal can arrive after its timer is gone, so slots are reused but never freed. The handler
//! only ever tries a slot's lock, which is held elsewhere only while sampling starts or stops.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::os::fd::RawFd;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicI32};
use std::sync::{Mutex, OnceLock};
use std::{iter, ptr};

use larkspur::hooks::{Labels, OsThread, Site};
use rtrb::Producer;

use super::scale::{Origin, Scale, Weight};
use super::timer::{PerfTimer, Tid, current_tid};
use crate::profile::MAX_FRAMES;
use crate::record::lock::lock;
use crate::record::overhead::Overhead;

/// One entry of a ring. A sample is its frames, leaf first, followed by an `End`.
pub(super) enum Entry {
    Frame(Site),
    End {
        weight: Weight,
        labels: Option<Labels>,
    },
    /// In place of a sample: so many nanoseconds went to the heap profiler.
    Overhead(u64),
}

/// What the handler needs to sample one thread.
pub(super) struct Tap {
    pub(super) thread: &'static OsThread,
    pub(super) ring: Producer<Entry>,
    pub(super) scale: Scale,
    /// The period to give the perf event, once it has fired for the first time.
    pub(super) perf_period: Option<u64>,
}

/// A link in a list that only grows, which the handler can search without a lock.
#[derive(Default)]
pub(super) struct Slot {
    claimed: AtomicBool,
    /// The thread and its perf event's descriptor. They stay set once the slot is given up, so that a late
    /// signal is still recognised, and not passed to the host's handler.
    tid: AtomicI32,
    perf_event: AtomicI32,
    tap: Mutex<Option<Tap>>,
    next: OnceLock<&'static Slot>,
}

static FIRST: OnceLock<&'static Slot> = OnceLock::new();

/// The right to use one slot. Dropping it frees the slot for another thread.
pub(super) struct Claim(&'static Slot);

impl Slot {
    fn all() -> impl Iterator<Item = &'static Slot> {
        iter::successors(FIRST.get(), |slot| slot.next.get()).copied()
    }

    pub(super) fn with_token(token: *const c_void) -> Option<&'static Slot> {
        Self::all().find(|&slot| ptr::addr_eq(slot, token))
    }

    pub(super) fn with_perf_event(tid: Tid, fd: RawFd) -> Option<&'static Slot> {
        // A slot that an earlier session left behind may have the same numbers.
        let matching = Self::all().filter(|slot| slot.tid.load(Relaxed) == tid && slot.perf_event.load(Relaxed) == fd);
        matching.max_by_key(|slot| slot.claimed.load(Relaxed))
    }

    /// Records what the current thread is running, if the slot is that thread's.
    ///
    /// A sample that does not fit the ring is lost, and its time is left unsampled.
    pub(super) fn sample(&self, origin: Origin) {
        let tid = current_tid();
        let Ok(mut tap) = self.tap.try_lock() else { return };
        let Some(tap) = tap.as_mut().filter(|_| self.tid.load(Relaxed) == tid) else { return };
        if let Some(period) = tap.perf_period.take_if(|_| origin == Origin::Perf) {
            PerfTimer::repeat(self.perf_event.load(Relaxed), period);
        }
        let Some(weight) = tap.scale.weigh(tid, origin) else { return };
        if Overhead::is_on(tap.thread) {
            _ = tap.ring.push(Entry::Overhead(weight.elapsed));
            return;
        }
        // One frame too many tells the collector that the stack was cut. With room for it all, every
        // entry is written and none is dropped here.
        let Ok(room) = tap.ring.write_chunk_uninit(MAX_FRAMES + 2) else { return };
        // SAFETY: the tap was opened for the thread with this id, which is the current one.
        unsafe {
            tap.thread.with_stack(|stack| {
                let frames = stack.frames().take(MAX_FRAMES + 1).map(|frame| Entry::Frame(frame.site()));
                room.fill_from_iter(frames.chain([Entry::End { weight, labels: stack.labels() }]));
            });
        }
    }
}

impl Claim {
    pub(super) fn new() -> Self {
        let mut link = &FIRST;
        loop {
            let slot = *link.get_or_init(|| Box::leak(Box::default()));
            if !slot.claimed.swap(true, Acquire) {
                return Claim(slot);
            }
            link = &slot.next;
        }
    }

    /// What a POSIX timer's signals must carry to reach the slot.
    pub(super) fn token(&self) -> *const c_void {
        ptr::from_ref(self.0).cast()
    }

    /// Starts to take samples, for signals that carry the token or come from `perf_event`.
    pub(super) fn open(&self, tid: Tid, tap: Tap, perf_event: Option<RawFd>) {
        let mut current = lock(&self.0.tap);
        self.0.tid.store(tid, Relaxed);
        self.0.perf_event.store(perf_event.unwrap_or(-1), Relaxed);
        *current = Some(tap);
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        *lock(&self.0.tap) = None;
        self.0.claimed.store(false, Release);
    }
}
