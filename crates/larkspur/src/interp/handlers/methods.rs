//! Shortcuts for some built-in methods. They are called often, and do so little that a native function's call would
//! cost more than the work.
//!
//! The linker has already matched the method's name and the number of arguments. A shortcut checks the receiver's kind,
//! and then does what the method does in its commonest case, with the same steps. Otherwise it gives `None`, having
//! changed nothing, and the method itself is called.

use crate::interp::call::MethodCall;
use crate::interp::machine::Store;
use crate::runtime::{IfPresent, KeyClass, Value};

/// An affix up to this long is compared without a call. The methods count one step for it, and more from 64 bytes on.
const SHORT_AFFIX: usize = 32;

/// `dict.get(key)` or `dict.get(key, default)`
#[inline(always)]
pub(crate) fn get(call: MethodCall<'_>, class: KeyClass) -> Option<Store<'_>> {
    let (table, (&key, default)) = (call.receiver.as_dict()?.table(), call.arguments.split_first()?);
    let key = class.key(key)?;
    call.in_frame(
        #[inline(always)]
        || Some(table.try_get(key, class)?.or(default.first().copied()).unwrap_or(Value::NONE)),
    )
}

/// `dict.setdefault(key, default)`
#[inline(always)]
pub(crate) fn set_default(call: MethodCall<'_>, class: KeyClass) -> Option<Store<'_>> {
    let (table, &[key, default]) = (call.receiver.as_dict()?.table(), call.arguments.first_chunk()?);
    let key = class.key(key)?;
    call.in_frame(
        #[inline(always)]
        || table.try_insert(key, class, default, IfPresent::Keep),
    )
}

/// `list.pop()`
#[inline(always)]
pub(crate) fn pop(call: MethodCall<'_>) -> Option<Store<'_>> {
    let list = call.receiver.as_list()?;
    call.in_frame(|| list.try_pop())
}

/// `list.extend(other)`
#[inline(always)]
pub(crate) fn extend(call: MethodCall<'_>) -> Option<Store<'_>> {
    let (list, other) = (call.receiver.as_list()?, call.arguments.first()?.as_list()?);
    call.in_frame(|| list.try_extend(other).map(|()| Value::NONE))
}

/// `string.startswith(affix)` or `string.endswith(affix)`
#[inline(always)]
pub(crate) fn has_affix(call: MethodCall<'_>, has: impl Fn(&[u8], &[u8]) -> bool) -> Option<Store<'_>> {
    let text = call.receiver.as_flat_string()?.padded();
    let affix = Some(call.arguments.first()?.as_flat_string()?.padded()).filter(|it| it.len() <= SHORT_AFFIX)?;
    call.in_frame(
        #[inline(always)]
        || call.quick.try_steps(1).map(|()| has(&text, &affix).into()),
    )
}

/// `string.isdigit()` and its kin, for one character of ASCII.
#[inline(always)]
pub(crate) fn test_byte(call: MethodCall<'_>) -> Option<Store<'_>> {
    let &[byte] = call.receiver.as_flat_string()?.padded().as_slice() else { return None };
    let &passes = call.site.methods.ascii_test.as_ref()?.get(usize::from(byte))?;
    call.in_frame(|| Some(passes.into()))
}
