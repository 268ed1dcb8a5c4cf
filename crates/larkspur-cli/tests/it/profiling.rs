//! The profiling options, and `report`.

use std::fs;

use crate::sandbox::Sandbox;

pub const FIB: &str = include_str!("../../../../examples/fib.star");

#[test]
fn a_report_counts_merges_and_compares() {
    let sandbox = Sandbox::with(&[("a.star", FIB), ("b.star", &format!("# Less.\n{}", FIB.replace("(20))", "(10))")))]);
    sandbox.run("run a.star --call-profile a --embed-sources").ok();
    sandbox.run("run b.star --call-profile b").ok();
    fs::remove_file(sandbox.path("a.star")).unwrap();
    let first_row = |args| {
        sandbox.run(args).ok().lines().find(|line| line.contains("%  ") && line.contains("fib")).unwrap().to_owned()
    };
    assert!(first_row("report a --metric calls").starts_with("  21891 "));
    assert!(first_row("report a a a --metric calls").starts_with("  65673 "));
    assert!(first_row("report b --base a --metric calls").starts_with("  -21714 "));
    assert!(sandbox.run("report a --lines").ok().contains("  def fib(n):\n"));
    assert!(sandbox.run("report a --folded --metric calls").ok().contains("\n<toplevel>;fib;fib 2\n"));
    sandbox.run("report a --metric cpu").fails(1, &["no metric named cpu; it has calls/count, time/nanoseconds"]);
}

#[test]
fn roots_name_the_functions_where_the_work_fans_out() {
    let source =
        "def a(): [abs(i) for i in range(300)]\ndef b(): [abs(i) for i in range(100)]\ndef all(): a(), b()\nall()";
    let sandbox = Sandbox::with(&[("a.star", source)]);
    sandbox.run("run a.star --call-profile calls").ok();
    let roots = sandbox.run("report calls --roots --metric calls").ok();
    let rows = roots
        .lines()
        .skip_while(|line| !line.ends_with("root"))
        .skip(1)
        .map(|row| Vec::from_iter(row.split_whitespace().step_by(2)));
    assert_eq!(Vec::from_iter(rows), [["302", "a"], ["102", "b"]]);
}

#[test]
fn a_cut_or_foreign_file_gets_a_clear_error() {
    let sandbox = Sandbox::with(&[("a.star", FIB), ("empty", "")]);
    sandbox.run("run a.star --call-profile whole").ok();
    let whole = fs::read(sandbox.path("whole")).unwrap();
    fs::write(sandbox.path("cut"), &whole[..whole.len() / 2]).unwrap();
    for file in ["cut", "a.star", "empty"] {
        sandbox
            .run(&format!("report whole {file}"))
            .fails(1, &[&format!("cannot read {file}: not a valid pprof profile")]);
    }
}

#[test]
fn a_bad_output_path_is_refused_before_the_run() {
    let sandbox = Sandbox::with(&[("a.star", FIB)]);
    assert_eq!(sandbox.run("run a.star --call-profile absent/p").fails(1, &["cannot write absent/p"]).stdout, "");
    sandbox.run("run a.star --call-profile .").fails(1, &["cannot write ."]);
    sandbox.run("run a.star --call-profile ./a.star").fails(2, &["also an input"]);
    sandbox.run("run a.star --cpu-profile p --call-profile p").fails(2, &["another output"]);
    assert_eq!(fs::read_to_string(sandbox.path("a.star")).unwrap(), FIB);
    assert_eq!(fs::read_dir(sandbox.path("")).unwrap().count(), 1);
}

#[cfg(target_os = "linux")]
mod sampled {
    use std::io::{BufRead, BufReader};

    use crate::sandbox::{Outcome, Sandbox};

    const EVERY_PROFILE: &str = "--profile --cpu-profile cpu --call-profile calls --heap-profile heap --heap-dump dump";
    const WORK: &str = "def work():\n    for i in range(3000000): x = i ^ 5\nwork()\n";

    #[track_caller]
    fn check_profiles(sandbox: &Sandbox) {
        for profile in ["cpu", "calls"] {
            assert!(sandbox.run(&format!("report {profile} --folded")).ok().contains("<toplevel>;work "));
        }
    }

    #[test]
    fn profiles_are_written_however_the_run_ends() {
        for (ending, status, message) in [("", 0, ""), ("fail('oh')", 1, "oh"), ("while True: pass", 1, "step limit")] {
            let sandbox = Sandbox::with(&[("a.star", &format!("{WORK}{ending}"))]);
            let outcome = sandbox.run(&format!("run a.star --max-steps 4000000 {EVERY_PROFILE}"));
            outcome.fails(status, &[message, "cpu: ", "  work  ", "a.star:2  for i in range(3000000): x = i ^ 5"]);
            check_profiles(&sandbox);
        }
    }

    #[test]
    fn ctrl_c_gives_a_backtrace_and_the_profiles() {
        let sandbox = Sandbox::with(&[("a.star", &format!("{WORK}print('hung')\nwhile True: pass"))]);
        let mut child = sandbox.spawn(&format!("run a.star --timeout 60s {EVERY_PROFILE}"));
        assert_eq!(BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap(), "hung");
        Outcome::of(sandbox.spawn_tool("sh", &["-c", &format!("kill -INT {}", child.id())]).unwrap()).ok();
        Outcome::of(child).fails(130, &["a.star:5:"]);
        check_profiles(&sandbox);
    }

    #[test]
    fn one_failed_write_does_not_lose_the_other_profiles() {
        let sandbox = Sandbox::with(&[("a.star", WORK)]);
        sandbox.run("run a.star --cpu-profile /dev/full --call-profile calls").fails(1, &["cannot write /dev/full"]);
        assert!(sandbox.run("report calls").ok().contains("work"));
        sandbox.run("run a.star --cpu-profile cpu").ok();
        sandbox.run("report cpu calls").fails(1, &["cannot merge calls: the profiles are of different kinds"]);
    }
}

#[test]
fn a_sum_knows_a_file_by_any_name_and_says_if_it_has_changed() {
    let work = "def work(): pass\nwork()\n";
    let sandbox = Sandbox::with(&[("x/main.star", work), ("y/x/main.star", work), ("z/main.star", "pass")]);
    for (folder, file, profile) in [(".", "x/main.star", "a"), (".", "./x/main.star", "b"), ("x", "main.star", "../c")]
    {
        sandbox.run_in(folder, &format!("run {file} --call-profile {profile}")).ok();
    }
    sandbox.run("run y/x/main.star --call-profile d").ok();
    sandbox.run_in("z", "run main.star --call-profile ../e").ok();
    let folded = sandbox.run("report a b c d --metric calls --folded").ok();
    assert!(folded.contains("work in x/main.star 3\n") && folded.contains("work in y/x/main.star 1\n"), "{folded}");
    assert!(sandbox.run("report c e").ok().contains("different versions of main.star"));
}
