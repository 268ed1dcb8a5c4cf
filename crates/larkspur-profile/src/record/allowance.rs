//! How large one profiler's tables may grow, and the charging of them to the job's memory limit.

use larkspur::{Budget, Charge};

use super::folding::Folding;

/// What one entry of a table takes, with its share of hash tables and of the copy that a snapshot makes.
const ENTRY_BYTES: usize = 256;

/// The entries that any program may have before its stacks lose callers.
const BASE_ENTRIES: usize = 100_000;

/// The entries at which an exact profiler starts to fold recursion. That changes no figure of any function
/// or line, and keeps the profile readable. A sampler meets few of a program's stacks, and waits for longer.
const EXACT_BASE_ENTRIES: usize = 4_000;

/// The entries that it may have besides for each place in its code. A large build has many stacks
/// because it has much code, which is no reason to fold them.
const ENTRIES_PER_PLACE: usize = 16;

/// The entries for a place in a top level, where a `BUILD` file calls a macro that may run hundreds of lines.
const ENTRIES_PER_TOPLEVEL_PLACE: usize = 256;

/// The most entries that places can earn.
const MAX_EARNED: usize = 3_000_000;

/// Under a memory limit, stacks lose callers when a profiler has this fraction of it.
const SHARE_OF_LIMIT: usize = 16;

/// Whether a profiler sees every event, or a sample of them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Coverage {
    Exact,
    Sampled,
}

/// One profiler's account of its own memory.
pub(super) struct Allowance {
    /// Against the budget that was current when the profiler started, if one was.
    charge: Option<Charge>,
    max_memory: usize,
    coverage: Coverage,
    entries: usize,
    /// The entries that the places seen so far allow.
    earned: usize,
    /// Whether the budget has refused to pay for entries.
    exhausted: bool,
}

impl Allowance {
    pub(super) fn new(coverage: Coverage) -> Self {
        let max_memory = Budget::current().and_then(|budget| budget.limits().max_memory).unwrap_or(usize::MAX);
        Allowance { charge: empty_charge(), max_memory, coverage, entries: 0, earned: 0, exhausted: false }
    }

    /// Counts entries that have been added to a table.
    pub(super) fn add_entries(&mut self, count: usize) {
        self.entries += count;
        self.exhausted |= !self.try_charge(count * ENTRY_BYTES);
    }

    /// Counts a place in the code that a stack has passed through for the first time.
    pub(super) fn add_place(&mut self, is_in_toplevel: bool) {
        self.earned += if is_in_toplevel { ENTRIES_PER_TOPLEVEL_PLACE } else { ENTRIES_PER_PLACE };
        self.earned = self.earned.min(MAX_EARNED);
        self.add_entries(1);
    }

    /// Charges `bytes` for as long as the profiler runs, unless the memory limit has no room for them.
    pub(super) fn try_charge(&mut self, bytes: usize) -> bool {
        self.charge.as_mut().is_none_or(|charge| charge.grow(bytes).is_ok())
    }

    /// How new stacks have to be folded.
    pub(super) fn folding(&self) -> Folding {
        let bound = (BASE_ENTRIES + self.earned).min(self.max_memory / SHARE_OF_LIMIT / ENTRY_BYTES);
        let unfolded = if self.coverage == Coverage::Exact { EXACT_BASE_ENTRIES + self.earned } else { bound };
        match self.entries {
            _ if self.exhausted => Folding::Callers,
            entries if entries < unfolded.min(bound / 2) => Folding::None,
            entries if entries < bound => Folding::Recursion,
            entries if entries < bound * 3 / 2 => Folding::Middle,
            _ => Folding::Callers,
        }
    }
}

/// A charge of no bytes yet against the current budget, if there is one and it limits memory.
pub(super) fn empty_charge() -> Option<Charge> {
    Budget::current().filter(|budget| budget.limits().max_memory.is_some())?.reserve(0).ok()
}
