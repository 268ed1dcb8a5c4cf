//! Times, durations and time zones, as in starlark-go.
//!
//! The constants `time.nanosecond`, `microsecond`, `millisecond`, `second`, `minute` and `hour` are durations. A
//! `location` is `"UTC"`, `"Local"` or an IANA name such as `"Europe/Paris"`; the zones are built in, so they are the
//! same on every system. A time's year may be up to a billion either way, and a duration up to 292 years.
//!
//! | Type | Attributes |
//! |---|---|
//! | `time.time` | the ints `year`, `month`, `day`, `hour`, `minute`, `second`, `nanosecond`, `unix` and `unix_nano` |
//! | `time.duration` | the floats `hours`, `minutes` and `seconds`; the ints `milliseconds`, `microseconds` and `nanoseconds` |
//!
//! Both types can be compared, and used as keys. An overflow is an error, where Go wraps around.
//!
//! | Operation | Result |
//! |---|---|
//! | time `+` duration, time `-` duration | a time |
//! | time `-` time | a duration, or the longest one if they are further apart |
//! | duration `+` duration, duration `-` duration, `-`duration | a duration |
//! | duration `*` int, duration `/` int, duration `/` float | a duration |
//! | duration `/` duration, duration `//` duration | a float; an int, rounded towards zero |
//!
//! A layout shows how to write one particular time, `Mon Jan 2 15:04:05 MST 2006`, in the zone `-0700`. Any other text
//! in it stands for itself.
//!
//! | Part | Ways to write it |
//! |---|---|
//! | year | `2006`, `06` |
//! | month | `January`, `Jan`, `01`, `1` |
//! | day of the week | `Monday`, `Mon` |
//! | day of the month | `02`, `_2`, `2` |
//! | day of the year | `002`, `__2` |
//! | hour | `15`; or `03`, `3` with `PM`, `pm` |
//! | minute, second | `04`, `4`; `05`, `5` |
//! | fraction of a second | `.000` for that many digits, `.999` to drop final zeros; or with `,` |
//! | zone | `MST`, `-0700`, `-07:00`, `-07`, `-070000`, `-07:00:00`; with `Z` in place of `-`, UTC is `Z` |

mod duration;
mod format;
mod layout;
mod moment;
mod parse;
mod zone;

use std::fmt;
use std::sync::LazyLock;
use std::time::SystemTime;

use jiff::tz::TimeZone;
use larkspur::{Context, Error, Host, HostType, Ignored, Result, Value};

use self::duration::Duration;
use self::moment::{Fields, NANOS_PER_SECOND, Time};
use self::zone::Zone;
use crate::macros::{documented_methods, module_basics};
use crate::text::quote;

const RFC_3339: &str = "2006-01-02T15:04:05Z07:00";

const CONSTANTS: [(&str, Duration); 6] = [
    ("nanosecond", Duration(1)),
    ("microsecond", Duration::MICROSECOND),
    ("millisecond", Duration::MILLISECOND),
    ("second", Duration::SECOND),
    ("minute", Duration::MINUTE),
    ("hour", Duration::HOUR),
];

/// The `time` module.
///
/// By default it knows nothing of the machine, so scripts give the same result everywhere: `time.now()` fails, and the
/// local zone is UTC.
///
/// ```
/// use std::time::{Duration, UNIX_EPOCH};
/// use larkspur::{Globals, Program, Thread};
/// use larkspur_modules::TimeModule;
///
/// let time = TimeModule::new().with_clock(|| UNIX_EPOCH + Duration::from_secs(86_400));
/// let globals = Globals::standard().builder().value("time", time).build()?;
/// let module = Thread::new().run(&Program::compile("a.star", "day = time.now().format('Jan 2')", &globals)?)?;
/// assert_eq!(module.get_as::<String>("day")?, "Jan 2");
/// # Ok::<(), larkspur::Error>(())
/// ```
#[derive(Default)]
pub struct TimeModule {
    clock: Option<Box<dyn Fn() -> SystemTime + Send + Sync>>,
    uses_system_zone: bool,
}

impl TimeModule {
    /// The module with no clock, and UTC as the local zone.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes `time.now()` ask `clock`, such as [`SystemTime::now`].
    pub fn with_clock(self, clock: impl Fn() -> SystemTime + Send + Sync + 'static) -> Self {
        TimeModule { clock: Some(Box::new(clock)), ..self }
    }

    /// Makes the local zone the system's, which is read from `TZ` or the system's settings when it is first needed.
    pub fn with_system_zone(self) -> Self {
        TimeModule { uses_system_zone: true, ..self }
    }

    fn local(&self) -> Local {
        Local { is_system: self.uses_system_zone }
    }
}

/// What `"Local"` means. Each time carries its module's, for `in_location`.
#[derive(Clone, Copy)]
struct Local {
    is_system: bool,
}

impl Local {
    fn zone(self) -> Zone {
        static SYSTEM: LazyLock<Zone> = LazyLock::new(|| TimeZone::try_system().map_or(Zone::Utc, Zone::Named));
        if self.is_system { SYSTEM.clone() } else { Zone::Utc }
    }

    /// The zone that a script names.
    fn find(self, location: &str) -> Result<Zone> {
        match location {
            "" | "UTC" => Ok(Zone::Utc),
            "Local" => Ok(self.zone()),
            _ => Zone::named(location).ok_or_else(|| Error::new(format!("unknown time zone {}", quote(location)))),
        }
    }
}

impl fmt::Debug for TimeModule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TimeModule")
            .field("has_clock", &self.clock.is_some())
            .field("uses_system_zone", &self.uses_system_zone)
            .finish()
    }
}

impl HostType for TimeModule {
    module_basics!("time", functions);

    fn attr<'a>(&self, cx: Context<'a>, _: Host<'a>, name: &str) -> Result<Option<Value<'a>>> {
        CONSTANTS.iter().find(|(known, _)| *known == name).map(|&(_, duration)| cx.alloc(duration)).transpose()
    }

    fn attr_names(&self) -> Vec<&str> {
        CONSTANTS.map(|(name, _)| name).into()
    }
}

documented_methods! { fn functions() for "time";
    /// `time.now()`
    /// The present time, in the local zone. It fails in a host that has supplied no clock.
    fn now(cx, module: &TimeModule) {
        let clock = module.clock.as_ref().ok_or_else(|| Error::new("the host has supplied no clock"))?;
        let nanos = match clock().duration_since(SystemTime::UNIX_EPOCH) {
            Ok(after) => after.as_nanos() as i128,
            Err(before) => -(before.duration().as_nanos() as i128),
        };
        Time::new(nanos, module.local().zone(), module.local())
    }

    /// `time.time(*, year = 0, month = 0, day = 0, hour = 0, minute = 0, second = 0, nanosecond = 0, location = "UTC")`
    /// The time that a clock in `location` shows so. A part that is out of range carries over: October 32 is
    /// November 1, and day 0 is the last of the month before.
    fn time(
        cx, module: &TimeModule, *positional, year: i32 = 0, month: i32 = 0, day: i64 = 0, hour: i64 = 0,
        minute: i64 = 0, second: i64 = 0, nanosecond: i64 = 0, location: &str = ""
    ) {
        if !positional.is_empty() {
            return Err(Error::new("unexpected positional arguments").with_help("name each, as in `year = 2024`"));
        }
        let fields = Fields { year: year.into(), month: month.into(), day, hour, minute, second, nanosecond };
        Time::on_clock(fields.as_utc_nanos(), module.local().find(location)?, module.local())
    }

    /// `time.from_timestamp(sec, nsec = 0)`
    /// The time that many seconds and nanoseconds after the start of 1970 in UTC, in the local zone.
    fn from_timestamp(cx, module: &TimeModule, sec: i64, nsec: i64 = 0) {
        Time::new(i128::from(sec) * NANOS_PER_SECOND + i128::from(nsec), module.local().zone(), module.local())
    }

    /// `time.parse_time(x, format = "2006-01-02T15:04:05Z07:00", location = "UTC")`
    /// Reads the string `x` by the layout `format`, which by default is RFC 3339. `location` is for text with no zone.
    fn parse_time(cx, module: &TimeModule, x: &str, format: &str = RFC_3339, location: &str = "") {
        parse::parse(cx, x, format, module.local().find(location)?, module.local())
    }

    /// `time.parse_duration(d)`
    /// Reads a string such as `"1h30m"` or `"-1.5s"`. The units are `ns`, `us` or `µs`, `ms`, `s`, `m` and `h`.
    fn parse_duration(cx, _module: Ignored, d: Value) {
        d.downcast().map_or_else(|| Duration::parse(cx, d.unpack(cx)?), |&duration| Ok(duration))
    }

    /// `time.is_valid_timezone(location)`
    /// Whether a string names a zone.
    fn is_valid_timezone(cx, module: &TimeModule, location: &str) {
        Ok(module.local().find(location).is_ok())
    }
}
