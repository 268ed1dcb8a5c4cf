//! A signal handler that shares its signal with the host.
//!
//! Nothing that it runs may allocate, free, wait or panic. It is never removed: a `SIGPROF` still on its
//! way after sampling has stopped would otherwise kill the process.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU64};
use std::{io, iter, mem, ptr};

use super::system::{current_thread_id, errno};

type Handler = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

/// The listener of each signal, by its number. Those that samplers use are below 32.
static LISTENERS: [Shared<Listener>; 32] = [const { Shared::none() }; 32];

/// Takes the signals of one kind that a sampler causes, and passes the others to the host's handler.
pub(super) struct Listener {
    signal: c_int,
    /// Deals with a signal and returns true, if it is ours.
    take: fn(&libc::siginfo_t) -> bool,
    /// The last of the actions that ours has replaced.
    replaced: Shared<Replaced>,
    /// The thread that is passing a signal on, and the action after the one that it has called. A host's handler
    /// may pass signals back to ours, which then goes on to the older one and so does not loop.
    forwarding: (AtomicU64, Shared<Replaced>),
}

/// An action of the host's. It is never freed, so a handler can read it at any time.
struct Replaced {
    address: libc::sighandler_t,
    flags: c_int,
    older: Option<&'static Replaced>,
}

/// An `Option<&'static T>` that a signal handler can read and change.
struct Shared<T>(AtomicPtr<T>);

impl<T: Sync> Shared<T> {
    const fn none() -> Self {
        Shared(AtomicPtr::new(ptr::null_mut()))
    }

    fn get(&self) -> Option<&'static T> {
        // SAFETY: the pointer is null, or came from such a reference.
        unsafe { self.0.load(Acquire).as_ref() }
    }

    fn set(&self, target: Option<&'static T>) {
        self.0.store(target.map_or(ptr::null(), ptr::from_ref).cast_mut(), Release);
    }
}

impl Listener {
    pub(super) const fn new(signal: c_int, take: fn(&libc::siginfo_t) -> bool) -> Self {
        Listener { signal, take, replaced: Shared::none(), forwarding: (AtomicU64::new(0), Shared::none()) }
    }

    /// Puts our handler in front of the host's, unless it is there already. A sampler calls this again and again,
    /// so that a handler which the host installs later does not get its ticks.
    pub(super) fn install(&'static self) -> io::Result<()> {
        let ours = handle as Handler as libc::sighandler_t;
        let mut action = self.swap_action(None)?;
        let (address, flags, older) = (action.sa_sigaction, action.sa_flags, self.replaced.get());
        if address != ours {
            // A host that goes back to an earlier action has given up those that came after it.
            let known = iter::successors(older, |it| it.older).find(|it| (it.address, it.flags) == (address, flags));
            self.replaced.set(known.or_else(|| Some(Box::leak(Box::new(Replaced { address, flags, older })))));
            LISTENERS[self.signal as usize].set(Some(self));
            action.sa_sigaction = ours;
            action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART | flags & libc::SA_ONSTACK;
            self.swap_action(Some(&action))?;
        }
        Ok(())
    }

    fn swap_action(&self, new: Option<&libc::sigaction>) -> io::Result<libc::sigaction> {
        // SAFETY: zeros are a valid `sigaction`, and the new one may be null. `install` pairs `handle` with `SA_SIGINFO`.
        unsafe {
            let mut old = mem::zeroed();
            match libc::sigaction(self.signal, new.map_or(ptr::null(), ptr::from_ref), &mut old) {
                0 => Ok(old),
                _ => Err(io::Error::last_os_error()),
            }
        }
    }

    fn forward(&self, info: *mut libc::siginfo_t, context: *mut c_void) {
        let ((thread, next), current) = (&self.forwarding, current_thread_id());
        let action = if thread.swap(current, Relaxed) == current { next.get() } else { self.replaced.get() };
        if let Some(&Replaced { address, flags, older }) = action
            && ![libc::SIG_DFL, libc::SIG_IGN].contains(&address)
        {
            next.set(older);
            // SAFETY: the address is a handler's, and its flags say which signature it has.
            unsafe {
                match flags & libc::SA_SIGINFO {
                    0 => mem::transmute::<libc::sighandler_t, extern "C" fn(c_int)>(address)(self.signal),
                    _ => mem::transmute::<libc::sighandler_t, Handler>(address)(self.signal, info, context),
                }
            }
        }
        thread.store(0, Relaxed);
    }
}

extern "C" fn handle(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    let Some(listener) = LISTENERS.get(signal as usize).and_then(Shared::get) else { return };
    // SAFETY: `errno` is the calling thread's own. Whoever calls a handler passes a valid `info` or none.
    let (saved, details) = unsafe { (*errno(), info.as_ref()) };
    if !details.is_some_and(listener.take) {
        listener.forward(info, context);
    }
    // SAFETY: as above.
    unsafe { *errno() = saved };
}
