//! Rust functions with typed parameters, and conversions between Rust values and Starlark ones.

mod convert;
mod host_values;
mod macros;
mod signature;

pub use self::convert::{FromValue, Ignored, IntoArgs, IntoValue};
pub use self::host_values::{Instance, Namespace};
pub use self::signature::{Bound, Kwargs, Signature};
