//! Lays out JSON with one element on a line.

use crate::base::Result;
use crate::runtime::{Context, Str};
use crate::text::Text;

/// `json` is valid. White space after its end is kept.
pub(super) fn indent<'a>(cx: Context<'a>, json: &[u8], prefix: &str, indent: &str) -> Result<Str<'a>> {
    let (mut text, mut rest, mut depth) = (Text::new(cx), json.trim_ascii(), 0usize);
    let new_line = |text: &mut Text<'a>, depth: usize| {
        cx.charge(depth / 8)?;
        text.push("\n")?;
        text.push(prefix)?;
        (0..if indent.is_empty() { 0 } else { depth }).try_for_each(|_| text.push(indent))
    };
    while let Some((&byte, after)) = rest.split_first() {
        cx.charge(1)?;
        let token = &rest[..if byte == b'"' { string_len(rest) } else { 1 }];
        rest = rest[token.len()..].trim_ascii_start();
        match byte {
            b'[' | b'{' if after.trim_ascii_start().first() == Some(&(byte + 2)) => {
                text.push([byte, byte + 2])?;
                rest = rest[1..].trim_ascii_start();
            }
            b'[' | b'{' | b',' => {
                depth += usize::from(byte != b',');
                text.push(token).and_then(|()| new_line(&mut text, depth))?;
            }
            b']' | b'}' => {
                depth = depth.saturating_sub(1);
                new_line(&mut text, depth).and_then(|()| text.push(token))?;
            }
            b':' => text.push(": ")?,
            _ => text.push(token)?,
        }
    }
    text.push(&json[json.trim_ascii_end().len()..])?;
    text.finish()
}

/// The length of the string that `text` starts with, quotes included.
fn string_len(text: &[u8]) -> usize {
    let mut at = 1;
    while let Some(offset) = text.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        if text[at + offset] == b'"' {
            return at + offset + 1;
        }
        at += offset + 2;
    }
    text.len()
}
