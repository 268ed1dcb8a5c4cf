//! The embedding API, used as a host uses it.

mod budgets;
mod conversions;
mod dead_registers;
mod debug;
mod defining;
mod destructors;
mod documenting;
mod errors;
mod forgetting;
mod heaps;
mod host_types;
mod introspection;
mod lending;
mod limits;
mod loading;
mod natives;
mod os_threads;
mod panics;
mod recursion;
mod runaways;
mod serde;
mod sessions;
mod sources;
mod stopped;
mod types;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use larkspur::{Error, Globals, HostType, Module, NativeFunction, Program, Result, Thread};

fn globals(functions: impl IntoIterator<Item = NativeFunction>) -> Globals {
    Globals::extended().builder().functions(functions).build().unwrap()
}

fn compile(script: &str, globals: &Globals) -> Program {
    Program::compile("test.star", script, globals).unwrap()
}

fn run(script: &str, globals: &Globals) -> Result<Module> {
    Thread::new().run(&compile(script, globals))
}

fn module(script: &str) -> Module {
    run(script, &Globals::extended()).unwrap()
}

/// The `repr` of the global `result`.
fn result(module: &Module) -> String {
    let result = module.require("result").unwrap();
    Thread::new().scope(|cx| cx.repr(result.get(cx)).unwrap().to_string())
}

/// The `repr` of an expression or the message of its error, which collecting often must not change.
fn show(setup: &str, expression: &str, globals: &Globals) -> String {
    let program = compile(&format!("{setup}\nresult = {expression}"), globals);
    let [plain, stressed] = [false, true].map(|stress| {
        let outcome = Thread::new().set_collector_stress(stress).run(&program);
        outcome.as_ref().map_or_else(|error: &Error| error.message().to_owned(), result)
    });
    assert_eq!(plain, stressed, "{expression}");
    plain
}

/// A host value that counts how many of its kind are alive.
struct Counted(Arc<AtomicUsize>);

impl HostType for Counted {
    fn type_name(&self) -> &str {
        "counted"
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::SeqCst);
    }
}

/// Globals with `counted()`, and a way to ask how many of its results are alive.
fn counting() -> (Globals, impl Fn() -> usize) {
    let alive = Arc::<AtomicUsize>::default();
    let shared = alive.clone();
    let counted = larkspur::native!(fn counted(cx) {
        shared.fetch_add(1, Ordering::SeqCst);
        Ok(Counted(shared.clone()))
    });
    (globals([counted]), move || alive.load(Ordering::SeqCst))
}
