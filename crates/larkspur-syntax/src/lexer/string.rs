//! String, bytes and f-string literals: where they end, and what their escapes mean.

use bumpalo::collections::Vec;
use memchr::{memchr2, memchr3};

use super::window::len_until;
use super::{Failed, Lexer, Token};
use crate::ast::Expr;
use crate::{Diagnostic, Dialect, Pos};

/// The text between a literal's quotes, or a part of it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Quoted {
    pub start: usize,
    pub end: usize,
    raw: bool,
    bytes: bool,
}

impl<'a> Lexer<'a> {
    /// Reads a string that has no prefix. Nearly all are on one line and have no escape.
    #[inline(always)]
    pub(super) fn plain_string(&mut self, quote: u8) -> Token {
        let rest = &self.text[self.offset..];
        let len = len_until(rest, |byte| (byte == quote) | (byte == b'\\') | (byte == b'\n'));
        if len == 0 || rest.get(len) != Some(&quote) {
            return self.string(b"");
        }
        self.offset += len + 1;
        self.symbol = self.symbols.intern_prefix(rest, len);
        Token::String
    }

    /// Reads any literal, whose prefix is at the token's start.
    #[inline(never)]
    pub(super) fn string(&mut self, prefix: &[u8]) -> Token {
        let Ok((mut quoted, verbatim)) = self.find_end(self.start + prefix.len()) else { return Token::Error };
        (quoted.raw, quoted.bytes) = (prefix.contains(&b'r'), prefix.contains(&b'b'));
        if quoted.bytes && self.dialect.bazel_version.is_some() {
            return self.not_in_bazel("bytes literals");
        } else if prefix.contains(&b'f') {
            self.quoted = quoted;
            return Token::FString;
        }
        let mut value = &self.text[quoted.start..quoted.end];
        if !verbatim {
            let mut decoded = Vec::with_capacity_in(value.len(), self.arena);
            let Ok(()) = self.decode(quoted, &mut decoded) else { return Token::Error };
            value = decoded.into_bump_slice();
        }
        self.symbol = self.symbols.intern(value);
        if quoted.bytes {
            self.literal = Expr::Bytes(self.pos(), self.symbol);
            return Token::Literal;
        }
        Token::String
    }

    /// Moves past the closing quote. Also says whether the contents need no decoding.
    fn find_end(&mut self, open: usize) -> Result<(Quoted, bool), Failed> {
        let quote = self.text[open];
        let triple = self.text[open..].starts_with(&[quote; 3]);
        let (quotes, line_end) = if triple { (3, b'\r') } else { (1, b'\n') };
        let (mut at, mut verbatim) = (open + quotes, true);
        while let Some(len) = self.text.get(at..).and_then(|rest| memchr3(quote, b'\\', line_end, rest)) {
            at += len;
            match self.text[at..] {
                [b'\n', ..] => break,
                [b'\\', b'\r', b'\n', ..] => (at, verbatim) = (at + 3, false),
                [b'\\', ..] => (at, verbatim) = (at + 2, false),
                [b'\r', ..] => (at, verbatim) = (at + 1, false),
                _ if triple && !self.text[at..].starts_with(&[quote; 3]) => at += 1,
                _ => {
                    self.offset = at + quotes;
                    return Ok((Quoted { start: open + quotes, end: at, ..Quoted::default() }, verbatim));
                }
            }
        }
        self.incomplete = triple || at > self.text.len();
        let mut error = Diagnostic::new(self.pos(), "this string is never closed");
        error.help = (!triple).then(|| "only a string in triple quotes may span lines".to_owned());
        Err(self.fail(error))
    }

    /// Appends the value of quoted text.
    pub fn decode(&mut self, quoted: Quoted, value: &mut Vec<'a, u8>) -> Result<(), Failed> {
        let mut rest = &self.text[quoted.start..quoted.end];
        let escape = if quoted.raw && !self.dialect.buck { b'\r' } else { b'\\' };
        while let Some(len) = memchr2(escape, b'\r', rest) {
            value.extend_from_slice_copy(&rest[..len]);
            rest = &rest[len..];
            let used = match rest {
                [b'\r', b'\n', ..] => 1,
                [b'\r', ..] => {
                    value.push(b'\r');
                    1
                }
                _ if quoted.raw => raw_escape(rest, value),
                _ => self.escape(rest, Pos((quoted.end - rest.len()) as u32), quoted.bytes, value)?,
            };
            rest = &rest[used..];
        }
        value.extend_from_slice_copy(rest);
        Ok(())
    }

    /// Appends the value of the escape that `text` starts with, and gives its length.
    fn escape(&mut self, text: &[u8], pos: Pos, bytes: bool, value: &mut Vec<'a, u8>) -> Result<usize, Failed> {
        let simple = match text[1..] {
            [b'\n', ..] => return Ok(2),
            [b'\r', b'\n', ..] => return Ok(3),
            [same @ (b'\\' | b'\'' | b'"'), ..] => same,
            [b'a', ..] => 0x07,
            [b'b', ..] => 0x08,
            [b'f', ..] => 0x0c,
            [b'n', ..] => b'\n',
            [b'r', ..] => b'\r',
            [b't', ..] => b'\t',
            [b'v', ..] => 0x0b,
            [letter @ (b'x' | b'u' | b'U'), ..] if self.dialect.bazel_version.is_some() => {
                let error = Diagnostic::new(pos, format!("Bazel does not allow the escape `\\{}`", char::from(letter)));
                return Err(self.fail(error.with_help("write the character itself, or each of its bytes in octal")));
            }
            [b'0'..=b'7' | b'x' | b'u' | b'U', ..] => {
                return numeric_escape(text, pos, bytes, &self.dialect, value).map_err(|error| self.fail(error));
            }
            _ if self.dialect.buck => {
                value.push(b'\\');
                return Ok(1);
            }
            _ => {
                let after = bstr::decode_utf8(&text[1..]).0.map(|c| c.escape_debug().to_string()).unwrap_or_default();
                let error = Diagnostic::new(pos, format!("invalid escape sequence `\\{after}`"));
                return Err(self.fail(error.with_help("write `\\\\` for a backslash, or use a raw string: r\"...\"")));
            }
        };
        value.push(simple);
        Ok(2)
    }
}

/// Appends what the `starlark` crate makes of the backslash that starts `text` in a raw string, and gives the length
/// that it has read. The backslash is dropped before a quote, and kept before anything else.
fn raw_escape(text: &[u8], value: &mut Vec<'_, u8>) -> usize {
    let (kept, len) = match text {
        [_, b'"' | b'\'', ..] => (&text[1..2], 2),
        [_, b'\\', ..] => (&text[..2], 2),
        _ => (&text[..1], 1),
    };
    value.extend_from_slice_copy(kept);
    len
}

fn numeric_escape(
    text: &[u8],
    pos: Pos,
    bytes: bool,
    &Dialect { raw_bytes, buck, .. }: &Dialect,
    value: &mut Vec<'_, u8>,
) -> Result<usize, Diagnostic> {
    let (start, radix, width) = match text[1] {
        b'x' => (2, 16, 2),
        b'u' => (2, 16, 4),
        b'U' => (2, 16, 8),
        _ => (1, 8, 3),
    };
    let digits = text[start..].iter().take(width).map_while(|&digit| char::from(digit).to_digit(radix));
    let (count, code) = digits.fold((0, 0), |(count, code), digit| (count + 1, code * radix + digit));
    let len = start + count;
    let invalid =
        |why: &str| Diagnostic::new(pos, format!("escape sequence `{}` {why}", bstr::BStr::new(&text[..len])));
    if radix == 16 && count < width {
        return Err(invalid(&format!("needs {width} hexadecimal digits")));
    }
    if width >= 4 || (buck && !bytes) {
        let character = char::from_u32(code).ok_or_else(|| invalid("is not a valid Unicode code point"))?;
        value.extend_from_slice_copy(character.encode_utf8(&mut [0; 4]).as_bytes());
        return Ok(len);
    }
    let byte = u8::try_from(code).map_err(|_| invalid("does not fit in a byte"))?;
    if !(byte.is_ascii() || bytes || (raw_bytes && radix == 8)) {
        // `\u0080` is two bytes in UTF-8, so it is not another spelling of `\200`.
        let byte = match (radix, raw_bytes) {
            (8, _) => "use `--dialect bazel`".to_owned(),
            (_, true) => format!("write `\\{code:o}`"),
            (_, false) => format!("write `\\{code:o}` and use `--dialect bazel`"),
        };
        let help = format!("for the single byte {code:#04x}, {byte}; `\\u{code:04x}` is a character of two bytes");
        return Err(invalid("is not ASCII").with_help(help));
    }
    value.push(byte);
    Ok(len)
}
