//! Bazel's checks, under `--experimental_starlark_type_checking`.
//!
//! The compiler leaves each of Bazel's types as data: a string for a name, a tuple of a name and its arguments for
//! `dict[K, V]`, and a list for a union. Bazel infers a value's type and asks whether that is a subtype of the wanted
//! one. That differs from our own checks in two ways:
//!
//! - A value whose type it has no name for, such as a struct or a range, passes for anything.
//! - A list, dict or set has to have *just* the wanted elements: `[1]` is not a `list[int | str]`.

use std::fmt::Display;

use super::check::type_in_words;
use crate::base::{Error, Result, clipped};
use crate::runtime::{Context, Tuple, Typed, Value};

/// Fails unless `value` passes for the type that `want` spells. The error calls the value `subject`.
#[cold]
pub(crate) fn check<'a>(cx: Context<'a>, value: Value<'a>, want: Value<'a>, subject: &dyn Display) -> Result<()> {
    if passes(cx, value, want)? {
        return Ok(());
    }
    let error = Error::new(format!("{subject}: got {}, want {}", type_in_words(value), clipped(spelling(cx, want)?)));
    let is_named = |alternative| name_and_arguments(alternative).0 == value.type_name().as_bytes();
    let help = "Bazel wants every element to fit, and of a list, dict or set, every alternative of a union to be used";
    Err(if alternatives(want).into_iter().any(is_named) { error.with_help(help) } else { error })
}

fn alternatives(want: Value<'_>) -> Vec<Value<'_>> {
    want.as_list().map_or_else(|| vec![want], |union| union.items().to_vec())
}

/// The name is empty for a union.
fn name_and_arguments(want: Value<'_>) -> (&[u8], &[Value<'_>]) {
    match want.as_tuple().map(Tuple::items) {
        Some([name, arguments @ ..]) => (name.as_text().unwrap_or_default(), arguments),
        _ => (want.as_text().unwrap_or_default(), &[]),
    }
}

fn spelling<'a>(cx: Context<'a>, want: Value<'a>) -> Result<String> {
    let each = |parts: &[Value<'a>]| cx.nested(|| parts.iter().map(|&it| spelling(cx, it)).collect::<Result<Vec<_>>>());
    Ok(match name_and_arguments(want) {
        (b"", _) => each(&alternatives(want))?.join(" | "),
        (name, []) => clipped(name),
        (name, arguments) => format!("{}[{}]", clipped(name), each(arguments)?.join(", ")),
    })
}

/// Whether Bazel has no name for the value's type.
fn is_unknown(value: Value<'_>) -> bool {
    matches!(value.typed(), Typed::Struct(_) | Typed::Range(_) | Typed::Host(_))
}

fn all<T>(items: impl IntoIterator<Item = T>, mut test: impl FnMut(T) -> Result<bool>) -> Result<bool> {
    items.into_iter().try_fold(true, |so_far, item| Ok(so_far && test(item)?))
}

fn any<T>(items: impl IntoIterator<Item = T>, mut test: impl FnMut(T) -> Result<bool>) -> Result<bool> {
    Ok(!all(items, |item| Ok(!test(item)?))?)
}

/// Whether the type of `value` is a subtype of `want`.
fn passes<'a>(cx: Context<'a>, value: Value<'a>, want: Value<'a>) -> Result<bool> {
    cx.charge(1)?;
    let elements = || Ok::<_, Error>(cx.to_items(value)?.to_vec());
    let each_passes = |items: Vec<_>, want| all(items, |item| passes(cx, item, want));
    let are_just = |items: Vec<_>, want| {
        let is_used = |alternative| any(&items, |&item| has_all_of(cx, item, alternative));
        Ok::<_, Error>(each_passes(items.clone(), want)? && (items.is_empty() || all(alternatives(want), is_used)?))
    };
    cx.nested(|| match (name_and_arguments(want), value.typed()) {
        _ if is_unknown(value) => Ok(true),
        ((b"", _), _) => any(alternatives(want), |alternative| passes(cx, value, alternative)),
        ((b"None", _), Typed::None) | ((b"bool", _), Typed::Bool(_)) | ((b"str", _), Typed::String(_)) => Ok(true),
        ((b"int", _), Typed::Int(_) | Typed::BigInt) | ((b"float", _), Typed::Float(_)) => Ok(true),
        ((b"list", &[want]), Typed::List(_)) | ((b"set", &[want]), Typed::Set(_)) => are_just(elements()?, want),
        ((b"tuple", parts), Typed::Tuple(tuple)) if parts.len() == tuple.items().len() => {
            all(tuple.into_iter().zip(parts), |(item, &want)| passes(cx, item, want))
        }
        ((b"Sequence" | b"Collection", &[want]), Typed::List(_) | Typed::Tuple(_))
        | ((b"Collection", &[want]), Typed::Set(_) | Typed::Dict(_)) => each_passes(elements()?, want),
        ((name @ (b"dict" | b"Mapping"), &[keys, want]), Typed::Dict(dict)) => {
            let values = dict.entries().map(|(_, value)| value).collect();
            Ok(are_just(elements()?, keys)?
                && if name == b"dict" { are_just(values, want)? } else { each_passes(values, want)? })
        }
        _ => Ok(false),
    })
}

/// Whether `part` is a subtype of the type of `value`.
fn has_all_of<'a>(cx: Context<'a>, value: Value<'a>, part: Value<'a>) -> Result<bool> {
    cx.nested(|| match (name_and_arguments(part), value.as_tuple()) {
        ((b"", _), _) => all(alternatives(part), |alternative| has_all_of(cx, value, alternative)),
        ((b"Sequence" | b"Collection" | b"Mapping", _), _) => Ok(is_unknown(value)),
        ((b"tuple", parts), Some(tuple)) if parts.len() == tuple.items().len() => {
            all(tuple.into_iter().zip(parts), |(item, &part)| has_all_of(cx, item, part))
        }
        _ => passes(cx, value, part),
    })
}
