//! Unary, binary and comparison operators whose result is needed as a value.

use larkspur_syntax::Pos;
use larkspur_syntax::ast::{Chain, Expr, Link};

use super::{Generator, Known, Value};
use crate::{BinaryOp, CompareOp, Divisor, Form, Instr, Reg, ShiftCount, UnaryOp};

impl<'a> Generator<'a, '_> {
    #[inline(never)]
    pub(super) fn unary(&mut self, op: UnaryOp, operand: &Expr<'a>, dst: Reg, pos: Pos) -> Value {
        let operand = self.operand(operand);
        if let Some(known) = self.fold_unary(op, operand) {
            return Value::Known(known);
        }
        let src = self.in_register(operand, pos);
        self.result(Instr::Unary { op, dst, src }, dst, pos)
    }

    #[inline(never)]
    pub(super) fn comparison(&mut self, op: CompareOp, operands: &[Expr<'a>; 2], dst: Reg, pos: Pos) -> Value {
        let [lhs, rhs] = self.compared(op, operands).map(|operand| self.in_register(operand, pos));
        let instr = match op {
            CompareOp::In | CompareOp::NotIn => {
                Instr::Contains { when: op == CompareOp::In, dst, item: lhs, container: rhs }
            }
            _ => Instr::Compare { op, dst, lhs, rhs },
        };
        self.result(instr, dst, pos)
    }

    /// Evaluates the operands of a comparison.
    pub(super) fn compared(&mut self, op: CompareOp, [lhs, rhs]: &[Expr<'a>; 2]) -> [Value; 2] {
        let rhs = if let CompareOp::In | CompareOp::NotIn = op { self.read_only(rhs) } else { *rhs };
        [self.operand(lhs), self.operand(&rhs)]
    }

    #[inline(never)]
    pub(super) fn chain(&mut self, chain: &Chain<'a>, dst: Reg) -> Value {
        let partial = self.free();
        let mut value = self.operand(&chain.first);
        for (index, link) in chain.links.iter().enumerate() {
            value = self.link(value, link, if index + 1 == chain.links.len() { dst } else { partial });
            self.free_from(partial);
            if value == Value::Reg(partial) {
                self.keep(partial);
            }
        }
        value
    }

    fn link(&mut self, lhs: Value, &Link { pos, op, ref operand }: &Link<'a>, dst: Reg) -> Value {
        if let (BinaryOp::Mod, Some(Known::String(template)), Expr::Tuple(_, items)) = (op, self.known(lhs), operand)
            && let Ok(count @ 1..) = u16::try_from(items.len())
        {
            let (template, items) = (self.string(template), self.push_all(items));
            return self.result(Instr::Interpolate { count, dst, template, items }, dst, pos);
        }
        let rhs = self.operand(operand);
        match self.fold_binary(op, lhs, rhs) {
            Some(known) => Value::Known(known),
            None => self.binary(op, Form::Plain, [lhs, rhs], dst, pos),
        }
    }

    pub(super) fn binary(&mut self, op: BinaryOp, form: Form, [lhs, rhs]: [Value; 2], dst: Reg, pos: Pos) -> Value {
        if let (BinaryOp::Add | BinaryOp::Mul | BinaryOp::And, Value::Reg(rhs)) = (op, rhs)
            && let Some(instr) = self.immediate(lhs).and_then(|lhs| with_immediate(op, Form::Swapped, dst, rhs, lhs))
        {
            return self.result(instr, dst, pos);
        }
        if let (BinaryOp::Mod, Some(Known::String(template))) = (op, self.known(lhs)) {
            let (template, operand) = (self.string(template), self.in_register(rhs, pos));
            return self.result(Instr::Percent { dst, template, operand }, dst, pos);
        }
        let text = match (op, lhs, self.known(lhs), rhs, self.known(rhs)) {
            (BinaryOp::Add, Value::Reg(other), .., Some(Known::String(text))) => Some((form, other, text)),
            (BinaryOp::Add, _, Some(Known::String(text)), Value::Reg(other), _) => Some((Form::Swapped, other, text)),
            _ => None,
        };
        if let Some((form, lhs, text)) = text {
            let rhs = self.string(text);
            return self.result(Instr::AddText { form, dst, lhs, rhs }, dst, pos);
        }
        let lhs = self.in_register(lhs, pos);
        let instr = match self.immediate(rhs).and_then(|rhs| with_immediate(op, form, dst, lhs, rhs)) {
            Some(instr) => instr,
            None => with_registers(op, form, dst, lhs, self.in_register(rhs, pos)),
        };
        self.result(instr, dst, pos)
    }
}

fn with_immediate(op: BinaryOp, form: Form, dst: Reg, lhs: Reg, rhs: i32) -> Option<Instr> {
    let divisor = (rhs > 0).then_some(Divisor(rhs));
    let count = u32::try_from(rhs).ok().filter(|&count| count < ShiftCount::LIMIT).map(ShiftCount);
    Some(match op {
        BinaryOp::Add => Instr::AddInt { form, dst, lhs, rhs },
        BinaryOp::Sub => Instr::SubInt { form, dst, lhs, rhs },
        BinaryOp::Mul => Instr::MulInt { form, dst, lhs, rhs },
        BinaryOp::And => Instr::AndInt { form, dst, lhs, rhs },
        BinaryOp::FloorDiv => Instr::FloorDivInt { form, dst, lhs, rhs: divisor? },
        BinaryOp::Mod => Instr::ModInt { form, dst, lhs, rhs: divisor? },
        BinaryOp::Shl => Instr::ShlInt { form, dst, lhs, rhs: count? },
        BinaryOp::Shr => Instr::ShrInt { form, dst, lhs, rhs: count? },
        BinaryOp::Div | BinaryOp::Or | BinaryOp::Xor => return None,
    })
}

fn with_registers(op: BinaryOp, form: Form, dst: Reg, lhs: Reg, rhs: Reg) -> Instr {
    match op {
        BinaryOp::Add => Instr::Add { form, dst, lhs, rhs },
        BinaryOp::Sub => Instr::Sub { form, dst, lhs, rhs },
        BinaryOp::Mul => Instr::Mul { form, dst, lhs, rhs },
        BinaryOp::Div => Instr::Div { form, dst, lhs, rhs },
        BinaryOp::FloorDiv => Instr::FloorDiv { form, dst, lhs, rhs },
        BinaryOp::Mod => Instr::Mod { form, dst, lhs, rhs },
        BinaryOp::And => Instr::And { form, dst, lhs, rhs },
        BinaryOp::Or => Instr::Or { form, dst, lhs, rhs },
        BinaryOp::Xor => Instr::Xor { form, dst, lhs, rhs },
        BinaryOp::Shl => Instr::Shl { form, dst, lhs, rhs },
        BinaryOp::Shr => Instr::Shr { form, dst, lhs, rhs },
    }
}
