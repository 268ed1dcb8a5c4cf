//! Makes the names that BUILD and `.bzl` files may use without loading them.
//!
//! `builtins.star` is the table of those names, by version. It is given the functions that are written in Rust.

use larkspur::{Dict, Frozen, Globals, Program, Result, Thread};

use super::environment::Builtins;
use super::{attr, depset, existing_rules, label, macros, package, provider, rule, select};
use crate::model::Version;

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
