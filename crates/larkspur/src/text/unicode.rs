//! Code points in strings that need not be UTF-8. Each invalid byte stands for one U+FFFD.

use unicode_general_category::GeneralCategory as Category;
use unicode_general_category::get_general_category as category;

use crate::base::search;
use crate::base::{Class, Padded, Result};
use crate::runtime::Context;

pub(crate) const ASCII: Class<1> = Class::of([(0, 0x7f)]);
pub(crate) const ASCII_SPACES: Class<2> = Class::of([(b'\t', b'\r'), (b' ', b' ')]);
/// The ASCII bytes that are not white space.
pub(crate) const ASCII_WORDS: Class<3> = Class::of([(0, 8), (0x0e, 0x1f), (b'!', 0x7f)]);
pub(crate) const DIGITS: (u8, u8) = (b'0', b'9');
pub(crate) const LOWER: (u8, u8) = (b'a', b'z');
pub(crate) const UPPER: (u8, u8) = (b'A', b'Z');

/// The first code point of `text`, which is not empty, and its length.
#[inline(always)]
pub(crate) fn decode(text: &[u8]) -> (char, usize) {
    if text[0].is_ascii() { (text[0].into(), 1) } else { or_replacement(bstr::decode_utf8(text)) }
}

#[inline(always)]
fn decode_last(text: &[u8]) -> (char, usize) {
    match text[text.len() - 1] {
        last @ ..0x80 => (last.into(), 1),
        _ => or_replacement(bstr::decode_last_utf8(text)),
    }
}

fn or_replacement((character, len): (Option<char>, usize)) -> (char, usize) {
    character.map_or((char::REPLACEMENT_CHARACTER, 1), |character| (character, len))
}

/// The code points of some text, each with its bytes.
#[derive(Clone)]
pub(crate) struct Chars<'t>(pub(crate) &'t [u8]);

impl<'t> Iterator for Chars<'t> {
    type Item = (char, &'t [u8]);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let (character, len) = (!self.0.is_empty()).then(|| decode(self.0))?;
        Some((character, self.0.split_off(..len)?))
    }
}

impl DoubleEndedIterator for Chars<'_> {
    #[inline(always)]
    fn next_back(&mut self) -> Option<Self::Item> {
        let (character, len) = (!self.0.is_empty()).then(|| decode_last(self.0))?;
        Some((character, self.0.split_off(self.0.len() - len..)?))
    }
}

/// Calls `visit` with each code point until it returns `false`, and says whether it never did. Each is a step.
#[inline(always)]
pub(crate) fn all(cx: Context<'_>, text: &[u8], mut visit: impl FnMut(char) -> bool) -> Result<bool> {
    for (character, _) in Chars(text) {
        cx.charge(1)?;
        if !visit(character) {
            return Ok(false);
        }
    }
    Ok(true)
}

/// What follows the bytes at the start of `text` that are in `class`.
#[inline(always)]
pub(crate) fn skip<'t, const N: usize>(cx: Context<'_>, mut text: Padded<'t>, class: Class<N>) -> Result<Padded<'t>> {
    const BATCH: usize = 4096;
    loop {
        if let Some(end) = search::position(text.before(text.len().min(BATCH)), class.complement()) {
            return Ok(text.from(end));
        }
        if text.len() <= BATCH {
            return Ok(text.from(text.len()));
        }
        cx.charge_bytes(BATCH)?;
        text = text.from(BATCH);
    }
}

#[inline]
pub(crate) fn is_letter(character: char) -> bool {
    if character.is_ascii() {
        character.is_ascii_alphabetic()
    } else {
        category(character).abbreviation().starts_with('L')
    }
}

#[inline]
pub(crate) fn is_digit(character: char) -> bool {
    if character.is_ascii() { character.is_ascii_digit() } else { category(character) == Category::DecimalNumber }
}

/// Whether `repr` shows a code point that is not ASCII as it is.
pub(crate) fn is_printable(character: char) -> bool {
    !category(character).abbreviation().starts_with(['C', 'Z'])
}

#[inline]
pub(crate) fn is_cased(character: char) -> bool {
    if character.is_ascii() {
        return character.is_ascii_alphabetic();
    }
    character.is_lowercase() || character.is_uppercase() || category(character) == Category::TitlecaseLetter
}

/// Code points that would become several, such as `ß`, stay as they are.
#[inline]
pub(crate) fn to_upper(character: char) -> char {
    let mut upper = character.to_uppercase();
    match character {
        _ if upper.len() == 1 => upper.next(),
        // Letters with an iota below have a capital of one code point too.
        'ᾀ'..='ᾯ' => char::from_u32(u32::from(character) | 8),
        'ᾳ' | 'ῃ' | 'ῳ' => char::from_u32(u32::from(character) + 9),
        _ => None,
    }
    .unwrap_or(character)
}

#[inline]
pub(crate) fn to_lower(character: char) -> char {
    character.to_lowercase().next().unwrap_or(character)
}

#[inline]
pub(crate) fn to_title(character: char) -> char {
    match character {
        'Ǆ'..='ǆ' => 'ǅ',
        'Ǉ'..='ǉ' => 'ǈ',
        'Ǌ'..='ǌ' => 'ǋ',
        'Ǳ'..='ǳ' => 'ǲ',
        // Georgian has capitals, but does not start words with them.
        'ა'..='ჿ' => character,
        _ => to_upper(character),
    }
}
