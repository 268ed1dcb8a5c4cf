//! When to collect, and how much. Nothing here touches an object, and no choice here can make a
//! program unsafe: only slower, or larger. [The parent module](super) defines the terms, and `limit` here is
//! the heap's allowance.

/// The shortest interval, and the longest that a high rate of survival can bring about.
pub(super) const MIN_INTERVAL: usize = 1 << 20;
const MAX_INTERVAL_FOR_SURVIVAL: usize = 8 << 20;
/// The interval, as a multiple of the bytes that the last minor collection kept. Survivors that soon die
/// are worth a larger nursery than those that have to be copied out of it anyway.
const INTERVAL_PER_SURVIVOR: usize = 16;
const INTERVAL_PER_LASTING_SURVIVOR: usize = 4;
/// The interval, as a multiple of the bytes of roots and old objects that every minor collection reads again.
const INTERVAL_PER_RESCAN: usize = 2;
/// Under a memory limit, the interval is at most this fraction of it.
const INTERVALS_PER_LIMIT: usize = 8;

/// The least that has to be old before a major collection is due.
const MIN_OLD: usize = 4 << 20;
/// By what factor the heap may grow between major collections. One that is being built up has little
/// garbage to find, and is left alone for longer.
const GROWTH: usize = 2;
const GROWTH_WHILE_BUILDING: usize = 3;

/// Under stress, one collection in this many is a major one.
const STRESS_PERIOD: usize = 4;

pub(super) struct Policy {
    /// The old bytes beyond which the next collection is a major one.
    major_at: usize,
    /// Whether the last major collection found three quarters of the heap alive.
    is_building: bool,
    /// The bytes that were pinned during the last major collection, which had to take them all for alive.
    spared: usize,
    /// Under stress, the number of collections so far.
    pub(super) stress: Option<usize>,
}

impl Policy {
    pub(super) fn new(stress: Option<usize>) -> Self {
        Policy { major_at: MIN_OLD, is_building: true, spared: 0, stress }
    }

    /// Whether the collection that is about to start should be a major one.
    pub(super) fn wants_major(&mut self, old: usize, pinned: usize) -> bool {
        let stressed = self.stress.as_mut().is_some_and(|count| {
            *count += 1;
            count.is_multiple_of(STRESS_PERIOD)
        });
        // A major collection in a callback puts off the next one without having freed much.
        let has_been_unpinned = self.spared.saturating_sub(pinned) > self.major_at / 4;
        old > self.major_at || has_been_unpinned || stressed
    }

    /// How much to allocate before the next collection, after a minor one. It shrinks by half at most.
    pub(super) fn next_interval(&self, last: usize, survived: usize, rescanned: usize, limit: usize) -> usize {
        let factor = if self.is_building { INTERVAL_PER_LASTING_SURVIVOR } else { INTERVAL_PER_SURVIVOR };
        let wanted = (survived * factor).min(MAX_INTERVAL_FOR_SURVIVAL).max(rescanned * INTERVAL_PER_RESCAN);
        wanted.max(last / 2).min(limit / INTERVALS_PER_LIMIT).max(MIN_INTERVAL)
    }

    /// Notes that a major collection has brought the heap's size from `before` to `after`.
    pub(super) fn record_major(&mut self, before: usize, after: usize, pinned: usize) {
        self.spared = pinned;
        self.is_building = after > before / 4 * 3;
        self.major_at = (after * if self.is_building { GROWTH_WHILE_BUILDING } else { GROWTH }).max(MIN_OLD);
    }
}

/// How many of the `pinned` bytes do not count against `limit`. They may be garbage, which only a
/// collection after the callback can tell.
pub(super) fn pinned_leeway(pinned: usize, limit: usize) -> usize {
    pinned.min((limit / 2).max(2 * MIN_INTERVAL))
}

/// The most that a heap may hold between two collections, garbage included. A collection leaves at most
/// the limit and then an interval in use, and all of that may die while one instruction makes as much again.
pub(super) fn ceiling(limit: usize, interval: usize) -> usize {
    limit.saturating_add(interval).saturating_mul(2).max(ceiling_for_small(limit))
}

/// The most that the two spaces may hold between two collections: one and a half times the limit. It is
/// below [`ceiling`], because small objects take twice their size while they are copied. A small limit gets more,
/// since intervals do not shrink with it: room for the [`pinned_leeway`], and for what a callback then allocates.
pub(super) fn ceiling_for_small(limit: usize) -> usize {
    limit.saturating_add((limit / 2).max(4 * MIN_INTERVAL))
}

/// Whether a callback should end with a major collection, given that an earlier one left `kept` bytes of its own,
/// which the next callback would pin. That costs a pass over the `small` objects' bytes. So it is done only if more
/// than a trifle was kept, and either that is a sixteenth of the cost or the heap's `size` is past half its limit.
pub(super) fn is_worth_freeing(kept: usize, small: usize, size: usize, limit: usize) -> bool {
    kept > MIN_INTERVAL / 16 && (kept > small / 16 || size > limit / 2)
}
