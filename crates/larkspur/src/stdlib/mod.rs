//! The built-in functions and methods, written as a host would write its own.

mod case;
mod dict;
mod format;
mod json;
mod list;
mod math;
mod numbers;
mod parameters;
mod sequences;
mod set;
mod sort;
mod split;
mod string;
mod universe;

use std::sync::LazyLock;

use larkspur_compile::Intrinsic;

use crate::base::{Result, as_vm_allocation};
use crate::native;
use crate::native::Namespace;
use crate::runtime::{Builtins, Context, Frozen, Kind, Methods, NativeFunction, Str, Struct, Value, Vm};

/// The functions that the specification predeclares.
pub(crate) fn universe() -> &'static Methods {
    static UNIVERSE: LazyLock<Methods> = LazyLock::new(|| Methods::of_functions(universe::functions));
    &UNIVERSE
}

/// `struct`, `json` and `math`.
pub(crate) fn extensions<'a>() -> impl Iterator<Item = (&'a str, Value<'a>)> {
    static EXTENSIONS: LazyLock<Frozen> = LazyLock::new(|| {
        Vm::permanent(|cx| {
            let members = [
                ("struct", cx.alloc(native!(fn r#struct(cx, **kwargs) { kwargs.to_struct(cx) }))?),
                ("json", module(cx, "json", json::functions(), &[])?),
                ("math", module(cx, "math", math::functions(), &math::CONSTANTS)?),
            ];
            let members: Result<Vec<_>> =
                members.into_iter().map(|(name, value)| Ok((Str::new(cx, name)?, value))).collect();
            Struct::new(cx, members?).map(Value::from)
        })
    });
    let members = Frozen::forever(&EXTENSIONS).as_struct().into_iter().flat_map(Struct::fields);
    members.filter_map(|(name, value)| Some((name.to_str()?, value)))
}

fn module<'a>(
    cx: Context<'a>,
    name: &str,
    functions: Vec<NativeFunction>,
    constants: &[(&str, f64)],
) -> Result<Value<'a>> {
    let names: Vec<String> = functions.iter().map(|function| function.short_name().to_owned()).collect();
    let functions = names.iter().zip(functions).map(|(name, function)| Ok((name.as_str(), cx.alloc(function)?)));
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
        Kind::Elements => Some(list::elems_methods()),
        _ => None,
    }
}
