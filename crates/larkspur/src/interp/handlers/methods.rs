//! Shortcuts for the built-in methods that are called most, and that do less work than a call of a native function is.
//!
//! Each does what the method does in its commonest case, and counts the same steps. It first checks that the receiver
//! is of the usual kind for the method's name.

use crate::interp::call::MethodCall;
use crate::interp::machine::Store;
use crate::runtime::{Usual, Value};

/// An affix up to this long is compared without a call.
const SHORT_AFFIX: usize = 32;

/// `dict.get(key)` or `dict.get(key, default)`
#[inline(always)]
pub(crate) fn get(call: MethodCall<'_>, sort: Usual) -> Option<Store<'_>> {
    let (table, (&key, default)) = (call.receiver.as_dict()?.table(), call.arguments.split_first()?);
    let key = sort.key(key)?;
    call.by(
        #[inline(always)]
        || Some(table.try_get(key, sort)?.or(default.first().copied()).unwrap_or(Value::NONE)),
    )
}

/// `dict.setdefault(key, default)`
#[inline(always)]
pub(crate) fn set_default(call: MethodCall<'_>, sort: Usual) -> Option<Store<'_>> {
    let (table, &[key, default]) = (call.receiver.as_dict()?.table(), call.arguments.first_chunk()?);
    let key = sort.key(key)?;
    call.by(
        #[inline(always)]
        || table.try_insert(key, sort, default, false),
    )
}

/// `list.pop()`
#[inline(always)]
pub(crate) fn pop(call: MethodCall<'_>) -> Option<Store<'_>> {
    let list = call.receiver.as_list()?;
    call.by(|| list.try_pop())
}

/// `list.extend(other)`
#[inline(always)]
pub(crate) fn extend(call: MethodCall<'_>) -> Option<Store<'_>> {
    let (list, other) = (call.receiver.as_list()?, call.arguments.first()?.as_list()?);
    call.by(|| list.try_extend(other).map(|()| Value::NONE))
}

/// `string.startswith(affix)` or `string.endswith(affix)`
#[inline(always)]
pub(crate) fn has_affix(call: MethodCall<'_>, has: impl Fn(&[u8], &[u8]) -> bool) -> Option<Store<'_>> {
    let text = call.receiver.as_flat_string()?.padded();
    let affix = Some(call.arguments.first()?.as_flat_string()?.padded()).filter(|it| it.len() <= SHORT_AFFIX)?;
    call.by(
        #[inline(always)]
        || call.quick.try_step().map(|()| has(&text, &affix).into()),
    )
}

/// `string.isdigit()` and its kin, for one character of ASCII.
#[inline(always)]
pub(crate) fn test_byte(call: MethodCall<'_>) -> Option<Store<'_>> {
    let &[byte] = call.receiver.as_flat_string()?.padded().as_slice() else { return None };
    let &passes = call.site.methods.ascii_test.as_ref()?.get(usize::from(byte))?;
    call.by(|| Some(passes.into()))
}
