//! The files that a command writes, checked before it starts work.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use larkspur_profile::OutputFile;

use crate::failure::Failure;

/// Hands out output files, and refuses one that would overwrite an input or another output.
pub struct Outputs {
    taken: Vec<PathBuf>,
}

/// A file that is known to be writable.
pub struct Output {
    path: PathBuf,
    file: OutputFile,
}

impl Outputs {
    /// For a command that reads `inputs`.
    pub fn sparing(inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        Outputs { taken: inputs.into_iter().map(|path| path.as_ref().to_owned()).collect() }
    }

    /// Checks the file that an option names, if the option was given.
    pub fn claim(&mut self, path: Option<&Path>) -> Result<Option<Output>, Failure> {
        let Some(path) = path else { return Ok(None) };
        let file = OutputFile::new(path).map_err(|error| Failure::file("write", path, error))?;
        if let Some(destination) = file.destination() {
            if self
                .taken
                .iter()
                .any(|taken| taken == destination || fs::canonicalize(taken).is_ok_and(|taken| taken == destination))
            {
                let message = format!("cannot write {}: it is also an input or another output", path.display());
                return Err(Failure::Usage(message));
            }
            self.taken.push(destination.to_owned());
        }
        Ok(Some(Output { path: path.to_owned(), file }))
    }
}

impl Output {
    /// Replaces the file with what `contents` writes, or leaves it as it was.
    pub fn write(self, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Failure> {
        self.file.write(contents).map_err(|error| match error.kind() {
            io::ErrorKind::BrokenPipe => Failure::ClosedPipe,
            _ => Failure::file("write", &self.path, error),
        })
    }
}
