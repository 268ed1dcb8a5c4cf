//! Rewrites a hot function for the values that its globals have, once those are frozen and so are constants.
//!
//! ```text
//! if state == STATES.done:     LoadGlobal t, STATES
//!                              GetAttr    t, t, done     =>     JumpIfEqConst state, "done"
//!                              JumpIfEq   state, t
//! ```
//!
//! [`fold`] replaces instructions one for one, and [`compact`] then drops the constants that nothing reads.
//! Nothing is folded that could fail, count a step, call a host or show as a frame. So a program cannot tell.
//!
//! Every register in a new instruction comes from the same role in the verified one that it replaces.

use cranelift_entity::EntityRef;
use larkspur_compile::{ConstId, Divisor, GlobalId, Instr, Label, LoopSpan, Reg};
use smallvec::SmallVec;

use crate::ops::index;
use crate::runtime::{Accesses, AttrSite, Code, GlobalSlots, Value, dead_among};

/// Longer functions are left as they are, which bounds the time that one rewrite takes.
const MAX_INSTRUCTIONS: usize = 1 << 12;

/// What an instruction names besides its registers.
#[derive(Clone, Copy)]
pub(super) enum Names<'a> {
    Constant(Value<'a>),
    Attribute(&'a AttrSite<'a>),
    /// Whatever the original names, which is not looked at here.
    Other,
}

/// An instruction, what it names, and the number of the original that it stands for.
#[derive(Clone, Copy)]
pub(super) struct Line<'a> {
    pub(super) instr: Instr,
    pub(super) names: Names<'a>,
    pub(super) origin: usize,
}

/// A function's instructions after the rewrite.
pub(super) struct Specialised<'a> {
    pub(super) lines: Vec<Line<'a>>,
    pub(super) loops: Box<[LoopSpan]>,
}

/// Rewrites `lines`, which are those of `code`, for `globals`. Gives `None` if there is nothing to gain.
pub(super) fn specialise<'a>(
    code: &Code<'a>,
    lines: impl Iterator<Item = Line<'a>>,
    globals: GlobalSlots<'a>,
) -> Option<Specialised<'a>> {
    let reads_globals =
        || code.ops.iter().any(|op| matches!(op.instr, Instr::LoadGlobal { .. } | Instr::CallGlobal { .. }));
    if code.ops.len() > MAX_INSTRUCTIONS || !reads_globals() {
        return None;
    }
    let mut lines: Vec<_> = lines.collect();
    fold(code, &mut lines, globals);
    Some(compact(code, &lines))
}

/// The registers that are known to hold constants at some instruction.
#[derive(Default)]
struct Known<'a>(SmallVec<[(Reg, Value<'a>); 8]>);

impl<'a> Known<'a> {
    /// Only the latest few are kept, since a constant is mostly used at once.
    const MOST: usize = 8;

    fn value(&self, register: Reg) -> Option<Value<'a>> {
        self.0.iter().find(|known| known.0 == register).map(|known| known.1)
    }

    fn int(&self, register: Reg) -> Option<i32> {
        self.value(register)?.as_small_int()?.try_into().ok()
    }

    fn divisor(&self, register: Reg) -> Option<Divisor> {
        self.int(register).filter(|&n| n > 0).map(Divisor)
    }

    /// A string as the instructions with a text constant need it: flat, and with its hash.
    fn text(&self, register: Reg) -> Option<Value<'a>> {
        self.value(register).filter(|value| value.as_flat_string().is_some_and(|text| text.known_hash().is_some()))
    }

    fn field(&self, register: Reg, names: Names<'a>) -> Option<Value<'a>> {
        let Names::Attribute(site) = names else { return None };
        let object = self.value(register).filter(|&object| site.method_of(object).is_none())?;
        site.find_field(object.own_fields()?)
    }

    /// Brings this up to date for the instruction after `line`.
    fn pass(&mut self, line: Line<'a>, code: &Code<'a>) {
        let writes = Accesses::of(&line.instr, code.live_registers(line.origin) as u32).writes;
        let first_overwritten = match line.instr {
            // A callee's frame overlaps the registers that hold its receiver and its arguments.
            Instr::Call { args, .. } | Instr::CallGlobal { args, .. } | Instr::CallSite { args, .. } => args.0 - 1,
            // The end of a loop changes its state.
            Instr::IterNext { state, .. } | Instr::IterNextPair { state, .. } | Instr::IterEnd { state } => state.0,
            _ => u32::MAX,
        };
        self.0.retain(|&mut (Reg(number), _)| {
            number < first_overwritten && !writes.iter().any(|range| range.contains(&number))
        });
        if let (Instr::LoadConst { dst, .. }, Names::Constant(value)) = (line.instr, line.names) {
            self.0.truncate(Self::MOST - 1);
            self.0.insert(0, (dst, value));
        }
    }
}

/// Replaces each instruction that has a constant operand by one that holds the constant, or the result.
fn fold<'a>(code: &Code<'a>, lines: &mut [Line<'a>], globals: GlobalSlots<'a>) {
    let mut is_target = vec![false; lines.len()];
    for line in &*lines {
        line.instr.label().into_iter().for_each(|label| is_target[target(line.origin, label)] = true);
    }
    let mut known = Known::default();
    for (line, is_target) in lines.iter_mut().zip(is_target) {
        if is_target {
            known.0.clear();
        }
        // One step may lead to another: a key becomes a constant, and then so does the element.
        while let Some((instr, constant)) = folded(*line, &known, globals) {
            *line = Line { instr, names: constant.map_or(Names::Other, Names::Constant), ..*line };
        }
        known.pass(*line, code);
    }
}

fn target(pc: usize, Label(offset): Label) -> usize {
    pc.wrapping_add_signed(offset as isize)
}

/// A simpler instruction that does what `line` does, and the constant that it names.
fn folded<'a>(line: Line<'a>, known: &Known<'a>, globals: GlobalSlots<'a>) -> Option<(Instr, Option<Value<'a>>)> {
    use Instr::*;

    // A linked instruction has its constant beside it, and never reads the id.
    let constant = ConstId::new(0);
    let load = |dst, value| (LoadConst { dst, constant }, Some(value));
    let is_function = |value: &Value<'a>| value.as_builtin().is_none_or(|builtin| !builtin.native().is_method());
    Some(match line.instr {
        LoadGlobal { dst, global } => load(dst, globals.slots()[global.index()].get().bound()?),
        Move { dst, src } => load(dst, known.value(src)?),
        Return { src } => (ReturnConst { constant }, Some(known.value(src)?)),
        GetAttr { dst, object, .. } => load(dst, known.field(object, line.names)?),
        // The receiver is left out, since only a method and the instruction `Append` look at it.
        LoadMethod { dst, object, .. } if !matches!(line.names, Names::Attribute(it) if it.name.as_bytes() == b"append") => {
            load(Reg(dst.0), known.field(object, line.names).filter(is_function)?)
        }
        CallMethod { count, dst, object, args, .. } => {
            let callee = known.field(object, line.names).filter(is_function)?;
            (CallConst { count: count.into(), dst: Reg(dst.0.into()), args, callee: constant }, Some(callee))
        }
        Call { count, dst, args, callee } => known_call(count, dst, args, known.value(callee)?)?,
        CallGlobal { count, dst, args, callee } if matches!(line.names, Names::Other) => {
            known_call(count, dst, args, globals.slots()[callee.index()].get())?
        }

        Index { dst, object, index } => match known.int(index) {
            Some(index) => (IndexInt { dst, object, index }, None),
            None => (IndexText { dst, object, key: constant }, Some(known.text(index)?)),
        },
        IndexInt { dst, object, index } => load(dst, index::quick_element(known.value(object)?, index.into())?),
        IndexText { dst, object, .. } => {
            let Names::Constant(key) = line.names else { return None };
            load(dst, known.value(object)?.as_dict()?.table().try_get_constant(key.as_flat_string()?)?)
        }
        SetIndex { object, index, src } => (SetIndexInt { object, index: known.int(index)?, src }, None),

        Add { form, dst, lhs, rhs } => match known.int(rhs) {
            Some(rhs) => (AddInt { form, dst, lhs, rhs }, None),
            None => (AddText { form, dst, lhs, rhs: constant }, Some(known.text(rhs)?)),
        },
        Sub { form, dst, lhs, rhs } => (SubInt { form, dst, lhs, rhs: known.int(rhs)? }, None),
        Mul { form, dst, lhs, rhs } => (MulInt { form, dst, lhs, rhs: known.int(rhs)? }, None),
        And { form, dst, lhs, rhs } => (AndInt { form, dst, lhs, rhs: known.int(rhs)? }, None),
        FloorDiv { form, dst, lhs, rhs } => (FloorDivInt { form, dst, lhs, rhs: known.divisor(rhs)? }, None),
        Mod { form, dst, lhs, rhs } => (ModInt { form, dst, lhs, rhs: known.divisor(rhs)? }, None),

        JumpIfEq { when, lhs, rhs, target } => match known.int(rhs) {
            Some(rhs) => (JumpIfEqInt { when, lhs, rhs, target }, None),
            None => (JumpIfEqConst { when, lhs, rhs: constant, target }, Some(known.value(rhs)?)),
        },
        JumpIfLess { when, op, lhs, rhs, target } => {
            (JumpIfLessInt { when, op, lhs, rhs: known.int(rhs)?, target }, None)
        }
        JumpIfGreater { when, op, lhs, rhs, target } => {
            (JumpIfGreaterInt { when, op, lhs, rhs: known.int(rhs)?, target }, None)
        }
        _ => return None,
    })
}

/// A call of `callee`, if that is a Starlark function whose parameters are just the arguments. It is a `CallGlobal`
/// with a constant, which the linker takes to mean exactly that.
fn known_call(count: u16, dst: Reg, args: Reg, callee: Value<'_>) -> Option<(Instr, Option<Value<'_>>)> {
    let is_exact = callee.as_function()?.code().parameters.exact_arity == usize::from(count);
    is_exact.then_some((Instr::CallGlobal { count, dst, args, callee: GlobalId::new(0) }, Some(callee)))
}

/// Drops each instruction that only puts a constant in a temporary that is not read again.
fn compact<'a>(code: &Code<'a>, lines: &[Line<'a>]) -> Specialised<'a> {
    let is_needed = |line: &Line<'a>| match line.instr {
        Instr::LoadConst { dst: Reg(register), .. } if register as usize >= code.locals.len() => {
            dead_among(code, |pc| &lines[pc].instr, (line.origin + 1, true), &[register], |_| true).is_empty()
        }
        _ => true,
    };
    let mut kept: Vec<_> = lines.iter().copied().filter(is_needed).collect();
    let origins: Vec<_> = kept.iter().map(|line| line.origin).collect();
    // What led to a dropped instruction leads to the one after it.
    let renumbered = |pc: usize| origins.partition_point(|&origin| origin < pc);
    for (pc, line) in kept.iter_mut().enumerate() {
        if let Some(label) = line.instr.label() {
            line.instr.set_label(Label(renumbered(target(line.origin, label)) as i32 - pc as i32));
        }
    }
    let span = |LoopSpan { pcs, state }: &LoopSpan| LoopSpan {
        pcs: renumbered(pcs.start as usize) as u32..renumbered(pcs.end as usize) as u32,
        state: *state,
    };
    Specialised { loops: code.loops.iter().map(span).collect(), lines: kept }
}

#[cfg(test)]
mod tests {
    use crate::embed::{Globals, Program, Thread};

    /// The instructions that a call of `f` runs, after one call of it has gone round its loop `turns` times.
    fn instructions_after(turns: i32) -> Vec<&'static str> {
        let text = "
STATES = struct(done = 'done', limits = {'most': 9}, twice = lambda n: n * 2)
def f(turns):
    total = 0
    for n in range(turns):
        if n != STATES.done and n > STATES.limits['most']:
            total += STATES.twice(n)
    return total";
        let program = Program::compile("hot.star", text, &Globals::extended()).unwrap();
        let f = Thread::new().run(&program).unwrap().require("f").unwrap();
        Thread::new().scope(|cx| {
            let total: i64 = cx.call(f.get(cx), &[turns.into()]).unwrap().unpack(cx).unwrap();
            assert_eq!(total, (10..turns.into()).sum::<i64>() * 2);
            f.get(cx).as_function().unwrap().entry().ops.iter().map(|op| op.instr.name()).collect()
        })
    }

    #[test]
    fn a_hot_function_has_its_frozen_globals_folded_and_a_cold_one_is_left_alone() {
        assert!(instructions_after(100).contains(&"LoadGlobal"));
        let hot = instructions_after(20_000);
        assert!(["JumpIfEqConst", "JumpIfGreaterInt", "CallConst"].iter().all(|name| hot.contains(name)), "{hot:?}");
        assert!(!hot.iter().any(|name| ["LoadGlobal", "GetAttr", "IndexText", "CallMethod"].contains(name)), "{hot:?}");
    }
}
