//! How much CPU time a signal stands for. This runs in the signal handler.
//!
//! Weights come from the thread's CPU clock, not from counting expiries. On a busy machine a thread
//! can run between ticks and miss most of them, and the sum is true all the same.

use std::mem;

use super::timer::{Tid, kernel_tick, thread_cpu_time, thread_kernel_time};

/// What drives a thread's samples.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Method {
    /// A perf event for time in the program, and a clock timer that fires on every tick to catch the ticks
    /// that land in the kernel. That timer's signal arrives as the system call returns.
    PerfAndClock,
    /// A clock timer.
    Clock,
}

/// The kind of timer that sent a signal.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    Perf,
    Clock,
}

/// What a sample stands for, in nanoseconds.
#[derive(Clone, Copy)]
pub(super) struct Weight {
    /// The thread's CPU time since its last sample.
    pub(super) elapsed: u64,
    /// For a thread's first sample, what `elapsed` lacks of a whole period.
    ///
    /// A first sample comes at a random point of the first period, so a thread that lives for a tenth of a
    /// period gets one with a chance of a tenth. It has to weigh a whole period to stand for the other nine.
    pub(super) shortfall: u64,
}

/// Weighs one thread's samples.
pub(super) struct Scale {
    method: Method,
    /// The time between samples that the timer can deliver.
    period: u64,
    /// The reading of the thread's CPU clock that the samples so far add up to.
    claimed: u64,
    /// The thread's time in the kernel, as last read.
    kernel_time: u64,
    has_sampled: bool,
}

impl Scale {
    /// For a thread whose CPU clock reads `started`.
    pub(super) fn new(tid: Tid, started: u64, method: Method, period: u64) -> Self {
        let period = if method == Method::Clock { period.max(kernel_tick()) } else { period };
        let kernel_time = thread_kernel_time(tid).unwrap_or(0);
        Scale { method, period, claimed: started, kernel_time, has_sampled: false }
    }

    /// What a signal stands for, if anything.
    pub(super) fn weigh(&mut self, tid: Tid, origin: Origin) -> Option<Weight> {
        let unclaimed = thread_cpu_time(tid)?.saturating_sub(self.claimed);
        let elapsed = match (self.method, origin) {
            (Method::Clock, _) => unclaimed,
            (Method::PerfAndClock, Origin::Perf) => unclaimed.min(self.period),
            // A tick in the kernel takes all that the perf event has missed, and leaves it the period under way.
            (Method::PerfAndClock, Origin::Clock) => {
                let before = mem::replace(&mut self.kernel_time, thread_kernel_time(tid)?);
                if self.kernel_time > before { unclaimed.saturating_sub(self.period) } else { 0 }
            }
        };
        self.claimed += elapsed;
        let is_first = elapsed > 0 && !mem::replace(&mut self.has_sampled, true);
        let shortfall = if is_first { self.period.saturating_sub(elapsed) } else { 0 };
        (elapsed > 0).then_some(Weight { elapsed, shortfall })
    }
}
