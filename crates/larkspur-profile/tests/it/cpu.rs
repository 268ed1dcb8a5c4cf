//! The CPU sampler's accuracy, on every kind of timer.
//!
//! Work is measured in CPU time and shares are judged by their sampling error, so a loaded machine
//! changes nothing. Run with `--nocapture` to see the figures.

use std::hint::black_box;
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use cpu_time::{ProcessTime, ThreadTime};
use larkspur::hooks::Labels;
use larkspur::{Cancellation, ErrorKind, Frozen, Globals, Limits, Program, Thread, native};
use larkspur_profile::profile::MAX_FRAMES;
use larkspur_profile::report::Cost;
use larkspur_profile::{CpuOptions, CpuProfiler, CpuTimer, HeapProfiler, Profile, Report};

use crate::harness::{alone, compile, cost_of, line_cost, run, timers, with_nap};

const FAST: CpuOptions = CpuOptions { rate: 1000, timer: CpuTimer::Auto, allow_perf: true };

const SPIN: &str = "def spin(n):\n    for i in range(n): n ^= i\n";

/// The sampling thread goes slower, because its own CPU time is part of the process's, with which totals are compared.
fn every_timer() -> Vec<CpuOptions> {
    let slowed = |options: CpuOptions| CpuOptions {
        rate: if options.timer == CpuTimer::Thread { 250 } else { 1000 },
        ..options
    };
    timers(1000).into_iter().map(slowed).collect()
}

/// Repeats `work` until this thread has used so many milliseconds of CPU time, or a few more, and
/// returns the nanoseconds that it did use.
fn for_cpu_millis(millis: u64, mut work: impl FnMut()) -> f64 {
    let started = ThreadTime::now();
    while started.elapsed() < Duration::from_millis(millis) {
        // Reading the CPU clock invites the scheduler to switch threads, so it is done seldom.
        let batch = Instant::now();
        while batch.elapsed() < Duration::from_millis(millis.min(50)) {
            work();
        }
    }
    started.elapsed().as_nanos() as f64
}

fn call(function: &Frozen, n: i32) {
    Thread::new().call::<()>(function, (n,)).unwrap();
}

/// How many turns of `spin` take about so many seconds in this build.
fn turns_in(seconds: f64) -> i32 {
    let (spin, started) = (run(SPIN).require("spin").unwrap(), ThreadTime::now());
    call(&spin, 1_000_000);
    (seconds * 1e6 / started.elapsed().as_secs_f64()) as i32
}

/// The profile of `work`, after checking that its samples, without the unsampled rest, come to
/// within 10% of the process's CPU time. Suspending a thread costs the sampler so much under wine that on Windows
/// they need only reach the calling thread's.
fn sample<R>(options: CpuOptions, work: impl FnOnce() -> R) -> Profile {
    let profiler = CpuProfiler::start_with(options).unwrap();
    let (started, own) = (ProcessTime::now(), ThreadTime::now());
    work();
    let (own, truth, profile) = (own.elapsed().as_nanos() as f64, started.elapsed().as_nanos() as f64, profiler.stop());
    let (total, unsampled) = (profile.total(1) as f64 / truth, cost_of(&profile, "<unsampled>").own as f64 / truth);
    eprintln!("total {total:.3} of the truth, of which {unsampled:.3} unsampled; {}", profile.notes[0]);
    assert!(total < 1.1 && total - unsampled > 0.9 * if cfg!(windows) { own / truth } else { 1.0 });
    profile
}

/// Checks that `part` is the `expected` share of itself and `rest`, within 4.5 standard errors.
#[track_caller]
fn assert_share(part: Cost, rest: Cost, expected: f64) {
    let (share, samples) = (part.own as f64 / (part.own + rest.own) as f64, (part.count + rest.count) as f64);
    let error = (expected * (1.0 - expected) / samples).sqrt();
    eprintln!("share {share:.3}, want {expected:.3} ± {error:.3}, from {samples} samples");
    assert!(samples >= 100.0 && (share - expected).abs() < 4.5 * error);
}

#[test]
fn two_loops_share_time_as_they_share_work() {
    alone(|| {
        let source = "def f(n):\n    for i in range(2 * n): x = i ^ n\n    for i in range(n): x = i ^ n\n";
        let f = run(source).require("f").unwrap();
        for options in every_timer() {
            // Short turns of uneven length keep both loops under the same load, and out of step with the timer.
            let profile = sample(options, || for_cpu_millis(2500, || call(&f, fastrand::i32(5000..20_000))));
            assert_share(line_cost(&profile, 2), line_cost(&profile, 3), 2.0 / 3.0);
        }
    });
}

#[test]
fn sleeping_costs_nothing() {
    alone(|| {
        let f = with_nap(&format!("{SPIN}def f(n):\n    spin(n)\n    nap(100)\n")).require("f").unwrap();
        let turns = turns_in(0.05);
        for options in every_timer() {
            let profile = sample(options, || (0..15).for_each(|_| call(&f, turns)));
            let (napping, spinning) = (cost_of(&profile, "nap"), cost_of(&profile, "spin"));
            eprintln!("{} samples asleep, {} at work", napping.count, spinning.count);
            // Going to sleep and waking take some microseconds, on which a sample may fall.
            assert!(napping.count <= 2 && napping.own < spinning.own / 25);
        }
    });
}

#[test]
fn a_loop_is_not_charged_to_the_next_callee() {
    alone(|| {
        let f = run("def g(): pass\ndef f(n):\n    for i in range(n): n ^= i\n    g()\n").require("f").unwrap();
        for options in every_timer() {
            let profile = sample(options, || for_cpu_millis(500, || call(&f, 500_000)));
            assert!(cost_of(&profile, "g").count <= 1);
            assert!(line_cost(&profile, 3).own > profile.total(1) / 10 * 9);
        }
    });
}

#[test]
fn busy_threads_are_each_charged_their_own_time() {
    alone(|| {
        let spin = run(SPIN).require("spin").unwrap();
        let work =
            |name, millis| Labels::new([("worker", name)]).scope(|| for_cpu_millis(millis, || call(&spin, 10_000)));
        for options in every_timer().into_iter().chain([CpuOptions::default()]) {
            let mut truths = [0.0; 2];
            let profile = sample(options, || {
                truths = thread::scope(|scope| {
                    [scope.spawn(|| work("a", 1000)), scope.spawn(|| work("b", 500))].map(|it| it.join().unwrap())
                });
            });
            let workers = Report::new(&profile).label("worker");
            for ((row, name), truth) in workers[..2].iter().zip(["a", "b"]).zip(truths) {
                assert_eq!(row.key.as_deref(), Some(name));
                assert!((row.cost.own as f64 / truth - 1.0).abs() < 0.1, "{row:?}");
            }
        }
    });
}

#[test]
fn short_evaluations_get_their_share() {
    alone(|| {
        let epoch = Instant::now();
        let now = native!(fn now(_cx) { Ok(epoch.elapsed().as_nanos() as i64) });
        let globals = Globals::standard().builder().function(now).build().unwrap();
        let source = "def f(n):\n    start = now()\n    for i in range(n): n ^= i\n    return now() - start\n";
        let f =
            Thread::new().run(&Program::compile("a.star", source, &globals).unwrap()).unwrap().require("f").unwrap();
        let turns = turns_in(50e-6);
        for options in every_timer() {
            let (mut looping, mut in_all) = (0.0, 0.0);
            let round = || {
                let started = Instant::now();
                let in_loop: i64 = Thread::new().call(&f, (turns,)).unwrap();
                (0..fastrand::i32(0..4 * turns)).for_each(|i| _ = black_box(i));
                // Elapsed time is CPU time, unless the thread was switched out.
                if started.elapsed() < Duration::from_micros(600) {
                    (looping, in_all) = (looping + in_loop as f64, in_all + started.elapsed().as_nanos() as f64);
                }
            };
            let profile = sample(options, || for_cpu_millis(2000, round));
            let (part, whole) = (line_cost(&profile, 3), Report::new(&profile).total().cost);
            let rest = Cost { own: whole.own - part.own, total: 0, count: whole.count - part.count };
            assert_share(part, rest, looping / in_all);
        }
    });
}

#[cfg(target_os = "linux")]
#[test]
fn time_in_the_kernel_is_charged_to_its_caller_without_privileges() {
    use std::fs::File;
    use std::io::Read;
    use std::sync::{Arc, Mutex};

    use nix::unistd::{Uid, setuid};

    alone(|| {
        let zeros = Mutex::new((File::open("/dev/zero").unwrap(), vec![0; 4 << 20]));
        let reading = Arc::new(Mutex::new(Duration::ZERO));
        let spent = reading.clone();
        let read = native!(fn read(_cx) {
            let ((file, buffer), started) = (&mut *zeros.lock().unwrap(), ThreadTime::now());
            file.read_exact(buffer)?;
            *spent.lock().unwrap() += started.elapsed();
            Ok(())
        });
        let globals = Globals::standard().builder().function(read).build().unwrap();
        let program = Program::compile("a.star", format!("{SPIN}def f(n): read(), spin(n)"), &globals).unwrap();
        let f = Thread::new().run(&program).unwrap().require("f").unwrap();
        // The timers need no files, so the process can give up being root.
        if Uid::effective().is_root() {
            setuid(Uid::from_raw(65534)).unwrap();
        }
        let (turns, started) = (turns_in(200e-6), ThreadTime::now());
        let profile = sample(FAST, || for_cpu_millis(3000, || call(&f, fastrand::i32(0..2 * turns))));
        let truth = reading.lock().unwrap().div_duration_f64(started.elapsed());
        let share = cost_of(&profile, "read").own as f64 / profile.total(1) as f64;
        eprintln!("share {share:.3}, want {truth:.3}");
        assert!((share - truth).abs() < 0.08 && truth > 0.1);
    });
}

#[cfg(unix)]
#[test]
fn time_that_no_sample_stands_for_is_stated() {
    alone(|| {
        let spin = run(SPIN).require("spin").unwrap();
        let profiler = CpuProfiler::start_with(FAST).unwrap();
        let deaf_life = || {
            nix::sys::signal::SigSet::all().thread_block().unwrap();
            for_cpu_millis(20, || call(&spin, 100))
        };
        let truth: f64 = (0..10).map(|_| thread::scope(|scope| scope.spawn(deaf_life).join().unwrap())).sum();
        thread::sleep(Duration::from_millis(300));
        let profile = profiler.stop();
        let (total, unsampled) = (profile.total(1) as f64 / truth, cost_of(&profile, "<unsampled>").own as f64 / truth);
        assert!((1.0..1.25).contains(&total) && unsampled > 0.9, "{total} {unsampled}");
    });
}

#[cfg_attr(windows, ignore = "its CPU clocks cannot time so short a thread")]
#[test]
fn threads_that_live_for_less_than_a_period_get_their_share() {
    alone(|| {
        let spin = run(SPIN).require("spin").unwrap();
        let work = |life, millis| Labels::new([("life", life)]).scope(|| for_cpu_millis(millis, || call(&spin, 100)));
        for options in [
            CpuOptions::default(),
            CpuOptions { rate: 200, timer: CpuTimer::Thread, ..FAST },
            CpuOptions { rate: 200, ..FAST },
        ] {
            let profiler = CpuProfiler::start_with(options).unwrap();
            let short_life = |_| thread::scope(|scope| scope.spawn(|| work("short", 2)).join().unwrap());
            let truths = [("short", (0..600).map(short_life).sum()), ("long", work("long", 500))];
            let lives = Report::new(&profiler.stop()).label("life");
            for (life, truth) in truths {
                let found = lives.iter().find(|row| row.key.as_deref() == Some(life)).unwrap().cost.own as f64;
                eprintln!("{life} threads at {} Hz: {:.3} of the truth", options.rate, found / truth);
                assert!((found / truth - 1.0).abs() < 0.3);
            }
        }
    });
}

#[test]
fn sampling_starts_and_stops_in_mid_evaluation() {
    alone(|| {
        let (arrive, arrived) = mpsc::sync_channel(1);
        let globals = Globals::standard().builder().function(native!(fn arrive(_cx) { Ok(arrive.send(()).is_ok()) }));
        let source = "def f():\n    arrive()\n    while True: pass\nf()";
        let program = Program::compile("a.star", source, &globals.build().unwrap()).unwrap();
        let cancellation = Cancellation::new();
        let limits = Limits { cancellation: Some(cancellation.clone()), ..Limits::default() };
        let worker = thread::spawn(move || Thread::new().set_limits(limits).execute(&program));
        arrived.recv().unwrap();
        for options in every_timer() {
            let profiler = CpuProfiler::start_with(options).unwrap();
            assert_eq!(CpuProfiler::start().unwrap_err().to_string(), "a CPU profiler is running already");
            let sampled = (0..2000).any(|_| {
                thread::sleep(Duration::from_millis(10));
                line_cost(&profiler.snapshot(), 3).count >= 10
            });
            assert!(
                sampled
                    && Report::new(&profiler.stop()).folded().iter().any(|stack| stack.starts_with("<toplevel>;f "))
            );
        }
        cancellation.cancel();
        assert_eq!(worker.join().unwrap().unwrap_err().kind(), ErrorKind::Cancelled);
    });
}

#[test]
fn the_phases_of_modules_that_are_gone_have_names() {
    alone(|| {
        let source = format!("{}keep = [[i] for i in range(50000)]", "x = [1, 2, 3] + [4]\n".repeat(5000));
        let profiler = CpuProfiler::start_with(FAST).unwrap();
        let seen = (0..500).any(|_| {
            drop(run(&source));
            let profile = profiler.snapshot();
            ["<parse>", "<compile>", "<toplevel>", "<gc>", "<freeze>"]
                .iter()
                .all(|name| cost_of(&profile, name).own > 0)
        });
        assert!(seen, "{:?}", Report::new(&profiler.stop()).functions());
    });
}

#[test]
fn a_deep_stack_keeps_its_leaf_and_marks_the_cut() {
    alone(|| {
        let f = run(&format!("{SPIN}def f(n): return f(n - 1) if n else spin(1000000)")).require("f").unwrap();
        let profiler = CpuProfiler::start().unwrap();
        for_cpu_millis(300, || call(&f, 5000));
        let folded = Report::new(&profiler.stop()).folded();
        let deepest = format!("<truncated>;{}spin ", "f;".repeat(MAX_FRAMES - 1));
        assert!(folded.iter().any(|stack| stack.starts_with(&deepest)));
    });
}

#[test]
fn collections_for_the_heap_profiler_are_left_out() {
    alone(|| {
        let (_heap, profiler) = (HeapProfiler::start().unwrap(), CpuProfiler::start_with(FAST).unwrap());
        let started = ThreadTime::now();
        Thread::new().execute(&compile("kept = [(i, i) for i in range(1000000)]")).unwrap();
        let (truth, profile) = (started.elapsed().as_nanos() as i64, profiler.stop());
        assert!(profile.notes[2].contains("the heap profiler used it"), "{:?}", profile.notes);
        assert!(profile.total(1) < truth / 10 * 8 && cost_of(&profile, "<unsampled>").own < truth / 10);
    });
}

#[test]
fn a_rate_out_of_range_is_refused() {
    let error = CpuProfiler::start_with(CpuOptions { rate: 0, ..FAST }).unwrap_err();
    assert_eq!(error.to_string(), "the sampling rate must be from 1 to 10000 Hz, got 0");
}
