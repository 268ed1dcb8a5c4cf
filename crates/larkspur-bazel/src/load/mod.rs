//! Finds a workspace's BUILD files, and runs them and the `.bzl` files that they load.

mod driver;
mod workspace;

pub use self::workspace::{Loaded, Options, Workspace};
