//! Standard output and standard error, which go to the editor's console while `dap` has the real ones.

use std::io::{self, Write};
use std::sync::{PoisonError, RwLock};

use larkspur_debug::Console;

use super::system;

static CONSOLES: RwLock<Option<[Console; 2]>> = RwLock::new(None);

/// Standard output or standard error.
#[derive(Clone, Copy, Debug)]
pub enum Output {
    Out,
    Err,
}

/// Standard output.
pub fn stdout() -> Output {
    Output::Out
}

/// Standard error.
pub fn stderr() -> Output {
    Output::Err
}

/// Sends standard output and standard error to these, or with none, where they would go.
pub fn redirect(consoles: Option<[Console; 2]>) {
    *CONSOLES.write().unwrap_or_else(PoisonError::into_inner) = consoles;
}

/// Whether an editor has the standard streams, its input included.
pub fn is_redirected() -> bool {
    CONSOLES.read().unwrap_or_else(PoisonError::into_inner).is_some()
}

impl Output {
    fn with<R>(self, work: impl FnOnce(&mut dyn Write) -> R) -> R {
        match (&*CONSOLES.read().unwrap_or_else(PoisonError::into_inner), self) {
            (Some(consoles), _) => work(&mut &consoles[self as usize]),
            (None, Output::Out) => work(&mut system::stdout()),
            (None, Output::Err) => work(&mut system::stderr()),
        }
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.with(|out| out.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.with(|out| out.flush())
    }
}
