//! The memory that a heap takes from the system: chunks for small objects, blocks for the rest.

use std::alloc::{Layout, alloc, dealloc};
use std::collections::VecDeque;
use std::ptr;

use crate::base::as_vm_allocation;
use crate::runtime::value::object::Object;

/// Bytes of objects in a chunk.
pub(super) const CHUNK: usize = 64 << 10;
/// Bytes after the end of every block, so that a short copy may be rounded up to this size.
pub(crate) const SLACK: usize = 32;
/// How many unused chunks a heap keeps.
const MAX_SPARE: usize = 64;
/// How many unused blocks of large objects it keeps, and their most bytes together.
const MAX_SPARE_LARGE: (usize, usize) = (32, 8 << 20);

/// One allocation, which is known by its address.
pub(crate) struct Block {
    pub(crate) start: usize,
    pub(crate) size: usize,
}

impl Block {
    fn layout(size: usize) -> Option<Layout> {
        Layout::from_size_align(size.checked_add(SLACK)?, 8).ok()
    }

    /// A block of the VM's own, which an allocator wrapper leaves out of its profile.
    pub(crate) fn new(size: usize) -> Option<Block> {
        as_vm_allocation(|| Self::new_visible(size))
    }

    pub(crate) fn new_visible(size: usize) -> Option<Block> {
        // SAFETY: the slack makes the size nonzero.
        let start = unsafe { alloc(Self::layout(size)?) }.expose_provenance();
        (start != 0).then(|| Block { start, size })
    }

    /// Overwrites the block from `start` on, so that a stale reference fails at once.
    pub(super) fn poison(&self, start: usize) {
        // SAFETY: the range is within the block, and the caller has freed every object in it.
        unsafe { ptr::with_exposed_provenance_mut::<u8>(start).write_bytes(0xd9, self.start + self.size - start) }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        if let Some(layout) = Self::layout(self.size) {
            // SAFETY: `new_visible` allocated it with this layout.
            unsafe { dealloc(ptr::with_exposed_provenance_mut(self.start), layout) }
        }
    }
}

pub(super) struct Chunk {
    pub(super) block: Block,
    /// The end of its objects. For the chunk being filled, as of when that was last recorded.
    pub(super) end: usize,
}

/// Blocks that are not in use. The system allocator would often give them back to the kernel, and
/// their pages would then have to be faulted in again.
#[derive(Default)]
pub(super) struct Spare {
    blocks: Vec<Block>,
    /// Those of large objects, oldest first.
    large: VecDeque<Block>,
    large_bytes: usize,
    pub(super) poison: bool,
}

impl Spare {
    fn take(&mut self) -> Option<Block> {
        self.blocks.pop().or_else(|| Block::new(CHUNK))
    }

    /// A block of at least `size` bytes for a large object.
    pub(super) fn take_large(&mut self, size: usize) -> Option<Block> {
        if size > MAX_SPARE_LARGE.1 / 2 {
            return Block::new(size);
        }
        // Eight sizes to a doubling, so that objects of about one size can share.
        let size = size.next_multiple_of(1 << (size.ilog2() - 3));
        let kept = self.large.iter().rposition(|block| block.size == size).and_then(|index| self.large.remove(index));
        kept.inspect(|block| self.large_bytes -= block.size).or_else(|| Block::new(size))
    }

    pub(super) fn give_large(&mut self, block: Block) {
        if self.poison {
            block.poison(block.start);
        }
        if block.size > MAX_SPARE_LARGE.1 / 2 {
            return;
        }
        self.large_bytes += block.size;
        as_vm_allocation(|| self.large.push_back(block));
        while self.large.len() > MAX_SPARE_LARGE.0 || self.large_bytes > MAX_SPARE_LARGE.1 {
            self.large_bytes -= self.large.pop_front().map_or(0, |oldest| oldest.size);
        }
    }

    pub(super) fn release_large(&mut self) {
        self.large.clear();
        self.large_bytes = 0;
    }

    fn give(&mut self, block: Block) {
        if self.poison {
            block.poison(block.start);
        }
        if self.blocks.len() < MAX_SPARE {
            as_vm_allocation(|| self.blocks.push(block));
        }
    }
}

/// Objects in the order of their allocation. A position in it counts every chunk as full.
#[derive(Default)]
pub(super) struct Space {
    pub(super) chunks: Vec<Chunk>,
}

impl Space {
    #[inline(always)]
    pub(super) fn position(&self) -> usize {
        self.chunks.last().map_or(0, |last| (self.chunks.len() - 1) * CHUNK + last.end - last.block.start)
    }

    /// The free part of the last chunk.
    pub(super) fn room(&self) -> (usize, usize) {
        self.chunks.last().map_or((0, 0), |last| (last.end, last.block.start + CHUNK))
    }

    /// Records that the last chunk's objects reach `end`.
    pub(super) fn set_end(&mut self, end: usize) {
        if let Some(last) = self.chunks.last_mut() {
            last.end = end;
        }
    }

    pub(super) fn add_chunk(&mut self, spare: &mut Spare) -> Option<()> {
        let block = spare.take()?;
        self.chunks.push(Chunk { end: block.start, block });
        Some(())
    }

    /// Frees everything from `position` on.
    pub(super) fn truncate(&mut self, position: usize, spare: &mut Spare) {
        let keep = position.div_ceil(CHUNK).max(1).min(self.chunks.len());
        // Last first, so that the chunks are used again in the same order.
        self.chunks.drain(keep..).rev().for_each(|chunk| spare.give(chunk.block));
        if let Some(last) = self.chunks.last_mut() {
            last.end = last.end.min(last.block.start + position - (keep - 1) * CHUNK);
            if spare.poison {
                last.block.poison(last.end);
            }
        }
    }

    /// Calls `visit` with each object between two positions.
    ///
    /// # Safety
    /// Both are at the boundaries of objects, and no object between them has been forwarded.
    pub(super) unsafe fn for_each(&self, from: usize, to: usize, mut visit: impl FnMut(Object<'static>)) {
        for (index, chunk) in self.chunks.iter().enumerate().take(to.div_ceil(CHUNK)).skip(from / CHUNK) {
            let (start, first) = (chunk.block.start, index * CHUNK);
            // SAFETY: a chunk is filled with objects, one after another.
            unsafe { walk(start + from.saturating_sub(first), chunk.end.min(start + to - first), &mut visit) }
        }
    }
}

/// Calls `visit` with each object from address `start` to `end`.
///
/// # Safety
/// Objects that have not been forwarded fill that range.
pub(super) unsafe fn walk(mut start: usize, end: usize, mut visit: impl FnMut(Object<'static>)) {
    while start < end {
        // SAFETY: as the caller promises.
        let object = unsafe { Object::at(start) };
        start += object.size();
        visit(object);
    }
}
