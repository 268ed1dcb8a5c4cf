//! What a scalar without quotes means.

use larkspur::{Context, Globals, Result, Value};

/// The type that the core schema gives a plain scalar.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Plain<'t> {
    Null,
    Bool(bool),
    Int { digits: &'t str, radix: u32 },
    Float(f64),
    String,
}

impl<'t> Plain<'t> {
    pub(super) fn of(text: &'t str) -> Self {
        match text {
            "" | "~" | "null" | "Null" | "NULL" => Plain::Null,
            "true" | "True" | "TRUE" => Plain::Bool(true),
            "false" | "False" | "FALSE" => Plain::Bool(false),
            _ if matches!(text.as_bytes()[0], b'0'..=b'9' | b'-' | b'+' | b'.') => Self::number(text),
            _ => Plain::String,
        }
    }

    fn number(text: &'t str) -> Self {
        let is_int = |digits: &str, radix| !digits.is_empty() && digits.chars().all(|digit| digit.is_digit(radix));
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        match (text.split_at_checked(2), unsigned) {
            _ if is_int(unsigned, 10) => Plain::Int { digits: text, radix: 10 },
            (Some(("0o", digits)), _) if is_int(digits, 8) => Plain::Int { digits, radix: 8 },
            (Some(("0x", digits)), _) if is_int(digits, 16) => Plain::Int { digits, radix: 16 },
            (_, ".inf" | ".Inf" | ".INF") if text.starts_with('-') => Plain::Float(f64::NEG_INFINITY),
            (_, ".inf" | ".Inf" | ".INF") => Plain::Float(f64::INFINITY),
            _ if matches!(text, ".nan" | ".NaN" | ".NAN") => Plain::Float(f64::NAN),
            // Apart from its words for infinity and NaN, Rust's grammar of floats is the schema's.
            _ if unsigned.starts_with(char::is_alphabetic) => Plain::String,
            _ => text.parse().map_or(Plain::String, Plain::Float),
        }
    }

    /// The value of `text`, which has this type.
    pub(super) fn alloc<'a>(self, cx: Context<'a>, text: &str) -> Result<Value<'a>> {
        match self {
            Plain::Null => Ok(Value::NONE),
            Plain::Bool(value) => Ok(value.into()),
            Plain::Int { digits, radix } => match i64::from_str_radix(digits, radix) {
                Ok(value) => cx.alloc(value),
                Err(_) => {
                    let int = Globals::standard().get("int").expect("`int` is a standard function");
                    cx.call(int.get(cx), &[cx.alloc(digits)?, cx.alloc(radix)?])
                }
            },
            Plain::Float(value) => cx.alloc(value),
            Plain::String => cx.alloc(text),
        }
    }
}

/// Whether a reader of YAML 1.1 or 1.2 might take this plain scalar for anything but a string.
pub(super) fn is_ambiguous(text: &str) -> bool {
    const WORDS: [&str; 15] =
        ["y", "n", "yes", "no", "on", "off", "true", "false", "null", "~", "=", "<<", ".inf", ".nan", "."];
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    if text.len() <= 5 && WORDS.iter().any(|word| unsigned.eq_ignore_ascii_case(word)) {
        return true;
    }
    // YAML 1.1 has numbers with `_`, in base 2 and in base 60, and dates and times. Readers differ over the details,
    // so this takes in whatever is spelt with the characters of one of those.
    let has_only = |text: &str, others: &str| text.chars().all(|it| it.is_ascii_digit() || others.contains(it));
    match unsigned.as_bytes() {
        [b'0', b'x' | b'X' | b'o' | b'O' | b'b' | b'B', ..] => has_only(&unsigned[2..], "_abcdefABCDEF"),
        [b'0'..=b'9', b'0'..=b'9', b'0'..=b'9', b'0'..=b'9', b'-', ..] => has_only(unsigned, "-+:.tTZ \t"),
        [b'0'..=b'9' | b'.' | b'_', ..] => has_only(unsigned, "_:.,eE+-"),
        _ => false,
    }
}
