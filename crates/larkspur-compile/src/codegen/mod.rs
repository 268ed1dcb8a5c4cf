//! One pass from a resolved tree to bytecode.
//!
//! This file has the state, and makes functions. [`expression`] sets the conventions for registers that the other
//! files follow.

mod assign;
mod bound;
mod call;
mod condition;
mod constant;
mod emit;
mod expression;
mod loops;
mod operator;
mod probes;
mod statement;
mod types;

use larkspur_syntax::ast::{self, Module, Name, Stmt, tree_memory};
use larkspur_syntax::scope::{Binding, LocalKind, Resolution, Scope};
use larkspur_syntax::{Bump, Diagnostic, Pacer, Pos, Symbols, with_stack};

use self::bound::Bound;
use self::constant::{Known, Pool};
use self::emit::Code;
use self::expression::Value;
use self::loops::OpenLoop;
use self::probes::{Flow, Probes};
use self::types::{Check, Types};
use crate::probes::Event;
use crate::unit::BYTES_PER_INSTRUCTION;
use crate::{
    CaptureId, ConstId, Function, FunctionId, Global, Instr, Local, LoopSpan, Options, Predeclared, Reg, Signature,
    Unit,
};

/// Compiles a module. `predeclared` is what its [`Binding::Predeclared`]s index.
///
/// It fails only if the module's supervisor stops it.
pub(crate) fn generate<'a>(
    module: Module<'a>,
    resolution: &Resolution,
    predeclared: &[Predeclared],
    options: &Options<'_>,
) -> Result<Unit<'a>, Diagnostic> {
    let probes = Probes::new(&module, options);
    let Module { source, arena, dialect, body, annotations, symbols, supervisor, .. } = module;
    let mut unit = Unit::default();
    let globals = resolution.globals.iter();
    unit.globals = globals.map(|global| Global { name: symbols.name(global.symbol), loaded: global.loaded }).collect();
    unit.constants.reserve(symbols.count());
    unit.runs.reserve(symbols.count());
    let mut generator = Generator {
        optimize: options.optimize,
        arena,
        resolution,
        predeclared,
        unit,
        pool: Pool::new(symbols.count()),
        symbols,
        elements: Vec::with_capacity(32),
        code: Code::with_capacity((source.text().len() / 32).min(1 << 12) + 4),
        bound: Bound::new(resolution.globals.len()),
        body: Body::new(&resolution.top_level, 0, 0),
        types: Types::new(annotations, dialect),
        pacer: Pacer::new(supervisor),
        finished_memory: 0,
        probes,
    };
    generator.routine("<toplevel>", Pos(0), &resolution.top_level, Signature::default(), |generator| match body {
        [earlier @ .., Stmt::Expr(last)] if options.return_last_expression => {
            generator.top_level(earlier);
            if generator.body.reachable {
                generator.probe(|it| it.statement_starts(&Stmt::Expr(*last)));
                generator.return_expr(last, last.pos());
            }
        }
        _ => generator.top_level(body),
    });
    generator.unit.counting = generator.probes.and_then(|probes| probes.into_plan());
    generator.pacer.finish().map(|()| generator.unit)
}

struct Generator<'a, 'r> {
    optimize: bool,
    arena: &'a Bump,
    symbols: Symbols<'a>,
    resolution: &'r Resolution,
    predeclared: &'r [Predeclared],
    unit: Unit<'a>,
    pool: Pool,
    /// The elements so far of each open list or tuple that may yet prove to be constant.
    elements: Vec<ConstId>,
    code: Code,
    bound: Bound,
    body: Body<'r>,
    types: Types<'a>,
    pacer: Pacer<'a>,
    /// The bytes in the functions that are complete.
    finished_memory: usize,
    probes: Option<Box<Probes>>,
}

/// The function that is being compiled.
struct Body<'r> {
    scope: &'r Scope,
    /// Where its instructions start in [`Code`].
    start: usize,
    /// Where its locals start in [`Bound`].
    first_variable: u32,
    /// The first free register.
    top: u32,
    frame_size: u32,
    /// Whether control can get to the next instruction. Nothing is compiled where it cannot.
    reachable: bool,
    loops: Vec<OpenLoop>,
    spans: Vec<LoopSpan>,
    flow: Flow,
    /// What each `return` has to check.
    result: Option<Check>,
}

impl<'r> Body<'r> {
    fn new(scope: &'r Scope, start: usize, first_variable: u32) -> Self {
        let top = scope.locals.len() as u32;
        let (loops, spans, flow) = Default::default();
        Self { scope, start, first_variable, top, frame_size: top, reachable: true, loops, spans, flow, result: None }
    }
}

impl<'a, 'r> Generator<'a, 'r> {
    /// Compiles something one level deeper. Once the supervisor has stopped the pass, it compiles nothing and gives
    /// a placeholder, so that the callers return quickly with no error to pass up.
    #[inline(always)]
    fn nested<R: Default>(&mut self, compile: impl FnOnce(&mut Self) -> R) -> R {
        if self.must_stop_after(1) { R::default() } else { with_stack(|| compile(self)) }
    }

    /// Counts the work of compiling `nodes`, and says whether the supervisor has stopped the pass.
    #[inline(always)]
    fn must_stop_after(&mut self, nodes: usize) -> bool {
        self.pacer.is_due_after(nodes) && !self.may_continue()
    }

    #[cold]
    #[inline(never)]
    fn may_continue(&mut self) -> bool {
        let input = tree_memory(self.arena, &self.symbols) + self.resolution.memory;
        let output = self.unit.tables_memory() + self.finished_memory + self.code.len() * BYTES_PER_INSTRUCTION;
        let probes = self.probes.as_deref().map_or(0, Probes::memory);
        self.pacer.may_continue(input + self.pool.memory() + probes + output)
    }

    #[inline(always)]
    fn binding(&self, name: Name) -> Binding {
        self.resolution.bindings[name.id]
    }

    /// Makes the function of a `def`, which has a name, or of a `lambda`.
    #[inline(never)]
    fn new_function(&mut self, function: &ast::Function<'a>, name: Option<Name>, dst: Reg) -> Value {
        let ast::Function { pos, block, parameters, types, body } = *function;
        let scope = &self.resolution.functions[block];
        let operands = self.free();
        let mut defaults = Vec::new();
        for (index, (_, default)) in parameters.named.iter().enumerate() {
            if let Some(default) = default {
                defaults.push(index as u32);
                self.push(default);
            }
        }
        self.check_defaults(function, &defaults, operands);
        for capture in &scope.captures {
            let dst = self.temporary();
            match capture.outer {
                Binding::Local(local) => self.put(Value::Reg(Reg(local)), dst, pos),
                Binding::Capture(index) => {
                    self.emit(Instr::LoadCapture { dst, capture: CaptureId::from_u32(index) }, pos)
                }
                _ => unreachable!("only locals are captured"),
            }
        }
        let signature = Signature {
            positional: parameters.positional as u32,
            names: self.names(parameters.named.iter().map(|(name, _)| name.symbol)),
            defaults,
            args: parameters.args.is_some(),
            kwargs: parameters.kwargs.is_some(),
        };
        let text = name.map_or("lambda", |name| self.symbols.name(name.symbol));
        let function = self.routine(text, pos, scope, signature, |generator| {
            // Nothing can call the function before its own global is bound.
            if let Some(global @ Binding::Global(_)) = name.map(|name| generator.binding(name)) {
                generator.now_bound(global);
            }
            if let Some(name) = name {
                generator.check_signature(name, &parameters, &types);
            }
            generator.statements(body);
        });
        self.cover(operands);
        self.result(Instr::NewFunction { dst, function, operands }, dst, pos)
    }

    /// Compiles a function's code. The globals that are certain to be bound here are so whenever it runs.
    fn routine(
        &mut self,
        name: &'a str,
        pos: Pos,
        scope: &'r Scope,
        signature: Signature,
        statements: impl FnOnce(&mut Self),
    ) -> FunctionId {
        let (mark, first_variable) = (self.bound.mark(), self.bound.add_variables(scope.locals.len()));
        let outer = std::mem::replace(&mut self.body, Body::new(scope, self.code.len(), first_variable));
        self.code.mark_boundary();
        self.probe(|it| {
            it.count(pos);
            // A `def` may start at the same position as the file.
            if !std::ptr::eq(scope, &it.resolution.top_level) {
                it.event(pos, Event::Called);
            }
        });
        for parameter in 0..signature.names.len + u32::from(signature.args) + u32::from(signature.kwargs) {
            self.now_bound(Binding::Local(parameter));
        }
        for (index, local) in scope.locals.iter().enumerate() {
            if local.in_cell() && local.kind == LocalKind::Assigned {
                self.emit(Instr::NewCell { local: Reg(index as u32) }, pos);
            }
        }
        statements(self);
        if self.body.reachable {
            self.return_value(Value::Known(Known::None), pos);
        }
        self.bound.undo(mark);
        self.bound.remove_variables(first_variable);

        let Body { start, frame_size, spans, .. } = std::mem::replace(&mut self.body, outer);
        let (code, mut positions, live) = self.code.take_from(start);
        // The step of a call is charged to the first instruction, and counting must not move it to another line.
        positions[0] = positions[code.iter().take_while(|it| matches!(it, Instr::Count { .. })).count()];
        let variable = |symbol, in_cell, is_element| Local { name: self.symbols.name(symbol), in_cell, is_element };
        let locals = scope
            .locals
            .iter()
            .map(|local| variable(local.symbol, local.in_cell(), local.kind == LocalKind::Element))
            .collect();
        let captures = scope.captures.iter().map(|capture| variable(capture.symbol, capture.in_cell, false)).collect();
        let function =
            Function { name, pos, signature, locals, captures, frame_size, code, positions, live, loops: spans };
        self.finished_memory += function.memory();
        self.unit.functions.push(function)
    }
}
