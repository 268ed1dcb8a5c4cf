//! What loading produces, as plain data. Nothing here reads a file or runs Starlark.

pub(crate) mod class;
pub(crate) mod label;
pub(crate) mod native;
pub(crate) mod package;
pub(crate) mod record;
pub(crate) mod schema;
pub(crate) mod target;
pub(crate) mod value;
mod version;
pub(crate) mod visibility;

pub use self::class::RuleClass;
pub use self::label::{Label, LabelRef};
pub use self::package::{BzlFile, Dependency, File, FileKind, Glob, Package, PackageDefaults, PackageGroup};
pub use self::schema::{Attribute, DefaultSource};
pub use self::target::Target;
pub use self::value::{AttributeType, AttributeValue};
pub use self::version::Version;
pub use self::visibility::PackageSpec;
