//! What can go wrong in starting a profiler or using a profile.

use std::{fmt, io};

use crate::text::printable;

/// Why a profiler could not start, or a profile could not be read or used.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// The system refused an operation.
    Io(io::Error),
    /// A profiler of the kind named is running already.
    AlreadyRunning(&'static str),
    /// This system has no sampler of time.
    Unsupported,
    /// The sampling rate is out of range.
    BadRate {
        /// The rate that was asked for.
        rate: u32,
        /// The highest that there is.
        max: u32,
    },
    /// The bytes are not a whole pprof profile, for the reason given.
    Malformed(String),
    /// Two profiles measure different things. Each string lists one's metrics.
    Mismatch(String, String),
    /// The profile does not measure what was asked for.
    NoSuchMetric {
        /// What was asked for.
        wanted: String,
        /// The metrics that it has.
        available: String,
    },
    /// No function with this name has a cost in the profile.
    NoSuchFunction(String),
    /// The values add up to more than can be represented.
    Overflow,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::Io(error) => error.fmt(f),
            Error::AlreadyRunning(kind) => write!(f, "a {kind} profiler is running already"),
            Error::Unsupported => {
                f.write_str("sampling needs Linux, macOS or Windows; step, call and heap profiles work everywhere")
            }
            Error::BadRate { rate, max } => write!(f, "the sampling rate must be from 1 to {max} Hz, got {rate}"),
            Error::Malformed(reason) => write!(f, "not a valid pprof profile: {reason}"),
            Error::Mismatch(ours, theirs) => {
                let (ours, theirs) = (printable(ours), printable(theirs));
                write!(f, "the profiles are of different kinds: one has {ours}, the other has {theirs}")
            }
            Error::NoSuchMetric { wanted, available } => {
                write!(f, "the profile has no metric named {}; it has {}", printable(wanted), printable(available))
            }
            Error::NoSuchFunction(name) => write!(f, "no function named {} has a cost in the profile", printable(name)),
            Error::Overflow => f.write_str("the profile's values are too large to add up"),
        }
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Error::Io(error)
    }
}
