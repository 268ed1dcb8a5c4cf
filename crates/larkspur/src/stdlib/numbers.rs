//! `abs`, `int` and `float`.

use larkspur_syntax::UnaryOp;

use crate::base::{Error, Result};
use crate::number::int;
use crate::runtime::{Context, Str, Typed, Value};
use crate::text::brief;

#[inline(always)]
pub(super) fn abs<'a>(cx: Context<'a>, x: Value<'a>) -> Result<Value<'a>> {
    x.as_small_int().map_or_else(|| abs_of_others(cx, x), |n| cx.alloc(n.abs()))
}

#[inline(never)]
fn abs_of_others<'a>(cx: Context<'a>, x: Value<'a>) -> Result<Value<'a>> {
    match x.typed() {
        Typed::Float(x) => cx.alloc(x.abs()),
        Typed::BigInt if int::compare(x, Value::ZERO).is_lt() => cx.unary(UnaryOp::Minus, x),
        Typed::BigInt => Ok(x),
        _ => Err(Error::wrong_type(x, "int or float")),
    }
}

#[inline(always)]
pub(super) fn int<'a>(cx: Context<'a>, x: Value<'a>, base: Option<i64>) -> Result<Value<'a>> {
    if let Some(x) = x.as_inline_float().filter(|_| base.is_none()) {
        return int::from_float(cx, x);
    }
    let digits = x.as_string().map(Str::as_bytes).filter(|digits| base.is_none() && (1..=18).contains(&digits.len()));
    let add_digit = |n: usize, byte: &u8| byte.is_ascii_digit().then(|| n * 10 + usize::from(byte - b'0'));
    match digits.and_then(|digits| digits.iter().try_fold(0, add_digit)) {
        Some(n) => Ok(Value::from_len(n)),
        None => int_of_others(cx, x, base),
    }
}

#[inline(never)]
fn int_of_others<'a>(cx: Context<'a>, x: Value<'a>, base: Option<i64>) -> Result<Value<'a>> {
    match x.typed() {
        Typed::String(text) => parse_int(cx, text, base.unwrap_or(10)),
        _ if base.is_some() => Err(Error::new(format!("a base applies only to a string, not to {}", x.type_name()))),
        Typed::Int(_) | Typed::BigInt => Ok(x),
        Typed::Bool(value) => Ok(i32::from(value).into()),
        Typed::Float(x) => int::from_float(cx, x),
        _ => Err(Error::wrong_type(x, "string, int, float or bool")),
    }
}

pub(super) fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [sign @ (b'-' | b'+'), rest @ ..] => (*sign == b'-', rest),
        _ => (false, text),
    }
}

fn parse_int<'a>(cx: Context<'a>, text: Str<'a>, base: i64) -> Result<Value<'a>> {
    if base != 0 && !(2..=36).contains(&base) {
        return Err(Error::new(format!("base must be 0, or from 2 to 36, not {base}")));
    }
    let (negative, unsigned) = split_sign(text.as_bytes());
    let prefix = match unsigned {
        [b'0', b'b' | b'B', ..] => 2,
        [b'0', b'o' | b'O', ..] => 8,
        [b'0', b'x' | b'X', ..] => 16,
        _ => 0,
    };
    let value = match base {
        _ if prefix != 0 && (base == 0 || base == prefix) => int::parse(cx, negative, &unsigned[2..], prefix as u32)?,
        // As a literal, only zero may start with 0.
        0 if unsigned.starts_with(b"0") && unsigned.iter().any(|&digit| digit != b'0') => None,
        0 => int::parse(cx, negative, unsigned, 10)?,
        _ => int::parse(cx, negative, unsigned, base as u32)?,
    };
    value.ok_or_else(|| Error::new(format!("{} is not an integer in base {base}", brief(cx, text.into()))))
}

#[inline(always)]
pub(super) fn float<'a>(cx: Context<'a>, x: Value<'a>) -> Result<f64> {
    x.as_small_int().map_or_else(|| float_of_others(cx, x), |n| Ok(n as f64))
}

#[inline(never)]
fn float_of_others<'a>(cx: Context<'a>, x: Value<'a>) -> Result<f64> {
    match x.typed() {
        Typed::Bool(value) => Ok(u8::from(value).into()),
        Typed::String(text) => {
            cx.charge_bytes(text.len())?;
            let is_named = || split_sign(text.as_bytes()).1.first().is_some_and(u8::is_ascii_alphabetic);
            match text.to_str().and_then(|text| text.parse::<f64>().ok()) {
                Some(parsed) if parsed.is_finite() || is_named() => Ok(parsed),
                Some(_) => Err(Error::new(format!("{} is too large for a float", brief(cx, x)))),
                None => Err(Error::new(format!("{} is not a float", brief(cx, x)))),
            }
        }
        _ => int::to_float(x).unwrap_or_else(|| Err(Error::wrong_type(x, "string, int, float or bool"))),
    }
}
