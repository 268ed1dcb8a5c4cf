//! Calls: into Starlark functions and native ones, from bytecode and from Rust.
//!
//! A call that fails leaves its frames on the stack. [`guarded`], which is around every entry from
//! Rust, reads the backtrace from them and then pops them.

use std::any::Any;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;

use larkspur_compile::{Instr, Intrinsic};
use smallvec::SmallVec;

use super::bind::{bind, keyword_name};
use super::code::{CallSite, UNBOUND_AT_ONCE};
use super::{Code, FrameRecord, Keywords, Routine, Vm, dispatch, loops};
use crate::heap::Depth;
use crate::hooks::{self, ThreadHooks};
use crate::value::{Function, Word};
use crate::{Args, Context, Dict, Error, NativeFunction, Result, Str, Value, stdlib};

/// A callback takes this many levels of [`MAX_NESTING`](super::MAX_NESTING).
const CALLBACK_LEVELS: usize = 10;

type Scratch<'a> = SmallVec<[Value<'a>; 16]>;

/// How a call from bytecode went.
pub(super) enum Called<'a> {
    /// A Starlark function's frame has been pushed, and is ready to run.
    Entered,
    /// A native function has returned this.
    Returned(Value<'a>),
}

impl<'a> Context<'a> {
    /// Calls `callee` with positional arguments.
    ///
    /// Every value that the caller has stays valid, however much the callee allocates.
    #[inline]
    pub fn call(self, callee: Value<'a>, args: &[Value<'a>]) -> Result<Value<'a>> {
        // SAFETY: the slice outlives the call.
        call_from_rust(self, callee, unsafe { Args::from_raw(args.as_ptr(), args.len(), Keywords::none()) }, None)
    }

    /// Calls `callee` with positional and keyword arguments.
    pub fn call_with(self, callee: Value<'a>, args: &[Value<'a>], keywords: Dict<'a>) -> Result<Value<'a>> {
        // SAFETY: the slice outlives the call.
        call_from_rust(
            self,
            callee,
            unsafe { Args::from_raw(args.as_ptr(), args.len(), Keywords::none()) },
            Some(keywords),
        )
    }

    /// Calls `callee` with the arguments that a native function was given.
    pub fn forward(self, callee: Value<'a>, args: Args<'a>) -> Result<Value<'a>> {
        call_from_rust(self, callee, args, None)
    }

    /// Whether the running native function was called by a loop that will only unpack its result
    /// into pairs, and so takes [`Pairs`](crate::value::Pairs) in place of a list of tuples.
    #[inline]
    pub(crate) fn caller_wants_pairs(self) -> bool {
        // Through a host's call, which may have no frame of its own, the result would reach Rust.
        if self.vm().called_from_rust.get() == self.vm().stack.depth() {
            return false;
        }
        // SAFETY: a native function is running, so there is a frame below the top, if only the sentinel.
        let Some((code, pc)) = (unsafe { (*self.vm().stack.top().sub(1)).running() }) else { return false };
        matches!(
            code.instrs[pc..],
            [Instr::Call { dst, .. } | Instr::CallConst { dst, .. }, Instr::IterStartPairs { state, .. }, ..] if dst.0 == state.0
        )
    }
}

#[inline(always)]
fn call_from_rust<'a>(cx: Context<'a>, callee: Value<'a>, args: Args<'a>, more: Option<Dict<'a>>) -> Result<Value<'a>> {
    cx.nested_by(CALLBACK_LEVELS, "stack overflow: too many calls through built-in functions", || {
        match callee.as_function() {
            Some(function) => run_function(cx, function, args, more),
            None => {
                let outer = cx.vm().called_from_rust.replace(cx.vm().stack.depth() + 1);
                let result = guarded(cx, || {
                    cx.vm().stack.ensure_room(cx.heap(), 0)?;
                    with_keywords(cx, args.with_receiver(Value::NONE), more, |args| call_other(cx, callee, args))
                });
                cx.vm().called_from_rust.set(outer);
                result
            }
        }
    })
}

/// Runs a Starlark function above a new floor.
fn run_function<'a>(
    cx: Context<'a>,
    function: Function<'a>,
    args: Args<'a>,
    more: Option<Dict<'a>>,
) -> Result<Value<'a>> {
    let (vm, heap) = (cx.vm(), cx.heap());
    let first = vm.stack.first_free();
    let (outer, outer_register) = (heap.raise_floor(), vm.stack.floor.replace(first));
    let mut result = guarded(cx, || {
        // SAFETY: no frame uses a register from `first` on, and the floor protects the caller's values.
        unsafe {
            enter(cx, function, args, more, first + 1, FrameRecord::TO_NATIVE)?;
            dispatch::run(cx)
        }
    });
    if heap.should_collect_callback(&outer) {
        result = result.and_then(|value| {
            // SAFETY: of all that is above the floor, only the result is used again.
            unsafe {
                let root = [Cell::new(value.rebrand())];
                vm.collect(vm.stack.roots(first), &root, Depth::Due).map(|()| root[0].get().rebrand())
            }
        });
    }
    heap.restore_floor(outer);
    vm.stack.floor.set(outer_register);
    result
}

/// Runs `body`, which pushes frames, and leaves the stack as it was whatever happens.
#[inline(always)]
fn guarded<'a>(cx: Context<'a>, body: impl FnOnce() -> Result<Value<'a>>) -> Result<Value<'a>> {
    let (vm, depth) = (cx.vm(), cx.vm().stack.depth());
    if depth == 0 {
        hooks::notify(|observer| observer.thread_entered(&ThreadHooks(vm)));
    }
    let result = catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|payload| Err(panicked(payload)));
    let result = result.map_err(|error| unwind(vm, depth, error));
    if depth == 0 {
        hooks::notify(|observer| observer.thread_left(&ThreadHooks(vm)));
    }
    result
}

#[cold]
fn panicked(payload: Box<dyn Any + Send>) -> Error {
    Error::panicked("a native function", &*payload)
}

/// Gives `error` its backtrace, and pops frames down to `depth`.
#[cold]
fn unwind(vm: &Vm, depth: usize, mut error: Error) -> Error {
    // SAFETY: the frames are on the stack until they are popped.
    unsafe {
        error.trace(vm.scope_id.get(), FrameRecord::walk(vm.stack.top()).map(hooks::Frame::site));
        while vm.stack.depth() > depth {
            let frame = &*vm.stack.top();
            if let Some((code, pc)) = frame.running() {
                for span in code.loops.iter().filter(|span| span.pcs.contains(&(pc as u32))) {
                    loops::end(&*frame.registers.get().add(span.state.0 as usize).cast());
                }
            }
            vm.pop_frame();
        }
    }
    error
}

impl Vm {
    #[cold]
    #[inline(never)]
    pub(super) fn trace(&self, entering: bool) {
        // SAFETY: the top frame is on the stack.
        if let (Some(tracer), Some(routine)) =
            (&mut *self.tracer.borrow_mut(), unsafe { (*self.stack.top()).routine() })
        {
            if entering { tracer.enter(&routine.info) } else { tracer.leave(&routine.info) }
        }
    }

    /// # Safety
    /// There is a frame, and nothing uses it again.
    #[inline(always)]
    unsafe fn pop_frame(&self) {
        if self.traced.get() {
            self.trace(false);
        }
        self.stack.set_top(self.stack.top().wrapping_sub(1));
    }

    /// Runs `body` in a frame for `routine`, and puts the routine's name before an error.
    #[inline(always)]
    fn in_native_frame<'a>(&self, routine: &Routine, body: impl FnOnce() -> Result<Value<'a>>) -> Result<Value<'a>> {
        // SAFETY: a call from Rust has made room, and bytecode always has it. An error's frame is
        // popped before anything is collected, so the routine outlives the frame.
        unsafe { self.stack.push_native(routine) };
        if self.traced.get() {
            self.trace(true);
        }
        let value = body().map_err(|error| error.context(routine.info.name()))?;
        // SAFETY: `body` has left the stack as it found it.
        unsafe { self.pop_frame() };
        Ok(value)
    }
}

/// Calls a native function. The receiver in `args` is passed on only to a method.
#[inline(always)]
pub(super) fn call_native<'a>(cx: Context<'a>, native: &NativeFunction, args: Args<'a>) -> Result<Value<'a>> {
    cx.vm().in_native_frame(&native.activity.0, || native.invoke(cx, args))
}

/// Calls anything but a Starlark function.
#[inline(always)]
fn call_other<'a>(cx: Context<'a>, callee: Value<'a>, args: Args<'a>) -> Result<Value<'a>> {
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
pub(super) fn call_intrinsic<'a>(cx: Context<'a>, intrinsic: Intrinsic, args: &[Value<'a>]) -> Result<Value<'a>> {
    // SAFETY: the slice outlives the call.
    call_native(cx, stdlib::intrinsic(intrinsic), unsafe {
        Args::from_raw(args.as_ptr(), args.len(), Keywords::none())
    })
}

/// Calls `call` with `args`, and with the entries of `more` as further keyword arguments.
#[inline(always)]
fn with_keywords<'a, R>(
    cx: Context<'a>,
    args: Args<'a>,
    more: Option<Dict<'a>>,
    call: impl FnOnce(Args<'a>) -> Result<R>,
) -> Result<R> {
    let Some(more) = more.filter(|more| !more.is_empty()) else { return call(args) };
    cx.charge(more.len())?;
    let mut values = Scratch::from_slice(args.all());
    let mut names = Scratch::new();
    for (name, _) in args.keywords() {
        if more.table().find(cx, name.into())?.is_some() {
            return Err(Error::repeated_argument(name));
        }
        names.push(name.into());
    }
    for (name, value) in more.entries() {
        names.push(keyword_name(name)?.into());
        values.push(value);
    }
    // SAFETY: the names are different strings, one for each value after the positional ones, and
    // all three outlive the call.
    unsafe {
        let keywords = Keywords::of(&names);
        call(
            Args::from_raw(values.as_ptr(), args.positional().len(), &raw const keywords)
                .with_receiver(args.receiver()),
        )
    }
}

/// Makes the locals that are not parameters unbound.
///
/// # Safety
/// `registers` has room for the code's frame.
#[inline(always)]
pub(super) unsafe fn unbind_locals(code: &Code, registers: *mut Word) {
    // SAFETY: a frame has at least this many registers after its parameters, and all its locals.
    unsafe {
        registers.add(code.parameter_count).cast::<[Word; UNBOUND_AT_ONCE]>().write([Value::UNBOUND; UNBOUND_AT_ONCE]);
        for local in code.parameter_count + UNBOUND_AT_ONCE..code.local_count {
            // Volatile only so that this short loop is not unrolled into a long one.
            registers.add(local).write_volatile(Value::UNBOUND);
        }
    }
}

/// Binds the arguments in the registers from number `first`, and pushes the function's frame.
///
/// # Safety
/// No register from `first - 1` on is in use, not even by `args`.
#[inline(never)]
unsafe fn enter<'a>(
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
        bind(cx, function, args, more, slots)?;
        registers.sub(1).write(Value::from(function).rebrand());
        unbind_locals(code, registers);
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

/// Makes any call from bytecode.
///
/// # Safety
/// Register number `end` is in the top frame, and none from there on is in use.
#[inline(always)]
unsafe fn call_any<'a>(
    cx: Context<'a>,
    callee: Value<'a>,
    args: Args<'a>,
    more: Option<Dict<'a>>,
    end: usize,
    dst: usize,
) -> Result<Called<'a>> {
    match callee.as_function() {
        // SAFETY: as the caller promises.
        Some(function) => unsafe { enter(cx, function, args, more, end + 1, dst) }.map(|()| Called::Entered),
        None => with_keywords(cx, args, more, |args| call_other(cx, callee, args)).map(Called::Returned),
    }
}

/// A call with `count` positional arguments at `values`, which the interpreter could not make in line.
///
/// # Safety
/// The arguments are in the top frame, after their receiver's slot, and nothing after them is in use.
#[inline(never)]
pub(super) unsafe fn call_positional<'a>(
    cx: Context<'a>,
    callee: Value<'a>,
    values: *mut Word,
    count: usize,
    dst: usize,
) -> Result<Called<'a>> {
    let end = cx.vm().stack.number_of(values) + count;
    // SAFETY: as the caller promises.
    unsafe { call_any(cx, callee, Args::in_registers(values, count, Keywords::none()), None, end, dst) }
}

/// A call whose arguments, at `values`, `site` describes.
///
/// # Safety
/// As for [`call_positional`], and the callee is in its slot.
#[inline(never)]
pub(super) unsafe fn call_site<'a>(
    cx: Context<'a>,
    site: &'a CallSite,
    values: *mut Word,
    dst: usize,
) -> Result<Called<'a>> {
    // SAFETY: as the caller promises. The scratch copy outlives the call.
    unsafe {
        let callee = values.sub(2).read().rebrand();
        let mut args = Args::in_registers(values, site.positional, &raw const site.keywords);
        let mut end = values.add(args.all().len());
        let mut next = || {
            end = end.add(1);
            end.sub(1).read().rebrand()
        };
        let (star, star_star): (Option<Value<'a>>, Option<Value<'a>>) =
            (site.args.then(&mut next), site.kwargs.then(&mut next));
        // A number, since a host's iterable may call back, which may move the registers.
        let end = cx.vm().stack.number_of(end);
        let mut spread = Scratch::new();
        if let Some(star) = star {
            let not_iterable =
                || Error::new(format!("the argument after * must be iterable, not {}", star.type_name()));
            let items = cx.to_items(star).map_err(|error| if cx.is_iterable(star) { error } else { not_iterable() })?;
            let len = args.all().len() + items.len();
            cx.check_memory(len * 8)?;
            spread.try_reserve(len).map_err(|_| Error::out_of_memory())?;
            spread.extend_from_slice(args.positional());
            spread.extend_from_slice(&items);
            spread.extend_from_slice(&args.all()[site.positional..]);
            args = Args::from_raw(spread.as_ptr(), site.positional + items.len(), &raw const site.keywords)
                .with_receiver(args.receiver());
        }
        let not_dict =
            |value: Value<'a>| Error::new(format!("the argument after ** must be a dict, not {}", value.type_name()));
        let more = star_star.map(|value| value.as_dict().ok_or_else(|| not_dict(value))).transpose()?;
        call_any(cx, callee, args, more, end, dst)
    }
}

/// The errors of a call that does not fit its callee, alike for Starlark functions and native ones.
impl Error {
    #[cold]
    pub(crate) fn not_callable(callee: Value<'_>) -> Self {
        Self::new(format!("{} is not callable", callee.type_name()))
    }

    #[cold]
    pub(crate) fn too_many_arguments(given: usize, most: usize) -> Self {
        let plural = if given == 1 { "" } else { "s" };
        let want = if most == 0 { "none".to_owned() } else { format!("at most {most}") };
        Self::new(format!("got {given} positional argument{plural}, want {want}"))
    }

    #[cold]
    pub(crate) fn missing_arguments(names: &[&str]) -> Self {
        let (plural, more) = (if names.len() == 1 { "" } else { "s" }, if names.len() > 10 { ", ..." } else { "" });
        Self::new(format!("missing argument{plural} for {}{more}", names[..names.len().min(10)].join(", ")))
    }

    #[cold]
    pub(crate) fn repeated_argument(name: Str<'_>) -> Self {
        Self::new(format!("got multiple values for argument {name}"))
    }

    #[cold]
    pub(crate) fn unexpected_keyword<'n>(name: Str<'_>, known: impl IntoIterator<Item = &'n str>) -> Self {
        Self::new(format!("unexpected keyword argument {name}")).with_suggestion(&name.to_string(), known)
    }
}
