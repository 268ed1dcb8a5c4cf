//! Quantities as people read them.

/// A value in the largest unit that keeps it at 1 or more, such as `1.25s` or `3.50MiB`.
pub fn format_value(value: i64, unit: &str) -> String {
    let scales: &[(f64, &str)] = match unit {
        "nanoseconds" => &[(1e9, "s"), (1e6, "ms"), (1e3, "µs"), (1.0, "ns")],
        "bytes" => &[(1_073_741_824.0, "GiB"), (1_048_576.0, "MiB"), (1024.0, "KiB"), (1.0, "B")],
        _ => &[],
    };
    match scales.iter().find(|(scale, _)| (value as f64).abs() >= *scale) {
        Some((1.0, suffix)) => format!("{value}{suffix}"),
        Some((scale, suffix)) => format!("{:.2}{suffix}", value as f64 / scale),
        None => value.to_string(),
    }
}

/// Like [`format_value`], with a plus sign for growth.
pub(super) fn format_change(change: i64, unit: &str) -> String {
    format!("{}{}", if change > 0 { "+" } else { "" }, format_value(change, unit))
}

/// `part` as a percentage of `whole`.
pub(super) fn percent(part: i64, whole: i64) -> f64 {
    if whole == 0 { 0.0 } else { 100.0 * part as f64 / whole as f64 }
}

/// How much larger `now` is than `base`, such as `+12.5%`.
pub(super) fn format_growth(now: i64, base: i64) -> String {
    match base {
        0 if now != 0 => "new".to_owned(),
        _ => format!("{:+.1}%", percent(now - base, base)),
    }
}
