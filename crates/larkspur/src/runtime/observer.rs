//! The events that the VM reports to whoever asks for them.

use std::sync::{Arc, OnceLock};

use super::Vm;
use super::os_thread::OsThread;
use crate::base::{FunctionInfo, contain};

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

    /// An [`Activity`], such as `<parse>` or `<gc>`, starts.
    fn activity_started(&self, activity: &Arc<FunctionInfo>) {}

    /// It ends.
    fn activity_ended(&self, activity: &Arc<FunctionInfo>) {}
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

/// A Starlark thread that has no frames, on which an [`Observer`] may install hooks.
pub struct ThreadHooks<'t>(pub(crate) &'t Vm);

impl ThreadHooks<'_> {
    /// A number that no other Starlark thread has had.
    pub fn id(&self) -> u64 {
        self.0.id()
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
pub trait CallTracer {
    /// A frame has been pushed.
    fn enter(&mut self, function: &Arc<FunctionInfo>);

    /// It is about to be popped.
    fn leave(&mut self, function: &Arc<FunctionInfo>);
}

/// Picks allocations in a thread's heap.
pub trait AllocationSampler {
    /// How many bytes to pass over. The allocation that goes beyond them is sampled, so 0 takes the next.
    fn next_interval(&mut self) -> usize;

    /// An object, or a buffer that belongs to one, has been allocated at the current stack.
    fn sample(&mut self, type_name: &str, bytes: usize) -> Option<Box<dyn Sample>>;
}

/// Stands for a sampled object, through collections and freezing, and is dropped when that is freed.
pub trait Sample: Send + Sync {
    /// The object has been copied, and now takes `bytes`: less than before if it had room to spare.
    fn moved(&mut self, bytes: usize);
}
