//! A program with types, records and enums runs or is refused. Its functions' descriptions agree with their code, and it
//! has a reference page.

#![no_main]

use larkspur::{Budget, Dialect, Globals, Module, ParameterKind, Program, Reference, Thread, Value};
use larkspur_fuzz::check::{limits, refusal};

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let outcome = Budget::new(limits()).enter(|| {
        let program = Program::compile_in(Dialect::BUCK, "fuzz.bzl", text, &Globals::buck())?;
        let module: Module = Thread::new().set_limits(limits()).set_print_handler(|_, _| Ok(())).run(&program)?;
        module.names().filter_map(|name| module.get(name)).for_each(|value| value.peek(check_description));
        Reference::new("fuzz.bzl").module(&module)
    });
    outcome.err().iter().for_each(refusal);
});

fn check_description(value: Value<'_>) {
    let Some(names) = value.parameter_names() else { return };
    let mut parameters = value.describe().expect("a function has a description").parameters;
    // The code has the starred parameters last.
    parameters.sort_by_key(|parameter| matches!(parameter.kind, ParameterKind::Args | ParameterKind::Kwargs));
    let described: Vec<_> = parameters.iter().map(|parameter| &parameter.name).collect();
    assert_eq!(described, Vec::from_iter(names.iter().map(|name| name.trim_start_matches('*'))));
}
