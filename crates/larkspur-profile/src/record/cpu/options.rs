//! The sampler's settings.

/// How a [`CpuProfiler`](crate::CpuProfiler) samples.
#[derive(Clone, Copy, Debug)]
pub struct CpuOptions {
    /// Samples per second of a thread's CPU time, up to [`CpuOptions::MAX_RATE`]. The default is 100.
    pub rate: u32,
    /// Whether to use a perf event, which takes a file descriptor for each thread. Without one, the
    /// kernel's tick (often 250 a second) caps the rate, and few samples fall on threads that live for less
    /// than a tick. The default is true; where the system refuses, the sampler does without.
    pub allow_perf: bool,
}

impl CpuOptions {
    /// The highest rate. Each sample takes some microseconds of the sampled thread's time.
    pub const MAX_RATE: u32 = 10_000;
}

impl Default for CpuOptions {
    fn default() -> Self {
        CpuOptions { rate: 100, allow_perf: true }
    }
}
