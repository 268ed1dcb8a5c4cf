//! Numbers as text.

use std::io::Write as _;

use super::buffer::Text;
use crate::base::Result;
use crate::number::{int, limbs};
use crate::runtime::Value;

/// Formats without allocating. The longest is a float in full: 309 digits, and six after the point.
fn formatted<'b>(buffer: &'b mut [u8; 320], arguments: std::fmt::Arguments<'_>) -> &'b [u8] {
    let mut rest = &mut buffer[..];
    _ = rest.write_fmt(arguments);
    let unused = rest.len();
    &buffer[..320 - unused]
}

/// The magnitude of a float in millionths, if it is small enough. It is rounded exactly, and a tie goes to the even one.
fn millionths(x: f64) -> Option<u64> {
    let shift = 1075 - (x.to_bits() >> 52 & 0x7ff) as i32;
    let scaled = (10..128).contains(&shift).then(|| u128::from(x.to_bits() & ((1 << 52) - 1) | 1 << 52) * 1_000_000)?;
    Some(((scaled + (1 << (shift - 1)) - 1 + (scaled >> shift & 1)) >> shift) as u64)
}

impl Text<'_> {
    /// An integer in base 2, 8, 10 or 16.
    #[inline(always)]
    pub(crate) fn push_int(&mut self, value: Value<'_>, radix: u8, upper_case: bool) -> Result<()> {
        match value.as_small_int() {
            Some(n) if radix == 10 => self.push(itoa::Buffer::new().format(n)),
            _ => self.push_uncommon_int(value, radix, upper_case),
        }
    }

    fn push_uncommon_int(&mut self, value: Value<'_>, radix: u8, upper_case: bool) -> Result<()> {
        if let Some(n) = value.as_i128() {
            if radix == 10 {
                return self.push(itoa::Buffer::new().format(n));
            }
            // Java shows the two's complement of a negative number, in 32 or 64 bits.
            let n = match (i32::try_from(n), i64::try_from(n)) {
                _ if n >= 0 || !self.cx.is_bazel() => n,
                (Ok(short), _) => short.cast_unsigned().into(),
                (_, long) => long.map_or(n, |long| long.cast_unsigned().into()),
            };
            let (alphabet, bits) = (if upper_case { b"0123456789ABCDEF" } else { b"0123456789abcdef" }, radix.ilog2());
            let (mut digits, mut start, mut rest) = ([b'-'; 129], 129, n.unsigned_abs());
            while rest != 0 || start == digits.len() {
                start -= 1;
                digits[start] = alphabet[rest as usize & usize::from(radix - 1)];
                rest >>= bits;
            }
            return self.push(&digits[start - usize::from(n < 0)..]);
        }
        self.cx.charge(int::limb_count(value) * 20)?;
        if let Some(big) = value.as_big_int().filter(|big| radix == 10 && big.limbs().len() <= limbs::MAX) {
            self.push(if big.is_negative() { "-" } else { "" })?;
            return limbs::decimal_groups(big.limbs()).iter().rev().enumerate().try_for_each(|(number, &group)| {
                let mut digits = itoa::Buffer::new();
                let digits = digits.format(group);
                self.push(
                    &[b'0'; limbs::GROUP_DIGITS][if number == 0 { limbs::GROUP_DIGITS } else { digits.len() }..],
                )?;
                self.push(digits)
            });
        }
        let big = int::to_big(value).unwrap_or_default();
        let digits = big.in_radix(radix);
        self.push(if upper_case { format!("{digits:#}") } else { format!("{digits}") })
    }

    /// A float as the conversion `e`, `f` or `g` has it, or one of their capitals. `g` is also `str`.
    pub(crate) fn push_float(&mut self, x: f64, conversion: u8) -> Result<()> {
        if !x.is_finite() {
            return self.push(if x.is_nan() {
                "nan"
            } else if x > 0.0 {
                "+inf"
            } else {
                "-inf"
            });
        }
        let buffer = &mut [0; 320];
        let scientific = match conversion.to_ascii_lowercase() {
            b'f' if let Some(millionths) = millionths(x) => {
                self.push(if x.is_sign_negative() { "-" } else { "" })?;
                self.push(itoa::Buffer::new().format(millionths / 1_000_000))?;
                self.push(".")?;
                return self.push(&itoa::Buffer::new().format(1_000_000 + millionths % 1_000_000)[1..]);
            }
            b'f' => return self.push(formatted(buffer, format_args!("{x:.6}"))),
            b'e' => formatted(buffer, format_args!("{x:.6e}")),
            _ if x == 0.0 || (1e-4..1e6).contains(&x.abs()) => return self.push(zmij::Buffer::new().format_finite(x)),
            _ if (1e6..1e17).contains(&x.abs()) && self.cx.is_bazel() => {
                return self.push(formatted(buffer, format_args!("{x}{}", if x.fract() == 0.0 { ".0" } else { "" })));
            }
            _ => formatted(buffer, format_args!("{x:e}")),
        };
        let at = scientific.iter().position(|&byte| byte == b'e').unwrap_or(0);
        let (sign, digits) =
            scientific[at + 1..].strip_prefix(b"-").map_or(("+", &scientific[at + 1..]), |digits| ("-", digits));
        self.push(&scientific[..at])?;
        self.push(if conversion.is_ascii_uppercase() { "E" } else { "e" })?;
        self.push(sign)?;
        self.push(if digits.len() < 2 { "0" } else { "" })?;
        self.push(digits)
    }
}
