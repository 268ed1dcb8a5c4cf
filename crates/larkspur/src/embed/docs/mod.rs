//! What functions and modules say of themselves, and pages that are made of that.

mod description;
mod reference;

pub use self::description::{Description, Parameter, ParameterKind};
pub use self::reference::Reference;
