//! How large one profiler's tables may grow, and the charging of them to the job's memory limit.

use larkspur::{Budget, Charge};

use super::folding::Folding;

/// What one entry of a table takes, with its share of hash tables and of the copy that a snapshot makes.
const ENTRY_BYTES: usize = 256;

/// The entries that any program may have before its stacks are folded.
const BASE_ENTRIES: usize = 100_000;

/// The entries that it may have besides for each place in its code. A large build has many stacks
/// because it has much code, which is no reason to fold them.
const ENTRIES_PER_PLACE: usize = 16;

/// Under a memory limit, folding starts when a profiler has this fraction of it.
const SHARE_OF_LIMIT: usize = 16;

/// One profiler's account of its own memory.
pub(super) struct Allowance {
    /// Against the budget that was current when the profiler started, if one was.
    charge: Option<Charge>,
    max_memory: usize,
    entries: usize,
    /// Whether the budget has refused to pay for entries.
    exhausted: bool,
}

impl Allowance {
    pub(super) fn new() -> Self {
        let max_memory = Budget::current().and_then(|budget| budget.limits().max_memory).unwrap_or(usize::MAX);
        Allowance { charge: empty_charge(), max_memory, entries: 0, exhausted: false }
    }

    /// Counts entries that have been added to a table.
    pub(super) fn add_entries(&mut self, count: usize) {
        self.entries += count;
        self.exhausted |= !self.try_charge(count * ENTRY_BYTES);
    }

    /// Charges `bytes` for as long as the profiler runs, unless the memory limit has no room for them.
    pub(super) fn try_charge(&mut self, bytes: usize) -> bool {
        self.charge.as_mut().is_none_or(|charge| charge.grow(bytes).is_ok())
    }

    /// How new stacks have to be folded, in a profile that has seen this many `places` in the code.
    pub(super) fn folding(&self, places: usize) -> Folding {
        let unfolded = (BASE_ENTRIES + places * ENTRIES_PER_PLACE).min(self.max_memory / SHARE_OF_LIMIT / ENTRY_BYTES);
        // Each kind of folding gets half as many entries again before the next takes over.
        match self.entries {
            _ if self.exhausted => Folding::Callers,
            entries if entries < unfolded => Folding::None,
            entries if entries < unfolded * 3 / 2 => Folding::Recursion,
            entries if entries < unfolded * 2 => Folding::Middle,
            _ => Folding::Callers,
        }
    }
}

/// A charge of no bytes yet against the current budget, if there is one and it limits memory.
pub(super) fn empty_charge() -> Option<Charge> {
    Budget::current().filter(|budget| budget.limits().max_memory.is_some())?.reserve(0).ok()
}
