//! The formats of the files that hold results, and the safe writing of such a file.

pub(crate) mod hprof;
mod lcov;
mod output;
mod pprof;
mod recognize;

pub use self::output::OutputFile;
pub use self::recognize::Format;
#[cfg(feature = "html")]
pub(crate) use self::recognize::PAGE_START;
