//! Union (`|`), intersection (`&`), difference (`-`) and symmetric difference (`^`).

use larkspur_compile::BinaryOp;

use crate::base::Result;
use crate::runtime::{Context, Key, Set, Value};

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

/// Whether `set` is so much the smaller that an operation should go over it, and not over `other`.
fn is_far_smaller(set: Set<'_>, other: Set<'_>) -> bool {
    set.len() < other.len() / 8
}

/// `lhs & rhs`, in the order of `lhs` but without going over it.
fn pick_from<'a>(cx: Context<'a>, lhs: Set<'a>, rhs: Set<'a>) -> Result<Set<'a>> {
    // A host's comparison must not renumber the entries.
    let (table, _lock) = (lhs.table(), Value::from(lhs).lock());
    let mut found = cx.vec_with_capacity(rhs.len())?;
    for (key, _) in rhs.table().iter() {
        cx.charge(1)?;
        let entry = table.find(cx, key)?.and_then(|(number, _)| table.entry_from(number));
        found.extend(entry.map(|(number, value, _)| (number, Key { value, ..key })));
    }
    cx.sort_by(&mut found, 1 << 20, |a, b| a.0.cmp(&b.0))?;
    found.dedup_by_key(|&mut (number, _)| number);
    let result = Set::with_capacity(cx, found.len())?;
    found.into_iter().try_for_each(|(_, key)| result.table().insert_new(cx, key, Value::NONE)).map(|()| result)
}

/// `lhs op rhs`
pub(crate) fn combine<'a>(cx: Context<'a>, op: BinaryOp, lhs: Set<'a>, rhs: Set<'a>) -> Result<Set<'a>> {
    if op == BinaryOp::Or {
        let union = lhs.copy(cx, rhs.len())?;
        return add_filtered(cx, union, rhs, union, false).map(|()| union);
    }
    if op == BinaryOp::And && is_far_smaller(rhs, lhs) {
        return pick_from(cx, lhs, rhs);
    }
    let likely = if op == BinaryOp::And { lhs.len().min(rhs.len()) } else { lhs.len().saturating_sub(rhs.len()) };
    let result = Set::with_capacity(cx, likely)?;
    add_filtered(cx, result, lhs, rhs, op == BinaryOp::And)?;
    if op == BinaryOp::Xor {
        add_filtered(cx, result, rhs, lhs, false)?;
    }
    Ok(result)
}

/// `lhs op= rhs`. If it fails, `lhs` is as it was.
pub(crate) fn update<'a>(cx: Context<'a>, op: BinaryOp, lhs: Set<'a>, rhs: Set<'a>) -> Result<()> {
    let table = lhs.table();
    table.check_mutable(cx, "update")?;
    if Value::from(lhs).is(rhs.into()) {
        return if matches!(op, BinaryOp::Or | BinaryOp::And) { Ok(()) } else { lhs.clear(cx) };
    }
    if op == BinaryOp::Or {
        return table.add_all_or_none(cx, || add_filtered(cx, lhs, rhs, lhs, false));
    }
    // Removing cannot be undone, so all that can fail comes first. `doomed` has the very words of `lhs`.
    let doomed = combine(cx, if op == BinaryOp::And { BinaryOp::Sub } else { BinaryOp::And }, lhs, rhs)?;
    if op == BinaryOp::Xor {
        table.add_all_or_none(cx, || add_filtered(cx, lhs, rhs, doomed, false))?;
    }
    let mut numbers = doomed.table().iter().filter_map(|(key, _)| table.number_of_word(key));
    numbers.try_for_each(|number| table.remove_entry(cx, number)).map(|()| table.close_gaps(cx))
}
