//! Conversions between Rust values and Starlark ones: the traits, and the types that hold no other.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::base::{Error, Result};
use crate::number::int;
use crate::runtime::{
    Builtin, Bytes, Context, Dict, Frozen, Handle, Host, HostType, List, NativeFunction, Range, Set, Str, Struct,
    Tuple, Typed, Value,
};
use crate::text::brief;

/// The annotation that says nothing.
pub(crate) const ANY: &str = "typing.Any";

/// A Rust type that a Starlark value can be read as.
pub trait FromValue<'a>: Sized {
    /// Converts `value`, or says what was wanted.
    fn from_value(cx: Context<'a>, value: Value<'a>) -> Result<Self>;

    /// False if a glance shows that `value` cannot be converted. That saves [`Either`](crate::Either) making an error.
    #[inline]
    #[expect(unused_variables, reason = "the name documents the parameter")]
    fn may_accept(value: Value<'a>) -> bool {
        true
    }

    /// How a parameter of this type is annotated in a function's [description](Value::describe), such as `list[str]`.
    fn annotation() -> String {
        ANY.into()
    }
}

/// A Rust type that can be made into a Starlark value.
pub trait IntoValue<'a> {
    /// Converts `self`.
    fn into_value(self, cx: Context<'a>) -> Result<Value<'a>>;

    /// How a result of this type is annotated in a function's [description](Value::describe), such as `list[str]`.
    fn annotation() -> String
    where
        Self: Sized,
    {
        ANY.into()
    }
}

/// Reads any value as nothing, such as the result of a call that is made for its effects.
#[derive(Clone, Copy, Debug)]
pub struct Ignored;

impl<'a> Context<'a> {
    /// Converts a Rust value to a Starlark one.
    #[inline]
    pub fn alloc(self, value: impl IntoValue<'a>) -> Result<Value<'a>> {
        value.into_value(self)
    }
}

impl<'a> Value<'a> {
    /// Converts the value to a Rust one.
    #[inline(always)]
    pub fn unpack<T: FromValue<'a>>(self, cx: Context<'a>) -> Result<T> {
        T::from_value(cx, self)
    }
}

/// Each row is a type, its annotation, what a value must look like if that is known, and the conversion.
macro_rules! from_value {
    ($($type:ty as $annotation:tt $(if $shape:pat)? => |$cx:pat_param, $value:ident| $body:expr;)*) => {$(
        impl<'a> FromValue<'a> for $type {
            #[inline(always)]
            fn from_value($cx: Context<'a>, $value: Value<'a>) -> Result<Self> {
                $body
            }

            $(#[inline]
            fn may_accept(value: Value<'a>) -> bool {
                matches!(value.typed(), $shape)
            })?

            fn annotation() -> String {
                $annotation.into()
            }
        }
    )*};
}

/// Each row is a type, its annotation, and the conversion.
macro_rules! into_value {
    ($($type:ty as $annotation:tt => |$cx:pat_param, $value:pat_param| $body:expr;)*) => {$(
        impl<'a> IntoValue<'a> for $type {
            #[inline(always)]
            fn into_value(self, $cx: Context<'a>) -> Result<Value<'a>> {
                let $value = self;
                $body
            }

            fn annotation() -> String {
                $annotation.into()
            }
        }
    )*};
}

/// Each row is a type, its annotation, its variant of [`Typed`], the method that gives it, and its name in errors.
macro_rules! views {
    ($($type:ty as $annotation:tt, $variant:ident, $method:ident, $name:literal;)*) => {
        from_value! {$(
            $type as $annotation if Typed::$variant(_)
                => |_, value| value.$method().ok_or_else(|| Error::wrong_type(value, $name));
        )*}
        into_value! { $($type as $annotation => |_, view| Ok(view.into());)* }
    };
}

views! {
    bool as "bool", Bool, as_bool, "bool";
    Str<'a> as "str", String, as_string, "string";
    Bytes<'a> as "bytes", Bytes, as_bytes, "bytes";
    List<'a> as "list", List, as_list, "list";
    Tuple<'a> as "tuple", Tuple, as_tuple, "tuple";
    Dict<'a> as "dict", Dict, as_dict, "dict";
    Set<'a> as "set", Set, as_set, "set";
    Struct<'a> as "struct", Struct, as_struct, "struct";
    Host<'a> as ANY, Host, as_host, "a host value";
}

macro_rules! integers {
    ($($type:ty)*) => {
        from_value! {$(
            $type as "int" if Typed::Int(_) | Typed::BigInt
                => |_, value| value.to_int_within(<$type>::MIN as i128, <$type>::MAX as i128);
        )*}
        into_value! { $($type as "int" => |cx, n| Value::i128_in(cx, n as i128);)* }
    };
}

integers!(i8 i16 i32 i64 i128 isize u8 u16 u32 u64 usize);

from_value! {
    Value<'a> as ANY => |_, value| Ok(value);
    Ignored as ANY => |_, _value| Ok(Ignored);
    () as "None" if Typed::None
        => |_, value| if value.is_none() { Ok(()) } else { Err(Error::wrong_type(value, "None")) };
    f64 as "float | int" if Typed::Float(_) | Typed::Int(_) | Typed::BigInt
        => |_, value| int::to_float(value).unwrap_or_else(|| Err(Error::wrong_type(value, "float or int")));
    f32 as "float | int" if Typed::Float(_) | Typed::Int(_) | Typed::BigInt => |cx, value| {
        let wide: f64 = value.unpack(cx)?;
        let fits = (wide as f32).is_finite() == wide.is_finite();
        fits.then_some(wide as f32).ok_or_else(|| unsuitable(cx, value, "a float that fits 32 bits"))
    };
    &'a str as "str" if Typed::String(_) => |cx, value| {
        let text = value.unpack::<Str<'a>>(cx)?;
        cx.charge_bytes(text.len())?;
        text.to_str().ok_or_else(not_utf8)
    };
    String as "str" if Typed::String(_) => |cx, value| value.unpack(cx).map(|text: &str| text.to_owned());
    char as "str" if Typed::String(_) => |cx, value| {
        let mut characters = value.unpack::<&str>(cx)?.chars();
        let only = characters.next().filter(|_| characters.next().is_none());
        only.ok_or_else(|| unsuitable(cx, value, "a string of one character"))
    };
    // On Unix, a path is any bytes.
    &'a Path as "str" if Typed::String(_) => |cx, value| {
        let text = value.unpack::<Str<'a>>(cx)?;
        cx.charge_bytes(text.len())?;
        text.as_bytes().to_path().map_err(|_| not_utf8())
    };
    PathBuf as "str" if Typed::String(_) => |cx, value| value.unpack(cx).map(Path::to_path_buf);
    &'a [u8] as "bytes" if Typed::Bytes(_) => |cx, value| value.unpack(cx).map(Bytes::as_slice);
    Range as "range" if Typed::Range(_) => |_, value| value.as_range().ok_or_else(|| Error::wrong_type(value, "range"));
    Handle as ANY => |cx, value| Ok(Handle::new(cx, value));
    Frozen as ANY => |_, value| {
        Frozen::of(value).ok_or_else(|| Error::new(format!("got a {} that is not frozen", value.type_name())))
    };
}

#[cold]
fn not_utf8() -> Error {
    Error::new("got a string that is not valid UTF-8")
}

/// The error for a value that is of the right type, but will not do.
#[cold]
fn unsuitable<'a>(cx: Context<'a>, value: Value<'a>, want: &str) -> Error {
    Error::new(format!("got {}, want {want}", brief(cx, value)))
}

into_value! {
    Value<'a> as ANY => |_, value| Ok(value);
    () as "None" => |_, ()| Ok(Value::NONE);
    f64 as "float" => |cx, x| Value::float_in(cx, x);
    f32 as "float" => |cx, x| Value::float_in(cx, x.into());
    &str as "str" => |cx, text| Str::new(cx, text).map(Value::from);
    &String as "str" => |cx, text| cx.alloc(text.as_str());
    String as "str" => |cx, text| cx.alloc(text.as_str());
    char as "str" => |cx, character| cx.alloc(&*character.encode_utf8(&mut [0; 4]));
    &Path as "str" => |cx, path| {
        let text = <[u8]>::from_path(path).ok_or_else(|| Error::new(format!("{path:?} is not valid Unicode")))?;
        Str::new(cx, text).map(Value::from)
    };
    &PathBuf as "str" => |cx, path| cx.alloc(path.as_path());
    PathBuf as "str" => |cx, path| cx.alloc(path.as_path());
    Range as "range" => |cx, range| range.allocate(cx);
    NativeFunction as "typing.Callable" => |cx, function| Builtin::new(cx, function).map(Value::from);
    &Frozen as ANY => |cx, frozen| Ok(frozen.get(cx));
    Frozen as ANY => |cx, frozen| Ok(frozen.get(cx));
    &Handle as ANY => |cx, handle| handle.get(cx);
}

impl<'a, T: HostType> FromValue<'a> for &'a T {
    #[inline]
    fn from_value(_: Context<'a>, value: Value<'a>) -> Result<Self> {
        value.downcast().ok_or_else(|| Error::wrong_type(value, T::wanted_name()))
    }

    #[inline]
    fn may_accept(value: Value<'a>) -> bool {
        value.downcast::<T>().is_some()
    }

    fn annotation() -> String {
        T::wanted_name()
    }
}

/// A host value with no slots.
impl<'a, T: HostType> IntoValue<'a> for T {
    fn into_value(self, cx: Context<'a>) -> Result<Value<'a>> {
        Host::new(cx, self, &[]).map(Value::from)
    }

    fn annotation() -> String {
        T::wanted_name()
    }
}

/// `None`, or a `T`.
impl<'a, T: FromValue<'a>> FromValue<'a> for Option<T> {
    #[inline(always)]
    fn from_value(cx: Context<'a>, value: Value<'a>) -> Result<Self> {
        if value.is_none() { Ok(None) } else { T::from_value(cx, value).map(Some) }
    }

    #[inline]
    fn may_accept(value: Value<'a>) -> bool {
        value.is_none() || T::may_accept(value)
    }

    fn annotation() -> String {
        union(&T::annotation(), "None")
    }
}

impl<'a, T: IntoValue<'a>> IntoValue<'a> for Option<T> {
    #[inline(always)]
    fn into_value(self, cx: Context<'a>) -> Result<Value<'a>> {
        self.map_or(Ok(Value::NONE), |value| value.into_value(cx))
    }

    fn annotation() -> String {
        union(&T::annotation(), "None")
    }
}

/// The annotation for a value of either of two types.
pub(super) fn union(first: &str, second: &str) -> String {
    match (first, second) {
        (ANY, _) | (_, ANY) => ANY.into(),
        _ if first == second => first.into(),
        _ => format!("{first} | {second}"),
    }
}
