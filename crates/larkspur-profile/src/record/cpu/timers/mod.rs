//! The driver that has Linux send each thread `SIGPROF` as it uses the processor.
#![allow(unsafe_code)]

mod kernel;
mod scale;

use std::ffi::c_int;
use std::sync::Arc;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;
use std::{io, ptr};

use foldhash::HashMap;
use rtrb::Producer;
use try_lock::TryLock;

use self::kernel::{ClockTimer, PerfTimer, kernel_tick};
use self::scale::{Method, Origin, Scale};
use super::clock::ThreadClock;
use super::driver::Driver;
use super::signal::Listener;
use super::slot::{self, Claim, Entry, Slot, Slots};
use super::system::current_thread_id;
use super::system::linux::Tid;

// From `<signal.h>`: the `si_code` of a perf event's signal, and of one after which the event has stopped.
const POLL_IN: c_int = 1;
const POLL_HUP: c_int = 6;

/// A period, in nanoseconds, that is shorter than any kernel's tick.
const EVERY_TICK: u64 = 100_000;

static SLOTS: Slots<Timed> = Slots::new();
static LISTENER: Listener = Listener::new(libc::SIGPROF, take_signal);

/// The timers of every thread.
pub(super) struct Timers {
    period: u64,
    allow_perf: bool,
    threads: HashMap<u64, Armed>,
}

/// One thread's timers. The handler is shut out first, so that it never uses a closed perf event.
struct Armed {
    slot: Claim<Timed>,
    perf: Option<PerfTimer>,
    clock: Option<ClockTimer>,
}

/// What the signal handler knows of a thread's timers.
#[derive(Default)]
struct Timed {
    /// The perf event's descriptor, or -1.
    perf_event: AtomicI32,
    /// The scale, and the period to give the perf event once it has fired for the first time.
    state: TryLock<Option<(Scale, Option<u64>)>>,
}

impl Timers {
    pub(super) fn start(period: u64, allow_perf: bool) -> io::Result<Self> {
        LISTENER.install()?;
        Ok(Timers { period, allow_perf, threads: HashMap::default() })
    }
}

impl Driver for Timers {
    fn add(&mut self, clock: &Arc<ThreadClock>, ring: Producer<Entry>) -> io::Result<&'static str> {
        let (tid, period) = (clock.id as Tid, self.period);
        let perf = self.allow_perf.then(|| PerfTimer::open(tid, period).ok()).flatten();
        let (method, clock_period, delivered_period, description) = match perf {
            Some(_) => {
                (Method::PerfAndClock, EVERY_TICK, period, "perf events, with CPU-time timers for time in the kernel")
            }
            None => (Method::Clock, period, period.max(kernel_tick()), "CPU-time timers, which fire at the kernel's ticks"),
        };
        let mut armed = Armed { slot: SLOTS.claim(clock, ring, delivered_period), perf, clock: None };
        let slot = armed.slot.0;
        slot.driven.perf_event.store(armed.perf.as_ref().map_or(-1, PerfTimer::fd), Relaxed);
        slot::replace(&slot.driven.state, Some((Scale::new(clock.clone(), method, period), Some(period))));
        armed.clock = Some(ClockTimer::start(tid, clock_period, ptr::from_ref(slot).cast())?);
        armed.perf.iter().try_for_each(PerfTimer::start)?;
        self.threads.insert(clock.id, armed);
        Ok(description)
    }

    fn remove(&mut self, id: u64) {
        self.threads.remove(&id);
    }

    fn upkeep(&self) -> Option<fn()> {
        Some(|| _ = LISTENER.install())
    }

    /// Dropping the timers would stop the parent's perf events, and delete whichever timers of the child's have the
    /// same ids as the parent's.
    fn abandon(&mut self) {
        self.threads.values_mut().filter_map(|armed| armed.perf.take()).for_each(PerfTimer::close_copy);
    }
}

impl Drop for Armed {
    fn drop(&mut self) {
        slot::replace(&self.slot.0.driven.state, None);
    }
}

/// Takes a sample, and says so, if one of our timers sent the signal.
fn take_signal(info: &libc::siginfo_t) -> bool {
    let id = current_thread_id();
    let Some((slot, origin)) = sender_of(info, id) else { return false };
    let Some(mut state) = slot.driven.state.try_lock() else { return true };
    if let Some((scale, perf_period)) = state.as_mut().filter(|(scale, _)| scale.is_for(id)) {
        if let Some(period) = perf_period.take_if(|_| origin == Origin::Perf) {
            PerfTimer::repeat(slot.driven.perf_event.load(Relaxed), period);
        }
        // SAFETY: it is the current thread.
        scale.weigh(origin).inspect(|&elapsed| unsafe { slot.sample(id, elapsed) });
    }
    true
}

/// The slot whose timer sent this signal to the thread `id`, if one of ours did.
fn sender_of(info: &libc::siginfo_t, id: u64) -> Option<(&'static Slot<Timed>, Origin)> {
    match info.si_code {
        libc::SI_TIMER => {
            // SAFETY: the code says which member of the union was filled in.
            let token = unsafe { info.si_value() }.sival_ptr;
            SLOTS.all().find(|&slot| ptr::addr_eq(slot, token)).zip(Some(Origin::Clock))
        }
        POLL_IN | POLL_HUP => {
            // SAFETY: as above.
            let fd = unsafe { info.si_fd() };
            let matching = SLOTS.of_thread(id).filter(|slot| slot.driven.perf_event.load(Relaxed) == fd);
            // A slot that an earlier session left behind may have the same numbers.
            matching.max_by_key(|slot| slot.is_claimed()).zip(Some(Origin::Perf))
        }
        _ => None,
    }
}
