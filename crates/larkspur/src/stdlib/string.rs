//! The methods of strings and bytes.

use super::parameters::Clamped;
use super::split::{self, End};
use super::{case, format};
use crate::base::{Class, Error, Padded, Result, search};
use crate::methods;
use crate::ops::index;
use crate::runtime::{AsciiTest, Context, ElementKind, Elements, Methods, Str, Value};
use crate::text::brief;
use crate::text::unicode::{self, ASCII_SPACES, Chars, DIGITS, LOWER, UPPER};

const LETTERS: Class<2> = Class::of([LOWER, UPPER]);
const LETTERS_AND_DIGITS: Class<3> = Class::of([DIGITS, LOWER, UPPER]);

/// What the interpreter answers without a call, since scanners ask it of every character.
pub(super) const ASCII_TESTS: [AsciiTest; 6] = [
    ("isalnum", |byte| LETTERS_AND_DIGITS.has(byte)),
    ("isalpha", |byte| LETTERS.has(byte)),
    ("isdigit", |byte| Class::of([DIGITS]).has(byte)),
    ("islower", |byte| Class::of([LOWER]).has(byte)),
    ("isspace", |byte| ASCII_SPACES.has(byte)),
    ("isupper", |byte| Class::of([UPPER]).has(byte)),
];

pub(super) fn methods() -> &'static Methods {
    methods! { "string";
        fn capitalize(cx, this: Str) { case::capitalize(cx, this) }
        fn codepoint_ords(cx, this: Value) { elements(cx, this, ElementKind::CodepointOrds) }
        fn codepoints(cx, this: Value) { elements(cx, this, ElementKind::Codepoints) }
        fn count(cx, this: Str, sub: Str, start: Value = Value::NONE, end: Value = Value::NONE, /) {
            count(cx, part(this, start, end)?.1, sub.as_bytes())
        }
        fn elem_ords(cx, this: Value) { elements(cx, this, ElementKind::ElemOrds) }
        fn elems(cx, this: Value) { elements(cx, this, ElementKind::Elems) }
        fn endswith(cx, this: Str, suffix: Value, start: Value = Value::NONE, end: Value = Value::NONE, /) {
            has_affix(cx, &part(this, start, end)?.1, suffix, search::ends_with)
        }
        fn find(cx, this: Str, sub: Str, start: Value = Value::NONE, end: Value = Value::NONE, /) {
            Ok(find(cx, this, sub, start, end, End::Left)?.map_or(-1, |at| at as i32))
        }
        fn format(cx, this: Str, *args, **kwargs) { format::format(cx, this, args, kwargs) }
        fn index(cx, this: Str, sub: Str, start: Value = Value::NONE, end: Value = Value::NONE, /) {
            find(cx, this, sub, start, end, End::Left)?.ok_or_else(|| not_found(cx, sub))
        }
        fn isalnum(cx, this: Str) {
            consists_of(cx, this, LETTERS_AND_DIGITS, |it| unicode::is_letter(it) || unicode::is_digit(it))
        }
        fn isalpha(cx, this: Str) { consists_of(cx, this, LETTERS, unicode::is_letter) }
        fn isdigit(cx, this: Str) { consists_of(cx, this, Class::of([DIGITS]), unicode::is_digit) }
        fn islower(cx, this: Str) { case::is_lower(cx, this) }
        fn isspace(cx, this: Str) { consists_of(cx, this, ASCII_SPACES, char::is_whitespace) }
        fn istitle(cx, this: Str) { case::is_title(cx, this) }
        fn isupper(cx, this: Str) { case::is_upper(cx, this) }
        fn join(cx, this: Str, iterable: Value, /) { split::join(cx, this, iterable) }
        fn lower(cx, this: Str) { case::lower(cx, this) }
        fn lstrip(cx, this: Str, cutset: Option<Str> = None, /) { split::strip(cx, this, cutset, &[End::Left]) }
        fn partition(cx, this: Str, sep: Str, /) { split::partition(cx, this, sep, End::Left) }
        fn removeprefix(cx, this: Str, prefix: Str, /) {
            cx.charge_bytes(prefix.len())?;
            let found = search::starts_with(this.as_bytes(), prefix.as_bytes());
            if found { this.substring(cx, this.padded().from(prefix.len())) } else { Ok(this) }
        }
        fn removesuffix(cx, this: Str, suffix: Str, /) {
            cx.charge_bytes(suffix.len())?;
            let found = search::ends_with(this.as_bytes(), suffix.as_bytes());
            if found { this.substring(cx, this.padded().before(this.len() - suffix.len())) } else { Ok(this) }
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
            has_affix(cx, &part(this, start, end)?.1, prefix, search::starts_with)
        }
        fn strip(cx, this: Str, cutset: Option<Str> = None, /) { split::strip(cx, this, cutset, &[End::Left, End::Right]) }
        fn title(cx, this: Str) { case::title(cx, this) }
        fn upper(cx, this: Str) { case::upper(cx, this) }
    }
}

pub(super) fn bytes_methods() -> &'static Methods {
    methods! { "bytes";
        fn elems(cx, this: Value) { elements(cx, this, ElementKind::BytesElems) }
    }
}

fn elements<'a>(cx: Context<'a>, source: Value<'a>, kind: ElementKind) -> Result<Value<'a>> {
    let elements = Elements::new(cx, source, kind)?.into();
    match kind {
        ElementKind::Elems if cx.is_bazel() => cx.to_list(elements).map(Value::from),
        ElementKind::Elems | ElementKind::BytesElems => Ok(elements),
        ElementKind::ElemOrds | ElementKind::Codepoints | ElementKind::CodepointOrds => {
            cx.refuse_in_bazel("this method").map(|()| elements)
        }
    }
}

/// `text[start:end]`, and where it starts.
#[inline(always)]
fn part<'a>(text: Str<'a>, start: Value<'a>, end: Value<'a>) -> Result<(usize, Padded<'a>)> {
    if start.is_none() && end.is_none() {
        return Ok((0, text.padded()));
    }
    let span = index::span(text.len(), start, end)?;
    Ok((span.start, text.padded().span(span)))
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

fn count(cx: Context<'_>, text: Padded<'_>, sub: &[u8]) -> Result<usize> {
    cx.charge_bytes(text.len())?;
    match *sub {
        [] if cx.is_bazel() => Ok(text.len() + 1),
        [] => Chars(&text).try_fold(1, |count, _| cx.charge(1).map(|()| count + 1)),
        [byte] => Ok(search::count_byte(text, byte)),
        _ => {
            let after = |rest: Padded<'_>| search::find(rest, sub).map(|at| at + sub.len());
            let mut ends = std::iter::successors(after(text), |&end| after(text.from(end)).map(|more| end + more));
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

/// Whether there is a code point, and all pass `test`. `ascii` are those of ASCII that do.
#[inline(always)]
fn consists_of<const N: usize>(
    cx: Context<'_>,
    text: Str<'_>,
    ascii: Class<N>,
    test: fn(char) -> bool,
) -> Result<bool> {
    #[cold]
    fn all_pass(cx: Context<'_>, text: &[u8], test: fn(char) -> bool) -> Result<bool> {
        Ok(!cx.is_bazel() && unicode::all(cx, text, test)?)
    }
    let rest = unicode::skip(cx, text.padded(), ascii)?;
    Ok(match rest.first() {
        None => !text.is_empty(),
        Some(byte) => !byte.is_ascii() && all_pass(cx, &rest, test)?,
    })
}
