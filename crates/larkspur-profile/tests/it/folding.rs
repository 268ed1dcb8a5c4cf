//! The exact profilers on programs that have far more stacks than lines.

use larkspur::{Budget, ErrorKind, Limits, Thread};
use larkspur_profile::{CallProfiler, Profile, Report};

use crate::harness::{alone, compile, run};
use crate::heap::exact;

fn small_budget() -> Budget {
    Budget::new(Limits { max_memory: Some(8 << 20), ..Limits::default() })
}

/// The own and total cost of a function.
fn of_function(profile: &Profile, metric: &str, name: &str) -> (i64, i64) {
    let report = Report::new(profile).with_metric(metric).unwrap();
    report.functions().iter().find(|row| row.key == name).map(|row| (row.cost.own, row.cost.total)).unwrap()
}

#[test]
fn mutual_recursion_keeps_exact_counts_in_a_bounded_profile() {
    alone(|| {
        let step = "return abs(1) if n == 0 else a(n - 1) + b(n - 1)";
        let profiler = CallProfiler::start().unwrap();
        run(&format!("def a(n): {step}\ndef b(n): {step}\na(18)"));
        let profile = profiler.stop();
        let (calls, leaves) = ((1 << 19) - 1, 1 << 18);
        assert_eq!(of_function(&profile, "calls", "a"), (1 << 18, calls + leaves));
        // Only the 19 calls down the first branch, and one of `abs`, are outside every call of `b`.
        assert_eq!(of_function(&profile, "calls", "b"), ((1 << 18) - 1, calls + leaves - 20));
        assert!(profile.samples().count() < 6000);
        assert!(profile.notes[1].contains("folded") && profile.notes[1].contains("no function's or line's"));
    });
}

#[test]
fn a_folded_heap_profile_has_the_same_figures_for_every_line() {
    alone(|| {
        let source = "def f(n):\n    if n < 2: return len([n] * 3)\n    x = f(n - 1)\n    return x + f(n - 2)\nf(14)";
        let program = compile(source);
        let [whole, folded] = [None, Some(2 << 20)].map(|max_memory| {
            let profiler = Budget::new(Limits { max_memory, ..Limits::default() }).enter(exact);
            Thread::new().execute(&program).unwrap();
            profiler.stop([]).profile
        });
        assert_eq!((whole.notes.len(), folded.notes.len()), (1, 2));
        assert!(folded.samples().count() * 2 < whole.samples().count());
        let report = |profile| Report::new(profile).with_metric("alloc_space").unwrap();
        assert_eq!(report(&folded).lines(), report(&whole).lines());
        assert_eq!(report(&folded).functions(), report(&whole).functions());
    });
}

#[test]
fn paths_without_recursion_are_bounded_too_and_charged_to_the_budget() {
    alone(|| {
        let level = |n| format!("def a{n}(): a{0}(), b{0}()\ndef b{n}(): a{0}(), b{0}()\n", n + 1);
        let program = compile(&(String::from_iter((0..15).map(level)) + "def a15(): abs(1)\ndef b15(): pass\na0()"));
        let budget = small_budget();
        let profiler = budget.enter(CallProfiler::start).unwrap();
        Thread::new().execute(&program).unwrap();
        let profile = profiler.snapshot();
        assert_eq!(["a15", "b9", "abs"].map(|name| of_function(&profile, "calls", name).0), [1 << 14, 1 << 8, 1 << 14]);
        let report = Report::new(&profile).with_metric("calls").unwrap();
        assert_eq!((report.lines()[0].key.line, report.lines()[0].cost.own), (31, 1 << 15));
        assert!(profile.notes[1].contains("<folded>"), "{:?}", profile.notes);
        assert!((1 << 19..2 << 20).contains(&budget.memory()), "{}", budget.memory());
        drop(profiler);
        assert_eq!(budget.memory(), 0);
    });
}

#[test]
fn the_samples_of_live_values_count_against_the_memory_limit() {
    alone(|| {
        let program = compile("x = [(i,) for i in range(150000)]\n[[i] * 100 for i in range(3000) if not [i] * 100]");
        Thread::new().set_budget(small_budget()).execute(&program).unwrap();
        let budget = small_budget();
        let _profiler = budget.enter(exact);
        assert_eq!(Thread::new().set_budget(budget).execute(&program).unwrap_err().kind(), ErrorKind::MemoryLimit);
    });
}
