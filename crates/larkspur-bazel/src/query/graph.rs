//! The dependencies among targets, which are worked out only for the targets that a query reaches.
//!
//! To *expand* a target is to find the numbers of its dependencies. Many are expanded at once, in three steps: threads
//! read their labels, the packages of those labels are loaded, and each different label is then looked up once.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use foldhash::fast::RandomState;
use larkspur::{Charge, Result};

use super::edges::{Follow, has_hidden_edges};
use super::index::{Index, Node};
use super::item::Item;
use super::parallel;
use crate::load::Workspace;
use crate::model::{Label, LabelRef, RuleClass};
use crate::repo::MissingRepository;

/// How many targets one thread reads at a time, and how many are read before their labels are looked up.
const CHUNK: usize = 1 << 10;
const BATCH: usize = 64 * CHUNK;

/// Targets and the edges from each to its dependencies.
pub(super) struct Graph<'w> {
    pub index: Index<'w>,
    pub follow: Follow,
    /// For each target that has been expanded, where its dependencies are in `edges`.
    spans: Vec<Option<Span>>,
    edges: Vec<Node>,
    /// For each label that names no target, the targets that depend on it.
    pub broken: BTreeMap<Label, Vec<Node>>,
    /// The rule classes that were met whose implicit dependencies are not all known.
    pub incomplete_classes: BTreeSet<Box<str>>,
    /// The missing repositories for which [`Item::Unknown`] targets stand in.
    pub unknown_repositories: BTreeSet<Box<str>>,
    charge: Charge,
}

/// A range of edges, of which those that only aspects add come last.
#[derive(Clone, Copy)]
struct Span {
    start: u32,
    aspects: u32,
    end: u32,
}

/// The dependencies of some targets, as labels.
#[derive(Default)]
struct Reading<'i> {
    /// The different labels, each with whether Bazel itself adds some dependency on it.
    labels: Vec<(LabelRef<'i>, bool)>,
    /// Positions in `labels`.
    edges: Vec<u32>,
    /// Pairs of positions in `labels`: a dependency, and what an aspect adds if that turns out to be a rule.
    aspect_edges: Vec<(u32, u32)>,
    /// For each target, where its part of `edges` and of `aspect_edges` ends.
    ends: Vec<(usize, usize)>,
    classes: Vec<&'i RuleClass>,
}

impl<'w> Graph<'w> {
    pub fn new(workspace: &'w Workspace, follow: Follow) -> Result<Self> {
        let (index, charge) = (Index::new(workspace)?, workspace.budget().reserve(0)?);
        let (spans, edges, broken, incomplete_classes, unknown_repositories) = Default::default();
        Ok(Self { index, follow, spans, edges, broken, incomplete_classes, unknown_repositories, charge })
    }

    /// What a target depends on, or nothing if it has not been expanded.
    pub fn dependencies(&self, node: Node) -> &[Node] {
        self.span(node).map_or(&[], |span| &self.edges[span.start as usize..span.end as usize])
    }

    /// What a target depends on, less what only aspects add.
    pub fn own_dependencies(&self, node: Node) -> &[Node] {
        self.span(node).map_or(&[], |span| &self.edges[span.start as usize..span.aspects as usize])
    }

    /// Finds the dependencies of different targets, and loads the packages that those are in.
    pub fn expand(&mut self, nodes: &[Node]) -> Result<()> {
        let new = Vec::from_iter(nodes.iter().copied().filter(|&node| self.span(node).is_none()));
        for batch in new.chunks(BATCH) {
            let items = Vec::from_iter(batch.iter().map(|&node| self.index.item(node).clone()));
            let follow = self.follow;
            let readings = parallel::map(self.index.workspace, items.chunks(CHUNK), |it| Reading::of(it, follow))?;
            let labels = readings.iter().flat_map(|reading| &reading.labels).map(|(label, _)| *label);
            self.index.load(labels.clone())?;
            self.index.gather_files(labels)?;
            self.spans.resize(self.index.len(), None);
            batch.chunks(CHUNK).zip(readings).for_each(|(nodes, reading)| self.link(nodes, &reading));
            let bytes = self.spans.capacity() * size_of::<Option<Span>>() + self.edges.capacity() * size_of::<Node>();
            self.charge.grow(bytes - self.charge.bytes())?;
        }
        Ok(())
    }

    /// The target with a label whose package has been looked for. If its repository is missing, and it is Bazel's to
    /// supply or `is_built_in`, the target is taken on trust.
    pub fn resolve(&mut self, label: LabelRef<'_>, is_built_in: bool) -> Option<Node> {
        self.index.find(label).or_else(|| {
            let missing = self.index.obstacle(label)?.downcast_ref::<MissingRepository>()?;
            (is_built_in || label.repository == "bazel_tools").then_some(())?;
            self.unknown_repositories.insert(missing.name().into());
            Some(self.index.find_or_add(label, Item::Unknown))
        })
    }

    /// Records that a target depends on a label that names nothing.
    pub fn mark_broken(&mut self, from: Node, label: LabelRef<'_>) {
        let dependents = self.broken.entry(label.to_label()).or_default();
        if dependents.last() != Some(&from) {
            dependents.push(from);
        }
    }

    fn span(&self, node: Node) -> Option<Span> {
        *self.spans.get(node.at())?
    }

    fn link(&mut self, nodes: &[Node], reading: &Reading<'_>) {
        let found = Vec::from_iter(reading.labels.iter().map(|&(label, built_in)| self.resolve(label, built_in)));
        let (mut starts, mut own, mut added) = ((0, 0), Vec::new(), Vec::new());
        for (&node, &ends) in nodes.iter().zip(&reading.ends) {
            let is_rule = |at: u32| found[at as usize].is_some_and(|it| self.index.item(it).rule().is_some());
            let applied = reading.aspect_edges[starts.1..ends.1].iter().filter(|(dependency, _)| is_rule(*dependency));
            let applied = Vec::from_iter(applied.map(|(_, added)| *added));
            for (positions, targets) in [(&reading.edges[starts.0..ends.0], &mut own), (&applied, &mut added)] {
                targets.clear();
                for &at in positions {
                    match found[at as usize] {
                        Some(target) => targets.push(target),
                        None => self.mark_broken(node, reading.labels[at as usize].0),
                    }
                }
                targets.sort_unstable();
                targets.dedup();
            }
            let start = self.edges.len() as u32;
            self.edges.extend(own.iter().chain(added.iter().filter(|it| own.binary_search(it).is_err())));
            self.spans[node.at()] =
                Some(Span { start, aspects: start + own.len() as u32, end: self.edges.len() as u32 });
            starts = ends;
        }
        let incomplete = reading.classes.iter().filter(|class| self.follow.implicit_deps && has_hidden_edges(class));
        self.incomplete_classes.extend(incomplete.map(|class| class.name().into()));
    }
}

impl<'i> Reading<'i> {
    fn of(items: &'i [Item], follow: Follow) -> Self {
        let (mut reading, mut positions) = (Self::default(), HashMap::<_, u32, RandomState>::default());
        let mut position = |labels: &mut Vec<_>, label: LabelRef<'i>| {
            *positions.entry(label).or_insert_with(|| {
                labels.push((label, false));
                labels.len() as u32 - 1
            })
        };
        for item in items {
            follow.for_each_edge(item, &mut |label, reason| {
                let at = position(&mut reading.labels, label);
                reading.labels[at as usize].1 |= reason.is_built_in();
                reading.edges.push(at);
                for added in follow.added_by_aspects(reason) {
                    reading.aspect_edges.push((at, position(&mut reading.labels, added.as_ref())));
                }
            });
            reading.ends.push((reading.edges.len(), reading.aspect_edges.len()));
            let class = item.rule().map(|(_, rule)| rule.class());
            reading.classes.extend(class.filter(|&class| !reading.classes.iter().any(|&it| std::ptr::eq(it, class))));
        }
        reading
    }
}
