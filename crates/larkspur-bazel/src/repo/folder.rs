//! A repository's files, as a tree whose folders are each listed once, when first needed.
//!
//! Finding packages, resolving loads and globbing all read this tree, from any thread.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::{fs, io};

use super::pattern::Pattern;
use crate::model::label::join;

/// One folder of a repository.
pub(crate) struct Folder {
    /// Where it is on disk.
    pub path: PathBuf,
    /// Its path from the root of the repository.
    pub relative: Box<str>,
    exclusions: Arc<Exclusions>,
    /// The real paths of the folders that hold the links through which this one was reached.
    link_holders: Vec<PathBuf>,
    listing: OnceLock<io::Result<Box<[Entry]>>>,
}

/// A file or folder within a folder.
pub(crate) struct Entry {
    pub name: Box<str>,
    pub folder: Option<Box<Folder>>,
}

/// What a repository tells Bazel to leave out.
#[derive(Default)]
pub(crate) struct Exclusions {
    /// Folders that are treated as absent, from `.bazelignore`.
    pub ignored: HashSet<String>,
    /// The same, from `ignore_directories` in `REPO.bazel`.
    pub ignored_patterns: Vec<Pattern>,
    /// Folders whose BUILD file does not make them a package.
    pub deleted_packages: HashSet<String>,
}

impl Folder {
    pub fn root(path: PathBuf, exclusions: Exclusions) -> Self {
        let exclusions = Arc::new(exclusions);
        Self { path, relative: "".into(), exclusions, link_holders: Vec::new(), listing: OnceLock::new() }
    }

    /// The entries, sorted by name. Links count as what they lead to; dangling and circular ones are left out.
    pub fn entries(&self) -> Result<&[Entry], String> {
        let listing = self.listing.get_or_init(|| self.list());
        listing.as_deref().map_err(|error| format!("cannot list {}: {error}", self.path.display()))
    }

    pub fn entries_starting_with(&self, prefix: &str) -> Result<&[Entry], String> {
        let entries = self.entries()?;
        let rest = &entries[entries.partition_point(|entry| *entry.name < *prefix)..];
        Ok(&rest[..rest.partition_point(|entry| entry.name.starts_with(prefix))])
    }

    pub fn entry(&self, name: &str) -> Option<&Entry> {
        let entries = self.entries().ok()?;
        entries.binary_search_by(|entry| (*entry.name).cmp(name)).ok().map(|index| &entries[index])
    }

    /// The folder at a slash-separated path below this one.
    pub fn descend(&self, path: &str) -> Option<&Self> {
        path.split_terminator('/').try_fold(self, |folder, name| folder.entry(name)?.folder.as_deref())
    }

    /// The name of the file that makes this folder a package.
    pub fn build_file(&self) -> Option<&'static str> {
        let is_file = |name: &&str| self.entry(name).is_some_and(|entry| entry.folder.is_none());
        let name = ["BUILD.bazel", "BUILD"].into_iter().find(is_file)?;
        (!self.exclusions.deleted_packages.contains(&*self.relative)).then_some(name)
    }

    fn list(&self) -> io::Result<Box<[Entry]>> {
        let mut entries = Vec::new();
        for entry in fs::read_dir(&self.path)? {
            entries.extend(self.examine(&entry?)?);
        }
        entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        Ok(entries.into())
    }

    fn examine(&self, entry: &fs::DirEntry) -> io::Result<Option<Entry>> {
        let name: Box<str> = entry.file_name().to_string_lossy().into();
        let mut kind = entry.file_type()?;
        let is_link = kind.is_symlink();
        if is_link {
            let Ok(target) = fs::metadata(entry.path()) else { return Ok(None) };
            kind = target.file_type();
        }
        if !kind.is_dir() {
            return Ok(kind.is_file().then_some(Entry { name, folder: None }));
        }
        let (path, relative) = (entry.path(), join(&self.relative, &name));
        let mut link_holders = self.link_holders.clone();
        if is_link {
            link_holders.push(fs::canonicalize(&self.path)?);
            let target = fs::canonicalize(&path)?;
            let is_circular = link_holders.iter().any(|holder| holder.starts_with(&target));
            if is_circular || (self.relative.is_empty() && output_base_behind(&path).is_some()) {
                return Ok(None);
            }
        }
        let Exclusions { ignored, ignored_patterns, .. } = &*self.exclusions;
        if ignored.contains(&relative) || ignored_patterns.iter().any(|pattern| pattern.matches(&relative)) {
            return Ok(None);
        }
        let exclusions = self.exclusions.clone();
        let folder = Self { path, relative: relative.into(), exclusions, link_holders, listing: OnceLock::new() };
        Ok(Some(Entry { name, folder: Some(Box::new(folder)) }))
    }
}

/// The output base that `link` leads into, if it is one of the links that Bazel leaves, such as `bazel-out`.
pub(crate) fn output_base_behind(link: &Path) -> Option<PathBuf> {
    let target = fs::read_link(link).ok().filter(|target| target.is_absolute())?;
    Some(target.ancestors().find(|folder| folder.ends_with("execroot"))?.parent()?.to_owned())
}
