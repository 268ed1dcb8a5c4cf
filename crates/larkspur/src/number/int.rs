//! Integers of any size, through the `dashu` library.

use std::cmp::Ordering;

use dashu_int::ops::{BitTest, DivRem};
use dashu_int::{IBig, Sign, UBig};
use larkspur_syntax::BinaryOp;

use crate::base::{Error, ErrorKind, Result};
use crate::runtime::{Allocate, Context, Value};

/// The most bits in an integer, so that no one operation outlasts a deadline by much.
pub const MAX_INT_BITS: usize = 1 << 22;
/// Shifting left by this much or more is an error, as in other implementations.
const MAX_SHIFT: i128 = 512;

#[cold]
fn too_large() -> Error {
    Error::of_kind(ErrorKind::MemoryLimit, format!("int would have more than {MAX_INT_BITS} bits"))
}

/// The value of an integer.
pub(crate) fn to_big(value: Value<'_>) -> Option<IBig> {
    let Some(big) = value.as_big_int() else { return value.as_small_int().map(IBig::from) };
    Some(IBig::from_sign_words(Sign::from(big.is_negative()), big.limbs()))
}

pub(crate) fn allocate<'a>(heap: impl Allocate<'a>, n: &IBig) -> Result<Value<'a>> {
    let (sign, limbs) = n.as_sign_words();
    if limbs.len() * 64 > MAX_INT_BITS {
        Err(too_large())
    } else {
        Value::limbs_in(heap, sign == Sign::Negative, limbs)
    }
}

#[inline]
pub(crate) fn limb_count(value: Value<'_>) -> usize {
    value.as_big_int().map_or(1, |big| big.limbs().len())
}

/// The integer that `digits` denote. They have no sign, prefix or underscore.
pub(crate) fn parse_digits(digits: &str, radix: u32) -> Result<IBig> {
    if (digits.trim_start_matches('0').len().saturating_sub(1) as f64) * f64::from(radix).log2() > MAX_INT_BITS as f64 {
        return Err(too_large());
    }
    UBig::from_str_radix(digits, radix).map(IBig::from).map_err(|error| Error::new(error.to_string()))
}

/// The integer with this sign and these digits, or `None` if they are not all digits in `radix`.
pub(crate) fn parse<'a>(cx: Context<'a>, negative: bool, digits: &[u8], radix: u32) -> Result<Option<Value<'a>>> {
    let digit = |&byte: &u8| char::from(byte).to_digit(radix).map(i64::from);
    if digits.is_empty() {
        return Ok(None);
    }
    let digits = if digits.len() > 64 { without_leading_zeros(cx, digits)? } else { digits };
    if digits.len() > MAX_INT_BITS && digits[..MAX_INT_BITS].iter().all(|byte| digit(byte).is_some()) {
        return Err(too_large());
    }
    let short = digits.iter().try_fold(0i64, |n, byte| n.checked_mul(radix.into())?.checked_add(digit(byte)?));
    if let Some(n) = short {
        return Value::i128_in(cx, (if negative { -n } else { n }).into()).map(Some);
    }
    cx.charge(digits.len())?;
    let Some(digits) = str::from_utf8(digits).ok().filter(|_| digits.iter().all(|byte| digit(byte).is_some())) else {
        return Ok(None);
    };
    allocate(cx, &(parse_digits(digits, radix)? * Sign::from(negative))).map(Some)
}

fn without_leading_zeros<'d>(cx: Context<'_>, mut digits: &'d [u8]) -> Result<&'d [u8]> {
    while let [b'0', rest @ ..] = digits {
        cx.charge(1)?;
        digits = rest;
    }
    Ok(digits)
}

/// A number as a float, or `None` if it is not a number.
#[inline]
pub(crate) fn to_float(value: Value<'_>) -> Option<Result<f64>> {
    if let Some(x) = value.as_float().or(value.as_small_int().map(|n| n as f64)) {
        return Some(Ok(x));
    }
    let big = value.as_big_int()?;
    // The top two limbs are enough, if their lowest bit tells a tie from what is only near one.
    let (lower, top) = big.limbs().split_at(big.limbs().len().saturating_sub(2));
    let top = top.iter().rfold(0, |word, &limb| word << 64 | u128::from(limb))
        | u128::from(lower.iter().any(|&limb| limb != 0));
    let x = libm::scalbn(top as f64, 64 * lower.len() as i32) * if big.is_negative() { -1.0 } else { 1.0 };
    Some(if x.is_finite() { Ok(x) } else { Err(Error::new("int is too large to convert to float")) })
}

/// The integer part of a finite float.
fn big_of_float(x: f64) -> IBig {
    let exponent = (x.to_bits() >> 52 & 0x7ff) as i32 - 1075;
    if exponent <= 0 {
        IBig::from(x as i64)
    } else {
        IBig::from(libm::scalbn(x, -exponent) as i64) << exponent as usize
    }
}

/// Rounds toward zero.
#[inline(always)]
pub(crate) fn from_float(cx: Context<'_>, x: f64) -> Result<Value<'_>> {
    if x.abs() < 1e18 { Ok(Value::from_doubled(x as i64 * 2)) } else { from_large_float(cx, x) }
}

#[cold]
fn from_large_float(cx: Context<'_>, x: f64) -> Result<Value<'_>> {
    if x.abs() < 1e38 {
        Value::i128_in(cx, x as i128)
    } else if x.is_finite() {
        allocate(cx, &big_of_float(x))
    } else {
        Err(Error::new(format!("cannot convert float {} to int", if x.is_nan() { "nan" } else { "infinity" })))
    }
}

/// Orders two integers.
#[inline]
pub(crate) fn compare(lhs: Value<'_>, rhs: Value<'_>) -> Ordering {
    let signed = |negative: bool, order: Ordering| if negative { order.reverse() } else { order };
    match (lhs.as_big_int(), rhs.as_big_int()) {
        (None, None) => lhs.as_small_int().cmp(&rhs.as_small_int()),
        (None, Some(big)) => signed(big.is_negative(), Ordering::Less),
        (Some(a), Some(b)) if a.is_negative() == b.is_negative() => {
            let (x, y) = (a.limbs(), b.limbs());
            signed(a.is_negative(), x.len().cmp(&y.len()).then_with(|| x.iter().rev().cmp(y.iter().rev())))
        }
        (Some(big), _) => signed(big.is_negative(), Ordering::Greater),
    }
}

/// Orders an integer and a float exactly. NaN is above everything.
pub(crate) fn compare_with_float(lhs: Value<'_>, x: f64) -> Ordering {
    if !x.is_finite() {
        return if x < 0.0 { Ordering::Greater } else { Ordering::Less };
    }
    let whole = match lhs.as_small_int() {
        Some(n) => n.cmp(&(x as i64)),
        None => to_big(lhs).unwrap_or_default().cmp(&big_of_float(x)),
    };
    whole.then(0.0.partial_cmp(&x.fract()).unwrap_or(Ordering::Equal))
}

#[cold]
pub(crate) fn division_by_zero() -> Error {
    Error::new("division by zero")
}

/// Any operator but `/`, on two integers.
#[inline(never)]
pub(crate) fn binary<'a>(cx: Context<'a>, op: BinaryOp, lhs: Value<'a>, rhs: Value<'a>) -> Result<Value<'a>> {
    let right = rhs.as_i128();
    match op {
        BinaryOp::FloorDiv | BinaryOp::Mod if right == Some(0) => return Err(division_by_zero()),
        BinaryOp::Shl | BinaryOp::Shr if compare(rhs, Value::ZERO).is_lt() => {
            return Err(Error::new("negative shift count"));
        }
        BinaryOp::Shl if right.is_none_or(|count| count >= MAX_SHIFT) => {
            return Err(Error::new(format!("shift count is too large: it must be below {MAX_SHIFT}")));
        }
        _ => {}
    }
    // A mask that fits a word sees only the lowest limb.
    if let (BinaryOp::And, Some(big), Some(mask @ 0..)) = (op, lhs.as_big_int(), rhs.as_small_int()) {
        let low = big.limbs()[0] as i64;
        return Ok(Value::from_len((if big.is_negative() { low.wrapping_neg() } else { low } & mask) as usize));
    }
    super::limbs::binary(cx, op, lhs, rhs).unwrap_or_else(|| binary_big(cx, op, lhs, rhs))
}

#[inline(never)]
fn binary_big<'a>(cx: Context<'a>, op: BinaryOp, lhs: Value<'a>, rhs: Value<'a>) -> Result<Value<'a>> {
    let (m, n) = (limb_count(lhs), limb_count(rhs));
    if op == BinaryOp::Mul && (m + n - 2) * 64 >= MAX_INT_BITS {
        return Err(too_large());
    }
    let multiplies = matches!(op, BinaryOp::Mul | BinaryOp::FloorDiv | BinaryOp::Mod);
    cx.charge_bytes(8 * m.max(n) * if multiplies { m.min(n).min(64) } else { 1 })?;
    let (a, b) = (to_big(lhs).unwrap_or_default(), to_big(rhs).unwrap_or_default());
    let rounds_down = |remainder: &IBig, divisor: &IBig| !remainder.is_zero() && remainder.sign() != divisor.sign();
    let count = || usize::try_from(&b).unwrap_or(usize::MAX);
    let result = match op {
        BinaryOp::Add => a + b,
        BinaryOp::Sub => a - b,
        BinaryOp::Mul if lhs.is(rhs) => a.sqr().into(),
        BinaryOp::Mul => a * b,
        BinaryOp::FloorDiv | BinaryOp::Div => {
            let (quotient, remainder) = a.div_rem(&b);
            if rounds_down(&remainder, &b) { quotient - 1 } else { quotient }
        }
        BinaryOp::Mod => {
            let remainder = a % &b;
            if rounds_down(&remainder, &b) { remainder + b } else { remainder }
        }
        BinaryOp::And => a & b,
        BinaryOp::Or => a | b,
        BinaryOp::Xor => a ^ b,
        BinaryOp::Shl => a << count(),
        BinaryOp::Shr => {
            let count = count().min(a.bit_len() + 1);
            a >> count
        }
    };
    allocate(cx, &result)
}

/// The sign and limbs of an integer that equals `x`, a whole float that no word holds.
pub(crate) fn with_limbs_of_float<R>(x: f64, read: impl FnOnce(bool, &[u64]) -> R) -> R {
    read(x < 0.0, big_of_float(x).as_sign_words().1)
}
