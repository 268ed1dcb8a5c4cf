//! Calls from Rust. Each pins the caller's values, and leaves the stack as it was whatever happens.

use std::cell::Cell;

use larkspur_compile::Instr;

use super::call::{call_native, call_other, enter, with_keywords};
use super::machine::{self, Machine};
use super::{FailureHandler, FrameRecord, Keywords, loops};
use crate::base::{Error, Result};
use crate::hooks::{self, ThreadHooks};
use crate::runtime::heap::Depth;
use crate::runtime::value::object::copy_few;
use crate::runtime::{Args, Context, Dict, Function, Value};

/// A callback takes this many levels of [`MAX_NESTING`](super::MAX_NESTING).
const CALLBACK_LEVELS: usize = 10;
const TOO_DEEP: &str = "stack overflow: too many calls through built-in functions";

impl<'a> Context<'a> {
    /// Calls `callee` with positional arguments.
    ///
    /// Every value that the caller has stays valid, however much the callee allocates.
    #[inline]
    pub fn call(self, callee: Value<'a>, args: &[Value<'a>]) -> Result<Value<'a>> {
        match callee.as_function().filter(|function| function.code().direct_arity == args.len()) {
            Some(function) => self.nested_by(CALLBACK_LEVELS, TOO_DEEP, || run_directly(self, function, args)),
            None => call_indirectly(self, callee, args),
        }
    }

    /// Calls `callee` with positional and keyword arguments.
    pub fn call_with(self, callee: Value<'a>, args: &[Value<'a>], keywords: Dict<'a>) -> Result<Value<'a>> {
        // SAFETY: the slice outlives the call.
        let args = unsafe { Args::from_raw(args.as_ptr(), args.len(), Keywords::none()) };
        call_from_rust(self, callee, args, Some(keywords))
    }

    /// Calls `callee` with the arguments that a native function was given.
    pub fn forward(self, callee: Value<'a>, args: Args<'a>) -> Result<Value<'a>> {
        call_from_rust(self, callee, args, None)
    }

    /// Whether the running native function was called by a loop that will only unpack its result
    /// into pairs, and so takes [`Pairs`](crate::runtime::value::Pairs) in place of a list of tuples.
    #[inline]
    pub(crate) fn caller_wants_pairs(self) -> bool {
        // Through a host's call, which may have no frame of its own, the result would reach Rust.
        if self.vm().called_from_rust.get() == self.vm().stack.depth() {
            return false;
        }
        // SAFETY: a native function is running, so there is a frame below the top, if only the sentinel.
        let Some((code, pc)) = (unsafe { (*self.vm().stack.top().sub(1)).running() }) else { return false };
        let Some(Instr::IterStartPairs { state, .. }) = code.ops.get(pc + 1).map(|next| next.instr) else {
            return false;
        };
        match code.ops[pc].instr {
            Instr::Call { dst, .. } | Instr::CallConst { dst, .. } => dst.0 == state.0,
            Instr::CallMethod { dst, .. } => u32::from(dst.0) == state.0,
            _ => false,
        }
    }
}

#[inline(never)]
fn call_indirectly<'a>(cx: Context<'a>, callee: Value<'a>, args: &[Value<'a>]) -> Result<Value<'a>> {
    // SAFETY: the slice outlives the call.
    let args = unsafe { Args::from_raw(args.as_ptr(), args.len(), Keywords::none()) };
    match callee.as_builtin() {
        Some(builtin) => cx.nested_by(
            CALLBACK_LEVELS,
            TOO_DEEP,
            #[inline(always)]
            move || {
                run_native(
                    cx,
                    #[inline(always)]
                    move || call_native(cx, builtin.native(), args),
                )
            },
        ),
        None => call_from_rust(cx, callee, args, None),
    }
}

#[inline(never)]
fn call_from_rust<'a>(cx: Context<'a>, callee: Value<'a>, args: Args<'a>, more: Option<Dict<'a>>) -> Result<Value<'a>> {
    cx.nested_by(
        CALLBACK_LEVELS,
        TOO_DEEP,
        #[inline(always)]
        move || match callee.as_function() {
            // SAFETY: `enter` pushes the frame, and the registers are free.
            Some(function) => unsafe {
                run_function(cx, |first| {
                    enter(cx, function, args, more, first, FrameRecord::TO_NATIVE).map(|()| Machine::at_top(cx))
                })
            },
            None => run_native(cx, move || {
                with_keywords(cx, args.with_receiver(Value::NONE), more, |args| call_other(cx, callee, args))
            }),
        },
    )
}

/// Runs `call`, which calls anything but a Starlark function.
#[inline(always)]
fn run_native<'a>(cx: Context<'a>, call: impl FnOnce() -> Result<Value<'a>>) -> Result<Value<'a>> {
    let vm = cx.vm();
    let depth = vm.stack.depth();
    let outer = vm.called_from_rust.replace(depth + 1);
    let result = guarded(
        cx,
        depth,
        #[inline(always)]
        move || vm.stack.ensure_room(cx.heap(), 0).and_then(|()| call()),
    );
    vm.called_from_rust.set(outer);
    result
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
                copy_few(args, registers.cast());
                code.unbind_few_locals(registers);
                let frame = vm.stack.push(vm.stack.top(), code, registers, FrameRecord::TO_NATIVE);
                if vm.traced.get() {
                    vm.trace(true);
                }
                Ok(Machine::new(cx, frame, registers.cast(), code.routine.start()))
            },
        )
    }
}

/// Runs a Starlark function above a new floor.
///
/// # Safety
/// `push` pushes its frame, at the register that it is given, and returns the state there. No register
/// from the one before that is in use.
#[inline(always)]
unsafe fn run_function<'a>(cx: Context<'a>, push: impl FnOnce(usize) -> Result<Machine<'a>>) -> Result<Value<'a>> {
    let (vm, heap) = (cx.vm(), cx.heap());
    let depth = vm.stack.depth();
    let first = if depth == 0 { 0 } else { vm.stack.callback_floor() };
    heap.above_floor(
        first,
        #[inline(always)]
        |floor| {
            let outer_chain = vm.chain_limit.get();
            // SAFETY: no frame uses a register from `first` on, and the floor protects the caller's values.
            let result = guarded(
                cx,
                depth,
                #[inline(always)]
                move || unsafe { machine::run(push(first + 1)?) },
            );
            vm.chain_limit.set(outer_chain);
            match floor.last_collection(depth != 0) {
                // SAFETY: of all that is above the floor, only the result is used again.
                Some(how_much) => unsafe { collect_callback(cx, how_much, result?) },
                None => result,
            }
        },
    )
}

/// Frees the garbage of a callback that has returned `value`.
///
/// # Safety
/// Nothing else above the floor is used again.
#[cold]
#[inline(never)]
unsafe fn collect_callback<'a>(cx: Context<'a>, depth: Depth, value: Value<'a>) -> Result<Value<'a>> {
    let (vm, heap) = (cx.vm(), cx.heap());
    // SAFETY: as the caller promises.
    unsafe {
        let root = [Cell::new(value.rebrand())];
        vm.collect(vm.stack.roots(heap, heap.floor_register()), &root, depth).map(|()| root[0].get().rebrand())
    }
}

/// Runs `body`, which pushes frames, and leaves the stack at its `depth` whatever happens.
#[inline(always)]
fn guarded<'a>(cx: Context<'a>, depth: usize, body: impl FnOnce() -> Result<Value<'a>>) -> Result<Value<'a>> {
    let vm = cx.vm();
    if depth == 0 {
        crate::runtime::observer::notify(move |observer| observer.thread_entered(&ThreadHooks(vm)));
    }
    let result = crate::base::catch_panic("a native function", body);
    let result = result.map_err(|error| unwind(cx, depth, error));
    if depth == 0 {
        crate::runtime::observer::notify(move |observer| observer.thread_left(&ThreadHooks(vm)));
    }
    result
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
            _ = vm.collect(vm.stack.roots(&vm.heap, end), &[], Depth::Full);
            crate::base::contain(|| handler(cx, error));
            return;
        }
    }
}
