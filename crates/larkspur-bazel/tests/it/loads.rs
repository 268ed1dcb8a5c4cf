//! Resolving and evaluating `load` statements.

use crate::fixture::Fixture;

#[test]
fn labels_are_relative_to_the_file_that_has_them() {
    let fixture = Fixture::new(&[
        ("lib/BUILD", ""),
        ("lib/a.bzl", "load(':deep/b.bzl', 'b')\nload('c.scl', 'c')\ndef a(): return [b, c, str(Label(':x'))]"),
        ("lib/deep/b.bzl", "b = str(Label('y'))"),
        ("lib/c.scl", "c = 3"),
        ("p/BUILD", "load('//:check.bzl', 'eq')\nload('//lib:a.bzl', 'a')\neq(a(), ['@@//lib:y', 3, '@@//lib:x'])"),
    ]);
    fixture.ok();
}

#[test]
fn each_file_is_evaluated_once_under_any_name() {
    let build = "load('//:check.bzl', 'eq'); load('//:p.bzl', 'P'); load('@me//:p.bzl', Q = 'P')\neq(P, Q)";
    let files =
        [("MODULE.bazel", "module(name = 'me')"), ("p.bzl", "P = provider()"), ("a/BUILD", build), ("b/BUILD", build)];
    let fixture = Fixture::new(&files);
    let workspace = fixture.open().unwrap();
    assert!(workspace.load().unwrap().packages().iter().all(|package| package.error().is_none()));
    let names: Vec<_> = workspace.modules().into_iter().map(|(name, _)| name).collect();
    assert_eq!(names, ["check.bzl", "p.bzl"]);
}

#[test]
fn bad_loads_say_why() {
    for (load, phrase) in [
        ("'//loose:a.bzl', 'a'", "//loose is not a package"),
        ("'//:lib/a.bzl', 'a'", "in another package, as //lib:a.bzl"),
        ("'//lib:a.txt', 'a'", "must end in .bzl"),
        ("'lib:a.bzl', 'a'", "invalid label"),
        ("'//lib:a.bzl', '_hidden'", "_hidden"),
        ("'//lib:a.bzl', 'eq'", "eq"),
        ("'//lib:cycle.bzl', 'a'", "load cycle: lib/cycle.bzl -> lib/cycle.bzl"),
        ("'//lib:rule.bzl', 'a'", "can be called only from a BUILD file or a macro"),
    ] {
        let fixture = Fixture::new(&[
            ("loose/a.bzl", "a = 1"),
            ("lib/BUILD", ""),
            ("lib/a.bzl", "load('//:check.bzl', 'eq')\n_hidden = 1\na = 1"),
            ("lib/cycle.bzl", "load(':cycle.bzl', b = 'a')\na = b"),
            ("lib/rule.bzl", "a = native.filegroup(name = 'x')"),
            ("p/BUILD", &format!("load({load})")),
        ]);
        fixture.fails(phrase);
    }
}

#[test]
fn a_backtrace_goes_on_through_the_loads() {
    let files =
        [("a.bzl", "load(':b.bzl', 'b')\na = b"), ("b.bzl", "\nb = 1 // 0"), ("p/BUILD", "load('//:a.bzl', 'a')")];
    let loaded = Fixture::new(&files).try_load().unwrap();
    let sites = loaded.packages()[1].error().unwrap().backtrace().iter().filter_map(|site| site.location());
    assert_eq!(
        sites.map(|at| format!("{}:{}", at.file, at.line)).collect::<Vec<_>>(),
        ["b.bzl:2", "a.bzl:1", "p/BUILD:1"]
    );
}

#[test]
fn a_long_chain_of_loads_does_not_overflow_the_stack() {
    let link = |n| (format!("f{n}.bzl"), format!("load(':f{}.bzl', next = 'x')\nx = next", n + 1));
    let chain: Vec<_> = (0..3000).map(link).collect();
    let mut files: Vec<_> = chain.iter().map(|(path, text)| (path.as_str(), text.as_str())).collect();
    files.extend([("f3000.bzl", "x = 'end'"), ("p/BUILD", "load('//:f0.bzl', 'x')\nfilegroup(name = x)")]);
    assert_eq!(Fixture::new(&files).labels(), "//p:end");
}
