//! How long a stream goes on waiting once the run has been stopped.

use std::io;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::limits;

/// The time between two looks at the limits.
pub const PATIENCE_MS: u8 = 20;

/// How long a stream may still block after the run was stopped, so that a slow reader gets the last words.
pub const GRACE: Duration = Duration::from_millis(150);

/// When a stream first had to wait after the run was stopped.
#[derive(Debug, Default)]
pub struct Overdue(Mutex<Option<Instant>>);

impl Overdue {
    /// For a stream that is waiting. It fails after `grace`, and its error wraps the [`larkspur::Error`] that says why.
    pub fn check(&self, grace: Duration) -> io::Result<()> {
        let mut since = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        match limits::check_interrupted() {
            Ok(()) => *since = None,
            Err(stop) if since.get_or_insert_with(Instant::now).elapsed() > grace => {
                return Err(io::Error::other(stop));
            }
            Err(_) => {}
        }
        Ok(())
    }
}
