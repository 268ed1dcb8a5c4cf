//! What Bazel adds to Starlark.
//!
//! Built-ins read two kinds of state from their thread: the [`environment`], which the whole workspace shares, and the
//! [`builder`] of the package whose BUILD file is running. They never start a file themselves.

pub(crate) mod analysis;
mod aspect;
mod attr;
pub(crate) mod builder;
mod call_text;
mod declare;
pub(crate) mod decode;
mod definitions;
mod depset;
mod encode;
pub(crate) mod environment;
mod existing_rules;
mod glob;
mod label;
pub(crate) mod macros;
mod members;
mod native_rule;
mod outputs;
mod package;
mod predeclared;
pub(crate) mod provider;
mod rule;
mod rule_definition;
mod select;
mod signature;
pub(crate) mod trial;
