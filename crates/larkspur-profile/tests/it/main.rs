//! Tests of the profilers and reports through their public interface.

mod allocator;
mod bazel;
mod calls;
mod cpu;
mod fixtures;
mod folding;
mod gate;
#[cfg(target_os = "linux")]
mod guest;
mod harness;
mod heap;
mod hprof;
mod hprof_reader;
mod output;
mod peak;
mod pprof;
mod report;
mod rules;
#[cfg(unix)]
mod signals;
mod soak;
mod sources;
mod steps;
mod wall;
