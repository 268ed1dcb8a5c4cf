//! Events that only the built-ins can see. Unless an estimate is being made, each costs one test.

use std::collections::HashSet;
use std::hash::{BuildHasher, Hash};

use foldhash::fast::RandomState;
use foldhash::quality::FixedState;
use larkspur_profile::{Picoseconds, StepProfiler};

use super::weights::{WEIGHTS, Weights};

/// Charges `times` events of one kind to the line that is running.
#[inline]
pub(crate) fn count(event: fn(&Weights) -> Picoseconds, times: usize) {
    StepProfiler::add_cost(|| event(&WEIGHTS) * times as u64);
}

/// The events whose cost depends on what a package has done before. Bazel parses each label, and
/// searches for each pattern, once in a package.
pub(crate) struct PackageTally(Option<Box<Counted>>);

#[derive(Default)]
struct Counted {
    /// Hashes of the labels and patterns that the package has used.
    seen: HashSet<u64, RandomState>,
    /// The cost that has not been charged yet.
    pending: Picoseconds,
}

impl PackageTally {
    pub fn new() -> Self {
        Self(StepProfiler::is_estimating().then(Box::default))
    }

    /// Counts a string in an attribute.
    #[inline]
    pub fn string(&mut self) {
        if let Some(counted) = &mut self.0 {
            counted.pending += WEIGHTS.attribute_string;
        }
    }

    /// Counts a label in an attribute, as it was written.
    #[inline]
    pub fn label(&mut self, text: &[u8]) {
        if let Some(counted) = &mut self.0 {
            counted.pending += if counted.is_new(text) { WEIGHTS.new_label } else { WEIGHTS.known_label };
        }
    }

    /// Charges for a call of `glob` with these patterns, which match this number of `files`.
    pub fn glob(&mut self, patterns: &[&str], files: usize) {
        if let Some(counted) = &mut self.0 {
            let new_patterns = patterns.iter().filter(|pattern| counted.is_new(("glob", pattern))).count();
            counted.pending += WEIGHTS.glob_pattern * new_patterns as u64 + WEIGHTS.glob_file * files as u64;
        }
        self.charge();
    }

    /// Charges what has been counted to the line that is running.
    #[inline]
    pub fn charge(&mut self) {
        if let Some(counted) = self.0.as_mut().filter(|counted| counted.pending > 0) {
            StepProfiler::add_cost(|| std::mem::take(&mut counted.pending));
        }
    }
}

impl Counted {
    #[cold]
    fn is_new(&mut self, key: impl Hash) -> bool {
        self.seen.insert(FixedState::default().hash_one(key))
    }
}
