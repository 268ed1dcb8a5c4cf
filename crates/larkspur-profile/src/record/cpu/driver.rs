//! What a session needs from whatever interrupts its threads.

use std::io;
use std::sync::Arc;
use std::thread::JoinHandle;

use rtrb::Producer;

use super::clock::ThreadClock;
use super::slot::Entry;

/// Has threads sampled, until it is stopped.
pub(super) trait Driver: Send {
    /// Starts to write a thread's samples to `ring`. Returns how, in words for the profile's notes.
    fn add(&mut self, clock: &Arc<ThreadClock>, ring: Producer<Entry>) -> io::Result<&'static str>;

    /// Stops sampling the thread with this id, which may end as soon as this returns.
    fn remove(&mut self, id: u64);

    /// Stops sampling every thread. Returns the driver's own thread, if it has one, which is about to end.
    fn stop(self: Box<Self>) -> Option<JoinHandle<()>> {
        None
    }

    /// Work for the collector to do often, if there is any.
    fn upkeep(&self) -> Option<fn()> {
        None
    }

    /// Lets go of what a forked child has inherited, without disturbing the parent. The driver is then forgotten.
    #[cfg(unix)]
    fn abandon(&mut self) {}
}
