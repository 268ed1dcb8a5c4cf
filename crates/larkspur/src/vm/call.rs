//! Calls: into Starlark functions and native ones, from bytecode and from Rust.
//!
//! A call that fails leaves its frames on the stack. [`guarded`], which is around every entry from
//! Rust, reads the backtrace from them and then pops them.

use std::any::Any;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;

use larkspur_compile::{Instr, Intrinsic, Reg};
use smallvec::SmallVec;

use super::bind::{bind, keyword_name};
use super::code::CallSite;
use super::{Code, FailureHandler, FrameRecord, Keywords, Routine, Vm, loops, machine};
use crate::heap::Depth;
use crate::hooks::{self, ThreadHooks};
use crate::text::clipped;
use crate::value::{Function, Word};
use crate::{Args, Context, Dict, Error, NativeFunction, Result, Str, Value, stdlib};

/// A callback takes this many levels of [`MAX_NESTING`](super::MAX_NESTING).
const CALLBACK_LEVELS: usize = 10;
const TOO_DEEP: &str = "stack overflow: too many calls through built-in functions";

type Scratch<'a> = SmallVec<[Value<'a>; 16]>;

/// What a call from bytecode returns if it has pushed a Starlark function's frame, which is yet to run.
pub(super) const ENTERED: Word = Value::UNBOUND;

impl<'a> Context<'a> {
    /// Calls `callee` with positional arguments.
    ///
    /// Every value that the caller has stays valid, however much the callee allocates.
    #[inline]
    pub fn call(self, callee: Value<'a>, args: &[Value<'a>]) -> Result<Value<'a>> {
        match callee.as_function().filter(|function| function.code().direct_arity == args.len()) {
            Some(function) => self.nested_by(CALLBACK_LEVELS, TOO_DEEP, || run_directly(self, function, args)),
            // SAFETY: the slice outlives the call.
            None => self.forward(callee, unsafe { Args::from_raw(args.as_ptr(), args.len(), Keywords::none()) }),
        }
    }

    /// Calls `callee` with positional and keyword arguments.
    pub fn call_with(self, callee: Value<'a>, args: &[Value<'a>], keywords: Dict<'a>) -> Result<Value<'a>> {
        // SAFETY: the slice outlives the call.
        self.call_generally(
            callee,
            unsafe { Args::from_raw(args.as_ptr(), args.len(), Keywords::none()) },
            Some(keywords),
        )
    }

    /// Calls `callee` with the arguments that a native function was given.
    pub fn forward(self, callee: Value<'a>, args: Args<'a>) -> Result<Value<'a>> {
        self.call_generally(callee, args, None)
    }

    #[inline(never)]
    fn call_generally(self, callee: Value<'a>, args: Args<'a>, more: Option<Dict<'a>>) -> Result<Value<'a>> {
        call_from_rust(self, callee, args, more)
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
        let [call, Instr::IterStartPairs { state, .. }, ..] = code.instrs[pc..] else { return false };
        match call {
            Instr::Call { dst, .. } | Instr::CallConst { dst, .. } => dst.0 == state.0,
            Instr::CallMethod { dst, .. } => u32::from(dst.0) == state.0,
            _ => false,
        }
    }
}

#[inline(always)]
fn call_from_rust<'a>(cx: Context<'a>, callee: Value<'a>, args: Args<'a>, more: Option<Dict<'a>>) -> Result<Value<'a>> {
    cx.nested_by(
        CALLBACK_LEVELS,
        TOO_DEEP,
        #[inline(always)]
        move || match callee.as_function() {
            // SAFETY: `enter` pushes the frame, and the registers are free.
            Some(function) => unsafe {
                run_function(cx, |first| enter(cx, function, args, more, first, FrameRecord::TO_NATIVE))
            },
            None => {
                let outer = cx.vm().called_from_rust.replace(cx.vm().stack.depth() + 1);
                let result = guarded(
                    cx,
                    #[inline(always)]
                    move || {
                        cx.vm().stack.ensure_room(cx.heap(), 0)?;
                        with_keywords(cx, args.with_receiver(Value::NONE), more, |args| call_other(cx, callee, args))
                    },
                );
                cx.vm().called_from_rust.set(outer);
                result
            }
        },
    )
}

/// Runs a Starlark function whose parameters are just `args`.
#[inline(never)]
fn run_directly<'a>(cx: Context<'a>, function: Function<'a>, args: &[Value<'a>]) -> Result<Value<'a>> {
    let (vm, code) = (cx.vm(), function.code());
    // SAFETY: this pushes the frame, whose registers are free and within the room that is made.
    unsafe {
        run_function(
            cx,
            #[inline(always)]
            |first| {
                vm.stack.ensure_room(cx.heap(), first + code.frame_size)?;
                let registers = vm.stack.register(first);
                registers.sub(1).write(Value::from(function).rebrand());
                // Volatile only so that this short loop is not made a long one.
                args.iter().enumerate().for_each(|(at, value)| registers.add(at).write_volatile(value.rebrand()));
                code.unbind_few_locals(registers);
                vm.stack.push(vm.stack.top(), code, registers, FrameRecord::TO_NATIVE);
                if vm.traced.get() {
                    vm.trace(true);
                }
                Ok(())
            },
        )
    }
}

/// Runs a Starlark function above a new floor.
///
/// # Safety
/// `push` pushes its frame, at the register that it is given. None from the one before that is in use.
#[inline(always)]
unsafe fn run_function<'a>(cx: Context<'a>, push: impl FnOnce(usize) -> Result<()>) -> Result<Value<'a>> {
    let (vm, heap) = (cx.vm(), cx.heap());
    let first = if vm.stack.depth() == 0 { 0 } else { vm.stack.first_free() };
    let (outer, outer_register) = (heap.raise_floor(), vm.stack.floor.replace(first));
    let outer_chain = vm.chain_limit.get();
    let mut result = guarded(
        cx,
        #[inline(always)]
        move || {
            // SAFETY: no frame uses a register from `first` on, and the floor protects the caller's values.
            unsafe {
                push(first + 1)?;
                machine::run(cx)
            }
        },
    );
    let full = heap.callback_kept_much() && vm.stack.depth() != 0;
    if full || heap.should_collect_callback(&outer) {
        let depth = if full { Depth::Full } else { Depth::Due };
        result = result.and_then(|value| {
            // SAFETY: of all that is above the floor, only the result is used again.
            unsafe {
                let root = [Cell::new(value.rebrand())];
                vm.collect(vm.stack.roots(first), &root, depth).map(|()| root[0].get().rebrand())
            }
        });
    }
    heap.restore_floor(outer);
    vm.stack.floor.set(outer_register);
    vm.chain_limit.set(outer_chain);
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
    let result = result.map_err(|error| unwind(cx, depth, error));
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
fn unwind(cx: Context<'_>, depth: usize, mut error: Error) -> Error {
    let vm = cx.vm();
    // SAFETY: the frames are on the stack until they are popped.
    unsafe {
        error.trace(vm.scope_id.get(), FrameRecord::walk_pushed(vm.stack.top()).map(hooks::Frame::site));
        if let Some(handler) = vm.on_failure.take() {
            show_failure(cx, depth, &error, &handler);
            vm.on_failure.set(Some(handler));
        }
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

/// If there are Starlark frames above `depth`, collects their garbage and calls `handler`.
///
/// # Safety
/// The frames above `depth` have failed, and a floor was raised before the first Starlark one.
unsafe fn show_failure(cx: Context<'_>, depth: usize, error: &Error, handler: &FailureHandler) {
    let vm = cx.vm();
    // SAFETY: the frames are on the stack, and all that they use again is in their registers. A native
    // frame goes first, because nothing may be keeping its function alive.
    unsafe {
        while vm.stack.depth() > depth {
            let frame = &*vm.stack.top();
            let Some((code, pc)) = frame.running() else {
                vm.pop_frame();
                continue;
            };
            let end = vm.stack.number_of(frame.registers.get()) + code.live_registers(pc);
            // Neither a heap that is over its limit nor the handler's panic should hide `error`.
            _ = vm.collect(vm.stack.roots(end), &[], Depth::Full);
            _ = catch_unwind(AssertUnwindSafe(|| handler(cx, error)));
            return;
        }
    }
}

impl Vm {
    #[cold]
    #[inline(never)]
    pub(super) fn trace(&self, entering: bool) {
        // SAFETY: the top frame is on the stack.
        let routine = unsafe { (*self.stack.top()).routine() };
        if let (Some(tracer), Some(routine)) = (&mut *self.tracer.borrow_mut(), routine) {
            hooks::contain(|| if entering { tracer.enter(&routine.info) } else { tracer.leave(&routine.info) });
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

    /// Puts the name of the native function that has failed before its error.
    #[cold]
    #[inline(never)]
    fn in_top_frame(&self, error: Error) -> Error {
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
        unsafe { self.stack.push_native(routine) };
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
pub(super) fn call_native<'a>(cx: Context<'a>, native: &NativeFunction, args: Args<'a>) -> Result<Value<'a>> {
    cx.vm().in_native_frame(&native.activity.0, || native.invoke(cx, args))
}

/// The same, from bytecode on a thread that has no call tracer.
#[inline(always)]
pub(super) fn call_untraced<'a>(cx: Context<'a>, native: &NativeFunction, args: Args<'a>) -> Result<Value<'a>> {
    let vm = cx.vm();
    // SAFETY: as in `in_native_frame`.
    unsafe { vm.stack.push_native(&native.activity.0) };
    let value = native.invoke(cx, args).map_err(|error| vm.in_top_frame(error))?;
    vm.stack.set_top(vm.stack.top().wrapping_sub(1));
    Ok(value)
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

#[inline(never)]
pub(super) fn call_with_two<'a>(
    cx: Context<'a>,
    intrinsic: Intrinsic,
    first: Value<'a>,
    second: Value<'a>,
) -> Result<Value<'a>> {
    call_intrinsic(cx, intrinsic, &[first, second])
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
    let _scratch = cx.reserve((args.all().len() + more.len()) * 16)?;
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

/// Binds the arguments in the registers from number `first`, and pushes the function's frame.
///
/// # Safety
/// No register from `first - 1` on is in use, not even by `args`.
#[inline(always)]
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
pub(super) unsafe fn call_positional<'a>(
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

/// A call of what a dot expression has selected, with arguments that may be anywhere in the top frame.
#[inline(never)]
pub(super) fn call_selected<'a>(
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
pub(super) unsafe fn call_site<'a>(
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
        if site.args {
            return with_spread(cx, args, star.read().rebrand(), |args| call_any(cx, callee, args, more, free, dst));
        }
        call_any(cx, callee, args, more, free, dst)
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
        Self::new(format!("got multiple values for argument {}", clipped(name)))
    }

    #[cold]
    pub(crate) fn unexpected_keyword<'n>(name: Str<'_>, known: impl IntoIterator<Item = &'n str>) -> Self {
        let name = clipped(name);
        Self::new(format!("unexpected keyword argument {name}")).with_suggestion(&name, known)
    }
}
