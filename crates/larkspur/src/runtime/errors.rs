//! The errors that name a value's type.

use std::fmt::Display;

use super::Value;
use crate::base::Error;

impl Error {
    /// `got string, want int`
    #[cold]
    pub fn wrong_type(got: Value<'_>, want: impl Display) -> Self {
        Self::new(format!("got {}, want {want}", got.type_name()))
    }

    #[cold]
    pub(crate) fn out_of_range(index: impl Display, sequence: Value<'_>, len: usize) -> Self {
        Self::new(format!("index {index} is out of range for a {} of length {len}", sequence.type_name()))
    }

    #[cold]
    pub(crate) fn unsupported(lhs: Value<'_>, symbol: &str, rhs: Value<'_>) -> Self {
        Self::new(format!("unsupported operation: {} {symbol} {}", lhs.type_name(), rhs.type_name()))
    }

    #[cold]
    pub(crate) fn not_callable(callee: Value<'_>) -> Self {
        Self::new(format!("{} is not callable", callee.type_name()))
    }
}
