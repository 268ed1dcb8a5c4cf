//! The binary and unary operators, other than comparisons.

use larkspur_compile::{BinaryOp, Form, UnaryOp};

use super::{fast, int, iterate, sets};
use crate::base::{Error, Result};
use crate::runtime::{Bytes, Context, Dict, Filler, List, Side, Str, Struct, Tuple, Typed, Value};
use crate::text::percent;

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
        if rhs.as_host().is_none() && cx.is_iterable(rhs) {
            return iterate::extend(cx, list, rhs).map(|()| list.into());
        }
    } else if let Some(second) = rhs.as_list() {
        return list.plus(cx, second).map(Value::from);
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
        && let Some(n) = int::binary_i128(op, a, b)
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
    } else if let Some((x, y)) = fast::floats(lhs, rhs).filter(|_| applies_to_floats(op)) {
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
            applies_to_floats(op).then(|| floats(cx, op, lhs.unpack(cx)?, rhs.unpack(cx)?)).transpose()?
        }
        (Add, Typed::Bytes(a), Typed::Bytes(b)) => Some(Bytes::concat(cx, a, b)?.into()),
        (Add, Typed::Struct(a), Typed::Struct(b)) => {
            let kept = a.fields().filter(|(name, _)| b.get(name).is_none());
            Some(Struct::new(cx, kept.chain(b.fields()))?.into())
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
            Some(merge(cx, union, b).map(|()| union)?.into())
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
            && let Some(result) = cx.nested(|| host.data().binary(cx, host, op, side, other))?
        {
            return Ok(result);
        }
    }
    match lhs.as_list() {
        Some(list) if op == Add && in_place && cx.is_iterable(rhs) => iterate::extend(cx, list, rhs).map(|()| lhs),
        _ => Err(unsupported(lhs, op.symbol(), rhs)),
    }
}

#[cold]
pub(crate) fn unsupported(lhs: Value<'_>, symbol: &str, rhs: Value<'_>) -> Error {
    Error::new(format!("unsupported operation: {} {symbol} {}", lhs.type_name(), rhs.type_name()))
}

/// Puts the entries of `from` in `into`.
pub(crate) fn merge<'a>(cx: Context<'a>, into: Dict<'a>, from: Dict<'a>) -> Result<()> {
    let table = into.table();
    table.check_mutable(cx, "insert into")?;
    if Value::from(into).is(from.into()) {
        return Ok(());
    }
    table.reserve(cx, from.len().saturating_sub(into.len()))?;
    from.table().iter().try_for_each(|(key, value)| cx.charge(1).and_then(|()| table.insert(cx, key, value)).map(drop))
}

#[inline(always)]
fn applies_to_floats(op: BinaryOp) -> bool {
    !matches!(op, BinaryOp::And | BinaryOp::Or | BinaryOp::Xor | BinaryOp::Shl | BinaryOp::Shr)
}

#[inline(always)]
fn floats(cx: Context<'_>, op: BinaryOp, x: f64, y: f64) -> Result<Value<'_>> {
    let result = match op {
        BinaryOp::Add => x + y,
        BinaryOp::Sub => x - y,
        BinaryOp::Mul => x * y,
        _ if y == 0.0 => return Err(int::division_by_zero()),
        BinaryOp::Div => x / y,
        BinaryOp::FloorDiv => (x / y).floor(),
        _ => match x % y {
            remainder if remainder != 0.0 && (remainder < 0.0) != (y < 0.0) => remainder + y,
            remainder => remainder,
        },
    };
    cx.alloc(result)
}

/// `[element] * count`
#[inline(never)]
fn fill<'a>(cx: Context<'a>, element: Value<'a>, count: usize) -> Result<Value<'a>> {
    List::from_fn(cx, count, move |_| element).map(Value::from)
}

/// Indentation and padding, which are not worth doubling.
#[inline(never)]
fn repeat_short<'a>(cx: Context<'a>, text: Str<'a>, count: usize) -> Result<Value<'a>> {
    let fill = |to: &mut Filler| {
        (0..count).for_each(|_| to.push_padded(text.padded()));
        Ok(())
    };
    Str::build(cx, text.len() * count, fill).map(Value::from)
}

/// `sequence * count`, if that is a sequence.
fn repeat<'a>(cx: Context<'a>, sequence: Value<'a>, count: Value<'a>) -> Result<Option<Value<'a>>> {
    let count = super::index::clamped(count).unwrap_or(0).clamp(0, usize::MAX as i128) as usize;
    let text = |text: &'a [u8]| {
        let fill = move |to: &mut Filler| {
            if count == 0 || text.is_empty() {
                return Ok(());
            }
            to.push(text);
            to.repeat(cx)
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
        (UnaryOp::Not, _) => Some((!operand.truth()).into()),
        (UnaryOp::Plus, Typed::Int(_) | Typed::BigInt | Typed::Float(_)) => Some(operand),
        (UnaryOp::Minus, _) if let Some(big) = operand.as_big_int() => {
            cx.charge_bytes(size_of_val(big.limbs()))?;
            Some(Value::limbs_in(cx, !big.is_negative(), big.limbs())?)
        }
        (UnaryOp::Minus, Typed::Float(x)) => Some(cx.alloc(-x)?),
        (_, Typed::Int(_) | Typed::BigInt) => {
            let from = Value::from(if op == UnaryOp::Minus { 0 } else { -1 });
            Some(fast::unary(op, operand).map_or_else(|| cx.binary(BinaryOp::Sub, from, operand), Ok)?)
        }
        (_, Typed::Host(host)) => cx.nested(|| host.data().unary(cx, host, op))?,
        _ => None,
    };
    result.ok_or_else(|| Error::new(format!("unsupported operation: {}{}", op.symbol(), operand.type_name())))
}
