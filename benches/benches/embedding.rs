//! What an embedder pays to cross into and out of Starlark. `peer/examples/embedding.rs` takes the
//! same measures of the `starlark` crate, with the same scripts, but for the last.

use std::hint::black_box;
use std::time::{Duration, Instant};

use criterion::{Criterion, Throughput};
use larkspur::{Frozen, Globals, Ignored, Module, Program, Thread, native};

/// The peer's allocator, so that the two differ only in the VM.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> larkspur::Result<()> {
    let native_add = native!(fn native_add(cx, a: i32, b: i32, /) { Ok(a.wrapping_add(b)) });
    let globals = Globals::standard().builder().function(native_add).build()?;
    let calls =
        Thread::new().run(&Program::compile("calls.star", include_str!("../embedding/calls.star"), &globals)?)?;

    let mut criterion = Criterion::default().configure_from_args();
    crossing(&mut criterion, &calls)?;
    evaluating(&mut criterion, &globals);
    freezing(&mut criterion, &calls.require("make_targets")?);
    sharing(&mut criterion, &calls.require("make_targets")?);
    criterion.final_summary();
    Ok(())
}

fn crossing(criterion: &mut Criterion, calls: &Module) -> larkspur::Result<()> {
    let (add, call_native, mut thread) = (calls.require("add")?, calls.require("call_native")?, Thread::new());
    criterion.bench_function("host_to_starlark", |bencher| {
        bencher.iter(|| thread.call::<i32>(&add, (black_box(1), black_box(2))).unwrap());
    });
    // The same without opening a scope, or freeing anything, for each call.
    thread.scope(|cx| {
        let add = add.get(cx);
        criterion.bench_function("host_to_starlark_in_one_scope", |bencher| {
            bencher
                .iter(|| cx.call(add, &[black_box(1).into(), black_box(2).into()]).unwrap().unpack::<i32>(cx).unwrap());
        });
    });
    criterion.bench_function("starlark_to_native_1000", |bencher| {
        bencher.iter(|| thread.call::<i32>(&call_native, (1000,)).unwrap());
    });
    Ok(())
}

/// From the text to the end of the thread, compiling included.
fn evaluating(criterion: &mut Criterion, globals: &Globals) {
    criterion.bench_function("evaluate_20_lines", |bencher| {
        let text = include_str!("../embedding/config.star");
        bencher.iter(|| Thread::new().execute(&Program::compile("bench.star", text, globals).unwrap()).unwrap());
    });
}

/// From when the values are made until they are frozen and their first heap is gone.
fn freezing(criterion: &mut Criterion, make_targets: &Frozen) {
    criterion.bench_function("freeze_500_targets", |bencher| {
        let freeze = |_| {
            let mut start = None;
            let frozen = Thread::new().freeze(|cx| {
                let targets = cx.call(make_targets.get(cx), &[500.into()]);
                start = Some(Instant::now());
                targets
            });
            frozen.as_ref().unwrap();
            start.unwrap().elapsed()
        };
        bencher.iter_custom(|times| (0..times).map(freeze).sum::<Duration>());
    });
}

/// Each thread makes the same short calls into one module, so the ratio of throughputs is the speed-up.
fn sharing(criterion: &mut Criterion, make_targets: &Frozen) {
    let work = |times| {
        let mut thread = Thread::new();
        for _ in 0..times {
            black_box(thread.call::<Ignored>(make_targets, (2,)).unwrap());
        }
    };
    let mut group = criterion.benchmark_group("shared_module");
    for threads in [1, 2] {
        group.throughput(Throughput::Elements(threads)).bench_function(format!("threads_{threads}"), |bencher| {
            bencher.iter_custom(|times| {
                let start = Instant::now();
                std::thread::scope(|scope| (0..threads).for_each(|_| drop(scope.spawn(move || work(times)))));
                start.elapsed()
            });
        });
    }
}
