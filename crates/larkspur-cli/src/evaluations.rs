//! Whether the program ran at all. If it did not, its profiles are not worth an earlier run's.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use larkspur::hooks::{Observer, ThreadHooks, add_observer};
use larkspur::{Error, ErrorKind};

static ANY_STARTED: AtomicBool = AtomicBool::new(false);

struct Watcher;

impl Observer for Watcher {
    fn thread_entered(&self, _: &ThreadHooks<'_>) {
        ANY_STARTED.store(true, Relaxed);
    }
}

/// Starts to notice evaluations.
pub fn watch() {
    add_observer(&Watcher);
}

/// Whether no evaluation has started, or the `error` is that a file of the program is missing or does not compile.
pub fn nothing_ran(error: Option<&Error>) -> bool {
    !ANY_STARTED.load(Relaxed) || error.is_some_and(prevents_running)
}

/// Whether an error is that a file is missing or does not compile.
pub fn prevents_running(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::Syntax | ErrorKind::Load)
}
