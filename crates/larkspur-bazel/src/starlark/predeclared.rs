//! Makes the names that BUILD and `.bzl` files may use without loading them.
//!
//! `builtins.star` is the table of those names, by version. It is given the functions that are written in Rust.

use larkspur::{Dict, Frozen, Globals, Program, Result, Thread};

use super::environment::Builtins;
use super::{
    aspect, attr, definitions, depset, existing_rules, glob, label, macros, native_rule, package, provider,
    rule_definition, select,
};
use crate::model::Version;
use crate::repo::flags::Settings;

impl Builtins {
    /// The names for the main repository, and those for the others.
    pub fn for_workspace(version: Version, settings: &Settings) -> Result<[Self; 2]> {
        let external = Self::new(version, settings, &settings.autoloads)?;
        let is_same = settings.autoloads_in_main || settings.autoloads.is_empty();
        Ok([if is_same { external.clone() } else { Self::new(version, settings, &[])? }, external])
    }

    fn new(version: Version, settings: &Settings, autoloads: &[String]) -> Result<Self> {
        let primitives = Globals::extended()
            .builder()
            .value("VERSION", version as u8)
            .value("AUTOLOADS", autoloads.to_vec())
            .value_with("attr", |cx| attr::functions(cx, version))
            .value_with("DEFINITIONS", |cx| definitions::all(cx, version))
            .functions([depset::function(settings.max_depset_depth), label::function(), select::function()])
            .functions([macros::function(version)])
            .functions(aspect::functions(version))
            .functions(definitions::functions())
            .functions(existing_rules::functions())
            .functions(glob::functions(settings.allow_empty_glob))
            .functions(native_rule::functions(version))
            .functions(package::functions(version))
            .functions(provider::functions(version))
            .functions(rule_definition::functions(version))
            .build()?;
        let table = Thread::new().run(&Program::compile("<builtins>", include_str!("builtins.star"), &primitives)?)?;
        let [build, bzl, scl] = ["BUILD", "BZL", "SCL"].map(|name| globals(&table.require(name)?));
        Ok(Self { build: build?, bzl: bzl?, scl: scl? })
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
