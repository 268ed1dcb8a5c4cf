//! The samplers of CPU time and of elapsed time.
//!
//! A *driver* interrupts each OS thread that uses the VM. While the thread stands still, its stack is copied into
//! its *ring*, a buffer that needs no lock, and a collector thread empties the rings into a profile. A *slot* is
//! how a signal handler finds the ring. Evaluations do nothing for it, so they cost the same however short they are.
//!
//! ```text
//! driver --interrupts--> slot --ring--> collector --> Profile
//!   ^                                      ^
//!   +--- session: threads come and go -----+
//! ```
//!
//! There are two drivers. `timers` has Linux's kernel send the signals. `ticker` is a thread, which works on every
//! system, given the few calls in `system`.

mod options;

cfg_select! {
    any(target_os = "linux", target_os = "macos", windows) => {
        mod clock;
        mod collector;
        mod driver;
        mod session;
        #[cfg(unix)]
        mod signal;
        mod slot;
        mod system;
        mod ticker;
        #[cfg(target_os = "linux")]
        mod timers;
    }
    _ => {
        #[path = "unsupported.rs"]
        mod session;
    }
}

use self::options::Measure;
pub use self::options::{CpuOptions, CpuTimer};
use self::session::Session;
use crate::error::Error;
use crate::profile::Profile;

/// Samples the stacks of every thread that uses the VM by its CPU time, until it is stopped or dropped.
///
/// It may start and stop while evaluations run. A process can have one at a time, on Linux, macOS or Windows.
///
/// The profile's metrics are `samples/count` and `cpu/nanoseconds`, and the latter adds up to the CPU
/// time of those threads. Time outside Starlark is in the frame `<host>`, and time that no sample
/// stands for is in `<unsampled>`.
///
/// On Unix it uses the signal that its [`CpuTimer`] names, and passes any that it did not cause to the
/// host's handler. After a `fork`, it goes on in the parent as before. The child's copy
/// samples nothing, and the child may start a sampler of its own.
///
/// ```
/// let profiler = larkspur_profile::CpuProfiler::start()?;
/// // Evaluate Starlark, on any threads.
/// let mut pprof = Vec::new();
/// profiler.stop().write_pprof(&mut pprof)?;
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
        Session::start(Measure::Cpu, options.checked()?).map(CpuProfiler)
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

/// Samples the stacks of evaluations by elapsed time, so that waiting shows, until it is stopped or dropped.
///
/// It may start and stop while evaluations run. A process can have one at a time, on Linux, macOS or Windows.
///
/// The profile's metrics are `samples/count` and `wall/nanoseconds`. The latter is summed over the OS threads, for
/// as long as each is in Starlark or in an [`Activity`](larkspur::hooks::Activity). Other threads are left alone.
///
/// On Unix it sends `SIGURG` to threads that are waiting. System calls that the system does not restart, such as
/// `poll` and `nanosleep`, then fail with `EINTR`. Rust's standard library tries those again by itself.
///
/// ```
/// let profiler = larkspur_profile::WallProfiler::start()?;
/// // Evaluate Starlark, on any threads.
/// let mut pprof = Vec::new();
/// profiler.stop().write_pprof(&mut pprof)?;
/// # Ok::<(), larkspur_profile::Error>(())
/// ```
#[derive(Debug)]
pub struct WallProfiler(Session);

impl WallProfiler {
    /// Starts sampling 100 times a second.
    pub fn start() -> Result<Self, Error> {
        Self::start_with(CpuOptions::default().rate)
    }

    /// Starts sampling `rate` times a second, up to [`CpuOptions::MAX_RATE`]. If a [`Budget`](larkspur::Budget) is
    /// current, the profiler's memory is charged to it.
    pub fn start_with(rate: u32) -> Result<Self, Error> {
        let options = CpuOptions { rate, timer: CpuTimer::Thread, ..CpuOptions::default() };
        Session::start(Measure::Wall, options.checked()?).map(WallProfiler)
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
