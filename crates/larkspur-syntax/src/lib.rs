//! Source to tokens to a syntax tree with resolved names.

#![forbid(unsafe_code)]

mod diagnostic;
mod dialect;
mod operator;
mod source;

pub use bumpalo::Bump;

pub use crate::diagnostic::{Diagnostic, did_you_mean, render};
pub use crate::dialect::Dialect;
pub use crate::operator::{BinaryOp, CompareOp, UnaryOp};
pub use crate::source::{Pos, Source};
