//! Finding one byte string in another. Most are so short that setting up a search would dominate.

use memchr::memmem;

/// From this length on, a vectorised search pays for its setting up.
const LONG: usize = 64;

/// Whether `text` starts with `prefix`.
#[inline(always)]
pub(crate) fn starts_with(text: &[u8], prefix: &[u8]) -> bool {
    memchr::arch::all::is_prefix(text, prefix)
}

#[inline(always)]
pub(crate) fn ends_with(text: &[u8], suffix: &[u8]) -> bool {
    memchr::arch::all::is_suffix(text, suffix)
}

/// The first of the bytes for which `marks` sets the high bit, given eight of them in a word. It may
/// also mark bytes after a true one.
#[inline(always)]
fn find_by_words(text: &[u8], marks: impl Fn(u64) -> u64, matches: impl Fn(u8) -> bool) -> Option<usize> {
    let Some(last) = text.last_chunk::<8>() else { return text.iter().position(|&byte| matches(byte)) };
    let first_in = |word: &[u8; 8]| {
        Some(marks(u64::from_le_bytes(*word))).filter(|&it| it != 0).map(|it| it.trailing_zeros() as usize / 8)
    };
    let whole = text.as_chunks().0.iter().enumerate().find_map(|(number, word)| Some(number * 8 + first_in(word)?));
    whole.or_else(|| Some(text.len() - 8 + first_in(last)?))
}

const EACH_BYTE: u64 = 0x0101_0101_0101_0101;

#[inline(always)]
fn marks_below(word: u64, bound: u8) -> u64 {
    word.wrapping_sub(EACH_BYTE * u64::from(bound)) & !word & EACH_BYTE << 7
}

#[inline(always)]
fn marks_equal(word: u64, byte: u8) -> u64 {
    marks_below(word ^ (EACH_BYTE * u64::from(byte)), 1)
}

/// The first of either of two bytes.
#[inline(always)]
pub(crate) fn find_either(text: &[u8], a: u8, b: u8) -> Option<usize> {
    if text.len() >= LONG {
        return memchr::memchr2(a, b, text);
    }
    find_by_words(text, |word| marks_equal(word, a) | marks_equal(word, b), |byte| byte == a || byte == b)
}

#[inline(always)]
pub(crate) fn find_byte(text: &[u8], wanted: u8) -> Option<usize> {
    if text.len() >= LONG {
        return memchr::memchr(wanted, text);
    }
    find_by_words(text, |word| marks_equal(word, wanted), |byte| byte == wanted)
}

/// The first byte that a quoted string cannot simply copy: a quote, a backslash, or one that is not
/// printable ASCII.
#[inline(always)]
pub(crate) fn find_special(text: &[u8]) -> Option<usize> {
    let marks = |word: u64| {
        marks_equal(word, b'"')
            | marks_equal(word, b'\\')
            | marks_equal(word, 0x7f)
            | marks_below(word, b' ')
            | word & EACH_BYTE << 7
    };
    find_by_words(text, marks, |byte| !(b' '..0x7f).contains(&byte) || byte == b'"' || byte == b'\\')
}

#[inline(always)]
pub(crate) fn find(text: &[u8], part: &[u8]) -> Option<usize> {
    if let [byte] = *part { find_byte(text, byte) } else { find_longer(text, part) }
}

fn find_longer(text: &[u8], part: &[u8]) -> Option<usize> {
    let Some(&first) = part.first() else { return Some(0) };
    // A match near the start is found in the simple way even in a long text, as `split` needs.
    let (starts, mut at) = ((text.len() + 1).checked_sub(part.len())?, 0);
    let near = if part.len() < LONG { starts.min(LONG - 1) } else { 0 };
    while let Some(offset) = find_byte(&text[at..near], first) {
        if starts_with(&text[at + offset..], part) {
            return Some(at + offset);
        }
        at += offset + 1;
    }
    if near == starts { None } else { memmem::find(&text[near..], part).map(|found| near + found) }
}

#[inline]
pub(crate) fn rfind(text: &[u8], part: &[u8]) -> Option<usize> {
    match *part {
        [byte] => memchr::memrchr(byte, text),
        // Setting up the search would read all of `part`.
        _ if part.len() > text.len() => None,
        _ => memmem::rfind(text, part),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_a_plain_search_at_every_length_and_place() {
        for len in 0..150 {
            for (at, part) in (0..len).flat_map(|at| [&b"b"[..], b"ab", b"aab"].map(|part| (at, part))) {
                let mut text = vec![b'a'; len];
                text[at] = b'b';
                assert_eq!(find(&text, part), text.windows(part.len()).position(|window| window == part));
                for special in [0, 0x1f, b'"', b'\\', 0x7f, 0x80, 0xff] {
                    text[at] = special;
                    assert_eq!(find_special(&text), Some(at));
                }
            }
            assert_eq!(find_special(&vec![b' '; len]), None);
        }
    }
}
