//! How much CPU time a signal stands for. This runs in the signal handler.
//!
//! Weights come from the thread's CPU clock, not from counting expiries. On a busy machine a thread
//! can run between ticks and miss most of them, and the sum is true all the same.

use std::mem;

use super::timer::{Tid, thread_cpu_time, thread_kernel_time};

/// What drives a thread's samples.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Method {
    /// A perf event.
    Perf,
    /// A perf event that is blind to the kernel, as unprivileged ones are, and a clock timer that fires
    /// on every tick to catch those that land there. Its signal arrives as the system call returns.
    PerfAndClock,
    /// A clock timer.
    Clock,
}

/// The kind of timer that sent a signal.
#[derive(Clone, Copy)]
pub(super) enum Origin {
    Perf,
    Clock,
}

/// Weighs one thread's samples.
pub(super) struct Scale {
    method: Method,
    period: u64,
    /// The reading of the thread's CPU clock that the samples so far add up to.
    claimed: u64,
    /// The thread's time in the kernel, as last read.
    kernel_time: u64,
}

impl Scale {
    /// For a thread whose CPU clock reads `started`.
    pub(super) fn new(tid: Tid, started: u64, method: Method, period: u64) -> Self {
        Scale { method, period, claimed: started, kernel_time: thread_kernel_time(tid).unwrap_or(0) }
    }

    /// The nanoseconds that a signal stands for, if any.
    pub(super) fn weigh(&mut self, tid: Tid, origin: Origin) -> Option<u64> {
        let unclaimed = thread_cpu_time(tid)?.saturating_sub(self.claimed);
        let weight = match (self.method, origin) {
            (Method::Perf | Method::Clock, _) => unclaimed,
            (Method::PerfAndClock, Origin::Perf) => unclaimed.min(self.period),
            // A tick in the kernel takes all that the perf event has missed, and leaves it the period under way.
            (Method::PerfAndClock, Origin::Clock) => {
                let before = mem::replace(&mut self.kernel_time, thread_kernel_time(tid)?);
                if self.kernel_time > before { unclaimed.saturating_sub(self.period) } else { 0 }
            }
        };
        self.claimed += weight;
        (weight > 0).then_some(weight)
    }
}
