//! What record types and enum types share: a name, from the first global that each is assigned to.

use std::sync::OnceLock;

use crate::base::Result;
use crate::runtime::{Activity, Context, Str, Type, Value};

pub(super) struct Declared {
    /// The type of the instances.
    pub(super) instances: Type,
    /// The frame of a call that makes or finds an instance. It is set with the name.
    frame: OnceLock<Activity>,
}

impl Declared {
    pub(super) fn new() -> Self {
        Declared { instances: Type::declared(), frame: OnceLock::new() }
    }

    pub(super) fn set_name(&self, name: &str) {
        self.instances.set_name(name);
        self.frame.get_or_init(|| Activity::new(name));
    }

    #[inline(always)]
    pub(super) fn frame(&self) -> Option<&Activity> {
        self.frame.get()
    }

    /// The type of the instances, once it has a name for errors to use.
    pub(super) fn named(&self) -> Option<&Type> {
        self.frame().map(|_| &self.instances)
    }

    /// The attribute `name`, if that is `type`. Until the type has a name of its own, it is `unnamed`.
    pub(super) fn attr<'a>(&self, cx: Context<'a>, name: &str, unnamed: &str) -> Result<Option<Value<'a>>> {
        (name == "type").then(|| Ok(Str::new(cx, self.instances.class_name().unwrap_or(unnamed))?.into())).transpose()
    }
}
