//! An estimate of the CPU time that a warm Bazel would take to load the workspace.
//!
//! Larkspur's own time is a poor guide to that: a rule costs Bazel as much as two hundred operators, and
//! `s += x` copies all of `s`. So the estimate counts the events that cost Bazel time, and gives each the
//! weight that was measured for it. The weights are in `weights.tsv`, which `benches/bazel_costs.py` writes.
//!
//! The VM reports instructions and calls, which [`BazelCosts`] prices. The built-ins report what only they
//! can see, with [`count`] and [`PackageTally`].

mod prices;
mod tally;
mod weights;

pub use self::prices::BazelCosts;
pub(crate) use self::tally::{PackageTally, count};
