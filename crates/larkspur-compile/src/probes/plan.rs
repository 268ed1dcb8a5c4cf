//! Working out how often everything ran, from a few counters.
//!
//! Code counts only where control divides: at the start of a function, at the start of a loop's body, and where a
//! conditional jump falls through. Every other number follows, since what flows into a stretch of code flows out of
//! it, unless an error ends the call there. The VM records those errors, so the numbers are exact.
//!
//! ```text
//! def f(x):        calls = counter 0
//!     if x:        calls
//!         g()      counter 1
//!     return 1     (counter 1 - errors in g) + (calls - counter 1)
//! ```

use std::collections::BTreeMap;
use std::ops::Range;

use super::outline::{Event, Key, Outline};

/// The index of a [`Term`] in its plan.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct TermId(u32);

impl TermId {
    pub(crate) const NEVER: Self = Self(0);
}

/// A formula for a number of times. It uses only the terms before it.
#[derive(Clone, Debug)]
pub(crate) enum Term {
    Never,
    Counter(u32),
    Sum(TermId, TermId),
    Difference(TermId, TermId),
    /// Those of `entering` that get through the instructions `pcs` of `function` without an error.
    Survivors {
        entering: TermId,
        function: u32,
        pcs: Range<u32>,
    },
}

/// How many calls have ended in an error at each place. A place is a function, named by the counter in its first
/// instruction, and the number of an instruction.
pub type Failures = BTreeMap<(u32, u32), u64>;

/// Turns the values of a file's counters into its [`Counts`].
#[derive(Debug)]
pub struct CountingPlan {
    counters: u32,
    terms: Vec<Term>,
    lines: Vec<(u32, TermId)>,
    functions: Vec<(Box<str>, (u32, u32), TermId)>,
    /// Each decision's line, then how often it is reached, is true and is false.
    decisions: Vec<(u32, [TermId; 3])>,
}

/// How often each part of a file has run.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// For each line that has code, how often control has come to it.
    pub lines: BTreeMap<u32, u64>,
    /// Each `def` and `lambda`.
    pub functions: Vec<FunctionCount>,
    /// Each condition, each loop, and each operand that may end an `and` or an `or`.
    pub branches: Vec<BranchCount>,
}

/// How often a function has been called.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FunctionCount {
    /// Its name, or `lambda`.
    pub name: Box<str>,
    /// The line and column at which it starts.
    pub start: (u32, u32),
    /// The calls whose arguments fitted its parameters.
    pub calls: u64,
}

/// How often a decision has gone each way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BranchCount {
    /// The line on which it starts.
    pub line: u32,
    /// How often it was about to be made.
    pub reached: u64,
    /// How often the condition was true, then false; or a loop took an element, then ran out of them.
    pub outcomes: [u64; 2],
}

impl Default for CountingPlan {
    fn default() -> Self {
        Self { counters: 0, terms: vec![Term::Never], lines: vec![], functions: vec![], decisions: vec![] }
    }
}

impl CountingPlan {
    /// The plan for a file that is not compiled, all of whose counts are 0.
    pub fn never_run(outline: Outline) -> Self {
        Self::default().finish(outline, |_| TermId::NEVER)
    }

    pub(crate) fn new_counter(&mut self) -> u32 {
        self.counters += 1;
        self.counters - 1
    }

    pub(crate) fn term(&mut self, term: Term) -> TermId {
        match term {
            Term::Sum(only, TermId::NEVER) | Term::Sum(TermId::NEVER, only) => only,
            _ => {
                self.terms.push(term);
                TermId(self.terms.len() as u32 - 1)
            }
        }
    }

    /// Gives each place in the outline its term.
    pub(crate) fn finish(self, outline: Outline, term_of: impl Fn(Key) -> TermId) -> Self {
        let function = |(name, pos, start)| (name, start, term_of((pos, Event::Called)));
        let events = [Event::Reached, Event::Was(true), Event::Was(false)];
        let decision = |(line, pos)| (line, events.map(|event| term_of((pos, event))));
        Self {
            lines: outline.lines.into_iter().map(|(line, key)| (line, term_of(key))).collect(),
            functions: outline.functions.into_iter().map(function).collect(),
            decisions: outline.decisions.into_iter().map(decision).collect(),
            ..self
        }
    }

    /// How many counters the code has.
    pub fn counters(&self) -> usize {
        self.counters as usize
    }

    /// About how many bytes the plan takes.
    pub fn memory(&self) -> usize {
        size_of_val(&*self.terms)
            + size_of_val(&*self.lines)
            + size_of_val(&*self.functions)
            + size_of_val(&*self.decisions)
    }

    /// The counts, given the value of each counter. A call that is still under way is taken to have gone on.
    pub fn counts(&self, counter: &dyn Fn(usize) -> u64, failures: &Failures) -> Counts {
        let mut values = Vec::<u64>::with_capacity(self.terms.len());
        for term in &self.terms {
            let value = |id: TermId| values[id.0 as usize];
            values.push(match *term {
                Term::Never => 0,
                Term::Counter(index) => counter(index as usize),
                Term::Sum(first, second) => value(first).saturating_add(value(second)),
                Term::Difference(whole, part) => value(whole).saturating_sub(value(part)),
                Term::Survivors { entering, function, ref pcs } => {
                    let failed = failures.range((function, pcs.start)..(function, pcs.end)).map(|(_, times)| times);
                    value(entering).saturating_sub(failed.sum())
                }
            });
        }
        let value = |id: TermId| values[id.0 as usize];
        let mut counts = Counts::default();
        for &(line, term) in &self.lines {
            *counts.lines.entry(line).or_default() += value(term);
        }
        for (name, start, term) in &self.functions {
            counts.functions.push(FunctionCount { name: name.clone(), start: *start, calls: value(*term) });
        }
        for &(line, [reached, yes, no]) in &self.decisions {
            counts.branches.push(BranchCount { line, reached: value(reached), outcomes: [value(yes), value(no)] });
        }
        counts
    }
}
