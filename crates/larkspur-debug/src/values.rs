//! Values as a debugger shows them: a short text, and children that are found only when they are asked for.

use std::ops::Range;

use larkspur::{Context, DebugFrame, Typed, Value};

use crate::request::Answer;

/// What one expression, or the text or the children of one value, may take. It bounds their memory too, since
/// making a value takes steps.
pub(crate) const MAX_STEPS: u64 = 1_000_000;

/// The most characters of a value in a list of variables.
pub(crate) const PREVIEW: usize = 200;
/// The most characters of a value that the user has asked to see.
pub(crate) const IN_FULL: usize = 1 << 16;

/// Evaluates an expression in a frame, and gives the result to `read`. Neither is charged to the program.
pub(crate) fn evaluate<'a, R>(
    cx: Context<'a>,
    frame: &DebugFrame<'a>,
    expression: &str,
    read: impl FnOnce(Value<'a>) -> R,
) -> Answer<R> {
    let result = cx.with_own_steps(MAX_STEPS, || frame.evaluate(cx, expression));
    result.map(read).map_err(|error| match error.help() {
        Some(help) => format!("{}; {help}", error.message()),
        None => error.message().to_owned(),
    })
}

/// The start of a value's `repr`.
pub(crate) fn text<'a>(cx: Context<'a>, value: Value<'a>, max_characters: usize) -> String {
    cx.with_own_steps(MAX_STEPS, || cx.short_repr(value, max_characters))
}

/// A value that is in another.
pub(crate) struct Child<'a> {
    pub(crate) name: String,
    /// What selects it after an expression for its parent, such as `[0]` or `.name`, if anything does.
    pub(crate) selector: Option<String>,
    pub(crate) value: Value<'a>,
}

/// The list, tuple, dict or set that has a value's elements, and how many those are.
pub(crate) fn container<'a>(cx: Context<'a>, value: Value<'a>) -> Option<(Value<'a>, usize)> {
    let of_host = |host: larkspur::Host<'a>| match host.data().entries(cx, host).ok()? {
        Some(entries) => Some(entries.into()),
        None => host.data().elements(cx, host).ok()?,
    };
    let value = value.as_host().map_or(Some(value), |host| cx.with_own_steps(MAX_STEPS, || of_host(host)))?;
    let is_container = matches!(value.typed(), Typed::List(_) | Typed::Tuple(_) | Typed::Dict(_) | Typed::Set(_));
    Some((value, cx.len(value).ok().filter(|_| is_container)?))
}

/// The elements of a [`container`] at some positions.
pub(crate) fn elements<'a>(cx: Context<'a>, container: Value<'a>, positions: Range<usize>) -> Vec<Child<'a>> {
    let numbered = |(index, value), is_indexed: bool| Child {
        name: format!("[{index}]"),
        selector: is_indexed.then(|| format!("[{index}]")),
        value,
    };
    let keyed = |(key, value): (Value<'a>, _)| {
        let name = text(cx, key, PREVIEW);
        let is_literal = matches!(key.typed(), Typed::None | Typed::Bool(_) | Typed::Int(_) | Typed::String(_));
        Child { selector: (is_literal && !name.ends_with("...")).then(|| format!("[{name}]")), name, value }
    };
    let (start, count) = (positions.start, positions.len());
    match (container.typed(), container.as_items()) {
        (Typed::Dict(dict), _) => {
            Vec::from_iter(dict.entries().skip(start).take(count)).into_iter().map(keyed).collect()
        }
        (Typed::Set(set), _) => {
            set.elements().enumerate().skip(start).take(count).map(|it| numbered(it, false)).collect()
        }
        (_, Some(items)) => positions.filter_map(|at| Some(numbered((at, *items.get(at)?), true))).collect(),
        (_, None) => Vec::new(),
    }
}

/// The names of a value's attributes, other than its built-in methods.
pub(crate) fn field_names<'a>(cx: Context<'a>, value: Value<'a>) -> Vec<&'a str> {
    let methods = value.as_host().and_then(|host| host.data().methods());
    match value.typed() {
        Typed::String(_) | Typed::Bytes(_) | Typed::List(_) | Typed::Dict(_) | Typed::Set(_) => Vec::new(),
        _ => cx.attr_names(value).into_iter().filter(|name| !methods.is_some_and(|it| it.contains(name))).collect(),
    }
}

/// The attributes that [`field_names`] lists, other than those that cannot be read.
pub(crate) fn fields<'a>(cx: Context<'a>, value: Value<'a>) -> Vec<Child<'a>> {
    let field = |name: &str| {
        let value = cx.with_own_steps(MAX_STEPS, || cx.attr(value, name)).ok()??;
        Some(Child { name: name.into(), selector: Some(format!(".{name}")), value })
    };
    field_names(cx, value).into_iter().filter_map(field).collect()
}
