//! Indexing, slicing and `len`.

use super::iterate::{self, known_len};
use super::types::evaluate;
use crate::base::{Error, Filler, Result};
use crate::runtime::{Bytes, Context, Dict, Flat, List, Nursery, Range, Slice, Str, Tuple, Typed, Value};
use crate::text;

impl<'a> Context<'a> {
    /// `object[key]`
    pub fn index(self, object: Value<'a>, key: Value<'a>) -> Result<Value<'a>> {
        get(self, object, key)
    }

    /// `object[key] = value`
    pub fn set_index(self, object: Value<'a>, key: Value<'a>, value: Value<'a>) -> Result<()> {
        set(self, object, key, value)
    }

    /// `object[start:stop:step]`
    pub fn slice(self, object: Value<'a>, Slice { start, stop, step }: Slice<'a>) -> Result<Value<'a>> {
        slice(self, object, start, stop, step)
    }

    /// `len(value)`
    pub fn len(self, value: Value<'a>) -> Result<usize> {
        let len = match value.as_host() {
            Some(host) => host.ask(self, |data| data.length(self, host))?,
            None => known_len(value),
        };
        len.ok_or_else(|| Error::new(format!("{} has no length", value.type_name())))
    }
}

/// The value of an integer. A huge one is cut down to a bound that is still beyond every length.
#[inline]
pub(crate) fn clamped(value: Value<'_>) -> Option<i128> {
    const FAR: i128 = 1 << 100;
    let huge = || value.as_big_int().map(|big| if big.is_negative() { -FAR } else { FAR });
    value.as_i128().map(|n| n.clamp(-FAR, FAR)).or_else(huge)
}

/// The position that `index` names in `sequence`, which has `len` elements.
pub(crate) fn position<'a>(cx: Context<'a>, sequence: Value<'a>, len: usize, index: Value<'a>) -> Result<usize> {
    let at = clamped(index)
        .ok_or_else(|| Error::wrong_type(index, "int").context(format_args!("{} index", sequence.type_name())))?;
    let at = usize::try_from(if at < 0 { at + len as i128 } else { at }).ok().filter(|&at| at < len);
    at.ok_or_else(|| Error::out_of_range(text::brief(cx, index), sequence, len))
}

/// A bound of a slice of `len` elements, counted from the start and kept from `min` to `max`.
#[inline(always)]
fn bound(value: Value<'_>, len: usize, default: i128, (min, max): (i128, i128)) -> Result<i128> {
    if value.is_none() {
        return Ok(default);
    }
    let at = value.as_small_int().map(i128::from).or_else(|| clamped(value)).ok_or_else(|| bad_bound(value))?;
    Ok((if at < 0 { at + len as i128 } else { at }).max(min).min(max))
}

#[cold]
fn bad_bound(value: Value<'_>) -> Error {
    Error::wrong_type(value, "int or None").context("slice index")
}

/// Where a bound falls among `len` elements, if it is a small integer or `None`, which stands for `default`.
#[inline(always)]
fn near_bound(value: Value<'_>, len: usize, default: usize) -> Option<usize> {
    match value.as_small_int() {
        Some(at @ 0..) => Some(len.min(at as usize)),
        Some(at) => Some(len.saturating_add_signed(at as isize)),
        None => value.is_none().then_some(default),
    }
}

/// The part of `len` elements that the `start` and `end` arguments of a method name. It may run backward.
#[inline(always)]
pub(crate) fn span<'a>(len: usize, start: Value<'a>, end: Value<'a>) -> Result<std::ops::Range<usize>> {
    match near_bound(start, len, 0).zip(near_bound(end, len, len)) {
        Some((start, end)) => Ok(start..end),
        None => far_span(len, start, end),
    }
}

/// `text[start:stop]`, if that is short and the nursery has room.
#[inline(always)]
pub(crate) fn short_substring<'a>(
    nursery: Nursery<'a>,
    text: Flat<'a>,
    [start, stop, step]: [Value<'a>; 3],
) -> Option<Str<'a>> {
    let (bytes, len) = step.is_none().then(|| (text.padded(), text.padded().len()))?;
    let part = bytes.span(near_bound(start, len, 0)?..near_bound(stop, len, len)?);
    if part.len() == len { Some(text.into()) } else { Str::try_of_padded(nursery, part) }
}

#[cold]
fn far_span<'a>(len: usize, start: Value<'a>, end: Value<'a>) -> Result<std::ops::Range<usize>> {
    let place = |value, default| bound(value, len, default, (0, len as i128)).map(|at| at as usize);
    Ok(place(start, 0)?..place(end, len as i128)?)
}

/// An element of a list, a tuple or a string.
#[inline(always)]
pub(crate) fn quick_element(object: Value<'_>, index: i64) -> Option<Value<'_>> {
    // A negative index that is still negative, once counted from the end, becomes too large.
    let position = |len: usize| if index < 0 { len.wrapping_add(index as usize) } else { index as usize };
    if let Some(list) = object.as_list() {
        return list.get(index as usize).or_else(|| {
            std::hint::cold_path();
            list.get(position(list.len()))
        });
    }
    if let Some(tuple) = object.as_tuple() {
        tuple.items().get(position(tuple.items().len())).copied()
    } else {
        let text = object.as_string()?.as_bytes();
        text.get(position(text.len())).map(|&byte| Str::of_byte(byte).into())
    }
}

/// `object[key]`
#[inline(never)]
pub(crate) fn get<'a>(cx: Context<'a>, object: Value<'a>, key: Value<'a>) -> Result<Value<'a>> {
    match object.as_dict() {
        Some(dict) => dict.get(cx, key)?.ok_or_else(|| dict.missing_key(cx, key)),
        None => get_from_others(cx, object, key),
    }
}

#[inline(never)]
fn get_from_others<'a>(cx: Context<'a>, object: Value<'a>, key: Value<'a>) -> Result<Value<'a>> {
    if let Some(range) = object.as_range()
        && let Some(at) = key.as_small_int().and_then(|at| usize::try_from(at).ok()).filter(|&at| at < range.len())
    {
        return Value::i128_in(cx, range.at(at).into());
    }
    let at = || position(cx, object, known_len(object).unwrap_or(0), key);
    let element = match object.typed() {
        Typed::List(_) | Typed::Tuple(_) | Typed::String(_) => quick_element(object, at()? as i64),
        Typed::Bytes(bytes) => Some(i32::from(bytes.as_slice()[at()?]).into()),
        Typed::Range(range) => Some(Value::i128_in(cx, range.at(at()?).into())?),
        Typed::Elements if known_len(object).is_some() => iterate::next(cx, object, &mut at()?)?,
        Typed::Host(host) => host.ask(cx, |data| data.index(cx, host, key))?,
        Typed::Function | Typed::Type(_) => evaluate::subscript(cx, object, key)?,
        _ => None,
    };
    element.ok_or_else(|| Error::new(format!("{} cannot be indexed", object.type_name())))
}

/// `object[key] = value`
#[inline(never)]
pub(crate) fn set<'a>(cx: Context<'a>, object: Value<'a>, key: Value<'a>, value: Value<'a>) -> Result<()> {
    match object.as_dict() {
        Some(dict) => dict.insert(cx, key, value).map(drop),
        None => set_in_others(cx, object, key, value),
    }
}

#[inline(never)]
fn set_in_others<'a>(cx: Context<'a>, object: Value<'a>, key: Value<'a>, value: Value<'a>) -> Result<()> {
    let done = match object.typed() {
        Typed::List(list) => Some(list.set(cx, position(cx, object, list.len(), key)?, value)?),
        Typed::Host(host) => host.ask(cx, |data| data.set_index(cx, host, key, value))?,
        _ => None,
    };
    done.ok_or_else(|| Error::new(format!("cannot assign to an element of a {}", object.type_name())))
}

/// Adds an entry of a dict literal.
#[inline(never)]
pub(crate) fn insert_new<'a>(cx: Context<'a>, dict: Dict<'a>, key: Value<'a>, value: Value<'a>) -> Result<()> {
    match dict.insert(cx, key, value)? {
        Some(_) => Err(Error::new(format!("duplicate key {} in dict literal", text::brief(cx, key)))),
        None => Ok(()),
    }
}

/// `object[start:stop:step]`
#[inline(never)]
pub(crate) fn slice<'a>(
    cx: Context<'a>,
    object: Value<'a>,
    start: Value<'a>,
    stop: Value<'a>,
    step: Value<'a>,
) -> Result<Value<'a>> {
    if step.is_none() {
        if let Some(text) = object.as_string() {
            return text.substring(cx, text.padded().span(span(text.len(), start, stop)?)).map(Value::from);
        }
        if let Some(list) = object.as_list() {
            let items = list.items();
            let part = items.get(span(items.len(), start, stop)?).unwrap_or_default();
            return List::concat(cx, part, &[]).map(Value::from);
        }
        if let Some(range) = object.as_range().filter(|range| range.bounds().2 == 1 && range.is_small()) {
            let part = span(range.len(), start, stop)?;
            if let Some(part) = Range::new(range.at(part.start), range.at(part.end), 1).filter(|_| !part.is_empty()) {
                return part.allocate(cx);
            }
        }
    }
    strided_slice(cx, object, start, stop, step)
}

#[inline(never)]
fn strided_slice<'a>(
    cx: Context<'a>,
    object: Value<'a>,
    start: Value<'a>,
    stop: Value<'a>,
    step: Value<'a>,
) -> Result<Value<'a>> {
    if let Some(host) = object.as_host()
        && let Some(part) = host.ask(cx, |data| data.slice(cx, host, Slice { start, stop, step }))?
    {
        return Ok(part);
    }
    let object = if iterate::is_list_like(object) { cx.to_list(object)?.into() } else { object };
    let sliceable = object.as_table().is_none() && object.as_elements().is_none();
    let len = known_len(object)
        .filter(|_| sliceable)
        .ok_or_else(|| Error::new(format!("{} cannot be sliced", object.type_name())))?;
    let stride @ Stride { first, end, step, count } = Stride::new(Slice { start, stop, step }, len)?;
    let at = |index| stride.at(index);
    let fill = |text: &'a [u8]| {
        move |to: &mut Filler<u8>| cx.in_batches(count, |batch| batch.for_each(|index| to.push(&[text[at(index)]])))
    };
    Ok(match object.typed() {
        Typed::String(text) => Str::build(cx, count, fill(text.as_bytes()))?.into(),
        Typed::Bytes(bytes) => Bytes::build(cx, count, fill(bytes.as_slice()))?.into(),
        Typed::Tuple(tuple) => Tuple::of_exactly(cx, count, (0..count).map(|index| tuple.items()[at(index)]))?.into(),
        Typed::Range(range) => slice_of_range(range, first, end, step, count)?.allocate(cx)?,
        _ => {
            let items = cx.to_items(object)?;
            if step == -1 && count != 0 {
                List::of_exactly(cx, count, items[at(count - 1)..][..count].iter().rev().copied())?.into()
            } else {
                List::of_exactly(cx, count, (0..count).map(|index| items[at(index)]))?.into()
            }
        }
    })
}

impl Slice<'_> {
    /// The positions that the slice takes from a sequence of `len` elements, in order.
    ///
    /// Fails if a bound is neither an int nor `None`, or the step is 0.
    pub fn positions(self, len: usize) -> Result<impl ExactSizeIterator<Item = usize> + DoubleEndedIterator + use<>> {
        Stride::new(self, len).map(|stride| (0..stride.count).map(move |index| stride.at(index)))
    }
}

/// A slice of a sequence whose length is known: `count` positions, from `first` up to `end`, `step` apart.
#[derive(Clone, Copy)]
struct Stride {
    first: i128,
    end: i128,
    step: i128,
    count: usize,
}

impl Stride {
    #[inline]
    fn new(Slice { start, stop, step }: Slice<'_>, len: usize) -> Result<Self> {
        let step = if step.is_none() { 1 } else { clamped(step).ok_or_else(|| bad_bound(step))? };
        let (low, high) = match step.signum() {
            0 => return Err(Error::new("slice step cannot be zero")),
            1 => (0, len as i128),
            _ => (-1, len as i128 - 1),
        };
        let (from, to) = if step > 0 { (low, high) } else { (high, low) };
        let (first, end) = (bound(start, len, from, (low, high))?, bound(stop, len, to, (low, high))?);
        let count = (((end - first) * step.signum()).max(0) as u128).div_ceil(step.unsigned_abs()) as usize;
        Ok(Stride { first, end, step, count })
    }

    #[inline(always)]
    fn at(self, index: usize) -> usize {
        (self.first as usize).wrapping_add(index.wrapping_mul(self.step as usize))
    }
}

/// The `count` elements of `range` from position `first` up to `end`, `stride` apart.
fn slice_of_range(range: Range, first: i128, end: i128, stride: i128, count: usize) -> Result<Range> {
    let (origin, _, step) = range.bounds();
    let element = |position: i128| i64::try_from(position.checked_mul(step.into())?.checked_add(origin.into())?).ok();
    let new_step = stride.checked_mul(step.into()).and_then(|step| i64::try_from(step).ok());
    // An empty slice starts where it ends.
    let (first, end) = if count == 0 { (first.max(end), first.max(end)) } else { (first, end) };
    let natural = || Range::new(element(first)?, element(end)?, new_step?);
    // Where a bound or the step outgrows 64 bits, the tightest range with the same elements will do.
    let tight = || {
        let Some(last) = count.checked_sub(1) else { return Range::new(0, 0, 1) };
        let (start, last) = (element(first)?, element(first + last as i128 * stride)?);
        let step = if count > 1 {
            new_step?
        } else if start == i64::MAX {
            -1
        } else {
            1
        };
        Range::new(start, last.checked_add(step.signum())?, step)
    };
    natural().or_else(tight).ok_or_else(|| Error::new("the slice of this range does not fit 64 bits"))
}
