//! The call profiler, through the interpreter.

use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use larkspur::{CompileOptions, Globals, Load, Program, Source, Thread, native};
use larkspur_profile::profile::MAX_FRAMES;
use larkspur_profile::{CallProfiler, Profile, Report};

use crate::harness::{alone, compile, cost_of, run};

const FIB: &str = "def fib(n):\n    return n if n < 2 else fib(n - 1) + fib(n - 2)\n";

fn record(work: impl FnOnce()) -> Profile {
    Globals::extended();
    let profiler = CallProfiler::start().unwrap();
    work();
    profiler.stop()
}

/// Each call path that has no phase of the VM in it, with its number of calls.
fn paths(profile: &Profile) -> Vec<String> {
    let mut paths = Report::new(profile).with_metric("calls").unwrap().folded();
    paths.retain(|path| !["<gc>", "<parse>", "<compile>", "<freeze>"].iter().any(|phase| path.contains(phase)));
    paths
}

#[test]
fn counts_are_exact_on_every_run() {
    alone(|| {
        for _ in 0..3 {
            assert_eq!(cost_of(&record(|| drop(run(&format!("{FIB}fib(20)")))), "fib").count, 21_891);
        }
    });
}

#[test]
fn optimisation_changes_no_count() {
    const SOURCE: &str = r#"
def tiny(x): return x
def f(d):
    out = []
    for i, x in enumerate(range(3)):
        out.append(tiny(len(d)))
        type(x) == "int"
    for k, v in d.items():
        d.get(k)
    for a, b in zip(out, out):
        str(a)
    len("abc")
    return sorted(out, key = tiny)
f({1: 2})
"#;
    alone(|| {
        for optimize in [false, true] {
            let (source, options) =
                (Arc::new(Source::new("a.star", SOURCE)), CompileOptions { optimize, ..Default::default() });
            let program = Program::compile_with(&source, &Globals::extended(), &options).unwrap();
            let calls = ["dict.get 1", "dict.items 1", "enumerate 1", "len 4", "list.append 3", "range 1", "sorted 1"];
            let calls = calls.into_iter().chain(["sorted;tiny 3", "str 3", "tiny 3", "type 3", "zip 1"]);
            let mut expected = vec!["<toplevel> 1".to_owned(), "<toplevel>;f 1".to_owned()];
            expected.extend(calls.map(|call| format!("<toplevel>;f;{call}")));
            assert_eq!(paths(&record(|| Thread::new().execute(&program).unwrap())), expected, "optimize: {optimize}");
        }
    });
}

#[test]
fn an_error_ends_every_call_that_it_unwinds() {
    alone(|| {
        let failing = compile("def g(): fail()\ndef f(): g()\nf()");
        let profile = record(|| {
            let mut thread = Thread::new();
            (0..2).for_each(|_| drop(thread.execute(&failing).unwrap_err()));
        });
        assert_eq!(paths(&profile), ["<toplevel> 2", "<toplevel>;f 2", "<toplevel>;f;g 2", "<toplevel>;f;g;fail 2"]);
    });
}

#[test]
fn a_load_is_a_call_of_the_other_top_level() {
    alone(|| {
        let profile = record(|| {
            let loader = |load: &Load<'_>| {
                Thread::new().run(&Program::compile(load.module, "x = abs(1)", &Globals::standard())?)
            };
            Thread::new().set_loader(loader).execute(&compile("load('b.star', 'x')")).unwrap();
        });
        let folded = Report::new(&profile).with_metric("calls").unwrap().folded();
        for path in ["<parse> 1", "<toplevel> in a.star;<compile> 1", "<toplevel> in a.star;<toplevel> in b.star;abs 1"]
        {
            assert!(folded.iter().any(|line| line == path), "{path} is not in {folded:?}");
        }
    });
}

#[test]
fn threads_add_up_whether_or_not_they_have_ended() {
    alone(|| {
        let fib = run(FIB).require("fib").unwrap();
        let call = || assert_eq!(Thread::new().call::<i32>(&fib, (15,)).unwrap(), 610);
        let profile = record(|| {
            thread::scope(|scope| [scope.spawn(call), scope.spawn(call)].map(|thread| thread.join().unwrap()));
            call();
        });
        assert_eq!(cost_of(&profile, "fib").count, 3 * 1973);
    });
}

#[test]
fn a_snapshot_sees_a_thread_that_is_stuck() {
    alone(|| {
        let ((arrive, arrived), (release, released)) = (mpsc::sync_channel(0), mpsc::sync_channel::<()>(0));
        let released = std::sync::Mutex::new(released);
        let hang = native!(fn hang(_cx) {
            arrive.send(()).unwrap();
            Ok(released.lock().unwrap().recv().is_ok())
        });
        let globals = Globals::standard().builder().function(hang).build().unwrap();
        let program = Program::compile("a.star", "def f(): hang()\nf()\nabs(1)", &globals).unwrap();
        let (started, profiler) = (Instant::now(), CallProfiler::start().unwrap());
        assert_eq!(CallProfiler::start().unwrap_err().to_string(), "a call profiler is running already");
        let worker = thread::spawn(move || Thread::new().execute(&program));
        arrived.recv().unwrap();
        thread::sleep(Duration::from_millis(50));

        let (profile, elapsed) = (profiler.stop(), started.elapsed().as_nanos() as i64);
        assert_eq!(paths(&profile), ["<toplevel> 1", "<toplevel>;f 1", "<toplevel>;f;hang 1"]);
        assert!((45_000_000..elapsed).contains(&cost_of(&profile, "hang").own));
        drop(release);
        worker.join().unwrap().unwrap();
    });
}

#[test]
fn deep_recursion_is_folded_and_still_counted() {
    alone(|| {
        let profile = record(|| drop(run("def g(n): return f(n)\ndef f(n): return n and f(n - 1)\ng(50000)")));
        let report = Report::new(&profile).with_metric("calls").unwrap();
        let cost = |name| report.functions().into_iter().find(|row| row.key == name).unwrap().cost;
        assert_eq!((cost("f").own, cost("g").total - cost("f").total), (50_001, 1));
        assert!(profile.samples().all(|sample| profile.frames(sample.stack).count() <= MAX_FRAMES));
    });
}

#[test]
fn a_file_that_is_compiled_again_adds_no_paths() {
    alone(|| {
        let evaluate = |times| record(|| (0..times).for_each(|_| drop(run(&format!("{FIB}fib(3)")))));
        let (once, often) = (evaluate(1), evaluate(200));
        assert_eq!((often.samples().count(), often.sources.len()), (once.samples().count(), 1));
        assert_eq!(cost_of(&often, "fib").count, 200 * 5);
    });
}

#[test]
fn a_name_that_two_texts_share_has_no_source() {
    alone(|| {
        let profile = record(|| drop(["x = 1", "x = 2"].map(run)));
        assert_eq!((cost_of(&profile, "<toplevel>").count, profile.sources.len()), (2, 0));
    });
}
