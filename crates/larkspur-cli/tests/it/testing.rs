//! `larkspur test`.

use std::fs;

use crate::sandbox::Sandbox;

const SOUND: &str = "def test_a(t):\n    print('quiet')\n";
const FAULTY: &str = "def test_b(t):\n    print('loud')\n    t.eq(1, 2)\n";

#[test]
fn it_finds_tests_and_ends_with_the_counts() {
    let sandbox = Sandbox::with(&[
        ("a_test.star", SOUND),
        ("b_test.bzl", FAULTY),
        ("c_test.star", "def test_c(:"),
        ("other.star", FAULTY),
        ("rule_test.bzl", "load('@absent//:x.bzl', 'x')"),
        (".hidden/a_test.star", FAULTY),
    ]);
    let shown = sandbox.run("test").fails(1, &[]).stdout;
    assert!(shown.starts_with("ok    a_test.star:test_a\nFAIL  b_test.bzl:test_b\nFAIL  c_test.star\n"), "{shown}");
    assert!(shown.contains("b_test.bzl:3:7") && shown.contains("loud") && !shown.contains("quiet"), "{shown}");
    assert!(shown.ends_with("\n1 passed, 2 failed\n"), "{shown}");
    let wanted = "ok    a_test.star:test_a\n\n1 passed, 0 failed\n";
    assert_eq!(sandbox.run("test a_test.star ./a_test.star other.star --filter test_a").ok(), wanted);
}

#[test]
fn finding_no_test_is_a_failure() {
    let sandbox = Sandbox::with(&[("a/a_test.star", SOUND), ("b/b.star", "")]);
    assert_eq!(sandbox.run("test b").fails(1, &["no test was found"]).stdout, "0 passed, 0 failed\n");
    sandbox.run("test --filter absent").fails(1, &["no test was found", "filter"]);
    sandbox.run("test absent").fails(1, &["cannot read absent"]);
    sandbox.run("test //...").fails(1, &["no Bazel workspace"]);
}

#[test]
fn a_file_is_found_however_it_was_saved() {
    let marked = format!("\u{feff}{}", FAULTY.replace('\n', "\r\n"));
    let wide = String::from_iter(SOUND.chars().flat_map(|it| [it, '\0']));
    let shown = Sandbox::with(&[("a_test.bzl", &marked), ("b_test.bzl", &wide)]).run("test").fails(1, &[]).stdout;
    assert!(shown.ends_with("\n0 passed, 2 failed\n"), "{shown}");
}

#[test]
fn a_macro_needs_a_workspace() {
    let shown = Sandbox::with(&[("a_test.star", "def test_a(t): t.targets(len)")]).run("test").fails(1, &[]).stdout;
    assert!(shown.contains("t.targets: the test is in no Bazel workspace"), "{shown}");
}

#[test]
fn junit_replaces_only_a_report() {
    let sandbox = Sandbox::with(&[("a_test.star", SOUND), ("b_test.star", FAULTY), ("pom.xml", "<?xml ?><project/>")]);
    sandbox.run("test a_test.star --junit out.xml").ok();
    sandbox.run("test --junit out.xml").fails(1, &[]);
    assert!(fs::read_to_string(sandbox.path("out.xml")).unwrap().contains(r#"<testsuites tests="2" failures="1""#));
    sandbox.run("test --junit pom.xml").fails(1, &["not a JUnit report"]);
    sandbox.run("test --junit new --step-profile new").fails(2, &["another output"]);
}

#[test]
fn limits_and_profiles_apply() {
    let sandbox = Sandbox::with(&[("a_test.star", "def test_spin(t):\n    while True: pass\ndef test_b(t): pass")]);
    let shown = sandbox.run("test --max-steps 1000 --step-profile steps").fails(1, &[]).stdout;
    assert!(shown.ends_with("\n1 passed, 1 failed\n"), "{shown}");
    assert!(sandbox.run("report steps --lines").ok().contains("while True"));
    let shown = sandbox.run("test --timeout 300ms --jobs 1").fails(1, &[]).stdout;
    assert!(!shown.contains("ok  ") && shown.contains("0 passed"), "{shown}");
}

#[test]
fn in_a_workspace_loads_are_labels_and_macros_can_be_tried() {
    let test = "load('//:m.bzl', 'm')\ndef test_m(t):\n    t.eq(t.targets(m, 'x')['x']['tags'], ['p'])";
    let sandbox = Sandbox::with(&[
        ("ws/MODULE.bazel", ""),
        ("ws/BUILD", "genrule(name = 'g', outs = ['o'], cmd = '')"),
        ("ws/.bazelignore", "ignored"),
        ("ws/ignored/a_test.star", FAULTY),
        ("ws/m.bzl", "def m(name):\n    native.filegroup(name = name, tags = [native.package_name()])"),
        ("ws/p/BUILD", ""),
        ("ws/p/a_test.bzl", test),
        ("ws/p/b_test.star", test),
    ]);
    for (folder, operand) in [("", "ws"), ("ws", ""), ("ws/p", "")] {
        let shown = sandbox.run_in(folder, &format!("test {operand} --step-profile steps")).ok();
        assert!(shown.ends_with("\n2 passed, 0 failed\n"), "{shown}");
        let lines = sandbox.run_in(folder, "report steps --lines").ok();
        assert!(lines.contains("native.filegroup(") && !lines.contains("not found"), "{lines}");
    }
    sandbox.run_in("ws", "test //...").fails(1, &["no test was found"]);
}

#[test]
fn a_star_file_loads_a_workspaces_bzl_file_once_by_either_label() {
    let test = "load(':m.bzl', a = 'r')\nload('//:m.bzl', b = 'r')\nload(':plain.star', 'R')
def test_a(t): t.eq(a, b), t.fails(R, 'missing')";
    let (rule, plain) = ("def _r(ctx): pass\nr = rule(_r)", "R = record(x = int)");
    let files = [("MODULE.bazel", ""), ("BUILD", ""), ("m.bzl", rule), ("plain.star", plain), ("a_test.star", test)];
    assert!(Sandbox::with(&files).run("test").ok().ends_with("1 passed, 0 failed\n"));
}

#[test]
fn each_file_that_tests_load_has_its_own_steps() {
    let (work, test) = ("X = [i for i in range(600)]", "load('lib.star', 'X')\nY = [i for i in X]\ndef test_x(): pass");
    let sandbox = Sandbox::with(&[("lib.star", work), ("a_test.star", test), ("b_test.star", test)]);
    assert!(sandbox.run("test -j1 --max-steps 1000").ok().ends_with("2 passed, 0 failed\n"));
    assert!(sandbox.run("test -j1 --max-steps 500").fails(1, &[]).stdout.ends_with("0 passed, 2 failed\n"));
}

#[test]
fn the_heap_profile_is_of_the_test_that_meets_the_limit() {
    let hog = "def test_hog():\n    kept = []\n    for i in range(1 << 30): kept.append('x' * 1000 + str(i))";
    let sandbox = Sandbox::with(&[("a_test.star", hog)]);
    sandbox.run("test --max-memory 8MiB --heap-profile p --heap-rate 4KiB").fails(1, &[]);
    let report: serde_json::Value = serde_json::from_str(&sandbox.run("report p --json").ok()).unwrap();
    assert!(report["lines"][0]["line"] == 3 && report["lines"][0]["self"].as_u64() > Some(4 << 20), "{report}");
}

#[test]
fn what_a_test_printed_cannot_act_on_the_terminal() {
    let shown = Sandbox::with(&[("a_test.star", "def test_a(): print('\\x1b[2J'), fail()")]).run("test").fails(1, &[]);
    assert!(shown.stdout.contains("  \u{fffd}[2J") && !shown.stdout.contains('\x1b'), "{}", shown.stdout);
}

#[test]
fn a_function_that_partial_has_made_is_a_test_and_a_type_is_not() {
    let tests =
        "def check(n, t): t.eq(n, 1)\ntest_one, test_two = partial(check, 1), partial(check, 2)\ntest_kind = enum('a')";
    let outcome = Sandbox::with(&[("a_test.star", tests)]).run("test --dialect buck").fails(1, &[]);
    assert!(outcome.stdout.ends_with("1 passed, 1 failed\n"), "{outcome:#?}");
}

#[test]
fn under_a_limit_only_the_first_failures_are_kept_whole() {
    let tests = String::from_iter((0..20).map(|n| format!("def test_{n}(): fail('y' * 500000)\n")));
    let sandbox = Sandbox::with(&[("a_test.star", &tests)]);
    let summaries = |option| sandbox.run(&format!("test {option}")).fails(1, &[]).stdout.matches("test alone").count();
    assert_eq!(["", "--max-memory 16MiB", "--timeout 1h"].map(summaries), [0, 12, 12]);
}
