//! Rust functions with typed parameters, and conversions between Rust values and Starlark ones.

mod collections;
mod convert;
#[doc(hidden)]
pub mod declared_result;
mod either;
mod host_values;
mod macros;
mod signature;

pub use self::collections::IntoArgs;
pub(crate) use self::convert::ANY;
pub use self::convert::{FromValue, Ignored, IntoValue};
pub use self::either::Either;
pub use self::host_values::{Instance, Namespace};
pub use self::signature::{Bound, Kwargs, Signature};
