//! The allocation tracker: which line allocated memory, how much of it was alive at the peak and at the end, and
//! which rule pays.
//!
//! Samples come from two sources: the VM's heaps, through [`values`], and everything else, through the
//! [`TrackingAllocator`]. The VM flags the memory that it divides into objects, so no byte comes from both.
//! The [`ledger`] adds each to an [`account`], where it counts as in use for as long as the memory lives.

// From the lowest layer. Each module uses only those before it.
mod sampling;

mod account;
mod peak;
mod rule_table;

mod blocks;
mod classes;

mod ledger;

mod allocator;
mod rules;
mod values;

use std::num::NonZeroU32;
use std::sync::Once;

use larkspur::Thread;
use larkspur::hooks::add_observer;

pub use self::allocator::TrackingAllocator;
pub use self::ledger::HeapSnapshot;
pub use self::rule_table::{ClassKind, RuleRow, RuleTable};
pub use self::rules::RuleClass;
use super::untracked::untracked;
use crate::error::Error;

/// Samples allocations, in the evaluations that start before it is stopped or dropped.
///
/// It always sees Starlark values. With a [`TrackingAllocator`] installed, it also sees what Rust code
/// allocates while a script or a [`RuleClass::scope`] is running. A process can have one at a time.
///
/// ```
/// use larkspur::{Globals, Program, Thread};
/// use larkspur_profile::{HeapProfiler, Report};
///
/// let program = Program::compile("a.star", "kept = 'x' * 1000\nlen('y' * len(kept) * 5)", &Globals::standard())?;
/// let mut thread = Thread::new();
/// let profiler = HeapProfiler::start_with(HeapProfiler::EXACT)?;
/// let module = thread.run(&program)?;
/// let profile = profiler.stop([&mut thread]).profile;
///
/// let in_use = Report::new(&profile).with_metric("inuse_space")?;
/// assert_eq!(in_use.lines()[0].key.line, 1);
/// let allocated = Report::new(&profile).with_metric("alloc_space")?;
/// assert_eq!(allocated.lines()[0].key.line, 2);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct HeapProfiler(());

impl HeapProfiler {
    /// The mean number of bytes from one sample to the next, unless another is asked for.
    pub const DEFAULT_RATE: NonZeroU32 = NonZeroU32::new(512 << 10).unwrap();

    /// The rate that records every allocation.
    pub const EXACT: NonZeroU32 = NonZeroU32::MIN;

    /// Starts sampling at the default rate.
    pub fn start() -> Result<Self, Error> {
        Self::start_with(Self::DEFAULT_RATE)
    }

    /// Starts sampling once in `rate` bytes on average. A total of n bytes is then off by about
    /// `sqrt(rate * n)`. If a [`Budget`](larkspur::Budget) is current, the profiler's memory is charged to it.
    pub fn start_with(rate: NonZeroU32) -> Result<Self, Error> {
        static OBSERVE: Once = Once::new();
        untracked(|| OBSERVE.call_once(|| add_observer(&values::Installer)));
        ledger::open(rate).map(HeapProfiler)
    }

    /// The findings so far. A value is in use until its thread next collects, freezes or ends a scope.
    pub fn snapshot(&self) -> HeapSnapshot {
        ledger::with(|ledger| ledger.snapshot()).expect("the ledger is open while its profiler lives")
    }

    /// Collects the garbage on `threads`, stops sampling, and returns the findings.
    ///
    /// Between evaluations, only a thread with a [`Handle`](larkspur::Handle) can hold garbage.
    pub fn stop<'t>(self, threads: impl IntoIterator<Item = &'t mut Thread>) -> HeapSnapshot {
        for thread in threads {
            // A heap that is over its limit has been collected all the same.
            _ = untracked(|| thread.collect_garbage());
        }
        self.snapshot()
    }
}

impl Drop for HeapProfiler {
    fn drop(&mut self) {
        ledger::close();
    }
}
