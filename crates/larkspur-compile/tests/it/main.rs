//! Tests of code generation and the verifier. `UPDATE_EXPECT=1 cargo test` rewrites the snapshots.

mod listings;
mod sizes;
mod supervised;
mod verifier;

use larkspur_compile::{Environment, Intrinsic, Options, Predeclared, compile, disassemble};
use larkspur_syntax::{Bump, Source};

struct Builtins;

const FUNCTIONS: [&str; 10] = ["len", "type", "min", "max", "range", "print", "zip", "int", "list", "tuple"];

impl Environment for Builtins {
    fn lookup(&self, name: &str) -> Option<Predeclared> {
        Some(match name {
            "None" => Predeclared::None,
            "True" | "False" => Predeclared::Bool(name == "True"),
            _ => Predeclared::Value {
                id: FUNCTIONS.iter().position(|&function| function == name)? as u32,
                intrinsic: Intrinsic::ALL.into_iter().find(|intrinsic| intrinsic.name() == name),
            },
        })
    }

    fn names(&self) -> Vec<&str> {
        FUNCTIONS.to_vec()
    }

    fn name(&self, id: u32) -> &str {
        FUNCTIONS[id as usize]
    }
}

fn listing(text: &str, options: &Options<'_>) -> String {
    let source = Source::new("test.star", text);
    disassemble(&compile(&source, &Bump::new(), &Builtins, options).unwrap(), &source, &Builtins)
}
