//! Source to tokens to a syntax tree with resolved names.

#![forbid(unsafe_code)]
