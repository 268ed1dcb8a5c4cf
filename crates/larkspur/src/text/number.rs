//! Numbers as text.

use std::io::Write as _;

use super::Text;
use crate::ops::int;
use crate::{Result, Value};

/// Formats without allocating. The longest is a float in full: 309 digits, and six after the point.
fn formatted<'b>(buffer: &'b mut [u8; 320], arguments: std::fmt::Arguments<'_>) -> &'b [u8] {
    let mut rest = &mut buffer[..];
    _ = rest.write_fmt(arguments);
    let unused = rest.len();
    &buffer[..320 - unused]
}

impl<'a> Text<'a> {
    /// An integer in base 8, 10 or 16.
    #[inline(always)]
    pub(crate) fn push_int(&mut self, value: Value<'a>, radix: u8, upper_case: bool) -> Result<()> {
        match value.as_small_int() {
            Some(n) if radix == 10 => self.push(itoa::Buffer::new().format(n)),
            _ => self.push_uncommon_int(value, radix, upper_case),
        }
    }

    fn push_uncommon_int(&mut self, value: Value<'a>, radix: u8, upper_case: bool) -> Result<()> {
        if let Some(n) = value.as_i128() {
            let (sign, magnitude, buffer) = (if n < 0 { "-" } else { "" }, n.unsigned_abs(), &mut [0; 320]);
            return self.push(match (radix, upper_case) {
                (8, _) => formatted(buffer, format_args!("{sign}{magnitude:o}")),
                (16, false) => formatted(buffer, format_args!("{sign}{magnitude:x}")),
                (16, true) => formatted(buffer, format_args!("{sign}{magnitude:X}")),
                _ => formatted(buffer, format_args!("{n}")),
            });
        }
        self.cx.charge(int::limb_count(value) * 20)?;
        let big = int::to_big(value).unwrap_or_default();
        let digits = big.in_radix(radix.into());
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
            b'f' => return self.push(formatted(buffer, format_args!("{x:.6}"))),
            b'e' => formatted(buffer, format_args!("{x:.6e}")),
            _ if x == 0.0 || (1e-4..1e6).contains(&x.abs()) => return self.push(zmij::Buffer::new().format_finite(x)),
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
