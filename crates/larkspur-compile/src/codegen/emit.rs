//! Appending instructions: temporaries, moves and jumps.

use larkspur_syntax::Pos;
use smallvec::SmallVec;

use super::{Generator, Value};
use crate::{Instr, Label, Reg, Regs};

/// The target of a jump that has not landed yet.
pub(super) const LATER: Label = Label(0);

/// The places of jumps that will land together.
pub(super) type Jumps = SmallVec<[u32; 4]>;

/// The instructions of the open functions, innermost last. Sharing buffers leaves each function one exact copy.
pub(super) struct Code {
    instrs: Vec<Instr>,
    positions: Vec<Pos>,
    live: Vec<u16>,
    /// The instruction here starts a function or statement or is jumped to, so those before it are final.
    boundary: usize,
}

impl Code {
    pub fn with_capacity(capacity: usize) -> Self {
        let (instrs, positions) = (Vec::with_capacity(capacity), Vec::with_capacity(capacity));
        Self { instrs, positions, live: Vec::with_capacity(capacity), boundary: 0 }
    }

    pub fn len(&self) -> usize {
        self.instrs.len()
    }

    pub fn mark_boundary(&mut self) {
        self.boundary = self.len();
    }

    /// The last instruction, unless something depends on where it ends.
    fn removable(&self) -> Option<Instr> {
        self.instrs[self.boundary..].last().copied()
    }

    /// Removes the last instruction, and gives its position.
    fn pop(&mut self) -> Pos {
        self.instrs.pop();
        self.live.pop();
        self.positions.pop().unwrap_or_default()
    }

    /// Removes the innermost function's instructions, positions and counts of live registers.
    pub fn take_from(&mut self, start: usize) -> (Vec<Instr>, Vec<Pos>, Vec<u16>) {
        self.boundary = start;
        (self.instrs.split_off(start), self.positions.split_off(start), self.live.split_off(start))
    }
}

impl Generator<'_, '_> {
    /// The first free register.
    #[inline(always)]
    pub(super) fn free(&self) -> Reg {
        Reg(self.body.top)
    }

    /// Frees every register from `first` up, or takes those below it.
    #[inline(always)]
    pub(super) fn free_from(&mut self, first: Reg) {
        self.body.top = first.0;
    }

    /// Takes the first free register.
    #[inline(always)]
    pub(super) fn temporary(&mut self) -> Reg {
        self.body.top += 1;
        Reg(self.body.top - 1)
    }

    /// Takes a register, if it is the first free one.
    #[inline(always)]
    pub(super) fn keep(&mut self, reg: Reg) {
        self.body.top = self.body.top.max(reg.0 + 1);
    }

    /// Makes the frame include the start of a run of registers, which may be empty.
    #[inline(always)]
    pub(super) fn cover(&mut self, first: Reg) {
        self.body.frame_size = self.body.frame_size.max(first.0 + 1);
    }

    #[inline(always)]
    pub(super) fn is_local(&self, reg: Reg) -> bool {
        (reg.0 as usize) < self.body.scope.locals.len()
    }

    #[inline(always)]
    pub(super) fn emit(&mut self, instr: Instr, pos: Pos) {
        self.append(instr, pos, self.body.top);
    }

    /// Emits an instruction that uses `dst`, which may be the first free register.
    #[inline(always)]
    pub(super) fn result(&mut self, instr: Instr, dst: Reg, pos: Pos) -> Value {
        self.append(instr, pos, self.body.top.max(dst.0 + 1));
        Value::Reg(dst)
    }

    #[inline(always)]
    fn append(&mut self, instr: Instr, pos: Pos, live: u32) {
        self.body.frame_size = self.body.frame_size.max(live);
        // Unlike `push`, this makes room first, so that the instruction is built in place.
        self.code.instrs.extend([instr]);
        self.code.positions.push(pos);
        self.code.live.push(live.try_into().unwrap_or(u16::MAX));
    }

    /// Gets a value into a given register.
    #[inline(always)]
    pub(super) fn put(&mut self, value: Value, dst: Reg, pos: Pos) {
        match value {
            Value::Reg(src) if src == dst => {}
            Value::Reg(src) => self.copy(src, dst, pos),
            Value::Known(known) => {
                let constant = self.constant(known);
                self.result(Instr::LoadConst { dst, constant }, dst, pos);
            }
        }
    }

    fn copy(&mut self, src: Reg, dst: Reg, pos: Pos) {
        if self.optimize
            && let Some(Instr::Move { dst: previous, src: first }) = self.code.removable()
            && previous.0 + 1 == dst.0
            && previous != src
        {
            let pos = self.code.pop();
            self.result(Instr::MovePair { dst: Regs(previous.0), first, second: src }, dst.max(first).max(src), pos);
        } else {
            self.result(Instr::Move { dst, src }, dst.max(src), pos);
        }
    }

    /// Gets a value into some register, taking a temporary for a constant.
    #[inline]
    pub(super) fn in_register(&mut self, value: Value, pos: Pos) -> Reg {
        match value {
            Value::Reg(reg) => reg,
            Value::Known(_) => {
                let dst = self.temporary();
                self.put(value, dst, pos);
                dst
            }
        }
    }

    /// Emits an instruction whose target is [`LATER`].
    pub(super) fn jump_with(&mut self, instr: Instr, pos: Pos, jumps: &mut Jumps) {
        jumps.push(self.code.len() as u32);
        self.emit(instr, pos);
        self.probe(|it| it.jumped(instr, pos));
    }

    pub(super) fn jump(&mut self, pos: Pos, jumps: &mut Jumps) {
        self.jump_with(Instr::Jump { target: LATER }, pos, jumps);
        self.body.reachable = false;
    }

    /// Aims jumps at the next instruction.
    pub(super) fn land(&mut self, mut jumps: &[u32]) {
        self.probe(|it| it.landing(jumps));
        // A jump to the very next instruction is dropped.
        if let [others @ .., last] = jumps
            && *last as usize + 1 == self.code.len()
            && let Some(Instr::Jump { .. }) = self.code.removable()
        {
            self.code.pop();
            self.body.reachable = true;
            jumps = others;
        }
        let here = self.code.len() as u32;
        for &jump in jumps {
            self.code.instrs[jump as usize].set_label(Label((here - jump) as i32));
            self.code.mark_boundary();
            self.body.reachable = true;
        }
    }

    /// The label with which the next instruction jumps back to `start`.
    pub(super) fn back_to(&self, start: usize) -> Label {
        Label(-((self.code.len() - start) as i32))
    }
}
