//! The open blocks: declaring names, and looking them up.
//!
//! One table gives each symbol's innermost meaning, so a lookup never searches. A block saves the meanings that it
//! shadows, and restores them when it closes.

use foldhash::fast::RandomState;
use hashbrown::HashMap;

use super::{BYTES_PER_CAPTURE, MAX_ERRORS, Resolver};
use crate::ast::Name;
use crate::scope::{Binding, Capture, Global, Local, LocalKind, Scope};
use crate::{Diagnostic, Pos, Symbol, did_you_mean};

/// A suggestion looks at every name, so only this many errors get one.
const MAX_SUGGESTIONS: usize = 50;

/// The most captures in a file. Every function between a variable and its use captures it, so a small file with
/// deeply nested functions could otherwise make a huge number.
const MAX_CAPTURES: u32 = 1 << 20;

#[derive(Clone, Copy, Default)]
pub(super) enum Meaning {
    #[default]
    Unknown,
    Predeclared(u32),
    Global(u32),
    TypeParameter(u32),
    Local {
        frame: u16,
        index: u32,
        /// Whether it is a comprehension's variable whose clause is still to come.
        pending: bool,
    },
}

/// The top level, or a function that is being resolved.
#[derive(Default)]
pub(super) struct Frame {
    pub scope: Scope,
    /// The index of each capture, by name. That is enough, since all outer uses of a name mean the same variable.
    captures: HashMap<Symbol, u32, RandomState>,
    pub in_loop: bool,
    /// Whether this is inside an `if`, `for` or `while` statement.
    pub in_control: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Binder {
    Assignment,
    Load,
}

impl Resolver<'_> {
    pub(super) fn frame(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("the top level is always open")
    }

    /// Declares a name that a statement binds.
    pub(super) fn declare(&mut self, name: Name, binder: Binder) {
        if self.in_function() {
            if let Some(local) = self.declare_local(name.symbol, LocalKind::Assigned, 0) {
                local.kind = LocalKind::Assigned;
            }
        } else if let Meaning::Global(index) = self.meanings[name.symbol] {
            self.rebind_global(index as usize, name, binder);
        } else {
            self.new_global(name.symbol, Some(name.pos)).loaded = binder == Binder::Load;
        }
    }

    pub(super) fn new_global(&mut self, symbol: Symbol, pos: Option<Pos>) -> &mut Global {
        self.meanings[symbol] = Meaning::Global(self.resolution.globals.len() as u32);
        self.first_bindings.push(pos);
        self.resolution.globals.push_mut(Global { symbol, loaded: false })
    }

    fn rebind_global(&mut self, index: usize, name: Name, binder: Binder) {
        let first = *self.first_bindings[index].get_or_insert(name.pos);
        let global = &mut self.resolution.globals[index];
        let how = if global.loaded { "loaded" } else { "bound" };
        global.loaded &= binder == Binder::Load;
        if first != name.pos && !self.dialect.global_reassignment && self.errors.len() < MAX_ERRORS {
            let message = format!("cannot reassign global {}", self.quote(name.symbol));
            let help = format!("it is {how} on line {}, and this dialect binds a global once", self.source.line(first));
            self.report(Diagnostic::new(name.pos, message).with_help(help));
        }
    }

    /// Declares a local in the block whose locals start at `first`. If the block has it already, gives that.
    pub(super) fn declare_local(&mut self, symbol: Symbol, kind: LocalKind, first: u32) -> Option<&mut Local> {
        let innermost = (self.frames.len() - 1) as u16;
        let outer = self.meanings[symbol];
        if let Meaning::Local { frame, index, .. } = outer
            && frame == innermost
            && index >= first
        {
            return Some(&mut self.frame().scope.locals[index as usize]);
        }
        let index = self.frame().scope.locals.len() as u32;
        self.frame().scope.locals.push(Local { symbol, kind, captured: false });
        self.shadowed.push((symbol, outer));
        self.meanings[symbol] = Meaning::Local { frame: innermost, index, pending: kind == LocalKind::Element };
        None
    }

    /// Closes the block that opened when `start` meanings were shadowed.
    pub(super) fn close_block(&mut self, start: usize) {
        for (symbol, meaning) in self.shadowed.drain(start..).rev() {
            self.meanings[symbol] = meaning;
        }
    }

    pub(super) fn assign_element(&mut self, name: Name) {
        if let Meaning::Local { pending, .. } = &mut self.meanings[name.symbol] {
            *pending = false;
        }
        self.use_name(name);
    }

    pub(super) fn use_name(&mut self, name: Name) {
        self.resolution.bindings[name.id] = match self.meanings[name.symbol] {
            Meaning::Local { frame, index, pending } => {
                if pending {
                    self.frames[usize::from(frame)].scope.locals[index as usize].kind = LocalKind::EarlyElement;
                }
                if usize::from(frame) + 1 == self.frames.len() {
                    Binding::Local(index)
                } else {
                    self.capture(name, frame.into(), index)
                }
            }
            Meaning::Global(index) => Binding::Global(index),
            Meaning::Predeclared(id) => Binding::Predeclared(id),
            Meaning::TypeParameter(index) => Binding::TypeParameter(index),
            Meaning::Unknown => self.predeclared(name),
        };
    }

    /// Passes a local of an outer function down to the innermost one.
    #[inline(never)]
    fn capture(&mut self, Name { pos, symbol, .. }: Name, owner: usize, index: u32) -> Binding {
        if self.captures > MAX_CAPTURES || self.must_stop_after(self.frames.len() - owner) {
            return Binding::Unresolved;
        }
        let local = &mut self.frames[owner].scope.locals[index as usize];
        local.captured = true;
        let in_cell = local.in_cell();
        let holder = |frame: usize| Some((frame, Binding::Capture(*self.frames[frame].captures.get(&symbol)?)));
        let nearest = (owner + 1..self.frames.len()).rev().find_map(holder);
        let (nearest, mut outer) = nearest.unwrap_or((owner, Binding::Local(index)));
        for frame in &mut self.frames[nearest + 1..] {
            let index = frame.scope.captures.len() as u32;
            frame.scope.captures.push(Capture { symbol, outer, in_cell });
            frame.captures.insert(symbol, index);
            outer = Binding::Capture(index);
            self.captures += 1;
            self.resolution.memory += BYTES_PER_CAPTURE;
        }
        if self.captures > MAX_CAPTURES {
            self.error(pos, format!("the file's functions capture more than {MAX_CAPTURES} variables in all"));
        }
        outer
    }

    #[inline(never)]
    fn predeclared(&mut self, name: Name) -> Binding {
        if self.must_stop_after(1) {
            return Binding::Unresolved;
        }
        let Some(id) = self.universe.lookup(self.symbols.name(name.symbol)) else {
            self.undefined(name);
            return Binding::Unresolved;
        };
        self.meanings[name.symbol] = Meaning::Predeclared(id);
        Binding::Predeclared(id)
    }

    #[cold]
    fn undefined(&mut self, name: Name) {
        if self.errors.len() == MAX_ERRORS {
            return;
        }
        let mut error = Diagnostic::new(name.pos, format!("undefined name {}", self.quote(name.symbol)));
        if self.errors.len() < MAX_SUGGESTIONS && !self.must_stop_after(self.symbols.count()) {
            let visible = self.meanings.iter().filter(|(_, meaning)| !matches!(meaning, Meaning::Unknown));
            let candidates = visible.map(|(symbol, _)| self.symbols.name(symbol)).chain(self.universe.names());
            let suggestion = did_you_mean(self.symbols.name(name.symbol), candidates);
            error.help = suggestion.map(|suggestion| format!("did you mean `{suggestion}`?"));
        }
        self.report(error);
    }
}
