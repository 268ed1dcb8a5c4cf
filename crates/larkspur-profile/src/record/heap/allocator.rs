//! Samples of what Rust code allocates, from a wrapper around the global allocator.
//!
//! An allocator must not unwind, so whatever could panic is inside an `extern "C"` function, where
//! a panic aborts.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};

use larkspur::hooks::is_vm_allocation;

use super::sampling::{COUNTDOWN, DRAWN_FOR, Session};
use super::{blocks, ledger};
use crate::record::untracked::{is_untracked, untracked};

/// The `type` label of memory that is not a Starlark value.
const NATIVE: &str = "<native>";

/// Lets a [`HeapProfiler`](crate::HeapProfiler) charge what Rust code allocates to the line of Starlark
/// that caused it. While none is running, each request costs a few instructions more.
///
/// ```
/// use larkspur_profile::TrackingAllocator;
///
/// #[global_allocator]
/// static ALLOCATOR: TrackingAllocator = TrackingAllocator::new(std::alloc::System);
/// ```
#[derive(Debug, Default)]
pub struct TrackingAllocator<A = System>(A);

impl<A> TrackingAllocator<A> {
    /// Passes every request on to `inner`, unchanged.
    pub const fn new(inner: A) -> Self {
        TrackingAllocator(inner)
    }
}

/// While no profiler is running, a thread checks for one each time that it has allocated this many bytes.
const IDLE_INTERVAL: usize = 1 << 20;

/// Runs `allocate`, which is asked for `size` bytes, and perhaps samples the block.
#[inline(always)]
fn track(size: usize, allocate: impl FnOnce() -> *mut u8) -> *mut u8 {
    match COUNTDOWN.get().checked_sub(size) {
        Some(left) => {
            COUNTDOWN.set(left);
            allocate()
        }
        None => sample(size, allocate),
    }
}

#[cold]
#[inline(never)]
extern "C" fn sample(size: usize, allocate: impl FnOnce() -> *mut u8) -> *mut u8 {
    let (block, running) = (allocate(), Session::running());
    let is_new = DRAWN_FOR.replace(running) != running;
    let Some(session) = running else {
        COUNTDOWN.set(IDLE_INTERVAL);
        return block;
    };
    if is_new && let Some(left) = session.draw_interval().checked_sub(size) {
        COUNTDOWN.set(left);
        return block;
    }
    COUNTDOWN.set(session.draw_interval());
    if !block.is_null() && !is_untracked() && !is_vm_allocation() {
        untracked(|| {
            ledger::record(session, NATIVE, size, None).map(|sample| blocks::insert(session, block.addr(), sample))
        });
    }
    block
}

#[inline(always)]
fn may_be_sampled(block: *mut u8) -> bool {
    Session::running().is_some() && blocks::may_contain(block.addr())
}

/// Runs `free` on a block that may be sampled, and puts its sample back if that returns null.
///
/// The sample is removed first, because another thread may get the address as soon as it is free.
#[cold]
#[inline(never)]
extern "C" fn release(block: *mut u8, free: impl FnOnce() -> *mut u8) -> *mut u8 {
    let removed = Session::running().and_then(|session| Some((session, blocks::remove(block.addr())?)));
    let result = free();
    if let Some((session, sample)) = removed.filter(|_| result.is_null()) {
        blocks::insert(session, block.addr(), sample);
    }
    result
}

// SAFETY: every request goes to the inner allocator as it came, and its answer is returned as it is.
unsafe impl<A: GlobalAlloc> GlobalAlloc for TrackingAllocator<A> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are the ones that the inner allocator needs.
        track(layout.size(), move || unsafe { self.0.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        track(layout.size(), move || unsafe { self.0.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        let free = move || {
            // SAFETY: as above.
            unsafe { self.0.dealloc(block, layout) };
            block
        };
        _ = if may_be_sampled(block) { release(block, free) } else { free() };
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above.
        let resize = move || unsafe { self.0.realloc(block, layout, size) };
        track(size, move || if may_be_sampled(block) { release(block, resize) } else { resize() })
    }
}
