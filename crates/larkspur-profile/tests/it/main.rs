//! Tests of the profilers and reports through their public interface.

mod calls;
#[cfg(target_os = "linux")]
mod cpu;
mod fixtures;
mod harness;
mod pprof;
mod report;
#[cfg(target_os = "linux")]
mod signals;
