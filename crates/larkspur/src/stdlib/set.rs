//! The methods of sets.

use larkspur_syntax::BinaryOp::{self, And, Or, Sub, Xor};

use crate::base::{Error, Result};
use crate::methods;
use crate::ops::sets;
use crate::runtime::{Context, Methods, Set, Tuple, Value};
use crate::text::brief;

pub(super) fn methods() -> &'static Methods {
    methods! { "set";
        fn add(cx, this: Set, x: Value, /) { this.insert(cx, x).map(drop) }
        fn clear(cx, this: Set) { this.clear(cx) }
        fn difference(cx, this: Set, *others) { combine(cx, Sub, this, others) }
        fn difference_update(cx, this: Set, *others) { update(cx, Sub, this, others) }
        fn discard(cx, this: Set, x: Value, /) { this.remove(cx, x).map(drop) }
        fn intersection(cx, this: Set, *others) { combine(cx, And, this, others) }
        fn intersection_update(cx, this: Set, *others) { update(cx, And, this, others) }
        fn isdisjoint(cx, this: Set, x: Value, /) {
            let other = sets::coerce(cx, x)?;
            if this.len() < other.len() { has_none(cx, this, other, true) } else { has_none(cx, other, this, true) }
        }
        fn issubset(cx, this: Set, x: Value, /) { has_none(cx, this, sets::coerce(cx, x)?, false) }
        fn issuperset(cx, this: Set, x: Value, /) { has_none(cx, sets::coerce(cx, x)?, this, false) }
        fn pop(cx, this: Set) {
            let table = this.table();
            let element = if cx.dialect().buck { table.remove_last(cx)? } else { table.remove_first(cx)?.map(|it| it.0) };
            element.ok_or_else(|| Error::new("the set is empty"))
        }
        fn remove(cx, this: Set, x: Value, /) {
            if this.remove(cx, x)? { Ok(()) } else { Err(Error::new(format!("{} is not in the set", brief(cx, x)))) }
        }
        fn symmetric_difference(cx, this: Set, x: Value, /) { combine(cx, Xor, this, &[x]) }
        fn symmetric_difference_update(cx, this: Set, x: Value, /) { update(cx, Xor, this, &[x]) }
        fn union(cx, this: Set, *others) { combine(cx, Or, this, others) }
        fn update(cx, this: Set, *others) { update(cx, Or, this, others) }
    }
}

fn combine<'a>(cx: Context<'a>, op: BinaryOp, set: Set<'a>, others: &[Value<'a>]) -> Result<Set<'a>> {
    let Some((&first, rest)) = others.split_first() else { return set.copy(cx, 0) };
    if op == Or && first.as_set().is_none() {
        let union = set.copy(cx, 0)?;
        return update_with_each(cx, op, union, others).map(|()| union);
    }
    let result = sets::combine(cx, op, set, sets::coerce(cx, first)?)?;
    update_with_each(cx, op, result, rest).map(|()| result)
}

/// `set op= other` for each of `others`. If it fails, the set is as it was.
fn update<'a>(cx: Context<'a>, op: BinaryOp, set: Set<'a>, others: &[Value<'a>]) -> Result<()> {
    set.table().check_mutable(cx, "update")?;
    match (op, others) {
        (Or, _) => set.table().add_all_or_none(cx, || update_with_each(cx, op, set, others)),
        (Sub, [_, _, ..]) => sets::update(cx, op, set, combine(cx, Or, Set::with_capacity(cx, 0)?, others)?),
        (And, [_, _, ..]) => sets::update(cx, op, set, combine(cx, op, set, others)?),
        _ => update_with_each(cx, op, set, others),
    }
}

fn update_with_each<'a>(cx: Context<'a>, op: BinaryOp, set: Set<'a>, others: &[Value<'a>]) -> Result<()> {
    match *others {
        [] => Ok(()),
        [other] => update_with(cx, op, set, other),
        // Each may be made into a set, which is garbage before the next.
        _ => {
            let others = Tuple::new(cx, others)?.into();
            cx.fold(others, [set.into()], move |cx, [set], other| {
                update_with(cx, op, set.unpack(cx)?, other).map(|()| [set])
            })
            .map(drop)
        }
    }
}

fn update_with<'a>(cx: Context<'a>, op: BinaryOp, set: Set<'a>, other: Value<'a>) -> Result<()> {
    match other.as_set() {
        None if op == Or => cx.iterate(other)?.try_for_each(|element| set.insert(cx, element?).map(drop)),
        _ => sets::update(cx, op, set, sets::coerce(cx, other)?),
    }
}

/// Whether `set` has no element whose presence in `other` is as `present` says.
fn has_none<'a>(cx: Context<'a>, set: Set<'a>, other: Set<'a>, present: bool) -> Result<bool> {
    let mut none = true;
    sets::filter(cx, set, other, present, |_| {
        none = false;
        Ok(false)
    })?;
    Ok(none)
}
