//! A repository's files, as a tree whose folders are each listed once, when first needed.
//!
//! Finding packages, resolving loads and globbing all read this tree, from any thread. As in Bazel, a symbolic link
//! counts as what it leads to, wherever that is. A dangling link is absent, as is anything but a file or a folder.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::{fs, io};

use larkspur::{Budget, Charge, Error, Result};

use super::pattern::Pattern;
use crate::model::label::join;

/// How many entries are listed between looks at the limits.
const BATCH: usize = 256;
/// The fewest entries for which an index by their ends is worth making.
const MANY_ENTRIES: usize = 64;

/// One folder of a repository.
pub(crate) struct Folder {
    /// Where it is on disk.
    pub path: PathBuf,
    /// Its path from the root of the repository.
    pub relative: Box<str>,
    tree: Arc<Tree>,
    /// The real paths of the folders that hold the links through which this one was reached.
    link_holders: Arc<[PathBuf]>,
    listing: OnceLock<Result<Listing>>,
}

/// What all folders of a repository share.
struct Tree {
    exclusions: Exclusions,
    budget: Budget,
}

/// What a repository tells Bazel to leave out.
pub(super) struct Exclusions {
    /// Folders that are treated as absent, from `.bazelignore`.
    pub ignored: HashSet<String>,
    /// Patterns for more such folders, from `ignore_directories` in `REPO.bazel`.
    pub ignored_patterns: Vec<Pattern>,
    /// Folders whose BUILD file does not make them a package.
    pub deleted_packages: HashSet<String>,
}

/// The contents of a folder.
pub(crate) struct Listing {
    /// Sorted by name.
    pub entries: Box<[Entry]>,
    /// The positions of the entries that are not plain files.
    pub branches: Box<[u32]>,
    /// The positions of all entries, sorted by their names read backwards.
    by_end: OnceLock<Box<[u32]>>,
    /// The names of the symbolic links, dangling ones included.
    links: Box<[Box<str>]>,
    build_file: Option<&'static str>,
    _charge: Charge,
}

/// A file or folder within a folder.
pub(crate) struct Entry {
    pub name: Box<str>,
    pub folder: Option<Box<Folder>>,
    /// Whether it is a link that leads back to itself, or to a folder that it is in. Searching it would never end.
    pub is_circular: bool,
}

impl Entry {
    pub fn is_file(&self) -> bool {
        self.folder.is_none() && !self.is_circular
    }
}

impl Listing {
    pub fn position(&self, name: &str) -> Option<usize> {
        self.entries.binary_search_by(|entry| (*entry.name).cmp(name)).ok()
    }

    /// Appends the positions of the entries that may start with `head` and end with `tail`.
    pub fn add_candidates(&self, head: &str, tail: &str, positions: &mut Vec<u32>) {
        let start = self.entries.partition_point(|entry| *entry.name < *head);
        let count = self.entries[start..].partition_point(|entry| entry.name.starts_with(head));
        if count >= MANY_ENTRIES && !tail.is_empty() {
            let name = |&position: &u32| &*self.entries[position as usize].name;
            let by_end = self.by_end.get_or_init(|| sorted_by_end(self.entries.len(), name));
            let ending = ending_with(by_end, tail, name);
            if ending.len() < count {
                return positions.extend(ending);
            }
        }
        positions.extend(start as u32..(start + count) as u32);
    }
}

/// The numbers below `count`, sorted by their names read backwards.
pub(super) fn sorted_by_end<'n>(count: usize, name: impl Fn(&u32) -> &'n str) -> Box<[u32]> {
    let mut positions: Box<[u32]> = (0..count as u32).collect();
    positions.sort_unstable_by(|a, b| name(a).bytes().rev().cmp(name(b).bytes().rev()));
    positions
}

/// The part of a result of [`sorted_by_end`] whose names end with `tail`.
pub(super) fn ending_with<'p, 'n>(by_end: &'p [u32], tail: &str, name: impl Fn(&u32) -> &'n str) -> &'p [u32] {
    let rest = &by_end[by_end.partition_point(|it| name(it).bytes().rev().lt(tail.bytes().rev()))..];
    &rest[..rest.partition_point(|it| name(it).ends_with(tail))]
}

impl Folder {
    pub(super) fn root(path: PathBuf, exclusions: Exclusions, budget: Budget) -> Self {
        let tree = Arc::new(Tree { exclusions, budget });
        Self { path, relative: "".into(), tree, link_holders: Arc::default(), listing: OnceLock::new() }
    }

    pub fn listing(&self) -> Result<&Listing> {
        self.listing.get_or_init(|| self.list()).as_ref().map_err(Error::clone)
    }

    pub fn entry(&self, name: &str) -> Result<Option<&Entry>> {
        self.listing().map(|listing| listing.position(name).map(|position| &listing.entries[position]))
    }

    /// The folder at a slash-separated path below this one.
    pub fn descend(&self, path: &str) -> Result<Option<&Self>> {
        let mut folder = self;
        for name in path.split_terminator('/') {
            let Some(below) = folder.entry(name)?.and_then(|entry| entry.folder.as_deref()) else { return Ok(None) };
            folder = below;
        }
        Ok(Some(folder))
    }

    /// The name of the file that makes this folder a package.
    pub fn build_file(&self) -> Result<Option<&'static str>> {
        self.listing().map(|listing| listing.build_file)
    }

    /// The innermost package below this folder that a slash-separated path of folders leads to or through.
    pub fn package_on(&self, path: &str) -> Result<Option<&Self>> {
        let (mut folder, mut innermost) = (self, None);
        for name in path.split_terminator('/') {
            let Some(below) = folder.descend(name)? else { break };
            folder = below;
            innermost = folder.build_file()?.map(|_| folder).or(innermost);
        }
        Ok(innermost)
    }

    /// Visits each symbolic link in the folders that have been listed so far, with the folder that it is in.
    pub fn for_each_link(&self, mut visit: impl FnMut(&Self, &str) -> Result<()>) -> Result<()> {
        let mut waiting = vec![self];
        while let Some(folder) = waiting.pop() {
            let Some(Ok(listing)) = folder.listing.get() else { continue };
            listing.links.iter().try_for_each(|name| visit(folder, name))?;
            waiting.extend(listing.branches.iter().filter_map(|&at| listing.entries[at as usize].folder.as_deref()));
        }
        Ok(())
    }

    /// The error of searching a [circular](Entry::is_circular) entry of this folder.
    pub fn circular_link(&self, entry: &Entry) -> Error {
        let what = if entry.folder.is_some() { "a folder that it is in" } else { "itself" };
        Error::new(format!("the symlink {} is circular: it leads to {what}", join(&self.relative, &entry.name)))
            .with_help("remove the link, or list it in .bazelignore")
    }

    fn list(&self) -> Result<Listing> {
        let cannot_list = |error| Error::new(format!("cannot list {}: {error}", self.path.display()));
        let (mut entries, mut links, mut uncharged, budget) = (Vec::new(), Vec::new(), 0, &self.tree.budget);
        let mut charge = budget.reserve(size_of::<Self>() + self.path.as_os_str().len() + self.relative.len())?;
        for (index, entry) in fs::read_dir(&self.path).map_err(cannot_list)?.enumerate() {
            if index % BATCH == 0 {
                budget.check_interrupted().and_then(|()| charge.grow(std::mem::take(&mut uncharged)))?;
            }
            let entry = entry.map_err(cannot_list)?;
            if entry.file_type().is_ok_and(|kind| kind.is_symlink()) {
                links.push(Box::<str>::from(entry.file_name().to_string_lossy()));
                uncharged += size_of::<Box<str>>() + entry.file_name().len();
            }
            let entry = self.examine(&entry).map_err(cannot_list)?;
            uncharged += entry.as_ref().map_or(0, |it| size_of::<Entry>() + size_of::<u32>() + it.name.len());
            entries.extend(entry);
        }
        charge.grow(uncharged)?;
        entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        let branches = (0..entries.len() as u32).filter(|&position| !entries[position as usize].is_file()).collect();
        let (entries, by_end, links) = (entries.into(), OnceLock::new(), links.into());
        let mut listing = Listing { entries, branches, by_end, links, build_file: None, _charge: charge };
        if !self.tree.exclusions.deleted_packages.contains(&*self.relative) {
            let is_file = |name: &&str| listing.position(name).is_some_and(|at| listing.entries[at].is_file());
            listing.build_file = ["BUILD.bazel", "BUILD"].into_iter().find(is_file);
        }
        Ok(listing)
    }

    fn examine(&self, entry: &fs::DirEntry) -> io::Result<Option<Entry>> {
        let name: Box<str> = entry.file_name().to_string_lossy().into();
        let own_kind = entry.file_type()?;
        let kind = match own_kind.is_symlink().then(|| fs::metadata(entry.path())) {
            None => own_kind,
            Some(Ok(target)) => target.file_type(),
            Some(Err(error)) if is_dangling(&error) || self.is_ignored(&join(&self.relative, &name)) => {
                return Ok(None);
            }
            Some(Err(_)) => return Ok(Some(Entry { name, folder: None, is_circular: true })),
        };
        if !kind.is_dir() {
            return Ok(kind.is_file().then_some(Entry { name, folder: None, is_circular: false }));
        }
        let (path, relative) = (entry.path(), join(&self.relative, &name));
        let is_bazels_own = || self.relative.is_empty() && output_base_behind(&path).is_some();
        if self.is_ignored(&relative) || (own_kind.is_symlink() && is_bazels_own()) {
            return Ok(None);
        }
        let (mut link_holders, mut is_circular) = (self.link_holders.clone(), false);
        if own_kind.is_symlink() {
            link_holders = link_holders.iter().cloned().chain([fs::canonicalize(&self.path)?]).collect();
            let target = fs::canonicalize(&path)?;
            is_circular = link_holders.iter().any(|holder| holder.starts_with(&target));
        }
        let (relative, tree) = (relative.into(), self.tree.clone());
        let folder = Self { path, relative, tree, link_holders, listing: OnceLock::new() };
        Ok(Some(Entry { name, folder: Some(Box::new(folder)), is_circular }))
    }

    fn is_ignored(&self, relative: &str) -> bool {
        let Exclusions { ignored, ignored_patterns, .. } = &self.tree.exclusions;
        ignored.contains(relative) || ignored_patterns.iter().any(|pattern| pattern.matches(relative))
    }
}

/// Whether following a link failed for another reason than a loop, for which stable Rust has no kind of error.
fn is_dangling(error: &io::Error) -> bool {
    use io::ErrorKind::{InvalidFilename, NotADirectory, NotFound, PermissionDenied};
    matches!(error.kind(), InvalidFilename | NotADirectory | NotFound | PermissionDenied)
}

/// The output base that `link` leads into, if it is one of the links that Bazel leaves, such as `bazel-out`.
pub(super) fn output_base_behind(link: &Path) -> Option<PathBuf> {
    let target = fs::read_link(link).ok().filter(|target| target.is_absolute())?;
    Some(target.ancestors().find(|folder| folder.ends_with("execroot"))?.parent()?.to_owned())
}
