//! What a `load` statement asks for, and what it gets: a file's frozen globals, by name.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use foldhash::fast::RandomState;

use super::{Context, Frozen, Value};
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
        self.slots.peek(|slots| self.names.value(slots, name).and_then(Frozen::of))
    }

    /// The global called `name`, for use in `cx`.
    pub(crate) fn value<'a>(&self, cx: Context<'a>, name: &str) -> Option<Value<'a>> {
        self.names.value(self.slots.get(cx), name)
    }

    /// The names of the globals that have a value.
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.names.exported().filter(|name| self.slots.peek(|slots| self.names.value(slots, name).is_some()))
    }
}

/// The names of a program's globals, in the order of their slots.
#[derive(Debug)]
pub(crate) struct GlobalNames {
    /// Each name, and whether `load` binds it.
    names: Vec<(Box<str>, bool)>,
    /// The slot of each exported name, made on first use if there are many.
    index: OnceLock<HashMap<Box<str>, usize, RandomState>>,
}

impl GlobalNames {
    pub(crate) fn new<'n>(names: impl Iterator<Item = (&'n str, bool)>) -> Self {
        GlobalNames { names: names.map(|(name, loaded)| (name.into(), loaded)).collect(), index: OnceLock::new() }
    }

    pub(crate) fn len(&self) -> usize {
        self.names.len()
    }

    pub(crate) fn name(&self, slot: usize) -> &str {
        &self.names[slot].0
    }

    fn exported_slots(&self) -> impl Iterator<Item = (usize, &str)> {
        self.names.iter().enumerate().filter(|(_, (_, loaded))| !loaded).map(|(slot, (name, _))| (slot, &**name))
    }

    fn exported(&self) -> impl Iterator<Item = &str> {
        self.exported_slots().map(|(_, name)| name)
    }

    /// Each name, and whether `load` binds it.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (&str, bool)> {
        self.names.iter().map(|(name, loaded)| (&**name, *loaded))
    }

    /// The slot of an exported name.
    pub(crate) fn slot(&self, name: &str) -> Option<usize> {
        if self.names.len() <= 32 {
            return self.exported_slots().find(|&(_, other)| other == name).map(|(slot, _)| slot);
        }
        let index = self.index.get_or_init(|| self.exported_slots().map(|(slot, name)| (name.into(), slot)).collect());
        index.get(name).copied()
    }

    fn value<'a>(&self, slots: Value<'a>, name: &str) -> Option<Value<'a>> {
        slots.as_global_slots()?.slots()[self.slot(name)?].get().bound()
    }
}
