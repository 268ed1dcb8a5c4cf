//! Runaway BUILD files.

use std::time::Instant;

use larkspur::ErrorKind;

use crate::fixture::Fixture;

const ENDLESS: &str = "def targets():
    for n in range(1 << 40):
        native.filegroup(name = str(n))
m = macro(implementation = lambda name, visibility: targets())";

#[test]
fn steps_are_limited_for_each_package() {
    for call in ["targets()", "m(name = 'a')"] {
        let mut fixture = Fixture::package(ENDLESS, "targets m", call);
        fixture.options.limits.max_steps = Some(10_000);
        fixture.fails("step");
    }
    let mut fixture = many_packages("x = [n for n in range(9000)]");
    fixture.options.limits.max_steps = Some(10_000);
    fixture.ok();
}

fn many_packages(build: &str) -> Fixture {
    let paths: Vec<_> = (0..20).map(|n| format!("p{n}/BUILD")).collect();
    Fixture::new(&Vec::from_iter(paths.iter().map(|path| (path.as_str(), build))))
}

#[track_caller]
fn runs_out_of_memory(mut fixture: Fixture) {
    fixture.options.limits.max_memory = Some(4 << 20);
    assert_eq!(fixture.try_load().err().map(|error| error.kind()), Some(ErrorKind::MemoryLimit));
}

#[test]
fn memory_is_limited_for_the_whole_workspace() {
    for build in [
        "filegroup(name = 'a', tags = ['t' * 500000])",
        "exports_files(['f' * 500000])",
        "genrule(name = 'a', outs = ['o' * 500000])",
        "package_group(name = 'g', packages = ['//' + 'p' * 500000])",
        "package(features = ['f' * 500000])",
        "glob(['*'], exclude = ['x' * 500000])",
    ] {
        let mut one = Fixture::new(&[("BUILD", build)]);
        one.options.limits.max_memory = Some(4 << 20);
        one.ok();
        runs_out_of_memory(many_packages(build));
    }
    for call in ["targets()", "m(name = 'a')"] {
        runs_out_of_memory(Fixture::package(ENDLESS, "targets m", call));
    }
}

#[test]
fn frozen_files_and_module_files_count_towards_the_memory() {
    let names: Vec<_> = (0..20).map(|n| format!("f{n}.bzl")).collect();
    let build: String = names.iter().enumerate().map(|(n, name)| format!("load(':{name}', x{n} = 'x')\n")).collect();
    let files = names.iter().map(|name| (name.as_str(), "x = 'x' * 500000")).chain([("BUILD", &*build)]);
    runs_out_of_memory(Fixture::new(&Vec::from_iter(files)));
    runs_out_of_memory(Fixture::new(&[("MODULE.bazel", "n = 'x' * 500000\n[bazel_dep(name = n) for _ in range(20)]")]));
}

#[test]
fn listings_count_towards_the_memory_until_the_workspace_is_dropped() {
    let names: Vec<_> = (0..200).map(|n| format!("data/{n:0200}")).collect();
    let budget_after = |fixture: &Fixture| {
        let workspace = fixture.open().unwrap();
        let before = workspace.budget().memory();
        workspace.load().unwrap();
        (workspace.budget().memory() - before, workspace.budget().clone())
    };
    let (grown, budget) = budget_after(&Fixture::new(&Vec::from_iter(names.iter().map(|name| (name.as_str(), "")))));
    assert!(grown > 200 * 200, "{grown}");
    assert!(budget.memory() < 200 * 200, "{}", budget.memory());
}

#[test]
fn a_glob_is_bounded() {
    Fixture::new(&[("BUILD", "glob(['a' * 100000])")]).fails("longer than 64 KiB");
    let mut fixture = Fixture::new(&[("BUILD", "glob(['a' * 60000] * 1000, allow_empty = True)")]);
    fixture.options.limits.max_steps = Some(100_000);
    fixture.fails("step");
}

#[test]
fn many_patterns_do_not_each_cost_every_file() {
    let names: Vec<_> = (0..500).map(|n| format!("p/d/file_{n}.txt")).collect();
    let build = "load('//:check.bzl', 'eq')
ends = ['**/*_%d.txt' % n for n in range(500)]
eq(len(glob(ends)), 500)
eq(glob(['d/*'], exclude = ends[1:]), ['d/file_0.txt'])";
    let files = names.iter().map(|name| (name.as_str(), "")).chain([("p/BUILD", build)]);
    let mut fixture = Fixture::new(&Vec::from_iter(files));
    fixture.options.limits.max_steps = Some(25_000);
    fixture.ok();
}

#[test]
fn errors_that_let_a_file_go_on_are_capped() {
    let fixture = Fixture::new(&[("BUILD", "[filegroup(name = str(n), bad = 1) for n in range(1000)]")]);
    let loaded = fixture.try_load().unwrap();
    assert_eq!((loaded.targets().count(), loaded.packages()[0].errors().len()), (1000, 101));
}

#[test]
fn a_symbolic_macros_steps_count_for_its_package() {
    let defs = "def _m(name, visibility): [n for n in range(1000)]\nm = macro(implementation = _m)";
    let mut fixture = Fixture::package(defs, "m", "[m(name = str(n)) for n in range(100)]");
    fixture.options.limits.max_steps = Some(10_000);
    fixture.fails("step");
}

#[test]
fn a_value_that_is_far_larger_when_copied_meets_the_limit() {
    for value in ["['x' * 99999] * 9999", "['x' * 200] * 50000"] {
        runs_out_of_memory(Fixture::package("x = 1", "x", &format!("filegroup(name = 'f', tags = {value})")));
    }
}

#[test]
fn a_list_that_holds_itself_is_refused() {
    Fixture::package("x = 1", "x", "a = []; a.append(a); filegroup(name = 'f', srcs = a)")
        .fails("got list, want string");
}

#[test]
fn a_deadline_ends_the_whole_load() {
    let mut fixture = Fixture::package("def spin(): [None for _ in range(1 << 40) if False]", "spin", "spin()");
    fixture.options.limits.deadline = Some(Instant::now() + std::time::Duration::from_millis(200));
    assert_eq!(fixture.try_load().err().map(|error| error.kind()), Some(ErrorKind::Deadline));
}
