//! `for` loops. [`LoopState`] says what their three registers hold.

use std::hint::cold_path;

use super::collections::store_pair;
use crate::base::Result;
use crate::interp::call::call_intrinsic;
use crate::interp::machine::{EnterLoop, Quick, Register, Target, Turn};
use crate::ops::iterate;
use crate::runtime::{Context, Kind, LoopState, NativeFunction, Range, Table, Tuple, Value};

/// Starts a loop over a list, a tuple, a dict or a set.
#[inline(always)]
pub(crate) fn start_collection<'a>(state: &LoopState<'a>, end: Target<'a>) -> Option<EnterLoop<'a>> {
    let [source, ..] = state.get();
    let first = match source.object()?.kind() {
        Kind::List | Kind::Tuple | Kind::Pairs => 0,
        _ => source.as_table()?.first(),
    };
    state.start_over(source, first);
    Some(EnterLoop(end))
}

/// Starts a loop over a call of `range`, whose `count` arguments are in the state, without making the range.
#[inline(always)]
pub(crate) fn start_range_call<'a>(
    quick: Quick<'a>,
    count: usize,
    state: &LoopState<'a>,
    end: Target<'a>,
) -> Option<EnterLoop<'a>> {
    let [first, second, third] = quick.untraced().map(|()| state.get())?;
    let (start, stop) = if count == 1 { Value::ZERO.both_doubled(first) } else { first.both_doubled(second) }?;
    if count < 3 {
        state.start_counting(start, stop.max(start), 2);
    } else {
        cold_path();
        start_range(state, Range::new(start >> 1, stop >> 1, third.as_small_int()?)?)?;
    }
    Some(EnterLoop(end))
}

/// Starts a loop over `range`, if it can be counted in words.
#[inline(always)]
fn start_range(state: &LoopState<'_>, range: Range) -> Option<()> {
    let (start, stop, step) = range.bounds();
    // With these bounds, the element after the last fits a word too.
    let is_modest = |n: i64| n.unsigned_abs() < 1 << 61;
    (is_modest(start) && is_modest(stop) && is_modest(step))
        .then(|| state.start_counting(start * 2, range.at(range.len()) * 2, step * 2))
}

/// Calls `range` with the `count` arguments that are in the state.
#[inline(never)]
pub(crate) fn range_call<'a>(
    cx: Context<'a>,
    range: &NativeFunction,
    count: usize,
    state: &LoopState<'a>,
) -> Result<Value<'a>> {
    call_intrinsic(cx, range, &state.get()[..count])
}

/// Starts a loop over any source.
#[inline(always)]
pub(crate) fn start_any<'a>(state: &LoopState<'a>, source: Value<'a>, end: Target<'a>) -> EnterLoop<'a> {
    if source.as_range().and_then(|range| start_range(state, range)).is_none() {
        state.start_over(source, source.as_table().map_or(0, Table::first));
    }
    EnterLoop(end)
}

/// The index that the loop has reached in a source other than a counted range.
#[inline(always)]
fn index(state: &LoopState<'_>) -> usize {
    state.get()[1].bits() >> 1
}

/// Moves on by one index, if there is an element.
#[inline(always)]
fn take<T>(state: &LoopState<'_>, element: Option<T>) -> Option<T> {
    if element.is_none() {
        cold_path();
    }
    element.inspect(|_| state.move_to(state.get()[1].bits() as i64 + 2))
}

/// The next element of a counted range or a list, which is `None` at the end.
#[inline(always)]
fn of_range_or_list<'a>(state: &LoopState<'a>) -> Option<Option<Value<'a>>> {
    let [source, position, last] = state.get();
    let Some(step) = source.as_doubled() else { return Some(take(state, source.as_list()?.get(index(state)))) };
    if position.is(last) {
        cold_path();
        return Some(None);
    }
    state.move_to((position.bits() as i64).wrapping_add(step));
    Some(Some(position))
}

#[inline(always)]
fn turn<'a>(state: &'a LoopState<'a>, element: Option<Value<'a>>, dst: Register<'a>, body: Target<'a>) -> Turn<'a, 1> {
    element.map_or(Turn::Done(state), |element| Turn::Again(dst.store(element), body))
}

#[inline(always)]
pub(crate) fn next_of_range_or_list<'a>(
    state: &'a LoopState<'a>,
    dst: Register<'a>,
    body: Target<'a>,
) -> Option<Turn<'a, 1>> {
    Some(turn(state, of_range_or_list(state)?, dst, body))
}

/// Takes the next element of a tuple, a dict or a set.
#[inline(always)]
pub(crate) fn next_of_others<'a>(state: &'a LoopState<'a>, dst: Register<'a>, body: Target<'a>) -> Option<Turn<'a, 1>> {
    let [source, ..] = state.get();
    let element = match source.as_tuple() {
        Some(tuple) => take(state, tuple.items().get(index(state)).copied()),
        None => source.as_table()?.entry_from(index(state)).map(|(number, key, _)| {
            state.move_to((number as i64 + 1) * 2);
            key
        }),
    };
    Some(turn(state, element, dst, body))
}

/// Takes the next byte of a string.
#[inline(always)]
pub(crate) fn next_of_elements<'a>(
    state: &'a LoopState<'a>,
    dst: Register<'a>,
    body: Target<'a>,
) -> Option<Turn<'a, 1>> {
    let elements = state.get()[0].as_elements()?;
    let Some(&byte) = elements.text().get(index(state)) else { return Some(Turn::Done(state)) };
    if !byte.is_ascii() && !elements.is_bytewise() {
        return None;
    }
    Some(turn(state, take(state, Some(elements.kind().of_byte(byte))), dst, body))
}

/// The next element of any loop, which is `None` at the end. It runs no Starlark.
#[inline(never)]
fn of_any<'a>(cx: Context<'a>, state: &LoopState<'a>) -> Result<Option<Value<'a>>> {
    if let Some(element) = of_range_or_list(state) {
        return Ok(element);
    }
    let ([source, ..], mut index) = (state.get(), index(state));
    if let Some(pairs) = source.as_pairs() {
        return take(state, pairs.get(index)).map(|pair| Tuple::new(cx, &pair).map(Value::from)).transpose();
    }
    iterate::next(cx, source, &mut index).inspect(|_| state.move_to((index as i64).wrapping_mul(2)))
}

#[inline(always)]
pub(crate) fn next_of_any<'a>(
    cx: Context<'a>,
    state: &'a LoopState<'a>,
    dst: Register<'a>,
    body: Target<'a>,
) -> Result<Turn<'a, 1>> {
    Ok(turn(state, of_any(cx, state)?, dst, body))
}

/// Takes the next pair of a list of tuples, or of what stands in for one.
#[inline(always)]
pub(crate) fn quick_next_pair<'a>(
    state: &'a LoopState<'a>,
    outputs: [Register<'a>; 2],
    body: Target<'a>,
) -> Option<Turn<'a, 2>> {
    let [source, ..] = state.get();
    let pair = match source.as_pairs() {
        Some(pairs) => pairs.get(index(state)),
        None => match source.as_list()?.get(index(state)) {
            Some(element) => Some(iterate::as_pair(element)?),
            None => None,
        },
    };
    Some(take(state, pair).map_or(Turn::Done(state), |pair| Turn::Again(store_pair(outputs, pair), body)))
}

#[inline(always)]
pub(crate) fn next_pair<'a>(
    cx: Context<'a>,
    state: &'a LoopState<'a>,
    outputs: [Register<'a>; 2],
    body: Target<'a>,
) -> Result<Turn<'a, 2>> {
    let Some(element) = of_any(cx, state)? else { return Ok(Turn::Done(state)) };
    Ok(Turn::Again(store_pair(outputs, iterate::unpack_pair(cx, element)?), body))
}
