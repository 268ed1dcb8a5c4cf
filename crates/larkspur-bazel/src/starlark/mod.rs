//! What Bazel adds to Starlark.
//!
//! Built-ins read two kinds of state from their thread: the [`environment`], which the whole workspace shares, and the
//! [`builder`] of the package whose BUILD file is running. They never start a file themselves.

mod attr;
pub(crate) mod builder;
mod convert;
mod depset;
pub(crate) mod environment;
mod existing_rules;
mod label;
pub(crate) mod macros;
mod package;
mod predeclared;
mod provider;
mod rule;
mod select;
