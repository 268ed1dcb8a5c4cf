//! The built-in functions and methods, written as a host would write its own.

mod buck;
mod case;
mod dict;
mod format;
mod json;
mod list;
mod math;
mod namespace;
mod numbers;
mod parameters;
mod sequences;
mod set;
mod sort;
mod split;
mod string;
mod types;
mod universe;

use std::sync::{LazyLock, OnceLock};

use larkspur_compile::Intrinsic;

use crate::base::{Result, as_vm_allocation};
use crate::native;
use crate::native::Namespace;
use crate::runtime::{Builtins, Context, Frozen, Kind, Methods, NativeFunction, Str, Struct, Value, Vm};

/// The functions that the specification predeclares.
pub(crate) fn universe() -> &'static Methods {
    static UNIVERSE: LazyLock<Methods> =
        LazyLock::new(|| Methods::of_functions(|| universe::functions().into_iter().map(types::as_constructor)));
    &UNIVERSE
}

/// Some names to predeclare, with their values.
type Members<'a> = Vec<(String, Value<'a>)>;

/// Makes a group of names once, and keeps it for good.
fn library(
    kept: &'static OnceLock<Frozen>,
    make: impl for<'a> FnOnce(Context<'a>) -> Result<Members<'a>>,
) -> impl Iterator<Item = (&'static str, Value<'static>)> {
    let members = kept.get_or_init(|| Vm::permanent(|cx| Struct::new(cx, with_names(cx, make(cx)?)?).map(Value::from)));
    let members = members.forever().as_struct().into_iter().flat_map(Struct::fields);
    members.filter_map(|(name, value)| Some((name.to_str()?, value)))
}

fn with_names<'a>(cx: Context<'a>, members: Members<'a>) -> Result<Vec<(Str<'a>, Value<'a>)>> {
    members.into_iter().map(|(name, value)| Ok((Str::new(cx, name)?, value))).collect()
}

/// Each function under its own name.
fn members_of(cx: Context<'_>, functions: impl IntoIterator<Item = NativeFunction>) -> Result<Members<'_>> {
    functions.into_iter().map(|function| Ok((function.short_name().to_owned(), cx.alloc(function)?))).collect()
}

/// `struct`, `json` and `math`.
pub(crate) fn extensions() -> impl Iterator<Item = (&'static str, Value<'static>)> {
    static KEPT: OnceLock<Frozen> = OnceLock::new();
    library(&KEPT, |cx| {
        let new_struct = types::as_constructor(native!(fn r#struct(cx, **kwargs) { kwargs.to_struct(cx) }));
        Ok(vec![
            ("struct".into(), cx.alloc(new_struct)?),
            ("json".into(), module(cx, "json", json::functions(), &[])?),
            ("math".into(), module(cx, "math", math::functions(), &math::CONSTANTS)?),
        ])
    })
}

/// `isinstance`, `eval_type`, `record`, `field`, `enum` and `typing`.
pub(crate) fn type_library() -> impl Iterator<Item = (&'static str, Value<'static>)> {
    static KEPT: OnceLock<Frozen> = OnceLock::new();
    library(&KEPT, |cx| Ok([members_of(cx, types::functions())?, vec![("typing".into(), types::typing(cx)?)]].concat()))
}

/// The rest of the `starlark` crate's library, and its forms of the built-ins that differ from ours.
pub(crate) fn buck_library() -> impl Iterator<Item = (&'static str, Value<'static>)> {
    static KEPT: OnceLock<Frozen> = OnceLock::new();
    library(&KEPT, |cx| {
        let json = namespace::new(cx, with_names(cx, members_of(cx, json::buck_functions())?)?)?;
        Ok([members_of(cx, buck::functions())?, vec![("json".into(), json)]].concat())
    })
}

fn module<'a>(
    cx: Context<'a>,
    name: &str,
    functions: Vec<NativeFunction>,
    constants: &[(&str, f64)],
) -> Result<Value<'a>> {
    let members = members_of(cx, functions)?;
    let functions = members.iter().map(|(name, function)| Ok((name.as_str(), *function)));
    let constants = constants.iter().map(|&(name, x)| Ok((name, cx.alloc(x)?)));
    Namespace::alloc(cx, name, functions.chain(constants).collect::<Result<Vec<_>>>()?)
}

/// The table that the interpreter is handed.
pub(crate) fn builtins() -> &'static Builtins {
    static BUILTINS: LazyLock<Builtins> =
        LazyLock::new(|| as_vm_allocation(|| Builtins::new(intrinsic, methods_of, &string::ASCII_TESTS)));
    &BUILTINS
}

/// The function that an instruction stands for.
fn intrinsic(which: Intrinsic) -> &'static NativeFunction {
    let method = which.name().strip_prefix("list.").and_then(|name| list::methods().get(name));
    method.or(universe().get(which.name())).expect("every intrinsic is in the library").native()
}

fn methods_of(kind: Kind) -> Option<&'static Methods> {
    match kind {
        Kind::String | Kind::Prefix => Some(string::methods()),
        Kind::Bytes => Some(string::bytes_methods()),
        Kind::List => Some(list::methods()),
        Kind::Dict => Some(dict::methods()),
        Kind::Set => Some(set::methods()),
        Kind::Type => Some(types::methods()),
        Kind::Elements => Some(list::elems_methods()),
        _ => None,
    }
}
