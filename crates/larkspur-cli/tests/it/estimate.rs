//! `query --step-profile`: exact steps, and the estimate of Bazel's time.

use std::fs;

use serde_json::Value;

use crate::sandbox::Sandbox;

const RULES: &str = "\
def _impl(ctx): pass
library = rule(_impl, attrs = {'deps': attr.label_list(), 'text': attr.string()})
";

/// The estimate in nanoseconds for each of some macros, which are given by their bodies and run in packages of their own.
fn estimates<const N: usize>(bodies: [&str; N]) -> [f64; N] {
    let macros = bodies.iter().enumerate().map(|(n, body)| format!("def m{n}():\n    {body}\n"));
    let sandbox = Sandbox::with(&[
        ("MODULE.bazel", ""),
        ("BUILD", ""),
        ("defs.bzl", &format!("{RULES}{}", String::from_iter(macros))),
    ]);
    for n in 0..N {
        fs::create_dir(sandbox.path(&format!("p{n}"))).unwrap();
        fs::write(sandbox.path(&format!("p{n}/BUILD")), format!("load('//:defs.bzl', 'm{n}')\nm{n}()")).unwrap();
    }
    sandbox.run("query --step-profile steps").ok();
    let report: Value = serde_json::from_str(&sandbox.run("report steps --json").ok()).unwrap();
    assert_eq!(report["metric"], "bazel_cpu");
    let macros = report["macros"].as_array().unwrap();
    std::array::from_fn(|n| {
        macros.iter().find(|row| row["name"] == format!("m{n}")).unwrap()["total"].as_f64().unwrap()
    })
}

#[test]
fn the_estimate_charges_what_bazel_does() {
    let [appended, joined, new_labels, known_labels, targets, sums, looked_at, looked_through] = estimates([
        "s = ''\n    for i in range(20000): s += '0123456789'",
        "''.join(['0123456789' for i in range(20000)])",
        "[library(name = 't%d' % i, deps = ['//a:%d_%d' % (i, j) for j in range(100)]) for i in range(20)]",
        "[library(name = 't%d' % i, deps = ['//a:%d_%d' % (0, j) for j in range(100)]) for i in range(20)]",
        "[library(name = name) for name in 'abcdefghij'.elems()]",
        "[i + 1 for i in range(10)]",
        "[(library(name = 't%d' % i), 'x' in native.existing_rules()) for i in range(300)]",
        "[(library(name = 't%d' % i), [r['kind'] for r in native.existing_rules().values()]) for i in range(300)]",
    ]);
    // Bazel copies a string to add to it, and parses a label once in a package.
    assert!(appended > 50.0 * joined && new_labels > 3.0 * known_labels);
    assert!((30_000.0..60_000.0).contains(&targets) && sums < 1000.0, "{targets} {sums}");
    // `existing_rules` is a view, which costs only for what is read from it.
    assert!(looked_at < 60.0 * targets && looked_through > 2.0 * looked_at);
}

/// A copy of the example workspace.
fn example() -> Sandbox {
    let (sandbox, example) = (Sandbox::with(&[]), concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/workspace"));
    let mut folders = vec![std::path::PathBuf::new()];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(std::path::Path::new(example).join(&folder)).unwrap().map(Result::unwrap) {
            let path = folder.join(entry.file_name());
            if entry.path().is_dir() {
                fs::create_dir(sandbox.path("").join(&path)).unwrap();
                folders.push(path);
            } else {
                fs::copy(entry.path(), sandbox.path("").join(path)).unwrap();
            }
        }
    }
    sandbox
}

#[test]
fn twenty_runs_write_the_same_file_whatever_the_jobs() {
    let defs = format!("{RULES}def many(n):\n    [library(name = 't%d' % i, deps = ['//a:%d' % n]) for i in range(n)]");
    let builds =
        Vec::from_iter((0..16).map(|n| (format!("p{n}/BUILD"), format!("load('//:defs.bzl', 'many')\nmany({n})"))));
    let mut files = vec![("MODULE.bazel", ""), ("BUILD", ""), ("defs.bzl", &defs)];
    files.extend(builds.iter().map(|(path, text)| (&**path, &**text)));
    let sandbox = Sandbox::with(&files);
    let profile = |jobs| {
        sandbox.run(&format!("query --jobs {jobs} --step-profile steps")).ok();
        fs::read(sandbox.path("steps")).unwrap()
    };
    let first = profile(1);
    assert!([1, 8].repeat(10).into_iter().all(|jobs| profile(jobs) == first));
    sandbox.run("report steps --base steps --fail-above 0%").ok();
}

#[test]
fn the_gate_catches_the_quadratic_line_of_the_manual() {
    let sandbox = example();
    sandbox.run("query --step-profile slow").ok();
    let slow = fs::read_to_string(sandbox.path("tools/macros.bzl")).unwrap();
    let (start, end) = (slow.find("    result = []").unwrap(), slow.find("return result").unwrap());
    let quick = format!("{}    return list({{item: None for item in items}}){}", &slow[..start], &slow[end + 13..]);
    fs::write(sandbox.path("tools/macros.bzl"), quick).unwrap();
    sandbox.run("query --step-profile quick").ok();
    sandbox.run("report quick --base slow --fail-above 10%").ok();

    fs::write(sandbox.path("tools/macros.bzl"), slow).unwrap();
    for metric in ["bazel_cpu", "steps"] {
        let verdict =
            sandbox.run(&format!("report slow --base quick --fail-above 10% --metric {metric}")).fails(4, &[]).stdout;
        let blamed = verdict.lines().skip_while(|line| !line.contains("macro test_matrix")).nth(1).unwrap();
        assert!(blamed.ends_with("if item not in result:"), "{verdict}");
    }
}
