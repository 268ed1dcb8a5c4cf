//! Numbers that do not fit a word: boxed floats, and big integers as a sign and 64-bit limbs.
//!
//! An integer that fits a word is never big, so equal integers have equal representations.

use super::object::{Allocate, Kind, flag};
use super::{Value, view};
use crate::base::Result;

impl<'a> Value<'a> {
    #[inline(always)]
    pub(crate) fn float_in(heap: impl Allocate<'a>, x: f64) -> Result<Self> {
        if let Some(value) = Value::inline_float(x) {
            return Ok(value);
        }
        // SAFETY: the float is all that follows the header.
        unsafe {
            let object = heap.allocate(Kind::Float, 0)?;
            object.init(8, x);
            Ok(object.value())
        }
    }

    /// The value of a float. An integer is not converted.
    #[inline]
    pub fn as_float(self) -> Option<f64> {
        // SAFETY: the float follows the header.
        self.as_inline_float().or_else(|| self.object_of(Kind::Float).map(|object| unsafe { *object.get(8) }))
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
        // SAFETY: the limbs are all that follows the header.
        unsafe {
            let object = heap.allocate(Kind::BigInt, limbs.len())?;
            object.field::<u64>(8).copy_from_nonoverlapping(limbs.as_ptr(), limbs.len());
            if negative {
                object.header().flags.update(|flags| flags | flag::VARIANT);
            }
            Ok(object.value())
        }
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
    pub(crate) struct BigInt: Kind::BigInt => as_big_int
}

impl<'a> BigInt<'a> {
    #[inline(always)]
    pub(crate) fn is_negative(self) -> bool {
        self.0.has(flag::VARIANT)
    }

    /// The magnitude, least significant first.
    #[inline(always)]
    pub(crate) fn limbs(self) -> &'a [u64] {
        // SAFETY: the limbs follow the header.
        unsafe { self.0.slice(8, self.0.len()) }
    }
}
