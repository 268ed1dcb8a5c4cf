//! The copying collector. Minor collection, major collection and freezing are the same traversal
//! (Cheney's, so without recursion), and differ in what stays in place and where the rest goes.

use std::cell::Cell;

use super::space::{Block, SLACK, Space, Spare};
use super::{Companion, FrozenBuilder, FrozenSet, Heap, MIN_BUDGET, MIN_MATURE, Payload, Promoted, State, over_limit};
use crate::hooks::as_vm_allocation;
use crate::hooks::contain;
use crate::value::object::{Kind, Object, flag};
use crate::value::{Value, Word};
use crate::{Error, Result};

/// The most that a high rate of survival enlarges the nursery to.
const MAX_SURVIVAL_BUDGET: usize = 8 << 20;
/// Below this size, a collection is not preceded by a check that the system has the memory for it.
const MIN_PROBED: usize = 8 << 20;

/// Groups of slots, all different, that hold the values in use above the floor.
pub(crate) type Roots<'r> = [&'r [Cell<Word>]];

/// How much to collect.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Depth {
    /// What the policy says is due.
    Due,
    /// Everything above the floor.
    Full,
}

/// Where survivors go.
pub(super) trait Destination {
    /// Whether large objects are copied too.
    const TAKES_LARGE: bool;

    /// The address of `size` free bytes, after those given before.
    fn reserve(&mut self, size: usize) -> usize;

    /// Sets the flags of a copy that has just been made.
    fn adopt(&self, copy: Object<'static>);

    /// The next copy that has not been scanned.
    fn next_unscanned(&mut self) -> Option<Object<'static>>;
}

/// The end of an old space.
struct OldSpace<'s> {
    space: &'s mut Space,
    spare: &'s mut Spare,
    cursor: usize,
    end: usize,
    scan: usize,
    /// The number of chunks up to and including the one that `scan` is in.
    scan_chunks: usize,
    /// Where the objects in that chunk end, or `usize::MAX` while it is the last.
    scan_end: usize,
}

impl<'s> OldSpace<'s> {
    fn new(space: &'s mut Space, spare: &'s mut Spare) -> Self {
        let ((cursor, end), scan_chunks) = (space.room(), space.chunks.len());
        OldSpace { space, spare, cursor, end, scan: cursor, scan_chunks, scan_end: usize::MAX }
    }

    #[cold]
    fn add_chunk(&mut self) {
        self.scan_end = if self.scan_end == usize::MAX { self.cursor } else { self.scan_end };
        self.space.set_end(self.cursor);
        if self.space.add_chunk(self.spare).is_none() {
            // Half-moved objects cannot be put back. `probe` has made this as unlikely as it can be.
            std::alloc::handle_alloc_error(std::alloc::Layout::new::<[u8; super::CHUNK]>());
        }
        (self.cursor, self.end) = self.space.room();
    }
}

impl Drop for OldSpace<'_> {
    fn drop(&mut self) {
        self.space.set_end(self.cursor);
    }
}

impl Destination for OldSpace<'_> {
    const TAKES_LARGE: bool = false;

    #[inline(always)]
    fn reserve(&mut self, size: usize) -> usize {
        if self.cursor + size > self.end {
            self.add_chunk();
        }
        self.cursor += size;
        self.cursor - size
    }

    #[inline(always)]
    fn adopt(&self, copy: Object<'static>) {
        copy.set_flags(flag::OLD | flag::CLEAN);
    }

    #[inline(always)]
    fn next_unscanned(&mut self) -> Option<Object<'static>> {
        if self.scan == self.scan_end {
            let chunk = &self.space.chunks[self.scan_chunks];
            self.scan_chunks += 1;
            self.scan = chunk.block.start;
            self.scan_end = if self.scan_chunks == self.space.chunks.len() { usize::MAX } else { chunk.end };
        }
        if self.scan == self.cursor {
            return None;
        }
        // SAFETY: copies fill the space from `scan` to `cursor`.
        let object = unsafe { Object::at(self.scan) };
        self.scan += object.size();
        Some(object)
    }
}

/// What `object`'s header says that it has been moved to.
#[inline(always)]
pub(super) fn forwarded(object: Object<'static>) -> Option<Word> {
    // SAFETY: the first word is a header, which is even, or the value that the object has become.
    unsafe {
        let word = object.field::<usize>(0).read();
        (word & 1 != 0).then(|| Value::from_bits(word))
    }
}

/// One traversal. If `FULL`, it copies old objects too, and notes the frozen heaps that it reaches.
pub(super) struct Copier<'r, D, const FULL: bool> {
    to: D,
    /// Large objects that have been reached and not yet scanned.
    pending: Vec<Object<'static>>,
    reached: &'r mut FrozenSet,
}

impl<'r, D: Destination, const FULL: bool> Copier<'r, D, FULL> {
    /// The flag of an object that is known to survive where it is.
    const STAYS: u8 = match (D::TAKES_LARGE, FULL) {
        (true, _) => 0,
        (false, true) => flag::MARKED,
        (false, false) => flag::OLD,
    };

    pub(super) fn new(to: D, reached: &'r mut FrozenSet) -> Self {
        Copier { to, pending: Vec::new(), reached }
    }

    #[inline(always)]
    fn visit(&mut self, slot: &Cell<Word>) {
        let Some(object) = slot.get().object() else { return };
        if let Some(copy) = forwarded(object) {
            // In the collection after a freeze, the copy is in a heap that has yet to be noted.
            if FULL && !D::TAKES_LARGE {
                copy.object().filter(|copy| copy.is_frozen()).inspect(|&copy| self.reached.insert_heap_of(copy));
            }
            slot.set(copy);
        } else if !object.has(flag::FROZEN | Self::STAYS | if D::TAKES_LARGE { 0 } else { flag::LARGE }) {
            slot.set(self.evacuate(object));
        } else if object.is_frozen() {
            if FULL {
                self.reached.insert_heap_of(object);
            }
        } else if !object.has(Self::STAYS) {
            object.set_flags(Self::STAYS | flag::OLD | flag::CLEAN);
            self.pending.push(object);
        }
    }

    #[inline(always)]
    fn evacuate(&mut self, object: Object<'static>) -> Word {
        let copy = self.copy(object);
        if copy.kind().owns_buffer() {
            self.visit_buffer(copy);
        }
        copy.value()
    }

    /// Moves a list's or table's buffer, which is thus next to it.
    #[inline(always)]
    fn visit_buffer(&mut self, owner: Object<'static>) {
        let slot = &owner.values()[0];
        // A buffer has one owner, so it has not been forwarded; and it is static if it is frozen.
        let Some(buffer) = slot.get().object().filter(|buffer| !buffer.has(flag::FROZEN | Self::STAYS)) else { return };
        if buffer.has(flag::LARGE) && !D::TAKES_LARGE {
            return buffer.set_flags(Self::STAYS | flag::OLD);
        }
        if owner.kind() == Kind::List {
            buffer.header().len.set(owner.len() as u32);
        }
        slot.set(self.copy(buffer).value());
    }

    #[inline(always)]
    fn copy(&mut self, object: Object<'static>) -> Object<'static> {
        let size = object.size();
        // SAFETY: the destination has room for `size` bytes, every block has slack after its end,
        // and the original is not looked at again but for the value that replaces its header.
        unsafe {
            let copy = Object::at(self.to.reserve(size));
            let (from, to) = (object.field::<u8>(0), copy.field::<u8>(0));
            if size <= SLACK {
                to.copy_from(from, SLACK)
            } else {
                to.copy_from_nonoverlapping(from, size)
            }
            self.to.adopt(copy);
            object.init(0, copy.value());
            copy
        }
    }

    #[inline(always)]
    fn visit_all(&mut self, slots: &[Cell<Word>]) {
        for slot in slots {
            self.visit(slot);
        }
    }

    /// Visits the values in an object whose buffer, if it has one, has been visited.
    #[inline(always)]
    fn scan(&mut self, object: Object<'static>) {
        if FULL && let Some(function) = object.value().as_function() {
            self.reached.insert_owner_of(function.code());
        }
        self.visit_all(if object.kind().owns_buffer() { object.buffered_values() } else { object.values() });
    }

    /// Treats an object that stays in place as a root, and returns how many bytes that took reading.
    fn scan_in_place(&mut self, object: Object<'static>) -> usize {
        let mut work = 8 * object.values().len();
        if object.kind().owns_buffer() {
            self.visit_buffer(object);
            work += 8 * object.buffered_values().len();
        }
        self.scan(object);
        work
    }

    /// Copies all that `roots`, and the objects scanned so far, can reach.
    pub(super) fn finish(mut self, roots: &Roots<'_>) -> D {
        roots.iter().for_each(|group| self.visit_all(group));
        while let Some(object) = self.to.next_unscanned().or_else(|| self.pending.pop()) {
            self.scan(object);
        }
        self.to
    }
}

/// The object in a large object's block.
fn large_object(block: &Block) -> Object<'static> {
    // SAFETY: the block holds that object and nothing else.
    unsafe { Object::at(block.start) }
}

/// Checks that the system has `bytes` for the copies, while failing is still possible.
fn probe(bytes: usize) -> Result<()> {
    if bytes < MIN_PROBED || std::hint::black_box(Block::new(bytes)).is_some() {
        Ok(())
    } else {
        Err(Error::out_of_memory())
    }
}

impl Heap {
    /// Frees what is above the floor and cannot be reached from below it or from `roots`. Fails if
    /// more than the memory limit is left, allowing for what is pinned.
    ///
    /// # Safety
    /// Every value above the floor that is used again is reachable in that way.
    pub(crate) unsafe fn collect(&self, roots: &Roots<'_>, depth: Depth) -> Result<()> {
        let mut dead = Vec::new();
        let state = &mut *self.state.borrow_mut();
        self.pause(state);
        let mature = state.old.position() + state.promoted.nursery + state.promoted.outside;
        // What is pinned may be garbage, which only the caller's next collection can tell.
        let allowed =
            state.max_memory.saturating_add(self.floor().get().size().min((state.max_memory / 2).max(2 * MIN_BUDGET)));
        let over = |state: &State| state.nursery.position() + state.old.position() + self.outside.get() > allowed;
        let stressed = state.stress.as_mut().is_some_and(|count| std::mem::replace(count, *count + 1) % 4 == 3);
        let mut result = Ok(());
        // If the last major collection fell in a callback, it put off the next without freeing much.
        let owed = state.unexamined.saturating_sub(self.floor().get().size()) > state.major_at / 4;
        let full = depth == Depth::Full || mature > state.major_at || owed || stressed;
        if !full {
            // SAFETY: as the caller promises.
            result = unsafe { self.minor(state, roots, &mut dead) };
        }
        if result.is_ok() && (full || over(state)) {
            // SAFETY: as the caller promises.
            result = unsafe { self.major(state, roots, &mut dead) };
        }
        if result.is_ok() && over(state) {
            result = Err(over_limit(state.max_memory));
        }
        self.resume(state);
        let small = state.nursery.position() + state.old.position();
        let size = small + self.outside.get();
        let kept = size.saturating_sub(self.floor().get().size());
        let kept_much = kept > MIN_BUDGET / 16 && (kept > small / 16 || size > state.max_memory / 2);
        self.floor().update(|floor| super::Floor { volume: self.volume(), kept_much, ..floor });
        drop(dead);
        result
    }

    /// # Safety
    /// As for [`Self::collect`].
    unsafe fn minor(&self, state: &mut State, roots: &Roots<'_>, dead: &mut Vec<Companion>) -> Result<()> {
        let (floor, promoted, old_before) = (self.floor().get(), state.promoted, state.old.position());
        let keep = floor.nursery.max(promoted.nursery);
        probe(state.nursery.position() - keep)?;
        let State { nursery, old, spare, large, remembered, retained, .. } = state;
        let pinned_large = large.get(promoted.large..floor.extent.large).unwrap_or_default();
        let for_each_pinned = |visit: &mut dyn FnMut(Object<'static>)| {
            // SAFETY: both are positions that the nursery has had, and pinned objects never move.
            unsafe { nursery.for_each(promoted.nursery, keep, &mut *visit) };
            pinned_large.iter().map(large_object).for_each(visit);
        };
        for_each_pinned(&mut |object| object.set_flags(flag::OLD | flag::CLEAN));
        let mut copier = Copier::<_, false>::new(OldSpace::new(old, spare), retained);
        for_each_pinned(&mut |object| _ = copier.scan_in_place(object));
        let mut rescanned: usize = roots.iter().map(|group| size_of_val(*group)).sum();
        for object in remembered.drain(..) {
            object.set_flags(flag::CLEAN);
            rescanned += copier.scan_in_place(object);
        }
        drop(copier.finish(roots));

        self.sweep(state, promoted, flag::OLD, dead);
        state.nursery.truncate(keep, &mut state.spare);
        state.promoted.nursery = keep;
        // Work that every collection repeats has to be paid for by allocation.
        let survived = state.old.position() - old_before;
        let budget = (survived * 4).min(MAX_SURVIVAL_BUDGET).max(rescanned * 2).max(self.budget.get() / 2);
        self.budget.set(budget.min(state.max_memory / 8).max(MIN_BUDGET));
        Ok(())
    }

    /// # Safety
    /// As for [`Self::collect`].
    pub(super) unsafe fn major(&self, state: &mut State, roots: &Roots<'_>, dead: &mut Vec<Companion>) -> Result<()> {
        let floor = self.floor().get();
        let size_before = state.nursery.position() + state.old.position() + self.outside.get();
        probe(state.nursery.position() + state.old.position())?;
        let State { nursery, old, spare, large, remembered, .. } = state;
        let for_each_pinned = |visit: &mut dyn FnMut(Object<'static>)| {
            // SAFETY: these are positions that the spaces have had, and pinned objects never move.
            unsafe {
                nursery.for_each(0, floor.nursery, &mut *visit);
                old.for_each(0, floor.extent.old, &mut *visit);
            }
            large[..floor.extent.large].iter().map(large_object).for_each(visit);
        };
        remembered.clear();
        let (mut survivors, mut reached) = (Space::default(), FrozenSet::default());
        for_each_pinned(&mut |object| object.set_flags(flag::MARKED | flag::OLD | flag::CLEAN));
        let mut copier = Copier::<_, true>::new(OldSpace::new(&mut survivors, spare), &mut reached);
        for_each_pinned(&mut |object| _ = copier.scan_in_place(object));
        drop(copier.finish(roots));

        self.sweep(state, Promoted::default(), flag::MARKED, dead);
        state.nursery.truncate(floor.nursery, &mut state.spare);
        state.old.truncate(floor.extent.old, &mut state.spare);
        let unmark = |object: Object<'static>| object.clear_flags(flag::MARKED);
        // SAFETY: as above.
        unsafe {
            state.nursery.for_each(0, floor.nursery, unmark);
            state.old.for_each(0, floor.extent.old, unmark);
        }
        state.large.iter().map(large_object).for_each(unmark);
        state.old.chunks.truncate(floor.extent.old.div_ceil(super::CHUNK));
        state.old.chunks.append(&mut survivors.chunks);
        state.retained.truncate(floor.extent.retained);
        reached.iter().for_each(|frozen| state.retained.insert(frozen));
        state.promoted.nursery = floor.nursery;
        state.unexamined = floor.size();
        let size = state.old.position() + floor.nursery + self.outside.get();
        // A heap that turned out to be nearly all alive is being built up, and is left alone for longer.
        state.major_at = (size * if size > size_before / 4 * 3 { 3 } else { 2 }).max(MIN_MATURE);
        Ok(())
    }

    /// Of the companions and large objects after `from`, drops those of objects that neither moved
    /// nor have the flag `stays`.
    fn sweep(&self, state: &mut State, from: Promoted, stays: u8, dead: &mut Vec<Companion>) {
        state.remembered_values = 0;
        let mut freed = 0;
        dead.extend(state.companions.extract_if(from.companions.., |companion| {
            let survives = companion.follow() || companion.object().has(stays);
            freed += if survives { 0 } else { companion.bytes() };
            !survives
        }));
        let is_dead = |block: &mut Block| forwarded(large_object(block)).is_some() || !large_object(block).has(stays);
        for block in state.large.extract_if(from.large.., is_dead) {
            freed += block.size;
            state.spare.give_large(block);
        }
        self.outside.update(|outside| outside - freed);
        let (large, companions) = (state.large.len(), state.companions.len());
        state.promoted = Promoted { large, companions, outside: self.outside.get(), ..state.promoted };
    }

    /// Copies all that `values` can reach to a frozen heap, and returns it. `others` are the only
    /// other values that are used again, and those among them that were frozen are updated too.
    ///
    /// # Safety
    /// There is no floor, and nothing else refers to an object in this heap.
    pub(crate) unsafe fn freeze(
        &self,
        values: &[Cell<Word>],
        others: &[Cell<Word>],
    ) -> Result<std::sync::Arc<super::FrozenHeap>> {
        let mut dead = Vec::new();
        let mut borrowed = self.state.borrow_mut();
        let state = &mut *borrowed;
        let keeps_others = others.iter().any(|slot| slot.get().object().is_some());
        if keeps_others {
            probe(2 * (self.volume() + state.old.position()))?;
        }
        let size = mark(values, true);
        let Some(builder) = FrozenBuilder::for_freezing(size) else {
            mark(values, false);
            return Err(Error::out_of_memory());
        };
        let mut reached = FrozenSet::default();
        Copier::<_, true>::new(&builder, &mut reached).finish(&[values]);
        let companions: Vec<_> = as_vm_allocation(|| state.companions.extract_if(.., Companion::follow).collect());
        self.outside.update(|outside| outside - companions.iter().map(Companion::bytes).sum::<usize>());
        let frozen = builder.finish(reached, companions);
        if keeps_others {
            self.pause(state);
            // SAFETY: as the caller promises. The collection follows the forwarding left above.
            let collected = as_vm_allocation(|| unsafe { self.major(state, &[others], &mut dead) });
            // Only the probe can fail, and a larger one has just succeeded.
            collected.unwrap_or_else(|_| std::alloc::handle_alloc_error(std::alloc::Layout::new::<usize>()));
            self.resume(state);
            self.ground.take();
        } else {
            drop(borrowed);
            // SAFETY: as the caller promises.
            unsafe { self.reset() };
        }
        Ok(frozen)
    }
}

/// Sets or clears the mark of every unfrozen object that `values` can reach. Returns the size that
/// their frozen copies will have.
fn mark(values: &[Cell<Word>], marked: bool) -> usize {
    let mut size = 0;
    let mut pending = smallvec::SmallVec::<[&[Cell<Word>]; 64]>::new();
    pending.push(values);
    while let Some(slots) = pending.pop() {
        for object in slots.iter().filter_map(|slot| slot.get().object()) {
            if object.is_frozen() || object.has(flag::MARKED) == marked {
                continue;
            }
            object.header().flags.update(|flags| flags ^ flag::MARKED);
            size += object.size();
            let mut children = object.values();
            if object.kind().owns_buffer() {
                let buffer = children[0].get().object().filter(|buffer| !buffer.is_frozen());
                let trimmed =
                    |buffer: Object<'_>| if object.kind() == Kind::List { object.len() } else { buffer.len() };
                size += buffer.map_or(0, |buffer| buffer.kind().size(trimmed(buffer)));
                children = object.buffered_values();
            }
            if !children.is_empty() {
                pending.push(children);
            }
        }
    }
    size
}

impl Companion {
    fn object(&self) -> Object<'static> {
        // SAFETY: a companion is dropped or updated before its object's memory is freed.
        unsafe { Object::at(self.object) }
    }

    fn bytes(&self) -> usize {
        match self.payload {
            Payload::Owner(_, bytes) => bytes,
            Payload::Sample(_) | Payload::Dropped => 0,
        }
    }

    /// If the object has moved, goes with it.
    fn follow(&mut self) -> bool {
        let Some(copy) = forwarded(self.object()).and_then(Value::object) else { return false };
        self.object = copy.address();
        if let Payload::Sample(sample) = &mut self.payload {
            contain(|| sample.moved(copy.size()));
        }
        true
    }
}
