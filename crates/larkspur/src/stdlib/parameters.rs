//! Types for the parameters of built-ins.

use crate::base::{Error, Result};
use crate::native::FromValue;
use crate::ops::index;
use crate::runtime::{Context, Value};

/// A parameter's argument, or `None` if there is none, which differs from passing Starlark's `None`.
pub(super) struct Given<T>(pub(super) Option<T>);

impl<'a, T: FromValue<'a>> FromValue<'a> for Given<T> {
    #[inline(always)]
    fn from_value(cx: Context<'a>, value: Value<'a>) -> Result<Self> {
        value.unpack(cx).map(|value| Given(Some(value)))
    }

    fn annotation() -> String {
        T::annotation()
    }
}

/// An integer of any size, brought within 64 bits: a count, or an index that is clamped anyway.
#[derive(Clone, Copy)]
pub(super) struct Clamped(pub(super) i64);

impl<'a> FromValue<'a> for Clamped {
    #[inline]
    fn from_value(cx: Context<'a>, value: Value<'a>) -> Result<Self> {
        // In `buck` and before Bazel 9, `None` also means no limit.
        let takes_none = || cx.dialect().buck || cx.dialect().bazel_version.is_some_and(|it| it < 9);
        let unlimited = || (value.is_none() && takes_none()).then_some(-1);
        let n = index::clamped(value).or_else(unlimited).ok_or_else(|| Error::wrong_type(value, "int"))?;
        Ok(Clamped(n.clamp(i64::MIN.into(), i64::MAX.into()) as i64))
    }

    fn annotation() -> String {
        "int".into()
    }
}

impl Clamped {
    /// As the most times to do something, where a negative number means no limit.
    pub(super) fn limit(self) -> usize {
        usize::try_from(self.0).unwrap_or(usize::MAX)
    }
}
