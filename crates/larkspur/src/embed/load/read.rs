//! Reading a source file within a job's limits.

use std::fmt::Display;
use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::path::Path;

use larkspur_syntax::{MAX_SOURCE_BYTES, Source};

use crate::base::{Budget, Charge, Error, ErrorKind, Result};

/// The most that is read between two looks at the deadline.
const LARGEST_STEP: usize = 4 << 20;

/// The first guess at the size of a stream.
const SMALLEST_STEP: usize = 4 << 10;

/// Reads the file at `path`, which errors and profiles will call `name`. The text counts against `budget` until
/// it is dropped.
///
/// It refuses a file of more than [`MAX_SOURCE_BYTES`] without reading it, and anything but a regular file, since a
/// device or a pipe may never end. Such an error, like any from the system, is of kind [`ErrorKind::Load`], and
/// [`Error::downcast_ref`] gives its [`io::Error`].
pub fn read_source(path: &Path, name: impl Into<String>, budget: &Budget) -> Result<Source> {
    let name = name.into();
    let (text, charge) = read_file(path, budget).map_err(|fault| fault.explain(format_args!("cannot read {name}")))?;
    Ok(Source::new(name, text).with_path(path).keeping(charge))
}

/// Reads a stream to its end, such as standard input, with the size limit and the errors of [`read_source`].
///
/// It cannot end a read that blocks. A stream that gives up by itself may wrap an [`Error`] in its [`io::Error`].
pub fn read_source_from(mut stream: impl Read, name: impl Into<String>, budget: &Budget) -> Result<Source> {
    let name = name.into();
    let (text, charge) =
        read_to_end(&mut stream, 0, budget).map_err(|fault| fault.explain(format_args!("cannot read {name}")))?;
    Ok(Source::new(name, text).keeping(charge))
}

/// Why a file could not be read.
pub(super) enum Fault {
    Io(io::Error),
    Limit(Error),
}

impl Fault {
    /// The error to report, for an attempt that `what` describes.
    pub(super) fn explain(self, what: impl Display) -> Error {
        match self {
            Fault::Io(cause) => Error::of_kind(ErrorKind::Load, format!("{what}: {cause}")).with_cause(cause),
            Fault::Limit(error) => Error::of_kind(error.kind(), format!("{what}: {}", error.message())),
        }
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        error.downcast().map_or_else(Fault::Io, Fault::Limit)
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Fault::Limit(error)
    }
}

pub(super) fn read_file(path: &Path, budget: &Budget) -> Result<(Vec<u8>, Charge), Fault> {
    let mut options = File::options();
    // Opening a named pipe would wait for a writer, and a terminal could become the process's own.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_NONBLOCK | libc::O_NOCTTY);
    let mut file = options.read(true).open(path)?;
    let metadata = file.metadata()?;
    require_regular(&metadata)?;
    read_to_end(&mut file, metadata.len().try_into().unwrap_or(usize::MAX), budget)
}

pub(super) fn require_regular(metadata: &Metadata) -> io::Result<()> {
    match metadata.file_type() {
        kind if kind.is_file() => Ok(()),
        kind if kind.is_dir() => Err(io::Error::new(io::ErrorKind::IsADirectory, "it is a directory")),
        _ => Err(io::Error::new(io::ErrorKind::InvalidInput, "it is not a regular file")),
    }
}

/// Reads all of `stream`, which is `expected` bytes if it is a file that nobody is changing.
fn read_to_end(stream: &mut dyn Read, expected: usize, budget: &Budget) -> Result<(Vec<u8>, Charge), Fault> {
    let (mut text, mut charge) = (Vec::new(), budget.reserve(0)?);
    // With a byte to spare, the read that reaches the expected size also shows that the file ends there.
    let mut capacity = expected.saturating_add(1);
    loop {
        if text.len().max(expected) > MAX_SOURCE_BYTES {
            let why = format!("it is larger than {} MiB", MAX_SOURCE_BYTES >> 20);
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, why).into());
        }
        budget.check_interrupted()?;
        charge.grow(capacity - charge.bytes())?;
        text.try_reserve_exact(capacity - text.len()).map_err(|_| Error::out_of_memory())?;
        let step = (capacity - text.len()).min(LARGEST_STEP);
        if stream.take(step as u64).read_to_end(&mut text)? < step {
            break;
        }
        if text.len() == capacity {
            capacity += capacity.clamp(SMALLEST_STEP, LARGEST_STEP);
        }
    }
    if capacity - text.len() > 1 {
        text.shrink_to_fit();
        charge.shrink(capacity - text.len());
    }
    Ok((text, charge))
}
