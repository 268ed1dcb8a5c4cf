//! The copying collector. [The parent module](super) defines its terms.
//!
//! A collection copies every object that the *roots* (registers and handles) lead to, and then frees all
//! of the space that it copied from. A copied object's header is overwritten with its new address, which
//! is how a second reference finds the same copy. Three things are done in that one way:
//!
//! | | Copies | To | Leaves in place |
//! |---|---|---|---|
//! | minor collection | young objects | the end of the old space | old, pinned and large objects |
//! | major collection | young and old objects | a new old space | pinned and large objects |
//! | freezing | every object | a frozen heap | nothing |
//!
//! What stays in place may refer to what moves. So pinned and remembered objects are roots too.
//!
//! **The invariant:** between collections, an old object other than a buffer is either clean or remembered. So a
//! minor collection finds every reference to a young object without reading the rest of the old space.

use std::cell::Cell;
use std::sync::Arc;

use super::policy::{self, MIN_INTERVAL, Policy};
use super::space::{Access, Block, CHUNK, Space, Spare, tell_valgrind};
use super::{Companion, Floor, FrozenBuilder, FrozenHeap, FrozenSet, Heap, OldUntil, Payload, State};
use crate::base::{Error, FEW_WORDS, Result, SLACK, contain};
use crate::runtime::value::object::{Header, Object, flag};
use crate::runtime::value::{Kind, TextObject, Value, Word};

/// Places that hold values: registers, handles or the fields of an object. The collector rewrites each
/// one whose object has moved.
type Slots<'s> = &'s [Cell<Word>];

/// How much to collect. It has nothing to do with the depth of a stack.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Depth {
    /// What the policy says is due.
    Due,
    /// Everything above the floor, by a major collection.
    Full,
}

impl Heap {
    /// Frees what is above the floor and cannot be reached from below it or from `roots`. Fails if more
    /// is left than the memory limit allows.
    ///
    /// # Safety
    /// Every value above the floor that is used again can be reached in that way. No slot is among the roots twice.
    pub(in crate::runtime) unsafe fn collect(&self, roots: &[Slots<'_>], depth: Depth) -> Result<()> {
        let pinned = self.floor().get().size();
        let is_over_limit = |state: &State| {
            let allowance = state.account.allowance();
            self.size() > allowance.saturating_add(policy::pinned_leeway(pinned, allowance))
        };
        let mut is_major = {
            let state = &mut *self.state.borrow_mut();
            let old = state.old.position() + state.old_until.nursery + state.old_until.outside;
            state.policy.wants_major(old, pinned) || depth == Depth::Full
        };
        if !is_major {
            // SAFETY: as the caller promises. The dead companions are dropped once the heap is in order.
            drop(self.with_nursery(|state| unsafe { self.minor(state, roots) })?);
            let state = &mut *self.state.borrow_mut();
            state.account.set_size(self.size());
            let sampler_wants_major = state.tell_sampler(false);
            // Only a major collection can tell whether the heap, or the whole job, is really over its limit.
            is_major = sampler_wants_major || is_over_limit(state) || state.account.is_in_doubt();
        }
        if is_major {
            check_system_has(self.size() - self.outside.get())?;
            // SAFETY: as the caller promises.
            drop(self.with_nursery(|state| unsafe { self.major(state, roots) }));
        }

        let state = &mut *self.state.borrow_mut();
        let (size, allowance) = (self.size(), state.account.allowance());
        let kept_much =
            policy::is_worth_freeing(size.saturating_sub(pinned), size - self.outside.get(), size, allowance);
        self.floor().update(|floor| Floor { volume: self.volume(), kept_much, ..floor });
        if is_major {
            state.tell_sampler(true);
            if is_over_limit(state) {
                // The thread is about to stop, and should not take the rest of the job with it.
                return Err(state.account.over_limit());
            }
            state.account.set_alive(size.saturating_sub(policy::pinned_leeway(pinned, allowance)));
            state.account.set_size(size);
        }
        Ok(())
    }

    /// Does a minor collection, and returns the companions of the objects that have died.
    ///
    /// # Safety
    /// As for [`Self::collect`].
    unsafe fn minor(&self, state: &mut State, roots: &[Slots<'_>]) -> Result<Vec<Companion>> {
        let (floor, old_until, old_before) = (self.floor().get(), state.old_until, state.old.position());
        let nursery_kept = floor.nursery.max(old_until.nursery);
        check_system_has(state.nursery.position() - nursery_kept)?;
        let State { nursery, old, spare, large, remembered, retained, .. } = state;
        let mut rescanned: usize = roots.iter().map(|group| size_of_val(*group)).sum();

        // SAFETY: the positions are ones that the nursery has had, and pinned objects never move. All
        // that is left in place is flagged as old before anything is copied.
        let dead = unsafe {
            let pinned_large = large.get(old_until.large..floor.extent.large).unwrap_or_default();
            let for_each_young_and_pinned = |visit: &mut dyn FnMut(Object<'static>)| {
                nursery.for_each(old_until.nursery, nursery_kept, &mut *visit);
                pinned_large.iter().for_each(|block| visit(Object::at(block.start())));
            };
            for_each_young_and_pinned(&mut |object| object.set_flags(flag::OLD | flag::CLEAN));
            let mut copier = Copier::<_, ONLY_YOUNG>::new(OldSpace::new(old, spare), retained);
            for_each_young_and_pinned(&mut |object| _ = copier.copy_from_within(object));
            for object in remembered.drain(..) {
                object.set_flags(flag::CLEAN);
                rescanned += copier.copy_from_within(object);
            }
            copier.copy_from_roots(roots);

            let dead = self.sweep(state, old_until, flag::OLD);
            state.nursery.truncate(nursery_kept, &mut state.spare);
            dead
        };
        state.old_until.nursery = nursery_kept;
        let survived = state.old.position() - old_before + self.outside.get().saturating_sub(old_until.outside);
        self.interval.update(|last| state.policy.next_interval(last, survived, rescanned, state.account.allowance()));
        Ok(dead)
    }

    /// Does a major collection, and returns the companions of the objects that have died.
    ///
    /// # Safety
    /// As for [`Self::collect`].
    unsafe fn major(&self, state: &mut State, roots: &[Slots<'_>]) -> Vec<Companion> {
        let floor = self.floor().get();
        let size_before = state.nursery.position() + state.old.position() + self.outside.get();
        let (mut survivors, mut reached) = (Space::default(), FrozenSet::default());
        let State { nursery, old, spare, large, remembered, .. } = state;
        remembered.clear();

        // SAFETY: the positions are ones that the spaces have had, and pinned objects never move. They
        // are all marked before anything is copied.
        let dead = unsafe {
            let for_each_pinned = |visit: &mut dyn FnMut(Object<'static>)| {
                nursery.for_each(0, floor.nursery, &mut *visit);
                old.for_each(0, floor.extent.old, &mut *visit);
                large[..floor.extent.large].iter().for_each(|block| visit(Object::at(block.start())));
            };
            for_each_pinned(&mut |object| object.set_flags(flag::MARKED | flag::OLD | flag::CLEAN));
            let mut copier = Copier::<_, ALL_AGES>::new(OldSpace::new(&mut survivors, spare), &mut reached);
            for_each_pinned(&mut |object| _ = copier.copy_from_within(object));
            copier.copy_from_roots(roots);

            let dead = self.sweep(state, OldUntil::default(), flag::MARKED);
            let unmark = |object: Object<'static>| object.clear_flags(flag::MARKED);
            state.nursery.for_each(0, floor.nursery, unmark);
            state.old.for_each(0, floor.extent.old, unmark);
            state.large.iter().for_each(|block| unmark(Object::at(block.start())));
            state.nursery.truncate(floor.nursery, &mut state.spare);
            state.old.replace_from(floor.extent.old, survivors, &mut state.spare);
            dead
        };
        state.retained.replace_from(floor.extent.retained, &reached);
        state.old_until.nursery = floor.nursery;
        state.policy.record_major(size_before, state.old.position() + floor.nursery + self.outside.get(), floor.size());
        dead
    }

    /// Goes over the companions and large objects after `from`, to free those whose objects have neither
    /// been copied nor have the flag `stays`. Returns the dead companions.
    ///
    /// # Safety
    /// The copying is done, and the space that was copied from has not been freed yet.
    unsafe fn sweep(&self, state: &mut State, from: OldUntil, stays: u8) -> Vec<Companion> {
        // SAFETY: as the caller promises.
        unsafe {
            let is_dead = |companion: &mut Companion| !companion.follow() && !Object::at(companion.object).has(stays);
            let dead: Vec<_> = state.companions.extract_if(from.companions.., is_dead).collect();
            let mut freed: usize = dead.iter().map(Companion::bytes).sum();
            let is_unused = |object| copy_of(object).is_some() || !object.has(stays);
            for block in state.large.extract_if(from.large.., |block| is_unused(Object::at(block.start()))) {
                freed += block.size();
                state.spare.give_large(block);
            }
            self.outside.update(|outside| outside - freed);
            let (large, companions) = (state.large.len(), state.companions.len());
            state.old_until = OldUntil { large, companions, outside: self.outside.get(), ..state.old_until };
            state.remembered_values = 0;
            dead
        }
    }

    /// Copies all that `root` can reach to a frozen heap, and returns that. The `others` are the
    /// remaining roots: what they cannot reach is then freed, and any that has been frozen names the frozen copy.
    /// After an error, `root` is no longer a value.
    ///
    /// # Safety
    /// There is no floor, and nothing else refers to an object in this heap.
    pub(in crate::runtime) unsafe fn freeze(&self, root: &Cell<Word>, others: Slots<'_>) -> Result<Arc<FrozenHeap>> {
        let keeps_others = others.iter().any(|slot| slot.get().object().is_some());
        check_system_has(self.size() * if keeps_others { 2 } else { 1 })?;
        let (builder, mut reached) = (FrozenBuilder::for_freezing(self.size()), FrozenSet::default());
        // SAFETY: as the caller promises. The major collection follows the copies that freezing has made.
        unsafe {
            let (frozen, dead) = self.with_nursery(|state| {
                Copier::<_, ALL_AGES>::new(&builder, &mut reached).copy_from_roots(&[std::slice::from_ref(root)]);
                let companions: Vec<_> = state.companions.extract_if(.., |companion| companion.follow()).collect();
                let bytes = companions.iter().map(Companion::bytes).sum::<usize>();
                self.outside.update(|outside| outside - bytes);
                state.account.set_alive(0);
                let charge = state.account.charge_frozen(builder.size() + bytes);
                let frozen = builder.finish_freezing(reached, companions);
                let dead = if keeps_others { self.major(state, &[others]) } else { self.free_all(state) };
                (charge.map(|charge| frozen.paid_with(charge)), dead)
            });
            drop(dead);
            self.no_floor.take();
            self.finish_emptying();
            frozen
        }
    }

    /// Frees every object.
    ///
    /// # Safety
    /// Nothing refers to any of them, or relies on this heap to keep a frozen one alive.
    #[inline]
    pub(in crate::runtime) unsafe fn reset(&self) {
        let holds_more = |state: &State| state.old.has_chunks() || state.retained.len() + state.companions.len() != 0;
        if self.volume() != 0 || holds_more(&self.state.borrow()) {
            // SAFETY: as the caller promises.
            drop(self.with_nursery(|state| unsafe { self.free_all(state) }));
            self.finish_emptying();
        }
    }

    /// Empties every space and list, and returns all the companions.
    ///
    /// # Safety
    /// As for [`Self::reset`].
    unsafe fn free_all(&self, state: &mut State) -> Vec<Companion> {
        // SAFETY: as the caller promises.
        unsafe {
            state.nursery.truncate(0, &mut state.spare);
            state.old.replace_from(0, Space::default(), &mut state.spare);
        }
        state.large.clear();
        state.spare.release_large();
        state.remembered.clear();
        state.retained.replace_from(0, &FrozenSet::default());
        (state.remembered_values, state.old_until) = (0, OldUntil::default());
        state.policy = Policy::new(state.policy.stress);
        self.outside.set(0);
        self.interval.set(MIN_INTERVAL);
        self.no_floor.take();
        std::mem::take(&mut state.companions)
    }

    /// Reports that no garbage is left, now that the dead companions have been dropped.
    fn finish_emptying(&self) {
        let state = &mut *self.state.borrow_mut();
        state.account.set_alive(self.size());
        state.tell_sampler(true);
    }
}

impl State {
    /// Tells the sampler of a collection, and says whether it asks for a major one.
    fn tell_sampler(&mut self, was_major: bool) -> bool {
        self.sampler.as_mut().and_then(|sampler| contain(|| sampler.collected(was_major))) == Some(true)
    }
}

impl Companion {
    fn bytes(&self) -> usize {
        if let Some(Payload::Owned(_, bytes)) = self.payload { bytes } else { 0 }
    }

    /// If the object has been copied, goes with the copy, and says so.
    ///
    /// # Safety
    /// The object's memory has not been freed.
    unsafe fn follow(&mut self) -> bool {
        // SAFETY: as the caller promises.
        let Some(copy) = copy_of(unsafe { Object::at(self.object) }) else { return false };
        self.object = copy.address();
        if let Some(Payload::Sample(sample)) = &mut self.payload {
            contain(|| sample.moved(copy.size()));
        }
        true
    }
}

/// Checks that the system has `bytes` for the copies. Once objects are half moved, failing is not possible.
fn check_system_has(bytes: usize) -> Result<()> {
    const TAKEN_FOR_GRANTED: usize = 8 << 20;
    let has_them = bytes < TAKEN_FOR_GRANTED || std::hint::black_box(Block::new(bytes)).is_some();
    if has_them { Ok(()) } else { Err(Error::out_of_memory()) }
}

/// Ends the process, when the system has not the memory that [`check_system_has`] found.
pub(super) fn out_of_memory_while_copying() -> ! {
    std::alloc::handle_alloc_error(std::alloc::Layout::new::<[u8; CHUNK]>())
}

/// Where the copies go.
pub(super) trait Destination {
    /// Whether the copies are frozen, in which case large objects are copied too.
    const FREEZES: bool;

    /// Takes `size` bytes. Returns their address, and the header of a copy there, given the original's.
    fn place(&mut self, size: usize, header: usize) -> (usize, usize);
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
        tell_valgrind(Access::Uninitialised, cursor, end - cursor);
        OldSpace { space, spare, cursor, end }
    }

    fn record_end(&mut self) {
        // SAFETY: the copier has filled all that `place` has given.
        unsafe { self.space.set_end(self.cursor) };
    }

    #[cold]
    fn add_chunk(&mut self) {
        self.record_end();
        self.space.add_chunk(self.spare).unwrap_or_else(|| out_of_memory_while_copying());
        (self.cursor, self.end) = self.space.room();
    }
}

impl Drop for OldSpace<'_> {
    fn drop(&mut self) {
        self.record_end();
    }
}

impl Destination for OldSpace<'_> {
    const FREEZES: bool = false;

    #[inline(always)]
    fn place(&mut self, size: usize, header: usize) -> (usize, usize) {
        if self.cursor + size > self.end {
            self.add_chunk();
        }
        self.cursor += size;
        (self.cursor - size, header | Header::bits(flag::OLD | flag::CLEAN, 0))
    }
}

/// The copy of `object`, if one has been made.
#[inline(always)]
fn copy_of(object: Object<'static>) -> Option<Object<'static>> {
    // SAFETY: the first word is a header, which is even, or else the copy's value, which is odd.
    unsafe {
        let word = object.field::<usize>(0).read();
        (word & 1 != 0).then(|| Object::assume(Value::from_bits(word)))
    }
}

/// The two values of a [`Copier`]'s `COPIES_OLD`.
const ONLY_YOUNG: bool = false;
const ALL_AGES: bool = true;

/// Copies all that some roots lead to. If `COPIES_OLD`, that includes old objects, and it also notes
/// the frozen heaps that it reaches.
///
/// It goes depth first, so an object ends up beside what it holds, and one that holds nothing is looked
/// at only once.
struct Copier<'r, D, const COPIES_OLD: bool> {
    to: D,
    /// The slots that are left in each object on the way to the one being visited.
    pending: Vec<Slots<'r>>,
    /// When `pending` is full, further copies wait in a list. This is the original of the last one, and
    /// its second word, which is no longer needed, names the original of the one before.
    deferred: Option<Object<'static>>,
    reached: &'r mut FrozenSet,
}

impl<'r, D: Destination, const COPIES_OLD: bool> Copier<'r, D, COPIES_OLD> {
    /// The most entries in `pending`, which no memory limit counts.
    const MAX_PENDING: usize = 1 << 10;

    /// Most of a collection is spent waiting for objects to come into the cache, so each is asked for this many slots early.
    const LOOKAHEAD: usize = 8;

    /// The flag of an object that is known to survive where it is.
    const STAYS: u8 = match (D::FREEZES, COPIES_OLD) {
        (true, _) => 0,
        (false, true) => flag::MARKED,
        (false, false) => flag::OLD,
    };
    /// The flags of an object that is not to be copied.
    const IMMOVABLE: u8 = flag::FROZEN | Self::STAYS | if D::FREEZES { 0 } else { flag::LARGE };

    /// # Safety
    /// Every pinned object has the flag `STAYS`, and the caller gives the copier every root.
    unsafe fn new(to: D, reached: &'r mut FrozenSet) -> Self {
        Copier { to, pending: Vec::new(), deferred: None, reached }
    }

    /// Copies all that `roots` lead to, and ends the copying.
    fn copy_from_roots(mut self, roots: &[Slots<'r>]) {
        roots.iter().for_each(|group| self.visit_all(group));
    }

    /// Treats an object that stays in place as a root. Returns how many bytes of slots that has.
    fn copy_from_within(&mut self, object: Object<'static>) -> usize {
        let slots = self.open(object, object.kind());
        if !slots.is_empty() {
            self.visit_all(slots);
        }
        object.reference_count() * size_of::<Word>()
    }

    #[inline(never)]
    fn visit_all(&mut self, mut slots: Slots<'r>) {
        loop {
            while let [slot, rest @ ..] = slots {
                let original = slot.get();
                rest.get(Self::LOOKAHEAD - 1).into_iter().for_each(prefetch);
                slots = match self.visit(slot) {
                    [] => rest,
                    inner if rest.is_empty() => Self::prefetched(inner),
                    _ if self.pending.len() >= Self::MAX_PENDING && self.defer(original) => rest,
                    inner => {
                        self.pending.push(rest);
                        Self::prefetched(inner)
                    }
                };
            }
            let Some(rest) = self.pending.pop().or_else(|| self.take_deferred()) else { return };
            slots = rest;
        }
    }

    /// `slots`, whose first few have been asked for.
    #[inline(always)]
    fn prefetched(slots: Slots<'r>) -> Slots<'r> {
        slots.iter().take(Self::LOOKAHEAD).skip(1).for_each(prefetch);
        slots
    }

    /// Makes `slot` name its object's new place. If the object is met for the first time, returns the slots in it.
    #[inline(always)]
    fn visit(&mut self, slot: &Cell<Word>) -> Slots<'r> {
        let Some(object) = slot.get().object() else { return &[] };
        if let Some(copy) = copy_of(object) {
            // In the collection after a freeze, the copy is in a heap that has yet to be noted.
            if COPIES_OLD && !D::FREEZES && copy.is_frozen() {
                self.reached.insert_heap_of(copy);
            }
            slot.set(copy.value());
        } else if !object.has(Self::IMMOVABLE) {
            let kind = object.kind();
            // Strings are the commonest by far, and with a known kind the size needs no table.
            if kind == Kind::String {
                slot.set(self.copy(object, Kind::String, object.len()).value());
                return &[];
            }
            let copy = self.copy(object, kind, object.len());
            slot.set(copy.value());
            return self.open(copy, kind);
        } else if object.is_frozen() {
            if COPIES_OLD {
                self.reached.insert_heap_of(object);
            }
        } else if !object.has(Self::STAYS) {
            // SAFETY: a large object survives where it is, and what it holds is about to be made old too.
            unsafe { object.set_flags(Self::STAYS | flag::OLD | flag::CLEAN) };
            return self.open(object, object.kind());
        }
        &[]
    }

    /// The slots to visit in an object that is where it will stay. Its buffer, if it has one, is copied first.
    #[inline(always)]
    fn open(&mut self, object: Object<'static>, kind: Kind) -> Slots<'r> {
        if COPIES_OLD && let Some(function) = object.value().as_function() {
            self.reached.insert_owner_of(function);
        }
        // SAFETY: `visit` only replaces a value by its copy.
        unsafe {
            if !kind.owns_buffer() {
                return object.own_slots();
            }
            self.visit_buffer(object, kind);
            without_leading_numbers(object.slots())
        }
    }

    /// Copies the buffer of a list, a dict or a set. It ends up next to its owner, and a list's loses its spare room.
    ///
    /// # Safety
    /// `owner` is one of those.
    #[inline(always)]
    unsafe fn visit_buffer(&mut self, owner: Object<'static>, kind: Kind) {
        // SAFETY: a buffer has one owner, so it has not been copied yet. If it is frozen, it is static.
        unsafe {
            let buffer = owner.buffer();
            if !buffer.has(Self::IMMOVABLE) {
                let len = if kind == Kind::List { owner.len() } else { buffer.len() };
                // Every kind of buffer has the size of a list's, and a copy keeps its own kind.
                owner.buffer_slot().set(self.copy(buffer, Kind::ListBuffer, len).value());
            } else if !buffer.is_frozen() {
                buffer.set_flags(Self::STAYS | flag::OLD);
            }
        }
    }

    /// Copies an object that has the layout of `kind`, and gives it the length `len`, which is no greater.
    #[inline(always)]
    fn copy(&mut self, object: Object<'static>, kind: Kind, len: usize) -> Object<'static> {
        let size = kind.size(len);
        // SAFETY: the destination has room for `size` bytes, every block has slack after its end, and
        // the original is not looked at again but for the value that replaces its header.
        unsafe {
            // Frozen text is never written, so it is hashed now. A string whose bytes are the start of another
            // object's can be read even if that has been copied already, since only its header has changed.
            let hash = TextObject::of(object).filter(|_| D::FREEZES).map(TextObject::hash_without_keeping);
            let (address, header) = self.to.place(size, Header::with_len(*object.get(0), len));
            let (from, copy) = (object.field::<u8>(0), Object::at(address));
            if size <= SLACK {
                copy.field::<u8>(0).copy_from(from, SLACK);
            } else {
                copy.field::<u8>(0).copy_from_nonoverlapping(from, size);
            }
            // The header is written whole and after the copy, or the next read of it would stall.
            copy.init(0, header);
            hash.into_iter().for_each(|hash| copy.init(size_of::<Header>(), hash));
            object.init(0, copy);
            copy
        }
    }

    /// Puts an object that has just been copied on the `deferred` list, and says whether it did. A large object
    /// has no original to hold the link, so it goes in `pending` anyway, where its entry is nothing beside its size.
    #[cold]
    fn defer(&mut self, original: Word) -> bool {
        let Some(original) = original.object().filter(|&original| copy_of(original).is_some()) else { return false };
        // SAFETY: an object with slots has a second word, and only its first is read again.
        unsafe { original.init(size_of::<Header>(), self.deferred.replace(original)) };
        true
    }

    #[inline(always)]
    fn take_deferred(&mut self) -> Option<Slots<'r>> {
        let original = self.deferred?;
        // SAFETY: `defer` has written the link, and `visit` only replaces a value by its copy.
        unsafe {
            self.deferred = *original.get(size_of::<Header>());
            Some(copy_of(original)?.slots())
        }
    }
}

/// Starts to bring the object in `slot` into the cache, with what was made just before it, which is often a short list's buffer.
#[inline(always)]
fn prefetch(slot: &Cell<Word>) {
    // Asking for a word that is no address would cost a walk of the page tables.
    let address =
        std::hint::select_unpredictable(slot.get().object().is_some(), slot.get().bits(), slot.as_ptr().addr());
    for address in [address, address - Kind::ListBuffer.size(FEW_WORDS)] {
        #[cfg(all(target_arch = "x86_64", not(miri)))]
        // SAFETY: a prefetch changes nothing, and cannot fault.
        unsafe {
            std::arch::asm!("prefetcht0 [{}]", in(reg) address, options(nomem, nostack, preserves_flags));
        }
        #[cfg(all(target_arch = "aarch64", not(miri)))]
        // SAFETY: a prefetch changes nothing, and cannot fault.
        unsafe {
            std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nomem, nostack, preserves_flags));
        }
        _ = address;
    }
}

/// Passes quickly over a start of `slots` that has no objects in it, as in a long list of numbers.
#[inline(always)]
fn without_leading_numbers(mut slots: Slots<'_>) -> Slots<'_> {
    while let Some((run, rest)) = slots.split_first_chunk::<16>()
        && !Value::any_is_object(run)
    {
        slots = rest;
    }
    slots
}
