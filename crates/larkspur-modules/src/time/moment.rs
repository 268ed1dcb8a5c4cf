//! The type `time.time`: an instant, and the zone in which it is shown.

use std::cmp::Ordering;

use jiff::civil::DateTime;
use larkspur::{BinaryOp, Context, Error, Host, HostType, Methods, Result, Side, Value};

use super::duration::Duration;
use super::zone::{SECONDS_PER_DAY, Zone, calendar, start_of_month};
use super::{Local, format};
use crate::macros::documented_methods;
use crate::text::TextKind;

pub(super) const NANOS_PER_SECOND: i128 = 1_000_000_000;

/// A billion years, in seconds.
const FURTHEST: i128 = 31_556_952 * 1_000_000_000;

/// The start of the year 1, which is Go's zero time, and is false.
const ZERO_TIME: i64 = -62_135_596_800;

const ATTRIBUTES: [&str; 9] = ["year", "month", "day", "hour", "minute", "second", "nanosecond", "unix", "unix_nano"];

#[derive(Clone)]
pub(super) struct Time {
    pub(super) unix: i64,
    pub(super) nanosecond: u32,
    pub(super) zone: Zone,
    local: Local,
}

/// A reading of a clock and a calendar. Any part may be out of its usual range.
#[derive(Default)]
pub(super) struct Fields {
    pub(super) year: i64,
    pub(super) month: i64,
    pub(super) day: i64,
    pub(super) hour: i64,
    pub(super) minute: i64,
    pub(super) second: i64,
    pub(super) nanosecond: i64,
}

impl Fields {
    /// The nanoseconds since 1970 at which a clock in UTC reads so.
    pub(super) fn as_utc_nanos(&self) -> i128 {
        let months = self.month - 1;
        let month_start = start_of_month(self.year + months.div_euclid(12), months.rem_euclid(12) as i8 + 1);
        let seconds = i128::from(month_start)
            + (i128::from(self.day) - 1) * i128::from(SECONDS_PER_DAY)
            + i128::from(self.hour) * 3600
            + i128::from(self.minute) * 60
            + i128::from(self.second);
        seconds * NANOS_PER_SECOND + i128::from(self.nanosecond)
    }
}

impl Time {
    /// The time `nanos` after the start of 1970 in UTC.
    pub(super) fn new(nanos: i128, zone: Zone, local: Local) -> Result<Self> {
        if nanos.abs() > FURTHEST * NANOS_PER_SECOND {
            return Err(Error::new("the time is out of range"));
        }
        // Dividing 128 bits is slow, and only times beyond the years 1678 to 2262 need it.
        let unix = match i64::try_from(nanos) {
            Ok(nanos) => nanos.div_euclid(NANOS_PER_SECOND as i64).into(),
            Err(_) => nanos.div_euclid(NANOS_PER_SECOND),
        };
        Ok(Time { unix: unix as i64, nanosecond: (nanos - unix * NANOS_PER_SECOND) as u32, zone, local })
    }

    /// The time at which a clock in `zone` reads as one in UTC does at `reading`.
    ///
    /// When the clocks change, a reading may come twice or never. This then chooses as Go does.
    pub(super) fn on_clock(reading: i128, zone: Zone, local: Local) -> Result<Self> {
        let mut time = Time::new(reading, zone, local)?;
        let guess = time.unix - i64::from(time.zone.offset(time.unix));
        time.unix -= i64::from(time.zone.offset(guess));
        Ok(time)
    }

    fn nanos(&self) -> i128 {
        i128::from(self.unix) * NANOS_PER_SECOND + i128::from(self.nanosecond)
    }

    fn plus(&self, nanos: i128) -> Result<Self> {
        Time::new(self.nanos() + nanos, self.zone.clone(), self.local)
    }

    /// The year in the time's zone, and the rest of the date and time, as [`calendar`] gives them.
    pub(super) fn on_calendar(&self) -> (i64, DateTime) {
        calendar(self.unix + i64::from(self.zone.offset(self.unix)))
    }
}

impl HostType for Time {
    fn type_name(&self) -> &str {
        "time.time"
    }

    fn repr<'a>(&self, cx: Context<'a>, _: Host<'a>) -> Result<String> {
        let text = format::format(cx, self, "2006-01-02 15:04:05.999999999 -0700 MST")?;
        Ok(String::from_utf8_lossy(text.as_bytes()).into_owned())
    }

    fn truth(&self) -> bool {
        (self.unix, self.nanosecond) != (ZERO_TIME, 0)
    }

    fn methods(&self) -> Option<&'static Methods> {
        Some(methods())
    }

    fn attr<'a>(&self, cx: Context<'a>, _: Host<'a>, name: &str) -> Result<Option<Value<'a>>> {
        let value: i128 = match name {
            "year" => self.on_calendar().0.into(),
            "month" => self.on_calendar().1.month().into(),
            "day" => self.on_calendar().1.day().into(),
            "hour" => self.on_calendar().1.hour().into(),
            "minute" => self.on_calendar().1.minute().into(),
            "second" => self.on_calendar().1.second().into(),
            "nanosecond" => self.nanosecond.into(),
            "unix" => self.unix.into(),
            "unix_nano" => self.nanos(),
            _ => return Ok(None),
        };
        cx.alloc(value).map(Some)
    }

    fn attr_names(&self) -> Vec<&str> {
        ATTRIBUTES.into()
    }

    fn binary<'a>(
        &self,
        cx: Context<'a>,
        _: Host<'a>,
        op: BinaryOp,
        side: Side,
        other: Value<'a>,
    ) -> Result<Option<Value<'a>>> {
        Ok(Some(match (op, side, other.downcast::<Duration>(), other.downcast::<Time>()) {
            (BinaryOp::Add, _, Some(duration), _) => cx.alloc(self.plus(duration.0.into())?)?,
            (BinaryOp::Sub, Side::Left, Some(duration), _) => cx.alloc(self.plus(-i128::from(duration.0))?)?,
            (BinaryOp::Sub, Side::Left, _, Some(earlier)) => {
                cx.alloc(Duration((self.nanos() - earlier.nanos()).clamp(i64::MIN.into(), i64::MAX.into()) as i64))?
            }
            _ => return Ok(None),
        }))
    }

    fn equals<'a>(&self, cx: Context<'a>, this: Host<'a>, other: Host<'a>) -> Result<bool> {
        Ok(self.compare(cx, this, other)? == Some(Ordering::Equal))
    }

    fn compare<'a>(&self, _: Context<'a>, _: Host<'a>, other: Host<'a>) -> Result<Option<Ordering>> {
        Ok(other.downcast::<Time>().map(|other| self.nanos().cmp(&other.nanos())))
    }

    fn hash<'a>(&self, _: Context<'a>, _: Host<'a>) -> Result<Option<u64>> {
        Ok(Some(self.nanos() as u64))
    }
}

documented_methods! { fn methods() for "time.time";
    /// `t.format(layout)`
    /// The time `t` as a string, written as the layout shows.
    fn format(cx, time: &Time, layout: &str) {
        format::format(cx, time, layout)?.finish(TextKind::String)
    }

    /// `t.in_location(location)`
    /// The same instant as the time `t`, in another zone.
    fn in_location(cx, time: &Time, location: &str) {
        Ok(Time { zone: time.local.find(location)?, ..*time })
    }
}
