//! Runaway BUILD files.

use std::time::Instant;

use larkspur::ErrorKind;

use crate::fixture::Fixture;

const ENDLESS: &str = "def targets():
    for n in range(1 << 40):
        native.filegroup(name = str(n))
m = macro(implementation = lambda name, visibility: targets())";

#[test]
fn steps_and_memory_are_limited_for_each_package() {
    for call in ["targets()", "m(name = 'a')"] {
        let mut fixture = Fixture::package(ENDLESS, "targets m", call);
        fixture.options.limits.max_steps = Some(10_000);
        fixture.fails("step");
        (fixture.options.limits.max_steps, fixture.options.limits.max_memory) = (None, Some(1 << 20));
        fixture.fails("memory");
    }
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
    for value in ["[[['x'] * 9999] * 9999] * 9999", "['x' * 99999] * 9999", "['x' * 200] * 50000"] {
        let mut fixture = Fixture::package("x = 1", "x", &format!("filegroup(name = 'f', srcs = {value})"));
        fixture.options.limits.max_memory = Some(1 << 20);
        assert_eq!(fixture.fails("memory"), "");
    }
}

#[test]
fn a_list_that_holds_itself_is_cut_off() {
    assert_eq!(
        Fixture::package("x = 1", "x", "a = []; a.append(a); filegroup(name = 'f', srcs = a)").labels(),
        "//p:f"
    );
}

#[test]
fn a_deadline_ends_the_whole_load() {
    let mut fixture = Fixture::package("def spin(): [None for _ in range(1 << 40) if False]", "spin", "spin()");
    fixture.options.limits.deadline = Some(Instant::now() + std::time::Duration::from_millis(200));
    assert_eq!(fixture.try_load().err().map(|error| error.kind()), Some(ErrorKind::Deadline));
}
