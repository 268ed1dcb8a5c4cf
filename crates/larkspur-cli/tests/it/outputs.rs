//! Output files lose nothing, and profiles give away no source.

use std::fs;

use crate::sandbox::Sandbox;

const OPTIONS: [&str; 4] = ["--call-profile", "--step-profile", "--heap-profile", "--heap-dump"];
const LIBRARY: &str = "def work():\n    return [abs(i) for i in range(9)]\n";
const MAIN: &str = "load('lib.star', 'work')\nprint(len(work()))\n";

fn project() -> Sandbox {
    Sandbox::with(&[("a.star", MAIN), ("lib.star", LIBRARY), ("MODULE.bazel", ""), ("BUILD", "x = 1\n"), ("sub/x", "")])
}

#[test]
fn no_option_replaces_a_file_of_another_kind() {
    let sandbox = project();
    sandbox.run("run a.star --call-profile calls --heap-dump dump").ok();
    let commands = ["run a.star", "query"].map(|command| OPTIONS.map(|option| format!("{command} {option}")));
    for command in commands.into_iter().flatten().chain(["report calls --html".to_owned()]) {
        for file in ["lib.star", "BUILD", if command.ends_with("dump") { "calls" } else { "dump" }] {
            let before = fs::read(sandbox.path(file)).unwrap();
            let outcome = sandbox.run(&format!("{command} {file}")).fails(1, &[file, "the file exists and is not a"]);
            assert_eq!((outcome.stdout, fs::read(sandbox.path(file)).unwrap()), (String::new(), before));
        }
    }
    for _ in 0..2 {
        sandbox.run("run a.star --heap-profile calls --heap-dump dump").ok();
        sandbox.run("report calls --html page").ok();
    }
}

#[test]
fn a_program_that_did_not_run_keeps_the_old_results() {
    for (command, broken, status) in [
        ("run a.star", "a.star", 1),
        ("run a.star", "lib.star", 1),
        ("query", "BUILD", 3),
        ("query //:all", "m.bzl", 7),
        ("test", "m.bzl", 1),
    ] {
        for option in OPTIONS {
            let (sandbox, command) = (project(), format!("{command} {option} out"));
            let loader = "load(':m.bzl', 'x')\n";
            fs::write(sandbox.path("m.bzl"), "x = 1").unwrap();
            fs::write(sandbox.path("BUILD"), loader).unwrap();
            fs::write(sandbox.path("a_test.bzl"), format!("{loader}def test_a(): pass")).unwrap();
            sandbox.run(&command).ok();
            let before = fs::read(sandbox.path("out")).unwrap();
            fs::write(sandbox.path(broken), "x = [\n").unwrap();
            sandbox.run(&command).fails(status, &["could not be loaded, so out is unchanged"]);
            assert_eq!(fs::read(sandbox.path("out")).unwrap(), before, "{command}");
        }
    }
}

#[test]
fn a_dash_is_standard_output_or_is_refused() {
    let sandbox = project();
    for option in OPTIONS {
        sandbox.run(&format!("run a.star {option} -")).fails(2, &["standard output"]);
    }
    sandbox.run("run a.star --call-profile calls").ok();
    assert!(sandbox.run("report calls --html -").ok().starts_with("<!doctype html>"));
    sandbox.run("report calls --html - --lines").fails(2, &["standard output"]);
    assert!(!sandbox.path("-").exists());
}

#[test]
fn a_report_reads_the_source_unless_it_was_embedded() {
    let sandbox = project();
    sandbox.run("run a.star --call-profile sub/bare").ok();
    sandbox.run("run a.star --call-profile sub/full --embed-sources").ok();
    let quotes = |args: &str| sandbox.run(&format!("report --lines {args}")).ok().contains("for i in range(9)");
    assert!(quotes("sub/bare"));

    fs::rename(sandbox.path("lib.star"), sandbox.path("sub/lib.star")).unwrap();
    fs::write(sandbox.path("lib.star"), format!("# Edited.\n{LIBRARY}")).unwrap();
    assert_eq!(["sub/bare", "sub/full", "sub/bare --source-root sub"].map(quotes), [false, true, true]);
    assert!(sandbox.run("report sub/bare --lines").ok().contains("lib.star:1  (the file has changed since it ran)"));
}

#[test]
fn a_report_points_out_a_misspelt_folder_or_label() {
    let sandbox = project();
    sandbox.run("run a.star --heap-profile heap --heap-rate 1").ok();
    sandbox.run("report heap --lines --source-root sbu").fails(1, &["cannot read the folder sbu"]);
    let warning = sandbox.run("report heap --label tpye").stderr;
    assert!(warning.contains("no sample has the label \"tpye\"") && warning.contains("\"type\""), "{warning}");
    assert_eq!(sandbox.run("report heap --label type").stderr, "");
}

#[test]
fn a_report_finds_the_source_of_a_workspace_from_outside_it() {
    let files = [("w/MODULE.bazel", ""), ("w/p/BUILD", "load('@dep//:a.bzl', 'work')\nwork()"), ("dep/BUILD", "")];
    let sandbox = Sandbox::with(&[&files[..], &[("dep/a.bzl", LIBRARY)]].concat());
    sandbox.run("query w --repo dep=dep --call-profile calls").ok();
    let report = sandbox.run("report calls --lines").ok();
    assert!(report.contains("load('@dep") && report.contains("for i in range(9)"), "{report}");
}

#[cfg(unix)]
#[test]
fn a_pipe_gets_the_whole_result_unless_its_reader_is_stuck() {
    let sandbox = Sandbox::with(&[("a.star", "x = [str(i) for i in range(20000)]\nwhile True: pass")]);
    let command = "run a.star --timeout 500ms --heap-dump pipe";
    nix::unistd::mkfifo(&sandbox.path("pipe"), nix::sys::stat::Mode::S_IRWXU).unwrap();
    sandbox.run(command).fails(1, &["cannot write pipe: time limit exceeded"]);

    let child = sandbox.spawn("run a.star --max-steps 100000 --heap-dump pipe");
    assert!(fs::read(sandbox.path("pipe")).unwrap().len() > 1 << 20);
    assert!(!crate::sandbox::Outcome::of(child).stderr.contains("cannot write"));

    let _stuck = fs::File::options().read(true).write(true).open(sandbox.path("pipe")).unwrap();
    sandbox.run(command).fails(1, &["cannot write pipe: time limit exceeded"]);
}
