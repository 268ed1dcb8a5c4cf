//! No depth of syntax, data, calls or loads overflows a native stack of 2 MiB.

use larkspur::{ErrorKind, Load, Module, Program, Result, Thread};

use crate::host;

fn on_a_small_stack(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(2 << 20).spawn(test).unwrap().join().unwrap();
}

fn run(text: &str) -> Result<Module> {
    Thread::new().run(&Program::compile("deep.star", text, &host::globals())?)
}

#[test]
fn syntax_nests_to_its_limit_and_is_refused_beyond() {
    on_a_small_stack(|| {
        let shapes = [
            ("(", ")"),
            ("[", "]"),
            ("(0, ", ")"),
            ("{0: ", "}"),
            ("-", ""),
            ("not ", ""),
            ("str(", ")"),
            ("lambda: ", ""),
            ("lambda a = ", ": a"),
            ("[0 for _ in [", "]]"),
            ("(1 and ", ")"),
            ("(1 + ", ")"),
            ("[0, 0][", "]"),
            ("", ".f()"),
        ];
        for (open, close) in shapes {
            let nested = |depth: usize| {
                format!("def f():\n    return {}(1){}\n", open.repeat(depth), close.repeat(depth))
                    + if close == ".f()" { "" } else { "x = f()" }
            };
            run(&nested(300)).unwrap_or_else(|error| panic!("{open}{close}: {error}"));
            let error = run(&nested(20_000)).unwrap_err();
            assert!(error.kind() == ErrorKind::Syntax && error.message().contains("nest"), "{open}{close}: {error}");
        }
        for opener in ["if True:", "for _ in [0]:", "def f():"] {
            let nested = |depth: usize| {
                (0..depth).map(|level| format!("{:level$}{opener}\n", "")).collect::<String>()
                    + &format!("{:depth$}pass", "")
            };
            run(&nested(900)).unwrap();
            assert_eq!(run(&nested(1100)).unwrap_err().kind(), ErrorKind::Syntax);
        }
    });
}

#[test]
fn chains_have_no_limit() {
    on_a_small_stack(|| {
        run(&format!("a = 1\neq(a{}, 20001)", " + a".repeat(20_000))).unwrap();
        run(&format!("a = 0\neq({}7, 7)", "a or ".repeat(20_000))).unwrap();
        run(&format!("a = 0\nif a: pass\n{}else: a = 7\neq(a, 7)", "elif a: pass\n".repeat(20_000))).unwrap();
    });
}

#[test]
fn data_nests_to_its_limit_and_is_refused_beyond() {
    on_a_small_stack(|| {
        let shapes = [
            ("[x]", &["a == b", "a < b", "repr(a)", "json.encode(a)", "a in [b]"][..]),
            ("(x,)", &["a == b", "sorted([a, b])", "{a: 1}", "'%s' % (a,)"]),
            ("{'k': x}", &["a == b", "str(a)", "json.encode(a)"]),
            ("struct(f = x)", &["a == b", "set([a])", "f'{a}'", "json.encode(a)"]),
        ];
        for (wrap, uses) in shapes {
            let make = format!("def make(n):\n    x = 0\n    for _ in range(n): x = {wrap}\n    return x\n");
            for operation in uses {
                let text = |depth: usize| format!("{make}a, b = make({depth}), make({depth})\n{operation}");
                run(&text(4_900)).unwrap_or_else(|error| panic!("{operation} of {wrap}: {error}"));
                assert_eq!(run(&text(10_100)).unwrap_err().kind(), ErrorKind::DepthLimit, "{operation} of {wrap}");
            }
        }
    });
}

#[test]
fn collecting_freezing_and_decoding_take_any_depth() {
    on_a_small_stack(|| {
        run("def link(x): return lambda: x
x = None
for _ in range(30000):
    x = [{'k': (struct(f = link(x)),)}].append
y = json.decode('[' * 100000 + ']' * 100000)")
        .unwrap();
    });
}

#[test]
fn calls_nest_to_their_limits_and_are_refused_beyond() {
    on_a_small_stack(|| {
        let calls = [
            ("f(n - 1)", 99_000),
            ("f(*[], **{'n': n - 1})", 50_000),
            ("sorted([n - 1], key = f)", 990),
            ("max([n - 1], key = f)", 990),
            ("str(proxy(lambda _: f(n - 1) or 'x'))", 800),
        ];
        for (call, depth) in calls {
            let text = |n: i32| format!("def f(n):\n    return {call} if n else 0\nf({n})");
            run(&text(depth)).unwrap_or_else(|error| panic!("{call}: {error}"));
            assert_eq!(run(&text(-1)).unwrap_err().kind(), ErrorKind::DepthLimit, "{call}");
        }
    });
}

/// Module N loads module N - 1, down to 0.
fn load_chain(load: &Load<'_>) -> Result<Module> {
    let text = match load.module.parse::<i32>().unwrap() {
        0 => "x = []".to_owned(),
        n => format!("load('{}', y = 'x')\nx = [y]", n - 1),
    };
    Thread::new().set_loader(load_chain).run(&Program::compile(load.module, text, &host::globals())?)
}

#[test]
fn loads_nest_to_their_limit_and_are_refused_beyond() {
    on_a_small_stack(|| {
        let run = |n: i32| {
            let program = Program::compile("main.star", format!("load('{n}', 'x')"), &host::globals())?;
            Thread::new().set_loader(load_chain).run(&program)
        };
        run(1_000).unwrap();
        assert_eq!(run(-1).unwrap_err().kind(), ErrorKind::DepthLimit);
    });
}
