//! Conversions between Rust values and Starlark ones.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, Hash};

use crate::base::{Error, Result};
use crate::number::int;
use crate::runtime::{
    Builtin, Bytes, Context, Dict, Frozen, Handle, Host, HostType, List, NativeFunction, Range, Set, Str, Struct,
    Tuple, Value,
};
use crate::text::brief;

/// A Rust type that a Starlark value can be read as.
pub trait FromValue<'a>: Sized {
    /// Converts `value`, or says what was wanted.
    fn from_value(cx: Context<'a>, value: Value<'a>) -> Result<Self>;
}

/// A Rust type that can be made into a Starlark value.
pub trait IntoValue<'a> {
    /// Converts `self`.
    fn into_value(self, cx: Context<'a>) -> Result<Value<'a>>;
}

/// A tuple of positional arguments.
pub trait IntoArgs<'a> {
    /// Calls `callee` with them.
    fn call(self, cx: Context<'a>, callee: Value<'a>) -> Result<Value<'a>>;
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

macro_rules! from_value {
    ($($type:ty => |$cx:pat_param, $value:ident| $body:expr;)*) => {$(
        impl<'a> FromValue<'a> for $type {
            #[inline(always)]
            fn from_value($cx: Context<'a>, $value: Value<'a>) -> Result<Self> {
                $body
            }
        }
    )*};
}

macro_rules! into_value {
    ($($type:ty => |$cx:pat_param, $value:pat_param| $body:expr;)*) => {$(
        impl<'a> IntoValue<'a> for $type {
            #[inline(always)]
            fn into_value(self, $cx: Context<'a>) -> Result<Value<'a>> {
                let $value = self;
                $body
            }
        }
    )*};
}

macro_rules! views {
    ($($type:ty, $method:ident, $name:literal;)*) => {
        from_value! { $($type => |_, value| value.$method().ok_or_else(|| Error::wrong_type(value, $name));)* }
        into_value! { $($type => |_, view| Ok(view.into());)* }
    };
}

views! {
    bool, as_bool, "bool";
    Str<'a>, as_string, "string";
    Bytes<'a>, as_bytes, "bytes";
    List<'a>, as_list, "list";
    Tuple<'a>, as_tuple, "tuple";
    Dict<'a>, as_dict, "dict";
    Set<'a>, as_set, "set";
    Struct<'a>, as_struct, "struct";
    Host<'a>, as_host, "a host value";
}

macro_rules! integers {
    ($($type:ty)*) => {
        from_value! { $($type => |_, value| value.to_int_within(<$type>::MIN as i128, <$type>::MAX as i128);)* }
        into_value! { $($type => |cx, n| Value::i128_in(cx, n as i128);)* }
    };
}

integers!(i8 i16 i32 i64 i128 isize u8 u16 u32 u64 usize);

from_value! {
    Value<'a> => |_, value| Ok(value);
    Ignored => |_, _value| Ok(Ignored);
    () => |_, value| if value.is_none() { Ok(()) } else { Err(Error::wrong_type(value, "None")) };
    f64 => |_, value| int::to_float(value).unwrap_or_else(|| Err(Error::wrong_type(value, "float or int")));
    &'a str => |cx, value| {
        let text = value.unpack::<Str<'a>>(cx)?;
        cx.charge_bytes(text.len())?;
        text.to_str().ok_or_else(|| Error::new("got a string that is not valid UTF-8"))
    };
    String => |cx, value| value.unpack(cx).map(|text: &str| text.to_owned());
    Range => |_, value| value.as_range().ok_or_else(|| Error::wrong_type(value, "range"));
    Handle => |cx, value| Ok(Handle::new(cx, value));
    Frozen => |_, value| Frozen::of(value).ok_or_else(|| Error::new(format!("got a {} that is not frozen", value.type_name())));
}

into_value! {
    Value<'a> => |_, value| Ok(value);
    () => |_, ()| Ok(Value::NONE);
    f64 => |cx, x| Value::float_in(cx, x);
    &str => |cx, text| Str::new(cx, text).map(Value::from);
    &String => |cx, text| cx.alloc(text.as_str());
    String => |cx, text| cx.alloc(text.as_str());
    Range => |cx, range| range.allocate(cx);
    NativeFunction => |cx, function| Builtin::new(cx, function).map(Value::from);
    &Frozen => |cx, frozen| Ok(frozen.get(cx));
    Frozen => |cx, frozen| Ok(frozen.get(cx));
    &Handle => |cx, handle| handle.get(cx);
}

impl<'a, T: HostType> FromValue<'a> for &'a T {
    #[inline]
    fn from_value(_: Context<'a>, value: Value<'a>) -> Result<Self> {
        value.downcast().ok_or_else(|| Error::wrong_type(value, T::wanted_name()))
    }
}

/// A host value with no slots.
impl<'a, T: HostType> IntoValue<'a> for T {
    fn into_value(self, cx: Context<'a>) -> Result<Value<'a>> {
        Host::new(cx, self, &[]).map(Value::from)
    }
}

/// `None`, or a `T`.
impl<'a, T: FromValue<'a>> FromValue<'a> for Option<T> {
    #[inline(always)]
    fn from_value(cx: Context<'a>, value: Value<'a>) -> Result<Self> {
        if value.is_none() { Ok(None) } else { T::from_value(cx, value).map(Some) }
    }
}

impl<'a, T: IntoValue<'a>> IntoValue<'a> for Option<T> {
    #[inline(always)]
    fn into_value(self, cx: Context<'a>) -> Result<Value<'a>> {
        self.map_or(Ok(Value::NONE), |value| value.into_value(cx))
    }
}

/// From a list or a tuple.
impl<'a, T: FromValue<'a>> FromValue<'a> for Vec<T> {
    fn from_value(cx: Context<'a>, value: Value<'a>) -> Result<Self> {
        let items = value.as_items().ok_or_else(|| Error::wrong_type(value, "list"))?;
        cx.charge(items.len())?;
        let mut converted = cx.vec_with_capacity(items.len())?;
        for (index, item) in items.iter().enumerate() {
            converted.push(item.unpack(cx).map_err(|error| error.context(format_args!("element {index}")))?);
        }
        Ok(converted)
    }
}

impl<'a> List<'a> {
    /// A list of Rust values.
    pub fn collect(cx: Context<'a>, items: impl IntoIterator<Item: IntoValue<'a>>) -> Result<Self> {
        let mut items = items.into_iter();
        let list = List::with_capacity(cx, items.size_hint().0)?;
        items.try_for_each(|item| cx.charge(1).and_then(|()| list.push(cx, item.into_value(cx)?))).map(|()| list)
    }
}

impl<'a> Dict<'a> {
    /// A dict of Rust keys and values.
    pub fn collect(
        cx: Context<'a>,
        entries: impl IntoIterator<Item = (impl IntoValue<'a>, impl IntoValue<'a>)>,
    ) -> Result<Self> {
        let entries = entries.into_iter();
        let dict = Dict::with_capacity(cx, entries.size_hint().0)?;
        for (key, value) in entries {
            dict.insert(cx, key.into_value(cx)?, value.into_value(cx)?)?;
        }
        Ok(dict)
    }

    fn convert<K: FromValue<'a>, V: FromValue<'a>, M: FromIterator<(K, V)>>(self, cx: Context<'a>) -> Result<M> {
        cx.charge(self.len())?;
        let entry = |(key, value): (Value<'a>, Value<'a>)| {
            let converted = key.unpack(cx).map_err(|error| error.context("key"))?;
            Ok((
                converted,
                value.unpack(cx).map_err(|error| error.context(format_args!("value of {}", brief(cx, key))))?,
            ))
        };
        self.entries().map(entry).collect()
    }
}

impl<'a, T: IntoValue<'a>> IntoValue<'a> for Vec<T> {
    fn into_value(self, cx: Context<'a>) -> Result<Value<'a>> {
        List::collect(cx, self).map(Value::from)
    }
}

impl<'a, T: IntoValue<'a>, const N: usize> IntoValue<'a> for [T; N] {
    fn into_value(self, cx: Context<'a>) -> Result<Value<'a>> {
        List::collect(cx, self).map(Value::from)
    }
}

impl<'a, K: FromValue<'a> + Ord, V: FromValue<'a>> FromValue<'a> for BTreeMap<K, V> {
    fn from_value(cx: Context<'a>, value: Value<'a>) -> Result<Self> {
        value.unpack::<Dict<'a>>(cx)?.convert(cx)
    }
}

impl<'a, K: FromValue<'a> + Hash + Eq, V: FromValue<'a>, S: BuildHasher + Default> FromValue<'a> for HashMap<K, V, S> {
    fn from_value(cx: Context<'a>, value: Value<'a>) -> Result<Self> {
        value.unpack::<Dict<'a>>(cx)?.convert(cx)
    }
}

/// A dict. There is no conversion from a `HashMap`, whose order would make scripts differ from run to run.
impl<'a, K: IntoValue<'a>, V: IntoValue<'a>> IntoValue<'a> for BTreeMap<K, V> {
    fn into_value(self, cx: Context<'a>) -> Result<Value<'a>> {
        Dict::collect(cx, self).map(Value::from)
    }
}

impl<'a> IntoArgs<'a> for () {
    #[inline]
    fn call(self, cx: Context<'a>, callee: Value<'a>) -> Result<Value<'a>> {
        cx.call(callee, &[])
    }
}

macro_rules! tuples {
    ($($len:literal: $($type:ident $index:tt),*;)*) => {$(
        impl<'a, $($type: IntoValue<'a>),*> IntoArgs<'a> for ($($type,)*) {
            #[inline]
            fn call(self, cx: Context<'a>, callee: Value<'a>) -> Result<Value<'a>> {
                cx.call(callee, &[$(self.$index.into_value(cx)?),*])
            }
        }

        impl<'a, $($type: IntoValue<'a>),*> IntoValue<'a> for ($($type,)*) {
            #[inline]
            fn into_value(self, cx: Context<'a>) -> Result<Value<'a>> {
                Tuple::new(cx, &[$(self.$index.into_value(cx)?),*]).map(Value::from)
            }
        }

        impl<'a, $($type: FromValue<'a>),*> FromValue<'a> for ($($type,)*) {
            fn from_value(cx: Context<'a>, value: Value<'a>) -> Result<Self> {
                let items = value.as_items().filter(|items| items.len() == $len);
                let items = items.ok_or_else(|| Error::wrong_type(value, concat!("a tuple of ", $len)))?;
                Ok(($(items[$index].unpack(cx).map_err(|error| error.context(concat!("element ", $index)))?,)*))
            }
        }
    )*};
}

tuples! {
    1: A 0;
    2: A 0, B 1;
    3: A 0, B 1, C 2;
    4: A 0, B 1, C 2, D 3;
    5: A 0, B 1, C 2, D 3, E 4;
    6: A 0, B 1, C 2, D 3, E 4, F 5;
}
