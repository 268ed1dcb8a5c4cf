//! The table of each instruction's handlers, and the choice of a wrapper for each instruction of a function.
//! [`machine`](super::machine) defines the terms.

use std::cmp::Ordering::{Greater, Less};
use std::ptr;

use larkspur_compile::{BinaryOp, CompareOp, Form, Instr, Label, Reference, UnaryOp};
use smallvec::SmallVec;

use super::call::{CallAny, CallAtSite, Window};
use super::handlers::{calls, collections, loops, methods, operators, probes, types, variables};
use super::machine::{
    Branch, Conclusion, Ending, JumpBack, Machine, Next, Operand, Outputs, Successor, Turn, Unknown,
    has_room_for_target, stack_has_grown,
};
use crate::base::{Result, search};
use crate::ops::{iterate, membership};
use crate::runtime::{
    Arguments, AttrSite, Context, Depth, Exit, Flat, FrameRecord, Function, Handler, KeyClass, Op, Value, falls_through,
};

/// Makes the wrappers of every instruction's handlers, and `Row`, which picks one.
///
/// A row is an instruction, then its handlers in the order in which they are tried. They see its fields
/// decoded as [`Operand`]s, and `m` is the machine. Each handler gets a wrapper of its own, so that the common
/// case saves no registers for the rare one's sake. After `by CONDITION` there are two sets of wrappers,
/// each compiled for one outcome of that.
///
/// A row such as `Get = CallMethod { .. } if GUARD,` is for only some instructions of its kind. Its guard sees the
/// fields as they are, and `linked` is the [`Op`]. The first row that fits is taken.
///
/// Rows run inside `unsafe`. Each `assume` in one rests on the row's guard, or on a check by the verifier.
///
/// Each row also declares a type with its name, which is its [`Successor`]. The inner rules are: `@instr` is a row's
/// pattern, `@pick` and `@assuming` choose a wrapper, `@wrapper` defines one, `@decoded` binds the operands, and
/// `@try` and `@or` go down the list of handlers.
macro_rules! table {
    (|$m:ident, $linked:ident| $(
        $row:ident $(= $op:ident)? { $($field:ident),* } $(if $guard:expr,)? $(by $condition:expr)? => $($handler:expr),+;
    )*) => {
        $(
            #[derive(Clone, Copy)]
            struct $row {}

            impl Successor for $row {
                #[inline(always)]
                unsafe fn run(machine: Machine<'_>) -> Exit {
                    // SAFETY: as the caller promises.
                    unsafe { Self::start(machine) }
                }
            }

            impl $row {
                /// Tries the first handler, and goes to the wrapper of the next if it is not that one's case.
                #[inline(always)]
                unsafe fn start<'a, S: Successor>($m: Machine<'a, S>) -> Exit {
                    table!(@try $m, $row [$($op)? $row { $($field),* }] [S], $($handler),+)
                }

                /// The wrapper for `instr`, which has this row, if the instruction after it is an `S`.
                #[inline(always)]
                #[allow(unused_variables, reason = "few wrappers are chosen by a field")]
                fn wrapper<S: Successor>(instr: &Instr) -> Handler {
                    let table!(@instr [$($op)? $row { $($field),* }]) = *instr else { unreachable!() };
                    table!(@pick $m, $row [$($op)? $row { $($field),* }] $($condition)?)
                }
            }
        )*

        #[derive(Clone, Copy)]
        enum Row { $($row,)* }

        impl Row {
            #[allow(unused_variables, reason = "few guards look at a field")]
            fn of($linked: &Op) -> Row {
                match $linked.instr {
                    $(table!(@instr [$($op)? $row { $($field),* }]) $(if $guard)? => Row::$row,)*
                }
            }

            /// The wrapper for `instr`, which has this row, whatever comes after it.
            fn plain_wrapper(self, instr: &Instr) -> Handler {
                match self {
                    $(Row::$row => $row::wrapper::<Unknown>(instr),)*
                }
            }
        }
    };
    (@instr [$op:ident $($row:ident)? { $($field:ident),* }]) => {
        Instr::$op { $($field),* }
    };
    (@pick $m:ident, $row:ident $instr:tt) => {
        // SAFETY: the wrapper is picked only for such an instruction.
        table!(@wrapper $m, $row, S, unsafe { $row::start($m) })
    };
    (@pick $m:ident, $row:ident $instr:tt $condition:expr) => {
        if $condition { table!(@assuming $m, $row $instr, $condition) } else { table!(@assuming $m, $row $instr, !$condition) }
    };
    (@assuming $m:ident, $row:ident $instr:tt, $condition:expr) => {
        // SAFETY: the wrapper is picked only for such an instruction, of which the condition holds.
        table!(@wrapper $m, $row, S, unsafe {
            let table!(@instr $instr) = (*$m.pc).instr else { std::hint::unreachable_unchecked() };
            std::hint::assert_unchecked($condition);
            $row::start($m)
        })
    };
    (@wrapper $m:ident, $op:ident, $successor:ty, $body:expr) => {{
        #[inline(never)]
        #[allow(non_snake_case, reason = "it is named for its instruction, which is what a profile of the VM shows")]
        unsafe fn $op<'a, S: Successor>(cx: Context<'a>, frame: *mut FrameRecord, registers: *mut Value<'a>, pc: *const Op) -> Exit {
            let $m = Machine::<S>::new(cx, frame, registers, pc);
            $body
        }
        $op::<$successor> as Handler
    }};
    (@decoded $m:ident, [$op:ident $($row:ident)? { $($field:ident),* }], $body:expr) => {{
        // SAFETY: the state is current, and is at such an instruction.
        #[allow(unused_variables, reason = "a handler may not need every field")]
        unsafe {
            let Instr::$op { $($field),* } = &(*$m.pc).instr else { std::hint::unreachable_unchecked() };
            $(let $field = Operand::decode($field, $m);)*
            $body
        }
    }};
    (@try $m:ident, $row:ident $instr:tt $successor:tt, $last:expr) => {
        table!(@decoded $m, $instr, Conclusion::conclude($last, $m))
    };
    // The last handler, and any after the second, is too slow to gain from knowing its successor.
    (@try $m:ident, $row:ident $instr:tt $successor:tt, $quick:expr, $last:expr) => {
        table!(@or $m, $instr, $quick, table!(@wrapper $m, $row, Unknown, table!(@try $m, $row $instr [Unknown], $last)))
    };
    (@try $m:ident, $row:ident $instr:tt [$successor:ty], $quick:expr, $($rest:expr),+) => {
        table!(@or $m, $instr, $quick, table!(@wrapper $m, $row, $successor, table!(@try $m, $row $instr [Unknown], $($rest),+)))
    };
    (@or $m:ident, $instr:tt, $quick:expr, $otherwise:expr) => {{
        let otherwise = $otherwise;
        table!(@decoded $m, $instr, match $quick {
            Some(ending) => Ending::finish::<false>(ending, $m),
            None => {
                std::hint::cold_path();
                otherwise($m.cx, $m.frame, $m.registers, $m.pc)
            }
        })
    }};
}

// Only a handler that returns a `Result` may be given `m.cx`.
table! { |m, linked|
    Move { dst, src } => dst.store(src.get());
    MovePair { dst, first, second } => collections::store_pair(dst, [first.get(), second.get()]);
    LoadConst { dst, constant } => dst.store(constant);
    LoadGlobal { dst, global } =>
        variables::load_bound(dst, global.value), variables::unbound_global::<Next>(m.function(), global);
    StoreGlobal { global, src } => variables::store_global(m.cx, m.function(), global.index, src.get());
    CheckBound { local } => variables::check_bound(local), variables::unbound_local(&m.code().locals, local.number());
    Unbind { local } => local.store(Value::UNBOUND);
    NewCell { local } => variables::new_cell(m.cx, local);
    LoadCell { dst, cell } =>
        variables::load_from_cell(dst, cell.get()), variables::unbound_local(&m.code().locals, cell.number());
    StoreCell { cell, src } => variables::store_in_cell(m.cx, cell, src);
    LoadCapture { dst, capture } => dst.store(capture.value);
    LoadCaptureCell { dst, capture } =>
        variables::load_from_cell(dst, capture.value), variables::unbound_local(&m.code().captures, capture.index);

    Add { form, dst, lhs, rhs } =>
        operators::on_numbers(BinaryOp::Add, dst, lhs, rhs.get()),
        operators::short_sum(m.quick(), dst, lhs.get(), rhs.get()),
        operators::short_list_sum(m.quick(), form, dst, lhs.get(), rhs.get()),
        operators::binary(m.cx, BinaryOp::Add, form, dst, lhs, rhs.get());
    AddText { form, dst, lhs, rhs } by form == Form::Swapped =>
        operators::short_text_sum(m.quick(), form, dst, lhs.get(), Flat::assume(rhs)),
        operators::binary(m.cx, BinaryOp::Add, form, dst, lhs, rhs);
    Sub { form, dst, lhs, rhs } =>
        operators::on_numbers(BinaryOp::Sub, dst, lhs, rhs.get()), operators::binary(m.cx, BinaryOp::Sub, form, dst, lhs, rhs.get());
    Mul { form, dst, lhs, rhs } =>
        operators::on_numbers(BinaryOp::Mul, dst, lhs, rhs.get()), operators::binary(m.cx, BinaryOp::Mul, form, dst, lhs, rhs.get());
    Div { form, dst, lhs, rhs } =>
        operators::on_numbers(BinaryOp::Div, dst, lhs, rhs.get()), operators::binary(m.cx, BinaryOp::Div, form, dst, lhs, rhs.get());
    FloorDiv { form, dst, lhs, rhs } =>
        operators::on_numbers(BinaryOp::FloorDiv, dst, lhs, rhs.get()),
        operators::binary(m.cx, BinaryOp::FloorDiv, form, dst, lhs, rhs.get());
    Mod { form, dst, lhs, rhs } =>
        operators::on_numbers(BinaryOp::Mod, dst, lhs, rhs.get()), operators::binary(m.cx, BinaryOp::Mod, form, dst, lhs, rhs.get());
    And { form, dst, lhs, rhs } =>
        operators::on_numbers(BinaryOp::And, dst, lhs, rhs.get()), operators::binary(m.cx, BinaryOp::And, form, dst, lhs, rhs.get());
    Or { form, dst, lhs, rhs } =>
        operators::on_numbers(BinaryOp::Or, dst, lhs, rhs.get()), operators::binary(m.cx, BinaryOp::Or, form, dst, lhs, rhs.get());
    Xor { form, dst, lhs, rhs } =>
        operators::on_numbers(BinaryOp::Xor, dst, lhs, rhs.get()), operators::binary(m.cx, BinaryOp::Xor, form, dst, lhs, rhs.get());
    Shl { form, dst, lhs, rhs } =>
        operators::on_numbers(BinaryOp::Shl, dst, lhs, rhs.get()), operators::binary(m.cx, BinaryOp::Shl, form, dst, lhs, rhs.get());
    Shr { form, dst, lhs, rhs } =>
        operators::on_numbers(BinaryOp::Shr, dst, lhs, rhs.get()), operators::binary(m.cx, BinaryOp::Shr, form, dst, lhs, rhs.get());
    AddInt { form, dst, lhs, rhs } =>
        operators::on_numbers(BinaryOp::Add, dst, lhs, rhs), operators::binary(m.cx, BinaryOp::Add, form, dst, lhs, rhs);
    SubInt { form, dst, lhs, rhs } =>
        operators::on_numbers(BinaryOp::Sub, dst, lhs, rhs), operators::binary(m.cx, BinaryOp::Sub, form, dst, lhs, rhs);
    MulInt { form, dst, lhs, rhs } =>
        operators::on_numbers(BinaryOp::Mul, dst, lhs, rhs), operators::binary(m.cx, BinaryOp::Mul, form, dst, lhs, rhs);
    FloorDivInt { form, dst, lhs, rhs } by rhs.0 & (rhs.0 - 1) == 0 =>
        operators::divide_by(BinaryOp::FloorDiv, dst, lhs, rhs),
        operators::binary(m.cx, BinaryOp::FloorDiv, form, dst, lhs, rhs.into());
    ModInt { form, dst, lhs, rhs } by rhs.0 & (rhs.0 - 1) == 0 =>
        operators::divide_by(BinaryOp::Mod, dst, lhs, rhs), operators::binary(m.cx, BinaryOp::Mod, form, dst, lhs, rhs.into());
    AndInt { form, dst, lhs, rhs } =>
        operators::on_numbers(BinaryOp::And, dst, lhs, rhs), operators::binary(m.cx, BinaryOp::And, form, dst, lhs, rhs);
    ShlInt { form, dst, lhs, rhs } =>
        operators::on_numbers(BinaryOp::Shl, dst, lhs, rhs), operators::binary(m.cx, BinaryOp::Shl, form, dst, lhs, rhs);
    ShrInt { form, dst, lhs, rhs } =>
        operators::on_numbers(BinaryOp::Shr, dst, lhs, rhs), operators::binary(m.cx, BinaryOp::Shr, form, dst, lhs, rhs);
    Unary { op, dst, src } by op == UnaryOp::Not => operators::quick_unary(op, dst, src), operators::unary(m.cx, op, dst, src);
    Compare { op, dst, lhs, rhs } by matches!(op, CompareOp::Eq | CompareOp::Ne) =>
        operators::quick_compare(op, dst, lhs, rhs), operators::compare(m.cx, op, dst, lhs, rhs);
    Contains { when, dst, item, container } =>
        operators::quick_test(membership::in_table(container.get(), item.get(), KeyClass::Atom), when, dst),
        operators::quick_test(membership::text_in_short(container.get(), item.get()), when, dst),
        operators::quick_test(membership::in_short(container.get(), item.get()), when, dst),
        operators::contains(m.cx, when, dst, item, container);
    Interpolate { count, dst, template, items } => collections::interpolate(m.cx, dst, Flat::assume(template), m.row(items, count));
    Percent { dst, template, operand } => collections::percent(m.cx, dst, Flat::assume(template), operand);
    Repr { dst, src } => collections::repr(m.cx, dst, src);
    Join { dst, items, count } => collections::join(m.cx, dst, m.row(items, count));

    Jump { target } => Branch(true, target);
    Loop { target } => JumpBack(target);
    JumpIf { when, src, target } by when =>
        operators::quick_jump(src.get().quick_truth(), when, target), operators::jump_on_truth(when, src, target);
    JumpIfEq { when, lhs, rhs, target } by when =>
        operators::quick_jump(lhs.get().quick_equals(rhs.get()), when, target),
        operators::jump_if_equal(m.cx, when, lhs, rhs.get(), target);
    JumpIfEqInt { when, lhs, rhs, target } by when =>
        operators::quick_jump(operators::equal_ints(lhs, rhs), when, target), operators::jump_if_equal(m.cx, when, lhs, rhs, target);
    JumpIfIs = JumpIfEqConst { when, lhs, rhs, target } if constant_of(linked).is_special(), by when =>
        Branch(lhs.get().is(rhs) == when, target);
    JumpIfEqText = JumpIfEqConst { when, lhs, rhs, target } if constant_of(linked).as_flat_string().is_some(), by when =>
        operators::quick_jump(Flat::assume(rhs).equals_value(lhs.get()), when, target),
        operators::jump_if_equal(m.cx, when, lhs, rhs, target);
    JumpIfEqConst { when, lhs, rhs, target } by when =>
        operators::quick_jump(lhs.get().quick_equals(rhs), when, target), operators::jump_if_equal(m.cx, when, lhs, rhs, target);
    JumpIfLess { when, op, lhs, rhs, target } by when =>
        operators::quick_jump(lhs.get().quick_less(rhs.get()), when, target),
        operators::jump_if_ordered(m.cx, (Less, when), op, lhs, rhs.get(), target);
    JumpIfLessInt { when, op, lhs, rhs, target } by when =>
        operators::quick_jump(lhs.get().quick_less(rhs), when, target),
        operators::jump_if_ordered(m.cx, (Less, when), op, lhs, rhs, target);
    JumpIfGreater { when, op, lhs, rhs, target } by when =>
        operators::quick_jump(rhs.get().quick_less(lhs.get()), when, target),
        operators::jump_if_ordered(m.cx, (Greater, when), op, lhs, rhs.get(), target);
    JumpIfGreaterInt { when, op, lhs, rhs, target } by when =>
        operators::quick_jump(rhs.quick_less(lhs.get()), when, target),
        operators::jump_if_ordered(m.cx, (Greater, when), op, lhs, rhs, target);
    JumpIfIn { when, item, container, target } by when =>
        operators::quick_jump(membership::in_table(container.get(), item.get(), KeyClass::Atom), when, target),
        operators::quick_jump(membership::text_in_short(container.get(), item.get()), when, target),
        operators::quick_jump(membership::in_short(container.get(), item.get()), when, target),
        operators::quick_jump(membership::in_table(container.get(), item.get(), KeyClass::Tuple), when, target),
        operators::jump_if_in(m.cx, when, item, container, target);

    Index { dst, object, index } =>
        collections::element(dst, object, index.get()),
        collections::entry(dst, object, index.get(), KeyClass::Atom),
        collections::entry(dst, object, index.get(), KeyClass::Tuple),
        collections::index(m.cx, dst, object, index.get());
    IndexInt { dst, object, index } =>
        collections::element(dst, object, index),
        collections::entry(dst, object, index, KeyClass::Atom),
        collections::index(m.cx, dst, object, index);
    IndexText { dst, object, key } =>
        collections::entry_of_constant(dst, object, Flat::assume(key)), collections::index(m.cx, dst, object, key);
    SetIndex { object, index, src } =>
        collections::set_element(object, index.get(), src),
        collections::set_entry(object, index.get(), KeyClass::Atom, src),
        collections::set_entry(object, index.get(), KeyClass::Tuple, src),
        collections::set_index(m.cx, object, index.get(), src);
    SetIndexInt { object, index, src } =>
        collections::set_element(object, index, src),
        collections::set_entry(object, index, KeyClass::Atom, src),
        collections::set_index(m.cx, object, index, src);
    Slice { dst, object, bounds } =>
        collections::short_substring(m.quick(), dst, object, bounds.get()), collections::slice(m.cx, dst, object, bounds.get());
    GetAttr { dst, object, attr } => collections::field(dst, object, attr), collections::get_attr(m.cx, dst, object, attr);
    SetAttr { object, attr, src } => collections::set_attr(m.cx, object, attr, src);
    LoadMethod { dst, object, attr } => calls::quick_load_method(dst, object, attr), calls::load_method(m.cx, dst, object, attr);

    NewList { dst, items, count } by count == 0 =>
        collections::short_list(m.quick(), dst, m.row(items, count)), collections::new_list(m.cx, dst, m.row(items, count));
    NewConstList { dst, items } => collections::short_list(m.quick(), dst, items), collections::new_list(m.cx, dst, items);
    NewTuple { dst, items, count } by count == 2 =>
        collections::short_tuple(m.quick(), dst, m.row(items, count)), collections::new_tuple(m.cx, dst, m.row(items, count));
    NewDict { dst, capacity } => collections::new_dict(m.cx, dst, capacity);
    NewNamedDict { dst, values, site } => collections::new_named_dict(m.cx, dst, site, m.row(values, site.names.len()));
    InsertNew { dict, key, src } =>
        collections::add_entry(dict, key, src), collections::insert_new(m.cx, dict, key, src);
    Push { list, src } => collections::push_with_room(list, src), collections::push(m.cx, list, src);
    Unpack { dst, count, src } =>
        collections::unpack_tuple(Outputs::new(dst, count), src),
        collections::unpack_list(Outputs::new(dst, count), src),
        collections::unpack(m.cx, Outputs::new(dst, count), src);
    UnpackPair { first, second, src } =>
        collections::quick_unpack_pair([first, second], src), collections::unpack_pair(m.cx, [first, second], src);
    NewFunction { dst, function, operands } =>
        collections::new_function(m.cx, dst, m.function(), function, m.row(operands, function.get().operand_count()));

    NewType { dst, src } => types::new_type(m.cx, src.get()).map(|value| dst.store(value));
    TypeParameter { dst, index } => types::new_parameter(m.cx, index).map(|value| dst.store(value));
    CheckType { role, src, want, name } =>
        types::quick_check(src, want.value),
        types::quick_check_elements(m.quick(), src, want.value),
        types::check(m.cx, m.function(), (role, name), src, want.value);

    Call { count, dst, args, callee } =>
        m.quick().enter_exactly(callee.get(), Window::new(m, args, count), dst),
        calls::builtin(m.quick(), callee.get(), Window::new(m, args, count), dst),
        m.quick().enter_with_defaults(callee.get(), Window::new(m, args, count), dst),
        CallAny { callee: callee.get(), arguments: Window::new(m, args, count).arguments(), dst };
    // Only the specialiser gives this instruction a constant, and only a Starlark function with `count` parameters.
    CallKnown = CallGlobal { count, dst, args, callee } if linked.resolved != 0, =>
        m.quick().enter_known(Function::assume(m.constant()), Window::new(m, args, count), dst),
        CallAny { callee: m.constant(), arguments: Arguments::of(m.row(args, count)), dst };
    CallGlobal { count, dst, args, callee } =>
        m.quick().enter_exactly(callee.value, Window::new(m, args, count), dst),
        m.quick().enter_with_defaults(callee.value, Window::new(m, args, count), dst),
        callee.value.bound().map_or_else(
            || variables::unbound_global(m.function(), callee),
            |callee| Ok(CallAny { callee, arguments: Arguments::of(m.row(args, count)), dst }),
        );
    CallConstFunction = CallConst { count, dst, args, callee } if constant_of(linked).as_function().is_some(), =>
        m.quick().enter_with_copies(Function::assume(callee), m.row(args, count), dst),
        CallAny { callee, arguments: Arguments::of(m.row(args, count)), dst };
    CallConst { count, dst, args, callee } =>
        calls::plain_builtin(m.quick(), callee, m.row(args, count), dst),
        CallAny { callee, arguments: Arguments::of(m.row(args, count)), dst };
    Get = CallMethod { count, dst, object, args, attr } if method_of(linked) == b"get" && matches!(count, 1 | 2), =>
        methods::get(m.method_call(attr, object, args, count, dst), KeyClass::Atom),
        methods::get(m.method_call(attr, object, args, count, dst), KeyClass::Tuple),
        AsAnyMethod;
    SetDefault = CallMethod { count, dst, object, args, attr } if method_of(linked) == b"setdefault" && count == 2, =>
        methods::set_default(m.method_call(attr, object, args, 2, dst), KeyClass::Atom),
        methods::set_default(m.method_call(attr, object, args, 2, dst), KeyClass::Tuple),
        AsAnyMethod;
    Pop = CallMethod { count, dst, object, args, attr } if method_of(linked) == b"pop" && count == 0, =>
        methods::pop(m.method_call(attr, object, args, 0, dst)), AsAnyMethod;
    Extend = CallMethod { count, dst, object, args, attr } if method_of(linked) == b"extend" && count == 1, =>
        methods::extend(m.method_call(attr, object, args, 1, dst)), AsAnyMethod;
    StartsWith = CallMethod { count, dst, object, args, attr } if method_of(linked) == b"startswith" && count == 1, =>
        methods::has_affix(m.method_call(attr, object, args, 1, dst), search::starts_with), AsAnyMethod;
    EndsWith = CallMethod { count, dst, object, args, attr } if method_of(linked) == b"endswith" && count == 1, =>
        methods::has_affix(m.method_call(attr, object, args, 1, dst), search::ends_with), AsAnyMethod;
    TestByte = CallMethod { count, dst, object, args, attr } if site_of(linked).methods.ascii_test.is_some() && count == 0, =>
        methods::test_byte(m.method_call(attr, object, args, 0, dst)), AsAnyMethod;
    CallMethod { count, dst, object, args, attr } =>
        calls::builtin_method(m.quick(), attr, object, m.row(args, count), dst),
        calls::function_in_field(m.quick(), attr, object, m.row(args, count), dst),
        calls::builtin_in_field(m.quick(), attr, object, m.row(args, count), dst),
        calls::any_method(m.cx, attr, object, m.row(args, count), dst);
    CallWithArgs = CallSite { dst, args, site } if call_of(linked).has_star, =>
        m.quick().enter_spreading(site, Window::new(m, args, site.argument_count()), dst),
        CallAtSite(site, Window::new(m, args, site.argument_count()), dst);
    CallWithKwargs = CallSite { dst, args, site } if call_of(linked).has_star_star, =>
        CallAtSite(site, Window::new(m, args, site.argument_count()), dst);
    CallSite { dst, args, site } =>
        m.quick().enter_as_bound(site, Window::new(m, args, site.argument_count()), dst),
        calls::builtin_at_site(site, Window::new(m, args, site.argument_count()), dst),
        CallAtSite(site, Window::new(m, args, site.argument_count()), dst);
    Return { src } => calls::return_untraced(m.quick(), src.get()), calls::return_traced(m.cx, src.get());
    ReturnConst { constant } => calls::return_untraced(m.quick(), constant), calls::return_traced(m.cx, constant);
    Load { load } => report_before_load(m).and_then(|()| variables::load(m.cx, m.function(), load));

    IterStart { state, target } =>
        loops::start_collection(state, target),
        iterate::source_of(m.cx, state.get()[0]).map(|source| loops::start_any(m.reloaded().relocated(m, state), source, target));
    IterStartPairs { state, target } =>
        loops::start_collection(state, target),
        iterate::source_of(m.cx, state.get()[0]).map(|source| loops::start_any(m.reloaded().relocated(m, state), source, target));
    IterRange { count, state, target } by count == 1 =>
        loops::start_range_call(m.quick(), count, state, target),
        loops::range_call(m.cx, m.intrinsic(), count, state).map(|range| loops::start_any(m.reloaded().relocated(m, state), range, target));
    IterNext { dst, state, body } =>
        loops::next_of_range_or_list(state, dst, body),
        loops::next_of_others(state, dst, body),
        loops::next_of_elements(state, dst, body),
        loops::next_of_any(m.cx, state, dst, body);
    IterNextPair { second, first, state, body } =>
        loops::quick_next_pair(state, [first, second], body), loops::next_pair(m.cx, state, [first, second], body);
    IterEnd { state } => Turn::<0>::Done(state);

    Len { dst, src } =>
        calls::in_line(m.quick(), dst, src.get().collection_len().map(Value::from_len)),
        calls::in_line(m.quick(), dst, src.get().as_range().and_then(|range| Value::small_int(range.len().try_into().ok()?))),
        calls::intrinsic(m.cx, m.intrinsic(), dst, m.row(src, 1));
    Type { dst, src } =>
        calls::in_line(m.quick(), dst, src.get().quick_type_name()), calls::intrinsic(m.cx, m.intrinsic(), dst, m.row(src, 1));
    Min { dst, lhs, rhs } =>
        calls::in_line(m.quick(), dst, calls::pick(rhs.get().quick_less(lhs.get()), lhs, rhs)),
        calls::intrinsic_of_two(m.cx, m.intrinsic(), lhs.get(), rhs.get()).map(|value| dst.store(value));
    Max { dst, lhs, rhs } =>
        calls::in_line(m.quick(), dst, calls::pick(lhs.get().quick_less(rhs.get()), lhs, rhs)),
        calls::intrinsic_of_two(m.cx, m.intrinsic(), lhs.get(), rhs.get()).map(|value| dst.store(value));
    Append { dst, method, src } =>
        calls::append_with_room(m.quick(), dst, method[1], src),
        CallAny { callee: method[0].get(), arguments: Arguments::of(m.row(src, 1)).with_receiver(method[1].get()), dst };

    Count { counter } => probes::quick_count(m.counters(), m.vm(), counter), probes::count(m.counters(), m.vm(), counter);
    Stop { kind } => probes::stop(m.cx, kind);
}

/// Makes `wrapper`. `B after A1 A2;` gives each of `A1` and `A2` a wrapper that runs a following `B` in line.
macro_rules! pairs {
    ($($successor:ident after $($op:ident)*;)*) => {
        /// The wrapper for `instr`, which has this `row`, and may rely on being followed by `successor`.
        fn wrapper(instr: &Instr, row: Row, successor: Option<Row>) -> Handler {
            match (successor, row) {
                $($((Some(Row::$successor), Row::$op) => $op::wrapper::<$successor>(instr),)*)*
                _ => row.plain_wrapper(instr),
            }
        }
    };
}

// These are chosen from the pairs that run most often. Each costs build time, and room in the processor's cache.
// Calls of native functions are common too, but running one in line after another instruction gained nothing.
pairs! {
    IterNext after Add AddInt AddText AndInt Append CallMethod IterNext JumpIf JumpIfEq JumpIfEqInt JumpIfEqText
        JumpIfGreater JumpIfIn JumpIfLess Mod ModInt Move Push SetIndex SetIndexInt Sub Xor;
    IterNextPair after Add Append Push SetIndex;
    IterStart after CallMethod Index Move;
    Return after Add AddInt AddText CallConst CallMethod CheckType Compare Contains GetAttr Index IndexInt IterNext Mod ModInt
        Mul NewList NewTuple Sub;
    CheckType after CheckType;
    CallGlobal after AddInt GetAttr Index IndexInt LoadConst ModInt Move MovePair SubInt;
    CallKnown after GetAttr Index LoadConst Move MovePair;
    Append after LoadMethod;
    LoadMethod after Index LoadConst;
    Push after Add AddText;
    Move after Move MovePair;
    LoadConst after LoadConst;
    NewTuple after LoadConst Move MovePair;
    GetAttr after CheckType GetAttr LoadGlobal;
    Index after Add AddInt Index JumpIfIn LoadConst LoadGlobal Move NewTuple SetIndex Sub SubInt;
    IndexInt after IndexInt IndexText LoadCaptureCell;
    SetIndex after Add AddInt GetAttr Index LoadConst;
    Slice after LoadConst;
    Compare after LoadConst;
    Add after Add AddText AndInt CallConst GetAttr Index IndexInt Len Mod ModInt Mul MulInt NewList;
    Mul after IndexInt IndexText Mul;
    ModInt after Add AddInt Mul MulInt;
    JumpIf after CallConst CallMethod EndsWith Get GetAttr Index IndexText Len Move StartsWith TestByte;
    JumpIfIs after Get GetAttr Index;
    JumpIfEq after GetAttr Index LoadGlobal;
    JumpIfEqText after CallMethod GetAttr Index IndexInt IndexText JumpIf JumpIfEqText Type UnpackPair;
    JumpIfEqInt after AndInt Index Len ModInt;
    JumpIfIn after GetAttr Index LoadConst LoadGlobal;
    JumpIfLess after Len;
}

/// The constant that `op` names.
pub(super) fn constant_of(op: &Op) -> Value<'_> {
    assert!(matches!(op.instr.reference(), Some(Reference::Const(_))));
    // SAFETY: that is what the linker resolves such a reference to, and it lives as long as the code.
    unsafe { Value::from_bits(op.resolved) }
}

/// The dot expression that `op` names.
pub(super) fn site_of(op: &Op) -> &AttrSite<'_> {
    assert!(matches!(op.instr.reference(), Some(Reference::Attr(_))));
    // SAFETY: that is what the linker resolves such a reference to, and it lives as long as the code.
    unsafe { &*ptr::with_exposed_provenance(op.resolved) }
}

/// The call that `op` names.
fn call_of(op: &Op) -> &crate::runtime::CallSite<'_> {
    assert!(matches!(op.instr.reference(), Some(Reference::Site(_))));
    // SAFETY: that is what the linker resolves such a reference to, and it lives as long as the code.
    unsafe { &*ptr::with_exposed_provenance(op.resolved) }
}

fn method_of(op: &Op) -> &[u8] {
    site_of(op).name.as_bytes()
}

/// Hands a call that was no shortcut's case to the handlers for any method.
struct AsAnyMethod;

impl<'a> Ending<'a> for AsAnyMethod {
    #[inline(always)]
    unsafe fn finish<const IS_GENERAL: bool>(self, m: Machine<'a, impl Successor>) -> Exit {
        // SAFETY: the state is current, and only rows for `CallMethod` end so.
        unsafe { CallMethod::wrapper::<Unknown>(&(*m.pc).instr)(m.cx, m.frame, m.registers, m.pc) }
    }
}

/// Tells the job how much this thread holds while it waits for a `load`. Garbage must not count, so it goes first.
///
/// # Safety
/// The state is current, and no value is held outside the registers.
#[inline(never)]
unsafe fn report_before_load(Machine { cx, frame, .. }: Machine<'_, impl Successor>) -> Result<()> {
    const NEGLIGIBLE: usize = 16 << 10;
    // SAFETY: as the caller promises.
    unsafe {
        let follows_load =
            (*frame).running().is_some_and(|(code, pc)| pc > 0 && matches!(code.ops[pc - 1].instr, Instr::Load { .. }));
        if cx.heap().has_memory_limit() && !follows_load {
            if cx.heap().size() > NEGLIGIBLE {
                cx.vm().collect_at_instruction(Depth::Full)?;
            }
            cx.heap().report_as_alive();
        }
    }
    Ok(())
}

/// Stands in for an instruction's wrapper where a chain might otherwise go on too long without a look at the native stack.
unsafe fn check_first<'a>(cx: Context<'a>, frame: *mut FrameRecord, registers: *mut Value<'a>, pc: *const Op) -> Exit {
    // It stops only once here, so that the new chain always makes progress.
    let has_stopped = &cx.vm().has_stopped_at_check;
    if stack_has_grown(cx) && !has_stopped.replace(true) {
        return Ok(());
    }
    has_stopped.set(false);
    // SAFETY: the state is current.
    unsafe { Row::of(&*pc).plain_wrapper(&(*pc).instr)(cx, frame, registers, pc) }
}

/// Stands in for every instruction's wrapper in code that reports each instruction to the tracer.
unsafe fn report_first<'a>(cx: Context<'a>, frame: *mut FrameRecord, registers: *mut Value<'a>, pc: *const Op) -> Exit {
    let m = Machine::<Unknown>::new(cx, frame, registers, pc);
    // SAFETY: the state is current.
    unsafe {
        let instr = &(*pc).instr;
        let operands = match instr {
            Instr::Add { lhs, rhs, .. } => Some([lhs.decode(m).get(), rhs.decode(m).get()]),
            Instr::AddText { lhs, rhs, .. } => Some([lhs.decode(m).get(), rhs.decode(m)]),
            Instr::Contains { item, container, .. } | Instr::JumpIfIn { item, container, .. } => {
                Some([item.decode(m).get(), container.decode(m).get()])
            }
            _ => None,
        };
        // If the check has ended a chain here, the instruction has been reported already.
        let is_news = !cx.vm().has_stopped_at_check.get() && !matches!(instr, Instr::Count { .. } | Instr::Stop { .. });
        if let Some((_, number)) = (*frame).running().filter(|_| is_news) {
            cx.vm().tell_tracer(|tracer| tracer.instruction(number as u32, instr, operands));
        }
        check_first(cx, frame, registers, pc)
    }
}

/// Gives each of a function's instructions its wrapper, and what `resolve` finds for it.
pub(super) fn link_instructions(
    code: &[Instr],
    reports_instructions: bool,
    resolve: &dyn Fn(usize) -> usize,
) -> Box<[Op]> {
    /// The most wrappers that run between looks at the native stack. Without optimisation, each has a large frame.
    const CHAIN_LEN: u8 = if cfg!(debug_assertions) { 4 } else { 64 };
    // For each instruction, the most wrappers that can have run since a look when it starts.
    let mut unchecked = SmallVec::<[u8; 256]>::from_elem(0, code.len() + 1);
    let unlinked = |(pc, &instr)| Op { handler: check_first, resolved: resolve(pc), instr };
    let mut ops: Box<[Op]> = code.iter().enumerate().map(unlinked).collect();
    let (start, mut next_row) = (ops.as_ptr().expose_provenance(), ops.first().map(Row::of));
    for (pc, instr) in code.iter().enumerate() {
        let Some(row) = std::mem::replace(&mut next_row, ops.get(pc + 1).map(Row::of)) else { break };
        let len = (unchecked[pc] + 1) % CHAIN_LEN;
        // Jumps back, and those that start a loop, look for themselves.
        let starts_loop =
            matches!(instr, Instr::IterStart { .. } | Instr::IterStartPairs { .. } | Instr::IterRange { .. });
        let jump =
            instr.label().filter(|&Label(offset)| offset > 0 && !starts_loop).map(|Label(offset)| offset as usize);
        for offset in jump.into_iter().chain(falls_through(instr).then_some(1)) {
            unchecked[pc + offset] = unchecked[pc + offset].max(len);
        }
        // A successor that is run in line would miss its look.
        let successor = next_row.filter(|_| unchecked[pc + 1] + 1 < CHAIN_LEN);
        ops[pc].handler = match (reports_instructions, len) {
            (true, _) => report_first,
            (false, 0) => check_first,
            (false, _) => wrapper(instr, row, successor),
        };
        if let Some(Label(offset)) = instr.label().filter(|_| has_room_for_target(instr)) {
            ops[pc].resolved = start + pc.wrapping_add_signed(offset as isize) * size_of::<Op>();
        }
    }
    ops
}
