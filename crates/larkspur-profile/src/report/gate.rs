//! A gate for continuous integration: what has grown too much since the base, and which lines did it.

use std::cmp::Reverse;
use std::fmt;

use cranelift_entity::EntityRef;
use foldhash::HashMap;

use super::Report;
use super::rows::{Row, SourceLine};
use crate::profile::FunctionId;

/// A macro or function with less of the whole cost than this, in percent, may grow freely.
const MIN_SHARE: f64 = 1.0;

/// The most lines that are blamed for one regression.
const MAX_LINES: usize = 3;

/// The most regressions for which lines are looked for. Each takes a pass over the profile.
const MAX_EXPLAINED: usize = 100;

/// Something that costs more than it may.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Regression<'a> {
    /// What has grown. The `total` figures are the ones that were judged.
    pub row: Row<Subject<'a>>,
    /// The lines in it, or in what it calls, whose own cost has grown most.
    pub lines: Vec<Row<SourceLine<'a>>>,
}

/// What a [`Regression`] is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject<'a> {
    /// The whole profile.
    Total,
    /// The macro with this unique name. See [`Report::macros`].
    Macro(&'a str),
    /// The Starlark function with this unique name, with all that it calls.
    Function(&'a str),
}

impl Report<'_> {
    /// The total, and each macro and function that has 1% of it, if it has grown by more than `max_percent`
    /// and by more than the sampling error. The largest growth comes first.
    ///
    /// A new function is not judged, since it may only have been renamed or split off. Its callers are.
    pub fn regressions(&self, max_percent: f64) -> Vec<Regression<'_>> {
        let has_grown = |row: &Row<_>| {
            let growth = row.change().total as f64;
            growth > 0.0 && growth * 100.0 > max_percent * row.base.total as f64
        };
        let total = self.total().with_key((Subject::Total, None));
        let matters = |row: &Row<_>| {
            row.base.total > 0 && row.cost.total as f64 * 100.0 >= MIN_SHARE * total.cost.total as f64 && has_grown(row)
        };
        let functions = self.functions_by_id();
        let growths = HashMap::from_iter(functions.iter().map(|row| (row.key, row.cost.total - row.base.total)));
        // Calls that have only moved from another macro to a top level add nothing to the function's own total.
        let macros = self.macros_by_id().into_iter().filter(|row| {
            let growth = row.key.and_then(|id| growths.get(&id));
            growth.is_some_and(|&growth| growth as f64 * 100.0 > max_percent * row.base.total as f64)
        });
        let macros = macros.filter_map(|row| Some(row.with_key((Subject::Macro(self.name(row.key?)), row.key))));
        let mut grown = Vec::from_iter(macros.filter(matters));
        for row in functions.into_iter().filter(|row| self.is_defined_function(row.key)) {
            let row = row.with_key((Subject::Function(self.name(row.key)), Some(row.key)));
            if matters(&row) && grown.iter().all(|other| other.key.1 != row.key.1) {
                grown.push(row);
            }
        }
        grown.sort_by_key(|row| Reverse(row.change().total));
        let all = has_grown(&total).then_some(&total).into_iter().chain(&grown).enumerate();
        Vec::from_iter(all.map(|(rank, row)| {
            let lines = if rank < MAX_EXPLAINED { self.grown_lines(row.key.1) } else { Vec::new() };
            Regression { row: row.with_key(row.key.0), lines }
        }))
    }

    /// The lines whose own cost has grown most, in the stacks that pass through `function`, or in all.
    fn grown_lines(&self, function: Option<FunctionId>) -> Vec<Row<SourceLine<'_>>> {
        let is_inside = self.profile.stacks().fold_paths(function.is_none(), |outer, frame| {
            outer || Some(self.profile.location(frame).function) == function
        });
        let lines = self.owning_lines();
        let mut rows = self.divide(|sample| lines[sample.stack.index()].filter(|_| is_inside[sample.stack.index()]));
        // Growth that is spread over many lines can be within the noise on each.
        let growth = |row: &Row<_>| row.cost.own - row.base.own;
        rows.sort_by_key(|row| Reverse(growth(row)));
        let largest = rows.first().map_or(0, growth);
        rows.into_iter().take(MAX_LINES).filter(|row| growth(row) > (largest / 20).max(0)).collect()
    }
}

impl fmt::Display for Subject<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Subject::Total => f.write_str("the total"),
            Subject::Macro(name) => write!(f, "macro {name}"),
            Subject::Function(name) => write!(f, "function {name}"),
        }
    }
}
