//! Calls and returns, and the built-ins that have instructions of their own.

use crate::base::Result;
use crate::interp::call::{CallAny, CallNative, CallNativeAtSite, Enter, Return, Window, call_intrinsic};
use crate::interp::machine::{Quick, Register, Store};
use crate::ops::attr;
use crate::runtime::{Arguments, AttrSite, CallSite, Context, NativeFunction, Value};

/// Calls `callee` if it is a native function. It may be a method that `LoadMethod` has selected.
#[inline(always)]
pub(crate) fn builtin<'a>(
    quick: Quick<'a>,
    callee: Value<'a>,
    window: Window<'a>,
    dst: Register<'a>,
) -> Option<CallNative<'a>> {
    let (native, arguments) = (callee.as_builtin()?.native(), window.arguments());
    quick.call_native(
        native,
        arguments.with_receiver(if native.is_method() { arguments.receiver } else { Value::NONE }),
        dst,
    )
}

/// Calls `callee` if it is a native function, which is known not to be a method.
#[inline(always)]
pub(crate) fn plain_builtin<'a>(
    quick: Quick<'a>,
    callee: Value<'a>,
    positional: &'a [Value<'a>],
    dst: Register<'a>,
) -> Option<CallNative<'a>> {
    quick.call_native(callee.as_builtin()?.native(), Arguments::of(positional), dst)
}

/// Calls the callee of a `site` without `*` or `**`, if it is a native function or a host's value.
#[inline(always)]
pub(crate) fn builtin_at_site<'a>(
    site: &'a CallSite<'a>,
    window: Window<'a>,
    dst: Register<'a>,
) -> Option<CallNativeAtSite<'a>> {
    let callee = window.callee(site);
    let native =
        callee.as_builtin().map(|builtin| Some(builtin.native())).or_else(|| callee.as_host().map(|_| None))?;
    (!site.names.is_empty()).then_some(CallNativeAtSite(native, site, window, dst))
}

/// Calls a method of a built-in type.
#[inline(always)]
pub(crate) fn builtin_method<'a>(
    quick: Quick<'a>,
    site: &AttrSite<'a>,
    object: Register<'a>,
    positional: &'a [Value<'a>],
    dst: Register<'a>,
) -> Option<CallNative<'a>> {
    quick.call_native(site.method_of(object.get())?, Arguments::of(positional).with_receiver(object.get()), dst)
}

/// Calls a Starlark function that is a field of `object`.
#[inline(always)]
pub(crate) fn function_in_field<'a>(
    quick: Quick<'a>,
    site: &AttrSite<'a>,
    object: Register<'a>,
    positional: &'a [Value<'a>],
    dst: Register<'a>,
) -> Option<Enter<'a>> {
    quick.enter_with_copies(attr::quick_field(site, object.get())?.as_function()?, positional, dst)
}

/// Calls a native function that is a field of `object`.
#[inline(always)]
pub(crate) fn builtin_in_field<'a>(
    quick: Quick<'a>,
    site: &AttrSite<'a>,
    object: Register<'a>,
    positional: &'a [Value<'a>],
    dst: Register<'a>,
) -> Option<CallNative<'a>> {
    plain_builtin(quick, attr::quick_field(site, object.get())?, positional, dst)
}

#[inline(always)]
pub(crate) fn any_method<'a>(
    cx: Context<'a>,
    site: &AttrSite<'a>,
    object: Register<'a>,
    positional: &'a [Value<'a>],
    dst: Register<'a>,
) -> Result<CallAny<'a>> {
    let callee = attr::method_at(cx, site, object.get())?;
    Ok(CallAny { callee, arguments: Arguments::of(positional).with_receiver(object.get()), dst })
}

#[inline(always)]
pub(crate) fn quick_load_method<'a>(
    [callee, receiver]: [Register<'a>; 2],
    object: Register<'a>,
    site: &AttrSite<'a>,
) -> Option<Store<'a, 2>> {
    let found = site.method_value_of(object.get()).or_else(|| attr::quick_field(site, object.get()))?;
    Some(Store([(receiver, object.get()), (callee, found)]))
}

#[inline(always)]
pub(crate) fn load_method<'a>(
    cx: Context<'a>,
    [callee, receiver]: [Register<'a>; 2],
    object: Register<'a>,
    site: &AttrSite<'a>,
) -> Result<Store<'a, 2>> {
    Ok(Store([(receiver, object.get()), (callee, attr::method_at(cx, site, object.get())?)]))
}

#[inline(always)]
pub(crate) fn return_untraced<'a>(quick: Quick<'a>, value: Value<'a>) -> Option<Return<'a>> {
    quick.untraced().map(|()| Return(value))
}

#[inline(always)]
pub(crate) fn return_traced<'a>(cx: Context<'a>, value: Value<'a>) -> Result<Return<'a>> {
    cx.vm().trace_exit();
    Ok(Return(value))
}

/// Stores a built-in's result, if that is known and its call need not be seen.
#[inline(always)]
pub(crate) fn in_line<'a>(quick: Quick<'a>, dst: Register<'a>, result: Option<Value<'a>>) -> Option<Store<'a>> {
    quick.untraced().and(result).map(|result| dst.store(result))
}

/// `min(lhs, rhs)` or `max(lhs, rhs)`, given whether `rhs` is the one. Either is as likely, so there is no branch.
#[inline(always)]
pub(crate) fn pick<'a>(is_rhs: Option<bool>, lhs: Register<'a>, rhs: Register<'a>) -> Option<Value<'a>> {
    Some(std::hint::select_unpredictable(is_rhs?, rhs.get(), lhs.get()))
}

/// Calls the built-in that an instruction stands for, in a frame of its own.
#[inline(always)]
pub(crate) fn intrinsic<'a>(
    cx: Context<'a>,
    builtin: &NativeFunction,
    dst: Register<'a>,
    positional: &[Value<'a>],
) -> Result<Store<'a>> {
    Ok(dst.store(call_intrinsic(cx, builtin, positional)?))
}

/// Calls a built-in of two arguments. They are put together here, or a wrapper's last call could not be a jump.
#[inline(never)]
pub(crate) fn intrinsic_of_two<'a>(
    cx: Context<'a>,
    builtin: &NativeFunction,
    lhs: Value<'a>,
    rhs: Value<'a>,
) -> Result<Value<'a>> {
    call_intrinsic(cx, builtin, &[lhs, rhs])
}

/// `receiver.append(src)`, for a list that has room.
#[inline(always)]
pub(crate) fn append_with_room<'a>(
    quick: Quick<'a>,
    dst: Register<'a>,
    receiver: Register<'a>,
    src: Register<'a>,
) -> Option<Store<'a>> {
    quick.untraced()?;
    receiver.get().as_list()?.try_push(src.get()).map(|()| dst.store(Value::NONE))
}
