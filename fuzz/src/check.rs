//! Checks that are written in Starlark, for parsers that a script reaches through a function.

use larkspur::{Error, ErrorKind, Frozen, Globals, Limits, Program, Result, Str, Thread, Value, functions};
use larkspur_modules::{Base64Module, ReModule, TimeModule, YamlModule};

/// Separates the fields of an input, such as a pattern and its subject. `seed.py` has it too.
const SEPARATOR: u8 = 0x1f;

/// The first `N - 1` fields of an input, and the rest of it. Those that are missing are empty.
pub fn fields<const N: usize>(input: &[u8]) -> [&[u8]; N] {
    let mut fields = input.splitn(N, |&byte| byte == SEPARATOR);
    std::array::from_fn(|_| fields.next().unwrap_or_default())
}

/// Limits that end an input's work in a few milliseconds.
pub fn limits() -> Limits {
    Limits { max_steps: Some(100_000), max_memory: Some(64 << 20), max_call_depth: 200, ..Limits::default() }
}

/// Panics unless `error` is an orderly refusal that can be shown.
pub fn refusal(error: &Error) {
    let is_orderly = error.kind() != ErrorKind::Panic && !error.message().starts_with("internal error");
    assert!(is_orderly && !error.report(false).is_empty(), "{error:?}");
}

/// The function `check` of a file in `checks/`. It may use `attempt(f, *args, **kwargs)`, which gives a tuple of the
/// result or an empty one if the call is refused, and `same(a, b)`. Any other error but a limit's is a finding.
pub struct Check(Frozen);

impl Check {
    /// A check that may use the standard library and the modules.
    pub fn new(text: &str) -> Self {
        let helpers = functions! {
            fn attempt(cx, function: Value, /, *args, **kwargs) {
                match cx.call_with(function, args, kwargs.to_dict(cx)?) {
                    Ok(result) => cx.alloc((result,)),
                    Err(error) if error.kind().is_limit() => Err(error),
                    Err(error) => {
                        refusal(&error);
                        Ok(larkspur::Tuple::new(cx, &[])?.into())
                    }
                }
            }
            fn same(cx, got: Value, wanted: Value) {
                let (got, wanted) = (cx.repr(got)?, cx.repr(wanted)?);
                if got == wanted { Ok(()) } else { Err(Error::new(format!("got {got}, want {wanted}"))) }
            }
        };
        let builder = Globals::extended().builder().functions(helpers).value("base64", Base64Module);
        let globals = builder.value("re", ReModule).value("time", TimeModule::new()).value("yaml", YamlModule).build();
        let program = Program::compile("check.star", text, &globals.unwrap()).unwrap();
        Check(Thread::new().run(&program).unwrap().require("check").unwrap())
    }

    /// Calls the check with `fields` as strings.
    pub fn run(&self, fields: &[&[u8]]) {
        let outcome = Thread::new().set_limits(limits()).scope(|cx| {
            let args: Result<Vec<Value>> = fields.iter().map(|field| Ok(Str::new(cx, field)?.into())).collect();
            cx.call(self.0.get(cx), &args?).map(drop)
        });
        if let Err(error) = outcome {
            assert!(error.kind().is_limit(), "{error:?}");
        }
    }
}
