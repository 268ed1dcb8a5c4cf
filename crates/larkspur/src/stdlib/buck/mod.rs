//! The library of the `starlark` crate, which Buck2 embeds, where that is not ours already.

mod call_stack;
mod partial;
mod pretty;

use super::parameters::Given;
use super::sequences::{self, collect};
use super::{namespace, numbers, types, universe};
use crate::base::{Error, Result};
use crate::interp::bind;
use crate::runtime::{Context, List, NativeFunction, Str, Struct, Type, Typed, Value, type_name};
use crate::{functions, native};

pub(super) fn functions() -> impl Iterator<Item = NativeFunction> {
    let functions = functions! {
        /// The calls under way as a traceback, without the innermost `strip_frames` of them.
        fn call_stack(cx, *, strip_frames: usize = 0) { call_stack::traceback(cx, strip_frames) }
        /// The call that is `n` calls out from this one, or `None`.
        fn call_stack_frame(cx, n: usize, /) { call_stack::frame(cx, n) }
        /// Some text that describes `x`.
        fn debug(cx, x: Value, /) { cx.repr(x) }
        /// A list of the elements for which `function` is true. If it is `None`, of those that are not `None`.
        fn filter(cx, function: Value, iterable: Value, /) { filter(cx, function, iterable) }
        /// `x` as an int. Without a base, a string may have a prefix such as `0x`.
        fn int(cx, x: Value = Value::ZERO, /, base: Given<i64> = Given(None)) { numbers::int(cx, x, base.0.or_else(|| base_of(x))) }
        /// A list of what `function` returns for each element.
        fn map(cx, function: Value, iterable: Value, /) { map(cx, function, iterable) }
        /// A function that calls `function` with these arguments, and then with its own.
        fn partial(cx, function: Value, /, *args, **kwargs) { partial::new(cx, function, args, kwargs.to_dict(cx)?) }
        /// Prints the `prepr` of each argument.
        fn pprint(cx, *args) {
            let texts = args.iter().map(|&x| pretty::repr(cx, x).map(Value::from));
            universe::print(cx, &texts.collect::<Result<Vec<_>>>()?, b" ")
        }
        /// The `repr` of `x`, with an element to a line.
        fn prepr(cx, x: Value, /) { pretty::repr(cx, x) }
        /// `x` if it is a string, and otherwise its `prepr`.
        fn pstr(cx, x: Value, /) { x.as_string().map_or_else(|| pretty::repr(cx, x), Ok) }
        /// The name of the type of `x`, which is `function` for every function.
        fn r#type(cx, x: Value, /) {
            if matches!(x.typed(), Typed::Function) { Ok(Str::new(cx, "function")?.into()) } else { type_name(cx, x) }
        }
    };
    let new_struct = NativeFunction::new("struct", |cx, args| {
        bind::split_positional(args.positional(), 0, false)?;
        Struct::of_call(cx, args, true).map(Value::from)
    });
    let new_namespace = native!(fn namespace(cx, **members) { namespace::new(cx, members.iter()) });
    let new_namespace = new_namespace.standing_for(Type::of::<namespace::Members>("namespace"));
    functions.into_iter().chain([new_struct]).map(types::as_constructor).chain([new_namespace])
}

/// The base that makes `int` read the prefix of `x`, if that is a string with one.
fn base_of(x: Value<'_>) -> Option<i64> {
    let (_, digits) = numbers::split_sign(x.as_string()?.as_bytes());
    matches!(digits, [b'0', b'x' | b'X' | b'o' | b'O' | b'b' | b'B', ..]).then_some(0)
}

fn require_callable(function: Value<'_>) -> Result<()> {
    // Whether a host's value can be called is known only by trying.
    if matches!(function.typed(), Typed::Function | Typed::Host(_)) {
        Ok(())
    } else {
        Err(Error::not_callable(function))
    }
}

fn map<'a>(cx: Context<'a>, function: Value<'a>, iterable: Value<'a>) -> Result<List<'a>> {
    require_callable(function)?;
    sequences::map(cx, function, iterable)
}

fn filter<'a>(cx: Context<'a>, function: Value<'a>, iterable: Value<'a>) -> Result<List<'a>> {
    if function.is_none() {
        return collect(cx, function, iterable, |_, _, element| Ok(Some(element).filter(|it| !it.is_none())));
    }
    require_callable(function)?;
    collect(cx, function, iterable, |cx, function, element| {
        Ok(cx.call(function, &[element])?.truth().then_some(element))
    })
}
