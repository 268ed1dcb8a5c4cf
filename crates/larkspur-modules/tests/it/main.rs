//! Tests of the modules. `.ci/agreement` also compares them with CPython and libyaml on random cases.

mod cases;
mod hosting;
mod limits;
mod manual;

use larkspur::{Error, Globals, Limits, Module, Program, Result, Thread, Value, native};
use larkspur_modules::{Base64Module, ReModule, TimeModule, YamlModule};

/// The modules, with `eq(got, wanted)` and `fails(function, text)`.
fn globals() -> Globals {
    let eq = native!(fn eq(cx, got: Value, wanted: Value) {
        let (got, wanted) = (cx.repr(got)?, cx.repr(wanted)?);
        if got.as_bytes() == wanted.as_bytes() { Ok(()) } else { Err(Error::new(format!("got {got}, want {wanted}"))) }
    });
    let fails = native!(fn fails(cx, function: Value, text: &str) {
        match cx.call(function, &[]) {
            Err(error) if error.message().contains(text) => Ok(()),
            other => Err(Error::new(format!("got {:?}, want an error with {text:?}", other.map(Value::type_name)))),
        }
    });
    let builder = Globals::typed().builder().functions([eq, fails]).value("base64", Base64Module);
    builder.value("re", ReModule).value("time", TimeModule::new()).value("yaml", YamlModule).build().unwrap()
}

fn run(script: &str, limits: Limits) -> Result<Module> {
    Thread::new().set_limits(limits).run(&Program::compile("test.star", script, &globals())?)
}
