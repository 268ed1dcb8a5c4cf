//! The `math` module. Its results come from `libm`, and so are the same on every system.

use std::f64::consts;

use super::parameters::Given;
use crate::base::{Error, Result};
use crate::number::int;
use crate::runtime::{Context, NativeFunction, Value};
use crate::{functions, native};

pub(super) const CONSTANTS: [(&str, f64); 2] = [("e", consts::E), ("pi", consts::PI)];

type Unary = fn(f64) -> f64;
type Binary = fn(f64, f64) -> f64;

const UNARY: [(&str, Unary); 19] = [
    ("math.acos", libm::acos),
    ("math.acosh", libm::acosh),
    ("math.asin", libm::asin),
    ("math.asinh", libm::asinh),
    ("math.atan", libm::atan),
    ("math.atanh", libm::atanh),
    ("math.cos", libm::cos),
    ("math.cosh", libm::cosh),
    ("math.degrees", |x| 360.0 * x / consts::TAU),
    ("math.exp", libm::exp),
    ("math.fabs", f64::abs),
    ("math.gamma", libm::tgamma),
    ("math.radians", |x| consts::TAU * x / 360.0),
    ("math.round", f64::round),
    ("math.sin", libm::sin),
    ("math.sinh", libm::sinh),
    ("math.sqrt", f64::sqrt),
    ("math.tan", libm::tan),
    ("math.tanh", libm::tanh),
];

const BINARY: [(&str, Binary); 6] = [
    ("math.atan2", libm::atan2),
    ("math.copysign", f64::copysign),
    ("math.hypot", libm::hypot),
    ("math.mod", libm::fmod),
    ("math.pow", libm::pow),
    ("math.remainder", libm::remainder),
];

pub(super) fn functions() -> Vec<NativeFunction> {
    let unary = UNARY.map(|(name, function)| native!(fn unary(cx, x: f64, /) { Ok(function(x)) }).renamed(name));
    let binary =
        BINARY.map(|(name, function)| native!(fn binary(cx, x: f64, y: f64, /) { Ok(function(x, y)) }).renamed(name));
    let others = functions! { in "math";
        fn ceil(cx, x: Value, /) { to_int(cx, x, f64::ceil) }
        fn floor(cx, x: Value, /) { to_int(cx, x, f64::floor) }
        fn log(cx, x: f64, base: Given<f64> = Given(None), /) {
            match base.0 {
                Some(1.0) => Err(Error::new("division by zero: the base is 1")),
                base => Ok(libm::log(x) / base.map_or(1.0, libm::log)),
            }
        }
    };
    unary.into_iter().chain(binary).chain(others).collect()
}

fn to_int<'a>(cx: Context<'a>, x: Value<'a>, round: Unary) -> Result<Value<'a>> {
    if x.is_int() { Ok(x) } else { int::from_float(cx, round(x.unpack(cx)?)) }
}
