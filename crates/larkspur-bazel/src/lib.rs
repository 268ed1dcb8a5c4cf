//! Bazel's loading phase: runs every BUILD file in a workspace, and keeps the targets that they declare.
//!
//! It does no analysis, downloads nothing and writes nothing. It uses only the public API of [`larkspur`].
//!
//! Each folder uses only those before it:
//!
//! | Folder | Holds |
//! |---|---|
//! | `model` | labels, attributes, targets and packages, as plain data |
//! | `repo` | settings, repositories and their files |
//! | `cost` | the estimate of Bazel's own CPU time |
//! | `starlark` | Bazel's built-ins, and the state that they read |
//! | `load` | the driver, which finds files and runs them |
//! | `query` | questions about what was loaded, and their answers as text |
//! | `testing` | tests of macros, and the test targets that need no analysis |
//!
//! ```
//! use larkspur_bazel::{Options, Workspace};
//!
//! let workspace = Workspace::open("../../examples/workspace".as_ref(), &Options::default())?;
//! let loaded = workspace.load()?;
//! let (package, target) = loaded.targets().find(|(_, target)| target.name() == "net_test").unwrap();
//! assert_eq!(package.name(), "lib/net");
//! assert_eq!((target.class().name(), target.macro_name()), ("script_test", Some("component")));
//! # Ok::<(), larkspur::Error>(())
//! ```

#![forbid(unsafe_code)]

mod cost;
mod load;
mod model;
mod query;
mod repo;
mod starlark;
mod testing;

pub use crate::cost::BazelCosts;
pub use crate::load::{Loaded, Script, Workspace};
pub use crate::model::{
    Attribute, AttributeType, AttributeValue, BzlFile, DefaultSource, Dependency, File, FileKind, Glob, Label,
    LabelRef, Package, PackageDefaults, PackageGroup, PackageSpec, RuleClass, Target, Version,
};
pub use crate::query::{Answer, Change, Fault, Follow, Layout, Order, Output, Query};
pub use crate::repo::{BAZEL_FLAGS, BazelFlag, MissingRepository, Options, Reach, Setup};
pub use crate::testing::may_define_tests;
