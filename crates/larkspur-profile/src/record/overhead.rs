//! Which OS threads are making a collection that only the heap profiler wants.
//!
//! The samplers leave that time out, so that a program's profile looks the same with and without a
//! heap profile beside it. Their signal handlers ask, so this is a small table of atomics.

use std::ptr;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use larkspur::hooks::OsThread;

/// The addresses of those threads' records, and zeros. If it is full, a thread's time counts as `<gc>`.
static THREADS: [AtomicUsize; 64] = [const { AtomicUsize::new(0) }; 64];

/// Marks an OS thread's work as the profiler's own, until this is dropped.
pub(super) struct Overhead(&'static AtomicUsize);

impl Overhead {
    /// Marks the current thread, if there is room.
    pub(super) fn begin() -> Option<Self> {
        let thread = ptr::from_ref(OsThread::current()).addr();
        THREADS.iter().find(|entry| entry.compare_exchange(0, thread, Relaxed, Relaxed).is_ok()).map(Overhead)
    }

    /// Whether `thread` is marked. Safe in a signal handler.
    #[cfg(any(target_os = "linux", target_os = "macos", windows))]
    pub(super) fn is_on(thread: &OsThread) -> bool {
        THREADS.iter().any(|entry| entry.load(Relaxed) == ptr::from_ref(thread).addr())
    }
}

impl Drop for Overhead {
    fn drop(&mut self) {
        self.0.store(0, Relaxed);
    }
}
