//! The step profiler, through the interpreter.

use std::sync::Arc;
use std::thread;

use larkspur::hooks::{FunctionInfo, Instr, Labels};
use larkspur::{CompileOptions, Globals, Limits, Load, Program, Source, Thread, Value, native};
use larkspur_profile::{CallProfiler, CostModel, Picoseconds, Price, Profile, Report, StepProfiler};

use crate::fixtures::to_pprof;
use crate::harness::{alone, compile, cost_of, run};

const MIXED: &str = "\
def key(x): return -x
def work(n):
    out = []
    for i in range(n):
        out.append(len(str(i)))
    for k, v in {i: i for i in out}.items():
        k in out
    return sorted(out, key = key)
work(300)
";

fn record(work: impl FnOnce()) -> Profile {
    Globals::extended();
    let profiler = StepProfiler::start().unwrap();
    work();
    profiler.stop()
}

fn own_by_line(profile: &Profile) -> Vec<(u32, i64)> {
    let mut lines = Vec::from_iter(Report::new(profile).lines().iter().map(|row| (row.key.line, row.cost.own)));
    lines.retain(|&(_, own)| own != 0);
    lines.sort_unstable();
    lines
}

#[test]
fn each_line_has_exactly_its_steps() {
    alone(|| {
        let source = "def f(): pass\nfor i in range(10):\n    f()\n    for j in range(7): pass\n";
        let profile = record(|| drop(run(source)));
        // The top level's own entry is a step at its first instruction.
        assert_eq!(own_by_line(&profile), [(1, 1 + 10), (2, 10), (4, 70)]);
        assert_eq!(Report::new(&profile).folded(), ["<toplevel> 81", "<toplevel>;f 10"]);
    });
}

#[test]
fn the_total_is_what_the_limit_counts_with_or_without_profilers_and_optimisation() {
    alone(|| {
        let steps_of = |program: &Program, max_steps| {
            let mut thread = Thread::new();
            let finished = thread.set_limits(Limits { max_steps, ..Limits::default() }).execute(program).is_ok();
            (thread.steps() as i64, finished)
        };
        let mut profiles = Vec::new();
        for (optimize, max_steps) in [(true, None), (false, None), (true, Some(200))] {
            let options = CompileOptions { optimize, ..Default::default() };
            let source = Arc::new(Source::new("a.star", MIXED));
            let program = Program::compile_with(&source, &Globals::extended(), &options).unwrap();
            let unprofiled = steps_of(&program, max_steps);
            let calls = CallProfiler::start().unwrap();
            let profile = record(|| assert_eq!(steps_of(&program, max_steps), unprofiled));
            assert_eq!((profile.total(0), max_steps.is_none()), unprofiled);
            assert_eq!(cost_of(&calls.stop(), "work").count, 1);
            profiles.push(profile);
        }
        assert_eq!(Report::new(&profiles[0]).folded(), Report::new(&profiles[1]).folded());
    });
}

#[test]
fn the_file_is_the_same_however_threads_share_the_work() {
    alone(|| {
        let programs = Vec::from_iter((0..8).map(|n| {
            Program::compile(format!("{n}.star"), format!("{MIXED}work({n})"), &Globals::extended()).unwrap()
        }));
        let evaluate = |program: &Program| {
            Labels::new([("file", program.source().name())]).scope(|| Thread::new().execute(program)).unwrap();
        };
        let in_order = to_pprof(&record(|| programs.iter().for_each(evaluate)));
        let backwards = to_pprof(&record(|| programs.iter().rev().for_each(evaluate)));
        let at_once =
            record(|| thread::scope(|scope| programs.iter().for_each(|it| drop(scope.spawn(|| evaluate(it))))));
        assert!(in_order == backwards && in_order == to_pprof(&at_once));
    });
}

#[test]
fn labels_and_stacks_follow_the_host() {
    alone(|| {
        let rule = native!(fn rule(cx, callback: Value<'_>) {
            cx.charge(5)?;
            Labels::nested([("rule", "r")]).scope(|| cx.charge(100).and_then(|()| cx.call(callback, &[])))?;
            cx.charge(7)
        });
        let inner = run("def inner():\n    for _ in range(30): pass").require("inner").unwrap();
        let nested = native!(fn nested(_cx) { Thread::new().call::<()>(&inner, ()) });
        let globals = Globals::standard().builder().function(rule).function(nested).build().unwrap();
        let program = Program::compile("b.star", "load('c', 'x')\nrule(lambda: nested())", &globals).unwrap();
        let loader = |_: &Load<'_>| Thread::new().run(&Program::compile("c.star", "x = 1", &Globals::standard())?);
        let profile = record(|| Thread::new().set_loader(loader).execute(&program).unwrap());

        let report = Report::new(&profile);
        let expected =
            ["b.star 1", "b.star;rule 112", "b.star;rule;lambda 1", "b.star;rule;lambda;nested;inner 31", "c.star 1"];
        assert_eq!(report.folded(), expected.map(|stack| format!("<toplevel> in {stack}")));
        assert_eq!(Vec::from_iter(report.label("rule").iter().map(|row| row.cost.own)), [100 + 1 + 31, 5 + 7 + 2]);
    });
}

#[test]
fn branching_and_deep_recursion_are_bounded_and_exact() {
    alone(|| {
        let step = "return 1 if n == 0 else a(n - 1) + b(n - 1)";
        let source = format!("def a(n): {step}\ndef b(n): {step}\ndef c(n): return c(n - 1) if n else a(17)\nc(30000)");
        let profile = record(|| drop(run(&source)));
        assert_eq!(["a", "b", "c"].map(|name| cost_of(&profile, name).own), [1 << 17, (1 << 17) - 1, 30_001]);
        assert_eq!(cost_of(&profile, "c").total, profile.total(0) - 1);
        assert!(profile.samples().count() < 6000);
    });
}

/// Prices that can be told apart by their digits.
struct Digits;

impl CostModel for Digits {
    fn metric(&self) -> &str {
        "digits"
    }

    fn note(&self) -> String {
        "made up".to_owned()
    }

    fn instruction(&self, _: &Instr, operands: Option<[Value<'_>; 2]>) -> Price {
        let bytes = operands.iter().flatten().filter_map(|operand| operand.as_string()).map(|text| text.len());
        Price { once: bytes.sum::<usize>() as u64 * 1000, per_step: 0 }
    }

    fn call(&self, function: &FunctionInfo) -> Price {
        if function.source().is_some() {
            Price { once: 100_000, per_step: 0 }
        } else {
            Price { once: 0, per_step: 1_000_000 }
        }
    }

    fn native_work(&self, _: &FunctionInfo, positional: &[Value<'_>], _: usize, _: Value<'_>) -> Picoseconds {
        positional.len() as u64 * 10_000_000
    }
}

#[test]
fn a_model_prices_instructions_calls_steps_and_the_hosts_work() {
    alone(|| {
        let host = native!(fn host(cx, _a: i32, _b: i32) {
            StepProfiler::add_cost(|| 700_000_000);
            cx.charge(3)
        });
        let globals = Globals::standard().builder().function(host).build().unwrap();
        let profiler = StepProfiler::start_with(Digits).unwrap();
        let source = "def f(s):\n    return s + 'de'\nf('abc')\nhost(1, 2)\n";
        Thread::new().execute(&Program::compile("a.star", source, &globals).unwrap()).unwrap();
        let profile = profiler.stop();
        assert_eq!(own_by_line(&profile), [(2, 5), (3, 100), (4, 723_000)]);
        assert_eq!((&*Report::new(&profile).metric().name, &*profile.notes[0]), ("digits", "made up"));
        StepProfiler::add_cost(|| unreachable!("no model is running"));
    });
}

#[test]
fn names_depend_on_what_was_loaded_and_not_on_what_ran() {
    alone(|| {
        let names = |calls: &str| {
            let profile = record(|| {
                let other = Program::compile("b.star", "def _impl(): pass\ndef abs(): pass", &Globals::standard());
                Thread::new().execute(&other.unwrap()).unwrap();
                Thread::new()
                    .execute(&compile(&format!("def _impl(): pass\nf = lambda: 1\ng = lambda: 2\n{calls}")))
                    .unwrap();
            });
            let profile = Profile::read_pprof(&to_pprof(&profile)[..]).unwrap();
            Vec::from_iter(Report::new(&profile).macros().iter().filter_map(|row| row.key.map(str::to_owned)))
        };
        assert_eq!(names("_impl(), g()"), ["_impl in a.star", "lambda in a.star #2"]);
        assert_eq!(names("f(), g()"), ["lambda in a.star #1", "lambda in a.star #2"]);
    });
}
