//! Expressions, other than operators, conditions, calls and comprehensions.
//!
//! [`evaluate`](Generator::evaluate) is offered a destination, and says where the value is: there, in a local's
//! own register, or nowhere yet because it is a constant. Two rules make that safe.
//!
//! - No expression assigns to a local that is visible outside it, so a local's register can stand for its value
//!   while later operands are evaluated.
//! - A destination that is a local is written only by the last instruction on each path, so the expression can
//!   still read the old value, and leaves it there if it fails.

use larkspur_syntax::ast::{Expr, Name, Piece};
use larkspur_syntax::scope::Binding;
use larkspur_syntax::{Pos, Symbol};
use smallvec::SmallVec;

use super::{Generator, Known};
use crate::{AttrId, CaptureId, Constant, GlobalId, Instr, Predeclared, Reg, Regs, Run, Site};

/// The most entries in a dict that is made by one instruction.
const MAX_NAMED_DICT: usize = 32;

/// Where an expression's value is.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Value {
    Known(Known),
    Reg(Reg),
}

impl Default for Value {
    fn default() -> Self {
        Self::Known(Known::None)
    }
}

/// `object[index]`, with both evaluated.
#[derive(Clone, Copy)]
pub(super) enum Element {
    At(Reg, Reg),
    AtInt(Reg, i32),
}

impl Element {
    pub fn get(self, dst: Reg) -> Instr {
        match self {
            Self::At(object, index) => Instr::Index { dst, object, index },
            Self::AtInt(object, index) => Instr::IndexInt { dst, object, index },
        }
    }

    pub fn set(self, src: Reg) -> Instr {
        match self {
            Self::At(object, index) => Instr::SetIndex { object, index, src },
            Self::AtInt(object, index) => Instr::SetIndexInt { object, index, src },
        }
    }
}

impl<'a> Generator<'a, '_> {
    /// Evaluates an expression. `dst` is a local, a temporary or the first free register. It takes no register.
    #[inline(never)]
    pub(super) fn evaluate(&mut self, expr: &Expr<'a>, dst: Reg) -> Value {
        let free = self.free();
        let value = self.nested(|generator| generator.dispatch(expr, dst));
        self.free_from(free);
        value
    }

    #[inline(always)]
    fn dispatch(&mut self, expr: &Expr<'a>, dst: Reg) -> Value {
        match *expr {
            Expr::Name(name) => self.read(name, dst),
            Expr::String(_, symbol) => Value::Known(Known::String(symbol)),
            Expr::Int(_, value) => Value::Known(Known::Int(value)),
            Expr::BigInt(pos, radix, digits) => self.enter(Constant::BigInt { digits, radix: radix.into(), pos }),
            Expr::Float(_, value) => Value::Known(Known::Float(value.to_bits())),
            Expr::Bytes(_, symbol) => Value::Known(Known::Bytes(symbol)),
            Expr::FString(pos, pieces) => self.f_string(pieces, dst, pos),
            Expr::List(pos, items) => self.list(items, dst, pos),
            Expr::Tuple(pos, items) => self.tuple(items, dst, pos),
            Expr::Dict(pos, entries) => self.dict(entries, dst, pos),
            Expr::Comprehension(pos, comprehension) => self.comprehension(comprehension, dst, pos),
            Expr::Unary(pos, op, operand) => self.unary(op, operand, dst, pos),
            Expr::Binary(_, chain) => self.chain(chain, dst),
            Expr::Compare(pos, op, operands) => self.comparison(op, operands, dst, pos),
            Expr::And(pos, operands) => self.logical(operands, false, dst, pos),
            Expr::Or(pos, operands) => self.logical(operands, true, dst, pos),
            Expr::Conditional(_, conditional) => {
                self.conditional(conditional, |generator, value| generator.evaluate_into(value, dst));
                Value::Reg(dst)
            }
            Expr::Dot(pos, object, name) => {
                let (object, attr) = (self.register(object), self.attr(name));
                self.result(Instr::GetAttr { dst, object, attr }, dst, pos)
            }
            Expr::Index(pos, [object, Expr::String(_, key)]) if self.optimize => {
                let (object, key) = (self.register(object), self.string(*key));
                self.result(Instr::IndexText { dst, object, key }, dst, pos)
            }
            Expr::Index(pos, operands) => {
                let element = self.element(operands);
                self.result(element.get(dst), dst, pos)
            }
            Expr::Slice(pos, object, bounds) => self.slice(object, bounds, dst, pos),
            Expr::Call(pos, call) => self.call(call, dst, pos),
            Expr::Lambda(_, function) => self.new_function(function, None, dst),
            Expr::Ellipsis(_) => self.enter(Constant::Ellipsis),
            Expr::Checked(pos, annotation, (name, value)) => self.checked(annotation, *name, value, dst, pos),
            Expr::Alias(pos, definition, _) => {
                self.result(Instr::LoadGlobal { dst, global: self.types.global(definition) }, dst, pos)
            }
        }
    }

    /// Evaluates an expression into a given register.
    #[inline(always)]
    pub(super) fn evaluate_into(&mut self, expr: &Expr<'a>, dst: Reg) {
        // Strings are most of a build file, here and in lists.
        if let Expr::String(pos, symbol) = *expr {
            return self.put(Value::Known(Known::String(symbol)), dst, pos);
        }
        let value = self.evaluate(expr, dst);
        self.put(value, dst, expr.pos());
    }

    /// Evaluates an expression into the first free register, and takes that.
    #[inline]
    pub(super) fn push(&mut self, expr: &Expr<'a>) -> Reg {
        self.evaluate_into(expr, self.free());
        self.temporary()
    }

    /// Evaluates an expression, and takes a temporary only if the value needs one.
    #[inline]
    pub(super) fn operand(&mut self, expr: &Expr<'a>) -> Value {
        let value = self.evaluate(expr, self.free());
        if let Value::Reg(reg) = value {
            self.keep(reg);
        }
        value
    }

    /// Evaluates an expression into any register.
    pub(super) fn register(&mut self, expr: &Expr<'a>) -> Reg {
        let value = self.operand(expr);
        self.in_register(value, expr.pos())
    }

    /// A register for a value that takes several instructions to build on its way to `dst`.
    pub(super) fn scratch(&self, dst: Reg) -> Reg {
        if self.is_local(dst) { self.free() } else { dst }
    }

    fn enter(&mut self, constant: Constant<'a>) -> Value {
        Value::Known(Known::Entered(self.unit.constants.push(constant)))
    }

    #[inline(always)]
    fn read(&mut self, name: Name, dst: Reg) -> Value {
        let (binding, scope) = (self.binding(name), self.body.scope);
        let instr = match binding {
            Binding::Local(index) if scope.locals[index as usize].in_cell() => {
                Instr::LoadCell { dst, cell: Reg(index) }
            }
            Binding::Local(index) => {
                if !self.is_bound(binding) {
                    self.emit(Instr::CheckBound { local: Reg(index) }, name.pos);
                    self.now_bound(binding);
                }
                return Value::Reg(Reg(index));
            }
            Binding::Capture(index) if scope.captures[index as usize].in_cell => {
                Instr::LoadCaptureCell { dst, capture: CaptureId::from_u32(index) }
            }
            Binding::Capture(index) => Instr::LoadCapture { dst, capture: CaptureId::from_u32(index) },
            Binding::Global(index) => Instr::LoadGlobal { dst, global: GlobalId::from_u32(index) },
            Binding::Predeclared(index) => {
                return Value::Known(match self.predeclared[index as usize] {
                    Predeclared::None => Known::None,
                    Predeclared::Bool(value) => Known::Bool(value),
                    Predeclared::Value { id, .. } => Known::Predeclared(id),
                });
            }
            Binding::TypeParameter(index) => Instr::TypeParameter { dst, index },
            Binding::Unresolved => unreachable!("the resolver has accepted every name"),
        };
        self.result(instr, dst, name.pos)
    }

    pub(super) fn attr(&mut self, name: Symbol) -> AttrId {
        let name = self.string(name);
        self.unit.attrs.push(name)
    }

    pub(super) fn element(&mut self, [object, index]: &[Expr<'a>; 2]) -> Element {
        let (object, value) = (self.register(object), self.operand(index));
        match self.immediate(value) {
            Some(index) => Element::AtInt(object, index),
            None => Element::At(object, self.in_register(value, index.pos())),
        }
    }

    #[inline(never)]
    fn slice(&mut self, object: &Expr<'a>, bounds: &[Option<Expr<'a>>; 3], dst: Reg, pos: Pos) -> Value {
        let (object, first) = (self.register(object), self.free());
        for bound in bounds {
            match bound {
                Some(bound) => self.push(bound),
                None => self.in_register(Value::Known(Known::None), pos),
            };
        }
        self.result(Instr::Slice { dst, object, bounds: Regs(first.0) }, dst, pos)
    }

    #[inline(never)]
    fn f_string(&mut self, pieces: &[Piece<'a>], dst: Reg, pos: Pos) -> Value {
        let items = self.free();
        for Piece { value, repr } in pieces {
            if *repr {
                let (dst, src) = (self.free(), self.register(value));
                self.keep(dst);
                self.emit(Instr::Repr { dst, src }, value.pos());
            } else {
                self.push(value);
            }
        }
        self.result(Instr::Join { dst, items, count: pieces.len() as u32 }, dst, pos)
    }

    #[inline(never)]
    fn list(&mut self, items: &[Expr<'a>], dst: Reg, pos: Pos) -> Value {
        let first = self.free();
        let instr = match self.constants_or_push(items) {
            _ if items.is_empty() => Instr::NewList { dst, items: dst, count: 0 },
            Some(items) => Instr::NewConstList { dst, items },
            None => Instr::NewList { dst, items: first, count: items.len() as u32 },
        };
        self.result(instr, dst, pos)
    }

    #[inline(never)]
    fn tuple(&mut self, items: &[Expr<'a>], dst: Reg, pos: Pos) -> Value {
        let first = self.free();
        if let Some(items) = self.constants_or_push(items) {
            return self.enter(Constant::Tuple(items));
        }
        self.result(Instr::NewTuple { dst, items: first, count: items.len() as u32 }, dst, pos)
    }

    /// Gives the items as a run if all are constants. Otherwise it pushes them all.
    fn constants_or_push(&mut self, items: &[Expr<'a>]) -> Option<Run> {
        let (first, start) = (self.free(), self.elements.len());
        for (index, item) in items.iter().enumerate() {
            if let (&Expr::String(_, symbol), true) = (item, self.optimize) {
                let constant = self.string(symbol);
                self.elements.push(constant);
                self.temporary();
                continue;
            }
            let value = self.evaluate(item, self.free());
            let dst = self.temporary();
            if let Some(known) = self.known(value) {
                let constant = self.constant(known);
                self.elements.push(constant);
                continue;
            }
            // Loading a constant has no effect, so the earlier ones may come after this item's code.
            for (offset, earlier) in items[..index].iter().enumerate() {
                let (dst, constant) = (Reg(first.0 + offset as u32), self.elements[start + offset]);
                self.emit(Instr::LoadConst { dst, constant }, earlier.pos());
            }
            self.elements.truncate(start);
            self.put(value, dst, item.pos());
            self.push_all(&items[index + 1..]);
            return None;
        }
        self.free_from(first);
        let run = Run { start: self.unit.runs.len() as u32, len: items.len() as u32 };
        self.unit.runs.extend_from_slice(&self.elements[start..]);
        self.elements.truncate(start);
        Some(run)
    }

    /// Evaluates expressions into consecutive registers, and gives the first.
    pub(super) fn push_all(&mut self, exprs: &[Expr<'a>]) -> Reg {
        let first = self.free();
        for expr in exprs {
            self.push(expr);
        }
        first
    }

    /// Stands a tuple in for a list literal that is only searched or iterated over, since a tuple can be a constant.
    pub(super) fn read_only(&self, sequence: &Expr<'a>) -> Expr<'a> {
        match *sequence {
            Expr::List(pos, items) if self.optimize => Expr::Tuple(pos, items),
            other => other,
        }
    }

    /// The keys of a dict literal, if they are a few strings that all differ.
    fn distinct_strings(&self, entries: &[[Expr<'a>; 2]]) -> Option<SmallVec<[Symbol; MAX_NAMED_DICT]>> {
        let mut keys = (self.optimize && (1..=MAX_NAMED_DICT).contains(&entries.len())).then(SmallVec::new)?;
        for [key, _] in entries {
            match *key {
                Expr::String(_, symbol) if !keys.contains(&symbol) => keys.push(symbol),
                _ => return None,
            }
        }
        Some(keys)
    }

    #[inline(never)]
    fn dict(&mut self, entries: &[[Expr<'a>; 2]], dst: Reg, pos: Pos) -> Value {
        if let Some(keys) = self.distinct_strings(entries) {
            let values = self.free();
            entries.iter().for_each(|[_, value]| _ = self.push(value));
            let site = Site { positional: 0, names: self.names(keys.into_iter()), args: false, kwargs: false };
            let site = self.unit.sites.push(site);
            return self.result(Instr::NewNamedDict { dst, values, site }, dst, pos);
        }
        let dict = if entries.is_empty() { dst } else { self.scratch(dst) };
        self.keep(dict);
        self.emit(Instr::NewDict { dst: dict, capacity: entries.len() as u32 }, pos);
        let free = self.free();
        for [key, value] in entries {
            let instr = Instr::InsertNew { dict, key: self.register(key), src: self.register(value) };
            self.emit(instr, key.pos());
            self.free_from(free);
        }
        self.put(Value::Reg(dict), dst, pos);
        Value::Reg(dst)
    }
}
