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
fn the_example_workspace_has_no_faults() {
    let sandbox = Sandbox::with(&[]);
    assert_eq!(example(&sandbox, "--check --noimplicit_deps").ok(), "");
    let path = example(&sandbox, "somepath(//app,//lib/json) --noimplicit_deps").ok();
    assert_eq!(path, "//app:app\n//lib/net:net\n//lib/json:json\n");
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
    if cfg!(windows) {
        let workspace = sandbox.path("ws").canonicalize().unwrap();
        std::fs::write(base.join("DO_NOT_BUILD_HERE"), larkspur_syntax::path_name(&workspace).to_lowercase()).unwrap();
    }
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
    sandbox.run("query ws --output xml").fails(2, &["'xml'", "label_kind, label"]);
    sandbox.run("query ws --jobs 0").fails(2, &["--jobs"]);
    sandbox.run("query ws --timeout 2s").fails(1, &["time limit exceeded", "BUILD:1"]);
    sandbox.run("query ws --max-steps 100000").fails(3, &["step", "BUILD:1"]);
}

fn shop() -> Sandbox {
    Sandbox::with(&[
        ("MODULE.bazel", ""),
        ("lib/BUILD", "filegroup(name = 'lib', srcs = ['a.c'])\ngenrule(name = 'make', outs = ['o'], cmd = '')"),
        ("lib/a.c", ""),
        ("app/BUILD", "filegroup(name = 'app', srcs = ['//lib'])"),
        ("question", "\u{feff}deps(//app)\r\n  - //app\r\n"),
    ])
}

#[test]
fn operands_are_a_folder_and_an_expression() {
    let shop = shop();
    assert_eq!(shop.run("query //app/...").ok(), "//app:app\n");
    assert_eq!(shop.run("query app").ok().lines().count(), 3);
    assert_eq!(shop.run("query lib a.c").ok(), "//lib:a.c\n");
    assert_eq!(shop.run_in("lib", "query :all").ok(), "//lib:lib\n//lib:make\n");
    assert_eq!(shop.run("query --query_file question").ok(), "//lib:a.c\n//lib:lib\n");
    shop.run("query //app --query_file question").fails(2, &["not both"]);
}

#[test]
fn the_last_form_of_a_switch_counts() {
    let shop = shop();
    for flags in ["--noimplicit_deps", "--implicit_deps --implicit_deps=false", "--tool_deps --notool_deps"] {
        assert_eq!(shop.run(&format!("query deps(//lib:make) {flags}")).ok(), "//lib:make\n");
    }
    std::fs::write(shop.path(".bazelrc"), "query --noimplicit_deps").unwrap();
    assert_eq!(shop.run("query deps(//lib:make)").ok(), "//lib:make\n");
    let outcome = shop.run("query deps(//lib:make) --implicit_deps");
    assert!(outcome.fails(0, &["warning: repository @bazel_tools"]).stdout.contains("genrule-setup.sh"));
}

#[test]
fn expressions_fail_with_bazels_statuses() {
    let shop = shop();
    shop.run("query deps(//app").fails(2, &["<query>:1:11"]);
    assert_eq!(shop.run("query //app+//lib:lob").fails(7, &["did you mean `//lib:lib`"]).stdout, "");
    assert_eq!(shop.run("query //app+//lib:lob -k").fails(3, &["no such target"]).stdout, "//app:app\n");
}

#[test]
fn affected_targets_and_faults() {
    let shop = shop();
    assert_eq!(shop.run_with_input("query --affected", "lib/a.c\n").stdout, "//app:app\n//lib:lib\n");
    let outcome = shop.run("query --check").fails(1, &["1 fault"]);
    assert_eq!(outcome.stdout, "app/BUILD:1:10: //app:app in `srcs`: //lib:lib is not visible\n");
    assert_eq!(shop.run("query //lib --check").ok(), "");
}
