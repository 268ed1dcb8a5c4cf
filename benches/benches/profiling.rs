//! What the samplers and the exact profilers cost the code that they watch.

mod paired;

use std::cell::RefCell;

use larkspur::{Globals, Program, Thread};
use larkspur_profile::{CallProfiler, CpuOptions, CpuProfiler, CpuTimer, StepProfiler, WallProfiler};

use crate::paired::{pairs, print_overhead, print_quartiles};

const FIB: &str = "def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)\n";

/// Each program, and the calls that it makes.
const CALL_WORKLOADS: [(&str, &str, u32); 3] = [
    ("recursive", "fib(25)", 242_785),
    ("in turn", "def f(): pass\ndef h(): pass\ndef g():\n    for _ in range(125000): f(), h()\ng()", 250_000),
    ("built-in", "def g():\n    for i in range(250000): abs(i)\ng()", 250_000),
];

const LOOP: &str = "def g():\n    x = 0\n    for i in range(500000): x ^= i\ng()";

/// The work of running `source`, which is compiled only once.
fn running(source: &str) -> impl Fn() + use<> {
    let program = Program::compile("bench.star", format!("{FIB}{source}"), &Globals::standard()).unwrap();
    // One thread for all runs, since where its stacks lie in memory can matter more than a profiler does.
    let thread = RefCell::new(Thread::new());
    move || thread.borrow_mut().execute(&program).unwrap()
}

fn main() {
    for (name, source, calls) in CALL_WORKLOADS {
        let pairs = pairs(running(source), || CallProfiler::start().unwrap());
        let per_call = pairs.iter().map(|(plain, traced)| (traced - plain) / f64::from(calls));
        print_quartiles(&format!("call profile, {name}"), " ns a call", per_call);
    }
    for (name, source, _) in CALL_WORKLOADS.into_iter().chain([("loop", LOOP, 0)]) {
        print_overhead(&format!("step profile, {name}"), running(source), || StepProfiler::start().unwrap());
    }
    let program = running("fib(31)");
    print_overhead("no profiler: the noise", &program, || ());
    for rate in [100, 1000, CpuOptions::MAX_RATE] {
        let start = || CpuProfiler::start_with(CpuOptions { rate, ..CpuOptions::default() }).unwrap();
        print_overhead(&format!("CPU samples at {rate} Hz"), &program, start);
    }
    for rate in [100, 1000] {
        let options = CpuOptions { rate, timer: CpuTimer::Thread, ..CpuOptions::default() };
        print_overhead(&format!("CPU samples by a thread at {rate} Hz"), &program, || {
            CpuProfiler::start_with(options).unwrap()
        });
        print_overhead(&format!("wall samples at {rate} Hz"), &program, || WallProfiler::start_with(rate).unwrap());
    }
}
