//! Bazel's loading phase: runs every BUILD file in a workspace, and keeps the targets that they declare.
//!
//! It does no analysis, downloads nothing and writes nothing. It uses only the public API of [`larkspur`].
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

mod attribute;
mod bazelrc;
mod builder;
mod evaluator;
mod folder;
mod glob;
mod label;
mod manifest;
mod output;
mod output_base;
mod package;
mod repository;
mod schema;
mod starlark;
mod version;
mod workspace;

pub use crate::attribute::AttributeValue;
pub use crate::label::Label;
pub use crate::output::Output;
pub use crate::package::{Package, RuleClass, Target};
pub use crate::repository::MissingRepository;
pub use crate::version::Version;
pub use crate::workspace::{Loaded, Options, Workspace};

/// The text of a settings file, which is empty if there is none.
fn text_file(path: &std::path::Path) -> String {
    String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).trim_start_matches('\u{feff}').to_owned()
}
