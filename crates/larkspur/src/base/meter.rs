//! Counts a thread's steps.
//!
//! The interpreter only decrements the meter's *fuel*. When that runs out, the meter adds what has
//! been spent to the job's budget, looks at all the limits, and grants more.

use std::cell::Cell;

use super::budget::Budget;
use super::error::{Error, ErrorKind, Result};
use super::limits::Limits;

/// The most steps between looks at the limits.
const MAX_FUEL: u64 = 4096;

pub(crate) struct Meter {
    /// Steps left. Below zero, [`Self::refuel`] is due.
    fuel: Cell<i64>,
    /// The thread's step count at which the fuel will be gone.
    granted: Cell<u64>,
    /// How many of the thread's steps the budget has been told of.
    reported: Cell<u64>,
    /// The fuel that has been granted but withheld. While a tracer wants to hear of every step, all of it is, so
    /// that each step reaches [`Self::refuel`].
    held_back: Cell<u64>,
    /// While every step is reported, the thread's step count at the last report.
    told: Cell<Option<u64>>,
    /// While a debugger's work is [kept apart](Self::apart), the thread's step count at which that has to end.
    apart_until: Cell<Option<u64>>,
    /// The thread's own limits, which hold beside the budget's.
    pub(crate) limits: Limits,
    budget: Budget,
}

impl Meter {
    pub(crate) fn new(budget: Budget) -> Self {
        let (fuel, granted, reported, held_back, told, apart_until) = Default::default();
        Meter { fuel, granted, reported, held_back, told, apart_until, limits: budget.limits().clone(), budget }
    }

    /// Counts from 0 again, for `budget` and under its limits.
    pub(crate) fn restart(&mut self, budget: Budget) {
        *self = Meter { told: self.told.get().and(Some(0)).into(), ..Meter::new(budget) };
    }

    /// Sets whether every step makes the fuel run out, so that it can be reported.
    pub(crate) fn set_stepwise(&self, stepwise: bool) {
        if self.told.replace(stepwise.then(|| self.steps())).is_some() != stepwise {
            self.settle();
        }
    }

    pub(crate) fn is_stepwise(&self) -> bool {
        self.told.get().is_some()
    }

    /// While every step is reported, those that have not been yet.
    pub(crate) fn take_steps_to_tell(&self) -> Option<u64> {
        let told = self.told.get()?;
        self.told.set(Some(self.steps()));
        Some(self.steps() - told)
    }

    #[inline]
    pub(crate) fn budget(&self) -> &Budget {
        &self.budget
    }

    /// Charges further steps to `budget`, and returns the one that has paid so far.
    pub(crate) fn replace_budget(&mut self, budget: Budget) -> Budget {
        self.settle();
        std::mem::replace(&mut self.budget, budget)
    }

    /// Counts `steps`, and says whether [`Self::refuel`] is due.
    #[inline(always)]
    pub(crate) fn spend(&self, steps: i64) -> bool {
        self.fuel.update(|fuel| fuel - steps);
        self.fuel.get() < 0
    }

    /// Counts `steps`, unless that would make [`Self::refuel`] due.
    #[inline(always)]
    pub(crate) fn try_spend(&self, steps: usize) -> Option<()> {
        (self.fuel.get() >= steps as i64).then(|| self.fuel.update(|fuel| fuel - steps as i64))
    }

    /// The steps that this thread has taken.
    pub(crate) fn steps(&self) -> u64 {
        self.granted.get().wrapping_sub(self.fuel.get() as u64)
    }

    /// Brings the budget up to date and gives back the fuel, so that others can spend what is left.
    /// Returns the budget's count.
    pub(crate) fn settle(&self) -> u64 {
        let steps = self.steps();
        self.granted.set(steps);
        self.fuel.set(0);
        self.held_back.set(0);
        if self.is_apart() {
            return self.budget.steps();
        }
        self.budget.add_steps(steps - self.reported.replace(steps))
    }

    /// Runs `body` with `steps` of its own and no deadline. Neither the thread nor its job is charged for them.
    pub(crate) fn apart<R>(&self, steps: u64, body: impl FnOnce() -> R) -> R {
        /// What to go back to, even after a panic.
        struct Before<'m> {
            meter: &'m Meter,
            steps: u64,
            told: Option<u64>,
            apart_until: Option<u64>,
        }
        impl Drop for Before<'_> {
            fn drop(&mut self) {
                self.meter.settle();
                self.meter.granted.set(self.steps);
                self.meter.told.set(self.told);
                self.meter.apart_until.set(self.apart_until);
            }
        }
        self.settle();
        let apart_until = self.apart_until.replace(Some(self.steps().saturating_add(steps)));
        let _before = Before { meter: self, steps: self.steps(), told: self.told.take(), apart_until };
        body()
    }

    /// Whether steps are being counted [apart](Self::apart).
    pub(crate) fn is_apart(&self) -> bool {
        self.apart_until.get().is_some()
    }

    /// Calls [`Self::settle`] if anything but this meter has the budget.
    #[inline]
    pub(crate) fn settle_if_shared(&self) {
        if self.budget.is_shared() {
            self.settle();
        }
    }

    /// Fails if the thread or its job has been cancelled or is out of time.
    pub(crate) fn check_interrupted(&self) -> Result<()> {
        if self.is_apart() {
            return self.limits.check_cancelled();
        }
        self.limits.check_interrupted()?;
        let job = self.budget.limits();
        // The two are usually the same, and reading the clock is not free.
        if job.deadline == self.limits.deadline { job.check_cancelled() } else { job.check_interrupted() }
    }

    /// Pays for the steps that are owed with fuel that was held back, if that is enough.
    #[inline]
    pub(crate) fn use_held_back(&self) -> bool {
        let Some(left) = self.held_back.get().checked_sub(self.fuel.get().unsigned_abs()) else { return false };
        self.held_back.set(left);
        self.granted.set(self.steps());
        self.fuel.set(0);
        true
    }

    /// Fails if a limit has been reached, and otherwise grants more fuel.
    pub(crate) fn refuel(&self) -> Result<()> {
        let counts = [(self.settle(), self.budget.limits()), (self.steps(), &self.limits)];
        self.check_interrupted()?;
        let mut fuel = MAX_FUEL;
        if let Some(until) = self.apart_until.get() {
            let exceeded = || Error::of_kind(ErrorKind::StepLimit, "the evaluation takes too many steps");
            fuel = fuel.min(until.checked_sub(self.steps()).ok_or_else(exceeded)?);
        } else {
            for (steps, limits) in counts {
                let max = limits.max_steps.unwrap_or(u64::MAX);
                let exceeded = || Error::of_kind(ErrorKind::StepLimit, format!("step limit of {max} exceeded"));
                fuel = fuel.min(max.checked_sub(steps).ok_or_else(exceeded)?);
            }
        }
        if self.is_stepwise() {
            self.held_back.set(fuel);
        } else {
            self.fuel.set(fuel as i64);
            self.granted.update(|granted| granted + fuel);
        }
        Ok(())
    }
}
