//! What running a file leaves: its frozen globals.

use std::fmt;

use crate::base::{Error, Result};
use crate::native::FromValue;
use crate::runtime::{Context, Exports, Frozen, Value};

/// The globals of a file that has run. They are frozen, so any thread may use them.
///
/// The memory is freed when the last clone goes, and the last value that came from it.
#[derive(Clone)]
pub struct Module(pub(crate) Exports);

impl Module {
    /// The global called `name`. Names that the file loaded are not among its globals.
    pub fn get(&self, name: &str) -> Option<Frozen> {
        self.0.get(name)
    }

    /// The global called `name`, for use in `cx`.
    pub fn value<'a>(&self, cx: Context<'a>, name: &str) -> Option<Value<'a>> {
        self.0.value(cx, name)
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
        self.0.names()
    }

    /// The string that the file starts with, without its indentation.
    pub fn doc(&self) -> Option<&str> {
        self.0.doc.as_ref().map(|doc| &*doc.text)
    }

    /// The bytes that the module's own values take.
    pub fn heap_size(&self) -> usize {
        self.0.slots.heap_size()
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.names()).finish()
    }
}
