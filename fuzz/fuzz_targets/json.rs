//! Any bytes decode or are refused, and what decodes survives encoding and indenting.

#![no_main]

use std::sync::LazyLock;

use larkspur::{ErrorKind, Frozen, Globals, Program, Str, Thread};

const CHECK: &str = r#"
def check(text):
    value = json.decode(text, default = check)
    if value == check:
        return
    if json.decode(json.indent(text, indent = "")) != value:
        fail("indenting changed the value")
    # A number that is too large decodes as an infinity, which has no encoding.
    if "inf" not in repr(value) and json.decode(json.encode(value)) != value:
        fail("encoding changed the value")
"#;

static FUNCTION: LazyLock<Frozen> = LazyLock::new(|| {
    let program = Program::compile("check.star", CHECK, &Globals::extended()).unwrap();
    Thread::new().run(&program).unwrap().require("check").unwrap()
});

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let result = Thread::new().scope(|cx| cx.call(FUNCTION.get(cx), &[Str::new(cx, text)?.into()]).map(drop));
    if let Err(error) = result {
        assert_eq!(error.kind(), ErrorKind::DepthLimit, "{error:?}");
    }
});
