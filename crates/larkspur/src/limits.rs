//! What an evaluation may use, and the meter that counts its steps.
//!
//! The interpreter only decrements the meter's fuel. When a slice of that runs out, the meter looks
//! at the step limit, the deadline and the cancellation flag.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use crate::{Error, ErrorKind, Result};

/// Steps between looks at the clock and the cancellation flag.
const SLICE: u64 = 4096;

/// Bounds on what a [`Thread`](crate::Thread) may use. By default only the call depth has one.
#[derive(Clone, Debug)]
pub struct Limits {
    /// The most steps. A step is a turn of a loop, a call of a Starlark function, or an element or
    /// 64 bytes of a built-in's work. The count is the same on every run.
    pub max_steps: Option<u64>,
    /// The most bytes of live values. Garbage does not count, nor do frozen modules.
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

    /// Sets the flag. This is async-signal-safe.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Whether the flag is set.
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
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
        if self.cancellation.as_ref().is_some_and(Cancellation::is_cancelled) {
            Err(Error::of_kind(ErrorKind::Cancelled, "evaluation was cancelled"))
        } else if self.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            Err(Error::of_kind(ErrorKind::Deadline, "time limit exceeded"))
        } else {
            Ok(())
        }
    }
}

#[derive(Default)]
pub(crate) struct Meter {
    /// Steps left in this slice. Below zero, the limits have to be looked at.
    fuel: Cell<i64>,
    /// The step count at which the slice ends.
    granted: Cell<u64>,
    /// The bytes in every [`Reservation`](crate::Reservation).
    pub(crate) reserved: Cell<usize>,
    pub(crate) limits: Limits,
}

impl Meter {
    pub(crate) fn new(limits: Limits) -> Self {
        Meter { limits, ..Meter::default() }
    }

    /// Counts `steps`, and says whether [`Self::refuel`] is due.
    #[inline(always)]
    pub(crate) fn spend(&self, steps: i64) -> bool {
        self.fuel.update(|fuel| fuel - steps);
        self.fuel.get() < 0
    }

    pub(crate) fn steps(&self) -> u64 {
        self.granted.get().wrapping_sub(self.fuel.get() as u64)
    }

    #[cold]
    #[inline(never)]
    pub(crate) fn refuel(&self) -> Result<()> {
        let (steps, max) = (self.steps(), self.limits.max_steps.unwrap_or(u64::MAX));
        self.limits.check_interrupted()?;
        if steps > max {
            return Err(Error::of_kind(ErrorKind::StepLimit, format!("step limit of {max} exceeded")));
        }
        let slice = SLICE.min(max - steps);
        self.fuel.set(slice as i64);
        self.granted.set(steps + slice);
        Ok(())
    }
}
