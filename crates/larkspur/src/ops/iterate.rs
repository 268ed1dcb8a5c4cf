//! Iteration, and unpacking.

use crate::base::{Error, Result};
use crate::runtime::{Context, ElementKind, Elements, Items, List, Lock, Range, Str, Table, Tuple, Typed, Value};
use crate::text::unicode;

/// The elements of an iterable, which cannot change meanwhile. Each counts as a step.
#[derive(Debug)]
pub struct Iter<'a> {
    cx: Context<'a>,
    source: Value<'a>,
    cursor: usize,
    left: usize,
    _lock: Lock<'a>,
}

impl<'a> Iterator for Iter<'a> {
    type Item = Result<Value<'a>>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let element = if let Some(elements) = self.source.as_sequence() {
            self.cursor += 1;
            Ok(elements.get(self.cursor - 1)?)
        } else if let Some(range) = self.source.as_range() {
            self.cursor += 1;
            Value::i128_in(self.cx, (self.left != 0).then(|| range.at(self.cursor - 1))?.into())
        } else {
            next(self.cx, self.source, &mut self.cursor).transpose()?
        };
        self.left = self.left.saturating_sub(1);
        Some(self.cx.charge(1).and(element))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left, known_len(self.source).map(|_| self.left))
    }
}

impl<'a> Context<'a> {
    /// The elements that a `for` loop over `iterable` would give.
    #[inline]
    pub fn iterate(self, iterable: Value<'a>) -> Result<Iter<'a>> {
        let source = source_of(self, iterable)?;
        let (cursor, left) = (source.as_table().map_or(0, Table::first), known_len(source).unwrap_or(0));
        Ok(Iter { cx: self, source, cursor, left, _lock: source.lock() })
    }

    /// Whether a `for` loop could go over `value`.
    #[inline]
    pub fn is_iterable(self, value: Value<'a>) -> bool {
        is_source(value)
            || value.as_host().is_some_and(|host| !matches!(host.ask(self, |data| data.elements(self, host)), Ok(None)))
    }

    /// `list(iterable)`
    pub fn to_list(self, iterable: Value<'a>) -> Result<List<'a>> {
        let source = source_of(self, iterable)?;
        if let Some(items) = source.as_items() {
            List::concat(self, &items, &[])
        } else if let Some(range) = source.as_range().filter(|range| range.is_small()) {
            let (start, _, step) = range.bounds();
            // A running sum can be vectorised, where a product cannot.
            let mut doubled = start.wrapping_sub(step).wrapping_mul(2);
            let elements = (0..range.len()).map(|_| {
                doubled = doubled.wrapping_add(step.wrapping_mul(2));
                Value::from_doubled(doubled)
            });
            List::of_exactly(self, range.len(), elements)
        } else if let Some(table) = source.as_table() {
            table.column::<0>(self)
        } else if let Some(elements) = source.as_elements().filter(|it| it.is_bytewise() || it.text().is_ascii()) {
            let (text, kind) = (elements.text(), elements.kind());
            List::of_exactly(self, text.len(), text.iter().map(|&byte| kind.of_byte(byte)))
        } else {
            let mut elements = self.iterate(source)?;
            let list = List::with_capacity(self, elements.left)?;
            elements.try_for_each(|element| list.push(self, element?)).map(|()| list)
        }
    }

    /// The elements of `iterable` as a slice, which takes no copy of a list or a tuple.
    #[inline]
    pub fn to_items(self, iterable: Value<'a>) -> Result<Items<'a>> {
        iterable.as_items().map_or_else(|| self.to_list(iterable).map(List::items), Ok)
    }
}

/// The length of a built-in value that has one.
#[inline]
pub(crate) fn known_len(value: Value<'_>) -> Option<usize> {
    let elements = || value.as_elements().filter(|it| it.is_bytewise());
    value.collection_len().or_else(|| value.as_range().map(Range::len)).or_else(|| elements().map(|it| it.text().len()))
}

/// Whether this is a *source*: a built-in value that can be iterated over.
#[inline(always)]
fn is_source(value: Value<'_>) -> bool {
    matches!(
        value.typed(),
        Typed::List(_) | Typed::Tuple(_) | Typed::Dict(_) | Typed::Set(_) | Typed::Range(_) | Typed::Elements
    )
}

/// Whether this is a `string.elems`, which Bazel makes a list, and which so works as one.
pub(crate) fn is_list_like(value: Value<'_>) -> bool {
    value.as_elements().is_some_and(Elements::is_list_like)
}

/// The built-in value whose elements are those of `iterable`.
#[inline]
pub(crate) fn source_of<'a>(cx: Context<'a>, iterable: Value<'a>) -> Result<Value<'a>> {
    if is_source(iterable) { Ok(iterable) } else { source_of_host(cx, iterable) }
}

#[inline(never)]
fn source_of_host<'a>(cx: Context<'a>, iterable: Value<'a>) -> Result<Value<'a>> {
    cx.nested(|| {
        match iterable.as_host().map(|host| host.ask(cx, |data| data.elements(cx, host))).transpose()?.flatten() {
            Some(elements) => source_of(cx, elements),
            None => {
                let error = Error::new(format!("{} is not iterable", iterable.type_name()));
                let is_text = iterable.as_string().is_some() || iterable.as_bytes().is_some();
                Err(if is_text { error.with_help("use `.elems()` to iterate over its elements") } else { error })
            }
        }
    })
}

/// The element of a [source](source_of) at `cursor`, which is moved past it. Runs no Starlark.
#[inline]
pub(crate) fn next<'a>(cx: Context<'a>, source: Value<'a>, cursor: &mut usize) -> Result<Option<Value<'a>>> {
    let at = std::mem::replace(cursor, cursor.wrapping_add(1));
    if let Some(table) = source.as_table() {
        return Ok(table.entry_from(at).map(|(number, key, _)| {
            *cursor = number + 1;
            key
        }));
    }
    let Some(elements) = source.as_elements() else {
        return match source.typed() {
            Typed::List(list) => Ok(list.get(at)),
            Typed::Tuple(tuple) => Ok(tuple.items().get(at).copied()),
            Typed::Range(range) if at < range.len() => Value::i128_in(cx, range.at(at).into()).map(Some),
            _ => Ok(None),
        };
    };
    let Some(rest @ &[byte, ..]) = elements.text().get(at..) else { return Ok(None) };
    if elements.is_bytewise() || byte.is_ascii() {
        return Ok(Some(elements.kind().of_byte(byte)));
    }
    let (character, len) = unicode::decode(rest);
    *cursor = at + len;
    if elements.kind() == ElementKind::CodepointOrds {
        return Ok(Some((character as i32).into()));
    }
    Str::new(cx, character.encode_utf8(&mut [0; 4])).map(|text| Some(text.into()))
}

/// `list.extend(iterable)`
#[inline]
pub(crate) fn extend<'a>(cx: Context<'a>, list: List<'a>, iterable: Value<'a>) -> Result<()> {
    let items = if iterable.is(list.into()) || iterable.as_host().is_some() {
        cx.to_list(iterable)?.items()
    } else {
        cx.to_items(iterable)?
    };
    list.extend_counted(cx, &items)
}

/// The elements of a tuple or list of two.
#[inline(always)]
pub(crate) fn as_pair(value: Value<'_>) -> Option<[Value<'_>; 2]> {
    match value.as_tuple() {
        Some(tuple) => tuple.items().try_into().ok(),
        None => value.as_list().filter(|list| list.len() == 2).and_then(|list| Some([list.get(0)?, list.get(1)?])),
    }
}

/// The elements of `iterable`, which must have exactly `count`.
#[inline(never)]
pub(crate) fn unpack<'a>(cx: Context<'a>, iterable: Value<'a>, count: usize) -> Result<Tuple<'a>> {
    let source = source_of(cx, iterable)?;
    let wrong = |len: usize| {
        Error::new(format!(
            "too {} values to unpack: got {len}, want {count}",
            if len < count { "few" } else { "many" }
        ))
    };
    if let Some(len) = known_len(source).filter(|&len| len != count) {
        return Err(wrong(len));
    }
    let items = cx.to_items(source)?;
    if items.len() == count { Tuple::new(cx, &items) } else { Err(wrong(items.len())) }
}

#[inline]
pub(crate) fn unpack_pair<'a>(cx: Context<'a>, iterable: Value<'a>) -> Result<[Value<'a>; 2]> {
    as_pair(iterable).map_or_else(|| unpack(cx, iterable, 2).map(|pair| [pair.items()[0], pair.items()[1]]), Ok)
}
