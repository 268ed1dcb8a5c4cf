//! What each instruction does. The [`table`](super::table) says which of these functions each one has.
//!
//! A function that returns an `Option` is a quick handler, and one that returns a `Result` is a general one:
//! [`machine`](super::machine) has the rules for both. All are inlined into the table's wrappers.

pub(super) mod calls;
pub(super) mod collections;
pub(super) mod loops;
pub(super) mod methods;
pub(super) mod operators;
pub(super) mod probes;
pub(super) mod types;
pub(super) mod variables;

/// The error for what the compiler has promised cannot happen, and the verifier cannot check.
#[cold]
fn malformed() -> crate::base::Error {
    crate::base::Error::new("internal error: an instruction has an operand of the wrong type")
}
