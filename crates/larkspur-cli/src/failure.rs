//! The ways in which a command ends early, and the exit status of each.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;

/// Why a command stopped.
#[derive(Debug)]
pub enum Failure {
    /// Something went wrong, as the message says.
    Error(String),
    /// The arguments contradict each other.
    Usage(String),
    /// Nobody is reading the output any more, which is not an error.
    ClosedPipe,
}

impl Failure {
    /// A failure to `verb` the file at `path`.
    pub fn file(verb: &str, path: &Path, cause: impl Display) -> Self {
        Failure::Error(format!("cannot {verb} {}: {cause}", path.display()))
    }

    /// Tells the user, and returns the exit status.
    pub fn report(self) -> u8 {
        let (message, status) = match self {
            Failure::Error(message) => (message, 1),
            Failure::Usage(message) => (message, 2),
            Failure::ClosedPipe => return 0,
        };
        // There is nowhere left to say that standard error is closed.
        let _ = writeln!(io::stderr(), "error: {message}");
        status
    }
}

/// An I/O error that names no file came from printing.
impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Failure::ClosedPipe,
            _ => Failure::Error(format!("cannot write the output: {error}")),
        }
    }
}

impl From<larkspur_profile::Error> for Failure {
    fn from(error: larkspur_profile::Error) -> Self {
        Failure::Error(error.to_string())
    }
}
