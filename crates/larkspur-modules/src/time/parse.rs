//! Reads a time that is written as a layout shows.

use std::ops::RangeInclusive;

use larkspur::{Context, Error, Result};

use super::layout::{MONTHS, Padding, Part, WEEKDAYS, split_first};
use super::moment::{Fields, NANOS_PER_SECOND, Time};
use super::zone::{Zone, first_of_month};
use super::{Local, RFC_3339};
use crate::text::quote;

/// Reads `text`, which is in `zone` unless it says otherwise.
pub(super) fn parse(cx: Context<'_>, text: &str, layout: &str, zone: Zone, local: Local) -> Result<Time> {
    let explain = |why: String| Error::new(format!("cannot read {} as {}: {why}", quote(text), quote(layout)));
    let mut reader = Reader { rest: text.as_bytes(), ..Reader::default() };
    if layout == RFC_3339
        && reader.rfc_3339().is_some()
        && let Ok(fields) = reader.fields()
    {
        return reader.in_zone(fields.as_utc_nanos(), zone, local);
    }
    reader = Reader { rest: text.as_bytes(), ..Reader::default() };
    let mut remaining = layout.as_bytes();
    while !remaining.is_empty() {
        cx.charge(1)?;
        let (literal, part, after) = split_first(remaining);
        let expected = |wanted: &[u8], found: &[u8]| explain(format!("expected {} at {}", quote(wanted), quote(found)));
        let found = reader.rest;
        reader.literal(literal).ok_or_else(|| expected(literal, found))?;
        let (found, spelling) = (reader.rest, &remaining[literal.len()..remaining.len() - after.len()]);
        if let Some(part) = part {
            reader.part(part, after).ok_or_else(|| match reader.out_of_range {
                Some(name) => explain(format!("the {name} is out of range")),
                None => expected(spelling, found),
            })?;
        }
        remaining = after;
    }
    if !reader.rest.is_empty() {
        return Err(explain(format!("{} is left over", quote(reader.rest))));
    }
    let reading = reader.fields().map_err(|why| explain(why.to_owned()))?.as_utc_nanos();
    reader.in_zone(reading, zone, local)
}

/// The text that is left, and what the text so far has said.
#[derive(Default)]
struct Reader<'t> {
    rest: &'t [u8],
    /// The month and the day are 0 until they are read.
    fields: Fields,
    day_of_year: Option<i64>,
    is_afternoon: Option<bool>,
    is_utc: bool,
    offset: Option<i32>,
    abbreviation: &'t str,
    /// The part whose number was too large or small, if that is why reading failed.
    out_of_range: Option<&'static str>,
}

impl<'t> Reader<'t> {
    fn take(&mut self, len: usize) -> &'t [u8] {
        self.rest.split_off(..len).unwrap_or_default()
    }

    #[inline(always)]
    fn eat(&mut self, prefix: &[u8]) -> bool {
        // The prefixes are a byte or two, for which a call of `memcmp` would cost more than all the rest of parsing.
        let found = self.rest.iter().take(prefix.len()).eq(prefix);
        self.take(if found { prefix.len() } else { 0 });
        found
    }

    /// Passes text of the layout, in which a run of spaces stands for any run, or for the end.
    fn literal(&mut self, literal: &[u8]) -> Option<()> {
        for run in literal.chunk_by(|&a, &b| (a == b' ') == (b == b' ')) {
            let spaces = self.rest.iter().take_while(|&&byte| byte == b' ').count();
            match run {
                [b' ', ..] if spaces > 0 || self.rest.is_empty() => _ = self.take(spaces),
                _ => self.eat(run).then_some(())?,
            }
        }
        Some(())
    }

    fn count_digits(&self) -> usize {
        self.rest.iter().take_while(|byte| byte.is_ascii_digit()).count()
    }

    /// A number of `width` digits, or of fewer unless it is padded with zeros.
    #[inline(always)]
    fn number(&mut self, width: usize, padding: Padding) -> Option<i64> {
        for _ in 1..width {
            _ = padding == Padding::Spaces && self.eat(b" ");
        }
        let len = self.rest.iter().take(width).take_while(|byte| byte.is_ascii_digit()).count();
        let least = if padding == Padding::Zeros { width } else { 1 };
        (len >= least).then(|| self.take(len).iter().fold(0, |value, digit| value * 10 + i64::from(digit - b'0')))
    }

    /// A number of up to two digits that must be in `range`.
    #[inline(always)]
    fn bounded(&mut self, name: &'static str, padding: Padding, range: RangeInclusive<i64>) -> Option<i64> {
        let value = self.number(2, padding)?;
        self.out_of_range = (!range.contains(&value)).then_some(name);
        self.out_of_range.is_none().then_some(value)
    }

    /// The index of the name that comes next, in any case.
    fn name(&mut self, names: &[&str], short: bool) -> Option<i64> {
        let names = names.iter().map(|name| &name.as_bytes()[..if short { 3 } else { name.len() }]);
        let is_next = |name: &[u8]| self.rest.get(..name.len()).is_some_and(|next| next.eq_ignore_ascii_case(name));
        let (index, name) = (0..).zip(names).find(|(_, name)| is_next(name))?;
        self.take(name.len());
        Some(index)
    }

    /// Reads a point or comma and its digits, if those are next, and gives the number of digits.
    fn fraction(&mut self, most_digits: usize) -> usize {
        if !matches!(self.rest, [b'.' | b',', b'0'..=b'9', ..]) {
            return 0;
        }
        self.take(1);
        let digits = self.take(self.count_digits().min(most_digits));
        let nine = digits.iter().chain(std::iter::repeat(&b'0')).take(9);
        self.fields.nanosecond = nine.fold(0, |value, digit| value * 10 + i64::from(digit - b'0'));
        digits.len()
    }

    /// Reads the whole text by the default layout, whose parts are spelt out here so that each is compiled in line.
    fn rfc_3339(&mut self) -> Option<()> {
        self.part_then(Part::Year, b"-")?;
        self.part_then(Part::Month(Padding::Zeros), b"-")?;
        self.part_then(Part::Day(Padding::Zeros), b"T")?;
        self.part_then(Part::Hour, b":")?;
        self.part_then(Part::Minute(Padding::Zeros), b":")?;
        self.part_then(Part::Second(Padding::Zeros), b"")?;
        self.part_then(Part::Offset { units: 2, colons: true, z_for_utc: true }, b"")?;
        self.rest.is_empty().then_some(())
    }

    #[inline(always)]
    fn part_then(&mut self, part: Part, mark: &[u8]) -> Option<()> {
        self.part(part, b"").filter(|()| self.eat(mark))
    }

    /// Reads one part. `after` is the layout that follows it.
    #[inline(always)]
    fn part(&mut self, part: Part, after: &[u8]) -> Option<()> {
        match part {
            Part::Year => self.fields.year = self.number(4, Padding::Zeros)?,
            Part::YearOfCentury => self.fields.year = 1969 + (self.number(2, Padding::Zeros)? + 31) % 100,
            Part::MonthName { short } => self.fields.month = self.name(&MONTHS, short)? + 1,
            Part::Weekday { short } => _ = self.name(&WEEKDAYS, short)?,
            Part::Month(padding) => self.fields.month = self.bounded("month", padding, 1..=12)?,
            Part::Day(padding) => self.fields.day = self.bounded("day", padding, 1..=31)?,
            Part::DayOfYear(padding) => self.day_of_year = Some(self.number(3, padding)?),
            Part::Hour => self.fields.hour = self.bounded("hour", Padding::None, 0..=23)?,
            Part::HourOfHalfDay(padding) => self.fields.hour = self.bounded("hour", padding, 0..=12)?,
            Part::Minute(padding) => self.fields.minute = self.bounded("minute", padding, 0..=59)?,
            Part::Second(padding) => {
                self.fields.second = self.bounded("second", padding, 0..=59)?;
                // A fraction may follow even if the layout has none.
                if !matches!(split_first(after).1, Some(Part::Fraction { .. })) {
                    self.fraction(usize::MAX);
                }
            }
            Part::HalfDay(words) => self.is_afternoon = Some(words.iter().position(|it| self.eat(it.as_bytes()))? == 1),
            Part::Fraction { trimmed: true, .. } => _ = self.fraction(usize::MAX),
            Part::Fraction { digits, .. } => (self.fraction(digits) == digits).then_some(())?,
            Part::Abbreviation if self.eat(b"UTC") => self.is_utc = true,
            Part::Abbreviation => self.abbreviation = str::from_utf8(self.take(abbreviation_len(self.rest)?)).ok()?,
            Part::Offset { z_for_utc: true, .. } if self.eat(b"Z") => self.is_utc = true,
            Part::Offset { units, colons, .. } => {
                let sign = if self.eat(b"-") { -1 } else { self.eat(b"+").then_some(1)? };
                let mut seconds = self.bounded("zone's offset", Padding::Zeros, 0..=24)? * 3600;
                for unit in [60, 1].into_iter().take(units - 1) {
                    (!colons || self.eat(b":")).then_some(())?;
                    seconds += self.bounded("zone's offset", Padding::Zeros, 0..=60)? * unit;
                }
                self.offset = Some(sign * seconds as i32);
            }
        }
        Some(())
    }

    /// The date and time that the parts come to, if they agree.
    fn fields(&self) -> Result<Fields, &'static str> {
        let Fields { year, month, day, hour, .. } = self.fields;
        let hour = match (self.is_afternoon, hour) {
            (Some(true), ..12) => hour + 12,
            (Some(false), 12) => 0,
            _ => hour,
        };
        let (month, day) = match self.day_of_year {
            Some(number) => {
                let date = first_of_month(year, 1).with().day_of_year(number as i16).build();
                let date = date.map_err(|_| "the day of the year is out of range")?;
                if ![0, date.month().into()].contains(&month) || ![0, date.day().into()].contains(&day) {
                    return Err("the day of the year does not match the date");
                }
                (date.month().into(), date.day().into())
            }
            None => (month.max(1), day.max(1)),
        };
        if day > first_of_month(year, month as i8).days_in_month().into() {
            return Err("the day is out of range");
        }
        Ok(Fields { month, day, hour, ..self.fields })
    }

    /// The time at which the clock shows `reading`. It stays in `zone` if what the text said agrees with that.
    fn in_zone(&self, reading: i128, zone: Zone, local: Local) -> Result<Time> {
        let at_offset = |offset: i32, zone| Time::new(reading - i128::from(offset) * NANOS_PER_SECOND, zone, local);
        let name = self.abbreviation;
        if self.is_utc {
            return at_offset(0, Zone::Utc);
        }
        if let Some(offset) = self.offset {
            let mut time = at_offset(offset, zone)?;
            let has_name = name.is_empty() || time.zone.with_abbreviation(time.unix, |own| own == name);
            if time.zone.offset(time.unix) != offset || !has_name {
                time.zone = Zone::Fixed(offset, name.into());
            }
            return Ok(time);
        }
        let time = Time::on_clock(reading, zone, local)?;
        if name.is_empty() {
            return Ok(time);
        }
        match time.zone.offset_called(name, time.unix) {
            Some(offset) => at_offset(offset, time.zone),
            // As in Go, an abbreviation that the zone does not know leaves the instant as if it were UTC.
            None => {
                let hours: i32 = name.strip_prefix("GMT").and_then(|hours| hours.parse().ok()).unwrap_or(0);
                at_offset(0, Zone::Fixed(hours * 3600, name.into()))
            }
        }
    }
}

/// The length of the zone's abbreviation that `text` starts with, such as `CET`, `AEDT`, `GMT+2` or `-03`.
fn abbreviation_len(text: &[u8]) -> Option<usize> {
    let signed_hours = |text: &[u8]| {
        let digits = text.strip_prefix(b"+").or(text.strip_prefix(b"-"))?;
        let len = digits.iter().take(5).take_while(|byte| byte.is_ascii_digit()).count();
        (str::from_utf8(&digits[..len]).ok()?.parse::<u32>().ok()? <= 23).then_some(1 + len)
    };
    let capitals = text.iter().take(6).take_while(|byte| byte.is_ascii_uppercase()).count();
    match text {
        [] | [_] | [_, _] => None,
        [b'C', b'h', b'S', b'T', ..] | [b'M', b'e', b'S', b'T', ..] => Some(4),
        [b'G', b'M', b'T', rest @ ..] => Some(3 + signed_hours(rest).unwrap_or(0)),
        [b'+' | b'-', ..] => signed_hours(text),
        _ => match &text[..capitals] {
            [_, _, _] | [_, _, _, b'T'] | [_, _, _, _, b'T'] | b"WITA" => Some(capitals),
            _ => None,
        },
    }
}
