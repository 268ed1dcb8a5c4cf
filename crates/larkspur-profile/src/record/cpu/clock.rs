//! A thread that is being sampled, and the time that its samples should add up to.

use std::io;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use larkspur::hooks::OsThread;

use super::options::Measure;
use super::system::SystemThread;

/// Counts one thread's CPU time, or the elapsed time that it spends evaluating.
pub(super) struct ThreadClock {
    pub(super) thread: &'static OsThread,
    /// The thread's [`OsThread::system_id`]. Once it has ended, `thread` may stand for another.
    pub(super) id: u64,
    pub(super) system: SystemThread,
    pub(super) measure: Measure,
    started: u64,
    evaluating: AtomicU64,
}

impl ThreadClock {
    /// Starts at zero, for a living thread.
    pub(super) fn start(thread: &'static OsThread, measure: Measure) -> io::Result<Self> {
        let id = thread.system_id();
        let system = SystemThread::open(id)?;
        // Reading the clock proves that the thread is in this process. A perf event could signal one that is not.
        let started = system.cpu_time().ok_or_else(io::Error::last_os_error)?;
        Ok(ThreadClock { thread, id, system, measure, started, evaluating: AtomicU64::new(0) })
    }

    /// The nanoseconds so far. The system may have none for a thread that has ended.
    pub(super) fn read(&self) -> Option<u64> {
        match self.measure {
            Measure::Cpu => Some(self.system.cpu_time()?.saturating_sub(self.started)),
            Measure::Wall => Some(self.evaluating.load(Relaxed)),
        }
    }

    /// Counts `elapsed` nanoseconds as spent evaluating, if the thread is doing that now.
    pub(super) fn pass(&self, elapsed: u64) {
        if self.thread.has_frames() {
            self.evaluating.fetch_add(elapsed, Relaxed);
        }
    }
}
