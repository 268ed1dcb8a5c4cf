//! Assignments, plain and augmented, and unpacking.

use larkspur_syntax::Pos;
use larkspur_syntax::ast::{Expr, Name};
use larkspur_syntax::scope::Binding;
use smallvec::SmallVec;

use super::{Generator, Value};
use crate::{BinaryOp, Form, GlobalId, Instr, Reg};

/// In `a, b, ... = c, d, ...`, a value needs a copy if an earlier target overwrites it. Only this many values are
/// checked for that, so that a long assignment compiles in linear time.
const COMPARED_VALUES: usize = 8;

impl<'a> Generator<'a, '_> {
    /// The register that holds this very value, if the expression is a local that is not in a cell.
    pub(super) fn own_register(&self, expr: &Expr<'a>) -> Option<Reg> {
        let Expr::Name(name) = *expr else { return None };
        match self.binding(name) {
            Binding::Local(index) if !self.body.scope.locals[index as usize].in_cell() => Some(Reg(index)),
            _ => None,
        }
    }

    /// Where to put a value that is on its way to a target: the target itself, or the first free register.
    pub(super) fn destination(&self, target: &Expr<'a>) -> Reg {
        self.own_register(target).filter(|_| self.optimize).unwrap_or(self.free())
    }

    pub(super) fn assignment(&mut self, [target, value]: &[Expr<'a>; 2], pos: Pos) {
        match (*target, *value) {
            (Expr::Tuple(_, targets) | Expr::List(_, targets), Expr::Tuple(_, values) | Expr::List(_, values))
                if self.optimize && targets.len() == values.len() =>
            {
                self.assign_in_parallel(targets, values);
            }
            _ => {
                let value = self.evaluate(value, self.destination(target));
                self.assign(target, value, pos);
            }
        }
    }

    /// Evaluates every value and then assigns to every target, without the tuple in between.
    fn assign_in_parallel(&mut self, targets: &[Expr<'a>], values: &[Expr<'a>]) {
        let mut evaluated = SmallVec::<[Value; 4]>::new();
        for (index, value) in values.iter().enumerate() {
            let mut operand = self.operand(value);
            if let Value::Reg(local) = operand
                && self.is_local(local)
                && (index >= COMPARED_VALUES || targets[..index].iter().any(|target| self.may_overwrite(target, local)))
            {
                let copy = self.temporary();
                self.put(operand, copy, value.pos());
                operand = Value::Reg(copy);
            }
            evaluated.push(operand);
        }
        for (target, value) in targets.iter().zip(evaluated) {
            self.assign(target, value, target.pos());
        }
    }

    fn may_overwrite(&self, target: &Expr<'a>, local: Reg) -> bool {
        matches!(target, Expr::Tuple(..) | Expr::List(..)) || self.own_register(target) == Some(local)
    }

    /// Assigns a value, which may be in the first free register. A failure to unpack it is reported at `pos`.
    pub(super) fn assign(&mut self, target: &Expr<'a>, value: Value, pos: Pos) {
        let free = self.free();
        if let Value::Reg(reg) = value {
            self.keep(reg);
        }
        match *target {
            Expr::Name(name) => self.store(name, value),
            Expr::Index(pos, operands) => {
                let src = self.in_register(value, pos);
                let element = self.element(operands);
                self.emit(element.set(src), pos);
            }
            Expr::Dot(pos, object, name) => {
                let src = self.in_register(value, pos);
                let (object, attr) = (self.register(object), self.attr(name));
                self.emit(Instr::SetAttr { object, attr, src }, pos);
            }
            Expr::Tuple(_, targets) | Expr::List(_, targets) => {
                let src = self.in_register(value, pos);
                self.nested(|generator| generator.unpack(targets, src, pos));
            }
            _ => unreachable!("the parser has checked every target"),
        }
        self.free_from(free);
    }

    fn store(&mut self, name: Name, value: Value) {
        let binding = self.binding(name);
        if let Some(local) = self.own_register(&Expr::Name(name)) {
            self.put(value, local, name.pos);
        } else {
            let src = self.in_register(value, name.pos);
            let instr = match binding {
                Binding::Local(index) => Instr::StoreCell { cell: Reg(index), src },
                Binding::Global(index) => Instr::StoreGlobal { global: GlobalId::from_u32(index), src },
                _ => unreachable!("assigning to a name binds it in its own block"),
            };
            self.emit(instr, name.pos);
        }
        self.now_bound(binding);
    }

    fn unpack(&mut self, targets: &[Expr<'a>], src: Reg, pos: Pos) {
        if let Some(pair) = self.pair(targets) {
            let [first, second] = self.pair_destinations(pair);
            self.emit(Instr::UnpackPair { first, second, src }, pos);
            return self.assign_all(pair, [first, second]);
        }
        // Locals that an unpacking is the first to bind have consecutive registers.
        let first = targets.first().map_or(src, |first| self.destination(first));
        let in_order = (first.0..).zip(targets).all(|(reg, target)| self.own_register(target) == Some(Reg(reg)));
        let (dst, count) = (if in_order { first } else { self.free() }, targets.len() as u32);
        self.free_from(self.free().max(Reg(dst.0 + count)));
        self.emit(Instr::Unpack { dst, count, src }, pos);
        self.assign_all(targets, (dst.0..).map(Reg));
    }

    /// The targets, if the instructions for pairs serve them.
    pub(super) fn pair<'t>(&self, targets: &'t [Expr<'a>]) -> Option<&'t [Expr<'a>; 2]> {
        targets.as_array().filter(|_| self.optimize)
    }

    /// Takes registers for a pair that is on its way to two targets.
    pub(super) fn pair_destinations(&mut self, targets: &[Expr<'a>; 2]) -> [Reg; 2] {
        let first = self.destination(&targets[0]);
        self.keep(first);
        // Any target but a name might read the second variable, and must see its old value.
        let second = match self.destination(&targets[1]) {
            second if matches!(targets[0], Expr::Name(_)) && second != first => second,
            _ => self.free(),
        };
        self.keep(second);
        [first, second]
    }

    pub(super) fn assign_all(&mut self, targets: &[Expr<'a>], values: impl IntoIterator<Item = Reg>) {
        for (target, value) in targets.iter().zip(values) {
            self.assign(target, Value::Reg(value), target.pos());
        }
    }

    pub(super) fn augmented_assignment(&mut self, op: BinaryOp, [target, operand]: &[Expr<'a>; 2], pos: Pos) {
        let update = |generator: &mut Self, old: Value, dst: Reg| {
            let operand = generator.operand(operand);
            generator.binary(op, Form::InPlace, [old, operand], dst, pos)
        };
        match *target {
            Expr::Index(at, operands) => {
                let (element, value) = (self.element(operands), self.temporary());
                self.emit(element.get(value), at);
                update(self, Value::Reg(value), value);
                self.emit(element.set(value), at);
            }
            Expr::Dot(at, object, name) => {
                let (object, value) = (self.register(object), self.temporary());
                let (get, set) = (self.attr(name), self.attr(name));
                self.emit(Instr::GetAttr { dst: value, object, attr: get }, at);
                update(self, Value::Reg(value), value);
                self.emit(Instr::SetAttr { object, attr: set, src: value }, at);
            }
            _ => {
                let (dst, old) = (self.own_register(target).unwrap_or(self.free()), self.operand(target));
                let new = update(self, old, dst);
                self.assign(target, new, pos);
            }
        }
    }
}
