//! Descriptions of functions, and reference pages.

use std::collections::{BTreeMap, BTreeSet};

use expect_test::expect;
use larkspur::{
    Budget, Dialect, Either, ErrorKind, Globals, HostType, Limits, Methods, NativeFunction, ParameterKind, Program,
    Reference, Result, Thread, Value, functions, methods, native,
};

use crate::{globals, module, run};

struct Label;

impl HostType for Label {
    fn type_name(&self) -> &str {
        "label"
    }

    fn doc(&self) -> Option<&str> {
        Some("Names a target.")
    }

    fn methods(&self) -> Option<&'static Methods> {
        Some(methods! { "label";
            /// Another target in the same package.
            fn sibling(cx, _this: &Label, name: &str) -> Result<Label> { Ok(Label) }
        })
    }
}

/// The signature and docstring of the global `f`.
#[track_caller]
fn describe(script: &str, globals: &Globals) -> (String, Option<String>) {
    let description = run(script, globals).unwrap().require("f").unwrap().peek(|f| f.describe()).unwrap();
    (description.to_string(), description.doc)
}

#[test]
fn a_starlark_function_is_described_as_it_was_written() {
    let globals = Globals::extended();
    for (script, signature, doc) in [
        ("def f(): pass", "f()", None),
        (
            "def f(a, b = 1, *rest, c, d = 2, **more): 'Does it.'",
            "f(a, b = 1, *rest, c, d = 2, **more)",
            Some("Does it."),
        ),
        (
            "def f(\n  a,  # first, (\n  *,\n  b = [\n    1,  # one\n    2\n  ],\n):\n  # note\n\n  ('A\\tB')\n  pass",
            "f(a, *, b = [1, 2])",
            Some("A\tB"),
        ),
        (
            "def f(a = lambda x, y = lambda: 0: {x: y}, b = 'x, y)'):\n\t'doc'; pass",
            "f(a = lambda x, y = lambda: 0: {x: y}, b = 'x, y)')",
            Some("doc"),
        ),
        (
            "def outer():\n    def f(n):\n        \"\"\"One.\r\n\r\n        Two:\r\n          three\r\n        \"\"\"\n    return f\nf = outer()",
            "f(n)",
            Some("One.\n\nTwo:\n  three"),
        ),
        ("def f(): 'not'.upper()", "f()", None),
        ("def f():\n  return 'not'", "f()", None),
        ("def f(): b'not'", "f()", None),
        ("def f(): ' '", "f()", None),
        ("f = [lambda a,\n  * b, c = (1,): 'not'][0]", "lambda(a, *b, c = (1,))", None),
    ] {
        assert_eq!(describe(script, &globals), (signature.to_owned(), doc.map(str::to_owned)), "{script}");
    }
    assert!(module("f = 1").require("f").unwrap().peek(|f| f.describe()).is_none());
}

#[test]
fn annotations_are_given_as_text() {
    let script = "def f(a: dict[str,\n  int] = {}, *b: tuple[int, ...], **c: dict) -> list[str] | None:\n  'Doc.'";
    let program = Program::compile_in(Dialect::BUCK, "a.bzl", script, &Globals::buck()).unwrap();
    let f = Thread::new().run(&program).unwrap().require("f").unwrap().peek(|f| f.describe()).unwrap();
    assert_eq!(f.to_string(), "f(a: dict[str, int] = {}, *b: tuple[int, ...], **c: dict) -> list[str] | None");
    let (b, doc) = (&f.parameters[1], f.doc.as_deref());
    assert_eq!(
        (&*b.name, b.kind, b.annotation.as_deref(), doc),
        ("b", ParameterKind::Args, Some("tuple[int, ...]"), Some("Doc."))
    );
}

#[test]
fn a_native_function_is_described_in_starlarks_terms() {
    let typed = functions! {
        /// One.
        ///
        ///     two
        fn a(cx, r#in: Value, /, n: u8 = 1_0, *rest: Vec<&str>, on: bool = true, **more: BTreeMap<&str, f32>) { Ok(()) }
        fn b(cx, *, x: Option<&Label> = None, y: Either<&str, Vec<&str>> = Either::Left("y")) -> Result<BTreeSet<char>> {
            Ok(BTreeSet::new())
        }
        fn c(cx, pairs: Vec<(i32, Value)> = Vec::new(), n: usize = usize::MAX, *args, **kwargs) { Ok(Label) }
    };
    let globals = globals(typed.into_iter().chain([NativeFunction::new("raw", |_, _| Ok(Value::NONE))]));
    for (function, signature, doc) in [
        (
            "a",
            "a(in, /, n: int = 10, *rest: tuple[str, ...], on: bool = True, **more: dict[str, float | int])",
            Some("One.\n\n    two"),
        ),
        ("b", r#"b(*, x: label | None = None, y: str | list[str] = "y") -> set[str]"#, None),
        ("c", "c(pairs: list[tuple[int, typing.Any]] = [], n: int = ..., *args, **kwargs)", None),
        ("c().sibling", "label.sibling(name: str) -> label", Some("Another target in the same package.")),
        ("raw", "raw(*args, **kwargs)", None),
    ] {
        assert_eq!(describe(&format!("f = {function}"), &globals), (signature.to_owned(), doc.map(str::to_owned)));
    }
}

#[test]
fn a_page_of_globals_has_what_the_host_added() {
    let rule = native!(
        /// Declares a target.
        fn rule(cx, name: &str) { Ok(name) }
    );
    let builder = Globals::extended().builder().function(rule).value("JOBS", 4).value("_private", 0);
    let globals = builder.value("MAIN", Label).value("OTHER", Label).build().unwrap();
    let page = Reference::new("The <host>").without(&Globals::extended()).globals(&globals).unwrap();
    expect![[r#"
        # The &lt;host>

        ## `JOBS`

        ```python
        JOBS = 4
        ```

        ## `MAIN`

        ```python
        MAIN = <label>
        ```

        Names a target.

        ### `MAIN.sibling`

        ```python
        def MAIN.sibling(name: str) -> label
        ```

        Another target in the same package.

        ## `OTHER`

        ```python
        OTHER = <label>
        ```

        Names a target.

        It has the methods of `MAIN`.

        ## `rule`

        ```python
        def rule(name: str)
        ```

        Declares a target.
    "#]]
    .assert_eq(&page.to_string());
    let methods = Reference::new("Labels").methods(Label.methods().unwrap()).unwrap().to_string();
    assert!(methods.contains("## `label.sibling`"), "{methods}");
    let everything = Reference::new("All").globals(&globals).unwrap().to_string();
    assert!(everything.contains("## `len`") && everything.contains("### `json.encode`"));
}

#[test]
fn a_page_of_a_module_keeps_its_shape_whatever_the_docstrings_hold() {
    let script = r#""""Helpers for <paths>."""

def _join(first_of_all_the_parts, second_of_all_the_parts = "```", *others_that_follow_those, separator = "/"):
    """Joins `<a>` and <b>, or \\<c>.

    # Example

        join("<a>")

          # indented
    Args:
      first_of_all_the_parts: Where to start,
        such as <root>.
      *others_that_follow_those: The rest.
    Returns:
      One <path>.
    ```python
    # <unclosed>
    """

paths = struct(join = _join, SEPARATOR = "/", _hidden = _join)
alias = paths
LIMITS = struct(most = 3)
"#;
    let module = module(script);
    assert_eq!(module.doc(), Some("Helpers for <paths>."));
    expect![[r##"
        # paths.star

        Helpers for &lt;paths>.

        ## `paths`

        ### `paths.SEPARATOR`

        ```python
        paths.SEPARATOR = "/"
        ```

        ### `paths.join`

        ````python
        def paths.join(
            first_of_all_the_parts,
            second_of_all_the_parts = "```",
            *others_that_follow_those,
            separator = "/",
        )
        ````

        Joins `<a>` and &lt;b>, or \<c>.

        #### Example

        ```
        join("<a>")

          # indented
        ```

        **Args:**

        - `first_of_all_the_parts`: Where to start,
          such as &lt;root>.
        - `*others_that_follow_those`: The rest.

        **Returns:**

        One &lt;path>.

        ```python
        # <unclosed>
        ```

        ## `alias`

        Another name for `paths`.

        ## `LIMITS`

        ```python
        LIMITS = struct(most = 3)
        ```
    "##]]
    .assert_eq(&Reference::new("paths.star").module(&module).unwrap().to_string());
}

#[test]
fn a_page_obeys_the_current_budget() {
    let names: String = (0..1000).map(|n| format!("f{n} = f\n")).collect();
    let module = module(&format!("def f(): '{}'\n{names}", "x".repeat(10_000)));
    let budget = Budget::new(Limits { max_memory: Some(1 << 20), ..Limits::default() });
    assert_eq!(budget.enter(|| Reference::new("").module(&module)).unwrap_err().kind(), ErrorKind::MemoryLimit);
}
