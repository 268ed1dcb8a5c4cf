//! Time zones, and the calendar, for more years than jiff covers.
//!
//! The Gregorian calendar repeats exactly every 400 years, which is a *cycle*. So a distant date is moved by whole
//! cycles into jiff's range.

use std::sync::{Arc, LazyLock};

use jiff::civil::{Date, DateTime};
use jiff::tz::{Offset, TimeZone, TimeZoneDatabase};
use jiff::{SignedDuration, Timestamp};

pub(super) const SECONDS_PER_DAY: i64 = 86_400;
const SECONDS_PER_CYCLE: i64 = 146_097 * SECONDS_PER_DAY;
const YEARS_PER_CYCLE: i64 = 400;

/// The rules that say what the clocks in some place show.
#[derive(Clone)]
pub(super) enum Zone {
    Utc,
    Named(TimeZone),
    /// What parsed text said: the seconds east of UTC, and an abbreviation, which may be empty.
    Fixed(i32, Arc<str>),
}

impl Zone {
    pub(super) fn named(name: &str) -> Option<Self> {
        static DATABASE: LazyLock<TimeZoneDatabase> = LazyLock::new(TimeZoneDatabase::bundled);
        const LONGEST_NAME: usize = 64;
        let zone = (name.len() <= LONGEST_NAME).then(|| DATABASE.get(name).ok())??;
        (!zone.is_unknown()).then_some(Zone::Named(zone))
    }

    /// The seconds east of UTC at a Unix time.
    pub(super) fn offset(&self, unix: i64) -> i32 {
        match self {
            Zone::Utc => 0,
            Zone::Named(zone) => zone.to_offset(with_same_rules(unix)).seconds(),
            Zone::Fixed(offset, _) => *offset,
        }
    }

    /// Lends `read` the abbreviation at a Unix time, such as `CEST`.
    pub(super) fn with_abbreviation<R>(&self, unix: i64, read: impl FnOnce(&str) -> R) -> R {
        match self {
            Zone::Utc => read("UTC"),
            Zone::Named(zone) => read(zone.to_offset_info(with_same_rules(unix)).abbreviation()),
            Zone::Fixed(_, name) => read(name),
        }
    }

    /// The offset that `abbreviation` has in this zone at a Unix time, or else had most recently, or will have next.
    pub(super) fn offset_called(&self, abbreviation: &str, unix: i64) -> Option<i32> {
        /// More transitions than any zone has had. Future ones go on for ever.
        const SEARCHED: usize = 500;
        let Zone::Named(zone) = self else { return None };
        let near = with_same_rules(unix);
        // No transition leads to a zone's first abbreviation, so that is asked for apart.
        let infos = [near, Timestamp::MIN].map(|time| zone.to_offset_info(time));
        if let Some(info) = infos.iter().find(|info| info.abbreviation() == abbreviation) {
            return Some(info.offset().seconds());
        }
        let mut transitions = zone.preceding(near).take(SEARCHED).chain(zone.following(near).take(SEARCHED));
        transitions.find(|it| it.abbreviation() == abbreviation).map(|it| it.offset().seconds())
    }
}

/// A time in jiff's range at which every zone has the offset that it has at `unix`.
fn with_same_rules(unix: i64) -> Timestamp {
    // By then only the yearly rules apply. As long before 1970, no zone had changed yet.
    const FAR: i64 = 10 * SECONDS_PER_CYCLE;
    let near = if unix > FAR { FAR + unix % SECONDS_PER_CYCLE } else { unix.max(-FAR) };
    Timestamp::from_second(near).expect("it is in range")
}

/// The year of a Unix time in UTC, and the date and time in some year that has the same calendar.
pub(super) fn calendar(unix: i64) -> (i64, DateTime) {
    let near = Timestamp::from_second(unix.rem_euclid(SECONDS_PER_CYCLE)).expect("it is in range");
    let alike = Offset::UTC.to_datetime(near);
    (i64::from(alike.year()) + unix.div_euclid(SECONDS_PER_CYCLE) * YEARS_PER_CYCLE, alike)
}

/// The first of a month, from 1 to 12, in some year that has the same calendar as `year`.
pub(super) fn first_of_month(year: i64, month: i8) -> Date {
    Date::new(year.rem_euclid(YEARS_PER_CYCLE) as i16, month, 1).expect("it is in range")
}

/// The Unix time at which a month, from 1 to 12, starts in UTC.
pub(super) fn start_of_month(year: i64, month: i8) -> i64 {
    let within_cycle: SignedDuration = first_of_month(year, month).duration_since(Date::constant(1970, 1, 1));
    within_cycle.as_secs() + year.div_euclid(YEARS_PER_CYCLE) * SECONDS_PER_CYCLE
}
