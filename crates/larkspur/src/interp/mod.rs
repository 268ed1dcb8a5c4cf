//! The interpreter.
//!
//! [`link`] makes a compiled file ready to run, and [`table`] gives each instruction its *handlers*. [`handlers`] has
//! what each instruction does, in safe code. [`machine`] goes from one instruction to the next, and [`call`] goes into
//! functions and out of them. [`spread`] unpacks a call's `*` and `**`, and [`bind`] matches arguments to parameters.
//! [`specialise`] rewrites a hot function for its frozen globals. [`lookahead`] tells a built-in what its result is for.

pub(crate) mod bind;
#[allow(unsafe_code)]
mod call;
mod handlers;
#[allow(unsafe_code)]
mod link;
mod lookahead;
#[allow(unsafe_code)]
mod machine;
mod specialise;
mod spread;
#[allow(unsafe_code)]
mod table;

pub(crate) use self::link::Linked;
