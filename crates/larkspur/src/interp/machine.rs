//! Dispatch: the interpreter's state, and how one instruction's handler leads to the next.
//!
//! A handler is a function whose four arguments are the state, and it ends by calling the next
//! handler. An optimiser makes that call a jump, so the state stays in machine registers. Nothing
//! relies on that. The stack pointer is checked at every step and return, and [`thread`] puts checks
//! between those. If the native stack has grown, the chain returns to [`run`], which starts another.
//!
//! That jump costs more than most instructions do. So a handler may also be compiled for one
//! [`Successor`], which it then runs in line. The instructions, and the pc, are the same either way.
//!
//! Rules for handlers:
//! - The verifier has checked every register, id and jump, so none is checked again.
//! - The pc is stored in the frame before each instruction, so that every reader sees the exact leaf.
//! - Anything out of line may call back into Starlark, which may move both stacks. Only a
//!   [`Machine::reloaded`] state may be used after it.
//! - Objects move only at a safepoint, where no value is held outside the registers.

use std::marker::PhantomData;
use std::ptr::with_exposed_provenance;
use std::sync::atomic::Ordering::Relaxed;

use cranelift_entity::EntityRef;
use larkspur_compile::{AttrId, CaptureId, ConstId, GlobalId, Instr, Label, Reference, Reg, Regs, Run, SiteId};
use smallvec::SmallVec;

use super::code::CallSite;
use super::loops::State;
use super::{AttrSite, Code, FrameRecord, Keywords, Vm, call, handlers};
use crate::base::Result;
use crate::runtime::heap::Depth;
use crate::runtime::value::object::copy_few;
use crate::runtime::{Args, Context, Flat, Function, NativeFunction, Value, Word};

/// How a chain ends. Anything wider than a word would keep the optimiser from making calls jumps.
pub(crate) type Exit = Result<()>;
pub(crate) type Handler = for<'a> unsafe fn(Context<'a>, *mut FrameRecord, *mut Value<'a>, *const Op) -> Exit;

/// How far a chain may grow the native stack.
const CHAIN_BYTES: usize = 512;
/// The most handlers that run between checks. Without optimisation, each has a large frame.
const CHAIN_LEN: u8 = if cfg!(debug_assertions) { 4 } else { 32 };

/// What a handler knows about the instruction after its own.
pub(crate) trait Successor: Copy {
    /// Runs the instruction at the machine's pc.
    ///
    /// # Safety
    /// It is this kind of instruction, and the state is a handler's.
    unsafe fn run(machine: Machine<'_>) -> Exit;
}

/// Any instruction, which its own handler runs.
#[derive(Clone, Copy)]
pub(crate) struct Unknown;

impl Successor for Unknown {
    #[inline(always)]
    unsafe fn run(Machine { cx, frame, registers, pc, .. }: Machine<'_>) -> Exit {
        // SAFETY: as the caller promises.
        unsafe { ((*pc).handler)(cx, frame, registers, pc) }
    }
}

/// An instruction that is ready to run.
#[repr(C)]
pub(crate) struct Op {
    handler: Handler,
    /// Its [`Reference`], looked up: a constant, or the address of what it names.
    resolved: usize,
    pub(crate) instr: Instr,
}

/// Gives each of a function's instructions its handler, and what `resolve` makes of its reference.
pub(crate) fn thread(code: &[Instr], resolve: impl Fn(Reference) -> usize) -> Box<[Op]> {
    // For each instruction, the most handlers that can have run since a check when it is jumped to.
    let mut unchecked = SmallVec::<[u8; 256]>::from_elem(0, code.len());
    let mut len = 0;
    let ops = code.iter().enumerate().map(|(pc, instr)| {
        len = (len.max(unchecked[pc]) + 1) % CHAIN_LEN;
        let checks = len == 0;
        if matches!(instr, Instr::IterStart { .. } | Instr::IterStartPairs { .. } | Instr::IterRange { .. }) {
            // These check, so that a short loop need have no other check in it.
            len = 0;
        } else if let Some(Label(offset @ 1..)) = instr.label() {
            let target = &mut unchecked[pc + offset as usize];
            *target = len.max(*target);
        }
        // A successor that is run in line would miss its check.
        let successor = code.get(pc + 1).filter(|_| len.max(unchecked[pc + 1]) + 1 < CHAIN_LEN);
        let handler = if checks { check_and_run } else { handlers::of(instr, successor) };
        Op { handler, resolved: instr.reference().map_or(0, &resolve), instr: *instr }
    });
    ops.collect()
}

unsafe fn check_and_run<'a>(
    cx: Context<'a>,
    frame: *mut FrameRecord,
    registers: *mut Value<'a>,
    pc: *const Op,
) -> Exit {
    // SAFETY: the state is a handler's.
    if stack_has_grown(cx) { Ok(()) } else { unsafe { handlers::of(&(*pc).instr, None)(cx, frame, registers, pc) } }
}

#[inline(always)]
fn stack_has_grown(cx: Context<'_>) -> bool {
    stack_pointer() <= cx.vm().chain_limit.get()
}

/// The native stack pointer, or where that cannot be read, an address that ends every chain.
#[inline(always)]
fn stack_pointer() -> usize {
    std::cfg_select! {
        all(target_arch = "x86_64", not(miri)) => {
            let address;
            // SAFETY: it only reads a register.
            unsafe { std::arch::asm!("mov {}, rsp", out(reg) address, options(nomem, nostack, preserves_flags)) };
            address
        }
        all(target_arch = "aarch64", not(miri)) => {
            let address;
            // SAFETY: it only reads a register.
            unsafe { std::arch::asm!("mov {}, sp", out(reg) address, options(nomem, nostack, preserves_flags)) };
            address
        }
        _ => 0,
    }
}

/// Runs the top frame, and all that it calls, until it returns.
///
/// # Safety
/// `start` is in that frame, which has just been pushed for a call from Rust, above a floor.
#[inline(always)]
pub(crate) unsafe fn run(start: Machine<'_>) -> Result<Value<'_>> {
    let (cx, vm) = (start.cx, start.vm());
    cx.charge(1)?;
    vm.chain_limit.set(stack_pointer().wrapping_sub(CHAIN_BYTES));
    // SAFETY: the top frame is a Starlark function's, and its pc is the next instruction. What it
    // returns is taken before anything can collect.
    unsafe {
        Unknown::run(start)?;
        loop {
            if let Some(value) = vm.returned.replace(Value::UNBOUND).bound() {
                return Ok(value.rebrand());
            }
            // Past any check, which might end the chain again before it has begun.
            let Machine { frame, registers, pc, .. } = Machine::at_top(cx);
            handlers::of(&(*pc).instr, None)(cx, frame, registers, pc)?;
        }
    }
}

/// The state of the interpreter at one instruction.
///
/// Its methods are unsafe for one reason: each operand must be the running instruction's, and the
/// state must not be stale.
#[derive(Clone, Copy)]
pub(crate) struct Machine<'a, S = Unknown> {
    pub(crate) cx: Context<'a>,
    pub(crate) frame: *mut FrameRecord,
    pub(crate) registers: *mut Value<'a>,
    pub(crate) pc: *const Op,
    successor: PhantomData<S>,
}

/// Declares methods that are inlined, and whose bodies are unsafe for the reason above.
macro_rules! unchecked {
    ($($(#[$doc:meta])* fn $name:ident($($parameters:tt)*) $(-> $returns:ty)? $body:block)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        pub(crate) unsafe fn $name($($parameters)*) $(-> $returns)? {
            // SAFETY: the rules at the top of this file.
            unsafe { $body }
        }
    )*};
}

impl<'a> Machine<'a> {
    unchecked! {
        fn at_top(cx: Context<'a>) -> Self {
            Self::in_frame(cx, cx.vm().stack.top())
        }

        fn in_frame(cx: Context<'a>, frame: *mut FrameRecord) -> Self {
            Machine::new(cx, frame, (*frame).registers.get().cast(), (*frame).pc.load(Relaxed))
        }

        /// Shows readers of the stack that the instruction at `pc` is the one being run.
        fn published(self) -> Self {
            (*self.frame).pc.store(self.pc.cast_mut(), Relaxed);
            self
        }

        /// Runs the instruction at `pc`.
        fn go(self) -> Exit {
            Unknown::run(self.published())
        }

        /// The same, or leaves that to a new chain.
        fn check_and_go(self) -> Exit {
            if stack_has_grown(self.cx) {
                std::hint::cold_path();
                self.published();
                return Ok(());
            }
            self.go()
        }

        /// Counts a step, then runs the instruction at `pc`.
        fn step(self) -> Exit {
            if self.vm().meter.spend(1) { refuel_and_go(self.cx, self.frame, self.registers, self.pc) } else { self.check_and_go() }
        }
    }
}

impl<'a, S: Successor> Machine<'a, S> {
    #[inline(always)]
    pub(crate) fn new(cx: Context<'a>, frame: *mut FrameRecord, registers: *mut Value<'a>, pc: *const Op) -> Self {
        Machine { cx, frame, registers, pc, successor: PhantomData }
    }

    #[inline(always)]
    pub(crate) fn vm(self) -> &'a Vm {
        self.cx.vm()
    }

    #[inline(always)]
    fn has_room(self, code: &Code, values: *mut Word) -> bool {
        self.vm().stack.has_room(self.frame, values.wrapping_add(code.frame_size))
    }

    #[inline(always)]
    pub(crate) fn address(self, register: Reg) -> *mut Word {
        self.registers.wrapping_add(register.0 as usize).cast()
    }

    unchecked! {
        /// The state at another instruction of this function.
        fn at(self, Label(offset): Label) -> Machine<'a> {
            Machine::new(self.cx, self.frame, self.registers, self.pc.offset(offset as isize))
        }

        /// The same instruction, wherever the stacks now are.
        fn reloaded(self) -> Self {
            let frame = self.vm().stack.top();
            Machine { frame, registers: (*frame).registers.get().cast(), ..self }
        }

        fn get(self, register: Reg) -> Value<'a> {
            self.registers.add(register.0 as usize).read()
        }

        fn set(self, register: Reg, value: Value<'a>) {
            self.registers.add(register.0 as usize).write(value)
        }

        /// Valid until the next store to one of them.
        fn slice(self, first: Reg, len: usize) -> &'a [Value<'a>] {
            std::slice::from_raw_parts(self.registers.add(first.0 as usize), len)
        }

        fn arguments(self, first: Reg, count: usize) -> Args<'a> {
            Args::from_raw(self.address(first).cast(), count, Keywords::none())
        }

        fn state(self, first: Regs<3>) -> &'a State<'a> {
            &*self.registers.add(first.0 as usize).cast()
        }

        fn code(self) -> &'a Code {
            (*self.frame).code()
        }

        /// A call puts the function before its registers.
        fn function(self) -> Function<'a> {
            Function::assume(self.registers.sub(1).read())
        }

        fn constant(self, _: ConstId) -> Value<'a> {
            Value::from_bits((*self.pc).resolved)
        }

        /// A constant that the verifier has found to be a string.
        fn text(self, id: ConstId) -> Flat<'a> {
            Flat::assume(self.constant(id))
        }

        fn constants(self, run: Run) -> &'a [Value<'a>] {
            std::slice::from_raw_parts(with_exposed_provenance((*self.pc).resolved), run.len as usize)
        }

        fn site(self, _: SiteId) -> &'a CallSite {
            &*with_exposed_provenance((*self.pc).resolved)
        }

        fn global(self, id: GlobalId) -> Value<'a> {
            self.function().globals().cells().get_unchecked(id.index()).get()
        }

        fn capture(self, id: CaptureId) -> Value<'a> {
            *self.function().operands().get_unchecked(self.code().parameters.defaults.len() + id.index())
        }

        fn attr(self, _: AttrId) -> &'a AttrSite {
            &*with_exposed_provenance((*self.pc).resolved)
        }

        fn next(self) -> Exit {
            S::run(self.at(Label(1)).published())
        }

        fn jump(self, target: Label) -> Exit {
            self.at(target).go()
        }

        /// The fence keeps this a branch: a conditional move would make dispatch wait for the operands.
        fn jump_if(self, condition: bool, target: Label) -> Exit {
            if condition {
                std::sync::atomic::compiler_fence(std::sync::atomic::Ordering::SeqCst);
                return self.jump(target);
            }
            self.next()
        }

        fn enter_loop(self, target: Label) -> Exit {
            self.at(target).check_and_go()
        }

        fn jump_back(self, target: Label) -> Exit {
            self.at(target).step()
        }

        /// Ends an instruction that has allocated nothing.
        fn put(self, dst: Reg, value: Value<'a>) -> Exit {
            self.set(dst, value);
            self.next()
        }

        /// Ends an instruction that may have allocated.
        fn poll(self) -> Exit {
            if self.vm().heap.wants_safepoint() { safepoint_and_next(self.cx, self.frame, self.registers, self.pc) } else { self.next() }
        }

        /// Ends an instruction that has made `value` without calling back.
        fn made(self, dst: Reg, value: impl Into<Value<'a>>) -> Exit {
            self.set(dst, value.into());
            self.poll()
        }

        /// Ends an instruction that has got `value` from out of line.
        fn finish(self, dst: Reg, value: impl Into<Value<'a>>) -> Exit {
            self.reloaded().made(dst, value)
        }

        /// Ends a conditional jump that was decided out of line.
        fn decided(self, condition: bool, target: Label) -> Exit {
            safepoint_if_wanted(self.cx)?;
            self.reloaded().jump_if(condition, target)
        }

        /// Ends a call that was made out of line: goes into the frame that it pushed, if it did.
        fn called(self, dst: Reg, result: Value<'a>) -> Exit {
            if !result.is(call::ENTERED) {
                return self.finish(dst, result);
            }
            safepoint_if_wanted(self.cx)?;
            Machine::at_top(self.cx).step()
        }

        /// Pushes a frame for `callee`, if it is a Starlark function whose arguments need no binding.
        fn enter_directly(self, callee: Value<'a>, count: usize, args: Reg, dst: Reg) -> Option<Machine<'a>> {
            let (function, values) = (callee.as_function()?, self.address(args));
            let code = function.code();
            if count != code.direct_arity || !self.has_room(code, values) {
                std::hint::cold_path();
                return None;
            }
            Some(self.push(function, code, values, dst))
        }

        /// The same, if they need only default values after them. Unless they are `in_place`, they are
        /// copied to the end of this frame.
        fn enter_plainly(self, callee: Value<'a>, count: usize, args: Reg, in_place: bool, dst: Reg) -> Option<Machine<'a>> {
            let function = callee.as_function()?;
            let code = function.code();
            let values = if in_place { self.address(args) } else { self.registers.wrapping_add(self.code().frame_size + 1).cast() };
            if !code.plain_arities.contains(&count) || !self.has_room(code, values) {
                return None;
            }
            if !in_place {
                copy_few(self.slice(args, count), values.cast());
            }
            copy_few(function.operands().get_unchecked(count - code.plain_arities.start..code.parameters.defaults.len()), values.add(count).cast());
            Some(self.push(function, code, values, dst))
        }

        /// Pushes a frame, for which there is room, over the `values` of all the function's parameters.
        fn push(self, function: Function<'a>, code: &Code, values: *mut Word, dst: Reg) -> Machine<'a> {
            values.sub(1).write(Value::from(function).rebrand());
            code.unbind_few_locals(values);
            let frame = self.vm().stack.push(self.frame, code, values, dst.0 as usize);
            Machine::new(self.cx, frame, values.cast(), code.routine.start())
        }

        /// Ends an instruction by calling a native function, on a thread that has no call tracer. Only a
        /// method's `args` have a receiver.
        fn call_native(self, dst: Reg, native: &NativeFunction, args: Args<'a>) -> Exit {
            let stack = &self.vm().stack;
            stack.push_native(self.frame, &native.activity.0);
            let value = native.body.call(self.cx, args).map_err(|error| self.vm().in_top_frame(error))?;
            let frame = stack.top().sub(1);
            stack.set_top(frame);
            Machine { frame, registers: (*frame).registers.get().cast(), ..self }.made(dst, value)
        }

        /// Pops the frame, and gives `value` to the caller.
        fn leave(self, value: Value<'a>) -> Exit {
            let (result, frame) = ((*self.frame).result.get(), self.frame.sub(1));
            self.vm().stack.set_top(frame);
            if result == FrameRecord::TO_NATIVE {
                self.vm().returned.set(value.rebrand());
                return Ok(());
            }
            let caller = Machine::in_frame(self.cx, frame);
            caller.registers.add(result).write(value);
            caller.at(Label(1)).check_and_go()
        }
    }
}

#[cold]
#[inline(never)]
unsafe fn refuel_and_go<'a>(
    cx: Context<'a>,
    frame: *mut FrameRecord,
    registers: *mut Value<'a>,
    pc: *const Op,
) -> Exit {
    cx.vm().meter.refuel()?;
    // SAFETY: the state is a handler's.
    unsafe { Machine::<Unknown>::new(cx, frame, registers, pc).check_and_go() }
}

#[cold]
#[inline(never)]
unsafe fn safepoint_and_next<'a>(
    cx: Context<'a>,
    frame: *mut FrameRecord,
    registers: *mut Value<'a>,
    pc: *const Op,
) -> Exit {
    // SAFETY: the state is that of a handler which has stored its result.
    unsafe {
        safepoint(cx)?;
        Machine::<Unknown>::new(cx, frame, registers, pc).next()
    }
}

/// # Safety
/// As for [`safepoint`].
#[inline(always)]
pub(crate) unsafe fn safepoint_if_wanted(cx: Context<'_>) -> Result<()> {
    // SAFETY: as the caller promises.
    if cx.heap().wants_safepoint() { unsafe { safepoint(cx) } } else { Ok(()) }
}

/// Collects if that is due, and looks at the limits. Neither stack moves.
///
/// # Safety
/// The top frame is a Starlark function's, and every value in use above the floor is in a register.
#[cold]
#[inline(never)]
unsafe fn safepoint(cx: Context<'_>) -> Result<()> {
    let vm = cx.vm();
    vm.meter.check_interrupted()?;
    // SAFETY: as the caller promises.
    unsafe {
        let frame = &*vm.stack.top();
        let Some((code, pc)) = frame.running().filter(|_| vm.heap.take_safepoint()) else { return Ok(()) };
        let live = code.live_registers(pc);
        vm.collect(vm.stack.roots(&vm.heap, vm.stack.number_of(frame.registers.get()) + live), &[], Depth::Due)
    }
}
