//! What a profiler or debugger needs from the VM. The VM knows nothing of who uses it.
//!
//! | To | Use |
//! |---|---|
//! | read the stack and labels, also in a signal handler or an allocator | [`with_current_stack`], [`OsThread`] |
//! | learn when threads start and stop running Starlark | [`Observer`] |
//! | see every call and return | [`CallTracer`] |
//! | sample the VM's allocations, and learn when they die | [`AllocationSampler`], [`is_vm_allocation`] |
//! | walk every value that a thread or a module leads to | [`HeapGraph`] |
//! | show the host's own work and labels in profiles | [`Activity`], [`Labels`] |
//!
//! A panic in a hook ends only that call of it, and the evaluation goes on.

mod os_thread;
mod site;

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};

pub(crate) use self::os_thread::link;
pub use self::os_thread::{Activity, Frame, Labels, OsThread, Stack, with_current_stack};
pub use self::site::{FunctionInfo, Site};
use crate::vm::Vm;
pub use crate::vm::{Contents, HeapGraph, Node, Root};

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

/// Runs a hook or a destructor of the host's where unwinding would leave a heap or a stack half
/// changed. A panic ends only that call, once the process's panic hook has reported it.
#[inline(always)]
pub(crate) fn contain<R>(call: impl FnOnce() -> R) -> Option<R> {
    // Dropping the payload could panic in its turn.
    catch_unwind(AssertUnwindSafe(call)).map_err(std::mem::forget).ok()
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

thread_local! {
    static IN_VM_ALLOCATION: Cell<bool> = const { Cell::new(false) };
}

/// For a global allocator: whether the request under way is for memory that the VM will divide into
/// objects, which an [`AllocationSampler`] accounts for, or for its own records of that memory.
#[inline]
pub fn is_vm_allocation() -> bool {
    IN_VM_ALLOCATION.get()
}

pub(crate) fn as_vm_allocation<R>(allocate: impl FnOnce() -> R) -> R {
    let outer = IN_VM_ALLOCATION.replace(true);
    let result = allocate();
    IN_VM_ALLOCATION.set(outer);
    result
}
