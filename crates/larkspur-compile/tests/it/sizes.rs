//! Deep and huge files, each compiled on a small stack.

use larkspur_compile::{Options, compile};
use larkspur_syntax::{Bump, MAX_NESTING, Source};

use crate::Builtins;

const MANY: usize = 70_000;

/// Compiles with and without optimisation, and gives the first error's message.
fn first_error(text: String) -> Option<String> {
    let run = move || {
        let source = Source::new("test.star", text);
        let [optimized, plain] = [true, false].map(|optimize| {
            let errors = compile(&source, &Bump::new(), &Builtins, &Options { optimize, ..Options::default() }).err();
            errors.map(|errors| errors[0].message.clone())
        });
        assert_eq!(optimized, plain);
        optimized
    };
    std::thread::Builder::new().stack_size(128 << 10).spawn(run).unwrap().join().unwrap()
}

/// Repeats a template, with each `@` replaced by 0, 1, 2...
fn each(template: &str, count: usize) -> String {
    (0..count).map(|index| template.replace('@', &index.to_string())).collect()
}

fn too_deep() -> Option<String> {
    Some(format!("the code is nested more than {MAX_NESTING} levels deep"))
}

#[test]
fn expressions_nest_up_to_the_limit() {
    let shapes = [
        ("(", ")"),
        ("[", "]"),
        ("(", ",)"),
        ("{1: ", "}"),
        ("-", ""),
        ("not ", ""),
        ("lambda: ", ""),
        ("lambda a = ", ": a"),
        ("x(", ")"),
        ("x[", "]"),
        ("[", " for y in x]"),
        ("[y for y in ", "]"),
        ("(x if x else ", ")"),
        ("(x or x and x == x | x ^ x & x << x + x * ", ")"),
        ("", ".a"),
        ("", "()"),
        ("", "[0]"),
    ];
    for (open, close) in shapes {
        for statement in ["return #", "if (#): pass"] {
            let file = |depth| {
                let expr = format!("{}x{}", open.repeat(depth), close.repeat(depth));
                format!("def f(x): {}", statement.replace('#', &expr).replace("if (", "\n if ("))
            };
            assert_eq!(first_error(file(MAX_NESTING as usize - 2)), None, "{open}x{close}");
            assert_eq!(first_error(file(MAX_NESTING as usize + 1)), too_deep(), "{open}x{close}");
        }
    }
}

#[test]
fn suffixes_count_towards_the_depth_of_what_they_follow() {
    assert_eq!(
        first_error(format!("{}len{}", "(".repeat(100), format!("{})", ".a".repeat(100)).repeat(100))),
        too_deep()
    );
}

#[test]
fn blocks_and_targets_nest_up_to_the_limit() {
    for (depth, expected) in [(MAX_NESTING as usize, None), (MAX_NESTING as usize + 1, too_deep())] {
        for header in ["if len:", "for x in len:", "while len:", "def f():"] {
            let headers: String = (0..depth).map(|level| format!("{}{header}\n", " ".repeat(level))).collect();
            assert_eq!(first_error(format!("{headers}{}pass", " ".repeat(depth))), expected, "{header}");
        }
        assert_eq!(first_error(format!("{}x{} = len", "[".repeat(depth), "]".repeat(depth))), expected);
    }
}

#[test]
fn chains_have_no_limit() {
    for link in [" + x", " or x", " and x", " if x else x", " + 'a'"] {
        assert_eq!(first_error(format!("def f(x): return 'a'{}", link.repeat(MANY))), None, "{link}");
    }
    assert_eq!(first_error(format!("def f(x):\n if x: pass\n{}", each(" elif x == @: v@ = @\n", MANY))), None);
    assert_eq!(first_error(format!("def f(x): return [x{}]", each(" for v@ in x if v@", MANY))), None);
}

#[test]
fn generated_files_outgrow_sixteen_bits() {
    let (names, keywords) = (each("v@, ", MANY), each("v@ = @, ", MANY));
    let body = format!("for a, b in f({names}): f({keywords})\n return '%s' % ({names}), lambda: [{names}]");
    assert_eq!(first_error(format!("def f({names}):\n {body}")), None);
    assert_eq!(first_error(format!("def f():\n [{names}] = len\n ({names}) = ({names})")), None);
}

#[test]
fn errors_and_captures_are_bounded() {
    let undefined = each("v@ = w@\n", MANY);
    assert_eq!(first_error(undefined).unwrap(), "undefined name `w0`");
    let names = each("v@, ", 2000);
    let error = first_error(format!("def f({names}): return {}[{names}]", "lambda: ".repeat(900)));
    assert_eq!(error.unwrap(), "the file's functions capture more than 1048576 variables in all");
}
