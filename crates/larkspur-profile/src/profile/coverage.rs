//! How often each line, function and branch of some files has run.

use std::collections::BTreeMap;
use std::path::PathBuf;

/// The counts of every file that was covered.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Coverage {
    /// By the file's absolute path.
    pub files: BTreeMap<PathBuf, FileCoverage>,
}

/// The counts of one file. What never ran is there, with 0.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FileCoverage {
    /// The file's name in errors and profiles.
    pub name: String,
    /// For each line that has code, how often control came to it.
    pub lines: BTreeMap<u32, u64>,
    /// Each function's name and calls, by the line and column at which it starts.
    pub functions: BTreeMap<(u32, u32), (Box<str>, u64)>,
    /// Each decision, by its line and its number among that line's. It has how often the condition was true, then
    /// false, or a loop took an element, then ran out of them. One that was never reached has neither.
    pub branches: BTreeMap<(u32, u32), Option<[u64; 2]>>,
}

/// How many things of one kind ran at all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Share {
    /// Those that ran.
    pub hit: usize,
    /// All of them.
    pub found: usize,
}

impl Share {
    fn of(counts: impl Iterator<Item = u64>) -> Self {
        counts.fold(Share::default(), |share, count| share + Share { hit: usize::from(count > 0), found: 1 })
    }

    /// Those that never ran.
    pub fn missed(self) -> usize {
        self.found - self.hit
    }
}

impl std::ops::Add for Share {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Share { hit: self.hit + other.hit, found: self.found + other.found }
    }
}

impl FileCoverage {
    /// The shares of its lines, functions and branches that ran. A decision has two branches.
    pub fn shares(&self) -> [Share; 3] {
        [
            Share::of(self.lines.values().copied()),
            Share::of(self.functions.values().map(|&(_, calls)| calls)),
            Share::of(self.branches.values().flat_map(|outcomes| outcomes.unwrap_or_default())),
        ]
    }
}
