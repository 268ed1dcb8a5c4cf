//! Finding one byte string in another. Most are so short that setting up a search would dominate.

use memchr::memmem;

use super::byte_class::Class;
use super::padded::{LANES, Padded};

/// Beyond this many bytes, `memchr`'s wider search pays for its setting up.
const LONG: usize = 64;
/// How often a search from the end may find the wanted text's first byte without the rest, before `memmem` takes over.
const FALSE_STARTS: usize = 8;

/// What a quoted string cannot simply copy: a quote, a backslash, or what is not printable ASCII.
pub(crate) const SPECIAL: Class<3> = Class::of([(b' ', b'!'), (b'#', b'['), (b']', b'~')]).complement();

/// Whether `text` starts with `prefix`.
#[inline(always)]
pub(crate) fn starts_with(text: &[u8], prefix: &[u8]) -> bool {
    text.get(..prefix.len()).is_some_and(|start| is_equal(start, prefix))
}

#[inline(always)]
pub(crate) fn ends_with(text: &[u8], suffix: &[u8]) -> bool {
    text.len().checked_sub(suffix.len()).is_some_and(|start| is_equal(&text[start..], suffix))
}

/// `a == b`, without a call if they are short.
#[inline(always)]
pub(crate) fn is_equal(a: &[u8], b: &[u8]) -> bool {
    if a.len() <= 2 * LANES { memchr::arch::all::is_equal(a, b) } else { a == b }
}

/// The first byte that is in `class`.
#[inline(always)]
pub(crate) fn position<const N: usize>(text: Padded<'_>, class: Class<N>) -> Option<usize> {
    let mut start = 0;
    loop {
        if let marks @ 1.. = text.from(start).marks(class) {
            return Some(start + marks.trailing_zeros() as usize).filter(|&at| at < text.len());
        }
        start += LANES;
        if start >= text.len() {
            return None;
        }
    }
}

/// The last byte that is in `class`.
#[inline(always)]
pub(crate) fn rposition<const N: usize>(mut text: Padded<'_>, class: Class<N>) -> Option<usize> {
    while let Some(start) = text.len().checked_sub(LANES) {
        if let Some(offset) = text.from(start).marks(class).checked_ilog2() {
            return Some(start + offset as usize);
        }
        text = text.before(start);
    }
    (text.marks(class) & ((1 << text.len()) - 1)).checked_ilog2().map(|at| at as usize)
}

/// The first of any of `bytes`.
#[inline(always)]
pub(crate) fn find_any<const N: usize>(text: Padded<'_>, bytes: [u8; N]) -> Option<usize> {
    position(text, Class::of(std::array::from_fn::<_, N, _>(|at| (bytes[at], bytes[at]))))
}

#[inline(always)]
pub(crate) fn find_byte(text: Padded<'_>, wanted: u8) -> Option<usize> {
    if text.len() <= LONG {
        return find_any(text, [wanted]);
    }
    find_any(text.before(LONG), [wanted]).or_else(|| Some(LONG + memchr::memchr(wanted, &text[LONG..])?))
}

/// The place of every `wanted`, in order.
#[inline(always)]
pub(crate) fn places_of(text: Padded<'_>, wanted: u8) -> impl Iterator<Item = usize> {
    let class = Class::of([(wanted, wanted)]);
    let (mut start, mut marks) = (0, text.marks(class));
    std::iter::from_fn(
        #[inline(always)]
        move || {
            while marks == 0 {
                start += LANES;
                marks = (start < text.len()).then(|| text.from(start).marks(class))?;
            }
            let at = start + marks.trailing_zeros() as usize;
            marks &= marks - 1;
            (at < text.len()).then_some(at)
        },
    )
}

#[inline(always)]
pub(crate) fn count_byte(text: Padded<'_>, wanted: u8) -> usize {
    if text.len() >= u64::BITS as usize {
        return memchr::memchr_iter(wanted, &text).count();
    }
    let class = Class::of([(wanted, wanted)]);
    let (mut marks, mut start) = (u64::from(text.marks(class)), LANES);
    while start < text.len() {
        marks |= u64::from(text.from(start).marks(class)) << start;
        start += LANES;
    }
    (marks & ((1 << text.len()) - 1)).count_ones() as usize
}

#[inline(always)]
fn rfind_byte(text: Padded<'_>, wanted: u8) -> Option<usize> {
    let near = text.len().saturating_sub(LONG);
    match rposition(text.from(near), Class::of([(wanted, wanted)])) {
        None if near != 0 => memchr::memrchr(wanted, &text[..near]),
        found => Some(near + found?),
    }
}

#[inline(always)]
pub(crate) fn find(text: Padded<'_>, part: &[u8]) -> Option<usize> {
    if let [byte] = *part { find_byte(text, byte) } else { find_longer(text, part) }
}

fn find_longer(text: Padded<'_>, part: &[u8]) -> Option<usize> {
    let (Some(&first), Some(&last)) = (part.first(), part.last()) else { return Some(0) };
    // A match near the start is found in the simple way even in a long text, as `split` needs.
    let starts = (text.len() + 1).checked_sub(part.len())?;
    let near = if part.len() < LONG { starts.min(4 * LONG) } else { 0 };
    let mut start = 0;
    while start < near {
        let (head, tail) = (text.from(start), text.from(start + part.len() - 1));
        let mut marks = head.marks(Class::of([(first, first)])) & tail.marks(Class::of([(last, last)]));
        while marks != 0 {
            let at = start + marks.trailing_zeros() as usize;
            if starts_with(text.get(at..)?, part) {
                return Some(at);
            }
            marks &= marks - 1;
        }
        start += LANES;
    }
    if start >= starts { None } else { memmem::find(&text[start..], part).map(|found| start + found) }
}

#[inline(always)]
pub(crate) fn rfind(text: Padded<'_>, part: &[u8]) -> Option<usize> {
    if let [byte] = *part { rfind_byte(text, byte) } else { rfind_longer(text, part) }
}

fn rfind_longer(text: Padded<'_>, part: &[u8]) -> Option<usize> {
    let Some(&first) = part.first() else { return Some(text.len()) };
    // `memmem` goes backward a byte at a time.
    let mut starts = (text.len() + 1).checked_sub(part.len())?;
    for _ in 0..FALSE_STARTS {
        starts = rfind_byte(text.before(starts), first)?;
        if starts_with(&text[starts..], part) {
            return Some(starts);
        }
    }
    memmem::rfind(&text[..starts + part.len() - 1], part)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::padded::Scratch;

    /// Calls `check` with `text`, followed by what must not be found.
    fn with_padded(text: &[u8], check: impl Fn(Padded<'_>)) {
        let mut scratch = Scratch::default();
        scratch.try_reserve(text.len() + 5).unwrap();
        scratch.push(text);
        scratch.push(b"b\0aab");
        check(scratch.bytes().before(text.len()));
    }

    #[test]
    fn agrees_with_a_plain_search_at_every_length_and_place() {
        for (len, at) in (0..300).flat_map(|len| (0..=len).map(move |at| (len, at))) {
            let text_with = |byte| (0..len).map(|index| if index == at { byte } else { b'a' }).collect::<Vec<_>>();
            with_padded(&text_with(b'b'), |text| {
                assert!(places_of(text, b'a').eq((0..len).filter(|&index| index != at)));
                assert_eq!(count_byte(text, b'b'), usize::from(at < len));
                for part in [&b"b"[..], b"ab", b"aab", b"ba", b"a"] {
                    assert_eq!(find(text, part), text.windows(part.len()).position(|window| window == part));
                    assert_eq!(rfind(text, part), text.windows(part.len()).rposition(|window| window == part));
                }
            });
            let special = [0, 0x1f, b'"', b'\\', 0x7f, 0x80, 0xff][(len + at) % 7];
            with_padded(&text_with(special), |text| assert_eq!(position(text, SPECIAL), (at < len).then_some(at)));
        }
    }
}
