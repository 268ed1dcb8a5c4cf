//! Finds the targets that changed files affect.
//!
//! Only the workspace as it is now can be seen. So where the earlier state would be needed to tell which targets of a
//! package changed, all of them count: the answer may have too many targets, but not too few.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use larkspur::Result;

use super::changes::Change;
use super::graph::Graph;
use super::index::{Node, Set};
use super::item::View;
use super::loads::{LoadWalk, Loader};
use super::walk::{self, ANY_DEPTH};
use crate::load::Workspace;
use crate::model::label::join;
use crate::model::{Glob, Label, LabelRef, Package};
use crate::repo::glob::{self, Wanted};
use crate::repo::pattern::Pattern;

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

/// What has changed. A package is known by a label in it that has no name.
#[derive(Default)]
struct Changed {
    /// Files, and the folders that they are in, since a rule may name a folder as a source.
    files: BTreeSet<Label>,
    packages: BTreeSet<Label>,
}

/// The targets in `universe` that depend on a changed file, or whose declaration may have changed, or that depend on
/// such a target. `warnings` gets what cannot be known.
pub(super) fn affected(
    graph: &mut Graph<'_>,
    universe: Set,
    changes: &[Change],
    warnings: &mut Vec<String>,
) -> Result<Set> {
    let workspace = graph.index.workspace;
    let root = workspace.setup().root();
    let git_root = root.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(root);
    let folders = workspace.repository_folders().filter_map(|(name, it)| Some((name, it.canonicalize().ok()?)));
    let folders = Vec::from_iter(folders);
    let mut paths = Vec::new();
    for change in changes {
        workspace.budget().check_interrupted()?;
        let path = change.locate(root, git_root);
        let is_rc_file = workspace.setup().is_rc_file(&path);
        for (repository, folder) in &folders {
            let Some(path) = path.strip_prefix(folder).ok().map(with_slashes) else { continue };
            if is_rc_file || can_affect_all(workspace, repository, &path) {
                warnings.push(format!("{} can affect any target, so all are listed", change.path.display()));
                return Ok(universe);
            }
            paths.push((*repository, path, change.is_edit));
        }
    }
    if paths.is_empty() {
        return Ok(Set::new());
    }

    let (reached, toolchains) = reach_with_toolchains(graph, &universe)?;
    let mut changed = Changed::default();
    for (repository, path, is_edit) in &paths {
        workspace.budget().check_interrupted()?;
        changed.add(graph, repository, path, *is_edit)?;
    }
    changed.add_loaders(graph, warnings);

    let files: HashSet<_> = changed.files.iter().map(Label::as_ref).collect();
    let packages: HashSet<_> = changed.packages.iter().map(Label::as_ref).collect();
    let is_in_changed_package = |label: LabelRef<'_>| packages.contains(&LabelRef { name: "", ..label });
    // A dependency that is missing may be one that the change took away.
    let lost = graph.broken.iter().filter(|(label, _)| {
        let has_failed = graph.index.package(label.as_ref()).is_some_and(|package| package.error().is_some());
        has_failed || is_in_changed_package(label.as_ref())
    });
    let bereft: HashSet<Node> = lost.flat_map(|(_, dependents)| dependents).copied().collect();
    let has_changed = |node| {
        let item = graph.index.item(node);
        match item.view() {
            View::Source(..) | View::Needed if files.contains(&item.label()) => true,
            // A BUILD file also says who may use the source files that it declares.
            _ => is_in_changed_package(item.label()) || bereft.contains(&node),
        }
    };
    // A changed toolchain changes its type, whose users may be other toolchains.
    let mut types = HashSet::new();
    loop {
        let found = walk::reach_back(graph, &reached, |node| has_changed(node) || types.contains(&node), ANY_DEPTH);
        let is_new = |it: &&Toolchain| {
            !found.contains(&it.kind)
                && (found.contains(&it.implementation) || is_in_changed_package(it.label.as_ref()))
        };
        let new = Vec::from_iter(toolchains.iter().filter(is_new).map(|toolchain| toolchain.kind));
        if new.is_empty() {
            return Ok(&found & &universe);
        }
        types.extend(new);
    }
}

/// Whether a file sets Bazel up, or helps to define repositories.
fn can_affect_all(workspace: &Workspace, repository: &str, path: &str) -> bool {
    let is_named =
        workspace.repositories().manifest(repository).is_some_and(|it| it.named_files.iter().any(|file| file == path));
    is_named || SETTINGS.contains(&path) || path.ends_with(".MODULE.bazel") || path.ends_with(".bazelrc")
}

/// A `toolchain` rule. A build may give its implementation to any user of its type, though no edge says so.
struct Toolchain {
    label: Label,
    kind: Node,
    implementation: Node,
}

/// All that `universe` depends on, with the toolchains in the loaded packages that those may be given.
fn reach_with_toolchains(graph: &mut Graph<'_>, universe: &Set) -> Result<(Vec<Node>, Vec<Toolchain>)> {
    let mut roots = universe.clone();
    loop {
        let reached = walk::reach(graph, &roots, ANY_DEPTH)?;
        let rules =
            graph.index.packages().flat_map(|package| package.targets().iter().map(move |rule| (package, rule)));
        let declared = rules.filter(|(_, rule)| rule.class().name() == "toolchain").filter_map(|(package, rule)| {
            let only_label = |attribute| package.value(rule, attribute)?.0.labels().pop();
            Some([package.label(rule.name()).to_label(), only_label("toolchain_type")?, only_label("toolchain")?])
        });
        // Files of other repositories are seldom among the changes, and those are often not fetched.
        let declared = Vec::from_iter(declared.filter(|[.., implementation]| implementation.repository().is_empty()));
        let is_reached: HashSet<Node> = reached.iter().copied().filter(|_| !declared.is_empty()).collect();
        let mut toolchains = Vec::new();
        for [label, kind, implementation] in declared {
            let Some(kind) = graph.index.find(kind.as_ref()).filter(|kind| is_reached.contains(kind)) else { continue };
            graph.index.load([implementation.as_ref()])?;
            let found = graph.index.find(implementation.as_ref());
            toolchains.extend(found.map(|implementation| Toolchain { label, kind, implementation }));
        }
        if toolchains.iter().all(|it| is_reached.contains(&it.implementation)) {
            return Ok((reached, toolchains));
        }
        roots.extend(toolchains.iter().map(|it| it.implementation));
    }
}

impl Changed {
    fn add(&mut self, graph: &Graph<'_>, repository: &str, path: &str, is_edit: bool) -> Result<()> {
        let workspace = graph.index.workspace;
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
        let is_hidden =
            name == "BUILD" && workspace.build_file(repository, folder)?.is_some_and(|it| it.name() != name);
        if matches!(name, "BUILD" | "BUILD.bazel") && !is_hidden {
            self.packages.insert(Label::new(repository, folder, ""));
            // A package that comes or goes takes files from the globs of the one above, or gives them back.
            if !is_edit
                && !folder.is_empty()
                && let Some(above) = workspace.label_of_path(repository, folder)?
                && let Some(package) = graph.index.package(above.as_ref())
                && globs_could_enter(workspace, package, above.name())?
            {
                self.packages.insert(above.sibling(""));
            }
        }
        let Some(label) = workspace.label_of_path(repository, path)? else { return Ok(()) };
        if !is_edit && let Some(package) = graph.index.package(label.as_ref()) {
            // The rules that use a glob name the files that it has now, but not one that it has lost.
            let is_globbed = |name| package.globs().iter().any(|glob| glob.matches(name));
            let is_lost = |name| package.file(name).is_none() || !exists(workspace, package.label(name));
            if (is_globbed(label.name()) && is_lost(label.name()))
                || folders_of(label.name()).any(|name| !exists(workspace, package.label(name)) && is_globbed(name))
            {
                self.packages.insert(label.sibling(""));
            }
        }
        self.files.extend(folders_of(label.name()).chain(["."]).map(|name| label.sibling(name)));
        self.files.insert(label);
        Ok(())
    }

    /// Adds the packages that load a changed file.
    fn add_loaders(&mut self, graph: &Graph<'_>, warnings: &mut Vec<String>) {
        let (mut walk, mut stale) = (LoadWalk::default(), HashSet::new());
        for package in graph.index.packages() {
            for file in walk.new_files(package, Loader::Last) {
                if self.files.contains(&file.label) || file.loads.iter().any(|it| stale.contains(&it.label)) {
                    stale.insert(&file.label);
                }
            }
            if package.loads().iter().any(|file| stale.contains(&file.label)) {
                self.packages.insert(package.build_file().sibling(""));
            }
        }
        let unused = self.files.iter().filter(|file| file.name().ends_with(".bzl") && !stale.contains(file));
        warnings.extend(unused.map(|file| {
            let file = graph.index.workspace.display(file.as_ref());
            format!("no package in the query loads {file}; if it defines repositories, what it affects is not known")
        }));
    }
}

/// Whether a glob of a package matches its folder `name`, or would match a file there if that were no package.
fn globs_could_enter(workspace: &Workspace, package: &Package, name: &str) -> Result<bool> {
    let is_globbed = |path: &str| package.globs().iter().any(|glob| glob.matches(path));
    let goes_deep = |glob: &Glob| glob.include.iter().any(|pattern| pattern.contains('/') || pattern.contains("**"));
    let mut is_found = false;
    if package.globs().iter().any(goes_deep)
        && let Some(folder) = workspace.folder(package.build_file().repository(), &join(package.name(), name))?
    {
        let check = |_| workspace.budget().check_interrupted();
        glob::search(&Pattern::new("**")?, folder, Wanted::Files, check, |path| {
            is_found = is_found || is_globbed(&join(name, &path));
            Ok(())
        })?;
    }
    Ok(is_found || is_globbed(name))
}

fn exists(workspace: &Workspace, label: LabelRef<'_>) -> bool {
    workspace.path_of(label).is_ok_and(|path| path.exists())
}

/// The paths of the folders that a slash-separated path goes through.
fn folders_of(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(slash, _)| &path[..slash])
}

fn with_slashes(path: &Path) -> String {
    Vec::from_iter(path.iter().map(|part| part.to_string_lossy())).join("/")
}
