//! The functions at which a profile's work fans out.

use cranelift_entity::EntityRef;

use super::Report;
use super::rows::Row;
use crate::profile::{FunctionId, TOPLEVEL};
use crate::trie::{CallSiteTrie, NodeId};

/// Where a path of calls ends.
#[derive(Clone, Copy)]
enum Place<'a> {
    /// Above the roots, at this depth.
    Trunk(usize),
    /// At or below this root.
    Below(&'a str),
    /// Off the trunk, in a function too small to be a branch.
    Stray,
}

impl Report<'_> {
    /// The functions at the first depth where stacks branch, each with the cost of the stacks that
    /// pass through it there. There are none if the stacks never branch.
    ///
    /// The top levels of all files count as one function, and a loaded file's stacks start at its own
    /// top level. Phases such as `<gc>` are not branches, and nor is anything that amounts to less than
    /// 1% of its depth or to a single sample.
    pub fn roots(&self) -> Vec<Row<&str>> {
        let (mut calls, of_stack) = self.script_paths();
        for (sample, [cost, base]) in self.costly_samples() {
            calls[of_stack[sample.stack.index()]] += cost.own.unsigned_abs() + base.own.unsigned_abs();
        }
        for (node, parent, _) in Vec::from_iter(calls.edges().rev()) {
            calls[parent] += calls[node];
        }
        let name = |id| if self.profile.function(id).is_toplevel() { TOPLEVEL } else { self.name(id) };
        let over_one_sample = (self.weights[self.metric][0] * 1.5).ceil() as u64;
        let threshold = |at_depth: u64| over_one_sample.max(at_depth / 100);
        let Some(roots) = calls.roots(|id| Some(name(id)), threshold) else { return Vec::new() };

        // The trie has one weight, and a comparison needs two: add up the stacks through each root again.
        let places = calls.fold_paths(Place::Trunk(0), |place, id| match place {
            Place::Trunk(depth) => match roots.trunk.get(depth) {
                Some(&next) if next == Some(name(id)) => Place::Trunk(depth + 1),
                Some(_) => Place::Stray,
                None => Place::Below(name(id)),
            },
            settled => settled,
        });
        self.divide(|sample| match places[of_stack[sample.stack.index()].index()] {
            Place::Below(root) => Some(root),
            _ => None,
        })
    }

    /// Every stack reduced to what a script called: the functions from its innermost top level on, without
    /// phases, and ending where frames were left out. Returns those paths as a trie with no weights yet, and
    /// the path of each of the profile's stacks, by index.
    pub(super) fn script_paths(&self) -> (CallSiteTrie<FunctionId>, Vec<NodeId>) {
        let mut calls = CallSiteTrie::default();
        let paths = self.profile.stacks().fold_paths((NodeId::ROOT, false), |outer, frame| {
            let id = self.profile.location(frame).function;
            let function = self.profile.function(id);
            let (path, cut) = if function.is_toplevel() { (NodeId::ROOT, false) } else { outer };
            let cut = cut || function.is_gap();
            (if cut || function.is_phase() { path } else { calls.child(path, id) }, cut)
        });
        (calls, paths.into_iter().map(|(path, _)| path).collect())
    }
}
