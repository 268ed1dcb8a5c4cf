//! Searches of the graph. None recurses, so a chain of dependencies may be any length.

use std::collections::HashMap;

use foldhash::fast::RandomState;
use larkspur::Result;

use super::graph::Graph;
use super::index::{Node, Set};

/// A depth that no search reaches.
pub(super) const ANY_DEPTH: usize = usize::MAX;

/// A set of targets that is quick to test and add to.
#[derive(Default)]
pub(super) struct Marks(Vec<u64>);

impl Marks {
    pub fn contains(&self, node: Node) -> bool {
        self.0.get(node.at() / 64).is_some_and(|word| word >> (node.at() % 64) & 1 == 1)
    }

    /// Adds a target, and says whether it is new.
    pub fn insert(&mut self, node: Node) -> bool {
        let is_new = !self.contains(node);
        self.0.resize(self.0.len().max(node.at() / 64 + 1), 0);
        self.0[node.at() / 64] |= 1 << (node.at() % 64);
        is_new
    }
}

/// The roots, and what they depend on in at most `depth` steps. Only the targets that `enters` accepts are expanded.
pub(super) fn reach_where(
    graph: &mut Graph<'_>,
    roots: impl IntoIterator<Item = Node>,
    depth: usize,
    enters: impl Fn(&Graph<'_>, Node) -> bool,
) -> Result<Vec<Node>> {
    let mut seen = Marks::default();
    let (mut reached, mut done) = (Vec::from_iter(roots.into_iter().filter(|&root| seen.insert(root))), 0);
    for left in (0..depth).rev() {
        let level = Vec::from_iter(reached[done..].iter().copied().filter(|&node| enters(graph, node)));
        if level.is_empty() {
            break;
        }
        done = reached.len();
        graph.expand(&level)?;
        for node in level {
            // Bazel looks at aspects only once it has loaded the dependencies, which takes another step.
            let next = if left == 0 { graph.own_dependencies(node) } else { graph.dependencies(node) };
            reached.extend(next.iter().filter(|&&next| seen.insert(next)));
        }
    }
    Ok(reached)
}

/// The roots, and what they depend on in at most `depth` steps.
pub(super) fn reach(graph: &mut Graph<'_>, roots: &Set, depth: usize) -> Result<Vec<Node>> {
    reach_where(graph, roots.iter().copied(), depth, |_, _| true)
}

/// The targets in `universe` that are goals, or depend on one in at most `depth` steps. The universe must be expanded,
/// and have every dependency of its targets.
pub(super) fn reach_back(graph: &Graph<'_>, universe: &[Node], is_goal: impl Fn(Node) -> bool, depth: usize) -> Set {
    // The targets that depend on `node` are `dependents[starts[node]..starts[node + 1]]`.
    let edges = || universe.iter().flat_map(|&from| graph.dependencies(from).iter().map(move |&to| (from, to)));
    let mut starts = vec![0u32; graph.index.len() + 1];
    edges().for_each(|(_, to)| starts[to.at()] += 1);
    let mut total = 0;
    for start in &mut starts {
        total += *start;
        *start = total;
    }
    let mut dependents = vec![Node(0); total as usize];
    edges().for_each(|(from, to)| {
        starts[to.at()] -= 1;
        dependents[starts[to.at()] as usize] = from;
    });

    let mut seen = Marks::default();
    let mut reached = Vec::from_iter(universe.iter().copied().filter(|&node| is_goal(node) && seen.insert(node)));
    let mut level = 0..reached.len();
    for _ in 0..depth {
        for at in level.clone() {
            let node = reached[at].at();
            let next = &dependents[starts[node] as usize..starts[node + 1] as usize];
            reached.extend(next.iter().filter(|&&next| seen.insert(next)));
        }
        level = level.end..reached.len();
        if level.is_empty() {
            break;
        }
    }
    Set::from_iter(reached)
}

/// A shortest path from one of `roots` to a goal through targets that `may_pass` accepts, or nothing. It follows the
/// edges that have been expanded, and breaks ties by the order of the roots and then by labels.
pub(super) fn shortest_path(
    graph: &Graph<'_>,
    roots: Vec<Node>,
    is_goal: impl Fn(Node) -> bool,
    may_pass: impl Fn(Node) -> bool,
) -> Vec<Node> {
    let mut came_from: HashMap<Node, Option<Node>, RandomState> = roots.iter().map(|&root| (root, None)).collect();
    let (mut queue, mut done) = (roots, 0);
    while let Some(&node) = queue.get(done) {
        if is_goal(node) {
            let mut path = Vec::from_iter(std::iter::successors(Some(node), |node| came_from[node]));
            path.reverse();
            return path;
        }
        let new = graph.dependencies(node).iter().copied().filter(|&it| !came_from.contains_key(&it) && may_pass(it));
        let new = graph.index.sorted(new);
        came_from.extend(new.iter().map(|&next| (next, Some(node))));
        queue.extend(new);
        done += 1;
    }
    Vec::new()
}

/// The numbers below `count`, each before its successors unless they are in a cycle. This is Bazel's order: a
/// depth-first search takes roots and successors as they come, and the last number that it finishes is the first.
pub(super) fn topological_order<'s>(count: usize, successors: impl Fn(usize) -> &'s [usize]) -> Vec<usize> {
    let (mut is_seen, mut finished, mut path) = (vec![false; count], Vec::with_capacity(count), Vec::new());
    for root in 0..count {
        if !std::mem::replace(&mut is_seen[root], true) {
            path.push((root, successors(root).iter()));
        }
        while let Some((at, rest)) = path.last_mut() {
            if let Some(&next) = rest.find(|&&next| !is_seen[next]) {
                is_seen[next] = true;
                path.push((next, successors(next).iter()));
            } else {
                finished.push(*at);
                path.pop();
            }
        }
    }
    finished.reverse();
    finished
}

/// The largest groups of targets that all depend on each other, among what `roots` reach by expanded edges. A group of
/// one is a target that depends on itself. This is Tarjan's algorithm for strongly connected components.
pub(super) fn tangles(graph: &Graph<'_>, roots: &[Node]) -> Vec<Vec<Node>> {
    const UNSEEN: usize = 0;
    const FINISHED: usize = usize::MAX;
    // For each target on `open`: the lowest position there, counted from one, that it is known to reach.
    let mut lowest = vec![UNSEEN; graph.index.len()];
    let (mut open, mut path, mut tangles) = (Vec::new(), Vec::new(), Vec::new());
    for &root in roots {
        let mut entering = Some(root).filter(|root| lowest[root.at()] == UNSEEN);
        loop {
            if let Some(node) = entering.take() {
                open.push(node);
                lowest[node.at()] = open.len();
                path.push((node, open.len(), graph.dependencies(node)));
            }
            let Some((node, position, rest)) = path.last_mut() else { break };
            match rest.first() {
                Some(next) if lowest[next.at()] == UNSEEN => entering = Some(*next),
                Some(next) => {
                    lowest[node.at()] = lowest[node.at()].min(lowest[next.at()]);
                    *rest = &rest[1..];
                }
                None => {
                    if lowest[node.at()] == *position {
                        let group = &open[*position - 1..];
                        group.iter().for_each(|member| lowest[member.at()] = FINISHED);
                        if group.len() > 1 || graph.dependencies(*node).contains(node) {
                            tangles.push(group.to_vec());
                        }
                        open.truncate(*position - 1);
                    }
                    path.pop();
                }
            }
        }
    }
    tangles
}
