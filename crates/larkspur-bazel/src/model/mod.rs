//! What loading produces, as plain data. Nothing here reads a file or runs Starlark.

pub(crate) mod label;
pub(crate) mod package;
pub(crate) mod record;
pub(crate) mod schema;
pub(crate) mod value;
mod version;

pub use self::label::Label;
pub use self::package::{Package, RuleClass, Target};
pub use self::value::AttributeValue;
pub use self::version::Version;
