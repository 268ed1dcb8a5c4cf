//! Putting a profile's tables in a fixed order, so that equal profiles make equal files.

use std::hash::Hash;
use std::mem;

use cranelift_entity::EntityRef;

use super::{FunctionId, LabelsId, Location, LocationId, Profile};
use crate::IndexSet;
use crate::trie::NodeId;

impl Profile {
    /// Renumbers everything by its contents, in place of the order in which threads happened to add it.
    pub(crate) fn sort(&mut self) {
        let functions: Vec<FunctionId> = sort_set(&mut self.functions);
        let renumber = |location: Location| Location { function: functions[location.function.index()], ..location };
        self.locations = mem::take(&mut self.locations).into_iter().map(renumber).collect();
        let locations: Vec<LocationId> = sort_set(&mut self.locations);
        let labels: Vec<LabelsId> = sort_set(&mut self.label_sets);

        let old = mem::take(&mut self.stacks);
        self.stacks.reserve(old.node_count());
        let (mut stacks, mut path) = (vec![NodeId::ROOT; old.node_count()], vec![NodeId::ROOT]);
        for (node, frame, depth) in old.depth_first(|frame| locations[frame.index()]) {
            path.truncate(depth + 1);
            stacks[node.index()] = self.stacks.child(path[depth], locations[frame.index()]);
            path.push(stacks[node.index()]);
        }

        let (keys, values) = (mem::take(&mut self.samples), mem::take(&mut self.values));
        let keys = keys.into_iter().map(|(stack, set)| (stacks[stack.index()], labels[set.index()]));
        let mut samples = Vec::from_iter(keys.zip(values.chunks_exact(self.metrics.len())));
        samples.sort_unstable_by_key(|&(key, _)| key);
        self.samples.reserve(samples.len());
        samples.into_iter().for_each(|((stack, labels), values)| self.add_sample(stack, labels, values));
    }
}

/// Sorts a set, and returns the new id of each member by its old index.
fn sort_set<T: Ord + Hash + Clone, Id: EntityRef>(set: &mut IndexSet<T>) -> Vec<Id> {
    let before = Vec::from_iter(set.iter().cloned());
    set.sort_unstable();
    before.iter().filter_map(|member| set.get_index_of(member)).map(Id::new).collect()
}
