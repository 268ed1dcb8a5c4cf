//! Writes a value as a [`Spec`] says, with Python's results.

use std::fmt::Write as _;

use bstr::ByteSlice;

use super::buffer::Text;
use super::spec::{Align, Spec};
use crate::base::{Error, Result};
use crate::number::int;
use crate::runtime::Value;

/// Past this many digits, the exact value of every float has only zeros.
const EXACT_DIGITS: usize = 1100;

/// A number in the parts that padding and grouping treat differently.
#[derive(Default)]
struct Number<'t> {
    negative: bool,
    /// Such as `0x`.
    prefix: &'t str,
    /// The digits before the point.
    whole: &'t str,
    /// The point and the digits after it, or a word such as `inf`.
    fraction: &'t str,
    /// How many zeros go on the end of the fraction.
    zeros: usize,
    /// An exponent, or `%`.
    suffix: &'t str,
}

impl<'a> Text<'a> {
    /// Writes an int or a float as a number, and any other value as its `str`.
    pub(crate) fn push_formatted(&mut self, value: Value<'a>, spec: &Spec) -> Result<()> {
        let is_number = value.is_int() || value.as_float().is_some();
        match spec.kind {
            None | Some(b'b' | b'c' | b'd' | b'n' | b'o' | b'x' | b'X') if value.is_int() => {
                self.push_formatted_int(value, spec)
            }
            None | Some(b'e' | b'E' | b'f' | b'F' | b'g' | b'G' | b'n' | b'%')
                if let Some(x) = int::to_float(value) =>
            {
                self.push_formatted_float(x?, spec)
            }
            None | Some(b's') if !is_number => self.push_formatted_text(self.cx.str(value)?.as_bytes(), spec),
            kind => {
                let wanted = match kind {
                    Some(b's') => "string",
                    Some(b'b' | b'c' | b'd' | b'o' | b'x' | b'X') => "int",
                    _ => "float or int",
                };
                Err(Error::wrong_type(value, wanted)
                    .context(format_args!("format `{}`", char::from(kind.unwrap_or(b's')))))
            }
        }
    }

    /// Writes text, cut to the precision and padded to the width, which both count characters.
    pub(crate) fn push_formatted_text(&mut self, text: &[u8], spec: &Spec) -> Result<()> {
        let has_sign = spec.sign.is_some() || spec.align == Some(Align::AfterSign) || spec.no_negative_zero;
        if has_sign || spec.alternate || spec.grouping.is_some() {
            return Err(Error::new("the format of a string cannot have a sign, `=`, `z`, `#`, `,` or `_`"));
        }
        self.cx.charge_bytes(text.len())?;
        let end = spec.precision.and_then(|most| text.char_indices().nth(most)).map_or(text.len(), |(end, ..)| end);
        let padding = spec.width - text[..end].chars().take(spec.width).count();
        self.padded(spec, spec.align.unwrap_or(Align::Left), padding, |this| this.push(&text[..end]))
    }

    fn push_formatted_int(&mut self, value: Value<'a>, spec: &Spec) -> Result<()> {
        if spec.precision.is_some() || spec.no_negative_zero {
            return Err(Error::new("the format of an int cannot have a precision or `z`").with_help("end it with `f`"));
        }
        let (radix, prefix) = match spec.kind {
            Some(b'c') => return self.push_formatted_character(value, spec),
            Some(b'b') => (2, "0b"),
            Some(b'o') => (8, "0o"),
            Some(b'x') => (16, "0x"),
            Some(b'X') => (16, "0X"),
            _ => (10, ""),
        };
        let (mut short, mut long) = (itoa::Buffer::new(), None);
        let digits = match value.as_small_int() {
            Some(n) if radix == 10 => short.format(n),
            _ => {
                let long = long.insert(Text::new(self.cx));
                long.push_int(value, radix, spec.kind == Some(b'X'))?;
                str::from_utf8(long.as_bytes()).expect("digits are ASCII")
            }
        };
        let (negative, whole) = (digits.starts_with('-'), digits.trim_start_matches('-'));
        self.push_number(
            Number { negative, prefix: if spec.alternate { prefix } else { "" }, whole, ..Number::default() },
            spec,
        )
    }

    fn push_formatted_character(&mut self, value: Value<'a>, spec: &Spec) -> Result<()> {
        let code =
            value.as_small_int().and_then(|code| u32::try_from(code).ok()).filter(|&code| code <= char::MAX.into());
        let code = code.ok_or_else(|| Error::new("format `c`: the int is not a code point"))?;
        let character = char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER);
        let align = spec.align.filter(|&align| align != Align::AfterSign).or(Some(Align::Right));
        self.push_formatted_text(character.encode_utf8(&mut [0; 4]).as_bytes(), &Spec { align, ..*spec })
    }

    fn push_formatted_float(&mut self, x: f64, spec: &Spec) -> Result<()> {
        let (x, percent) = if spec.kind == Some(b'%') { (x * 100.0, "%") } else { (x, "") };
        let is_upper = spec.kind.is_some_and(|kind| kind.is_ascii_uppercase());
        if !x.is_finite() {
            let fraction = [["inf", "INF"], ["nan", "NAN"]][usize::from(x.is_nan())][usize::from(is_upper)];
            return self
                .push_number(Number { negative: x < 0.0, fraction, suffix: percent, ..Number::default() }, spec);
        }
        let Digits { mut text, zeros, exponent } = Digits::of(x.abs(), spec);
        self.cx.charge(text.len() / 8)?;
        if spec.alternate && !text.contains('.') {
            text.push('.');
        }
        let (point, end) = (text.find('.').unwrap_or(text.len()), text.len());
        let is_zero = || text.bytes().all(|byte| matches!(byte, b'0' | b'.'));
        let negative = x.is_sign_negative() && !(spec.no_negative_zero && is_zero());
        match exponent {
            Some(exponent) => _ = write!(text, "{}{exponent:+03}", if is_upper { 'E' } else { 'e' }),
            None => text += percent,
        }
        let (whole, fraction, suffix) = (&text[..point], &text[point..end], &text[end..]);
        self.push_number(Number { negative, prefix: "", whole, fraction, zeros, suffix }, spec)
    }

    fn push_number(&mut self, number: Number<'_>, spec: &Spec) -> Result<()> {
        let Number { negative, prefix, whole, fraction, zeros, suffix } = number;
        let group = match (spec.grouping, spec.kind) {
            (None, _) => usize::MAX,
            (Some(b'_'), Some(b'b' | b'o' | b'x' | b'X')) => 4,
            (Some(separator), Some(kind @ (b'b' | b'o' | b'x' | b'X' | b'n'))) => {
                return Err(Error::new(format!(
                    "format `{}` cannot have `{}`",
                    char::from(kind),
                    char::from(separator)
                )));
            }
            _ => 3,
        };
        let sign = if negative { Some(b'-') } else { spec.sign.filter(|&sign| sign != b'-') };
        let align = spec.align.unwrap_or(if spec.zero { Align::AfterSign } else { Align::Right });
        let room =
            spec.width.saturating_sub(sign.as_slice().len() + prefix.len() + fraction.len() + zeros + suffix.len());
        let mut digits = whole.len().max(spec.min_digits);
        if align == Align::AfterSign && spec.fill_character() == '0' && digits > 0 {
            // Zeros that pad are grouped like digits. A separator never comes first, even if that exceeds the width.
            digits = digits.max(room - room.saturating_sub(1) / group.saturating_add(1));
        }
        let padding = room.saturating_sub(digits + digits.saturating_sub(1) / group);
        self.padded(spec, align, padding, |this| {
            this.push(sign.as_slice())?;
            this.push(prefix)?;
            this.push_copies(spec.fill_character(), if align == Align::AfterSign { padding } else { 0 })?;
            match spec.grouping {
                Some(separator) => this.push_grouped(whole, digits, group, separator)?,
                None => this.push_copies('0', digits - whole.len()).and_then(|()| this.push(whole))?,
            }
            this.push(fraction)?;
            this.push_copies('0', zeros)?;
            this.push(suffix)
        })
    }

    /// Writes `digits`, after zeros that bring them to `len`, with a separator before each `group` from the end.
    fn push_grouped(&mut self, digits: &str, len: usize, group: usize, separator: u8) -> Result<()> {
        self.cx.check_memory(len)?;
        for left in (1..=len).rev() {
            if left % group == 0 && left != len {
                self.cx.charge(1)?;
                self.push([separator])?;
            }
            self.push([digits.len().checked_sub(left).map_or(b'0', |index| digits.as_bytes()[index])])?;
        }
        Ok(())
    }

    /// Puts `padding` characters around what `write` writes. Padding after a sign is left to `write`.
    fn padded(
        &mut self,
        spec: &Spec,
        align: Align,
        padding: usize,
        write: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let (before, after) = match align {
            Align::Left => (0, padding),
            Align::Right => (padding, 0),
            Align::Centre => (padding / 2, padding.div_ceil(2)),
            Align::AfterSign => (0, 0),
        };
        self.push_copies(spec.fill_character(), before)?;
        write(self)?;
        self.push_copies(spec.fill_character(), after)
    }

    fn push_copies(&mut self, character: char, count: usize) -> Result<()> {
        const BATCH: usize = 1 << 12;
        if count < 32 {
            return (0..count).try_for_each(|_| self.push_char(character));
        }
        self.cx.check_memory(count * character.len_utf8())?;
        let batch = character.to_string().repeat(count.min(BATCH));
        (0..count).step_by(BATCH).try_for_each(|done| {
            let part = &batch[..(count - done).min(BATCH) * character.len_utf8()];
            self.cx.charge_bytes(part.len()).and_then(|()| self.push(part))
        })
    }
}

impl Spec {
    fn fill_character(&self) -> char {
        self.fill.unwrap_or(if self.zero { '0' } else { ' ' })
    }
}

/// The digits of a float that is finite and not negative.
struct Digits {
    /// The digits, with a point if any follow it.
    text: String,
    /// How many more zeros the precision asks for.
    zeros: usize,
    exponent: Option<i32>,
}

impl Digits {
    fn of(x: f64, spec: &Spec) -> Self {
        match (spec.kind, spec.precision) {
            (Some(b'f' | b'F' | b'%'), precision) => Self::fixed(x, precision.unwrap_or(6)),
            (Some(b'e' | b'E'), precision) => Self::scientific(x, precision.unwrap_or(6)),
            // The shortest digits that give the float back. zmij settles a tie as Python does, and Rust's own
            // formatting does not, but in this one range zmij would write no exponent.
            (None, None) if (1e-5..1e-4).contains(&x) => Self::split(format!("{x:e}"), 0),
            (None, None) => Self::split(zmij::Buffer::new().format_finite(x).to_owned(), 0),
            (kind, precision) => Self::general(x, precision.unwrap_or(6).max(1), spec.alternate, kind.is_none()),
        }
    }

    fn fixed(x: f64, decimals: usize) -> Self {
        let exact = decimals.min(EXACT_DIGITS);
        let mut text = String::with_capacity(32);
        _ = write!(text, "{x:.exact$}");
        Digits { text, zeros: decimals - exact, exponent: None }
    }

    fn scientific(x: f64, decimals: usize) -> Self {
        let exact = decimals.min(EXACT_DIGITS);
        Self::split(format!("{x:.exact$e}"), decimals - exact)
    }

    /// Takes any exponent off the end of `text`.
    fn split(mut text: String, zeros: usize) -> Self {
        let end = text.find('e').unwrap_or(text.len());
        let exponent = text[end..].trim_start_matches('e').parse().ok();
        text.truncate(end);
        Digits { text, zeros, exponent }
    }

    /// That many significant digits, with an exponent only if the number is large or tiny. With `needs_decimal`, a
    /// number that has no exponent has a digit after its point.
    fn general(x: f64, significant: usize, keeps_zeros: bool, needs_decimal: bool) -> Self {
        let mut digits = Self::scientific(x, significant - 1);
        let (exponent, significant) = (i64::from(digits.exponent.unwrap_or(0)), significant as i64);
        if (-4..significant - i64::from(needs_decimal)).contains(&exponent) {
            digits = Self::fixed(x, (significant - 1 - exponent) as usize);
        }
        if !keeps_zeros && digits.text.contains('.') {
            let (text, needs_decimal) = (&mut digits.text, needs_decimal && digits.exponent.is_none());
            text.truncate(text.trim_end_matches('0').trim_end_matches('.').len());
            *text += if needs_decimal && !text.contains('.') { ".0" } else { "" };
            digits.zeros = 0;
        }
        digits
    }
}
