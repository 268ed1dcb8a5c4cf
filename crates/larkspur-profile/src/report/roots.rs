//! The functions at which a profile's work fans out.

use super::{Cost, Report, Row};
use crate::profile::{Location, TOPLEVEL, TRUNCATED};
use crate::trie::{CallSiteTrie, NodeId};

impl Report<'_> {
    /// The functions at the first depth where stacks branch, each with the cost of the stacks that
    /// pass through it there. There are none if the stacks never branch.
    ///
    /// The top levels of all files count as one function, and a loaded file's stacks start at its own
    /// top level. Phases such as `<gc>` are not branches, and nor is anything that amounts to less than
    /// 1% of its depth or to a single sample.
    pub fn roots(&self) -> Vec<Row<&str>> {
        let mut trie = CallSiteTrie::default();
        for sample in self.profile.samples() {
            let [cost, base] = self.costs(sample);
            trie.insert(self.calls(sample.stack), cost.own.unsigned_abs() + base.own.unsigned_abs());
        }
        let function_of = |site: Location| match self.profile.function(site.function).is_toplevel() {
            true => TOPLEVEL,
            false => self.name(site.function),
        };
        let over_one_sample = self.sample_weight().saturating_mul(3) / 2;
        let threshold = |at_depth: u64| over_one_sample.max(at_depth / 100);
        let Some(roots) = trie.roots(|site| Some(function_of(site)), threshold) else { return Vec::new() };

        // The trie has one weight, and a comparison needs two: add up the stacks through each root again.
        self.rank(|sample| {
            let calls = self.calls(sample.stack);
            let mut functions = calls.iter().map(|&site| Some(function_of(site)));
            let on_trunk = roots.trunk.iter().all(|&function| functions.next() == Some(function));
            functions.next().flatten().filter(|_| on_trunk)
        })
    }

    /// The frames of a stack that scripts called, from the innermost top level down.
    pub(super) fn calls(&self, stack: NodeId) -> Vec<Location> {
        let mut calls = Vec::new();
        for frame in self.profile.frames(stack) {
            let function = self.profile.function(frame.function);
            if &*function.name == TRUNCATED {
                calls.clear();
            } else if !function.is_phase() {
                calls.push(frame);
            }
            if function.is_toplevel() {
                break;
            }
        }
        calls.reverse();
        calls
    }

    /// About how much one sample weighs, or zero if the profile is exact.
    fn sample_weight(&self) -> u64 {
        let Some((period, metric)) = &self.profile.period else { return 0 };
        let Cost { own, count, .. } = self.total().cost;
        // A coarse timer delivers fewer and heavier samples than were asked for.
        let weight = if metric.unit == self.metric().unit { (own / count.max(1)).max(*period) } else { 1 };
        weight.unsigned_abs() + 1
    }
}
