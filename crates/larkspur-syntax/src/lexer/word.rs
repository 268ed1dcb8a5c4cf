//! Names and keywords.
//!
//! A word's length and spelling are hard to predict, so both are found by arithmetic on whole machine words, where
//! a loop over its bytes would stall on a wrong branch.

use bstr::ByteSlice;

use super::{Lexer, Token};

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

/// Sets the high bit of each byte that is not an ASCII letter, digit or `_`.
#[inline(always)]
fn outside_names(bytes: u64) -> u64 {
    let each = |byte: u8| u64::from_ne_bytes([byte; 8]);
    let within = |bytes: u64, low: u8, high: u8| (bytes + each(0x80 - low)) & !(bytes + each(0x7f - high));
    let ascii = bytes & each(0x7f);
    let inside = within(ascii | each(0x20), b'a', b'z') | within(ascii, b'0', b'9') | within(ascii, b'_', b'_');
    (!inside | bytes) & each(0x80)
}

impl<'a> Lexer<'a> {
    /// The next 16 bytes, with zeros past the end.
    #[inline(always)]
    fn window(&self, offset: usize) -> u128 {
        let rest = &self.text[offset..];
        match rest.first_chunk() {
            Some(&bytes) => u128::from_le_bytes(bytes),
            None => rest.iter().rfold(0, |window, &byte| window << 8 | u128::from(byte)),
        }
    }

    /// Reads a name or keyword, or a string with a prefix.
    #[inline(never)]
    pub(super) fn word(&mut self) -> Token {
        let name_bytes = |window: u128| {
            let outside =
                u128::from(outside_names((window >> 64) as u64)) << 64 | u128::from(outside_names(window as u64));
            outside.trailing_zeros() as usize / 8
        };
        let window = self.window(self.start);
        let mut more = name_bytes(window);
        let mut len = more;
        while more == 16 {
            more = name_bytes(self.window(self.start + len));
            len += more;
        }
        self.offset = self.start + len;
        let word = &self.text[self.start..self.offset];
        match self.byte(self.offset) {
            b'"' | b'\'' if matches!(word, b"r" | b"b" | b"f" | b"rb" | b"br" | b"rf" | b"fr") => {
                return self.string(word);
            }
            0x80.. => return self.unicode_word(),
            _ => {}
        }
        let packed = window as u64 & u64::MAX >> (64 - 8 * len.min(8));
        let (keyword, token) = KEYWORDS[slot(packed)];
        if keyword == packed && len <= 8 && !(word == b"assert" && self.dialect.assert_as_name) {
            return token;
        }
        self.name(word)
    }

    #[cold]
    pub(super) fn unicode_word(&mut self) -> Token {
        let rest = &self.text[self.start..];
        let len = rest.char_indices().find(|&(_, _, c)| !continues_name(c)).map_or(rest.len(), |(start, ..)| start);
        self.offset = self.start + len;
        self.name(&rest[..len])
    }

    #[inline(always)]
    fn name(&mut self, word: &'a [u8]) -> Token {
        self.symbol = self.symbols.intern(word);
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

#[cfg(test)]
mod tests {
    use super::outside_names;

    #[test]
    fn every_byte_is_classed_alone() {
        for byte in 0..=u8::MAX {
            for neighbour in [0, b'a', 0x7f, 0xff] {
                let bytes = u64::from_le_bytes([neighbour, byte, neighbour, 0, 0, 0, 0, 0]);
                let in_name = byte.is_ascii_alphanumeric() || byte == b'_';
                assert_eq!(outside_names(bytes).to_le_bytes()[1] == 0, in_name, "{byte:#x} beside {neighbour:#x}");
            }
        }
    }
}
