//! Standard output for `print`: prompt when a script prints little, and cheap when it prints a lot.
//!
//! The first lines are written at once. After that they are buffered, and a thread flushes them, so
//! that nothing is held back for long even if the script then goes quiet.

use std::io::{self, BufWriter, Write};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use larkspur::{Error, Thread};

use crate::stream;

const PROMPT_LINES: u64 = 1000;
const FLUSH_INTERVAL: Duration = Duration::from_millis(50);

struct Printer {
    out: BufWriter<stream::Output>,
    lines: u64,
    has_flusher: bool,
}

fn printer() -> MutexGuard<'static, Printer> {
    static PRINTER: LazyLock<Mutex<Printer>> =
        LazyLock::new(|| Mutex::new(Printer { out: BufWriter::new(stream::stdout()), lines: 0, has_flusher: false }));
    PRINTER.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Prints a line. Call [`flush`] before exiting or writing anything else.
pub fn print(line: &[u8]) -> io::Result<()> {
    let mut printer = printer();
    printer.out.write_all(line)?;
    printer.out.write_all(b"\n")?;
    printer.lines += 1;
    if printer.lines == PROMPT_LINES {
        // The flusher ends at an error, which the next write meets again.
        let keep_flushing = || {
            while flush().is_ok() {
                thread::sleep(FLUSH_INTERVAL);
            }
        };
        printer.has_flusher = thread::Builder::new().spawn(keep_flushing).is_ok();
    }
    if printer.has_flusher { Ok(()) } else { printer.out.flush() }
}

/// Writes out what has been printed.
pub fn flush() -> io::Result<()> {
    printer().out.flush()
}

/// Makes a thread's `print` write to standard output.
pub fn attach(thread: &mut Thread) {
    thread.set_print_handler(|_, line| print(line).map_err(cannot_print));
}

/// Makes a thread's `print` write to standard error, for a command whose standard output is its answer.
pub fn attach_to_stderr(thread: &mut Thread) {
    thread.set_print_handler(|_, line| stream::stderr().write_all(&[line, b"\n"].concat()).map_err(cannot_print));
}

fn cannot_print(error: io::Error) -> Error {
    error.downcast().unwrap_or_else(|error| Error::host(error).context("cannot write the output"))
}
