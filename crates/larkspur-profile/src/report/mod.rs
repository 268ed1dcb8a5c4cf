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
mod units;

use std::borrow::Cow;
use std::cmp::Reverse;
use std::hash::Hash;

use cranelift_entity::EntityRef;
use foldhash::HashMap;
pub use text::Text;
pub use units::format_value;

use crate::profile::{Function, FunctionId, Metric, Sample};
use crate::{Error, Profile};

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
        self.rank(|_| [()]).pop().unwrap_or(Row { key: (), cost: Cost::default(), base: Cost::default() })
    }

    /// The cost of each function, by its unique name.
    pub fn functions(&self) -> Vec<Row<&str>> {
        let rows = self.functions_by_id().into_iter();
        rows.map(|Row { key, cost, base }| Row { key: self.name(key), cost, base }).collect()
    }

    fn functions_by_id(&self) -> Vec<Row<FunctionId>> {
        let mut rows = self.rank(|sample| self.profile.frames(sample.stack).map(|frame| frame.function));
        rows.sort_by_key(|row| (row.rank(), self.name(row.key)));
        rows
    }

    /// The cost of each line. A built-in has no lines, so its cost is its caller's line's own.
    pub fn lines(&self) -> Vec<Row<SourceLine<'_>>> {
        self.rank(|sample| {
            self.profile.frames(sample.stack).filter_map(|frame| {
                let function = self.profile.function(frame.function);
                function.has_source().then_some(SourceLine { file: &function.file, line: frame.line })
            })
        })
    }

    /// The cost of each function that a file's top level calls, with all that it calls in turn. In
    /// a build these are the macros that `BUILD` files use. The rest is under no key.
    pub fn macros(&self) -> Vec<Row<Option<&str>>> {
        self.rank(|sample| {
            let is_macro = |function: &Function| function.has_source() && !function.is_toplevel();
            let mut called = self.calls(sample.stack).into_iter().map(|frame| frame.function);
            [called.find(|&id| is_macro(self.profile.function(id))).map(|id| self.name(id))]
        })
    }

    /// The cost of each value of the label `key`. Samples without it are under no key.
    pub fn label(&self, key: &str) -> Vec<Row<Option<String>>> {
        self.rank(|sample| {
            let label = self.profile.labels(sample.labels).iter().find(|label| &*label.key == key);
            [label.map(|label| label.value.to_string())]
        })
    }

    fn name(&self, function: FunctionId) -> &str {
        &self.names[function.index()]
    }

    /// A sample's cost, and its cost in the base.
    fn costs(&self, sample: Sample<'_>) -> [Cost; 2] {
        let cost = |values: &[i64]| {
            let own = values[self.metric];
            Cost { own, total: own, count: self.count_metric().map_or(0, |index| values[index]) }
        };
        let (values, base) = sample.values.split_at(self.metrics().len());
        [cost(values), if self.compared { cost(base) } else { Cost::default() }]
    }

    /// Charges each sample to its keys, which come innermost first, and ranks them.
    fn rank<K: Ord + Hash, I: IntoIterator<Item = K>>(&self, keys: impl Fn(Sample<'_>) -> I) -> Vec<Row<K>> {
        // Each key remembers its last sample, so that recursion counts once.
        let mut sums = HashMap::<K, ([Cost; 2], Option<usize>)>::default();
        for (index, sample) in self.profile.samples().enumerate() {
            let costs = self.costs(sample);
            if costs == [Cost::default(); 2] {
                continue;
            }
            for (depth, key) in keys(sample).into_iter().enumerate() {
                let (sums, last_sample) = sums.entry(key).or_default();
                if last_sample.replace(index) == Some(index) {
                    continue;
                }
                for (sum, cost) in sums.iter_mut().zip(costs) {
                    sum.total += cost.total;
                    if depth == 0 {
                        sum.own += cost.own;
                        sum.count += cost.count;
                    }
                }
            }
        }
        let mut rows: Vec<_> = sums.into_iter().map(|(key, ([cost, base], _))| Row { key, cost, base }).collect();
        rows.sort_by(|a, b| (a.rank(), &a.key).cmp(&(b.rank(), &b.key)));
        rows
    }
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

/// Text from a profile, with nothing in it that a terminal would act on.
pub(crate) fn printable(text: &str) -> String {
    text.replace('\t', "    ").replace(char::is_control, "\u{fffd}")
}
