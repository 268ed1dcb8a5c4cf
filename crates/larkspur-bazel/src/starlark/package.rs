//! The functions that ask about the package that is being built, and its files.

use std::collections::HashSet;

use larkspur::{Context, Error, NativeFunction, Result, Value, functions};

use super::builder::PackageBuilder;
use super::label::resolve;
use crate::model::Label;
use crate::repo::glob::Wanted;
use crate::repo::pattern::Pattern;

pub(super) fn functions() -> [NativeFunction; 8] {
    functions! {
        fn package(cx, *, default_visibility: Option<Vec<Value<'_>>> = None, **_others) {
            let builder = PackageBuilder::outside_macros(cx)?;
            let labels = default_visibility.into_iter().flatten().map(|label| resolve(cx, &builder.build_file, label));
            let stored = builder.default_visibility.set(labels.collect::<Result<_>>()?);
            stored.map_err(|_| Error::new("can be called only once in a package"))
        }
        fn package_default_visibility(cx) {
            let builder = PackageBuilder::of(cx)?;
            Ok(visible_to(builder.default_visibility.get().cloned().unwrap_or_default(), &builder.build_file))
        }
        fn package_name(cx) {
            Ok(PackageBuilder::of(cx)?.build_file.package())
        }
        fn package_relative_label(cx, input: Value<'_>, /) {
            resolve(cx, &PackageBuilder::of(cx)?.build_file, input)
        }
        fn module_name(cx) {
            let environment = &PackageBuilder::of(cx)?.environment;
            Ok(environment.semantics.bzlmod.then(|| &environment.repositories.main_manifest().name))
        }
        fn module_version(cx) {
            let environment = &PackageBuilder::of(cx)?.environment;
            Ok(environment.semantics.bzlmod.then(|| &environment.repositories.main_manifest().version))
        }
        fn glob(
            cx, include: Vec<&str> = Vec::new(), exclude: Vec<&str> = Vec::new(), exclude_directories: i64 = 1,
            allow_empty: Option<bool> = None
        ) {
            let allow_empty = allow_empty.unwrap_or(PackageBuilder::of(cx)?.environment.semantics.allow_empty_glob);
            let wanted = if exclude_directories == 0 { Wanted::FilesAndFolders } else { Wanted::Files };
            search(cx, &include, &exclude, wanted, allow_empty)
        }
        fn subpackages(cx, *, include: Vec<&str>, exclude: Vec<&str> = Vec::new(), allow_empty: bool = false) {
            search(cx, &include, &exclude, Wanted::Subpackages, allow_empty)
        }
    }
}

/// A visibility with the package of `file` added, in its simplest form.
pub(super) fn visible_to(mut labels: Vec<Label>, file: &Label) -> Vec<Label> {
    let public = Label::new("", "visibility", "public");
    if labels.contains(&public) {
        return vec![public];
    }
    labels.retain(|label| *label != public.sibling("private"));
    labels.push(file.sibling("__pkg__"));
    labels.sort();
    labels.dedup();
    labels
}

/// The sorted paths in the package that match some of `include` and none of `exclude`.
fn search(
    cx: Context<'_>,
    include: &[&str],
    exclude: &[&str],
    wanted: Wanted,
    allow_empty: bool,
) -> Result<Vec<String>> {
    let builder = PackageBuilder::outside_macros(cx)?;
    let folder = builder.environment.repositories.main().root.descend(builder.build_file.package());
    let empty = |message: String| Error::new(message).with_help("pass `allow_empty = True` if that is expected");
    let mut found = Vec::new();
    for text in include {
        let (pattern, before) = (Pattern::new(text).map_err(Error::new)?, found.len());
        folder.map_or(Ok(()), |folder| pattern.search(folder, wanted, &mut found)).map_err(Error::new)?;
        cx.charge(1 + found.len() - before)?;
        if found.len() == before && !allow_empty {
            return Err(empty(format!("pattern {text:?} matches nothing")));
        }
    }
    // A list of plain names can be as long as the result, so they go in one pass. Bazel lets a malformed one through.
    let (patterns, names): (Vec<&str>, Vec<&str>) = exclude.iter().partition(|text| text.contains('*'));
    if !names.is_empty() {
        cx.charge(names.len() + found.len())?;
        let names = HashSet::<&str>::from_iter(names);
        found.retain(|path| !names.contains(path.as_str()));
    }
    for text in patterns {
        cx.charge(found.len())?;
        let pattern = Pattern::new(text).map_err(Error::new)?;
        found.retain(|path| !pattern.excludes(path));
    }
    if found.is_empty() && !allow_empty {
        return Err(empty("nothing is left after the exclusions".to_owned()));
    }
    // As a label, a name that starts with `@` would mean a repository.
    found.iter_mut().filter(|path| path.starts_with('@')).for_each(|path| path.insert(0, ':'));
    found.sort_unstable();
    found.dedup();
    Ok(found)
}
