//! Evaluating one input after another in the same globals, as a REPL does.

use std::sync::Arc;

use larkspur_compile::Options;
use larkspur_syntax::{Dialect, Source};

use super::globals::Globals;
use super::program::Program;
use super::thread::Thread;
use super::top_level;
use crate::base::{Error, ErrorKind, Result};
use crate::runtime::{Context, Dict, GlobalNames, GlobalSlots, Handle, SharedNames, Value, is_hidden};

/// Functions from earlier inputs hold on to the slots, which therefore cannot grow.
const MAX_GLOBALS: usize = 1 << 16;

/// Globals that stay unfrozen from one input to the next.
#[derive(Debug)]
pub struct Session {
    thread: Thread,
    predeclared: Globals,
    dialect: Dialect,
    slots: Handle,
    names: SharedNames,
}

impl Session {
    /// A session on `thread`, with no globals yet.
    pub fn new(mut thread: Thread, predeclared: Globals, dialect: Dialect) -> Result<Self> {
        let slots = thread.scope(|cx| GlobalSlots::new(cx, MAX_GLOBALS).map(|slots| Handle::new(cx, slots.into())))?;
        Ok(Session { thread, predeclared, dialect, slots, names: SharedNames::default() })
    }

    /// The thread, for setting its limits.
    pub fn thread(&mut self) -> &mut Thread {
        &mut self.thread
    }

    /// Every name that an input has bound.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.names.visible()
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
        let source = Arc::new(Source::new(name, text));
        let program = budget.enter(|| self.compile(&source))?;
        advance(&mut self.names, program.global_names().clone())?;
        self.thread.scope(|cx| {
            let slots = self.slots.get(cx)?.as_global_slots().expect("the handle holds the slots");
            let (outcome, defined) = top_level::run_in(cx, &program, slots);
            defined.map_or(Ok(()), |defined| store_defined(cx, &mut self.names, slots, defined))?;
            read(cx, outcome?)
        })
    }

    /// The compiler is told only of the globals that the input mentions, so that an input costs no more for coming late.
    fn compile(&mut self, source: &Arc<Source>) -> Result<Program> {
        let Self { thread, predeclared, dialect, slots, names } = self;
        let compile = |prior_globals: Vec<&str>| {
            let (dialect, prior_globals) = (*dialect, &*prior_globals);
            let options = Options { dialect, prior_globals, return_last_expression: true, ..Options::default() };
            Program::compile_sharing(source, predeclared, &options, Some(names))
        };
        let mentioned: Vec<_> = Program::with_syntax_tree(source, *dialect, |tree| {
            tree.symbols.texts().filter_map(|text| names.find(str::from_utf8(text).ok()?)).collect()
        })?;
        // An assignment that has failed, such as `max = max([])`, must not hide the built-in.
        let mentioned = thread.scope(|cx| {
            let slots = slots.get(cx)?.as_global_slots().expect("the handle holds the slots").slots();
            let hides_nothing =
                |&(name, slot): &(&str, usize)| !slots[slot].get().is_unbound() || predeclared.get(name).is_none();
            Ok::<_, Error>(mentioned.into_iter().filter(hides_nothing).map(|(name, _)| name).collect())
        })?;
        match compile(mentioned) {
            // For a misspelt name, it should be able to suggest any of them.
            Err(error) if error.kind() == ErrorKind::Syntax => compile(names.visible().collect()),
            outcome => outcome,
        }
    }
}

/// Stores the globals that native functions have `defined`, where later inputs can use them.
fn store_defined<'a>(
    cx: Context<'a>,
    names: &mut SharedNames,
    slots: GlobalSlots<'a>,
    defined: Dict<'a>,
) -> Result<()> {
    let entries = || top_level::entries(defined).filter(|(name, _)| !is_hidden(name));
    let (places, all) = names.place(entries().map(|(name, _)| name));
    advance(names, Arc::new(all))?;
    places.into_iter().zip(entries()).try_for_each(|(slot, (_, value))| slots.set(cx, slot, value))
}

fn advance(names: &mut SharedNames, all: Arc<GlobalNames>) -> Result<()> {
    if all.len() > MAX_GLOBALS {
        return Err(Error::new(format!("a session can have at most {MAX_GLOBALS} globals")));
    }
    names.advance_to(all);
    Ok(())
}
