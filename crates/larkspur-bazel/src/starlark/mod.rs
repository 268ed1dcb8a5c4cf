//! What Bazel adds to Starlark.
//!
//! `builtins.star` is the table of every predeclared name, by version. The modules here supply the values in it that
//! have real behaviour while loading.

mod attr;
mod convert;
mod depset;
mod existing_rules;
mod label;
mod macros;
mod package;
mod provider;
mod rule;
mod select;

use larkspur::{Dict, Frozen, Globals, Program, Result, Thread};

pub(crate) use self::convert::record;
pub(crate) use self::macros::{MacroCall, run_finalizers};
use crate::Version;

/// The predeclared names for each kind of file.
pub(crate) struct Builtins {
    pub build: Globals,
    pub bzl: Globals,
}

impl Builtins {
    pub fn new(version: Version) -> Result<Self> {
        let primitives = Globals::extended()
            .builder()
            .value("VERSION", version as u8)
            .value_with("attr", attr::functions)
            .functions([depset::function(), label::function(), macros::function(), select::function()])
            .functions(existing_rules::functions())
            .functions(package::functions())
            .functions(provider::functions(version))
            .functions(rule::functions())
            .build()?;
        let table = Thread::new().run(&Program::compile("<builtins>", include_str!("builtins.star"), &primitives)?)?;
        Ok(Self { build: globals(&table.require("BUILD")?)?, bzl: globals(&table.require("BZL")?)? })
    }
}

/// The specification's names that Bazel has, and the entries of the dict `names`.
fn globals(names: &Frozen) -> Result<Globals> {
    let standard =
        ["bytes", "chr", "ord", "set"].into_iter().fold(Globals::standard().builder(), |all, name| all.without(name));
    let entries: Vec<(String, Option<Frozen>)> = Thread::new().scope(|cx| {
        let entries = names.get(cx).unpack::<Dict<'_>>(cx)?.entries();
        entries.map(|(name, value)| Ok((name.unpack(cx)?, value.unpack(cx)?))).collect::<Result<_>>()
    })?;
    entries.into_iter().fold(standard, |all, (name, value)| all.value(&name, value)).build()
}
