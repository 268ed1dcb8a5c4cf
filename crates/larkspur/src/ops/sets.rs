//! Union (`|`), intersection (`&`), difference (`-`) and symmetric difference (`^`).

use larkspur_compile::BinaryOp;

use crate::value::Key;
use crate::{Context, Result, Set, Value};

/// A new set of the elements of an iterable.
pub(crate) fn collect<'a>(cx: Context<'a>, iterable: Value<'a>) -> Result<Set<'a>> {
    if let Some(set) = iterable.as_set() {
        return set.copy(cx, 0);
    }
    let mut elements = cx.iterate(iterable)?;
    // Many elements may be few different ones.
    let set = Set::with_capacity(cx, elements.size_hint().0.min(1 << 12))?;
    elements.try_for_each(|element| set.insert(cx, element?).map(drop)).map(|()| set)
}

/// The iterable itself if it is a set, or else a set of its elements.
pub(crate) fn coerce<'a>(cx: Context<'a>, iterable: Value<'a>) -> Result<Set<'a>> {
    iterable.as_set().map_or_else(|| collect(cx, iterable), Ok)
}

/// Calls `visit` with each element of `set` whose presence in `other` is as `present` says.
#[inline(always)]
pub(crate) fn filter<'a>(
    cx: Context<'a>,
    set: Set<'a>,
    other: Set<'a>,
    present: bool,
    mut visit: impl FnMut(Key<'a>) -> Result<bool>,
) -> Result<()> {
    for (key, _) in set.table().iter() {
        cx.charge(1)?;
        if other.table().find(cx, key)?.is_some() == present && !visit(key)? {
            break;
        }
    }
    Ok(())
}

/// Adds to `into`, which has none of them, the elements that [`filter`] picks.
fn add_filtered<'a>(cx: Context<'a>, into: Set<'a>, set: Set<'a>, other: Set<'a>, present: bool) -> Result<()> {
    filter(cx, set, other, present, |key| into.table().insert_new(cx, key, Value::NONE).map(|()| true))
}

/// `lhs op rhs`
pub(crate) fn combine<'a>(cx: Context<'a>, op: BinaryOp, lhs: Set<'a>, rhs: Set<'a>) -> Result<Set<'a>> {
    if op == BinaryOp::Or {
        let union = lhs.copy(cx, rhs.len())?;
        return update(cx, op, union, rhs).map(|()| union);
    }
    let likely = if op == BinaryOp::And { lhs.len().min(rhs.len()) } else { lhs.len().saturating_sub(rhs.len()) };
    let result = Set::with_capacity(cx, likely)?;
    add_filtered(cx, result, lhs, rhs, op == BinaryOp::And)?;
    if op == BinaryOp::Xor {
        add_filtered(cx, result, rhs, lhs, false)?;
    }
    Ok(result)
}

/// `lhs op= rhs`
pub(crate) fn update<'a>(cx: Context<'a>, op: BinaryOp, lhs: Set<'a>, rhs: Set<'a>) -> Result<()> {
    let table = lhs.table();
    table.check_mutable(cx, "update")?;
    if Value::from(lhs).is(rhs.into()) {
        return if matches!(op, BinaryOp::Or | BinaryOp::And) { Ok(()) } else { lhs.clear(cx) };
    }
    if op == BinaryOp::And {
        return update(cx, BinaryOp::Sub, lhs, combine(cx, BinaryOp::Sub, lhs, rhs)?);
    }
    for (key, _) in rhs.table().iter() {
        cx.charge(1)?;
        if op == BinaryOp::Or || (table.remove(cx, key)?.is_none() && op == BinaryOp::Xor) {
            table.insert(cx, key, Value::NONE)?;
        }
    }
    Ok(())
}
