//! Calls of Starlark functions and native ones, in every form that the handlers do not make in line.
//!
//! A call that fails leaves its frames on the stack, for `entry` to read the backtrace from.

use std::cell::Cell;
use std::ptr;

use larkspur_compile::{Intrinsic, Reg};
use smallvec::SmallVec;

use super::bind::{bind, keyword_name};
use super::code::CallSite;
use super::{Code, FrameRecord, Keywords, Routine, Vm};
use crate::base::{Error, Result};
use crate::runtime::{Args, Context, Dict, Function, NativeFunction, Value, Word};
use crate::stdlib;

type Scratch<'a> = SmallVec<[Value<'a>; 16]>;

/// What a call from bytecode returns if it has pushed a Starlark function's frame, which is yet to run.
pub(crate) const ENTERED: Word = Value::UNBOUND;

impl Vm {
    #[cold]
    #[inline(never)]
    pub(crate) fn trace(&self, entering: bool) {
        // SAFETY: the top frame is on the stack.
        let routine = unsafe { (*self.stack.top()).routine() };
        if let (Some(tracer), Some(routine)) = (&mut *self.tracer.borrow_mut(), routine) {
            crate::base::contain(|| if entering { tracer.enter(&routine.info) } else { tracer.leave(&routine.info) });
        }
    }

    /// # Safety
    /// There is a frame, and nothing uses it again.
    #[inline(always)]
    pub(crate) unsafe fn pop_frame(&self) {
        if self.traced.get() {
            self.trace(false);
        }
        self.stack.set_top(self.stack.top().wrapping_sub(1));
    }

    /// Puts the name of the native function that has failed before its error.
    #[cold]
    #[inline(never)]
    pub(crate) fn in_top_frame(&self, error: Error) -> Error {
        // SAFETY: the top frame is on the stack.
        match unsafe { (*self.stack.top()).routine() } {
            Some(routine) => error.context(routine.info.name()),
            None => error,
        }
    }

    /// Runs `body` in a frame for `routine`, and puts the routine's name before an error.
    #[inline(always)]
    fn in_native_frame<'a>(&self, routine: &Routine, body: impl FnOnce() -> Result<Value<'a>>) -> Result<Value<'a>> {
        // SAFETY: a call from Rust has made room, and bytecode always has it. An error's frame is
        // popped before anything is collected, so the routine outlives the frame.
        unsafe { self.stack.push_native(self.stack.top(), routine) };
        if self.traced.get() {
            self.trace(true);
        }
        let value = body().map_err(|error| self.in_top_frame(error))?;
        // SAFETY: `body` has left the stack as it found it.
        unsafe { self.pop_frame() };
        Ok(value)
    }
}

/// Calls a native function. The receiver in `args` is passed on only to a method.
#[inline(always)]
pub(crate) fn call_native<'a>(cx: Context<'a>, native: &NativeFunction, args: Args<'a>) -> Result<Value<'a>> {
    cx.vm().in_native_frame(&native.activity.0, || native.body.call(cx, native.own(args)))
}

/// Calls anything but a Starlark function.
#[inline(always)]
pub(crate) fn call_other<'a>(cx: Context<'a>, callee: Value<'a>, args: Args<'a>) -> Result<Value<'a>> {
    if let Some(builtin) = callee.as_builtin() {
        call_native(cx, builtin.native(), args)
    } else {
        call_uncommon(cx, callee, args)
    }
}

#[inline(never)]
fn call_uncommon<'a>(cx: Context<'a>, callee: Value<'a>, args: Args<'a>) -> Result<Value<'a>> {
    if let Some(bound) = callee.as_bound_method() {
        return call_native(cx, bound.method().native(), args.with_receiver(bound.receiver()));
    }
    let host = callee.as_host().ok_or_else(|| Error::not_callable(callee))?;
    let call = || host.data().call(cx, host, args.with_receiver(Value::NONE));
    match host.data().frame() {
        Some(activity) => cx.vm().in_native_frame(&activity.0, call),
        None => call(),
    }
}

/// Calls the built-in that an instruction could not do in line.
#[inline(never)]
pub(crate) fn call_intrinsic<'a>(cx: Context<'a>, intrinsic: Intrinsic, args: &[Value<'a>]) -> Result<Value<'a>> {
    // SAFETY: the slice outlives the call.
    call_native(cx, stdlib::intrinsic(intrinsic), unsafe {
        Args::from_raw(args.as_ptr(), args.len(), Keywords::none())
    })
}

#[inline(never)]
pub(crate) fn call_with_two<'a>(
    cx: Context<'a>,
    intrinsic: Intrinsic,
    first: Value<'a>,
    second: Value<'a>,
) -> Result<Value<'a>> {
    call_intrinsic(cx, intrinsic, &[first, second])
}

/// Calls `call` with `args`, and with the entries of `more` as further keyword arguments.
#[inline(always)]
pub(crate) fn with_keywords<'a, R>(
    cx: Context<'a>,
    args: Args<'a>,
    more: Option<Dict<'a>>,
    call: impl FnOnce(Args<'a>) -> Result<R>,
) -> Result<R> {
    let Some(more) = more.filter(|more| !more.is_empty()) else { return call(args) };
    cx.charge(more.len())?;
    let (value_count, name_count) = (args.all().len() + more.len(), args.keywords().len() + more.len());
    let (mut few, mut many, _reserved) = ([Value::ZERO; 32], Vec::new(), cx.reserve((value_count + name_count) * 8)?);
    let room = few.get_mut(..value_count + name_count).unwrap_or_else(|| {
        many = vec![Value::ZERO; value_count + name_count];
        &mut many
    });
    let (values, names) = room.split_at_mut(value_count);
    values[..args.all().len()].copy_from_slice(args.all());
    for (place, (name, _)) in names.iter_mut().zip(args.keywords()) {
        if more.table().has_string(name.into()) {
            return Err(Error::repeated_argument(name));
        }
        *place = name.into();
    }
    let places = names[args.keywords().len()..].iter_mut().zip(&mut values[args.all().len()..]);
    for ((name, place), (key, value)) in places.zip(more.table().live_entries()) {
        (*name, *place) = (keyword_name(key.value)?.into(), value);
    }
    // SAFETY: the names are different strings, one for each value after the positional ones, and
    // all three outlive the call.
    unsafe {
        let keywords = Keywords::of(names);
        call(
            Args::from_raw(values.as_ptr(), args.positional().len(), &raw const keywords)
                .with_receiver(args.receiver()),
        )
    }
}

/// Binds the arguments in the registers from number `first`, and pushes the function's frame.
///
/// # Safety
/// No register from `first - 1` on is in use, not even by `args`.
#[inline(always)]
pub(crate) unsafe fn enter<'a>(
    cx: Context<'a>,
    function: Function<'a>,
    args: Args<'a>,
    more: Option<Dict<'a>>,
    first: usize,
    result: usize,
) -> Result<()> {
    let (vm, code) = (cx.vm(), function.code());
    // SAFETY: the frames are on the stack, and the registers are within the room that is made.
    unsafe {
        let is_this_code = |frame: &FrameRecord| frame.routine().is_some_and(|routine| ptr::eq(routine, &code.routine));
        if !code.may_recurse && FrameRecord::records(vm.stack.top()).any(is_this_code) {
            return Err(recursion(code));
        }
        vm.stack.ensure_room(cx.heap(), first + code.frame_size)?;
        let registers = vm.stack.register(first);
        let slots = std::slice::from_raw_parts(registers.cast::<Cell<Value<'a>>>(), code.parameter_count);
        code.unbind_locals(registers);
        bind(cx, function, args, more, slots)?;
        registers.sub(1).write(Value::from(function).rebrand());
        vm.stack.push(vm.stack.top(), code, registers, result);
    }
    if vm.traced.get() {
        vm.trace(true);
    }
    Ok(())
}

#[cold]
fn recursion(code: &Code) -> Error {
    Error::new(format!("function {} called recursively", code.routine.info.name()))
        .with_help("this dialect does not allow recursion")
}

/// Makes any call from bytecode, and returns its result or [`ENTERED`].
///
/// # Safety
/// No register from number `free` on is in use.
#[inline(always)]
unsafe fn call_any<'a>(
    cx: Context<'a>,
    callee: Value<'a>,
    args: Args<'a>,
    more: Option<Dict<'a>>,
    free: usize,
    dst: Reg,
) -> Result<Value<'a>> {
    match callee.as_function() {
        // SAFETY: as the caller promises.
        Some(function) => unsafe {
            enter(cx, function, args, more, free + 1, dst.0 as usize).map(|()| ENTERED.rebrand())
        },
        None => with_keywords(cx, args, more, |args| call_other(cx, callee, args)),
    }
}

/// A call with `count` positional arguments at `values`, which the interpreter could not make in line.
///
/// # Safety
/// The arguments are in the top frame, after their receiver's slot, and nothing after them is in use.
#[inline(never)]
pub(crate) unsafe fn call_positional<'a>(
    cx: Context<'a>,
    callee: Value<'a>,
    values: *mut Word,
    count: usize,
    dst: Reg,
) -> Result<Value<'a>> {
    let free = cx.vm().stack.number_of(values) + count;
    // SAFETY: as the caller promises.
    unsafe { call_any(cx, callee, Args::in_registers(values, count, Keywords::none()), None, free, dst) }
}

/// A call with positional arguments that may be anywhere in the top frame.
#[inline(never)]
pub(crate) fn call_selected<'a>(
    cx: Context<'a>,
    callee: Value<'a>,
    receiver: Value<'a>,
    values: &[Value<'a>],
    dst: Reg,
) -> Result<Value<'a>> {
    // SAFETY: the slice outlives the call, and the callee's registers start after the top frame's.
    unsafe {
        let args = Args::from_raw(values.as_ptr(), values.len(), Keywords::none()).with_receiver(receiver);
        call_any(cx, callee, args, None, cx.vm().stack.first_free(), dst)
    }
}

/// A call whose arguments, at `values`, `site` describes.
///
/// # Safety
/// As for [`call_positional`], and the callee is in its slot.
#[inline(never)]
pub(crate) unsafe fn call_site<'a>(
    cx: Context<'a>,
    site: &'a CallSite,
    values: *mut Word,
    dst: Reg,
) -> Result<Value<'a>> {
    // SAFETY: as the caller promises.
    unsafe {
        let callee = values.sub(2).read().rebrand();
        let args = Args::in_registers(values, site.positional, &raw const site.keywords);
        let star = values.add(args.all().len());
        let star_star = star.add(site.args.into());
        let free = cx.vm().stack.number_of(star_star) + usize::from(site.kwargs);
        let more = site
            .kwargs
            .then(|| star_star.read().rebrand())
            .map(|it| it.as_dict().ok_or_else(|| not_a_dict(it)))
            .transpose()?;
        match callee.as_function().filter(|_| !site.args) {
            Some(function) => enter(cx, function, args, more, free + 1, dst.0 as usize).map(|()| ENTERED.rebrand()),
            None if more.is_none() && !site.args => call_other(cx, callee, args),
            None => call_with_stars(cx, callee, args, site.args.then(|| star.read().rebrand()), more, free, dst),
        }
    }
}

/// A call with `*`, or of a native function with `**`. Kept apart, since it needs much of the native stack.
///
/// # Safety
/// As for [`call_any`].
#[inline(never)]
unsafe fn call_with_stars<'a>(
    cx: Context<'a>,
    callee: Value<'a>,
    args: Args<'a>,
    star: Option<Value<'a>>,
    more: Option<Dict<'a>>,
    free: usize,
    dst: Reg,
) -> Result<Value<'a>> {
    match star {
        // SAFETY: as the caller promises.
        Some(star) => with_spread(cx, args, star, |args| unsafe { call_any(cx, callee, args, more, free, dst) }),
        None => with_keywords(cx, args, more, |args| call_other(cx, callee, args)),
    }
}

#[cold]
fn not_a_dict(value: Value<'_>) -> Error {
    Error::new(format!("the argument after ** must be a dict, not {}", value.type_name()))
}

/// Calls `call` with `args`, and with the elements of `star` as further positional arguments.
#[inline(never)]
fn with_spread<'a>(
    cx: Context<'a>,
    args: Args<'a>,
    star: Value<'a>,
    call: impl FnOnce(Args<'a>) -> Result<Value<'a>>,
) -> Result<Value<'a>> {
    let not_iterable = || Error::new(format!("the argument after * must be iterable, not {}", star.type_name()));
    let items = cx.to_items(star).map_err(|error| if cx.is_iterable(star) { error } else { not_iterable() })?;
    let (positional, keyword_values) = args.all().split_at(args.positional().len());
    let (mut spread, len) = (Scratch::new(), args.all().len() + items.len());
    let _reserved;
    if len > spread.capacity() {
        cx.charge_bytes(len * 8)?;
        spread = cx.vec_with_capacity(len)?.into();
        _reserved = cx.reserve(len * 8)?;
    }
    spread.extend(positional.iter().chain(&*items).chain(keyword_values).copied());
    // The callee may change the list that was spread.
    drop(items);
    // SAFETY: the copy outlives the call.
    call(
        unsafe { Args::from_raw(spread.as_ptr(), len - keyword_values.len(), args.keyword_names()) }
            .with_receiver(args.receiver()),
    )
}
