//! What each instruction does, in the order of the opcode table, under the rules in `machine`.
//!
//! A handler is one or more blocks. Each but the last returns if it applies, and otherwise falls
//! through to the one after `else`. A block is a function of its own, so that the common case saves
//! no registers for the rare one's sake. For the same reason, an operand that is needed only at the
//! end may be bound by `ref`.

use cranelift_entity::EntityRef;
use larkspur_compile::{BinaryOp, CompareOp, Form, Instr, Intrinsic, Reg, UnaryOp};

use super::loops::{self, Next};
use super::machine::{Exit, Handler, Machine, Op, Successor, Unknown, safepoint_if_wanted};
use super::{FrameRecord, Keywords, call, variables};
use crate::base::Error;
use crate::ops::{arithmetic, attr, compare, fast, index, iterate};
use crate::runtime::value::Cell;
use crate::runtime::{Args, Builtin, Context, Dict, Function, List, Tuple, Value};
use crate::stdlib;
use crate::text::{self, percent};

/// A handler that runs `$body`, with `$successor` for what it knows of the next instruction.
macro_rules! handler {
    ($m:ident, $op:ident $operands:tt, $successor:ty, $body:expr) => {{
        #[inline(never)]
        #[allow(non_snake_case, unused_variables, reason = "it is named for its opcode, and may not need every operand")]
        unsafe fn $op<'a, S: Successor>(cx: Context<'a>, frame: *mut FrameRecord, registers: *mut Value<'a>, pc: *const Op) -> Exit {
            let $m = Machine::<S>::new(cx, frame, registers, pc);
            // SAFETY: `of` gives this handler only for such an instruction, and `machine` has the rules.
            unsafe {
                let Instr::$op $operands = (*pc).instr else { std::hint::unreachable_unchecked() };
                $body
            }
        }
        $op::<$successor> as Handler
    }};
}

/// One block, and then a jump to the rest. The last is too slow to gain from knowing its successor.
macro_rules! blocks {
    ($m:ident, $op:ident $operands:tt $last:block) => {
        $last
    };
    ($m:ident, $op:ident $operands:tt $block:block $last:block) => {
        blocks!(@then $m, $block, handler!($m, $op $operands, Unknown, $last))
    };
    ($m:ident, $op:ident $operands:tt $block:block $($rest:block)+) => {
        blocks!(@then $m, $block, handler!($m, $op $operands, S, blocks!($m, $op $operands $($rest)+)))
    };
    (@then $m:ident, $block:block, $rest:expr) => {{
        $block
        std::hint::cold_path();
        $rest($m.cx, $m.frame, $m.registers, $m.pc)
    }};
}

/// After `by CONDITION` there are two handlers, each compiled for one outcome of that.
macro_rules! handlers {
    (|$m:ident| $($op:ident $operands:tt $(by $condition:expr)? => $first:block $(else $more:block)*,)*) => {
        $(
            #[derive(Clone, Copy)]
            struct $op {}

            impl $op {
                #[inline(always)]
                #[allow(unused_variables, reason = "the first block may not need every operand")]
                unsafe fn start<S: Successor>($m: Machine<'_, S>) -> Exit {
                    // SAFETY: the caller has such an instruction, and `machine` has the rules.
                    unsafe {
                        let Instr::$op $operands = (*$m.pc).instr else { std::hint::unreachable_unchecked() };
                        blocks!($m, $op $operands $first $($more)*)
                    }
                }
            }
        )*

        #[allow(unused_variables, reason = "few handlers are chosen by an operand")]
        fn before<S: Successor>(instr: &Instr) -> Handler {
            match *instr {
                $(Instr::$op $operands => handlers!(@pick $m, $op $operands $($condition)?),)*
            }
        }
    };
    (@pick $m:ident, $op:ident $operands:tt) => {
        handler!($m, $op $operands, S, $op::start($m))
    };
    (@pick $m:ident, $op:ident $operands:tt $condition:expr) => {
        if $condition {
            handler!($m, $op $operands, S, { std::hint::assert_unchecked($condition); $op::start($m) })
        } else {
            handler!($m, $op $operands, S, { std::hint::assert_unchecked(!$condition); $op::start($m) })
        }
    };
}

/// Names the instructions that the handler before them runs in line.
macro_rules! successors {
    ($($op:ident)*) => {
        $(impl Successor for $op {
            #[inline(always)]
            unsafe fn run(machine: Machine<'_>) -> Exit {
                // SAFETY: as the caller promises.
                unsafe { Self::start(machine) }
            }
        })*

        /// The handler for `instr`, which may rely on being followed by `successor`.
        #[inline]
        pub(crate) fn of(instr: &Instr, successor: Option<&Instr>) -> Handler {
            match successor {
                $(Some(Instr::$op { .. }) => before::<$op>(instr),)*
                _ => before::<Unknown>(instr),
            }
        }
    };
}

successors!(IterNext Return CallGlobal Index Add JumpIfEqConst);

/// Ends the instruction with this result, if there is one.
macro_rules! put {
    ($m:ident, $dst:expr, $result:expr) => {
        if let Some(value) = $result {
            return $m.put($dst, value.into());
        }
    };
}

/// Ends the instruction with this new object, if there is one.
macro_rules! made {
    ($m:ident, $dst:expr, $result:expr) => {
        if let Some(value) = $result {
            return $m.made($dst, value);
        }
    };
}

/// Jumps or goes on by this outcome, if there is one.
macro_rules! branch {
    ($m:ident, $outcome:expr, $when:expr, $target:expr) => {
        if let Some(outcome) = $outcome {
            return $m.jump_if(outcome == $when, $target);
        }
    };
}

/// A built-in's result, unless its call has to be seen.
macro_rules! inline {
    ($m:ident, $dst:expr, $result:expr) => {
        if !$m.vm().traced.get() {
            put!($m, $dst, $result)
        }
    };
}

macro_rules! binary {
    ($m:ident, $op:ident, $form:expr, $dst:expr, $lhs:expr, $rhs:expr) => {
        $m.finish($dst, arithmetic::binary($m.cx, BinaryOp::$op, $form, $m.get($lhs), $rhs.into())?)
    };
}

/// Goes into a Starlark function's frame, if one is pushed. None is while calls have to be seen.
macro_rules! enter {
    ($m:ident, $entered:expr) => {
        if $m.vm().traced.get() {
            std::hint::cold_path();
        } else if let Some(entered) = $entered {
            return entered.step();
        }
    };
}

macro_rules! native {
    ($m:ident, $callee:expr, $dst:expr, |$native:pat_param| $args:expr) => {
        if let Some(native) = $callee.map(Builtin::native).filter(|_| !$m.vm().traced.get()) {
            let $native = native;
            return $m.call_native($dst, native, $args);
        }
    };
}

macro_rules! general_call {
    ($m:ident, $callee:expr, $count:expr, $args:expr, $dst:expr) => {{
        // Binding would add half as much again to the cost of tracing a call.
        if $m.vm().traced.get()
            && let Some(entered) = $m.enter_directly($callee, $count.into(), $args, $dst)
        {
            entered.vm().trace(true);
            return entered.step();
        }
        $m.called($dst, call::call_positional($m.cx, $callee, $m.address($args), $count.into(), $dst)?)
    }};
}

#[cold]
fn malformed() -> Error {
    Error::new("internal error: an instruction has an operand of the wrong type")
}

/// A value that is in a cell, if it is bound.
#[inline(always)]
fn contents(cell: Value<'_>) -> Option<Value<'_>> {
    cell.as_cell()?.get().bound()
}

handlers! { |m|
    Move { dst, src } => { m.put(dst, m.get(src)) },
    MovePair { dst, first, second } => {
        m.set(Reg(dst.0), m.get(first));
        m.put(Reg(dst.0 + 1), m.get(second))
    },
    LoadConst { dst, constant } => { m.put(dst, m.constant(constant)) },
    LoadGlobal { dst, global } => { put!(m, dst, m.global(global).bound()) }
        else { Err(variables::unbound_global(m.code(), global.index())) },
    StoreGlobal { global, src } => {
        variables::store_global(m.cx, m.function(), global.index(), m.get(src))?;
        m.reloaded().poll()
    },
    CheckBound { local } => { if !m.get(local).is_unbound() { return m.next(); } }
        else { Err(variables::unbound_local(&m.code().locals, local.0 as usize)) },
    Unbind { local } => { m.put(local, Value::UNBOUND) },
    NewCell { local } => { m.made(local, Cell::new(m.cx, m.get(local))?) },
    LoadCell { dst, cell } => { put!(m, dst, contents(m.get(cell))) }
        else { Err(variables::unbound_local(&m.code().locals, cell.0 as usize)) },
    StoreCell { cell, src } => {
        m.get(cell).as_cell().ok_or_else(malformed)?.set(m.cx, m.get(src))?;
        m.next()
    },
    LoadCapture { dst, capture } => { m.put(dst, m.capture(capture)) },
    LoadCaptureCell { dst, capture } => { put!(m, dst, contents(m.capture(capture))) }
        else { Err(variables::unbound_local(&m.code().captures, capture.index())) },

    Add { form, dst, lhs, rhs } => { put!(m, dst, fast::add(m.get(lhs), m.get(rhs))) }
        else {
            if let Some(head) = m.get(lhs).as_flat_string()
                && let Some(tail) = m.get(rhs).as_flat_string()
                && let Some(sum) = head.try_append(m.cx, tail)
            {
                return m.made(dst, sum);
            }
            if let Some(head) = m.get(lhs).as_list().filter(|_| form == Form::Plain) {
                made!(m, dst, m.get(rhs).as_list().and_then(|tail| head.try_plus(m.cx, tail)));
            }
        }
        else { m.finish(dst, arithmetic::add(m.cx, form, m.get(lhs), m.get(rhs))?) },
    AddText { form, dst, lhs, rhs } by form == Form::Swapped => {
        let text = m.text(rhs);
        made!(m, dst, m.get(lhs).as_flat_string().and_then(|other| if form == Form::Swapped { text.try_append(m.cx, other) } else { other.try_append(m.cx, text) }))
    } else { binary!(m, Add, form, dst, lhs, m.constant(rhs)) },
    Sub { form, dst, lhs, rhs } => { put!(m, dst, fast::sub(m.get(lhs), m.get(rhs))) }
        else { binary!(m, Sub, form, dst, lhs, m.get(rhs)) },
    Mul { form, dst, lhs, rhs } => { put!(m, dst, fast::mul(m.get(lhs), m.get(rhs))) }
        else { binary!(m, Mul, form, dst, lhs, m.get(rhs)) },
    Div { form, dst, lhs, rhs } => { put!(m, dst, fast::div(m.get(lhs), m.get(rhs))) }
        else { binary!(m, Div, form, dst, lhs, m.get(rhs)) },
    FloorDiv { form, dst, lhs, rhs } => { put!(m, dst, fast::floor_div(m.get(lhs), m.get(rhs))) }
        else { binary!(m, FloorDiv, form, dst, lhs, m.get(rhs)) },
    Mod { form, dst, lhs, rhs } => { put!(m, dst, fast::modulo(m.get(lhs), m.get(rhs))) }
        else { binary!(m, Mod, form, dst, lhs, m.get(rhs)) },
    And { form, dst, lhs, rhs } => { put!(m, dst, fast::and(m.get(lhs), m.get(rhs))) }
        else { binary!(m, And, form, dst, lhs, m.get(rhs)) },
    Or { form, dst, lhs, rhs } => { put!(m, dst, fast::or(m.get(lhs), m.get(rhs))) }
        else { binary!(m, Or, form, dst, lhs, m.get(rhs)) },
    Xor { form, dst, lhs, rhs } => { put!(m, dst, fast::xor(m.get(lhs), m.get(rhs))) }
        else { binary!(m, Xor, form, dst, lhs, m.get(rhs)) },
    Shl { form, dst, lhs, rhs } => { put!(m, dst, fast::shl(m.get(lhs), m.get(rhs))) }
        else { binary!(m, Shl, form, dst, lhs, m.get(rhs)) },
    Shr { form, dst, lhs, rhs } => { put!(m, dst, fast::shr(m.get(lhs), m.get(rhs))) }
        else { binary!(m, Shr, form, dst, lhs, m.get(rhs)) },
    AddInt { form, dst, lhs, rhs } => { put!(m, dst, fast::add_int(m.get(lhs), rhs)) }
        else { binary!(m, Add, form, dst, lhs, rhs) },
    SubInt { form, dst, lhs, rhs } => { put!(m, dst, fast::sub_int(m.get(lhs), rhs)) }
        else { binary!(m, Sub, form, dst, lhs, rhs) },
    MulInt { form, dst, lhs, rhs } => { put!(m, dst, fast::mul_int(m.get(lhs), rhs)) }
        else { binary!(m, Mul, form, dst, lhs, rhs) },
    FloorDivInt { form, dst, lhs, rhs } by rhs.0 & (rhs.0 - 1) == 0 => { put!(m, dst, fast::floor_div_int(m.get(lhs), rhs.0)) }
        else { binary!(m, FloorDiv, form, dst, lhs, rhs.0) },
    ModInt { form, dst, lhs, rhs } by rhs.0 & (rhs.0 - 1) == 0 => { put!(m, dst, fast::modulo_int(m.get(lhs), rhs.0)) }
        else { binary!(m, Mod, form, dst, lhs, rhs.0) },
    AndInt { form, dst, lhs, rhs } => { put!(m, dst, fast::and(m.get(lhs), rhs.into())) }
        else { binary!(m, And, form, dst, lhs, rhs) },
    ShlInt { form, dst, lhs, rhs } => { put!(m, dst, fast::shl_int(m.get(lhs), rhs.0 as i32)) }
        else { binary!(m, Shl, form, dst, lhs, rhs.0 as i32) },
    ShrInt { form, dst, lhs, rhs } => { put!(m, dst, fast::shr_int(m.get(lhs), rhs.0 as i32)) }
        else { binary!(m, Shr, form, dst, lhs, rhs.0 as i32) },
    Unary { op, dst, src } by op == UnaryOp::Not => { put!(m, dst, fast::unary(op, m.get(src))) }
        else { m.finish(dst, arithmetic::unary(m.cx, op, m.get(src))?) },
    Compare { op, dst, lhs, rhs } by matches!(op, CompareOp::Eq | CompareOp::Ne) => { put!(m, dst, fast::compare(op, m.get(lhs), m.get(rhs))) }
        else { m.finish(dst, compare::test(m.cx, op, m.get(lhs), m.get(rhs))?) },
    Contains { when, dst, item, container } => { put!(m, dst, fast::contains(m.get(container), m.get(item)).map(|found| found == when)) }
        else { m.finish(dst, compare::contains(m.cx, m.get(container), m.get(item))? == when) },
    Interpolate { count, dst, template, items } => {
        m.finish(dst, percent::interpolate(m.cx, m.text(template).into(), m.slice(items, count.into()), None)?)
    },
    Percent { dst, template, operand } => { m.finish(dst, percent::apply(m.cx, m.text(template).into(), m.get(operand))?) },
    Repr { dst, src } => { m.finish(dst, text::repr(m.cx, m.get(src))?) },
    Join { dst, items, count } => { m.finish(dst, text::join(m.cx, m.slice(items, count as usize))?) },

    Jump { target } => { m.jump(target) },
    Loop { target } => { m.jump_back(target) },
    JumpIf { when, src, target } by when => { branch!(m, m.get(src).plain_truth(), when, target) }
        else { m.jump_if(m.get(src).truth() == when, target) },
    JumpIfEq { when, lhs, rhs, target } by when => { branch!(m, fast::equals(m.get(lhs), m.get(rhs)), when, target) }
        else { m.decided(compare::test(m.cx, CompareOp::Eq, m.get(lhs), m.get(rhs))? == when, target) },
    JumpIfEqInt { when, lhs, rhs, target } by when => { branch!(m, m.get(lhs).as_doubled().map(|_| m.get(lhs).is(rhs.into())), when, target) }
        else { m.decided(compare::test(m.cx, CompareOp::Eq, m.get(lhs), rhs.into())? == when, target) },
    JumpIfEqConst { when, lhs, rhs, target } by when => { branch!(m, fast::equals(m.get(lhs), m.constant(rhs)), when, target) }
        else { m.decided(compare::test(m.cx, CompareOp::Eq, m.get(lhs), m.constant(rhs))? == when, target) },
    JumpIfLess { when, op, lhs, rhs, target } by when => { branch!(m, fast::less(m.get(lhs), m.get(rhs)), when, target) }
        else { m.decided(compare::order(m.cx, op, m.get(lhs), m.get(rhs))?.is_lt() == when, target) },
    JumpIfLessInt { when, op, lhs, rhs, target } by when => { branch!(m, fast::less(m.get(lhs), rhs.into()), when, target) }
        else { m.decided(compare::order(m.cx, op, m.get(lhs), rhs.into())?.is_lt() == when, target) },
    JumpIfGreater { when, op, lhs, rhs, target } by when => { branch!(m, fast::less(m.get(rhs), m.get(lhs)), when, target) }
        else { m.decided(compare::order(m.cx, op, m.get(lhs), m.get(rhs))?.is_gt() == when, target) },
    JumpIfGreaterInt { when, op, lhs, rhs, target } by when => { branch!(m, fast::less(rhs.into(), m.get(lhs)), when, target) }
        else { m.decided(compare::order(m.cx, op, m.get(lhs), rhs.into())?.is_gt() == when, target) },
    JumpIfIn { when, item, container, target } by when => { branch!(m, fast::contains(m.get(container), m.get(item)), when, target) }
        else { m.decided(compare::contains(m.cx, m.get(container), m.get(item))? == when, target) },

    Index { dst, object, index } => { put!(m, dst, m.get(index).as_small_int().and_then(|at| fast::element(m.get(object), at))) }
        else { put!(m, dst, fast::lookup(m.get(object), m.get(index))) }
        else { m.finish(dst, index::get(m.cx, m.get(object), m.get(index))?) },
    IndexInt { dst, object, index } => { put!(m, dst, fast::element(m.get(object), index.into())) }
        else { m.finish(dst, index::get(m.cx, m.get(object), index.into())?) },
    IndexText { dst, object, key } => { put!(m, dst, m.get(object).as_dict().and_then(|dict| dict.table().try_get_text(m.text(key)))) }
        else { m.finish(dst, index::get(m.cx, m.get(object), m.constant(key))?) },
    SetIndex { object, index, src } => {
        if m.get(index).as_small_int().is_some_and(|at| fast::set_index(m.get(object), at, m.get(src))) {
            return m.next();
        }
    } else {
        if m.get(object).as_dict().is_some_and(|dict| dict.table().try_insert(m.get(index), m.get(src), true)) {
            return m.next();
        }
    } else {
        index::set(m.cx, m.get(object), m.get(index), m.get(src))?;
        m.reloaded().poll()
    },
    SetIndexInt { object, index, src } => { if fast::set_index(m.get(object), index.into(), m.get(src)) { return m.next(); } }
        else { index::set(m.cx, m.get(object), index.into(), m.get(src))?; m.reloaded().poll() },
    Slice { dst, object, bounds } => {
        let bound = |offset| m.get(Reg(bounds.0 + offset));
        m.finish(dst, index::slice(m.cx, m.get(object), bound(0), bound(1), bound(2))?)
    },
    GetAttr { dst, object, attr } => { put!(m, dst, attr::cached_field(m.attr(attr), m.get(object))) }
        else { m.finish(dst, attr::get_at(m.cx, m.attr(attr), m.get(object))?) },
    SetAttr { object, attr, src } => {
        attr::set(m.cx, m.get(object), m.attr(attr).name(), m.get(src))?;
        m.reloaded().poll()
    },
    LoadMethod { dst, object, attr } => {
        let (site, object) = (m.attr(attr), m.get(object));
        if let Some(callee) = site.cached_method(object).map(Value::from).or_else(|| attr::cached_member(site, object)) {
            m.set(Reg(dst.0 + 1), object);
            return m.put(Reg(dst.0), callee);
        }
    } else {
        let callee = attr::method_at(m.cx, m.attr(attr), m.get(object))?;
        let m = m.reloaded();
        m.set(Reg(dst.0 + 1), m.get(object));
        m.put(Reg(dst.0), callee)
    },

    NewList { dst, items, count } by count == 0 => { made!(m, dst, List::try_new(m.cx, m.slice(items, count as usize))) }
        else { m.made(dst, List::new(m.cx, m.slice(items, count as usize))?) },
    NewConstList { dst, items } => { made!(m, dst, List::try_new(m.cx, m.constants(items))) }
        else { m.made(dst, List::new(m.cx, m.constants(items))?) },
    NewTuple { dst, items, count } by count == 2 => { made!(m, dst, Tuple::try_new(m.cx, m.slice(items, count as usize))) }
        else { m.made(dst, Tuple::new(m.cx, m.slice(items, count as usize))?) },
    NewDict { dst, capacity } => { m.made(dst, Dict::with_capacity(m.cx, capacity as usize)?) },
    NewRecord { dst, values, site } => {
        let keys = m.site(site).keywords.keys();
        let values = m.slice(values, keys.len()).iter().copied();
        m.made(dst, Dict::of_distinct(m.cx, keys.zip(values))?)
    },
    InsertNew { dict, key, src } => {
        if m.get(dict).as_dict().is_some_and(|dict| dict.table().try_insert(m.get(key), m.get(src), false)) {
            return m.next();
        }
    } else {
        index::insert_new(m.cx, m.get(dict).as_dict().ok_or_else(malformed)?, m.get(key), m.get(src))?;
        m.reloaded().poll()
    },
    Push { list, src } => { if m.get(list).as_list().is_some_and(|list| list.try_push(m.get(src))) { return m.next(); } }
        else { m.get(list).as_list().ok_or_else(malformed)?.push(m.cx, m.get(src))?; m.poll() },
    Unpack { dst, count, src } => {
        if let Some(tuple) = m.get(src).as_tuple().filter(|tuple| tuple.items().len() == count as usize) {
            // Volatile only so that this short loop is not made a call.
            (dst.0..).zip(tuple.items()).for_each(|(to, &item)| m.registers.add(to as usize).write_volatile(item));
            return m.next();
        }
    } else {
        let items = iterate::unpack(m.cx, m.get(src), count as usize)?.items();
        let m = m.reloaded();
        (dst.0..).zip(items).for_each(|(to, &item)| m.set(Reg(to), item));
        m.poll()
    },
    UnpackPair { first, second, src } => {
        if let Some(pair) = iterate::as_pair(m.get(src)) {
            m.set(first, pair[0]);
            return m.put(second, pair[1]);
        }
    } else {
        let pair = iterate::unpack(m.cx, m.get(src), 2)?.items();
        m.reloaded().set(first, pair[0]);
        m.finish(second, pair[1])
    },
    NewFunction { dst, function, operands } => {
        let code = m.code().program().codes.get_unchecked(function.index());
        m.made(dst, Function::new(m.cx, code, m.function().globals(), m.slice(operands, code.operand_count()))?)
    },

    Call { count, dst, args, callee } => { enter!(m, m.enter_directly(m.get(callee), count.into(), args, dst)) } else {
        native!(m, m.get(callee).as_builtin(), dst, |it| it.own(Args::in_registers(m.address(args), count.into(), Keywords::none())));
        enter!(m, m.enter_plainly(m.get(callee), count.into(), args, true, dst))
    } else { general_call!(m, m.get(callee), count, args, dst) },
    CallGlobal { count, dst, args, callee } => { enter!(m, m.enter_directly(m.global(callee), count.into(), args, dst)) }
        else { enter!(m, m.enter_plainly(m.global(callee), count.into(), args, true, dst)) }
        else {
            let function = m.global(callee).bound().ok_or_else(|| variables::unbound_global(m.code(), callee.index()))?;
            general_call!(m, function, count, args, dst)
        },
    CallConst { count, dst, args, callee } => { native!(m, m.constant(callee).as_builtin(), dst, |_| m.arguments(args, count.into())) }
        else { m.called(dst, call::call_selected(m.cx, m.constant(callee), Value::NONE, m.slice(args, count.into()), dst)?) },
    CallMethod { count, dst, object, args, attr } => {
        let method = m.attr(attr).cached_method(m.get(object));
        native!(m, method, Reg(dst.0.into()), |_| m.arguments(args, count.into()).with_receiver(m.get(object)))
    } else {
        if let Some(field) = attr::cached_member(m.attr(attr), m.get(object)) {
            enter!(m, m.enter_plainly(field, count.into(), args, false, Reg(dst.0.into())));
            native!(m, field.as_builtin(), Reg(dst.0.into()), |_| m.arguments(args, count.into()))
        }
    } else {
        let callee = attr::method_at(m.cx, m.attr(attr), m.get(object))?;
        let (m, dst) = (m.reloaded(), Reg(dst.0.into()));
        m.called(dst, call::call_selected(m.cx, callee, m.get(object), m.slice(args, count.into()), dst)?)
    },
    CallSite { dst, args, site } => {
        m.called(dst, call::call_site(m.cx, m.site(site), m.address(args), dst)?)
    },
    Return { src } => { if !m.vm().traced.get() { return m.leave(m.get(src)); } }
        else { m.vm().trace(false); m.leave(m.get(src)) },
    ReturnConst { constant } => { if !m.vm().traced.get() { return m.leave(m.constant(constant)); } }
        else { m.vm().trace(false); m.leave(m.constant(constant)) },
    Load { load } => {
        variables::load(m.cx, m.code(), m.function().globals(), &m.code().program().loads[load.index()])?;
        m.reloaded().next()
    },

    IterStart { state, target } => { if m.state(state).start_collection(m.get(Reg(state.0))) { return m.enter_loop(target); } }
        else { loops::start_any(m, state, m.get(Reg(state.0)))?.enter_loop(target) },
    IterStartPairs { state, target } => { if m.state(state).start_collection(m.get(Reg(state.0))) { return m.enter_loop(target); } }
        else { loops::start_any(m, state, m.get(Reg(state.0)))?.enter_loop(target) },
    IterRange { count, state, target } by count == 1 => {
        if !m.vm().traced.get() && m.state(state).start_range_call(count) {
            return m.enter_loop(target);
        }
    } else {
        let range = call::call_intrinsic(m.cx, Intrinsic::Range, m.slice(Reg(state.0), count.into()))?;
        loops::start_any(m, state, range)?.enter_loop(target)
    },
    IterNext { ref dst, state, ref body } => {
        match m.state(state).next() {
            Next::Element(element) => { m.set(*dst, element); return m.jump_back(*body); }
            Next::Done => { loops::end(m.state(state)); return m.next(); }
            Next::Unknown => {}
        }
    } else {
        match m.state(state).next_in_others() {
            Next::Element(element) => { m.set(*dst, element); return m.jump_back(*body); }
            Next::Done => { loops::end(m.state(state)); return m.next(); }
            Next::Unknown => {}
        }
    } else {
        safepoint_if_wanted(m.cx)?;
        match m.state(state).next_slowly(m.cx)?.bound() {
            Some(element) => { m.set(*dst, element); m.jump_back(*body) }
            None => { loops::end(m.state(state)); m.next() }
        }
    },
    IterNextPair { ref second, ref first, state, ref body } => {
        match m.state(state).next_pair() {
            Next::Element(pair) => { m.set(*first, pair[0]); m.set(Reg(second.0.into()), pair[1]); return m.jump_back(*body); }
            Next::Done => { loops::end(m.state(state)); return m.next(); }
            Next::Unknown => {}
        }
    } else {
        safepoint_if_wanted(m.cx)?;
        let Some(element) = m.state(state).next_slowly(m.cx)?.bound() else { loops::end(m.state(state)); return m.next() };
        let pair = iterate::unpack(m.cx, element, 2)?.items();
        let m = m.reloaded();
        m.set(*first, pair[0]);
        m.set(Reg(second.0.into()), pair[1]);
        m.jump_back(*body)
    },
    IterEnd { state } => { loops::end(m.state(state)); m.next() },

    Len { dst, src } => { inline!(m, dst, fast::len(m.get(src))) }
        else { inline!(m, dst, m.get(src).as_range().and_then(|range| Value::small_int(range.len().try_into().ok()?))) }
        else { m.finish(dst, call::call_intrinsic(m.cx, Intrinsic::Len, m.slice(src, 1))?) },
    Type { dst, src } => { inline!(m, dst, stdlib::known_type_name(m.get(src))) }
        else { m.finish(dst, call::call_intrinsic(m.cx, Intrinsic::Type, m.slice(src, 1))?) },
    Min { dst, lhs, rhs } => { inline!(m, dst, fast::less(m.get(rhs), m.get(lhs)).map(|less| std::hint::select_unpredictable(less, m.get(rhs), m.get(lhs)))) }
        else { m.finish(dst, call::call_with_two(m.cx, Intrinsic::Min, m.get(lhs), m.get(rhs))?) },
    Max { dst, lhs, rhs } => { inline!(m, dst, fast::less(m.get(lhs), m.get(rhs)).map(|less| std::hint::select_unpredictable(less, m.get(rhs), m.get(lhs)))) }
        else { m.finish(dst, call::call_with_two(m.cx, Intrinsic::Max, m.get(lhs), m.get(rhs))?) },
    Append { dst, method, src } => {
        inline!(m, dst, m.get(Reg(method.0 + 1)).as_list().filter(|list| list.try_push(m.get(src))).map(|_| Value::NONE))
    } else {
        // If growing fails, the call below fails again in a frame of its own.
        made!(m, dst, m.get(Reg(method.0 + 1)).as_list().filter(|list| !m.vm().traced.get() && list.push(m.cx, m.get(src)).is_ok()).map(|_| Value::NONE))
    } else {
        m.called(dst, call::call_selected(m.cx, m.get(Reg(method.0)), m.get(Reg(method.0 + 1)), m.slice(src, 1), dst)?)
    },
}
