//! The copying collector. Minor collection, major collection and freezing are the same traversal,
//! and differ in what stays in place and where the rest goes. It is depth first, with a stack of its
//! own, so an object ends up beside what it holds, and one that holds nothing is looked at only once.

use std::cell::Cell;

use super::space::{Block, SLACK, Space, Spare};
use super::{Companion, FrozenBuilder, FrozenSet, Heap, MIN_BUDGET, MIN_MATURE, Payload, Promoted, State};
use crate::base::{Error, Result, as_vm_allocation, contain};
use crate::runtime::value::object::{Header, Object, flag};
use crate::runtime::{Kind, Value, Word};

/// The most that a high rate of survival enlarges the nursery to.
const MAX_SURVIVAL_BUDGET: usize = 8 << 20;
/// Below this size, a collection is not preceded by a check that the system has the memory for it.
const MIN_PROBED: usize = 8 << 20;

/// The most entries in a traversal's stack, which no limit on memory counts.
const MAX_PENDING: usize = 1 << 10;

/// Groups of slots, all different, that hold the values in use above the floor.
pub(crate) type Roots<'r> = [&'r [Cell<Word>]];

type Slots<'s> = &'s [Cell<Word>];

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
    /// Whether the copies are frozen, in which case large objects are copied too.
    const FREEZES: bool;

    /// The address of `size` free bytes, after those given before.
    fn reserve(&mut self, size: usize) -> usize;

    /// The header of the copy that has just been given room at `address`, from the original's.
    fn header(&self, original: usize, address: usize) -> usize;
}

/// The end of an old space.
struct OldSpace<'s> {
    space: &'s mut Space,
    spare: &'s mut Spare,
    cursor: usize,
    end: usize,
}

impl<'s> OldSpace<'s> {
    fn new(space: &'s mut Space, spare: &'s mut Spare) -> Self {
        let (cursor, end) = space.room();
        OldSpace { space, spare, cursor, end }
    }

    #[cold]
    fn add_chunk(&mut self) {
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
    const FREEZES: bool = false;

    #[inline(always)]
    fn reserve(&mut self, size: usize) -> usize {
        if self.cursor + size > self.end {
            self.add_chunk();
        }
        self.cursor += size;
        self.cursor - size
    }

    #[inline(always)]
    fn header(&self, original: usize, _: usize) -> usize {
        original | Header::bits(flag::OLD | flag::CLEAN, 0)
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
    /// What is left of each object on the way to the one being visited.
    pending: Vec<Slots<'r>>,
    /// The last object whose copy was too deep to visit. Its second word, which is dead, names the one before.
    deferred: Option<Object<'static>>,
    reached: &'r mut FrozenSet,
}

impl<'r, D: Destination, const FULL: bool> Copier<'r, D, FULL> {
    /// The flag of an object that is known to survive where it is.
    const STAYS: u8 = match (D::FREEZES, FULL) {
        (true, _) => 0,
        (false, true) => flag::MARKED,
        (false, false) => flag::OLD,
    };

    pub(super) fn new(to: D, reached: &'r mut FrozenSet) -> Self {
        Copier { to, pending: Vec::new(), deferred: None, reached }
    }

    /// Updates `slot`. If its object is reached for the first time, returns the slots in that.
    #[inline(always)]
    fn visit(&mut self, slot: &Cell<Word>) -> Slots<'r> {
        let Some(object) = slot.get().object() else { return &[] };
        if let Some(copy) = forwarded(object) {
            // In the collection after a freeze, the copy is in a heap that has yet to be noted.
            if FULL && !D::FREEZES {
                copy.object().filter(|copy| copy.is_frozen()).inspect(|&copy| self.reached.insert_heap_of(copy));
            }
            slot.set(copy);
        } else if !object.has(flag::FROZEN | Self::STAYS | if D::FREEZES { 0 } else { flag::LARGE }) {
            let kind = object.kind();
            if kind == Kind::String {
                slot.set(self.copy(object, Kind::String, object.len()).value());
                return &[];
            }
            let copy = self.copy(object, kind, object.len());
            slot.set(copy.value());
            return self.open(copy, kind);
        } else if object.is_frozen() {
            if FULL {
                self.reached.insert_heap_of(object);
            }
        } else if !object.has(Self::STAYS) {
            object.set_flags(Self::STAYS | flag::OLD | flag::CLEAN);
            return self.open(object, object.kind());
        }
        &[]
    }

    /// The slots of an object that is where it will stay.
    #[inline(always)]
    fn open(&mut self, object: Object<'static>, kind: Kind) -> Slots<'r> {
        if kind.owns_buffer() {
            self.visit_buffer(object);
            return past_scalars(object.buffered_values());
        }
        if FULL && let Some(function) = object.value().as_function() {
            self.reached.insert_owner_of(function.code());
        }
        object.values()
    }

    /// Moves a list's or table's buffer, which is thus next to it.
    #[inline(always)]
    fn visit_buffer(&mut self, owner: Object<'static>) {
        let slot = owner.buffer_slot();
        // A buffer has one owner, so it has not been forwarded; and it is static if it is frozen.
        let Some(buffer) = slot.get().object().filter(|buffer| !buffer.has(flag::FROZEN | Self::STAYS)) else { return };
        if buffer.has(flag::LARGE) && !D::FREEZES {
            return buffer.set_flags(Self::STAYS | flag::OLD);
        }
        let len = if owner.kind() == Kind::List { owner.len() } else { buffer.len() };
        slot.set(self.copy(buffer, Kind::ListBuffer, len).value());
    }

    /// Moves an object that has the layout of `kind`, and gives it the length `len`, which is no greater.
    #[inline(always)]
    fn copy(&mut self, object: Object<'static>, kind: Kind, len: usize) -> Object<'static> {
        let size = kind.size(len);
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
            // Nothing is written in part, or before the copy: the next wider read would wait for it.
            copy.init(0, self.to.header(Header::with_len(*object.get(0), len), copy.address()));
            // A prefix may be read through its old buffer, of which copying overwrites only the header.
            if D::FREEZES && kind.has_hash() {
                copy.init(8, object.known_or_new_hash());
            }
            object.init(0, copy.value());
            copy
        }
    }

    /// Copies all that `slots` can reach.
    #[inline(never)]
    fn visit_all(&mut self, mut slots: Slots<'r>) {
        loop {
            while let [slot, rest @ ..] = slots {
                let original = slot.get();
                slots = match self.visit(slot) {
                    [] => rest,
                    inner if rest.is_empty() => inner,
                    _ if self.pending.len() >= MAX_PENDING && self.defer(original) => rest,
                    inner => {
                        self.pending.push(rest);
                        inner
                    }
                };
            }
            let Some(rest) = self.pending.pop().or_else(|| self.take_deferred()) else { return };
            slots = rest;
        }
    }

    /// Leaves the slots of an object for later, if it has just been copied. One that stays in place
    /// is so large that its entry in `pending` is nothing beside it.
    #[cold]
    fn defer(&mut self, original: Word) -> bool {
        let Some(original) = original.object().filter(|&original| forwarded(original).is_some()) else { return false };
        // SAFETY: an object with slots has a second word, and only its first is read again.
        unsafe { original.init(8, self.deferred.replace(original)) };
        true
    }

    #[inline(always)]
    fn take_deferred(&mut self) -> Option<Slots<'r>> {
        let original = self.deferred?;
        // SAFETY: `defer` has written it.
        self.deferred = unsafe { *original.get(8) };
        forwarded(original)?.object().map(Object::slots)
    }

    /// Treats an object that stays in place as a root, and returns how many bytes that took reading.
    fn scan_in_place(&mut self, object: Object<'static>) -> usize {
        let slots = self.open(object, object.kind());
        if !slots.is_empty() {
            self.visit_all(slots);
        }
        size_of_val(object.slots())
    }

    /// Copies all that `roots` can reach.
    pub(super) fn finish(mut self, roots: &Roots<'r>) -> D {
        roots.iter().for_each(|group| self.visit_all(group));
        self.to
    }
}

/// `slots` without some at the start that name no object, as in a long list of numbers.
#[inline(always)]
fn past_scalars(mut slots: Slots<'_>) -> Slots<'_> {
    while let Some((run, rest)) = slots.split_first_chunk::<16>()
        && !Value::any_is_object(run)
    {
        slots = rest;
    }
    slots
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
        let allowed = state
            .account
            .allowance()
            .saturating_add(self.floor().get().size().min((state.account.allowance() / 2).max(2 * MIN_BUDGET)));
        let over = |state: &State| state.nursery.position() + state.old.position() + self.outside.get() > allowed;
        let stressed = state.stress.as_mut().is_some_and(|count| std::mem::replace(count, *count + 1) % 4 == 3);
        let mut result = Ok(());
        // If the last major collection fell in a callback, it put off the next without freeing much.
        let owed = state.unexamined.saturating_sub(self.floor().get().size()) > state.major_at / 4;
        let full = depth == Depth::Full || mature > state.major_at || owed || state.account.is_in_doubt() || stressed;
        if !full {
            // SAFETY: as the caller promises.
            result = unsafe { self.minor(state, roots, &mut dead) };
        }
        if result.is_ok() && (full || over(state)) {
            // SAFETY: as the caller promises.
            result = unsafe { self.major(state, roots, &mut dead) };
        }
        if result.is_ok() && over(state) {
            result = Err(state.account.over_limit());
        }
        self.resume(state);
        let small = state.nursery.position() + state.old.position();
        let size = small + self.outside.get();
        if full {
            state.account.set_alive(size - self.floor().get().size().min(size))
        }
        state.account.set_size(size);
        let kept = size.saturating_sub(self.floor().get().size());
        let kept_much = kept > MIN_BUDGET / 16 && (kept > small / 16 || size > state.account.allowance() / 2);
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
        let survived = state.old.position() - old_before + self.outside.get().saturating_sub(promoted.outside);
        // Survivors that turn out to die soon after are worth a larger nursery than those that have to be copied anyway.
        let budget = (survived * if state.is_building { 4 } else { 16 })
            .min(MAX_SURVIVAL_BUDGET)
            .max(rescanned * 2)
            .max(self.budget.get() / 2);
        self.budget.set(budget.min(state.account.allowance() / 8).max(MIN_BUDGET));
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
        state.is_building = size > size_before / 4 * 3;
        // A heap that is being built up is left alone for longer.
        state.major_at = (size * if state.is_building { 3 } else { 2 }).max(MIN_MATURE);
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
        let size = as_vm_allocation(|| mark(values, true));
        let Some(builder) = FrozenBuilder::for_freezing(size) else {
            mark(values, false);
            return Err(Error::out_of_memory());
        };
        let mut reached = FrozenSet::default();
        as_vm_allocation(|| Copier::<_, true>::new(&builder, &mut reached).finish(&[values]));
        let companions: Vec<_> = as_vm_allocation(|| state.companions.extract_if(.., Companion::follow).collect());
        self.outside.update(|outside| outside - companions.iter().map(Companion::bytes).sum::<usize>());
        let bytes = size + companions.iter().map(Companion::bytes).sum::<usize>();
        state.account.set_alive(0);
        let frozen = builder.finish(reached, companions);
        if keeps_others {
            self.pause(state);
            // SAFETY: as the caller promises. The collection follows the forwarding left above.
            let collected = as_vm_allocation(|| unsafe { self.major(state, &[others], &mut dead) });
            // Only the probe can fail, and a larger one has just succeeded.
            collected.unwrap_or_else(|_| std::alloc::handle_alloc_error(std::alloc::Layout::new::<usize>()));
            self.resume(state);
            self.ground.take();
            drop(borrowed);
        } else {
            drop(borrowed);
            // SAFETY: as the caller promises.
            unsafe { self.reset() };
        }
        frozen.pay(self.state.borrow().account.charge_frozen(bytes)?);
        Ok(frozen)
    }
}

/// Sets or clears the mark of every unfrozen object that `values` can reach. Returns the size that
/// their frozen copies will have.
fn mark(mut slots: Slots<'_>, marked: bool) -> usize {
    let (mut size, mut pending) = (0, Vec::new());
    loop {
        while let [slot, rest @ ..] = slots {
            slots = rest;
            let Some(object) = slot.get().object() else { continue };
            if object.is_frozen() || object.has(flag::MARKED) == marked {
                continue;
            }
            object.header().flags.update(|flags| flags ^ flag::MARKED);
            let inner = if object.kind() == Kind::String {
                size += Kind::String.size(object.len());
                continue;
            } else if object.kind().owns_buffer() {
                let buffer = object.buffer_slot().get().object().filter(|buffer| !buffer.is_frozen());
                let trimmed =
                    |buffer: Object<'_>| if object.kind() == Kind::List { object.len() } else { buffer.len() };
                size += buffer.map_or(0, |buffer| Kind::ListBuffer.size(trimmed(buffer)));
                object.buffered_values()
            } else {
                object.values()
            };
            size += object.size();
            if !rest.is_empty() {
                pending.push(rest);
            }
            slots = inner;
        }
        let Some(rest) = pending.pop() else { return size };
        slots = rest;
    }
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
