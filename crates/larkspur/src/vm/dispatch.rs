//! The dispatch loop. Each handler does its common case in line, and leaves the rest to `ops`.
//!
//! Rules:
//! - The verifier has checked every register, id and jump, so none is checked here.
//! - The pc is stored in the frame before each instruction, so that every reader sees the exact leaf.
//! - Anything out of line may call back into Starlark, which may move both stacks. `frame` and
//!   `regs` are reloaded after it, before the result is stored.
//! - Objects move only in `safepoint`, where no value is held outside the registers.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::compiler_fence;

use cranelift_entity::EntityRef;
use larkspur_compile::{BinaryOp, Form, Instr, Intrinsic, Label, Reg, Regs, UnaryOp};

use super::call::{self, Called};
use super::loops::{self, Next, State};
use super::{FrameRecord, Keywords, variables};
use crate::heap::Depth;
use crate::ops::{arithmetic, attr, compare, fast, index, iterate};
use crate::text::{self, percent};
use crate::value::{Cell, Function, Word};
use crate::{Args, Context, Dict, Error, List, Result, Tuple, Value, stdlib};

/// The registers of the running frame.
#[derive(Clone, Copy)]
struct Registers<'a>(*mut Value<'a>);

impl<'a> Registers<'a> {
    #[inline(always)]
    unsafe fn get(self, register: Reg) -> Value<'a> {
        // SAFETY: the caller passes an operand of the running code, here and below.
        unsafe { self.0.add(register.0 as usize).read() }
    }

    #[inline(always)]
    unsafe fn set(self, register: Reg, value: Value<'a>) {
        // SAFETY: as above.
        unsafe { self.0.add(register.0 as usize).write(value) }
    }

    #[inline(always)]
    unsafe fn set_pair(self, first: Regs<2>, pair: [Value<'a>; 2]) {
        // SAFETY: as above.
        unsafe { self.0.add(first.0 as usize).cast::<[Value<'a>; 2]>().write(pair) }
    }

    /// Valid until the next store to one of them.
    #[inline(always)]
    unsafe fn slice(self, first: Reg, len: usize) -> &'a [Value<'a>] {
        // SAFETY: as above.
        unsafe { std::slice::from_raw_parts(self.0.add(first.0 as usize), len) }
    }

    #[inline(always)]
    unsafe fn state(self, first: Regs<3>) -> &'a State<'a> {
        // SAFETY: as above, and a state is three values.
        unsafe { &*self.0.add(first.0 as usize).cast() }
    }

    #[inline(always)]
    unsafe fn function(self) -> Function<'a> {
        // SAFETY: a call puts the function before its registers.
        unsafe { Function::assume(self.0.sub(1).read()) }
    }

    #[inline(always)]
    fn address(self, register: Reg) -> *mut Word {
        self.0.wrapping_add(register.0 as usize).cast()
    }
}

/// Collects if that is due, and looks at the limits.
///
/// # Safety
/// The top frame is a Starlark function's, and every value in use above the floor is in a register.
#[cold]
#[inline(never)]
unsafe fn safepoint(cx: Context<'_>) -> Result<()> {
    let vm = cx.vm();
    vm.meter.limits.check_interrupted()?;
    // SAFETY: as the caller promises.
    unsafe {
        let frame = &*vm.stack.top();
        let Some((code, pc)) = frame.running().filter(|_| vm.heap.take_safepoint()) else { return Ok(()) };
        let live = if code.live[pc] == u16::MAX { code.frame_size } else { code.local_count.max(code.live[pc].into()) };
        vm.collect(vm.stack.roots(vm.stack.number_of(frame.registers.get()) + live), &[], Depth::Due)
    }
}

#[cold]
fn malformed() -> Error {
    Error::new("internal error: an instruction has an operand of the wrong type")
}

/// Runs the top frame, and all that it calls, until it returns.
///
/// # Safety
/// That frame has just been pushed for a call from Rust, above a floor.
#[inline(never)]
pub(super) unsafe fn run<'a>(cx: Context<'a>) -> Result<Value<'a>> {
    let vm = cx.vm();
    // SAFETY: the rules at the top of this file.
    unsafe {
        let mut frame: *mut FrameRecord = vm.stack.top();
        let mut regs = Registers::<'a>((*frame).registers.get().cast());
        let mut pc: *const Instr = (*frame).pc.load(Relaxed);

        macro_rules! code {
            () => {
                (*frame).code()
            };
        }
        macro_rules! constant {
            ($id:expr) => {
                code!().constants.add($id.index()).read().rebrand::<'a>()
            };
        }
        macro_rules! attr_site {
            ($id:expr) => {
                &*code!().attrs.add($id.index())
            };
        }
        macro_rules! global {
            ($id:expr) => {
                match regs.function().globals().cells().get_unchecked($id.index()).get().bound() {
                    Some(value) => value,
                    None => return Err(variables::unbound_global(code!(), $id.index())),
                }
            };
        }
        // Runs something that may call back into Starlark.
        macro_rules! outside {
            ($result:expr) => {{
                let value = $result?;
                frame = vm.stack.top();
                regs = Registers((*frame).registers.get().cast());
                value
            }};
        }
        // Follows every instruction that may have allocated.
        macro_rules! poll {
            () => {
                if vm.heap.wants_safepoint() {
                    safepoint(cx)?;
                }
            };
        }
        macro_rules! step {
            () => {
                if vm.meter.spend(1) {
                    vm.meter.refuel()?;
                }
            };
        }
        // Stores a new object.
        macro_rules! made {
            ($dst:expr, $result:expr) => {{
                regs.set($dst, $result?.into());
                poll!();
            }};
        }
        // Stores the result of something out of line.
        macro_rules! slow {
            ($dst:expr, $result:expr) => {{
                let value = outside!($result);
                regs.set($dst, value.into());
                poll!();
            }};
        }
        macro_rules! either {
            ($dst:expr, $fast:expr, $slow:expr) => {
                match $fast {
                    Some(value) => regs.set($dst, value),
                    None => slow!($dst, $slow),
                }
            };
        }
        macro_rules! binary {
            ($op:ident, $fast:path, $form:expr, $dst:expr, $lhs:expr, $rhs:expr) => {{
                let (lhs, rhs) = (regs.get($lhs), $rhs);
                either!($dst, $fast(lhs, rhs), arithmetic::binary(cx, BinaryOp::$op, *$form, lhs, rhs.into()))
            }};
        }
        macro_rules! intrinsic {
            ($which:ident, $dst:expr, $fast:expr, $args:expr) => {
                either!(
                    $dst,
                    if vm.traced.get() { None } else { $fast },
                    call::call_intrinsic(cx, Intrinsic::$which, &$args)
                )
            };
        }

        step!();
        loop {
            macro_rules! jump {
                ($label:expr) => {{
                    let Label(offset) = $label;
                    pc = pc.offset(offset as isize);
                    continue;
                }};
            }
            // The fence keeps this a branch: a conditional move would make dispatch wait for the operands.
            macro_rules! jump_if {
                ($condition:expr, $label:expr) => {
                    if $condition {
                        compiler_fence(SeqCst);
                        jump!($label)
                    }
                };
            }
            macro_rules! branch {
                ($when:expr, $label:expr, $fast:expr, $slow:expr) => {
                    match $fast {
                        Some(outcome) => jump_if!(outcome == *$when, *$label),
                        None => {
                            let outcome = outside!($slow);
                            poll!();
                            jump_if!(outcome == *$when, *$label)
                        }
                    }
                };
            }
            macro_rules! ordered {
                ($is:ident, $fast:path, $when:expr, $op:expr, $lhs:expr, $rhs:expr, $label:expr) => {{
                    let (lhs, rhs) = (regs.get($lhs), $rhs);
                    branch!(
                        $when,
                        $label,
                        $fast(lhs, rhs),
                        compare::order(cx, *$op, lhs, rhs).map(std::cmp::Ordering::$is)
                    )
                }};
            }
            // Goes on with a call that was made out of line.
            macro_rules! called {
                ($dst:expr, $result:expr) => {
                    match outside!($result) {
                        Called::Returned(value) => {
                            regs.set($dst, value);
                            poll!();
                        }
                        Called::Entered => {
                            pc = (*frame).pc.load(Relaxed);
                            step!();
                            poll!();
                            continue;
                        }
                    }
                };
            }
            macro_rules! call {
                ($callee:expr, $count:expr, $dst:expr, $args:expr) => {{
                    let (callee, count, values) = ($callee, usize::from($count), regs.address($args));
                    if let Some(function) = callee.as_function() {
                        let code = function.code();
                        if count == code.direct_arity && vm.stack.has_room(frame, values.wrapping_add(code.frame_size)) {
                            values.sub(1).write(callee.rebrand());
                            call::unbind_locals(code, values);
                            frame = vm.stack.push(frame, code, values, $dst.0 as usize);
                            if vm.traced.get() {
                                vm.trace(true);
                            }
                            regs = Registers(values.cast());
                            pc = code.routine.start();
                            step!();
                            continue;
                        }
                    }
                    if let Some(builtin) = callee.as_builtin() {
                        slow!(
                            $dst,
                            call::call_native(
                                cx,
                                builtin.native(),
                                Args::in_registers(values, count, Keywords::none())
                            )
                        )
                    } else {
                        called!($dst, call::call_positional(cx, callee, values, count, $dst.0 as usize))
                    }
                }};
            }
            macro_rules! leave {
                ($value:expr) => {{
                    let (value, result) = ($value, (*frame).result.get());
                    if vm.traced.get() {
                        vm.trace(false);
                    }
                    frame = frame.sub(1);
                    vm.stack.set_top(frame);
                    if result == FrameRecord::TO_NATIVE {
                        return Ok(value);
                    }
                    regs = Registers((*frame).registers.get().cast());
                    regs.0.add(result).write(value);
                    pc = (*frame).pc.load(Relaxed);
                }};
            }
            macro_rules! start_loop {
                ($state:expr, $source:expr, $target:expr) => {{
                    let source = $source;
                    if !regs.state($state).start_collection(source) {
                        let source = outside!(iterate::source_of(cx, source));
                        regs.set(Reg($state.0), source);
                        poll!();
                        regs.state($state).start(regs.get(Reg($state.0)));
                    }
                    jump!($target)
                }};
            }

            (*frame).pc.store(pc.cast_mut(), Relaxed);
            // Operands are matched by reference, so that each is loaded only where it is used.
            match &*pc {
                Instr::Move { dst, src } => regs.set(*dst, regs.get(*src)),
                Instr::MovePair { dst, first, second } => {
                    regs.set(Reg(dst.0), regs.get(*first));
                    regs.set(Reg(dst.0 + 1), regs.get(*second));
                }
                Instr::LoadConst { dst, constant } => regs.set(*dst, constant!(constant)),
                Instr::LoadGlobal { dst, global } => regs.set(*dst, global!(global)),
                Instr::StoreGlobal { global, src } => {
                    outside!(variables::store_global(cx, regs.function(), global.index(), regs.get(*src)));
                }
                Instr::CheckBound { local } => {
                    if regs.get(*local).is_unbound() {
                        return Err(variables::unbound_local(&code!().locals, local.0 as usize));
                    }
                }
                Instr::Unbind { local } => regs.set(*local, Value::UNBOUND),
                Instr::NewCell { local } => made!(*local, Cell::new(cx, regs.get(*local))),
                Instr::LoadCell { dst, cell } => match regs.get(*cell).as_cell().and_then(|cell| cell.get().bound()) {
                    Some(value) => regs.set(*dst, value),
                    None => return Err(variables::unbound_local(&code!().locals, cell.0 as usize)),
                },
                Instr::StoreCell { cell, src } => {
                    regs.get(*cell).as_cell().ok_or_else(malformed)?.set(cx, regs.get(*src))?
                }
                Instr::LoadCapture { dst, capture } => {
                    regs.set(
                        *dst,
                        *regs.function().operands().get_unchecked(code!().parameters.defaults.len() + capture.index()),
                    );
                }
                Instr::LoadCaptureCell { dst, capture } => {
                    let cell =
                        regs.function().operands().get_unchecked(code!().parameters.defaults.len() + capture.index());
                    match cell.as_cell().and_then(|cell| cell.get().bound()) {
                        Some(value) => regs.set(*dst, value),
                        None => return Err(variables::unbound_local(&code!().captures, capture.index())),
                    }
                }

                Instr::Add { form, dst, lhs, rhs } => {
                    let (left, right) = (regs.get(*lhs), regs.get(*rhs));
                    let growing = || *form == Form::InPlace || dst == lhs;
                    either!(*dst, fast::add(left, right), arithmetic::add(cx, *form, left, right, growing()))
                }
                Instr::Sub { form, dst, lhs, rhs } => binary!(Sub, fast::sub, form, *dst, *lhs, regs.get(*rhs)),
                Instr::Mul { form, dst, lhs, rhs } => binary!(Mul, fast::mul, form, *dst, *lhs, regs.get(*rhs)),
                Instr::Div { form, dst, lhs, rhs } => binary!(Div, fast::div, form, *dst, *lhs, regs.get(*rhs)),
                Instr::FloorDiv { form, dst, lhs, rhs } => {
                    binary!(FloorDiv, fast::floor_div, form, *dst, *lhs, regs.get(*rhs))
                }
                Instr::Mod { form, dst, lhs, rhs } => binary!(Mod, fast::modulo, form, *dst, *lhs, regs.get(*rhs)),
                Instr::And { form, dst, lhs, rhs } => binary!(And, fast::and, form, *dst, *lhs, regs.get(*rhs)),
                Instr::Or { form, dst, lhs, rhs } => binary!(Or, fast::or, form, *dst, *lhs, regs.get(*rhs)),
                Instr::Xor { form, dst, lhs, rhs } => binary!(Xor, fast::xor, form, *dst, *lhs, regs.get(*rhs)),
                Instr::Shl { form, dst, lhs, rhs } => binary!(Shl, fast::shl, form, *dst, *lhs, regs.get(*rhs)),
                Instr::Shr { form, dst, lhs, rhs } => binary!(Shr, fast::shr, form, *dst, *lhs, regs.get(*rhs)),
                Instr::AddInt { form, dst, lhs, rhs } => binary!(Add, fast::add_int, form, *dst, *lhs, *rhs),
                Instr::SubInt { form, dst, lhs, rhs } => binary!(Sub, fast::sub_int, form, *dst, *lhs, *rhs),
                Instr::MulInt { form, dst, lhs, rhs } => binary!(Mul, fast::mul_int, form, *dst, *lhs, *rhs),
                Instr::FloorDivInt { form, dst, lhs, rhs } => {
                    binary!(FloorDiv, fast::floor_div_int, form, *dst, *lhs, rhs.0)
                }
                Instr::ModInt { form, dst, lhs, rhs } => binary!(Mod, fast::modulo_int, form, *dst, *lhs, rhs.0),
                Instr::AndInt { form, dst, lhs, rhs } => binary!(And, fast::and, form, *dst, *lhs, Value::from(*rhs)),
                Instr::ShlInt { form, dst, lhs, rhs } => binary!(Shl, fast::shl_int, form, *dst, *lhs, rhs.0 as i32),
                Instr::ShrInt { form, dst, lhs, rhs } => binary!(Shr, fast::shr_int, form, *dst, *lhs, rhs.0 as i32),
                Instr::Unary { op: UnaryOp::Not, dst, src } => regs.set(*dst, (!regs.get(*src).truth()).into()),
                Instr::Unary { op, dst, src } => {
                    let operand = regs.get(*src);
                    either!(*dst, fast::unary(*op, operand), arithmetic::unary(cx, *op, operand))
                }
                Instr::Compare { op, dst, lhs, rhs } => {
                    let (lhs, rhs) = (regs.get(*lhs), regs.get(*rhs));
                    either!(*dst, fast::compare(*op, lhs, rhs).map(Value::from), compare::test(cx, *op, lhs, rhs))
                }
                Instr::Interpolate { count, dst, template, items } => {
                    let template = constant!(template).as_string().ok_or_else(malformed)?;
                    slow!(*dst, percent::interpolate(cx, template, regs.slice(*items, usize::from(*count)), None))
                }
                Instr::Repr { dst, src } => slow!(*dst, text::repr(cx, regs.get(*src))),
                Instr::Join { dst, items, count } => slow!(*dst, text::join(cx, regs.slice(*items, *count as usize))),

                Instr::Jump { target } => jump!(*target),
                Instr::Loop { target } => {
                    step!();
                    jump!(*target)
                }
                Instr::JumpIf { when, src, target } => jump_if!(regs.get(*src).truth() == *when, *target),
                Instr::JumpIfEq { when, lhs, rhs, target } => {
                    let (lhs, rhs) = (regs.get(*lhs), regs.get(*rhs));
                    branch!(when, target, fast::equals(lhs, rhs), compare::equals(cx, lhs, rhs))
                }
                Instr::JumpIfEqInt { when, lhs, rhs, target } => {
                    let (lhs, rhs) = (regs.get(*lhs), Value::from(*rhs));
                    branch!(when, target, lhs.as_doubled().map(|_| lhs.is(rhs)), compare::equals(cx, lhs, rhs))
                }
                Instr::JumpIfEqConst { when, lhs, rhs, target } => {
                    let (lhs, rhs) = (regs.get(*lhs), constant!(rhs));
                    branch!(when, target, fast::equals(lhs, rhs), compare::equals(cx, lhs, rhs))
                }
                Instr::JumpIfLess { when, op, lhs, rhs, target } => {
                    ordered!(is_lt, fast::less, when, op, *lhs, regs.get(*rhs), target)
                }
                Instr::JumpIfLessInt { when, op, lhs, rhs, target } => {
                    ordered!(is_lt, fast::less, when, op, *lhs, Value::from(*rhs), target)
                }
                Instr::JumpIfGreater { when, op, lhs, rhs, target } => {
                    ordered!(is_gt, fast::greater, when, op, *lhs, regs.get(*rhs), target)
                }
                Instr::JumpIfGreaterInt { when, op, lhs, rhs, target } => {
                    ordered!(is_gt, fast::greater, when, op, *lhs, Value::from(*rhs), target)
                }
                Instr::JumpIfIn { when, item, container, target } => {
                    branch!(when, target, None::<bool>, compare::contains(cx, regs.get(*container), regs.get(*item)))
                }

                Instr::Index { dst, object, index } => {
                    let (object, key) = (regs.get(*object), regs.get(*index));
                    either!(
                        *dst,
                        key.as_small_int().and_then(|at| fast::index(object, at)),
                        index::get(cx, object, key)
                    )
                }
                Instr::IndexInt { dst, object, index } => {
                    let object = regs.get(*object);
                    either!(*dst, fast::index(object, (*index).into()), index::get(cx, object, (*index).into()))
                }
                Instr::SetIndex { object, index, src } => {
                    let (object, key, value) = (regs.get(*object), regs.get(*index), regs.get(*src));
                    if !key.as_small_int().is_some_and(|at| fast::set_index(object, at, value)) {
                        outside!(index::set(cx, object, key, value));
                        poll!();
                    }
                }
                Instr::SetIndexInt { object, index, src } => {
                    let (object, value) = (regs.get(*object), regs.get(*src));
                    if !fast::set_index(object, (*index).into(), value) {
                        outside!(index::set(cx, object, (*index).into(), value));
                        poll!();
                    }
                }
                Instr::Slice { dst, object, bounds } => {
                    let [start, stop, step] = [0, 1, 2].map(|offset| regs.get(Reg(bounds.0 + offset)));
                    slow!(*dst, index::slice(cx, regs.get(*object), start, stop, step))
                }
                Instr::GetAttr { dst, object, attr } => {
                    let (object, site) = (regs.get(*object), attr_site!(attr));
                    either!(*dst, attr::cached_field(site, object), attr::get_at(cx, site, object))
                }
                Instr::SetAttr { object, attr, src } => {
                    outside!(attr::set(cx, regs.get(*object), (attr_site!(attr)).name(), regs.get(*src)));
                    poll!();
                }
                Instr::LoadMethod { dst, object, attr } => {
                    let (object, site) = (regs.get(*object), attr_site!(attr));
                    let callee = match site.cached_method(object) {
                        Some(method) => method,
                        None => outside!(attr::method_at(cx, site, object)),
                    };
                    regs.set_pair(*dst, [callee, object]);
                }

                Instr::NewList { dst, items, count } => made!(*dst, List::new(cx, regs.slice(*items, *count as usize))),
                Instr::NewConstList { dst, items } => {
                    let items: &[Word] = code!().program().runs.get_unchecked(items.range());
                    made!(*dst, List::new(cx, std::slice::from_raw_parts(items.as_ptr().cast(), items.len())))
                }
                Instr::NewTuple { dst, items, count } => {
                    made!(*dst, Tuple::new(cx, regs.slice(*items, *count as usize)))
                }
                Instr::NewDict { dst, capacity } => made!(*dst, Dict::with_capacity(cx, *capacity as usize)),
                Instr::InsertNew { dict, key, src } => {
                    let dict = regs.get(*dict).as_dict().ok_or_else(malformed)?;
                    outside!(index::insert_new(cx, dict, regs.get(*key), regs.get(*src)));
                }
                Instr::Push { list, src } => {
                    let (list, value) = (regs.get(*list).as_list().ok_or_else(malformed)?, regs.get(*src));
                    if !list.try_push(value) {
                        list.push(cx, value)?;
                        poll!();
                    }
                }
                Instr::Unpack { dst, count, src } => {
                    let (source, count) = (regs.get(*src), *count as usize);
                    let items = match source.as_tuple().filter(|tuple| tuple.items().len() == count) {
                        Some(tuple) => tuple.items(),
                        None => outside!(iterate::unpack(cx, source, count)).items(),
                    };
                    // Volatile only so that this short loop is not made a call.
                    items
                        .iter()
                        .enumerate()
                        .for_each(|(offset, &item)| regs.0.add(dst.0 as usize + offset).write_volatile(item));
                    poll!();
                }
                Instr::UnpackPair { first, second, src } => {
                    let source = regs.get(*src);
                    if let Some(pair) = iterate::as_pair(source) {
                        regs.set(*first, pair[0]);
                        regs.set(*second, pair[1]);
                    } else {
                        let pair = outside!(iterate::unpack_pair(cx, source));
                        regs.set(*first, pair[0]);
                        regs.set(*second, pair[1]);
                        poll!();
                    }
                }
                Instr::NewFunction { dst, function, operands } => {
                    let code = code!().program().codes.get_unchecked(function.index());
                    made!(
                        *dst,
                        Function::new(cx, code, regs.function().globals(), regs.slice(*operands, code.operand_count()))
                    )
                }

                Instr::Call { count, dst, args, callee } => call!(regs.get(*callee), *count, *dst, *args),
                Instr::CallGlobal { count, dst, args, callee } => call!(global!(callee), *count, *dst, *args),
                Instr::CallConst { count, dst, args, callee } => call!(constant!(callee), *count, *dst, *args),
                Instr::CallSite { dst, args, site } => {
                    let site = code!().program().sites.get_unchecked(site.index());
                    called!(*dst, call::call_site(cx, site, regs.address(*args), dst.0 as usize))
                }
                Instr::Return { src } => leave!(regs.get(*src)),
                Instr::ReturnConst { constant } => leave!(constant!(constant)),
                Instr::Load { load } => {
                    outside!(variables::load(
                        cx,
                        code!(),
                        regs.function().globals(),
                        &code!().program().loads[load.index()]
                    ));
                }

                Instr::IterStart { state, target } | Instr::IterStartPairs { state, target } => {
                    start_loop!(*state, regs.get(Reg(state.0)), *target)
                }
                Instr::IterRange { count, state, target } => {
                    if !vm.traced.get() && regs.state(*state).start_range_call(*count) {
                        jump!(*target)
                    }
                    let arguments = regs.state(*state).arguments();
                    start_loop!(
                        *state,
                        outside!(call::call_intrinsic(cx, Intrinsic::Range, &arguments[..usize::from(*count)])),
                        *target
                    )
                }
                Instr::IterNext { dst, state, body } => {
                    let state = regs.state(*state);
                    match state.next() {
                        Next::Element(element) => {
                            regs.set(*dst, element);
                            step!();
                            jump!(*body)
                        }
                        Next::Done => {}
                        Next::Unknown => {
                            if let Some(element) = state.next_slowly(cx)? {
                                regs.set(*dst, element);
                                step!();
                                poll!();
                                jump!(*body)
                            }
                        }
                    }
                    loops::end(state);
                }
                Instr::IterNextPair { second, first, state, body } => {
                    let pair = match regs.state(*state).next_pair() {
                        Next::Element(pair) => Some(pair),
                        Next::Done => None,
                        Next::Unknown => {
                            poll!();
                            let element = regs.state(*state).next_slowly(cx)?;
                            outside!(element.map(|element| iterate::unpack_pair(cx, element)).transpose())
                        }
                    };
                    if let Some(pair) = pair {
                        regs.set(*first, pair[0]);
                        regs.set(Reg(second.0.into()), pair[1]);
                        step!();
                        jump!(*body)
                    }
                    loops::end(regs.state(*state));
                }
                Instr::IterEnd { state } => loops::end(regs.state(*state)),

                Instr::Len { dst, src } => intrinsic!(Len, *dst, fast::len(regs.get(*src)), [regs.get(*src)]),
                Instr::Type { dst, src } => {
                    intrinsic!(Type, *dst, stdlib::standard_type_name(regs.get(*src)), [regs.get(*src)])
                }
                Instr::Min { dst, lhs, rhs } => {
                    let (lhs, rhs) = (regs.get(*lhs), regs.get(*rhs));
                    intrinsic!(Min, *dst, fast::less(rhs, lhs).map(|less| if less { rhs } else { lhs }), [lhs, rhs])
                }
                Instr::Max { dst, lhs, rhs } => {
                    let (lhs, rhs) = (regs.get(*lhs), regs.get(*rhs));
                    intrinsic!(Max, *dst, fast::less(lhs, rhs).map(|less| if less { rhs } else { lhs }), [lhs, rhs])
                }
            }
            pc = pc.add(1);
        }
    }
}
