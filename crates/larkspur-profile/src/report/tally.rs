//! Adding up samples by some key, which every ranking does in one of two ways.

use std::hash::Hash;

use cranelift_entity::EntityRef;
use foldhash::HashMap;

use super::Report;
use super::noise::noise;
use super::rows::{Cost, Costs, Row, add, ranked};
use crate::IndexSet;
use crate::profile::{Location, Sample};

impl Report<'_> {
    /// The samples that cost anything, now or in the base.
    pub(super) fn costly_samples(&self) -> impl Iterator<Item = (Sample<'_>, Costs)> {
        let (count_metric, width) = (self.count_metric(), self.metrics().len());
        let cost = move |values: &[i64]| {
            let own = values.get(self.metric).copied().unwrap_or(0);
            Cost { own, total: own, count: count_metric.and_then(|index| values.get(index).copied()).unwrap_or(0) }
        };
        let samples = self.profile.samples();
        let samples = samples.map(move |sample| (sample, [cost(sample.values), cost(&sample.values[width..])]));
        samples.filter(|(_, costs)| *costs != Costs::default())
    }

    pub(super) fn row<K>(&self, key: K, [cost, base]: Costs) -> Row<K> {
        if !self.compared {
            return Row { key, cost, base, noise: Cost::default() };
        }
        let (weights, count_weights) = (self.weights[self.metric], self.count_metric().map(|it| self.weights[it]));
        let noise = Cost {
            own: noise([cost.own, base.own], weights),
            total: noise([cost.total, base.total], weights),
            count: noise([cost.count, base.count], count_weights.unwrap_or_default()),
        };
        Row { key, cost, base, noise }
    }

    /// Charges each sample to its one key, if it has one, and ranks the keys.
    pub(super) fn divide<K: Ord + Hash>(&self, key: impl Fn(Sample<'_>) -> Option<K>) -> Vec<Row<K>> {
        let mut sums = HashMap::<K, Costs>::default();
        for (key, costs) in self.costly_samples().filter_map(|(sample, costs)| Some((key(sample)?, costs))) {
            add(sums.entry(key).or_default(), costs);
        }
        ranked(sums.into_iter().map(|(key, costs)| self.row(key, costs)).collect())
    }

    /// Charges each sample to the keys of its frames: the innermost key owns it, and each has it once in its total.
    pub(super) fn by_frame<K: Eq + Hash>(&self, key: impl Fn(Location) -> Option<K>) -> Vec<Row<K>> {
        let mut keys = IndexSet::default();
        let of_location = Vec::from_iter(self.profile.locations().map(|&frame| Some(keys.insert_full(key(frame)?).0)));
        let of_node = self.profile.stacks().fold_paths(None, |_, frame| of_location[frame.index()]);
        self.by_node(keys, &of_node)
    }

    /// Charges each sample to the keys along its stack: the innermost key owns it, and each has it once in
    /// its total. `key_of` has an index into `keys`, or none, for each node in the tree of stacks.
    ///
    /// This walks that tree, so frames that stacks share are visited once.
    pub(super) fn by_node<K>(&self, keys: IndexSet<K>, key_of: &[Option<usize>]) -> Vec<Row<K>> {
        let (stacks, mut owners) = (self.profile.stacks(), key_of.to_vec());
        for (node, parent, _) in stacks.edges() {
            owners[node.index()] = owners[node.index()].or(owners[parent.index()]);
        }

        // A key that no sample reaches has no sums, and so no row.
        let mut sums = vec![None::<Costs>; keys.len()];
        let mut totals = vec![None::<[i64; 2]>; stacks.node_count()];
        let add_totals = |sums: &mut Option<[i64; 2]>, more: [i64; 2]| {
            *sums = Some(sums.map_or(more, |sums| [sums[0] + more[0], sums[1] + more[1]]));
        };
        for (sample, costs) in self.costly_samples() {
            add_totals(&mut totals[sample.stack.index()], costs.map(|cost| cost.total));
            if let Some(owner) = owners[sample.stack.index()] {
                add(sums[owner].get_or_insert_default(), costs.map(|cost| Cost { total: 0, ..cost }));
            }
        }
        for (node, parent, _) in stacks.edges().rev() {
            if let Some(below) = totals[node.index()] {
                add_totals(&mut totals[parent.index()], below);
            }
        }

        // Only a key's outermost frame on a path adds to its total, so that recursion counts once.
        let (mut entered, mut on_path) = (Vec::<Option<usize>>::new(), vec![false; keys.len()]);
        for (node, _, depth) in stacks.depth_first(|_| ()) {
            entered.drain(depth..).flatten().for_each(|key| on_path[key] = false);
            let outermost = key_of[node.index()].filter(|&key| !std::mem::replace(&mut on_path[key], true));
            entered.push(outermost);
            if let Some((key, totals)) = outermost.zip(totals[node.index()]) {
                add(sums[key].get_or_insert_default(), totals.map(|total| Cost { total, ..Cost::default() }));
            }
        }
        keys.into_iter().zip(sums).filter_map(|(key, costs)| Some(self.row(key, costs?))).collect()
    }
}
