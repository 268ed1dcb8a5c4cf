//! The forms of parameter that `native!` takes, and the Rust types that convert.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::num::ParseIntError;
use std::path::{Path, PathBuf};

use larkspur::{Either, Error, ErrorKind, Globals, Limits, Struct, Thread, Value, functions};

use crate::{compile, globals, run, show};

/// An error that holds one of ours, as a host's enum of errors often does.
#[derive(Debug)]
struct Failure(Error);

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the callback failed")
    }
}

impl std::error::Error for Failure {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(&self.0)
    }
}

/// An error behind a pointer that is no `Box`, as `anyhow::Error` is.
struct Report(Box<dyn std::error::Error + Send + Sync>);

impl<E: std::error::Error + Send + Sync + 'static> From<E> for Report {
    fn from(error: E) -> Self {
        Report(error.into())
    }
}

impl std::ops::Deref for Report {
    type Target = dyn std::error::Error + Send + Sync;

    fn deref(&self) -> &Self::Target {
        &*self.0
    }
}

fn natives() -> Globals {
    globals(functions! {
        fn parse(cx, text: &str, then: Option<Value> = None) {
            let n: u8 = text.parse()?;
            if n == 0 {
                return Err(Error::new("zero"));
            }
            cx.call(then.ok_or("nothing to call")?, &[i32::from(n).into()])
        }
        fn declared(cx, text: &str) -> Result<u8, ParseIntError> { text.parse() }
        fn wrapped(cx, f: Value) -> Result<Value, Failure> { cx.call(f, &[]).map_err(Failure) }
        fn reported(cx, f: Value) -> Result<u8, Report> { Ok(cx.call(f, &[])?.unpack::<&str>(cx)?.parse()?) }
        fn fields(cx, **fields: BTreeMap<&str, i32>) { Struct::collect(cx, fields) }
        fn sort(cx, mut first: Vec<i32>, /, *mut rest: Vec<i32>, mut by: i32 = 1, **mut named: BTreeMap<&str, i32>) {
            first.append(&mut rest);
            first.sort();
            by *= 2;
            named.insert("by", by);
            Ok((first, named))
        }
        fn words(cx, *words: Vec<&str>, **rest: BTreeMap<String, bool>) { Ok((words.join(" "), rest.len())) }
        fn either(cx, x: Either<u8, Either<&str, Vec<&str>>>) { Ok(x) }
        fn first_that_fits(cx, x: Either<u8, f64>) { Ok(matches!(x, Either::Left(_))) }
        fn lists(cx, x: Either<Vec<i32>, Value>) { Ok(matches!(x, Either::Left(_))) }
        fn path(cx, folder: PathBuf, name: &Path) { Ok(folder.join(name)) }
        fn sets(cx, a: BTreeSet<i32>, b: HashSet<i32>) { Ok(BTreeSet::from_iter(a.into_iter().filter(|n| b.contains(n)))) }
        fn tail(cx, items: &[Value], then: Value) { cx.call(then, &[]).map(|_| &items[1..]) }
        fn length(cx, bytes: &[u8]) { Ok(bytes.len()) }
        fn small(cx, x: f32, letter: char) { Ok((x / 2.0, letter.to_ascii_uppercase(), &["a", "b"][..])) }
    })
}

#[track_caller]
fn check(cases: &[(&str, &str)]) {
    let globals = natives();
    for (expression, expected) in cases {
        assert_eq!(show("xs = [[1], [2], [3]]", expression, &globals), *expected, "{expression}");
    }
}

#[test]
fn a_body_passes_on_any_error() {
    check(&[
        ("parse('7', str)", r#""7""#),
        ("parse('x')", "parse: invalid digit found in string"),
        ("parse('0')", "parse: zero"),
        ("parse('7')", "parse: nothing to call"),
        ("declared('7')", "7"),
        ("declared('')", "declared: cannot parse integer from empty string"),
        ("wrapped(fail)", "wrapped: the callback failed"),
    ]);
    for script in ["parse('x')", "declared('x')", "reported(lambda: 'x')"] {
        assert!(run(script, &natives()).unwrap_err().downcast_ref::<ParseIntError>().is_some());
    }
    let error = run("def f(): fail('inside')\nreported(f)", &natives()).unwrap_err();
    assert_eq!(
        (error.kind(), error.to_string(), error.backtrace().len()),
        (ErrorKind::Fail, "test.star:1:10: fail: inside".into(), 4)
    );
}

#[test]
fn parameters_may_be_mutable_and_stars_may_have_types() {
    check(&[
        ("sort([3], 2, 1, by = 4, a = 0)", r#"([1, 2, 3], {"a": 0, "by": 8})"#),
        ("words(), words('a', x = True, *['b'])", r#"(("", 0), ("a b", 1))"#),
        ("words('a', 1)", "words: parameter words: element 1: got int, want string"),
        ("words(x = 1)", r#"words: parameter rest: value of "x": got int, want bool"#),
    ]);
}

#[test]
fn a_parameter_takes_either_of_two_types() {
    check(&[
        ("either(1), either('a'), either(('a',))", r#"(1, "a", ["a"])"#),
        ("either(None)", "either: parameter x: got NoneType, want int or string or list"),
        ("either(['a', 1])", "either: parameter x: element 1: got int, want string"),
        ("first_that_fits(1), first_that_fits(256), first_that_fits(1.0)", "(True, False, False)"),
    ]);
    assert!(show("", "either(256)", &natives()).contains("255"));
}

#[test]
fn a_limit_is_not_taken_for_a_wrong_type() {
    for script in ["x = [0] * 10000\nlists(x)", "wrapped(lambda: [x for x in range(10000)])"] {
        let mut thread = Thread::new();
        thread.set_limits(Limits { max_steps: Some(5000), ..Limits::default() });
        assert_eq!(thread.execute(&compile(script, &natives())).unwrap_err().kind(), ErrorKind::StepLimit, "{script}");
    }
}

#[test]
fn paths_sets_slices_and_small_scalars_convert() {
    check(&[
        ("path('a/', 'b')", r#""a/b""#),
        ("path(1, 'b')", "path: parameter folder: got int, want string"),
        ("sets(set([3, 1, 2]), [2, 3, 3])", "set([2, 3])"),
        ("sets({}, [])", "sets: parameter a: got dict, want set or list"),
        ("sets([], set(['']))", "sets: parameter b: element 0: got string, want int"),
        ("tail(xs, xs.clear), tail((1, 2), list), xs", "([[2], [3]], [2], [])"),
        ("fields(b = 1, a = 2)", "struct(a = 2, b = 1)"),
        ("length(b'abc')", "3"),
        ("small(3, 'é'), small(float('inf'), 'a')[:2]", r#"((1.5, "é", ["a", "b"]), (+inf, "A"))"#),
        ("small(1e39, 'a')", "small: parameter x: got 1e+39, want a float that fits 32 bits"),
        ("small(1, 'ab')", r#"small: parameter letter: got "ab", want a string of one character"#),
        ("small(1, '')", r#"small: parameter letter: got "", want a string of one character"#),
    ]);
    #[cfg(unix)]
    check(&[("path('é'[0], 'b') == 'é'[0] + '/b'", "True")]);
}
