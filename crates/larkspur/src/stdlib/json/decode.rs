//! JSON to values. It keeps its own stack, so nesting has no limit but memory.

use crate::base::{Error, Padded, Result, search};
use crate::number::int;
use crate::runtime::{Context, Dict, List, Str, Value};
use crate::text::Text;
use crate::text::unicode::Chars;

/// How many recent object keys are remembered, so that repeated ones share a string and its hash.
const KEY_CACHE: usize = 64;

pub(super) fn decode<'a>(cx: Context<'a>, text: Padded<'_>) -> Result<Value<'a>> {
    cx.charge_bytes(text.len())?;
    let mut decoder = Decoder { cx, text, at: 0, keys: [None; KEY_CACHE] };
    let value = decoder.value()?;
    if decoder.peek().is_some() { Err(decoder.unexpected("the end")) } else { Ok(value) }
}

struct Decoder<'t, 'a> {
    cx: Context<'a>,
    text: Padded<'t>,
    at: usize,
    keys: [Option<Str<'a>>; KEY_CACHE],
}

/// An array or object whose end has not been reached.
struct Open {
    close: u8,
    /// Where its elements, or its keys and values, start in the stack of values.
    start: usize,
}

/// Pushes within the memory limit.
#[inline(always)]
fn push<T>(cx: Context<'_>, stack: &mut Vec<T>, item: T) -> Result<()> {
    if stack.len() == stack.capacity() {
        cx.check_memory(size_of_val(&stack[..]) * 2)?;
        stack.try_reserve(32).map_err(|_| Error::out_of_memory())?;
    }
    stack.push(item);
    Ok(())
}

impl<'t, 'a> Decoder<'t, 'a> {
    /// The next byte that is not white space.
    #[inline(always)]
    fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.text.get(self.at)? {
                b' ' | b'\t' | b'\n' | b'\r' => self.at += 1,
                byte => return Some(byte),
            }
        }
    }

    #[inline(always)]
    fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    #[cold]
    fn error(&self, what: impl std::fmt::Display) -> Error {
        Error::new(format!("at offset {}: {what}", self.at))
    }

    #[cold]
    fn unexpected(&self, want: &str) -> Error {
        match Chars(&self.text[self.at..]).next() {
            Some((character, _)) => self.error(format_args!("got {character:?}, want {want}")),
            None => self.error(format_args!("the text ends, want {want}")),
        }
    }

    fn value(&mut self) -> Result<Value<'a>> {
        let (cx, mut open, mut values) = (self.cx, Vec::<Open>::new(), Vec::new());
        loop {
            cx.charge(1)?;
            if open.last().is_some_and(|it| it.close == b'}') {
                push(cx, &mut values, self.key()?.into())?;
            }
            let mut value = match self.peek() {
                Some(b'"') => self.string(Str::of_padded)?.into(),
                Some(b'-' | b'0'..=b'9') => self.number()?,
                Some(bracket @ (b'[' | b'{')) => {
                    self.at += 1;
                    let close = bracket + 2;
                    if !self.eat(close) {
                        push(cx, &mut open, Open { close, start: values.len() })?;
                        continue;
                    }
                    self.container(close, &[])?
                }
                _ => self.word()?,
            };
            loop {
                let Some(&Open { close, start }) = open.last() else { return Ok(value) };
                push(cx, &mut values, value)?;
                if self.eat(b',') {
                    break;
                }
                if !self.eat(close) {
                    return Err(self.unexpected(if close == b']' { "',' or ']'" } else { "',' or '}'" }));
                }
                value = self.container(close, &values[start..])?;
                values.truncate(start);
                open.pop();
            }
        }
    }

    fn container(&self, close: u8, contents: &[Value<'a>]) -> Result<Value<'a>> {
        if close == b']' {
            return List::new(self.cx, contents).map(Value::from);
        }
        let dict = Dict::with_capacity(self.cx, contents.len() / 2)?;
        for &[key, value] in contents.as_chunks().0 {
            self.cx.charge(1)?;
            dict.insert(self.cx, key, value)?;
        }
        Ok(dict.into())
    }

    fn word(&mut self) -> Result<Value<'a>> {
        let words = [("null", Value::NONE), ("true", Value::TRUE), ("false", Value::FALSE)];
        let found = words.into_iter().find(|(word, _)| search::starts_with(&self.text[self.at..], word.as_bytes()));
        let (word, value) = found.ok_or_else(|| self.unexpected("a value"))?;
        self.at += word.len();
        Ok(value)
    }

    /// An object's key, and the colon after it.
    #[inline(always)]
    fn key(&mut self) -> Result<Str<'a>> {
        if self.peek() != Some(b'"') {
            return Err(self.unexpected("a string as the key"));
        }
        let hint =
            self.text.get(self.at + 1..self.at + 5).map_or(0, |it| u32::from_le_bytes([it[0], it[1], it[2], it[3]]));
        let slot = (hint.wrapping_mul(0x9e37_79b1) >> (32 - KEY_CACHE.ilog2())) as usize;
        let recent = self.keys[slot];
        let key = self.string(|cx, text| {
            recent.filter(|key| search::is_equal(key.as_bytes(), &text)).map_or_else(|| Str::of_padded(cx, text), Ok)
        })?;
        self.keys[slot] = Some(key);
        if self.eat(b':') { Ok(key) } else { Err(self.unexpected("':'")) }
    }

    /// The string at the opening quote. `make` is given it if it needs no unescaping.
    #[inline(always)]
    fn string(&mut self, make: impl FnOnce(Context<'a>, Padded<'_>) -> Result<Str<'a>>) -> Result<Str<'a>> {
        self.at += 1;
        let rest = self.text.from(self.at);
        match search::position(rest, search::SPECIAL) {
            Some(len) if rest[len] == b'"' => {
                self.at += len + 1;
                make(self.cx, rest.before(len))
            }
            _ => self.escaped_string(),
        }
    }

    fn escaped_string(&mut self) -> Result<Str<'a>> {
        let mut text = Text::new(self.cx);
        loop {
            let rest = self.text.from(self.at);
            let len =
                search::find_any(rest, [b'"', b'\\']).ok_or_else(|| self.error("the string has no closing quote"))?;
            if rest[..len].is_ascii() { text.push(&rest[..len]) } else { text.push_valid(&rest[..len]) }?;
            self.at += len + 1;
            if rest[len] == b'"' {
                return text.finish();
            }
            self.cx.charge(1)?;
            text.push_char(self.escape().ok_or_else(|| self.error("invalid escape sequence"))?)?;
        }
    }

    /// The escape sequence after a backslash.
    fn escape(&mut self) -> Option<char> {
        let unit = |at: usize| {
            self.text
                .get(at..at + 4)?
                .iter()
                .try_fold(0, |n, &digit| Some(n << 4 | char::from(digit).to_digit(16)? as u16))
        };
        let (character, len) = match *self.text.get(self.at)? {
            byte @ (b'"' | b'\\' | b'/') => (byte.into(), 1),
            b'u' => {
                let second = unit(self.at + 7).filter(|_| self.text[self.at + 5..].starts_with(b"\\u"));
                let decoded = char::decode_utf16([unit(self.at + 1)?].into_iter().chain(second)).next()?;
                let character = decoded.unwrap_or(char::REPLACEMENT_CHARACTER);
                (character, character.len_utf16() * 6 - 1)
            }
            letter => (['\x08', '\x0c', '\n', '\r', '\t'][b"bfnrt".iter().position(|&it| it == letter)?], 1),
        };
        self.at += len;
        Some(character)
    }

    fn number(&mut self) -> Result<Value<'a>> {
        let rest = &self.text[self.at..];
        let number = &rest
            [..rest.iter().take_while(|byte| matches!(byte, b'0'..=b'9' | b'+' | b'-' | b'.' | b'e' | b'E')).count()];
        let digits = number.strip_prefix(b"-").unwrap_or(number);
        let value = match digits {
            [b'0', b'0'..=b'9', ..] => None,
            _ if digits.iter().all(u8::is_ascii_digit) => int::parse(self.cx, digits.len() < number.len(), digits, 10)?,
            _ => str::from_utf8(number)
                .ok()
                .and_then(|it| it.parse::<f64>().ok())
                .map(|x| self.cx.alloc(x))
                .transpose()?,
        };
        let value = value.ok_or_else(|| {
            self.error(format_args!("invalid number {}", number[..number.len().min(40)].escape_ascii()))
        })?;
        self.at += number.len();
        Ok(value)
    }
}
