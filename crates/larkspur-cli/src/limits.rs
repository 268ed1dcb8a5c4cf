//! The options that bound an evaluation, and Ctrl-C, which ends one in the same orderly way.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use bytesize::ByteSize;
use larkspur::Limits;

use crate::failure::Failure;

#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
pub struct LimitArgs {
    /// Fail when a file has taken this many steps: loop turns, calls and work in built-ins
    #[arg(long, value_name = "N")]
    max_steps: Option<u64>,
    /// Fail when a file's live values need more memory than this, such as 64MiB
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    max_memory: Option<usize>,
    /// Fail after this long, such as 500ms or 2m
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    timeout: Option<Duration>,
}

impl LimitArgs {
    /// Starts the clock. From now on Ctrl-C cancels whatever runs under these limits.
    pub fn start(&self) -> Result<Limits, Failure> {
        Ok(Limits {
            max_steps: self.max_steps,
            max_memory: self.max_memory,
            deadline: self.timeout.and_then(|timeout| Instant::now().checked_add(timeout)),
            cancellation: Some(catch_ctrl_c()?.into()),
            ..Limits::default()
        })
    }
}

/// A flag that Ctrl-C sets, instead of ending the process.
pub fn catch_ctrl_c() -> Result<Arc<AtomicBool>, Failure> {
    let pressed = Arc::default();
    match signal_hook::flag::register(signal_hook::consts::SIGINT, Arc::clone(&pressed)) {
        Ok(_) => Ok(pressed),
        Err(error) => Err(Failure::Error(format!("cannot catch Ctrl-C: {error}"))),
    }
}

/// A number of bytes, with or without a unit.
pub fn parse_size(text: &str) -> Result<usize, &'static str> {
    let size = text.parse::<ByteSize>().ok().and_then(|size| size.as_u64().try_into().ok());
    size.ok_or("want a size such as 4096, 512KiB or 1.5GB")
}
