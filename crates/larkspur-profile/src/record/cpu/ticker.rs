//! The driver that works on every system: a thread that wakes at each *tick*, and interrupts the others.
//!
//! A sample weighs what the thread's clock has gained since the last one. For CPU time, only a thread that is running
//! is sampled, or the line at which it sleeps would be charged for the work before it.
#![allow(unsafe_code)]

use std::io;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex, Weak};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use rtrb::Producer;

use super::clock::ThreadClock;
use super::driver::Driver;
use super::options::Measure;
use super::slot::{Claim, Entry, Slots};
use super::system;
use crate::record::lock::lock;

/// Each has the nanoseconds that a signal is on its way to record.
static SLOTS: Slots<AtomicU64> = Slots::new();

/// The sampling thread, and those that it samples.
pub(super) struct Ticker {
    period: u64,
    /// The sampling thread ends when it finds that this has been dropped.
    targets: Arc<Mutex<Vec<Target>>>,
    thread: JoinHandle<()>,
}

/// A thread that is sampled. It cannot end while it is in the list.
struct Target {
    clock: Arc<ThreadClock>,
    slot: Claim<AtomicU64>,
    /// The clock's reading at the last tick.
    seen: u64,
    /// The reading that the samples so far add up to.
    claimed: u64,
}

impl Ticker {
    /// Starts to tick once in `period` nanoseconds, on average.
    pub(super) fn start(period: u64) -> io::Result<Self> {
        interrupt::prepare()?;
        let targets = Arc::default();
        let shared = Arc::downgrade(&targets);
        let thread = thread::Builder::new().name("larkspur-ticker".to_owned()).spawn(move || tick(&shared, period))?;
        Ok(Ticker { period, targets, thread })
    }
}

impl Driver for Ticker {
    fn add(&mut self, clock: &Arc<ThreadClock>, ring: Producer<Entry>) -> io::Result<&'static str> {
        // Elapsed time is counted a whole tick at a time, so a first sample lacks none.
        let least_weight = if clock.measure == Measure::Cpu { self.period } else { 0 };
        let slot = SLOTS.claim(clock, ring, least_weight);
        slot.0.driven.store(0, std::sync::atomic::Ordering::Relaxed);
        lock(&self.targets).push(Target { clock: clock.clone(), slot, seen: 0, claimed: 0 });
        Ok("a sampling thread")
    }

    fn remove(&mut self, id: u64) {
        lock(&self.targets).retain(|target| target.clock.id != id);
    }

    fn stop(self: Box<Self>) -> Option<JoinHandle<()>> {
        let Ticker { targets, thread, .. } = *self;
        lock(&targets).clear();
        drop(targets);
        thread.thread().unpark();
        Some(thread)
    }
}

/// Waits for at most `time`, and not for long after the thread has been unparked.
fn pause(time: Duration) {
    // On Windows only `sleep` has a finer grain than 16 ms, and nothing can cut it short.
    if cfg!(windows) { thread::sleep(time.min(Duration::from_millis(10))) } else { thread::park_timeout(time) }
}

fn tick(targets: &Weak<Mutex<Vec<Target>>>, period: u64) {
    system::prepare_sampling_thread();
    // Uneven intervals cannot fall into step with the program.
    let interval = || Duration::from_nanos(fastrand::u64(period / 2..=period * 3 / 2));
    let mut last = Instant::now();
    let mut due = last + Duration::from_nanos(fastrand::u64(..period));
    loop {
        pause(due.saturating_duration_since(Instant::now()));
        let Some(targets) = targets.upgrade() else { return };
        let now = Instant::now();
        if now >= due {
            _ = interrupt::prepare();
            let elapsed = (now - last).as_nanos() as u64;
            lock(&targets).iter_mut().for_each(|target| target.look(elapsed));
            // However slow a tick is, the threads get some time between two.
            (last, due) = (now, (due + interval()).max(Instant::now() + Duration::from_nanos(period / 2)));
        }
    }
}

impl Target {
    /// Has the thread sampled, if its clock has moved in the `elapsed` nanoseconds since the last tick.
    fn look(&mut self, elapsed: u64) {
        self.clock.pass(elapsed);
        let Some(now) = self.clock.read().filter(|&now| now > self.seen) else { return };
        self.seen = now;
        if interrupt::sample(self, now - self.claimed, self.clock.measure == Measure::Cpu) {
            self.claimed = now;
        }
    }
}

/// On Unix, a thread samples itself in a signal handler.
#[cfg(unix)]
mod interrupt {
    use std::io;
    use std::sync::atomic::Ordering::Relaxed;

    use super::{SLOTS, Target};
    use crate::record::cpu::signal::Listener;
    use crate::record::cpu::system::current_thread_id;

    /// By default this signal is ignored, so one that is still on its way cannot kill the program that `exec` starts.
    /// Programs that use it expect some that mean nothing, and debuggers pass it on.
    const SIGNAL: libc::c_int = libc::SIGURG;

    static LISTENER: Listener = Listener::new(SIGNAL, take_signal);

    pub(super) fn prepare() -> io::Result<()> {
        LISTENER.install()
    }

    /// Asks for a sample that weighs `elapsed` nanoseconds, and says whether it did.
    pub(super) fn sample(target: &Target, elapsed: u64, only_if_running: bool) -> bool {
        let is_wanted = !only_if_running || target.clock.system.is_running();
        if is_wanted {
            target.slot.0.driven.fetch_add(elapsed, Relaxed);
            // SAFETY: a target has not ended.
            unsafe { target.clock.system.signal(SIGNAL) };
        }
        is_wanted
    }

    /// macOS tells nothing of who sent a signal, so one is ours if a sample is wanted. Signals that are sent before
    /// the first has arrived become one, so this takes the samples of both kinds of profile.
    fn take_signal(_: &libc::siginfo_t) -> bool {
        let (id, mut is_ours) = (current_thread_id(), false);
        for slot in SLOTS.of_thread(id) {
            if let elapsed @ 1.. = slot.driven.swap(0, Relaxed) {
                // SAFETY: it is the current thread.
                unsafe { slot.sample(id, elapsed) };
                is_ours = true;
            }
        }
        is_ours
    }
}

/// On Windows, the sampling thread suspends a thread and reads its stack.
#[cfg(windows)]
mod interrupt {
    use super::Target;

    pub(super) fn prepare() -> std::io::Result<()> {
        Ok(())
    }

    /// Takes a sample that weighs `elapsed` nanoseconds, and says whether it did.
    pub(super) fn sample(target: &Target, elapsed: u64, only_if_running: bool) -> bool {
        let stopped = target.clock.system.suspend().filter(|stopped| !only_if_running || stopped.was_running());
        // SAFETY: the thread is suspended until `stopped` is dropped.
        stopped.inspect(|_| unsafe { target.slot.0.sample(target.clock.id, elapsed) }).is_some()
    }
}
