//! Conditions as jumps, and everything that chooses between branches.

use larkspur_syntax::Pos;
use larkspur_syntax::ast::{Conditional, Expr};

use super::bound::Common;
use super::emit::{Jumps, LATER};
use super::{Generator, Value};
use crate::probes::Event;
use crate::{CompareOp, Instr, Reg, UnaryOp};

impl<'a> Generator<'a, '_> {
    /// Jumps if the condition's truth is `when`, and otherwise falls through.
    pub(super) fn jump_if(&mut self, condition: &Expr<'a>, when: bool, jumps: &mut Jumps) {
        let (free, earlier) = (self.free(), jumps.len());
        self.probe(|it| it.event(condition.pos(), Event::Reached));
        self.nested(|generator| match *condition {
            _ if !generator.optimize => generator.jump_on_value(condition, when, jumps),
            Expr::Unary(_, UnaryOp::Not, operand) => generator.jump_if(operand, !when, jumps),
            Expr::And(_, operands) => generator.jump_on_logical(operands, false, when, jumps),
            Expr::Or(_, operands) => generator.jump_on_logical(operands, true, when, jumps),
            Expr::Compare(pos, op, operands) => {
                let operands = generator.compared(op, operands);
                let instr = generator.compare_and_jump(op, operands, when, pos);
                generator.jump_with(instr, pos, jumps);
            }
            _ => generator.jump_on_value(condition, when, jumps),
        });
        self.probe(|it| it.decided(condition.pos(), when, &jumps[earlier..]));
        self.free_from(free);
    }

    fn jump_on_value(&mut self, condition: &Expr<'a>, when: bool, jumps: &mut Jumps) {
        let (value, pos) = (self.operand(condition), condition.pos());
        match self.truth(value) {
            Some(truth) if truth == when => self.jump(pos, jumps),
            Some(_) => {}
            None => {
                let src = self.in_register(value, pos);
                self.jump_with(Instr::JumpIf { when, src, target: LATER }, pos, jumps);
            }
        }
    }

    /// `decisive` is the truth with which an operand ends the evaluation: false for `and`, true for `or`.
    fn jump_on_logical(&mut self, operands: &[Expr<'a>], decisive: bool, when: bool, jumps: &mut Jumps) {
        let (mut past, mut after_first) = (Jumps::new(), None);
        for (index, operand) in operands.iter().enumerate() {
            if !self.body.reachable {
                break;
            } else if decisive == when || index + 1 == operands.len() {
                self.jump_if(operand, when, jumps);
            } else {
                self.jump_if(operand, decisive, &mut past);
            }
            after_first.get_or_insert(self.bound.mark());
        }
        after_first.into_iter().for_each(|mark| self.bound.undo(mark));
        self.land(&past);
    }

    fn compare_and_jump(&mut self, op: CompareOp, [mut lhs, mut rhs]: [Value; 2], when: bool, pos: Pos) -> Instr {
        use CompareOp::*;

        // Equality has no error that could show the order of its operands.
        if matches!((op, lhs), (Eq | Ne, Value::Known(_))) {
            (lhs, rhs) = (rhs, lhs);
        }
        let (lhs, target) = (self.in_register(lhs, pos), LATER);
        let when = when != matches!(op, Ne | Ge | Le | NotIn);
        match (op, self.immediate(rhs), rhs) {
            (Eq | Ne, Some(rhs), _) => Instr::JumpIfEqInt { when, lhs, rhs, target },
            (Eq | Ne, _, Value::Known(rhs)) => Instr::JumpIfEqConst { when, lhs, rhs: self.constant(rhs), target },
            (Eq | Ne, _, Value::Reg(rhs)) => Instr::JumpIfEq { when, lhs, rhs, target },
            (Lt | Ge, Some(rhs), _) => Instr::JumpIfLessInt { when, op, lhs, rhs, target },
            (Lt | Ge, ..) => Instr::JumpIfLess { when, op, lhs, rhs: self.in_register(rhs, pos), target },
            (Gt | Le, Some(rhs), _) => Instr::JumpIfGreaterInt { when, op, lhs, rhs, target },
            (Gt | Le, ..) => Instr::JumpIfGreater { when, op, lhs, rhs: self.in_register(rhs, pos), target },
            (In | NotIn, ..) => Instr::JumpIfIn { when, item: lhs, container: self.in_register(rhs, pos), target },
        }
    }

    /// `and` or `or` as a value, which is the first operand whose truth is `decisive`, or else the last.
    #[inline(never)]
    pub(super) fn logical(&mut self, operands: &[Expr<'a>], decisive: bool, dst: Reg, pos: Pos) -> Value {
        // `x = x or default` needs no copy, since only its last operand changes `x`.
        let in_place = matches!(operands, [first, _] if self.own_register(first) == Some(dst));
        let result = if in_place { dst } else { self.scratch(dst) };
        let free = self.free();
        let (mut done, mut after_first) = (Jumps::new(), None);
        for (index, operand) in operands.iter().enumerate() {
            self.probe(|it| it.event(operand.pos(), Event::Reached));
            let value = self.evaluate(operand, result);
            let truth = if index + 1 == operands.len() { Some(decisive) } else { self.truth(value) };
            self.probe(|it| truth.into_iter().for_each(|truth| it.event(operand.pos(), Event::Was(truth))));
            if truth == Some(!decisive) {
                continue;
            }
            if truth.is_some() && done.is_empty() && matches!(value, Value::Known(_)) {
                return value;
            }
            self.put(value, result, operand.pos());
            if truth.is_some() {
                break;
            }
            self.keep(result);
            self.jump_with(Instr::JumpIf { when: decisive, src: result, target: LATER }, operand.pos(), &mut done);
            self.probe(|it| it.decided(operand.pos(), decisive, &done[done.len() - 1..]));
            self.free_from(free);
            after_first.get_or_insert(self.bound.mark());
        }
        after_first.into_iter().for_each(|mark| self.bound.undo(mark));
        self.land(&done);
        self.put(Value::Reg(result), dst, pos);
        Value::Reg(dst)
    }

    /// Has `finish` deal with the value of each branch of a conditional expression.
    #[inline(never)]
    pub(super) fn conditional(&mut self, conditional: &Conditional<'a>, finish: impl FnMut(&mut Self, &Expr<'a>)) {
        let arms = conditional.arms.iter().map(|[value, condition]| (condition, value));
        self.choose(arms, Some(&conditional.otherwise), finish);
    }

    /// Runs the first arm whose condition holds, or else `otherwise`. There is at least one arm.
    pub(super) fn choose<'e, T>(
        &mut self,
        mut arms: impl ExactSizeIterator<Item = (&'e Expr<'a>, T)>,
        otherwise: Option<T>,
        mut compile: impl FnMut(&mut Self, T),
    ) where
        'a: 'e,
    {
        let (mut done, mut common, mut after_first) = (Jumps::new(), Common::default(), None);
        let mark = loop {
            let Some((condition, arm)) = arms.next() else {
                otherwise.into_iter().for_each(|otherwise| compile(self, otherwise));
                break after_first.unwrap_or(self.bound.mark());
            };
            let mut skip = Jumps::new();
            self.jump_if(condition, false, &mut skip);
            let mark = *after_first.get_or_insert(self.bound.mark());
            if self.body.reachable {
                compile(self, arm);
            }
            if skip.is_empty() {
                break mark;
            }
            if self.body.reachable {
                self.bound.meet(mark, &mut common);
                if arms.len() > 0 || otherwise.is_some() {
                    self.jump(condition.pos(), &mut done);
                }
            }
            self.bound.undo(mark);
            self.land(&skip);
        };
        if self.body.reachable {
            self.bound.meet(mark, &mut common);
        }
        self.bound.undo(mark);
        // Each `if` around this one goes through the same facts again.
        if !self.must_stop_after(common.len()) {
            self.bound.assume(common);
        }
        self.land(&done);
    }
}
