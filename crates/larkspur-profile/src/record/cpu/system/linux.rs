//! Threads on Linux.

use std::{fs, io};

pub(crate) use libc::__errno_location as errno;

use super::unix::read_clock;

// The kinds of CPU clock.
pub(crate) const ALL_TICKS: libc::clockid_t = 0;
pub(crate) const USER_TICKS: libc::clockid_t = 1;
pub(crate) const EXACT: libc::clockid_t = 2;

/// The kernel's id for a thread.
pub(crate) type Tid = libc::pid_t;

pub(crate) struct SystemThread(Tid);

impl SystemThread {
    pub(crate) fn open(id: u64) -> io::Result<Self> {
        Ok(SystemThread(id as Tid))
    }

    /// It is none unless the thread is alive in this process. Safe in a signal handler.
    pub(crate) fn cpu_time(&self) -> Option<u64> {
        read_clock(thread_clock(self.0, EXACT))
    }

    /// Whether the thread has a processor or is waiting for one, as far as the system will say.
    pub(crate) fn is_running(&self) -> bool {
        // A clock that is seen to move settles it, for much less than the file costs.
        if self.cpu_time() < self.cpu_time() {
            return true;
        }
        let Ok(status) = fs::read(format!("/proc/self/task/{}/stat", self.0)) else { return true };
        // The state follows the thread's name, which is in brackets and may contain more of them.
        status.rsplit(|&byte| byte == b')').next().is_some_and(|rest| rest.starts_with(b" R"))
    }

    /// # Safety
    /// The thread has not ended.
    pub(crate) unsafe fn signal(&self, signal: libc::c_int) {
        // SAFETY: the call takes no pointers, and reaches only this process.
        unsafe { libc::syscall(libc::SYS_tgkill, libc::getpid(), self.0, signal) };
    }
}

/// Safe in a signal handler.
pub(crate) fn current_thread_id() -> u64 {
    // SAFETY: the call has no arguments and cannot fail.
    unsafe { libc::syscall(libc::SYS_gettid) as u64 }
}

/// Linux favours a thread that mostly sleeps without being asked.
pub(crate) fn prepare_sampling_thread() {}

/// The id of a thread's CPU clock. `pthread_getcpuclockid` computes the same, but from a handle that dangles
/// once its thread ends.
pub(crate) fn thread_clock(tid: Tid, kind: libc::clockid_t) -> libc::clockid_t {
    const PER_THREAD: libc::clockid_t = 4;
    !tid << 3 | PER_THREAD | kind
}
