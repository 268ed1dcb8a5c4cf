//! `--coverage`, under each command.

use std::fs;
use std::path::Path;

use crate::sandbox::Sandbox;

/// The records of one kind, such as `DA`, for the file whose path ends with `file`.
fn records(sandbox: &Sandbox, file: &str, kind: &str) -> String {
    let lcov = fs::read_to_string(sandbox.path("c.info")).unwrap();
    let is_wanted = |section: &&str| {
        let path = Path::new(section.lines().next().unwrap());
        path.is_absolute() && path.is_file() && path.ends_with(file)
    };
    let [section] = *Vec::from_iter(lcov.split("SF:").skip(1).filter(is_wanted)) else { panic!("{file} in {lcov}") };
    Vec::from_iter(section.lines().filter_map(|line| line.strip_prefix(kind)?.strip_prefix(':'))).join(" ")
}

#[test]
fn what_is_folded_away_or_follows_an_error_is_listed_with_0() {
    let text = "def f(n):
    'doc'
    if False:
        return n and (lambda: 1)
    return 6 // n
    pass
for n in [2, 1, 0, 3]:
    f(n)
    x = lambda: 2
f(1)
";
    let sandbox = Sandbox::with(&[("a.star", text)]);
    sandbox.run("run a.star --coverage c.info").fails(1, &["by zero", "6/9  66%", "1/3  33%", "2/6  33%", "a.star"]);
    assert_eq!(records(&sandbox, "a.star", "DA"), "1,1 3,3 4,0 5,3 6,0 7,3 8,3 9,2 10,0");
    assert_eq!(records(&sandbox, "a.star", "FNDA"), "3,f 0,lambda:4:23 0,lambda:9:9");
    assert_eq!(records(&sandbox, "a.star", "BRDA"), "3,0,0,0 3,0,1,3 4,0,0,- 4,0,1,- 7,0,0,3 7,0,1,0");
}

#[test]
fn a_further_line_of_a_statement_is_counted_if_it_decides_or_depends_on_a_decision() {
    let text = "\u{feff}x = [
    str(n)
        if n > 5
        else None
    for n in range(4)
    if n
]
y = dict(
    a = 1,
    b = x or
        [],
)
";
    let sandbox = Sandbox::with(&[("a.star", &text.replace('\n', "\r\n"))]);
    sandbox.run("run a.star --coverage c.info").fails(0, &[]);
    assert_eq!(records(&sandbox, "a.star", "DA"), "1,1 2,3 3,3 4,3 5,5 6,4 8,1 10,1 11,0");
}

#[test]
fn a_call_whose_argument_has_the_wrong_type_runs_none_of_its_lines() {
    let text = "def f(n: int) -> int:\n    m: int = n or 1\n    return m if n else 0\nf(1)\nf('1')\n";
    let sandbox = Sandbox::with(&[("a.star", text)]);
    sandbox.run("run a.star --dialect buck --coverage c.info").fails(1, &["a.star:5"]);
    assert_eq!(records(&sandbox, "a.star", "DA"), "1,1 2,1 3,1 4,1 5,1");
    assert_eq!(records(&sandbox, "a.star", "BRDA"), "2,0,0,1 2,0,1,0 3,0,0,1 3,0,1,0");
}

#[test]
fn a_limit_leaves_the_counts_exact() {
    let sandbox = Sandbox::with(&[("a.star", "def f():\n    pass\nfor n in range(99):\n    f()\nf()\n")]);
    // The top level takes a step, and then each turn and each call does.
    for (steps, want) in [(7, "1,1 2,3 3,4 4,3 5,0"), (8, "1,1 2,3 3,4 4,4 5,0")] {
        sandbox.run(&format!("run a.star --coverage c.info --max-steps {steps}")).fails(1, &["step limit"]);
        assert_eq!(records(&sandbox, "a.star", "DA"), want);
    }
}

#[test]
fn query_adds_up_all_threads_and_lists_the_files_that_nothing_loads() {
    let macros = "def used(n):\n    for i in range(n):\n        pass\ndef unused():\n    pass\n";
    let names = Vec::from_iter((0..16).map(|number| format!("ws/p{number}/BUILD")));
    let mut files = Vec::from_iter(names.iter().map(|name| (&**name, "load('//:defs.bzl', 'used')\nused(50000)")));
    files.extend([("ws/MODULE.bazel", ""), ("ws/BUILD", ""), ("ws/defs.bzl", macros), ("ws/broken.bzl", "(")]);
    files.push(("ws/old/orphan.bzl", "def forgotten():\n    pass\n"));
    let sandbox = Sandbox::with(&files);
    sandbox.run("query ws --jobs 4 --coverage c.info").fails(0, &["unused", "defs.bzl:4", "old/orphan.bzl:1"]);
    assert_eq!(records(&sandbox, "ws/defs.bzl", "DA"), "1,1 2,800016 3,800000 4,1 5,0");
    assert_eq!(records(&sandbox, "ws/old/orphan.bzl", "DA"), "1,0 2,0");
}

#[test]
fn test_counts_the_errors_that_it_expects_and_a_file_has_one_section_however_often_it_is_compiled() {
    let library = "def half(n):\n    if n % 2:\n        fail('odd')\n    return n // 2\n";
    let first =
        "load('lib.star', 'half')\ndef test_odd(t):\n    t.fails(lambda: half(1), 'odd')\n    t.eq(half(2), 1)\n";
    let second = "load('a_test.star', 'test_odd')\ndef test_again(t):\n    test_odd(t)\n";
    let sandbox = Sandbox::with(&[("lib.star", library), ("a_test.star", first), ("b_test.star", second)]);
    sandbox.run("test --coverage c.info").fails(0, &["all 3 files"]);
    assert_eq!(records(&sandbox, "lib.star", "DA"), "1,1 2,4 3,2 4,2");
    assert_eq!(records(&sandbox, "a_test.star", "FNDA"), "2,test_odd 2,lambda");
}

#[test]
fn coverage_replaces_only_coverage_and_only_if_something_ran() {
    let sandbox = Sandbox::with(&[("a.star", "pass"), ("bad.star", "("), ("notes.txt", "mine")]);
    sandbox.run("run a.star --coverage notes.txt").fails(1, &["not an LCOV tracefile"]);
    sandbox.run("run a.star --coverage c.info").fails(0, &["1/1 100%"]);
    sandbox.run("run bad.star --coverage c.info").fails(1, &["c.info is unchanged"]);
    assert_eq!(records(&sandbox, "a.star", "DA"), "1,1");
    sandbox.run("run -c pass --coverage c.info").fails(0, &["no coverage"]);
}

#[test]
fn coverage_changes_no_step_and_no_estimate() {
    let macros = "def m(n):\n    last = n - 1\n    for i in range(last + 1):\n        if i % 2:\n            continue\n        native.filegroup(name = str(i))\n";
    let sandbox = Sandbox::with(&[("MODULE.bazel", ""), ("BUILD", "load(':m.bzl', 'm')\nm(9)"), ("m.bzl", macros)]);
    sandbox.run("query --step-profile plain.pb.gz").fails(0, &[]);
    sandbox.run("query --step-profile covered.pb.gz --coverage c.info").fails(0, &[]);
    assert_eq!(sandbox.run("report plain.pb.gz --lines").ok(), sandbox.run("report covered.pb.gz --lines").ok());
}

#[test]
fn a_folder_of_the_users_own_may_be_called_external() {
    let sandbox = Sandbox::with(&[("external/a.star", "def unused(): pass")]);
    sandbox.run("run external/a.star --coverage out").fails(0, &["unused", "external/a.star"]);
}
