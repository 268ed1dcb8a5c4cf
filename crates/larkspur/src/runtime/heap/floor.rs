//! Floors, which pin all that exists while Rust code that may hold values calls back into Starlark.

use std::cell::Cell;

use super::{Depth, Heap};

/// A callback that allocated less than this is not worth a collection of its own.
const MIN_CALLBACK_VOLUME: usize = 256;

/// The ends of what only the slow paths add to.
#[derive(Clone, Copy, Default)]
pub(super) struct Extent {
    pub(super) old: usize,
    pub(super) large: usize,
    pub(super) retained: usize,
}

/// What existed when a native function called back into Starlark.
#[derive(Clone, Copy, Default)]
pub(super) struct Floor {
    pub(super) nursery: usize,
    pub(super) outside: usize,
    pub(super) extent: Extent,
    /// The number of the first register that is not pinned.
    pub(super) registers: usize,
    /// The heap's volume when the callback began, or when it last collected.
    pub(super) volume: usize,
    /// Whether that collection kept enough to be worth freeing before the callback's caller pins it.
    pub(super) kept_much: bool,
}

impl Floor {
    /// The bytes that are pinned.
    pub(super) fn size(self) -> usize {
        self.nursery + self.outside + self.extent.old
    }
}

impl Heap {
    #[inline(always)]
    pub(super) fn floor(&self) -> &Cell<Floor> {
        // SAFETY: `above_floor` takes its floor away before that is gone, and every use of the reference is nested in that.
        unsafe { self.floor.get().as_ref() }.unwrap_or(&self.ground)
    }

    /// Pins everything that exists while `body` runs, and the registers before number `registers`.
    #[inline(always)]
    pub(crate) fn above_floor<R>(&self, registers: usize, body: impl FnOnce(&Raised<'_>) -> R) -> R {
        let (nursery, outside, extent) = (self.nursery_position(), self.outside.get(), self.extent.get());
        let floor = Cell::new(Floor { nursery, outside, extent, registers, volume: self.volume(), kept_much: false });
        let outer_volume = self.floor().get().volume;
        body(&Raised { heap: self, floor: &floor, outer: self.floor.replace(&floor), outer_volume })
    }

    /// The number of the first register that is not pinned.
    pub(crate) fn floor_register(&self) -> usize {
        self.floor().get().registers
    }

    /// A collection reads every old object that has changed, which the callback's allocation has to pay for.
    #[cold]
    fn pays_for_collection(&self) -> bool {
        self.volume() >= self.floor().get().volume + MIN_CALLBACK_VOLUME.max(self.state.borrow().remembered_values)
    }
}

/// The innermost floor, which is taken away when this is dropped.
pub(crate) struct Raised<'h> {
    heap: &'h Heap,
    floor: &'h Cell<Floor>,
    outer: *const Cell<Floor>,
    outer_volume: usize,
}

impl Raised<'_> {
    /// The collection, if any, that a callback should end with, before its garbage is pinned for good.
    #[inline(always)]
    pub(crate) fn last_collection(&self, has_caller: bool) -> Option<Depth> {
        // What the callback has promoted, only a major collection can free.
        if self.floor.get().kept_much && has_caller {
            return Some(Depth::Full);
        }
        // Collecting makes all that is pinned old, so a native function that ends soon is left to do so.
        (self.heap.has_spent_budgets(self.outer_volume, 2) && self.heap.pays_for_collection()).then_some(Depth::Due)
    }
}

impl Drop for Raised<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.heap.floor.set(self.outer);
        if self.heap.has_spent_budgets(self.outer_volume, 1) {
            self.heap.wants_safepoint.set(true);
        }
    }
}
