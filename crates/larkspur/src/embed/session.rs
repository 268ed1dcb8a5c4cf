//! Evaluating one input after another in the same globals, as a REPL does.

use std::collections::HashMap;
use std::sync::Arc;

use larkspur_compile::Options;
use larkspur_syntax::{Dialect, Source};

use super::globals::Globals;
use super::program::Program;
use super::thread::Thread;
use super::top_level;
use crate::base::{Error, Result};
use crate::runtime::{Context, Dict, GlobalNames, GlobalSlots, Handle, Value};

/// Functions from earlier inputs hold on to the slots, which therefore cannot grow.
const MAX_GLOBALS: usize = 1 << 16;

/// Globals that stay unfrozen from one input to the next.
#[derive(Debug)]
pub struct Session {
    thread: Thread,
    predeclared: Globals,
    dialect: Dialect,
    slots: Handle,
    names: Arc<GlobalNames>,
}

impl Session {
    /// A session on `thread`, with no globals yet.
    pub fn new(mut thread: Thread, predeclared: Globals, dialect: Dialect) -> Result<Self> {
        let slots = thread.scope(|cx| GlobalSlots::new(cx, MAX_GLOBALS).map(|slots| Handle::new(cx, slots.into())))?;
        Ok(Session { thread, predeclared, dialect, slots, names: Arc::new(GlobalNames::new(std::iter::empty())) })
    }

    /// The thread, for setting its limits.
    pub fn thread(&mut self) -> &mut Thread {
        &mut self.thread
    }

    /// Every name that an input has bound.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.slot_names().filter(|name| !name.starts_with('$'))
    }

    /// The name of every slot, with those that hold the types of annotations.
    fn slot_names(&self) -> impl Iterator<Item = &str> {
        (0..self.names.len()).map(|slot| self.names.name(slot))
    }

    /// Runs `text`, and gives `read` the value of its last statement if that is an expression, or
    /// else `None`. What it assigned before an error stays assigned.
    pub fn evaluate<R>(
        &mut self,
        name: impl Into<String>,
        text: impl Into<Vec<u8>>,
        read: impl for<'a> FnOnce(Context<'a>, Value<'a>) -> Result<R>,
    ) -> Result<R> {
        let budget = self.thread.scope(|cx| cx.budget().clone());
        let prior: Vec<&str> = self.slot_names().collect();
        let options = Options {
            dialect: self.dialect,
            prior_globals: &prior,
            return_last_expression: true,
            ..Options::default()
        };
        let source = Arc::new(Source::new(name, text));
        let program = budget.enter(|| Program::compile_with(&source, &self.predeclared, &options))?;
        if program.global_names().len() > MAX_GLOBALS {
            return Err(too_many_globals());
        }
        self.names = program.global_names().clone();
        self.thread.scope(|cx| {
            let slots = self.slots.get(cx)?.as_global_slots().expect("the handle holds the slots");
            let (outcome, defined) = top_level::run_in(cx, &program, slots);
            if let Some(defined) = defined {
                self.names = Arc::new(with_defined(cx, &self.names, slots, defined)?);
            }
            read(cx, outcome?)
        })
    }
}

/// Stores the globals that native functions have `defined`, where later inputs can use them. Gives all the names.
fn with_defined<'a>(
    cx: Context<'a>,
    names: &GlobalNames,
    slots: GlobalSlots<'a>,
    defined: Dict<'a>,
) -> Result<GlobalNames> {
    let (mut all, known): (Vec<_>, HashMap<_, _>) =
        names.iter().enumerate().map(|(slot, entry @ (name, _))| (entry, (name, slot))).unzip();
    // No input could name one that starts with `$`, and the types of annotations are kept under such names.
    for (name, value) in top_level::entries(defined).filter(|(name, _)| !name.starts_with('$')) {
        let slot = known.get(name).copied().unwrap_or(all.len());
        if slot == MAX_GLOBALS {
            return Err(too_many_globals());
        } else if slot == all.len() {
            all.push((name, false));
        }
        slots.set(cx, slot, value)?;
    }
    Ok(GlobalNames::new(all.into_iter()))
}

fn too_many_globals() -> Error {
    Error::new(format!("a session can have at most {MAX_GLOBALS} globals"))
}
