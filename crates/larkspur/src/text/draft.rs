//! Short strings of unknown length, written straight into the free part of the nursery.
//!
//! Most formatted text is a few short strings and small integers. This spares it the scratch buffer,
//! and a copy that would have to wait for all the small writes before it. Whatever does not fit gives
//! `None`, at no cost in steps, and is left to [`Text`](super::Text).

use crate::base::{Filler, Padded};
use crate::runtime::{Nursery, Str, Value};

/// The longest template that is first tried as a draft.
pub(crate) const SHORT_TEMPLATE: usize = 256;

/// A string that is being written.
pub(crate) struct Draft<'f>(&'f mut Filler<u8>);

impl Draft<'_> {
    /// The string that `write` makes.
    #[inline(always)]
    pub(crate) fn write<'a>(nursery: Nursery<'a>, write: impl FnOnce(&mut Draft<'_>) -> Option<()>) -> Option<Str<'a>> {
        Str::try_write(
            nursery,
            #[inline(always)]
            |to| write(&mut Draft(to)),
        )
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, text: Padded<'_>) -> Option<()> {
        self.0.try_push_padded(text)
    }

    /// Writes the `str` of a string, or of an integer of few digits.
    #[inline(always)]
    pub(crate) fn push_str(&mut self, value: Value<'_>) -> Option<()> {
        match value.as_flat_string() {
            Some(text) => self.push(text.padded()),
            None => self.push_int(value),
        }
    }

    #[inline(always)]
    pub(crate) fn push_int(&mut self, value: Value<'_>) -> Option<()> {
        let (digits, len) = digits_of(u64::try_from(value.as_small_int()?).ok().filter(|&n| n < 100_000_000)?);
        self.0.try_push_start_of(digits, len)
    }

    /// Writes an integer that fits 32 bits and is not negative, in base 16.
    #[inline(always)]
    pub(crate) fn push_hexadecimal(&mut self, value: Value<'_>) -> Option<()> {
        let n = u32::try_from(value.as_small_int()?).ok()?;
        let len = (n | 1).ilog2() / 4 + 1;
        let digit = |place: u32| u64::from(b"0123456789abcdef"[(n >> (place * 4) & 0xf) as usize]);
        self.0
            .try_push_start_of((0..len).fold(0, |digits, place| digits << 8 | digit(place)).to_le_bytes(), len as usize)
    }
}

/// The decimal digits of `n`, which has at most eight, and their number.
#[inline(always)]
fn digits_of(n: u64) -> ([u8; 8], usize) {
    // Each step divides every lane at once, by a product and a shift, and so halves the lanes' width.
    let fours = (n / 10_000) | (n % 10_000) << 32;
    let hundreds = (fours * 10_486) >> 20 & 0x7f_0000_007f;
    let twos = hundreds | (fours - 100 * hundreds) << 16;
    let tens = (twos * 103) >> 10 & 0x000f_000f_000f_000f;
    let ones = tens | (twos - 10 * tens) << 8;
    let leading_zeros = (ones | 1 << 56).trailing_zeros() / 8;
    (((ones | 0x3030_3030_3030_3030) >> (leading_zeros * 8)).to_le_bytes(), 8 - leading_zeros as usize)
}

#[cfg(test)]
mod tests {
    #[test]
    fn digits_are_those_that_rust_prints() {
        let halves = (0..10_000).flat_map(|n| [n, n * 10_000, n * 10_000 + 9_999, n * 10_001]);
        for n in halves {
            let (digits, len) = super::digits_of(n);
            assert_eq!(&digits[..len], n.to_string().as_bytes());
        }
    }
}
