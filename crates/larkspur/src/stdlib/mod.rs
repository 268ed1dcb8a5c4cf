//! The built-in functions and methods, written as a host would write its own.

mod case;
mod dict;
mod json;
mod list;
mod math;
mod numbers;
mod sequences;
mod set;
mod sort;
mod split;
mod string;
mod universe;

use std::sync::{Arc, LazyLock, OnceLock};

use larkspur_compile::Intrinsic;

use crate::base::{FunctionInfo, Result};
use crate::native;
use crate::native::Namespace;
use crate::runtime::{Context, Frozen, Kind, Methods, NativeFunction, Str, Struct, Typed, Value, Vm};

static INTRINSICS: OnceLock<[&NativeFunction; Intrinsic::ALL.len()]> = OnceLock::new();

/// The functions that the specification predeclares.
pub(crate) fn universe() -> &'static Methods {
    static UNIVERSE: LazyLock<Methods> = LazyLock::new(|| Methods::table(universe::functions));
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

/// The function that an instruction stands for.
pub(crate) fn intrinsic(which: Intrinsic) -> &'static NativeFunction {
    let find = |which: Intrinsic| {
        let method = which.name().strip_prefix("list.").and_then(|name| list::methods().get(name));
        method.or(universe().get(which.name())).expect("every intrinsic is in the library").native()
    };
    INTRINSICS.get_or_init(|| Intrinsic::ALL.map(find))[which as usize]
}

/// Async-signal-safe. Making any [`Globals`](crate::Globals) has filled the table.
pub(crate) fn intrinsic_info<'s>(which: Intrinsic) -> Option<&'s Arc<FunctionInfo>> {
    INTRINSICS.get().map(|natives| &natives[which as usize].activity.0.info)
}

/// The methods of a built-in type.
pub(crate) fn methods_of(value: Value<'_>) -> Option<&'static Methods> {
    match value.typed() {
        Typed::String(_) => Some(string::methods()),
        Typed::Bytes(_) => Some(string::bytes_methods()),
        Typed::List(_) => Some(list::methods()),
        Typed::Dict(_) => Some(dict::methods()),
        Typed::Set(_) => Some(set::methods()),
        _ => crate::ops::iterate::is_list_like(value).then(list::elems_methods),
    }
}

/// The name of each type whose representation decides it.
static TYPE_NAMES: OnceLock<Frozen> = OnceLock::new();

/// `type(value)`
fn type_name<'a>(cx: Context<'a>, value: Value<'a>) -> Result<Value<'a>> {
    use Kind::*;
    TYPE_NAMES.get_or_init(|| {
        Vm::permanent(|cx| {
            let kinds = [
                String,
                Prefix,
                Bytes,
                Tuple,
                List,
                Dict,
                Set,
                Float,
                BigInt,
                Range,
                Struct,
                Function,
                Builtin,
                BoundMethod,
            ];
            let names = ["NoneType", "bool"].into_iter().chain(kinds.map(Kind::type_name));
            crate::Tuple::new(cx, &names.map(|name| cx.alloc(name)).collect::<Result<Vec<_>>>()?).map(Value::from)
        })
    });
    known_type_name(value).map_or_else(|| cx.alloc(value.type_name()), Ok)
}

/// The same, if the name has been made already.
#[inline(always)]
pub(crate) fn known_type_name(value: Value<'_>) -> Option<Value<'_>> {
    let of_kind = |kind: Kind| 2 + kind as usize / 2;
    let index = match value.object() {
        Some(object) => of_kind(object.kind()),
        None if value.is_special() => usize::from(!value.is_none()),
        None => of_kind(if value.as_doubled().is_some() { Kind::BigInt } else { Kind::Float }),
    };
    TYPE_NAMES.get()?.forever().as_tuple()?.items().get(index).copied()
}

/// A parameter's argument, or `None` if there is none, which differs from passing Starlark's `None`.
struct Given<T>(Option<T>);

impl<'a, T: crate::FromValue<'a>> crate::FromValue<'a> for Given<T> {
    #[inline(always)]
    fn from_value(cx: Context<'a>, value: Value<'a>) -> Result<Self> {
        value.unpack(cx).map(|value| Given(Some(value)))
    }
}

/// An integer of any size, brought within 64 bits: a count, or an index that is clamped anyway.
#[derive(Clone, Copy)]
struct Clamped(i64);

impl<'a> crate::FromValue<'a> for Clamped {
    #[inline]
    fn from_value(_: Context<'a>, value: Value<'a>) -> Result<Self> {
        let n = crate::ops::index::clamped(value).ok_or_else(|| crate::Error::wrong_type(value, "int"))?;
        Ok(Clamped(n.clamp(i64::MIN.into(), i64::MAX.into()) as i64))
    }
}

impl Clamped {
    /// As the most times to do something, where a negative number means no limit.
    fn limit(self) -> usize {
        usize::try_from(self.0).unwrap_or(usize::MAX)
    }
}
