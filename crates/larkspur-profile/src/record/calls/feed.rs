//! The writing end of one OS thread's ring of events.
//!
//! Starlark threads and activities nest on an OS thread, as when one file loads another, so they share a feed.

use std::cell::RefCell;
use std::sync::{Arc, Mutex, Weak};

use foldhash::HashMap;
use larkspur::hooks::{CallTracer, FunctionInfo, Observer};
use quanta::Clock;
use rtrb::{Producer, PushError, RingBuffer};

use super::log::{Event, Log};
use super::session::Session;
use crate::profile::LocationId;
use crate::record::lock::lock;
use crate::record::recorder::MAX_CACHED;
use crate::record::untracked::untracked;

/// The size of a ring: small enough to stay in the first-level cache.
const RING_EVENTS: usize = 512;

thread_local! {
    static FEED: RefCell<Option<Feed>> = const { RefCell::new(None) };
}

/// Its references are weak, so that an idle thread keeps nothing of a finished session alive.
struct Feed {
    events: Producer<Event>,
    /// The profile's location for each function id that this thread has met.
    functions: HashMap<u64, LocationId>,
    clock: Clock,
    /// A copy of [`Log::excluded`] that needs no lock.
    excluded: u64,
    session_number: u64,
    session: Weak<Session>,
    log: Weak<Mutex<Log>>,
}

impl Feed {
    fn join(session: &Arc<Session>) -> Self {
        let (events, reader) = RingBuffer::new(RING_EVENTS);
        let log = Arc::new(Mutex::new(Log::new(reader)));
        lock(&session.logs).push(log.clone());
        Feed {
            events,
            functions: HashMap::default(),
            clock: session.clock.clone(),
            excluded: 0,
            session_number: session.number,
            session: Arc::downgrade(session),
            log: Arc::downgrade(&log),
        }
    }

    /// Records an entry or a return. It returns `None` once the session is over, as its helpers do.
    #[inline(always)]
    fn record(&mut self, entered: Option<&FunctionInfo>) -> Option<()> {
        let entered = match entered {
            Some(info) => Some(self.functions.get(&info.id()).copied().or_else(|| self.learn(info))?),
            None => None,
        };
        let event = Event { entered, time: self.clock.raw().saturating_sub(self.excluded) };
        self.events.push(event).or_else(|PushError::Full(event)| self.make_room(event).ok_or(())).ok()
    }

    #[cold]
    fn learn(&mut self, info: &FunctionInfo) -> Option<LocationId> {
        let (before, session) = (self.clock.raw(), self.session.upgrade()?);
        let function = untracked(|| lock(&session.recorder).location(info, None));
        if self.functions.len() == MAX_CACHED {
            self.functions.clear();
        }
        untracked(|| self.functions.insert(info.id(), function));
        self.catch_up(before, None).map(|()| function)
    }

    #[cold]
    fn make_room(&mut self, event: Event) -> Option<()> {
        self.catch_up(self.clock.raw(), Some(event))
    }

    /// Empties the ring, adds the event that did not fit, and keeps the time since `before` out of the profile.
    fn catch_up(&mut self, before: u64, waiting: Option<Event>) -> Option<()> {
        let (session, log) = (self.session.upgrade()?, self.log.upgrade()?);
        let mut log = lock(&log);
        untracked(|| log.catch_up(&session.recorder, &self.clock));
        self.excluded += self.clock.raw().saturating_sub(before);
        log.excluded = self.excluded;
        waiting.map_or(Some(()), |event| self.events.push(event).ok())
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        if let (Some(session), Some(log)) = (self.session.upgrade(), self.log.upgrade()) {
            let mut logs = lock(&session.logs);
            logs.retain(|other| !Arc::ptr_eq(other, &log));
            untracked(|| lock(&log).empty_into(&session.recorder, &self.clock));
        }
    }
}

/// Gives this thread a feed into the running session, and says whether there is one.
fn join_session() -> bool {
    let number = Session::running_number();
    let join = |feed: &RefCell<Option<Feed>>| {
        let mut feed = feed.borrow_mut();
        if feed.as_ref().is_none_or(|feed| feed.session_number != number) {
            *feed = untracked(|| Session::running().as_ref().map(Feed::join));
        }
        feed.is_some()
    };
    number != 0 && FEED.try_with(join).unwrap_or(false)
}

/// Runs `record` on this thread's feed, and drops the feed if its session is over.
#[inline(always)]
fn with_feed(record: impl FnOnce(&mut Feed) -> Option<()>) {
    // A thread that is ending may have no feed any more.
    let _ = FEED.try_with(|feed| {
        let mut feed = feed.borrow_mut();
        if feed.as_mut().is_some_and(|feed| record(feed).is_none()) {
            *feed = None;
        }
    });
}

/// Sends the calls of an evaluation, and the activities of its OS thread, to the feed.
pub(super) struct Tracing;

impl Tracing {
    /// The tracer for an evaluation that is starting, if a session is running.
    pub(super) fn tracer() -> Option<Box<dyn CallTracer>> {
        join_session().then(|| Box::new(Tracing) as _)
    }
}

impl CallTracer for Tracing {
    fn enter(&mut self, function: &Arc<FunctionInfo>) {
        with_feed(|feed| feed.record(Some(function)));
    }

    fn leave(&mut self, _: &Arc<FunctionInfo>) {
        with_feed(|feed| feed.record(None));
    }
}

impl Observer for Tracing {
    fn activity_started(&self, activity: &Arc<FunctionInfo>) {
        if join_session() {
            with_feed(|feed| feed.record(Some(activity)));
        }
    }

    fn activity_ended(&self, _: &Arc<FunctionInfo>) {
        with_feed(|feed| feed.record(None));
    }
}
