//! Finds the targets that changed files affect.
//!
//! Only the workspace as it is now can be seen. So where the earlier state would be needed to tell which targets of a
//! package changed, all of them count: the answer may have too many targets, but not too few.

use std::collections::{BTreeSet, HashMap, HashSet};

use larkspur::Result;

use super::changes::Change;
use super::graph::Graph;
use super::index::{Node, Set};
use super::item::{Item, View};
use super::loads::{LoadWalk, Loader};
use super::places::{Place, Places};
use super::walk::{self, ANY_DEPTH};
use crate::load::Workspace;
use crate::model::label::join;
use crate::model::{Glob, Label, LabelRef, Package};
use crate::repo::folder::Folder;
use crate::repo::glob::{self, Wanted};
use crate::repo::pattern::Pattern;

/// What has changed. A package is known by a label in it that has no name.
#[derive(Default)]
struct Changed {
    /// Files, and the folders that they are in, since a rule may name a folder as a source.
    files: BTreeSet<Label>,
    /// By repository, the paths of the folders in which anything may have changed, such as a Git submodule's.
    folders: HashMap<String, HashSet<String>>,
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
    if changes.is_empty() {
        return Ok(Set::new());
    }
    let workspace = graph.index.workspace;
    let mut places = Places::of(workspace, changes)?;
    let (mut reached, mut toolchains) = Default::default();
    if places.global_change()?.is_none() {
        (reached, toolchains) = reach_with_toolchains(graph, &universe)?;
        reached.iter().try_for_each(|&node| list_if_folder(workspace, graph.index.item(node)))?;
        places.add_links()?;
    }
    if let Some(change) = places.global_change()? {
        warnings.push(format!("{} can affect any target, so all are listed", change.path.display()));
        return Ok(universe);
    }

    let mut changed = Changed::default();
    for place in places.in_repositories() {
        workspace.budget().check_interrupted()?;
        changed.add(graph, &place)?;
    }
    changed.add_loaders(graph, warnings);

    let files: HashSet<_> = changed.files.iter().map(Label::as_ref).collect();
    let packages: HashSet<_> = changed.packages.iter().map(Label::as_ref).collect();
    let is_in_changed_package =
        |label: LabelRef<'_>| packages.contains(&LabelRef { name: "", ..label }) || changed.has_folder_of(label);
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

/// Lists a folder that a rule names as a source, and those in it, so that the links there are known.
fn list_if_folder(workspace: &Workspace, item: &Item) -> Result<()> {
    if let View::Source(..) = item.view()
        && let LabelRef { repository: "", package, name } = item.label()
        && let Ok(Some(folder)) = workspace.folder("", &join(package, name))
    {
        // A circular link ends the search. That is Bazel's to report, when it builds.
        _ = for_each_file(workspace, folder, |_| ());
    }
    workspace.budget().check_interrupted()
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
    fn add(&mut self, graph: &Graph<'_>, place: &Place<'_>) -> Result<()> {
        let Place { repository, ref path, is_edit, may_be_folder } = *place;
        let workspace = graph.index.workspace;
        if may_be_folder {
            self.folders.entry(repository.to_owned()).or_default().insert(path.clone());
        }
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
        if may_be_folder
            && let Some(package) = graph.index.package(label.as_ref())
            && package.globs().iter().any(|glob| glob.may_enter(label.name()))
        {
            self.packages.insert(label.sibling(""));
        } else if !is_edit && let Some(package) = graph.index.package(label.as_ref()) {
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

    /// Whether a label is in one of the [`folders`](Self::folders).
    fn has_folder_of(&self, label: LabelRef<'_>) -> bool {
        let has = |folders: &HashSet<_>| folders_of(&join(label.package, label.name)).any(|it| folders.contains(it));
        self.folders.get(label.repository).is_some_and(has)
    }

    /// Adds the packages that load a changed file.
    fn add_loaders(&mut self, graph: &Graph<'_>, warnings: &mut Vec<String>) {
        let (mut walk, mut stale) = (LoadWalk::default(), HashSet::new());
        for package in graph.index.packages() {
            for file in walk.new_files(package, Loader::Last) {
                let has_changed = self.files.contains(&file.label) || self.has_folder_of(file.label.as_ref());
                if has_changed || file.loads.iter().any(|it| stale.contains(&it.label)) {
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
        for_each_file(workspace, folder, |path| is_found = is_found || is_globbed(&join(name, &path)))?;
    }
    Ok(is_found || is_globbed(name))
}

/// Visits the path of each file below a folder, but not those in its subpackages.
fn for_each_file(workspace: &Workspace, folder: &Folder, mut visit: impl FnMut(String)) -> Result<()> {
    let check = |_| workspace.budget().check_interrupted();
    glob::search(&Pattern::new("**")?, folder, Wanted::Files, check, |path| {
        visit(path);
        Ok(())
    })
}

fn exists(workspace: &Workspace, label: LabelRef<'_>) -> bool {
    workspace.path_of(label).is_ok_and(|path| path.exists())
}

/// The paths of the folders that a slash-separated path goes through.
fn folders_of(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(slash, _)| &path[..slash])
}
