//! The simpler operations, long division among them, on integers of a few *limbs*: digits of 64 bits.
//!
//! `dashu` has them all, but only for integers that it owns. Copying both operands into its form and the
//! result back takes three allocations, which cost more than the arithmetic does at these sizes.

use larkspur_syntax::BinaryOp;
use smallvec::SmallVec;

use crate::base::Result;
use crate::runtime::{Context, Value};

/// The most limbs in the two operands together.
pub(crate) const MAX: usize = 24;
/// The most decimal digits that always fit a limb.
pub(crate) const GROUP_DIGITS: usize = 19;

/// A result's magnitude, least significant first.
type Limbs = [u64; MAX];

/// `lhs op rhs` for two integers, if it is one of these operations and they are short enough.
#[inline(always)]
pub(super) fn binary<'a>(cx: Context<'a>, op: BinaryOp, lhs: Value<'a>, rhs: Value<'a>) -> Option<Result<Value<'a>>> {
    let (mut first, mut second, mut result) = (0, 0, [0; MAX]);
    let ((a_negative, a), (b_negative, b)) = (parts(lhs, &mut first)?, parts(rhs, &mut second)?);
    if op == BinaryOp::Mod && !a_negative && !b_negative && (2..=a.len()).contains(&b.len()) && a.len() < MAX {
        long_remainder(a, b, &mut result);
        return Some(allocate(cx, false, &result[..b.len()]));
    }
    if a.len() + b.len() > MAX {
        return None;
    }
    let negative = match op {
        BinaryOp::Add | BinaryOp::Sub => add((a_negative, a), (b_negative ^ (op == BinaryOp::Sub), b), &mut result),
        BinaryOp::Mul => {
            multiply(a, b, &mut result);
            a_negative ^ b_negative
        }
        BinaryOp::And | BinaryOp::Or | BinaryOp::Xor if !a_negative && !b_negative => {
            bitwise(op, a, b, &mut result);
            false
        }
        BinaryOp::Shl if !b_negative && b.len() == 1 && b[0] < 64 => {
            multiply(a, &[1 << b[0]], &mut result);
            a_negative
        }
        BinaryOp::Shr if !a_negative && !b_negative && b.len() == 1 => {
            shift_right(a, b[0], &mut result);
            false
        }
        BinaryOp::FloorDiv | BinaryOp::Mod if !a_negative && !b_negative && b.len() == 1 => {
            result[..a.len()].copy_from_slice(a);
            let remainder = divide(&mut result[..a.len()], b[0]);
            if op == BinaryOp::Mod {
                return Some(Value::i128_in(cx, remainder.into()));
            }
            false
        }
        _ => return None,
    };
    Some(allocate(cx, negative, &result[..a.len() + b.len()]))
}

#[inline(always)]
fn allocate<'a>(cx: Context<'a>, negative: bool, magnitude: &[u64]) -> Result<Value<'a>> {
    let len = magnitude.iter().rposition(|&limb| limb != 0).map_or(0, |last| last + 1);
    Value::limbs_in(cx, negative, &magnitude[..len])
}

/// The sign and magnitude of an integer. A small one's limb is put in `room`.
#[inline(always)]
fn parts<'r, 'a: 'r>(value: Value<'a>, room: &'r mut u64) -> Option<(bool, &'r [u64])> {
    let Some(n) = value.as_small_int() else { return value.as_big_int().map(|big| (big.is_negative(), big.limbs())) };
    *room = n.unsigned_abs();
    Some((n < 0, std::slice::from_ref(room)))
}

/// Adds two integers, each a sign and a magnitude, and returns whether the sum is negative.
fn add(a: (bool, &[u64]), b: (bool, &[u64]), result: &mut Limbs) -> bool {
    let order = a.1.len().cmp(&b.1.len()).then_with(|| a.1.iter().rev().cmp(b.1.iter().rev()));
    let ((negative, larger), (_, smaller)) = if order.is_ge() { (a, b) } else { (b, a) };
    let mut carry = false;
    for (at, &limb) in larger.iter().enumerate() {
        let other = smaller.get(at).copied().unwrap_or(0);
        (result[at], carry) =
            if a.0 == b.0 { limb.carrying_add(other, carry) } else { limb.borrowing_sub(other, carry) };
    }
    result[larger.len()] = carry.into();
    negative
}

fn bitwise(op: BinaryOp, a: &[u64], b: &[u64], result: &mut Limbs) {
    let limb = |limbs: &[u64], at: usize| limbs.get(at).copied().unwrap_or(0);
    for (at, place) in result.iter_mut().enumerate().take(a.len().max(b.len())) {
        let (x, y) = (limb(a, at), limb(b, at));
        *place = match op {
            BinaryOp::And => x & y,
            BinaryOp::Or => x | y,
            _ => x ^ y,
        };
    }
}

fn multiply(a: &[u64], b: &[u64], result: &mut Limbs) {
    for (row, &factor) in b.iter().enumerate() {
        let mut carry = 0;
        for (sum, &limb) in result[row..][..a.len()].iter_mut().zip(a) {
            // The carry comes in last, so that each limb waits for the one before only for one addition.
            let (low, high) = limb.carrying_mul(factor, *sum);
            let (total, overflowed) = low.overflowing_add(carry);
            (*sum, carry) = (total, high + u64::from(overflowed));
        }
        result[row + a.len()] = carry;
    }
}

/// Leaves the quotient in `limbs`, and returns the remainder. The divisor is not 0.
#[inline(always)]
fn divide(limbs: &mut [u64], divisor: u64) -> u64 {
    limbs.iter_mut().rfold(0, |remainder, limb| {
        let quotient = ((u128::from(remainder) << 64 | u128::from(*limb)) / u128::from(divisor)) as u64;
        std::mem::replace(limb, quotient).wrapping_sub(quotient.wrapping_mul(divisor))
    })
}

/// `a % b` by long division. `b` has at least two limbs, and `a` has at least as many but fewer than [`MAX`].
#[inline(never)]
fn long_remainder(a: &[u64], b: &[u64], result: &mut Limbs) {
    // With the divisor's top bit set, a digit guessed from the leading limbs is at most one too large.
    let (len, shift, mut rest, mut divisor) = (b.len(), b[b.len() - 1].leading_zeros(), [0; MAX], [0; MAX]);
    multiply(a, &[1 << shift], &mut rest);
    multiply(b, &[1 << shift], &mut divisor);
    let (divisor, high, low) = (&divisor[..len], u128::from(divisor[len - 1]), u128::from(divisor[len - 2]));
    for start in (0..=a.len() - len).rev() {
        let window = &mut rest[start..=start + len];
        let leading = u128::from(window[len]) << 64 | u128::from(window[len - 1]);
        if leading < high {
            continue;
        }
        let mut digit = (leading / high).min(u64::MAX.into());
        let mut left = leading - digit * high;
        while left >> 64 == 0 && digit * low > (left << 64 | u128::from(window[len - 2])) {
            (digit, left) = (digit - 1, left + high);
        }
        let mut owed = 0;
        for (limb, &part) in window.iter_mut().zip(divisor) {
            // `limb - product` is `!(!limb + product)`. What is owed comes in last, as in `multiply`.
            let (low, high) = part.carrying_mul(digit as u64, !*limb);
            let (total, overflowed) = low.overflowing_add(owed);
            (*limb, owed) = (!total, high + u64::from(overflowed));
        }
        if owed > window[len] {
            let mut carry = false;
            for (limb, &part) in window.iter_mut().zip(divisor) {
                (*limb, carry) = limb.carrying_add(part, carry);
            }
        }
    }
    shift_right(&rest[..len], shift.into(), result);
}

/// A magnitude of at most [`MAX`] limbs, in groups of [`GROUP_DIGITS`], least significant first.
pub(crate) fn decimal_groups(magnitude: &[u64]) -> SmallVec<[u64; MAX + 1]> {
    let (mut groups, mut rest, mut len) = (SmallVec::new(), [0; MAX], magnitude.len());
    rest[..len].copy_from_slice(magnitude);
    while len != 0 {
        groups.push(divide(&mut rest[..len], 10u64.pow(GROUP_DIGITS as u32)));
        len -= usize::from(rest[len - 1] == 0);
    }
    groups
}

fn shift_right(a: &[u64], count: u64, result: &mut Limbs) {
    let kept = a.get((count / 64) as usize..).unwrap_or_default();
    for (at, &limb) in kept.iter().enumerate() {
        let above = kept.get(at + 1).copied().unwrap_or(0);
        result[at] = ((u128::from(above) << 64 | u128::from(limb)) >> (count % 64)) as u64;
    }
}
