//! The call profiler: exact counts and times for every call path.
//!
//! An event passes through three stages, so that the thread which makes calls seldom takes a lock:
//!
//! ```text
//! call or return --> the thread's ring --when full--> its trie of paths --when large--> the profile
//! ```
//!
//! A snapshot moves on what is waiting in each stage, so it sees every thread up to the moment, even one
//! that is stuck.

mod feed;
mod log;
mod session;

use std::fmt;
use std::sync::{Arc, Once};

use larkspur::hooks::add_observer;

use self::feed::Tracing;
use self::session::Session;
use super::tracing::{Profiler, trace_with};
use crate::error::Error;
use crate::profile::Profile;

/// Records every call, of built-ins too, in the evaluations that start before it is stopped or dropped.
///
/// The profile's metrics are `calls/count` and `time/nanoseconds`, which is elapsed time less that of
/// callees. A process can have one at a time. While it runs, it stands in for any call tracer that a
/// thread had.
pub struct CallProfiler(Arc<Session>);

impl CallProfiler {
    /// Starts recording. If a [`Budget`](larkspur::Budget) is current, the profiler's memory is charged to it.
    pub fn start() -> Result<Self, Error> {
        static OBSERVE: Once = Once::new();
        OBSERVE.call_once(|| add_observer(&Tracing));
        trace_with(Profiler::Calls, Tracing::tracer);
        Session::open().map(CallProfiler)
    }

    /// The profile so far. Calls that are under way count as if they ended now.
    pub fn snapshot(&self) -> Profile {
        self.0.snapshot()
    }

    /// Stops recording, and returns the profile.
    pub fn stop(self) -> Profile {
        self.snapshot()
    }
}

impl Drop for CallProfiler {
    fn drop(&mut self) {
        Session::close();
    }
}

impl fmt::Debug for CallProfiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CallProfiler").finish_non_exhaustive()
    }
}
