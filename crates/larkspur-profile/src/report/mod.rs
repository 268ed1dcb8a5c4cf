//! Answers from a profile: what each function, line, macro or label cost, or how that changed.
//!
//! A [`Report`] ranks [`Row`]s, and [`Text`] prints them for a terminal. With the `json` feature a report can
//! also be written for scripts, and with the `html` feature as a web page.

mod calls;
mod coverage;
mod folded;
mod gate;
#[cfg(feature = "json")]
mod json;
mod listing;
mod noise;
#[cfg(feature = "html")]
mod page;
mod roots;
mod rows;
mod table;
mod tally;
mod text;

use std::borrow::Cow;
use std::collections::BTreeSet;

use cranelift_entity::EntityRef;

pub use self::calls::Call;
pub use self::gate::{Regression, Subject};
use self::noise::sample_weight;
pub use self::rows::{Cost, Row, SourceLine};
use self::rows::{Costs, add, ranked};
pub use self::text::Text;
use crate::error::Error;
use crate::profile::{FunctionId, Location, Metric, Profile, Sample};
pub use crate::text::{format_value, printable};

/// One metric of a profile, by itself or beside that of an earlier profile.
#[derive(Debug)]
pub struct Report<'a> {
    /// In a comparison, this has every metric twice. The second half is the base's.
    profile: Cow<'a, Profile>,
    /// The unique name of each function.
    names: Vec<String>,
    /// For each metric, about what one sample adds to it: in this profile, and in the base.
    weights: Vec<[f64; 2]>,
    metric: usize,
    compared: bool,
}

impl<'a> Report<'a> {
    /// A report on the profile's default metric.
    pub fn new(profile: &'a Profile) -> Self {
        Self::build(Cow::Borrowed(profile), profile, None)
    }

    /// A report on what changed from `base` to `profile`.
    pub fn compare(profile: &Profile, base: &Profile) -> Result<Self, Error> {
        Ok(Self::build(Cow::Owned(profile.beside(base)?), profile, Some(base)))
    }

    fn build(profile: Cow<'a, Profile>, now: &Profile, base: Option<&Profile>) -> Self {
        let weights_of = |metric| [sample_weight(now, metric), base.map_or(0.0, |base| sample_weight(base, metric))];
        let weights = (0..profile.metrics().len() / (1 + usize::from(base.is_some()))).map(weights_of).collect();
        Report {
            names: profile.unique_names(),
            weights,
            metric: profile.default_metric(),
            profile,
            compared: base.is_some(),
        }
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

    /// The metric that counts the events behind the reported one, such as `calls` for `time`. It comes just before.
    fn count_metric(&self) -> Option<usize> {
        self.metric.checked_sub(1).filter(|&index| self.metrics()[index].unit == "count")
    }

    /// The cost of the whole profile.
    pub fn total(&self) -> Row<()> {
        let mut sums = Costs::default();
        self.costly_samples().for_each(|(_, costs)| add(&mut sums, costs));
        self.row((), sums)
    }

    /// The cost of each function, by its unique name.
    pub fn functions(&self) -> Vec<Row<&str>> {
        self.functions_by_id().iter().map(|row| row.with_key(self.name(row.key))).collect()
    }

    fn functions_by_id(&self) -> Vec<Row<FunctionId>> {
        let mut rows = self.by_frame(|frame| Some(frame.function));
        rows.sort_unstable_by_key(|row| (row.rank(), self.name(row.key), row.key));
        rows
    }

    /// The cost of each line. A built-in has no lines, so its cost is its caller's line's own.
    pub fn lines(&self) -> Vec<Row<SourceLine<'_>>> {
        ranked(self.by_frame(|frame| self.source_line(frame.function, frame.line)))
    }

    /// The cost of each function that a file's top level calls, with all that it calls in turn. In
    /// a build these are the macros that `BUILD` files use. All other cost has the key `None`.
    pub fn macros(&self) -> Vec<Row<Option<&str>>> {
        self.macros_by_id().iter().map(|row| row.with_key(row.key.map(|id| self.name(id)))).collect()
    }

    fn macros_by_id(&self) -> Vec<Row<Option<FunctionId>>> {
        let (paths, of_stack) = self.script_paths();
        // For each path: its first defined function, and the function that called that.
        let firsts = paths.fold_paths((None, None), |outer, id| match outer {
            (Some(_), _) => outer,
            (None, caller) if self.is_defined_function(id) => (Some(id), caller),
            (None, _) => (None, Some(id)),
        });
        let mut rows = self.divide(|sample| {
            let (first, caller) = firsts[of_stack[sample.stack.index()].index()];
            // A function that a rule calls, such as its initializer, is no macro.
            let is_rule =
                |id| self.label_of(sample, "rule").is_some_and(|rule| rule == *self.profile.function(id).name);
            Some(first.filter(|_| !caller.is_some_and(is_rule)))
        });
        rows.sort_by_key(|row| (row.rank(), row.key.map(|id| self.name(id))));
        rows
    }

    /// The cost of each phase, such as `<parse>` or `<gc>`. The cost of running Starlark has the key `None`.
    pub fn phases(&self) -> Vec<Row<Option<&str>>> {
        let phases = self.profile.stacks().fold_paths(None, |outer, frame| {
            let function = self.profile.function(self.profile.location(frame).function);
            match function {
                _ if function.has_source() => None,
                _ if function.is_phase() && !function.is_gap() => Some(&*function.name),
                _ => outer,
            }
        });
        self.divide(|sample| Some(phases[sample.stack.index()]))
    }

    /// The cost of each value of the label `key`. Samples without it have the key `None`.
    pub fn label(&self, key: &str) -> Vec<Row<Option<String>>> {
        self.divide(|sample| Some(self.label_of(sample, key)))
    }

    fn label_of(&self, sample: Sample<'_>, key: &str) -> Option<String> {
        self.profile.labels(sample.labels).iter().find(|label| &*label.key == key).map(|label| label.value.to_string())
    }

    /// The keys of the labels on the samples that have a cost, in alphabetical order.
    pub fn label_keys(&self) -> BTreeSet<&str> {
        let sets = BTreeSet::from_iter(self.costly_samples().map(|(sample, _)| sample.labels));
        sets.into_iter().flat_map(|set| self.profile.labels(set)).map(|label| &*label.key).collect()
    }

    /// The unique name of a function. See [`Profile::unique_names`].
    pub fn name(&self, function: FunctionId) -> &str {
        &self.names[function.index()]
    }

    /// Whether a `def` or a `lambda` made the function.
    fn is_defined_function(&self, id: FunctionId) -> bool {
        let function = self.profile.function(id);
        function.has_source() && !function.is_toplevel()
    }

    /// A line of a function, unless that is a built-in.
    fn source_line(&self, id: FunctionId, line: u32) -> Option<SourceLine<'_>> {
        let function = self.profile.function(id);
        function.has_source().then_some(SourceLine { file: &function.file, line })
    }

    /// For each stack, by its index, the innermost line of Starlark on it.
    fn owning_lines(&self) -> Vec<Option<SourceLine<'_>>> {
        self.profile.stacks().fold_paths(None, |outer, frame| {
            let Location { function, line, .. } = self.profile.location(frame);
            self.source_line(function, line).or(outer)
        })
    }
}
