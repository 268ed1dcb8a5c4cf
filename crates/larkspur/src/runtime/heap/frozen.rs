//! Frozen heaps, whose objects never change again. Threads share one by counting references to it.
//!
//! Any frozen object leads to its heap. Each block starts with a *signpost*, which holds the heap's address,
//! and an object's header has the distance back to that. So a collection learns exactly which frozen
//! heaps a thread's values are in, and a frozen heap is freed with its last user.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::mem::ManuallyDrop;
use std::ptr;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use foldhash::fast::FixedState;

use super::collect::{Destination, out_of_memory_while_copying};
use super::space::{Block, CHUNK, walk};
use super::{Companion, Payload};
use crate::base::{Charge, Error, Result};
use crate::runtime::Code;
use crate::runtime::value::object::{Allocate, Header, Object, flag};
use crate::runtime::value::{Function, Kind, MAX_LEN, TextObject, Value};

const SIGNPOST: usize = Kind::Signpost.size(0);
/// The size of the first block that freezing fills, which cannot tell beforehand how much is garbage.
const FIRST_BLOCK: usize = 1 << 10;

#[derive(Default)]
pub(crate) struct FrozenHeap {
    /// They are set last, since the signposts need the heap's address.
    contents: OnceLock<Contents>,
    charge: OnceLock<Charge>,
    #[expect(clippy::vec_box, reason = "functions point at the code, so it must not move")]
    specialised: Mutex<Vec<Box<SpecialisedCode>>>,
}

/// The code of one of a heap's functions, specialised for its globals.
struct SpecialisedCode(Code<'static>);

// SAFETY: its values are frozen, and it does not change.
unsafe impl Send for SpecialisedCode {}

impl<'a> Function<'a> {
    /// The code that a call runs. It has the parameters and the frame of [`Self::code`].
    #[inline(always)]
    pub(crate) fn entry(self) -> &'a Code<'a> {
        // SAFETY: that is the function's own code, or a copy that its heap keeps.
        unsafe { &*self.entry_slot().get() }
    }

    /// Makes calls run `code` from now on, if the function is in a frozen heap.
    ///
    /// # Safety
    /// `code` does what the function's own does, and names only what the function keeps alive.
    pub(crate) unsafe fn set_entry(self, code: Code<'a>) {
        let Some(heap) = Value::from(self).object().and_then(FrozenHeap::of) else { return };
        let mut kept = heap.specialised.lock().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: the heap keeps the function, and so the values, for as long as it keeps the code.
        kept.push(Box::new(SpecialisedCode(unsafe { std::mem::transmute::<Code<'a>, Code<'static>>(code) })));
        self.entry_slot().set(ptr::from_ref(&kept[kept.len() - 1].0).cast());
    }
}

struct Contents {
    /// The bytes in its objects.
    size: usize,
    _companions: Vec<Companion>,
    _blocks: Vec<Block>,
    /// The heaps that its objects refer to.
    _dependencies: FrozenSet,
}

impl FrozenHeap {
    /// The bytes in its objects.
    pub(crate) fn size(&self) -> usize {
        self.contents.get().map_or(0, |contents| contents.size)
    }

    /// Keeps `charge` until the heap is freed.
    pub(crate) fn paid_with(self: Arc<Self>, charge: Charge) -> Arc<Self> {
        _ = self.charge.set(charge);
        self
    }

    /// The heap that `object` is in, unless it is static or not frozen.
    #[inline(always)]
    fn address_of(object: Object<'_>) -> Option<*const FrozenHeap> {
        let distance = Some(object.signpost_distance()).filter(|&distance| distance != 0 && object.is_frozen())?;
        // SAFETY: a signpost is that far before the object, and the heap's address follows its header.
        Some(unsafe { *Object::at(object.address() - distance).get(size_of::<Header>()) })
    }

    /// A new reference to the heap that `object` is in, unless it is static or not frozen.
    pub(in crate::runtime) fn of(object: Object<'_>) -> Option<Arc<FrozenHeap>> {
        // SAFETY: the object is alive, so its heap is.
        Self::address_of(object).map(|heap| unsafe { Self::share(heap) })
    }

    /// # Safety
    /// `heap` came from `Arc::as_ptr`, and is alive.
    unsafe fn share(heap: *const FrozenHeap) -> Arc<FrozenHeap> {
        // SAFETY: as the caller promises.
        unsafe {
            Arc::increment_strong_count(heap);
            Arc::from_raw(heap)
        }
    }
}

thread_local! {
    /// While a frozen heap is being freed on this OS thread, the others that have become unused. It is
    /// `None` whenever the thread ends, and without a destructor it can be used even then.
    static UNUSED: ManuallyDrop<RefCell<Option<Vec<Contents>>>> = const { ManuallyDrop::new(RefCell::new(None)) };
}

/// One heap may be the last user of another, directly or through a host's value. Such a chain, however
/// long, is freed in a loop and not by recursion.
impl Drop for FrozenHeap {
    fn drop(&mut self) {
        let first = UNUSED.with(|unused| match &mut *unused.borrow_mut() {
            Some(waiting) => {
                waiting.extend(self.contents.take());
                false
            }
            idle => idle.replace(Vec::new()).is_none(),
        });
        if first {
            drop(self.contents.take());
            while let Some(contents) = UNUSED.with(|unused| unused.borrow_mut().as_mut()?.pop()) {
                drop(contents);
            }
            UNUSED.with(|unused| unused.take());
        }
    }
}

/// Some frozen heaps, each once, in the order in which they were added.
#[derive(Default)]
pub(super) struct FrozenSet {
    heaps: Vec<Arc<FrozenHeap>>,
    /// The addresses of all but the first few, which are quicker to search.
    index: HashSet<usize, FixedState>,
    /// The one that was asked about last, as runs of values tend to be from one heap.
    recent: usize,
}

impl FrozenSet {
    const UNINDEXED: usize = 8;

    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        self.heaps.len()
    }

    pub(super) fn insert(&mut self, heap: &Arc<FrozenHeap>) {
        // SAFETY: the caller has a reference.
        unsafe { self.insert_address(Arc::as_ptr(heap)) }
    }

    #[inline(always)]
    pub(super) fn insert_heap_of(&mut self, object: Object<'_>) {
        if let Some(heap) = FrozenHeap::address_of(object) {
            // SAFETY: the object is alive, so its heap is.
            unsafe { self.insert_address(heap) }
        }
    }

    /// Adds the heap that keeps a function's code alive.
    pub(super) fn insert_owner_of(&mut self, function: Function<'_>) {
        // SAFETY: `Runnable` promises that this is the address of that heap, which the function keeps alive.
        unsafe { self.insert_address(ptr::with_exposed_provenance(function.code().file.owner)) }
    }

    /// # Safety
    /// `heap` came from `Arc::as_ptr`, and is alive.
    #[inline(always)]
    unsafe fn insert_address(&mut self, heap: *const FrozenHeap) {
        if std::mem::replace(&mut self.recent, heap.addr()) != heap.addr() && self.claim(heap) {
            // SAFETY: as the caller promises.
            self.heaps.push(unsafe { FrozenHeap::share(heap) });
        }
    }

    /// Whether `heap` is new, in which case the caller has to add it.
    #[inline(never)]
    fn claim(&mut self, heap: *const FrozenHeap) -> bool {
        !self.heaps.iter().take(Self::UNINDEXED).any(|known| ptr::eq(Arc::as_ptr(known), heap))
            && (self.heaps.len() < Self::UNINDEXED || self.index.insert(heap.addr()))
    }

    /// Keeps the first `len` heaps, and adds those of `others`.
    pub(super) fn replace_from(&mut self, len: usize, others: &FrozenSet) {
        self.recent = 0;
        for heap in self.heaps.iter().skip(len.max(Self::UNINDEXED)) {
            self.index.remove(&Arc::as_ptr(heap).addr());
        }
        self.heaps.truncate(len);
        others.heaps.iter().for_each(|heap| self.insert(heap));
    }
}

/// A frozen heap that is being filled.
pub(crate) struct FrozenBuilder {
    heap: Arc<FrozenHeap>,
    /// Each block, and the end of its objects as of when it was left.
    blocks: RefCell<Vec<(Block, usize)>>,
    /// The block being filled: its place in `blocks`, its start, its free part and its end.
    current: Cell<usize>,
    signpost: Cell<usize>,
    cursor: Cell<usize>,
    end: Cell<usize>,
    /// The bytes of objects so far, and the most that there are expected to be.
    size: Cell<usize>,
    expected: usize,
    /// The least that a block has room for, unless less is expected.
    first_block: usize,
    new_block: fn(usize) -> Option<Block>,
    dependencies: RefCell<FrozenSet>,
}

impl FrozenBuilder {
    /// For objects that are made in it, which should take no more than `expected` bytes.
    pub(crate) fn new(expected: usize) -> Self {
        FrozenBuilder {
            heap: Arc::default(),
            blocks: RefCell::default(),
            current: Cell::new(0),
            signpost: Cell::new(0),
            cursor: Cell::new(0),
            end: Cell::new(0),
            size: Cell::new(0),
            expected,
            first_block: CHUNK,
            new_block: Block::new_visible,
            dependencies: RefCell::default(),
        }
    }

    /// For objects that are copied to it, which a memory profile has already seen.
    pub(super) fn for_freezing(expected: usize) -> Self {
        FrozenBuilder { new_block: Block::new, first_block: FIRST_BLOCK, ..Self::new(expected) }
    }

    /// The address that the finished heap will have.
    pub(crate) fn address(&self) -> usize {
        Arc::as_ptr(&self.heap).expose_provenance()
    }

    /// The bytes in its objects.
    pub(super) fn size(&self) -> usize {
        self.size.get()
    }

    /// Makes the heap depend on the one that `value` is in, so that its objects may refer to that.
    ///
    /// # Panics
    /// If the value is not frozen.
    pub(crate) fn adopt<'b>(&'b self, value: Value<'_>) -> Value<'b> {
        assert!(value.is_frozen());
        let foreign = value.object().filter(|&object| FrozenHeap::address_of(object) != Some(Arc::as_ptr(&self.heap)));
        foreign.into_iter().for_each(|object| self.dependencies.borrow_mut().insert_heap_of(object));
        // SAFETY: the builder now keeps the value alive.
        unsafe { value.rebrand() }
    }

    /// Makes the heap keep `other` alive.
    pub(crate) fn depend_on(&self, other: &Arc<FrozenHeap>) {
        self.dependencies.borrow_mut().insert(other);
    }

    /// Takes `size` bytes. Returns their address, and the frozen form of `header` for an object there.
    #[inline(always)]
    fn try_place(&self, size: usize, header: usize) -> Option<(usize, usize)> {
        let (signpost, start) = match self.cursor.get() {
            start if start + size <= self.end.get() => {
                self.cursor.set(start + size);
                (self.signpost.get(), start)
            }
            _ => self.place_in_new_block(size).map(|signpost| (signpost, signpost + SIGNPOST))?,
        };
        self.size.update(|total| total + size);
        let frozen = Header::bits(flag::FROZEN, ((start - signpost) / 8) as u16);
        Some((start, header & !Header::bits(!flag::VARIANT, u16::MAX) | frozen))
    }

    /// Starts a block with an object of `size` bytes, and returns the address of its signpost.
    ///
    /// Blocks grow with the heap, so that at most a fifth of it is spare. They stop at the size of a
    /// chunk, well within the distance that a header can hold.
    #[cold]
    fn place_in_new_block(&self, size: usize) -> Option<usize> {
        let usual =
            (self.size.get() / 4).clamp(self.first_block, CHUNK).min(self.expected.saturating_sub(self.size.get()));
        let is_alone = size > FIRST_BLOCK.max(usual / 4);
        let block = (self.new_block)(SIGNPOST + if is_alone { size } else { size.max(usual) })?;
        let (signpost, end, blocks) = (block.start(), block.start() + block.size(), &mut *self.blocks.borrow_mut());
        // SAFETY: the block is new, and the address is all that follows a signpost's header.
        unsafe {
            Object::create(signpost, Header::word(Kind::Signpost, flag::FROZEN, 0))
                .init(size_of::<Header>(), self.address())
        };
        if !is_alone {
            self.record_end(blocks);
            self.current.set(blocks.len());
            self.signpost.set(signpost);
            self.cursor.set(signpost + SIGNPOST + size);
            self.end.set(end);
        }
        blocks.push((block, signpost + SIGNPOST + size));
        Some(signpost)
    }

    fn record_end(&self, blocks: &mut [(Block, usize)]) {
        if self.cursor.get() != 0 {
            blocks[self.current.get()].1 = self.cursor.get();
        }
    }

    /// Ends a heap whose objects were made in it, and which also keeps `owned` alive.
    pub(crate) fn finish(self, owned: Option<Arc<dyn Send + Sync>>) -> Arc<FrozenHeap> {
        self.record_end(&mut self.blocks.borrow_mut());
        for (block, end) in self.blocks.borrow().iter() {
            // SAFETY: objects fill the block that far. No other thread has seen them, so text can still be hashed.
            unsafe { walk(block.start(), *end, |object| _ = TextObject::of(object).map(TextObject::hash)) };
        }
        let companion = owned.map(|owned| Companion { object: 0, payload: Some(Payload::Owned(owned, 0)) });
        let dependencies = self.dependencies.take();
        self.finish_freezing(dependencies, companion.into_iter().collect())
    }

    /// Ends a heap whose objects were copied to it.
    pub(super) fn finish_freezing(self, dependencies: FrozenSet, companions: Vec<Companion>) -> Arc<FrozenHeap> {
        let blocks = self.blocks.into_inner().into_iter().map(|(block, _)| block).collect();
        let contents =
            Contents { size: self.size.get(), _companions: companions, _blocks: blocks, _dependencies: dependencies };
        _ = self.heap.contents.set(contents);
        self.heap
    }
}

impl<'a> Allocate<'a> for &'a FrozenBuilder {
    #[inline(always)]
    unsafe fn allocate(self, kind: Kind, len: usize) -> Result<Object<'a>> {
        if len > MAX_LEN {
            return Err(Error::too_large(kind.type_name()));
        }
        let (address, header) =
            self.try_place(kind.size(len), Header::word(kind, 0, len)).ok_or_else(Error::out_of_memory)?;
        // SAFETY: the memory is free, and lives as long as the builder. The caller fills in the rest.
        Ok(unsafe { Object::create(address, header) })
    }
}

impl Destination for &FrozenBuilder {
    const FREEZES: bool = true;

    #[inline(always)]
    fn place(&mut self, size: usize, header: usize) -> (usize, usize) {
        self.try_place(size, header).unwrap_or_else(|| out_of_memory_while_copying())
    }
}
