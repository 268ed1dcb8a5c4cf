//! `glob` and `subpackages`.

use std::collections::{BTreeSet, HashSet};

use larkspur::{Context, Error, NativeFunction, Result, functions};

use super::builder::PackageBuilder;
use crate::model::Glob;
use crate::model::label::quoted;
use crate::repo::glob::{self, Wanted};
use crate::repo::pattern::Pattern;

pub(super) fn functions(allow_empty_by_default: bool) -> [NativeFunction; 2] {
    functions! {
        fn glob(
            cx, include: Vec<&str> = Vec::new(), exclude: Vec<&str> = Vec::new(), exclude_directories: i64 = 1,
            allow_empty: bool = allow_empty_by_default
        ) {
            let builder = PackageBuilder::outside_macros(cx)?;
            let wanted = if exclude_directories == 0 { Wanted::FilesAndFolders } else { Wanted::Files };
            search(cx, builder, &include, &exclude, wanted, allow_empty)
        }
        fn subpackages(cx, *, include: Vec<&str>, exclude: Vec<&str> = Vec::new(), allow_empty: bool = false) {
            search(cx, PackageBuilder::outside_macros(cx)?, &include, &exclude, Wanted::Subpackages, allow_empty)
        }
    }
}

/// The sorted paths in the package that match some of `include` and none of `exclude`.
fn search(
    cx: Context<'_>,
    builder: &PackageBuilder,
    include: &[&str],
    exclude: &[&str],
    wanted: Wanted,
    allow_empty: bool,
) -> Result<Vec<String>> {
    let empty = |message: String| Error::new(message).with_help("pass `allow_empty = True` if that is expected");
    let (folder, charge) = (builder.folder()?, |steps| cx.charge(steps));
    let (mut found, mut memory, mut tried) = (BTreeSet::new(), cx.budget().reserve(0)?, HashSet::new());
    for text in include {
        let (pattern, mut has_match) = (Pattern::new(text)?, false);
        cx.charge(1 + text.len() / 8)?;
        if !tried.insert(text) {
            continue;
        }
        let searched = glob::search(&pattern, folder, wanted, charge, |path| {
            let bytes = 2 * size_of::<String>() + path.len();
            has_match = true;
            if found.insert(path) { memory.grow(bytes) } else { Ok(()) }
        });
        searched.inspect_err(|_| builder.discard())?;
        if !has_match && !allow_empty {
            return Err(empty(format!("pattern {} matches nothing", quoted(text))));
        }
    }
    builder.encoder.borrow_mut().costs.glob(include, found.len());
    let mut found = Vec::from_iter(found);
    glob::exclude(&mut found, exclude, charge)?;
    if found.is_empty() && !allow_empty {
        return Err(empty("nothing is left after the exclusions".to_owned()));
    }
    remember(builder, include, exclude)?;
    // As a label, a name that starts with `@` would mean a repository.
    if found.iter().any(|path| path.starts_with('@')) {
        found.iter_mut().filter(|path| path.starts_with('@')).for_each(|path| path.insert(0, ':'));
        found.sort_unstable();
    }
    Ok(found)
}

/// Keeps the patterns, which tell whether adding or removing a file would change the package.
fn remember(builder: &PackageBuilder, include: &[&str], exclude: &[&str]) -> Result<()> {
    let same = |kept: &[Box<str>], texts: &[&str]| kept.iter().map(|text| &**text).eq(texts.iter().copied());
    let globs = &mut builder.members.borrow_mut().package.globs;
    // A macro in a loop asks the same few things again and again.
    if !globs.iter().rev().take(8).any(|glob| same(&glob.include, include) && same(&glob.exclude, exclude)) {
        builder.keep(include.iter().chain(exclude).map(|text| size_of::<Box<str>>() + text.len()).sum())?;
        let own = |texts: &[&str]| texts.iter().copied().map(Box::from).collect();
        globs.push(Glob { include: own(include), exclude: own(exclude) });
    }
    Ok(())
}
