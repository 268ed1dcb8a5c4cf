//! Calls. The layout of their registers is drawn with the instruction set.

use larkspur_syntax::Pos;
use larkspur_syntax::ast::{Call, Expr};
use larkspur_syntax::scope::Binding;

use super::{Generator, Value};
use crate::{GlobalId, Instr, Intrinsic, Predeclared, Reg, Regs, ShortReg, Site};

impl<'a> Generator<'a, '_> {
    #[inline(never)]
    pub(super) fn call(&mut self, call: &Call<'a>, dst: Reg, pos: Pos) -> Value {
        // Only `cast(type, value)` leaves its callee unresolved, and it stands for the value.
        if let (Expr::Name(callee), [_, value]) = (call.callee, call.arguments)
            && self.binding(callee) == Binding::Unresolved
        {
            return self.evaluate(value, dst);
        }
        let instr = match (self.intrinsic(call), call.arguments) {
            (Some(Intrinsic::Len), [x]) => Instr::Len { dst, src: self.register(x) },
            (Some(Intrinsic::Type), [x]) => Instr::Type { dst, src: self.register(x) },
            (Some(Intrinsic::Min), [x, y]) => Instr::Min { dst, lhs: self.register(x), rhs: self.register(y) },
            (Some(Intrinsic::Max), [x, y]) => Instr::Max { dst, lhs: self.register(x), rhs: self.register(y) },
            _ => match u16::try_from(call.arguments.len()) {
                Ok(count) if call.positional() == call.arguments.len() => self.positional_call(call, count, dst, pos),
                _ => self.general_call(call, dst),
            },
        };
        let result = self.result(instr, dst, pos);
        self.probe(|it| it.returned(Some(dst), pos));
        result
    }

    /// The built-in that this calls with only positional arguments, if it may be done in line.
    pub(super) fn intrinsic(&self, call: &Call<'a>) -> Option<Intrinsic> {
        if let Expr::Name(name) = call.callee
            && let Binding::Predeclared(index) = self.binding(name)
            && let Predeclared::Value { intrinsic, .. } = self.predeclared[index as usize]
        {
            return intrinsic.filter(|_| self.optimize && call.positional() == call.arguments.len());
        }
        None
    }

    fn positional_call(&mut self, call: &Call<'a>, count: u16, dst: Reg, pos: Pos) -> Instr {
        if let Expr::Name(name) = call.callee
            && let global @ Binding::Global(index) = self.binding(name)
            && self.is_bound(global)
        {
            return Instr::CallGlobal { count, dst, args: self.arguments(call), callee: GlobalId::from_u32(index) };
        }
        if let Some(instr) = self.short_method_call(call, dst) {
            return instr;
        }
        let callee = self.method(&call.callee).map_or_else(|| self.operand(&call.callee), Value::Reg);
        if let Some(known) = self.known(callee) {
            return Instr::CallConst {
                count,
                dst,
                args: self.in_a_row(call.arguments, dst),
                callee: self.constant(known),
            };
        }
        let callee = self.in_register(callee, pos);
        Instr::Call { count, dst, args: self.arguments(call), callee }
    }

    /// A positional method call that need not lay out the callee, the receiver and the arguments in a row.
    fn short_method_call(&mut self, call: &Call<'a>, dst: Reg) -> Option<Instr> {
        let (&Expr::Dot(_, object, name), true) = (&call.callee, self.optimize) else { return None };
        if let ([item], b"append") = (call.arguments, self.symbols.bytes(name)) {
            let method = Regs(self.method(&call.callee)?.0);
            self.temporary();
            return Some(Instr::Append { dst, method, src: self.register(item) });
        }
        let (count, dst) = (u8::try_from(call.arguments.len()).ok()?, ShortReg(dst.0.try_into().ok()?));
        // Looking up a method that is sure to be there can wait until the arguments have been evaluated.
        if let (Expr::String(..), b"format" | b"join") = (object, self.symbols.bytes(name)) {
            let args = self.in_a_row(call.arguments, Reg(dst.0.into()));
            return Some(Instr::CallMethod { count, dst, object: self.register(object), args, attr: self.attr(name) });
        }
        if !call.arguments.iter().all(|argument| self.is_inert(argument)) {
            return None;
        }
        let (object, attr) = (self.register(object), self.attr(name));
        Some(Instr::CallMethod { count, dst, object, args: self.in_a_row(call.arguments, object), attr })
    }

    /// The first of consecutive registers with the values of `exprs`, or `otherwise` if there are none.
    /// Locals that are in a row already are not copied.
    fn in_a_row(&mut self, exprs: &[Expr<'a>], otherwise: Reg) -> Reg {
        let Some((first, others)) = exprs.split_first() else { return otherwise };
        let start = self.own_register(first);
        if !(1..)
            .zip(others)
            .all(|(offset, expr)| start.is_some_and(|start| self.own_register(expr) == Some(Reg(start.0 + offset))))
        {
            return self.push_all(exprs);
        }
        let start = self.register(first);
        // Reading a local checks that it is bound.
        others.iter().for_each(|expr| _ = self.register(expr));
        start
    }

    /// Whether evaluating an expression has no effect and cannot fail.
    fn is_inert(&self, expr: &Expr<'a>) -> bool {
        let is_atom = |expr: &Expr<'a>| match *expr {
            Expr::Name(name) => {
                matches!(self.binding(name), Binding::Predeclared(_)) || self.is_bound(self.binding(name))
            }
            Expr::Int(..) | Expr::Float(..) | Expr::String(..) | Expr::Bytes(..) | Expr::Dict(_, []) => true,
            _ => false,
        };
        match *expr {
            Expr::List(_, items) | Expr::Tuple(_, items) => items.iter().all(is_atom),
            _ => is_atom(expr),
        }
    }

    fn general_call(&mut self, call: &Call<'a>, dst: Reg) -> Instr {
        if self.method(&call.callee).is_none() {
            self.push(&call.callee);
        }
        let args = self.arguments(call);
        let site = Site {
            positional: call.positional() as u32,
            names: self.names(call.keywords.iter().map(|&(_, name)| name)),
            args: call.args.is_some(),
            kwargs: call.kwargs.is_some(),
        };
        Instr::CallSite { dst, args, site: self.unit.sites.push(site) }
    }

    /// If the callee is a dot expression, selects it without binding it, and takes the callee's slot.
    fn method(&mut self, callee: &Expr<'a>) -> Option<Reg> {
        let (&Expr::Dot(pos, object, name), true) = (callee, self.optimize) else { return None };
        let (slot, object, attr) = (self.free(), self.register(object), self.attr(name));
        self.keep(slot);
        self.result(Instr::LoadMethod { dst: Regs(slot.0), object, attr }, self.free(), pos);
        Some(slot)
    }

    /// Takes the receiver's slot, and pushes the arguments.
    fn arguments(&mut self, call: &Call<'a>) -> Reg {
        self.temporary();
        self.cover(self.free());
        self.push_all(call.arguments)
    }
}
