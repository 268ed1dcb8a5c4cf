//! Makes plain arguments of the `*` and `**` arguments of a call.

use smallvec::SmallVec;

use super::bind;
use crate::base::{Error, Result};
use crate::runtime::{Arguments, Context, Dict, Key, Keywords, Str, Value};

/// Up to this many arguments are spread without counting steps.
pub(super) const FEW: usize = 16;

#[cold]
pub(super) fn not_a_dict(value: Value<'_>) -> Error {
    Error::new(format!("the argument after ** must be a dict, not {}", value.type_name()))
}

/// Calls `call` with `arguments`, and with the elements of `star` as further positional ones.
#[inline(never)]
pub(super) fn with_positional<'a>(
    cx: Context<'a>,
    arguments: Arguments<'_, 'a>,
    star: Value<'a>,
    call: impl FnOnce(Arguments<'_, 'a>) -> Result<Value<'a>>,
) -> Result<Value<'a>> {
    if let Some(tuple) = star.as_tuple().filter(|tuple| arguments.positional.is_empty() && tuple.items().len() <= FEW) {
        return call(Arguments { positional: tuple.items(), ..arguments });
    }
    let not_iterable = || Error::new(format!("the argument after * must be iterable, not {}", star.type_name()));
    let items = cx.to_items(star).map_err(|error| if cx.is_iterable(star) { error } else { not_iterable() })?;
    let (mut spread, len) = (SmallVec::<[Value<'a>; FEW]>::new(), arguments.positional.len() + items.len());
    let _reserved;
    if len > spread.capacity() {
        cx.charge_bytes(len * size_of::<Value<'a>>())?;
        spread = cx.vec_with_capacity(len)?.into();
        _reserved = cx.reserve(len * size_of::<Value<'a>>())?;
    }
    // A copy, since the callee may change the list that was spread.
    arguments.positional.iter().for_each(|&value| spread.push(value));
    items.into_iter().for_each(|value| spread.push(value));
    call(Arguments { positional: &spread, ..arguments })
}

/// Calls `call` with `arguments`, and with the entries of `more` as further keyword arguments.
#[inline(never)]
pub(super) fn with_keywords<'a, R>(
    cx: Context<'a>,
    arguments: Arguments<'_, 'a>,
    more: Dict<'a>,
    call: impl FnOnce(Arguments<'_, 'a>) -> Result<R>,
) -> Result<R> {
    let count = arguments.keyword_names().len() + more.len();
    cx.charge(more.len())?;
    let _reserved = cx.reserve(count * size_of::<(Str<'a>, Value<'a>)>())?;
    let (mut names, mut values) =
        (SmallVec::<[_; 16]>::with_capacity(count), SmallVec::<[_; 16]>::with_capacity(count));
    arguments.keyword_names().iter().try_for_each(|&name| bind::refuse_if_also_in(Some(more), Key::from(name)))?;
    names.extend_from_slice(arguments.keyword_names());
    values.extend_from_slice(arguments.keyword_values());
    for (key, value) in more.table().iter() {
        names.push(bind::keyword_name(key)?);
        values.push(value);
    }
    call(Arguments { keywords: Some(&Keywords { names: &names, values: &values, site: None }), ..arguments })
}
