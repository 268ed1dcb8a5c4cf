//! The ways in which a command ends early, and the exit status of each.

use std::env;
use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;

use larkspur::{ErrorKind, OutsideRoots};

use crate::{signals, stream};

/// Why a command stopped.
#[derive(Debug)]
pub enum Failure {
    /// Starlark did not compile, failed, or was stopped.
    Script(larkspur::Error),
    /// Something else went wrong, as the message says.
    Error(String),
    /// The arguments contradict each other.
    Usage(String),
    /// Nobody is reading the output any more, which is not an error.
    ClosedPipe,
    /// The user has been told, and this is the exit status.
    Reported(u8),
}

impl Failure {
    /// A failure to `verb` the file at `path`.
    pub fn file(verb: &str, path: &Path, cause: impl Display) -> Self {
        Failure::Error(format!("cannot {verb} {}: {cause}", path.display()))
    }

    /// Tells the user, and returns the exit status.
    pub fn report(self) -> u8 {
        let (text, status) = match self {
            Failure::Script(error) => (
                error.report(use_color()),
                if error.kind() == ErrorKind::Cancelled { signals::exit_status() } else { 1 },
            ),
            Failure::Error(message) => (format!("error: {message}\n"), 1),
            Failure::Usage(message) => (format!("error: {message}\n"), 2),
            Failure::ClosedPipe => return 0,
            Failure::Reported(status) => return status,
        };
        // There is nowhere left to say that standard error is closed.
        let _ = stream::stderr().write_all(text.as_bytes());
        status
    }
}

/// Goes through every outcome and reports each failure as it comes. The gravest decides the status.
pub fn report_each(outcomes: impl IntoIterator<Item = Result<(), Failure>>) -> Result<(), Failure> {
    let gravest = outcomes.into_iter().filter_map(Result::err).map(Failure::report).max();
    gravest.map_or(Ok(()), |status| Err(Failure::Reported(status)))
}

/// Whether errors are shown in colour.
pub fn use_color() -> bool {
    stream::stderr_takes_escapes() && env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

impl From<larkspur::Error> for Failure {
    fn from(error: larkspur::Error) -> Self {
        match error.downcast_ref::<io::Error>() {
            Some(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Failure::ClosedPipe,
            _ if error.downcast_ref::<OutsideRoots>().is_some() => {
                let advice = "`--root DIR` names a folder that it may reach, in place of the working directory and \
                              the main file's folder";
                let help = error.help().map_or_else(|| advice.to_owned(), |other| format!("{other}; {advice}"));
                Failure::Script(error.with_help(help))
            }
            _ => Failure::Script(error),
        }
    }
}

/// An I/O error that names no file came from printing, which a limit or a signal may have ended.
impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        match error.downcast::<larkspur::Error>() {
            Ok(stop) => Failure::Script(stop),
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Failure::ClosedPipe,
            Err(error) => Failure::Error(format!("cannot write the output: {error}")),
        }
    }
}

impl From<larkspur_profile::Error> for Failure {
    fn from(error: larkspur_profile::Error) -> Self {
        Failure::Error(error.to_string())
    }
}
