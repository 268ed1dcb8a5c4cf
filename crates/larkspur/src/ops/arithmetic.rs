//! The binary and unary operators, other than comparisons.

use larkspur_compile::{BinaryOp, Form, UnaryOp};

use super::types::evaluate;
use super::{index, iterate, percent, sets};
use crate::base::{Error, Filler, Result};
use crate::number::{int, machine};
use crate::runtime::{Bytes, Context, List, Side, Str, Struct, Tuple, Typed, Value};

/// The most times, and the most bytes in all, for [`repeat_short`].
const SHORT_REPEAT: (i64, usize) = (16, 256);

impl<'a> Context<'a> {
    /// `lhs op rhs`
    #[inline(never)]
    pub fn binary(self, op: BinaryOp, lhs: Value<'a>, rhs: Value<'a>) -> Result<Value<'a>> {
        binary(self, op, Form::Plain, lhs, rhs)
    }

    /// `op operand`
    pub fn unary(self, op: UnaryOp, operand: Value<'a>) -> Result<Value<'a>> {
        unary(self, op, operand)
    }
}

/// `lhs + rhs`, with the cases that build files are full of first.
#[inline(always)]
pub(crate) fn add<'a>(cx: Context<'a>, form: Form, lhs: Value<'a>, rhs: Value<'a>) -> Result<Value<'a>> {
    match lhs.as_list() {
        Some(list) => add_to_list(cx, form, list, rhs),
        None => add_to_others(cx, lhs, rhs),
    }
}

#[inline(never)]
fn add_to_others<'a>(cx: Context<'a>, lhs: Value<'a>, rhs: Value<'a>) -> Result<Value<'a>> {
    if let Some(head) = lhs.as_string()
        && let Some(tail) = rhs.as_string()
    {
        if head.is_empty() || tail.is_empty() {
            return Ok(if head.is_empty() { rhs } else { lhs });
        }
        return head.append(cx, tail).map(Value::from);
    }
    if let Some(first) = lhs.as_tuple()
        && let Some(second) = rhs.as_tuple()
    {
        return Tuple::concat(
            cx,
            [first.items(), second.items()].into_iter(),
            first.items().len() + second.items().len(),
        )
        .map(Value::from);
    }
    general(cx, BinaryOp::Add, Form::Plain, lhs, rhs)
}

#[inline(never)]
fn add_to_list<'a>(cx: Context<'a>, form: Form, list: List<'a>, rhs: Value<'a>) -> Result<Value<'a>> {
    if form == Form::InPlace {
        if rhs.as_list().is_some() || (rhs.as_host().is_none() && cx.is_iterable(rhs) && !cx.is_bazel()) {
            return iterate::extend(cx, list, rhs).map(|()| list.into());
        }
    } else if let Some(second) = rhs.as_list() {
        return List::concat(cx, &list.items(), &second.items()).map(Value::from);
    }
    uncommon(cx, BinaryOp::Add, form == Form::InPlace, list.into(), rhs)
}

#[inline(always)]
pub(crate) fn binary<'a>(
    cx: Context<'a>,
    op: BinaryOp,
    form: Form,
    lhs: Value<'a>,
    rhs: Value<'a>,
) -> Result<Value<'a>> {
    let (lhs, rhs) = if form == Form::Swapped { (rhs, lhs) } else { (lhs, rhs) };
    if op == BinaryOp::Add { add(cx, form, lhs, rhs) } else { general(cx, op, form, lhs, rhs) }
}

#[inline(always)]
fn general<'a>(cx: Context<'a>, op: BinaryOp, form: Form, lhs: Value<'a>, rhs: Value<'a>) -> Result<Value<'a>> {
    if let Some(a) = lhs.as_i128()
        && let Some(b) = rhs.as_i128()
        && let Some(n) = machine::on_i128(op, a, b)
    {
        Value::i128_in(cx, n)
    } else if op != BinaryOp::Div && lhs.is_int() && rhs.is_int() {
        int::binary(cx, op, lhs, rhs)
    } else if op == BinaryOp::Mod
        && let Some(template) = lhs.as_string()
    {
        percent::apply(cx, template, rhs)
    } else if op == BinaryOp::Mul
        && let Some(text) = lhs.as_string()
        && let Some(count) = rhs.as_small_int().filter(|count| (1..=SHORT_REPEAT.0).contains(count))
        && text.len() * count as usize <= SHORT_REPEAT.1
    {
        repeat_short(cx, text, count as usize)
    } else if op == BinaryOp::Mul
        && let Some(only) = lhs.as_list().filter(|list| list.len() == 1).and_then(|list| list.get(0))
        && let Some(count) = rhs.as_small_int()
    {
        fill(cx, only, count.max(0) as usize)
    } else if let Some((x, y)) = lhs.quick_floats(rhs).filter(|_| machine::applies_to_floats(op)) {
        floats(cx, op, x, y)
    } else {
        uncommon(cx, op, form == Form::InPlace, lhs, rhs)
    }
}

#[inline(never)]
fn uncommon<'a>(cx: Context<'a>, op: BinaryOp, in_place: bool, lhs: Value<'a>, rhs: Value<'a>) -> Result<Value<'a>> {
    use BinaryOp::{Add, And, Mul, Or, Sub, Xor};
    use Typed::{BigInt, Float, Int};
    let result = match (op, lhs.typed(), rhs.typed()) {
        (_, Int(_) | BigInt | Float(_), Int(_) | BigInt | Float(_)) => {
            let operands = int::to_float(lhs).zip(int::to_float(rhs)).filter(|_| machine::applies_to_floats(op));
            operands.map(|(x, y)| floats(cx, op, x?, y?)).transpose()?
        }
        (Add, Typed::Bytes(a), Typed::Bytes(b)) => Some(Bytes::concat(cx, a, b)?.into()),
        (Add, Typed::Struct(a), Typed::Struct(b)) => {
            if let Some((name, _)) = a.fields().find(|(name, _)| b.get(name).is_some()) {
                cx.refuse_in_bazel(format_args!("adding two structs that both have the field {name}"))?;
            }
            let kept = a.in_order().map(|(name, value)| (name, b.get(name).unwrap_or(value)));
            let fields = kept.chain(b.in_order().filter(|(name, _)| a.get(name).is_none()));
            Some(if a.shape().is_ordered() { Struct::ordered(cx, fields) } else { Struct::new(cx, fields) }?.into())
        }
        (Add | Mul, Typed::Elements, _) if iterate::is_list_like(lhs) => {
            return cx.binary(op, cx.to_list(lhs)?.into(), rhs);
        }
        (Add | Mul, _, Typed::Elements) if iterate::is_list_like(rhs) => {
            return cx.binary(op, lhs, cx.to_list(rhs)?.into());
        }
        (Mul, _, Int(_) | BigInt) => repeat(cx, lhs, rhs)?,
        (Mul, Int(_) | BigInt, _) => repeat(cx, rhs, lhs)?,
        (Or, Typed::Dict(a), Typed::Dict(b)) => {
            let union = if in_place { a } else { a.copy(cx, b.len())? };
            Some(union.merge(cx, b).map(|()| union)?.into())
        }
        (Or | And | Sub | Xor, Typed::Set(a), Typed::Set(b)) if in_place => {
            Some(sets::update(cx, op, a, b).map(|()| a)?.into())
        }
        (Or | And | Sub | Xor, Typed::Set(a), Typed::Set(b)) => Some(sets::combine(cx, op, a, b)?.into()),
        _ => None,
    };
    if let Some(result) = result {
        return Ok(result);
    }
    for (this, side, other) in [(lhs, Side::Left, rhs), (rhs, Side::Right, lhs)] {
        if let Some(host) = this.as_host()
            && let Some(result) = host.ask(cx, |data| data.binary(cx, host, op, side, other))?
        {
            return Ok(result);
        }
    }
    match lhs.as_list() {
        Some(list) if op == Add && in_place && cx.is_iterable(rhs) && !cx.is_bazel() => {
            iterate::extend(cx, list, rhs).map(|()| lhs)
        }
        _ if op == Or
            && let Some(union) = evaluate::union(cx, lhs, rhs)? =>
        {
            Ok(union)
        }
        _ => Err(Error::unsupported(lhs, op.symbol(), rhs)),
    }
}

/// `x op y`, for an operator that applies to floats.
#[inline(always)]
fn floats(cx: Context<'_>, op: BinaryOp, x: f64, y: f64) -> Result<Value<'_>> {
    Value::float_in(cx, machine::on_floats(op, x, y).ok_or_else(int::division_by_zero)?)
}

/// `[element] * count`
#[inline(never)]
fn fill<'a>(cx: Context<'a>, element: Value<'a>, count: usize) -> Result<Value<'a>> {
    List::of_exactly(cx, count, std::iter::repeat(element)).map(Value::from)
}

/// A short text a few times over, as for indentation. Plain copies are then quicker than [`repeat_until`].
#[inline(never)]
fn repeat_short<'a>(cx: Context<'a>, text: Str<'a>, count: usize) -> Result<Value<'a>> {
    let fill = |to: &mut Filler<u8>| {
        (0..count).for_each(|_| to.push_padded(text.padded()));
        Ok(())
    };
    Str::build(cx, text.len() * count, fill).map(Value::from)
}

/// Repeats what has been written until there are `len` bytes. Something must have been written.
fn repeat_until(cx: Context<'_>, to: &mut Filler<u8>, len: usize) -> Result<()> {
    // A whole number of repetitions, which stops doubling while it still fits the cache.
    let mut unit = to.len();
    while to.len() < len {
        let more = unit.min(len - to.len());
        cx.charge_bytes(more)?;
        to.push_again(more);
        unit = if unit < 16 << 10 { to.len() } else { unit };
    }
    Ok(())
}

/// `sequence * count`, if that is a sequence.
fn repeat<'a>(cx: Context<'a>, sequence: Value<'a>, count: Value<'a>) -> Result<Option<Value<'a>>> {
    let count = index::clamped(count).unwrap_or(0).clamp(0, usize::MAX as i128) as usize;
    let text = |text: &'a [u8]| {
        let fill = move |to: &mut Filler<u8>| {
            if count == 0 || text.is_empty() {
                return Ok(());
            }
            to.push(text);
            repeat_until(cx, to, text.len() * count)
        };
        (text.len().saturating_mul(count), fill)
    };
    Ok(Some(match sequence.typed() {
        Typed::String(string) => {
            let (len, fill) = text(string.as_bytes());
            Str::build(cx, len, fill)?.into()
        }
        Typed::Bytes(bytes) => {
            let (len, fill) = text(bytes.as_slice());
            Bytes::build(cx, len, fill)?.into()
        }
        _ => {
            let Some(items) = sequence.as_items() else { return Ok(None) };
            match (sequence.as_list(), &*items) {
                (Some(_), &[only]) => fill(cx, only, count)?,
                (Some(_), _) => List::repeat(cx, &items, count)?.into(),
                (None, _) => {
                    Tuple::concat(cx, std::iter::repeat_n(&*items, count), items.len().saturating_mul(count))?.into()
                }
            }
        }
    }))
}

#[inline(never)]
pub(crate) fn unary<'a>(cx: Context<'a>, op: UnaryOp, operand: Value<'a>) -> Result<Value<'a>> {
    let result = match (op, operand.typed()) {
        (UnaryOp::Not, Typed::Host(host)) => Some((!host.ask(cx, |data| Ok(data.truth()))?).into()),
        (UnaryOp::Not, _) => Some((!operand.truth()).into()),
        (UnaryOp::Plus, Typed::Int(_) | Typed::BigInt | Typed::Float(_)) => Some(operand),
        (UnaryOp::Minus, _) if let Some(big) = operand.as_big_int() => {
            cx.charge_bytes(size_of_val(big.limbs()))?;
            Some(Value::limbs_in(cx, !big.is_negative(), big.limbs())?)
        }
        (UnaryOp::Minus, Typed::Float(x)) => Some(Value::float_in(cx, -x)?),
        (_, Typed::Int(_) | Typed::BigInt) => {
            let from = Value::from(if op == UnaryOp::Minus { 0 } else { -1 });
            Some(cx.binary(BinaryOp::Sub, from, operand)?)
        }
        (_, Typed::Host(host)) => host.ask(cx, |data| data.unary(cx, host, op))?,
        _ => None,
    };
    result.ok_or_else(|| Error::new(format!("unsupported operation: {}{}", op.symbol(), operand.type_name())))
}
