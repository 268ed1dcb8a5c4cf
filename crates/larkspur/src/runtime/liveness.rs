//! Which registers a function will read again.
//!
//! A temporary keeps its last value until it is next written, and so does a comprehension's variable.
//! Usually that only delays freeing something. But before a heap is declared to be over its limit, such
//! *dead* registers are found and cleared.

use std::collections::HashMap;
use std::ops::Range;

use larkspur_compile::{Instr, Reg};

use super::{Code, Op};

/// The registers that one instruction uses. It reads all its inputs before it writes.
#[derive(Default)]
pub(crate) struct Accesses {
    pub(crate) reads: [Range<u32>; 3],
    /// The slot of a call's receiver. It is read only if the slot before it holds a method.
    pub(crate) receiver: Option<u32>,
    /// A loop's instruction writes these only when it jumps back.
    pub(crate) writes: [Range<u32>; 2],
}

impl Accesses {
    /// `in_use` is the number of registers that are in use while `instr` runs. An instruction whose
    /// operands are counted elsewhere has them at the top of those.
    pub(crate) fn of(instr: &Instr, in_use: u32) -> Self {
        use Instr::*;

        let (one, row) = (|reg: Reg| reg.0..reg.0 + 1, |first: Reg, count: u32| first.0..first.0 + count);
        let short = |reg: larkspur_compile::ShortReg| one(Reg(reg.0.into()));
        let accesses = |reads: &[Range<u32>], writes: &[Range<u32>]| {
            let mut accesses = Accesses::default();
            accesses.reads[..reads.len()].clone_from_slice(reads);
            accesses.writes[..writes.len()].clone_from_slice(writes);
            accesses
        };
        let with_receiver = |args: Reg, accesses| Accesses { receiver: Some(args.0 - 1), ..accesses };
        match *instr {
            Jump { .. } | Loop { .. } | ReturnConst { .. } | Load { .. } | Count { .. } | Stop { .. } => {
                accesses(&[], &[])
            }
            LoadConst { dst, .. }
            | LoadGlobal { dst, .. }
            | Unbind { local: dst }
            | LoadCapture { dst, .. }
            | LoadCaptureCell { dst, .. }
            | NewConstList { dst, .. }
            | TypeParameter { dst, .. }
            | NewDict { dst, .. } => accesses(&[], &[one(dst)]),
            StoreGlobal { src, .. }
            | CheckBound { local: src }
            | CheckType { src, .. }
            | JumpIf { src, .. }
            | JumpIfEqInt { lhs: src, .. }
            | JumpIfEqConst { lhs: src, .. }
            | JumpIfLessInt { lhs: src, .. }
            | JumpIfGreaterInt { lhs: src, .. }
            | Return { src } => accesses(&[one(src)], &[]),
            NewCell { local } => accesses(&[one(local)], &[one(local)]),
            Move { dst, src }
            | LoadCell { dst, cell: src }
            | AddText { dst, lhs: src, .. }
            | AddInt { dst, lhs: src, .. }
            | SubInt { dst, lhs: src, .. }
            | MulInt { dst, lhs: src, .. }
            | FloorDivInt { dst, lhs: src, .. }
            | ModInt { dst, lhs: src, .. }
            | AndInt { dst, lhs: src, .. }
            | ShlInt { dst, lhs: src, .. }
            | ShrInt { dst, lhs: src, .. }
            | Unary { dst, src, .. }
            | Percent { dst, operand: src, .. }
            | Repr { dst, src }
            | NewType { dst, src }
            | IndexInt { dst, object: src, .. }
            | IndexText { dst, object: src, .. }
            | GetAttr { dst, object: src, .. }
            | Len { dst, src }
            | Type { dst, src } => accesses(&[one(src)], &[one(dst)]),
            StoreCell { cell: lhs, src: rhs }
            | JumpIfEq { lhs, rhs, .. }
            | JumpIfLess { lhs, rhs, .. }
            | JumpIfGreater { lhs, rhs, .. }
            | JumpIfIn { item: lhs, container: rhs, .. }
            | SetIndexInt { object: lhs, src: rhs, .. }
            | SetAttr { object: lhs, src: rhs, .. }
            | Push { list: lhs, src: rhs } => accesses(&[one(lhs), one(rhs)], &[]),
            Add { dst, lhs, rhs, .. }
            | Sub { dst, lhs, rhs, .. }
            | Mul { dst, lhs, rhs, .. }
            | Div { dst, lhs, rhs, .. }
            | FloorDiv { dst, lhs, rhs, .. }
            | Mod { dst, lhs, rhs, .. }
            | And { dst, lhs, rhs, .. }
            | Or { dst, lhs, rhs, .. }
            | Xor { dst, lhs, rhs, .. }
            | Shl { dst, lhs, rhs, .. }
            | Shr { dst, lhs, rhs, .. }
            | Compare { dst, lhs, rhs, .. }
            | Contains { dst, item: lhs, container: rhs, .. }
            | Index { dst, object: lhs, index: rhs }
            | Min { dst, lhs, rhs }
            | Max { dst, lhs, rhs } => accesses(&[one(lhs), one(rhs)], &[one(dst)]),
            SetIndex { object, index, src } | InsertNew { dict: object, key: index, src } => {
                accesses(&[one(object), one(index), one(src)], &[])
            }
            MovePair { dst, first, second } => accesses(&[one(first), one(second)], &[row(Reg(dst.0), 2)]),
            Interpolate { count, dst, items, .. }
            | CallConst { count, dst, args: items, .. }
            | CallGlobal { count, dst, args: items, .. } => accesses(&[row(items, count.into())], &[one(dst)]),
            Join { dst, items, count } | NewList { dst, items, count } | NewTuple { dst, items, count } => {
                accesses(&[row(items, count)], &[one(dst)])
            }
            NewNamedDict { dst, values: first, .. } | NewFunction { dst, operands: first, .. } => {
                accesses(&[row(first, in_use.saturating_sub(first.0))], &[one(dst)])
            }
            Slice { dst, object, bounds } => accesses(&[one(object), row(Reg(bounds.0), 3)], &[one(dst)]),
            LoadMethod { dst, object, .. } => accesses(&[one(object)], &[row(Reg(dst.0), 2)]),
            Unpack { dst, count, src } => accesses(&[one(src)], &[row(dst, count)]),
            UnpackPair { first, second, src } => accesses(&[one(src)], &[one(first), one(second)]),
            Call { count, dst, args, callee } => {
                with_receiver(args, accesses(&[one(callee), row(args, count.into())], &[one(dst)]))
            }
            CallMethod { count, dst, object, args, .. } => {
                accesses(&[one(object), row(args, count.into())], &[short(dst)])
            }
            CallSite { dst, args, .. } => {
                with_receiver(args, accesses(&[one(Reg(args.0 - 2)), args.0..in_use], &[one(dst)]))
            }
            Append { dst, method, src } => accesses(&[row(Reg(method.0), 2), one(src)], &[one(dst)]),
            IterStart { state, .. } | IterStartPairs { state, .. } => {
                accesses(&[one(Reg(state.0))], &[row(Reg(state.0), 3)])
            }
            IterRange { count, state, .. } => accesses(&[row(Reg(state.0), count.into())], &[row(Reg(state.0), 3)]),
            IterNext { dst, state, .. } => accesses(&[row(Reg(state.0), 3)], &[one(dst)]),
            IterNextPair { first, second, state, .. } => {
                accesses(&[row(Reg(state.0), 3)], &[one(first), short(second)])
            }
            IterEnd { state } => accesses(&[row(Reg(state.0), 3)], &[]),
        }
    }
}

/// Whether the instruction after `instr` can run next.
pub(crate) fn falls_through(instr: &Instr) -> bool {
    use Instr::*;
    !matches!(
        instr,
        Jump { .. }
            | Loop { .. }
            | Return { .. }
            | ReturnConst { .. }
            | IterStart { .. }
            | IterStartPairs { .. }
            | IterRange { .. }
    )
}

/// The locals that the loops under way at `pc` assign their elements to.
fn loop_variables(code: &Code<'_>, pc: usize) -> impl Iterator<Item = Range<u32>> {
    let running = code.loops.iter().filter(move |span| span.pcs.contains(&(pc as u32)));
    // A loop takes an element in its last instruction, and unpacks that in its first few.
    let assignments = running.flat_map(|span| {
        let body = &code.ops[span.pcs.start as usize..span.pcs.end as usize];
        let unpacks = |op: &&Op| {
            matches!(
                op.instr,
                Instr::Unpack { .. } | Instr::UnpackPair { .. } | Instr::Move { .. } | Instr::Count { .. }
            )
        };
        body.iter().take_while(unpacks).chain(body.last())
    });
    let locals = code.locals.len() as u32;
    assignments.flat_map(|op| Accesses::of(&op.instr, 0).writes).map(move |range| range.start..range.end.min(locals))
}

/// Of `registers`, which are sorted, those that `code` will not read again, during the instruction at `pc` or
/// after it. `is_unfinished` says that this has not written its result yet, and `holds_method` whether a register does.
///
/// `instr_at` gives the instructions, which may stand one for one in place of the code's own.
pub(crate) fn dead_among<'i>(
    code: &Code<'_>,
    instr_at: impl Fn(usize) -> &'i Instr,
    (pc, is_unfinished): (usize, bool),
    registers: &[u32],
    holds_method: impl Fn(u32) -> bool,
) -> Vec<u32> {
    let mut dead = Vec::new();
    // Each pass follows a set of registers, one to a bit, along every path until they are read or written.
    for group in registers.chunks(u128::BITS as usize) {
        let bits = |range: &Range<u32>| {
            let below = |end| u128::MAX.unbounded_shl(group.partition_point(|&register| register < end) as u32);
            below(range.start) & !below(range.end)
        };
        let all = |ranges: &[Range<u32>]| ranges.iter().fold(0, |set, range| set | bits(range));
        // An error has to end the loops, whether or not they would ever go on.
        let mut live = code.loops_at(pc).fold(0, |set, state| set | bits(&(state as u32..state as u32 + 3)));
        // A debugger shows a comprehension's variables for as long as that runs.
        live |= loop_variables(code, pc).fold(0, |set, range| set | bits(&range));
        let (mut followed, mut pending) = (HashMap::<usize, u128>::new(), vec![(pc, u128::MAX, !is_unfinished)]);
        while let Some((pc, set, may_be_done)) = pending.pop() {
            let (instr, in_use) = (instr_at(pc), code.live_registers(pc) as u32);
            let Accesses { reads, receiver, writes } = Accesses::of(instr, in_use);
            let receiver =
                receiver.filter(|&slot| slot > 0 && holds_method(slot - 1)).map_or(0, |slot| bits(&(slot..slot + 1)));
            live |= set & (all(&reads) | receiver);
            let unwritten = if may_be_done { set } else { set & !all(&writes) };
            let jump = instr.label().map(|label| (pc.wrapping_add_signed(label.0 as isize), unwritten));
            let next = falls_through(instr).then_some((pc + 1, if jump.is_some() { set } else { unwritten }));
            for (pc, set) in jump.into_iter().chain(next) {
                let seen = followed.entry(pc).or_default();
                let new = set & !live & !*seen & bits(&(0..u32::MAX));
                *seen |= new;
                pending.extend((new != 0).then_some((pc, new, false)));
            }
        }
        dead.extend(group.iter().enumerate().filter(|(bit, _)| live >> bit & 1 == 0).map(|(_, &register)| register));
    }
    dead
}
