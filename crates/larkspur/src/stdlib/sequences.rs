//! The built-in functions that go over iterables.

use std::cmp::Ordering;

use smallvec::SmallVec;

use larkspur_syntax::BinaryOp;

use crate::base::{Error, Result};
use crate::ops::iterate::{self, known_len};
use crate::runtime::{Context, List, Pairs, Tuple, Value};

/// Whether the truth of some element is `truth`.
pub(super) fn has_truth<'a>(cx: Context<'a>, iterable: Value<'a>, truth: bool) -> Result<bool> {
    if let Some(items) = iterable.as_items() {
        let found = items.iter().position(|item| item.truth() == truth);
        return cx.charge_bytes(found.unwrap_or(items.len()) * 8).map(|()| found.is_some());
    }
    let found = cx.iterate(iterable)?.find(|element| !element.as_ref().is_ok_and(|element| element.truth() != truth));
    Ok(found.transpose()?.is_some())
}

/// A list of the first `count` of `pairs`, or what stands in for one if a loop is about to unpack it.
#[inline(always)]
pub(super) fn list_of_pairs<'a>(
    cx: Context<'a>,
    count: usize,
    pairs: impl Iterator<Item = [Value<'a>; 2]>,
) -> Result<Value<'a>> {
    // Filling in `Pairs` cannot be interrupted.
    if count <= 1 << 24 && cx.caller_wants_pairs() {
        return cx.charge(count).and_then(|()| Pairs::new(cx, count, pairs)).map(Value::from);
    }
    List::of_pairs(cx, count, pairs).map(Value::from)
}

/// What stands in for `enumerate(iterable, start)` in a loop. It counts the steps that the list would.
fn numbering<'a>(cx: Context<'a>, iterable: Value<'a>, start: i32) -> Result<Pairs<'a>> {
    let sequence = if iterable.as_sequence().is_some() { iterable } else { cx.to_list(iterable)?.into() };
    cx.charge(sequence.collection_len().unwrap_or(0))?;
    Pairs::numbering(cx, sequence, start)
}

pub(super) fn enumerate<'a>(cx: Context<'a>, iterable: Value<'a>, start: Value<'a>) -> Result<Value<'a>> {
    if !start.is_int() {
        return Err(Error::wrong_type(start, "int").context("parameter start"));
    }
    if let Some(start) = start.as_small_int().and_then(|start| start.try_into().ok())
        && cx.caller_wants_pairs()
    {
        return numbering(cx, iterable, start).map(Value::from);
    }
    let items = cx.to_items(iterable)?;
    if let Some(start) = start.as_small_int().filter(|start| *start < 1 << 61) {
        return list_of_pairs(
            cx,
            items.len(),
            items.iter().zip(start..).map(|(&item, index)| [Value::from_doubled(index * 2), item]),
        );
    }
    let list = List::with_capacity(cx, items.len())?;
    for (index, &item) in items.iter().enumerate() {
        cx.charge(1)?;
        list.push(cx, cx.alloc((cx.binary(BinaryOp::Add, start, Value::from_len(index))?, item))?)?;
    }
    Ok(list.into())
}

pub(super) fn zip<'a>(cx: Context<'a>, iterables: &[Value<'a>]) -> Result<Value<'a>> {
    if let [first, second] = iterables
        && let (Some(first), Some(second)) = (first.as_items(), second.as_items())
    {
        return list_of_pairs(cx, first.len().min(second.len()), first.iter().zip(&*second).map(|(&a, &b)| [a, b]));
    }
    // Each column takes a cursor, and a place in the row.
    let _columns = cx.reserve(iterables.len() * 24)?;
    // Cursors, since nothing below runs Starlark, and one list may be more columns than it can have locks.
    let mut columns: SmallVec<[_; 4]> =
        iterables.iter().map(|&iterable| Ok((iterate::source_of(cx, iterable)?, 0))).collect::<Result<_>>()?;
    let rows = List::with_capacity(cx, iterables.iter().map(|&it| known_len(it).unwrap_or(0)).min().unwrap_or(0))?;
    let mut row = SmallVec::<[Value<'a>; 8]>::new();
    loop {
        row.clear();
        for element in columns.iter_mut().map_while(|(source, at)| iterate::next(cx, *source, at).transpose()) {
            row.push(element?);
        }
        cx.charge(row.len())?;
        if row.len() < columns.len().max(1) {
            return Ok(rows.into());
        }
        rows.push(cx, Tuple::new(cx, &row)?.into())?;
    }
}

pub(super) fn reversed<'a>(cx: Context<'a>, iterable: Value<'a>) -> Result<List<'a>> {
    let items = cx.to_items(iterable)?;
    List::of_exactly(cx, items.len(), items.iter().rev().copied())
}

/// A list of what `choose` makes of `function` and each element. Garbage from the calls is freed along the way.
#[inline(always)]
pub(super) fn collect<'a>(
    cx: Context<'a>,
    function: Value<'a>,
    iterable: Value<'a>,
    choose: impl for<'s> Fn(Context<'s>, Value<'s>, Value<'s>) -> Result<Option<Value<'s>>> + 'static,
) -> Result<List<'a>> {
    let list = List::with_capacity(cx, iterable.collection_len().unwrap_or(0))?;
    let [list, _] = cx.fold(iterable, [list.into(), function], move |cx, [list, function], element| {
        if let Some(chosen) = choose(cx, function, element)? {
            list.unpack::<List<'_>>(cx)?.push(cx, chosen)?;
        }
        Ok([list, function])
    })?;
    list.unpack(cx)
}

/// A list of what `function` returns for each element.
pub(super) fn map<'a>(cx: Context<'a>, function: Value<'a>, iterable: Value<'a>) -> Result<List<'a>> {
    collect(cx, function, iterable, |cx, function, element| cx.call(function, &[element]).map(Some))
}

/// The first element that nothing is `beyond`: `min` or `max`.
pub(super) fn extreme<'a>(
    cx: Context<'a>,
    args: &[Value<'a>],
    key: Option<Value<'a>>,
    beyond: Ordering,
) -> Result<Value<'a>> {
    let empty = || Error::new("the sequence is empty");
    if let Some(key) = key.filter(|_| !args.is_empty()) {
        let iterable = if let [iterable] = *args { iterable } else { Tuple::new(cx, args)?.into() };
        let [_, best, _] =
            cx.fold(iterable, [key, Value::UNBOUND, Value::NONE], move |cx, [key, best, rank], element| {
                let new = cx.call(key, &[element])?;
                Ok(if best.is_unbound() || cx.compare(new, rank)? == beyond {
                    [key, element, new]
                } else {
                    [key, best, rank]
                })
            })?;
        return best.bound().ok_or_else(empty);
    }
    let mut best = None;
    let mut consider = |element: Value<'a>| -> Result<()> {
        if best.map_or(Ok(beyond), |best| cx.compare(element, best))? == beyond {
            best = Some(element);
        }
        Ok(())
    };
    match *args {
        [] => return Err(Error::new("want at least one argument")),
        [iterable] => match iterable.as_items() {
            Some(items) => items.chunks(1024).try_for_each(|batch| {
                cx.charge(batch.len())?;
                batch.iter().try_for_each(|&item| consider(item))
            })?,
            None => cx.iterate(iterable)?.try_for_each(|element| consider(element?))?,
        },
        _ => {
            // An instruction may compare two in line, and that counts no step.
            cx.charge(if args.len() > 2 { args.len() } else { 0 })?;
            args.iter().try_for_each(|&item| consider(item))?;
        }
    }
    best.ok_or_else(empty)
}
