//! Ctrl-C, SIGTERM and SIGHUP.

use std::ffi::c_int;
use std::io;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::flag;

use crate::failure::Failure;

/// The number of the last signal that was caught.
static CAUGHT: LazyLock<Arc<AtomicUsize>> = LazyLock::new(|| Arc::new(AtomicUsize::new(SIGINT as usize)));

/// The exit status of a run that a signal cancelled: by the shell's convention, 128 plus the signal's number.
pub fn exit_status() -> u8 {
    128 + CAUGHT.load(Ordering::Relaxed) as u8
}

/// A flag that Ctrl-C sets. If the flag is set already, Ctrl-C ends the process at once, whatever it is doing.
pub fn catch_ctrl_c() -> Result<Arc<AtomicBool>, Failure> {
    let cancelled = Arc::default();
    // Actions run in the order of their registration, so this sees the flag as the previous signal left it.
    flag::register_conditional_shutdown(SIGINT, 128 + SIGINT, Arc::clone(&cancelled)).map_err(cannot_catch)?;
    catch(SIGINT, &cancelled)?;
    Ok(cancelled)
}

/// A flag that Ctrl-C, SIGTERM and SIGHUP set.
///
/// Only a second Ctrl-C ends the process at once, because tools such as `timeout` send the other signals twice.
pub fn catch_all() -> Result<Arc<AtomicBool>, Failure> {
    let cancelled = catch_ctrl_c()?;
    catch(SIGTERM, &cancelled)?;
    // Under `nohup`, the run is meant to outlive its terminal.
    if !is_ignored(SIGHUP) {
        catch(SIGHUP, &cancelled)?;
    }
    Ok(cancelled)
}

fn catch(signal: c_int, cancelled: &Arc<AtomicBool>) -> Result<(), Failure> {
    flag::register_usize(signal, Arc::clone(&CAUGHT), signal as usize).map_err(cannot_catch)?;
    flag::register(signal, Arc::clone(cancelled)).map(drop).map_err(cannot_catch)
}

fn cannot_catch(error: io::Error) -> Failure {
    Failure::Error(format!("cannot catch signals: {error}"))
}

#[allow(unsafe_code, reason = "no safe library call reads a signal's action without changing it")]
fn is_ignored(signal: c_int) -> bool {
    use nix::libc;

    // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only writes the present one there.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}
