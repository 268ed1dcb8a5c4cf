//! Values that are known while compiling: folding them, and entering them in the unit once each.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use foldhash::fast::RandomState;
use hashbrown::HashMap;
use larkspur_syntax::Symbol;

use super::{Generator, Value};
use crate::{BinaryOp, ConstId, Constant, Run, UnaryOp};

/// Strings are joined and repeated up to this length, so that a long chain of them takes linear time.
const LONGEST_JOINED: usize = 256;

/// A constant, which enters the unit only if an instruction needs it there.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(u32)]
pub(super) enum Known {
    None,
    Bool(bool),
    Int(i64),
    /// The bits of a float, which tell `0.0` from `-0.0`.
    Float(u64),
    String(Symbol),
    Bytes(Symbol),
    Predeclared(u32),
    /// A tuple or a big integer, which is in the unit already.
    Entered(ConstId),
}

/// The ids of the constants that are in the unit.
pub(super) struct Pool {
    strings: SecondaryMap<Symbol, PackedOption<ConstId>>,
    others: HashMap<Known, ConstId, RandomState>,
}

impl Pool {
    pub fn new(symbols: usize) -> Self {
        let mut strings = SecondaryMap::new();
        strings.resize(symbols);
        Self { strings, others: HashMap::with_capacity_and_hasher(14, RandomState::default()) }
    }

    pub fn memory(&self) -> usize {
        self.strings.capacity() * size_of::<ConstId>() + self.others.allocation_size()
    }
}

impl Generator<'_, '_> {
    #[inline(always)]
    pub(super) fn constant(&mut self, known: Known) -> ConstId {
        match known {
            Known::String(symbol) => self.string(symbol),
            _ => self.other_constant(known),
        }
    }

    #[inline]
    pub(super) fn string(&mut self, symbol: Symbol) -> ConstId {
        let id = &mut self.pool.strings[symbol];
        if id.is_none() {
            *id = self.unit.constants.push(Constant::String(self.symbols.bytes(symbol))).into();
        }
        id.unwrap()
    }

    #[inline(never)]
    fn other_constant(&mut self, known: Known) -> ConstId {
        let constant = match known {
            Known::None => Constant::None,
            Known::Bool(value) => Constant::Bool(value),
            Known::Int(value) => Constant::Int(value),
            Known::Float(bits) => Constant::Float(f64::from_bits(bits)),
            Known::Bytes(symbol) => Constant::Bytes(self.symbols.bytes(symbol)),
            Known::Predeclared(id) => Constant::Predeclared(id),
            Known::String(symbol) => return self.string(symbol),
            Known::Entered(id) => return id,
        };
        *self.pool.others.entry(known).or_insert_with(|| self.unit.constants.push(constant))
    }

    /// Makes a run of the names of parameters or keywords.
    pub(super) fn names(&mut self, names: impl ExactSizeIterator<Item = Symbol>) -> Run {
        let run = Run { start: self.unit.runs.len() as u32, len: names.len() as u32 };
        for name in names {
            let id = self.string(name);
            self.unit.runs.push(id);
        }
        run
    }

    /// The constant that a value is, if this code may make use of that.
    #[inline(always)]
    pub(super) fn known(&self, value: Value) -> Option<Known> {
        match value {
            Value::Known(known) if self.optimize => Some(known),
            _ => None,
        }
    }

    /// The value as an operand within an instruction, if it can be one.
    #[inline]
    pub(super) fn immediate(&self, value: Value) -> Option<i32> {
        match self.known(value)? {
            Known::Int(value) => value.try_into().ok(),
            _ => None,
        }
    }

    pub(super) fn truth(&self, value: Value) -> Option<bool> {
        match self.known(value)? {
            Known::None => Some(false),
            Known::Bool(value) => Some(value),
            Known::Int(value) => Some(value != 0),
            Known::Float(bits) => Some(f64::from_bits(bits) != 0.0),
            Known::String(symbol) | Known::Bytes(symbol) => Some(!self.symbols.bytes(symbol).is_empty()),
            Known::Predeclared(_) | Known::Entered(_) => None,
        }
    }

    pub(super) fn fold_unary(&self, op: UnaryOp, operand: Value) -> Option<Known> {
        match (op, self.known(operand)?) {
            (UnaryOp::Not, _) => self.truth(operand).map(|truth| Known::Bool(!truth)),
            (UnaryOp::Plus, number @ (Known::Int(_) | Known::Float(_))) => Some(number),
            (UnaryOp::Minus, Known::Int(value)) => value.checked_neg().map(Known::Int),
            (UnaryOp::Minus, Known::Float(bits)) => Some(Known::Float((-f64::from_bits(bits)).to_bits())),
            (UnaryOp::Invert, Known::Int(value)) => Some(Known::Int(!value)),
            _ => None,
        }
    }

    pub(super) fn fold_binary(&mut self, op: BinaryOp, lhs: Value, rhs: Value) -> Option<Known> {
        match (self.known(lhs)?, self.known(rhs)?) {
            (Known::Int(lhs), Known::Int(rhs)) => fold_ints(op, lhs, rhs).map(Known::Int),
            (Known::String(lhs), Known::String(rhs)) if op == BinaryOp::Add => {
                let (lhs, rhs) = (self.symbols.bytes(lhs), self.symbols.bytes(rhs));
                (lhs.len() + rhs.len() <= LONGEST_JOINED).then(|| {
                    let joined = self.arena.alloc_slice_fill_copy(lhs.len() + rhs.len(), 0);
                    joined[..lhs.len()].copy_from_slice(lhs);
                    joined[lhs.len()..].copy_from_slice(rhs);
                    Known::String(self.symbols.intern(joined))
                })
            }
            (Known::String(text), Known::Int(count)) if op == BinaryOp::Mul => {
                let text = self.symbols.bytes(text);
                let len = usize::try_from(count).ok()?.checked_mul(text.len()).filter(|&len| len <= LONGEST_JOINED)?;
                Some(Known::String(
                    self.symbols.intern(self.arena.alloc_slice_fill_with(len, |at| text[at % text.len()])),
                ))
            }
            _ => None,
        }
    }
}

/// The result of an operation, if it succeeds and fits. For a positive divisor, Euclidean division is floored.
fn fold_ints(op: BinaryOp, lhs: i64, rhs: i64) -> Option<i64> {
    match op {
        BinaryOp::Add => lhs.checked_add(rhs),
        BinaryOp::Sub => lhs.checked_sub(rhs),
        BinaryOp::Mul => lhs.checked_mul(rhs),
        BinaryOp::Div => None,
        BinaryOp::FloorDiv => (rhs > 0).then(|| lhs.div_euclid(rhs)),
        BinaryOp::Mod => (rhs > 0).then(|| lhs.rem_euclid(rhs)),
        BinaryOp::And => Some(lhs & rhs),
        BinaryOp::Or => Some(lhs | rhs),
        BinaryOp::Xor => Some(lhs ^ rhs),
        BinaryOp::Shl => (0..64).contains(&rhs).then(|| i128::from(lhs) << rhs)?.try_into().ok(),
        BinaryOp::Shr => (rhs >= 0).then(|| lhs >> rhs.min(63)),
    }
}
