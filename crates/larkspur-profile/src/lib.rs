//! Profilers for Larkspur, and reports on what they find.
//!
//! | Profiler | Tells |
//! |---|---|
//! | [`CpuProfiler`] | which lines used the processor, by sampling |
//! | [`WallProfiler`] | which lines the time passed on, waiting included, by sampling |
//! | [`StepProfiler`] | exactly how many steps each line took, the same on every run |
//! | [`CallProfiler`] | exactly how often each call path ran, and for how long |
//! | [`HeapProfiler`] | which lines allocated memory, what was alive at the peak and the end, and which rule pays |
//! | [`CoverageRecorder`] | exactly how often each line, function and branch ran, and which never did |
//!
//! They use only the VM's public hooks, and all can run at once. Each profiler yields a [`Profile`], which can be
//! written and read as pprof, merged with others, and explained by a [`Report`].

// The layers, from the lowest. Each uses only those before it, and only `record` knows the VM.
mod text;

mod error;

pub mod trie;

pub mod profile;

mod format;

pub mod report;

mod record;

pub use error::Error;
pub use format::{Format, OutputFile};
pub use profile::{Coverage, Profile};
pub use record::calls::CallProfiler;
pub use record::coverage::CoverageRecorder;
pub use record::cpu::{CpuOptions, CpuProfiler, CpuTimer, WallProfiler};
pub use record::dump::{heap_dump_function, write_heap_dump};
pub use record::heap::{ClassKind, HeapProfiler, HeapSnapshot, RuleClass, RuleRow, RuleTable, TrackingAllocator};
pub use record::steps::{CostModel, Picoseconds, Price, StepProfiler};
pub use report::Report;

type IndexMap<K, V> = indexmap::IndexMap<K, V, foldhash::fast::RandomState>;
type IndexSet<T> = indexmap::IndexSet<T, foldhash::fast::RandomState>;

/// The code in the manual is compiled as a test.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/profiling.md")]
struct ProfilingPage;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/memory-profiling.md")]
struct MemoryProfilingPage;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/coverage.md")]
struct CoveragePage;
