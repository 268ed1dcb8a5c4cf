//! The string methods that test or change the case of letters.

use super::split::shift_bytes;
use crate::base::{Class, Result, search};
use crate::runtime::{Context, Str};
use crate::text::Text;
use crate::text::unicode::{self, ASCII, Chars, LOWER, UPPER};

/// What is added to a capital of ASCII to make it small.
const TO_LOWER: u8 = b'a' - b'A';
/// Up to this length, a string is changed without a look at the limits.
const SHORT: usize = 1 << 16;

#[inline(always)]
fn is_ascii(text: Str<'_>) -> bool {
    if text.len() > 64 {
        text.as_bytes().is_ascii()
    } else {
        search::position(text.padded(), ASCII.complement()).is_none()
    }
}

#[inline(always)]
pub(super) fn lower<'a>(cx: Context<'a>, text: Str<'a>) -> Result<Str<'a>> {
    if is_ascii(text) || cx.is_bazel() {
        shift_bytes(cx, text, UPPER, TO_LOWER)
    } else {
        recase(cx, text, |_, it| unicode::to_lower(it))
    }
}

#[inline(always)]
pub(super) fn upper<'a>(cx: Context<'a>, text: Str<'a>) -> Result<Str<'a>> {
    if is_ascii(text) || cx.is_bazel() {
        shift_bytes(cx, text, LOWER, TO_LOWER.wrapping_neg())
    } else {
        recase(cx, text, |_, it| unicode::to_upper(it))
    }
}

#[inline(always)]
pub(super) fn capitalize<'a>(cx: Context<'a>, text: Str<'a>) -> Result<Str<'a>> {
    if !(2..SHORT).contains(&text.len()) || !is_ascii(text) {
        if cx.is_bazel() {
            return recase(
                cx,
                text,
                |before, it| if before.is_none() { unicode::to_title(it) } else { it.to_ascii_lowercase() },
            );
        }
        return recase(cx, text, |before, character| starting_word(before.is_none(), character));
    }
    Str::build(cx, text.len(), |to| {
        to.push(&[text.as_bytes()[0].to_ascii_uppercase()]);
        to.push_shifted(text.padded().from(1), UPPER, TO_LOWER);
        Ok(())
    })
}

pub(super) fn title<'a>(cx: Context<'a>, text: Str<'a>) -> Result<Str<'a>> {
    if !is_ascii(text) {
        return recase(cx, text, |before, character| starting_word(!before.is_some_and(unicode::is_cased), character));
    }
    let mut in_word = false;
    let mut change = |byte: u8| match std::mem::replace(&mut in_word, byte.is_ascii_alphabetic()) {
        true => byte.to_ascii_lowercase(),
        false => byte.to_ascii_uppercase(),
    };
    Str::build(cx, text.len(), |to| {
        cx.in_batches(text.len(), |batch| text.as_bytes()[batch].iter().for_each(|&byte| to.push(&[change(byte)])))
    })
}

fn starting_word(starts: bool, character: char) -> char {
    if starts { unicode::to_title(character) } else { unicode::to_lower(character) }
}

/// Changes each code point by `case`, which is also given the one before it.
#[inline(never)]
fn recase<'a>(cx: Context<'a>, text: Str<'a>, case: fn(Option<char>, char) -> char) -> Result<Str<'a>> {
    let (mut result, mut before) = (Text::new(cx), None);
    if cx.is_bazel() {
        for &byte in text.as_bytes() {
            cx.charge(1)?;
            result.push([u8::try_from(case(before.replace(byte.into()), byte.into())).unwrap_or(byte)])?;
        }
        return result.finish();
    }
    for (character, _) in Chars(text.as_bytes()) {
        cx.charge(1)?;
        result.push_char(case(before.replace(character), character))?;
    }
    result.finish()
}

#[inline(always)]
pub(super) fn is_lower(cx: Context<'_>, text: Str<'_>) -> Result<bool> {
    has_one_case(cx, text, LOWER, UPPER, char::is_lowercase)
}

#[inline(always)]
pub(super) fn is_upper(cx: Context<'_>, text: Str<'_>) -> Result<bool> {
    has_one_case(cx, text, UPPER, LOWER, char::is_uppercase)
}

#[inline(always)]
fn has_one_case(
    cx: Context<'_>,
    text: Str<'_>,
    own: (u8, u8),
    other: (u8, u8),
    fits: fn(char) -> bool,
) -> Result<bool> {
    match unicode::skip(cx, text.padded(), Class::of([other, (0x80, 0xff)]).complement())?.first() {
        None => Ok(search::position(text.padded(), Class::of([own])).is_some()),
        Some(..0x80) => Ok(false),
        Some(_) => has_case(cx, text, |_, letter| fits(letter)),
    }
}

pub(super) fn is_title(cx: Context<'_>, text: Str<'_>) -> Result<bool> {
    has_case(cx, text, |in_word, letter| {
        if in_word { letter.is_lowercase() } else { !letter.is_lowercase() && unicode::to_title(letter) == letter }
    })
}

/// Whether there is a cased letter, and all of them `fit`, which is also told if one follows another.
fn has_case(cx: Context<'_>, text: Str<'_>, fits: impl Fn(bool, char) -> bool) -> Result<bool> {
    let (mut in_word, mut found, is_bazel) = (false, false, cx.is_bazel());
    let all_fit = unicode::all(cx, text.as_bytes(), |character| {
        let is_cased = unicode::is_cased(character) && (character.is_ascii() || !is_bazel);
        found |= is_cased;
        let follows_one = std::mem::replace(&mut in_word, is_cased);
        !is_cased || fits(follows_one, character)
    });
    Ok(all_fit? && found)
}
