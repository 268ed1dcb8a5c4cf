//! Reading and writing that the timeout or a signal can end.
//!
//! A pipe or a terminal blocks for as long as its other end likes. So a stream never waits inside a transfer, and looks
//! at the limits while it waits outside. On Unix it asks the system first. Windows cannot say whether a write would
//! block, so there a thread does the transfer.

mod patience;
mod standard;

cfg_select! {
    unix => {
        mod unix;
        use self::unix as system;
    }
    _ => {
        mod threaded;
        use self::threaded as system;
    }
}

use std::io::IsTerminal;

pub use self::standard::{Output, is_redirected, redirect, stderr, stdout};
pub use self::system::{open, open_result_pipe, stdin, stdout as real_stdout};

/// Whether standard error is a terminal that obeys escape codes. A console on Windows has to be asked to.
pub fn stderr_takes_escapes() -> bool {
    !is_redirected()
        && std::io::stderr().is_terminal()
        && std::env::var_os("TERM").is_none_or(|terminal| terminal != "dumb")
        && enable_ansi_support::enable_ansi_support().is_ok()
}
