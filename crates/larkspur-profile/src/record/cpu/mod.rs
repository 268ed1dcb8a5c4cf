//! The CPU sampler.
//!
//! Each OS thread that uses the VM gets a timer on its own CPU time. The signal handler copies the VM's
//! stack into that thread's *ring*, a buffer that needs no lock, and a collector thread empties the rings
//! into a profile. A *slot* is how the handler finds the ring that a signal is for.
//! Evaluations do nothing for it, so they cost the same however short they are.
//!
//! ```text
//! timer --SIGPROF--> signal --> slot --ring--> collector --> Profile
//!   ^                                             ^
//!   +--- session: threads come and go --channel---+
//! ```

#[cfg(target_os = "linux")]
mod collector;
mod options;
#[cfg(target_os = "linux")]
mod scale;
#[cfg(target_os = "linux")]
mod session;
#[cfg(target_os = "linux")]
mod signal;
#[cfg(target_os = "linux")]
mod slot;
#[cfg(target_os = "linux")]
mod timer;

#[cfg(not(target_os = "linux"))]
#[path = "unsupported.rs"]
mod session;

pub use self::options::CpuOptions;
use self::session::Session;
use crate::error::Error;
use crate::profile::Profile;

/// Samples the stacks of every thread that uses the VM, until it is stopped or dropped.
///
/// It may start and stop while evaluations run. A process can have one at a time, and only on Linux.
///
/// The profile's metrics are `samples/count` and `cpu/nanoseconds`, and the latter adds up to the CPU
/// time of those threads. Time outside Starlark is in the frame `<host>`, and time that no sample
/// stands for is in `<unsampled>`.
///
/// The sampler uses `SIGPROF`, and passes any that its own timers did not send to the handler that was
/// installed before it started. After a `fork`, it goes on in the parent as before. The child's copy
/// samples nothing, and the child may start a sampler of its own.
///
/// ```
/// # #[cfg(target_os = "linux")] {
/// let profiler = larkspur_profile::CpuProfiler::start()?;
/// // Evaluate Starlark, on any threads.
/// let mut pprof = Vec::new();
/// profiler.stop().write_pprof(&mut pprof)?;
/// # }
/// # Ok::<(), larkspur_profile::Error>(())
/// ```
#[derive(Debug)]
pub struct CpuProfiler(Session);

impl CpuProfiler {
    /// Starts sampling 100 times a second.
    pub fn start() -> Result<Self, Error> {
        Self::start_with(CpuOptions::default())
    }

    /// Starts sampling as `options` say. If a [`Budget`](larkspur::Budget) is current, the profiler's memory is
    /// charged to it.
    pub fn start_with(options: CpuOptions) -> Result<Self, Error> {
        if !(1..=CpuOptions::MAX_RATE).contains(&options.rate) {
            return Err(Error::BadRate { rate: options.rate, max: CpuOptions::MAX_RATE });
        }
        Session::start(options).map(CpuProfiler)
    }

    /// The profile so far.
    pub fn snapshot(&self) -> Profile {
        self.0.snapshot()
    }

    /// Stops sampling, and returns the profile.
    pub fn stop(self) -> Profile {
        self.snapshot()
    }
}
