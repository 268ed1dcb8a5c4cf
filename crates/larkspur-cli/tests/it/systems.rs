//! What has to work alike on every system, though the systems differ.

use std::io::Read;
use std::time::Duration;
use std::{fs, thread};

use crate::sandbox::{Outcome, Sandbox};

#[test]
fn a_file_runs_once_however_its_name_is_spelled() {
    let main = "load('lib/a.star', a = 'x')\nload('LIB/A.star', b = 'x')";
    let sandbox = Sandbox::with(&[("lib/a.star", "x = print('once')"), ("main.star", main)]);
    let outcome = sandbox.run("run main.star");
    assert_eq!((outcome.status == 0, &*outcome.stdout), (sandbox.path("LIB/A.star").exists(), "once\n"));
}

#[test]
fn errors_and_profiles_have_slashes_in_their_paths() {
    let sandbox =
        Sandbox::with(&[("app/lib/a.star", "def f(): fail()"), ("app/main.star", "load('lib/a.star', 'f')\nf()")]);
    fs::create_dir(sandbox.path("out")).unwrap();
    let run = format!("run app{}main.star --step-profile out/steps", std::path::MAIN_SEPARATOR);
    sandbox.run(&run).fails(1, &["app/main.star:2", "app/lib/a.star:1"]);
    assert!(sandbox.run_in("out", "report steps --lines").ok().contains("app/lib/a.star:1  def f(): fail()"));
}

#[test]
fn an_absolute_path_is_loaded_only_from_inside() {
    let sandbox = Sandbox::with(&[("in/a.star", "x = 1"), ("inside/a.star", "x = 1")]);
    let load = |path: &str| {
        fs::write(sandbox.path("in/main.star"), format!("load({:?}, 'x')", sandbox.path(path))).unwrap();
        sandbox.run_in("in", "run main.star")
    };
    load("in/a.star").ok();
    load("in/absent.star").fails(1, &["cannot load"]);
    for path in ["inside/a.star", "inside/absent.star", "in/../inside/a.star"] {
        load(path).fails(1, &["outside the folders"]);
    }
}

#[cfg(any(windows, target_os = "macos"))]
#[test]
fn two_outputs_may_not_differ_only_in_case() {
    Sandbox::with(&[("a", "")]).run("run a --step-profile p --call-profile P").fails(2, &["another output"]);
}

#[test]
fn a_profile_may_go_to_the_null_device() {
    let device = if cfg!(windows) { "NUL" } else { "/dev/null" };
    Sandbox::with(&[("a", "")]).run(&format!("run a --step-profile {device}")).ok();
}

#[test]
fn the_timeout_ends_a_blocked_read_or_write() {
    let sandbox = Sandbox::with(&[("a", "while True: print('x' * 100000)")]);
    for file in ["-", "a"] {
        let mut child = sandbox.spawn(&format!("run {file} --timeout 300ms"));
        let _input = child.stdin.take();
        child.wait().unwrap();
        Outcome::of(child).fails(1, &["time limit exceeded"]);
    }
}

#[test]
fn a_second_that_print_is_blocked_shows_at_its_line_in_the_wall_profile_alone() {
    let sandbox = Sandbox::with(&[("a", "text = 'é' * 100000\nprint(text)")]);
    let mut child = sandbox.spawn("run a --wall-profile wall --cpu-profile cpu --cpu-timer thread --cpu-rate 100");
    child.stdout.as_mut().unwrap().read_exact(&mut [0; 2]).unwrap();
    thread::sleep(Duration::from_secs(1));
    assert_eq!(Outcome::of(child).ok().trim_end(), "é".repeat(99999));
    let seconds_in_print = |profile| {
        let report = sandbox.run(&format!("report {profile} --json")).ok();
        let report: serde_json::Value = serde_json::from_str(&report).unwrap();
        let row = report["lines"].as_array().unwrap().iter().find(|row| row["line"] == 2);
        row.map_or(0.0, |row| row["self"].as_f64().unwrap() / 1e9)
    };
    assert!(seconds_in_print("wall") > 0.9 && seconds_in_print("cpu") < 0.2);
}
