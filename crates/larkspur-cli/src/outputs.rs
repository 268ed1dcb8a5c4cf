//! The files that a command writes, checked before it starts work.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use larkspur_profile::{Format, OutputFile};

use crate::failure::Failure;
use crate::stream;

/// Hands out output files, and refuses one that would overwrite an input, another output, or a file of another kind.
pub struct Outputs {
    taken: Vec<PathBuf>,
}

/// A file that is known to be writable.
pub struct Output {
    path: PathBuf,
    target: Target,
}

enum Target {
    File(OutputFile),
    /// A named pipe, whose reader must not be able to keep the command from ending.
    Pipe(Box<dyn Write + Send>),
}

impl Outputs {
    /// For a command that reads `inputs`.
    pub fn sparing(inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        Outputs { taken: inputs.into_iter().map(|path| canonical(path.as_ref())).collect() }
    }

    /// Checks the file that an option names, if the option was given.
    pub fn claim(&mut self, path: Option<&Path>, format: Format) -> Result<Option<Output>, Failure> {
        let Some(path) = path else { return Ok(None) };
        if path == Path::new("-") {
            let message = format!("cannot write {format} to standard output, which is in use; a file named - is ./-");
            return Err(Failure::Usage(message));
        }
        self.check_not_taken(path, path)?;
        let target = stream::open_result_pipe(path).and_then(|pipe| match pipe {
            Some(pipe) => Ok(Target::Pipe(pipe)),
            None => OutputFile::for_format(path, format).map(Target::File),
        });
        let target = target.map_err(|error| Failure::file("write", path, error))?;
        let output = Output { path: path.to_owned(), target };
        if let Some(destination) = output.destination() {
            self.check_not_taken(path, destination)?;
            self.taken.push(destination.to_owned());
        }
        Ok(Some(output))
    }

    fn check_not_taken(&self, shown: &Path, path: &Path) -> Result<(), Failure> {
        // These systems mostly ignore case, and two files that do not exist yet have no canonical spelling to compare.
        let fold = |path: &Path| match cfg!(any(windows, target_os = "macos")) {
            true => path.to_string_lossy().to_lowercase().into(),
            false => path.to_owned(),
        };
        let wanted = fold(&canonical(path));
        if self.taken.iter().any(|taken| fold(taken) == wanted) {
            let message = format!("cannot write {}: it is also an input or another output", shown.display());
            return Err(Failure::Usage(message));
        }
        Ok(())
    }
}

/// The path with its links resolved, if the file exists.
pub fn canonical(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| path.to_owned())
}

impl Output {
    fn destination(&self) -> Option<&Path> {
        match &self.target {
            Target::File(file) => file.destination(),
            Target::Pipe(_) => None,
        }
    }

    /// The folder that the file will be in; none for a pipe or a device.
    pub fn folder(&self) -> Option<&Path> {
        self.destination()?.parent()
    }

    /// Gives the output up, and says so, if `nothing_ran` and the file holds the result of an earlier run.
    pub fn unless_in_vain(self, nothing_ran: bool) -> Option<Self> {
        let has_older = |path| fs::metadata(path).is_ok_and(|older| older.len() > 0);
        if nothing_ran && self.destination().is_some_and(has_older) {
            let path = self.path.display();
            // A note that cannot be shown is no reason to fail.
            _ = writeln!(stream::stderr(), "note: the program could not be loaded, so {path} is unchanged");
            return None;
        }
        Some(self)
    }

    /// Replaces the file with what `contents` writes, or leaves it as it was.
    pub fn write(self, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Failure> {
        let written = match self.target {
            Target::File(file) => file.write(contents),
            Target::Pipe(mut pipe) => contents(&mut pipe),
        };
        written.map_err(|error| match error.kind() {
            io::ErrorKind::BrokenPipe => Failure::ClosedPipe,
            _ => Failure::file("write", &self.path, error),
        })
    }
}
