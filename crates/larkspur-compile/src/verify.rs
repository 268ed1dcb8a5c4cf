//! The check that lets the VM index registers, code and tables without bounds checks.
//!
//! It is one linear pass over a unit's shape. It does not follow values: that a register holds a cell, a
//! loop's state or anything at all when it is read is the code generator's promise.

use std::fmt;
use std::ops::Deref;

use cranelift_entity::EntityRef;

use crate::{CompareOp, ConstId, Constant, Form, Function, Instr, Label, Reg, Run, Unit};

/// A unit that has passed [`verify`].
#[derive(Debug)]
pub struct Verified<'a>(Unit<'a>);

impl<'a> Verified<'a> {
    /// Gives up the proof, to take the unit apart.
    pub fn into_unit(self) -> Unit<'a> {
        self.0
    }
}

impl<'a> Deref for Verified<'a> {
    type Target = Unit<'a>;

    fn deref(&self) -> &Unit<'a> {
        &self.0
    }
}

/// Why a unit was refused.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VerifyError(String);

impl fmt::Display for VerifyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for VerifyError {}

type Check = Result<(), &'static str>;

#[inline(always)]
fn require(condition: bool, fault: &'static str) -> Check {
    if condition { Ok(()) } else { Err(fault) }
}

/// Checks that every register, id, run and jump of a unit is in range, and that its tables agree.
pub fn verify(unit: Unit<'_>) -> Result<Verified<'_>, VerifyError> {
    let mut limits = Limits {
        constants: unit.constants.len(),
        runs: unit.runs.len(),
        globals: unit.globals.len(),
        attrs: unit.attrs.len(),
        sites: unit.sites.len(),
        loads: unit.loads.len(),
        ..Limits::default()
    };
    check_tables(&unit, &limits).map_err(|fault| VerifyError(fault.to_owned()))?;
    for (id, function) in &unit.functions {
        limits.functions = id.index();
        limits.captures = function.captures.len();
        limits.frame_size = function.frame_size.into();
        limits.code = function.code.len();
        check_function(&unit, function, &limits).map_err(|fault| VerifyError(format!("{}: {fault}", function.name)))?;
        for (pc, instr) in function.code.iter().enumerate() {
            limits.pc = pc;
            check_instr(&unit, function, instr, &limits)
                .map_err(|fault| VerifyError(format!("{}: {} at {pc}: {fault}", function.name, instr.name())))?;
        }
    }
    Ok(Verified(unit))
}

/// The sizes that the operands of one instruction are held to.
#[derive(Default)]
pub(crate) struct Limits {
    pub constants: usize,
    pub globals: usize,
    pub captures: usize,
    pub attrs: usize,
    pub sites: usize,
    /// A function makes only those that come before it.
    pub functions: usize,
    pub loads: usize,
    runs: usize,
    frame_size: u64,
    code: usize,
    pc: usize,
}

impl Limits {
    /// Whether the frame has `count` registers from `first`.
    #[inline(always)]
    pub fn holds(&self, first: Reg, count: u64) -> bool {
        u64::from(first.0) + count <= self.frame_size
    }

    #[inline(always)]
    pub fn holds_run(&self, run: Run) -> bool {
        u64::from(run.start) + u64::from(run.len) <= self.runs as u64
    }

    #[inline(always)]
    pub fn lands(&self, label: Label) -> bool {
        self.pc.wrapping_add_signed(label.0 as isize) < self.code
    }
}

fn is_string(unit: &Unit<'_>, id: ConstId) -> bool {
    matches!(unit.constants.get(id), Some(Constant::String(_)))
}

fn are_names(unit: &Unit<'_>, run: Run, limits: &Limits) -> bool {
    limits.holds_run(run) && unit.runs[run.range()].iter().all(|&id| is_string(unit, id))
}

fn check_tables(unit: &Unit<'_>, limits: &Limits) -> Check {
    let Some((_, top_level)) = unit.functions.last() else { return Err("there is no top level") };
    require(
        parameter_count(top_level) == 0 && top_level.captures.is_empty(),
        "the top level has parameters or captures",
    )?;
    require(unit.runs.iter().all(|id| id.index() < limits.constants), "a run holds an unknown constant")?;
    for (id, constant) in &unit.constants {
        if let Constant::Tuple(run) = *constant {
            require(
                limits.holds_run(run) && unit.runs[run.range()].iter().all(|&element| element < id),
                "a tuple does not come after its elements",
            )?;
        }
    }
    require(unit.attrs.values().all(|&name| is_string(unit, name)), "an attribute's name is not a string")?;
    require(unit.sites.values().all(|site| are_names(unit, site.names, limits)), "a keyword is not a string")?;
    let mut bindings = unit.loads.values().flat_map(|load| &load.bindings);
    require(bindings.all(|binding| binding.global.index() < limits.globals), "a load binds an unknown global")
}

fn parameter_count(Function { signature, .. }: &Function<'_>) -> u64 {
    u64::from(signature.names.len) + u64::from(signature.args) + u64::from(signature.kwargs)
}

fn check_function(unit: &Unit<'_>, function: &Function<'_>, limits: &Limits) -> Check {
    let Function { signature, locals, code, positions, live, loops, .. } = function;
    require(are_names(unit, signature.names, limits), "a parameter's name is not a string")?;
    require(signature.positional <= signature.names.len, "a positional parameter has no name")?;
    require(
        signature.defaults.is_sorted_by(|a, b| a < b)
            && signature.defaults.last().is_none_or(|&last| last < signature.names.len),
        "the default values do not match the parameters",
    )?;
    require(parameter_count(function) <= locals.len() as u64, "the locals do not cover the parameters")?;
    require(limits.holds(Reg(0), locals.len() as u64), "the frame does not cover the locals")?;
    require(positions.len() == code.len() && live.len() == code.len(), "a table does not have the code's length")?;
    require(
        live.iter()
            .all(|&live| live == u16::MAX || (locals.len()..=function.frame_size as usize).contains(&live.into())),
        "a count of live registers does not fit the frame",
    )?;
    require(
        loops.iter().all(|span| {
            span.pcs.start < span.pcs.end && span.pcs.end as usize <= code.len() && limits.holds(span.state, 3)
        }),
        "a loop's span is out of range",
    )?;
    require(
        matches!(code.last(), Some(Instr::Return { .. } | Instr::ReturnConst { .. } | Instr::Loop { .. })),
        "the last instruction falls through",
    )
}

/// Checks the operands, then what depends on the instruction or on several operands together.
#[inline(always)]
fn check_instr(unit: &Unit<'_>, function: &Function<'_>, instr: &Instr, limits: &Limits) -> Check {
    use Instr::*;

    require(instr.operands_fit(limits), "an operand is out of range")?;
    let registers = |first, count| require(limits.holds(first, count), "its registers pass the end of the frame");
    let arguments = |args: Reg, slots, count| {
        require(args.0 >= slots, "there is no room below its arguments")?;
        registers(args, count)
    };
    let forward = |target: Label| require(target.0 > 0, "it does not jump forward");
    let lands_on = |target: Label| &function.code[limits.pc.wrapping_add_signed(target.0 as isize)];
    let enters_loop = |matched| require(matched, "it does not jump to its loop's end");
    match *instr {
        MovePair { dst, second, .. } => require(second.0 != dst.0, "it overwrites its second source"),
        CheckBound { local } | Unbind { local } | NewCell { local } => {
            require((local.0 as usize) < function.locals.len(), "its register is not a local")
        }
        LoadCell { cell, .. } | StoreCell { cell, .. } => {
            require(function.locals.get(cell.0 as usize).is_some_and(|local| local.in_cell), "its local is not a cell")
        }
        LoadCaptureCell { capture, .. } => require(function.captures[capture].in_cell, "its capture is not a cell"),
        Add { form, .. }
        | Sub { form, .. }
        | Mul { form, .. }
        | Div { form, .. }
        | FloorDiv { form, .. }
        | Mod { form, .. }
        | And { form, .. }
        | Or { form, .. }
        | Xor { form, .. }
        | Shl { form, .. }
        | Shr { form, .. }
        | SubInt { form, .. }
        | FloorDivInt { form, .. }
        | ModInt { form, .. }
        | ShlInt { form, .. }
        | ShrInt { form, .. } => require(form != Form::Swapped, "it cannot be swapped"),
        AddText { rhs: text, .. }
        | Percent { template: text, .. }
        | IndexText { key: text, .. }
        | CheckType { name: text, .. } => require(is_string(unit, text), "its constant is not a string"),
        NewNamedDict { values, site, .. } => registers(values, unit.sites[site].names.len.into()),
        Compare { op, .. } => require(!matches!(op, CompareOp::In | CompareOp::NotIn), "its operator does not match"),
        Interpolate { count, template, items, .. } => {
            require(is_string(unit, template), "its template is not a string")?;
            registers(items, count.into())
        }
        Join { items, count, .. }
        | NewList { items, count, .. }
        | NewTuple { items, count, .. }
        | Unpack { dst: items, count, .. } => registers(items, count.into()),
        NewFunction { function, operands, .. } => {
            let made = &unit.functions[function];
            registers(operands, (made.signature.defaults.len() + made.captures.len()) as u64)
        }
        Call { count, args, .. } | CallGlobal { count, args, .. } => arguments(args, 1, count.into()),
        CallConst { count, args, .. } => registers(args, count.into()),
        CallMethod { count, args, .. } => registers(args, count.into()),
        CallSite { args, site, .. } => {
            let site = unit.sites[site];
            let count = u64::from(site.positional) + u64::from(site.names.len);
            arguments(args, 2, count + u64::from(site.args) + u64::from(site.kwargs))
        }
        Jump { target }
        | JumpIf { target, .. }
        | JumpIfEq { target, .. }
        | JumpIfEqInt { target, .. }
        | JumpIfEqConst { target, .. }
        | JumpIfIn { target, .. } => forward(target),
        JumpIfLess { op, target, .. } | JumpIfLessInt { op, target, .. } => {
            require(matches!(op, CompareOp::Lt | CompareOp::Ge), "its operator does not match")?;
            forward(target)
        }
        JumpIfGreater { op, target, .. } | JumpIfGreaterInt { op, target, .. } => {
            require(matches!(op, CompareOp::Gt | CompareOp::Le), "its operator does not match")?;
            forward(target)
        }
        Count { counter } => {
            require(unit.counting.as_ref().is_some_and(|it| (counter as usize) < it.counters()), "it has no counter")
        }
        IterRange { count: 0 | 4.., .. } => Err("range takes one to three arguments"),
        IterStart { state, target } | IterRange { state, target, .. } => {
            forward(target)?;
            enters_loop(matches!(*lands_on(target), IterNext { state: next, .. } if next == state))
        }
        IterStartPairs { state, target } => {
            forward(target)?;
            enters_loop(matches!(*lands_on(target), IterNextPair { state: next, .. } if next == state))
        }
        Loop { target } | IterNext { body: target, .. } | IterNextPair { body: target, .. } => {
            require(target.0 <= 0, "it does not jump backward")
        }
        // These need no more than their operands in range. They are listed so that a new instruction must be considered.
        Move { .. }
        | LoadConst { .. }
        | LoadGlobal { .. }
        | StoreGlobal { .. }
        | LoadCapture { .. }
        | AddInt { .. }
        | MulInt { .. }
        | AndInt { .. }
        | Unary { .. }
        | Contains { .. }
        | Repr { .. }
        | Index { .. }
        | IndexInt { .. }
        | SetIndex { .. }
        | SetIndexInt { .. }
        | Slice { .. }
        | GetAttr { .. }
        | SetAttr { .. }
        | LoadMethod { .. }
        | NewConstList { .. }
        | NewDict { .. }
        | NewType { .. }
        | TypeParameter { .. }
        | InsertNew { .. }
        | Push { .. }
        | UnpackPair { .. }
        | Return { .. }
        | ReturnConst { .. }
        | Load { .. }
        | IterEnd { .. }
        | Len { .. }
        | Type { .. }
        | Min { .. }
        | Max { .. }
        | Stop { .. }
        | Append { .. } => Ok(()),
    }
}
