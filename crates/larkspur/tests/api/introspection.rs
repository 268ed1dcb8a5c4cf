//! What a host that builds its own rules on the language can ask: a mapping's entries, a function's parameters,
//! and the backtrace of an error that it does not raise.

use larkspur::{Context, Dict, Error, Host, HostType, Result, Value, native};

use crate::{globals, show};

/// A mapping whose entries are what the function in its slot returns.
struct Mapping;

impl HostType for Mapping {
    fn type_name(&self) -> &str {
        "mapping"
    }

    fn entries<'a>(&self, cx: Context<'a>, this: Host<'a>) -> Result<Option<Dict<'a>>> {
        cx.call(this.slot(0), &[])?.unpack(cx)
    }
}

#[test]
fn a_hosts_mapping_works_where_a_dict_is_copied_from() {
    let globals = globals([native!(fn mapping(cx, entries: Value) { Host::new(cx, Mapping, &[entries]) })]);
    let setup = "m = mapping(lambda: {'b': [1], 'a': str(22)})
def f(x, a, **rest): return x, a, rest
def updated(d, *args, **kwargs): return d.update(*args, **kwargs) or d
def deep(n): return deep(n - 1) if n else {'a': [2]}
own = {'k': 1}";
    for (expression, expected) in [
        ("dict(m)", r#"{"b": [1], "a": "22"}"#),
        ("dict(m, a = 0, c = 1)", r#"{"b": [1], "a": 0, "c": 1}"#),
        ("updated({'a': 0}, m)", r#"{"a": "22", "b": [1]}"#),
        ("updated({}, m, b = 0)", r#"{"b": 0, "a": "22"}"#),
        ("f([0], **m)", r#"([0], "22", {"b": [1]})"#),
        // The stacks move while the arguments are being read.
        ("f([0], k = [1], **mapping(lambda: deep(300)))", r#"([0], [2], {"k": [1]})"#),
        ("struct(**m).a", r#""22""#),
        ("json.decode(json.encode([m]))", r#"[{"a": "22", "b": [1]}]"#),
        ("updated(dict(mapping(lambda: own)), k = 2), own", r#"({"k": 2}, {"k": 1})"#),
        ("f(**mapping(lambda: None))", "the argument after ** must be a dict, not mapping"),
        ("f(**mapping(lambda: fail('no entries')))", "fail: no entries"),
    ] {
        assert_eq!(show(setup, expression, &globals), expected, "{expression}");
    }
}

#[test]
fn a_function_tells_the_names_of_its_parameters() {
    let globals = globals([native!(fn names(cx, f: Value) { Ok(f.parameter_names().map(|names| names.join(" "))) })]);
    let setup = "def full(a, b = 1, *rest, c, d = 2, **more):\n  local = 1\n  return lambda: (a, rest, local)";
    for (function, expected) in [
        ("full", r#""a b c d *rest **more""#),
        ("full(0, c = 0)", r#""""#),
        ("lambda a, *, b: [x for x in a]", r#""a b""#),
        ("lambda **named: 0", r#""**named""#),
        ("len", "None"),
        ("''.join", "None"),
        ("1", "None"),
    ] {
        assert_eq!(show(setup, &format!("names({function})"), &globals), expected, "{function}");
    }
}

#[test]
fn an_error_can_be_given_its_backtrace_without_being_raised() {
    let globals = globals([native!(fn report(cx) {
        let error = cx.traced(Error::new("noted"));
        let frames: Vec<_> = error.backtrace().iter().map(|site| site.function.name()).collect();
        Ok(format!("{error} in {}", frames.join(", ")))
    })]);
    let shown = show("def f():\n  return report()", "f()", &globals);
    assert_eq!(shown, r#""test.star:2:10: noted in report, f, <toplevel>""#);

    let globals = crate::globals([native!(fn raise_it(cx) -> Result<()> { Err(cx.traced(Error::new("raised"))) })]);
    assert_eq!(crate::run("def f(): raise_it()\nf()", &globals).unwrap_err().backtrace().len(), 3);
}
