//! A value is one word, and its low bits say what the rest means:
//!
//! ```text
//! nnnn...nnn0   a *small* integer, of 63 bits. The word is twice the integer, so adding words adds integers
//! ffff...ff11   an *inline* float, with its bits rotated (see `Value::inline_float`)
//! aaaa...a001   the address of an *object*, which is anything that lives in a heap
//! 0000...k101   a *special* value: None, False, True, or the marker of an unbound variable
//! ```

use std::marker::PhantomData;

/// Ties a value to one scope of one thread: invariant in `'a`, and neither `Send` nor `Sync`.
pub(crate) type Brand<'a> = PhantomData<*mut &'a ()>;

/// A Starlark value, usable while the [`Context`](crate::Context) with the same lifetime is.
///
/// To keep one for longer, make a [`Handle`](crate::Handle) or freeze it.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Value<'a>(usize, Brand<'a>);

/// A value whose lifetime the VM tracks by other means, as a root or a part of an object. Only `unsafe`
/// code can give an object this type.
pub(crate) type Word = Value<'static>;

const FLOAT_BIAS: u64 = 7 << 59;

impl<'a> Value<'a> {
    /// `None`
    pub const NONE: Self = Self::word(0b00_101);
    /// `False`
    pub const FALSE: Self = Self::word(0b01_101);
    /// `True`
    pub const TRUE: Self = Self::word(0b10_101);
    /// Marks an unbound variable, a missing argument or a removed entry. Scripts never see it.
    pub(crate) const UNBOUND: Self = Self::word(0b11_101);
    pub(crate) const ZERO: Self = Self::word(0);

    /// Every caller makes a tag other than an object's.
    #[inline(always)]
    const fn word(bits: usize) -> Self {
        Value(bits, PhantomData)
    }

    #[inline(always)]
    pub(crate) const fn bits(self) -> usize {
        self.0
    }

    /// Whether the two are the same word: the same object, or equal and held in the word.
    #[inline(always)]
    pub fn is(self, other: Value<'_>) -> bool {
        self.0 == other.0
    }

    /// Whether this is `None`.
    #[inline(always)]
    pub fn is_none(self) -> bool {
        self.is(Self::NONE)
    }

    #[inline(always)]
    pub(crate) fn is_unbound(self) -> bool {
        self.is(Self::UNBOUND)
    }

    /// The value, unless it is the unbound marker.
    #[inline(always)]
    pub(crate) fn bound(self) -> Option<Self> {
        (!self.is_unbound()).then_some(self)
    }

    /// Whether this is special. Such a value is equal only to the same word.
    #[inline(always)]
    pub(crate) fn is_special(self) -> bool {
        self.0 & 7 == 0b101
    }

    /// The value of `True` or `False`.
    #[inline]
    pub fn as_bool(self) -> Option<bool> {
        (self.is(Self::TRUE) || self.is(Self::FALSE)).then_some(self.is(Self::TRUE))
    }

    /// The integer as a word, if it fits 63 bits.
    #[inline(always)]
    pub(crate) fn small_int(n: i64) -> Option<Self> {
        n.checked_add(n).map(|doubled| Self::word(doubled as usize))
    }

    /// A length, an index or a count, all of which are small integers.
    #[inline(always)]
    pub(crate) fn from_len(len: usize) -> Self {
        debug_assert!(len < 1 << 62);
        Self::word(len << 1)
    }

    /// The integer that is half of `doubled`, rounded down.
    #[inline(always)]
    pub(crate) fn from_doubled(doubled: i64) -> Self {
        // Where the compiler can see that `doubled` is even, as it mostly can, the mask is free.
        Self::word(doubled as usize & !1)
    }

    /// Twice the integer, on which sums and comparisons work as they are.
    #[inline(always)]
    pub(crate) fn as_doubled(self) -> Option<i64> {
        (self.0 & 1 == 0).then_some(self.0 as i64)
    }

    #[inline(always)]
    pub(crate) fn as_small_int(self) -> Option<i64> {
        self.as_doubled().map(|doubled| doubled >> 1)
    }

    /// The float as a word, if its exponent allows.
    ///
    /// The top four bits of the exponent are 0000 for zero, 0111 or 1000 from about 1e-38 to 1e38,
    /// and 1111 for infinities and NaN. Adding 0111 leaves 11 in the middle of exactly those four,
    /// and a rotation makes that the tag. No bit is lost.
    #[inline(always)]
    pub(crate) fn inline_float(x: f64) -> Option<Self> {
        let bits = x.to_bits().wrapping_add(FLOAT_BIAS).rotate_left(4) as usize;
        (!bits & 3 == 0).then_some(Self::word(bits))
    }

    #[inline(always)]
    pub(crate) fn as_inline_float(self) -> Option<f64> {
        self.both_inline_floats(self).map(|(x, _)| x)
    }

    /// Two inline floats, found with one test.
    #[inline(always)]
    pub(crate) fn both_inline_floats(self, other: Self) -> Option<(f64, f64)> {
        let decode = |bits: usize| f64::from_bits((bits as u64).rotate_right(4).wrapping_sub(FLOAT_BIAS));
        (!(self.0 & other.0) & 3 == 0).then(|| (decode(self.0), decode(other.0)))
    }

    /// Whether any of `values` is an object, found without a branch.
    #[inline(always)]
    pub(crate) fn any_is_object(values: &[std::cell::Cell<Self>]) -> bool {
        values.iter().fold(0, |signs, value| signs | (((value.get().0 ^ 1) & 7) as isize - 1)) < 0
    }
}

impl From<bool> for Value<'_> {
    #[inline(always)]
    fn from(value: bool) -> Self {
        Self::word(Self::FALSE.0 + usize::from(value) * (Self::TRUE.0 - Self::FALSE.0))
    }
}

impl From<i32> for Value<'_> {
    #[inline(always)]
    fn from(value: i32) -> Self {
        Self::from_doubled(i64::from(value) * 2)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn common_floats_fit_the_word_and_come_back_exactly() {
        for x in [0.0, -0.0, 1.0, -1.5, 1e-38, 3e38, f64::INFINITY, f64::NEG_INFINITY, f64::NAN, 5e-324] {
            let back = Value::inline_float(x).and_then(Value::as_inline_float);
            assert_eq!(back.map(f64::to_bits), Some(x.to_bits()), "{x}");
        }
        assert!(Value::inline_float(1e-40).is_none() && Value::inline_float(1e40).is_none());
    }

    #[test]
    fn small_integers_have_63_bits() {
        for n in [0, -1, (1 << 62) - 1, -(1 << 62)] {
            assert_eq!(Value::small_int(n).and_then(Value::as_small_int), Some(n));
        }
        assert!(Value::small_int(1 << 62).is_none() && Value::small_int(-(1 << 62) - 1).is_none());
    }
}
