//! Tries of stacks, in which each distinct path from the outermost frame is stored once.
//!
//! [`Trie`] is what they share. [`CallTrie`] is fed by call and return events; [`CallSiteTrie`] is
//! fed whole stacks. None of them knows what a key means, and none recurses.

mod calls;
mod sites;

use std::hash::Hash;
use std::iter;

pub use calls::{CallPath, CallTrie};
use cranelift_entity::{EntityRef, entity_impl};
pub use sites::{CallSiteTrie, Roots};

use crate::IndexMap;

/// A path in a [`Trie`]. A node's id is greater than its parent's, and never changes.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(u32);
entity_impl!(NodeId, "node");

impl NodeId {
    /// The empty path.
    pub const ROOT: NodeId = NodeId(0);
}

/// A tree with a key on each edge and a value in each node.
#[derive(Clone, Debug)]
pub struct Trie<K, V> {
    root: V,
    /// Node `n` is entry `n - 1`, keyed by its parent and the edge from there.
    nodes: IndexMap<(NodeId, K), V>,
    /// The last path that was descended. The next one mostly starts the same way, and follows it without hashing.
    last_path: Vec<(K, NodeId)>,
}

impl<K, V: Default> Default for Trie<K, V> {
    fn default() -> Self {
        Trie { root: V::default(), nodes: IndexMap::default(), last_path: Vec::new() }
    }
}

impl<K: Copy + Eq + Hash, V: Default> Trie<K, V> {
    /// The number of nodes, with the root.
    pub fn node_count(&self) -> usize {
        self.nodes.len() + 1
    }

    /// Makes room for this number of further nodes.
    pub fn reserve(&mut self, nodes: usize) {
        self.nodes.reserve(nodes);
    }

    /// Finds or adds the node one step below `parent`.
    #[inline]
    pub fn child(&mut self, parent: NodeId, key: K) -> NodeId {
        let entry = self.nodes.entry((parent, key));
        let node = NodeId::new(entry.index() + 1);
        entry.or_default();
        node
    }

    /// Finds or adds a whole path, given from its outermost key.
    pub fn descend(&mut self, path: impl IntoIterator<Item = K>) -> NodeId {
        let mut node = NodeId::ROOT;
        for (depth, key) in path.into_iter().enumerate() {
            if self.last_path.get(depth).is_none_or(|&(last, _)| last != key) {
                let child = self.child(node, key);
                self.last_path.truncate(depth);
                self.last_path.push((key, child));
            }
            node = self.last_path[depth].1;
        }
        node
    }

    /// Finds a path, given from its outermost key.
    pub fn find(&self, path: impl IntoIterator<Item = K>) -> Option<NodeId> {
        path.into_iter().try_fold(NodeId::ROOT, |node, key| self.find_child(node, key))
    }

    /// Finds the node one step below `parent`.
    #[inline]
    pub fn find_child(&self, parent: NodeId, key: K) -> Option<NodeId> {
        Some(NodeId::new(self.nodes.get_index_of(&(parent, key))? + 1))
    }

    /// A node's parent and last key. The root has neither.
    #[inline]
    pub fn edge(&self, node: NodeId) -> Option<(NodeId, K)> {
        self.nodes.get_index(node.index().checked_sub(1)?).map(|(edge, _)| *edge)
    }

    /// The keys on the way from `node` up to the root, innermost first.
    pub fn ancestry(&self, node: NodeId) -> impl Iterator<Item = K> {
        iter::successors(self.edge(node), |&(parent, _)| self.edge(parent)).map(|(_, key)| key)
    }

    /// Every node but the root, with its parent and last key. Parents come first.
    pub fn edges(&self) -> impl DoubleEndedIterator<Item = (NodeId, NodeId, K)> {
        self.nodes.keys().enumerate().map(|(index, &(parent, key))| (NodeId::new(index + 1), parent, key))
    }

    /// Computes a value for every path, each by one `step` from its parent's. The result is indexed by node.
    pub(crate) fn fold_paths<T: Copy>(&self, empty: T, mut step: impl FnMut(T, K) -> T) -> Vec<T> {
        let mut results = Vec::with_capacity(self.node_count());
        results.push(empty);
        for (_, parent, key) in self.edges() {
            results.push(step(results[parent.index()], key));
        }
        results
    }

    /// Every node but the root, with its last key and the number of keys before that. Each is followed by
    /// all its descendants, and siblings come in the given order.
    pub(crate) fn depth_first<O: Ord>(&self, order: impl Fn(K) -> O) -> impl Iterator<Item = (NodeId, K, usize)> {
        let mut edges = Vec::from_iter(self.edges());
        edges.sort_by_key(|&(_, _, key)| order(key));
        let (mut first_child, mut next_sibling) = (vec![None; self.node_count()], vec![None; self.node_count()]);
        for (node, parent, _) in edges.into_iter().rev() {
            next_sibling[node.index()] = first_child[parent.index()].replace(node);
        }
        let mut pending = Vec::from_iter(first_child[NodeId::ROOT.index()].map(|node| (node, 0)));
        iter::from_fn(move || {
            let (node, depth) = pending.pop()?;
            pending.extend(next_sibling[node.index()].map(|sibling| (sibling, depth)));
            pending.extend(first_child[node.index()].map(|child| (child, depth + 1)));
            Some((node, self.edge(node)?.1, depth))
        })
    }

    /// Adds every path of `other`, with its keys translated, and calls `combine` on each pair of
    /// values. Returns, for each node of `other` by its index, the matching node of this trie.
    pub fn graft<L: Copy + Eq + Hash, W: Default>(
        &mut self,
        other: &Trie<L, W>,
        mut translate: impl FnMut(L) -> K,
        mut combine: impl FnMut(&mut V, &W),
    ) -> Vec<NodeId> {
        combine(&mut self.root, &other.root);
        let mut ours = vec![NodeId::ROOT];
        for (&(parent, key), value) in &other.nodes {
            let node = self.child(ours[parent.index()], translate(key));
            combine(&mut self[node], value);
            ours.push(node);
        }
        ours
    }

    /// Removes every path, and keeps the memory for reuse.
    pub fn clear(&mut self) {
        self.root = V::default();
        self.nodes.clear();
        self.last_path.clear();
    }
}

impl<K, V> std::ops::Index<NodeId> for Trie<K, V> {
    type Output = V;

    #[inline]
    fn index(&self, node: NodeId) -> &V {
        node.index().checked_sub(1).map_or(&self.root, |index| &self.nodes[index])
    }
}

impl<K, V> std::ops::IndexMut<NodeId> for Trie<K, V> {
    #[inline]
    fn index_mut(&mut self, node: NodeId) -> &mut V {
        node.index().checked_sub(1).map_or(&mut self.root, |index| &mut self.nodes[index])
    }
}
