//! What the CPU sampler and the call profiler cost the code that they watch.
//!
//! A difference of 1% is lost in the drift between two criterion runs. So each figure is the median of
//! many short pairs, one run with the profiler and one without, in the whole process's CPU time.

use cpu_time::ProcessTime;
use larkspur::{Globals, Program, Thread};
use larkspur_profile::{CallProfiler, CpuOptions, CpuProfiler};

const PAIRS: usize = 101;

const FIB: &str = "def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)\n";

/// Each program, and the calls that it makes.
const CALL_WORKLOADS: [(&str, &str, u32); 3] = [
    ("recursive", "fib(25)", 242_785),
    ("in turn", "def f(): pass\ndef h(): pass\ndef g():\n    for _ in range(125000): f(), h()\ng()", 250_000),
    ("built-in", "def g():\n    for i in range(250000): abs(i)\ng()", 250_000),
];

fn compile(source: &str) -> Program {
    Program::compile("bench.star", format!("{FIB}{source}"), &Globals::standard()).unwrap()
}

fn nanos_to_run(program: &Program) -> f64 {
    let started = ProcessTime::now();
    Thread::new().execute(program).unwrap();
    started.elapsed().as_nanos() as f64
}

/// Pairs of times: plain, and while what `start` returns is alive. They take turns to go first.
fn pairs<P>(program: &Program, start: impl Fn() -> P) -> Vec<(f64, f64)> {
    let watched = || {
        let _profiler = start();
        nanos_to_run(program)
    };
    let pair = |index| {
        let first = (index % 2 == 0).then(watched);
        (nanos_to_run(program), first.unwrap_or_else(watched))
    };
    (0..PAIRS).map(pair).collect()
}

fn print_quartiles(name: &str, unit: &str, values: impl Iterator<Item = f64>) {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    let [low, median, high] = [1, 2, 3].map(|quarter| values[values.len() * quarter / 4]);
    println!("{name:36}{median:+7.1}{unit}  (quartiles {low:+.1}, {high:+.1})");
}

fn print_overhead<P>(name: &str, program: &Program, start: impl Fn() -> P) {
    print_quartiles(name, "%", pairs(program, start).iter().map(|(plain, watched)| 100.0 * (watched / plain - 1.0)));
}

fn main() {
    for (name, source, calls) in CALL_WORKLOADS {
        let pairs = pairs(&compile(source), || CallProfiler::start().unwrap());
        let per_call = pairs.iter().map(|(plain, traced)| (traced - plain) / f64::from(calls));
        print_quartiles(&format!("call profile, {name}"), " ns a call", per_call);
    }
    let program = compile("fib(32)");
    print_overhead("no profiler: the noise", &program, || ());
    for rate in [100, 1000, CpuOptions::MAX_RATE] {
        let start = || CpuProfiler::start_with(CpuOptions { rate, ..CpuOptions::default() }).unwrap();
        print_overhead(&format!("CPU samples at {rate} Hz"), &program, start);
    }
}
