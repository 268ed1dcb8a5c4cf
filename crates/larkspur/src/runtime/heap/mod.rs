//! A thread's heap, and how objects are allocated in it.
//!
//! | Term | Meaning |
//! |---|---|
//! | space | A list of equal *chunks* of memory, filled with objects one after another. A heap has two: the nursery and the old space. |
//! | nursery | The space where objects are born. It is kept small enough to stay in the processor's cache. |
//! | young, old | An object is young until it has survived a collection. One that could not be moved becomes old where it is, even in the nursery. |
//! | minor collection | Copies the young survivors to the old space, and takes every old object for alive. |
//! | major collection | Copies all that is alive, young or old, to a new old space. |
//! | large | An object of more than [`MAX_SMALL`] bytes, which has a block of memory to itself. It is never copied, except to be frozen. |
//! | clean, remembered | An old object is clean if it holds no young value. Otherwise it is on the list of remembered objects, which a minor collection reads. A buffer is neither, since it is read only through its owner. |
//! | buffer | The second object of a list, a dict or a set, in which that keeps its elements. |
//! | safepoint | A moment between two instructions, at which every value in use is in one of the VM's registers or in a handle, so that a collection can find and update it. |
//! | handle | A place outside the registers, in which the host keeps a value alive. |
//! | floor, pinned | A *callback* is a call from Rust into Starlark. It *raises a floor*: it notes where each space and list ends. All that is below the floor is pinned: it stays alive and in place until the call returns. |
//! | companion | Something outside the heap, such as a host's Rust value, that is dropped when its object dies. |
//! | outside | The bytes in large objects and in companions, which are in neither space. |
//! | retained | The frozen heaps that this one keeps alive, because its values may refer to them. |
//! | extent | Where the old space and the lists of large objects and retained heaps end. |
//! | volume | The bytes in the nursery, in large objects and in companions. Allocating raises it, and collecting lowers it. |
//! | interval | The volume that may be added between one collection and the next. |
//! | allowance | The most bytes that may be alive in this heap: the memory limit of the *job* (a main file with all that it loads), less what the rest of the job holds. |
//! | sampler | A memory profiler's hook, which is told of one allocation in every so many bytes. |
//! | stress | A mode for tests, in which every safepoint collects and freed memory is overwritten. |
//!
//! **The invariant:** a value that Rust code holds never moves or dies. Allocating never collects: it only
//! asks for a safepoint. And the only safepoints that can come while Rust code holds a value are in a
//! callback, above a floor. So Rust code never has to tell the collector what it holds.
//!
//! [`collect`] copies, [`policy`] says when, and [`frozen`] has the heaps that threads share.
//!
//! The lists that a heap keeps grow at moments that no line of a script is to blame for. So they count
//! as the VM's own allocations, which memory profiles leave out.

#[allow(unsafe_code)]
mod collect;
#[allow(unsafe_code)]
mod frozen;
mod policy;
#[allow(unsafe_code)]
mod space;

use std::cell::{Cell, RefCell};
use std::num::NonZero;
use std::sync::Arc;

pub(crate) use self::collect::Depth;
use self::frozen::FrozenSet;
pub(crate) use self::frozen::{FrozenBuilder, FrozenHeap};
use self::policy::{MIN_INTERVAL, Policy};
pub(super) use self::space::Block;
use self::space::{Access, CHUNK, Space, Spare, tell_valgrind};
use super::observer::{AllocationSampler, Sample};
use super::value::object::{Header, Object, flag};
use super::value::{Brand, Kind, MAX_LEN};
use crate::base::{Error, Filler, HeapAccount, Result, SLACK, as_vm_allocation, contain};

/// The largest object that goes in a chunk.
const MAX_SMALL: usize = 8 << 10;
/// Under stress, the most that is allocated without asking for a safepoint.
const STRESS_ROOM: usize = 256;
/// The `limit` of a heap in which nothing may be allocated, because its newest object is being filled.
const CLOSED: usize = 1;

pub(crate) struct Heap {
    /// The address of the nursery's free part.
    cursor: Cell<usize>,
    /// The address at which allocating has to take the slow path: the end of the chunk or the next
    /// sample, whichever comes first. It has nothing to do with the memory limit.
    limit: Cell<usize>,
    wants_safepoint: Cell<bool>,
    /// Added to `cursor`, gives its position in the nursery, as [`Space`] counts that.
    cursor_to_position: Cell<usize>,
    /// Bytes in large objects and in companions.
    outside: Cell<usize>,
    /// The volume that may be allocated between collections.
    interval: Cell<usize>,
    /// The innermost callback's floor, which is on the native stack, or null if there is none.
    floor: Cell<*const Cell<Floor>>,
    /// Stands for the floor when there is no callback. It pins nothing.
    no_floor: Cell<Floor>,
    /// A copy of what `state` says, since every callback needs it.
    extent: Cell<Extent>,
    /// How many identity hashes have been given out.
    serial: Cell<u64>,
    state: RefCell<State>,
}

/// What only the slow paths use.
struct State {
    nursery: Space,
    old: Space,
    spare: Spare,
    large: Vec<Block>,
    companions: Vec<Companion>,
    remembered: Vec<Object<'static>>,
    /// About how many values the remembered objects hold.
    remembered_values: usize,
    /// The frozen heaps that this heap's objects and the thread's registers may refer to.
    retained: FrozenSet,
    old_until: OldUntil,
    policy: Policy,
    /// Where the heap reports its size to the job's budget.
    account: HeapAccount,
    sampler: Option<Box<dyn AllocationSampler>>,
    /// Bytes from `limit` to the next sample.
    until_sample: usize,
    /// Whether the sampler has asked for the next safepoint to collect.
    sampler_wants_collection: bool,
}

/// Where the old part of each of a heap's lists ends, and the young part starts. The nursery has an old
/// part too: what was pinned there during a collection.
#[derive(Clone, Copy, Default)]
struct OldUntil {
    nursery: usize,
    large: usize,
    companions: usize,
    outside: usize,
}

/// Where the old space and the lists of large objects and retained heaps end. Only the slow paths add to those.
#[derive(Clone, Copy, Default)]
struct Extent {
    old: usize,
    large: usize,
    retained: usize,
}

/// What existed when Rust code called back into Starlark, given as the place where each space and list ended.
#[derive(Clone, Copy, Default)]
struct Floor {
    nursery: usize,
    outside: usize,
    extent: Extent,
    /// The number of the first register that is not pinned.
    registers: usize,
    /// The heap's volume when the callback began, or when it last collected.
    volume: usize,
    /// Whether the callback's latest collection left many of its own objects alive. If so it ends with a major
    /// collection, or its caller's next callback would pin them, though most will be garbage by then.
    kept_much: bool,
}

impl Floor {
    /// The bytes that are pinned.
    fn size(self) -> usize {
        self.nursery + self.outside + self.extent.old
    }
}

/// Something that is dropped when its object dies.
struct Companion {
    object: usize,
    payload: Option<Payload>,
}

enum Payload {
    /// The Rust value that the object points to, and its size.
    Owned(#[expect(dead_code, reason = "held only to be dropped")] Arc<dyn Send + Sync>, usize),
    Sample(Box<dyn Sample>),
}

impl Drop for Companion {
    fn drop(&mut self) {
        contain(|| self.payload = None);
    }
}

/// The part of a heap from which small objects can be taken with no check but one, and no safepoint.
#[derive(Clone, Copy)]
pub(crate) struct Nursery<'a>(&'a Heap, Brand<'a>);

#[allow(unsafe_code)]
impl<'a> Nursery<'a> {
    /// # Safety
    /// `'a` is the lifetime of a context of this heap's thread.
    #[inline(always)]
    pub(super) unsafe fn of(heap: &'a Heap) -> Self {
        Nursery(heap, std::marker::PhantomData)
    }

    /// The address of the next object, if there is room for `size` bytes there.
    #[inline(always)]
    pub(super) fn peek(self, size: usize) -> Option<NonZero<usize>> {
        // Asking for at least a byte refuses a heap with no chunk, whose cursor and limit are both 0.
        if self.0.cursor.get() + size.max(1) > self.0.limit.get() {
            std::hint::cold_path();
            return None;
        }
        // SAFETY: only a heap with no chunk has no cursor, and that has no room.
        Some(unsafe { NonZero::new_unchecked(self.0.cursor.get()) })
    }

    /// Takes `size` bytes if there is room, and returns their address.
    ///
    /// # Safety
    /// The caller fills them with small objects before anything else can look at the heap.
    #[inline(always)]
    pub(super) unsafe fn take(self, size: usize) -> Option<NonZero<usize>> {
        let start = self.peek(size)?;
        self.0.cursor.set(start.get() + size);
        Some(start)
    }

    /// Runs `body`, during which allocating or collecting panics.
    #[inline(always)]
    pub(super) fn without_allocating<R>(self, body: impl FnOnce() -> R) -> R {
        struct Reopen<'h>(&'h Cell<usize>, usize);
        impl Drop for Reopen<'_> {
            #[inline(always)]
            fn drop(&mut self) {
                self.0.set(self.1);
            }
        }
        let _reopen = Reopen(&self.0.limit, self.0.limit.replace(CLOSED));
        body()
    }
}

/// Allocating.
#[allow(unsafe_code)]
impl Heap {
    pub(super) fn new(account: HeapAccount) -> Self {
        let state = State {
            nursery: Space::default(),
            old: Space::default(),
            spare: Spare::default(),
            large: Vec::new(),
            companions: Vec::new(),
            remembered: Vec::new(),
            remembered_values: 0,
            retained: FrozenSet::default(),
            old_until: OldUntil::default(),
            policy: Policy::new(None),
            account,
            sampler: None,
            until_sample: usize::MAX,
            sampler_wants_collection: false,
        };
        Heap {
            cursor: Cell::new(0),
            limit: Cell::new(0),
            wants_safepoint: Cell::new(false),
            cursor_to_position: Cell::new(0),
            outside: Cell::new(0),
            interval: Cell::new(MIN_INTERVAL),
            floor: Cell::default(),
            no_floor: Cell::default(),
            extent: Cell::default(),
            serial: Cell::new(0),
            state: RefCell::new(state),
        }
    }

    /// Makes room for an object and writes its header. `type_name` is for errors and samples.
    ///
    /// # Safety
    /// `'a` is the lifetime of a context of this heap's thread, and the caller fills in the rest before
    /// anything else can look at the heap.
    #[inline(always)]
    pub(super) unsafe fn allocate<'a>(&'a self, kind: Kind, len: usize, type_name: &str) -> Result<Object<'a>> {
        // SAFETY: as the caller promises.
        unsafe {
            if len <= kind.max_len(MAX_SMALL)
                && let Some(start) = Nursery::of(self).take(kind.size(len))
            {
                return Ok(Object::create(start.get(), Header::word(kind, 0, len)));
            }
            // Were this result handed on as it is, the optimiser would merge it with the one above, and then test
            // that for an error too.
            Ok(Object::at(self.allocate_slowly(kind, len, type_name)?))
        }
    }

    /// Returns the object's address.
    ///
    /// # Safety
    /// As for [`Self::allocate`].
    #[cold]
    #[inline(never)]
    unsafe fn allocate_slowly(&self, kind: Kind, len: usize, type_name: &str) -> Result<usize> {
        if len > MAX_LEN {
            return Err(Error::too_large(type_name));
        }
        self.with_nursery(|state| {
            let size = kind.size(len);
            // SAFETY: `place` finds free memory of this size, and the caller fills it.
            let object = unsafe {
                let (start, flags) = as_vm_allocation(|| self.place(state, size))?;
                Object::create(start, Header::word(kind, flags, len))
            };
            self.sample(state, object.address(), size, type_name);
            Ok(object.address())
        })
    }

    /// Takes room for `size` bytes. Returns the address, and the flags that an object there has.
    ///
    /// # Safety
    /// The caller puts an object there.
    unsafe fn place(&self, state: &mut State, size: usize) -> Result<(usize, u8)> {
        if size > MAX_SMALL {
            self.check_room(state, size)?;
            let block = state.spare.take_large(size).ok_or_else(Error::out_of_memory)?;
            let start = block.start();
            self.grow_outside(block.size());
            state.large.push(block);
            return Ok((start, flag::LARGE));
        }
        let (start, end) = state.nursery.room();
        if start + size > end {
            if state.nursery.position() + state.old.position() > policy::ceiling_for_small(state.account.allowance()) {
                return Err(state.account.over_limit());
            }
            self.check_room(state, 0)?;
            state.nursery.add_chunk(&mut state.spare).ok_or_else(Error::out_of_memory)?;
            self.wants_safepoint.set(true);
        }
        let start = state.nursery.room().0;
        tell_valgrind(Access::Uninitialised, start, size + SLACK);
        // SAFETY: as the caller promises.
        unsafe { state.nursery.set_end(start + size) };
        Ok((start, 0))
    }

    /// Tells the sampler, if there is one, of the new object at `address`, if the next sample falls within it.
    fn sample(&self, state: &mut State, address: usize, size: usize, type_name: &str) {
        let Some(sampler) = &mut state.sampler else { return };
        if size <= state.until_sample {
            state.until_sample -= size;
            return;
        }
        let sample = contain(|| sampler.sample(type_name, size)).flatten();
        state.until_sample = contain(|| sampler.next_interval()).unwrap_or(usize::MAX);
        self.ask_sampler(state);
        let companion = sample.map(|sample| Companion { object: address, payload: Some(Payload::Sample(sample)) });
        as_vm_allocation(|| state.companions.extend(companion));
    }

    fn ask_sampler(&self, state: &mut State) {
        if state.sampler.as_mut().is_some_and(|sampler| contain(|| sampler.wants_collection()) == Some(true)) {
            state.sampler_wants_collection = true;
            self.wants_safepoint.set(true);
        }
    }

    /// Lets the sampler ask for a collection, though nothing may have been allocated here.
    #[inline]
    pub(super) fn poll_sampler(&self) {
        if let Ok(mut state) = self.state.try_borrow_mut()
            && state.sampler.is_some()
        {
            self.ask_sampler(&mut state);
        }
    }

    /// Runs `body` on a state that is up to date. The fast path moves only `cursor`, so that is recorded in the
    /// state first, and afterwards `cursor` and `limit` are set from the state again.
    fn with_nursery<R>(&self, body: impl FnOnce(&mut State) -> R) -> R {
        assert!(self.limit.get() != CLOSED, "the heap is used while an object is being filled");
        let state = &mut *self.state.borrow_mut();
        // SAFETY: the fast path has filled the chunk up to the cursor.
        unsafe { state.nursery.set_end(self.cursor.get()) };
        state.until_sample = state.until_sample.saturating_add(self.limit.get() - self.cursor.get());
        let result = body(state);

        let (cursor, end) = state.nursery.room();
        let mut room = (end - cursor).min(state.until_sample);
        if state.policy.stress.is_some() && cursor != 0 {
            room = room.min(STRESS_ROOM);
            tell_valgrind(Access::Uninitialised, cursor, room + SLACK);
        }
        state.until_sample -= room;
        self.cursor.set(cursor);
        self.limit.set(cursor + room);
        self.cursor_to_position.set(state.nursery.position().wrapping_sub(cursor));
        self.note_extent(state);
        result
    }

    /// Has `fill` write all `len` items of the newest object, which start at `start`.
    ///
    /// # Safety
    /// They are there, and the object is the newest. If `fill` fails the object stays, and may be pinned and read by
    /// a collection. So its header must be that of a kind whose items the collector does not read.
    #[inline(always)]
    pub(super) unsafe fn fill_newest<T: Copy>(
        &self,
        start: *mut T,
        len: usize,
        fill: impl FnOnce(&mut Filler<T>) -> Result<()>,
    ) -> Result<()> {
        // SAFETY: the slack after the newest object is free for as long as nothing else is allocated.
        let (mut filler, nursery) = unsafe { (Filler::new(start, len), Nursery::of(self)) };
        nursery.without_allocating(
            #[inline(always)]
            || fill(&mut filler),
        )?;
        assert!(filler.len() == len, "an object is not filled to its length");
        Ok(())
    }

    /// A number for an object's identity hash.
    #[inline(always)]
    pub(super) fn next_serial(&self) -> u64 {
        // The heap's address tells apart values from threads that run side by side.
        self.serial.replace(self.serial.get() + 1) ^ (std::ptr::from_ref(self).addr() as u64) << 16
    }
}

/// What the collector has to be told.
#[allow(unsafe_code)]
impl Heap {
    /// Keeps `owned`, which takes `bytes`, alive for as long as `object` is.
    ///
    /// # Safety
    /// The object is in this heap, and is young.
    pub(super) unsafe fn attach(&self, object: Object<'_>, owned: Arc<dyn Send + Sync>, bytes: usize) {
        let companion = Companion { object: object.address(), payload: Some(Payload::Owned(owned, bytes)) };
        as_vm_allocation(|| self.state.borrow_mut().companions.push(companion));
        self.grow_outside(bytes);
    }

    fn grow_outside(&self, bytes: usize) {
        self.outside.update(|outside| outside + bytes);
        self.wants_safepoint.set(true);
    }

    /// Keeps a frozen heap alive until a collection finds no value in it.
    pub(crate) fn retain(&self, frozen: &Arc<FrozenHeap>) {
        let state = &mut *self.state.borrow_mut();
        state.retained.insert(frozen);
        self.note_extent(state);
    }

    fn note_extent(&self, state: &State) {
        self.extent.set(Extent { old: state.old.position(), large: state.large.len(), retained: state.retained.len() });
    }

    /// The write barrier: notes that `object` is about to be given a value that may be young.
    ///
    /// # Safety
    /// It is in this heap, and is clean.
    pub(super) unsafe fn remember(&self, object: Object<'_>) {
        // SAFETY: the object is old, so only a major collection moves it, which empties the list.
        let object = unsafe {
            object.clear_flags(flag::CLEAN);
            Object::at(object.address())
        };
        let state = &mut *self.state.borrow_mut();
        state.remembered_values += object.len();
        as_vm_allocation(|| state.remembered.push(object));
    }
}

/// Sizes, limits and safepoints.
impl Heap {
    #[inline]
    fn nursery_position(&self) -> usize {
        self.cursor.get().wrapping_add(self.cursor_to_position.get())
    }

    #[inline]
    fn volume(&self) -> usize {
        self.nursery_position() + self.outside.get()
    }

    /// The bytes in use, garbage included.
    pub(crate) fn size(&self) -> usize {
        self.volume() + self.extent.get().old
    }

    /// Fails if `bytes` more would pass the limit, even allowing for uncollected garbage. A small request always passes.
    #[inline]
    pub(super) fn check_memory(&self, bytes: usize) -> Result<()> {
        if bytes <= MAX_SMALL { Ok(()) } else { self.check_room(&self.state.borrow(), bytes) }
    }

    fn check_room(&self, state: &State, bytes: usize) -> Result<()> {
        let allowance = state.account.allowance();
        let ceiling = policy::ceiling(allowance, self.interval.get() + CHUNK);
        if bytes > allowance || self.size().saturating_add(bytes) > ceiling {
            Err(state.account.over_limit())
        } else {
            Ok(())
        }
    }

    pub(super) fn set_account(&self, account: HeapAccount) {
        account.set_size(self.size());
        self.state.borrow_mut().account = account;
    }

    pub(crate) fn has_memory_limit(&self) -> bool {
        self.state.borrow().account.is_limited()
    }

    /// Counts all that the heap holds as alive, for the other threads of the job to allow for.
    pub(crate) fn report_as_alive(&self) {
        self.state.borrow_mut().account.set_alive(self.size());
    }

    /// Under stress every safepoint collects, and freed memory is poisoned.
    pub(crate) fn set_stress(&self, stress: bool) {
        self.with_nursery(|state| {
            (state.policy.stress, state.spare.poisons) = (stress.then_some(0), stress);
            let (start, end) = state.nursery.room();
            tell_valgrind(Access::Uninitialised, start, end - start);
        });
        self.wants_safepoint.set(stress);
    }

    pub(super) fn is_stressed(&self) -> bool {
        self.state.borrow().policy.stress.is_some()
    }

    pub(super) fn has_sampler(&self) -> bool {
        self.state.borrow().sampler.is_some()
    }

    pub(super) fn set_sampler(&self, mut sampler: Option<Box<dyn AllocationSampler>>) {
        let until_sample = sampler.as_mut().map_or(usize::MAX, |sampler| sampler.next_interval());
        self.with_nursery(|state| {
            state.until_sample = until_sample;
            std::mem::swap(&mut state.sampler, &mut sampler);
        });
    }

    #[inline(always)]
    pub(crate) fn wants_safepoint(&self) -> bool {
        self.wants_safepoint.get()
    }

    /// Answers a request for a safepoint: whether to collect now.
    pub(crate) fn take_safepoint(&self) -> bool {
        let state = &mut *self.state.borrow_mut();
        let is_stressed = state.policy.stress.is_some();
        self.wants_safepoint.set(is_stressed);
        std::mem::take(&mut state.sampler_wants_collection)
            || is_stressed
            || self.has_grown_by(1, self.floor().get().volume)
    }

    /// Whether the volume has grown from `since` by at least this number of `intervals`.
    #[inline(always)]
    fn has_grown_by(&self, intervals: usize, since: usize) -> bool {
        self.volume() >= since + intervals * self.interval.get()
    }
}

/// Floors.
#[allow(unsafe_code)]
impl Heap {
    #[inline(always)]
    fn floor(&self) -> &Cell<Floor> {
        // SAFETY: `above_floor` takes its floor away before that is gone, and every use of the reference is nested in that.
        unsafe { self.floor.get().as_ref() }.unwrap_or(&self.no_floor)
    }

    /// Pins everything that exists while `body` runs, and the registers before number `registers`.
    #[inline(always)]
    pub(crate) fn above_floor<R>(&self, registers: usize, body: impl FnOnce(&RaisedFloor<'_>) -> R) -> R {
        let (nursery, outside, extent) = (self.nursery_position(), self.outside.get(), self.extent.get());
        let floor = Cell::new(Floor { nursery, outside, extent, registers, volume: self.volume(), kept_much: false });
        let outer_volume = self.floor().get().volume;
        body(&RaisedFloor { heap: self, floor: &floor, outer: self.floor.replace(&floor), outer_volume })
    }

    /// The number of the first register that is not pinned.
    pub(crate) fn floor_register(&self) -> usize {
        self.floor().get().registers
    }

    /// Whether the callback has allocated enough to be worth a collection. Each reads every remembered object, so
    /// one after each of many small callbacks could take quadratic time. Asking for a byte of allocation for each
    /// remembered value keeps it linear.
    #[cold]
    fn callback_pays_for_collection(&self) -> bool {
        const MIN_VOLUME: usize = 256;
        self.volume() >= self.floor().get().volume + MIN_VOLUME.max(self.state.borrow().remembered_values)
    }
}

/// The innermost floor, which is taken away when this is dropped.
pub(crate) struct RaisedFloor<'h> {
    heap: &'h Heap,
    floor: &'h Cell<Floor>,
    outer: *const Cell<Floor>,
    outer_volume: usize,
}

impl RaisedFloor<'_> {
    /// The collection, if any, that a callback should end with, before the next callback pins its garbage.
    /// `has_caller` says that there are frames below it, as when `sorted` calls a key function.
    #[inline(always)]
    pub(crate) fn collection_before_return(&self, has_caller: bool) -> Option<Depth> {
        // What the callback has made old, only a major collection can free.
        if self.floor.get().kept_much && has_caller {
            return Some(Depth::Full);
        }
        // The garbage of earlier callbacks is pinned, and collecting now would make it old. So wait for two
        // intervals, in the hope that the native function returns first.
        (self.heap.has_grown_by(2, self.outer_volume) && self.heap.callback_pays_for_collection()).then_some(Depth::Due)
    }
}

impl Drop for RaisedFloor<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.heap.floor.set(self.outer);
        if self.heap.has_grown_by(1, self.outer_volume) {
            self.heap.wants_safepoint.set(true);
        }
    }
}
