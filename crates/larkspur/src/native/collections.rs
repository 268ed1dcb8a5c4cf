//! Conversions between Rust's collections and tuples, and Starlark's.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::hash::{BuildHasher, Hash};

use super::convert::{ANY, FromValue, IntoValue};
use crate::base::{Error, Result};
use crate::runtime::{Context, Dict, List, Set, Str, Struct, Tuple, Value};
use crate::text::brief;

/// A tuple of positional arguments.
pub trait IntoArgs<'a> {
    /// Calls `callee` with them.
    fn call(self, cx: Context<'a>, callee: Value<'a>) -> Result<Value<'a>>;
}

impl<'a> List<'a> {
    /// A list of Rust values.
    pub fn collect(cx: Context<'a>, items: impl IntoIterator<Item: IntoValue<'a>>) -> Result<Self> {
        let mut items = items.into_iter();
        let list = List::with_capacity(cx, items.size_hint().0)?;
        items.try_for_each(|item| cx.charge(1).and_then(|()| list.push(cx, item.into_value(cx)?))).map(|()| list)
    }
}

impl<'a> Set<'a> {
    /// A set of Rust values.
    pub fn collect(cx: Context<'a>, elements: impl IntoIterator<Item: IntoValue<'a>>) -> Result<Self> {
        let elements = elements.into_iter();
        let set = Set::with_capacity(cx, elements.size_hint().0)?;
        for element in elements {
            cx.charge(1)?;
            set.insert(cx, element.into_value(cx)?)?;
        }
        Ok(set)
    }
}

impl<'a> Struct<'a> {
    /// A struct of Rust values, whose names must all differ.
    pub fn collect(
        cx: Context<'a>,
        fields: impl IntoIterator<Item = (impl AsRef<[u8]>, impl IntoValue<'a>)>,
    ) -> Result<Self> {
        let fields = fields.into_iter().map(|(name, value)| Ok((Str::new(cx, name)?, value.into_value(cx)?)));
        Struct::new(cx, fields.collect::<Result<Vec<_>>>()?)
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

/// The annotation `container[parameters]`, without brackets that would say nothing.
fn generic(container: &str, parameters: &[String]) -> String {
    match parameters.iter().all(|parameter| parameter == ANY) {
        true => container.into(),
        false => format!("{container}[{}]", parameters.join(", ")),
    }
}

fn convert_elements<'a, T: FromValue<'a>>(
    cx: Context<'a>,
    elements: impl ExactSizeIterator<Item = Value<'a>>,
) -> Result<Vec<T>> {
    cx.charge(elements.len())?;
    let mut converted = cx.vec_with_capacity(elements.len())?;
    for (index, element) in elements.enumerate() {
        converted.push(element.unpack(cx).map_err(|error| error.context(format_args!("element {index}")))?);
    }
    Ok(converted)
}

/// From a list or a tuple.
impl<'a, T: FromValue<'a>> FromValue<'a> for Vec<T> {
    fn from_value(cx: Context<'a>, value: Value<'a>) -> Result<Self> {
        let items = value.as_items().ok_or_else(|| Error::wrong_type(value, "list"))?;
        convert_elements(cx, items.iter().copied())
    }

    #[inline]
    fn may_accept(value: Value<'a>) -> bool {
        value.as_items().is_some()
    }

    fn annotation() -> String {
        generic("list", &[T::annotation()])
    }
}

/// From a tuple, or from a copy of a list, since a callback could change the list.
impl<'a> FromValue<'a> for &'a [Value<'a>] {
    fn from_value(cx: Context<'a>, value: Value<'a>) -> Result<Self> {
        if let Some(tuple) = value.as_tuple() {
            return Ok(tuple.items());
        }
        let items = value.as_items().ok_or_else(|| Error::wrong_type(value, "list"))?;
        Tuple::new(cx, &items).map(Tuple::items)
    }

    #[inline]
    fn may_accept(value: Value<'a>) -> bool {
        value.as_items().is_some()
    }

    fn annotation() -> String {
        "list".into()
    }
}

macro_rules! sets_from_value {
    ($([$($generics:tt)*] $type:ty;)*) => {$(
        /// From a set, a list or a tuple.
        impl<'a, $($generics)*> FromValue<'a> for $type {
            fn from_value(cx: Context<'a>, value: Value<'a>) -> Result<Self> {
                let elements: Vec<T> = match value.as_set() {
                    Some(set) => convert_elements(cx, set.elements())?,
                    None if Self::may_accept(value) => value.unpack(cx)?,
                    None => return Err(Error::wrong_type(value, "set or list")),
                };
                Ok(elements.into_iter().collect())
            }

            #[inline]
            fn may_accept(value: Value<'a>) -> bool {
                value.as_set().is_some() || value.as_items().is_some()
            }

            fn annotation() -> String {
                generic("set", &[T::annotation()])
            }
        }
    )*};
}

sets_from_value! {
    [T: FromValue<'a> + Ord] BTreeSet<T>;
    [T: FromValue<'a> + Hash + Eq, S: BuildHasher + Default] HashSet<T, S>;
}

macro_rules! maps_from_value {
    ($([$($generics:tt)*] $type:ty;)*) => {$(
        impl<'a, V: FromValue<'a>, $($generics)*> FromValue<'a> for $type {
            fn from_value(cx: Context<'a>, value: Value<'a>) -> Result<Self> {
                value.unpack::<Dict<'a>>(cx)?.convert(cx)
            }

            #[inline]
            fn may_accept(value: Value<'a>) -> bool {
                value.as_dict().is_some()
            }

            fn annotation() -> String {
                generic("dict", &[K::annotation(), V::annotation()])
            }
        }
    )*};
}

maps_from_value! {
    [K: FromValue<'a> + Ord] BTreeMap<K, V>;
    [K: FromValue<'a> + Hash + Eq, S: BuildHasher + Default] HashMap<K, V, S>;
}

/// Each row is a Rust type, its annotation's name and parameters, and the conversion.
macro_rules! into_collection {
    ($([$($generics:tt)*] $type:ty as $name:literal [$($parameter:ident),*] => |$cx:ident, $this:ident| $body:expr;)*) => {$(
        impl<'a, $($parameter: IntoValue<'a>,)* $($generics)*> IntoValue<'a> for $type {
            fn into_value(self, $cx: Context<'a>) -> Result<Value<'a>> {
                let $this = self;
                $body.map(Value::from)
            }

            fn annotation() -> String {
                generic($name, &[$($parameter::annotation()),*])
            }
        }
    )*};
}

// There is no conversion from a `HashMap` or a `HashSet`, whose order would make scripts differ from run to run.
into_collection! {
    [] Vec<T> as "list"[T] => |cx, items| List::collect(cx, items);
    [const N: usize] [T; N] as "list"[T] => |cx, items| List::collect(cx, items);
    [] BTreeSet<T> as "set"[T] => |cx, elements| Set::collect(cx, elements);
    [] BTreeMap<K, V> as "dict"[K, V] => |cx, entries| Dict::collect(cx, entries);
}

/// A list.
impl<'a, T: IntoValue<'a> + Clone> IntoValue<'a> for &[T] {
    fn into_value(self, cx: Context<'a>) -> Result<Value<'a>> {
        List::collect(cx, self.iter().cloned()).map(Value::from)
    }

    fn annotation() -> String {
        generic("list", &[T::annotation()])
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

            fn annotation() -> String {
                generic("tuple", &[$($type::annotation()),*])
            }
        }

        impl<'a, $($type: FromValue<'a>),*> FromValue<'a> for ($($type,)*) {
            fn from_value(cx: Context<'a>, value: Value<'a>) -> Result<Self> {
                let items = value.as_items().filter(|items| items.len() == $len);
                let items = items.ok_or_else(|| Error::wrong_type(value, concat!("a tuple of ", $len)))?;
                Ok(($(items[$index].unpack(cx).map_err(|error| error.context(concat!("element ", $index)))?,)*))
            }

            #[inline]
            fn may_accept(value: Value<'a>) -> bool {
                value.as_items().is_some_and(|items| items.len() == $len)
            }

            fn annotation() -> String {
                generic("tuple", &[$($type::annotation()),*])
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
