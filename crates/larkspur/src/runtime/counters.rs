//! The counters that a file's code adds to when it has been compiled for coverage.
//!
//! Threads share code, and an atomic addition costs more than most instructions. So each OS thread has a *lane*, and
//! each file has a copy of its counters for each lane that has run it, which only that lane's thread writes.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::{Mutex, OnceLock, PoisonError};

use larkspur_compile::{CountingPlan, Counts, Failures, Instr};

use super::FrameView;
use crate::base::as_vm_allocation;

const LANES: usize = u64::BITS as usize;

/// A bit for each lane that an OS thread has.
static TAKEN: AtomicU64 = AtomicU64::new(0);

/// The right to write one copy of every file's counters.
#[derive(Clone, Copy)]
pub(crate) struct Lane(usize);

impl Lane {
    /// What a thread has before it first counts, and when there are more OS threads than lanes.
    pub(crate) const NONE: Self = Lane(LANES);

    /// The lane of this OS thread, which keeps it until it ends.
    pub(crate) fn current() -> Self {
        struct Held(Lane);
        impl Drop for Held {
            fn drop(&mut self) {
                TAKEN.fetch_and(!1u64.unbounded_shl(self.0.0 as u32), Release);
            }
        }
        thread_local! {
            static HELD: Held = {
                let take_lowest = |taken: u64| Some(taken | taken.checked_add(1)?);
                let before = TAKEN.fetch_update(AcqRel, Acquire, take_lowest);
                Held(before.map_or(Lane::NONE, |taken| Lane(taken.trailing_ones() as usize)))
            };
        }
        HELD.try_with(|held| held.0).unwrap_or(Lane::NONE)
    }
}

/// How often each part of one compiled file has run, on all threads. It keeps neither the code nor its text alive.
#[derive(Debug)]
pub struct Counters {
    lanes: [OnceLock<Box<[AtomicU64]>>; LANES],
    /// The copy for threads without a lane, which add to it atomically.
    shared: OnceLock<Box<[AtomicU64]>>,
    failures: Mutex<Failures>,
    plan: CountingPlan,
}

impl Counters {
    /// Counters that are all 0.
    pub fn new(plan: CountingPlan) -> Self {
        let (shared, failures) = Default::default();
        Counters { lanes: [const { OnceLock::new() }; LANES], shared, failures, plan }
    }

    /// About how many bytes the counters for `plan` take, with one copy.
    pub(crate) fn memory_for(plan: &CountingPlan) -> usize {
        size_of::<Self>() + plan.memory() + plan.counters() * size_of::<AtomicU64>()
    }

    /// The counts so far. They are exact unless a thread is in the file's code.
    pub fn read(&self) -> Counts {
        let copies: Vec<_> = self.lanes.iter().chain([&self.shared]).filter_map(OnceLock::get).collect();
        let total = |counter: usize| copies.iter().map(|copy| copy[counter].load(Relaxed)).sum();
        self.plan.counts(&total, &self.failures.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Adds 1 to a counter, if the lane has its copy already.
    #[inline(always)]
    pub(crate) fn try_add(&self, lane: Lane, counter: usize) -> Option<()> {
        let counter = self.lanes.get(lane.0)?.get()?.get(counter)?;
        counter.store(counter.load(Relaxed).wrapping_add(1), Relaxed);
        Some(())
    }

    /// Adds 1 to a counter, and makes the lane's copy if there is none.
    pub(crate) fn add(&self, lane: Lane, counter: usize) {
        // The padding keeps two lanes' copies out of one cache line.
        let zeros = || as_vm_allocation(|| (0..self.plan.counters() + 8).map(|_| AtomicU64::new(0)).collect());
        self.lanes.get(lane.0).unwrap_or(&self.shared).get_or_init(zeros)[counter].fetch_add(1, Relaxed);
    }
}

/// Tells a file's counters that an error is ending a call, so that what comes after it is not taken to have run.
pub(crate) fn count_failure(view: FrameView<'_>) {
    if let Some(code) = view.running.map(|(function, _)| function.code())
        && let (Some(counters), Instr::Count { counter }) = (&code.file.counters, code.ops[0].instr)
    {
        let mut failures = counters.failures.lock().unwrap_or_else(PoisonError::into_inner);
        as_vm_allocation(|| *failures.entry((counter, view.frame.pc)).or_default() += 1);
    }
}
