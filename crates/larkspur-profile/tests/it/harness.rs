//! Running Starlark under a profiler, and reading the result.

use std::any::type_name_of_val;
use std::env;
use std::process::Command;
use std::time::Duration;

use larkspur::{Globals, Module, Program, Thread, native};
use larkspur_profile::report::Cost;
use larkspur_profile::{CpuOptions, CpuTimer, Profile, Report};

/// Each way in which this system can time CPU samples, at `rate`. The last is the sampling thread.
pub fn timers(rate: u32) -> Vec<CpuOptions> {
    let best = CpuOptions { rate, ..CpuOptions::default() };
    let kernels = [best, CpuOptions { allow_perf: false, ..best }].into_iter().filter(|_| cfg!(target_os = "linux"));
    kernels.chain([CpuOptions { timer: CpuTimer::Thread, ..best }]).collect()
}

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

/// The standard names, and `nap`, which sleeps for some milliseconds.
pub fn globals_with_nap() -> Globals {
    let nap = native!(fn nap(_cx, millis: u64) {
        std::thread::sleep(Duration::from_millis(millis));
        Ok(())
    });
    Globals::standard().builder().function(nap).build().unwrap()
}

/// Runs a program that may call `nap`.
pub fn with_nap(source: &str) -> Module {
    Thread::new().run(&Program::compile("a.star", source, &globals_with_nap()).unwrap()).unwrap()
}

/// What a line cost by itself, which is nothing if it never shows.
pub fn line_cost(profile: &Profile, line: u32) -> Cost {
    Report::new(profile).lines().iter().find(|row| row.key.line == line).map(|row| row.cost).unwrap_or_default()
}

/// What the function with this unique name cost, which is nothing if it never shows.
pub fn cost_of(profile: &Profile, function: &str) -> Cost {
    Report::new(profile).functions().iter().find(|row| row.key == function).map(|row| row.cost).unwrap_or_default()
}
