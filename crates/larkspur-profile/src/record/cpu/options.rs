//! The samplers' settings.

use crate::error::Error;

/// How a [`CpuProfiler`](crate::CpuProfiler) samples.
#[derive(Clone, Copy, Debug)]
pub struct CpuOptions {
    /// Samples per second of a thread's CPU time, up to [`CpuOptions::MAX_RATE`]. The default is 100.
    pub rate: u32,
    /// What decides when to take a sample.
    pub timer: CpuTimer,
    /// Whether Linux's timers may use a perf event, which takes a file descriptor for each thread. Without one, the
    /// kernel's tick (often 250 a second) caps the rate, and few samples fall on threads that live for less
    /// than a tick. The default is true; where the system refuses, the sampler does without.
    pub allow_perf: bool,
}

/// What decides when a [`CpuProfiler`](crate::CpuProfiler) takes a sample.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CpuTimer {
    /// On Linux, the kernel's timers on each thread's CPU time, which send `SIGPROF`. Elsewhere, a sampling thread.
    #[default]
    Auto,
    /// A sampling thread, which sends `SIGURG` to each running thread on Unix, and suspends it on Windows.
    Thread,
}

/// The time that a sampler shares out among stacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Measure {
    Cpu,
    Wall,
}

impl CpuOptions {
    /// The highest rate. Each sample takes some microseconds of the sampled thread's time.
    pub const MAX_RATE: u32 = 10_000;

    pub(super) fn checked(self) -> Result<Self, Error> {
        match self.rate {
            1..=Self::MAX_RATE => Ok(self),
            rate => Err(Error::BadRate { rate, max: Self::MAX_RATE }),
        }
    }
}

impl Default for CpuOptions {
    fn default() -> Self {
        CpuOptions { rate: 100, timer: CpuTimer::Auto, allow_perf: true }
    }
}
