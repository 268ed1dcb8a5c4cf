//! One run of the sampler: arming a timer for each thread that uses the VM, as threads come and go.

use std::io;
use std::sync::{Mutex, Once};
use std::thread::{self, JoinHandle};

use crossbeam_channel::Sender;
use foldhash::HashMap;
use larkspur::hooks::{Observer, OsThread, add_observer};
use rtrb::{Consumer, RingBuffer};

use super::collector::{Collector, Message, Watched};
use super::scale::{Method, Scale};
use super::slot::{Claim, Entry, Tap};
use super::timer::{ClockTimer, PerfTimer, Tid, thread_cpu_time};
use super::{CpuOptions, signal};
use crate::heap::untracked;
use crate::{Error, Profile, lock};

/// Enough for the deepest stacks at 1 kHz, between two visits of the collector.
const RING_ENTRIES: usize = 1 << 15;

/// Every kernel ticks at least this often, so a POSIX timer is enough.
const SLOWEST_TICK: u32 = 100;

/// A period, in nanoseconds, that is shorter than any kernel's tick.
const EVERY_TICK: u64 = 100_000;

static RUNNING: Mutex<Option<Running>> = Mutex::new(None);

struct Running {
    options: CpuOptions,
    collector: Sender<Message>,
    /// None for a thread that the system would give no timer.
    threads: HashMap<Tid, Option<Armed>>,
}

/// Running timers. They are deleted before their slot is given up.
struct Armed {
    _perf: Option<PerfTimer>,
    _clock: Option<ClockTimer>,
    _slot: Claim,
}

/// The owner of [`RUNNING`].
#[derive(Debug)]
pub(super) struct Session {
    collector: Option<JoinHandle<()>>,
}

impl Session {
    pub(super) fn start(options: CpuOptions) -> Result<Self, Error> {
        static OBSERVE: Once = Once::new();
        OBSERVE.call_once(|| add_observer(&Threads));
        // Arming the caller shows at once whether the system has a timer to give.
        let caller = OsThread::current();
        let mut guard = lock(&RUNNING);
        if guard.is_some() {
            return Err(Error::AlreadyRunning("CPU"));
        }
        signal::install()?;
        let (sender, messages) = crossbeam_channel::unbounded();
        let collector = Collector::new(options.rate);
        let collector = thread::Builder::new().name("larkspur-cpu".to_owned()).spawn(|| collector.run(messages))?;
        let mut running = Running { options, collector: sender, threads: HashMap::default() };
        running.attach(caller)?;
        OsThread::for_each(|thread| running.attach_or_count(thread));
        *guard = Some(running);
        Ok(Session { collector: Some(collector) })
    }

    pub(super) fn snapshot(&self) -> Profile {
        let (reply, profile) = crossbeam_channel::bounded(1);
        lock(&RUNNING).as_ref().expect("a session is running").tell(Message::Snapshot(reply));
        profile.recv().expect("the collector runs as long as its session")
    }
}

impl Drop for Session {
    fn drop(&mut self) {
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
    fn attach(&mut self, thread: &'static OsThread) -> io::Result<()> {
        let tid = thread.system_id() as Tid;
        if self.threads.contains_key(&tid) {
            return Ok(());
        }
        let started = thread_cpu_time(tid).unwrap_or(0);
        let (armed, samples, outcome) = match self.arm(thread, started) {
            Ok((armed, ring, method)) => (Some(armed), Some((ring, method)), Ok(())),
            Err(error) => (None, None, Err(error)),
        };
        self.threads.insert(tid, armed);
        self.tell(Message::Attached(Watched { tid, started, samples }));
        outcome
    }

    /// The profile's notes count the threads that have no timer, and their time is unsampled.
    fn attach_or_count(&mut self, thread: &'static OsThread) {
        let _ = self.attach(thread);
    }

    fn arm(&self, thread: &'static OsThread, started: u64) -> io::Result<(Armed, Consumer<Entry>, Method)> {
        let CpuOptions { rate, allow_perf } = self.options;
        let (tid, period) = (thread.system_id() as Tid, Collector::period(rate));
        let open_perf = |method| Some((PerfTimer::open(tid, period, method == Method::Perf).ok()?, method));
        let perf = (allow_perf && rate > SLOWEST_TICK)
            .then(|| open_perf(Method::Perf).or_else(|| open_perf(Method::PerfAndClock)));
        let (perf, method) = perf.flatten().map_or((None, Method::Clock), |(timer, method)| (Some(timer), method));

        let ((ring, samples), slot) = (RingBuffer::new(RING_ENTRIES), Claim::new());
        let scale = Scale::new(tid, started, method, period);
        slot.open(Tap { thread, ring, scale }, perf.as_ref().map(PerfTimer::fd));
        let clock = match method {
            Method::Perf => None,
            Method::PerfAndClock => Some(ClockTimer::start(tid, EVERY_TICK, slot.token())?),
            Method::Clock => Some(ClockTimer::start(tid, period, slot.token())?),
        };
        Ok((Armed { _perf: perf.map(PerfTimer::start).transpose()?, _clock: clock, _slot: slot }, samples, method))
    }
}

struct Threads;

impl Observer for Threads {
    fn os_thread_attached(&self, thread: &'static OsThread) {
        if let Some(running) = &mut *lock(&RUNNING) {
            untracked(|| running.attach_or_count(thread));
        }
    }

    fn os_thread_detached(&self, thread: &'static OsThread) {
        let tid = thread.system_id() as Tid;
        if let Some(running) = &mut *lock(&RUNNING)
            && running.threads.remove(&tid).is_some()
        {
            running.tell(Message::Detached(tid, thread_cpu_time(tid).unwrap_or(0)));
        }
    }
}
