//! `dict`, and the methods of dicts.

use super::Given;
use super::sequences::list_of_pairs;
use crate::base::{Error, Result};
use crate::methods;
use crate::native::Kwargs;
use crate::ops::{arithmetic, index, iterate};
use crate::runtime::{Context, Dict, Methods, Value};

pub(super) fn methods() -> &'static Methods {
    methods! { "dict";
        fn clear(cx, this: Dict) { this.clear(cx) }
        fn get(cx, this: Dict, key: Value, /, default: Value = Value::NONE) { Ok(this.get(cx, key)?.unwrap_or(default)) }
        fn items(cx, this: Dict) {
            match this.table().pairs() {
                Some(pairs) => list_of_pairs(cx, pairs.len(), pairs.iter().copied()),
                None => list_of_pairs(cx, this.len(), this.table().live_entries().map(|(key, value)| [key.value, value])),
            }
        }
        fn keys(cx, this: Dict) { this.table().column::<0>(cx) }
        fn pop(cx, this: Dict, key: Value, /, default: Given<Value> = Given(None)) {
            this.remove(cx, key)?.or(default.0).ok_or_else(|| index::missing_key(cx, this, key))
        }
        fn popitem(cx, this: Dict) { this.table().remove_first(cx)?.ok_or_else(|| Error::new("the dict is empty")) }
        fn setdefault(cx, this: Dict, key: Value, /, default: Value = Value::NONE) { set_default(cx, this, key, default) }
        fn update(cx, this: Dict, pairs: Option<Value> = None, /, **kwargs) { update(cx, this, pairs, kwargs) }
        fn values(cx, this: Dict) { this.table().column::<1>(cx) }
    }
}

pub(super) fn new<'a>(cx: Context<'a>, pairs: Option<Value<'a>>, kwargs: Kwargs<'a>) -> Result<Dict<'a>> {
    let Some(pairs) = pairs else { return kwargs.to_dict(cx) };
    let (dict, rest) = match pairs.as_dict() {
        Some(original) => (original.copy(cx, kwargs.len())?, None),
        None => (Dict::with_capacity(cx, pairs.as_items().map_or(0, |items| items.len()) + kwargs.len())?, Some(pairs)),
    };
    update(cx, dict, rest, kwargs).map(|()| dict)
}

#[inline(always)]
fn set_default<'a>(cx: Context<'a>, dict: Dict<'a>, key: Value<'a>, default: Value<'a>) -> Result<Value<'a>> {
    let (table, key) = (dict.table(), cx.key(key)?);
    table.check_mutable(cx, "insert into")?;
    table.get(cx, key)?.map_or_else(|| table.insert_new(cx, key, default).map(|()| default), Ok)
}

fn update<'a>(cx: Context<'a>, dict: Dict<'a>, pairs: Option<Value<'a>>, kwargs: Kwargs<'a>) -> Result<()> {
    dict.table().check_mutable(cx, "insert into")?;
    if let Some(other) = pairs.and_then(Value::as_dict) {
        arithmetic::merge(cx, dict, other)?;
    } else if let Some(pairs) = pairs {
        for (number, pair) in cx.iterate(pairs)?.enumerate() {
            let [key, value] =
                iterate::unpack_pair(cx, pair?).map_err(|error| error.context(format_args!("element {number}")))?;
            dict.insert(cx, key, value)?;
        }
    }
    kwargs.iter().try_for_each(|(name, value)| dict.table().insert(cx, name.into(), value).map(drop))
}
