//! What profilers and debuggers read.

#![allow(unsafe_code)]

pub(crate) mod graph;
pub mod hooks;
