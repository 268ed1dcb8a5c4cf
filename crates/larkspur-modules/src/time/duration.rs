//! The type `time.duration`: a number of nanoseconds.

use std::cmp::Ordering;
use std::fmt;

use larkspur::{BinaryOp, Context, Error, Host, HostType, Result, Side, UnaryOp, Value};

use crate::text::quote;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Duration(pub(super) i64);

impl Duration {
    pub(super) const MICROSECOND: Self = Duration(1000);
    pub(super) const MILLISECOND: Self = Duration(1_000_000);
    pub(super) const SECOND: Self = Duration(1_000_000_000);
    pub(super) const MINUTE: Self = Duration(60 * Self::SECOND.0);
    pub(super) const HOUR: Self = Duration(60 * Self::MINUTE.0);

    /// Reads an optional sign, then `0` or numbers that each have a unit.
    pub(super) fn parse(cx: Context<'_>, text: &str) -> Result<Self> {
        let invalid = |why: &str| Error::new(format!("invalid duration {}: {why}", quote(text)));
        let mut rest = text.strip_prefix(['-', '+']).unwrap_or(text);
        if rest == "0" {
            return Ok(Duration(0));
        }
        let mut total = 0i128;
        loop {
            cx.charge(1)?;
            let is_numeric = |it: char| it.is_ascii_digit() || it == '.';
            let (number, after) = rest.split_at(rest.find(|it| !is_numeric(it)).unwrap_or(rest.len()));
            let (unit, after) = after.split_at(after.find(is_numeric).unwrap_or(after.len()));
            let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
            if (whole.is_empty() && fraction.is_empty()) || fraction.contains('.') {
                return Err(invalid("expected a number"));
            }
            let Duration(unit) = match unit {
                "ns" => Duration(1),
                "us" | "\u{b5}s" | "\u{3bc}s" => Self::MICROSECOND,
                "ms" => Self::MILLISECOND,
                "s" => Self::SECOND,
                "m" => Self::MINUTE,
                "h" => Self::HOUR,
                "" => return Err(invalid("a number has no unit")),
                _ => return Err(invalid(&format!("unknown unit {}, want ns, us, ms, s, m or h", quote(unit)))),
            };
            let whole: u64 = if whole.is_empty() { 0 } else { whole.parse().map_err(|_| invalid("it is too long"))? };
            // Taking the digits from the last keeps every sum below ten units, and rounds down exactly.
            let part = fraction.bytes().rfold(0, |part, digit| (part + i64::from(digit - b'0') * unit) / 10);
            total = total.saturating_add(i128::from(whole) * i128::from(unit) + i128::from(part));
            rest = after;
            if rest.is_empty() {
                let total = if text.starts_with('-') { -total } else { total };
                return total.try_into().map(Duration).map_err(|_| invalid("it is too long"));
            }
        }
    }

    /// The length in `unit`s. Dividing the two parts apart keeps a long duration exact.
    fn in_units(self, Duration(unit): Duration) -> f64 {
        (self.0 / unit) as f64 + (self.0 % unit) as f64 / unit as f64
    }

    fn checked(nanos: Option<i64>) -> Result<Self> {
        nanos.map(Duration).ok_or_else(|| Error::new("the duration is too long"))
    }
}

/// Such as `1h2m3.5s`, `1.5ms` or `0s`.
impl fmt::Display for Duration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let nanos = self.0.unsigned_abs();
        f.write_str(if self.0 < 0 { "-" } else { "" })?;
        let (mut digits, unit) = match nanos {
            1..1000 => (0, "ns"),
            1000..1_000_000 => (3, "µs"),
            1_000_000..1_000_000_000 => (6, "ms"),
            _ => (9, "s"),
        };
        let (mut whole, mut fraction) = (nanos / 10u64.pow(digits), nanos % 10u64.pow(digits));
        if unit == "s" {
            match whole {
                3600.. => write!(f, "{}h{}m", whole / 3600, whole / 60 % 60)?,
                60.. => write!(f, "{}m", whole / 60)?,
                _ => {}
            }
            whole %= 60;
        }
        if fraction == 0 {
            return write!(f, "{whole}{unit}");
        }
        while fraction % 10 == 0 {
            (fraction, digits) = (fraction / 10, digits - 1);
        }
        write!(f, "{whole}.{fraction:0width$}{unit}", width = digits as usize)
    }
}

impl HostType for Duration {
    fn type_name(&self) -> &str {
        "time.duration"
    }

    fn repr<'a>(&self, _: Context<'a>, _: Host<'a>) -> Result<String> {
        Ok(self.to_string())
    }

    fn truth(&self) -> bool {
        self.0 != 0
    }

    fn attr<'a>(&self, cx: Context<'a>, _: Host<'a>, name: &str) -> Result<Option<Value<'a>>> {
        Ok(Some(match name {
            "hours" => cx.alloc(self.in_units(Self::HOUR))?,
            "minutes" => cx.alloc(self.in_units(Self::MINUTE))?,
            "seconds" => cx.alloc(self.in_units(Self::SECOND))?,
            "milliseconds" => cx.alloc(self.0 / Self::MILLISECOND.0)?,
            "microseconds" => cx.alloc(self.0 / Self::MICROSECOND.0)?,
            "nanoseconds" => cx.alloc(self.0)?,
            _ => return Ok(None),
        }))
    }

    fn attr_names(&self) -> Vec<&str> {
        vec!["hours", "minutes", "seconds", "milliseconds", "microseconds", "nanoseconds"]
    }

    fn binary<'a>(
        &self,
        cx: Context<'a>,
        _: Host<'a>,
        op: BinaryOp,
        side: Side,
        other: Value<'a>,
    ) -> Result<Option<Value<'a>>> {
        let duration = |nanos| cx.alloc(Duration::checked(nanos)?);
        let is_number = other.is_int() || other.as_float().is_some();
        let result = match (op, other.downcast::<Duration>()) {
            (BinaryOp::Mul, _) if other.is_int() => duration(self.0.checked_mul(other.unpack(cx)?)),
            (BinaryOp::Div, _) if side == Side::Right && is_number => {
                Err(Error::new(format!("unsupported operation: {} / time.duration", other.type_name())))
            }
            _ if side == Side::Right => return Ok(None),
            (BinaryOp::Add, Some(other)) => duration(self.0.checked_add(other.0)),
            (BinaryOp::Sub, Some(other)) => duration(self.0.checked_sub(other.0)),
            (BinaryOp::Div | BinaryOp::FloorDiv, divisor) if (is_number || divisor.is_some()) && !other.truth() => {
                Err(Error::new("time.duration division by zero"))
            }
            (BinaryOp::Div, Some(other)) => cx.alloc(self.0 as f64 / other.0 as f64),
            (BinaryOp::FloorDiv, Some(other)) => cx.alloc(i128::from(self.0) / i128::from(other.0)),
            (BinaryOp::Div, None) if other.is_int() => duration(self.0.checked_div(other.unpack(cx)?)),
            (BinaryOp::Div, None) if is_number => {
                let nanos = self.0 as f64 / other.unpack::<f64>(cx)?;
                duration((nanos.abs() < i64::MAX as f64).then_some(nanos as i64))
            }
            _ => return Ok(None),
        };
        result.map(Some)
    }

    fn unary<'a>(&self, cx: Context<'a>, this: Host<'a>, op: UnaryOp) -> Result<Option<Value<'a>>> {
        match op {
            UnaryOp::Plus => Ok(Some(this.into())),
            UnaryOp::Minus => cx.alloc(Duration::checked(self.0.checked_neg())?).map(Some),
            _ => Ok(None),
        }
    }

    fn equals<'a>(&self, _: Context<'a>, _: Host<'a>, other: Host<'a>) -> Result<bool> {
        Ok(other.downcast() == Some(self))
    }

    fn compare<'a>(&self, _: Context<'a>, _: Host<'a>, other: Host<'a>) -> Result<Option<Ordering>> {
        Ok(other.downcast().map(|Duration(other)| self.0.cmp(other)))
    }

    fn hash<'a>(&self, _: Context<'a>, _: Host<'a>) -> Result<Option<u64>> {
        Ok(Some(self.0 as u64))
    }
}
