//! Profilers for Larkspur, and reports on what they find.
//!
//! Every profiler yields a [`Profile`], which can be written and read as pprof, merged with others,
//! and explained by a [`Report`].

mod error;
mod output;
mod pprof;
pub mod profile;
pub mod report;
pub mod trie;

pub use error::Error;
pub use output::OutputFile;
pub use profile::Profile;
pub use report::Report;

type IndexMap<K, V> = indexmap::IndexMap<K, V, foldhash::fast::RandomState>;
type IndexSet<T> = indexmap::IndexSet<T, foldhash::fast::RandomState>;
