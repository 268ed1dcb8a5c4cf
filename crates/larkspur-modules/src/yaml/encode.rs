//! Writes a value as one document in block style.
//!
//! No library is used for this, because the emitters of YAML 1.2 leave out the quotes that readers of 1.1 need.

use larkspur::{Context, Error, Result, Typed, Value};

use super::MAX_DEPTH;
use super::scalar::is_ambiguous;
use crate::base64::Encoding;
use crate::text::{Output, TextKind};

const INDENT: usize = 2;

/// YAML lets a key have 1,024 characters, unless `?` announces it.
const LONGEST_SIMPLE_KEY: usize = 1000;

pub(super) fn document<'a>(cx: Context<'a>, value: Value<'a>) -> Result<Value<'a>> {
    let mut writer = Writer { cx, output: Output::new(cx), depth: 0 };
    writer.node(value, Place::Top, 0)?;
    writer.output.finish(TextKind::String)
}

/// What comes before a node on its first line.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Top,
    /// `- `
    AfterDash,
    /// `key:`
    AfterKey,
}

struct Writer<'a> {
    cx: Context<'a>,
    output: Output<'a>,
    depth: usize,
}

impl<'a> Writer<'a> {
    /// Writes a value and ends its last line. `indent` is the column of the dash or key that it belongs to.
    fn node(&mut self, value: Value<'a>, place: Place, indent: usize) -> Result<()> {
        self.cx.charge(1)?;
        let value = self.cx.plain_data(value)?.unwrap_or(value);
        match value.typed() {
            Typed::Dict(dict) => {
                dict.check_plain_keys(self.cx)?;
                self.mapping(&mut dict.entries(), place, indent)
            }
            Typed::Struct(fields) => {
                self.mapping(&mut fields.in_order().map(|(name, value)| (name.into(), value)), place, indent)
            }
            Typed::Record(record) => {
                self.mapping(&mut record.fields().map(|(name, value)| (name.into(), value)), place, indent)
            }
            Typed::List(_) | Typed::Tuple(_) | Typed::Set(_) | Typed::Range(_) => self.sequence(value, place, indent),
            Typed::String(text) if text.to_str().is_some_and(suits_literal_block) => {
                self.start_inline(place)?;
                self.literal_block(text.as_bytes(), indent + INDENT)
            }
            _ => {
                self.start_inline(place)?;
                self.scalar(value)?;
                self.output.push("\n")
            }
        }
    }

    fn start_inline(&mut self, place: Place) -> Result<()> {
        if place == Place::AfterKey { self.output.push(" ") } else { Ok(()) }
    }

    fn sequence(&mut self, items: Value<'a>, place: Place, indent: usize) -> Result<()> {
        // As most tools do, this puts the dashes of a key's sequence directly below the key.
        let indent = if place == Place::AfterDash { indent + INDENT } else { indent };
        self.collection(self.cx.iterate(items)?, "[]\n", place, indent, |writer, item| {
            writer.output.push("- ")?;
            writer.node(item?, Place::AfterDash, indent)
        })
    }

    fn mapping(
        &mut self,
        entries: &mut dyn Iterator<Item = (Value<'a>, Value<'a>)>,
        place: Place,
        indent: usize,
    ) -> Result<()> {
        let indent = if place == Place::Top { indent } else { indent + INDENT };
        self.collection(entries, "{}\n", place, indent, |writer, (key, value)| {
            let key = writer.cx.plain_data(key)?.unwrap_or(key);
            let start = writer.output.as_bytes().len();
            writer.scalar(key).map_err(|error| error.context("a key"))?;
            let len = writer.output.as_bytes().len() - start;
            if len > LONGEST_SIMPLE_KEY {
                writer.output.take_back(len);
                writer.output.push("? ")?;
                writer.scalar(key)?;
                writer.output.push("\n")?;
                writer.output.fill(b' ', indent)?;
            }
            writer.output.push(":")?;
            writer.node(value, Place::AfterKey, indent)
        })
    }

    /// Has `write` put each element at column `indent`, or writes `empty` if there is none.
    fn collection<T>(
        &mut self,
        elements: impl Iterator<Item = T>,
        empty: &str,
        place: Place,
        indent: usize,
        mut write: impl FnMut(&mut Self, T) -> Result<()>,
    ) -> Result<()> {
        if self.depth == MAX_DEPTH {
            return Err(Error::new(format!("values are nested more than {MAX_DEPTH} levels deep, or cyclic")));
        }
        self.depth += 1;
        let mut is_empty = true;
        self.cx.nested(|| {
            for element in elements {
                if is_empty && place == Place::AfterKey {
                    self.output.push("\n")?;
                }
                if !is_empty || place == Place::AfterKey {
                    self.output.fill(b' ', indent)?;
                }
                is_empty = false;
                write(self, element)?;
            }
            Ok(())
        })?;
        self.depth -= 1;
        if is_empty { self.start_inline(place).and_then(|()| self.output.push(empty)) } else { Ok(()) }
    }

    /// Writes a scalar on one line.
    fn scalar(&mut self, value: Value<'a>) -> Result<()> {
        match value.typed() {
            Typed::None => self.output.push("null"),
            Typed::Bool(value) => self.output.push(if value { "true" } else { "false" }),
            Typed::Int(value) => self.output.push(itoa::Buffer::new().format(value)),
            Typed::BigInt => self.output.push(self.cx.repr(value)?.as_bytes()),
            Typed::Float(value) => self.output.push(float(value)),
            Typed::String(_) => match value.unpack(self.cx)? {
                text if needs_quotes(text) => self.quoted(text),
                text => self.output.push(text),
            },
            Typed::Bytes(bytes) => {
                self.output.push("!!binary \"")?;
                Encoding::STANDARD.encode(bytes.as_slice(), &mut self.output)?;
                self.output.push("\"")
            }
            _ => Err(Error::new(format!("cannot encode a {}", value.type_name()))),
        }
    }

    fn quoted(&mut self, text: &str) -> Result<()> {
        self.output.push("\"")?;
        let mut done = 0;
        for (offset, special) in text.char_indices().filter(|&(_, it)| matches!(it, '"' | '\\') || !is_printable(it)) {
            self.cx.charge(1)?;
            self.output.push(&text[done..offset])?;
            done = offset + special.len_utf8();
            match special {
                '"' | '\\' => self.output.push([b'\\', special as u8])?,
                '\n' => self.output.push("\\n")?,
                '\r' => self.output.push("\\r")?,
                '\t' => self.output.push("\\t")?,
                _ => self.output.push(format!("\\u{:04X}", u32::from(special)))?,
            }
        }
        self.output.push(&text[done..])?;
        self.output.push("\"")
    }

    fn literal_block(&mut self, text: &[u8], indent: usize) -> Result<()> {
        let (header, text) = text.strip_suffix(b"\n").map_or(("|-\n", text), |text| ("|\n", text));
        self.output.push(header)?;
        for line in text.split(|&byte| byte == b'\n') {
            self.cx.charge(1)?;
            if !line.is_empty() {
                self.output.fill(b' ', indent)?;
            }
            self.output.push(line)?;
            self.output.push("\n")?;
        }
        Ok(())
    }
}

/// Whether a character may stand for itself within a line. YAML 1.1 also ends lines at U+0085, U+2028 and U+2029.
fn is_printable(character: char) -> bool {
    !character.is_control() && !matches!(character, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

fn needs_quotes(text: &str) -> bool {
    let starts_badly = match text.as_bytes() {
        [] | [b'-'] | [b'-', b' ', ..] | [b'-', b'-', b'-', ..] | [b'.', b'.', b'.', ..] => true,
        [first, ..] => b" ?:,[]{}#&*!|>'\"%@`".contains(first),
    };
    starts_badly
        || text.ends_with([' ', ':'])
        || text.as_bytes().windows(2).any(|pair| matches!(pair, b": " | b" #"))
        || !text.chars().all(is_printable)
        || is_ambiguous(text)
}

/// Whether a text has several lines, and reads back exactly from a `|` block with no indicator but `-`.
fn suits_literal_block(text: &str) -> bool {
    text.strip_suffix('\n').unwrap_or(text).contains('\n')
        && !text.starts_with([' ', '\t', '\n'])
        && !text.ends_with("\n\n")
        && text
            .split('\n')
            .all(|line| !line.ends_with([' ', '\t']) && line.chars().all(|it| it == '\t' || is_printable(it)))
}

/// YAML 1.1 takes a number for a float only if it has a point, and a sign in any exponent.
fn float(value: f64) -> String {
    match format!("{value:?}") {
        _ if value.is_nan() => ".nan".to_owned(),
        _ if value.is_infinite() => (if value < 0.0 { "-.inf" } else { ".inf" }).to_owned(),
        text => match text.split_once('e') {
            Some((digits, exponent)) => {
                let point = if digits.contains('.') { "" } else { ".0" };
                format!("{digits}{point}e{}{exponent}", if exponent.starts_with('-') { "" } else { "+" })
            }
            None => text,
        },
    }
}
