//! What the resolver finds in files that have no error.

use expect_test::{Expect, expect};
use larkspur_syntax::scope::Scope;
use larkspur_syntax::{Bump, Dialect, did_you_mean, parse, resolve};

use crate::{Builtins, analyse, source};

fn check(text: &str, expected: Expect) {
    let (source, arena) = (source(text), Bump::new());
    let (module, resolution) = analyse(&source, &arena, Dialect::DEFAULT).unwrap();
    let name = |symbol| module.symbols.name(symbol);
    let cell = |in_cell| if in_cell { " in a cell" } else { "" };
    let describe = |Scope { locals, captures }: &Scope| {
        let locals =
            locals.iter().map(|local| format!("{} {:?}{}", name(local.symbol), local.kind, cell(local.in_cell())));
        let captures = captures.iter().map(|c| format!("{} from {:?}{}", name(c.symbol), c.outer, cell(c.in_cell)));
        locals.chain(captures).collect::<Vec<_>>().join(", ")
    };
    let globals = resolution.globals.iter();
    let mut lines: Vec<_> = globals
        .map(|global| format!("{} {}", if global.loaded { "loaded" } else { "global" }, name(global.symbol)))
        .collect();
    lines.extend(
        resolution.functions.values().chain([&resolution.top_level]).map(describe).filter(|line| !line.is_empty()),
    );
    expected.assert_eq(&(lines.join("\n") + "\n"));
}

#[test]
fn globals_include_loaded_names() {
    check(
        "load('m', 'a', b = 'c')\nb = [a]\nfor c, d in b:\n  def len(): pass",
        expect![[r#"
        loaded a
        global b
        global c
        global d
        global len
    "#]],
    );
}

#[test]
fn only_a_parameter_that_is_never_assigned_is_captured_by_value() {
    check(
        "def f(a, b):\n  b, c = 1, 2\n  return lambda: lambda: (a, b, c)",
        expect![[r#"
        global f
        a Parameter, b Assigned in a cell, c Assigned in a cell
        a from Capture(0), b from Capture(1) in a cell, c from Capture(2) in a cell
        a from Local(0), b from Local(1) in a cell, c from Local(2) in a cell
    "#]],
    );
}

#[test]
fn comprehensions_have_variables_of_their_own() {
    check(
        "x = [[x for x in x] for x in x]\ny = [lambda: a for a in x for b in c for c in x]",
        expect![[r#"
        global x
        global y
        a from Local(2) in a cell
        x Element, x Element, a Element in a cell, b Element, c EarlyElement
    "#]],
    );
}

#[test]
fn annotations_capture_nothing_and_type_parameters_are_not_variables() {
    check(
        "def f[T](a: f, *b: f[T, ...]) -> T:\n  c: T = a",
        expect![[r#"
        global f
        a Parameter, b Parameter, c Assigned
    "#]],
    );
}

#[test]
fn prior_globals_come_first_and_may_be_bound_once_more() {
    let (source, arena) = (source("load('m', 'b')\nc = a\na = 1"), Bump::new());
    let mut module = parse(&source, &arena, Dialect::STRICT).unwrap();
    let globals = resolve(&mut module, &mut Builtins, &["a", "b"]).unwrap().globals;
    let globals: Vec<_> = globals.iter().map(|global| (module.symbols.name(global.symbol), global.loaded)).collect();
    assert_eq!(globals, [("a", false), ("b", false), ("c", false)]);
}

#[test]
fn suggestions_are_close_and_stable() {
    assert_eq!(did_you_mean("lne", ["line", "len", "print"]), Some("len"));
    assert_eq!(did_you_mean("lne", ["len", "line", "print"]), Some("len"));
    assert_eq!(did_you_mean("true", ["True", "tuple"]), Some("True"));
    assert_eq!(did_you_mean("x", ["y", "xs"]), None);
    assert_eq!(did_you_mean("colour", ["sorted"]), None);
    assert_eq!(did_you_mean(&"a".repeat(1 << 20), ["a".repeat((1 << 20) + 1).as_str()]), None);
}

#[test]
fn a_suggestion_is_given_among_many_names_but_not_at_any_cost() {
    let suggest = |name: &str, names: &[String]| {
        larkspur_syntax::did_you_mean(name, names.iter().map(String::as_str)).map(str::to_owned)
    };
    let ordinary: Vec<_> = (0..30_000).map(|n| format!("target_{n}")).chain(["compile_flags".into()]).collect();
    assert_eq!(suggest("compile_falgs", &ordinary).unwrap(), "compile_flags");
    let alike: Vec<_> = (0..30_000).map(|n| format!("{}{n}", "a".repeat(60))).collect();
    assert_eq!(suggest(&"a".repeat(61), &alike[..100]).unwrap(), alike[0]);
    assert_eq!(suggest(&"a".repeat(61), &alike), None);
}

#[test]
fn a_file_has_a_bounded_number_of_errors() {
    let source = crate::source("x\n".repeat(5000));
    let errors = crate::analyse(&source, &Bump::new(), Dialect::DEFAULT).unwrap_err();
    assert_eq!((errors.len(), errors[1].span(&source)), (larkspur_syntax::MAX_ERRORS, 2..3));
}
