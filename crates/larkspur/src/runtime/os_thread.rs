//! What an OS thread is running, in a form that its own signal handler or allocator can read.
//!
//! Starlark threads and activities nest on an OS thread, as when one file loads another. Each links
//! its frames to those around it while it runs. A writer fills in a record, fences against the
//! compiler, and only then publishes it. That is enough, because a reader is on the same OS thread, or has had
//! the system suspend it, which makes all its stores visible.

use std::any::Any;
use std::cell::Cell;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ptr;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicPtr, AtomicU64, compiler_fence};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use super::observer::notify;
use super::{FrameRecord, Routine};
use crate::base::{FunctionInfo, Site, as_vm_allocation, publish};

/// The VM's record of an OS thread. It is never freed, so a timer may be given its address.
#[derive(Debug, Default)]
pub struct OsThread {
    innermost: AtomicPtr<Link>,
    labels: AtomicPtr<LabelSet>,
    system_id: AtomicU64,
}

struct Link {
    outer: *const Link,
    top: *const AtomicPtr<FrameRecord>,
    /// How many links there are, this one included.
    depth: usize,
}

struct Registry {
    attached: Vec<&'static OsThread>,
    unused: Vec<&'static OsThread>,
    /// The threads that [`OsThread::for_each`] is visiting, which have to wait if they end.
    visited: Vec<&'static OsThread>,
}

static VISIT_ENDED: Condvar = Condvar::new();

fn registry() -> MutexGuard<'static, Registry> {
    static REGISTRY: Mutex<Registry> =
        Mutex::new(Registry { attached: Vec::new(), unused: Vec::new(), visited: Vec::new() });
    REGISTRY.lock().unwrap_or_else(PoisonError::into_inner)
}

struct Detacher;

thread_local! {
    static CURRENT: Cell<Option<&'static OsThread>> = const { Cell::new(None) };
    static DETACHER: Detacher = const { Detacher };
}

impl Drop for Detacher {
    fn drop(&mut self) {
        if let Some(thread) = CURRENT.take() {
            let mut listed = registry();
            listed.attached.retain(|&other| !ptr::eq(other, thread));
            drop(VISIT_ENDED.wait_while(listed, |listed| thread.is_among(&listed.visited)));
            notify(|observer| observer.os_thread_detached(thread));
            registry().unused.push(thread);
        }
    }
}

fn system_id() -> u64 {
    // SAFETY: these calls have no preconditions.
    #[cfg(any(target_os = "linux", target_os = "android"))]
    return unsafe { libc::syscall(libc::SYS_gettid) } as u64;
    // SAFETY: likewise.
    #[cfg(all(unix, not(any(target_os = "linux", target_os = "android"))))]
    return unsafe { libc::pthread_self() } as u64;
    #[cfg(windows)]
    {
        #[link(name = "kernel32")]
        unsafe extern "system" {
            safe fn GetCurrentThreadId() -> u32;
        }
        GetCurrentThreadId().into()
    }
    #[cfg(not(any(unix, windows)))]
    return 0;
}

/// A forked child has only the thread that forked, under a new id.
#[cfg(unix)]
mod fork {
    use std::sync::Once;

    use super::*;

    thread_local! {
        /// The registry's lock is held across a fork, or the child might find it held by a thread that it has not.
        static HELD: Cell<Option<ManuallyDrop<MutexGuard<'static, Registry>>>> = const { Cell::new(None) };
    }

    pub(super) fn prepare() {
        static PREPARED: Once = Once::new();
        // SAFETY: the three functions take no arguments, and live for ever.
        PREPARED.call_once(|| _ = unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) });
    }

    extern "C" fn before() {
        HELD.set(Some(ManuallyDrop::new(registry())));
    }

    extern "C" fn in_parent() {
        HELD.take().map(ManuallyDrop::into_inner);
    }

    extern "C" fn in_child() {
        let (Some(mut listed), current) = (HELD.take().map(ManuallyDrop::into_inner), CURRENT.get()) else { return };
        listed.attached.retain(|thread| thread.is_among(current.as_slice()));
        listed.visited.clear();
        current.inspect(|thread| thread.system_id.store(system_id(), Relaxed));
    }
}

impl OsThread {
    /// The current thread's record, which is made on first use.
    #[inline]
    pub fn current() -> &'static OsThread {
        CURRENT.get().unwrap_or_else(Self::attach)
    }

    #[cold]
    fn attach() -> &'static OsThread {
        #[cfg(unix)]
        fork::prepare();
        let thread = registry().unused.pop().unwrap_or_else(|| Box::leak(Box::default()));
        thread.system_id.store(system_id(), Relaxed);
        CURRENT.set(Some(thread));
        // A thread that is already ending could not say when it has, so it is not listed.
        if DETACHER.try_with(|_| ()).is_ok() {
            registry().attached.push(thread);
            notify(|observer| observer.os_thread_attached(thread));
        }
        thread
    }

    /// Calls `visit` with every living thread that has used the VM. The one that is being visited cannot end
    /// meanwhile. No lock is held, so `visit` may use the VM, or start and join other threads.
    ///
    /// A thread is listed before observers hear that it is attached, and taken off the list before
    /// they hear that it is detached.
    pub fn for_each(mut visit: impl FnMut(&'static OsThread)) {
        struct Visit(&'static OsThread);
        impl Drop for Visit {
            fn drop(&mut self) {
                let visited = &mut registry().visited;
                visited.iter().position(|&thread| ptr::eq(thread, self.0)).map(|at| visited.swap_remove(at));
                VISIT_ENDED.notify_all();
            }
        }
        let start = |thread: &'static OsThread| {
            let mut listed = registry();
            thread.is_among(&listed.attached).then(|| listed.visited.push(thread)).map(|()| Visit(thread))
        };
        let threads = registry().attached.clone();
        threads.into_iter().filter_map(start).for_each(|visiting| visit(visiting.0));
    }

    fn is_among(&self, threads: &[&OsThread]) -> bool {
        threads.iter().any(|&other| ptr::eq(other, self))
    }

    /// The kernel's id for the thread on Linux and Windows, its `pthread_t` on other Unix systems, else 0.
    pub fn system_id(&self) -> u64 {
        self.system_id.load(Relaxed)
    }

    /// Whether the thread is in Starlark or in an [`Activity`]. Any thread may ask, and the answer may be just out of date.
    pub fn has_frames(&self) -> bool {
        !self.innermost.load(Relaxed).is_null()
    }

    /// Calls `read` with what this thread is running. Unlike [`with_current_stack`], it touches no thread-local storage.
    ///
    /// # Safety
    /// The caller is running on this thread, perhaps in a signal handler, or has had the system suspend it.
    pub unsafe fn with_stack<R>(&self, read: impl FnOnce(Stack<'_>) -> R) -> R {
        let stack = Stack { link: self.innermost.load(Relaxed), labels: self.labels.load(Relaxed), scope: PhantomData };
        compiler_fence(SeqCst);
        read(stack)
    }
}

/// Calls `read` with what the current OS thread is running. Takes no lock and allocates nothing.
#[inline]
pub fn with_current_stack<R>(read: impl FnOnce(Stack<'_>) -> R) -> R {
    match CURRENT.get() {
        // SAFETY: it is the current thread.
        Some(thread) => unsafe { thread.with_stack(read) },
        None => read(Stack { link: ptr::null(), labels: ptr::null(), scope: PhantomData }),
    }
}

/// Points `slot` at something until it is dropped.
struct Published<'s, T>(&'s AtomicPtr<T>, *mut T);

impl<'s, T> Published<'s, T> {
    #[inline(always)]
    fn new(slot: &'s AtomicPtr<T>, target: *const T) -> Self {
        let before = slot.load(Relaxed);
        publish(slot, target.cast_mut());
        Published(slot, before)
    }
}

impl<T> Drop for Published<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        publish(self.0, self.1);
    }
}

/// Runs `body` with the frames that end at `top` as the innermost on this OS thread. It is told how
/// many threads and activities are then nested.
#[inline(always)]
pub(super) fn link<R>(top: &AtomicPtr<FrameRecord>, body: impl FnOnce(usize) -> R) -> R {
    let thread = OsThread::current();
    let outer = thread.innermost.load(Relaxed);
    // SAFETY: a link is published only while it is alive.
    let link = Link { outer, top, depth: unsafe { outer.as_ref() }.map_or(1, |outer| outer.depth + 1) };
    let _published = Published::new(&thread.innermost, &raw const link);
    body(link.depth)
}

/// All that an OS thread is running. Nothing on it takes a lock or allocates.
#[derive(Clone, Copy, Debug)]
pub struct Stack<'s> {
    link: *const Link,
    labels: *const LabelSet,
    scope: PhantomData<&'s ()>,
}

/// A frame on a [`Stack`].
#[derive(Clone, Copy, Debug)]
pub struct Frame<'s> {
    /// The function.
    pub function: &'s Arc<FunctionInfo>,
    /// The number of the instruction, or 0 in a native function.
    pub pc: u32,
}

impl Frame<'_> {
    /// An owned copy, which costs an atomic increment.
    pub fn site(self) -> Site {
        Site { function: self.function.clone(), pc: self.pc }
    }
}

impl<'s> Stack<'s> {
    /// The frames, innermost first, on through the threads and activities around this one.
    pub fn frames(self) -> impl Iterator<Item = Frame<'s>> {
        // SAFETY: the links, and the frames below each top, belong to callers of the reader, so they
        // outlive it. A frame array that is replaced by a larger one is kept until its scope ends.
        unsafe {
            std::iter::successors(self.link.as_ref(), |link| link.outer.as_ref())
                .flat_map(|link| FrameRecord::walk((*link.top).load(Relaxed)))
        }
    }

    /// Whether the labels in force are these very ones, which is quicker to find out than what they are.
    pub fn has_labels(self, labels: Option<&Labels>) -> bool {
        self.labels == labels.map_or(ptr::null(), |labels| Arc::as_ptr(&labels.0))
    }

    /// The labels in force.
    pub fn labels(self) -> Option<Labels> {
        // SAFETY: the pointer came from an `Arc` that is published only while it is alive.
        (!self.labels.is_null()).then(|| Labels(Arc::clone(&ManuallyDrop::new(unsafe { Arc::from_raw(self.labels) }))))
    }
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct LabelSet(Box<[(Box<str>, Box<str>)]>);

/// Keys and values, such as a package or a rule, that profilers attach to samples.
///
/// Cloning is async-signal-safe; dropping is not.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Labels(Arc<LabelSet>);

impl Labels {
    /// Just these labels. Of two with one key, the later wins.
    pub fn new<'l>(labels: impl IntoIterator<Item = (&'l str, &'l str)>) -> Self {
        let sorted: std::collections::BTreeMap<_, _> = labels.into_iter().collect();
        Labels(Arc::new(LabelSet(sorted.into_iter().map(|(key, value)| (key.into(), value.into())).collect())))
    }

    /// The labels in force on this OS thread, with these added.
    pub fn nested<'l>(labels: impl IntoIterator<Item = (&'l str, &'l str)>) -> Self {
        let outer = with_current_stack(|stack| stack.labels());
        let mut all: Vec<(&str, &str)> = labels.into_iter().collect();
        all.splice(..0, outer.iter().flat_map(Labels::iter));
        Self::new(all)
    }

    /// Runs `body` with these labels in force on this OS thread.
    #[inline]
    pub fn scope<R>(&self, body: impl FnOnce() -> R) -> R {
        let _published = Published::new(&OsThread::current().labels, Arc::as_ptr(&self.0));
        body()
    }

    /// The keys and values, sorted by key.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.0.iter().map(|(key, value)| (&**key, &**value))
    }
}

/// Work of the host's, such as `<glob>`, that shows as a frame.
#[derive(Clone, Debug)]
pub struct Activity(pub(crate) Routine);

impl Activity {
    /// An activity with this name.
    pub fn new(name: &str) -> Self {
        Activity(Routine::without_code(FunctionInfo::native(name).into(), 0))
    }

    /// One of the VM's own, which is made on first use and which no memory profile is charged for.
    pub(crate) fn permanent(name: &str) -> Self {
        as_vm_allocation(|| Self::new(name))
    }

    /// An activity with a value that [`FunctionInfo::tag`] gives to profilers.
    pub fn tagged(name: &str, tag: impl Any + Send + Sync) -> Self {
        Activity(Routine::without_code(FunctionInfo::native(name).with_tag(Some(Arc::new(tag))).into(), 0))
    }

    /// An activity that shows as a frame at `site`, for work that is done later on behalf of that line.
    pub fn at(site: &Site) -> Self {
        Activity(Routine::without_code(site.function.clone(), site.pc))
    }

    /// Runs `body` in a frame of this activity, on top of whatever this OS thread is running.
    pub fn run<R>(&self, body: impl FnOnce() -> R) -> R {
        struct Ending<'i>(&'i Arc<FunctionInfo>);
        impl Drop for Ending<'_> {
            fn drop(&mut self) {
                notify(|observer| observer.activity_ended(self.0));
            }
        }
        let frames = [FrameRecord::default(), FrameRecord::of(&self.0)];
        let top = AtomicPtr::new(frames.as_ptr().wrapping_add(1).cast_mut());
        link(&top, |_| {
            notify(|observer| observer.activity_started(&self.0.info));
            let _ending = Ending(&self.0.info);
            body()
        })
    }
}
