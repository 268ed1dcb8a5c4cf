//! Loading modules from files, each only once.
//!
//! Nothing else in this crate touches the file system.

mod cache;
mod files;
mod read;
mod roots;

pub use self::cache::ModuleCache;
pub use self::files::FileLoader;
pub use self::read::{read_source, read_source_from};
pub use self::roots::OutsideRoots;
