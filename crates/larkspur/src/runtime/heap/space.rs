//! The memory that a heap takes from the system: *chunks* of one size for small objects, and a *block*
//! of its own for anything else.

use std::alloc::{Layout, alloc, dealloc};
use std::collections::VecDeque;
use std::ptr;

use crate::base::{SLACK, as_vm_allocation};
use crate::runtime::value::object::Object;

/// Bytes of objects in a chunk.
pub(super) const CHUNK: usize = 64 << 10;
/// How many unused chunks a heap keeps.
const MAX_SPARE_CHUNKS: usize = 64;
/// How many unused blocks of large objects it keeps, and their most bytes together.
const MAX_SPARE_BLOCKS: usize = 32;
const MAX_SPARE_BYTES: usize = 8 << 20;

/// One allocation, which is known by its address. [`SLACK`] spare bytes follow its end, so that a short
/// object can be read or copied in whole vectors.
pub(in crate::runtime) struct Block {
    start: usize,
    size: usize,
}

impl Block {
    fn layout(size: usize) -> Option<Layout> {
        Layout::from_size_align(size.checked_add(SLACK)?, 8).ok()
    }

    /// A block of the VM's own, which an allocator wrapper leaves out of its profile.
    pub(in crate::runtime) fn new(size: usize) -> Option<Block> {
        as_vm_allocation(|| Self::new_visible(size))
    }

    /// A block that memory profiles charge to whatever is running.
    pub(in crate::runtime) fn new_visible(size: usize) -> Option<Block> {
        // SAFETY: the slack makes the size nonzero.
        let start = unsafe { alloc(Self::layout(size)?) }.expose_provenance();
        (start != 0).then(|| Block { start, size })
    }

    #[inline(always)]
    pub(in crate::runtime) fn start(&self) -> usize {
        self.start
    }

    #[inline(always)]
    pub(in crate::runtime) fn size(&self) -> usize {
        self.size
    }

    /// Makes a stale reference to anything from `start` on fail at once, and valgrind report it.
    ///
    /// # Safety
    /// Every object there is dead.
    unsafe fn poison(&self, start: usize) {
        let len = self.start + self.size - start;
        tell_valgrind(Access::Uninitialised, start, len);
        // SAFETY: the range is within the block.
        unsafe { ptr::with_exposed_provenance_mut::<u8>(start).write_bytes(0xd9, len) };
        // A read of the last live object may run on into the slack.
        tell_valgrind(
            Access::None,
            start + if start == self.start { 0 } else { SLACK.min(len) },
            len.saturating_sub(SLACK),
        );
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

/// What valgrind's memcheck lets the program do with some memory. These are the numbers of its requests.
#[derive(Clone, Copy)]
pub(super) enum Access {
    None = 0x4d43_0000,
    Uninitialised,
}

/// Does nothing unless the process runs under valgrind, which otherwise sees only whole blocks.
pub(super) fn tell_valgrind(access: Access, start: usize, len: usize) {
    let _request = [access as usize, start, len, 0, 0, 0];
    #[cfg(all(target_arch = "x86_64", target_os = "linux", not(miri)))]
    // SAFETY: the rotations add up to two whole turns and the exchange is of a register with itself, so
    // a processor does nothing. Valgrind takes the sequence as a request, which `rax` points to.
    unsafe {
        std::arch::asm!(
            "rol rdi, 3", "rol rdi, 13", "rol rdi, 61", "rol rdi, 51", "xchg rbx, rbx",
            in("rax") _request.as_ptr(), inout("rdx") 0usize => _, options(nostack),
        );
    }
}

/// Blocks that are not in use. The system allocator would often give them back to the kernel, and
/// their pages would then have to be faulted in again.
#[derive(Default)]
pub(super) struct Spare {
    chunks: Vec<Block>,
    /// Those of large objects, oldest first.
    large: VecDeque<Block>,
    large_bytes: usize,
    /// Whether freed memory is poisoned.
    pub(super) poisons: bool,
}

impl Spare {
    fn take_chunk(&mut self) -> Option<Block> {
        self.chunks.pop().map(Self::reuse).or_else(|| Block::new(CHUNK))
    }

    fn reuse(block: Block) -> Block {
        tell_valgrind(Access::Uninitialised, block.start, block.size);
        block
    }

    /// A block of at least `size` bytes for a large object.
    pub(super) fn take_large(&mut self, size: usize) -> Option<Block> {
        if size > MAX_SPARE_BYTES / 2 {
            return Block::new(size);
        }
        // Eight sizes to a doubling, so that objects of about one size can share.
        let size = size.next_multiple_of(1 << (size.ilog2() - 3));
        let kept = self.large.iter().rposition(|block| block.size == size).and_then(|index| self.large.remove(index));
        kept.inspect(|block| self.large_bytes -= block.size).map(Self::reuse).or_else(|| Block::new(size))
    }

    /// # Safety
    /// The block's object is dead.
    pub(super) unsafe fn give_large(&mut self, block: Block) {
        if self.poisons {
            // SAFETY: as the caller promises.
            unsafe { block.poison(block.start) };
        }
        if block.size > MAX_SPARE_BYTES / 2 {
            return;
        }
        self.large_bytes += block.size;
        as_vm_allocation(|| self.large.push_back(block));
        while self.large.len() > MAX_SPARE_BLOCKS || self.large_bytes > MAX_SPARE_BYTES {
            self.large_bytes -= self.large.pop_front().map_or(0, |oldest| oldest.size);
        }
    }

    pub(super) fn release_large(&mut self) {
        self.large.clear();
        self.large_bytes = 0;
    }
}

struct Chunk {
    block: Block,
    /// The end of its objects. For the chunk being filled, as of when that was last recorded.
    end: usize,
}

/// Small objects, in the order of their allocation. A *position* in a space is a count of bytes from its
/// start, in which every chunk counts as full.
#[derive(Default)]
pub(super) struct Space {
    chunks: Vec<Chunk>,
}

impl Space {
    /// The position after the last object.
    #[inline(always)]
    pub(super) fn position(&self) -> usize {
        self.chunks.last().map_or(0, |last| (self.chunks.len() - 1) * CHUNK + last.end - last.block.start)
    }

    pub(super) fn has_chunks(&self) -> bool {
        !self.chunks.is_empty()
    }

    /// The addresses at which the free part of the last chunk starts and ends.
    pub(super) fn room(&self) -> (usize, usize) {
        self.chunks.last().map_or((0, 0), |last| (last.end, last.block.start + CHUNK))
    }

    /// # Safety
    /// Objects fill the last chunk up to `end`, or will before the space is walked.
    pub(super) unsafe fn set_end(&mut self, end: usize) {
        if let Some(last) = self.chunks.last_mut() {
            last.end = end;
        }
    }

    pub(super) fn add_chunk(&mut self, spare: &mut Spare) -> Option<()> {
        let block = spare.take_chunk()?;
        self.chunks.push(Chunk { end: block.start, block });
        Some(())
    }

    /// Frees everything from `position` on. It keeps a chunk to go on in.
    ///
    /// # Safety
    /// Every object there is dead, or has been copied.
    pub(super) unsafe fn truncate(&mut self, position: usize, spare: &mut Spare) {
        let keep = position.div_ceil(CHUNK).max(1).min(self.chunks.len());
        // Last first, so that the chunks are used again in the same order.
        for Chunk { block, .. } in self.chunks.drain(keep..).rev() {
            if spare.poisons {
                // SAFETY: as the caller promises.
                unsafe { block.poison(block.start) };
            }
            if spare.chunks.len() < MAX_SPARE_CHUNKS {
                as_vm_allocation(|| spare.chunks.push(block));
            }
        }
        if let Some(last) = self.chunks.last_mut() {
            last.end = last.end.min(last.block.start + position - (keep - 1) * CHUNK);
            if spare.poisons {
                // SAFETY: as the caller promises.
                unsafe { last.block.poison(last.end) };
            }
        }
    }

    /// Frees everything from `position` on, and puts the chunks of `rest` there.
    ///
    /// # Safety
    /// Every object there is dead, or has been copied.
    pub(super) unsafe fn replace_from(&mut self, position: usize, mut rest: Space, spare: &mut Spare) {
        // SAFETY: as the caller promises.
        unsafe { self.truncate(position, spare) };
        self.chunks.truncate(position.div_ceil(CHUNK));
        self.chunks.append(&mut rest.chunks);
    }

    /// Calls `visit` with each object between two positions.
    ///
    /// # Safety
    /// Both are at the boundaries of objects, and no object between them has been copied.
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
/// Objects that have not been copied fill that range.
pub(super) unsafe fn walk(mut start: usize, end: usize, mut visit: impl FnMut(Object<'static>)) {
    while start < end {
        // SAFETY: as the caller promises.
        let object = unsafe { Object::at(start) };
        start += object.size();
        visit(object);
    }
}
