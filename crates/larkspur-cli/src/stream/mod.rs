//! Reading and writing that the timeout or a signal can end.
//!
//! A pipe or a terminal blocks for as long as its other end likes. So on Unix a stream first waits until the call
//! would not block, and looks at the limits while it waits. Elsewhere these are the standard library's streams, and a
//! second Ctrl-C is the way out.

#[cfg(unix)]
pub use self::unix::{Output, open, open_result_pipe, stderr, stdin, stdout};

#[cfg(not(unix))]
pub use std::io::{Stdout as Output, stderr, stdin, stdout};

/// Opens a file for reading.
#[cfg(not(unix))]
pub fn open(path: &std::path::Path) -> std::io::Result<std::fs::File> {
    std::fs::File::open(path)
}

/// Gives none: here a pipe for a result is written as any other file is.
#[cfg(not(unix))]
pub fn open_result_pipe(_: &std::path::Path) -> std::io::Result<Option<Box<dyn std::io::Write + Send>>> {
    Ok(None)
}

#[cfg(unix)]
mod unix;
