//! Turning values into text.

mod bazel;
mod buffer;
mod draft;
mod filled;
mod formatted;
mod number;
mod repr;
mod show;
mod spec;
pub(crate) mod unicode;

pub(crate) use self::buffer::Text;
pub(crate) use self::draft::{Draft, SHORT_TEMPLATE};
pub(crate) use self::filled::Filled;
pub(crate) use self::repr::{Path, brief};
pub(crate) use self::show::join;
pub(crate) use self::spec::Spec;
