//! What running a file leaves: its frozen globals.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, OnceLock};

use foldhash::fast::RandomState;

use crate::base::{Error, Result};
use crate::native::FromValue;
use crate::runtime::{Context, Frozen, Value};

/// The globals of a file that has run. They are frozen, so any thread may use them.
///
/// The memory is freed when the last clone goes, and the last value that came from it.
#[derive(Clone)]
pub struct Module {
    slots: Frozen,
    names: Arc<GlobalNames>,
}

impl Module {
    pub(crate) fn new(slots: Frozen, names: Arc<GlobalNames>) -> Self {
        Module { slots, names }
    }

    pub(crate) fn parts(&self) -> (&Frozen, &GlobalNames) {
        (&self.slots, &self.names)
    }

    /// The global called `name`. Names that the file loaded are not among its globals.
    pub fn get(&self, name: &str) -> Option<Frozen> {
        self.slots.peek(|slots| self.names.value(slots, name).and_then(Frozen::of))
    }

    /// The same, for use in `cx`.
    pub fn value<'a>(&self, cx: Context<'a>, name: &str) -> Option<Value<'a>> {
        self.names.value(self.slots.get(cx), name)
    }

    /// The global called `name`, converted to a Rust value.
    pub fn get_as<T: for<'a> FromValue<'a>>(&self, name: &str) -> Result<T> {
        self.require(name)?.unpack().map_err(|error| error.context(name))
    }

    /// The global called `name`, or an error that says what is missing.
    pub fn require(&self, name: &str) -> Result<Frozen> {
        self.get(name)
            .ok_or_else(|| Error::new(format!("the module does not define {name}")).with_suggestion(name, self.names()))
    }

    /// The names of the globals that have a value.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.names.exported().filter(|name| self.slots.peek(|slots| self.names.value(slots, name).is_some()))
    }

    /// The bytes that the module's own values take.
    pub fn heap_size(&self) -> usize {
        self.slots.heap_size()
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.names()).finish()
    }
}

/// The names of a program's globals, in the order of their slots.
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

    fn value<'a>(&self, slots: Value<'a>, name: &str) -> Option<Value<'a>> {
        let slot = if self.names.len() <= 32 {
            self.exported_slots().find(|&(_, other)| other == name)?.0
        } else {
            *self
                .index
                .get_or_init(|| self.exported_slots().map(|(slot, name)| (name.into(), slot)).collect())
                .get(name)?
        };
        slots.as_global_slots()?.cells()[slot].get().bound()
    }
}
