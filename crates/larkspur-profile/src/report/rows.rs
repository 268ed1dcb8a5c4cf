//! The rows of a ranking.

use std::cmp::Reverse;

/// What something cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cost {
    /// The cost of the samples that end in it; pprof calls this flat.
    pub own: i64,
    /// The cost of the samples that pass through it, each counted once; pprof calls this cum.
    pub total: i64,
    /// The calls, samples or objects that `own` is made of.
    pub count: i64,
}

/// One line of a ranking.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row<K> {
    /// What is ranked.
    pub key: K,
    /// What it cost.
    pub cost: Cost,
    /// What it cost in the base profile, or zero without one.
    pub base: Cost,
    /// How far apart the luck of sampling alone could put the two. It is zero for exact metrics, and without a base.
    pub noise: Cost,
}

/// A line of source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SourceLine<'a> {
    /// The file.
    pub file: &'a str,
    /// The line, from 1. In a comparison, 0 stands for the lines that were deleted.
    pub line: u32,
}

/// A cost, and then that in the base.
pub(super) type Costs = [Cost; 2];

pub(super) fn add(sums: &mut Costs, costs: Costs) {
    for (sum, cost) in sums.iter_mut().zip(costs) {
        *sum = Cost { own: sum.own + cost.own, total: sum.total + cost.total, count: sum.count + cost.count };
    }
}

/// Sorts rows with the largest first, and equal ones by their keys.
pub(super) fn ranked<K: Ord>(mut rows: Vec<Row<K>>) -> Vec<Row<K>> {
    rows.sort_unstable_by(|a, b| (a.rank(), &a.key).cmp(&(b.rank(), &b.key)));
    rows
}

impl<K> Row<K> {
    /// The cost less the base's, which without a base is the cost. A difference within the noise is zero.
    pub fn change(&self) -> Cost {
        let part = |of: fn(&Cost) -> i64| {
            let change = of(&self.cost) - of(&self.base);
            if change.abs() > of(&self.noise) { change } else { 0 }
        };
        Cost { own: part(|cost| cost.own), total: part(|cost| cost.total), count: part(|cost| cost.count) }
    }

    /// Orders rows from the largest change, and unchanged ones from the largest cost.
    pub(super) fn rank(&self) -> Reverse<[u64; 3]> {
        Reverse([self.change().own, self.change().total, self.cost.own].map(i64::unsigned_abs))
    }

    pub(super) fn with_key<L>(&self, key: L) -> Row<L> {
        Row { key, cost: self.cost, base: self.base, noise: self.noise }
    }
}
