//! Frozen heaps: one exact-sized block that is never written again, shared by counting references.
//!
//! Any frozen object leads to its heap. Its header has the distance back to a signpost, which holds
//! the heap's address. So a collection or a freeze learns exactly which heaps it depends on.

use std::cell::Cell;
use std::collections::HashSet;
use std::ptr;
use std::sync::{Arc, OnceLock};

use foldhash::fast::FixedState;

use super::collect::Destination;
use super::space::Block;
use super::{Companion, Payload};
use crate::base::{Error, Result};
use crate::runtime::code::Code;
use crate::runtime::value::object::{Header, Object, flag};
use crate::runtime::{Allocate, Kind, MAX_LEN};

/// The farthest that an object can start from its signpost.
const REACH: usize = u16::MAX as usize * 8;
const SIGNPOST: usize = Kind::Signpost.size(0);

pub(crate) struct FrozenHeap {
    block: Block,
    contents: OnceLock<Contents>,
    charge: OnceLock<crate::base::Charge>,
}

struct Contents {
    /// The heaps that its objects refer to.
    dependencies: Vec<Arc<FrozenHeap>>,
    _companions: Vec<Companion>,
}

impl FrozenHeap {
    pub(crate) fn pay(&self, charge: crate::base::Charge) {
        _ = self.charge.set(charge);
    }

    /// The size of the block.
    pub(crate) fn size(&self) -> usize {
        self.block.size
    }

    /// The heap that a frozen object is in, unless it is static.
    #[inline(always)]
    fn address_of(object: Object<'_>) -> Option<*const FrozenHeap> {
        let distance = usize::from(object.header().locks.get()) * 8;
        // SAFETY: a signpost is that far before the object, and the heap's address follows its header.
        (distance != 0).then(|| unsafe { *Object::at(object.address() - distance).get(8) })
    }

    /// A new reference to the heap that a frozen object is in, unless it is static.
    pub(crate) fn of(object: Object<'_>) -> Option<Arc<FrozenHeap>> {
        // SAFETY: the object is alive, so its heap is.
        Self::address_of(object).map(|heap| unsafe { Self::share(heap) })
    }

    /// # Safety
    /// `heap` came from `Arc::as_ptr`, and is alive.
    pub(crate) unsafe fn share(heap: *const FrozenHeap) -> Arc<FrozenHeap> {
        // SAFETY: as the caller promises.
        unsafe {
            Arc::increment_strong_count(heap);
            Arc::from_raw(heap)
        }
    }
}

/// Frees a chain of modules, however long, without recursion.
impl Drop for FrozenHeap {
    fn drop(&mut self) {
        let take =
            |heap: &mut FrozenHeap| heap.contents.take().map(|contents| contents.dependencies).unwrap_or_default();
        let mut pending = take(self);
        while let Some(heap) = pending.pop() {
            if let Some(mut heap) = Arc::into_inner(heap) {
                pending.append(&mut take(&mut heap));
            }
        }
    }
}

/// Some frozen heaps, each once, in the order in which they were added.
#[derive(Default)]
pub(crate) struct FrozenSet {
    heaps: Vec<Arc<FrozenHeap>>,
    /// The addresses of all but the first few, which are quicker to search.
    index: HashSet<usize, FixedState>,
    /// The one that was asked about last, as runs of values tend to be from one heap.
    recent: usize,
}

impl FrozenSet {
    const UNINDEXED: usize = 8;

    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.heaps.len()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Arc<FrozenHeap>> {
        self.heaps.iter()
    }

    pub(crate) fn insert(&mut self, heap: &Arc<FrozenHeap>) {
        // SAFETY: the caller has a reference.
        unsafe { self.insert_address(Arc::as_ptr(heap)) }
    }

    #[inline(always)]
    pub(crate) fn insert_heap_of(&mut self, object: Object<'_>) {
        if let Some(heap) = FrozenHeap::address_of(object) {
            // SAFETY: the object is alive, so its heap is.
            unsafe { self.insert_address(heap) }
        }
    }

    pub(super) fn insert_owner_of(&mut self, code: &Code) {
        // SAFETY: the code is alive, so its owner is.
        unsafe { self.insert_address(code.program().owner) }
    }

    /// # Safety
    /// As for [`FrozenHeap::share`].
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

    pub(super) fn truncate(&mut self, len: usize) {
        self.recent = 0;
        for heap in self.heaps.iter().skip(len.max(Self::UNINDEXED)) {
            self.index.remove(&Arc::as_ptr(heap).addr());
        }
        self.heaps.truncate(len);
    }
}

/// A frozen heap that is being filled.
pub(crate) struct FrozenBuilder {
    heap: Arc<FrozenHeap>,
    cursor: Cell<usize>,
    /// The last one, or 0.
    signpost: Cell<usize>,
}

impl FrozenBuilder {
    /// Room for objects of `size` bytes in all, which were not first made in a thread's heap.
    pub(crate) fn new(size: usize) -> Result<Self> {
        Block::new_visible(Self::with_signposts(size)).map(Self::in_block).ok_or_else(Error::out_of_memory)
    }

    pub(super) fn for_freezing(size: usize) -> Option<Self> {
        Block::new(Self::with_signposts(size)).map(Self::in_block)
    }

    fn with_signposts(size: usize) -> usize {
        size + size.div_ceil(REACH - SIGNPOST) * SIGNPOST
    }

    fn in_block(block: Block) -> Self {
        let cursor = Cell::new(block.start);
        let heap = Arc::new(FrozenHeap { block, contents: OnceLock::new(), charge: OnceLock::new() });
        FrozenBuilder { heap, cursor, signpost: Cell::new(0) }
    }

    /// The address that the finished heap will have.
    pub(crate) fn address(&self) -> *const FrozenHeap {
        Arc::as_ptr(&self.heap)
    }

    #[inline(always)]
    fn take(&self, size: usize) -> usize {
        let start = self.cursor.replace(self.cursor.get() + size);
        assert!(start + size <= self.heap.block.start + self.heap.block.size, "a frozen heap was measured wrongly");
        start
    }

    #[inline(always)]
    fn place(&self, size: usize) -> usize {
        if self.cursor.get() - self.signpost.get() > REACH || self.signpost.get() == 0 {
            std::hint::cold_path();
            self.signpost.set(self.take(SIGNPOST));
            // SAFETY: the memory has just been taken, and the address is all that follows the header.
            unsafe {
                let signpost = Object::at(self.signpost.get());
                signpost.init(0, Header::word(Kind::Signpost, flag::FROZEN, 0));
                signpost.init(8, self.address());
            }
        }
        self.take(size)
    }

    /// Ends a heap that keeps `dependencies` and `owned` alive.
    pub(crate) fn finish_with(self, dependencies: FrozenSet, owned: Option<Arc<dyn Send + Sync>>) -> Arc<FrozenHeap> {
        // SAFETY: objects fill the block up to the cursor, and no other thread has seen them yet.
        unsafe { super::space::walk(self.heap.block.start, self.cursor.get(), hash_text) };
        let companions = owned.map(|owned| Companion { object: 0, payload: Payload::Owner(owned, 0) });
        self.finish(dependencies, companions.into_iter().collect())
    }

    pub(super) fn finish(self, dependencies: FrozenSet, companions: Vec<Companion>) -> Arc<FrozenHeap> {
        _ = self.heap.contents.set(Contents { dependencies: dependencies.heaps, _companions: companions });
        self.heap
    }
}

/// Fills in a string's hash while it can still be written.
fn hash_text(object: Object<'_>) {
    if object.kind().has_hash() {
        object.text_hash();
    }
}

impl<'a> Allocate<'a> for &'a FrozenBuilder {
    #[inline(always)]
    unsafe fn allocate(self, kind: Kind, len: usize) -> Result<Object<'a>> {
        if len > MAX_LEN {
            return Err(Error::too_large(kind.type_name()));
        }
        // SAFETY: `place` gives free memory of this size, which lives as long as the builder.
        let object = unsafe { Object::at(self.place(kind.size(len))) };
        // SAFETY: likewise.
        unsafe { object.init(0, self.header(Header::word(kind, 0, len), object.address())) };
        Ok(object)
    }
}

impl Destination for &FrozenBuilder {
    const FREEZES: bool = true;

    #[inline(always)]
    fn reserve(&mut self, size: usize) -> usize {
        self.place(size)
    }

    /// Frozen, with the distance back to the signpost.
    #[inline(always)]
    fn header(&self, original: usize, address: usize) -> usize {
        let distance = ((address - self.signpost.get()) / 8) as u16;
        original & !Header::bits(!flag::VARIANT, u16::MAX) | Header::bits(flag::FROZEN, distance)
    }
}
