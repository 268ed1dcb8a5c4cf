//! What a job may use.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use super::error::{Error, ErrorKind, Result};

/// Bounds on what a [`Thread`](crate::Thread) may use, together with all the files that it loads.
///
/// By default only the call depth has one.
#[derive(Clone, Debug)]
pub struct Limits {
    /// The most steps. A step is a turn of a loop, a call of a Starlark function, or an element or
    /// 64 bytes of a built-in's work. The count is the same on every run.
    pub max_steps: Option<u64>,
    /// The most bytes of live values, and of the code and the frozen values that the job has made and
    /// not yet dropped. Garbage does not count.
    pub max_memory: Option<usize>,
    /// The most calls under way at once.
    pub max_call_depth: usize,
    /// When to stop. The clock is read only if this is set.
    pub deadline: Option<Instant>,
    /// Lets another thread stop this one.
    pub cancellation: Option<Cancellation>,
}

impl Default for Limits {
    fn default() -> Self {
        Limits { max_steps: None, max_memory: None, max_call_depth: 100_000, deadline: None, cancellation: None }
    }
}

/// A flag that stops every evaluation whose [`Limits`] have a clone of it.
#[derive(Clone, Debug, Default)]
pub struct Cancellation(Arc<AtomicBool>);

impl Cancellation {
    /// A flag that is not set.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the flag. Whoever finds it set also sees what was written before. This is async-signal-safe.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Release);
    }

    /// Whether the flag is set.
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Acquire)
    }
}

impl From<Arc<AtomicBool>> for Cancellation {
    fn from(flag: Arc<AtomicBool>) -> Self {
        Cancellation(flag)
    }
}

impl Limits {
    /// Fails if the evaluation has been cancelled or its deadline has passed.
    pub fn check_interrupted(&self) -> Result<()> {
        self.check_cancelled()?;
        let is_late = self.deadline.is_some_and(|deadline| Instant::now() >= deadline);
        if is_late { Err(Error::of_kind(ErrorKind::Deadline, "time limit exceeded")) } else { Ok(()) }
    }

    pub(super) fn check_cancelled(&self) -> Result<()> {
        let is_cancelled = self.cancellation.as_ref().is_some_and(Cancellation::is_cancelled);
        if is_cancelled { Err(Error::of_kind(ErrorKind::Cancelled, "evaluation was cancelled")) } else { Ok(()) }
    }
}
