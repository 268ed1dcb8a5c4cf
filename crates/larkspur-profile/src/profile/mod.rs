//! The one model of a profile, whatever it measures and wherever it came from.
//!
//! Equal functions, locations, stacks and sets of labels are stored once. So a profile grows with its distinct
//! stacks, and a function that is compiled twice is one function. Nothing here refers to the VM.

mod coverage;
mod merge;
mod moves;
mod names;
mod order;
mod sources;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use cranelift_entity::{EntityRef, entity_impl};

pub use self::coverage::{Coverage, FileCoverage, Share};
pub use self::merge::Merger;
pub use self::sources::SourceFolder;
pub(crate) use self::sources::{Fingerprint, lines};
use crate::IndexSet;
use crate::error::Error;
use crate::trie::{NodeId, Trie};

/// The most frames that a profiler keeps of one stack. [`TRUNCATED`] stands for the others.
pub const MAX_FRAMES: usize = 1024;

/// The name of every file's top level.
pub const TOPLEVEL: &str = "<toplevel>";

/// The frame that marks where a deep stack was cut.
pub const TRUNCATED: &str = "<truncated>";

/// The frame that stands for callers which were left out to bound a profiler's memory.
pub const FOLDED: &str = "<folded>";

/// Stacks, and what each one cost.
#[derive(Clone, Debug)]
pub struct Profile {
    /// The intended distance between samples, if the profile was sampled.
    pub period: Option<(i64, Metric)>,
    /// When recording began.
    pub start: Option<SystemTime>,
    /// How long recording lasted.
    pub duration: Duration,
    /// How the profile was made and what it leaves out, for its reader.
    pub notes: Vec<String>,
    /// The text of each file as it ran, which reports quote. [`write_pprof`](Self::write_pprof) leaves it
    /// out, and [`read_sources`](Self::read_sources) gets it back from disk.
    pub sources: BTreeMap<Arc<str>, Arc<str>>,
    /// Where to look for the files on disk.
    pub source_folders: Vec<SourceFolder>,
    /// What identifies the text of a file that need not be in `sources`.
    pub(crate) fingerprints: BTreeMap<Arc<str>, Fingerprint>,
    /// The files that were found on disk with another text than their fingerprint's.
    changed_files: BTreeSet<Arc<str>>,
    /// Whether another tool wrote the profile.
    pub(crate) is_foreign: bool,
    metrics: Vec<Metric>,
    default_metric: usize,
    functions: IndexSet<Function>,
    locations: IndexSet<Location>,
    stacks: Trie<LocationId, ()>,
    label_sets: IndexSet<Vec<Label>>,
    /// The values of the nth sample are the nth run of `values`.
    samples: IndexSet<(NodeId, LabelsId)>,
    values: Vec<i64>,
}

/// A quantity that a profile measures.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Metric {
    /// Such as `cpu` or `alloc_space`.
    pub name: String,
    /// Such as `nanoseconds`, `bytes` or `count`.
    pub unit: String,
}

/// A function of a [`Profile`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FunctionId(u32);
entity_impl!(FunctionId, "function");

/// A location of a [`Profile`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LocationId(u32);
entity_impl!(LocationId, "location");

/// A set of labels of a [`Profile`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LabelsId(u32);
entity_impl!(LabelsId, "labels");

impl LabelsId {
    /// The empty set.
    pub const NONE: LabelsId = LabelsId(0);
}

/// A Starlark function, a built-in, or a phase of the VM such as `<gc>`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Function {
    /// Its name, which others may share. See [`Profile::unique_names`].
    pub name: Arc<str>,
    /// Its file, which is empty if it has no source.
    pub file: Arc<str>,
    /// The line where it starts, from 1, or else 0.
    pub line: u32,
    /// The column where it starts, from 1, or else 0.
    pub column: u32,
}

/// A place in a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Location {
    /// The function.
    pub function: FunctionId,
    /// The line in the function's file, from 1, or else 0.
    pub line: u32,
    /// The column, from 1, or else 0.
    pub column: u32,
}

/// Something that the host or a profiler said about a sample, such as its package.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Label {
    /// Its name, such as `package`.
    pub key: Arc<str>,
    /// Its value, such as `//app`.
    pub value: LabelValue,
}

/// The value of a [`Label`].
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum LabelValue {
    /// A string.
    Text(Arc<str>),
    /// A number and its unit.
    Number(i64, Arc<str>),
}

/// The cost of one stack under one set of labels.
#[derive(Clone, Copy, Debug)]
pub struct Sample<'a> {
    /// The stack, for [`Profile::frames`].
    pub stack: NodeId,
    /// The labels, for [`Profile::labels`].
    pub labels: LabelsId,
    /// One value for each metric.
    pub values: &'a [i64],
}

impl Profile {
    /// An empty profile of the given (name, unit) pairs. Reports show the last by default.
    ///
    /// # Panics
    /// If there are no metrics.
    pub fn new<'a>(metrics: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let metrics: Vec<_> = metrics.into_iter().map(|(name, unit)| Metric::new(name, unit)).collect();
        Profile {
            period: None,
            start: None,
            duration: Duration::ZERO,
            notes: Vec::new(),
            sources: BTreeMap::new(),
            source_folders: Vec::new(),
            fingerprints: BTreeMap::new(),
            changed_files: BTreeSet::new(),
            is_foreign: false,
            default_metric: metrics.len().checked_sub(1).expect("a profile measures something"),
            metrics,
            functions: IndexSet::default(),
            locations: IndexSet::default(),
            stacks: Trie::default(),
            label_sets: IndexSet::from_iter([Vec::new()]),
            samples: IndexSet::default(),
            values: Vec::new(),
        }
    }

    /// What each of a sample's values measures.
    pub fn metrics(&self) -> &[Metric] {
        &self.metrics
    }

    /// The index of the metric called `name`.
    pub fn metric_named(&self, name: &str) -> Result<usize, Error> {
        let found = self.metrics.iter().position(|metric| metric.name == name);
        found.ok_or_else(|| Error::NoSuchMetric { wanted: name.to_owned(), available: self.metric_names() })
    }

    fn metric_names(&self) -> String {
        self.metrics.iter().map(Metric::to_string).collect::<Vec<_>>().join(", ")
    }

    /// The index of the metric that reports show unless told otherwise.
    pub fn default_metric(&self) -> usize {
        self.default_metric
    }

    /// Makes the metric called `name` the default.
    pub fn set_default_metric(&mut self, name: &str) -> Result<(), Error> {
        self.default_metric = self.metric_named(name)?;
        Ok(())
    }

    /// Finds or adds a function.
    pub fn add_function(&mut self, function: Function) -> FunctionId {
        FunctionId::new(self.functions.insert_full(function).0)
    }

    /// Finds or adds a location.
    pub fn add_location(&mut self, location: Location) -> LocationId {
        LocationId::new(self.locations.insert_full(location).0)
    }

    /// Finds or adds the one location of a function without source.
    pub fn add_native(&mut self, name: &str) -> LocationId {
        let function = self.add_function(Function { name: name.into(), file: "".into(), line: 0, column: 0 });
        self.add_location(Location { function, line: 0, column: 0 })
    }

    /// Finds or adds a stack, given from its outermost frame.
    pub fn add_stack(&mut self, frames: impl IntoIterator<Item = LocationId>) -> NodeId {
        self.stacks.descend(frames)
    }

    /// Finds or adds a stack of one function without source, such as `<host>`.
    pub fn add_lone_frame(&mut self, name: &str) -> NodeId {
        let frame = self.add_native(name);
        self.add_stack([frame])
    }

    /// Finds or adds the stack that has one more frame than `caller`.
    pub fn add_frame(&mut self, caller: NodeId, frame: LocationId) -> NodeId {
        self.stacks.child(caller, frame)
    }

    /// Finds or adds a set of labels, given in any order.
    pub fn add_labels(&mut self, labels: impl IntoIterator<Item = Label>) -> LabelsId {
        let mut labels: Vec<_> = labels.into_iter().collect();
        labels.sort();
        LabelsId::new(self.label_sets.insert_full(labels).0)
    }

    /// Adds `values`, one for each metric, to the sample with this stack and these labels.
    ///
    /// # Panics
    /// If the number of values is wrong.
    pub fn add_sample(&mut self, stack: NodeId, labels: LabelsId, values: &[i64]) {
        let width = self.metrics.len();
        assert_eq!(values.len(), width, "a sample has one value for each metric");
        let (index, _) = self.samples.insert_full((stack, labels));
        self.values.resize(self.samples.len() * width, 0);
        for (sum, value) in self.values[index * width..].iter_mut().zip(values) {
            *sum = sum.saturating_add(*value);
        }
    }

    /// Divides every value of one metric, given by its index, and rounds to the nearest.
    pub(crate) fn divide_metric(&mut self, metric: usize, divisor: i64) {
        let values = self.values.iter_mut().skip(metric).step_by(self.metrics.len());
        values.for_each(|value| *value = value.saturating_add(divisor / 2) / divisor);
    }

    /// Every sample.
    pub fn samples(&self) -> impl Iterator<Item = Sample<'_>> {
        let values = self.values.chunks_exact(self.metrics.len());
        self.samples.iter().zip(values).map(|(&(stack, labels), values)| Sample { stack, labels, values })
    }

    /// The sum of one metric, by index, over every sample.
    pub fn total(&self, metric: usize) -> i64 {
        self.samples().fold(0, |sum, sample| sum.saturating_add(sample.values[metric]))
    }

    /// The frames of a stack, leaf first.
    pub fn frames(&self, stack: NodeId) -> impl Iterator<Item = Location> {
        self.stacks.ancestry(stack).map(|location| self.location(location))
    }

    /// The tree of stacks, which also has a node for every part of a stack that starts at its outermost frame.
    pub(crate) fn stacks(&self) -> &Trie<LocationId, ()> {
        &self.stacks
    }

    /// Every function, in the order of their ids.
    pub fn functions(&self) -> impl ExactSizeIterator<Item = &Function> {
        self.functions.iter()
    }

    /// Every location, in the order of their ids.
    pub fn locations(&self) -> impl ExactSizeIterator<Item = &Location> {
        self.locations.iter()
    }

    /// The function with this id.
    pub fn function(&self, id: FunctionId) -> &Function {
        &self.functions[id.index()]
    }

    /// The location with this id.
    pub fn location(&self, id: LocationId) -> Location {
        self.locations[id.index()]
    }

    /// The labels in this set, sorted by key.
    pub fn labels(&self, id: LabelsId) -> &[Label] {
        &self.label_sets[id.index()]
    }
}

/// Adds the sizes of `values` to `sum`, and refuses so large a result that sums and differences could overflow.
pub(crate) fn check_magnitude<'a>(sum: u64, values: impl IntoIterator<Item = &'a i64>) -> Result<u64, Error> {
    let sum = values.into_iter().fold(sum, |sum, value| sum.saturating_add(value.unsigned_abs()));
    if sum < 1 << 62 { Ok(sum) } else { Err(Error::Overflow) }
}

impl Metric {
    /// A metric with this name and unit.
    pub fn new(name: &str, unit: &str) -> Self {
        Metric { name: name.to_owned(), unit: unit.to_owned() }
    }
}

impl fmt::Display for Metric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.name, self.unit)
    }
}

impl Function {
    /// Whether it is written in Starlark.
    pub fn has_source(&self) -> bool {
        !self.file.is_empty()
    }

    /// Whether it is a file's top level.
    pub fn is_toplevel(&self) -> bool {
        &*self.name == TOPLEVEL
    }

    /// Whether it stands for frames that were left out of a stack.
    pub fn is_gap(&self) -> bool {
        matches!(&*self.name, TRUNCATED | FOLDED)
    }

    /// Whether it stands for something that no script called, such as `<gc>` or `<host>`.
    pub fn is_phase(&self) -> bool {
        !self.has_source() && self.name.starts_with('<')
    }
}

impl Label {
    /// A label whose value is a string.
    pub fn text(key: impl Into<Arc<str>>, value: impl Into<Arc<str>>) -> Self {
        Label { key: key.into(), value: LabelValue::Text(value.into()) }
    }
}

impl fmt::Display for LabelValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            LabelValue::Text(text) => f.write_str(text),
            LabelValue::Number(number, unit) => f.write_str(format!("{number} {unit}").trim_end()),
        }
    }
}
