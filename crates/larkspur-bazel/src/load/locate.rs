//! Finds the file that a `load` statement names, and says what language a file is in.

use std::path::PathBuf;

use larkspur::{Dialect, Error, ErrorKind, Globals, Result};

use crate::model::label::{Written, join, quoted};
use crate::model::{Label, Version};
use crate::repo::folder::Folder;
use crate::starlark::environment::Environment;

/// The label and the path of the file that `text` names in the file `from`.
pub(super) fn locate(environment: &Environment, from: &Label, text: &str) -> Result<(Label, PathBuf)> {
    let failure = |reason: &str| cannot_load(text, reason);
    let label = environment.repositories.label(from, text).map_err(|reason| failure(&reason))?;
    if !label.name().ends_with(".bzl") && !label.name().ends_with(".scl") {
        return Err(failure("the name must end in .bzl or .scl"));
    } else if is_scl(from, environment.version()) && !(text.starts_with("//") && text.ends_with(".scl")) {
        return Err(failure("a .scl file can load only .scl files, by labels that start with `//`"));
    }
    let apparent = Written::parse(text).ok().and_then(Written::apparent_repository);
    let root = environment.repositories.root_as(label.repository(), apparent)?;
    environment.repositories.files.check(&root.path.join(label.path()), text)?;
    let Some(package) = package_folder(root, label.package())? else {
        return Err(failure(&format!("//{} is not a package: it has no BUILD file", label.package())));
    };
    let (folders, file) = label.name().rsplit_once('/').unwrap_or(("", label.name()));
    if let Some(inner) = package.package_on(folders)? {
        let name = &join(label.package(), label.name())[inner.relative.len() + 1..];
        return Err(failure(&format!("the file is in another package, as //{}:{name}", inner.relative)));
    }
    let (path, folder) = (package.path.join(label.name()), package.descend(folders)?);
    match folder.map(|folder| folder.entry(file)).transpose()?.flatten() {
        Some(entry) if entry.is_file() => Ok((label, path)),
        _ => {
            let beside = folder.map(Folder::listing).transpose()?.into_iter().flat_map(|listing| &listing.entries);
            let error = failure(&format!("there is no file {}", larkspur_syntax::path_name(&path)));
            Err(error.with_suggestion(file, beside.map(|entry| &*entry.name)))
        }
    }
}

pub(super) fn cannot_load(text: &str, reason: &str) -> Error {
    Error::of_kind(ErrorKind::Load, format!("cannot load {}: {reason}", quoted(text).trim_matches('"')))
}

/// The folder of a package, if there is such a package.
pub(super) fn package_folder<'r>(root: &'r Folder, package: &str) -> Result<Option<&'r Folder>> {
    let Some(folder) = root.descend(package)? else { return Ok(None) };
    Ok(folder.build_file()?.map(|_| folder))
}

fn is_scl(file: &Label, version: Version) -> bool {
    file.name().ends_with(".scl") && version > Version::Seven
}

/// The dialect and the predeclared names of a BUILD, `.bzl` or `.scl` file.
pub(super) fn language<'e>(environment: &'e Environment, file: &Label) -> (Dialect, &'e Globals) {
    let (builtins, version) = (environment.builtins(file.repository()), environment.version());
    match file.name() {
        "BUILD" | "BUILD.bazel" => (version.build_dialect(), &builtins.build),
        _ if is_scl(file, version) => (Dialect { type_annotations: false, ..version.bzl_dialect() }, &builtins.scl),
        _ => (environment.bzl_dialect(), &builtins.bzl),
    }
}
