//! The functions that every file may use.

use std::cmp::Ordering;
use std::io::Write as _;

use super::parameters::Given;
use super::{dict, numbers, sequences, sort};
use crate::base::{Error, ErrorKind, Result, clipped, clipped_at};
use crate::functions;
use crate::ops::{attr, sets};
use crate::runtime::{Bytes, Context, List, NativeFunction, Range, Set, Str, Tuple, Typed, Value, type_name};
use crate::text::{Text, unicode};

/// An error is outside the memory limit, and is copied several times on its way to the user.
const MAX_FAIL_LEN: usize = 1 << 20;

pub(super) fn functions() -> impl IntoIterator<Item = NativeFunction> {
    functions! {
        fn abs(cx, x: Value, /) { numbers::abs(cx, x) }
        fn all(cx, x: Value, /) { sequences::has_truth(cx, x, false).map(|found| !found) }
        fn any(cx, x: Value, /) { sequences::has_truth(cx, x, true) }
        fn bool(cx, x: Value = Value::FALSE, /) { Ok(x.truth()) }
        fn bytes(cx, x: Value, /) { bytes(cx, x) }
        fn chr(cx, i: i64, /) { chr(cx, i) }
        fn dict(cx, pairs: Given<Value> = Given(None), /, **kwargs) { dict::new(cx, pairs.0, kwargs) }
        fn dir(cx, x: Value, /) {
            x.as_struct().map_or_else(|| List::collect(cx, cx.attr_names(x)), |it| List::of_exactly(cx, it.values().len(), it.fields().map(|(name, _)| name.into())))
        }
        fn enumerate(cx, list: Value, start: Value = Value::ZERO) { sequences::enumerate(cx, list, start) }
        fn fail(cx, *args, sep: Given<Str> = Given(None), msg: Option<Value> = None, attr: Option<Str> = None) {
            fail(cx, args, sep.0.map_or(b" ", Str::as_bytes), msg, attr)
        }
        fn float(cx, x: Value = Value::ZERO, /) { numbers::float(cx, x) }
        fn getattr(cx, x: Value, name: Str, default: Given<Value> = Given(None), /) { attr::get(cx, x, name, default.0) }
        fn hasattr(cx, x: Value, name: Str, /) { attr::has(cx, x, name) }
        fn hash(cx, x: Value, /) { hash(cx, x) }
        fn int(cx, x: Value, /, base: Given<i64> = Given(None)) { numbers::int(cx, x, base.0) }
        fn len(cx, x: Value, /) { x.collection_len().map_or_else(|| cx.len(x), Ok) }
        fn list(cx, x: Given<Value> = Given(None), /) { x.0.map_or_else(|| List::new(cx, &[]), |x| cx.to_list(x)) }
        fn max(cx, *args, key: Option<Value> = None) { sequences::extreme(cx, args, key, Ordering::Greater) }
        fn min(cx, *args, key: Option<Value> = None) { sequences::extreme(cx, args, key, Ordering::Less) }
        fn ord(cx, s: Value, /) { ord(s) }
        fn print(cx, *args, sep: Given<Str> = Given(None)) { print(cx, args, sep.0.map_or(b" ", Str::as_bytes)) }
        fn range(cx, start_or_stop: i64, stop: Given<i64> = Given(None), step: i64 = 1, /) {
            let (start, stop) = stop.0.map_or((0, start_or_stop), |stop| (start_or_stop, stop));
            Range::new(start, stop, step).ok_or_else(|| Error::new("step cannot be zero"))
        }
        fn repr(cx, x: Value, /) { cx.repr(x) }
        fn reversed(cx, x: Value, /) { sequences::reversed(cx, x) }
        fn set(cx, x: Given<Value> = Given(None), /) { x.0.map_or_else(|| Set::with_capacity(cx, 0), |x| sets::collect(cx, x)) }
        fn sorted(cx, x: Value, /, key: Option<Value> = None, *, reverse: bool = false) { sort::sorted(cx, x, key, reverse) }
        fn str(cx, x: Value, /) { cx.str(x) }
        fn tuple(cx, x: Given<Value> = Given(None), /) { tuple(cx, x.0) }
        fn r#type(cx, x: Value, /) { type_name(cx, x) }
        fn zip(cx, *args) { sequences::zip(cx, args) }
    }
}

fn tuple<'a>(cx: Context<'a>, iterable: Option<Value<'a>>) -> Result<Tuple<'a>> {
    let Some(iterable) = iterable else { return Tuple::new(cx, &[]) };
    if let Some(tuple) = iterable.as_tuple() {
        return Ok(tuple);
    }
    let items = cx.to_items(iterable)?;
    Tuple::concat(cx, std::iter::once(&*items), items.len())
}

fn bytes<'a>(cx: Context<'a>, x: Value<'a>) -> Result<Bytes<'a>> {
    let mut text = Text::new(cx);
    match x.typed() {
        Typed::Bytes(bytes) => return Ok(bytes),
        Typed::String(string) => text.push_valid(string.as_bytes())?,
        _ if cx.is_iterable(x) => {
            for (index, element) in cx.iterate(x)?.enumerate() {
                text.push([element?
                    .unpack::<u8>(cx)
                    .map_err(|error| error.context(format_args!("element {index}")))?])?;
            }
        }
        _ => return Err(Error::wrong_type(x, "string, bytes or an iterable of ints")),
    }
    cx.charge_bytes(text.as_bytes().len())?;
    Bytes::new(cx, text.as_bytes())
}

fn chr(cx: Context<'_>, code_point: i64) -> Result<Str<'_>> {
    if !(0..=0x10_ffff).contains(&code_point) {
        return Err(Error::new(format!("{code_point} is not a Unicode code point")));
    }
    Str::new(cx, char::from_u32(code_point as u32).unwrap_or(char::REPLACEMENT_CHARACTER).encode_utf8(&mut [0; 4]))
}

fn ord(value: Value<'_>) -> Result<u32> {
    let single = match value.typed() {
        Typed::String(text) if text.is_empty() => None,
        Typed::String(text) => {
            Some(unicode::decode(text.as_bytes())).filter(|&(_, len)| len == text.len()).map(|it| it.0.into())
        }
        Typed::Bytes(bytes) => <[u8; 1]>::try_from(bytes.as_slice()).ok().map(|[byte]| byte.into()),
        _ => return Err(Error::wrong_type(value, "string or bytes")),
    };
    single.ok_or_else(|| Error::new(format!("the {} must have exactly one character", value.type_name())))
}

#[inline(always)]
fn polynomial(start: i32, units: &[impl Copy + Into<i32>]) -> i32 {
    units.iter().fold(start, |sum, &unit| sum.wrapping_mul(31).wrapping_add(unit.into()))
}

/// The specification fixes these: Java's hash of a string, and FNV-1a of bytes.
fn hash<'a>(cx: Context<'a>, value: Value<'a>) -> Result<i64> {
    match value.typed() {
        Typed::String(text) => {
            let (mut hash, mut rest) = (0i32, text.as_bytes());
            // Several terms at once, so that fewer products wait for one another.
            while let Some((ascii, after)) = rest.split_first_chunk::<8>().filter(|(word, _)| word.is_ascii()) {
                cx.charge(1)?;
                (hash, rest) = (hash.wrapping_mul(31i32.wrapping_pow(8)).wrapping_add(polynomial(0, ascii)), after);
            }
            let add = |sum, byte: &u8| byte.is_ascii().then(|| polynomial(sum, &[*byte]));
            if let Some(hash) = rest.iter().try_fold(hash, add) {
                return Ok(hash.into());
            }
            if cx.is_bazel() {
                cx.in_batches(rest.len(), |batch| hash = polynomial(hash, &rest[batch]))?;
                return Ok(hash.into());
            }
            unicode::all(cx, rest, |character| {
                hash = polynomial(hash, character.encode_utf16(&mut [0; 2]));
                true
            })?;
            Ok(hash.into())
        }
        Typed::Bytes(bytes) => {
            let mut hash = 0x811c_9dc5_u32;
            cx.in_batches(bytes.as_slice().len(), |batch| {
                hash = bytes.as_slice()[batch]
                    .iter()
                    .fold(hash, |hash, &byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
            })?;
            Ok(hash.into())
        }
        _ => Err(Error::wrong_type(value, "string or bytes")),
    }
}

fn separated<'a>(cx: Context<'a>, values: impl Iterator<Item = Value<'a>>, separator: &[u8]) -> Result<Text<'a>> {
    let mut text = Text::new(cx);
    for (index, value) in values.enumerate() {
        text.push(if index == 0 { &[] } else { separator })?;
        text.push_str(value)?;
    }
    cx.charge_bytes(text.as_bytes().len()).map(|()| text)
}

pub(super) fn print<'a>(cx: Context<'a>, values: &[Value<'a>], separator: &[u8]) -> Result<()> {
    let mut line = separated(cx, values.iter().copied(), separator)?;
    match cx.print_handler() {
        Some(handler) => handler(cx, line.as_bytes()),
        None => line.push("\n").and_then(|()| Ok(std::io::stderr().write_all(line.as_bytes())?)),
    }
}

fn fail<'a>(
    cx: Context<'a>,
    values: &[Value<'a>],
    separator: &[u8],
    first: Option<Value<'a>>,
    attribute: Option<Str<'a>>,
) -> Result<()> {
    let text = separated(cx, first.into_iter().chain(values.iter().copied()), separator)?;
    let attribute = attribute.map(|name| format!("attribute {}: ", clipped(name))).unwrap_or_default();
    let colon = if text.as_bytes().is_empty() && attribute.is_empty() { "" } else { ": " };
    Err(Error::of_kind(ErrorKind::Fail, format!("fail{colon}{attribute}{}", clipped_at(text.as_bytes(), MAX_FAIL_LEN))))
}
