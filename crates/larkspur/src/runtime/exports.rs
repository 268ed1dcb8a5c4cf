//! What a `load` statement asks for, and what it gets: a file's frozen globals, by name.

use std::sync::Arc;

use super::{Context, Frozen, GlobalNames, Value};
use crate::base::{Budget, Charge, Limits};

/// A `load` statement that is being run.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Load<'l> {
    /// The module, as written.
    pub module: &'l str,
    /// The name of the file that the statement is in.
    pub from: &'l str,
    /// The loading thread's limits, for the thread that evaluates the module.
    pub limits: &'l Limits,
    /// The job's budget. It is the [current](Budget::current) one while the loader runs, so only a
    /// loader that hands its work to another OS thread has to pass it on.
    pub budget: &'l Budget,
}

/// The globals of a file that has run.
#[derive(Clone)]
pub(crate) struct Exports {
    pub(crate) slots: Frozen,
    pub(crate) names: Arc<GlobalNames>,
    pub(crate) doc: Option<Arc<Docstring>>,
}

/// The string that a file starts with, which outlasts its source.
pub(crate) struct Docstring {
    pub(crate) text: String,
    pub(crate) _charge: Option<Charge>,
}

impl Exports {
    /// The global called `name`. Names that the file loaded are not among them.
    pub(crate) fn get(&self, name: &str) -> Option<Frozen> {
        self.slots.peek(|slots| self.value_in(slots, name).and_then(Frozen::of))
    }

    /// The global called `name`, for use in `cx`.
    pub(crate) fn value<'a>(&self, cx: Context<'a>, name: &str) -> Option<Value<'a>> {
        self.value_in(self.slots.get(cx), name)
    }

    /// The names of the globals that have a value.
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        let names = self.names.exported().map(|(_, name)| name);
        names.filter(|name| self.slots.peek(|slots| self.value_in(slots, name).is_some()))
    }

    fn value_in<'a>(&self, slots: Value<'a>, name: &str) -> Option<Value<'a>> {
        slots.as_global_slots()?.slots()[self.names.slot(name)?].get().bound()
    }
}
