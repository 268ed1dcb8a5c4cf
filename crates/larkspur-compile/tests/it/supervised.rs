//! Stopping a compilation part of the way through.

use std::cell::{Cell, RefCell};

use larkspur_compile::{Options, lower};
use larkspur_syntax::{Bump, Dialect, Source, Supervisor, parse_supervised};

use crate::Builtins;

/// Allows a number of questions, and records the memory that each reported.
#[derive(Default)]
struct Patience {
    allowed: Cell<usize>,
    reports: RefCell<Vec<usize>>,
}

impl Supervisor for Patience {
    fn may_continue(&self, memory: usize) -> bool {
        self.reports.borrow_mut().push(memory);
        self.reports.borrow().len() <= self.allowed.get()
    }
}

/// The first error's message, and what the supervisor was told.
fn compile(text: &str, allowed: usize) -> (Option<String>, Vec<usize>) {
    let (source, arena) = (Source::new("test.star", text), Bump::new());
    let patience = Patience { allowed: allowed.into(), ..Patience::default() };
    let outcome = parse_supervised(&source, &arena, Dialect::DEFAULT, &patience)
        .and_then(|tree| lower(tree, &Builtins, &Options::default()).map_err(|mut errors| errors.remove(0)));
    (outcome.err().map(|error| error.message), patience.reports.take())
}

#[test]
fn a_refusal_at_any_point_ends_the_compilation_and_is_the_last_question() {
    let statements = "def f(a, b = 1):\n  for x, (y, z) in a:\n    if x and not y: continue\n    elif z: return [\
                      lambda: q + x for q in z if q]\n  while b: b -= 1\n  return f'{a!r} {b}' if a else {a: b}[a]\n";
    let files = [
        statements.repeat(600),
        format!("x = [{}]", "1, ".repeat(40_000)),
        format!("x = f'{}'", "{1}".repeat(40_000)),
        format!("def f(x): return x{}", " + -x".repeat(20_000)),
        format!("def f(x): return x({})", (0..10_000).map(|n| format!("k{n} = {n}, ")).collect::<String>()),
    ];
    for text in files {
        let (error, reports) = compile(&text, usize::MAX);
        assert_eq!(error, None);
        assert!(reports.len() > text.len() >> 15, "each pass asks");
        assert!(reports.iter().max() > Some(&(4 * text.len())), "the tree is counted");
        for allowed in 0..reports.len() {
            let (error, reports) = compile(&text, allowed);
            assert_eq!(
                (error.unwrap().as_str(), reports.len()),
                ("the host stopped the work on this file", allowed + 1)
            );
        }
    }
}

#[test]
fn a_short_file_is_compiled_without_a_question() {
    assert_eq!(compile("x = [1, 2]", 0), (None, vec![]));
}
