//! The `graph` output, for Graphviz.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::{self, Write};

use super::names::Names;
use super::subgraph::successors;
use crate::model::{AttributeValue, Label};
use crate::query::graph::Graph;
use crate::query::index::Node;
use crate::query::walk::topological_order;

/// The room in a box that is kept for saying how many targets are left out.
const RESERVED: usize = r"\n...and 9999999 more items".len();
/// The most conditions that are written on an edge.
const MAX_CONDITIONS: usize = 3;

/// Draws sorted targets. If `is_factored`, those with the same dependencies and dependents share a box, which has as
/// many of their labels as fit in `node_limit` characters.
pub(super) fn write(
    graph: &Graph<'_>,
    nodes: &[Node],
    (is_factored, node_limit): (bool, Option<usize>),
    names: &Names<'_>,
    out: &mut impl Write,
) -> io::Result<()> {
    let successors = successors(graph, nodes);
    let box_of = if is_factored { boxes(&successors) } else { Vec::from_iter(0..nodes.len()) };
    let mut members = vec![Vec::new(); box_of.iter().max().map_or(0, |last| last + 1)];
    box_of.iter().enumerate().for_each(|(at, &its_box)| members[its_box].push(at));
    let arrows =
        Vec::from_iter(members.iter().map(|members| {
            Vec::from_iter(BTreeSet::from_iter(successors[members[0]].iter().map(|&next| box_of[next])))
        }));
    let label = |&at: &usize| escape(&names.label(graph.index.label(nodes[at])));
    let titles = Vec::from_iter(members.iter().map(|members| title(members.iter().map(label), node_limit)));
    let positions: HashMap<_, _> = nodes.iter().map(|&node| graph.index.label(node)).zip(0..).collect();

    out.write_all(b"digraph mygraph {\n  node [shape=box];\n")?;
    for from in topological_order(members.len(), |at| &arrows[at]) {
        let mut conditions = BTreeMap::<usize, BTreeSet<Label>>::new();
        for (package, rule) in members[from].iter().filter_map(|&at| graph.index.item(nodes[at]).rule()) {
            let selects = package.attributes(rule).filter(|(attribute, _)| attribute.kind.is_dependency());
            selects.for_each(|(_, value)| {
                for_each_conditional(&value, |label, condition| {
                    if let Some(&to) = positions.get(&label.as_ref()) {
                        conditions.entry(box_of[to]).or_default().insert(condition.clone());
                    }
                });
            });
        }
        writeln!(out, "  \"{}\"", titles[from])?;
        for to in &arrows[from] {
            writeln!(out, "  \"{}\" -> \"{}\"", titles[from], titles[*to])?;
            if let Some(conditions) = conditions.get(to) {
                let shown = conditions.iter().take(MAX_CONDITIONS).map(|it| escape(&names.label(it.as_ref())));
                let more = if conditions.len() > MAX_CONDITIONS { "..." } else { "" };
                writeln!(out, "  [label=\"{}{more}\"];", Vec::from_iter(shown).join(r"\n"))?;
            }
        }
    }
    out.write_all(b"}\n")
}

/// Gives the same number to the targets that have the same successors and predecessors.
fn boxes(successors: &[Vec<usize>]) -> Vec<usize> {
    let mut predecessors = vec![Vec::new(); successors.len()];
    for (from, successors) in successors.iter().enumerate() {
        successors.iter().for_each(|&to| predecessors[to].push(from));
    }
    let mut numbers = HashMap::new();
    Vec::from_iter(successors.iter().zip(&predecessors).map(|neighbours| {
        let next = numbers.len();
        *numbers.entry(neighbours).or_insert(next)
    }))
}

fn title(mut labels: impl ExactSizeIterator<Item = String>, limit: Option<usize>) -> String {
    let mut text = labels.next().unwrap_or_default();
    while let Some(label) = labels.next() {
        text += r"\n";
        if limit.is_some_and(|limit| text.len() + label.len() + RESERVED > limit) {
            return format!("{text}...and {} more items", labels.len() + 1);
        }
        text += &label;
    }
    text
}

/// Visits each label in a branch of a `select`, with the condition of that branch.
fn for_each_conditional(value: &AttributeValue, mut visit: impl FnMut(&Label, &Label)) {
    let AttributeValue::Select(parts) = value else { return };
    for part in parts {
        let AttributeValue::Conditions(branches) = part else { continue };
        for (key, branch) in branches {
            key.for_each_label(&mut |condition| branch.for_each_label(&mut |label| visit(label, condition)));
        }
    }
}

/// A label may have a quote in it, but no backslash.
fn escape(label: &str) -> String {
    label.replace('"', "\\\"")
}
