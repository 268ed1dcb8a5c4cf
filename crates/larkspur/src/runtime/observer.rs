//! The events that the VM reports to whoever asks for them.

use std::sync::{Arc, OnceLock};

use larkspur_compile::{Instr, StopKind};
use larkspur_syntax::Source;

use super::os_thread::OsThread;
use super::{Context, Counters, Value, Vm};
use crate::base::{Error, FunctionInfo, Result, contain};

/// Is told of events on every thread, by a call on the thread concerned.
#[expect(unused_variables, reason = "the names document the parameters")]
pub trait Observer: Sync {
    /// The current OS thread is about to use the VM for the first time.
    fn os_thread_attached(&self, thread: &'static OsThread) {}

    /// The current OS thread is ending. Another may get its [`OsThread`] afterwards.
    fn os_thread_detached(&self, thread: &'static OsThread) {}

    /// The host has started to use a Starlark thread, which may allocate before it has a frame.
    fn scope_opened(&self, thread: &ThreadHooks<'_>) {}

    /// A Starlark thread is about to push its first frame.
    fn thread_entered(&self, thread: &ThreadHooks<'_>) {}

    /// A Starlark thread has popped its last frame.
    fn thread_left(&self, thread: &ThreadHooks<'_>) {}

    /// An [`Activity`](super::Activity), such as `<parse>` or `<gc>`, starts.
    fn activity_started(&self, activity: &Arc<FunctionInfo>) {}

    /// An [`Activity`](super::Activity) ends.
    fn activity_ended(&self, activity: &Arc<FunctionInfo>) {}

    /// A program is about to run. These are all its functions, the top level included.
    fn program_started(&self, functions: &[Arc<FunctionInfo>]) {}

    /// Whether a program that is being compiled should get *probes*, which report each of its
    /// instructions to [`CallTracer::instruction`] and make it several times slower.
    fn wants_probes(&self) -> bool {
        false
    }

    /// Whether a program that is being compiled should count how often each of its parts runs.
    fn wants_counters(&self, source: &Source) -> bool {
        false
    }

    /// A program with counters has been compiled. It adds to them whenever it runs, on any thread.
    fn counters_made(&self, source: &Source, counters: &Arc<Counters>) {}

    /// Whether a program that is being compiled should call [`stop`](Self::stop) as it runs.
    fn wants_stops(&self, source: &Source) -> bool {
        false
    }

    /// The top frame has come to a place where a debugger may pause. The thread waits until this returns, and fails
    /// with any error that it gives.
    fn stop(&self, cx: Context<'_>, kind: StopKind) -> Result<()> {
        Ok(())
    }

    /// An error is about to leave Starlark functions for Rust code, and their frames are still there. One error may
    /// do so several times, through callbacks and loads. A host also tells of the errors that it
    /// [reports and goes on from](Context::show_failure).
    fn failed(&self, cx: Context<'_>, error: &Error) {}
}

struct Registered {
    observer: &'static dyn Observer,
    next: OnceLock<&'static Registered>,
}

static OBSERVERS: OnceLock<&'static Registered> = OnceLock::new();

/// Adds an observer for the rest of the process's life. It may hear of the end of something whose
/// start it missed.
pub fn add_observer(observer: &'static dyn Observer) {
    let registered = &*Box::leak(Box::new(Registered { observer, next: OnceLock::new() }));
    let mut slot = &OBSERVERS;
    while slot.set(registered).is_err() {
        slot = &slot.wait().next;
    }
}

#[inline(always)]
pub(crate) fn notify(event: impl Fn(&dyn Observer)) {
    #[inline(never)]
    fn tell_all(first: &'static Registered, event: impl Fn(&dyn Observer)) {
        for registered in std::iter::successors(Some(first), |registered| registered.next.get().copied()) {
            contain(|| event(registered.observer));
        }
    }
    if let Some(first) = OBSERVERS.get() {
        tell_all(first, event);
    }
}

/// Whether any observer says yes.
pub(crate) fn any_observer(question: impl Fn(&dyn Observer) -> bool) -> bool {
    let answer = std::cell::Cell::new(false);
    notify(|observer| answer.set(question(observer) || answer.get()));
    answer.get()
}

impl Context<'_> {
    /// Lets a debugger stop at an error that a native function records and does not return.
    pub fn show_failure(self, error: &Error) {
        notify(|observer| observer.failed(self, error));
    }
}

/// A Starlark thread that has no frames, on which an [`Observer`] may install hooks.
pub struct ThreadHooks<'t>(pub(crate) &'t Vm);

impl std::fmt::Debug for ThreadHooks<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("ThreadHooks").field(&self.id()).finish()
    }
}

impl ThreadHooks<'_> {
    /// A number that no other Starlark thread has had.
    pub fn id(&self) -> u64 {
        self.0.id
    }

    /// Installs or removes the thread's call tracer, and returns the one that it had.
    pub fn replace_call_tracer(&self, tracer: Option<Box<dyn CallTracer>>) -> Option<Box<dyn CallTracer>> {
        self.0.replace_tracer(tracer)
    }

    /// Whether the thread has an allocation sampler.
    pub fn has_allocation_sampler(&self) -> bool {
        self.0.heap.has_sampler()
    }

    /// Installs or removes the thread's allocation sampler.
    pub fn set_allocation_sampler(&self, sampler: Option<Box<dyn AllocationSampler>>) {
        self.0.heap.set_sampler(sampler);
    }
}

/// Sees every call on a thread, of built-ins too. Each `enter` gets its `leave`, even after an error.
#[expect(unused_variables, reason = "the names document the parameters")]
pub trait CallTracer {
    /// A frame has been pushed.
    fn enter(&mut self, function: &Arc<FunctionInfo>);

    /// A frame has been pushed by the instruction `caller_pc` of the frame below. The VM calls this, and
    /// by default this calls [`enter`](Self::enter).
    fn enter_from(&mut self, function: &Arc<FunctionInfo>, caller_pc: u32) {
        self.enter(function);
    }

    /// A frame is about to be popped.
    fn leave(&mut self, function: &Arc<FunctionInfo>);

    /// Whether to call [`steps`](Self::steps) and [`native_returned`](Self::native_returned). It is
    /// asked once, when the tracer is installed.
    fn counts_steps(&self) -> bool {
        false
    }

    /// The top frame has taken `count` steps, at instruction `pc`, which is 0 in a native function.
    fn steps(&mut self, count: u64, pc: u32) {}

    /// The native function in the top frame has succeeded. `positional` starts with a method's receiver,
    /// and `keywords` is how many keyword arguments there were.
    fn native_returned(&mut self, positional: &[Value<'_>], keywords: usize, result: Value<'_>) {}

    /// A function that has [probes](Observer::wants_probes) is about to run an instruction. The `operands`
    /// are the left and right ones of a `+`, or the item and the container of an `in`.
    fn instruction(&mut self, pc: u32, instr: &Instr, operands: Option<[Value<'_>; 2]>) {}
}

/// Picks allocations in a thread's heap.
#[expect(unused_variables, reason = "the names document the parameters")]
pub trait AllocationSampler {
    /// How many bytes to pass over. The allocation that goes beyond them is sampled, so 0 takes the next.
    fn next_interval(&mut self) -> usize;

    /// An object, or a buffer that belongs to one, has been allocated at the current stack.
    fn sample(&mut self, type_name: &str, bytes: usize) -> Option<Box<dyn Sample>>;

    /// Whether the next safepoint should collect, though none is due. It is asked after each sample, and every few
    /// thousand steps.
    fn wants_collection(&mut self) -> bool {
        false
    }

    /// Garbage has been freed, and its samples dropped. Unless `all` of it has been, the answer `true`
    /// asks for the rest to be freed at once.
    fn collected(&mut self, all: bool) -> bool {
        false
    }
}

/// Stands for a sampled object, through collections and freezing, and is dropped when that is freed.
pub trait Sample: Send + Sync {
    /// The object has been copied, and now takes `bytes`: less than before if it had room to spare.
    fn moved(&mut self, bytes: usize);
}
