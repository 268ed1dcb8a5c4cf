//! Finds where changed files are in a workspace. One file may be in several places: through symbolic links, or because
//! one repository's folder is inside another's.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use larkspur::Result;

use super::changes::Change;
use crate::load::Workspace;
use crate::repo::links::Route;

/// The files at the root of a repository that can change the meaning of everything.
const SETTINGS: [&str; 9] = [
    ".bazelignore",
    ".bazelversion",
    "MODULE.bazel",
    "MODULE.bazel.lock",
    "REPO.bazel",
    "WORKSPACE",
    "WORKSPACE.bazel",
    "WORKSPACE.bzlmod",
    "tools/build_rules/prelude_bazel",
];

/// The places of some changes.
pub(super) struct Places<'a> {
    workspace: &'a Workspace,
    /// The canonical name and the real path of each repository.
    repositories: Vec<(&'a str, PathBuf)>,
    /// By absolute path: the change, and whether something was at that path both before and after it.
    paths: BTreeMap<PathBuf, (&'a Change, bool)>,
}

/// A path in a repository at which something has changed.
pub(super) struct Place<'a> {
    pub repository: &'a str,
    /// Slash-separated.
    pub path: String,
    /// See [`Change::is_edit`].
    pub is_edit: bool,
    /// Git names a submodule or a link to a folder as it does a file. Of what is gone, only the name can tell.
    pub may_be_folder: bool,
}

impl<'a> Places<'a> {
    /// The places that are not reached through links.
    pub fn of(workspace: &'a Workspace, changes: &'a [Change]) -> Result<Self> {
        let root = workspace.setup().root();
        let git_root = root.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(root);
        let real = workspace.repository_folders().filter_map(|(name, it)| Some((name, it.canonicalize().ok()?)));
        let mut places = Self { workspace, repositories: real.collect(), paths: BTreeMap::new() };
        for change in changes {
            workspace.budget().check_interrupted()?;
            places.add(change.locate(root, git_root), change, change.is_edit);
        }
        Ok(places)
    }

    fn add(&mut self, path: PathBuf, change: &'a Change, is_edit: bool) {
        self.paths.entry(path).or_insert((change, true)).1 &= is_edit;
    }

    /// Adds the places that are reached through the links in the folders that have been listed.
    pub fn add_links(&mut self) -> Result<()> {
        let mut aliases = Vec::new();
        for (repository, real) in &self.repositories {
            let Ok(root) = self.workspace.repositories().root(repository) else { continue };
            root.for_each_link(|folder, name| {
                self.workspace.budget().check_interrupted()?;
                let link = Path::new(&*folder.relative).join(name);
                let Route { hops, end } = Route::new(real, &link);
                for path in hops.iter().chain([&end]).flat_map(|passed| passed.ancestors()) {
                    let found = self.paths.get(path).filter(|_| path != real.join(&link));
                    aliases.extend(found.map(|&(change, is_edit)| (real.join(&link), change, is_edit && path == end)));
                }
                let below = self.paths.range(end.clone()..).skip_while(|(path, _)| **path == end);
                aliases.extend(below.map_while(|(path, &(change, is_edit))| {
                    Some((real.join(&link).join(path.strip_prefix(&end).ok()?), change, is_edit))
                }));
                Ok(())
            })?;
        }
        aliases.into_iter().for_each(|(path, change, is_edit)| self.add(path, change, is_edit));
        Ok(())
    }

    /// A change to what sets Bazel up or defines repositories, if there is one. It can affect any target.
    pub fn global_change(&self) -> Result<Option<&'a Change>> {
        for (repository, folder) in &self.repositories {
            let mut inputs = BTreeSet::new();
            let has_changes = self.paths.range(folder.clone()..).next().is_some_and(|it| it.0.starts_with(folder));
            // The main repository's may be links to changed files elsewhere.
            if repository.is_empty() || has_changes {
                inputs = self.workspace.repositories().inputs_of_definitions(repository)?;
            }
            let files = SETTINGS.into_iter().chain(inputs.iter().map(String::as_str)).map(|file| folder.join(file));
            for file in files {
                if let Some(&(change, _)) = file.ancestors().find_map(|path| self.paths.get(path)) {
                    return Ok(Some(change));
                }
            }
        }
        let is_setting = |path: &Path| {
            let has_name = [".MODULE.bazel", ".bazelrc"].iter().any(|end| path.to_string_lossy().ends_with(end));
            let is_inside = self.repositories.iter().any(|(_, folder)| path.starts_with(folder));
            (has_name && is_inside) || self.workspace.setup().has_rc_file_at(path)
        };
        Ok(self.paths.iter().find(|(path, _)| is_setting(path)).map(|(_, &(change, _))| change))
    }

    pub fn in_repositories(&self) -> impl Iterator<Item = Place<'a>> {
        self.paths.iter().flat_map(|(absolute, &(_, is_edit))| {
            let may_be_folder = absolute.metadata().map_or(absolute.extension().is_none(), |it| it.is_dir());
            self.repositories.iter().filter_map(move |(repository, folder)| {
                let names = absolute.strip_prefix(folder).ok()?.iter().map(|name| name.to_string_lossy());
                Some(Place { repository, path: Vec::from_iter(names).join("/"), is_edit, may_be_folder })
            })
        })
    }
}
