//! Threads on macOS, which has no timers on a thread's CPU time.

use std::{io, mem};

pub(crate) use libc::__error as errno;

use super::unix::NANOS_PER_SECOND;

pub(crate) struct SystemThread {
    thread: libc::pthread_t,
    /// The kernel's name for it, which is safe to use after it has ended.
    port: libc::mach_port_t,
}

impl SystemThread {
    pub(crate) fn open(id: u64) -> io::Result<Self> {
        let thread = id as libc::pthread_t;
        // SAFETY: the call looks the thread up in the process's list, and gives no port if it is not there.
        Ok(SystemThread { thread, port: unsafe { libc::pthread_mach_thread_np(thread) } })
    }

    pub(crate) fn cpu_time(&self) -> Option<u64> {
        let nanos = |time: libc::time_value_t| time.seconds as u64 * NANOS_PER_SECOND + time.microseconds as u64 * 1000;
        self.info().map(|info| nanos(info.user_time) + nanos(info.system_time))
    }

    /// Whether the thread has a processor or is waiting for one.
    pub(crate) fn is_running(&self) -> bool {
        self.info().is_some_and(|info| info.run_state == libc::TH_STATE_RUNNING)
    }

    /// The threads of dispatch queues refuse signals, so their time is left unsampled.
    ///
    /// # Safety
    /// The thread has not ended.
    pub(crate) unsafe fn signal(&self, signal: libc::c_int) {
        // SAFETY: as the caller promises.
        unsafe { libc::pthread_kill(self.thread, signal) };
    }

    fn info(&self) -> Option<libc::thread_basic_info> {
        let (flavor, mut words) = (libc::THREAD_BASIC_INFO as libc::thread_flavor_t, libc::THREAD_BASIC_INFO_COUNT);
        // SAFETY: zeros are a valid record, and it has that many words.
        unsafe {
            let mut info: libc::thread_basic_info = mem::zeroed();
            let status = libc::thread_info(self.port, flavor, (&raw mut info).cast(), &mut words);
            (status == libc::KERN_SUCCESS).then_some(info)
        }
    }
}

/// Safe in a signal handler.
pub(crate) fn current_thread_id() -> u64 {
    // SAFETY: the call has no arguments and cannot fail.
    unsafe { libc::pthread_self() as u64 }
}

/// The system delays the timers of threads in lower classes, to fire several together.
pub(crate) fn prepare_sampling_thread() {
    // SAFETY: the call takes no pointers. If it fails, ticks are only less regular.
    unsafe { libc::pthread_set_qos_class_self_np(libc::qos_class_t::QOS_CLASS_USER_INTERACTIVE, 0) };
}
