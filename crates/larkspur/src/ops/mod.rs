//! What the language's operators mean, for every type. The interpreter tries `fast` first.

pub(crate) mod arithmetic;
pub(crate) mod attr;
pub(crate) mod compare;
pub(crate) mod fast;
mod hash;
pub(crate) mod index;
pub(crate) mod int;
pub(crate) mod iterate;
pub(crate) mod limbs;
pub(crate) mod sets;
