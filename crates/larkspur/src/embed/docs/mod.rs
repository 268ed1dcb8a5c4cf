//! What functions and modules say of themselves, and pages that are made of that.

mod description;
mod docstring;
mod reference;

pub use self::description::{Description, Parameter, ParameterKind};
pub(super) use self::docstring::tidy;
pub use self::reference::Reference;
