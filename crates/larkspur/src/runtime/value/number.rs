//! Numbers that do not fit a word: boxed floats, and big integers as a sign and *limbs*, which are
//! digits of 64 bits.
//!
//! An integer that fits a word is never big, so equal integers have equal representations.

use super::kind::{Kind, layout};
use super::object::{Allocate, Parts};
use super::{Value, view};
use crate::base::{Error, Result};

impl<'a> Value<'a> {
    #[inline(always)]
    pub(crate) fn float_in(heap: impl Allocate<'a>, x: f64) -> Result<Self> {
        Value::inline_float(x).map_or_else(|| Parts::<layout::Float>::new::<()>(heap, x, (), &[]).map(Parts::value), Ok)
    }

    /// The value of a float. An integer is not converted.
    #[inline]
    pub fn as_float(self) -> Option<f64> {
        self.as_inline_float().or_else(|| Parts::<layout::Float>::of(self).map(|boxed| *boxed.raw()))
    }

    #[inline(always)]
    pub(crate) fn i128_in(heap: impl Allocate<'a>, n: i128) -> Result<Self> {
        if let Some(small) = i64::try_from(n).ok().and_then(Value::small_int) {
            return Ok(small);
        }
        let (low, high) = (n.unsigned_abs() as u64, (n.unsigned_abs() >> 64) as u64);
        if high == 0 { Self::big_in(heap, n < 0, &[low]) } else { Self::big_in(heap, n < 0, &[low, high]) }
    }

    /// The integer whose magnitude is `limbs`, least significant first and without leading zeros.
    pub(crate) fn limbs_in(heap: impl Allocate<'a>, negative: bool, limbs: &[u64]) -> Result<Self> {
        match *limbs {
            [] => Ok(Value::ZERO),
            [limb] => Self::i128_in(heap, if negative { -i128::from(limb) } else { limb.into() }),
            _ => Self::big_in(heap, negative, limbs),
        }
    }

    #[inline(always)]
    fn big_in(heap: impl Allocate<'a>, negative: bool, limbs: &[u64]) -> Result<Self> {
        Parts::<layout::BigInt>::new_variant(heap, negative, (), (), limbs).map(Parts::value)
    }

    /// The value of an integer that fits 128 bits.
    #[inline(always)]
    pub(crate) fn as_i128(self) -> Option<i128> {
        if let Some(n) = self.as_small_int() {
            return Some(n.into());
        }
        let big = self.as_big_int()?;
        let magnitude = match *big.limbs() {
            [low] => i128::from(low),
            [low, high] => i128::try_from(u128::from(high) << 64 | u128::from(low)).ok()?,
            _ => return None,
        };
        Some(if big.is_negative() { -magnitude } else { magnitude })
    }

    /// The value of an integer from `min` to `max`, which are the bounds of `T`.
    #[inline(always)]
    pub(crate) fn to_int_within<T: TryFrom<i64> + TryFrom<i128>>(self, min: i128, max: i128) -> Result<T> {
        match self.as_small_int().map(T::try_from) {
            Some(Ok(n)) => Ok(n),
            // Without a way back from the call, a native function need save nothing for it.
            _ if size_of::<T>() < 8 => Err(self.not_within(min, max)),
            _ => self.to_wide_int(min, max),
        }
    }

    #[cold]
    fn to_wide_int<T: TryFrom<i128>>(self, min: i128, max: i128) -> Result<T> {
        self.as_i128().and_then(|n| n.try_into().ok()).ok_or_else(|| self.not_within(min, max))
    }

    #[cold]
    #[inline(never)]
    fn not_within(self, min: i128, max: i128) -> Error {
        match self.as_i128() {
            Some(n) => Error::new(format!("got {n}, want an int from {min} to {max}")),
            None if self.is_int() => Error::new(format!("got a huge int, want one from {min} to {max}")),
            None => Error::wrong_type(self, "int"),
        }
    }

    /// Two inline floats, or one and a small integer, as floats.
    #[inline(always)]
    pub(crate) fn quick_floats(self, other: Self) -> Option<(f64, f64)> {
        if let Some(both) = self.both_inline_floats(other) {
            return Some(both);
        }
        std::hint::cold_path();
        match self.as_inline_float() {
            Some(x) => Some((x, other.as_small_int()? as f64)),
            None => Some((self.as_small_int()? as f64, other.as_inline_float()?)),
        }
    }

    #[inline(always)]
    pub(crate) fn is_number(self) -> bool {
        self.object().map_or(!self.is_special(), |object| matches!(object.kind(), Kind::Float | Kind::BigInt))
    }

    /// Whether this is an integer of any size.
    #[inline]
    pub fn is_int(self) -> bool {
        self.as_small_int().is_some() || self.as_big_int().is_some()
    }
}

view! {
    /// An integer that does not fit a word.
    pub(crate) struct BigInt(Parts<'a, layout::BigInt>) = as_big_int(Parts::of)
}

impl<'a> BigInt<'a> {
    #[inline(always)]
    pub(crate) fn is_negative(self) -> bool {
        self.0.is_variant()
    }

    /// The magnitude, least significant first.
    #[inline(always)]
    pub(crate) fn limbs(self) -> &'a [u64] {
        self.0.items()
    }
}
