//! Finds a workspace's BUILD files, and runs them and the `.bzl` files that they load.

mod driver;
mod loaded;
mod locate;
mod script;
mod unused;
mod workspace;

pub use self::loaded::Loaded;
pub use self::script::Script;
pub use self::workspace::Workspace;
