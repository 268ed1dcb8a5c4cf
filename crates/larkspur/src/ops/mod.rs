//! What the language's operators mean, for every type.
//!
//! A function whose name starts with `quick_` is the common case of the one beside it. It needs no
//! context, cannot fail, and gives `None` for whatever it leaves to the general one.

pub(crate) mod arithmetic;
pub(crate) mod attr;
pub(crate) mod compare;
mod hash;
pub(crate) mod index;
pub(crate) mod iterate;
pub(crate) mod keyed;
pub(crate) mod membership;
pub(crate) mod percent;
pub(crate) mod sets;
pub(crate) mod types;
