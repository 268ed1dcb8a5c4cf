//! Arithmetic, comparisons, and the jumps that depend on those.
//!
//! An instruction's [`Form`] says how the source wrote it: `a + b`, `a += b`, or with the operands *swapped*, which
//! the compiler does to put a constant on the right. `when` is the outcome on which a jump is taken or a test is true.

use larkspur_compile::{BinaryOp, CompareOp, Form, UnaryOp};

use crate::base::Result;
use crate::interp::machine::{Branch, Quick, Register, Store, Target};
use crate::number::machine;
use crate::ops::{arithmetic, compare, membership};
use crate::runtime::{Context, Flat, Value};

/// `lhs op rhs` for numbers that need no object. The form does not matter: for those, every operator whose operands
/// the compiler swaps is commutative.
#[inline(always)]
pub(crate) fn on_numbers<'a>(op: BinaryOp, dst: Register<'a>, lhs: Register<'a>, rhs: Value<'a>) -> Option<Store<'a>> {
    Some(dst.store(machine::in_words(op, lhs.get(), rhs)?))
}

/// `lhs // divisor` or `lhs % divisor`, by a shift or a mask if the divisor is a power of two.
#[inline(always)]
pub(crate) fn divide_by<'a>(op: BinaryOp, dst: Register<'a>, lhs: Register<'a>, divisor: i32) -> Option<Store<'a>> {
    match (op, divisor & (divisor - 1)) {
        (BinaryOp::FloorDiv, 0) => on_numbers(BinaryOp::Shr, dst, lhs, (divisor.trailing_zeros() as i32).into()),
        (_, 0) => on_numbers(BinaryOp::And, dst, lhs, (divisor - 1).into()),
        _ => on_numbers(op, dst, lhs, divisor.into()),
    }
}

/// `lhs + rhs` for short strings.
#[inline(always)]
pub(crate) fn short_sum<'a>(quick: Quick<'a>, dst: Register<'a>, lhs: Value<'a>, rhs: Value<'a>) -> Option<Store<'a>> {
    short_text_sum(quick, Form::Plain, dst, lhs, rhs.as_flat_string()?)
}

/// `lhs + rhs` or `lhs += rhs`, for short lists.
#[inline(always)]
pub(crate) fn short_list_sum<'a>(
    quick: Quick<'a>,
    form: Form,
    dst: Register<'a>,
    lhs: Value<'a>,
    rhs: Value<'a>,
) -> Option<Store<'a>> {
    let (head, tail) = (lhs.as_list()?, rhs.as_list()?);
    Some(dst.store(if form == Form::InPlace {
        head.try_extend(tail).map(|()| head)
    } else {
        head.try_plus(quick.nursery(), tail)
    }?))
}

/// `lhs + rhs` for short strings, or `rhs + lhs` if swapped.
#[inline(always)]
pub(crate) fn short_text_sum<'a>(
    quick: Quick<'a>,
    form: Form,
    dst: Register<'a>,
    lhs: Value<'a>,
    rhs: Flat<'a>,
) -> Option<Store<'a>> {
    let lhs = lhs.as_flat_string()?;
    let (head, tail) = if form == Form::Swapped { (rhs, lhs) } else { (lhs, rhs) };
    Some(dst.store(head.try_append(quick.nursery(), tail)?))
}

/// `lhs op rhs` for any operands.
#[inline(always)]
pub(crate) fn binary<'a>(
    cx: Context<'a>,
    op: BinaryOp,
    form: Form,
    dst: Register<'a>,
    lhs: Register<'a>,
    rhs: Value<'a>,
) -> Result<Store<'a>> {
    Ok(dst.store(arithmetic::binary(cx, op, form, lhs.get(), rhs)?))
}

#[inline(always)]
pub(crate) fn quick_unary<'a>(op: UnaryOp, dst: Register<'a>, src: Register<'a>) -> Option<Store<'a>> {
    Some(dst.store(machine::unary_in_words(op, src.get())?))
}

#[inline(always)]
pub(crate) fn unary<'a>(cx: Context<'a>, op: UnaryOp, dst: Register<'a>, src: Register<'a>) -> Result<Store<'a>> {
    Ok(dst.store(arithmetic::unary(cx, op, src.get())?))
}

#[inline(always)]
pub(crate) fn quick_compare<'a>(
    op: CompareOp,
    dst: Register<'a>,
    lhs: Register<'a>,
    rhs: Register<'a>,
) -> Option<Store<'a>> {
    Some(dst.store(compare::quick_test(op, lhs.get(), rhs.get())?))
}

#[inline(always)]
pub(crate) fn compare<'a>(
    cx: Context<'a>,
    op: CompareOp,
    dst: Register<'a>,
    lhs: Register<'a>,
    rhs: Register<'a>,
) -> Result<Store<'a>> {
    Ok(dst.store(compare::test(cx, op, lhs.get(), rhs.get())?))
}

/// Stores whether `outcome`, if that is known, is `when`.
#[inline(always)]
pub(crate) fn quick_test(outcome: Option<bool>, when: bool, dst: Register<'_>) -> Option<Store<'_>> {
    Some(dst.store(outcome? == when))
}

#[inline(always)]
pub(crate) fn contains<'a>(
    cx: Context<'a>,
    when: bool,
    dst: Register<'a>,
    item: Register<'a>,
    container: Register<'a>,
) -> Result<Store<'a>> {
    Ok(dst.store(membership::contains(cx, container.get(), item.get())? == when))
}

/// Jumps if `outcome` is known, and is `when`.
#[inline(always)]
pub(crate) fn quick_jump(outcome: Option<bool>, when: bool, target: Target<'_>) -> Option<Branch<'_>> {
    Some(Branch(outcome? == when, target))
}

/// `lhs == rhs`, if both are small integers.
#[inline(always)]
pub(crate) fn equal_ints<'a>(lhs: Register<'a>, rhs: Value<'a>) -> Option<bool> {
    lhs.get().as_doubled().map(|_| lhs.get().is(rhs))
}

#[inline(always)]
pub(crate) fn jump_if_equal<'a>(
    cx: Context<'a>,
    when: bool,
    lhs: Register<'a>,
    rhs: Value<'a>,
    target: Target<'a>,
) -> Result<Branch<'a>> {
    Ok(Branch(compare::test(cx, CompareOp::Eq, lhs.get(), rhs)? == when, target))
}

/// Tests whether comparing `lhs` with `rhs` gives `order`, and jumps if the answer is `when`. `op` is as the source
/// has it, for an error.
#[inline(always)]
pub(crate) fn jump_if_ordered<'a>(
    cx: Context<'a>,
    (order, when): (std::cmp::Ordering, bool),
    op: CompareOp,
    lhs: Register<'a>,
    rhs: Value<'a>,
    target: Target<'a>,
) -> Result<Branch<'a>> {
    Ok(Branch((compare::order(cx, op, lhs.get(), rhs)? == order) == when, target))
}

#[inline(always)]
pub(crate) fn jump_if_in<'a>(
    cx: Context<'a>,
    when: bool,
    item: Register<'a>,
    container: Register<'a>,
    target: Target<'a>,
) -> Result<Branch<'a>> {
    Ok(Branch(membership::contains(cx, container.get(), item.get())? == when, target))
}

#[inline(always)]
pub(crate) fn jump_on_truth<'a>(when: bool, src: Register<'a>, target: Target<'a>) -> Branch<'a> {
    Branch(src.get().truth() == when, target)
}
