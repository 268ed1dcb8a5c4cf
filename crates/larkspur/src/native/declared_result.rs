//! What [`native!`](crate::native!) does with a declared result, such as `-> anyhow::Result<String>`.

use std::ops::Deref;

use super::convert::IntoValue;
use crate::base::Error;

type AnyError = dyn std::error::Error + Send + Sync;

/// A `Result` with any type of error.
pub trait DeclaredResult<'a> {
    /// The annotation of its value.
    fn annotation() -> String;
}

impl<'a, T: IntoValue<'a>, E> DeclaredResult<'a> for Result<T, E> {
    fn annotation() -> String {
        T::annotation()
    }
}

/// The error of a declared result. Rust takes the `convert` below if it applies, and else that of [`OtherError`].
#[derive(Debug)]
pub struct DeclaredError<E>(pub E);

impl<E: Deref<Target = AnyError> + Send + Sync + 'static> DeclaredError<E> {
    /// Keeps the pointer as it is. Making a `Box` of an `anyhow::Error` would hide the type of what it holds.
    #[cold]
    pub fn convert(self) -> Error {
        Error::boxed(self.0)
    }
}

/// An error that is not behind a pointer.
pub trait OtherError {
    /// Boxes it.
    fn convert(self) -> Error;
}

impl<E: Into<Box<AnyError>>> OtherError for DeclaredError<E> {
    #[cold]
    fn convert(self) -> Error {
        Error::boxed(self.0.into())
    }
}
