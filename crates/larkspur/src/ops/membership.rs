//! The `in` operator.

use super::iterate;
use crate::base::{Error, Padded, Result, search};
use crate::runtime::{BYTES_PER_STEP, Context, KeyClass, Typed, Value};

/// Elements that are compared between looks at the limits.
const BATCH: usize = 1024;

impl<'a> Context<'a> {
    /// `item in container`
    pub fn contains(self, container: Value<'a>, item: Value<'a>) -> Result<bool> {
        contains(self, container, item)
    }
}

/// The index of the first of `items` that equals `wanted`.
#[inline]
pub(crate) fn position<'a>(cx: Context<'a>, items: &[Value<'a>], wanted: Value<'a>) -> Result<Option<usize>> {
    for (number, batch) in items.chunks(BATCH).enumerate() {
        let mut found = None;
        for (index, &item) in batch.iter().enumerate() {
            if cx.equals(item, wanted)? {
                found = Some(index);
                break;
            }
        }
        cx.charge(found.unwrap_or(batch.len()))?;
        if let Some(index) = found {
            return Ok(Some(number * BATCH + index));
        }
    }
    Ok(None)
}

/// `item in container`, for a dict or a set and a key of this `class`.
#[inline(always)]
pub(crate) fn in_table<'a>(container: Value<'a>, item: Value<'a>, class: KeyClass) -> Option<bool> {
    container.as_table()?.try_get(class.key(item)?, class).map(|found| found.is_some())
}

/// `item in container`, for a string in a short list or tuple, or one byte in a short string.
#[inline(always)]
pub(crate) fn text_in_short<'a>(container: Value<'a>, item: Value<'a>) -> Option<bool> {
    let item = item.as_flat_string()?;
    if let Some(elements) = container.as_sequence() {
        return elements.has(
            #[inline(always)]
            |element| item.equals_value(element),
        );
    }
    let text = Some(container.as_flat_string()?.padded()).filter(|text| text.len() < BYTES_PER_STEP)?;
    let &[byte] = item.padded().as_slice() else { return None };
    Some(search::find_any(text, [byte]).is_some())
}

/// `item in container`, for a range, or a short list or tuple.
#[inline(always)]
pub(crate) fn in_short<'a>(container: Value<'a>, item: Value<'a>) -> Option<bool> {
    match container.as_sequence() {
        Some(elements) => elements.has(
            #[inline(always)]
            |element| element.quick_equals(item),
        ),
        None => Some(container.as_range()?.contains(item.as_small_int()?)),
    }
}

/// `item in container`
#[inline(never)]
pub(crate) fn contains<'a>(cx: Context<'a>, container: Value<'a>, item: Value<'a>) -> Result<bool> {
    if let Some(table) = container.as_table() {
        Ok(table.find(cx, cx.key(item)?)?.is_some())
    } else if let Some(items) = container.as_items() {
        Ok(position(cx, &items, item)?.is_some())
    } else if let Some(text) = container.as_string()
        && let Some(part) = item.as_string()
    {
        has_part(cx, text.padded(), part.as_bytes())
    } else {
        contains_in_others(cx, container, item)
    }
}

#[inline]
fn has_part(cx: Context<'_>, text: Padded<'_>, part: &[u8]) -> Result<bool> {
    cx.charge_bytes(text.len()).map(|()| search::find(text, part).is_some())
}

#[inline(never)]
fn contains_in_others<'a>(cx: Context<'a>, container: Value<'a>, item: Value<'a>) -> Result<bool> {
    let found = match (container.typed(), item.typed()) {
        (Typed::Bytes(bytes), Typed::Bytes(part)) => Some(has_part(cx, bytes.padded(), part.as_slice())?),
        (Typed::Bytes(bytes), Typed::Int(_) | Typed::BigInt) => Some(has_part(
            cx,
            bytes.padded(),
            &[item.to_int_within(0, u8::MAX.into()).map_err(|error| error.context("int in bytes"))?],
        )?),
        (Typed::Range(range), Typed::Int(_) | Typed::BigInt) => {
            Some(item.as_i128().and_then(|n| n.try_into().ok()).is_some_and(|n| range.contains(n)))
        }
        (Typed::Range(_), _) if cx.is_bazel() => Some(false),
        (Typed::Range(range), Typed::Float(x)) => {
            Some(x.fract() == 0.0 && i64::try_from(x as i128).is_ok_and(|n| range.contains(n)))
        }
        (Typed::Range(_), _) if cx.dialect().buck => Some(false),
        (Typed::Elements, _) if iterate::is_list_like(container) => {
            Some(contains(cx, cx.to_list(container)?.into(), item)?)
        }
        (Typed::Host(host), _) => host.ask(cx, |data| data.contains(cx, host, item))?,
        _ => None,
    };
    found.ok_or_else(|| Error::unsupported(item, "in", container))
}
