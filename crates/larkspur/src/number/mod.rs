//! Arithmetic on numbers of any size.
//!
//! An operation on integers is done at the first width that holds it: in [`machine`] integers, on a few
//! [`limbs`], or by the `dashu` library in [`int`].

pub(crate) mod int;
pub(crate) mod limbs;
pub(crate) mod machine;
