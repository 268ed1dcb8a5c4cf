//! One run of a sampler: telling its driver and its collector of each thread that uses the VM, as threads come and go.

use std::sync::{Arc, Mutex, Once};
use std::thread::{self, JoinHandle};
use std::{io, mem, process};

use crossbeam_channel::Sender;
use foldhash::HashMap;
use larkspur::hooks::{Observer, OsThread, add_observer};
use rtrb::RingBuffer;

use super::clock::ThreadClock;
use super::collector::{Collector, Message, Watched};
use super::driver::Driver;
use super::options::{CpuOptions, Measure};
use super::ticker::Ticker;
use crate::error::Error;
use crate::profile::Profile;
use crate::record::lock::lock;
use crate::record::untracked::untracked;

/// Enough for the deepest stacks at 1 kHz, between two visits of the collector.
const RING_ENTRIES: usize = 1 << 15;

/// The session for each [`Measure`].
type Sessions = [Option<Running>; 2];

/// A thread that is ending takes this lock, and on Windows it holds the system's loader lock by then. So whoever has
/// this one must not need the loader, nor wait for a thread to start or end.
static RUNNING: Mutex<Sessions> = Mutex::new([None, None]);

struct Running {
    measure: Measure,
    driver: Box<dyn Driver>,
    collector: Sender<Message>,
    threads: HashMap<u64, Arc<ThreadClock>>,
}

/// A running sampler. Dropping it stops the driver and the collector.
#[derive(Debug)]
pub(super) struct Session {
    measure: Measure,
    collector: Option<JoinHandle<()>>,
    /// The process that is being sampled. A forked child has a copy of the session, and none of its threads or timers.
    process: u32,
}

impl Session {
    pub(super) fn start(measure: Measure, options: CpuOptions) -> Result<Self, Error> {
        static OBSERVE: Once = Once::new();
        let caller = OsThread::current();
        OBSERVE.call_once(|| {
            add_observer(&Threads);
            #[cfg(unix)]
            fork::prepare();
        });
        let place = &mut lock(&RUNNING)[measure as usize];
        if place.is_some() {
            return Err(Error::AlreadyRunning(if measure == Measure::Cpu { "CPU" } else { "wall-time" }));
        }
        let driver = start_driver(options)?;
        let (sender, messages) = crossbeam_channel::unbounded();
        let (collector, upkeep) = (Collector::new(measure, options.rate), driver.upkeep());
        let collect = move || collector.run(messages, upkeep);
        let collector = thread::Builder::new().name("larkspur-cpu".to_owned()).spawn(collect)?;
        let mut running = Running { measure, driver, collector: sender, threads: HashMap::default() };
        // Adding the caller shows at once whether the system has a timer to give.
        running.attach(caller)?;
        OsThread::for_each(|thread| running.attach_or_count(thread));
        *place = Some(running);
        Ok(Session { measure, collector: Some(collector), process: process::id() })
    }

    pub(super) fn snapshot(&self) -> Profile {
        if self.process != process::id() {
            let mut profile = Profile::new(Collector::metrics(self.measure));
            profile.notes.push("empty: the sampler was started before a fork, and samples only the parent".to_owned());
            return profile;
        }
        let (reply, profile) = crossbeam_channel::bounded(1);
        lock(&RUNNING)[self.measure as usize].as_ref().expect("a session is running").tell(Message::Snapshot(reply));
        profile.recv().expect("the collector runs as long as its session")
    }
}

fn start_driver(options: CpuOptions) -> io::Result<Box<dyn Driver>> {
    let period = Collector::period(options.rate);
    #[cfg(target_os = "linux")]
    if options.timer == super::options::CpuTimer::Auto {
        return Ok(Box::new(super::timers::Timers::start(period, options.allow_perf)?));
    }
    Ok(Box::new(Ticker::start(period)?))
}

impl Drop for Session {
    fn drop(&mut self) {
        if self.process != process::id() {
            return mem::forget(self.collector.take());
        }
        // The driver stops under the lock, so no thread ends while it may still be interrupted.
        let sampling_thread = lock(&RUNNING)[self.measure as usize].take().and_then(|running| running.driver.stop());
        // A panic in either thread has been printed already.
        sampling_thread.into_iter().chain(self.collector.take()).for_each(|thread| _ = thread.join());
    }
}

impl Running {
    fn tell(&self, message: Message) {
        self.collector.send(message).expect("the collector runs as long as its session");
    }

    /// Starts to account for a thread's time, even if the driver cannot sample it.
    fn attach(&mut self, thread: &'static OsThread) -> io::Result<()> {
        if self.threads.contains_key(&thread.system_id()) {
            return Ok(());
        }
        let (clock, (ring, samples)) = (Arc::new(ThreadClock::start(thread, self.measure)?), RingBuffer::new(RING_ENTRIES));
        let method = self.driver.add(&clock, ring);
        self.threads.insert(clock.id, clock.clone());
        self.tell(Message::Attached(Watched { clock, samples: method.as_ref().ok().map(|&method| (samples, method)) }));
        method.map(drop)
    }

    /// The profile's notes count the threads that have no timer, and their time is unsampled.
    fn attach_or_count(&mut self, thread: &'static OsThread) {
        let _ = self.attach(thread);
    }

    fn detach(&mut self, thread: &OsThread) {
        if let Some(clock) = self.threads.remove(&thread.system_id()) {
            self.driver.remove(clock.id);
            self.tell(Message::Detached(clock.id, clock.read().unwrap_or(0)));
        }
    }
}

struct Threads;

impl Observer for Threads {
    fn os_thread_attached(&self, thread: &'static OsThread) {
        lock(&RUNNING).iter_mut().flatten().for_each(|running| untracked(|| running.attach_or_count(thread)));
    }

    fn os_thread_detached(&self, thread: &'static OsThread) {
        lock(&RUNNING).iter_mut().flatten().for_each(|running| running.detach(thread));
    }
}

/// A forked child has none of its parent's sessions.
#[cfg(unix)]
mod fork {
    use std::cell::Cell;
    use std::mem::{self, ManuallyDrop};
    use std::sync::MutexGuard;

    use super::{RUNNING, Sessions, lock};
    use crate::record::cpu::system::unix::on_fork;

    thread_local! {
        /// The lock, while this thread forks. Were another thread holding it, nobody in the child could release it.
        static HELD: Cell<Option<ManuallyDrop<MutexGuard<'static, Sessions>>>> = const { Cell::new(None) };
    }

    pub(super) fn prepare() {
        on_fork(before, in_parent, in_child);
    }

    extern "C" fn before() {
        HELD.set(Some(ManuallyDrop::new(lock(&RUNNING))));
    }

    extern "C" fn in_parent() {
        drop(HELD.take().map(ManuallyDrop::into_inner));
    }

    extern "C" fn in_child() {
        let sessions = HELD.take().map(|held| mem::take(&mut *ManuallyDrop::into_inner(held)));
        for mut running in sessions.into_iter().flatten().flatten() {
            running.driver.abandon();
            mem::forget(running);
        }
    }
}
