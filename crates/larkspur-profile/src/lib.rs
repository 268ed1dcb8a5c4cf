//! Profilers for Larkspur, and reports on what they find.
//!
//! | Profiler | Tells |
//! |---|---|
//! | [`CpuProfiler`] | which lines used the processor, by sampling |
//! | [`CallProfiler`] | exactly how often each call path ran, and for how long |
//! | [`HeapProfiler`] | which lines allocated memory, what is still alive, and which rule pays |
//!
//! They use only the VM's public hooks, and all can run at once. Each yields a [`Profile`], which can be
//! written and read as pprof, merged with others, and explained by a [`Report`].

mod calls;
mod cpu;
mod error;
mod heap;
mod hprof;
mod output;
mod pprof;
pub mod profile;
mod recorder;
pub mod report;
pub mod trie;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use calls::CallProfiler;
pub use cpu::{CpuOptions, CpuProfiler};
pub use error::Error;
pub use heap::{ClassKind, HeapProfiler, HeapSnapshot, RuleClass, RuleRow, RuleTable, TrackingAllocator};
pub use hprof::{heap_dump_function, write_heap_dump};
pub use output::OutputFile;
pub use profile::Profile;
pub use report::Report;

type IndexMap<K, V> = indexmap::IndexMap<K, V, foldhash::fast::RandomState>;
type IndexSet<T> = indexmap::IndexSet<T, foldhash::fast::RandomState>;

/// Locks a mutex even after a panic: a profiler must not turn one thread's failure into every thread's.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The guide's code is compiled as a test.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/profiling.md")]
struct Guide;
