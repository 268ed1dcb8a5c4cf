//! The interpreter's shortcuts for common methods, beside the methods themselves, which `getattr` reaches.

use larkspur::{Dialect, Globals, Program, Thread};

/// For each way of taking one expression from each of `columns`: what `call` gives or why it fails, what it leaves in
/// the first, and the steps that it takes. In `call` they are `a`, `b` and `c`.
fn outcomes(dialect: Dialect, columns: &[&[&str]], call: &str) -> Vec<String> {
    let rows = columns.iter().zip(["a", "b", "c"]).fold(vec![String::new()], |rows, (column, name)| {
        rows.iter().flat_map(|row| column.iter().map(move |value| format!("{row}    {name} = {value}\n"))).collect()
    });
    let outcome = |row: String| {
        let text = format!("def f():\n{row}    return repr([{call}, a])\nresult = f()");
        let mut thread = Thread::new();
        let module = thread.run(&Program::compile_in(dialect, "a.star", text, &Globals::extended()).unwrap());
        let result = module.map(|module| module.get_as::<String>("result").unwrap());
        format!(
            "{row}{:?} in {} steps",
            result.map_err(|error| error.message().replace("getattr: ", "")),
            thread.steps()
        )
    };
    rows.into_iter().map(outcome).collect()
}

fn assert_same(method: &str, columns: &[&[&str]]) {
    let arguments = ["b", "c"][..columns.len() - 1].join(", ");
    for dialect in [Dialect::DEFAULT, Dialect::BAZEL] {
        let direct = outcomes(dialect, columns, &format!("a.{method}({arguments})"));
        let bound = outcomes(dialect, columns, &format!("getattr(a, '{method}')({arguments})"));
        assert!(direct.iter().any(|outcome| outcome.contains("Ok(")), "{method} always fails");
        direct.iter().zip(&bound).for_each(|(direct, bound)| assert_eq!(direct, bound, "{method}"));
    }
}

#[test]
fn methods_of_dicts() {
    let dicts: &[&str] = &[
        "{}",
        "{1: 'one', 'key': 2, (1, 'key'): 3, 2.0: 4, (2.0, 3): 5, 'k' * 300: 6}",
        "{key: 1 for n in range(40) for key in [n, 'key%d' % n, (n, n + 1)]}",
        "struct(get = lambda *args: args, setdefault = lambda *args: args)",
    ];
    let keys: &[&str] = &[
        "1",
        "1.0",
        "2",
        "99",
        "'key'",
        "'ke' + str('y')",
        "'key7'",
        "'k' * 300",
        "()",
        "(1, 'key')",
        "(2, 3)",
        "(3, 2)",
        "(2, 3, 4)",
        "None",
        "[]",
        "(1, [])",
    ];
    assert_same("get", &[dicts, keys]);
    assert_same("get", &[dicts, keys, &["[]"]]);
    assert_same("setdefault", &[dicts, keys, &["[]"]]);
}

#[test]
fn methods_of_lists() {
    let lists: &[&str] =
        &["[]", "[1]", "[n for n in range(7)]", "[n for n in range(8)]", "[n for n in range(17)]", "{1: 2}"];
    assert_same("pop", &[lists]);
    assert_same("extend", &[lists, &[lists, &["a", "(1, 2)", "3"]].concat()]);
}

#[test]
fn methods_of_strings() {
    let texts: &[&str] =
        &["''", "'a'", "'ab'", "'ba'", "'a' * 32", "'a' * 33", "'a' * 64", "'a' * 300 + str('b')", "('b', 'a')", "1"];
    assert_same("startswith", &[texts, texts]);
    assert_same("endswith", &[texts, texts]);

    let ascii: Vec<_> = (0..128).map(|byte| format!("'\\{byte:03o}'")).collect();
    let characters: Vec<_> = ascii.iter().map(String::as_str).chain(["''", "'a1'", "'é'", "[]"]).collect();
    for method in ["isalnum", "isalpha", "isdigit", "islower", "isspace", "isupper"] {
        assert_same(method, &[&characters]);
    }
}
