//! The memory options.

use std::fs;

use crate::sandbox::Sandbox;

const LIBRARY: &str = "def make(letter, n):\n    return letter * n\nshared = make('s', 3000)\n";
const MAIN: &str = "load('lib.star', 'make')\nlen(make('g', 5000000))\nkept = make('k', 1000)\n";

/// The value of each stack that ends in `make`, in the order of the report.
fn costs_of_make(sandbox: &Sandbox, metric: &str) -> Vec<String> {
    let folded = sandbox.run(&format!("report heap --folded --metric {metric}")).ok();
    folded.lines().filter_map(|line| Some(line.split_once(";make ")?.1.to_owned())).collect()
}

fn dump_has(sandbox: &Sandbox, text: &str) -> bool {
    let dump = fs::read(sandbox.path("dump")).unwrap();
    assert!(dump.starts_with(b"JAVA PROFILE 1.0.2\0"));
    String::from_utf8_lossy(&dump).contains(text)
}

#[test]
fn the_profile_and_the_dump_describe_the_results() {
    let sandbox = Sandbox::with(&[("a.star", MAIN), ("lib.star", LIBRARY)]);
    sandbox.run("run a.star --heap-profile heap --heap-rate 1 --heap-dump dump").ok();
    assert_eq!(costs_of_make(&sandbox, "alloc_space"), ["3016", "5001032"]);
    assert_eq!(costs_of_make(&sandbox, "inuse_space"), ["3016", "1016"]);
    assert!(sandbox.run("report heap --label type").ok().contains("  <native>\n"));
    assert_eq!(["k", "s", "g"].map(|letter| dump_has(&sandbox, &letter.repeat(1000))), [true, true, false]);
}

#[test]
fn after_an_error_they_describe_the_frames_that_failed() {
    let failing = "def fails():\n    local = make('l', 2000)\n    len(make('g', 9000))\n    fail('oh')\nfails()\n";
    let failing = format!("load('lib.star', 'make')\n{failing}");
    let sandbox = Sandbox::with(&[("a.star", &failing), ("lib.star", LIBRARY), ("b.star", "load('a.star', 'x')")]);
    for command in ["run a.star", "run b.star", "run -"] {
        let command = format!("{command} --heap-profile heap --heap-rate 1 --heap-dump dump");
        let outcome =
            if command.contains("- ") { sandbox.run_with_input(&command, &failing) } else { sandbox.run(&command) };
        outcome.fails(1, &["oh"]);
        assert_eq!(costs_of_make(&sandbox, "inuse_space"), ["3016", "2016"], "{command}");
        assert_eq!(["l", "s", "g"].map(|letter| dump_has(&sandbox, &letter.repeat(1000))), [true, true, false]);
    }
}

#[test]
fn a_memory_limit_leaves_the_culprit_in_the_profile() {
    let source = "def hoard():\n    all = []\n    for i in range(1 << 30):\n        all.append(str(i) * 100)\nhoard()";
    let sandbox = Sandbox::with(&[("a.star", source)]);
    sandbox.run("run a.star --max-memory 16MiB --heap-profile heap").fails(1, &["memory limit"]);
    let report = sandbox.run("report heap --lines").ok();
    assert!(report.lines().find(|line| line.contains("a.star:")).unwrap().contains("a.star:4"), "{report}");
}

#[test]
fn a_file_that_does_not_compile_still_gets_its_outputs() {
    let sandbox = Sandbox::with(&[("a.star", "x = (")]);
    sandbox.run("run a.star --heap-profile heap --heap-dump dump").fails(1, &["a.star:1"]);
    assert!(sandbox.run("report heap").ok().starts_with("inuse_space: ") && dump_has(&sandbox, "java/lang/Object"));
}

#[test]
fn a_query_labels_its_samples_and_dumps_its_modules() {
    let definitions = "def _impl(ctx): pass\nmy_rule = rule(_impl)\nLETTER = 'd'\nDATA = LETTER * 1000\n";
    let build = "load(':defs.bzl', 'my_rule')\nmy_rule(name = 'a')\n";
    let sandbox = Sandbox::with(&[("MODULE.bazel", ""), ("p/defs.bzl", definitions), ("p/BUILD", build)]);
    assert_eq!(sandbox.run("query --heap-profile heap --heap-rate 1 --heap-dump dump").ok(), "my_rule rule //p:a\n");
    assert!(sandbox.run("report heap --label rule").ok().contains("  my_rule\n"));
    assert!(sandbox.run("report heap --lines").ok().contains("p/defs.bzl:4"));
    assert!(dump_has(&sandbox, "<globals>(p/defs.bzl)") && dump_has(&sandbox, &"d".repeat(1000)));
}

#[test]
fn bad_rates_and_paths_are_refused_before_the_run() {
    let sandbox = Sandbox::with(&[("a.star", "print('ran')")]);
    for rate in ["0", "4GiB", "often"] {
        sandbox.run(&format!("run a.star --heap-profile heap --heap-rate {rate}")).fails(2, &["--heap-rate", "want "]);
    }
    assert_eq!(sandbox.run("run a.star --heap-dump absent/d").fails(1, &["cannot write absent/d"]).stdout, "");
    sandbox.run("run a.star --heap-dump a.star").fails(2, &["also an input"]);
    sandbox.run("run a.star --heap-dump out --heap-profile out").fails(2, &["another output"]);
}

#[cfg(target_os = "linux")]
#[test]
fn the_summary_has_the_lines_that_allocate_most() {
    let sandbox = Sandbox::with(&[("a.star", MAIN), ("lib.star", LIBRARY)]);
    let stderr = sandbox.run("run a.star --profile").fails(0, &["alloc_space: "]).stderr;
    let first_row = stderr.split_once("alloc_space: ").unwrap().1.lines().find(|line| line.contains(".star:")).unwrap();
    assert!(first_row.contains("MiB") && first_row.ends_with("lib.star:2  return letter * n"), "{stderr}");
}

const HOG: &str = "def hog(n):\n    held = [str(i) * 200 for i in range(n)]\n";

#[cfg(target_os = "linux")]
#[test]
fn the_summary_says_who_held_the_peak() {
    let garbage = "for i in range(100000): str(i) * 200\n";
    let sandbox = Sandbox::with(&[("a.star", &format!("{HOG}{garbage}hog(20000)\n{garbage}"))]);
    let stderr = sandbox.run("run a.star --profile").fails(0, &["peak_space: "]).stderr;
    let first_row = stderr.split_once("peak_space: ").unwrap().1.lines().find(|line| line.contains(".star:")).unwrap();
    assert!(first_row.contains("MiB") && first_row.contains("a.star:2  held = "), "{stderr}");
}

#[test]
fn a_query_that_hits_the_memory_limit_describes_that_moment() {
    let files = [("MODULE.bazel", ""), ("BUILD", "fail('an ordinary error')"), ("defs.bzl", HOG)];
    let sandbox = Sandbox::with(&[&files[..], &[("p/BUILD", "load('//:defs.bzl', 'hog')\nhog(1000000)")]].concat());
    let outcome = sandbox.run("query --jobs 1 --max-memory 16MiB --heap-profile heap --heap-dump dump");
    assert!(outcome.status != 0 && outcome.stderr.contains("memory limit"), "{outcome:?}");
    for metric in ["inuse_space", "peak_space"] {
        let report = sandbox.run(&format!("report heap --lines --metric {metric}")).ok();
        let first_row = report.lines().find(|line| line.contains('%') && line.contains(':')).unwrap();
        assert!(first_row.contains("MiB") && first_row.contains("defs.bzl:2"), "{report}");
    }
    assert!(dump_has(&sandbox, "<frame>(hog at defs.bzl") && dump_has(&sandbox, &"999".repeat(200)));
}

#[test]
fn a_peak_of_targets_leaves_out_what_an_earlier_macro_has_dropped() {
    let macros = "def temporary():
    held = ['a' * 1000 + str(i) for i in range(8000)]
def declare():
    text = 't' * 500
    for i in range(24000): native.filegroup(name = 't%d' % i, output_group = text)";
    let build = "load(':m.bzl', 'declare', 'temporary')\ntemporary()\ndeclare()";
    let sandbox = Sandbox::with(&[("MODULE.bazel", ""), ("m.bzl", macros), ("BUILD", build)]);
    sandbox.run("query //:t1 --heap-profile heap --heap-rate 4KiB").ok();
    let report = sandbox.run("report heap --metric peak_space --json").ok();
    let macros = &serde_json::from_str::<serde_json::Value>(&report).unwrap()["macros"];
    let whole_mebibytes = |name: &str| {
        let row = macros.as_array().unwrap().iter().find(|row| row["name"] == name);
        row.map_or(0, |row| row["total"].as_u64().unwrap() >> 20)
    };
    assert!(whole_mebibytes("declare") >= 11 && whole_mebibytes("temporary") == 0, "{macros:#}");
}

#[test]
fn a_dump_has_the_files_that_wait_for_the_one_that_failed() {
    let waiting = |letter, next| format!("LETTER = '{letter}'\nheld = LETTER * 1000\nload('{next}.star', 'x')");
    let files = [("a.star", &*waiting("a", "b")), ("b.star", &waiting("b", "c")), ("c.star", "fail('oh')")];
    let sandbox = Sandbox::with(&files);
    sandbox.run("run a.star --heap-dump dump").fails(1, &["oh"]);
    assert!(dump_has(&sandbox, &"a".repeat(1000)) && dump_has(&sandbox, &"b".repeat(1000)));
}
