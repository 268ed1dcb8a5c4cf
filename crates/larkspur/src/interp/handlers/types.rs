//! Evaluating annotations, and checking values against them.

use std::fmt;

use larkspur_compile::Role;

use crate::base::{Result, clipped};
use crate::interp::machine::{Next, Quick, Register, next};
use crate::ops::types::{bazel, check};
use crate::runtime::{Context, Function, Head, Type, Value};

#[inline(never)]
pub(crate) fn new_type<'a>(cx: Context<'a>, value: Value<'a>) -> Result<Value<'a>> {
    if value.as_type_value().is_some() { Ok(value) } else { cx.eval_type(value)?.allocate(cx) }
}

#[inline(never)]
pub(crate) fn new_parameter(cx: Context<'_>, index: usize) -> Result<Value<'_>> {
    Type::leaf(Head::Parameter(index)).allocate(cx)
}

/// Passes a value whose kind or shape is enough to tell that it has the type.
#[inline(always)]
pub(crate) fn quick_check<'a>(src: Register<'a>, want: Value<'a>) -> Option<Next<'a>> {
    want.as_type_value()?.accepts_at_once(src.get()).then(next)
}

/// Passes a list or a tuple whose elements each have their type by their kind or shape.
#[inline(always)]
pub(crate) fn quick_check_elements<'a>(quick: Quick<'a>, src: Register<'a>, want: Value<'a>) -> Option<Next<'a>> {
    quick.try_steps(check::quick_steps(src.get(), want.as_type_value()?)?).map(|()| next())
}

#[inline(always)]
pub(crate) fn check<'a>(
    cx: Context<'a>,
    function: Function<'a>,
    (role, name): (Role, Value<'a>),
    src: Register<'a>,
    want: Value<'a>,
) -> Result<Next<'a>> {
    match want.as_type_value() {
        Some(want) if check::has_in_general(cx, src.get(), want)? => Ok(next()),
        _ => refuse_or_ask_bazel(cx, function, role, name, src.get(), want).map(|()| next()),
    }
}

#[cold]
#[inline(never)]
fn refuse_or_ask_bazel<'a>(
    cx: Context<'a>,
    function: Function<'a>,
    role: Role,
    name: Value<'a>,
    value: Value<'a>,
    want: Value<'a>,
) -> Result<()> {
    let subject = fmt::from_fn(|f| {
        let name = clipped(name.as_text().unwrap_or_default());
        match role {
            Role::Parameter => write!(f, "{}: parameter {name}", function.code().routine.info.name()),
            Role::Default => write!(f, "default of parameter {name}"),
            Role::Result => write!(f, "{name}: result"),
            Role::Assignment => f.write_str(&name),
        }
    });
    match want.as_type_value() {
        Some(want) => Err(check::mismatch(cx, value, want, &subject)),
        None => bazel::check(cx, value, want, &subject),
    }
}
