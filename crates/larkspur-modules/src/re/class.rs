//! Sets of characters, such as `[a-z]`, `\w` and `.`, made from the Unicode tables of `regex-syntax`.
//!
//! In a string, a byte that is not part of valid UTF-8 counts as one U+FFFD. In bytes, each byte is the character with
//! its number.

use std::sync::LazyLock;

use regex_syntax::hir::{self, ClassUnicode, ClassUnicodeRange, HirKind};

use super::starts::Starts;
use crate::text::TextKind;

/// A set as a pattern writes it.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct ClassSyntax {
    /// First and last code points.
    pub(super) ranges: Vec<(u32, u32)>,
    /// The letters of escapes such as `\d` and `\W`.
    pub(super) categories: Vec<char>,
    pub(super) negated: bool,
    pub(super) ignore_case: bool,
    /// Whether categories and case know only ASCII.
    pub(super) ascii: bool,
}

/// A set that is ready for matching.
pub(super) struct Class {
    /// For each byte, whether it is a member all by itself.
    pub(super) bytes: [bool; 256],
    /// The members that take several bytes, in order.
    pub(super) wide: Box<[ClassUnicodeRange]>,
    pub(super) starts: Starts,
}

impl Class {
    pub(super) fn new(syntax: &ClassSyntax, kind: TextKind) -> Self {
        // A range may start or end at a surrogate, which is no character.
        let ranges = syntax.ranges.iter().filter_map(|&(first, last)| {
            let (first, last) =
                (char::from_u32(first).unwrap_or('\u{e000}'), char::from_u32(last).unwrap_or('\u{d7ff}'));
            (first <= last).then(|| ClassUnicodeRange::new(first, last))
        });
        let mut set = ClassUnicode::new(ranges);
        if syntax.ignore_case {
            add_other_cases(&mut set, syntax.ascii);
        }
        syntax.categories.iter().for_each(|&letter| set.union(&category(letter, syntax.ascii)));
        if syntax.negated {
            set.negate();
        }
        let last_narrow = if kind == TextKind::Bytes { 0xff } else { 0x7f };
        let mut bytes = [false; 256];
        for range in set.iter().take_while(|range| range.start() as usize <= last_narrow) {
            bytes[range.start() as usize..=(range.end() as usize).min(last_narrow)].fill(true);
        }
        let wide = set.iter().filter(|range| kind == TextKind::String && !range.end().is_ascii());
        let wide: Box<[_]> = wide.copied().collect();
        let starts = (0..=u8::MAX).filter(|&byte| bytes[usize::from(byte)] || (byte >= 0x80 && !wide.is_empty()));
        Class { starts: Starts::of(starts), bytes, wide }
    }

    /// The length of the character at `pos`, if there is one and it is a member.
    #[inline(always)]
    pub(super) fn len_at(&self, text: &[u8], pos: usize) -> Option<usize> {
        match *text.get(pos)? {
            byte if self.bytes[usize::from(byte)] => Some(1),
            ..0x80 => None,
            _ => self.wide_len(&text[pos..]),
        }
    }

    #[inline(never)]
    fn wide_len(&self, text: &[u8]) -> Option<usize> {
        let (character, len) = match bstr::decode_utf8(text) {
            (Some(character), len) => (character, len),
            (None, _) => (char::REPLACEMENT_CHARACTER, 1),
        };
        contains(&self.wide, character).then_some(len)
    }

    pub(super) fn memory(&self) -> usize {
        size_of::<Self>() + size_of_val(&*self.wide)
    }
}

fn contains(ranges: &[ClassUnicodeRange], character: char) -> bool {
    ranges.get(ranges.partition_point(|range| range.end() < character)).is_some_and(|range| range.start() <= character)
}

fn set_of(ranges: &[(char, char)]) -> ClassUnicode {
    ClassUnicode::new(ranges.iter().map(|&(first, last)| ClassUnicodeRange::new(first, last)))
}

fn add_other_cases(set: &mut ClassUnicode, ascii: bool) {
    if ascii {
        let (letters, mut cased) = (set_of(&[('A', 'Z'), ('a', 'z')]), set.clone());
        cased.intersect(&letters);
        cased.case_fold_simple();
        cased.intersect(&letters);
        return set.union(&cased);
    }
    set.case_fold_simple();
    // Python, unlike Unicode's simple folding, takes the dotted and dotless i of Turkish for cases of i.
    if ['i', '\u{130}', '\u{131}'].into_iter().any(|letter| contains(set.ranges(), letter)) {
        set.union(&set_of(&[('I', 'I'), ('i', 'i'), ('\u{130}', '\u{131}')]));
    }
}

static WORD: LazyLock<ClassUnicode> = LazyLock::new(|| from_tables(r"[\pL\pN_]"));
static DIGIT: LazyLock<ClassUnicode> = LazyLock::new(|| from_tables(r"\p{Nd}"));
static SPACE: LazyLock<ClassUnicode> = LazyLock::new(|| from_tables(r"[\pZ\t-\r\x1c-\x1f\x85]"));

fn from_tables(syntax: &str) -> ClassUnicode {
    match regex_syntax::parse(syntax).map(hir::Hir::into_kind) {
        Ok(HirKind::Class(hir::Class::Unicode(set))) => set,
        _ => unreachable!("{syntax} is a class"),
    }
}

/// The set of `\d`, `\s` or `\w`, or its complement for the capital letter.
fn category(letter: char, ascii: bool) -> ClassUnicode {
    let mut set = match (letter.to_ascii_lowercase(), ascii) {
        ('d', true) => set_of(&[('0', '9')]),
        ('s', true) => set_of(&[('\t', '\r'), (' ', ' ')]),
        (_, true) => set_of(&[('0', '9'), ('A', 'Z'), ('_', '_'), ('a', 'z')]),
        ('d', false) => DIGIT.clone(),
        ('s', false) => SPACE.clone(),
        (_, false) => WORD.clone(),
    };
    if letter.is_ascii_uppercase() {
        set.negate();
    }
    set
}

/// Whether `\w` matches on exactly one side of `pos`.
#[inline]
pub(super) fn is_word_boundary(text: &[u8], pos: usize, ascii: bool) -> bool {
    let is_word = |byte: Option<&u8>, decode: &dyn Fn() -> Option<char>| match byte {
        Some(0x80..) if !ascii => decode().is_some_and(|character| contains(WORD.ranges(), character)),
        byte => byte.is_some_and(|&byte| byte.is_ascii_alphanumeric() || byte == b'_'),
    };
    let (before, after) = text.split_at(pos);
    is_word(before.last(), &|| bstr::decode_last_utf8(before).0)
        != is_word(after.first(), &|| bstr::decode_utf8(after).0)
}

/// Whether `pos` is in the middle of one of a string's characters.
#[inline(always)]
pub(super) fn is_inside_character(text: &[u8], pos: usize) -> bool {
    let reaches = |start: usize| matches!(bstr::decode_utf8(&text[start..]), (Some(_), len) if start + len > pos);
    matches!(text.get(pos), Some(0x80..0xc0)) && (pos.saturating_sub(3)..pos).any(reaches)
}
