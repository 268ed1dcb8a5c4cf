//! Samples of what Rust code allocates, from a wrapper around the global allocator.
//!
//! An allocator must not unwind, so whatever could panic is inside an `extern "C"` function.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use larkspur::hooks::is_vm_allocation;

use super::sampling::{Session, is_untracked, untracked};
use super::{blocks, ledger};

/// The `type` label of memory that is not a Starlark value.
const NATIVE: &str = "<native>";

/// Lets a [`HeapProfiler`](crate::HeapProfiler) charge what Rust code allocates to the line of Starlark
/// that caused it. While none is running, each request costs one load and one branch more.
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

thread_local! {
    /// The bytes to pass over before the next sample.
    static COUNTDOWN: Cell<usize> = const { Cell::new(0) };
    /// The number of the session that they were drawn for.
    static DRAWN_FOR: Cell<u64> = const { Cell::new(0) };
}

/// Perhaps samples a block that has just been allocated, and returns it.
#[inline(always)]
fn track(size: usize, block: *mut u8) -> *mut u8 {
    match Session::running() {
        None => block,
        Some(session) => count(session, size, block),
    }
}

#[inline(never)]
fn count(session: Session, size: usize, block: *mut u8) -> *mut u8 {
    match COUNTDOWN.get().checked_sub(size) {
        Some(left) if DRAWN_FOR.get() == session.number() => {
            COUNTDOWN.set(left);
            block
        }
        _ => sample(session, size, block),
    }
}

#[cold]
#[expect(improper_ctypes_definitions, reason = "only Rust calls it")]
extern "C" fn sample(session: Session, size: usize, block: *mut u8) -> *mut u8 {
    if DRAWN_FOR.replace(session.number()) != session.number()
        && let Some(left) = session.draw_interval().checked_sub(size)
    {
        COUNTDOWN.set(left);
        return block;
    }
    COUNTDOWN.set(session.draw_interval());
    if !block.is_null() && !is_untracked() && !is_vm_allocation() {
        untracked(|| ledger::record(session, NATIVE, size).map(|charge| blocks::insert(session, block.addr(), charge)));
    }
    block
}

#[inline(always)]
fn may_be_sampled(block: *mut u8) -> bool {
    Session::running().is_some() && blocks::may_contain(block.addr())
}

/// Runs `free` on a block that may be sampled, and puts its charge back if that returns null.
///
/// The charge is removed first, because another thread may get the address as soon as it is free.
#[cold]
#[inline(never)]
extern "C" fn release(block: *mut u8, free: impl FnOnce() -> *mut u8) -> *mut u8 {
    let removed = Session::running().and_then(|session| Some((session, blocks::remove(block.addr())?)));
    let result = free();
    if let Some((session, charge)) = removed.filter(|_| result.is_null()) {
        blocks::insert(session, block.addr(), charge);
    }
    result
}

// SAFETY: every request goes to the inner allocator as it came, and its answer is returned as it is.
unsafe impl<A: GlobalAlloc> GlobalAlloc for TrackingAllocator<A> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are the ones that the inner allocator needs.
        track(layout.size(), unsafe { self.0.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        track(layout.size(), unsafe { self.0.alloc_zeroed(layout) })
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
        track(size, if may_be_sampled(block) { release(block, resize) } else { resize() })
    }
}
