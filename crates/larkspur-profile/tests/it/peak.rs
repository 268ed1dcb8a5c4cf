//! `peak_space`: what was alive at the high-water mark.

use std::num::NonZeroU32;
use std::sync::{Arc, Barrier};
use std::thread;

use larkspur::hooks::Labels;
use larkspur::{Globals, Program, Thread, native};
use larkspur_profile::{HeapProfiler, Profile, Report};

use crate::harness::{alone, compile, cost_of};

/// `hog(n)` holds n strings of 1,016 bytes and their list. The garbage of `churn` lives through collections.
const LIBRARY: &str = "\
def hog(n, then = None):
    held = ['%d' % (1000000 + i) + 'x' * 997 for i in range(n)]
    return then and then()
def churn():
    for round in range(12):
        batch = ['y' * (1000 + i % 2) for i in range(3000)]
";
const BYTES_EACH: i64 = 1016 + 8;

fn peak_of(source: &str, rate: u32) -> Profile {
    let program = compile(&format!("{LIBRARY}{source}"));
    let profiler = HeapProfiler::start_with(NonZeroU32::new(rate).unwrap()).unwrap();
    Thread::new().execute(&program).unwrap();
    let mut profile = profiler.stop([]).profile;
    assert_eq!(profile.metrics()[profile.default_metric()].name, "inuse_space");
    profile.set_default_metric("peak_space").unwrap();
    profile
}

#[track_caller]
fn assert_near(found: i64, truth: i64) {
    eprintln!("peak: {:.3} of the truth", found as f64 / truth as f64);
    assert!((found - truth).abs() * 100 <= truth * 15, "{found} is not near {truth}");
}

#[test]
fn a_hog_between_two_makers_of_garbage_holds_the_peak() {
    alone(|| {
        for (rate, count) in [(1, 20_000), (4096, 31_000), (4096, 50_000)] {
            let profile = peak_of(&format!("churn()\nhog({count})\nchurn()"), rate);
            assert_near(Report::new(&profile).total().cost.own, count * BYTES_EACH);
            assert_near(cost_of(&profile, "hog").total, count * BYTES_EACH);
            assert_eq!(Report::new(&profile).lines()[0].key.line, 2);
        }
    });
}

#[test]
fn hogs_that_take_turns_do_not_add_up() {
    alone(|| {
        let profile = peak_of("for _ in range(5): hog(20000)", 1);
        assert_near(Report::new(&profile).total().cost.own, 20_000 * BYTES_EACH);
    });
}

#[test]
fn hogs_on_two_threads_add_up_under_their_labels() {
    alone(|| {
        let both_full = Arc::new(Barrier::new(2));
        let meet = native!(fn meet(_cx) { Ok(both_full.wait().is_leader()) });
        let globals = Globals::standard().builder().function(meet).build().unwrap();
        let hog = |name, count| {
            let program = Program::compile("a.star", format!("{LIBRARY}hog({count}, meet)"), &globals).unwrap();
            Labels::new([("package", name)]).scope(|| Thread::new().execute(&program)).unwrap();
        };
        let profiler = HeapProfiler::start_with(NonZeroU32::new(4096).unwrap()).unwrap();
        thread::scope(|scope| [scope.spawn(|| hog("a", 30_000)), scope.spawn(|| hog("b", 20_000))].map(drop));
        let profile = profiler.stop([]).profile;
        let packages = Report::new(&profile).with_metric("peak_space").unwrap().label("package");
        assert_near(packages[0].cost.own, 30_000 * BYTES_EACH);
        assert_near(packages[1].cost.own, 20_000 * BYTES_EACH);
    });
}

#[test]
fn a_heap_profile_without_a_peak_can_be_compared_and_added() {
    alone(|| {
        let mut new = peak_of("hog(10)", 1);
        let old = Profile::new(new.metrics()[..4].iter().map(|metric| (&*metric.name, &*metric.unit)));
        let allocated = new.total(1);
        for (report, sign) in [(Report::compare(&new, &old), 1), (Report::compare(&old, &new), -1)] {
            assert_eq!(report.unwrap().with_metric("alloc_space").unwrap().total().change().own, sign * allocated);
        }
        new.merge(&old).unwrap();
        assert_eq!((new.metrics().len(), new.total(1)), (4, allocated));
    });
}
