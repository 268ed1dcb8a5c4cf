//! From values to types: `eval_type`, `A | B` and `list[T]`.

use crate::base::{Error, Result};
use crate::runtime::{Context, Head, Type, Typed, Value};
use crate::text::brief;

impl<'a> Context<'a> {
    /// The type that `value` stands for: a type, a function such as `int`, `None`, a tuple of such values for a tuple of
    /// that shape, or a list of them for their union.
    pub fn eval_type(self, value: Value<'a>) -> Result<Type> {
        if let Some(denoted) = value.denoted_type() {
            return Ok(denoted.clone());
        }
        match value.typed() {
            Typed::None => Ok(Type::leaf(Head::Plain("None"))),
            Typed::Tuple(tuple) => Type::new(Head::FixedTuple, each(self, tuple.items())?),
            Typed::List(list) if list.len() >= 2 => Type::union(&each(self, &list.items())?),
            _ => Err(not_a_type(self, value)),
        }
    }
}

/// The type that each of `values` stands for. The work of then comparing or copying them is counted too.
fn each<'a>(cx: Context<'a>, values: &[Value<'a>]) -> Result<Vec<Type>> {
    let (mut types, mut bytes) = (Vec::new(), 0);
    for &value in values {
        let next = cx.nested(|| cx.eval_type(value))?;
        bytes += next.memory();
        cx.charge(next.size()).and_then(|()| cx.check_memory(bytes))?;
        types.push(next);
    }
    Ok(types)
}

#[cold]
fn not_a_type<'a>(cx: Context<'a>, value: Value<'a>) -> Error {
    let error = Error::new(format!("{} is not a type", brief(cx, value)));
    match value.typed() {
        Typed::String(_) => error.with_help("write the type without quotes"),
        Typed::List(_) => error.with_help("for a list of `T`, write `list[T]`"),
        Typed::Dict(_) => error.with_help("write `dict[K, V]`"),
        Typed::Host(_) if value.type_name() == "function" => {
            error.with_help("a record or enum type has to be assigned to a global first")
        }
        _ => error,
    }
}

/// `lhs | rhs`, if both stand for types. At least one must do so by itself, as a tuple or a list does not.
pub(crate) fn union<'a>(cx: Context<'a>, lhs: Value<'a>, rhs: Value<'a>) -> Result<Option<Value<'a>>> {
    let is_whole = |value: Value<'a>| value.is_none() || value.denoted_type().is_some();
    let goes_with = |whole, other: Value<'a>| is_whole(whole) && (is_whole(other) || other.as_sequence().is_some());
    if !(goes_with(lhs, rhs) || goes_with(rhs, lhs)) || !cx.dialect().has_type_values() {
        return Ok(None);
    }
    Type::union(&each(cx, &[lhs, rhs])?)?.allocate(cx).map(Some)
}

/// `generic[key]`, if `generic` is a type that takes arguments.
pub(crate) fn subscript<'a>(cx: Context<'a>, generic: Value<'a>, key: Value<'a>) -> Result<Option<Value<'a>>> {
    let Some(generic) = generic.denoted_type().filter(|_| cx.dialect().has_type_values()) else { return Ok(None) };
    let (whole, head) = ([key], generic.head());
    let arguments = key.as_tuple().map_or(&whole[..], |tuple| tuple.items());
    let usage = |form: &str| Err(Error::new(format!("wrong type arguments: {}", brief(cx, key))).with_help(form));
    let result = match (parameter_count(cx, generic)?, head, arguments) {
        (1, ..) => substituted(cx, generic, &each(cx, &whole)?),
        (count @ 2.., ..) if count == arguments.len() => substituted(cx, generic, &each(cx, arguments)?),
        (count @ 2.., ..) => usage(&format!("this alias takes {count} type arguments")),
        _ if !generic.parts().iter().all(Type::accepts_all) => return Ok(None),
        (_, Head::List | Head::Set, _) => Type::new(head.clone(), each(cx, &whole)?),
        (_, Head::Dict, [_, _]) => Type::new(Head::Dict, each(cx, arguments)?),
        (_, Head::Dict, _) => usage("write `dict[K, V]`"),
        (_, Head::Tuple, [_, last]) if last.is_ellipsis() => Type::new(Head::Tuple, each(cx, &arguments[..1])?),
        (_, Head::Tuple, _) => Type::new(Head::FixedTuple, each(cx, arguments)?),
        (_, Head::Callable, &[parameters, result]) if let Some(parameters) = parameters.as_list() => {
            Type::new(Head::Callable, [each(cx, &parameters.items())?, each(cx, &[result])?].concat())
        }
        (_, Head::Callable, _) => usage("write `typing.Callable[[A, B], R]`"),
        _ => return Ok(None),
    };
    result?.allocate(cx).map(Some)
}

/// How many arguments it takes to replace all the type parameters in `generic`.
fn parameter_count(cx: Context<'_>, generic: &Type) -> Result<usize> {
    cx.charge(1)?;
    match generic.head() {
        Head::Parameter(index) => Ok(index + 1),
        _ => cx.nested(|| generic.parts().iter().try_fold(0, |most, part| Ok(parameter_count(cx, part)?.max(most)))),
    }
}

/// `generic`, with each of its type parameters replaced by one of `arguments`.
fn substituted(cx: Context<'_>, generic: &Type, arguments: &[Type]) -> Result<Type> {
    let parts =
        cx.nested(|| generic.parts().iter().map(|it| substituted(cx, it, arguments)).collect::<Result<Vec<_>>>())?;
    cx.charge(parts.iter().map(Type::size).sum())?;
    match generic.head() {
        &Head::Parameter(index) => Ok(arguments[index].clone()),
        Head::Union => Type::union(&parts),
        head => Type::new(head.clone(), parts),
    }
}

/// The attribute `type` of a function that stands for a type: what `type` gives for that type's values.
pub(crate) fn name_of_instances<'a>(cx: Context<'a>, function: Value<'a>) -> Option<&'a str> {
    let native = function.as_builtin()?.native();
    let denoted = native.denoted_type().filter(|_| cx.dialect().has_type_values())?;
    Some(if *denoted.head() == Head::Plain("str") {
        "string"
    } else {
        denoted.class_name().unwrap_or(native.short_name())
    })
}
