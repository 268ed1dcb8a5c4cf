//! `larkspur query`.

use std::process::Command;

use crate::sandbox::{Outcome, Sandbox};

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/workspace");

fn example(sandbox: &Sandbox, args: &str) -> Outcome {
    let args = Vec::from_iter(["query", EXAMPLE].into_iter().chain(args.split_whitespace()));
    Outcome::of(sandbox.spawn_tool(env!("CARGO_BIN_EXE_larkspur"), &args).unwrap())
}

#[test]
fn lists_the_example_workspace() {
    let sandbox = Sandbox::with(&[]);
    let targets = example(&sandbox, "").ok();
    assert!(targets.starts_with("config_setting rule //:debug\nalias rule //:shop\nscript_binary rule //app:app\n"));
    assert_eq!(targets.lines().count(), 108);
    assert!(example(&sandbox, "--output macros --jobs 1").ok().contains("test_matrix\tscript_test\t100\n"));
}

#[test]
fn the_summary_finds_the_slow_macro_line_and_package() {
    let outcome = example(&Sandbox::with(&[]), "--profile");
    assert_eq!(outcome.status, 0);
    let first_row = |heading: &str| {
        let mut lines = outcome.stderr.lines().skip_while(|line| !line.split_whitespace().any(|word| word == heading));
        lines.nth(1).unwrap_or_default()
    };
    assert!(first_row("source").contains("if item not in result"), "{}", outcome.stderr);
    assert!(first_row("macro").contains("test_matrix"), "{}", outcome.stderr);
    assert!(first_row("package").contains("//tests"), "{}", outcome.stderr);
}

#[test]
fn profiles_show_the_hosts_work() {
    let sandbox = Sandbox::with(&[]);
    example(&sandbox, "--call-profile calls.pb").ok();
    let stacks = sandbox.run("report calls.pb --folded").ok();
    for frame in ["<parse>", "<compile>", ";glob", ";test_matrix;script_test", ";component;_component;script_library"] {
        assert!(stacks.contains(frame), "{frame} in {stacks}");
    }
}

#[test]
fn failed_packages_are_reported_once_for_each_cause() {
    let (missing, broken) = ("load('@rules_x//:defs.bzl', 'x')", "load('//ok:broken.bzl', 'x')");
    let sandbox = Sandbox::with(&[
        ("MODULE.bazel", ""),
        ("ok/BUILD", "print('hello')\nfilegroup(name = 'f')"),
        ("ok/broken.bzl", "x = 1 // 0"),
        ("a/BUILD", missing),
        ("b/BUILD", missing),
        ("c/BUILD", broken),
        ("d/BUILD", broken),
        ("e/BUILD", "fail('own')"),
    ]);
    let phrases =
        ["hello\n", "--repo rules_x=PATH", "  //a\n  //b\n", "  //c\n  //d\n", "e/BUILD:1", "5 of 6 packages failed"];
    let outcome = sandbox.run("query").fails(3, &phrases);
    assert_eq!(outcome.stdout, "filegroup rule //ok:f\n");
    assert_eq!(outcome.stderr.matches("error: ").count(), 4, "{}", outcome.stderr);
}

#[test]
fn repositories_come_from_options_or_from_bazels_cache() {
    let sandbox = Sandbox::with(&[
        ("ws/MODULE.bazel", "bazel_dep(name = 'r')"),
        ("ws/BUILD", "load('@r//:defs.bzl', 'name')\nfilegroup(name = name)"),
        ("repos/r+/BUILD", ""),
        ("repos/r+/defs.bzl", "name = 'found'"),
    ]);
    let expected = "filegroup rule //:found\n";
    assert_eq!(sandbox.run("query ws --repos repos").ok(), expected);
    assert_eq!(sandbox.run("query ws --repo r=repos/r+").ok(), expected);

    let digest = md5::compute(sandbox.path("ws").canonicalize().unwrap().as_os_str().as_encoded_bytes());
    let base = sandbox.path(&format!("cache/bazel/_bazel_someone/{digest:x}"));
    std::fs::create_dir_all(&base).unwrap();
    std::fs::rename(sandbox.path("repos"), base.join("external")).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_larkspur"));
    let output =
        command.arg("query").current_dir(sandbox.path("ws")).env("XDG_CACHE_HOME", sandbox.path("cache")).output();
    assert_eq!(output.unwrap().stdout, expected.as_bytes());
}

#[test]
fn wrong_arguments_and_limits_have_their_statuses() {
    let sandbox = Sandbox::with(&[("ws/WORKSPACE", ""), ("ws/BUILD", "[None for _ in range(1 << 40) if False]")]);
    sandbox.run("query ./nowhere").fails(1, &["cannot open ./nowhere"]);
    sandbox.run("query nowhere //...").fails(1, &["cannot open nowhere"]);
    sandbox.run("query ws --repos nowhere").fails(1, &["cannot open nowhere"]);
    sandbox.run("query ws --repo r").fails(2, &["want NAME=PATH"]);
    sandbox.run("query ws --bazel-version 6").fails(2, &["want 7, 8 or 9"]);
    sandbox.run("query ws --output xml").fails(2, &["want label_kind"]);
    sandbox.run("query ws --jobs 0").fails(2, &["--jobs"]);
    sandbox.run("query ws --timeout 2s").fails(1, &["time limit exceeded", "BUILD:1"]);
    sandbox.run("query ws --max-steps 100000").fails(3, &["step", "BUILD:1"]);
}
