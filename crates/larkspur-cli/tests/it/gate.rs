//! `report --fail-above`, and `--json`.

use std::fs;

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

const BEFORE: &str = "def work():\n    for i in range(100):\n        abs(i)\nwork()\n";
const AFTER: &str = "# Slower.\ndef work():\n    for i in range(100):\n        abs(i), abs(i)\nwork()\n";

fn two_versions() -> Sandbox {
    let sandbox = Sandbox::with(&[("a.star", BEFORE)]);
    sandbox.run("run a.star --call-profile old").ok();
    fs::write(sandbox.path("a.star"), AFTER).unwrap();
    sandbox.run("run a.star --call-profile new").ok();
    sandbox
}

#[test]
fn the_status_is_4_only_above_the_threshold() {
    let sandbox = two_versions();
    let gate = |args: &str| sandbox.run(&format!("report --metric calls {args}"));
    assert!(gate("new --base old --fail-above 10%").fails(4, &[]).stdout.contains("macro work: 202, was 102 (+100"));
    assert!(gate("new --base old --fail-above 100%").ok().contains("passed: "));
    gate("old --base new --fail-above 0%").ok();
    gate("new --fail-above 10%").fails(2, &["--base"]);
    for threshold in ["10", "-1%", "inf%", "NaN%"] {
        gate(&format!("new --base old --fail-above={threshold}")).fails(2, &["want a percentage"]);
    }
}

#[test]
fn json_has_every_table_and_the_verdict() {
    let sandbox = two_versions();
    let plain: Value = serde_json::from_str(&sandbox.run("report new --metric calls --json").ok()).unwrap();
    assert_eq!((&plain["metric"], &plain["unit"]), (&json!("calls"), &json!("count")));
    let work = json!({"name": "work", "file": "a.star", "line": 2, "self": 202, "total": 202, "count": 0});
    assert_eq!((&plain["macros"][0], &plain["functions"][0]["name"]), (&work, &json!("abs")));
    assert_eq!((&plain["lines"][0]["source"], &plain["calls"][1]["callee"]), (&json!("def work():"), &json!("abs")));

    let outcome = sandbox.run("report new --base old --metric calls --fail-above 10% --json --top 1").fails(4, &[]);
    let compared: Value = serde_json::from_str(&outcome.stdout).unwrap();
    assert_eq!(compared["functions"].as_array().unwrap().len(), 1);
    let grown = &compared["regressions"][1];
    assert_eq!(
        [&grown["kind"], &grown["base"]["total"], &grown["change"]["total"]],
        [&json!("macro"), &json!(102), &json!(100)]
    );
    assert_eq!(grown["lines"][0]["line"], 2);
}

#[test]
fn a_run_that_was_cut_short_does_not_pass() {
    let sandbox = two_versions();
    sandbox.run("run a.star --call-profile cut --max-steps 50").fails(1, &[]);
    sandbox.run("report cut --base old --fail-above 10%").fails(1, &["cannot judge by cut", "only a part"]);
    sandbox.run("report old --base cut --fail-above 10%").fails(1, &["cannot judge by cut"]);
    assert!(sandbox.run("report cut --base old").ok().contains("only a part"));
}

#[test]
fn nor_does_a_query_or_a_test_that_a_limit_has_stopped() {
    let (build, test) = ("[x for x in range(9999)]", "def test_a(): [x for x in range(9999)]");
    let sandbox = Sandbox::with(&[("MODULE.bazel", ""), ("BUILD", build), ("a_test.star", test)]);
    for (command, status) in [("query //:all", 7), ("query //:all --keep_going", 3), ("test", 1)] {
        sandbox.run(&format!("{command} --step-profile whole")).fails(0, &[]);
        sandbox.run("report whole --base whole --fail-above 1%").ok();
        sandbox.run(&format!("{command} --step-profile cut --max-steps 1000")).fails(status, &[]);
        sandbox.run("report cut --base whole --fail-above 1%").fails(1, &["cannot judge by cut"]);
    }
}

#[test]
fn nor_does_a_run_whose_reader_went_away_or_that_found_no_test() {
    let sandbox =
        Sandbox::with(&[("a.star", "for i in range(999999): print(i)"), ("a_test.star", "def test_a(): pass")]);
    let mut child = sandbox.spawn("run a.star --step-profile piped");
    drop(child.stdout.take());
    assert!(child.wait().unwrap().success());
    sandbox.run("test --filter zzz --step-profile none").fails(1, &["no test"]);
    for cut in ["piped", "none"] {
        sandbox.run(&format!("report {cut} --base {cut} --fail-above 1%")).fails(1, &["cannot judge"]);
    }
}

#[test]
fn functions_of_one_name_are_followed_when_they_move() {
    let maker = |name, turns| {
        format!("def {name}():\n    def inner():\n        for _ in range({turns}): pass\n    return inner\n")
    };
    let (a, b, calls) = (maker("a", 1000), maker("b", 50000), "a()()\nb()()\n");
    let sandbox = Sandbox::with(&[("a.star", &format!("{a}{b}{calls}(lambda: list(range(9999)))()"))]);
    sandbox.run("run a.star --step-profile old").ok();
    fs::write(sandbox.path("a.star"), format!("{b}{a}{calls}( lambda: list(range(9999)))()")).unwrap();
    sandbox.run("run a.star --step-profile new").ok();
    let compared: Value =
        serde_json::from_str(&sandbox.run("report new --base old --json --fail-above 0%").ok()).unwrap();
    assert!(compared["functions"].as_array().unwrap().iter().all(|row| row["change"]["total"] == 0), "{compared:#}");
}
