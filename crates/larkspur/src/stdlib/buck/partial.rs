//! `partial`.

use std::sync::LazyLock;

use smallvec::SmallVec;

use crate::base::{Error, Result, clipped};
use crate::runtime::{Activity, Args, Context, Dict, Host, HostType, Tuple, Value};
use crate::text::Text;

/// What `partial` returns. Its slots are the function, a tuple of positional arguments and a dict of keyword ones.
struct Partial;

pub(super) fn new<'a>(cx: Context<'a>, function: Value<'a>, args: &[Value<'a>], kwargs: Dict<'a>) -> Result<Host<'a>> {
    Host::new(cx, Partial, &[function, Tuple::new(cx, args)?.into(), kwargs.into()])
}

fn parts<'a>(cx: Context<'a>, partial: Host<'a>) -> Result<(Value<'a>, &'a [Value<'a>], Dict<'a>)> {
    Ok((partial.slot(0), partial.slot(1).unpack::<Tuple<'a>>(cx)?.items(), partial.slot(2).unpack(cx)?))
}

/// Writes a value, and a function by its name as the `starlark` crate does.
fn write<'a>(text: &mut Text<'a>, value: Value<'a>) -> Result<()> {
    let native = value.as_builtin().or_else(|| Some(value.as_bound_method()?.method()));
    match (native, value.as_function().map(|function| function.code())) {
        (Some(builtin), _) => text.push(builtin.native().short_name()),
        (_, Some(code)) => text.push(format!("{}.{}", code.file.source.name(), code.routine.info.name())),
        _ => text.push_repr(value),
    }
}

impl HostType for Partial {
    fn type_name(&self) -> &str {
        "function"
    }

    fn repr<'a>(&self, cx: Context<'a>, this: Host<'a>) -> Result<String> {
        let (mut text, (function, args, kwargs)) = (Text::new(cx), parts(cx, this)?);
        write(&mut text, function).and_then(|()| text.push(", *["))?;
        for (index, &value) in args.iter().enumerate() {
            text.push(if index == 0 { "" } else { "," }).and_then(|()| write(&mut text, value))?;
        }
        text.push("], **{")?;
        for (index, (name, value)) in kwargs.entries().enumerate() {
            text.push(if index == 0 { "" } else { "," }).and_then(|()| text.push_str(name))?;
            text.push(":").and_then(|()| write(&mut text, value))?;
        }
        Ok(format!("partial({}}})", text.finish()?))
    }

    fn call<'a>(&self, cx: Context<'a>, this: Host<'a>, more: Args<'a>) -> Result<Value<'a>> {
        let (function, args, mut kwargs) = parts(cx, this)?;
        let bytes = size_of_val(args) + size_of_val(more.positional());
        let _reserved = cx.charge_bytes(bytes).and_then(|()| cx.reserve(bytes))?;
        let positional: SmallVec<[_; 8]> = args.iter().chain(more.positional()).copied().collect();
        if more.keywords().len() != 0 {
            kwargs = kwargs.copy(cx, more.keywords().len())?;
        }
        for (name, value) in more.keywords() {
            if kwargs.insert(cx, name.into(), value)?.is_some() {
                return Err(Error::new(format!("got multiple values for argument {}", clipped(name))));
            }
        }
        if kwargs.is_empty() { cx.call(function, &positional) } else { cx.call_with(function, &positional, kwargs) }
    }

    fn frame(&self) -> Option<&Activity> {
        static FRAME: LazyLock<Activity> = LazyLock::new(|| Activity::permanent("partial"));
        Some(&FRAME)
    }
}
