//! The call profiler: exact counts and times for every call path.
//!
//! Each OS thread appends its call and return events to a ring of its own, with no lock, and plays
//! them into its [`CallTrie`] when the ring is full. A snapshot plays what is left from the other end,
//! so it sees every thread up to the moment, even one that is stuck.

mod clock;
mod feed;

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, Once};

use cranelift_entity::EntityRef;
use larkspur::hooks::add_observer;

use self::clock::Clock;
use self::feed::{Log, Tracing};
use crate::profile::{LabelsId, LocationId, MAX_FRAMES, TRUNCATED};
use crate::recorder::Recorder;
use crate::trie::{CallTrie, NodeId};
use crate::{Error, Profile, lock};

static RUNNING: Mutex<Option<Arc<Session>>> = Mutex::new(None);

/// The number of the running session, or 0, for threads to check without a lock.
static RUNNING_NUMBER: AtomicU64 = AtomicU64::new(0);

/// Records every call, of built-ins too, in the evaluations that start before it is stopped or dropped.
///
/// The profile's metrics are `calls/count` and `time/nanoseconds`, which is elapsed time less that of
/// callees. A process can have one at a time. While it runs, it stands in for any call tracer that a
/// thread had.
pub struct CallProfiler(Arc<Session>);

/// A thread that takes both of its locks takes `threads` first, and then its own log's.
struct Session {
    number: u64,
    clock: Clock,
    recorder: Mutex<Recorder>,
    threads: Mutex<Threads>,
}

#[derive(Default)]
struct Threads {
    living: Vec<Arc<Mutex<Log>>>,
    /// The calls of all the threads that have ended.
    ended: CallTrie<LocationId>,
}

impl CallProfiler {
    /// Starts recording.
    pub fn start() -> Result<Self, Error> {
        static OBSERVE: Once = Once::new();
        static NEXT_NUMBER: AtomicU64 = AtomicU64::new(1);
        OBSERVE.call_once(|| add_observer(&Tracing));
        let mut running = lock(&RUNNING);
        if running.is_some() {
            return Err(Error::AlreadyRunning("call"));
        }
        let session = running.insert(Arc::new(Session {
            number: NEXT_NUMBER.fetch_add(1, Ordering::Relaxed),
            clock: Clock::start(),
            recorder: Mutex::new(Recorder::new([("calls", "count"), ("time", "nanoseconds")])),
            threads: Mutex::default(),
        }));
        RUNNING_NUMBER.store(session.number, Ordering::Relaxed);
        Ok(CallProfiler(session.clone()))
    }

    /// The profile so far. Calls that are under way count as if they ended now.
    pub fn snapshot(&self) -> Profile {
        let session = &self.0;
        let threads = lock(&session.threads);
        let mut calls = threads.ended.clone();
        for log in &threads.living {
            calls.merge(&lock(log).calls_so_far(&session.clock));
        }
        drop(threads);
        let mut profile = lock(&session.recorder).snapshot();
        add_calls(&mut profile, &calls, session.clock.nanos_per_tick());
        profile
            .notes
            .push("counts are exact; times are elapsed, and include the cost of recording each call".to_owned());
        profile
    }

    /// Stops recording, and returns the profile.
    pub fn stop(self) -> Profile {
        self.snapshot()
    }
}

impl Drop for CallProfiler {
    fn drop(&mut self) {
        let mut running = lock(&RUNNING);
        RUNNING_NUMBER.store(0, Ordering::Relaxed);
        *running = None;
    }
}

impl std::fmt::Debug for CallProfiler {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("CallProfiler").finish_non_exhaustive()
    }
}

/// Adds a sample for each path. pprof spells every stack out, which for deep recursion would take
/// quadratic space, so a path that is too long keeps its outermost frames and its leaf.
fn add_calls(profile: &mut Profile, calls: &CallTrie<LocationId>, nanos_per_tick: f64) {
    // For each path, the stack that its callees go on, and its depth.
    let mut callers = vec![(NodeId::ROOT, 0)];
    for path in calls.paths() {
        let (caller, depth) = callers[path.parent.index()];
        let stack = profile.add_frame(caller, path.function);
        // A call that two processors' clocks timed can come out below zero.
        let own = if (path.inclusive as i64) < 0 { 0.0 } else { path.own as f64 * nanos_per_tick };
        profile.add_sample(stack, LabelsId::NONE, &[path.calls as i64, own.round() as i64]);
        let for_callees = match depth + 1 {
            ..MAX_FRAMES => stack,
            MAX_FRAMES => {
                let cut = profile.add_native(TRUNCATED);
                profile.add_frame(caller, cut)
            }
            _ => caller,
        };
        callers.push((for_callees, depth + 1));
    }
}
