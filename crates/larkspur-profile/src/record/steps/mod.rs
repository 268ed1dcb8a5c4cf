//! The step profiler: exactly how many steps each line took, and optionally what a [`CostModel`] makes of that.
//!
//! Each evaluation has a [`tracer`] of its own, which gathers [`counts`] without a lock and adds them to the
//! profile when it ends. Sums do not depend on the order of evaluations, and the profile is sorted at the
//! end, so its file is the same on every run.

// From the lowest layer. Each module uses only those before it.
mod model;

mod counts;

mod tracer;

use std::fmt;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, Once};
use std::time::Duration;

use larkspur::hooks::{Observer, add_observer};

pub use self::model::{CostModel, Picoseconds, Price};
use self::tracer::{Session, StepTracer};
use super::allowance::Coverage;
use super::lock::lock;
use super::recorder::Recorder;
use super::tracing::{Profiler, trace_with};
use crate::error::Error;
use crate::profile::Profile;

static RUNNING: Mutex<Option<Arc<Session>>> = Mutex::new(None);

// What threads check without taking the lock.
static IS_RUNNING: AtomicBool = AtomicBool::new(false);
static HAS_MODEL: AtomicBool = AtomicBool::new(false);

/// Counts the steps of every line, in the evaluations that start and end while it runs.
///
/// They are the steps that [`Limits::max_steps`](larkspur::Limits::max_steps) counts, so the profile is the
/// same on every run and machine. Its metric is `steps/count`. A process can have one at a time. While it
/// runs, it stands in for any call tracer that a thread had.
///
/// ```
/// use larkspur::{Globals, Program, Thread};
/// use larkspur_profile::{Report, StepProfiler};
///
/// let program = Program::compile("a.star", "x = 0\nfor i in range(1000): pass", &Globals::standard())?;
/// let (profiler, mut thread) = (StepProfiler::start()?, Thread::new());
/// thread.execute(&program)?;
/// let profile = profiler.stop();
/// assert_eq!(profile.total(0) as u64, thread.steps());
/// assert_eq!(Report::new(&profile).lines()[0].key.line, 2);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct StepProfiler(Arc<Session>);

impl StepProfiler {
    /// Starts counting. If a [`Budget`](larkspur::Budget) is current, the profiler's memory is charged to it.
    pub fn start() -> Result<Self, Error> {
        Self::open(None)
    }

    /// Starts counting, and also adds up the prices of `model`, as a second metric in nanoseconds.
    ///
    /// Only the programs that are compiled from now on report their instructions to the model. They are
    /// slower for that, also after the profiler has stopped.
    pub fn start_with(model: impl CostModel + 'static) -> Result<Self, Error> {
        static OBSERVE: Once = Once::new();
        OBSERVE.call_once(|| add_observer(&Probes));
        Self::open(Some(Box::new(model)))
    }

    fn open(model: Option<Box<dyn CostModel>>) -> Result<Self, Error> {
        trace_with(Profiler::Steps, || {
            let session = IS_RUNNING.load(Relaxed).then(|| lock(&RUNNING).clone())??;
            Some(Box::new(StepTracer::new(session)))
        });
        let mut running = lock(&RUNNING);
        if running.is_some() {
            return Err(Error::AlreadyRunning("step"));
        }
        let estimate = model.as_ref().map(|model| (model.metric(), "nanoseconds"));
        let recorder = Mutex::new(Recorder::new(Coverage::Exact, [("steps", "count")].into_iter().chain(estimate)));
        IS_RUNNING.store(true, Relaxed);
        HAS_MODEL.store(model.is_some(), Relaxed);
        Ok(StepProfiler(running.insert(Arc::new(Session { model, recorder })).clone()))
    }

    /// Adds the price of some work of the host's to the estimate, at the line that this OS thread is running.
    /// `cost` is called only if a profiler with a [`CostModel`] is running.
    #[inline]
    pub fn add_cost(cost: impl FnOnce() -> Picoseconds) {
        if Self::is_estimating() {
            StepTracer::add_cost(cost());
        }
    }

    /// Whether a profiler with a [`CostModel`] is running.
    #[inline]
    pub fn is_estimating() -> bool {
        HAS_MODEL.load(Relaxed)
    }

    /// The profile of the evaluations that have ended, and perhaps of parts of others.
    pub fn snapshot(&self) -> Profile {
        let mut profile = lock(&self.0.recorder).snapshot(self.0.model.iter().map(|model| model.note()));
        if self.0.model.is_some() {
            profile.divide_metric(1, 1000);
        }
        (profile.start, profile.duration) = (None, Duration::ZERO);
        profile.sort();
        profile
    }

    /// Stops counting, and returns the profile.
    pub fn stop(self) -> Profile {
        self.snapshot()
    }
}

impl Drop for StepProfiler {
    fn drop(&mut self) {
        let mut running = lock(&RUNNING);
        IS_RUNNING.store(false, Relaxed);
        HAS_MODEL.store(false, Relaxed);
        *running = None;
    }
}

impl fmt::Debug for StepProfiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StepProfiler").finish_non_exhaustive()
    }
}

/// Asks the VM for probes while a model wants to see instructions.
struct Probes;

impl Observer for Probes {
    fn wants_probes(&self) -> bool {
        HAS_MODEL.load(Relaxed)
    }
}
