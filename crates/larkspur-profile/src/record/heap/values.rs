//! Samples of Starlark values. The VM keeps each with its object, through collections and freezing.

use std::cell::Cell;
use std::sync::Arc;

use larkspur::hooks::{AllocationSampler, FunctionInfo, Observer, Sample, ThreadHooks};

use super::ledger::{self, HAS_NATIVE_PEAK, HeapState, Ledger};
use super::sampling::{Session, join_session};
use crate::record::overhead::Overhead;
use crate::record::untracked::untracked;

/// Gives each Starlark thread a sampler, and makes its OS thread notice the running session.
pub(super) struct Installer;

thread_local! {
    /// The Starlark thread that was given a sampler last, and for which session.
    static INSTALLED: Cell<Option<(u64, Session)>> = const { Cell::new(None) };
}

impl Observer for Installer {
    fn scope_opened(&self, thread: &ThreadHooks<'_>) {
        let Some(session) = Session::running() else { return };
        join_session();
        let wanted = Some((thread.id(), session));
        if INSTALLED.replace(wanted) != wanted {
            thread.set_allocation_sampler(Some(untracked(|| {
                Box::new(Sampler { session, heap: HeapState::default(), proving: None })
            })));
        }
    }

    fn activity_started(&self, _: &Arc<FunctionInfo>) {
        join_session();
    }
}

struct Sampler {
    session: Session,
    heap: HeapState,
    /// Held during a full collection that the sampler has asked for.
    proving: Option<Overhead>,
}

impl Sampler {
    /// Runs `work`, unless the sampler's session is over.
    fn with_ledger<R>(&mut self, work: impl FnOnce(&mut Ledger, &mut HeapState) -> R) -> Option<R> {
        Session::running().filter(|&running| running == self.session)?;
        ledger::with(|ledger| (ledger.session == self.session).then(|| work(ledger, &mut self.heap)))?
    }
}

impl AllocationSampler for Sampler {
    fn next_interval(&mut self) -> usize {
        if Session::running() == Some(self.session) { self.session.draw_interval() } else { usize::MAX }
    }

    fn sample(&mut self, type_name: &str, bytes: usize) -> Option<Box<dyn Sample>> {
        untracked(|| Some(Box::new(ledger::record(self.session, type_name, bytes, Some(&mut self.heap))?) as _))
    }

    fn wants_collection(&mut self) -> bool {
        if HAS_NATIVE_PEAK.take() {
            self.with_ledger(|ledger, heap| ledger.doubt_peak(heap));
        }
        std::mem::take(&mut self.heap.wants_collection)
    }

    fn collected(&mut self, all: bool) -> bool {
        let wants_all = self.with_ledger(|ledger, heap| ledger.collected(heap, all)).unwrap_or(false);
        self.proving = wants_all.then(Overhead::begin).flatten();
        wants_all
    }
}

impl Drop for Sampler {
    fn drop(&mut self) {
        if self.heap.has_young() {
            self.with_ledger(Ledger::forget_young);
        }
    }
}
