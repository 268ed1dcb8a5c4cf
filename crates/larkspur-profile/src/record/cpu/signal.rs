//! The `SIGPROF` handler. It gives our timers' signals to their [`Slot`], and any other to the
//! handler that was there before.
//!
//! Nothing that it runs may allocate, free, wait or panic. It is never removed: a signal still on its
//! way after sampling has stopped would otherwise kill the process.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicI32, AtomicPtr};
use std::{io, mem, ptr};

use super::scale::Origin;
use super::slot::Slot;
use super::timer::current_tid;

// From `<signal.h>`: the `si_code` of a perf event's signal, and of one after which the event has stopped.
const POLL_IN: c_int = 1;
const POLL_HUP: c_int = 6;

type Handler = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

/// The action that ours replaced: null, or leaked so that a handler can read it at any time.
static PREVIOUS: AtomicPtr<libc::sigaction> = AtomicPtr::new(ptr::null_mut());

/// The thread that is passing a signal to the previous handler. That handler may pass signals on to ours in
/// turn, and this breaks the loop.
static FORWARDING: AtomicI32 = AtomicI32::new(0);

/// Installs the handler, unless it is still installed.
pub(super) fn install() -> io::Result<()> {
    let ours = handle as Handler as libc::sighandler_t;
    let previous = swap_action(None)?;
    if previous.sa_sigaction != ours {
        PREVIOUS.store(Box::into_raw(Box::new(previous)), Release);
        let flags = libc::SA_SIGINFO | libc::SA_RESTART | previous.sa_flags & libc::SA_ONSTACK;
        let mut action = previous;
        (action.sa_sigaction, action.sa_flags) = (ours, flags);
        swap_action(Some(&action))?;
    }
    Ok(())
}

fn swap_action(new: Option<&libc::sigaction>) -> io::Result<libc::sigaction> {
    // SAFETY: zeros are a valid `sigaction`, and the new one may be null. `install` pairs `handle` with `SA_SIGINFO`.
    unsafe {
        let mut old = mem::zeroed();
        match libc::sigaction(libc::SIGPROF, new.map_or(ptr::null(), ptr::from_ref), &mut old) {
            0 => Ok(old),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

extern "C" fn handle(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: `errno` is the calling thread's own. Whoever calls a handler passes a valid `info` or none.
    let (errno, details) = unsafe { (*libc::__errno_location(), info.as_ref()) };
    match details.and_then(slot_of) {
        Some((slot, origin)) => slot.sample(origin),
        None => forward(signal, info, context),
    }
    // SAFETY: as above.
    unsafe { *libc::__errno_location() = errno };
}

/// The slot whose timer sent this signal, if one of ours did.
fn slot_of(info: &libc::siginfo_t) -> Option<(&'static Slot, Origin)> {
    match info.si_code {
        // SAFETY: the code says which member of the union was filled in.
        libc::SI_TIMER => Slot::with_token(unsafe { info.si_value() }.sival_ptr).zip(Some(Origin::Clock)),
        // SAFETY: as above.
        POLL_IN | POLL_HUP => Slot::with_perf_event(current_tid(), unsafe { info.si_fd() }).zip(Some(Origin::Perf)),
        _ => None,
    }
}

fn forward(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the pointer is null or was leaked.
    let Some(previous) = (unsafe { PREVIOUS.load(Acquire).as_ref() }) else { return };
    let (address, tid) = (previous.sa_sigaction, current_tid());
    if address != libc::SIG_DFL && address != libc::SIG_IGN && FORWARDING.swap(tid, Relaxed) != tid {
        // SAFETY: the address is a handler's, and its flags say which signature it has.
        unsafe {
            match previous.sa_flags & libc::SA_SIGINFO {
                0 => mem::transmute::<libc::sighandler_t, extern "C" fn(c_int)>(address)(signal),
                _ => mem::transmute::<libc::sighandler_t, Handler>(address)(signal, info, context),
            }
        }
    }
    FORWARDING.store(0, Relaxed);
}
