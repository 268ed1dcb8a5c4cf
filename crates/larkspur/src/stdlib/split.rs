//! The string methods that cut a string up, and those that put one together.

use crate::base::{Error, Padded, Result, search};
use crate::runtime::{Context, List, Str, Tuple, Value};
use crate::text::Text;
use crate::text::unicode::{self, ASCII_SPACES, ASCII_WORDS, Chars};

/// How many bytes of ASCII are trimmed without counting the work.
const SHORT_RUN: usize = 256;

/// Which end of a string an operation starts from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum End {
    Left,
    Right,
}

impl End {
    #[inline(always)]
    pub(super) fn find(self, text: Padded<'_>, part: &[u8]) -> Option<usize> {
        if self == End::Left { search::find(text, part) } else { search::rfind(text, part) }
    }

    /// `text` without `len` bytes at this end.
    #[inline(always)]
    fn drop(self, text: Padded<'_>, len: usize) -> Padded<'_> {
        if self == End::Left { text.from(len) } else { text.before(text.len() - len) }
    }

    /// The `len` bytes at this end of `text`.
    #[inline(always)]
    fn take(self, text: Padded<'_>, len: usize) -> Padded<'_> {
        if self == End::Left { text.before(len) } else { text.from(text.len() - len) }
    }

    #[inline(always)]
    fn byte(self, text: &[u8]) -> Option<u8> {
        if self == End::Left { text.first() } else { text.last() }.copied()
    }

    /// `text` without the code points at this end that `cut` picks. `ascii` picks those of ASCII, more quickly.
    #[inline(always)]
    fn trim<'t>(
        self,
        cx: Context<'_>,
        mut text: Padded<'t>,
        ascii: impl Fn(u8) -> bool,
        cut: &dyn Fn(char) -> bool,
    ) -> Result<Padded<'t>> {
        for _ in 0..SHORT_RUN {
            match self.byte(&text) {
                Some(0x80..) => break,
                Some(byte) if ascii(byte) => text = self.drop(text, 1),
                _ => return Ok(text),
            }
        }
        if cx.is_bazel() { self.trim_bytes(cx, text, &ascii) } else { self.trim_any(cx, text, cut) }
    }

    #[cold]
    fn trim_bytes<'t>(self, cx: Context<'_>, mut text: Padded<'t>, cut: &dyn Fn(u8) -> bool) -> Result<Padded<'t>> {
        while self.byte(&text).is_some_and(cut) {
            cx.charge(1)?;
            text = self.drop(text, 1);
        }
        Ok(text)
    }

    #[cold]
    fn trim_any<'t>(self, cx: Context<'_>, mut text: Padded<'t>, cut: &dyn Fn(char) -> bool) -> Result<Padded<'t>> {
        loop {
            let mut chars = Chars(&text);
            match if self == End::Left { chars.next() } else { chars.next_back() } {
                Some((character, bytes)) if cut(character) => text = self.drop(text, bytes.len()),
                _ => return Ok(text),
            }
            cx.charge(1)?;
        }
    }

    #[inline(always)]
    fn past_spaces<'t>(self, cx: Context<'_>, text: Padded<'t>) -> Result<Padded<'t>> {
        // Bazel 7 also takes Latin-1's two spaces, even where they are part of another character.
        let is_space =
            |byte| ASCII_SPACES.has(byte) || (matches!(byte, 0x85 | 0xa0) && cx.dialect().bazel_version == Some(7));
        self.trim(cx, text, is_space, &char::is_whitespace)
    }

    #[inline(always)]
    fn past_word<'t>(self, cx: Context<'_>, text: Padded<'t>) -> Result<Padded<'t>> {
        let rest = match self {
            End::Left => unicode::skip(cx, text, ASCII_WORDS)?,
            End::Right => text.before(search::rposition(text, ASCII_WORDS.complement()).map_or(0, |last| last + 1)),
        };
        self.trim(cx, rest, |byte| ASCII_WORDS.has(byte), &|character| !character.is_whitespace())
    }

    /// Of what is before and after a separator, the piece at this end and the rest.
    #[inline(always)]
    fn piece_and_rest<T>(self, before: T, after: T) -> (T, T) {
        if self == End::Left { (before, after) } else { (after, before) }
    }
}

/// Gathers the pieces of a string. A few get a list of exactly their number.
struct Pieces<'a> {
    cx: Context<'a>,
    whole: Str<'a>,
    recent: [Value<'a>; 16],
    count: usize,
    earlier: Option<List<'a>>,
}

impl<'a> Pieces<'a> {
    #[inline(always)]
    fn new(cx: Context<'a>, whole: Str<'a>) -> Result<Self> {
        cx.charge_bytes(whole.len()).map(|()| Pieces { cx, whole, recent: [Value::ZERO; _], count: 0, earlier: None })
    }

    #[inline(always)]
    fn push(&mut self, piece: Padded<'_>) -> Result<()> {
        if self.count == self.recent.len() {
            self.flush()?;
        }
        self.recent[self.count] = self.whole.substring(self.cx, piece)?.into();
        self.count += 1;
        Ok(())
    }

    #[inline(always)]
    fn flush(&mut self) -> Result<List<'a>> {
        let recent = &self.recent[..std::mem::take(&mut self.count)];
        self.cx.charge(recent.len())?;
        match self.earlier {
            Some(list) => list.extend_from_slice(self.cx, recent).map(|()| list),
            None => Ok(*self.earlier.insert(List::new(self.cx, recent)?)),
        }
    }
}

fn nonempty(separator: Str<'_>) -> Result<&[u8]> {
    if separator.is_empty() { Err(Error::new("the separator is empty")) } else { Ok(separator.as_bytes()) }
}

#[inline(always)]
pub(super) fn split<'a>(
    cx: Context<'a>,
    text: Str<'a>,
    separator: Option<Str<'a>>,
    splits: usize,
    from: End,
) -> Result<List<'a>> {
    match separator.map(Str::as_bytes) {
        Some(&[byte]) if splits >= text.len() => split_at_every(cx, text, byte),
        _ if from == End::Left => split_from::<true>(cx, text, separator, splits),
        _ => split_from::<false>(cx, text, separator, splits),
    }
}

/// The usual case, in which the pieces can be counted first and every one is found without a search of its own.
#[inline(always)]
fn split_at_every<'a>(cx: Context<'a>, whole: Str<'a>, separator: u8) -> Result<List<'a>> {
    let (text, mut start) = (whole.padded(), 0);
    cx.charge_bytes(text.len())?;
    let list = List::with_capacity(cx, search::count_byte(text, separator) + 1)?;
    for end in search::places_of(text, separator) {
        cx.charge(1)?;
        list.push(cx, Str::of_padded(cx, text.before(end).from(start))?.into())?;
        start = end + 1;
    }
    list.push(cx, whole.substring(cx, text.from(start))?.into()).map(|()| list)
}

#[inline(never)]
fn split_from<'a, const LEFT: bool>(
    cx: Context<'a>,
    text: Str<'a>,
    separator: Option<Str<'a>>,
    mut splits: usize,
) -> Result<List<'a>> {
    let from = if LEFT { End::Left } else { End::Right };
    let (mut pieces, mut rest) = (Pieces::new(cx, text)?, text.padded());
    if let Some(separator) = separator.map(nonempty).transpose()? {
        while let Some(at) = from.find(rest, separator).filter(|_| splits > 0) {
            let piece;
            (piece, rest) = from.piece_and_rest(rest.before(at), rest.from(at + separator.len()));
            pieces.push(piece)?;
            splits -= 1;
        }
        pieces.push(rest)?;
    } else {
        cx.refuse_in_bazel("splitting without a separator")?;
        loop {
            rest = from.past_spaces(cx, rest)?;
            if rest.is_empty() {
                break;
            }
            let after = if splits == 0 { rest.before(0) } else { from.past_word(cx, rest)? };
            pieces.push(from.take(rest, rest.len() - after.len()))?;
            (rest, splits) = (after, splits.saturating_sub(1));
        }
    }
    let list = pieces.flush()?;
    if from == End::Right {
        list.reverse(cx)?;
    }
    Ok(list)
}

pub(super) fn lines<'a>(cx: Context<'a>, text: Str<'a>, keep_ends: bool) -> Result<List<'a>> {
    let (mut pieces, mut rest) = (Pieces::new(cx, text)?, text.padded());
    while !rest.is_empty() {
        let end = search::find_any(rest, *b"\n\r").unwrap_or(rest.len());
        let next = rest.len().min(end + if rest[end..].starts_with(b"\r\n") { 2 } else { 1 });
        pieces.push(rest.before(if keep_ends { next } else { end }))?;
        rest = rest.from(next);
    }
    pieces.flush()
}

#[inline(always)]
pub(super) fn partition<'a>(cx: Context<'a>, text: Str<'a>, separator: Str<'a>, from: End) -> Result<Tuple<'a>> {
    let (bytes, empty) = (text.padded(), Str::empty());
    cx.charge_bytes(bytes.len())?;
    let parts = match from.find(bytes, nonempty(separator)?) {
        Some(at) => {
            [text.substring(cx, bytes.before(at))?, separator, text.substring(cx, bytes.from(at + separator.len()))?]
        }
        None if from == End::Left => [text, empty, empty],
        None => [empty, empty, text],
    };
    Tuple::new(cx, &parts.map(Value::from))
}

#[inline(always)]
pub(super) fn strip<'a>(cx: Context<'a>, text: Str<'a>, cutset: Option<Str<'a>>, ends: &[End]) -> Result<Str<'a>> {
    let mut rest = text.padded();
    match cutset.map(Str::padded) {
        None => {
            for end in ends {
                rest = end.past_spaces(cx, rest)?;
            }
        }
        Some(cutset) if cutset.len() <= 64 => {
            let cut = |character| Chars(&cutset).any(|(other, _)| other == character);
            for end in ends {
                rest = end.trim(cx, rest, |byte| search::find_any(cutset, [byte]).is_some(), &cut)?;
            }
        }
        Some(cutset) => rest = strip_many(cx, rest, &cutset, ends)?,
    }
    text.substring(cx, rest)
}

#[cold]
fn strip_many<'t>(cx: Context<'_>, text: Padded<'t>, cutset: &[u8], ends: &[End]) -> Result<Padded<'t>> {
    // No byte of ASCII is part of another code point.
    if cx.is_bazel() || cutset.is_ascii() {
        let mut is_member = [false; 256];
        cx.in_batches(cutset.len(), |batch| {
            cutset[batch].iter().for_each(|&byte| is_member[usize::from(byte)] = true)
        })?;
        return ends.iter().try_fold(text, |rest, end| end.trim_bytes(cx, rest, &|byte| is_member[usize::from(byte)]));
    }
    let mut members = std::collections::BTreeSet::new();
    Chars(cutset).try_for_each(|(character, _)| cx.charge(1).map(|()| _ = members.insert(character)))?;
    ends.iter().try_fold(text, |rest, end| end.trim_any(cx, rest, &|character| members.contains(&character)))
}

#[inline(always)]
pub(super) fn join<'a>(cx: Context<'a>, separator: Str<'a>, iterable: Value<'a>) -> Result<Str<'a>> {
    let (items, separator) = (cx.to_items(iterable)?, separator.padded());
    let Some((&first, others)) = items.split_first() else { return Ok(Str::empty()) };
    let mut len = separator.len() * others.len();
    for (index, &item) in items.iter().enumerate() {
        len += item.as_string().ok_or_else(|| not_a_string(item, index))?.len();
    }
    cx.charge(items.len())?;
    let first: Str<'a> = first.unpack(cx)?;
    if first.len() == len {
        return Ok(first);
    }
    let is_long = len > Context::COPY_BATCH;
    cx.charge_bytes(if is_long { first.len() } else { len })?;
    Str::build(
        cx,
        len,
        #[inline(always)]
        |to| {
            to.push_padded(first.padded());
            for text in others.iter().filter_map(|item| item.as_string()) {
                if is_long {
                    cx.charge(1 + (text.len() + separator.len()) / 64)?;
                }
                if !separator.is_empty() {
                    to.push_padded(separator);
                }
                to.push_padded(text.padded());
            }
            Ok(())
        },
    )
}

#[cold]
fn not_a_string(element: Value<'_>, index: usize) -> Error {
    Error::wrong_type(element, "string").context(format_args!("element {index}"))
}

pub(super) fn replace<'a>(
    cx: Context<'a>,
    text: Str<'a>,
    old: &[u8],
    new: Str<'a>,
    mut times: usize,
) -> Result<Str<'a>> {
    let mut rest = text.padded();
    cx.charge_bytes(rest.len())?;
    let Some(mut at) = search::find(rest, old).filter(|_| times > 0) else { return Ok(text) };
    if let (&[old], &[new], true) = (old, new.as_bytes(), times >= rest.len()) {
        return shift_bytes(cx, text, (old, old), new.wrapping_sub(old));
    }
    let mut result = Text::new(cx);
    loop {
        cx.charge(1)?;
        result.push_padded(rest.before(at))?;
        result.push_padded(new.padded())?;
        (rest, times) = (rest.from(at + old.len()), times - 1);
        // The empty string is found between code points.
        let next = match old {
            [] => Chars(&rest).next().map(|(_, bytes)| if bytes.len() > 1 && cx.is_bazel() { 1 } else { bytes.len() }),
            _ => search::find(rest, old),
        };
        match next.filter(|_| times > 0) {
            Some(next) => at = next,
            None => return result.push_padded(rest).and_then(|()| result.finish()),
        }
    }
}

/// `text`, with `by` added to each byte that is in `range`.
#[inline(always)]
pub(super) fn shift_bytes<'a>(cx: Context<'a>, text: Str<'a>, range: (u8, u8), by: u8) -> Result<Str<'a>> {
    Str::build(cx, text.len(), |to| {
        cx.in_batches(text.len(), |batch| to.push_shifted(text.padded().span(batch), range, by))
    })
}
