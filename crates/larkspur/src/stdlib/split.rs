//! The string methods that cut a string up, and those that put one together.

use smallvec::SmallVec;

use crate::text::unicode::{self, Chars};
use crate::text::{Text, search};
use crate::{Context, Error, List, Result, Str, Tuple, Value};

/// How many code points are trimmed between looks at the limits.
const LONG_RUN: usize = 4096;

/// Which end of a string an operation starts from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum End {
    Left,
    Right,
}

impl End {
    #[inline(always)]
    pub(super) fn find(self, text: &[u8], part: &[u8]) -> Option<usize> {
        if self == End::Left { search::find(text, part) } else { search::rfind(text, part) }
    }

    #[inline(always)]
    fn trim(self, text: &[u8], cut: impl FnMut(char) -> bool) -> &[u8] {
        if self == End::Left { unicode::trim_start(text, cut) } else { unicode::trim_end(text, cut) }
    }

    /// The same, counting the work of a long run.
    #[inline(always)]
    fn trim_in<'t>(self, cx: Context<'_>, mut text: &'t [u8], cut: impl Fn(char) -> bool) -> Result<&'t [u8]> {
        loop {
            let mut room = LONG_RUN;
            text = self.trim(
                text,
                #[inline(always)]
                |character| {
                    room -= 1;
                    room != 0 && cut(character)
                },
            );
            if room != 0 {
                return Ok(text);
            }
            cx.charge(LONG_RUN)?;
        }
    }

    /// Of what is before and after a separator, the piece at this end and the rest.
    #[inline(always)]
    fn piece_and_rest<'t>(self, before: &'t [u8], after: &'t [u8]) -> (&'t [u8], &'t [u8]) {
        if self == End::Left { (before, after) } else { (after, before) }
    }
}

/// Gathers the pieces of a string. A few get a list of exactly their number.
struct Pieces<'a> {
    cx: Context<'a>,
    whole: Str<'a>,
    recent: SmallVec<[Value<'a>; 32]>,
    earlier: Option<List<'a>>,
}

impl<'a> Pieces<'a> {
    #[inline(always)]
    fn new(cx: Context<'a>, whole: Str<'a>) -> Result<Self> {
        cx.charge_bytes(whole.len()).map(|()| Pieces { cx, whole, recent: SmallVec::new(), earlier: None })
    }

    #[inline(always)]
    fn push(&mut self, piece: &'a [u8]) -> Result<()> {
        if self.recent.len() == self.recent.inline_size() {
            self.flush()?;
        }
        self.whole.substring(self.cx, piece).map(|piece| self.recent.push(piece.into()))
    }

    #[inline(always)]
    fn flush(&mut self) -> Result<List<'a>> {
        self.cx.charge(self.recent.len())?;
        let list = match self.earlier {
            Some(list) => list.extend_from_slice(self.cx, &self.recent).map(|()| list)?,
            None => *self.earlier.insert(List::new(self.cx, &self.recent)?),
        };
        self.recent.clear();
        Ok(list)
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
    mut splits: usize,
    from: End,
) -> Result<List<'a>> {
    let (mut pieces, mut rest) = (Pieces::new(cx, text)?, text.as_bytes());
    if let Some(separator) = separator.map(nonempty).transpose()? {
        while let Some(at) = from.find(rest, separator).filter(|_| splits > 0) {
            let piece;
            (piece, rest) = from.piece_and_rest(&rest[..at], &rest[at + separator.len()..]);
            pieces.push(piece)?;
            splits -= 1;
        }
        pieces.push(rest)?;
    } else {
        loop {
            rest = from.trim_in(cx, rest, char::is_whitespace)?;
            if rest.is_empty() {
                break;
            }
            let after = if splits == 0 { &[] } else { from.trim_in(cx, rest, |it| !it.is_whitespace())? };
            pieces.push(if from == End::Left { &rest[..rest.len() - after.len()] } else { &rest[after.len()..] })?;
            (rest, splits) = (after, splits.saturating_sub(1));
        }
    }
    let list = pieces.flush()?;
    if from == End::Right {
        list.rearrange(cx, "reverse", <[_]>::reverse)?;
    }
    Ok(list)
}

pub(super) fn lines<'a>(cx: Context<'a>, text: Str<'a>, keep_ends: bool) -> Result<List<'a>> {
    let (mut pieces, mut rest) = (Pieces::new(cx, text)?, text.as_bytes());
    while !rest.is_empty() {
        let end = search::find_either(rest, b'\n', b'\r').unwrap_or(rest.len());
        let next = rest.len().min(end + if rest[end..].starts_with(b"\r\n") { 2 } else { 1 });
        pieces.push(&rest[..if keep_ends { next } else { end }])?;
        rest = &rest[next..];
    }
    pieces.flush()
}

#[inline(always)]
pub(super) fn partition<'a>(cx: Context<'a>, text: Str<'a>, separator: Str<'a>, from: End) -> Result<Tuple<'a>> {
    let (bytes, empty) = (text.as_bytes(), Str::empty());
    cx.charge_bytes(bytes.len())?;
    let parts = match from.find(bytes, nonempty(separator)?) {
        Some(at) => [text.substring(cx, &bytes[..at])?, separator, text.substring(cx, &bytes[at + separator.len()..])?],
        None if from == End::Left => [text, empty, empty],
        None => [empty, empty, text],
    };
    Tuple::new(cx, &parts.map(Value::from))
}

#[inline(always)]
pub(super) fn strip<'a>(cx: Context<'a>, text: Str<'a>, cutset: Option<Str<'a>>, ends: &[End]) -> Result<Str<'a>> {
    #[inline(always)]
    fn trim<'t>(cx: Context<'_>, text: Str<'t>, ends: &[End], cut: impl Fn(char) -> bool) -> Result<&'t [u8]> {
        let mut rest = text.as_bytes();
        for end in ends {
            rest = end.trim_in(cx, rest, &cut)?;
        }
        Ok(rest)
    }
    let stripped = match cutset.map(Str::as_bytes) {
        None => trim(cx, text, ends, char::is_whitespace),
        Some(cutset) if cutset.len() <= 64 => trim(cx, text, ends, |character| {
            if character.is_ascii() {
                search::find_byte(cutset, character as u8).is_some()
            } else {
                Chars(cutset).any(|(other, _)| other == character)
            }
        }),
        Some(cutset) => {
            let mut members = std::collections::BTreeSet::new();
            Chars(cutset).try_for_each(|(character, _)| cx.charge(1).map(|()| _ = members.insert(character)))?;
            trim(cx, text, ends, |character| members.contains(&character))
        }
    }?;
    cx.charge_bytes(text.len() - stripped.len())?;
    text.substring(cx, stripped)
}

pub(super) fn join<'a>(cx: Context<'a>, separator: Str<'a>, iterable: Value<'a>) -> Result<Str<'a>> {
    let (items, separator) = (cx.to_items(iterable)?, separator.padded());
    let mut len = separator.len() * items.len().saturating_sub(1);
    for (index, &item) in items.iter().enumerate() {
        cx.charge(1)?;
        len += item
            .as_string()
            .ok_or_else(|| Error::wrong_type(item, "string").context(format_args!("element {index}")))?
            .len();
    }
    if let [only] = *items {
        return only.unpack(cx);
    }
    Str::build(cx, len, |to| {
        for (index, text) in items.iter().filter_map(|item| item.as_string()).enumerate() {
            cx.charge(1 + (text.len() + separator.len()) / 64)?;
            if index != 0 {
                to.push_padded(separator);
            }
            to.push_padded(text.padded());
        }
        Ok(())
    })
}

pub(super) fn replace<'a>(
    cx: Context<'a>,
    text: Str<'a>,
    old: &[u8],
    new: Str<'a>,
    mut times: usize,
) -> Result<Str<'a>> {
    let mut rest = text.as_bytes();
    cx.charge_bytes(rest.len())?;
    let Some(mut at) = search::find(rest, old).filter(|_| times > 0) else { return Ok(text) };
    if let (&[old], &[new], true) = (old, new.as_bytes(), times >= rest.len()) {
        return map_bytes(cx, rest, |byte| if byte == old { new } else { byte });
    }
    let mut result = Text::new(cx);
    loop {
        cx.charge(1)?;
        result.push_padded(text.padded().part(&rest[..at]))?;
        result.push_padded(new.padded())?;
        (rest, times) = (&rest[at + old.len()..], times - 1);
        // The empty string is found between code points.
        let next =
            if old.is_empty() { Chars(rest).next().map(|(_, bytes)| bytes.len()) } else { search::find(rest, old) };
        match next.filter(|_| times > 0) {
            Some(next) => at = next,
            None => return result.push_padded(text.padded().part(rest)).and_then(|()| result.finish()),
        }
    }
}

/// A string of the bytes of `text`, each changed by `change`.
#[inline(always)]
pub(super) fn map_bytes<'a>(cx: Context<'a>, text: &[u8], change: impl Fn(u8) -> u8) -> Result<Str<'a>> {
    Str::build(cx, text.len(), |to| cx.in_batches(text.len(), |batch| to.push_mapped(&text[batch], &change)))
}
