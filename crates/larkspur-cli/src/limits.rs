//! The options that bound an evaluation.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use bytesize::ByteSize;
use larkspur::{Cancellation, Limits};

use crate::failure::Failure;
use crate::signals;

static INSTALLED: OnceLock<Limits> = OnceLock::new();
static CANCELLATION: OnceLock<Cancellation> = OnceLock::new();

#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
pub struct LimitArgs {
    /// Fail after this many loop turns, calls and built-ins' steps; per file in `query`
    #[arg(long, value_name = "N")]
    max_steps: Option<u64>,
    /// Fail when source, code and live values need more, such as 64MiB
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    max_memory: Option<usize>,
    /// Fail after this long, such as 500ms or 2m
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    timeout: Option<Duration>,
}

impl LimitArgs {
    /// Starts the clock. From now on Ctrl-C, SIGTERM and SIGHUP cancel whatever runs under these limits.
    pub fn start(&self) -> Result<Limits, Failure> {
        let cancellation = CANCELLATION.get().cloned().map_or_else(|| signals::catch_all().map(Into::into), Ok)?;
        let limits = Limits {
            max_steps: self.max_steps,
            max_memory: self.max_memory,
            deadline: self.timeout.and_then(|timeout| Instant::now().checked_add(timeout)),
            cancellation: Some(cancellation),
            ..Limits::default()
        };
        install(limits.clone());
        Ok(limits)
    }
}

/// Makes this flag, in place of the signals, what cancels the commands that start from now on.
pub fn cancel_by(cancellation: Cancellation) {
    CANCELLATION.get_or_init(|| cancellation);
}

/// Makes `limits` the ones that end a blocked read or write, for the rest of the process.
pub fn install(limits: Limits) -> Limits {
    INSTALLED.get_or_init(|| limits).clone()
}

/// Fails if the command's time is up, or a signal has asked it to stop.
pub fn check_interrupted() -> larkspur::Result<()> {
    INSTALLED.get().map_or(Ok(()), Limits::check_interrupted)
}

/// A number of bytes, with or without a unit.
pub fn parse_size(text: &str) -> Result<usize, &'static str> {
    let size = text.parse::<ByteSize>().ok().and_then(|size| size.as_u64().try_into().ok());
    size.ok_or("want a size such as 4096, 512KiB or 1.5GB")
}
