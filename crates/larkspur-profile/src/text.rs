//! Text for people: quantities as they read them, and a profile's strings made safe to show.

/// A line of somebody else's text, with nothing in it that a terminal or a browser would act on.
pub fn printable(text: &str) -> String {
    text.replace('\t', "    ").replace(changes_display, "\u{fffd}")
}

/// Whether a character changes how the text around it is shown: a control character, a separator of lines
/// or paragraphs, or one of Unicode's controls of writing direction, which can reorder a whole line.
pub(crate) fn changes_display(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// A value in the largest unit that keeps it at 1 or more, such as `1.25s` or `3.50MiB`.
pub fn format_value(value: i64, unit: &str) -> String {
    match scales(unit).into_iter().find(|(scale, _)| (value as f64).abs() >= *scale) {
        Some((1.0, suffix)) => format!("{value}{suffix}"),
        Some((scale, suffix)) => format!("{:.2}{suffix}", value as f64 / scale),
        None => value.to_string(),
    }
}

/// The units in which a quantity of `unit` is shown, largest first, each with its size in that unit.
pub(crate) fn scales(unit: &str) -> Vec<(f64, &'static str)> {
    const TIMES: [(f64, &str); 4] = [(1e9, "s"), (1e6, "ms"), (1e3, "µs"), (1.0, "ns")];
    const SIZES: [(f64, &str); 4] = [(1_073_741_824.0, "GiB"), (1_048_576.0, "MiB"), (1024.0, "KiB"), (1.0, "B")];
    let (all, size) = match unit {
        "nanoseconds" => (TIMES, 1.0),
        "microseconds" => (TIMES, 1e3),
        "milliseconds" => (TIMES, 1e6),
        "seconds" => (TIMES, 1e9),
        "bytes" => (SIZES, 1.0),
        _ => return Vec::new(),
    };
    all.into_iter().filter(|&(scale, _)| scale >= size).map(|(scale, suffix)| (scale / size, suffix)).collect()
}

/// A difference in a readable unit, with a plus sign for growth, such as `+1.25s`.
pub(crate) fn format_change(change: i64, unit: &str) -> String {
    format!("{}{}", if change > 0 { "+" } else { "" }, format_value(change, unit))
}

/// `part` as a percentage of `whole`.
pub(crate) fn percent(part: i64, whole: i64) -> f64 {
    if whole == 0 { 0.0 } else { 100.0 * part as f64 / whole as f64 }
}

/// How much larger `now` is than `base`, such as `+12.5%`.
pub(crate) fn format_growth(now: i64, base: i64) -> String {
    match base {
        0 if now != 0 => "new".to_owned(),
        _ => format!("{:+.1}%", percent(now - base, base)),
    }
}
