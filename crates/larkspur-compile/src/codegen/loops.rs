//! Loops and comprehensions.
//!
//! A `for` loop has its test at the bottom, so that each turn takes one jump:
//!
//! ```text
//!         IterStart  state, next
//! body:   ...
//! next:   IterNext   target, state, body
//! ```

use larkspur_syntax::Pos;
use larkspur_syntax::ast::{Branch, Clause, Comprehension, Expr, ForClause, Stmt};
use larkspur_syntax::scope::LocalKind;

use super::bound::Mark;
use super::emit::{Jumps, LATER};
use super::{Generator, Value};
use crate::probes::Event;
use crate::{Instr, Intrinsic, LoopSpan, Reg, Regs, ShortReg};

pub(super) struct OpenLoop {
    /// Where a new turn starts: a `while` loop's condition, or a `for` loop's body.
    start: usize,
    /// What is bound whether or not the body runs.
    mark: Mark,
    breaks: Jumps,
    /// The bottom of a `for` loop. A `while` loop has none.
    next: Option<Next>,
}

/// The instruction that will end a `for` loop.
struct Next {
    instr: Instr,
    pos: Pos,
    state: Regs<3>,
    /// The first register above those that it uses.
    free: Reg,
    jumps: Jumps,
}

impl<'a> Generator<'a, '_> {
    pub(super) fn while_loop(&mut self, Branch { pos, condition, body }: &Branch<'a>) {
        let (start, mut breaks) = (self.code.len(), Jumps::new());
        self.probe(|it| it.count(*pos));
        self.jump_if(condition, false, &mut breaks);
        self.body.loops.push(OpenLoop { start, mark: self.bound.mark(), breaks, next: None });
        self.statements(body);
        if self.body.reachable {
            self.continue_loop(*pos);
        }
        self.close_loop();
    }

    pub(super) fn for_loop(&mut self, clause: &ForClause<'a>, body: &[Stmt<'a>]) {
        self.open_for_loop(clause);
        self.statements(body);
        self.close_loop();
    }

    #[inline(never)]
    fn open_for_loop(&mut self, &ForClause { pos, ref target, ref iterable }: &ForClause<'a>) {
        self.probe(|it| it.event(pos, Event::Reached));
        let state = Regs(self.free().0);
        let above_state = Reg(state.0 + 3);
        let (unpacks, pair) = match *target {
            // Both destinations are locals or the two registers above the state, and the second must be short.
            Expr::Tuple(_, targets) | Expr::List(_, targets) => {
                (true, self.pair(targets).filter(|_| above_state.0 < u16::MAX.into()))
            }
            _ => (false, None),
        };
        let start = if let Expr::Call(_, call) = iterable
            && !unpacks
            && self.intrinsic(call) == Some(Intrinsic::Range)
            && let count @ 1..=3 = call.arguments.len()
        {
            self.push_all(call.arguments);
            Instr::IterRange { count: count as u16, state, target: LATER }
        } else {
            self.push(&self.read_only(iterable));
            match pair {
                Some(_) => Instr::IterStartPairs { state, target: LATER },
                None => Instr::IterStart { state, target: LATER },
            }
        };
        self.free_from(above_state);
        let mut jumps = Jumps::new();
        self.jump_with(start, iterable.pos(), &mut jumps);

        let (start, mark) = (self.code.len(), self.bound.mark());
        self.probe(|it| {
            it.count(pos);
            it.event(pos, Event::Was(true));
        });
        let instr = if let Some(pair) = pair {
            let [first, second] = self.pair_destinations(pair);
            self.assign_all(pair, [first, second]);
            Instr::IterNextPair { second: ShortReg(second.0 as u16), first, state, body: LATER }
        } else {
            let dst = self.destination(target);
            self.keep(dst);
            self.assign(target, Value::Reg(dst), pos);
            Instr::IterNext { dst, state, body: LATER }
        };
        let next = Next { instr, pos, state, free: self.free(), jumps };
        self.free_from(above_state);
        self.body.loops.push(OpenLoop { start, mark, breaks: Jumps::new(), next: Some(next) });
    }

    #[inline(never)]
    fn close_loop(&mut self) {
        let OpenLoop { start, mark, breaks, next } = self.body.loops.pop().expect("a loop is open");
        if let Some(Next { mut instr, pos, state, free, jumps }) = next {
            let (entry, continues) = jumps.split_at(1);
            self.land(continues);
            self.probe(|it| it.event(pos, Event::Reached));
            self.land(entry);
            instr.set_label(self.back_to(start));
            self.free_from(free);
            self.emit(instr, pos);
            self.free_from(Reg(state.0));
            let pcs = (start - self.body.start) as u32..(self.code.len() - self.body.start) as u32;
            self.body.spans.push(LoopSpan { pcs, state: Reg(state.0) });
            self.probe(|it| it.loop_ended(pos));
        }
        self.bound.undo(mark);
        self.land(&breaks);
    }

    fn innermost_loop(&mut self) -> &mut OpenLoop {
        self.body.loops.last_mut().expect("the resolver has found a loop around this")
    }

    pub(super) fn break_loop(&mut self, pos: Pos) {
        if let Some(Next { state, .. }) = self.innermost_loop().next {
            self.emit(Instr::IterEnd { state }, pos);
        }
        let mut jumps = Jumps::new();
        self.jump(pos, &mut jumps);
        self.innermost_loop().breaks.extend(jumps);
    }

    pub(super) fn continue_loop(&mut self, pos: Pos) {
        let here = self.code.len() as u32;
        let instr = match self.innermost_loop() {
            OpenLoop { next: Some(next), .. } => {
                next.jumps.push(here);
                Instr::Jump { target: LATER }
            }
            &mut OpenLoop { start, .. } => Instr::Loop { target: self.back_to(start) },
        };
        self.emit(instr, pos);
        if let Instr::Jump { .. } = instr {
            self.probe(|it| it.jumped(instr, pos));
        }
        self.body.reachable = false;
    }

    /// Compiles `if condition: continue` or `break` as one conditional jump, if that is all that it needs.
    pub(super) fn guard(&mut self, branch: &Branch<'a>) -> bool {
        let in_for_loop = self.body.loops.last().is_some_and(|open| open.next.is_some());
        let is_guard = matches!((branch.body, in_for_loop), ([Stmt::Continue(_)], true) | ([Stmt::Break(_)], false));
        if is_guard && self.optimize {
            self.skip_if(&branch.condition, true);
        }
        is_guard && self.optimize
    }

    /// Jumps on a condition to the bottom of the innermost loop if it is a `for`, and otherwise out of it.
    fn skip_if(&mut self, condition: &Expr<'a>, when: bool) {
        let mut skips = Jumps::new();
        self.jump_if(condition, when, &mut skips);
        match self.innermost_loop() {
            OpenLoop { next: Some(Next { jumps, .. }), .. } | OpenLoop { breaks: jumps, .. } => jumps.extend(skips),
        }
    }

    /// Ends every open `for` loop, before a `return`.
    pub(super) fn end_loops(&mut self, pos: Pos) {
        if self.must_stop_after(self.body.loops.len()) {
            return;
        }
        for index in (0..self.body.loops.len()).rev() {
            if let Some(Next { state, .. }) = self.body.loops[index].next {
                self.emit(Instr::IterEnd { state }, pos);
            }
        }
    }

    #[inline(never)]
    pub(super) fn comprehension(&mut self, comprehension: &Comprehension<'a>, dst: Reg, pos: Pos) -> Value {
        let Comprehension { block, key, value, clauses } = comprehension;
        // Each evaluation has fresh variables. A script can notice that only by reading one before its clause, or by
        // capturing it, so only those are reset.
        for index in self.resolution.comprehensions[*block].clone() {
            let (local, variable) = (Reg(index), self.body.scope.locals[index as usize]);
            if variable.kind == LocalKind::EarlyElement || variable.in_cell() || !self.optimize {
                self.emit(Instr::Unbind { local }, pos);
            }
            if variable.in_cell() {
                self.emit(Instr::NewCell { local }, pos);
            }
        }
        let result = self.scratch(dst);
        self.keep(result);
        let empty = match key {
            Some(_) => Instr::NewDict { dst: result, capacity: 0 },
            None => Instr::NewList { dst: result, items: result, count: 0 },
        };
        self.emit(empty, pos);

        let outer_loops = self.body.loops.len();
        for clause in *clauses {
            match clause {
                _ if !self.body.reachable => break,
                Clause::For(clause) => self.open_for_loop(clause),
                Clause::If(condition) => self.skip_if(condition, false),
            }
        }
        if self.body.reachable {
            self.probe(|it| it.event(key.as_ref().unwrap_or(value).pos(), Event::Started));
            let add = match key {
                Some(key) => Instr::SetIndex { object: result, index: self.register(key), src: self.register(value) },
                None => Instr::Push { list: result, src: self.register(value) },
            };
            self.emit(add, key.as_ref().unwrap_or(value).pos());
        }
        while self.body.loops.len() > outer_loops {
            self.close_loop();
        }
        self.put(Value::Reg(result), dst, pos);
        Value::Reg(dst)
    }
}
