//! Answers from a profile: what each function, line, macro or label cost, or how that changed.
//!
//! A [`Report`] ranks [`Row`]s. [`Text`] prints them for a terminal, and with the `html` feature a
//! report can also be a web page.

mod folded;
#[cfg(feature = "html")]
mod html;
mod listing;
mod roots;
mod table;
mod text;

use std::borrow::Cow;
use std::cmp::Reverse;
use std::hash::Hash;

use cranelift_entity::EntityRef;
use foldhash::HashMap;
pub use text::Text;

use crate::profile::{FunctionId, Location, Metric, Sample};
pub use crate::text::format_value;
use crate::{Error, IndexSet, Profile};

/// One metric of a profile, by itself or beside that of an earlier profile.
#[derive(Debug)]
pub struct Report<'a> {
    /// In a comparison, this has every metric twice. The second half is the base's.
    profile: Cow<'a, Profile>,
    names: Vec<String>,
    metric: usize,
    compared: bool,
}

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
}

/// A line of source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SourceLine<'a> {
    /// The file.
    pub file: &'a str,
    /// The line, from 1. In a comparison, 0 stands for the lines that were deleted.
    pub line: u32,
}

impl<'a> Report<'a> {
    /// A report on the profile's default metric.
    pub fn new(profile: &'a Profile) -> Self {
        Self::build(Cow::Borrowed(profile), false)
    }

    /// A report on what changed from `base` to `profile`.
    pub fn compare(profile: &Profile, base: &Profile) -> Result<Self, Error> {
        Ok(Self::build(Cow::Owned(profile.beside(base)?), true))
    }

    fn build(profile: Cow<'a, Profile>, compared: bool) -> Self {
        Report { names: profile.unique_names(), metric: profile.default_metric(), profile, compared }
    }

    /// Turns to the metric called `name`.
    pub fn with_metric(mut self, name: &str) -> Result<Self, Error> {
        self.metric = self.profile.metric_named(name)?;
        Ok(self)
    }

    /// What the report measures.
    pub fn metric(&self) -> &Metric {
        &self.profile.metrics()[self.metric]
    }

    /// The metrics that can be reported on.
    fn metrics(&self) -> &[Metric] {
        let all = self.profile.metrics();
        if self.compared { &all[..all.len() / 2] } else { all }
    }

    /// The metric that counts the events behind this one. By convention it comes just before.
    fn count_metric(&self) -> Option<usize> {
        self.metric.checked_sub(1).filter(|&index| self.metrics()[index].unit == "count")
    }

    /// The cost of the whole profile.
    pub fn total(&self) -> Row<()> {
        let mut sums = Costs::default();
        self.profile.samples().for_each(|sample| add(&mut sums, self.costs(sample)));
        Row { key: (), cost: sums[0], base: sums[1] }
    }

    /// The cost of each function, by its unique name.
    pub fn functions(&self) -> Vec<Row<&str>> {
        let rows = self.functions_by_id().into_iter();
        rows.map(|Row { key, cost, base }| Row { key: self.name(key), cost, base }).collect()
    }

    fn functions_by_id(&self) -> Vec<Row<FunctionId>> {
        let mut rows = self.by_frame(|frame| Some(frame.function));
        rows.sort_unstable_by_key(|row| (row.rank(), self.name(row.key), row.key));
        rows
    }

    /// The cost of each line. A built-in has no lines, so its cost is its caller's line's own.
    pub fn lines(&self) -> Vec<Row<SourceLine<'_>>> {
        ranked(self.by_frame(|frame| {
            let function = self.profile.function(frame.function);
            function.has_source().then_some(SourceLine { file: &function.file, line: frame.line })
        }))
    }

    /// The cost of each function that a file's top level calls, with all that it calls in turn. In
    /// a build these are the macros that `BUILD` files use. The rest is under no key.
    pub fn macros(&self) -> Vec<Row<Option<&str>>> {
        let is_macro = |&id: &FunctionId| {
            let function = self.profile.function(id);
            function.has_source() && !function.is_toplevel()
        };
        let (calls, of_stack) = self.calls();
        let macros = calls.fold_paths(None, |outer, id| outer.or(Some(id).filter(is_macro)));
        self.divide(|sample| Some(macros[of_stack[sample.stack.index()].index()].map(|id| self.name(id))))
    }

    /// The cost of each value of the label `key`. Samples without it are under no key.
    pub fn label(&self, key: &str) -> Vec<Row<Option<String>>> {
        self.divide(|sample| {
            let label = self.profile.labels(sample.labels).iter().find(|label| &*label.key == key);
            Some(label.map(|label| label.value.to_string()))
        })
    }

    fn name(&self, function: FunctionId) -> &str {
        &self.names[function.index()]
    }

    fn costs(&self, sample: Sample<'_>) -> Costs {
        let cost = |values: &[i64]| {
            let own = values[self.metric];
            Cost { own, total: own, count: self.count_metric().map_or(0, |index| values[index]) }
        };
        let (values, base) = sample.values.split_at(self.metrics().len());
        [cost(values), if self.compared { cost(base) } else { Cost::default() }]
    }

    /// The samples that cost anything, now or in the base.
    fn costly_samples(&self) -> impl Iterator<Item = (Sample<'_>, Costs)> {
        self.profile
            .samples()
            .map(|sample| (sample, self.costs(sample)))
            .filter(|(_, costs)| *costs != Costs::default())
    }

    /// Charges each sample to its one key, if it has one, and ranks the keys.
    fn divide<K: Ord + Hash>(&self, key: impl Fn(Sample<'_>) -> Option<K>) -> Vec<Row<K>> {
        let mut sums = HashMap::<K, Costs>::default();
        for (key, costs) in self.costly_samples().filter_map(|(sample, costs)| Some((key(sample)?, costs))) {
            add(sums.entry(key).or_default(), costs);
        }
        ranked(sums.into_iter().map(|(key, [cost, base])| Row { key, cost, base }).collect())
    }

    /// Charges each sample to the keys of its frames: the innermost key owns it, and each has it once in its total.
    /// This walks the tree of stacks, so frames that stacks share are visited once.
    fn by_frame<K: Eq + Hash>(&self, key: impl Fn(Location) -> Option<K>) -> Vec<Row<K>> {
        let (stacks, mut keys) = (self.profile.stacks(), IndexSet::default());
        let key_of = Vec::from_iter(self.profile.locations().map(|&frame| Some(keys.insert_full(key(frame)?).0)));
        let owners = stacks.fold_paths(None, |outer, frame| key_of[frame.index()].or(outer));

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
        for (node, frame, depth) in stacks.depth_first(|_| ()) {
            entered.drain(depth..).flatten().for_each(|key| on_path[key] = false);
            let outermost = key_of[frame.index()].filter(|&key| !std::mem::replace(&mut on_path[key], true));
            entered.push(outermost);
            if let Some((key, totals)) = outermost.zip(totals[node.index()]) {
                add(sums[key].get_or_insert_default(), totals.map(|total| Cost { total, ..Cost::default() }));
            }
        }
        keys.into_iter().zip(sums).filter_map(|(key, sums)| sums.map(|[cost, base]| Row { key, cost, base })).collect()
    }
}

/// A cost, and that in the base.
type Costs = [Cost; 2];

fn add(sums: &mut Costs, costs: Costs) {
    for (sum, cost) in sums.iter_mut().zip(costs) {
        *sum = Cost { own: sum.own + cost.own, total: sum.total + cost.total, count: sum.count + cost.count };
    }
}

fn ranked<K: Ord>(mut rows: Vec<Row<K>>) -> Vec<Row<K>> {
    rows.sort_unstable_by(|a, b| (a.rank(), &a.key).cmp(&(b.rank(), &b.key)));
    rows
}

impl<K> Row<K> {
    /// The cost less the base's, which without a base is the cost.
    pub fn change(&self) -> Cost {
        let (cost, base) = (self.cost, self.base);
        Cost { own: cost.own - base.own, total: cost.total - base.total, count: cost.count - base.count }
    }

    fn rank(&self) -> Reverse<(u64, u64)> {
        Reverse((self.change().own.unsigned_abs(), self.change().total.unsigned_abs()))
    }
}
