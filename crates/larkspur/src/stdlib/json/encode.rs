//! Values to JSON.

use smallvec::SmallVec;

use crate::base::{Error, Padded, Result, search};
use crate::ops::keyed;
use crate::runtime::{Context, ElementKind, Elements, Str, Typed, Value};
use crate::text::{Path, Text, brief, unicode};

/// How many steps of the way to a bad value its error shows.
const SHOWN_DEPTH: usize = 20;

/// Whose output to match.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Style {
    /// starlark-go's, in which a dict's keys are sorted strings.
    Sorted,
    /// The `starlark` crate's. Keys keep their order and may be numbers or bools, a float that JSON lacks is `null`,
    /// and only what has to be is escaped.
    Buck,
}

pub(super) fn encode<'a>(cx: Context<'a>, value: Value<'a>, style: Style) -> Result<Str<'a>> {
    let mut encoder = Encoder { cx, style, text: Text::new(cx), path: Path::default(), depth: 0 };
    encoder.value(value)?;
    encoder.text.finish()
}

struct Encoder<'a> {
    cx: Context<'a>,
    style: Style,
    text: Text<'a>,
    path: Path,
    depth: usize,
}

type Member<'a> = (Str<'a>, Value<'a>);

impl<'a> Encoder<'a> {
    #[inline]
    fn value(&mut self, value: Value<'a>) -> Result<()> {
        self.cx.charge(1)?;
        match value.typed() {
            Typed::String(text) => self.string(text.padded()),
            Typed::None => self.text.push("null"),
            Typed::Bool(value) => self.text.push(if value { "true" } else { "false" }),
            Typed::Int(_) | Typed::BigInt => self.text.push_int(value, 10, false),
            Typed::Float(x) if x.is_finite() => self.text.push_float(x, b'g'),
            Typed::Float(_) if self.style == Style::Buck => self.text.push("null"),
            Typed::Float(_) => Err(Error::new(format!("cannot encode {} as JSON", brief(self.cx, value)))),
            _ => self.container(value),
        }
    }

    fn container(&mut self, value: Value<'a>) -> Result<()> {
        if !self.path.enter(value) {
            return Err(Error::new(format!("the {} contains itself", value.type_name())));
        }
        let cx = self.cx;
        self.depth += 1;
        cx.nested(|| match value.typed() {
            _ if let Some(form) = cx.plain_data(value)? => self.value(form),
            _ if let Some(dict) = keyed::as_mapping(cx, value)? => {
                let _members = cx.reserve(dict.len() * size_of::<Member<'a>>())?;
                let mut members = SmallVec::<[Member<'a>; 8]>::with_capacity(dict.len());
                let mut has_only_strings = true;
                for (key, value) in dict.entries() {
                    has_only_strings &= key.as_string().is_some();
                    members.push((key.as_string().map_or_else(|| self.name_of_key(key), Ok)?, value));
                }
                if !has_only_strings {
                    dict.check_plain_keys(cx)?;
                }
                if self.style == Style::Sorted {
                    cx.sort_by_name(&mut members)?;
                }
                self.object(members.iter().copied())
            }
            _ if let Some(fields) = value.own_fields() => self.object(fields.in_order()),
            Typed::Bytes(_) if self.style == Style::Buck => {
                self.array(Elements::new(cx, value, ElementKind::BytesElems)?.into())
            }
            _ if cx.is_iterable(value) => self.array(value),
            Typed::Host(host) if let Some(fields) = host.fields() => self.object(fields.in_order()),
            _ => Err(Error::new(format!("cannot encode {} as JSON", value.type_name()))),
        })?;
        self.depth -= 1;
        self.path.leave(value);
        Ok(())
    }

    /// The name for a dict's key that is not a string.
    #[cold]
    fn name_of_key(&self, key: Value<'a>) -> Result<Str<'a>> {
        let key = self.cx.plain_data(key)?.unwrap_or(key);
        match key.typed() {
            Typed::String(name) => Ok(name),
            Typed::Bool(_) | Typed::Int(_) | Typed::BigInt | Typed::Float(_) if self.style == Style::Buck => {
                encode(self.cx, key, Style::Sorted)
            }
            _ => Err(Error::wrong_type(key, "string").context("dict key")),
        }
    }

    /// Says where in a container at `depth` an error is.
    #[cold]
    fn within(error: Error, depth: usize, place: std::fmt::Arguments<'_>) -> Error {
        if depth <= SHOWN_DEPTH { error.context(place) } else { error }
    }

    fn array(&mut self, iterable: Value<'a>) -> Result<()> {
        let depth = self.depth;
        self.text.push("[")?;
        for (index, element) in self.cx.iterate(iterable)?.enumerate() {
            if index != 0 {
                self.text.push(",")?;
            }
            self.value(element?).map_err(|error| Self::within(error, depth, format_args!("element {index}")))?;
        }
        self.text.push("]")
    }

    fn object(&mut self, members: impl Iterator<Item = Member<'a>>) -> Result<()> {
        let (cx, depth) = (self.cx, self.depth);
        self.text.push("{")?;
        for (index, (name, value)) in members.enumerate() {
            if index != 0 {
                self.text.push(",")?;
            }
            self.string(name.padded())?;
            self.text.push(":")?;
            self.value(value)
                .map_err(|error| Self::within(error, depth, format_args!("key {}", brief(cx, name.into()))))?;
        }
        self.text.push("}")
    }

    /// As starlark-go does, this escapes what HTML would misread only in a string that is not all
    /// printable ASCII.
    fn string(&mut self, text: Padded<'_>) -> Result<()> {
        self.text.push("\"")?;
        match search::position(text, search::SPECIAL) {
            None => self.text.push_padded(text)?,
            Some(_) => self.escaped(&text)?,
        }
        self.text.push("\"")
    }

    fn escaped(&mut self, mut text: &[u8]) -> Result<()> {
        let is_buck = self.style == Style::Buck;
        let is_plain = is_buck || text.iter().all(|byte| (0x20..0x80).contains(byte));
        let is_special = |&byte: &u8| {
            !(0x20..0x80).contains(&byte)
                || matches!(byte, b'"' | b'\\')
                || !is_plain && matches!(byte, b'<' | b'>' | b'&')
        };
        while let Some(at) = text.iter().position(is_special) {
            self.cx.charge(1)?;
            self.text.push(&text[..at])?;
            let (character, len) = unicode::decode(&text[at..]);
            let bytes = &text[at..at + len];
            match character {
                '"' | '\\' => self.text.push([b'\\', bytes[0]]),
                '\x08'..='\n' | '\x0c' | '\r' => self.text.push([b'\\', b"btn_fr"[usize::from(bytes[0] - 8)]]),
                _ if len == 1 || (!is_buck && matches!(character, '\u{2028}' | '\u{2029}')) => {
                    self.text.push(format!("\\u{:04x}", u32::from(character)))
                }
                _ => self.text.push(bytes),
            }?;
            text = &text[at + len..];
        }
        self.text.push(text)
    }
}
