//! The dependencies that the targets of an answer have on each other.

use std::collections::HashMap;

use foldhash::fast::RandomState;

use crate::query::graph::Graph;
use crate::query::index::Node;

/// For each of `nodes`, the sorted positions in `nodes` of what it depends on. No package is loaded for this.
pub(super) fn successors(graph: &Graph<'_>, nodes: &[Node]) -> Vec<Vec<usize>> {
    let positions: HashMap<_, _, RandomState> = nodes.iter().map(|&it| graph.index.label(it)).zip(0..).collect();
    Vec::from_iter(nodes.iter().map(|&node| {
        let known = graph.dependencies(node).iter().filter_map(|&next| positions.get(&graph.index.label(next)));
        let mut found = Vec::from_iter(known.copied());
        if graph.dependencies(node).is_empty() {
            graph.follow.for_each_edge(graph.index.item(node), &mut |label, _| found.extend(positions.get(&label)));
        }
        found.sort_unstable();
        found.dedup();
        found
    }))
}
