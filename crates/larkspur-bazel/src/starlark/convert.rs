//! Copies Starlark values into attribute records, and attribute values back into Starlark.

use larkspur::{Context, Dict, Error, List, Result, Str, Tuple, Typed, Value};

use super::select::{self, Select};
use crate::model::record::{RecordReader, RecordWriter, Tag};
use crate::model::{AttributeValue, Label};

/// No type of attribute is deeper than a sum of selects of dicts of lists.
const MAX_DEPTH: usize = 5;
/// The size from which a record is checked against the limits as it grows.
const LARGE_RECORD: usize = 1 << 16;
/// The most bytes of one target's attributes.
const MAX_RECORD: usize = 1 << 30;

/// Appends a copy of `value`. A value that no attribute can have is recorded as its type, such as `<struct>`.
#[inline]
pub(crate) fn record<'a>(cx: Context<'a>, value: Value<'a>, out: &mut RecordWriter) -> Result<()> {
    record_within(cx, value, MAX_DEPTH, out)
}

#[inline(always)]
fn record_within<'a>(cx: Context<'a>, value: Value<'a>, depth: usize, out: &mut RecordWriter) -> Result<()> {
    match value.as_string() {
        Some(text) => out.tag(Tag::String).text(text.as_bytes()),
        None => record_other(cx, value, depth, out)?,
    }
    if out.bytes.len() > LARGE_RECORD { check_size(cx, out.bytes.len()) } else { Ok(()) }
}

/// A value that shares its parts can be far larger once it is copied.
#[cold]
fn check_size(cx: Context<'_>, bytes: usize) -> Result<()> {
    if bytes > MAX_RECORD { Err(Error::new("the attributes take more than 1 GiB")) } else { cx.check_memory(bytes) }
}

fn record_other<'a>(cx: Context<'a>, value: Value<'a>, depth: usize, out: &mut RecordWriter) -> Result<()> {
    let pairs = |dict: Dict<'a>| dict.entries().flat_map(<[_; 2]>::from);
    match value.typed() {
        Typed::None => _ = out.tag(Tag::None),
        Typed::Bool(value) => _ = out.tag(if value { Tag::True } else { Tag::False }),
        Typed::Int(value) => out.int(value),
        Typed::Host(host) if let Some(label) = host.downcast::<Label>() => out.label(label),
        Typed::List(_) | Typed::Tuple(_) | Typed::Set(_) | Typed::Range(_) if depth > 0 => {
            let items = cx.to_items(value)?;
            record_all(cx, (Tag::List, items.len()), items.iter().copied(), depth, out)?;
        }
        Typed::Dict(dict) if depth > 0 => record_all(cx, (Tag::Dict, dict.len()), pairs(dict), depth, out)?,
        Typed::Host(host) if depth > 0 && host.downcast::<Select>().is_some() => {
            out.tag(Tag::Select).count(select::parts(value).count());
            for part in select::parts(value) {
                match select::conditions(part) {
                    Some(dict) => record_all(cx, (Tag::Conditions, dict.len()), pairs(dict), depth, out)?,
                    None => record_within(cx, part, depth - 1, out)?,
                }
            }
        }
        Typed::Host(host) if let Some(items) = super::depset::flatten(cx, host)? => {
            record_other(cx, items.into(), depth, out)?;
        }
        _ => out.tag(Tag::String).text(format!("<{}>", value.type_name()).as_bytes()),
    }
    Ok(())
}

/// Appends a tag and a count, and then `values`.
#[inline(always)]
fn record_all<'a>(
    cx: Context<'a>,
    (tag, count): (Tag, usize),
    mut values: impl Iterator<Item = Value<'a>>,
    depth: usize,
    out: &mut RecordWriter,
) -> Result<()> {
    cx.charge(count)?;
    out.tag(tag).count(count);
    values.try_for_each(|value| record_within(cx, value, depth - 1, out))
}

/// A copy of `value` that belongs to no heap.
pub(crate) fn detach<'a>(cx: Context<'a>, value: Value<'a>) -> Result<AttributeValue> {
    let mut out = RecordWriter::default();
    record(cx, value, &mut out).map(|()| RecordReader(&out.bytes).value())
}

/// How attribute values appear in Starlark.
#[derive(Clone, Copy)]
pub(crate) enum View<'l> {
    /// To initializers and symbolic macros: with lists and `Label`s.
    Argument,
    /// From `existing_rule` in this package: with tuples, and labels as strings.
    Existing(&'l Label),
}

pub(crate) fn attach<'a>(cx: Context<'a>, value: &AttributeValue, view: View<'_>) -> Result<Value<'a>> {
    let all =
        |values: &[AttributeValue]| values.iter().map(|value| attach(cx, value, view)).collect::<Result<Vec<_>>>();
    let dict = |pairs: &[(AttributeValue, AttributeValue)], keys| {
        let pairs = pairs.iter().map(|(key, value)| Ok((attach(cx, key, keys)?, attach(cx, value, view)?)));
        Dict::collect(cx, pairs.collect::<Result<Vec<_>>>()?)
    };
    match (value, view) {
        (AttributeValue::None, _) => Ok(Value::NONE),
        (&AttributeValue::Bool(value), _) => cx.alloc(value),
        (&AttributeValue::Int(value), _) => cx.alloc(value),
        (AttributeValue::String(text), _) => cx.alloc(Str::new(cx, text)?),
        (AttributeValue::Label(label), View::Argument) => cx.alloc(label.clone()),
        (AttributeValue::Label(label), View::Existing(base)) if label.sibling(base.name()) == *base => {
            cx.alloc(format!(":{}", label.name()))
        }
        (AttributeValue::Label(label), View::Existing(_)) => cx.alloc(label.to_string()),
        (AttributeValue::List(items), View::Argument) => cx.alloc(List::new(cx, &all(items)?)?),
        (AttributeValue::List(items), View::Existing(_)) => cx.alloc(Tuple::new(cx, &all(items)?)?),
        (AttributeValue::Dict(pairs), _) => cx.alloc(dict(pairs, view)?),
        (AttributeValue::Select(parts), _) => select::join(cx, &all(parts)?),
        (AttributeValue::Conditions(pairs), _) => select::new(cx, dict(pairs, View::Argument)?),
    }
}
