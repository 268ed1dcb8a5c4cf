//! The methods of strings and bytes.

use super::Clamped;
use super::split::{self, End};
use crate::ops::index;
use crate::text::unicode::{self, Chars};
use crate::text::{Text, braces, brief, search};
use crate::value::{ElementKind, Elements};
use crate::{Context, Error, Methods, Result, Str, Value, methods};

pub(super) fn methods() -> &'static Methods {
    methods! { "string";
        fn capitalize(cx, this: Str) { recase(cx, this, |before, character| starting_word(before.is_none(), character)) }
        fn codepoint_ords(cx, this: Value) { elements(cx, this, ElementKind::CodepointOrds) }
        fn codepoints(cx, this: Value) { elements(cx, this, ElementKind::Codepoints) }
        fn count(cx, this: Str, sub: Str, start: Value = Value::NONE, end: Value = Value::NONE, /) {
            count(cx, part(this, start, end)?.1, sub.as_bytes())
        }
        fn elem_ords(cx, this: Value) { elements(cx, this, ElementKind::ElemOrds) }
        fn elems(cx, this: Value) { elements(cx, this, ElementKind::Elems) }
        fn endswith(cx, this: Str, suffix: Value, start: Value = Value::NONE, end: Value = Value::NONE, /) {
            has_affix(cx, part(this, start, end)?.1, suffix, search::ends_with)
        }
        fn find(cx, this: Str, sub: Str, start: Value = Value::NONE, end: Value = Value::NONE, /) {
            Ok(find(cx, this, sub, start, end, End::Left)?.map_or(-1, |at| at as i32))
        }
        fn format(cx, this: Str, *args, **kwargs) { braces::format(cx, this, args, kwargs) }
        fn index(cx, this: Str, sub: Str, start: Value = Value::NONE, end: Value = Value::NONE, /) {
            find(cx, this, sub, start, end, End::Left)?.ok_or_else(|| not_found(cx, sub))
        }
        fn isalnum(cx, this: Str) { consists_of(cx, this, |it| unicode::is_letter(it) || unicode::is_digit(it)) }
        fn isalpha(cx, this: Str) { consists_of(cx, this, unicode::is_letter) }
        fn isdigit(cx, this: Str) { consists_of(cx, this, unicode::is_digit) }
        fn islower(cx, this: Str) { has_case(cx, this, |_, letter| letter.is_lowercase()) }
        fn isspace(cx, this: Str) { consists_of(cx, this, char::is_whitespace) }
        fn istitle(cx, this: Str) { has_case(cx, this, is_title) }
        fn isupper(cx, this: Str) { has_case(cx, this, |_, letter| letter.is_uppercase()) }
        fn join(cx, this: Str, iterable: Value, /) { split::join(cx, this, iterable) }
        fn lower(cx, this: Str) { convert_case(cx, this, |byte| byte.to_ascii_lowercase(), unicode::to_lower) }
        fn lstrip(cx, this: Str, cutset: Option<Str> = None, /) { split::strip(cx, this, cutset, &[End::Left]) }
        fn partition(cx, this: Str, sep: Str, /) { split::partition(cx, this, sep, End::Left) }
        fn removeprefix(cx, this: Str, prefix: Str, /) {
            cx.charge_bytes(prefix.len())?;
            this.as_bytes().strip_prefix(prefix.as_bytes()).map_or(Ok(this), |rest| this.substring(cx, rest))
        }
        fn removesuffix(cx, this: Str, suffix: Str, /) {
            cx.charge_bytes(suffix.len())?;
            this.as_bytes().strip_suffix(suffix.as_bytes()).map_or(Ok(this), |rest| this.substring(cx, rest))
        }
        fn replace(cx, this: Str, old: Str, new: Str, count: Clamped = Clamped(-1), /) {
            split::replace(cx, this, old.as_bytes(), new, count.limit())
        }
        fn rfind(cx, this: Str, sub: Str, start: Value = Value::NONE, end: Value = Value::NONE, /) {
            Ok(find(cx, this, sub, start, end, End::Right)?.map_or(-1, |at| at as i32))
        }
        fn rindex(cx, this: Str, sub: Str, start: Value = Value::NONE, end: Value = Value::NONE, /) {
            find(cx, this, sub, start, end, End::Right)?.ok_or_else(|| not_found(cx, sub))
        }
        fn rpartition(cx, this: Str, sep: Str, /) { split::partition(cx, this, sep, End::Right) }
        fn rsplit(cx, this: Str, sep: Option<Str> = None, maxsplit: Clamped = Clamped(-1)) {
            split::split(cx, this, sep, maxsplit.limit(), End::Right)
        }
        fn rstrip(cx, this: Str, cutset: Option<Str> = None, /) { split::strip(cx, this, cutset, &[End::Right]) }
        fn split(cx, this: Str, sep: Option<Str> = None, maxsplit: Clamped = Clamped(-1)) {
            split::split(cx, this, sep, maxsplit.limit(), End::Left)
        }
        fn splitlines(cx, this: Str, keepends: Value = Value::FALSE, /) { split::lines(cx, this, keepends.truth()) }
        fn startswith(cx, this: Str, prefix: Value, start: Value = Value::NONE, end: Value = Value::NONE, /) {
            has_affix(cx, part(this, start, end)?.1, prefix, search::starts_with)
        }
        fn strip(cx, this: Str, cutset: Option<Str> = None, /) { split::strip(cx, this, cutset, &[End::Left, End::Right]) }
        fn title(cx, this: Str) { recase(cx, this, title) }
        fn upper(cx, this: Str) { convert_case(cx, this, |byte| byte.to_ascii_uppercase(), unicode::to_upper) }
    }
}

pub(super) fn bytes_methods() -> &'static Methods {
    methods! { "bytes";
        fn elems(cx, this: Value) { elements(cx, this, ElementKind::BytesElems) }
    }
}

fn elements<'a>(cx: Context<'a>, source: Value<'a>, kind: ElementKind) -> Result<Value<'a>> {
    Elements::new(cx, source, kind).map(Value::from)
}

/// `text[start:end]`, and where it starts.
#[inline(always)]
fn part<'a>(text: Str<'a>, start: Value<'a>, end: Value<'a>) -> Result<(usize, &'a [u8])> {
    if start.is_none() && end.is_none() {
        return Ok((0, text.as_bytes()));
    }
    let span = index::span(text.len(), start, end)?;
    Ok((span.start, text.as_bytes().get(span).unwrap_or_default()))
}

#[inline(always)]
fn find<'a>(
    cx: Context<'a>,
    text: Str<'a>,
    sub: Str<'a>,
    start: Value<'a>,
    end: Value<'a>,
    from: End,
) -> Result<Option<usize>> {
    let (offset, part) = part(text, start, end)?;
    let found = from.find(part, sub.as_bytes());
    cx.charge_bytes(found.map_or(part.len(), |at| if from == End::Left { at + sub.len() } else { part.len() - at }))?;
    Ok(found.map(|at| offset + at))
}

#[cold]
fn not_found<'a>(cx: Context<'a>, sub: Str<'a>) -> Error {
    Error::new(format!("substring {} not found", brief(cx, sub.into())))
}

fn count(cx: Context<'_>, text: &[u8], sub: &[u8]) -> Result<usize> {
    cx.charge_bytes(text.len())?;
    match *sub {
        [] => Chars(text).try_fold(1, |count, _| cx.charge(1).map(|()| count + 1)),
        [byte] => Ok(memchr::memchr_iter(byte, text).count()),
        _ => {
            let after = |rest: &[u8]| search::find(rest, sub).map(|at| at + sub.len());
            let mut ends = std::iter::successors(after(text), |&end| after(&text[end..]).map(|more| end + more));
            ends.try_fold(0, |count, _| cx.charge(1).map(|()| count + 1))
        }
    }
}

/// Whether `has` holds of `affixes`, which is a string, or of one in a tuple of strings.
#[inline(always)]
fn has_affix<'a>(cx: Context<'a>, text: &[u8], affixes: Value<'a>, has: impl Fn(&[u8], &[u8]) -> bool) -> Result<bool> {
    for &affix in affixes.as_tuple().map_or(std::slice::from_ref(&affixes), |tuple| tuple.items()) {
        let affix = affix.as_string().ok_or_else(|| Error::wrong_type(affix, "a string or a tuple of strings"))?;
        cx.charge(1 + affix.len() / 64)?;
        if has(text, affix.as_bytes()) {
            return Ok(true);
        }
    }
    Ok(false)
}

#[inline(always)]
fn consists_of(cx: Context<'_>, text: Str<'_>, class: impl Fn(char) -> bool) -> Result<bool> {
    Ok(unicode::all(cx, text.as_bytes(), class)? && !text.is_empty())
}

fn starting_word(starts: bool, character: char) -> char {
    if starts { unicode::to_title(character) } else { unicode::to_lower(character) }
}

fn title(before: Option<char>, character: char) -> char {
    starting_word(!before.is_some_and(unicode::is_cased), character)
}

fn is_title(in_word: bool, letter: char) -> bool {
    if in_word { letter.is_lowercase() } else { !letter.is_lowercase() && unicode::to_title(letter) == letter }
}

/// Whether there is a cased letter, and all of them `fit`, which is also told if one follows another.
fn has_case(cx: Context<'_>, text: Str<'_>, fits: impl Fn(bool, char) -> bool) -> Result<bool> {
    let (mut in_word, mut found) = (false, false);
    let all_fit = unicode::all(cx, text.as_bytes(), |character| {
        let is_cased = unicode::is_cased(character);
        found |= is_cased;
        let follows_one = std::mem::replace(&mut in_word, is_cased);
        !is_cased || fits(follows_one, character)
    });
    Ok(all_fit? && found)
}

/// Changes each code point by `case`, which is also given the one before it.
fn recase<'a>(cx: Context<'a>, text: Str<'a>, case: impl Fn(Option<char>, char) -> char) -> Result<Str<'a>> {
    let (mut result, mut before) = (Text::new(cx), None);
    for (character, _) in Chars(text.as_bytes()) {
        cx.charge(1)?;
        result.push_char(case(before.replace(character), character))?;
    }
    result.finish()
}

#[inline(always)]
fn convert_case<'a>(
    cx: Context<'a>,
    text: Str<'a>,
    ascii: impl Fn(u8) -> u8,
    any: fn(char) -> char,
) -> Result<Str<'a>> {
    if text.as_bytes().is_ascii() {
        split::map_bytes(cx, text.as_bytes(), ascii)
    } else {
        recase(cx, text, |_, it| any(it))
    }
}
