//! The reading end of one OS thread's ring of events, and the call paths that have been read from it.

use std::sync::Mutex;

use cranelift_entity::EntityRef;
use quanta::Clock;
use rtrb::Consumer;

use crate::profile::{LabelsId, LocationId};
use crate::record::lock::lock;
use crate::record::recorder::{CallPath, Recorder};
use crate::trie::CallTrie;

/// How many paths a thread gathers before it adds them to the profile.
const MAX_PATHS: usize = 1 << 13;

pub(super) struct Event {
    /// The function that was entered, or none for a return. The VM's events nest, so a return ends
    /// the innermost open call, or else one that began before recording did.
    pub(super) entered: Option<LocationId>,
    /// The clock's raw reading, less the thread's [`Log::excluded`].
    pub(super) time: u64,
}

pub(super) struct Log {
    events: Consumer<Event>,
    calls: CallTrie<LocationId>,
    /// The time of the latest event or emptying. Processors' clocks can differ a little, and no event may go back.
    latest: u64,
    /// The ticks that the thread has spent on the profiler's own work, which no call is charged for.
    pub(super) excluded: u64,
}

impl Log {
    pub(super) fn new(events: Consumer<Event>) -> Self {
        Log { events, calls: CallTrie::default(), latest: 0, excluded: 0 }
    }

    /// Empties the ring, and adds the paths to the profile if there are many.
    pub(super) fn catch_up(&mut self, recorder: &Mutex<Recorder>, clock: &Clock) {
        self.read_events();
        // Open calls are added each time, so a deep stack has to wait for as many more paths.
        if self.calls.closed_paths() > MAX_PATHS + self.calls.depth() {
            self.add_paths(recorder, clock);
        }
    }

    /// Adds all that the thread has done to the profile, with the calls under way as if they ended now.
    pub(super) fn empty_into(&mut self, recorder: &Mutex<Recorder>, clock: &Clock) {
        self.read_events();
        self.latest = self.latest.max(clock.raw().saturating_sub(self.excluded));
        self.add_paths(recorder, clock);
    }

    fn read_events(&mut self) {
        for Event { entered, time } in self.events.read_chunk(self.events.slots()).into_iter().flatten() {
            self.latest = self.latest.max(time);
            match entered {
                Some(function) => self.calls.enter(function, self.latest),
                None => _ = self.calls.exit_innermost(self.latest),
            }
        }
    }

    fn add_paths(&mut self, recorder: &Mutex<Recorder>, clock: &Clock) {
        let (calls, mut recorder) = (self.calls.take(self.latest), lock(recorder));
        let mut in_profile = vec![CallPath::default()];
        for path in calls.paths() {
            let callee = recorder.callee(in_profile[path.parent.index()], path.function);
            let values = [path.calls as i64, clock.delta_as_nanos(0, path.own) as i64];
            recorder.profile.add_sample(callee.stack, LabelsId::NONE, &values);
            in_profile.push(callee);
        }
    }
}
