//! Names and keywords.

use bstr::ByteSlice;

use super::window::len_until;
use super::{Lexer, Token};
use crate::symbol::ShortText;

/// Each keyword, packed into an integer, at its [`slot`].
static KEYWORDS: [(u64, Token); 128] = {
    let mut table = [(0, Token::Name); 128];
    let mut index = 0;
    while index < Token::WORDS.len() {
        let (word, token) = Token::WORDS[index];
        let mut bytes = [0; 8];
        bytes.split_at_mut(word.len()).0.copy_from_slice(word);
        let packed = u64::from_le_bytes(bytes);
        assert!(table[slot(packed)].0 == 0, "two keywords share a slot: choose another multiplier");
        table[slot(packed)] = (packed, token);
        index += 1;
    }
    table
};

#[inline(always)]
const fn slot(packed: u64) -> usize {
    (packed.wrapping_mul(0x63ca_828d_d5f4_b3b3) >> 57) as usize
}

/// Whether a byte is not an ASCII letter, digit or `_`. It has no branch, so that it vectorises.
#[inline(always)]
fn ends_ascii_name(byte: u8) -> bool {
    ((byte | 0x20).wrapping_sub(b'a') >= 26) & (byte.wrapping_sub(b'0') >= 10) & (byte != b'_')
}

impl<'a> Lexer<'a> {
    /// Reads a name or keyword, or a string with a prefix.
    #[inline(always)]
    pub(super) fn word(&mut self) -> Token {
        let rest = &self.text[self.start..];
        let len = len_until(rest, ends_ascii_name);
        self.offset = self.start + len;
        let word = &rest[..len];
        match self.byte(self.offset) {
            b'"' | b'\'' if matches!(word, b"r" | b"b" | b"f" | b"rb" | b"br" | b"rf" | b"fr") => {
                return self.string(word);
            }
            0x80.. => return self.unicode_word(),
            _ => {}
        }
        let Some(short) = ShortText::new(rest, len) else {
            self.symbol = self.symbols.intern_long(word);
            return Token::Name;
        };
        let (keyword, token) = KEYWORDS[slot(short.head())];
        if keyword == short.head() && len <= 8 && !(word == b"assert" && self.dialect.assert_as_name) {
            return token;
        }
        self.symbol = self.symbols.intern_short(word, short);
        Token::Name
    }

    #[cold]
    pub(super) fn unicode_word(&mut self) -> Token {
        let rest = &self.text[self.start..];
        let len = rest.char_indices().find(|&(_, _, c)| !continues_name(c)).map_or(rest.len(), |(start, ..)| start);
        self.offset = self.start + len;
        if self.dialect.bazel_version.is_some() && !rest[..len].is_ascii() {
            return self.not_in_bazel("a name that is not ASCII");
        }
        self.symbol = self.symbols.intern(&rest[..len]);
        Token::Name
    }
}

fn continues_name(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Whether a text is spelt as a name or keyword is.
pub(crate) fn is_word(text: &str) -> bool {
    text.starts_with(|first: char| first.is_alphabetic() || first == '_') && text.chars().all(continues_name)
}
