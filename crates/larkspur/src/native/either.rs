//! A parameter or result that has one of two types.

use super::convert::{FromValue, IntoValue, union};
use crate::base::{Error, ErrorKind, Result};
use crate::runtime::{Context, Value};

/// A value of one of two types. As a parameter it is `Left` if the argument converts to that, and nests for more types.
///
/// ```
/// use larkspur::{Either, native};
///
/// native!(fn count(cx, names: Either<&str, Vec<&str>>) {
///     Ok(match names {
///         Either::Left(_) => 1,
///         Either::Right(names) => names.len(),
///     })
/// });
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Either<L, R> {
    /// The first type.
    Left(L),
    /// The second type.
    Right(R),
}

impl<'a, L: FromValue<'a>, R: FromValue<'a>> FromValue<'a> for Either<L, R> {
    #[inline]
    fn from_value(cx: Context<'a>, value: Value<'a>) -> Result<Self> {
        let left = || L::from_value(cx, value).map(Either::Left);
        let left_error = match L::may_accept(value).then(left) {
            Some(Err(error)) if is_refusal(&error) => Some(error),
            Some(outcome) => return outcome,
            None => None,
        };
        R::from_value(cx, value)
            .map(Either::Right)
            .or_else(|right| left_error.map_or_else(left, Err).map_err(|left| explain(value, left, right)))
    }

    #[inline]
    fn may_accept(value: Value<'a>) -> bool {
        L::may_accept(value) || R::may_accept(value)
    }

    fn annotation() -> String {
        union(&L::annotation(), &R::annotation())
    }
}

impl<'a, L: IntoValue<'a>, R: IntoValue<'a>> IntoValue<'a> for Either<L, R> {
    #[inline]
    fn into_value(self, cx: Context<'a>) -> Result<Value<'a>> {
        match self {
            Either::Left(value) => value.into_value(cx),
            Either::Right(value) => value.into_value(cx),
        }
    }

    fn annotation() -> String {
        union(&L::annotation(), &R::annotation())
    }
}

/// Whether a conversion failed because of the value, and was not stopped by a limit or a panic.
fn is_refusal(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::Runtime | ErrorKind::Host)
}

/// The error for a value that suits neither type. If it is of one of them and has a fault inside, that is what helps.
#[cold]
fn explain(value: Value<'_>, left: Error, right: Error) -> Error {
    let mismatch = Error::wrong_type(value, "");
    match [&left, &right].map(|error| error.message().strip_prefix(mismatch.message())) {
        _ if !is_refusal(&right) => right,
        [Some(first), Some(second)] if first != second => Error::wrong_type(value, format_args!("{first} or {second}")),
        [Some(_), _] => right,
        [None, _] => left,
    }
}
