//! Running Starlark under a profiler, and reading the result.

use std::any::type_name_of_val;
use std::env;
use std::process::Command;

use larkspur::{Globals, Module, Program, Thread};
use larkspur_profile::report::Cost;
use larkspur_profile::{Profile, Report};

/// Runs the body of the calling test in a process of its own, because a profiler sees the whole process.
pub fn alone(body: impl FnOnce()) {
    const MARK: &str = "LARKSPUR_TEST_ALONE";
    if env::var_os(MARK).is_some() {
        return body();
    }
    let test = type_name_of_val(&body).trim_start_matches("it::").trim_end_matches("::{{closure}}");
    let child = Command::new(env::current_exe().unwrap())
        .args(["--exact", test, "--nocapture"])
        .env(MARK, "1")
        .output()
        .unwrap();
    let (stdout, stderr) = (String::from_utf8_lossy(&child.stdout), String::from_utf8_lossy(&child.stderr));
    eprint!("{stderr}");
    assert!(child.status.success() && stdout.contains(" 1 passed"), "{}\n{stdout}", child.status);
}

pub fn compile(source: &str) -> Program {
    Program::compile("a.star", source, &Globals::extended()).unwrap()
}

pub fn run(source: &str) -> Module {
    Thread::new().run(&compile(source)).unwrap()
}

/// What the function with this unique name cost, which is nothing if it never shows.
pub fn cost_of(profile: &Profile, function: &str) -> Cost {
    Report::new(profile).functions().iter().find(|row| row.key == function).map(|row| row.cost).unwrap_or_default()
}
