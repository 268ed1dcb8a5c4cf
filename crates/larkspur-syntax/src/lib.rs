//! Source to tokens to a syntax tree with resolved names.
//!
//! [`parse`] reads a [`Source`] into an [`ast::Module`], whose nodes live in one arena and whose text is borrowed.
//! It stops at the first error. [`resolve`] then finds the variable that each name stands for, and reports every
//! other static error. Nothing here knows about values or bytecode. A host that limits time or memory gives
//! [`parse_supervised`] a [`Supervisor`], which the later passes obey too.
//!
//! ```
//! use larkspur_syntax::{Dialect, Source, check_syntax};
//!
//! let source = Source::new("example.star", "total = len([1, 2]))");
//! let error = check_syntax(&source, Dialect::DEFAULT).unwrap_err();
//! assert_eq!(error.message, "unmatched `)`");
//! assert_eq!(source.line_column(error.pos), (1, 20));
//! ```

#![forbid(unsafe_code)]

pub mod ast;
mod diagnostic;
mod dialect;
mod header;
mod lexer;
mod nesting;
mod operator;
mod parser;
mod paths;
mod resolver;
pub mod scope;
mod source;
mod suggest;
mod supervisor;
mod symbol;

pub use bumpalo::Bump;

pub use crate::diagnostic::{Diagnostic, render, token_span};
pub use crate::dialect::Dialect;
pub use crate::header::{Header, HeaderParameter};
pub use crate::nesting::{MAX_NESTING, with_stack};
pub use crate::operator::{BinaryOp, CompareOp, UnaryOp};
pub use crate::parser::{check_syntax, is_incomplete, parse, parse_supervised};
pub use crate::paths::{is_remote, path_name};
pub use crate::resolver::{MAX_ERRORS, Universe, resolve};
pub use crate::source::{MAX_SOURCE_BYTES, Pos, Source};
pub use crate::suggest::did_you_mean;
pub use crate::supervisor::{Pacer, Supervisor};
pub use crate::symbol::{Symbol, Symbols};
