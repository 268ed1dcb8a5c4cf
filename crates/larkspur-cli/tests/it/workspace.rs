//! `check`, `run` and `repl` inside a Bazel workspace, and the options that set one up.

use crate::sandbox::Sandbox;

const DEFS: &str =
    "HERE = Label(':x')\nA, [B] = 1, [2]\ndef name(): return str(Label(':y'))\nr = rule(lambda ctx: None)";

fn workspace(files: &[(&str, &str)]) -> Sandbox {
    let usual = [("ws/MODULE.bazel", "bazel_dep(name = 'r')"), ("ws/lib/BUILD", ""), ("ws/lib/defs.bzl", DEFS)];
    Sandbox::with(&[&usual, files].concat())
}

#[test]
fn check_knows_bazels_names_and_follows_loads_without_running_them() {
    let sandbox = workspace(&[
        ("ws/lib/fails.bzl", "X = fail()"),
        (
            "ws/a/BUILD",
            "load('//lib:defs.bzl', 'B', 'r')\nload('//lib:fails.bzl', 'X')\nload('@r//:a.bzl', 'a')\nr(name = glob([])[0])",
        ),
        ("ws/b/BUILD", "load('//lib:defs.bzl', 'nmae')\nload('//lib:def.bzl', 'A')\nload('@s//:a.bzl', 'a')\nstruct()"),
    ]);
    let outcome = sandbox.run("check ws/lib/defs.bzl ws/a/BUILD");
    assert_eq!(
        (outcome.status, &*outcome.stderr),
        (0, "note: loads from these missing repositories were not followed: @r\n")
    );
    let phrases =
        ["does not define nmae", "b/BUILD:1:24", "`name`", "`defs.bzl`", "visible as @s", "undefined name `struct`"];
    sandbox.run("check ws/b/BUILD").fails(1, &phrases);
}

#[test]
fn check_knows_the_names_of_a_format_for_cquery() {
    let body = "(target): return [providers(target), build_options(target)]";
    let sandbox = workspace(&[("ws/a.bzl", &format!("def format{body}")), ("ws/b.bzl", &format!("def formats{body}"))]);
    sandbox.run("check ws/a.bzl").ok();
    sandbox.run("check ws/b.bzl").fails(1, &["undefined name `providers`"]);
}

#[test]
fn run_loads_by_label_in_any_dialect() {
    let sandbox = workspace(&[
        (
            "ws/tools/main.star",
            "load('//lib:defs.bzl', 'name')\nload('@r//:a.bzl', 'a')\nload('near.star', 'n')\nprint(name(), a, n)",
        ),
        ("ws/tools/near.star", "n = 3"),
        ("ws/lib/main.bzl", "load('defs.bzl', 'HERE')\nprint(HERE == Label(':x'), type(depset()))"),
        ("r/BUILD", ""),
        ("r/a.bzl", "print('loading')\na = 2"),
    ]);
    assert_eq!(sandbox.run("run ws/tools/main.star --repo r=r").ok(), "loading\n@@//lib:y 2 3\n");
    assert_eq!(sandbox.run("run ws/lib/main.bzl --dialect bazel").ok(), "True depset\n");
}

#[test]
fn the_steps_of_files_loaded_by_label_count_for_the_whole_run() {
    let busy = "x = [n for n in range(900)]";
    let main = "load('//lib:a.bzl', a = 'x')\nload('//lib:b.bzl', b = 'x')";
    let sandbox = workspace(&[("ws/lib/a.bzl", busy), ("ws/lib/b.bzl", busy), ("ws/main.star", main)]);
    sandbox.run("run ws/main.star --max-steps 2000").ok();
    sandbox.run("run ws/main.star --max-steps 1500").fails(1, &["step limit"]);
}

#[cfg(unix)]
#[test]
fn a_label_takes_run_no_further_than_a_path_would() {
    let sandbox = workspace(&[
        ("outside/BUILD", ""),
        ("outside/a.bzl", "SECRET !"),
        ("ws/MODULE.bazel", "bazel_dep(name = 'r')\nlocal_path_override(module_name = 'r', path = '../outside')"),
        ("ws/link.star", "load('//lib:link.bzl', 'a')"),
        ("ws/folder.star", "load('//away:b.bzl', 'a')"),
        ("ws/module.star", "load('@r//:a.bzl', 'a')"),
        ("ws/guest/main.star", "load('//lib:defs.bzl', 'A')"),
    ]);
    std::os::unix::fs::symlink(sandbox.path("outside/a.bzl"), sandbox.path("ws/lib/link.bzl")).unwrap();
    std::os::unix::fs::symlink(sandbox.path("outside"), sandbox.path("ws/away")).unwrap();
    for arguments in ["ws/link.star", "ws/folder.star", "ws/module.star", "ws/guest/main.star --root ws/guest"] {
        let outcome = sandbox.run(&format!("run {arguments}")).fails(1, &["--root"]);
        assert!(!outcome.stderr.contains("SECRET") && !outcome.stderr.contains("did you mean"), "{}", outcome.stderr);
    }
    sandbox.run("run ws/guest/main.star").ok();
}

#[test]
fn query_takes_bazels_flags_in_order_and_shows_its_set_up() {
    let sandbox = workspace(&[
        ("ws/.bazelrc", "common:ci --deleted_packages=bad --experimental_sibling_repository_layout"),
        ("ws/bad/BUILD", "fail()"),
        ("ws/a/BUILD", "filegroup(name = 'a', srcs = glob(['*.none']))"),
        ("r/BUILD", ""),
    ]);
    let query = "query ws --config ci --incompatible_disallow_empty_glob --noincompatible_disallow_empty_glob";
    let outcome = sandbox.run(&format!("{query} --verbose --override_module=r=r"));
    assert_eq!((outcome.status, &*outcome.stdout), (0, "filegroup rule //a:a\n"), "{}", outcome.stderr);
    for phrase in [
        "warning: --experimental_sibling_repository_layout",
        "version: Bazel 9, the newest",
        "flag: --deleted_packages=bad (from .bazelrc:1)",
        "repository @@r+: r\n",
    ] {
        assert!(outcome.stderr.contains(phrase), "{phrase}: {}", outcome.stderr);
    }
    sandbox.run(&format!("{query} --incompatible_disallow_empty_glob=true")).fails(3, &["matches nothing"]);
}

#[test]
fn profiles_put_a_finalizer_under_its_line_and_take_no_initializer_for_a_macro() {
    let defs = "def _work(): return [n for n in range(100)]
def _late(name, visibility): _work()
def _initialize(name): _work()
late = macro(implementation = _late, finalizer = True)
tuned = rule(lambda ctx: None, initializer = _initialize)";
    let sandbox = workspace(&[
        ("ws/lib/m.bzl", defs),
        ("ws/BUILD", "load('//lib:m.bzl', 'late', 'tuned')\nlate(name = 'l')\ntuned(name = 't')"),
    ]);
    sandbox.run("query ws --step-profile steps.pb").ok();
    let stacks = sandbox.run("report steps.pb --folded --metric steps").ok();
    let finalizer = stacks.lines().find(|line| line.contains(";late;_late;_work"));
    assert!(finalizer.is_some_and(|line| line.starts_with("<toplevel>") || line.starts_with("BUILD")), "{stacks}");
    let macros = sandbox.run("report steps.pb --macros --metric steps").ok();
    assert!(macros.contains("_late") && !macros.contains("_initialize"), "{macros}");
}

#[test]
fn check_and_disasm_know_the_names_that_run_does() {
    let sandbox = Sandbox::with(&[("MODULE.bazel", ""), ("BUILD", ""), ("m.star", "x = attr.int()")]);
    for command in ["run", "check", "disasm"] {
        sandbox.run(&format!("{command} --dialect bazel m.star")).ok();
        sandbox.run_with_input(&format!("{command} --dialect bazel -"), "x = attr.int()").ok();
        sandbox.run(&format!("{command} m.star")).fails(1, &["undefined name `attr`"]);
    }
}

#[test]
fn the_repl_tries_a_label_again_after_it_has_failed() {
    use std::io::{BufRead, BufReader, Write};

    let sandbox = Sandbox::with(&[("MODULE.bazel", ""), ("BUILD", "")]);
    let mut repl = sandbox.spawn("repl");
    let (mut input, mut output) = (repl.stdin.take().unwrap(), BufReader::new(repl.stdout.take().unwrap()).lines());
    for (text, wanted) in [("x = (", "0"), ("x = 7", "0"), ("", "7")] {
        input.write_all(b"x = 0\nload('//:m.bzl', 'x')\nx\n").unwrap();
        assert_eq!(output.next().unwrap().unwrap(), wanted);
        std::fs::write(sandbox.path("m.bzl"), text).unwrap();
    }
    drop(input);
    assert!(repl.wait().unwrap().success());
}

#[test]
fn a_failed_label_leaves_the_repls_providers_as_they_are() {
    let files =
        [("MODULE.bazel", ""), ("BUILD", ""), ("a.bzl", "P = provider()"), ("b.bzl", "load(':a.bzl', 'P')\nQ = P")];
    let input = "load('//:a.bzl', 'P')\nload('//:typo.bzl', 'Q')\nload('//:b.bzl', 'Q')\nP == Q\n";
    assert_eq!(Sandbox::with(&files).run_with_input("repl", input).fails(0, &["typo.bzl"]).stdout, "True\n");
}
