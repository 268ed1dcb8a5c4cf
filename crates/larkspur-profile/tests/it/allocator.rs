//! The allocator of these tests: the profiler's wrapper, around one that measures each thread's use.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use larkspur_profile::TrackingAllocator;

#[global_allocator]
static ALLOCATOR: TrackingAllocator<Measuring> = TrackingAllocator::new(Measuring);

/// Requests for this many bytes or more fail.
pub const REFUSED: usize = 1 << 40;

struct Measuring;

thread_local! {
    static USED: Cell<isize> = const { Cell::new(0) };
    static PEAK: Cell<isize> = const { Cell::new(0) };
}

// SAFETY: it passes requests on to the system's allocator, or fails them.
unsafe impl GlobalAlloc for Measuring {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if layout.size() >= REFUSED {
            return std::ptr::null_mut();
        }
        USED.set(USED.get() + layout.size() as isize);
        PEAK.set(PEAK.get().max(USED.get()));
        // SAFETY: as the caller promises.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        USED.set(USED.get() - layout.size() as isize);
        // SAFETY: as the caller promises.
        unsafe { System.dealloc(block, layout) }
    }
}

/// The most bytes that this thread had in use during `body`, beyond those that it had before.
pub fn extra_memory(body: impl FnOnce()) -> usize {
    let before = USED.get();
    PEAK.set(before);
    body();
    (PEAK.get() - before) as usize
}
