//! Writes a time as a layout shows.

use larkspur::{Context, Result};

use super::layout::{MONTHS, Padding, Part, WEEKDAYS, split_first};
use super::moment::Time;
use crate::text::Output;

pub(super) fn format<'a>(cx: Context<'a>, time: &Time, layout: &str) -> Result<Output<'a>> {
    let (mut output, mut layout, (year, clock)) = (Output::new(cx), layout.as_bytes(), time.on_calendar());
    let out = &mut output;
    while !layout.is_empty() {
        cx.charge(1)?;
        let (text, part, rest) = split_first(layout);
        out.push(text)?;
        layout = rest;
        let name = |name: &'static str, short| if short { &name[..3] } else { name };
        let Some(part) = part else { break };
        match part {
            Part::Year => {
                out.push(if year < 0 { "-" } else { "" }).and_then(|()| number(out, year.abs(), 4, Padding::Zeros))
            }
            Part::YearOfCentury => number(out, year.abs() % 100, 2, Padding::Zeros),
            Part::MonthName { short } => out.push(name(MONTHS[clock.month() as usize - 1], short)),
            Part::Weekday { short } => {
                out.push(name(WEEKDAYS[clock.weekday().to_sunday_zero_offset() as usize], short))
            }
            Part::Month(padding) => number(out, clock.month(), 2, padding),
            Part::Day(padding) => number(out, clock.day(), 2, padding),
            Part::DayOfYear(padding) => number(out, clock.day_of_year(), 3, padding),
            Part::Hour => number(out, clock.hour(), 2, Padding::Zeros),
            Part::HourOfHalfDay(padding) => number(out, (clock.hour() + 11) % 12 + 1, 2, padding),
            Part::Minute(padding) => number(out, clock.minute(), 2, padding),
            Part::Second(padding) => number(out, clock.second(), 2, padding),
            Part::HalfDay(words) => out.push(words[usize::from(clock.hour() >= 12)]),
            Part::Fraction { separator, digits, trimmed } => fraction(out, time.nanosecond, separator, digits, trimmed),
            Part::Abbreviation => time.zone.with_abbreviation(time.unix, |name| match name {
                "" => offset(out, time.zone.offset(time.unix), 2, false),
                _ => out.push(name),
            }),
            Part::Offset { units, colons, z_for_utc } => match time.zone.offset(time.unix) {
                0 if z_for_utc => out.push("Z"),
                seconds => offset(out, seconds, units, colons),
            },
        }?;
    }
    Ok(output)
}

fn number(out: &mut Output<'_>, value: impl Into<i64>, width: usize, padding: Padding) -> Result<()> {
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(value.into());
    if padding != Padding::None && digits.len() < width {
        out.fill(if padding == Padding::Zeros { b'0' } else { b' ' }, width - digits.len())?;
    }
    out.push(digits)
}

fn fraction(out: &mut Output<'_>, nanos: u32, separator: u8, digits: usize, trimmed: bool) -> Result<()> {
    // Adding 10^9 gives the nine digits their leading zeros.
    let mut buffer = itoa::Buffer::new();
    let shown = &buffer.format(1_000_000_000 + nanos)[1..=digits.min(9)];
    match if trimmed { shown.trim_end_matches('0') } else { shown } {
        "" => Ok(()),
        shown => out.push([separator]).and_then(|()| out.push(shown)),
    }
}

fn offset(out: &mut Output<'_>, seconds: i32, units: usize, colons: bool) -> Result<()> {
    out.push(if seconds < 0 { "-" } else { "+" })?;
    let seconds = seconds.abs();
    for (index, value) in [seconds / 3600, seconds / 60 % 60, seconds % 60].into_iter().take(units).enumerate() {
        if colons && index > 0 {
            out.push(":")?;
        }
        number(out, value, 2, Padding::Zeros)?;
    }
    Ok(())
}
