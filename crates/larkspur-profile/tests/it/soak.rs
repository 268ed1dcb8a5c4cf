//! A long-lived host in miniature: threads, modules and profilers come and go, and memory stays flat.

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, mpsc};
use std::time::Duration;
use std::{io, thread};

use larkspur::hooks::{HeapGraph, Labels};
use larkspur::{Globals, Load, Module, Program, Result, Thread};
use larkspur_profile::{CallProfiler, CpuOptions, CpuProfiler, HeapProfiler, Profile, WallProfiler, write_heap_dump};

use crate::harness::{alone, timers};

/// Deep enough to outgrow a new thread's stacks, and with enough garbage to collect inside a callback.
const LIBRARY: &str = "\
def leaf(n):
    return [str(i) * 300 for i in range(n)]
def down(n):
    return down(n - 1) if n else leaf(200)
def rank(n):
    return len(down(n)) - n
table = leaf(3)
";

const MAIN: &str = "\
load('library.star', 'rank', 'table')
order = sorted([0, 70, 3, 30, 9], key = rank)
kept = (rank, table)
";

/// Every call that those make: the caller, the line of the call, and the callee.
const CALLS: [(&str, u32, &str); 10] = [
    ("<toplevel>", 1, "<toplevel>"),
    ("<toplevel>", 2, "sorted"),
    ("<toplevel>", 7, "leaf"),
    ("sorted", 0, "rank"),
    ("rank", 6, "down"),
    ("rank", 6, "len"),
    ("down", 4, "down"),
    ("down", 4, "leaf"),
    ("leaf", 2, "range"),
    ("leaf", 2, "str"),
];

/// Checks that each stack is one that the scripts can have, and returns how many end in a callback.
fn check_stacks(profile: &Profile, has_lines: bool) -> usize {
    let in_callback = profile.samples().filter(|sample| {
        let frames: Vec<_> = profile.frames(sample.stack).map(|it| (profile.function(it.function), it.line)).collect();
        for [(callee, _), (caller, line)] in frames.array_windows() {
            let is_this = |&(from, at, to): &(&str, u32, &str)| {
                (from, to) == (&*caller.name, &*callee.name) && (at == *line || !has_lines)
            };
            assert!(callee.is_phase() || CALLS.iter().any(is_this), "a torn stack: {frames:#?}");
        }
        frames.iter().any(|(function, _)| &*function.name == "rank")
    });
    in_callback.count()
}

fn evaluate(name: &str, text: &str, thread: &mut Thread) -> Result<Module> {
    thread.run(&Program::compile(name, text, &Globals::standard())?)
}

/// Loads a library that another thread made, or else a new one, and leaves one for others in its place.
fn work(shared: &Mutex<Module>, round: usize) {
    let mut thread = Thread::new();
    if round.is_multiple_of(2) {
        thread.set_loader(HashMap::from([("library.star".to_owned(), shared.lock().unwrap().clone())]));
    } else {
        thread.set_loader(|load: &Load<'_>| evaluate(load.module, LIBRARY, &mut Thread::new()));
    }
    let module = Labels::new([("round", &*round.to_string())]).scope(|| evaluate("main.star", MAIN, &mut thread));
    assert_eq!(module.unwrap().get_as::<Vec<i32>>("order").unwrap(), [70, 30, 9, 3, 0]);
    *shared.lock().unwrap() = evaluate("library.star", LIBRARY, &mut thread).unwrap();
}

/// Starts, reads and stops every profiler until each has seen enough of the callback. Also dumps a
/// library that the other threads are using.
fn profile_repeatedly(shared: &Mutex<Module>) {
    let (mut seen, mut round, timers) = ([0; 4], 0, timers(CpuOptions::MAX_RATE));
    while round < 30 || seen.iter().any(|&count| count < 100) {
        let cpu = CpuProfiler::start_with(timers[round as usize % timers.len()]).unwrap();
        let wall = WallProfiler::start_with(1000).unwrap();
        let (calls, heap) = (CallProfiler::start().unwrap(), HeapProfiler::start_with(HeapProfiler::EXACT).unwrap());
        thread::sleep(Duration::from_millis(round % 20));
        let snapshots = [cpu.snapshot(), wall.snapshot(), calls.snapshot(), heap.snapshot().profile];
        let library = shared.lock().unwrap().clone();
        write_heap_dump(HeapGraph::new().add_module("library.star", &library), io::sink()).unwrap();
        thread::sleep(Duration::from_millis(round % 7 * 10));
        for profiles in [snapshots, [cpu.stop(), wall.stop(), calls.stop(), heap.stop([]).profile]] {
            for ((profile, has_lines), count) in profiles.iter().zip([true, true, false, true]).zip(&mut seen) {
                *count += check_stacks(profile, has_lines);
            }
        }
        round += 1;
    }
}

#[test]
fn threads_and_modules_come_and_go_under_every_profiler() {
    alone(|| {
        static DONE: AtomicBool = AtomicBool::new(false);
        let (finished, outcome) = mpsc::channel();
        thread::spawn(move || {
            let shared = Mutex::new(evaluate("library.star", LIBRARY, &mut Thread::new()).unwrap());
            thread::scope(|scope| {
                for _ in 0..3 {
                    scope.spawn(|| {
                        while !DONE.load(Relaxed) {
                            thread::scope(|scope| _ = scope.spawn(|| (0..3).for_each(|round| work(&shared, round))));
                        }
                    });
                }
                let profiled = scope.spawn(|| profile_repeatedly(&shared)).join();
                DONE.store(true, Relaxed);
                profiled.unwrap();
            });
            finished.send(()).unwrap();
        });
        outcome.recv_timeout(Duration::from_secs(600)).expect("no thread panics or deadlocks");
    });
}

/// Leaves out the pages of the program itself, which the system maps in and out as it likes.
#[cfg(target_os = "linux")]
fn resident_kibibytes() -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let resident = status.lines().find_map(|line| line.strip_prefix("RssAnon:")?.strip_suffix("kB"));
    resident.unwrap().trim().parse().unwrap()
}

#[cfg(target_os = "linux")]
#[test]
fn a_million_evaluations_leave_memory_flat() {
    use crate::harness::{compile, run};

    alone(|| {
        let function = run("def f(n): return len([n])").require("f").unwrap();
        let (program, failing) = (compile("x = [lambda: 1]"), compile("[][0]"));
        let mut thread = Thread::new();
        let mut evaluate = |count: usize| {
            for n in 0..count {
                match n % 20 {
                    0 => drop(run("s = struct(a = 'constant').a.upper")),
                    1..4 => drop(Thread::new().run(&program).unwrap()),
                    4..8 => drop(thread.run(&program).unwrap()),
                    8..12 => drop(thread.execute(&failing).unwrap_err()),
                    _ => assert_eq!(thread.call::<i32>(&function, (n,)).unwrap(), 1),
                }
            }
        };
        evaluate(20_000);
        let before = resident_kibibytes();
        evaluate(1_000_000);
        // The smallest block, lost by the rarest kind of evaluation, would come to three times this.
        let growth = resident_kibibytes().saturating_sub(before);
        assert!(growth < 512, "the process grew by {growth} KiB");
    });
}
