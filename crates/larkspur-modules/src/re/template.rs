//! The replacement of `re.sub`, in which a backslash may name a group.

use larkspur::{Context, Error, Result};
use smallvec::SmallVec;

use super::compile::encode;
use super::matched::span;
use super::parse::{control_character, is_group_number};
use super::regex::Regex;
use crate::text::{Output, Text, quote};

pub(super) struct Template<'a>(SmallVec<[Piece<'a>; 6]>);

enum Piece<'a> {
    Verbatim(&'a [u8]),
    Byte(u8),
    Group(usize),
}

impl<'a> Template<'a> {
    pub(super) fn parse(cx: Context<'a>, template: Text<'a>, regex: &Regex) -> Result<Self> {
        template.require_kind(regex.program.kind)?;
        cx.charge_bytes(template.bytes.len())?;
        let (mut pieces, mut rest) = (SmallVec::new(), template.bytes);
        while let Some(backslash) = memchr::memchr(b'\\', rest) {
            cx.charge(1)?;
            if pieces.spilled() {
                cx.check_memory(size_of_val(&*pieces))?;
            }
            pieces.extend((backslash > 0).then(|| Piece::Verbatim(&rest[..backslash])));
            rest = &rest[backslash + 1..];
            let position = template.bytes.len() - rest.len() - 1;
            let explain = |why| Error::new(format!("{why} at position {position} of {}", quote(template.bytes)));
            rest = &rest[escape(rest, regex, &mut pieces).map_err(explain)?..];
        }
        pieces.extend((!rest.is_empty()).then_some(Piece::Verbatim(rest)));
        Ok(Template(pieces))
    }

    #[inline]
    pub(super) fn expand(&self, cx: Context<'a>, text: &[u8], captures: &[u32], output: &mut Output<'a>) -> Result<()> {
        cx.charge(self.0.len() / 8)?;
        self.0.iter().try_for_each(|piece| match *piece {
            Piece::Verbatim(bytes) => output.push(bytes),
            Piece::Byte(byte) => output.push([byte]),
            Piece::Group(group) => span(captures, group).map_or(Ok(()), |span| output.push(&text[span])),
        })
    }
}

/// Adds what the text after a backslash stands for, and gives the length of that text.
fn escape(text: &[u8], regex: &Regex, pieces: &mut SmallVec<[Piece<'_>; 6]>) -> Result<usize, String> {
    let digits = |radix, most| {
        let digits = text.iter().take(most).map_while(|&digit| char::from(digit).to_digit(radix));
        digits.fold((0, 0), |(value, len), digit| (value * radix + digit, len + 1))
    };
    let group = |number: u32| match number as usize {
        number if number < regex.program.groups => Ok(Piece::Group(number)),
        number => Err(format!("invalid group reference {number}")),
    };
    let (piece, len) = match text {
        [] => return Err("bad escape (end of template)".to_owned()),
        [b'g', b'<', rest @ ..] => {
            let name = &rest[..memchr::memchr(b'>', rest).ok_or("missing >, unterminated name")?];
            let find = |name: &str| regex.names.get(name).copied().or_else(|| name.parse().ok());
            let number = str::from_utf8(name).ok().and_then(find);
            (group(number.ok_or_else(|| format!("unknown group name {}", quote(name)))?)?, name.len() + 3)
        }
        _ if is_group_number(text) => {
            let (number, len) = digits(10, 2);
            (group(number)?, len)
        }
        [b'0'..=b'7', ..] => {
            let (code, len) = digits(8, 3);
            let code = u8::try_from(code).map_err(|_| "the octal escape is above \\377")?;
            pieces.extend(encode(code.into(), regex.program.kind).map(Piece::Byte));
            return Ok(len);
        }
        [b'\\', ..] => (Piece::Byte(b'\\'), 1),
        [letter, ..] if letter.is_ascii_alphabetic() => {
            (Piece::Byte(control_character(*letter).ok_or_else(|| format!("bad escape \\{}", char::from(*letter)))?), 1)
        }
        // Before anything else, the backslash stands for itself.
        _ => (Piece::Byte(b'\\'), 0),
    };
    pieces.push(piece);
    Ok(len)
}
