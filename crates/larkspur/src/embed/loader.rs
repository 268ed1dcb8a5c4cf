//! How a thread gets the modules that its `load` statements name.

use std::collections::HashMap;
use std::hash::BuildHasher;
use std::sync::Arc;

use super::module::Module;
use crate::base::{Error, ErrorKind, Result};
use crate::runtime::Load;

/// Supplies modules. A map of modules that the host has resolved beforehand is one, as is a closure.
pub trait Loader {
    /// The module that a statement asks for.
    fn load(&self, load: &Load<'_>) -> Result<Module>;
}

impl<F: Fn(&Load<'_>) -> Result<Module>> Loader for F {
    fn load(&self, load: &Load<'_>) -> Result<Module> {
        self(load)
    }
}

impl<L: Loader + ?Sized> Loader for Arc<L> {
    fn load(&self, load: &Load<'_>) -> Result<Module> {
        L::load(self, load)
    }
}

impl<S: BuildHasher> Loader for HashMap<String, Module, S> {
    fn load(&self, load: &Load<'_>) -> Result<Module> {
        self.get(load.module).cloned().ok_or_else(|| {
            let error =
                Error::of_kind(ErrorKind::Load, format!("cannot load {}: there is no such module", load.module));
            error.with_suggestion(load.module, self.keys().map(String::as_str))
        })
    }
}
