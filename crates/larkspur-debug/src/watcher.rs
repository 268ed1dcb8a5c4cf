//! Deciding, at each of the VM's stops, whether the thread should pause.

use std::cell::RefCell;
use std::io;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, Mutex, Once};

use foldhash::HashMap;
use larkspur::hooks::{Observer, Site, StopKind, add_observer, with_current_stack};
use larkspur::{Context, Error, ErrorKind, Source, Value};
use serde_json::json;

use crate::breakpoints::{Breakpoint, ByLine, Piece};
use crate::paused::Paused;
use crate::session::{Session, Step};
use crate::values::{self, IN_FULL};
use crate::{Json, lock};

static SESSION: Mutex<Option<Arc<Session>>> = Mutex::new(None);
/// Changes with the session and with its breakpoints, so that a thread can keep both without taking a lock.
static VERSION: AtomicU64 = AtomicU64::new(0);

/// The VM reports to a session for as long as this lasts.
pub(crate) struct Watching(());

impl Watching {
    pub(crate) fn start(session: &Arc<Session>) -> io::Result<Self> {
        static OBSERVE: Once = Once::new();
        OBSERVE.call_once(|| add_observer(&Watcher));
        match &mut *lock(&SESSION) {
            Some(_) => return Err(io::Error::new(io::ErrorKind::ResourceBusy, "a debugger is running already")),
            none => *none = Some(session.clone()),
        }
        announce_change();
        Ok(Watching(()))
    }
}

impl Drop for Watching {
    fn drop(&mut self) {
        *lock(&SESSION) = None;
        announce_change();
    }
}

/// Makes each thread look at the session and its breakpoints afresh.
pub(crate) fn announce_change() {
    VERSION.fetch_add(1, Release);
}

struct Watcher;

impl Observer for Watcher {
    fn wants_stops(&self, source: &Source) -> bool {
        source.path().is_some() && lock(&SESSION).is_some()
    }

    fn stop(&self, cx: Context<'_>, kind: StopKind) -> larkspur::Result<()> {
        let is_ended = with_thread(|thread| {
            thread.at_stop(cx, kind);
            thread.session.cancellation.is_cancelled()
        });
        if is_ended == Some(true) {
            Err(Error::of_kind(ErrorKind::Cancelled, "the debugger ended the run"))
        } else {
            Ok(())
        }
    }

    fn failed(&self, cx: Context<'_>, error: &Error) {
        with_thread(|thread| thread.at_error(cx, error));
    }
}

/// An OS thread that runs Starlark for a session.
struct Watched {
    session: Arc<Session>,
    id: usize,
    /// The step that it is taking, and how many frames it had at the start of that.
    step: Option<(Step, usize)>,
    /// The breakpoints in the file of each function that it has run, by the function's id.
    breakpoints: HashMap<u64, Option<Arc<ByLine>>>,
}

impl Drop for Watched {
    fn drop(&mut self) {
        self.session.remove_thread(self.id);
    }
}

/// Runs `body` if there is a session, unless the thread is evaluating an expression for it.
fn with_thread<R>(body: impl FnOnce(&mut Watched) -> R) -> Option<R> {
    thread_local!(static CURRENT: RefCell<(u64, Option<Watched>)> = const { RefCell::new((0, None)) });
    let run = |current: &RefCell<(u64, Option<Watched>)>| {
        let ((seen, thread), version) = (&mut *current.try_borrow_mut().ok()?, VERSION.load(Acquire));
        if std::mem::replace(seen, version) != version {
            let session = lock(&SESSION).clone();
            match (&mut *thread, session) {
                (Some(thread), Some(session)) if Arc::ptr_eq(&thread.session, &session) => thread.breakpoints.clear(),
                (_, session) => *thread = session.map(Watched::new),
            }
        }
        thread.as_mut().map(body)
    };
    CURRENT.try_with(run).ok()?
}

/// How many frames this OS thread has, or `most` if it has more.
fn depth(most: usize) -> usize {
    with_current_stack(|stack| stack.frames().take(most).count())
}

impl Watched {
    fn new(session: Arc<Session>) -> Self {
        Watched { id: session.add_thread(), session, step: None, breakpoints: HashMap::default() }
    }

    fn at_stop(&mut self, cx: Context<'_>, kind: StopKind) {
        if self.session.only_runs.load(Relaxed) {
            return;
        }
        let hit = if kind == StopKind::Line { self.hit_breakpoints(cx) } else { Vec::new() };
        let Session { stops_on_entry, is_pausing, .. } = &*self.session;
        let event = if stops_on_entry.load(Relaxed) && stops_on_entry.swap(false, Relaxed) {
            json!({"reason": "entry"})
        } else if !hit.is_empty() {
            json!({"reason": "breakpoint", "hitBreakpointIds": hit})
        } else if self.has_stepped(kind) {
            json!({"reason": "step"})
        } else if is_pausing.load(Relaxed) {
            json!({"reason": "pause"})
        } else {
            return;
        };
        self.pause(cx, event, None);
    }

    fn has_stepped(&self, kind: StopKind) -> bool {
        match (self.step, kind) {
            (None, _) | (_, StopKind::Turn) => false,
            (Some((Step::In, _)), StopKind::Line) => true,
            (Some((Step::Over, start)), StopKind::Line) => depth(start + 1) <= start,
            // Any step that leaves its function ends in the caller, in the middle of the line that called.
            (Some((_, start)), _) => depth(start) < start,
        }
    }

    fn at_error(&mut self, cx: Context<'_>, error: &Error) {
        let session = &*self.session;
        if !session.stops_on_error.load(Relaxed)
            || session.only_runs.load(Relaxed)
            || error.kind() == ErrorKind::Cancelled
        {
            return;
        }
        // An error that has left a callback or a loaded file has been seen there, and has more frames than are left.
        let frames = cx.with_frames(|frames| frames.filter(|frame| frame.function.source().is_some()).count());
        let is_new = error.backtrace().iter().filter(|site| site.function.source().is_some()).count() <= frames;
        let catches = |name: &str| session.error_catchers.iter().any(|catcher| catcher == name);
        let is_expected = with_current_stack(|stack| {
            let mut callers = stack.frames().skip_while(|frame| frame.function.source().is_none());
            callers.any(|frame| catches(frame.function.name()))
        });
        if is_new && !is_expected {
            let event = json!({"reason": "exception", "description": "Paused on an error", "text": error.message()});
            self.pause(cx, event, Some(error));
        }
    }

    fn pause(&mut self, cx: Context<'_>, event: Json, error: Option<&Error>) {
        let step = Paused::new(cx, &self.session, self.id, error).wait(cx, event);
        let natives = || with_current_stack(|it| it.frames().take_while(|it| it.function.source().is_none()).count());
        self.step = step.map(|step| (step, depth(usize::MAX) - natives()));
    }

    /// Acts on the breakpoints of the line that is about to run, and gives the ids of those that stop there.
    fn hit_breakpoints(&mut self, cx: Context<'_>) -> Vec<u64> {
        let found = cx.with_frames(|frames| {
            let top = frames.next()?;
            let look_up = || lock(&self.session.breakpoints).of(top.function.source()?);
            let by_line = self.breakpoints.entry(top.function.id()).or_insert_with(look_up).as_ref()?;
            let site = top.site();
            let (source, pos) = site.position()?;
            Some((by_line.get(&source.line(pos))?.clone(), site))
        });
        let Some((breakpoints, site)) = found else { return Vec::new() };
        breakpoints.iter().filter(|breakpoint| self.stops_at(cx, breakpoint, &site)).map(|it| it.id).collect()
    }

    fn stops_at<'a>(&self, cx: Context<'a>, breakpoint: &Breakpoint, site: &Site) -> bool {
        let Some(frame) = cx.debug_frame(0) else { return false };
        let holds = |condition: &String| values::evaluate(cx, &frame, condition, Value::truth);
        match breakpoint.rules.condition.as_ref().map_or(Ok(true), holds) {
            Ok(holds) if !holds || !breakpoint.hit() => return false,
            Ok(_) => {}
            // Passing over it would let the user believe that the condition was false.
            Err(message) => {
                self.log(site, format!("the breakpoint's condition failed: {message}"));
                return breakpoint.rules.message.is_none();
            }
        }
        let Some(pieces) = &breakpoint.rules.message else { return true };
        let show =
            |value: Value<'a>| value.as_string().map_or_else(|| values::text(cx, value, IN_FULL), |it| it.to_string());
        let text = pieces.iter().map(|piece| match piece {
            Piece::Text(text) => text.clone(),
            Piece::Expression(it) => {
                values::evaluate(cx, &frame, it, show).unwrap_or_else(|why| format!("<error: {why}>"))
            }
        });
        self.log(site, text.collect());
        false
    }

    fn log(&self, site: &Site, line: String) {
        let mut event = lock(&self.session.sources).place(site);
        (event["category"], event["output"]) = ("console".into(), (line + "\n").into());
        self.session.client.event("output", event);
    }
}
