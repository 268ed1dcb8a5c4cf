//! Calls. A Starlark function is entered only by [`enter`], and a native one is run only by
//! [`in_native_frame`]. Everything else here gets the arguments ready for one of those two.
//!
//! A call of a Starlark function takes three steps:
//!
//! 1. The stack *admits* it: there is room for the frame, and the dialect's rule on recursion holds.
//! 2. The arguments are put in the callee's first registers. Mostly they are there already, since those
//!    overlap the end of the caller's.
//! 3. [`enter`] pushes the frame, tells the tracer and counts the step.
//!
//! A *receiver* is the value before the dot of a method call, and a *site* is what the compiler has recorded
//! about a call with keywords, `*` or `**`.
//!
//! A call that fails leaves its frames on the stack, until [`unwind`] has read the backtrace from them.

use std::cell::Cell;

use smallvec::SmallVec;

use super::machine::{Ending, Machine, Quick, Register, Store, Successor, Unknown, refuel_and_run, run_chains};
use super::{bind, spread};
use crate::base::{Error, Result, catch_panic, contain, copy_few, keep_loop_short, write_few};
use crate::ops::keyed;
use crate::runtime::observer::{ThreadHooks, notify};
use crate::runtime::{
    Args, Arguments, AttrSite, Binding, CallSite, Code, Context, Depth, Dict, Exit, FrameRecord, Function, Keywords,
    LoopState, NativeFunction, Op, Routine, Value, count_failure,
};

/// Entering a function makes its locals unbound in runs of this many, whether or not they are all locals.
/// So every frame has that many registers after its locals.
pub(super) const UNBOUND_RUN: usize = 4;

/// A Starlark function, and the code that a call of it is to run.
#[derive(Clone, Copy)]
struct Callee<'a> {
    function: Function<'a>,
    code: &'a Code<'a>,
}

impl<'a> Callee<'a> {
    #[inline(always)]
    fn of(function: Function<'a>) -> Self {
        Callee { function, code: function.entry() }
    }

    /// See [`bind::trailing_defaults`].
    #[inline(always)]
    fn defaults_after(self, given: usize) -> Option<&'a [Value<'a>]> {
        bind::trailing_defaults(&self.code.parameters, self.function.operands(), given)
    }
}

/// Pushes a frame for `function` above `caller`, and runs it. Its result goes to the register `result` there.
///
/// # Safety
/// `caller` is the top frame, the call has just been admitted, and `registers` hold the function's locals.
#[inline(always)]
unsafe fn enter<'a, const MAY_HAVE_ALLOCATED: bool>(
    cx: Context<'a>,
    caller: *mut FrameRecord,
    Callee { function, code }: Callee<'a>,
    registers: *mut Value<'a>,
    result: usize,
) -> Exit {
    /// The rare part, in a function of its own so that the usual one saves no registers for it.
    #[cold]
    #[inline(never)]
    unsafe fn report_and_run<'a>(
        cx: Context<'a>,
        frame: *mut FrameRecord,
        registers: *mut Value<'a>,
        pc: *const Op,
    ) -> Exit {
        if cx.vm().is_traced() {
            cx.vm().trace_entry();
        }
        let machine = Machine::<Unknown>::new(cx, frame, registers, pc);
        // SAFETY: the state is current.
        unsafe { machine.poll::<true>().and_then(|()| machine.step_to(pc)) }
    }
    let vm = cx.vm();
    // SAFETY: as the caller promises. The register before the first keeps the function alive.
    unsafe {
        registers.sub(1).write(function.into());
        let (frame, pc) = (vm.stack.push(caller, code, registers.cast(), result), code.ops.as_ptr());
        if vm.is_traced() || MAY_HAVE_ALLOCATED && cx.heap().wants_safepoint() {
            return report_and_run(cx, frame, registers, pc);
        }
        if vm.meter.spend(1) {
            return refuel_and_run(cx, frame, registers, pc);
        }
        Machine::<Unknown>::new(cx, frame, registers, pc).check_and_run()
    }
}

/// Runs `body` in a frame for `routine`, and puts the routine's name before an error. Returns the result,
/// and the caller's frame, which may have moved.
///
/// # Safety
/// `caller` is the top frame, and there is room above it. `body` passes its `Args` only to code that is
/// generic in their lifetime, and so cannot keep them.
#[inline(always)]
unsafe fn in_native_frame<'a>(
    cx: Context<'a>,
    caller: *mut FrameRecord,
    routine: &Routine,
    arguments: Arguments<'_, 'a>,
    body: impl FnOnce(Context<'a>, Args<'a>) -> Result<Value<'a>>,
) -> Result<(Value<'a>, *mut FrameRecord)> {
    /// It takes the arguments apart, so that they travel in machine registers.
    #[cold]
    #[inline(never)]
    fn traced<'a>(
        cx: Context<'a>,
        (receiver, keywords): (Value<'a>, Option<&'a Keywords<'a, 'a>>),
        positional: &'a [Value<'a>],
        body: impl FnOnce(Context<'a>, Args<'a>) -> Result<Value<'a>>,
    ) -> Result<Value<'a>> {
        let args = Args(Arguments { receiver, positional, keywords });
        cx.vm().trace_entry();
        let result = body(cx, args)?;
        if cx.vm().meter.is_stepwise() {
            let receiver = Some(args.receiver()).filter(|receiver| !receiver.is_none());
            let positional: SmallVec<[_; 8]> = receiver.iter().chain(args.positional()).copied().collect();
            cx.vm().tell_tracer(|tracer| tracer.native_returned(&positional, args.keywords().len(), result));
        }
        cx.vm().trace_exit();
        Ok(result)
    }
    let vm = cx.vm();
    // SAFETY: as the caller promises. An error's frame is popped before anything is collected, so the
    // routine outlives the frame. If `body` succeeds, it has left the stack as it found it.
    unsafe {
        let is_traced = vm.is_traced();
        vm.stack.push_native(caller, routine);
        let args @ Args(Arguments { receiver, positional, keywords }) = lend(arguments);
        let result = if is_traced { traced(cx, (receiver, keywords), positional, body) } else { body(cx, args) };
        let (value, caller) = (result.map_err(|error| vm.blame_top_frame(error))?, vm.stack.top().sub(1));
        vm.stack.set_top(caller);
        Ok((value, caller))
    }
}

/// # Safety
/// The result is passed only to code that is generic in `'a`, and which returns while `arguments` last.
#[inline(always)]
unsafe fn lend<'a>(arguments: Arguments<'_, 'a>) -> Args<'a> {
    // SAFETY: only the lifetime of the borrow changes.
    Args(unsafe { std::mem::transmute::<Arguments<'_, 'a>, Arguments<'a, 'a>>(arguments) })
}

/// Calls a native function. The receiver in `arguments` is passed on only to a method.
///
/// # Safety
/// There is room for a native frame, as there always is above a Starlark function's.
#[inline(always)]
unsafe fn call_native<'a>(cx: Context<'a>, native: &NativeFunction, arguments: Arguments<'_, 'a>) -> Result<Value<'a>> {
    let arguments = arguments.with_receiver(if native.is_method() { arguments.receiver } else { Value::NONE });
    // SAFETY: as the caller promises, and a native function's body is generic in its lifetime.
    unsafe { in_native_frame(cx, cx.vm().stack.top(), &native.routine, arguments, |cx, args| native.run(cx, args)) }
        .map(|(value, _)| value)
}

/// Calls anything but a Starlark function.
///
/// # Safety
/// As for [`call_native`].
#[inline(never)]
unsafe fn call_other<'a>(cx: Context<'a>, callee: Value<'a>, arguments: Arguments<'_, 'a>) -> Result<Value<'a>> {
    // SAFETY: as the caller promises.
    unsafe {
        if let Some(builtin) = callee.as_builtin() {
            return call_native(cx, builtin.native(), arguments);
        }
        if let Some(bound) = callee.as_bound_method() {
            return call_native(cx, bound.method().native(), arguments.with_receiver(bound.receiver()));
        }
        call_host(cx, callee, arguments)
    }
}

/// Calls `callee` if it is a host's value. Any other value gives the error that it is not callable.
///
/// # Safety
/// As for [`call_native`].
#[inline(always)]
unsafe fn call_host<'a>(cx: Context<'a>, callee: Value<'a>, arguments: Arguments<'_, 'a>) -> Result<Value<'a>> {
    // SAFETY: as the caller promises, and a host type's methods are generic in their lifetime.
    unsafe {
        let (host, arguments) =
            (callee.as_host().ok_or_else(|| Error::not_callable(callee))?, arguments.with_receiver(Value::NONE));
        match host.data().frame() {
            Some(activity) => in_native_frame(cx, cx.vm().stack.top(), &activity.0, arguments, |cx, args| {
                host.data().call(cx, host, args)
            })
            .map(|(value, _)| value),
            None => host.data().call(cx, host, lend(arguments)),
        }
    }
}

/// Calls anything but a Starlark function, with the entries of `star_star` as further keyword arguments.
///
/// # Safety
/// As for [`call_native`].
#[inline(always)]
unsafe fn call_other_with<'a>(
    cx: Context<'a>,
    callee: Value<'a>,
    arguments: Arguments<'_, 'a>,
    star_star: Option<Dict<'a>>,
) -> Result<Value<'a>> {
    // SAFETY: as the caller promises.
    let call = |arguments: Arguments<'_, 'a>| unsafe { call_other(cx, callee, arguments) };
    match star_star.filter(|more| !more.is_empty()) {
        Some(more) => spread::with_keywords(cx, arguments, more, call),
        None => call(arguments),
    }
}

/// Makes the locals of a frame unbound, from number `first` on.
///
/// # Safety
/// The frame has been admitted at `registers`.
#[inline(always)]
unsafe fn unbind_locals(code: &Code<'_>, registers: *mut Value<'_>, mut first: usize) {
    while first < code.locals.len() {
        // SAFETY: a frame has a whole run of registers after its locals.
        unsafe { registers.add(first).cast::<[Value<'_>; UNBOUND_RUN]>().write([Value::UNBOUND; _]) };
        keep_loop_short();
        first += UNBOUND_RUN;
    }
}

/// Admits a call of `function`, and binds its arguments in the registers from number `first` on, whose
/// address it returns. Both stacks may move.
///
/// # Safety
/// No register from `first - 1` on is in use, not even by `arguments`.
#[inline(always)]
unsafe fn prepare<'a>(
    cx: Context<'a>,
    function: Function<'a>,
    arguments: Arguments<'_, 'a>,
    star_star: Option<Dict<'a>>,
    first: usize,
) -> Result<*mut Value<'a>> {
    let (stack, code) = (&cx.vm().stack, function.code());
    stack.admit(cx.heap(), code, first)?;
    let registers = stack.register(first).cast::<Value<'a>>();
    // SAFETY: the registers are free, and within the room that has been made.
    unsafe {
        if arguments.positional.len() == code.parameters.exact_arity
            && arguments.keywords.is_none()
            && star_star.is_none()
        {
            copy_few(arguments.positional, registers);
            unbind_locals(code, registers, arguments.positional.len());
        } else {
            unbind_locals(code, registers, 0);
            bind::bind(
                cx,
                function,
                arguments,
                star_star,
                std::slice::from_raw_parts_mut(registers, code.parameters.count),
            )?;
        }
    }
    Ok(registers)
}

// The endings of the instructions that call and return.

/// Positional arguments at the end of the registers in use, where a callee's frame can start. The slot
/// before them is the receiver's.
#[derive(Clone, Copy)]
pub(super) struct Window<'a>(*mut Value<'a>, usize);

impl<'a> Window<'a> {
    /// # Safety
    /// The state is current, and its instruction has `count` such arguments from `first` on.
    #[inline(always)]
    pub(super) unsafe fn new(machine: Machine<'a, impl Successor>, first: Register<'a>, count: usize) -> Self {
        Window(machine.registers.wrapping_add(first.number()), count)
    }

    /// The callee of a `CallSite`, whose slot the verifier has checked to be before the receiver's.
    #[inline(always)]
    pub(super) fn callee(self, _: &CallSite<'a>) -> Value<'a> {
        // SAFETY: only that instruction has both a window and a site.
        unsafe { self.0.sub(2).read() }
    }

    /// The arguments, with whatever is in the receiver's slot.
    #[inline(always)]
    pub(super) fn arguments(self) -> Arguments<'a, 'a> {
        // SAFETY: they are registers of the running frame, which only an ending writes.
        unsafe { Arguments::of(std::slice::from_raw_parts(self.0, self.1)).with_receiver(self.0.sub(1).read()) }
    }
}

/// Enters a Starlark function, which has been admitted.
pub(super) struct Enter<'a> {
    callee: Callee<'a>,
    registers: *mut Value<'a>,
    /// How many arguments are in the registers already.
    in_place: usize,
    /// The other arguments that are written in the call, those that are spread, and the default values that follow them.
    to_copy: [&'a [Value<'a>]; 3],
    dst: Register<'a>,
}

impl<'a> Quick<'a> {
    /// Enters `callee`, if it is a Starlark function whose parameters are just the arguments.
    #[inline(always)]
    pub(super) fn enter_exactly(
        self,
        callee: Value<'a>,
        Window(registers, count): Window<'a>,
        dst: Register<'a>,
    ) -> Option<Enter<'a>> {
        let callee = Some(Callee::of(callee.as_function()?)).filter(|it| it.code.parameters.exact_arity == count)?;
        self.admitted(Enter { callee, registers, in_place: count, to_copy: [&[]; 3], dst })
    }

    /// Enters `function`.
    ///
    /// # Safety
    /// `function` has exactly one parameter for each argument in the window, so nothing has to be bound.
    #[inline(always)]
    pub(super) unsafe fn enter_known(
        self,
        function: Function<'a>,
        Window(registers, count): Window<'a>,
        dst: Register<'a>,
    ) -> Option<Enter<'a>> {
        self.admitted(Enter { callee: Callee::of(function), registers, in_place: count, to_copy: [&[]; 3], dst })
    }

    /// Enters `callee`, if it is a Starlark function that needs only default values after the arguments.
    #[inline(always)]
    pub(super) fn enter_with_defaults(
        self,
        callee: Value<'a>,
        Window(registers, count): Window<'a>,
        dst: Register<'a>,
    ) -> Option<Enter<'a>> {
        let callee = Callee::of(callee.as_function()?);
        self.admitted(Enter {
            callee,
            registers,
            in_place: count,
            to_copy: [&[], &[], callee.defaults_after(count)?],
            dst,
        })
    }

    /// Enters `function`, if it needs at most default values after `arguments`. Those have to be copied to the end
    /// of this frame.
    #[inline(always)]
    pub(super) fn enter_with_copies(
        self,
        function: Function<'a>,
        arguments: &'a [Value<'a>],
        dst: Register<'a>,
    ) -> Option<Enter<'a>> {
        let callee = Callee::of(function);
        // SAFETY: the state is current.
        let registers = unsafe { self.machine().registers.wrapping_add(self.machine().code().frame_size + 1) };
        let is_exact = callee.code.parameters.exact_arity == arguments.len();
        let to_copy = [arguments, &[], if is_exact { &[] } else { callee.defaults_after(arguments.len())? }];
        self.admitted(Enter { callee, registers, in_place: 0, to_copy, dst })
    }

    /// Enters the callee of a site such as `f(x, *args, **kwargs)`, if `args` is a short tuple, `kwargs` is empty, and
    /// only default values are missing.
    #[inline(always)]
    pub(super) fn enter_spreading(
        self,
        site: &CallSite<'a>,
        window: Window<'a>,
        dst: Register<'a>,
    ) -> Option<Enter<'a>> {
        let callee = Callee::of(window.callee(site).as_function()?);
        let (written, stars) = window.arguments().positional.split_at_checked(site.positional)?;
        let spread = match (site.has_star && site.names.is_empty(), stars) {
            (true, [args]) => args.as_tuple()?.items(),
            (true, [args, kwargs]) if kwargs.as_dict()?.is_empty() => args.as_tuple()?.items(),
            _ => return None,
        };
        let count = Some(written.len() + spread.len()).filter(|&count| count <= spread::FEW)?;
        let (registers, to_copy) =
            (window.0.wrapping_add(window.1 + 1), [written, spread, callee.defaults_after(count)?]);
        self.admitted(Enter { callee, registers, in_place: 0, to_copy, dst })
    }

    #[inline(always)]
    fn admitted(self, enter: Enter<'a>) -> Option<Enter<'a>> {
        // SAFETY: the state is current.
        unsafe { self.machine().vm().stack.admits(self.machine().frame, enter.callee.code, enter.registers.cast()) }
            .then_some(enter)
    }
}

impl<'a> Ending<'a> for Enter<'a> {
    #[inline(always)]
    unsafe fn finish<const IS_GENERAL: bool>(self, m: Machine<'a, impl Successor>) -> Exit {
        let Enter { callee, registers, in_place, to_copy: [arguments, spread, defaults], dst } = self;
        // SAFETY: the call has been admitted, and nothing else uses those registers.
        unsafe {
            let len = in_place + write_few(arguments.iter().copied(), registers.add(in_place));
            let len = len + write_few(spread.iter().copied(), registers.add(len));
            let len = len + write_few(defaults.iter().copied(), registers.add(len));
            unbind_locals(callee.code, registers, len);
            enter::<IS_GENERAL>(m.cx, m.frame, callee, registers, dst.number())
        }
    }
}

/// Enters a Starlark function, which has been admitted, with the arguments in a window where its site's binding
/// says. Its registers start after that window.
pub(super) struct EnterAsBound<'a>(Callee<'a>, &'a Binding, Window<'a>, Register<'a>);

impl<'a> Quick<'a> {
    /// Enters the callee of `site`, if that has been bound there before and nothing has to be spread or gathered.
    #[inline(always)]
    pub(super) fn enter_as_bound(
        self,
        site: &'a CallSite<'a>,
        window: Window<'a>,
        dst: Register<'a>,
    ) -> Option<EnterAsBound<'a>> {
        let (binding, Window(first, count)) = (site.binding.get().filter(|binding| binding.is_plain)?, window);
        // SAFETY: the state is current.
        unsafe {
            let (callee, m) = (Callee::of(window.callee(site).as_function()?), self.machine());
            let admits = || m.vm().stack.admits(m.frame, callee.code, first.wrapping_add(count + 1).cast());
            (binding.callee == callee.code.routine.id && admits()).then_some(EnterAsBound(callee, binding, window, dst))
        }
    }
}

impl<'a> Ending<'a> for EnterAsBound<'a> {
    #[inline(always)]
    unsafe fn finish<const IS_GENERAL: bool>(self, m: Machine<'a, impl Successor>) -> Exit {
        let EnterAsBound(callee, binding, window @ Window(first, count), dst) = self;
        let (given, keywords) = window.arguments().positional.split_at(binding.by_position);
        // SAFETY: the call has been admitted at those registers, and the binding has a value for each parameter.
        unsafe {
            let registers = first.add(count + 1);
            let len = write_few(given.iter().copied(), registers);
            let len = len + write_few(binding.values(keywords, callee.function.operands()), registers.add(len));
            unbind_locals(callee.code, registers, len);
            enter::<IS_GENERAL>(m.cx, m.frame, callee, registers, dst.number())
        }
    }
}

/// Calls a native function, and stores its result. Only a method's arguments have a receiver.
pub(super) struct CallNative<'a>(&'a NativeFunction, Arguments<'a, 'a>, Register<'a>);

impl<'a> Quick<'a> {
    /// Calls `native`, unless a tracer has to see that.
    #[inline(always)]
    pub(super) fn call_native(
        self,
        native: &'a NativeFunction,
        arguments: Arguments<'a, 'a>,
        dst: Register<'a>,
    ) -> Option<CallNative<'a>> {
        self.untraced().map(|()| CallNative(native, arguments, dst))
    }
}

/// A call of a method for which a quick handler may have a *shortcut*: its own code for the commonest case.
#[derive(Clone, Copy)]
pub(super) struct MethodCall<'a> {
    pub(super) quick: Quick<'a>,
    pub(super) site: &'a AttrSite<'a>,
    pub(super) receiver: Value<'a>,
    pub(super) arguments: &'a [Value<'a>],
    dst: Register<'a>,
}

impl<'a, S: Successor> Machine<'a, S> {
    /// # Safety
    /// The state is current, and these are the operands of its `CallMethod`.
    #[inline(always)]
    pub(super) unsafe fn method_call(
        self,
        site: &'a AttrSite<'a>,
        object: Register<'a>,
        args: Register<'a>,
        count: usize,
        dst: Register<'a>,
    ) -> MethodCall<'a> {
        // SAFETY: as the caller promises.
        unsafe {
            MethodCall { quick: self.quick(), site, receiver: object.get(), arguments: self.row(args, count), dst }
        }
    }
}

impl<'a> MethodCall<'a> {
    /// Runs `shortcut` in the method's frame, where a sampler sees it, and stores its result. Returns `None`, which
    /// leaves the call to the general handler, if `shortcut` returns `None` or a tracer has to see the call.
    #[inline(always)]
    pub(super) fn in_frame(self, shortcut: impl FnOnce() -> Option<Value<'a>>) -> Option<Store<'a>> {
        let method = self.quick.untraced().and(self.site.usual_method())?;
        // SAFETY: the state is current, and a quick handler cannot move the stack or leave a frame on it.
        unsafe {
            let m = self.quick.machine();
            m.vm().stack.push_native(m.frame, &method.routine);
            let result = shortcut();
            m.vm().stack.set_top(m.frame);
            result.map(|result| self.dst.store(result))
        }
    }
}

/// Calls a native function with the keywords of a site that has no `*` or `**`, and stores its result.
/// Without a native function, the callee is a host's value.
pub(super) struct CallNativeAtSite<'a>(
    pub(super) Option<&'a NativeFunction>,
    pub(super) &'a CallSite<'a>,
    pub(super) Window<'a>,
    pub(super) Register<'a>,
);

impl<'a> Ending<'a> for CallNativeAtSite<'a> {
    #[inline(always)]
    unsafe fn finish<const IS_GENERAL: bool>(self, m: Machine<'a, impl Successor>) -> Exit {
        /// The keywords are put together here, or the wrapper's last call could not be a jump.
        #[inline(never)]
        fn call<'a>(
            cx: Context<'a>,
            site: &'a CallSite<'a>,
            window: Window<'a>,
            callee: impl FnOnce(Context<'a>, Arguments<'_, 'a>) -> Result<Value<'a>>,
        ) -> Result<Value<'a>> {
            let Arguments { receiver, positional: all, .. } = window.arguments();
            let (positional, values) = all.split_at(site.positional);
            let keywords = Keywords { names: &site.names, values, site: Some(site) };
            callee(cx, Arguments { receiver, positional, keywords: Some(&keywords) })
        }
        let CallNativeAtSite(native, site, window, dst) = self;
        // SAFETY: the state is current, so the top frame is a Starlark function's.
        unsafe {
            let callee = window.callee(site);
            let result = match native {
                Some(native) => call(m.cx, site, window, move |cx, arguments| call_native(cx, native, arguments)),
                None => call(m.cx, site, window, move |cx, arguments| call_host(cx, callee, arguments)),
            };
            dst.store(result?).finish::<true>(m.reloaded())
        }
    }
}

impl<'a> Ending<'a> for CallNative<'a> {
    #[inline(always)]
    unsafe fn finish<const IS_GENERAL: bool>(self, m: Machine<'a, impl Successor>) -> Exit {
        let (CallNative(native, arguments, dst), cx) = (self, m.cx);
        // SAFETY: the state is current, and a native function's body is generic in its lifetime.
        unsafe {
            // With this known, the wrapper saves no registers for a tracer.
            std::hint::assert_unchecked(!cx.vm().is_traced());
            let (value, frame) =
                in_native_frame(cx, m.frame, &native.routine, arguments, move |cx, args| native.run(cx, args))?;
            dst.store(value).finish::<true>(m.moved_to(frame))
        }
    }
}

/// Calls the built-in that an instruction could not run in line.
#[inline(never)]
pub(super) fn call_intrinsic<'a>(
    cx: Context<'a>,
    builtin: &NativeFunction,
    positional: &[Value<'a>],
) -> Result<Value<'a>> {
    assert!(cx.vm().stack.has_spare_frame());
    // SAFETY: that has been checked.
    unsafe { call_native(cx, builtin, Arguments::of(positional)) }
}

/// Calls anything, with positional arguments, and stores its result.
pub(super) struct CallAny<'a> {
    pub(super) callee: Value<'a>,
    pub(super) arguments: Arguments<'a, 'a>,
    pub(super) dst: Register<'a>,
}

/// Calls anything, with the arguments that a site describes, and stores its result.
pub(super) struct CallAtSite<'a>(pub(super) &'a CallSite<'a>, pub(super) Window<'a>, pub(super) Register<'a>);

/// What a call that was made out of line returns in place of a value, if it has only prepared a
/// Starlark function's registers.
const PREPARED: Value<'static> = Value::UNBOUND;

/// Makes a call, unless `callee` is a Starlark function: that is only [prepared](prepare) at `first`.
///
/// # Safety
/// The top frame is a Starlark function's, and no register from `first - 1` on is in use.
#[inline(always)]
unsafe fn call_or_prepare<'a>(
    cx: Context<'a>,
    callee: Value<'a>,
    arguments: Arguments<'_, 'a>,
    star_star: Option<Dict<'a>>,
    first: usize,
) -> Result<Value<'a>> {
    // SAFETY: as the caller promises.
    unsafe {
        match callee.as_function() {
            Some(function) => prepare(cx, function, arguments, star_star, first).map(|_| PREPARED.rebrand()),
            None => call_other_with(cx, callee, arguments, star_star),
        }
    }
}

/// Ends an instruction that has got `outcome` from [`call_or_prepare`].
///
/// # Safety
/// The state was current before that.
#[inline(always)]
unsafe fn store_or_enter<'a>(
    m: Machine<'a, impl Successor>,
    callee: Value<'a>,
    outcome: Value<'a>,
    first: usize,
    dst: Register<'a>,
) -> Exit {
    let stack = &m.vm().stack;
    // SAFETY: as the caller promises.
    unsafe {
        if !outcome.is(PREPARED) {
            return dst.store(outcome).finish::<true>(m.reloaded());
        }
        enter::<true>(
            m.cx,
            stack.top(),
            Callee::of(Function::assume(callee)),
            stack.register(first).cast(),
            dst.number(),
        )
    }
}

impl<'a> Ending<'a> for CallAny<'a> {
    #[inline(always)]
    unsafe fn finish<const IS_GENERAL: bool>(self, m: Machine<'a, impl Successor>) -> Exit {
        #[inline(never)]
        unsafe fn call<'a>(
            cx: Context<'a>,
            callee: Value<'a>,
            receiver: Value<'a>,
            positional: &[Value<'a>],
            first: usize,
        ) -> Result<Value<'a>> {
            // SAFETY: as for `call_or_prepare`.
            unsafe { call_or_prepare(cx, callee, Arguments::of(positional).with_receiver(receiver), None, first) }
        }
        let CallAny { callee, arguments, dst } = self;
        // SAFETY: the state is current, and the callee's registers start after this frame's.
        unsafe {
            let first = m.vm().stack.number_of(m.registers.cast()) + m.code().frame_size + 1;
            store_or_enter(m, callee, call(m.cx, callee, arguments.receiver, arguments.positional, first)?, first, dst)
        }
    }
}

impl<'a> Ending<'a> for CallAtSite<'a> {
    #[inline(always)]
    unsafe fn finish<const IS_GENERAL: bool>(self, m: Machine<'a, impl Successor>) -> Exit {
        let CallAtSite(site, Window(registers, count), dst) = self;
        // SAFETY: the state is current. The verifier has checked that the callee's slot is before the
        // receiver's, and nothing after the arguments is in use.
        unsafe {
            let (callee, first) = (registers.sub(2).read(), m.vm().stack.number_of(registers.cast()) + count + 1);
            store_or_enter(m, callee, call_at_site(m.cx, callee, site, Window(registers, count), first)?, first, dst)
        }
    }
}

/// # Safety
/// As for [`call_or_prepare`].
#[inline(never)]
unsafe fn call_at_site<'a>(
    cx: Context<'a>,
    callee: Value<'a>,
    site: &'a CallSite<'a>,
    window: Window<'a>,
    first: usize,
) -> Result<Value<'a>> {
    let Arguments { receiver, positional: all, .. } = window.arguments();
    let (positional, rest) = all.split_at(site.positional);
    let (values, stars) = rest.split_at(site.names.len());
    let keywords = Keywords { names: &site.names, values, site: Some(site) };
    let arguments = Arguments { receiver, positional, keywords: (!values.is_empty()).then_some(&keywords) };
    let star_star = stars
        .last()
        .filter(|_| site.has_star_star)
        .map(|&it| keyed::as_mapping(cx, it)?.ok_or_else(|| spread::not_a_dict(it)))
        .transpose()?
        .filter(|more| !more.is_empty());
    // SAFETY: as the caller promises.
    unsafe {
        match stars.first().filter(|_| site.has_star) {
            Some(&star) => spread::with_positional(cx, arguments, star, |arguments| {
                call_or_prepare(cx, callee, arguments, star_star, first)
            }),
            None => call_or_prepare(cx, callee, arguments, star_star, first),
        }
    }
}

/// Pops the frame, and gives the value to the caller.
pub(super) struct Return<'a>(pub(super) Value<'a>);

impl<'a> Ending<'a> for Return<'a> {
    #[inline(always)]
    unsafe fn finish<const IS_GENERAL: bool>(self, m: Machine<'a, impl Successor>) -> Exit {
        // SAFETY: the state is current. The frame below is the caller's, at the instruction that called.
        unsafe {
            let (result, frame) = ((*m.frame).result(), m.frame.sub(1));
            m.vm().stack.set_top(frame);
            if result == FrameRecord::TO_RUST {
                m.vm().returned.set(self.0.rebrand());
                return Ok(());
            }
            let caller = Machine::<Unknown>::in_frame(m.cx, frame);
            caller.set(result, self.0);
            caller.at(caller.pc.add(1)).check_and_run()
        }
    }
}

// Calls from Rust. Each pins the caller's values, and leaves the stack as it was whatever happens.

/// A callback takes this many levels of [`MAX_NESTING`](crate::runtime::MAX_NESTING).
const CALLBACK_LEVELS: usize = 10;
const TOO_DEEP: &str = "stack overflow: too many calls through built-in functions";

impl<'a> Context<'a> {
    /// Calls `callee` with positional arguments.
    ///
    /// Every value that the caller has stays valid, however much the callee allocates.
    #[inline(never)]
    pub fn call(self, callee: Value<'a>, args: &[Value<'a>]) -> Result<Value<'a>> {
        call_from_rust(self, callee, Arguments::of(args), None)
    }

    /// Calls `callee` with positional and keyword arguments.
    pub fn call_with(self, callee: Value<'a>, args: &[Value<'a>], keywords: Dict<'a>) -> Result<Value<'a>> {
        call_from_rust_with_keywords(self, callee, Arguments::of(args), Some(keywords))
    }

    /// Calls `callee` with the arguments that a native function was given.
    pub fn forward(self, callee: Value<'a>, args: Args<'a>) -> Result<Value<'a>> {
        call_from_rust_with_keywords(self, callee, args.0.with_receiver(Value::NONE), None)
    }

    /// Calls `step` with the state and each element of `iterable`, for the next state.
    ///
    /// A value that a native function makes, or gets from a call, otherwise stays until the function
    /// returns. Here only the state lasts from one step to the next, so it holds all the values that `step`
    /// needs. `step` borrows nothing, since a borrowed context or value could outlive what it refers to.
    ///
    /// ```
    /// use larkspur::{BinaryOp, Value, native};
    ///
    /// native!(fn sum_by(cx, items: Value, key: Value) {
    ///     let [total, _] = cx.fold(items, [0.into(), key], |cx, [total, key], item| {
    ///         Ok([cx.binary(BinaryOp::Add, total, cx.call(key, &[item])?)?, key])
    ///     })?;
    ///     Ok(total)
    /// });
    /// ```
    #[inline]
    pub fn fold<const N: usize>(
        self,
        iterable: Value<'a>,
        mut state: [Value<'a>; N],
        mut step: impl for<'s> FnMut(Context<'s>, [Value<'s>; N], Value<'s>) -> Result<[Value<'s>; N]> + 'static,
    ) -> Result<[Value<'a>; N]> {
        let (heap, elements, first) = (self.heap(), self.iterate(iterable)?, self.vm().stack.first_free());
        heap.above_floor(first, |_| {
            for element in elements {
                state = step(self, state, element?)?;
                if heap.wants_safepoint() && heap.take_safepoint() {
                    // SAFETY: `step` cannot keep a value of its own lifetime, and being `'static` it has
                    // no other. So above the floor there is only the state.
                    state = unsafe { collect_but(self, state, Depth::Due) }?;
                }
            }
            Ok(state)
        })
    }
}

/// Frees all that is above the floor but `kept`.
///
/// # Safety
/// Nothing else there is used again.
#[cold]
#[inline(never)]
unsafe fn collect_but<'a, const N: usize>(
    cx: Context<'a>,
    kept: [Value<'a>; N],
    depth: Depth,
) -> Result<[Value<'a>; N]> {
    // SAFETY: as the caller promises.
    unsafe {
        let roots = kept.map(|value| Cell::new(value.rebrand()));
        cx.vm().collect(cx.heap().floor_register(), &roots, depth).map(|()| roots.map(|root| root.get().rebrand()))
    }
}

#[inline(never)]
fn call_from_rust_with_keywords<'a>(
    cx: Context<'a>,
    callee: Value<'a>,
    arguments: Arguments<'_, 'a>,
    star_star: Option<Dict<'a>>,
) -> Result<Value<'a>> {
    call_from_rust(cx, callee, arguments, star_star)
}

#[inline(always)]
fn call_from_rust<'a>(
    cx: Context<'a>,
    callee: Value<'a>,
    arguments: Arguments<'_, 'a>,
    star_star: Option<Dict<'a>>,
) -> Result<Value<'a>> {
    cx.nested_by(
        CALLBACK_LEVELS,
        TOO_DEEP,
        #[inline(always)]
        move || match callee.as_function() {
            Some(function) => run_function(cx, function, arguments, star_star),
            None => run_other(cx, callee, arguments, star_star),
        },
    )
}

/// Runs anything but a Starlark function.
#[inline(never)]
fn run_other<'a>(
    cx: Context<'a>,
    callee: Value<'a>,
    arguments: Arguments<'_, 'a>,
    star_star: Option<Dict<'a>>,
) -> Result<Value<'a>> {
    let (vm, depth) = (cx.vm(), cx.vm().stack.depth());
    let outer = vm.called_from_rust.replace(depth + 1);
    let call = || {
        vm.stack.ensure_room(cx.heap(), 0)?;
        // SAFETY: there is now room for the frame.
        unsafe { call_other_with(cx, callee, arguments, star_star) }
    };
    // SAFETY: no Starlark function's frame is pushed but by another call from Rust, which unwinds its own.
    let result = unsafe { guarded(cx, depth, call) };
    vm.called_from_rust.set(outer);
    result
}

/// Runs a Starlark function above a new floor.
#[inline(always)]
fn run_function<'a>(
    cx: Context<'a>,
    function: Function<'a>,
    arguments: Arguments<'_, 'a>,
    star_star: Option<Dict<'a>>,
) -> Result<Value<'a>> {
    let (vm, depth) = (cx.vm(), cx.vm().stack.depth());
    let floor_register = if depth == 0 { 0 } else { vm.stack.callback_floor() };
    // SAFETY: no frame uses a register above the floor, and the floor protects the caller's values. Of all
    // that is above it, only the result is used again.
    cx.heap().above_floor(
        floor_register,
        #[inline(always)]
        |floor| unsafe {
            let outer_chain = vm.chain_limit.get();
            let result = guarded(
                cx,
                depth,
                #[inline(always)]
                move || {
                    let registers = prepare(cx, function, arguments, star_star, floor_register + 1)?;
                    run_chains(cx, || {
                        enter::<false>(cx, vm.stack.top(), Callee::of(function), registers, FrameRecord::TO_RUST)
                    })
                },
            );
            vm.chain_limit.set(outer_chain);
            match floor.collection_before_return(depth != 0) {
                Some(how_much) => collect_but(cx, [result?], how_much).map(|[result]| result),
                None => result,
            }
        },
    )
}

/// Runs `body`, which pushes frames, and leaves the stack at its `depth` whatever happens.
///
/// # Safety
/// If `body` pushes a Starlark function's frame, a floor has just been raised for it.
#[inline(always)]
unsafe fn guarded<'a>(cx: Context<'a>, depth: usize, body: impl FnOnce() -> Result<Value<'a>>) -> Result<Value<'a>> {
    let vm = cx.vm();
    if depth == 0 {
        notify(move |observer| observer.thread_entered(&ThreadHooks(vm)));
    }
    // SAFETY: as the caller promises.
    let result = catch_panic("a native function", body).map_err(|error| unsafe { unwind(cx, depth, error) });
    if depth == 0 {
        notify(move |observer| observer.thread_left(&ThreadHooks(vm)));
    }
    result
}

/// Gives `error` its backtrace, shows it to the host, and pops frames down to `depth`.
///
/// # Safety
/// The frames above `depth` have failed, and a floor was raised before the first Starlark one.
#[cold]
unsafe fn unwind(cx: Context<'_>, depth: usize, error: Error) -> Error {
    let (vm, error) = (cx.vm(), cx.traced(error));
    cx.frames().take(vm.stack.depth() - depth).for_each(count_failure);
    let (handler, mut has_shown) = (vm.on_failure.take(), false);
    // SAFETY: each frame is on the stack until it is popped, and all that it uses again is in its registers.
    unsafe {
        while vm.stack.depth() > depth {
            // Native frames go first, because nothing may be keeping their functions alive.
            if (*vm.stack.top()).running().is_some() && !std::mem::replace(&mut has_shown, true) {
                cx.show_failure(&error);
                if let Some(handler) = &handler {
                    // Neither a heap that is over its limit nor the handler's panic should hide `error`.
                    _ = vm.collect_at_instruction(Depth::Full);
                    contain(|| handler(cx, &error));
                }
            }
            let frame = vm.stack.top();
            if let Some((code, pc)) = (*frame).running() {
                code.loops_at(pc).for_each(|state| (*(*frame).registers().add(state).cast::<LoopState<'_>>()).end());
            }
            if vm.is_traced() {
                vm.trace_exit();
            }
            vm.stack.set_top(frame.sub(1));
        }
    }
    vm.on_failure.set(handler);
    error
}

#[cfg(test)]
mod tests {
    use crate::{Globals, Program, Thread, native};

    #[test]
    fn a_callback_has_few_registers_to_clear_whatever_its_callers_have_used() {
        let key = native!(fn check(cx, result: crate::Value) {
            let above = cx.vm().stack.registers_above(cx.heap().floor_register());
            assert!(above <= 1 << 10, "{above} registers are above the floor");
            Ok(result)
        });
        let globals = Globals::extended().builder().function(key).build().unwrap();
        let (wide, some) = ("x, ".repeat(20_000), "x, ".repeat(50));
        let prelude = format!(
            "x = [0]
def sort(): return sorted([1, 2, 3], key = lambda n: check([-n])) == [3, 2, 1] or fail('unsorted')
def deep(n, then): return [{some}deep(n - 1, then)] if n else then()\n"
        );
        let uses = [
            format!("[{wide}]\nsort()"),
            format!("[{wide}sort(), {wide}]"),
            format!("[{wide}]\nstruct(sort = sort).sort()"),
            "deep(200, sort)".to_owned(),
            "def both(): return len(deep(200, list)) and sort()\ndeep(200, both)".to_owned(),
        ];
        for text in uses {
            let program = Program::compile("wide.star", format!("{prelude}{text}"), &globals).unwrap();
            Thread::new().execute(&program).unwrap();
        }
    }
}
