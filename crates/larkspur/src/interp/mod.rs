//! The interpreter.
//!
//! [`link`] gives each instruction a *handler*. [`handlers`] has what each instruction does, in safe code.
//! [`machine`] goes from one instruction to the next, [`call`] goes into functions and out of them, and
//! [`bind`] matches arguments to parameters. [`specialise`] rewrites a hot function for its frozen globals.

pub(crate) mod bind;
#[allow(unsafe_code)]
mod call;
mod handlers;
#[allow(unsafe_code)]
mod link;
#[allow(unsafe_code)]
mod machine;
mod specialise;

pub(crate) use self::link::Linked;
