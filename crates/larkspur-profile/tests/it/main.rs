//! Tests of the profilers and reports through their public interface.

mod fixtures;
mod pprof;
mod report;
