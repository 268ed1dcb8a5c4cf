//! Samples of Starlark values. The VM keeps each with its object, through collections and freezing.

use std::cell::Cell;
use std::sync::Arc;

use larkspur::hooks::{AllocationSampler, FunctionInfo, Observer, Sample, ThreadHooks};

use super::ledger;
use super::sampling::{Session, join_session};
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
            thread.set_allocation_sampler(Some(untracked(|| Box::new(Sampler(session)))));
        }
    }

    fn activity_started(&self, _: &Arc<FunctionInfo>) {
        join_session();
    }
}

struct Sampler(Session);

impl AllocationSampler for Sampler {
    fn next_interval(&mut self) -> usize {
        if Session::running() == Some(self.0) { self.0.draw_interval() } else { usize::MAX }
    }

    fn sample(&mut self, type_name: &str, bytes: usize) -> Option<Box<dyn Sample>> {
        untracked(|| Some(Box::new(ledger::record(self.0, type_name, bytes)?) as _))
    }
}
