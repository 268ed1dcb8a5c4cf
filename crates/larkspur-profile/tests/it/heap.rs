//! The allocation tracker, through the interpreter.

use std::collections::{BTreeMap, HashMap};
use std::num::NonZeroU32;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

use larkspur::hooks::Labels;
use larkspur::{
    BinaryOp, Context, Globals, Handle, Host, HostType, Load, Module, Program, Side, Thread, Value, native,
};
use larkspur_profile::{CallProfiler, Error, HeapProfiler, Profile, Report};

use crate::allocator::REFUSED;
use crate::harness::{alone, compile, run};

/// The blocks that a test keeps. There is room for all, so keeping one allocates nothing else.
#[derive(Clone)]
pub struct Kept(Arc<Mutex<Vec<Vec<u8>>>>);

impl Kept {
    pub fn new() -> Self {
        Kept(Arc::new(Mutex::new(Vec::with_capacity(100))))
    }

    pub fn keep(&self, bytes: usize) {
        self.0.lock().unwrap().push(vec![1; bytes]);
    }

    pub fn free(&self) {
        self.0.lock().unwrap().clear();
    }

    /// The standard globals, and `sample`.
    fn globals(&self) -> Globals {
        Globals::extended().builder().value("sample", self.clone()).build().unwrap()
    }
}

/// `sample + n` allocates and keeps n bytes.
impl HostType for Kept {
    fn type_name(&self) -> &str {
        "sample"
    }

    fn binary<'a>(
        &self,
        cx: Context<'a>,
        this: Host<'a>,
        _: BinaryOp,
        _: Side,
        other: Value<'a>,
    ) -> larkspur::Result<Option<Value<'a>>> {
        self.keep(other.unpack(cx)?);
        Ok(Some(this.into()))
    }
}

pub fn exact() -> HeapProfiler {
    HeapProfiler::start_with(HeapProfiler::EXACT).unwrap()
}

/// One metric of the samples of one type, by stacks such as `g:2, f:4`. Zeros are left out.
fn by_stack(profile: &Profile, metric: &str, type_name: &str) -> BTreeMap<String, i64> {
    let (metric, mut sums) = (profile.metric_named(metric).unwrap(), BTreeMap::new());
    for sample in profile.samples().filter(|sample| sample.values[metric] != 0) {
        if profile.labels(sample.labels).iter().any(|it| &*it.key == "type" && it.value.to_string() == type_name) {
            let frames =
                profile.frames(sample.stack).map(|at| format!("{}:{}", profile.function(at.function).name, at.line));
            *sums.entry(Vec::from_iter(frames).join(", ")).or_default() += sample.values[metric];
        }
    }
    sums
}

fn stacks<const N: usize>(expected: [(&str, i64); N]) -> BTreeMap<String, i64> {
    expected.into_iter().map(|(stack, value)| (stack.to_owned(), value)).collect()
}

fn total(profile: &Profile, metric: &str) -> i64 {
    profile.total(profile.metric_named(metric).unwrap())
}

/// One metric of one line, with the built-ins that it calls.
fn of_line(profile: &Profile, metric: &str, line: u32) -> i64 {
    let report = Report::new(profile).with_metric(metric).unwrap();
    report.lines().iter().filter(|row| row.key.line == line).map(|row| row.cost.own).sum()
}

#[track_caller]
fn assert_within_5_percent(what: &str, estimate: i64, truth: i64) {
    eprintln!("{what}: {:.4} of {truth}", estimate as f64 / truth as f64);
    assert!(truth > 0 && (estimate - truth).abs() * 20 <= truth, "{what}: {estimate} is not near {truth}");
}

#[test]
fn a_record_is_charged_to_its_type_and_line() {
    alone(|| {
        let source = "Point = record(x = int, y = int)\nkept = [Point(x = n, y = n) for n in range(100)]\n";
        let program = Program::compile("a.star", source, &Globals::typed()).unwrap();
        let profiler = exact();
        let _module = Thread::new().run(&program).unwrap();
        let found = by_stack(&profiler.stop([]).profile, "inuse_space", "record");
        // The type keeps one more record, of its default values.
        assert_eq!(found, stacks([("Point:0, <toplevel>:2", 100 * 32), ("record:0, <toplevel>:1", 32)]));
    });
}

#[test]
fn a_host_allocation_is_charged_to_its_exact_line() {
    alone(|| {
        let source = "def g():\n    sample + 12\ndef f():\n    g()\n    sample + 73\nf()\n";
        let kept = Kept::new();
        let program = Program::compile("a.star", source, &kept.globals()).unwrap();
        let profiler = exact();
        let _module = Thread::new().run(&program).unwrap();
        let profile = profiler.stop([]).profile;
        for metric in ["alloc_space", "inuse_space"] {
            let mut found = by_stack(&profile, metric, "<native>");
            found.retain(|stack, _| !stack.starts_with("<freeze>"));
            assert_eq!(found, stacks([("g:2, f:4, <toplevel>:6", 12), ("f:5, <toplevel>:6", 73)]));
        }
        assert_eq!((of_line(&profile, "inuse_space", 2), of_line(&profile, "inuse_space", 5)), (12, 73));
    });
}

#[test]
fn a_value_is_counted_once_with_its_type() {
    alone(|| {
        let program = compile("n = 1000000\nbig = 'x' * n\npair = (n, big)\n");
        let profiler = exact();
        let module = Thread::new().run(&program).unwrap();
        let profile = profiler.stop([]).profile;
        assert_eq!(by_stack(&profile, "inuse_space", "string"), stacks([("<toplevel>:2", 1_000_016)]));
        assert_eq!(by_stack(&profile, "inuse_space", "tuple"), stacks([("<toplevel>:3", 24)]));
        assert_eq!(by_stack(&profile, "inuse_objects", "tuple"), stacks([("<toplevel>:3", 1)]));
        // Neither the string's first block nor the frozen heap is counted again.
        let beyond_values = total(&profile, "alloc_space") - module.heap_size() as i64;
        assert!(beyond_values.abs() < 1000, "{beyond_values}");
    });
}

#[test]
fn in_use_follows_values_through_collection_freezing_and_dropping() {
    const LIBRARY: &str = "\
def make(n):
    kept = []
    for i in range(n):
        garbage = (i, i, i)
        kept.append((i, i))
    return kept
own = make(30000)
";
    alone(|| {
        let profiler = exact();
        let mut thread = Thread::new();
        thread.set_loader(|_: &Load<'_>| {
            Thread::new().run(&Program::compile("lib.star", LIBRARY, &Globals::extended())?)
        });
        let main = "load('lib', 'make')\nmine = struct(all = make(20000), text = str(make).upper())";
        let module = thread.run(&compile(main)).unwrap();
        drop(thread);

        let profile = profiler.snapshot().profile;
        assert_eq!(of_line(&profile, "alloc_space", 4), 50_000 * 32);
        assert_eq!(of_line(&profile, "inuse_space", 4), 0);
        let (ours, theirs) = ("make:5, <toplevel>:2", "make:5, <toplevel>:7, <toplevel>:1");
        assert_eq!(by_stack(&profile, "inuse_space", "tuple"), stacks([(ours, 20_000 * 24), (theirs, 30_000 * 24)]));
        // Freezing has trimmed each list's buffer to its length.
        let lists: i64 = by_stack(&profile, "inuse_space", "list").values().sum();
        assert_eq!(lists, 2 * (16 + 8) + 50_000 * 8);

        // This keeps the main module's values, but neither the library's nor any code.
        let mine = module.get("mine").unwrap();
        drop(module);
        assert_eq!(by_stack(&profiler.snapshot().profile, "inuse_objects", "tuple")[ours], 20_000);
        drop(mine);
        let profile = profiler.stop([]).profile;
        assert_eq!(by_stack(&profile, "inuse_space", "<native>"), stacks([]));
        assert_eq!((total(&profile, "inuse_space"), total(&profile, "inuse_objects")), (0, 0));
    });
}

#[test]
fn constants_are_charged_to_the_compiler_for_as_long_as_they_are_held() {
    alone(|| {
        let source = format!("text = '{}'", "x".repeat(100_000));
        let profiler = exact();
        let module = run(&source);
        let compiled = by_stack(&profiler.snapshot().profile, "inuse_space", "<native>")["<compile>:0"];
        assert!((100_000..101_000).contains(&compiled), "{compiled}");
        drop(module);
        assert_eq!(total(&profiler.stop([]).profile, "inuse_space"), 0);
    });
}

#[test]
fn stopping_collects_the_garbage_of_threads_with_handles() {
    alone(|| {
        let module = run("def make(n):\n    garbage = 'g' * n\n    return 'k' * n");
        let (profiler, mut thread) = (exact(), Thread::new());
        let _handle =
            thread.scope(|cx| Handle::new(cx, cx.call(module.value(cx, "make").unwrap(), &[100.into()]).unwrap()));
        let in_use = |profile| by_stack(&profile, "inuse_space", "string");
        assert_eq!(in_use(profiler.snapshot().profile), stacks([("make:2", 112), ("make:3", 112)]));
        assert_eq!(in_use(profiler.stop([&mut thread]).profile), stacks([("make:3", 112)]));
    });
}

/// What `work` allocates and keeps, exactly and at `rate`.
fn exact_and_sampled<R>(rate: u32, work: impl Fn() -> R) -> [Profile; 2] {
    [1, rate].map(|rate| {
        let profiler = HeapProfiler::start_with(NonZeroU32::new(rate).unwrap()).unwrap();
        let _results = work();
        profiler.stop([]).profile
    })
}

// In the next three, the rate leaves a standard error of under 1%, so 5% is not missed by chance.

#[test]
fn sampling_is_unbiased_on_small_values_between_large_ones() {
    const SOURCE: &str = "\
def work():
    kept = []
    for round in range(100):
        large = 'x' * (1048564 + round % 1)
        for i in range(3000):
            small = (i, round)
            if i % 2:
                kept.append(small)
    return kept
kept = work()
";
    alone(|| {
        let program = compile(SOURCE);
        let [truth, estimate] = exact_and_sampled(256, || Thread::new().run(&program).unwrap());
        assert_eq!([4, 6].map(|line| of_line(&truth, "alloc_space", line)), [100 << 20, 300_000 * 24]);
        assert_eq!([4, 6].map(|line| of_line(&estimate, "inuse_space", line) == 0), [true, false]);
        let checks =
            [("alloc_space", 4), ("alloc_objects", 4), ("alloc_space", 6), ("alloc_objects", 6), ("inuse_space", 6)];
        for (metric, line) in checks {
            let what = format!("{metric} of line {line}");
            assert_within_5_percent(&what, of_line(&estimate, metric, line), of_line(&truth, metric, line));
        }
    });
}

#[test]
fn sampling_is_unbiased_on_host_allocations_of_mixed_sizes() {
    alone(|| {
        let scratch = native!(fn scratch(cx, size: usize, times: usize) {
            (0..times).for_each(|_| drop(std::hint::black_box(Vec::<u8>::with_capacity(size))));
            Ok(Value::NONE)
        });
        let globals = Globals::standard().builder().function(scratch).build().unwrap();
        let source = "def work():\n  for i in range(10000):\n    scratch(24, 30)\n    scratch(1 << 20, 1)\nwork()";
        let program = Program::compile("a.star", source, &globals).unwrap();
        let work = || Thread::new().run(&program).unwrap();
        let [truth, estimate] = exact_and_sampled(256, work);
        assert_eq!([3, 4].map(|line| of_line(&truth, "alloc_space", line)), [300_000 * 24, 10_000 << 20]);
        assert_within_5_percent("small", of_line(&estimate, "alloc_space", 3), 300_000 * 24);

        let profiler = HeapProfiler::start().unwrap();
        work();
        assert_within_5_percent("large", of_line(&profiler.stop([]).profile, "alloc_space", 4), 10_000 << 20);
    });
}

#[test]
fn sampling_is_unbiased_over_evaluations_that_are_smaller_than_the_rate() {
    alone(|| {
        let program = compile("n = 1000\ntext = 'x' * n");
        for reuse in [false, true] {
            let [truth, estimate] = exact_and_sampled(4096, || {
                let mut thread = Thread::new();
                for _ in 0..50_000 {
                    if reuse { thread.execute(&program) } else { Thread::new().execute(&program) }.unwrap();
                }
            });
            assert_within_5_percent("text", of_line(&estimate, "alloc_space", 2), of_line(&truth, "alloc_space", 2));
            assert_eq!(of_line(&estimate, "inuse_space", 2), 0);
        }
    });
}

#[test]
fn a_block_is_followed_through_growth_failure_and_another_threads_free() {
    alone(|| {
        let block = Arc::new(Mutex::new(Vec::<u8>::new()));
        let shared = block.clone();
        let reserve =
            native!(fn reserve(cx, size: usize) { Ok(shared.lock().unwrap().try_reserve_exact(size).is_ok()) });
        let globals = Globals::standard().builder().function(reserve).build().unwrap();
        let source = format!("reserve(100)\nreserve(5000)\nreserve({REFUSED})");
        let program = Program::compile("a.star", source, &globals).unwrap();
        let profiler = exact();
        Thread::new().execute(&program).unwrap();
        let by_line = |metric| [1, 2, 3].map(|line| of_line(&profiler.snapshot().profile, metric, line));
        assert_eq!((by_line("alloc_space"), by_line("inuse_space")), ([100, 5000, 0], [0, 5000, 0]));
        thread::spawn(move || drop(std::mem::take(&mut *block.lock().unwrap()))).join().unwrap();
        assert_eq!(by_line("inuse_space"), [0; 3]);
    });
}

#[test]
fn samples_carry_the_hosts_labels() {
    alone(|| {
        let program = compile("n = 100\ntext = 'x' * n");
        let profiler = exact();
        for package in ["//a", "//b", "//a"] {
            Labels::new([("package", package)]).scope(|| Thread::new().execute(&program)).unwrap();
        }
        Thread::new().execute(&program).unwrap();
        let mut file = Vec::new();
        profiler.stop([]).profile.write_pprof(&mut file).unwrap();
        let profile = Profile::read_pprof(&file[..]).unwrap();
        let mut strings = HashMap::new();
        for sample in profile.samples() {
            let labels =
                Vec::from_iter(profile.labels(sample.labels).iter().map(|it| format!("{}={}", it.key, it.value)));
            strings.insert(labels.join(" "), sample.values[1]);
        }
        let keys = ["package=//a type=string", "package=//b type=string", "type=string"];
        assert_eq!(keys.map(|key| strings[key]), [224, 112, 112]);
    });
}

#[test]
fn no_script_pays_for_a_profiler() {
    alone(|| {
        let program = compile("def f(n): return [str(i) for i in range(n)]\nx = [f(100) for _ in range(100)]");
        let allocated = |with_calls: bool| {
            let (_calls, profiler) = (with_calls.then(|| CallProfiler::start().unwrap()), exact());
            Thread::new().run(&program).unwrap();
            by_stack(&profiler.stop([]).profile, "alloc_space", "<native>")
        };
        let native = allocated(false);
        assert!(native.values().sum::<i64>() < 5000, "{native:?}");
        assert_eq!(allocated(true), native);
    });
}

#[test]
fn a_line_can_be_looked_up_while_its_file_is_being_indexed() {
    alone(|| {
        let line = native!(fn line(cx) { Ok(cx.location().unwrap().to_string()) });
        let globals = Globals::standard().builder().function(line).build().unwrap();
        let program = Program::compile("a.star", "\n\nhere = line()", &globals).unwrap();
        let _profiler = exact();
        assert!(Thread::new().run(&program).unwrap().get_as::<String>("here").unwrap().starts_with("a.star:3"));
    });
}

#[test]
fn a_thread_takes_each_new_profilers_rate() {
    alone(|| {
        let (program, mut thread) = (compile("n = 100\ntext = 'x' * n"), Thread::new());
        let first = HeapProfiler::start_with(NonZeroU32::MAX).unwrap();
        assert!(matches!(HeapProfiler::start(), Err(Error::AlreadyRunning("heap"))));
        thread.execute(&program).unwrap();
        drop(first);
        let second = exact();
        let earlier = thread.run(&program).unwrap();
        assert_eq!(of_line(&second.stop([]).profile, "inuse_space", 2), 112);
        let third = exact();
        drop(earlier);
        thread.execute(&program).unwrap();
        let profile = third.stop([]).profile;
        assert_eq!(["alloc_space", "inuse_space"].map(|metric| of_line(&profile, metric, 2)), [112, 0]);
    });
}

#[test]
fn threads_come_and_go_while_profilers_start_and_stop() {
    /// Runs Starlark while its thread is ending.
    struct LastWords(Option<Module>);
    impl Drop for LastWords {
        fn drop(&mut self) {
            self.0 = Some(run("x = [str(i) for i in range(10)]"));
        }
    }
    thread_local!(static LAST_WORDS: LastWords = const { LastWords(None) });

    alone(|| {
        let (done, passed_on) = (AtomicBool::new(false), Mutex::new(None));
        let work = || {
            LAST_WORDS.with(|_| ());
            let module = run("def f(i): return {str(i): [i]}\nx = [f(i) for i in range(50)]");
            *passed_on.lock().unwrap() = Some(module);
        };
        let last = thread::scope(|scope| {
            for _ in 0..3 {
                scope.spawn(|| {
                    while !done.load(Ordering::Relaxed) {
                        thread::scope(|inner| inner.spawn(work).join().unwrap());
                    }
                });
            }
            for _ in 0..20 {
                let profiler = exact();
                while total(&profiler.snapshot().profile, "alloc_objects") < 300 {}
            }
            let last = exact();
            work();
            done.store(true, Ordering::Relaxed);
            last
        });
        // The module that was passed on last may have been made before this profiler started.
        work();
        assert!(total(&last.snapshot().profile, "inuse_space") > 0);
        drop(passed_on);
        assert_eq!(total(&last.stop([]).profile, "inuse_space"), 0);
    });
}
