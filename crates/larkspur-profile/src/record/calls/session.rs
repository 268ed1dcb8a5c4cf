//! One run of the call profiler: the profile, and the logs of the threads that feed it.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use quanta::Clock;

use super::log::Log;
use crate::error::Error;
use crate::profile::Profile;
use crate::record::allowance::Coverage;
use crate::record::lock::lock;
use crate::record::recorder::Recorder;

static RUNNING: Mutex<Option<Arc<Session>>> = Mutex::new(None);

/// The number of the running session, or 0, for threads to check without a lock.
static RUNNING_NUMBER: AtomicU64 = AtomicU64::new(0);

/// Locks are taken in this order: `logs`, one log's own, `recorder`.
pub(super) struct Session {
    pub(super) number: u64,
    pub(super) clock: Clock,
    pub(super) logs: Mutex<Vec<Arc<Mutex<Log>>>>,
    pub(super) recorder: Mutex<Recorder>,
}

impl Session {
    pub(super) fn open() -> Result<Arc<Self>, Error> {
        static NEXT_NUMBER: AtomicU64 = AtomicU64::new(1);
        let mut running = lock(&RUNNING);
        if running.is_some() {
            return Err(Error::AlreadyRunning("call"));
        }
        let session = running.insert(Arc::new(Session {
            number: NEXT_NUMBER.fetch_add(1, Relaxed),
            clock: Clock::new(),
            logs: Mutex::default(),
            recorder: Mutex::new(Recorder::new(Coverage::Exact, [("calls", "count"), ("time", "nanoseconds")])),
        }));
        RUNNING_NUMBER.store(session.number, Relaxed);
        Ok(session.clone())
    }

    pub(super) fn close() {
        let mut running = lock(&RUNNING);
        RUNNING_NUMBER.store(0, Relaxed);
        *running = None;
    }

    pub(super) fn running() -> Option<Arc<Self>> {
        lock(&RUNNING).clone()
    }

    /// The number of the running session, or 0 if there is none. Takes no lock.
    pub(super) fn running_number() -> u64 {
        RUNNING_NUMBER.load(Relaxed)
    }

    pub(super) fn snapshot(&self) -> Profile {
        lock(&self.logs).iter().for_each(|log| lock(log).empty_into(&self.recorder, &self.clock));
        let note = "counts are exact; times are elapsed, and include the cost of recording each call";
        lock(&self.recorder).snapshot([note.to_owned()])
    }
}
