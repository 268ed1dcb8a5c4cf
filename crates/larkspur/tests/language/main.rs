//! The language, as scripts see it. `cases.rs` says how the `.star` files are written.

mod binding;
mod cases;
mod depth;
mod generated;
mod generator;
mod host;
mod limits;
mod numbers;
mod reports;
mod sequences;
mod shortcuts;
mod strings;
mod tables;
mod transcript;

use larkspur::{Frozen, Module, Program, Thread};

/// Runs `text`, which has the names of [`host::globals`], and returns its module.
fn module(text: &str) -> Module {
    Thread::new().run(&Program::compile("test.star", text, &host::globals()).unwrap()).unwrap()
}

/// The function that `text` binds to `f`.
fn function(text: &str) -> Frozen {
    module(text).require("f").unwrap()
}
