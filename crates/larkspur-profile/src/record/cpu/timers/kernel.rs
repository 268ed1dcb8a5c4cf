//! Linux timers that send one thread `SIGPROF` as it uses the processor, and the clocks behind them.
//!
//! Both kinds count CPU time only, and signal only on the way back to the program. So they make no system
//! call fail with `EINTR`, and leave no signal waiting for the program that `exec` starts.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::{io, mem, ptr};

use perf_event_open_sys::{bindings as perf, ioctls, perf_event_open};

use crate::record::cpu::system::linux::{ALL_TICKS, EXACT, Tid, USER_TICKS, thread_clock};
use crate::record::cpu::system::unix::{NANOS_PER_SECOND, nanos, read_clock};

// From <fcntl.h>; the libc crate lacks them.
const F_SETSIG: c_int = 10;
const F_SETOWN_EX: c_int = 15;
const F_OWNER_TID: c_int = 0;

/// The nanoseconds that a thread has spent in the kernel, as counted at the kernel's ticks. Safe in a signal handler.
pub(super) fn thread_kernel_time(tid: Tid) -> Option<u64> {
    Some(read_clock(thread_clock(tid, ALL_TICKS))?.saturating_sub(read_clock(thread_clock(tid, USER_TICKS))?))
}

/// The nanoseconds between the kernel's ticks, which is the resolution of its coarse clocks.
pub(super) fn kernel_tick() -> u64 {
    let mut resolution = libc::timespec::default();
    // SAFETY: `resolution` is valid to write.
    unsafe { libc::clock_getres(libc::CLOCK_MONOTONIC_COARSE, &mut resolution) };
    nanos(resolution).max(1)
}

fn timespec(nanos: u64) -> libc::timespec {
    libc::timespec { tv_sec: (nanos / NANOS_PER_SECOND) as _, tv_nsec: (nanos % NANOS_PER_SECOND) as _ }
}

fn check(status: c_int) -> io::Result<c_int> {
    if status < 0 { Err(io::Error::last_os_error()) } else { Ok(status) }
}

/// A POSIX timer on a thread's CPU clock. It fires only on the kernel's ticks, often 250 a second.
pub(super) struct ClockTimer(libc::timer_t);

// SAFETY: a timer id is a name that holds throughout the process, not a pointer to anything of ours.
unsafe impl Send for ClockTimer {}

impl ClockTimer {
    /// Starts a timer whose signals carry `token`.
    pub(super) fn start(tid: Tid, period: u64, token: *const c_void) -> io::Result<Self> {
        // SAFETY: zeros are a valid `sigevent`.
        let mut event: libc::sigevent = unsafe { mem::zeroed() };
        event.sigev_notify = libc::SIGEV_THREAD_ID;
        event.sigev_notify_thread_id = tid;
        event.sigev_signo = libc::SIGPROF;
        event.sigev_value.sival_ptr = token.cast_mut();
        let mut id = ptr::null_mut();
        // SAFETY: both pointers are to locals.
        check(unsafe { libc::timer_create(thread_clock(tid, EXACT), &mut event, &mut id) })?;
        let timer = ClockTimer(id);
        // A whole period at first would miss every thread that lives for less than that. An expiry is noticed
        // only at the next tick, so it is rounded down to give the first tick as good a chance as any other.
        let first = fastrand::u64(..period);
        let first = (first - first % kernel_tick()).max(1);
        let schedule = libc::itimerspec { it_value: timespec(first), it_interval: timespec(period) };
        // SAFETY: the timer exists, and the old setting may be null.
        check(unsafe { libc::timer_settime(timer.0, 0, &schedule, ptr::null_mut()) })?;
        Ok(timer)
    }
}

impl Drop for ClockTimer {
    fn drop(&mut self) {
        // SAFETY: the timer exists, and this is its only owner.
        unsafe { libc::timer_delete(self.0) };
    }
}

/// A perf event on a thread's task clock. It is precise at any rate, but systems often forbid it.
pub(super) struct PerfTimer(OwnedFd);

impl PerfTimer {
    /// Makes a timer that is not yet running. It will fire once, at a random point of the first `period`.
    pub(super) fn open(tid: Tid, period: u64) -> io::Result<Self> {
        let mut attributes = perf::perf_event_attr {
            type_: perf::PERF_TYPE_SOFTWARE,
            size: size_of::<perf::perf_event_attr>() as u32,
            config: perf::PERF_COUNT_SW_TASK_CLOCK.into(),
            ..Default::default()
        };
        attributes.__bindgen_anon_1.sample_period = fastrand::u64(1..=period);
        attributes.set_disabled(1);
        // A signal that was sent in the middle of a system call would interrupt it, or outlive an `exec`.
        attributes.set_exclude_kernel(1);
        // SAFETY: `attributes` is a local that states its own size.
        let fd = check(unsafe { perf_event_open(&mut attributes, tid, -1, -1, perf::PERF_FLAG_FD_CLOEXEC.into()) })?;
        // SAFETY: the descriptor is new, so nothing else owns it.
        let timer = PerfTimer(unsafe { OwnedFd::from_raw_fd(fd) });
        let owner: [c_int; 2] = [F_OWNER_TID, tid];
        // SAFETY: the descriptor is open, and `owner` is laid out as a `struct f_owner_ex`.
        unsafe {
            check(libc::fcntl(fd, F_SETOWN_EX, &owner))?;
            check(libc::fcntl(fd, F_SETSIG, libc::SIGPROF))?;
            check(libc::fcntl(fd, libc::F_SETFL, libc::O_ASYNC))?;
        }
        Ok(timer)
    }

    /// The descriptor that its signals name.
    pub(super) fn fd(&self) -> RawFd {
        self.0.as_raw_fd()
    }

    pub(super) fn start(&self) -> io::Result<()> {
        // SAFETY: the descriptor is an open perf event.
        check(unsafe { ioctls::REFRESH(self.fd(), 1) }).map(drop)
    }

    /// Makes the timer with this descriptor, which has fired once, go on at every `period`. Safe in a signal handler.
    pub(super) fn repeat(fd: RawFd, period: u64) {
        // SAFETY: the requests mean nothing to any other kind of file, and the first reads a `u64`.
        unsafe {
            libc::ioctl(fd, perf::PERIOD as _, &period);
            ioctls::ENABLE(fd, 0);
        }
    }

    /// Closes a forked child's copy of the descriptor, and leaves the parent's timer running.
    pub(super) fn close_copy(self) {
        // SAFETY: the descriptor is open, and its owner is forgotten.
        unsafe { libc::close(mem::ManuallyDrop::new(self).fd()) };
    }
}

impl Drop for PerfTimer {
    /// Closing is not enough while a child that is being spawned holds a copy of the descriptor.
    fn drop(&mut self) {
        // SAFETY: the descriptor is an open perf event.
        unsafe { ioctls::DISABLE(self.fd(), 0) };
    }
}
