//! An error on its way out of a conversion, which gathers the path to where it arose.
//!
//! The `serde_path_to_error` crate is not used, because it copies every key of a conversion that succeeds, and
//! wraps each visitor. Here a path costs nothing until there is an error.

use std::fmt::{self, Display, Write as _};

use serde_core::de::{Expected, Unexpected};

use crate::base::Error;
use crate::runtime::{Context, Str, Value};
use crate::text::brief;

/// How many steps of a path an error shows.
const SHOWN_STEPS: usize = 20;
/// A longer key is shown as a subscript, which is cut short.
const MAX_FIELD_LEN: usize = 100;

#[derive(Debug)]
pub(super) struct Failure {
    error: Error,
    /// Innermost first.
    path: Vec<Step>,
}

#[derive(Debug)]
pub(super) enum Step {
    Field(String),
    Subscript(String),
}

impl Step {
    pub(super) fn field(name: &str) -> Self {
        Step::Field(name.to_owned())
    }

    pub(super) fn index(index: usize) -> Self {
        Step::Subscript(index.to_string())
    }

    pub(super) fn key<'a>(cx: Context<'a>, key: Value<'a>) -> Self {
        let is_name = |name: &&str| {
            (1..=MAX_FIELD_LEN).contains(&name.len())
                && !name.starts_with(|it: char| it.is_numeric())
                && name.chars().all(|it| it.is_alphanumeric() || it == '_')
        };
        key.as_string()
            .and_then(Str::to_str)
            .filter(is_name)
            .map_or_else(|| Step::Subscript(brief(cx, key)), Step::field)
    }
}

impl Failure {
    #[cold]
    pub(super) fn within(mut self, step: Step) -> Self {
        self.path.push(step);
        self
    }

    #[cold]
    pub(super) fn in_key(self, key: String) -> Self {
        Error::from(self).context(format_args!("key {key}")).into()
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Failure { error, path: Vec::new() }
    }
}

impl From<Failure> for Error {
    fn from(Failure { error, path }: Failure) -> Self {
        let mut shown = String::new();
        for step in path.iter().rev().take(SHOWN_STEPS) {
            _ = match step {
                Step::Field(name) if shown.is_empty() => shown.write_str(name),
                Step::Field(name) => write!(shown, ".{name}"),
                Step::Subscript(key) => write!(shown, "[{key}]"),
            };
        }
        match path.len() {
            0 => error,
            1..=SHOWN_STEPS => error.context(shown),
            _ => error.context(shown + "..."),
        }
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.error.fmt(f)
    }
}

impl std::error::Error for Failure {}

impl serde_core::ser::Error for Failure {
    fn custom<T: Display>(message: T) -> Self {
        Error::new(message.to_string()).into()
    }
}

/// Serde's errors, worded like the VM's own.
impl serde_core::de::Error for Failure {
    fn custom<T: Display>(message: T) -> Self {
        serde_core::ser::Error::custom(message)
    }

    fn invalid_type(got: Unexpected<'_>, want: &dyn Expected) -> Self {
        let got: &dyn Display = match got {
            Unexpected::Bool(_) => &"bool",
            Unexpected::Signed(_) | Unexpected::Unsigned(_) => &"int",
            Unexpected::Float(_) => &"float",
            Unexpected::Str(_) | Unexpected::Char(_) => &"string",
            Unexpected::Bytes(_) => &"bytes",
            Unexpected::Unit => &"NoneType",
            Unexpected::Seq => &"list",
            Unexpected::Map => &"dict",
            _ => &got,
        };
        Self::custom(format_args!("got {got}, want {want}"))
    }

    fn invalid_value(got: Unexpected<'_>, want: &dyn Expected) -> Self {
        Self::custom(format_args!("got {got}, want {want}"))
    }

    fn invalid_length(len: usize, want: &dyn Expected) -> Self {
        Self::custom(format_args!("got {len} element{}, want {want}", if len == 1 { "" } else { "s" }))
    }

    fn unknown_variant(name: &str, known: &'static [&'static str]) -> Self {
        let error = Error::new(format!("got {name:?}, want one of {}", known.join(", ")));
        error.with_suggestion(name, known.iter().copied()).into()
    }

    fn unknown_field(name: &str, known: &'static [&'static str]) -> Self {
        Error::new("unexpected field").with_suggestion(name, known.iter().copied()).into()
    }

    fn missing_field(name: &'static str) -> Self {
        Self::custom(format_args!("missing field {name}"))
    }
}
