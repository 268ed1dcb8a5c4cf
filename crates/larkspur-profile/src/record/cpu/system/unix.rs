//! The calls that Linux and macOS share.

pub(crate) const NANOS_PER_SECOND: u64 = 1_000_000_000;

pub(crate) fn process_cpu_time() -> u64 {
    read_clock(libc::CLOCK_PROCESS_CPUTIME_ID).unwrap_or(0)
}

/// A clock's nanoseconds. Safe in a signal handler.
pub(crate) fn read_clock(clock: libc::clockid_t) -> Option<u64> {
    let mut time = libc::timespec::default();
    // SAFETY: `time` is valid to write.
    let status = unsafe { libc::clock_gettime(clock, &mut time) };
    (status == 0).then(|| nanos(time))
}

pub(crate) fn nanos(time: libc::timespec) -> u64 {
    time.tv_sec as u64 * NANOS_PER_SECOND + time.tv_nsec as u64
}

/// Has the C library call these around every `fork`: one before, then one in each process.
pub(crate) fn on_fork(before: extern "C" fn(), in_parent: extern "C" fn(), in_child: extern "C" fn()) {
    // SAFETY: the handlers are safe functions. It fails only for lack of memory.
    unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
}
