//! The common cases of operators, which need no context and cannot fail. `None` means that the
//! general code has to decide.

use std::cmp::Ordering;
use std::hint::cold_path;

use larkspur_compile::{CompareOp, UnaryOp};

use crate::runtime::{Kind, Str, Value};

/// Going over this many elements is no more work than an instruction, and counts no step.
const SHORT: usize = 16;

/// Two floats that are held in their words, or one such and a small integer.
#[inline(always)]
pub(crate) fn floats<'a>(lhs: Value<'a>, rhs: Value<'a>) -> Option<(f64, f64)> {
    if let Some(both) = lhs.both_inline_floats(rhs) {
        return Some(both);
    }
    cold_path();
    match lhs.as_inline_float() {
        Some(x) => Some((x, rhs.as_small_int()? as f64)),
        None => Some((lhs.as_small_int()? as f64, rhs.as_inline_float()?)),
    }
}

#[inline(always)]
fn numeric<'a>(
    lhs: Value<'a>,
    rhs: Value<'a>,
    doubled: impl FnOnce(i64, i64) -> Option<i64>,
    float: impl FnOnce(f64, f64) -> f64,
) -> Option<Value<'a>> {
    match lhs.both_doubled(rhs) {
        Some((a, b)) => doubled(a, b).map(Value::from_doubled),
        None => {
            cold_path();
            floats(lhs, rhs).and_then(|(x, y)| Value::inline_float(float(x, y)))
        }
    }
}

#[inline(always)]
fn with_immediate(
    lhs: Value<'_>,
    rhs: i32,
    doubled_and_plain: impl FnOnce(i64, i64) -> Option<i64>,
    float: impl FnOnce(f64, f64) -> f64,
) -> Option<Value<'_>> {
    match lhs.as_doubled() {
        Some(a) => doubled_and_plain(a, rhs.into()).map(Value::from_doubled),
        None => {
            cold_path();
            Value::inline_float(float(lhs.as_inline_float()?, rhs.into()))
        }
    }
}

#[inline(always)]
pub(crate) fn add<'a>(lhs: Value<'a>, rhs: Value<'a>) -> Option<Value<'a>> {
    numeric(lhs, rhs, i64::checked_add, |x, y| x + y)
}

#[inline(always)]
pub(crate) fn sub<'a>(lhs: Value<'a>, rhs: Value<'a>) -> Option<Value<'a>> {
    numeric(lhs, rhs, i64::checked_sub, |x, y| x - y)
}

#[inline(always)]
pub(crate) fn mul<'a>(lhs: Value<'a>, rhs: Value<'a>) -> Option<Value<'a>> {
    numeric(lhs, rhs, |a, b| a.checked_mul(b >> 1), |x, y| x * y)
}

#[inline(always)]
pub(crate) fn add_int(lhs: Value<'_>, rhs: i32) -> Option<Value<'_>> {
    with_immediate(lhs, rhs, |a, b| a.checked_add(b * 2), |x, y| x + y)
}

#[inline(always)]
pub(crate) fn sub_int(lhs: Value<'_>, rhs: i32) -> Option<Value<'_>> {
    with_immediate(lhs, rhs, |a, b| a.checked_sub(b * 2), |x, y| x - y)
}

#[inline(always)]
pub(crate) fn mul_int(lhs: Value<'_>, rhs: i32) -> Option<Value<'_>> {
    with_immediate(lhs, rhs, i64::checked_mul, |x, y| x * y)
}

#[inline(always)]
pub(crate) fn div<'a>(lhs: Value<'a>, rhs: Value<'a>) -> Option<Value<'a>> {
    let (x, y) = floats(lhs, rhs).or_else(|| Some((lhs.as_small_int()? as f64, rhs.as_small_int()? as f64)))?;
    if y == 0.0 { None } else { Value::inline_float(x / y) }
}

#[inline(always)]
pub(crate) fn floor_div<'a>(lhs: Value<'a>, rhs: Value<'a>) -> Option<Value<'a>> {
    lhs.both_doubled(rhs).filter(|&(_, b)| b > 0).map(|(a, b)| Value::from_doubled(a.div_euclid(b) * 2))
}

#[inline(always)]
pub(crate) fn modulo<'a>(lhs: Value<'a>, rhs: Value<'a>) -> Option<Value<'a>> {
    lhs.both_doubled(rhs).filter(|&(_, b)| b > 0).map(|(a, b)| Value::from_doubled(a.rem_euclid(b)))
}

/// `rhs` is positive.
#[inline(always)]
pub(crate) fn floor_div_int(lhs: Value<'_>, rhs: i32) -> Option<Value<'_>> {
    if rhs & (rhs - 1) == 0 { shr_int(lhs, rhs.trailing_zeros() as i32) } else { floor_div(lhs, rhs.into()) }
}

/// `rhs` is positive.
#[inline(always)]
pub(crate) fn modulo_int(lhs: Value<'_>, rhs: i32) -> Option<Value<'_>> {
    if rhs & (rhs - 1) == 0 { and(lhs, (rhs - 1).into()) } else { modulo(lhs, rhs.into()) }
}

#[inline(always)]
pub(crate) fn and<'a>(lhs: Value<'a>, rhs: Value<'a>) -> Option<Value<'a>> {
    lhs.both_doubled(rhs).map(|(a, b)| Value::from_doubled(a & b))
}

#[inline(always)]
pub(crate) fn or<'a>(lhs: Value<'a>, rhs: Value<'a>) -> Option<Value<'a>> {
    lhs.both_doubled(rhs).map(|(a, b)| Value::from_doubled(a | b))
}

#[inline(always)]
pub(crate) fn xor<'a>(lhs: Value<'a>, rhs: Value<'a>) -> Option<Value<'a>> {
    lhs.both_doubled(rhs).map(|(a, b)| Value::from_doubled(a ^ b))
}

#[inline(always)]
fn shift_count(count: Value<'_>) -> Option<i32> {
    count.as_small_int().filter(|count| (0..64).contains(count)).map(|count| count as i32)
}

#[inline(always)]
pub(crate) fn shl<'a>(lhs: Value<'a>, rhs: Value<'a>) -> Option<Value<'a>> {
    shl_int(lhs, shift_count(rhs)?)
}

#[inline(always)]
pub(crate) fn shr<'a>(lhs: Value<'a>, rhs: Value<'a>) -> Option<Value<'a>> {
    shr_int(lhs, shift_count(rhs)?)
}

/// `count` is from 0 to 63.
#[inline(always)]
pub(crate) fn shl_int(lhs: Value<'_>, count: i32) -> Option<Value<'_>> {
    lhs.as_doubled().filter(|a| a << count >> count == *a).map(|a| Value::from_doubled(a << count))
}

/// `count` is from 0 to 63.
#[inline(always)]
pub(crate) fn shr_int(lhs: Value<'_>, count: i32) -> Option<Value<'_>> {
    lhs.as_doubled().map(|a| Value::from_doubled(a >> count & !1))
}

#[inline(always)]
pub(crate) fn unary(op: UnaryOp, operand: Value<'_>) -> Option<Value<'_>> {
    match (op, operand.as_doubled()) {
        (UnaryOp::Not, _) => operand.plain_truth().map(|truth| Value::from(!truth)),
        (UnaryOp::Minus, Some(a)) => a.checked_neg().map(Value::from_doubled),
        (UnaryOp::Minus, None) => Value::inline_float(-operand.as_inline_float()?),
        (UnaryOp::Invert, Some(a)) => Some(Value::from_doubled(a ^ !1)),
        _ => None,
    }
}

#[inline(always)]
pub(crate) fn equals<'a>(lhs: Value<'a>, rhs: Value<'a>) -> Option<bool> {
    if lhs.is(rhs) {
        Some(true)
    } else if let Some(rhs) = rhs.as_flat_string()
        && let Some(lhs) = lhs.as_flat_string()
    {
        lhs.equals(rhs)
    } else {
        (rhs.is_special() || lhs.both_doubled(rhs).is_some() || lhs.is_special()).then_some(false)
    }
}

#[inline(always)]
pub(crate) fn less<'a>(lhs: Value<'a>, rhs: Value<'a>) -> Option<bool> {
    if let Some((a, b)) = lhs.both_doubled(rhs) {
        return Some(a < b);
    }
    cold_path();
    // Rounding a large integer can make it equal to the float, but cannot take it past it.
    floats(lhs, rhs).and_then(|(x, y)| if x < y { Some(true) } else { (x > y).then_some(false) })
}

/// The order of two small integers, two short strings, or two numbers that are sure to differ.
#[inline(always)]
pub(crate) fn order<'a>(lhs: Value<'a>, rhs: Value<'a>) -> Option<Ordering> {
    if let Some((a, b)) = lhs.both_doubled(rhs) {
        Some(a.cmp(&b))
    } else if let Some(lhs) = lhs.as_flat_string() {
        lhs.order(rhs.as_flat_string()?)
    } else {
        less(lhs, rhs).map(|less| if less { Ordering::Less } else { Ordering::Greater })
    }
}

/// Whether `op`, which is `<`, `<=`, `>` or `>=`, holds of operands in this order.
#[inline(always)]
pub(crate) fn holds(op: CompareOp, order: Ordering) -> bool {
    // A `match` on outcomes would be an indirect jump.
    let less_equal_greater = match op {
        CompareOp::Lt => 0b100,
        CompareOp::Le => 0b110,
        CompareOp::Ge => 0b011,
        _ => 0b001,
    };
    less_equal_greater >> (1 - order as i8) & 1 != 0
}

/// `lhs op rhs`, for any operator but `in` and `not in`.
#[inline(always)]
pub(crate) fn compare<'a>(op: CompareOp, lhs: Value<'a>, rhs: Value<'a>) -> Option<bool> {
    if matches!(op, CompareOp::Eq | CompareOp::Ne) {
        equals(lhs, rhs).map(|equal| equal == (op == CompareOp::Eq))
    } else {
        order(lhs, rhs).map(|order| holds(op, order))
    }
}

/// The elements of a short tuple.
#[inline(always)]
pub(crate) fn short_tuple(value: Value<'_>) -> Option<&[Value<'_>]> {
    Some(value.as_tuple()?.items()).filter(|items| items.len() <= SHORT)
}

/// [`equals`] for two short tuples, or two short lists.
#[inline(always)]
pub(crate) fn equal_sequences<'a>(lhs: Value<'a>, rhs: Value<'a>) -> Option<bool> {
    let (a, b) = (lhs.peek_elements()?, rhs.peek_elements()?);
    if a.len() != b.len() || lhs.as_list().is_some() != rhs.as_list().is_some() {
        return Some(false);
    }
    for (a, b) in Some(a).filter(|a| a.len() <= SHORT)?.iter().zip(b) {
        if !equals(a.get(), b.get())? {
            return Some(false);
        }
    }
    Some(true)
}

/// `dict[key]`
#[inline(always)]
pub(crate) fn lookup<'a>(dict: Value<'a>, key: Value<'a>) -> Option<Value<'a>> {
    dict.as_dict()?.table().try_get(key)?
}

/// `item in container`, for a dict, a set, a range, or a short list or tuple.
#[inline(always)]
pub(crate) fn contains<'a>(container: Value<'a>, item: Value<'a>) -> Option<bool> {
    if let Some(table) = container.as_table() {
        return table.try_get(item).map(|found| found.is_some());
    }
    let Some(elements) = container.peek_elements() else {
        return Some(container.as_range()?.contains(item.as_small_int()?));
    };
    for element in Some(elements).filter(|elements| elements.len() <= SHORT)? {
        if equals(element.get(), item)? {
            return Some(true);
        }
    }
    Some(false)
}

/// The hash of a small integer, or of a string that has computed its own.
#[inline(always)]
pub(crate) fn hash(key: Value<'_>) -> Option<u32> {
    match key.as_doubled() {
        Some(doubled) => Some(super::hash::mix(doubled as u64)),
        None => key.as_flat_string()?.known_hash(),
    }
}

/// Counts a negative index from the end. One that is still negative becomes too large.
#[inline(always)]
fn position(index: i64, len: usize) -> usize {
    if index < 0 { len.wrapping_add(index as usize) } else { index as usize }
}

/// An element of a list, a tuple or a string.
#[inline(always)]
pub(crate) fn element(object: Value<'_>, index: i64) -> Option<Value<'_>> {
    if let Some(list) = object.as_list() {
        return list.get(index as usize).or_else(|| {
            cold_path();
            list.get(position(index, list.len()))
        });
    }
    cold_path();
    if let Some(tuple) = object.as_tuple() {
        tuple.items().get(position(index, tuple.items().len())).copied()
    } else {
        let text = object.as_string()?.as_bytes();
        text.get(position(index, text.len())).map(|&byte| Str::of_byte(byte).into())
    }
}

#[inline(always)]
pub(crate) fn set_index<'a>(object: Value<'a>, index: i64, value: Value<'a>) -> bool {
    object.as_list().is_some_and(|list| list.try_set(index as usize, value))
}

#[inline(always)]
pub(crate) fn len(value: Value<'_>) -> Option<Value<'_>> {
    value.object().filter(|object| Kind::is_collection(object.kind())).map(|object| Value::from_len(object.len()))
}
