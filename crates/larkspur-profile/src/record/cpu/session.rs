//! One run of the sampler: arming a timer for each thread that uses the VM, as threads come and go.

use std::cell::RefCell;
use std::mem::{self, ManuallyDrop};
use std::sync::{Mutex, MutexGuard, Once};
use std::thread::{self, JoinHandle};
use std::{io, process};

use crossbeam_channel::Sender;
use foldhash::HashMap;
use larkspur::hooks::{Observer, OsThread, add_observer};
use rtrb::{Consumer, RingBuffer};

use super::collector::{Collector, Message, Watched};
use super::options::CpuOptions;
use super::scale::{Method, Scale};
use super::signal;
use super::slot::{Claim, Entry, Tap};
use super::timer::{ClockTimer, PerfTimer, Tid, current_tid, on_fork, thread_cpu_time};
use crate::error::Error;
use crate::profile::Profile;
use crate::record::lock::lock;
use crate::record::untracked::untracked;

/// Enough for the deepest stacks at 1 kHz, between two visits of the collector.
const RING_ENTRIES: usize = 1 << 15;

/// A period, in nanoseconds, that is shorter than any kernel's tick.
const EVERY_TICK: u64 = 100_000;

static RUNNING: Mutex<Option<Running>> = Mutex::new(None);

struct Running {
    options: CpuOptions,
    collector: Sender<Message>,
    /// None for a thread that the system would give no timer.
    threads: HashMap<Tid, Option<Armed>>,
}

/// Running timers. The slot is given up first, so that the handler never uses a closed perf event.
struct Armed {
    _slot: Claim,
    perf: Option<PerfTimer>,
    _clock: ClockTimer,
}

/// A running sampler. Dropping it stops the timers and the collector.
#[derive(Debug)]
pub(super) struct Session {
    collector: Option<JoinHandle<()>>,
    /// The process that is being sampled. A forked child has a copy of the session, and none of its threads or timers.
    process: u32,
}

impl Session {
    pub(super) fn start(options: CpuOptions) -> Result<Self, Error> {
        static OBSERVE: Once = Once::new();
        let caller = OsThread::current();
        OBSERVE.call_once(|| {
            add_observer(&Threads);
            on_fork(before_fork, after_fork_in_parent, after_fork_in_child);
        });
        let mut guard = lock(&RUNNING);
        if guard.is_some() {
            return Err(Error::AlreadyRunning("CPU"));
        }
        signal::install()?;
        let (sender, messages) = crossbeam_channel::unbounded();
        let collector = Collector::new(options.rate);
        let collector = thread::Builder::new().name("larkspur-cpu".to_owned()).spawn(|| collector.run(messages))?;
        let mut running = Running { options, collector: sender, threads: HashMap::default() };
        // Arming the caller shows at once whether the system has a timer to give.
        running.attach(caller, current_tid())?;
        OsThread::for_each(|thread| running.attach_or_count(thread, thread.system_id() as Tid));
        *guard = Some(running);
        Ok(Session { collector: Some(collector), process: process::id() })
    }

    pub(super) fn snapshot(&self) -> Profile {
        if self.process != process::id() {
            let mut profile = Profile::new(Collector::METRICS);
            profile.notes.push("empty: the sampler was started before a fork, and samples only the parent".to_owned());
            return profile;
        }
        let (reply, profile) = crossbeam_channel::bounded(1);
        lock(&RUNNING).as_ref().expect("a session is running").tell(Message::Snapshot(reply));
        profile.recv().expect("the collector runs as long as its session")
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if self.process != process::id() {
            return mem::forget(self.collector.take());
        }
        *lock(&RUNNING) = None;
        // A panic in the collector has been printed already.
        let _ = self.collector.take().map(JoinHandle::join);
    }
}

impl Running {
    fn tell(&self, message: Message) {
        self.collector.send(message).expect("the collector runs as long as its session");
    }

    /// Starts to account for a thread's CPU time, even if arming its timer fails.
    fn attach(&mut self, thread: &'static OsThread, tid: Tid) -> io::Result<()> {
        if self.threads.contains_key(&tid) {
            return Ok(());
        }
        // Reading the clock proves that the thread is in this process. A perf event could signal one that is not.
        let started = thread_cpu_time(tid).ok_or_else(io::Error::last_os_error)?;
        let (armed, samples, outcome) = match self.arm(thread, tid, started) {
            Ok((armed, ring, method)) => (Some(armed), Some((ring, method)), Ok(())),
            Err(error) => (None, None, Err(error)),
        };
        self.threads.insert(tid, armed);
        self.tell(Message::Attached(Watched { tid, started, samples }));
        outcome
    }

    /// The profile's notes count the threads that have no timer, and their time is unsampled.
    fn attach_or_count(&mut self, thread: &'static OsThread, tid: Tid) {
        let _ = self.attach(thread, tid);
    }

    fn arm(&self, thread: &'static OsThread, tid: Tid, started: u64) -> io::Result<(Armed, Consumer<Entry>, Method)> {
        let CpuOptions { rate, allow_perf } = self.options;
        let period = Collector::period(rate);
        let perf = allow_perf.then(|| PerfTimer::open(tid, period).ok()).flatten();
        let (method, clock_period) =
            if perf.is_some() { (Method::PerfAndClock, EVERY_TICK) } else { (Method::Clock, period) };

        let ((ring, samples), slot) = (RingBuffer::new(RING_ENTRIES), Claim::new());
        let scale = Scale::new(tid, started, method, period);
        slot.open(tid, Tap { thread, ring, scale, perf_period: Some(period) }, perf.as_ref().map(PerfTimer::fd));
        let clock = ClockTimer::start(tid, clock_period, slot.token())?;
        Ok((Armed { _slot: slot, perf: perf.map(PerfTimer::start).transpose()?, _clock: clock }, samples, method))
    }
}

struct Threads;

impl Observer for Threads {
    fn os_thread_attached(&self, thread: &'static OsThread) {
        if let Some(running) = &mut *lock(&RUNNING) {
            untracked(|| running.attach_or_count(thread, current_tid()));
        }
    }

    fn os_thread_detached(&self, _: &'static OsThread) {
        let tid = current_tid();
        if let Some(running) = &mut *lock(&RUNNING)
            && running.threads.remove(&tid).is_some()
        {
            running.tell(Message::Detached(tid, thread_cpu_time(tid).unwrap_or(0)));
        }
    }
}

type RunningGuard = MutexGuard<'static, Option<Running>>;

thread_local! {
    /// The lock, while this thread forks. Were another thread holding it, nobody in the child could release it.
    static HELD_FOR_FORK: RefCell<Option<ManuallyDrop<RunningGuard>>> = const { RefCell::new(None) };
}

extern "C" fn before_fork() {
    HELD_FOR_FORK.set(Some(ManuallyDrop::new(lock(&RUNNING))));
}

extern "C" fn after_fork_in_parent() {
    drop(HELD_FOR_FORK.take().map(ManuallyDrop::into_inner));
}

/// Forgets the parent's session. Dropping it would stop the parent's perf events, and delete whichever
/// timers of the child's have the same ids as the parent's.
extern "C" fn after_fork_in_child() {
    if let Some(mut running) = HELD_FOR_FORK.take().and_then(|guard| ManuallyDrop::into_inner(guard).take()) {
        running.threads.values_mut().flatten().filter_map(|armed| armed.perf.take()).for_each(PerfTimer::close_copy);
        mem::forget(running);
    }
}
