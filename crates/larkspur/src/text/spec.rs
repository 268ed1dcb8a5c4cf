//! Format specifications, such as the `>8.2f` of `{:>8.2f}` and the `-8.2` of `%-8.2f`.
//!
//! Both spellings are read into one [`Spec`], which [`Text::push_formatted`](super::Text::push_formatted) obeys. An
//! f-string's field with a specification is parsed as a call of `format`, so it needs nothing of its own.

use crate::base::{Error, Result, clipped};
use crate::runtime::MAX_LEN;

/// How to write one value.
#[derive(Clone, Copy, Default)]
pub(crate) struct Spec {
    /// What to pad with, if not the default: zeros under [`Self::zero`], and otherwise spaces.
    pub(super) fill: Option<char>,
    pub(super) align: Option<Align>,
    /// `+`, `-` or a space.
    pub(super) sign: Option<u8>,
    /// `z`: a float that rounds to zero loses its minus sign.
    pub(super) no_negative_zero: bool,
    /// `#`: an int gets its base's prefix, and a float keeps its point.
    pub(super) alternate: bool,
    /// A `0` before the width.
    pub(super) zero: bool,
    /// The least number of characters.
    pub(super) width: usize,
    /// `,` or `_`, to put between groups of digits.
    pub(super) grouping: Option<u8>,
    pub(super) precision: Option<usize>,
    /// The least number of digits of an int, which only `%` can ask for.
    pub(super) min_digits: usize,
    /// The final letter, such as `f`.
    pub(super) kind: Option<u8>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Align {
    Left,
    Right,
    Centre,
    /// The padding goes between a number's sign and its digits.
    AfterSign,
}

impl Align {
    fn of(symbol: &u8) -> Option<Self> {
        Some(match symbol {
            b'<' => Align::Left,
            b'>' => Align::Right,
            b'^' => Align::Centre,
            b'=' => Align::AfterSign,
            _ => return None,
        })
    }
}

impl Spec {
    /// Reads what follows the colon of a field: `[[fill]align][sign][z][#][0][width][grouping][.precision][kind]`.
    pub(crate) fn of_field(text: &[u8]) -> Result<Self> {
        let (mut spec, mut rest) = (Spec::default(), text);
        if let (Some(fill), len) = bstr::decode_utf8(text)
            && let Some(align) = text.get(len).and_then(Align::of)
        {
            (spec.fill, spec.align, rest) = (Some(fill), Some(align), &text[len + 1..]);
        } else {
            spec.align = take_one_of(&mut rest, b"<>^=").as_ref().and_then(Align::of);
        }
        spec.sign = take_one_of(&mut rest, b"+- ");
        spec.no_negative_zero = take_one_of(&mut rest, b"z").is_some();
        spec.alternate = take_one_of(&mut rest, b"#").is_some();
        spec.zero = spec.fill.is_none() && take_one_of(&mut rest, b"0").is_some();
        spec.width = take_number(&mut rest)?.unwrap_or(0);
        spec.grouping = take_one_of(&mut rest, b",_");
        let has_point = take_one_of(&mut rest, b".").is_some();
        spec.precision = if has_point { take_number(&mut rest)? } else { None };
        spec.kind = take_one_of(&mut rest, b"sbcdnoxXeEfFgG%");
        if !rest.is_empty() || (has_point && spec.precision.is_none()) {
            let error = Error::new(format!("invalid format specification `{}`", clipped(text)));
            return Err(error.with_help("the form is [[fill]align][sign][z][#][0][width][,_][.precision][type]"));
        }
        Ok(spec)
    }

    /// Whether a byte after `%` starts flags, a width or a precision.
    pub(crate) fn starts_conversion(byte: u8) -> bool {
        matches!(byte, b'0'..=b'9' | b'.' | b'-' | b'+' | b'#' | b' ' | b'*')
    }

    /// Reads `[flags][width][.precision]` from the start of `rest`, which goes on with the conversion's letter. `star`
    /// gives the number for each `*`.
    pub(crate) fn of_conversion(rest: &mut &[u8], mut star: impl FnMut() -> Result<i64>) -> Result<Self> {
        let mut spec = Spec { align: Some(Align::Right), ..Spec::default() };
        while let Some(flag) = take_one_of(rest, b"-+ #0") {
            match flag {
                b'-' => spec.align = Some(Align::Left),
                b'#' => spec.alternate = true,
                b'0' => spec.zero = true,
                _ => spec.sign = spec.sign.max(Some(flag)),
            }
        }
        let mut number = |rest: &mut &[u8]| match take_one_of(rest, b"*") {
            Some(_) => star(),
            None => take_number(rest).map(|number| number.unwrap_or(0) as i64),
        };
        let width = number(rest)?;
        spec.width = within_limit(width.unsigned_abs())?;
        spec.align = if width < 0 { Some(Align::Left) } else { spec.align };
        if take_one_of(rest, b".").is_some() {
            spec.precision = Some(within_limit(number(rest)?.max(0) as u64)?);
        }
        Ok(spec)
    }

    /// Completes the specification of a conversion with its letter. As in C, a flag that does not suit it is ignored.
    pub(crate) fn for_conversion(self, letter: u8) -> Self {
        let Spec { align, width, precision, .. } = self;
        let zero = self.zero && align == Some(Align::Right);
        let number = Spec { kind: Some(letter), zero, align: align.filter(|_| !zero), ..self };
        match letter {
            b's' | b'r' => Spec { align, width, precision, ..Spec::default() },
            b'c' => Spec { align, width, ..Spec::default() },
            b'i' => self.for_conversion(b'd'),
            b'd' | b'o' | b'x' | b'X' => Spec { precision: None, min_digits: precision.unwrap_or(0), ..number },
            _ => number,
        }
    }
}

fn take_one_of(rest: &mut &[u8], choices: &[u8]) -> Option<u8> {
    rest.first().copied().filter(|byte| choices.contains(byte)).inspect(|_| *rest = &rest[1..])
}

fn take_number(rest: &mut &[u8]) -> Result<Option<usize>> {
    let mut number = None;
    while let Some(digit) = take_one_of(rest, b"0123456789") {
        number = Some(within_limit(number.unwrap_or(0) as u64 * 10 + u64::from(digit - b'0'))?);
    }
    Ok(number)
}

fn within_limit(number: u64) -> Result<usize> {
    let too_large = || Error::new(format!("a width or precision may be at most {MAX_LEN}"));
    usize::try_from(number).ok().filter(|&number| number <= MAX_LEN).ok_or_else(too_large)
}
