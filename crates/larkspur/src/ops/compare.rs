//! Equality and order.

use std::cmp::Ordering;

use larkspur_compile::CompareOp;

use crate::base::{Error, Result};
use crate::number::int;
use crate::runtime::{Context, Struct, Table, Typed, Value, all_equal};

/// This many elements are first compared as plain words, in one go, which passes quickly over identical ones.
const RUN: usize = 16;

impl<'a> Context<'a> {
    /// `lhs == rhs`
    #[inline(always)]
    pub fn equals(self, lhs: Value<'a>, rhs: Value<'a>) -> Result<bool> {
        lhs.quick_equals(rhs).map_or_else(|| equals_by_call(self, lhs, rhs), Ok)
    }

    /// How `lhs` is ordered against `rhs`. Fails if they have no order.
    #[inline(always)]
    pub fn compare(self, lhs: Value<'a>, rhs: Value<'a>) -> Result<Ordering> {
        lhs.quick_order(rhs).map_or_else(|| order(self, CompareOp::Lt, lhs, rhs), Ok)
    }
}

/// Whether `op`, which is `<`, `<=`, `>` or `>=`, holds of operands in this order.
#[inline(always)]
fn holds(op: CompareOp, order: Ordering) -> bool {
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
pub(crate) fn quick_test<'a>(op: CompareOp, lhs: Value<'a>, rhs: Value<'a>) -> Option<bool> {
    match op {
        CompareOp::Eq | CompareOp::Ne => lhs.quick_equals(rhs).map(|equal| equal == (op == CompareOp::Eq)),
        _ => lhs.quick_order(rhs).map(|order| holds(op, order)),
    }
}

/// `lhs op rhs`, for any operator but `in` and `not in`.
#[inline(always)]
pub(crate) fn test<'a>(cx: Context<'a>, op: CompareOp, lhs: Value<'a>, rhs: Value<'a>) -> Result<bool> {
    Ok(match op {
        CompareOp::Eq | CompareOp::Ne => equals(cx, lhs, rhs)? == (op == CompareOp::Eq),
        _ => holds(op, order(cx, op, lhs, rhs)?),
    })
}

#[inline(always)]
fn equals<'a>(cx: Context<'a>, lhs: Value<'a>, rhs: Value<'a>) -> Result<bool> {
    // Below this magnitude, no integer has been rounded.
    if let Some((x, y)) = lhs.quick_floats(rhs).filter(|(x, _)| x.abs() < 2f64.powi(53)) {
        Ok(x == y)
    } else if rhs.as_enum_member().is_some() {
        Ok(lhs.is(rhs))
    } else {
        lhs.quick_equals_sequence(rhs).map_or_else(|| equals_by_call(cx, lhs, rhs), Ok)
    }
}

#[inline(never)]
fn equals_by_call<'a>(cx: Context<'a>, lhs: Value<'a>, rhs: Value<'a>) -> Result<bool> {
    if let Some(a) = lhs.as_tuple()
        && let Some(b) = rhs.as_tuple()
    {
        return equal_slices(cx, a.items(), b.items());
    }
    equals_of_others(cx, lhs, rhs)
}

#[inline(never)]
fn equals_of_others<'a>(cx: Context<'a>, lhs: Value<'a>, rhs: Value<'a>) -> Result<bool> {
    if let Some(a) = lhs.as_list()
        && let Some(b) = rhs.as_list()
    {
        return if lhs.is(rhs) { Ok(true) } else { equal_slices(cx, &a.items(), &b.items()) };
    }
    if lhs.is_number() || rhs.is_number() {
        return Ok(order_of_numbers(cx, lhs, rhs)? == Some(Ordering::Equal));
    }
    match (lhs.typed(), rhs.typed()) {
        _ if lhs.is(rhs) => Ok(true),
        (Typed::String(a), Typed::String(b)) => cx.charge_bytes(a.len().min(b.len())).map(|()| a == b),
        (Typed::Bytes(a), Typed::Bytes(b)) => {
            cx.charge_bytes(a.as_slice().len()).map(|()| a.as_slice() == b.as_slice())
        }
        (Typed::Dict(a), Typed::Dict(b)) => equal_tables(cx, a.table(), b.table()),
        (Typed::Set(a), Typed::Set(b)) => equal_tables(cx, a.table(), b.table()),
        (Typed::Range(a), Typed::Range(b)) => Ok(a == b),
        (Typed::Struct(a), Typed::Struct(b)) => {
            Ok(have_equal_names(cx, a, b)? && equal_slices(cx, a.values(), b.values())?)
        }
        (Typed::Record(a), Typed::Record(b)) => {
            let (a, b) = (a.as_fields(), b.as_fields());
            Ok(a.shape().id() == b.shape().id() && equal_slices(cx, a.values(), b.values())?)
        }
        (Typed::Type(a), Typed::Type(b)) => cx.charge(a.size().min(b.size())).map(|()| a == b),
        (Typed::Host(a), Typed::Host(b)) => cx.charge(1).and_then(|()| a.ask(cx, |data| data.equals(cx, a, b))),
        _ => match lhs.as_elements().zip(rhs.as_elements()) {
            Some((a, b)) => Ok(a.kind() == b.kind() && cx.equals(a.source(), b.source())?),
            None => Ok(false),
        },
    }
}

fn have_equal_names<'a>(cx: Context<'a>, lhs: Struct<'a>, rhs: Struct<'a>) -> Result<bool> {
    let (a, b) = (lhs.shape().names(), rhs.shape().names());
    if std::ptr::eq(a, b) || a.len() != b.len() {
        return Ok(a.len() == b.len());
    }
    cx.charge(a.len())?;
    all_equal(a.iter().zip(b).map(|(&a, &b)| (a.into(), b.into())), |a, b| cx.equals(a, b))
}

#[inline(always)]
fn equal_elements<'a>(cx: Context<'a>, lhs: Value<'a>, rhs: Value<'a>) -> Result<bool> {
    lhs.quick_equals(rhs).map_or_else(|| equal_nested(cx, lhs, rhs), Ok)
}

#[inline(never)]
fn equal_nested<'a>(cx: Context<'a>, lhs: Value<'a>, rhs: Value<'a>) -> Result<bool> {
    cx.nested(|| equals_by_call(cx, lhs, rhs))
}

#[inline(always)]
fn equal_slices<'a>(cx: Context<'a>, lhs: &[Value<'a>], rhs: &[Value<'a>]) -> Result<bool> {
    if lhs.len() != rhs.len() {
        return Ok(false);
    }
    if lhs.len() < RUN { equal_runs(cx, lhs, rhs) } else { equal_long_slices(cx, lhs, rhs) }
}

#[inline(always)]
fn equal_runs<'a>(cx: Context<'a>, lhs: &[Value<'a>], rhs: &[Value<'a>]) -> Result<bool> {
    cx.charge(lhs.len())?;
    all_equal(lhs.iter().copied().zip(rhs.iter().copied()), |a, b| equal_elements(cx, a, b))
}

#[inline(never)]
fn equal_long_slices<'a>(cx: Context<'a>, lhs: &[Value<'a>], rhs: &[Value<'a>]) -> Result<bool> {
    let ((lhs, lhs_rest), (rhs, rhs_rest)) = (lhs.as_chunks::<RUN>(), rhs.as_chunks::<RUN>());
    for (lhs, rhs) in lhs.iter().zip(rhs) {
        cx.charge_bytes(size_of_val(lhs))?;
        let differences = lhs.iter().zip(rhs).fold(0, |bits, (a, b)| bits | a.bits() ^ b.bits());
        if differences != 0 && !equal_runs(cx, lhs, rhs)? {
            return Ok(false);
        }
    }
    equal_runs(cx, lhs_rest, rhs_rest)
}

fn equal_tables<'a>(cx: Context<'a>, lhs: Table<'a>, rhs: Table<'a>) -> Result<bool> {
    if lhs.len() != rhs.len() {
        return Ok(false);
    }
    cx.nested(|| {
        for (number, (key, value)) in lhs.iter().enumerate() {
            cx.charge(1)?;
            // Equal tables are often in the same order.
            let other = match rhs.value_at(number, key.value) {
                None => rhs.find_with(key, |a, b| cx.equals(a, b))?.map(|(_, other)| other),
                other => other,
            };
            if !other.map_or(Ok(false), |other| cx.equals(value, other))? {
                return Ok(false);
            }
        }
        Ok(true)
    })
}

#[inline]
fn order_of_numbers<'a>(cx: Context<'a>, lhs: Value<'a>, rhs: Value<'a>) -> Result<Option<Ordering>> {
    let limbs = [lhs, rhs].map(int::limb_count);
    if lhs.is_int() && rhs.is_int() {
        // Integers of different lengths are ordered at once.
        return cx.charge_bytes(8 * limbs[0].min(limbs[1])).map(|()| Some(int::compare(lhs, rhs)));
    }
    cx.charge_bytes(8 * limbs[0].max(limbs[1]))?;
    Ok(match (lhs.as_float(), rhs.as_float()) {
        (Some(x), Some(y)) => Some(x.partial_cmp(&y).unwrap_or_else(|| x.is_nan().cmp(&y.is_nan()))),
        (None, Some(y)) => lhs.is_int().then(|| int::compare_with_float(lhs, y)),
        (Some(x), None) => rhs.is_int().then(|| int::compare_with_float(rhs, x).reverse()),
        (None, None) => None,
    })
}

/// How `lhs` is ordered against `rhs`. `op` is for the error if they have no order.
#[inline(never)]
pub(crate) fn order<'a>(cx: Context<'a>, op: CompareOp, lhs: Value<'a>, rhs: Value<'a>) -> Result<Ordering> {
    if let Some(a) = lhs.as_tuple()
        && let Some(b) = rhs.as_tuple()
    {
        return order_of_slices(cx, op, a.items(), b.items());
    }
    partial_order(cx, op, lhs, rhs)?.ok_or_else(|| Error::unsupported(lhs, op.symbol(), rhs))
}

fn order_of_text(cx: Context<'_>, lhs: &[u8], rhs: &[u8]) -> Result<Ordering> {
    cx.charge_bytes(lhs.len().min(rhs.len())).map(|()| lhs.cmp(rhs))
}

#[inline(always)]
fn partial_order<'a>(cx: Context<'a>, op: CompareOp, lhs: Value<'a>, rhs: Value<'a>) -> Result<Option<Ordering>> {
    if let Some(order) = lhs.quick_order(rhs) {
        Ok(Some(order))
    } else if let Some(a) = lhs.as_tuple()
        && let Some(b) = rhs.as_tuple()
    {
        order_of_nested(cx, op, a.items(), b.items()).map(Some)
    } else {
        order_of_others(cx, op, lhs, rhs)
    }
}

#[inline(never)]
fn order_of_nested<'a>(cx: Context<'a>, op: CompareOp, lhs: &[Value<'a>], rhs: &[Value<'a>]) -> Result<Ordering> {
    cx.nested(|| order_of_slices(cx, op, lhs, rhs))
}

#[inline(never)]
fn order_of_others<'a>(cx: Context<'a>, op: CompareOp, lhs: Value<'a>, rhs: Value<'a>) -> Result<Option<Ordering>> {
    if lhs.is_number() {
        return order_of_numbers(cx, lhs, rhs);
    }
    match (lhs.typed(), rhs.typed()) {
        (Typed::List(a), Typed::List(b)) => order_of_nested(cx, op, &a.items(), &b.items()).map(Some),
        (Typed::String(a), Typed::String(b)) => order_of_text(cx, a.as_bytes(), b.as_bytes()).map(Some),
        (Typed::Bool(a), Typed::Bool(b)) => Ok(Some(a.cmp(&b))),
        (Typed::Bytes(a), Typed::Bytes(b)) => order_of_text(cx, a.as_slice(), b.as_slice()).map(Some),
        (Typed::Struct(a), Typed::Struct(b)) if cx.dialect().buck && have_equal_names(cx, a, b)? => {
            order_of_nested(cx, op, a.values(), b.values()).map(Some)
        }
        (Typed::Host(a), Typed::Host(b)) => a.ask(cx, |data| data.compare(cx, a, b)),
        _ => Ok(None),
    }
}

/// The order of the first elements that differ. Equal ones are passed over, even if their type has no order.
#[inline(always)]
fn order_of_slices<'a>(cx: Context<'a>, op: CompareOp, lhs: &[Value<'a>], rhs: &[Value<'a>]) -> Result<Ordering> {
    for (&a, &b) in lhs.iter().zip(rhs) {
        cx.charge(1)?;
        match if a.is(b) { Some(Ordering::Equal) } else { partial_order(cx, op, a, b)? } {
            Some(Ordering::Equal) => {}
            Some(order) => return Ok(order),
            None if equals_by_call(cx, a, b)? => {}
            None => return Err(Error::unsupported(a, op.symbol(), b)),
        }
    }
    Ok(lhs.len().cmp(&rhs.len()))
}
