//! A thread's heap: bump allocation, and the policy for collecting.
//!
//! Objects are born in the nursery, which is kept small enough to stay in cache. A minor collection
//! copies its survivors to the old space, and a major one copies all that is alive. Large objects
//! have their own blocks and never move.
//!
//! Allocating never collects: it only asks for a safepoint, which the interpreter reaches after the
//! instruction. So Rust code needs no rooting, unless it calls back into Starlark. Then it sets a
//! [`Floor`]: all that exists at that moment stays alive and in place until the call returns.
//!
//! The lists that a heap keeps grow at moments that no line of a script is to blame for, and some with
//! the rate of sampling. So they count as the VM's own allocations, which memory profiles leave out.

mod collect;
mod floor;
mod frozen;
mod space;

use std::cell::{Cell, RefCell};
use std::sync::Arc;

pub(crate) use self::collect::Depth;
use self::floor::{Extent, Floor};
pub(crate) use self::frozen::{FrozenBuilder, FrozenHeap, FrozenSet};
pub(crate) use self::space::{Block, SLACK};
use self::space::{CHUNK, Space, Spare};
use crate::base::{Error, HeapAccount, Result, as_vm_allocation, contain};
use crate::hooks::{AllocationSampler, Sample};
use crate::runtime::value::object::{Header, Object, flag};
use crate::runtime::{Kind, MAX_LEN};

/// The largest object that goes in a chunk.
const MAX_SMALL: usize = 8 << 10;
/// The least that is allocated between collections.
const MIN_BUDGET: usize = 1 << 20;
/// The least that is promoted before a major collection.
const MIN_MATURE: usize = 4 << 20;

pub(crate) struct Heap {
    cursor: Cell<usize>,
    /// The end of the chunk or the next allocation sample, whichever comes first.
    limit: Cell<usize>,
    wants_safepoint: Cell<bool>,
    /// Added to `cursor`, gives the nursery's position.
    origin: Cell<usize>,
    /// Bytes in large objects and in host values.
    outside: Cell<usize>,
    /// The volume that may be allocated between collections.
    budget: Cell<usize>,
    /// The innermost callback's floor, which is on the native stack, or null for `ground`.
    floor: Cell<*const Cell<Floor>>,
    ground: Cell<Floor>,
    /// A copy of what `state` says, since every callback needs it.
    extent: Cell<Extent>,
    serial: Cell<u64>,
    state: RefCell<State>,
}

struct State {
    nursery: Space,
    old: Space,
    spare: Spare,
    large: Vec<Block>,
    companions: Vec<Companion>,
    /// Old objects that may hold young values.
    remembered: Vec<Object<'static>>,
    /// About how many values those hold.
    remembered_values: usize,
    /// The frozen heaps that values here may be in.
    retained: FrozenSet,
    /// Everything before these marks is old.
    promoted: Promoted,
    /// The size of what is old at which the next collection is a major one.
    major_at: usize,
    /// Whether the last major collection found that what had been promoted was nearly all alive.
    is_building: bool,
    /// The bytes that were pinned during the last major collection, which had to take them all for alive.
    unexamined: usize,
    account: HeapAccount,
    /// In stress mode, the number of collections so far.
    stress: Option<usize>,
    sampler: Option<Box<dyn AllocationSampler>>,
    /// Bytes from `limit` to the next sample.
    until_sample: usize,
}

#[derive(Clone, Copy, Default)]
struct Promoted {
    nursery: usize,
    large: usize,
    companions: usize,
    outside: usize,
}

/// Something that is dropped when its object dies.
pub(crate) struct Companion {
    object: usize,
    payload: Payload,
}

enum Payload {
    /// The Rust value that the object points to, and its size.
    Owner(#[expect(dead_code, reason = "held only to be dropped")] Arc<dyn Send + Sync>, usize),
    Sample(Box<dyn Sample>),
    Dropped,
}

impl Drop for Companion {
    fn drop(&mut self) {
        let payload = std::mem::replace(&mut self.payload, Payload::Dropped);
        contain(|| drop(payload));
    }
}

impl Heap {
    pub(crate) fn new(account: HeapAccount) -> Self {
        Heap {
            cursor: Cell::new(0),
            limit: Cell::new(0),
            wants_safepoint: Cell::new(false),
            origin: Cell::new(0),
            outside: Cell::new(0),
            budget: Cell::new(MIN_BUDGET),
            floor: Cell::default(),
            ground: Cell::default(),
            extent: Cell::default(),
            serial: Cell::new(0),
            state: RefCell::new(State {
                nursery: Space::default(),
                old: Space::default(),
                spare: Spare::default(),
                large: Vec::new(),
                companions: Vec::new(),
                remembered: Vec::new(),
                remembered_values: 0,
                retained: FrozenSet::default(),
                promoted: Promoted::default(),
                major_at: MIN_MATURE,
                is_building: true,
                unexamined: 0,
                account,
                stress: None,
                sampler: None,
                until_sample: usize::MAX,
            }),
        }
    }

    /// Makes room for an object and writes its header. `name` is its type, for a sample.
    ///
    /// # Safety
    /// The caller fills in the rest before anything else can look at the heap, and `'a` ends before
    /// the next collection whose floor is not above the object.
    #[inline(always)]
    pub(crate) unsafe fn allocate_named<'a, 'n>(
        &self,
        kind: Kind,
        len: usize,
        name: impl FnOnce() -> &'n str,
    ) -> Result<Object<'a>> {
        // SAFETY: as the caller promises, and `bump` gives free memory of the right size.
        unsafe {
            if len <= kind.max_len(MAX_SMALL)
                && let Some(start) = self.bump(kind.size(len))
            {
                return Ok(Object::create(start, kind, len));
            }
            match self.allocate_slowly(kind, len, name()) {
                Ok(object) => Ok(object),
                Err(error) => {
                    // Keeps the two outcomes apart, so that the fast path does not test for this one.
                    std::hint::cold_path();
                    Err(error)
                }
            }
        }
    }

    /// The address of `size` bytes for small objects, if that takes no more than moving the cursor.
    #[inline(always)]
    pub(crate) fn bump(&self, size: usize) -> Option<usize> {
        let start = self.peek(size)?;
        self.cursor.set(start + size);
        Some(start)
    }

    /// What [`Self::bump`] would give, without taking it.
    #[inline(always)]
    pub(crate) fn peek(&self, size: usize) -> Option<usize> {
        if self.cursor.get() + size > self.limit.get() {
            std::hint::cold_path();
            return None;
        }
        Some(self.cursor.get())
    }

    /// # Safety
    /// As for [`Self::allocate_named`].
    #[cold]
    #[inline(never)]
    unsafe fn allocate_slowly<'a>(&self, kind: Kind, len: usize, name: &str) -> Result<Object<'a>> {
        if len > MAX_LEN {
            return Err(Error::too_large(name));
        }
        let size = kind.size(len);
        let state = &mut *self.state.borrow_mut();
        self.pause(state);
        let placed = as_vm_allocation(|| self.place(state, size)).map(|(start, flags)| {
            // SAFETY: `place` found free memory of this size.
            let object = unsafe { Object::at(start) };
            // SAFETY: likewise.
            unsafe { object.init(0, Header::word(kind, flags, len)) };
            match &mut state.sampler {
                Some(sampler) if size > state.until_sample => {
                    let sample = contain(|| sampler.sample(name, size)).flatten();
                    state.until_sample = contain(|| sampler.next_interval()).unwrap_or(usize::MAX);
                    let companion = sample.map(|sample| Companion { object: start, payload: Payload::Sample(sample) });
                    as_vm_allocation(|| state.companions.extend(companion));
                }
                Some(_) => state.until_sample -= size,
                None => {}
            }
            object
        });
        self.resume(state);
        placed
    }

    /// Finds room for `size` bytes: the address, and the flags that an object there has.
    fn place(&self, state: &mut State, size: usize) -> Result<(usize, u8)> {
        if size > MAX_SMALL {
            self.check_room(state, size)?;
            let block = state.spare.take_large(size).ok_or_else(Error::out_of_memory)?;
            let start = block.start;
            self.grow_outside(block.size);
            state.large.push(block);
            return Ok((start, flag::LARGE));
        }
        let (start, end) = state.nursery.room();
        if start + size > end {
            // Small objects take twice their size while they are copied, so they get less leeway.
            if (state.nursery.position() + state.old.position()) / 3 > (state.account.allowance() / 2).max(MIN_BUDGET) {
                return Err(state.account.over_limit());
            }
            self.check_room(state, 0)?;
            state.nursery.add_chunk(&mut state.spare).ok_or_else(Error::out_of_memory)?;
            self.wants_safepoint.set(true);
        }
        let start = state.nursery.room().0;
        state.nursery.set_end(start + size);
        Ok((start, 0))
    }

    fn grow_outside(&self, bytes: usize) {
        self.outside.update(|outside| outside + bytes);
        self.wants_safepoint.set(true);
    }

    /// Hands the nursery from the fast path to `state`.
    fn pause(&self, state: &mut State) {
        state.nursery.set_end(self.cursor.get());
        state.until_sample = state.until_sample.saturating_add(self.limit.get() - self.cursor.get());
    }

    /// Hands the nursery back to the fast path.
    fn resume(&self, state: &mut State) {
        let (cursor, end) = state.nursery.room();
        let room = (end - cursor).min(state.until_sample);
        state.until_sample -= room;
        self.cursor.set(cursor);
        self.limit.set(cursor + room);
        self.origin.set(state.nursery.position().wrapping_sub(cursor));
        self.note_extent(state);
    }

    fn note_extent(&self, state: &State) {
        self.extent.set(Extent { old: state.old.position(), large: state.large.len(), retained: state.retained.len() });
    }

    #[inline]
    fn nursery_position(&self) -> usize {
        self.cursor.get().wrapping_add(self.origin.get())
    }

    /// Grows with every allocation, and shrinks only in a collection.
    #[inline]
    fn volume(&self) -> usize {
        self.nursery_position() + self.outside.get()
    }

    /// The bytes in use, garbage included.
    pub(crate) fn size(&self) -> usize {
        self.volume() + self.state.borrow().old.position()
    }

    /// Fails if `bytes` more would be too many even if all that might be garbage is.
    #[inline]
    pub(crate) fn check_memory(&self, bytes: usize) -> Result<()> {
        if bytes <= MAX_SMALL { Ok(()) } else { self.check_room(&self.state.borrow(), bytes) }
    }

    fn check_room(&self, state: &State, bytes: usize) -> Result<()> {
        // A safepoint leaves at most the limit and a budget in use, and all of that may be dead.
        let ceiling = state.account.allowance().saturating_add(self.budget.get() + CHUNK).saturating_mul(2);
        let size = self.volume() + state.old.position();
        if bytes > state.account.allowance() || size.saturating_add(bytes) > ceiling {
            Err(state.account.over_limit())
        } else {
            Ok(())
        }
    }

    pub(crate) fn set_account(&self, account: HeapAccount) {
        self.state.borrow_mut().account = account;
    }

    pub(crate) fn report_as_alive(&self) {
        let size = self.size();
        let account = &mut self.state.borrow_mut().account;
        if account.is_limited() {
            account.set_alive(size);
        }
    }

    /// In stress mode every safepoint collects, and freed memory is overwritten.
    pub(crate) fn set_stress(&self, stress: bool) {
        let state = &mut *self.state.borrow_mut();
        state.stress = stress.then_some(0);
        state.spare.poison = stress;
        self.wants_safepoint.set(stress);
    }

    pub(crate) fn has_sampler(&self) -> bool {
        self.state.borrow().sampler.is_some()
    }

    pub(crate) fn set_sampler(&self, mut sampler: Option<Box<dyn AllocationSampler>>) {
        let until_sample = sampler.as_mut().map_or(usize::MAX, |sampler| sampler.next_interval());
        let state = &mut *self.state.borrow_mut();
        self.pause(state);
        (state.sampler, state.until_sample) = (sampler, until_sample);
        self.resume(state);
    }

    /// A number for an object's identity hash.
    #[inline(always)]
    pub(crate) fn next_serial(&self) -> u64 {
        // The heap's address tells apart values from threads that run side by side.
        self.serial.replace(self.serial.get() + 1) ^ (std::ptr::from_ref(self).addr() as u64) << 16
    }

    /// Keeps `owner`, which takes `bytes`, alive for as long as `object` is.
    pub(crate) fn attach(&self, object: Object<'_>, owner: Arc<dyn Send + Sync>, bytes: usize) {
        let companion = Companion { object: object.address(), payload: Payload::Owner(owner, bytes) };
        as_vm_allocation(|| self.state.borrow_mut().companions.push(companion));
        self.grow_outside(bytes);
    }

    /// Keeps a frozen heap alive until a collection finds no value in it.
    pub(crate) fn retain(&self, frozen: &Arc<FrozenHeap>) {
        let state = &mut *self.state.borrow_mut();
        state.retained.insert(frozen);
        self.note_extent(state);
    }

    /// Notes that a clean object is about to be given a value that may be young.
    pub(crate) fn remember(&self, object: Object<'_>) {
        object.clear_flags(flag::CLEAN);
        // SAFETY: the object is old, so only a major collection moves it, which empties the list.
        let object = unsafe { Object::at(object.address()) };
        let state = &mut *self.state.borrow_mut();
        state.remembered_values += object.len();
        as_vm_allocation(|| state.remembered.push(object));
    }

    #[inline(always)]
    pub(crate) fn wants_safepoint(&self) -> bool {
        self.wants_safepoint.get()
    }

    #[inline(always)]
    fn has_spent_budgets(&self, since_volume: usize, budgets: usize) -> bool {
        self.volume() >= since_volume + budgets * self.budget.get()
    }

    /// Answers a request for a safepoint: whether to collect now.
    pub(crate) fn take_safepoint(&self) -> bool {
        let state = self.state.borrow();
        self.wants_safepoint.set(state.stress.is_some());
        state.stress.is_some() || self.has_spent_budgets(self.floor().get().volume, 1)
    }

    /// Frees every object.
    ///
    /// # Safety
    /// Nothing refers to any of them, or relies on this heap to keep a frozen one alive.
    #[inline]
    pub(crate) unsafe fn reset(&self) {
        let held = |state: &State| state.old.chunks.len() + state.retained.len() + state.companions.len();
        if self.volume() + held(&self.state.borrow()) != 0 {
            // SAFETY: as the caller promises.
            unsafe { self.free_all() }
        }
    }

    /// # Safety
    /// As for [`Self::reset`].
    unsafe fn free_all(&self) {
        let companions = {
            let state = &mut *self.state.borrow_mut();
            self.pause(state);
            state.nursery.truncate(0, &mut state.spare);
            state.old.truncate(0, &mut state.spare);
            state.old.chunks.clear();
            state.large.clear();
            state.spare.release_large();
            state.remembered.clear();
            state.remembered_values = 0;
            state.retained.truncate(0);
            (state.promoted, state.major_at, state.unexamined) = (Promoted::default(), MIN_MATURE, 0);
            state.is_building = true;
            state.account.set_alive(0);
            self.outside.set(0);
            self.budget.set(MIN_BUDGET);
            self.ground.take();
            self.resume(state);
            std::mem::take(&mut state.companions)
        };
        drop(companions);
    }
}
