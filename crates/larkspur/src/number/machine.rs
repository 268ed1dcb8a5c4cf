//! Starlark's operators on the processor's own integers and floats. `None` means that the result is not
//! such a number, or that there is none.
//!
//! Everything here is inlined, so a caller that knows the operator gets only that one's code.

use larkspur_syntax::{BinaryOp, UnaryOp};

use crate::runtime::Value;

macro_rules! integer_arithmetic {
    ($($name:ident: $int:ty),*) => {$(
        #[inline(always)]
        pub(crate) fn $name(op: BinaryOp, a: $int, b: $int) -> Option<$int> {
            // Rust's division rounds toward zero, and Starlark's rounds down.
            let rounds_down = |remainder: $int| remainder != 0 && (remainder ^ b) < 0;
            match op {
                BinaryOp::Add => a.checked_add(b),
                BinaryOp::Sub => a.checked_sub(b),
                BinaryOp::Mul => a.checked_mul(b),
                BinaryOp::Div => None,
                BinaryOp::FloorDiv => a.checked_div(b).map(|quotient| quotient - <$int>::from(rounds_down(a - quotient * b))),
                BinaryOp::Mod => a.checked_rem(b).map(|rest| if rounds_down(rest) { rest + b } else { rest }),
                BinaryOp::And => Some(a & b),
                BinaryOp::Or => Some(a | b),
                BinaryOp::Xor => Some(a ^ b),
                BinaryOp::Shl => ((0..<$int>::BITS.into()).contains(&b) && a << b >> b == a).then(|| a << b),
                BinaryOp::Shr => (b >= 0).then(|| a >> b.min(<$int>::from(<$int>::BITS) - 1)),
            }
        }
    )*};
}

integer_arithmetic!(on_i64: i64, on_i128: i128);

/// Whether `op` means anything for floats.
#[inline(always)]
pub(crate) fn applies_to_floats(op: BinaryOp) -> bool {
    !matches!(op, BinaryOp::And | BinaryOp::Or | BinaryOp::Xor | BinaryOp::Shl | BinaryOp::Shr)
}

#[inline(always)]
pub(crate) fn on_floats(op: BinaryOp, x: f64, y: f64) -> Option<f64> {
    match op {
        BinaryOp::Add => Some(x + y),
        BinaryOp::Sub => Some(x - y),
        BinaryOp::Mul => Some(x * y),
        BinaryOp::Div => (y != 0.0).then(|| x / y),
        BinaryOp::FloorDiv => (y != 0.0).then(|| (x / y).floor()),
        BinaryOp::Mod => {
            (y != 0.0).then(|| x % y).map(|rest| if rest != 0.0 && (rest < 0.0) != (y < 0.0) { rest + y } else { rest })
        }
        BinaryOp::And | BinaryOp::Or | BinaryOp::Xor | BinaryOp::Shl | BinaryOp::Shr => None,
    }
}

/// `lhs op rhs`, if the operands and the result all fit their words and finding it takes no call.
#[inline(always)]
pub(crate) fn in_words<'a>(op: BinaryOp, lhs: Value<'a>, rhs: Value<'a>) -> Option<Value<'a>> {
    // A word is twice its integer. Most operators give twice the result from that as it is.
    if let Some((a, b)) = lhs.both_doubled(rhs) {
        let doubled = match op {
            BinaryOp::Mul | BinaryOp::Shl | BinaryOp::Shr => on_i64(op, a, b >> 1)?,
            BinaryOp::FloorDiv => on_i64(op, a, b)?.checked_mul(2)?,
            BinaryOp::Div => return Value::inline_float(on_floats(op, (a >> 1) as f64, (b >> 1) as f64)?),
            _ => on_i64(op, a, b)?,
        };
        return Some(Value::from_doubled(doubled));
    }
    if op != BinaryOp::Div {
        std::hint::cold_path();
    }
    let (x, y) = lhs.quick_floats(rhs).filter(|_| !matches!(op, BinaryOp::FloorDiv | BinaryOp::Mod))?;
    Value::inline_float(on_floats(op, x, y)?)
}

/// `op operand`, if the operand and the result fit their words.
#[inline(always)]
pub(crate) fn unary_in_words(op: UnaryOp, operand: Value<'_>) -> Option<Value<'_>> {
    match op {
        UnaryOp::Not => operand.quick_truth().map(|truth| Value::from(!truth)),
        UnaryOp::Plus => operand.as_small_int().map(|_| operand),
        UnaryOp::Minus if let Some(x) = operand.as_inline_float() => Value::inline_float(-x),
        UnaryOp::Minus => in_words(BinaryOp::Sub, Value::ZERO, operand),
        UnaryOp::Invert => in_words(BinaryOp::Xor, (-1).into(), operand),
    }
}
