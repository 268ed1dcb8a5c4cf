//! Keeps what a test prints, so that it can be shown if the test fails.
//!
//! The text is kept for each OS thread, because a test may start more Starlark threads, such as those of its loads.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::OnceLock;

use larkspur::Thread;

/// How much is kept of the start of the text, and of its end.
const KEPT_BYTES: usize = 32 << 10;

#[derive(Default)]
struct Log {
    start: Vec<u8>,
    bytes_left_out: usize,
    end: VecDeque<u8>,
}

static ECHO: OnceLock<fn(&[u8])> = OnceLock::new();

thread_local! {
    static LOG: RefCell<Option<Log>> = const { RefCell::new(None) };
}

/// Makes what a thread prints part of the output of the test or suite that it runs for. At other times it is dropped.
pub fn capture_prints(thread: &mut Thread) {
    thread.set_print_handler(|_, line| {
        keep_printed(line);
        Ok(())
    });
}

/// From now on, also gives `echo` each line as it is printed, as the user of a debugger wants. Only the first call counts.
pub fn echo_prints(echo: fn(&[u8])) {
    ECHO.get_or_init(|| echo);
}

/// Adds a line to the output of the test or suite that is running on this OS thread, if there is one.
pub fn keep_printed(line: &[u8]) {
    ECHO.get().inspect(|echo| echo(line));
    LOG.with_borrow_mut(|log| {
        if let Some(log) = log {
            log.add(line);
            log.add(b"\n");
        }
    });
}

/// The result of `work`, and what it printed.
pub(crate) fn capturing<R>(work: impl FnOnce() -> R) -> (R, String) {
    let outer = LOG.replace(Some(Log::default()));
    let result = work();
    (result, LOG.replace(outer).unwrap_or_default().into_text())
}

impl Log {
    fn add(&mut self, text: &[u8]) {
        let (first, rest) = text.split_at(text.len().min(KEPT_BYTES - self.start.len()));
        self.start.extend(first);
        let (middle, last) = rest.split_at(rest.len().saturating_sub(KEPT_BYTES));
        let excess = (self.end.len() + last.len()).saturating_sub(KEPT_BYTES);
        self.end.drain(..excess);
        self.end.extend(last);
        self.bytes_left_out += middle.len() + excess;
    }

    fn into_text(mut self) -> String {
        if self.bytes_left_out > 0 {
            self.start.extend(format!("\n... {} bytes are left out ...\n", self.bytes_left_out).bytes());
        }
        self.start.extend(self.end);
        String::from_utf8_lossy(&self.start).into_owned()
    }
}
