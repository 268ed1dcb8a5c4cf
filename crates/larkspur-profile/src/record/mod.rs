//! Recording: the profilers, which watch the VM through its hooks.
//!
//! Each profiler writes into a [`recorder::Recorder`], which turns the VM's frames into a profile's and
//! keeps that profile's size within bounds. Heap dumps are not profiles, and go straight to their file.

mod allowance;
pub(crate) mod calls;
pub(crate) mod coverage;
pub(crate) mod cpu;
pub(crate) mod dump;
mod folding;
pub(crate) mod heap;
mod lock;
mod namesakes;
mod overhead;
mod recorder;
pub(crate) mod steps;
mod tracing;
mod untracked;
