//! How much CPU time a signal stands for. This runs in the signal handler.
//!
//! Weights come from the thread's CPU clock, not from counting expiries. On a busy machine a thread
//! can run between ticks and miss most of them, and the sum is true all the same.

use std::mem;
use std::sync::Arc;

use super::kernel::thread_kernel_time;
use crate::record::cpu::clock::ThreadClock;
use crate::record::cpu::system::linux::Tid;

/// What drives a thread's samples.
#[derive(Clone, Copy, PartialEq, Eq)]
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

/// Weighs one thread's samples.
pub(super) struct Scale {
    clock: Arc<ThreadClock>,
    method: Method,
    /// The time between samples.
    period: u64,
    /// The reading of the thread's clock that the samples so far add up to.
    claimed: u64,
    /// The thread's time in the kernel, as last read.
    kernel_time: u64,
}

impl Scale {
    pub(super) fn new(clock: Arc<ThreadClock>, method: Method, period: u64) -> Self {
        let kernel_time = thread_kernel_time(clock.id as Tid).unwrap_or(0);
        Scale { clock, method, period, claimed: 0, kernel_time }
    }

    pub(super) fn is_for(&self, thread_id: u64) -> bool {
        self.clock.id == thread_id
    }

    /// The nanoseconds that a signal stands for, if any.
    pub(super) fn weigh(&mut self, origin: Origin) -> Option<u64> {
        let unclaimed = self.clock.read()?.saturating_sub(self.claimed);
        let elapsed = match (self.method, origin) {
            (Method::Clock, _) => unclaimed,
            (Method::PerfAndClock, Origin::Perf) => unclaimed.min(self.period),
            // A tick in the kernel takes all that the perf event has missed, and leaves it the period under way.
            (Method::PerfAndClock, Origin::Clock) => {
                let before = mem::replace(&mut self.kernel_time, thread_kernel_time(self.clock.id as Tid)?);
                if self.kernel_time > before { unclaimed.saturating_sub(self.period) } else { 0 }
            }
        };
        self.claimed += elapsed;
        (elapsed > 0).then_some(elapsed)
    }
}
