//! Streams that leave each transfer to a thread, which they can walk away from.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::path::Path;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{LazyLock, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use super::patience::{GRACE, Overdue, PATIENCE_MS};

/// The most bytes in one transfer, each of which is copied.
const LARGEST_TRANSFER: usize = 64 << 10;

/// An open file of any kind, without a buffer. When it gives up, its error wraps the [`larkspur::Error`] that says why.
#[derive(Debug)]
pub struct Stream(Mutex<Worker>);

#[derive(Debug)]
struct Worker {
    requests: Sender<Vec<u8>>,
    replies: Receiver<io::Result<Vec<u8>>>,
    /// Whether the thread is still at a transfer that was given up.
    is_busy: bool,
    overdue: Overdue,
}

/// The type of [`stdout`] and [`stderr`].
pub type Output = &'static Stream;

/// Standard output.
pub fn stdout() -> Output {
    static STREAM: LazyLock<Stream> = LazyLock::new(|| Stream::writing(io::stdout()));
    &STREAM
}

/// Standard error.
pub fn stderr() -> Output {
    static STREAM: LazyLock<Stream> = LazyLock::new(|| Stream::writing(io::stderr()));
    &STREAM
}

/// Standard input.
pub fn stdin() -> Stream {
    Stream::reading(io::stdin())
}

/// Opens a file for reading.
pub fn open(path: &Path) -> io::Result<Stream> {
    File::open(path).map(Stream::reading)
}

/// Gives none: here a pipe for a result is written as any other file is.
pub fn open_result_pipe(_: &Path) -> io::Result<Option<Box<dyn Write + Send>>> {
    Ok(None)
}

impl Stream {
    fn reading(mut source: impl Read + Send + 'static) -> Self {
        Self::new(move |mut buffer| source.read(&mut buffer).map(|len| buffer.truncate(len)).map(|()| buffer))
    }

    fn writing(mut sink: impl Write + IsTerminal + Send + 'static) -> Self {
        // A console refuses what is not UTF-8, and a script may print any bytes.
        let is_console = sink.is_terminal();
        Self::new(move |bytes| {
            let text = is_console.then(|| String::from_utf8_lossy(&bytes));
            sink.write_all(text.as_deref().map_or(&bytes, str::as_bytes))?;
            sink.flush().map(|()| bytes)
        })
    }

    fn new(mut transfer: impl FnMut(Vec<u8>) -> io::Result<Vec<u8>> + Send + 'static) -> Self {
        let ((requests, asked), (reply, replies)) = (mpsc::channel(), mpsc::channel());
        // If the system refuses a thread, every transfer finds the channels closed.
        _ = thread::Builder::new().spawn(move || asked.iter().try_for_each(|bytes| reply.send(transfer(bytes))));
        Stream(Mutex::new(Worker { requests, replies, is_busy: false, overdue: Overdue::default() }))
    }

    fn transfer(&self, bytes: &[u8]) -> io::Result<Vec<u8>> {
        let mut worker = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if worker.is_busy {
            worker.wait()?;
        }
        worker.is_busy = worker.requests.send(bytes.to_vec()).is_ok();
        worker.wait()
    }
}

impl Worker {
    fn wait(&mut self) -> io::Result<Vec<u8>> {
        loop {
            match self.replies.recv_timeout(Duration::from_millis(PATIENCE_MS.into())) {
                Err(RecvTimeoutError::Timeout) => self.overdue.check(GRACE)?,
                reply => {
                    self.is_busy = false;
                    return reply.map_err(|_| io::Error::other("cannot start a thread"))?;
                }
            }
        }
    }
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let bytes = self.transfer(&buffer[..buffer.len().min(LARGEST_TRANSFER)])?;
        bytes.as_slice().read(buffer)
    }
}

impl Write for &Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // A part ends where a character starts, which is at most three bytes further on.
        let is_inside_character = |&at: &usize| bytes.get(at).is_some_and(|byte| byte & 0xc0 == 0x80);
        let end = LARGEST_TRANSFER + (LARGEST_TRANSFER..).take(3).take_while(is_inside_character).count();
        self.transfer(&bytes[..bytes.len().min(end)]).map(|written| written.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
