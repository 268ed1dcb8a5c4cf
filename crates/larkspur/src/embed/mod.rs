//! What a host compiles, runs and loads with.

mod docs;
mod docstring;
mod globals;
mod load;
mod loader;
mod module;
mod program;
#[cfg(feature = "serde")]
mod serde;
mod session;
mod thread;
mod top_level;

pub use self::docs::{Description, Parameter, ParameterKind, Reference};
pub use self::globals::{Globals, GlobalsBuilder};
pub use self::load::{FileLoader, ModuleCache, OutsideRoots, read_source, read_source_from};
pub use self::loader::Loader;
pub use self::module::Module;
pub use self::program::Program;
#[cfg(feature = "serde")]
pub use self::serde::Serde;
pub use self::session::Session;
pub use self::thread::{Lending, Thread};
