//! `str` and `repr`.

use std::collections::HashSet;

use foldhash::fast::FixedState;

use super::buffer::Text;
use super::unicode::{self, Chars};
use crate::base::search;
use crate::base::{Padded, Result};
use crate::runtime::{Context, ElementKind, Str, Type, Typed, Value};

/// The containers that are being written, so that one inside itself is shown as `[...]`.
#[derive(Default)]
pub(crate) struct Path {
    shallow: smallvec::SmallVec<[usize; 16]>,
    deep: HashSet<usize, FixedState>,
}

impl Path {
    /// Adds `container`, unless it is there already.
    pub(crate) fn enter(&mut self, container: Value<'_>) -> bool {
        if self.shallow.contains(&container.bits()) {
            false
        } else if self.shallow.len() < self.shallow.inline_size() {
            self.shallow.push(container.bits());
            true
        } else {
            self.deep.insert(container.bits())
        }
    }

    pub(crate) fn leave(&mut self, container: Value<'_>) {
        if self.deep.is_empty() {
            self.shallow.pop();
        } else {
            self.deep.remove(&container.bits());
        }
    }
}

/// The start of a value's `repr`, for an error message.
#[cold]
pub(crate) fn brief<'a>(cx: Context<'a>, value: Value<'a>) -> String {
    start_of_repr(cx, value, 100)
}

/// The first `max_characters` of a value's `repr`, then dots if there are more.
#[cold]
pub(super) fn start_of_repr<'a>(cx: Context<'a>, value: Value<'a>, max_characters: usize) -> String {
    let (mut text, max_len) = (Text::new(cx), max_characters.saturating_mul(4));
    let mut writer = Writer { text: &mut text, cx: Some(cx), path: Path::default(), max_len };
    if writer.value(value).is_err() {
        return format!("<{}>", value.type_name());
    }
    let mut characters = Chars(text.as_bytes()).map(|(character, _)| character);
    let start: String = characters.by_ref().take(max_characters).collect();
    if characters.next().is_some() { start + "..." } else { start }
}

/// About `max_len` bytes of the `repr` of a value from another context than `cx`.
pub(super) fn write_without_host(cx: Context<'_>, value: Value<'_>, max_len: usize) -> String {
    let mut text = Text::new(cx);
    let is_whole = Writer { text: &mut text, cx: None, path: Path::default(), max_len }.value(value).is_ok();
    let dots = if is_whole && text.as_bytes().len() <= max_len { "" } else { "..." };
    format!("{}{dots}", bstr::BStr::new(text.as_bytes()))
}

impl<'a> Text<'a> {
    #[inline(always)]
    pub(crate) fn push_str(&mut self, value: Value<'a>) -> Result<()> {
        match value.as_string() {
            Some(text) => self.push_padded(text.padded()),
            None => self.push_str_of_others(value),
        }
    }

    fn push_str_of_others(&mut self, value: Value<'a>) -> Result<()> {
        match value.typed() {
            Typed::Int(_) => self.push_int(value, 10, false),
            Typed::Bytes(bytes) => self.push_valid(bytes.as_slice()),
            Typed::Host(host) => self.push(host.ask(self.cx, |data| data.to_str(self.cx, host))?),
            _ => self.push_repr(value),
        }
    }

    /// `text`, with U+FFFD for each byte that is not UTF-8.
    pub(crate) fn push_valid(&mut self, text: &[u8]) -> Result<()> {
        text.utf8_chunks().try_for_each(|chunk| {
            self.cx.charge(1)?;
            self.push(chunk.valid())?;
            chunk.invalid().iter().try_for_each(|_| self.push_char(char::REPLACEMENT_CHARACTER))
        })
    }

    pub(crate) fn push_repr(&mut self, value: Value<'a>) -> Result<()> {
        match value.as_string() {
            Some(text) => self.push_quoted(text.padded()),
            None if value.is_int() => self.push_int(value, 10, false),
            None => Writer { cx: Some(self.cx), text: self, path: Path::default(), max_len: usize::MAX }.value(value),
        }
    }

    /// Writes a type a piece at a time, since its names may be long and often repeated.
    pub(crate) fn push_type(&mut self, written: &Type) -> Result<()> {
        struct Sink<'t, 'a>(&'t mut Text<'a>, Result<()>);
        impl std::fmt::Write for Sink<'_, '_> {
            fn write_str(&mut self, piece: &str) -> std::fmt::Result {
                self.1 = self.0.cx.charge(1).and_then(|()| self.0.push(piece));
                self.1.as_ref().copied().map_err(|_| std::fmt::Error)
            }
        }
        let mut sink = Sink(self, Ok(()));
        _ = std::fmt::write(&mut sink, format_args!("{written}"));
        sink.1
    }

    #[inline]
    fn push_quoted(&mut self, mut text: Padded<'_>) -> Result<()> {
        self.push("\"")?;
        while let Some(at) = search::position(text, search::SPECIAL) {
            self.cx.charge(1)?;
            self.push_padded(text.before(at))?;
            let (character, len) = unicode::decode(&text[at..]);
            let bytes = &text[at..at + len];
            match character {
                '"' | '\\' => self.push([b'\\', bytes[0]]),
                '\x07' | '\x08' | '\x0b' | '\x0c' if self.cx.is_bazel() => self.push(format!("\\x{:02x}", bytes[0])),
                '\x7f'.. if self.cx.is_bazel() => self.push(bytes),
                '\x07'..='\r' => self.push([b'\\', b"abtnvfr"[usize::from(bytes[0] - 7)]]),
                _ if len == 1 => self.push(format!("\\x{:02x}", bytes[0])),
                _ if unicode::is_printable(character) => self.push(bytes),
                ..='\u{ffff}' => self.push(format!("\\u{:04x}", u32::from(character))),
                _ => self.push(format!("\\U{:08x}", u32::from(character))),
            }?;
            text = text.from(at + len);
        }
        self.push_padded(text)?;
        self.push("\"")
    }
}

/// Writes a value of the lifetime `'a`, which need not be the text's.
struct Writer<'t, 'c, 'a> {
    text: &'t mut Text<'c>,
    /// The value's context, in which a host's value can be asked for its `repr`.
    cx: Option<Context<'a>>,
    path: Path,
    /// Beyond this length, the rest may be left out.
    max_len: usize,
}

impl<'a> Writer<'_, '_, 'a> {
    fn value(&mut self, value: Value<'a>) -> Result<()> {
        let (cx, text) = (self.text.cx, &mut *self.text);
        cx.charge(1)?;
        let cut = |bytes: Padded<'a>| bytes.before(bytes.len().min(self.max_len.saturating_mul(4)));
        match value.typed() {
            Typed::None => text.push("None"),
            Typed::Bool(value) => text.push(if value { "True" } else { "False" }),
            Typed::Int(_) | Typed::BigInt => text.push_int(value, 10, false),
            Typed::Float(x) => text.push_float(x, b'g'),
            Typed::String(string) => text.push_quoted(cut(string.padded())),
            Typed::Bytes(bytes) => text.push("b").and_then(|()| text.push_quoted(cut(bytes.padded()))),
            Typed::Range(range) => text.push(match range.bounds() {
                (0, stop, 1) if !cx.is_bazel() => format!("range({stop})"),
                (start, stop, 1) => format!("range({start}, {stop})"),
                (start, stop, step) => format!("range({start}, {stop}, {step})"),
            }),
            Typed::Function => text.push(function(value)),
            Typed::Host(host) => match self.cx {
                Some(cx) => text.push(host.ask(cx, |data| data.repr(cx, host))?),
                None => text.push(format!("{value:?}")),
            },
            Typed::Tuple(tuple) => {
                let close = if tuple.items().len() == 1 { ",)" } else { ")" };
                self.sequence("(", tuple.items().iter().copied(), Self::value, close)
            }
            Typed::Struct(fields) if fields.shape().is_ordered() => {
                self.sequence("struct(", fields.in_order(), Self::tight_field, ")")
            }
            Typed::Record(record) => {
                self.sequence(&format!("record[{}](", record.name()), record.fields(), Self::tight_field, ")")
            }
            Typed::EnumMember(member) => {
                let open = format!("{}(", value.declared_type_name().unwrap_or("enum()"));
                self.sequence(&open, std::iter::once(member.value().into()), Self::value, ")")
            }
            Typed::Type(it) => text.push_type(it),
            Typed::Struct(fields) => self.sequence("struct(", fields.fields(), Self::field, ")"),
            Typed::Set(set) if set.is_empty() => text.push("set()"),
            Typed::Set(set) => self.sequence("set([", set.elements(), Self::value, "])"),
            Typed::List(list) => {
                self.once(value, "[...]", |it| it.sequence("[", list.items().iter().copied(), Self::value, "]"))
            }
            Typed::Dict(dict) => self.once(value, "{...}", |it| it.sequence("{", dict.entries(), Self::entry, "}")),
            Typed::Elements => value.as_elements().map_or(Ok(()), |elements| {
                self.value(elements.source())?;
                self.text.push(match elements.kind() {
                    ElementKind::Elems | ElementKind::BytesElems => ".elems()",
                    ElementKind::ElemOrds => ".elem_ords()",
                    ElementKind::Codepoints => ".codepoints()",
                    ElementKind::CodepointOrds => ".codepoint_ords()",
                })
            }),
        }
    }

    /// Writes a container, or `again` if it is inside itself.
    fn once(&mut self, container: Value<'a>, again: &str, write: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        if self.path.enter(container) {
            write(self).map(|()| self.path.leave(container))
        } else {
            self.text.push(again)
        }
    }

    fn sequence<T>(
        &mut self,
        open: &str,
        items: impl Iterator<Item = T>,
        write: fn(&mut Self, T) -> Result<()>,
        close: &str,
    ) -> Result<()> {
        self.text.cx.nested(|| {
            self.text.push(open)?;
            for (index, item) in items.enumerate() {
                if self.text.as_bytes().len() > self.max_len {
                    break;
                }
                self.text.push(if index == 0 { "" } else { ", " })?;
                write(self, item)?;
            }
            self.text.push(close)
        })
    }

    fn entry(&mut self, (key, value): (Value<'a>, Value<'a>)) -> Result<()> {
        self.value(key)?;
        self.text.push(": ")?;
        self.value(value)
    }

    fn field(&mut self, (name, value): (Str<'a>, Value<'a>)) -> Result<()> {
        self.text.push(name)?;
        self.text.push(" = ")?;
        self.value(value)
    }

    /// Writes a field as the `starlark` crate does, without spaces.
    fn tight_field(&mut self, (name, value): (Str<'a>, Value<'a>)) -> Result<()> {
        self.text.push(name).and_then(|()| self.text.push("="))?;
        self.value(value)
    }
}

fn function(value: Value<'_>) -> String {
    if let Some(bound) = value.as_bound_method() {
        format!("<built-in method {} of {} value>", bound.method().native().short_name(), bound.receiver().type_name())
    } else if let Some(builtin) = value.as_builtin() {
        format!("<built-in function {}>", builtin.native().name())
    } else {
        format!("<function {}>", value.as_function().map_or("", |function| function.code().routine.info.name()))
    }
}
