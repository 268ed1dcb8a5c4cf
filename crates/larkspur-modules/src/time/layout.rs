//! Divides a layout into the parts of a time and the text between them.

pub(super) const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
pub(super) const WEEKDAYS: [&str; 7] = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];

/// One part of a time, and how it is written.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Part {
    Year,
    YearOfCentury,
    MonthName {
        short: bool,
    },
    Weekday {
        short: bool,
    },
    Month(Padding),
    Day(Padding),
    DayOfYear(Padding),
    Hour,
    HourOfHalfDay(Padding),
    Minute(Padding),
    Second(Padding),
    /// The words for before and after noon.
    HalfDay([&'static str; 2]),
    Fraction {
        separator: u8,
        digits: usize,
        trimmed: bool,
    },
    Abbreviation,
    /// The distance from UTC, as one to three of hours, minutes and seconds.
    Offset {
        units: usize,
        colons: bool,
        z_for_utc: bool,
    },
}

/// What a number is filled up to its width with.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Padding {
    None,
    Spaces,
    Zeros,
}

/// The text before the first part of `layout`, that part if there is one, and what follows it.
pub(super) fn split_first(layout: &[u8]) -> (&[u8], Option<Part>, &[u8]) {
    let mut start = 0;
    while start < layout.len() {
        if let Some((part, len)) = part_at(&layout[start..]) {
            return (&layout[..start], Some(part), &layout[start + len..]);
        }
        start += 1;
    }
    (layout, None, &[])
}

/// The part that `text` starts with, and its length.
fn part_at(text: &[u8]) -> Option<(Part, usize)> {
    // `Janet` and `Month` are only words.
    let ends_word = |len: usize| !text.get(len).is_some_and(u8::is_ascii_lowercase);
    Some(match text {
        [b'J', ..] if text.starts_with(b"January") => (Part::MonthName { short: false }, 7),
        [b'J', b'a', b'n', ..] if ends_word(3) => (Part::MonthName { short: true }, 3),
        [b'M', ..] if text.starts_with(b"Monday") => (Part::Weekday { short: false }, 6),
        [b'M', b'o', b'n', ..] if ends_word(3) => (Part::Weekday { short: true }, 3),
        [b'M', b'S', b'T', ..] => (Part::Abbreviation, 3),
        [b'2', b'0', b'0', b'6', ..] => (Part::Year, 4),
        [b'0', b'6', ..] => (Part::YearOfCentury, 2),
        [b'1', b'5', ..] => (Part::Hour, 2),
        [b'0', b'0', b'2', ..] => (Part::DayOfYear(Padding::Zeros), 3),
        [b'_', b'_', b'2', ..] => (Part::DayOfYear(Padding::Spaces), 3),
        [b'_', b'2', ..] if !text.starts_with(b"_2006") => (Part::Day(Padding::Spaces), 2),
        [b'0', digit @ b'1'..=b'5', ..] => (numbered(*digit, Padding::Zeros), 2),
        [digit @ b'1'..=b'5', ..] => (numbered(*digit, Padding::None), 1),
        [b'P', b'M', ..] => (Part::HalfDay(["AM", "PM"]), 2),
        [b'p', b'm', ..] => (Part::HalfDay(["am", "pm"]), 2),
        [sign @ (b'-' | b'Z'), b'0', b'7', rest @ ..] => {
            let forms = [("0000", 3), (":00:00", 3), ("00", 2), (":00", 2), ("", 1)];
            let (form, units) = forms.into_iter().find(|(form, _)| rest.starts_with(form.as_bytes()))?;
            (Part::Offset { units, colons: form.starts_with(':'), z_for_utc: *sign == b'Z' }, 3 + form.len())
        }
        [separator @ (b'.' | b','), digit @ (b'0' | b'9'), ..] => {
            let digits = text[1..].iter().take_while(|&other| other == digit).count();
            if text.get(1 + digits).is_some_and(u8::is_ascii_digit) {
                return None;
            }
            (Part::Fraction { separator: *separator, digits, trimmed: *digit == b'9' }, 1 + digits)
        }
        _ => return None,
    })
}

/// The part that is `digit` in January 2 at 3:04:05.
fn numbered(digit: u8, padding: Padding) -> Part {
    [Part::Month, Part::Day, Part::HourOfHalfDay, Part::Minute, Part::Second][usize::from(digit - b'1')](padding)
}
