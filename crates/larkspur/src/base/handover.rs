//! The three ways in which the VM hands data to a reader without a lock.
//!
//! x86-64 keeps stores in order by itself and ARM does not, so no test on the former would notice a mistake here.
//! The `orderings` package compiles this file against a model checker's atomics, which is why it uses nothing else.

use super::atomic::Ordering::{Acquire, Relaxed, Release};
use super::atomic::{AtomicPtr, AtomicU64, compiler_fence};

/// Points `slot` at `target`, for a reader that interrupts this OS thread. One that sees `target` sees all that was
/// written before, and one that does not sees nothing that is written after. It takes no barrier instruction.
#[inline(always)]
pub(crate) fn publish<T>(slot: &AtomicPtr<T>, target: *mut T) {
    compiler_fence(Release);
    slot.store(target, Relaxed);
    compiler_fence(Release);
}

/// A pointer that any thread may change. Whoever reads it sees the whole of what it points to.
pub(crate) struct SharedPtr<T>(AtomicPtr<T>);

impl<T> SharedPtr<T> {
    #[inline(always)]
    pub(crate) fn new(target: *const T) -> Self {
        SharedPtr(AtomicPtr::new(target.cast_mut()))
    }

    #[inline(always)]
    pub(crate) fn get(&self) -> *const T {
        self.0.load(Acquire)
    }

    pub(crate) fn set(&self, target: *const T) {
        self.0.store(target.cast_mut(), Release);
    }
}

/// An inline cache of the position that went with the last key, which has at most 48 bits. The two share one
/// word, so no thread can pair one's key with another's position.
pub(crate) struct PositionCache(AtomicU64);

impl PositionCache {
    pub(crate) fn new() -> Self {
        PositionCache(AtomicU64::new(u64::MAX))
    }

    #[inline(always)]
    pub(crate) fn get(&self, key: u64) -> Option<usize> {
        let word = self.0.load(Relaxed);
        (word >> 16 == key).then_some((word as u16).into())
    }

    #[inline(always)]
    pub(crate) fn set(&self, key: u64, position: u16) {
        self.0.store(key << 16 | u64::from(position), Relaxed);
    }
}
