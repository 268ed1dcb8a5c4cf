//! Keeps the profilers' own allocations out of heap profiles.

use std::cell::Cell;

thread_local! {
    /// It has no destructor, so an allocator can read it while its thread ends.
    static UNTRACKED: Cell<bool> = const { Cell::new(false) };
}

/// Runs a profiler's own work, whose allocations no script should be charged for.
pub(super) fn untracked<R>(work: impl FnOnce() -> R) -> R {
    let _restore = Restore(UNTRACKED.replace(true));
    work()
}

/// Whether this OS thread is inside [`untracked`].
pub(super) fn is_untracked() -> bool {
    UNTRACKED.get()
}

struct Restore(bool);

impl Drop for Restore {
    fn drop(&mut self) {
        UNTRACKED.set(self.0);
    }
}
