//! What one job may use and has spent, over all the files and threads that work on it.

use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use super::error::{Error, ErrorKind, Result};
use super::limits::Limits;

/// One job's [`Limits`], and the steps and memory that it has spent. Clones share the counts.
///
/// Every thread has a budget, and the files that it loads are charged to it. A host needs this type
/// only to share one between threads, to charge work of its own, or to read the counts.
///
/// ```
/// use larkspur::{Budget, ErrorKind, Globals, Limits, Program, Thread};
///
/// let budget = Budget::new(Limits { max_steps: Some(1500), ..Limits::default() });
/// let program = Program::compile("a.star", "for _ in range(1000): pass", &Globals::standard())?;
/// Thread::new().set_budget(budget.clone()).execute(&program)?;
/// assert_eq!(budget.steps(), 1001);
/// let error = Thread::new().set_budget(budget).execute(&program).unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::StepLimit);
/// # Ok::<(), larkspur::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Budget(Arc<Counts>);

#[derive(Debug)]
struct Counts {
    limits: Limits,
    steps: AtomicU64,
    memory: Arc<Memory>,
}

#[derive(Debug)]
struct Memory {
    limit: usize,
    /// Bytes that are known to be in use. Only these can exceed the limit.
    alive: AtomicUsize,
    /// Bytes in heaps that no full collection has looked at yet, which may all be garbage.
    unexamined: AtomicUsize,
}

thread_local! {
    /// It is empty whenever a thread ends, and without a destructor it can be read even then.
    static CURRENT: ManuallyDrop<RefCell<Option<Budget>>> = const { ManuallyDrop::new(RefCell::new(None)) };
}

impl Budget {
    /// A budget of which nothing has been spent.
    pub fn new(limits: Limits) -> Self {
        let limit = limits.max_memory.unwrap_or(usize::MAX);
        let memory = Arc::new(Memory { limit, alive: 0.into(), unexamined: 0.into() });
        Budget(Arc::new(Counts { limits, steps: 0.into(), memory }))
    }

    /// A budget that shares this one's memory and limits, but counts its own steps from 0.
    pub fn with_own_steps(&self) -> Self {
        Budget(Arc::new(Counts { limits: self.limits().clone(), steps: 0.into(), memory: self.0.memory.clone() }))
    }

    /// The budget that this OS thread is working for: the loading thread's during a `load`, or else
    /// the one that has been [entered](Self::enter).
    #[inline]
    pub fn current() -> Option<Self> {
        CURRENT.with(|current| current.borrow().clone())
    }

    /// Runs `body` with this as the [current](Self::current) budget. It pays for the programs that
    /// `body` compiles, and for the threads that it runs without giving them a budget.
    pub fn enter<R>(&self, body: impl FnOnce() -> R) -> R {
        struct Outer(Option<Budget>);
        impl Drop for Outer {
            fn drop(&mut self) {
                CURRENT.with(|current| current.replace(self.0.take()));
            }
        }
        let _outer = Outer(CURRENT.with(|current| current.replace(Some(self.clone()))));
        body()
    }

    /// What the job may use.
    #[inline]
    pub fn limits(&self) -> &Limits {
        &self.0.limits
    }

    /// The steps taken. A thread that is running adds its own every 4,096.
    pub fn steps(&self) -> u64 {
        self.0.steps.load(Relaxed)
    }

    /// The bytes in code, frozen values, [`Charge`]s and heaps, with any garbage that those still hold.
    /// A thread that is running adds its heap's growth at each collection.
    pub fn memory(&self) -> usize {
        self.0.memory.alive.load(Relaxed) + self.0.memory.unexamined.load(Relaxed)
    }

    /// Fails if the job has been cancelled or its deadline has passed.
    #[inline]
    pub fn check_interrupted(&self) -> Result<()> {
        self.limits().check_interrupted()
    }

    /// Counts `bytes` of the host's own memory until the result is dropped, or fails if the job has not that many left.
    pub fn reserve(&self, bytes: usize) -> Result<Charge> {
        let mut charge = Charge { memory: self.0.memory.clone(), bytes: 0 };
        charge.grow(bytes).map(|()| charge)
    }

    /// Adds `steps`, and returns the new total.
    pub(super) fn add_steps(&self, steps: u64) -> u64 {
        self.0.steps.fetch_add(steps, Relaxed) + steps
    }

    /// Whether anybody else can read or add to the step count.
    #[inline]
    pub(super) fn is_shared(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }
}

/// Memory that counts against a [`Budget`] until this is dropped.
#[derive(Debug)]
#[must_use = "the memory counts only while this is held"]
pub struct Charge {
    memory: Arc<Memory>,
    bytes: usize,
}

impl Charge {
    /// Counts `bytes` more, or fails and counts none if the job has not that many left.
    pub fn grow(&mut self, bytes: usize) -> Result<()> {
        let Memory { limit, alive, .. } = &*self.memory;
        let grown = alive.fetch_update(Relaxed, Relaxed, |alive| alive.checked_add(bytes).filter(|sum| sum <= limit));
        grown.map(|_| self.bytes += bytes).map_err(|_| over_limit(*limit))
    }

    /// Gives back `bytes`, or all that it counts if that is less.
    pub fn shrink(&mut self, bytes: usize) {
        self.set(self.bytes.saturating_sub(bytes));
    }

    /// The bytes that it counts.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Counts `bytes` that are in use already, whatever the limit.
    fn set(&mut self, bytes: usize) {
        adjust(&self.memory.alive, std::mem::replace(&mut self.bytes, bytes), bytes);
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.set(0);
    }
}

/// Changes one party's share of `total`.
fn adjust(total: &AtomicUsize, from: usize, to: usize) {
    if from != to {
        total.fetch_add(to.wrapping_sub(from), Relaxed);
    }
}

/// A thread's heap, as a budget sees it.
pub(crate) struct HeapAccount {
    /// What the last full collection found.
    alive: Charge,
    /// What the heap has grown by since then.
    unexamined: Cell<usize>,
    /// The limit on this heap alone, which may be lower than the job's.
    own_limit: usize,
}

impl HeapAccount {
    pub(crate) fn new(budget: &Budget, own_limit: Option<usize>) -> Self {
        let alive = Charge { memory: budget.0.memory.clone(), bytes: 0 };
        HeapAccount { alive, unexamined: Cell::new(0), own_limit: own_limit.unwrap_or(usize::MAX) }
    }

    /// Whether there is any limit.
    pub(crate) fn is_limited(&self) -> bool {
        self.own_limit.min(self.alive.memory.limit) != usize::MAX
    }

    /// The most bytes that may be alive in the heap, beside what the rest of the job holds.
    pub(crate) fn allowance(&self) -> usize {
        let memory = &*self.alive.memory;
        memory.limit.saturating_sub(memory.alive.load(Relaxed) - self.alive.bytes).min(self.own_limit)
    }

    /// Records the heap's size, garbage included.
    pub(crate) fn set_size(&self, size: usize) {
        let unexamined = size.saturating_sub(self.alive.bytes);
        adjust(&self.alive.memory.unexamined, self.unexamined.replace(unexamined), unexamined);
    }

    /// Records the heap's size when it has no garbage.
    pub(crate) fn set_alive(&mut self, size: usize) {
        self.alive.set(size);
        self.set_size(size);
    }

    /// Whether the job would be over its limit if none of its heaps had garbage, and this heap has
    /// grown enough to be worth examining.
    pub(crate) fn is_in_doubt(&self) -> bool {
        let memory = &*self.alive.memory;
        memory.alive.load(Relaxed) + memory.unexamined.load(Relaxed) > memory.limit
            && self.unexamined.get() > self.alive.bytes / 8
    }

    /// Counts a frozen heap of `bytes` that has been made from this one.
    pub(crate) fn charge_frozen(&self, bytes: usize) -> Result<Charge> {
        let mut charge = Charge { memory: self.alive.memory.clone(), bytes: 0 };
        charge.grow(bytes).map(|()| charge)
    }

    #[cold]
    pub(crate) fn over_limit(&self) -> Error {
        over_limit(self.own_limit.min(self.alive.memory.limit))
    }
}

impl Drop for HeapAccount {
    fn drop(&mut self) {
        self.set_size(0);
    }
}

#[cold]
fn over_limit(limit: usize) -> Error {
    Error::of_kind(ErrorKind::MemoryLimit, format!("memory limit of {limit} bytes exceeded"))
}
