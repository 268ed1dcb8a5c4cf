//! Tests of the profilers and reports through their public interface.

mod allocator;
mod calls;
#[cfg(target_os = "linux")]
mod cpu;
mod fixtures;
mod harness;
mod heap;
mod hprof;
mod hprof_reader;
mod pprof;
mod report;
mod rules;
#[cfg(target_os = "linux")]
mod signals;
#[cfg(target_os = "linux")]
mod soak;
