//! A syntax tree to register bytecode.

#![forbid(unsafe_code)]
