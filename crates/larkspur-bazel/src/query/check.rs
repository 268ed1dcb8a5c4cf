//! Finds the faults in dependencies that Bazel reports only during analysis or a build.
//!
//! No `select` is resolved, so every branch counts.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt;

use larkspur::Result;

use super::access::Access;
use super::edges::Reason;
use super::graph::Graph;
use super::index::{Node, Set};
use super::item::{Item, View};
use super::suites::is_suite;
use super::walk::{self, ANY_DEPTH};
use crate::model::label::join;
use crate::model::{Label, LabelRef};
use crate::repo::MissingRepository;

/// How many missing labels get advice, which takes a search among the names of a package.
const MAX_ADVISED: usize = 200;

/// Something that would stop a build.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Fault {
    /// The BUILD file, by its path from the root of the workspace if it is in there.
    pub file: String,
    /// The line and column of the call that declares the target.
    pub position: (u32, u32),
    /// What is wrong.
    pub message: String,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}: {}", self.file, self.position.0, self.position.1, self.message)
    }
}

struct Checker<'a, 'w> {
    graph: &'a mut Graph<'w>,
    faults: BTreeSet<Fault>,
    access: Access,
    /// The test suites that another kind of rule depends on. Bazel replaces the others by their tests, unchecked.
    built_suites: HashSet<Node>,
    /// What is said of each label that names nothing.
    absences: HashMap<Label, String>,
    /// The source files that do not exist. Each is reported for its first user only.
    lost_files: HashSet<Node>,
    /// The repositories that were not supplied, whose targets cannot be checked.
    unchecked: BTreeSet<String>,
}

/// The faults of some targets and of what they depend on in the main repository. `warnings` gets what was not checked.
pub(super) fn check(graph: &mut Graph<'_>, targets: &Set, warnings: &mut Vec<String>) -> Result<Vec<Fault>> {
    let is_checked = |graph: &Graph<'_>, node| graph.index.label(node).repository.is_empty() || targets.contains(&node);
    let mut nodes = walk::reach_where(graph, targets.iter().copied(), ANY_DEPTH, is_checked)?;
    nodes.retain(|&node| is_checked(graph, node));
    let is_suite = |graph: &Graph<'_>, node| is_a_suite(graph.index.item(node));
    let used = nodes.iter().filter(|&&node| !is_suite(graph, node)).flat_map(|&node| graph.dependencies(node));
    let used_suites = Vec::from_iter(used.copied().filter(|&node| is_suite(graph, node) && is_checked(graph, node)));
    let enters = |graph: &Graph<'_>, node| is_suite(graph, node) && is_checked(graph, node);
    let built_suites = HashSet::from_iter(walk::reach_where(graph, used_suites, ANY_DEPTH, enters)?);
    let access = Access::new(graph.index.workspace.setup());
    let (faults, absences, lost_files, unchecked) = Default::default();
    let mut checker = Checker { graph, faults, access, built_suites, absences, lost_files, unchecked };
    nodes.iter().try_for_each(|&node| checker.check_edges(node))?;
    walk::tangles(checker.graph, &nodes).into_iter().for_each(|tangle| checker.report_cycle(tangle));
    // The labels that name nothing have become faults.
    checker.graph.broken.clear();
    if !checker.unchecked.is_empty() {
        let names = Vec::from_iter(checker.unchecked).join(", ");
        warnings.push(format!("dependencies in these missing repositories were not checked: {names}"));
    }
    Ok(Vec::from_iter(checker.faults))
}

fn is_a_suite(item: &Item) -> bool {
    item.rule().is_some_and(|(_, rule)| is_suite(rule))
}

impl Checker<'_, '_> {
    fn check_edges(&mut self, node: Node) -> Result<()> {
        self.graph.index.check_limits()?;
        let (item, mut edges) = (self.graph.index.item(node).clone(), Vec::new());
        self.graph.follow.for_each_edge(&item, &mut |label, reason| edges.push((label, reason)));
        for (label, reason) in edges.into_iter().filter(|(_, reason)| !reason.is_built_in()) {
            let Some(wrong) = self.find_wrong(node, &item, label, reason)? else { continue };
            let through = match reason {
                Reason::Attribute(dependency) => format!(" in `{}`", dependency.attribute.name),
                _ => String::new(),
            };
            // A default visibility is wrong once, and not for each file that has it.
            let subject = match item.view() {
                View::Source(package, _) => self.graph.index.package_name(package.label("")),
                View::Generated(package, rule) => self.show(package.label(rule.name())),
                _ => self.show(item.label()),
            };
            self.report(&item, format!("{subject}{through}: {wrong}"));
        }
        Ok(())
    }

    /// What is wrong with one dependency, if anything is.
    fn find_wrong(
        &mut self,
        from: Node,
        user: &Item,
        label: LabelRef<'_>,
        reason: Reason<'_>,
    ) -> Result<Option<String>> {
        let Some(node) = self.graph.index.find(label) else { return Ok(self.absence(label)) };
        Ok(match (reason, self.graph.index.item(node).view()) {
            (Reason::Group, View::Group(..)) | (Reason::Generator | Reason::Gathered | Reason::ToolchainType, _) => {
                None
            }
            (Reason::Group, _) => Some(format!("{} is not a package group", self.show(label))),
            (_, View::Source(..)) if !self.exists(label)? => {
                self.lost_files.insert(node).then(|| format!("the file {} does not exist", self.show(label)))
            }
            _ if is_a_suite(user) && !self.built_suites.contains(&from) => None,
            _ => self.find_refusal(user, node, reason)?,
        })
    }

    /// Why a rule may not use a target that exists, if it may not.
    fn find_refusal(&mut self, user: &Item, used: Node, reason: Reason<'_>) -> Result<Option<String>> {
        if let Some(hidden) = self.access.hidden(self.graph, user, used, reason)? {
            return Ok(Some(format!("{} is not visible", self.show(self.graph.index.label(hidden)))));
        } else if let Some(rule) = self.access.only_for_tests(self.graph, user, used)? {
            return Ok(Some(format!("{} is testonly", self.show(self.graph.index.label(rule)))));
        }
        let is_rule = self.graph.index.item(used).rule().is_some();
        let mut added = self.graph.follow.added_by_aspects(reason).filter(|_| is_rule);
        let mut lacking =
            |tool: &Label| self.graph.index.find(tool.as_ref()).is_none().then(|| self.absence(tool.as_ref()))?;
        Ok(added.find_map(|tool| Some(format!("an aspect needs a tool: {}", lacking(tool)?))))
    }

    fn absence(&mut self, label: LabelRef<'_>) -> Option<String> {
        let index = &self.graph.index;
        if let Some(missing) = index.obstacle(label).and_then(|error| error.downcast_ref::<MissingRepository>())
            && missing.is_declared()
        {
            self.unchecked.insert(format!("@{}", missing.name()));
            return None;
        } else if index.is_bound(label) {
            self.unchecked.insert("//external".to_owned());
            return None;
        } else if index.package(label).is_some_and(|package| package.error().is_some()) {
            return None;
        }
        let may_advise = self.absences.len() < MAX_ADVISED;
        let describe = || match may_advise.then(|| index.absence(label)) {
            Some(error) if index.obstacle(label).is_some() => error.message().to_owned(),
            Some(error) => Vec::from_iter([error.message()].into_iter().chain(error.help())).join("; "),
            None => format!("no such target {}", index.workspace.display(label)),
        };
        Some(self.absences.entry(label.to_label()).or_insert_with(describe).clone())
    }

    /// Whether a source file, or a folder that serves as one, is on disk.
    fn exists(&self, label: LabelRef<'_>) -> Result<bool> {
        let (workspace, path) = (self.graph.index.workspace, join(label.package, label.name));
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", &path));
        let listed = workspace.folder(label.repository, folder).and_then(|it| it.map(|it| it.entry(name)).transpose());
        // The listings leave out what is ignored, which a rule may name all the same.
        Ok(listed.is_ok_and(|entry| entry.flatten().is_some()) || workspace.path_of(label)?.exists())
    }

    /// Reports one shortest cycle through the first target of a group that all depend on each other.
    fn report_cycle(&mut self, tangle: Vec<Node>) {
        let (graph, members) = (&*self.graph, HashSet::<Node>::from_iter(tangle.iter().copied()));
        let first = graph.index.sorted(tangle)[0];
        let closes = |node| graph.dependencies(node).contains(&first);
        let path = walk::shortest_path(graph, vec![first], closes, |node| members.contains(&node));
        let labels = Vec::from_iter(path.iter().chain([&first]).map(|&node| self.show(graph.index.label(node))));
        self.report(&graph.index.item(first).clone(), format!("cycle: {}", labels.join(" -> ")));
    }

    fn report(&mut self, item: &Item, message: String) {
        let workspace = self.graph.index.workspace;
        let (file, position) = match item.view() {
            View::Source(package, _) => (package.build_file().as_ref(), (1, 1)),
            _ => item.place(),
        };
        let path = workspace.path_of(file).unwrap_or_default();
        let file =
            larkspur_syntax::path_name(path.strip_prefix(workspace.setup().root()).unwrap_or(&path)).into_owned();
        self.faults.insert(Fault { file, position, message });
    }

    fn show(&self, label: LabelRef<'_>) -> String {
        self.graph.index.workspace.display(label)
    }
}
