//! Dispatch: the interpreter's state, and how one instruction leads to the next.
//!
//! A *register* is one of a frame's places for values, and the *pc* is the instruction that is running. A *step*
//! is what the step limit counts, which here is a call or a jump back. The *stacks* are the thread's arrays of frames
//! and of registers. The *verifier* has checked the bytecode once, and the *linker* has made each instruction an [`Op`].
//!
//! **What a handler sees.** A handler is a function that does the work of one kind of instruction. It is given the
//! instruction's [`Operand`]s, and returns an [`Ending`], such as "store this, and go on". Only endings jump,
//! collect or enter a function, and only they write to registers, but for a loop's own [`LoopState`]. So a handler
//! is safe code, and no value moves while it holds one. (A callback may collect, but the handler's values are pinned
//! then, and `Load` collects before its handler starts.) An instruction has one or more handlers, tried in order:
//!
//! - A *quick* handler returns an `Option`, and gives `None` for what is not its case. It has no [`Context`],
//!   so it cannot fail, call back into Starlark, or allocate beyond what the nursery has ready. It changes nothing
//!   before it gives `None`, since the next handler starts afresh.
//! - A *general* handler returns a `Result`, and may do anything. After it the machine finds the stacks
//!   again, since a callback may have moved them, and stops at a safepoint if the heap wants one.
//! - A last handler that needs no context and has no other case returns its ending as it is.
//!
//! For example, `Add` tries `on_numbers`, `short_sum` and `short_list_sum`, and then the general `binary`. Each of them ends with
//! a [`Store`] of the sum. The [`table`](super::table) has the list for every instruction.
//!
//! **How it runs.** Each handler has a *wrapper*: a function whose four arguments are the fields of a [`Machine`].
//! It decodes the operands, calls the handler, carries out the ending, and last calls the next instruction's
//! wrapper. A run of such calls is a *chain*. An optimiser makes them jumps, so the state stays in the processor's
//! registers, but nothing relies on it: the stack pointer is checked at every step and return, and the linker puts
//! checks between those. If the native stack has grown, the chain returns an [`Exit`] of `Ok`, and
//! [`run_chains`] starts another.
//!
//! The jump costs more than most instructions do. So a wrapper may also be compiled for one [`Successor`], or kind
//! of next instruction, which it then runs in line. Either way, the pc is stored in the frame before each instruction, so that
//! a backtrace or a profiler always sees the exact line.

use std::marker::PhantomData;
use std::ptr::with_exposed_provenance;

use cranelift_entity::EntityRef;
use larkspur_compile::{
    AttrId, CaptureId, CompareOp, ConstId, Divisor, Form, FunctionId, GlobalId, Instr, Label, LoadId, Reg, Regs, Role,
    Run, ShiftCount, ShortReg, SiteId, StopKind, UnaryOp,
};

use crate::base::{Result, write_few};
use crate::runtime::{
    AttrSite, CallSite, Code, Context, Counters, Depth, Exit, FrameRecord, Function, LoadStatement, LoopState,
    NativeFunction, Nursery, Op, Runnable, Value, Vm,
};

/// The state of the interpreter at one instruction.
///
/// Its methods are unsafe for one reason. The state has to be *current*: `frame` is the top frame, the rest
/// is that frame's, and each operand is the instruction's own. The verifier has checked every register, id and
/// jump in those, so none is checked again.
#[derive(Clone, Copy)]
pub(super) struct Machine<'a, S = Unknown> {
    pub(super) cx: Context<'a>,
    pub(super) frame: *mut FrameRecord,
    pub(super) registers: *mut Value<'a>,
    pub(super) pc: *const Op,
    successor: PhantomData<S>,
}

/// What a wrapper knows about the instruction after its own.
pub(super) trait Successor: Copy {
    /// Runs the instruction at the machine's pc.
    ///
    /// # Safety
    /// The state is current, and it is this kind of instruction.
    unsafe fn run(machine: Machine<'_>) -> Exit;
}

/// Any instruction, which its own wrapper runs.
#[derive(Clone, Copy)]
pub(super) struct Unknown;

impl Successor for Unknown {
    #[inline(always)]
    unsafe fn run(Machine { cx, frame, registers, pc, .. }: Machine<'_>) -> Exit {
        // SAFETY: as the caller promises.
        unsafe { ((*pc).handler)(cx, frame, registers, pc) }
    }
}

#[allow(unsafe_op_in_unsafe_fn, reason = "every method relies on the state being current, and on nothing else")]
impl<'a, S: Successor> Machine<'a, S> {
    #[inline(always)]
    pub(super) fn new(cx: Context<'a>, frame: *mut FrameRecord, registers: *mut Value<'a>, pc: *const Op) -> Self {
        Machine { cx, frame, registers, pc, successor: PhantomData }
    }

    /// The state that `frame` has recorded.
    #[inline(always)]
    pub(super) unsafe fn in_frame(cx: Context<'a>, frame: *mut FrameRecord) -> Self {
        Machine::new(cx, frame, (*frame).registers().cast(), (*frame).pc())
    }

    #[inline(always)]
    pub(super) fn vm(self) -> &'a Vm {
        self.cx.vm()
    }

    /// The state at this instruction, wherever the stacks now are. This makes it current after a callback.
    #[inline(always)]
    pub(super) unsafe fn reloaded(self) -> Self {
        self.moved_to(self.vm().stack.top())
    }

    /// The same instruction, now that its frame is at `frame`.
    #[inline(always)]
    pub(super) unsafe fn moved_to(self, frame: *mut FrameRecord) -> Self {
        Machine::new(self.cx, frame, (*frame).registers().cast(), self.pc)
    }

    /// Where `state` is now, which was decoded when the machine was `before`.
    #[inline(always)]
    pub(super) unsafe fn relocated(self, before: Self, state: &LoopState<'a>) -> &'a LoopState<'a> {
        &*self.registers.byte_add(std::ptr::from_ref(state).addr() - before.registers.addr()).cast()
    }

    /// What a quick handler may use.
    #[inline(always)]
    pub(super) unsafe fn quick(self) -> Quick<'a> {
        Quick(Machine::new(self.cx, self.frame, self.registers, self.pc))
    }

    /// The running function, which a call puts before its registers.
    #[inline(always)]
    pub(super) unsafe fn function(self) -> Function<'a> {
        Function::assume(self.registers.sub(1).read())
    }

    #[inline(always)]
    pub(super) unsafe fn code(self) -> &'a Code<'a> {
        (*self.frame).code()
    }

    /// The values of `count` registers from `first` on.
    #[inline(always)]
    pub(super) unsafe fn row(self, first: Register<'a>, count: usize) -> &'a [Value<'a>] {
        std::slice::from_raw_parts(self.registers.add(first.number()), count)
    }

    /// The `T` that the linker has found for this instruction, whose address is in [`Op::resolved`].
    #[inline(always)]
    unsafe fn resolved<T>(self) -> &'a T {
        &*with_exposed_provenance((*self.pc).resolved)
    }

    /// The constant that the linker has found for this instruction.
    #[inline(always)]
    pub(super) unsafe fn constant(self) -> Value<'a> {
        Value::from_bits((*self.pc).resolved)
    }

    /// The built-in that this instruction stands for, as `Len` stands for a call of `len`.
    #[inline(always)]
    pub(super) unsafe fn intrinsic(self) -> &'a NativeFunction {
        self.resolved()
    }

    /// The counters that this instruction, which is a `Count`, adds to.
    #[inline(always)]
    pub(super) unsafe fn counters(self) -> &'a Counters {
        self.resolved()
    }

    #[inline(always)]
    pub(super) unsafe fn set(self, register: usize, value: Value<'a>) {
        self.registers.add(register).write(value);
    }

    /// The instruction that this one jumps to.
    #[inline(always)]
    unsafe fn destination(self, target: Target<'a>) -> *const Op {
        match target {
            Target::Address => with_exposed_provenance((*self.pc).resolved),
            Target::Offset(&offset) => self.pc.offset(offset as isize),
        }
    }

    /// Moves to the instruction at `pc`, and shows readers of the stack that.
    #[inline(always)]
    pub(super) unsafe fn at(self, pc: *const Op) -> Machine<'a> {
        (*self.frame).set_pc(pc);
        Machine::new(self.cx, self.frame, self.registers, pc)
    }

    /// Runs the next instruction.
    #[inline(always)]
    pub(super) unsafe fn next(self) -> Exit {
        S::run(self.at(self.pc.add(1)))
    }

    /// Stops at a safepoint if the heap wants one, and `IS_GENERAL` says that a general handler has run. Neither
    /// stack moves.
    #[inline(always)]
    pub(super) unsafe fn poll<const IS_GENERAL: bool>(self) -> Result<()> {
        if IS_GENERAL && self.cx.heap().wants_safepoint() { safepoint(self.cx) } else { Ok(()) }
    }

    /// Runs the instruction at the pc, unless the native stack has grown, in which case the next chain does.
    #[inline(always)]
    pub(super) unsafe fn check_and_run(self) -> Exit {
        if stack_has_grown(self.cx) {
            std::hint::cold_path();
            return Ok(());
        }
        Unknown::run(Machine::new(self.cx, self.frame, self.registers, self.pc))
    }

    /// Counts a step, then runs the instruction at `pc`. A limit is reported at this one.
    #[inline(always)]
    pub(super) unsafe fn step_to(self, pc: *const Op) -> Exit {
        if self.vm().meter.spend(1) {
            return refuel_and_run(self.cx, self.frame, self.registers, pc);
        }
        self.at(pc).check_and_run()
    }
}

/// Looks at the limits once the meter has counted down its steps, and then runs the instruction at `pc`.
///
/// # Safety
/// The state is current, but for its pc, which is the instruction to go on at.
#[cold]
#[inline(never)]
pub(super) unsafe fn refuel_and_run<'a>(
    cx: Context<'a>,
    frame: *mut FrameRecord,
    registers: *mut Value<'a>,
    pc: *const Op,
) -> Exit {
    cx.vm().refuel()?;
    // SAFETY: as the caller promises. A step leads only to a function's start or to the target of a jump.
    unsafe {
        (*frame).set_pc(pc);
        if let Some(on_sample) = (*frame).code().file.on_sample {
            on_sample(cx, frame);
        }
        Machine::<Unknown>::new(cx, frame, registers, (*frame).pc()).check_and_run()
    }
}

/// Looks at the limits, and collects if that is due.
///
/// # Safety
/// The top frame is a Starlark function's, and every value in use above the floor is in a register.
#[cold]
#[inline(never)]
unsafe fn safepoint(cx: Context<'_>) -> Result<()> {
    cx.vm().meter.check_interrupted()?;
    // SAFETY: as the caller promises.
    if cx.heap().take_safepoint() { unsafe { cx.vm().collect_at_instruction(Depth::Due) } } else { Ok(()) }
}

/// Stops at a safepoint, and runs the next instruction. A wrapper jumps here, and so need not save the state for it.
///
/// # Safety
/// The state is current, and every value in use is in a register.
#[cold]
#[inline(never)]
unsafe fn safepoint_and_next<'a>(
    cx: Context<'a>,
    frame: *mut FrameRecord,
    registers: *mut Value<'a>,
    pc: *const Op,
) -> Exit {
    // SAFETY: as the caller promises. Neither stack moves.
    unsafe { safepoint(cx).and_then(|()| Machine::<Unknown>::new(cx, frame, registers, pc).next()) }
}

/// Runs `first`, which starts a chain in a frame whose result goes to Rust, and more chains until that returns.
///
/// # Safety
/// That frame is above a floor. The caller puts `chain_limit` back afterwards, for the chain that it is in itself.
#[inline(always)]
pub(super) unsafe fn run_chains<'a>(cx: Context<'a>, first: impl FnOnce() -> Exit) -> Result<Value<'a>> {
    /// How far a chain may grow the native stack.
    const CHAIN_BYTES: usize = 512;
    let vm = cx.vm();
    vm.chain_limit.set(stack_pointer().wrapping_sub(CHAIN_BYTES));
    first()?;
    // SAFETY: a chain ends with its frame's pc at the instruction that is to run next. What the function
    // returns is taken before anything can collect.
    unsafe {
        loop {
            match vm.returned.replace(Value::UNBOUND).bound() {
                Some(value) => return Ok(value.rebrand()),
                None => Unknown::run(Machine::in_frame(cx, vm.stack.top()))?,
            }
        }
    }
}

#[inline(always)]
pub(super) fn stack_has_grown(cx: Context<'_>) -> bool {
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

/// What a quick handler has in place of a context.
#[derive(Clone, Copy)]
pub(super) struct Quick<'a>(Machine<'a>);

impl<'a> Quick<'a> {
    #[inline(always)]
    pub(super) fn nursery(self) -> Nursery<'a> {
        self.0.cx.nursery()
    }

    /// `Some` unless a tracer has to see every call, in which case no built-in may be run in line.
    #[inline(always)]
    pub(super) fn untraced(self) -> Option<()> {
        (!self.0.vm().is_traced()).then_some(())
    }

    /// Counts `steps`, unless the limits would have to be looked at first.
    #[inline(always)]
    pub(super) fn try_steps(self, steps: usize) -> Option<()> {
        self.0.vm().meter.try_spend(steps)
    }

    /// # Safety
    /// The caller does nothing with it that a quick handler may not.
    #[inline(always)]
    pub(super) unsafe fn machine(self) -> Machine<'a> {
        self.0
    }
}

/// A field of an instruction, and what a handler gets for it.
pub(super) trait Operand<'a> {
    type Decoded;

    /// # Safety
    /// The state is current, and this is a field of its instruction.
    unsafe fn decode(&'a self, machine: Machine<'a, impl Successor>) -> Self::Decoded;
}

macro_rules! operands {
    ($($field:ty => $decoded:ty, |$this:pat_param, $machine:pat_param| $decode:expr;)*) => {$(
        impl<'a> Operand<'a> for $field {
            type Decoded = $decoded;

            #[inline(always)]
            #[allow(unsafe_op_in_unsafe_fn, reason = "the verifier has checked the field, and the linker has resolved it")]
            unsafe fn decode(&'a self, $machine: Machine<'a, impl Successor>) -> $decoded {
                let $this = self;
                $decode
            }
        }
    )*};
}

operands! {
    Reg => Register<'a>, |Reg(number), m| Register(m.registers, Number::Full(number, 0));
    ShortReg => Register<'a>, |ShortReg(number), m| Register(m.registers, Number::Short(number));
    Regs<2> => [Register<'a>; 2], |Regs(first), m| [0, 1].map(|offset| Register(m.registers, Number::Full(first, offset)));
    Regs<3> => &'a LoopState<'a>, |Regs(first), m| &*m.registers.add(*first as usize).cast();
    Label => Target<'a>, |Label(offset), m| if has_room_for_target(&(*m.pc).instr) { Target::Address } else { Target::Offset(offset) };
    ConstId => Value<'a>, |_, m| m.constant();
    Run => &'a [Value<'a>], |run, m| std::slice::from_raw_parts(m.resolved(), run.len as usize);
    AttrId => &'a AttrSite<'a>, |_, m| m.resolved();
    SiteId => &'a CallSite<'a>, |_, m| m.resolved();
    LoadId => &'a LoadStatement, |_, m| m.resolved();
    FunctionId => Runnable<'a>, |_, m| Runnable::new(m.resolved());
    GlobalId => Named<'a>, |id, m| Named { index: id.index(), value: m.function().globals().slots().get_unchecked(id.index()).get() };
    CaptureId => Named<'a>, |id, m| {
        let value = *m.function().operands().get_unchecked(m.code().parameters.default_slots.len() + id.index());
        Named { index: id.index(), value }
    };
    i32 => Value<'a>, |&n, _| n.into();
    Divisor => i32, |&Divisor(n), _| { std::hint::assert_unchecked(n > 0); n };
    ShiftCount => Value<'a>, |&ShiftCount(n), _| { std::hint::assert_unchecked(n < ShiftCount::LIMIT); (n as i32).into() };
    u8 => usize, |&count, _| count.into();
    u16 => usize, |&count, _| count.into();
    u32 => usize, |&count, _| count as usize;
    bool => bool, |&it, _| it;
    StopKind => StopKind, |&it, _| it;
    Form => Form, |&it, _| it;
    Role => Role, |&it, _| it;
    UnaryOp => UnaryOp, |&it, _| it;
    CompareOp => CompareOp, |&it, _| it;
}

/// A register of the running frame. Its number is read from the instruction only when it is needed, which
/// leaves a machine register free until then.
#[derive(Clone, Copy)]
pub(super) struct Register<'a>(*const Value<'a>, Number<'a>);

#[derive(Clone, Copy)]
enum Number<'a> {
    /// The instruction's field that names a register, and how many registers after that one this is.
    Full(&'a u32, usize),
    Short(&'a u16),
}

impl<'a> Register<'a> {
    #[inline(always)]
    pub(super) fn number(self) -> usize {
        match self.1 {
            Number::Full(&first, offset) => first as usize + offset,
            Number::Short(&number) => number.into(),
        }
    }

    #[inline(always)]
    pub(super) fn get(self) -> Value<'a> {
        // SAFETY: it was decoded from the running instruction. If the registers have moved since, the
        // old array is still there, and its values have been pinned.
        unsafe { self.0.add(self.number()).read() }
    }

    /// The ending that will put `value` in this register. Nothing is written yet.
    #[inline(always)]
    pub(super) fn store(self, value: impl Into<Value<'a>>) -> Store<'a> {
        Store([(self, value.into())])
    }
}

/// A global or a captured variable.
#[derive(Clone, Copy)]
pub(super) struct Named<'a> {
    pub(super) index: usize,
    pub(super) value: Value<'a>,
}

/// Where the running instruction may jump to.
#[derive(Clone, Copy)]
pub(super) enum Target<'a> {
    /// The address is in [`Op::resolved`]. Every later instruction waits for a jump's target, so each cycle counts.
    Address,
    Offset(&'a i32),
}

/// Whether a jump needs [`Op::resolved`] for nothing else.
#[inline(always)]
pub(super) fn has_room_for_target(instr: &Instr) -> bool {
    instr.reference().is_none() && instr.intrinsic().is_none()
}

/// How an instruction ends.
pub(super) trait Ending<'a> {
    /// # Safety
    /// The state is current, and a handler of its instruction has just returned this.
    unsafe fn finish<const IS_GENERAL: bool>(self, machine: Machine<'a, impl Successor>) -> Exit;
}

/// What the last of an instruction's handlers returns: an [`Ending`] or a `Result` of one, but never "not my case".
pub(super) trait Conclusion<'a> {
    /// # Safety
    /// The state was current when the handler that returned this started.
    unsafe fn conclude(self, machine: Machine<'a, impl Successor>) -> Exit;
}

impl<'a, E: Ending<'a>> Conclusion<'a> for E {
    #[inline(always)]
    unsafe fn conclude(self, machine: Machine<'a, impl Successor>) -> Exit {
        // SAFETY: a handler that cannot fail has had no context.
        unsafe { self.finish::<false>(machine) }
    }
}

impl<'a, E: Ending<'a>> Conclusion<'a> for Result<E> {
    #[inline(always)]
    unsafe fn conclude(self, machine: Machine<'a, impl Successor>) -> Exit {
        // SAFETY: the handler has left its own frame on top.
        unsafe { self?.finish::<true>(machine.reloaded()) }
    }
}

/// Stores `N` values, in order, and goes on.
pub(super) struct Store<'a, const N: usize = 1>(pub(super) [(Register<'a>, Value<'a>); N]);
/// Stores nothing, and goes on.
pub(super) type Next<'a> = Store<'a, 0>;

#[inline(always)]
pub(super) fn next<'a>() -> Next<'a> {
    Store([])
}

/// Stores the elements of a sequence, one to a register, and goes on.
pub(super) struct Spread<'a, I>(Outputs<'a>, I);

/// The first and the count of adjacent registers that the running instruction writes.
#[derive(Clone, Copy)]
pub(super) struct Outputs<'a>(Register<'a>, usize);

impl<'a> Outputs<'a> {
    /// # Safety
    /// The instruction has that many from `first` on.
    #[inline(always)]
    pub(super) unsafe fn new(first: Register<'a>, count: usize) -> Self {
        Outputs(first, count)
    }

    #[inline(always)]
    pub(super) fn count(self) -> usize {
        self.1
    }

    /// Stores `values`, of which there are `len`, if that is one for each register.
    #[inline(always)]
    pub(super) fn store<I: Iterator<Item = Value<'a>>>(self, len: usize, values: I) -> Option<Spread<'a, I>> {
        (len == self.1).then_some(Spread(self, values))
    }
}

/// Jumps forward if the condition holds, and otherwise goes on.
pub(super) struct Branch<'a>(pub(super) bool, pub(super) Target<'a>);
/// Jumps back, which costs a step.
pub(super) struct JumpBack<'a>(pub(super) Target<'a>);
/// Jumps to the end of a loop whose state has just been set up, where it takes its first element.
pub(super) struct EnterLoop<'a>(pub(super) Target<'a>);

/// The end of a turn of a loop.
pub(super) enum Turn<'a, const N: usize> {
    /// Stores the next element, and jumps back.
    Again(Store<'a, N>, Target<'a>),
    /// Ends the loop, and goes on.
    Done(&'a LoopState<'a>),
}

#[allow(unsafe_op_in_unsafe_fn, reason = "each ending relies on the state being current, and on nothing else")]
mod endings {
    use super::*;

    impl<'a, const N: usize> Store<'a, N> {
        #[inline(always)]
        unsafe fn write(self, m: Machine<'a, impl Successor>) {
            for (register, value) in self.0 {
                m.set(register.number(), value);
            }
        }
    }

    impl<'a, const N: usize> Ending<'a> for Store<'a, N> {
        #[inline(always)]
        unsafe fn finish<const IS_GENERAL: bool>(self, m: Machine<'a, impl Successor>) -> Exit {
            self.write(m);
            if IS_GENERAL && m.cx.heap().wants_safepoint() {
                return safepoint_and_next(m.cx, m.frame, m.registers, m.pc);
            }
            m.next()
        }
    }

    impl<'a, I: Iterator<Item = Value<'a>>> Ending<'a> for Spread<'a, I> {
        #[inline(always)]
        unsafe fn finish<const IS_GENERAL: bool>(self, m: Machine<'a, impl Successor>) -> Exit {
            let Spread(Outputs(first, count), values) = self;
            write_few(values.take(count), m.registers.add(first.number()));
            next().finish::<IS_GENERAL>(m)
        }
    }

    impl<'a> Ending<'a> for Branch<'a> {
        #[inline(always)]
        unsafe fn finish<const IS_GENERAL: bool>(self, m: Machine<'a, impl Successor>) -> Exit {
            m.poll::<IS_GENERAL>()?;
            if self.0 {
                // The fence keeps this a branch: a conditional move would make dispatch wait for the operands.
                std::sync::atomic::compiler_fence(std::sync::atomic::Ordering::SeqCst);
                return Unknown::run(m.at(m.destination(self.1)));
            }
            m.next()
        }
    }

    impl<'a> Ending<'a> for JumpBack<'a> {
        #[inline(always)]
        unsafe fn finish<const IS_GENERAL: bool>(self, m: Machine<'a, impl Successor>) -> Exit {
            m.poll::<IS_GENERAL>()?;
            m.step_to(m.destination(self.0))
        }
    }

    impl<'a> Ending<'a> for EnterLoop<'a> {
        #[inline(always)]
        unsafe fn finish<const IS_GENERAL: bool>(self, m: Machine<'a, impl Successor>) -> Exit {
            // The pc is moved first, since an error ends only the loops that it is in.
            let m = m.at(m.destination(self.0));
            m.poll::<IS_GENERAL>()?;
            m.check_and_run()
        }
    }

    impl<'a, const N: usize> Ending<'a> for Turn<'a, N> {
        #[inline(always)]
        unsafe fn finish<const IS_GENERAL: bool>(self, m: Machine<'a, impl Successor>) -> Exit {
            match self {
                Turn::Again(store, body) => {
                    store.write(m);
                    JumpBack(body).finish::<IS_GENERAL>(m)
                }
                Turn::Done(state) => {
                    state.end();
                    next().finish::<IS_GENERAL>(m)
                }
            }
        }
    }
}
