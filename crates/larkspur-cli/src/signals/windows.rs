//! Windows has no signals. Its console reports Ctrl-C and Ctrl-Break, which are not told apart here.

use std::process;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::failure::Failure;

/// The exit status of a run that was cancelled. It is the one that Ctrl-C gives on Unix.
pub fn exit_status() -> u8 {
    130
}

/// A flag that Ctrl-C sets. If the flag is set already, Ctrl-C ends the process at once, whatever it is doing.
pub fn catch_ctrl_c() -> Result<Arc<AtomicBool>, Failure> {
    let cancelled = Arc::<AtomicBool>::default();
    let flag = Arc::clone(&cancelled);
    let on_ctrl_c = move || {
        if flag.swap(true, Ordering::Relaxed) {
            process::exit(exit_status().into());
        }
    };
    ctrlc::set_handler(on_ctrl_c).map_err(|error| Failure::Error(format!("cannot catch Ctrl-C: {error}")))?;
    Ok(cancelled)
}
