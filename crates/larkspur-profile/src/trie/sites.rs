//! The call-site trie: how much weight passed through each stack, and where the work fans out.

use std::cmp::Reverse;
use std::hash::Hash;

use cranelift_entity::EntityRef;

use super::{NodeId, Trie};
use crate::IndexMap;

/// Stacks of call sites. A node's value is the weight of all the stacks that begin with its path.
pub type CallSiteTrie<S> = Trie<S, u64>;

/// Where stacks first branch. `None` stands for all the call sites whose function is unknown.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Roots<F> {
    /// The one function at each depth above the branch.
    pub trunk: Vec<Option<F>>,
    /// The functions at the branch, heaviest first, with the weight that passes through each.
    pub functions: Vec<(Option<F>, u64)>,
}

impl<S: Copy + Eq + Hash> CallSiteTrie<S> {
    /// Adds a stack, given from its outermost call site, and returns its node.
    pub fn insert(&mut self, stack: impl IntoIterator<Item = S>, weight: u64) -> NodeId {
        self[NodeId::ROOT] += weight;
        stack.into_iter().fold(NodeId::ROOT, |parent, site| {
            let node = self.child(parent, site);
            self[node] += weight;
            node
        })
    }

    /// Adds the stacks of `other`.
    pub fn merge(&mut self, other: &Self) {
        self.graft(other, |site| site, |ours, theirs| *ours += theirs);
    }

    /// Goes down to the first depth at which the call sites lie in more than one function, and
    /// returns those functions. Stacks that never branch have no roots.
    ///
    /// A depth branches only if the functions besides the heaviest together reach the `threshold` for
    /// that depth's whole weight. Otherwise they are strays, and their stacks are not followed.
    pub fn roots<F: Copy + Eq + Hash>(
        &self,
        function_of: impl Fn(S) -> Option<F>,
        threshold: impl Fn(u64) -> u64,
    ) -> Option<Roots<F>> {
        let mut children = vec![Vec::new(); self.node_count()];
        for (node, parent, site) in self.edges() {
            children[parent.index()].push((node, function_of(site)));
        }
        let mut level = children[NodeId::ROOT.index()].clone();
        let mut trunk = Vec::new();
        loop {
            let mut weights = IndexMap::<Option<F>, u64>::default();
            for &(node, function) in &level {
                *weights.entry(function).or_default() += self[node];
            }
            let mut functions = Vec::from_iter(weights);
            functions.sort_by_key(|&(_, weight)| Reverse(weight));
            let (&(heaviest, most), rest) = functions.split_first()?;
            let others: u64 = rest.iter().map(|(_, weight)| weight).sum();
            if others >= threshold(most + others).max(1) {
                return Some(Roots { trunk, functions });
            }
            trunk.push(heaviest);
            level.retain(|&(_, function)| function == heaviest);
            level = level.iter().flat_map(|(node, _)| &children[node.index()]).copied().collect();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A site is its function's letter, or `?`, and then its line.
    fn trie(stacks: &[(&'static str, u64)]) -> CallSiteTrie<&'static str> {
        let mut trie = CallSiteTrie::default();
        for &(stack, weight) in stacks {
            trie.insert(stack.split(' '), weight);
        }
        trie
    }

    fn roots(stacks: &[(&'static str, u64)], threshold: u64) -> Vec<(char, u64)> {
        let roots = trie(stacks).roots(|site| site.chars().next().filter(|&letter| letter != '?'), |_| threshold);
        roots
            .iter()
            .flat_map(|roots| &roots.functions)
            .map(|&(function, weight)| (function.unwrap_or('?'), weight))
            .collect()
    }

    #[test]
    fn a_stack_adds_to_every_node_on_its_way() {
        let mut sites = trie(&[("f1 g1", 1), ("f1 g2", 2)]);
        sites.merge(&trie(&[("f1 g1", 4), ("f2", 8)]));
        let weight = |path: &[&'static str]| sites.find(path.iter().copied()).map(|node| sites[node]);
        assert_eq!([weight(&[]), weight(&["f1"]), weight(&["f1", "g1"]), weight(&["f2"])], [15, 7, 5, 8].map(Some));
        assert_eq!(weight(&["g1"]), None);
    }

    #[test]
    fn roots_are_the_first_depth_with_several_functions() {
        let stacks = [("m1 f1 a1 x1", 1), ("m2 f2 b1", 2), ("m2 f3 a2 y1", 4)];
        assert_eq!(roots(&stacks, 1), [('a', 5), ('b', 2)]);
        assert_eq!(roots(&[("a1", 1), ("b1", 2)], 1), [('b', 2), ('a', 1)]);
    }

    #[test]
    fn stacks_that_never_branch_have_no_roots() {
        assert_eq!(roots(&[], 0), []);
        assert_eq!(roots(&[("m1 f1 g1", 1), ("m2 f2", 1)], 0), []);
    }

    #[test]
    fn unknown_sites_are_one_function() {
        assert_eq!(roots(&[("?1 a1", 2), ("?2 b1", 1)], 1), [('a', 2), ('b', 1)]);
        assert_eq!(roots(&[("m1 ?1", 1), ("m1 ?2", 2), ("m1 a1", 1)], 1), [('?', 3), ('a', 1)]);
    }

    #[test]
    fn a_stray_sample_does_not_decide() {
        let stacks = [("m1 f1 a1", 60), ("m1 f1 b1", 40), ("m1 s1 t1", 1)];
        assert_eq!(roots(&stacks, 1), [('f', 100), ('s', 1)]);
        assert_eq!(roots(&stacks, 2), [('a', 60), ('b', 40)]);
    }

    #[test]
    fn many_small_functions_branch_together() {
        assert_eq!(roots(&[("f1 a1", 9), ("g1", 1), ("h1", 1)], 2), [('f', 9), ('g', 1), ('h', 1)]);
    }
}
