//! The variables of the calls under way, and expressions that use them, for a debugger.

use std::sync::Arc;

use larkspur_compile::{Instr, Options};
use larkspur_syntax::Source;
use larkspur_syntax::ast::Stmt;

use crate::base::{Budget, Error, ErrorKind, Limits, Result, Site};
use crate::embed::{Globals, Program};
use crate::runtime::{Accesses, Code, Context, FrameView, Function, GlobalSlots, Value, is_hidden};

/// A call that is under way, as [`Context::call_stack`] found it.
pub struct DebugFrame<'a> {
    /// The function, and the point in it.
    pub site: Site,
    /// The parameters, locals and captured variables that have a value. A comprehension's variables are among them
    /// while it runs.
    pub locals: Vec<(&'a str, Value<'a>)>,
    /// Where the captured variables start in `locals`.
    pub first_captured: usize,
    function: Option<Function<'a>>,
}

impl<'a> Context<'a> {
    /// The calls under way on this thread, innermost first, with their variables.
    pub fn call_stack(self) -> Vec<DebugFrame<'a>> {
        self.frames().map(DebugFrame::of).collect()
    }

    /// One of the calls under way on this thread, with its variables. The innermost is number 0.
    pub fn debug_frame(self, number: usize) -> Option<DebugFrame<'a>> {
        self.frames().nth(number).map(DebugFrame::of)
    }

    /// Runs `body`, which may take `max_steps` and has no deadline. Its steps count for neither the thread nor its
    /// job, so a debugger can look at values without changing when a limit is reached.
    pub fn with_own_steps<R>(self, max_steps: u64, body: impl FnOnce() -> R) -> R {
        self.vm().meter.apart(max_steps, body)
    }
}

impl<'a> DebugFrame<'a> {
    fn of(view: FrameView<'a>) -> Self {
        let (site, function) = (view.frame.site(), view.running.map(|(function, _)| function));
        let mut frame = DebugFrame { site, locals: Vec::new(), first_captured: 0, function };
        let Some((function, registers)) = view.running else { return frame };
        let code = function.code();
        let content = |value: Value<'a>| value.as_cell().map_or(value.bound(), |cell| cell.get());
        for ((local, &value), is_in_loop) in code.locals.iter().zip(registers).zip(in_running_loop(code, view.frame.pc))
        {
            if !local.is_element || is_in_loop == Some(true) {
                frame.locals.extend(content(value).map(|value| (&*local.name, value)));
            }
        }
        frame.first_captured = frame.locals.len();
        let captured = code.captures.iter().zip(&function.operands()[code.parameters.default_slots.len()..]);
        frame.locals.extend(captured.filter_map(|(variable, &value)| Some((&*variable.name, content(value)?))));
        frame
    }

    /// The globals of the function's file that have a value, with those that it has loaded.
    pub fn globals(&self) -> Vec<(&'a str, Value<'a>)> {
        let Some(function) = self.function else { return Vec::new() };
        let (names, slots) = (&function.code().file.globals, function.globals().slots());
        let all = (0..names.len()).filter_map(|slot| Some((names.name(slot), slots[slot].get().bound()?)));
        all.filter(|(name, _)| !is_hidden(name)).collect()
    }

    /// Evaluates an expression that may use the frame's variables, and the globals and predeclared names of its file.
    ///
    /// The file must have been compiled with [stops](crate::hooks::Observer::wants_stops).
    pub fn evaluate(&self, cx: Context<'a>, expression: &str) -> Result<Value<'a>> {
        let file = self.function.map(|function| &function.code().file);
        let language = file.and_then(|file| Some((file.dialect, file.predeclared.as_ref()?.downcast_ref()?)));
        let (dialect, predeclared): (_, &Globals) =
            language.ok_or_else(|| Error::new("this frame is not in code that was compiled for debugging"))?;

        // Each variable that the expression may name becomes a global of a new program. The innermost comes first.
        let (own, captured) = self.locals.split_at(self.first_captured);
        let (mut names, mut values) = (Vec::new(), Vec::new());
        for (name, value) in own.iter().rev().chain(captured).copied().chain(self.globals()) {
            if expression.contains(name) && !names.contains(&name) {
                names.push(name);
                values.push(value);
            }
        }
        let source = Arc::new(Source::new("<expression>", expression.trim()));
        let options = Options { dialect, prior_globals: &names, return_last_expression: true, ..Options::default() };
        let program = Budget::new(Limits::default()).enter(|| {
            if !Program::with_syntax_tree(&source, dialect, |tree| matches!(tree.body, [Stmt::Expr(_)]))? {
                return Err(Error::of_kind(ErrorKind::Syntax, "want one expression; a statement cannot be evaluated"));
            }
            Program::compile_with(&source, predeclared, &options)
        })?;
        let slots = GlobalSlots::new(cx, program.global_names().len())?;
        values.into_iter().enumerate().try_for_each(|(slot, value)| slots.set(cx, slot, value))?;
        program.run_in(cx, slots)
    }
}

impl std::fmt::Debug for DebugFrame<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("DebugFrame").field("site", &self.site).field("locals", &self.locals).finish_non_exhaustive()
    }
}

/// For each local that a loop assigns to, whether the innermost such loop is under way at `pc`.
fn in_running_loop(code: &Code<'_>, pc: u32) -> Vec<Option<bool>> {
    let mut answers = vec![None; code.locals.len()];
    // Inner loops come first.
    for span in &code.loops {
        for op in &code.ops[span.pcs.start as usize..span.pcs.end as usize] {
            let written = match op.instr {
                Instr::StoreCell { cell, .. } => [cell.0..cell.0 + 1, 0..0],
                _ => Accesses::of(&op.instr, 0).writes,
            };
            for register in written.into_iter().flatten().filter(|&it| (it as usize) < code.locals.len()) {
                answers[register as usize].get_or_insert(span.pcs.contains(&pc));
            }
        }
    }
    answers
}
