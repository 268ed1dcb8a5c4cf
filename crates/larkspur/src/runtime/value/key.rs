//! Equality, order and hashing of the simplest values, which need no context and cannot fail.
//!
//! Each `quick_` function gives `None` for what it cannot tell at once, and `ops` then decides. None of
//! them counts steps, so none may do more work than an instruction does.

use std::cmp::Ordering;

use super::{Str, Value};

/// Going over this many elements is no more work than an instruction.
pub(crate) const SHORT_SEQUENCE: usize = 16;
/// An odd number whose bits look random: 2^64 divided by the golden ratio.
const SPREAD: u64 = 0x9e37_79b9_7f4a_7c15;

/// A hashable value, with its hash.
#[derive(Clone, Copy)]
pub(crate) struct Key<'a> {
    pub(crate) value: Value<'a>,
    pub(crate) hash: u32,
}

impl<'a> From<Str<'a>> for Key<'a> {
    #[inline(always)]
    fn from(text: Str<'a>) -> Self {
        Key { value: text.into(), hash: text.hash() }
    }
}

/// The classes of key that can be looked up without a call. Each has its own handlers, so that neither pays for the other.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum KeyClass {
    /// A small integer, an enum's member, or a string that has its hash.
    Atom,
    /// A short tuple of atoms.
    Tuple,
}

impl KeyClass {
    /// `value` with its hash, if it is of this class.
    #[inline(always)]
    pub(crate) fn key(self, value: Value<'_>) -> Option<Key<'_>> {
        let hash = match self {
            KeyClass::Atom => value.quick_hash()?,
            KeyClass::Tuple => {
                let items = Some(value.as_tuple()?.items()).filter(|items| items.len() <= SHORT_SEQUENCE)?;
                combine_hashes(
                    items,
                    #[inline(always)]
                    |item| item.quick_hash().ok_or(()),
                )
                .ok()?
            }
        };
        Some(Key { value, hash })
    }

    /// Whether `key`, which is of this class, is sure to equal `other`.
    #[inline(always)]
    pub(super) fn is_surely_equal<'a>(self, key: Value<'a>, other: Value<'a>) -> bool {
        #[inline(always)]
        fn atoms<'a>(key: Value<'a>, other: Value<'a>) -> bool {
            key.is(other)
                || key.as_flat_string().is_some_and(
                    #[inline(always)]
                    |text| text.equals_value(other) == Some(true),
                )
        }
        if self == KeyClass::Atom {
            return atoms(key, other);
        }
        let Some((key, other)) = key.as_tuple().zip(other.as_tuple()) else { return false };
        let pairs = key.into_iter().zip(other);
        key.items().len() == other.items().len()
            && all_equal(
                pairs,
                #[inline(always)]
                |a, b| Ok::<_, ()>(atoms(a, b)),
            ) == Ok(true)
    }
}

/// Spreads every bit of `word` over the result.
#[inline(always)]
pub(crate) fn mix(word: u64) -> u32 {
    let half = word.wrapping_mul(SPREAD);
    ((half ^ half >> 32).wrapping_mul(SPREAD) >> 32) as u32
}

/// The hash of a sequence, from the `hash` of each element.
#[inline(always)]
pub(crate) fn combine_hashes<'a, E>(items: &[Value<'a>], hash: impl Fn(Value<'a>) -> Result<u32, E>) -> Result<u32, E> {
    let mut state = items.len() as u64;
    for &item in items {
        state = (state ^ u64::from(hash(item)?)).wrapping_mul(SPREAD).rotate_left(32);
    }
    Ok(state as u32)
}

/// Whether `equal` holds of every pair.
#[inline(always)]
pub(crate) fn all_equal<'a, E>(
    pairs: impl Iterator<Item = (Value<'a>, Value<'a>)>,
    equal: impl Fn(Value<'a>, Value<'a>) -> Result<bool, E>,
) -> Result<bool, E> {
    for (a, b) in pairs {
        if !equal(a, b)? {
            return Ok(false);
        }
    }
    Ok(true)
}

impl<'a> Value<'a> {
    /// The hash of a small integer, an enum's member, or a string that has computed its own.
    #[inline(always)]
    pub(crate) fn quick_hash(self) -> Option<u32> {
        match self.as_doubled() {
            Some(doubled) => Some(mix(doubled as u64)),
            None if let Some(text) = self.as_flat_string() => text.known_hash(),
            None => {
                std::hint::cold_path();
                self.as_enum_member().map(|member| mix(member.serial()))
            }
        }
    }

    /// `self == other`, for small integers, and for a short string or a special value with anything.
    #[inline(always)]
    pub(crate) fn quick_equals(self, other: Self) -> Option<bool> {
        if self.is(other) {
            Some(true)
        } else if let Some(other) = other.as_flat_string() {
            other.equals_value(self)
        } else {
            let is_text_and_other = || self.as_flat_string().is_some() && other.as_string().is_none();
            (other.is_special() || self.both_doubled(other).is_some() || self.is_special() || is_text_and_other())
                .then_some(false)
        }
    }

    /// `self == other`, for short lists and tuples of what [`Self::quick_equals`] can compare.
    #[inline(always)]
    pub(crate) fn quick_equals_sequence(self, other: Self) -> Option<bool> {
        let (a, b) = (self.as_items()?, other.as_items()?);
        if a.len() != b.len() || self.kind() != other.kind() {
            return Some(false);
        }
        let pairs = Some(&*a).filter(|a| a.len() <= SHORT_SEQUENCE)?.iter().copied().zip(b.iter().copied());
        all_equal(pairs, |a, b| a.quick_equals(b).ok_or(())).ok()
    }

    /// `self < other`, for small integers and inline floats.
    #[inline(always)]
    pub(crate) fn quick_less(self, other: Self) -> Option<bool> {
        if let Some((a, b)) = self.both_doubled(other) {
            return Some(a < b);
        }
        std::hint::cold_path();
        // Rounding a large integer can make it equal to the float, but cannot take it past it.
        self.quick_floats(other).and_then(|(x, y)| if x < y { Some(true) } else { (x > y).then_some(false) })
    }

    /// The order of two small integers, two short strings, or two numbers that are sure to differ.
    #[inline(always)]
    pub(crate) fn quick_order(self, other: Self) -> Option<Ordering> {
        if let Some((a, b)) = self.both_doubled(other) {
            Some(a.cmp(&b))
        } else if let Some(text) = self.as_flat_string() {
            text.order(other.as_flat_string()?)
        } else {
            self.quick_less(other).map(|less| if less { Ordering::Less } else { Ordering::Greater })
        }
    }
}
