//! Streams that `poll` before each transfer.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, poll};

use super::patience::{GRACE, Overdue, PATIENCE_MS};
use crate::limits;

/// How long a pipe for a result may stand still after the run was stopped. Results are written only then.
const RESULT_GRACE: Duration = Duration::from_millis(750);

/// What a pipe that is ready takes without blocking.
const PIPE_ROOM: usize = if cfg!(target_os = "linux") { 4096 } else { 512 };

/// An open file of any kind, without a buffer. When it gives up, its error wraps the [`larkspur::Error`] that says why.
#[derive(Debug)]
pub struct Stream {
    file: File,
    may_block: bool,
    /// Whether it carries a result, which may take any time as long as the reader keeps reading.
    is_result: bool,
    overdue: Overdue,
}

/// The type of [`stdout`] and [`stderr`].
pub type Output = &'static Stream;

/// Standard output.
pub fn stdout() -> Output {
    static STREAM: LazyLock<Stream> = LazyLock::new(|| Stream::standard(io::stdout()));
    &STREAM
}

/// Standard error.
pub fn stderr() -> Output {
    static STREAM: LazyLock<Stream> = LazyLock::new(|| Stream::standard(io::stderr()));
    &STREAM
}

/// Standard input.
pub fn stdin() -> Stream {
    Stream::standard(io::stdin())
}

/// Opens a file for reading, without waiting for a named pipe to get a writer.
pub fn open(path: &Path) -> io::Result<Stream> {
    File::options().read(true).custom_flags(nix::libc::O_NONBLOCK).open(path).map(Stream::new)
}

/// Opens `path` for writing a result, if it is a named pipe. That waits for a reader, within the limits.
pub fn open_result_pipe(path: &Path) -> io::Result<Option<Box<dyn Write + Send>>> {
    if !path.metadata().is_ok_and(|metadata| metadata.file_type().is_fifo()) {
        return Ok(None);
    }
    loop {
        match File::options().write(true).custom_flags(nix::libc::O_NONBLOCK).open(path) {
            Err(error) if error.raw_os_error() == Some(Errno::ENXIO as i32) => {}
            opened => return Ok(Some(Box::new(Stream { is_result: true, ..Stream::new(opened?) }))),
        }
        limits::check_interrupted().map_err(io::Error::other)?;
        std::thread::sleep(Duration::from_millis(PATIENCE_MS.into()));
    }
}

impl Stream {
    fn new(file: File) -> Self {
        let may_block = !file.metadata().is_ok_and(|metadata| metadata.is_file());
        Stream { file, may_block, is_result: false, overdue: Overdue::default() }
    }

    /// Goes around the standard library's buffers, which would block when they are flushed at exit.
    fn standard(stream: impl AsFd) -> Self {
        Self::new(stream.as_fd().try_clone_to_owned().expect("the standard streams are open").into())
    }

    /// Does `transfer` as soon as it would not block.
    fn when_ready(&self, event: PollFlags, mut transfer: impl FnMut(&File) -> io::Result<usize>) -> io::Result<usize> {
        let (mut patience, anew) = (0, Overdue::default());
        let (overdue, grace) = if self.is_result { (&anew, RESULT_GRACE) } else { (&self.overdue, GRACE) };
        loop {
            if !self.may_block || self.is_ready(event, patience) {
                match transfer(&self.file) {
                    Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                    done => return done,
                }
            }
            overdue.check(grace)?;
            patience = PATIENCE_MS;
        }
    }

    /// Waits for `event`. A fault counts as ready, so that the transfer reports it.
    fn is_ready(&self, event: PollFlags, patience_ms: u8) -> bool {
        !matches!(poll(&mut [PollFd::new(self.file.as_fd(), event)], patience_ms), Ok(0) | Err(Errno::EINTR))
    }
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.when_ready(PollFlags::POLLIN, |mut file| file.read(buffer))
    }
}

impl Write for &Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let part = if self.may_block { &bytes[..bytes.len().min(PIPE_ROOM)] } else { bytes };
        self.when_ready(PollFlags::POLLOUT, |mut file| file.write(part))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        (&*self).write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
