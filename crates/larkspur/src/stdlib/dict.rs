//! `dict`, and the methods of dicts.

use super::parameters::Given;
use super::sequences::list_of_pairs;
use crate::base::{Error, Result};
use crate::methods;
use crate::native::Kwargs;
use crate::ops::{iterate, keyed};
use crate::runtime::{BYTES_PER_STEP, Context, Dict, List, Methods, SHORT_SEQUENCE, Value};

pub(super) fn methods() -> &'static Methods {
    methods! { "dict";
        fn clear(cx, this: Dict) { this.clear(cx) }
        fn get(cx, this: Dict, key: Value, /, default: Value = Value::NONE) { Ok(this.get(cx, key)?.unwrap_or(default)) }
        fn items(cx, this: Dict) {
            let dense = this.table().with_pairs(|pairs| list_of_pairs(cx, pairs.len(), pairs.iter().copied()));
            dense.unwrap_or_else(|| list_of_pairs(cx, this.len(), this.entries().map(|(key, value)| [key, value])))
        }
        fn keys(cx, this: Dict) { keys(cx, this) }
        fn pop(cx, this: Dict, key: Value, /, default: Given<Value> = Given(None)) {
            this.remove(cx, key)?.or(default.0).ok_or_else(|| this.missing_key(cx, key))
        }
        fn popitem(cx, this: Dict) { this.table().remove_first(cx)?.ok_or_else(|| Error::new("the dict is empty")) }
        fn setdefault(cx, this: Dict, key: Value, /, default: Value = Value::NONE) { set_default(cx, this, key, default) }
        fn update(cx, this: Dict, pairs: Option<Value> = None, /, **kwargs) { update(cx, this, pairs, kwargs) }
        fn values(cx, this: Dict) { this.table().column::<1>(cx) }
    }
}

pub(super) fn new<'a>(cx: Context<'a>, pairs: Option<Value<'a>>, kwargs: Kwargs<'a>) -> Result<Dict<'a>> {
    let Some(pairs) = pairs else { return kwargs.to_dict(cx) };
    if let Some(original) = keyed::as_mapping(cx, pairs)? {
        let dict = original.copy(cx, kwargs.len())?;
        return kwargs
            .iter()
            .try_for_each(|(name, value)| dict.table().insert(cx, name.into(), value).map(drop))
            .map(|()| dict);
    }
    let dict = Dict::with_capacity(cx, pairs.as_items().map_or(0, |items| items.len()) + kwargs.len())?;
    update(cx, dict, Some(pairs), kwargs).map(|()| dict)
}

/// `dict.keys()`. For `item in dict.keys()`, one lookup and a list of at most the item stand in for copying
/// and searching, whose steps are still counted.
#[inline(always)]
fn keys<'a>(cx: Context<'a>, dict: Dict<'a>) -> Result<List<'a>> {
    let (table, len) = (dict.table(), dict.len());
    // Comparing any other item with a key may count steps of its own.
    let is_simple =
        |item: &Value<'a>| item.as_doubled().is_some() || item.as_string().is_some_and(|it| it.len() < BYTES_PER_STEP);
    // Searching a short list counts no steps. With no removed entry, a key's number gives its place in the list.
    let is_long_and_dense = || len > SHORT_SEQUENCE && table.with_pairs(|_| ()).is_some();
    let Some(item) = cx.item_sought_in_result().filter(|item| is_simple(item) && is_long_and_dense()) else {
        return table.column::<0>(cx);
    };
    let found = table.find(cx, cx.key(item)?)?.map(|(number, _)| number - table.first());
    // The steps of copying the keys, and then of searching them.
    cx.in_batches(len, |_| {})?;
    cx.charge(found.unwrap_or(len))?;
    List::new(cx, found.map(|_| item).as_slice())
}

#[inline(always)]
fn set_default<'a>(cx: Context<'a>, dict: Dict<'a>, key: Value<'a>, default: Value<'a>) -> Result<Value<'a>> {
    let (table, key) = (dict.table(), cx.key(key)?);
    table.check_mutable(cx, "insert into")?;
    table.get(cx, key)?.map_or_else(|| table.insert_new(cx, key, default).map(|()| default), Ok)
}

/// `dict.update(pairs, **kwargs)`. If it fails, the dict is as it was.
fn update<'a>(cx: Context<'a>, dict: Dict<'a>, pairs: Option<Value<'a>>, kwargs: Kwargs<'a>) -> Result<()> {
    dict.table().check_mutable(cx, "insert into")?;
    let named = kwargs.iter().map(|(name, value)| Ok((name.into(), value)));
    let Some(pairs) = pairs else { return dict.table().insert_all(cx, named) };
    match keyed::as_mapping(cx, pairs)? {
        Some(other) if kwargs.is_empty() => dict.merge(cx, other),
        Some(_) => dict.merge(cx, new(cx, Some(pairs), kwargs)?),
        None => {
            let entry = |(number, pair): (usize, Result<Value<'a>>)| {
                let [key, value] =
                    iterate::unpack_pair(cx, pair?).map_err(|error| error.context(format_args!("element {number}")))?;
                Ok((cx.key(key)?, value))
            };
            dict.table().insert_all(cx, cx.iterate(pairs)?.enumerate().map(entry).chain(named))
        }
    }
}
