//! What types mean: which values stand for one, and which values have one.

pub(crate) mod bazel;
pub(crate) mod check;
pub(crate) mod evaluate;
