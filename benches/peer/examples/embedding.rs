//! The measures of `benches/benches/embedding.rs`, on the `starlark` crate.
//!
//! usage: cargo run --release --example embedding -- --bench
//! It is an example because `cargo bench` would also link the runner, which takes minutes.

use std::hint::black_box;
use std::time::{Duration, Instant};

use criterion::{Criterion, criterion_group, criterion_main};
use starlark::environment::{FrozenModule, Globals, GlobalsBuilder, Module};
use starlark::eval::Evaluator;
use starlark::starlark_module;
use starlark::syntax::{AstModule, Dialect};
use starlark::values::Value;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[starlark_module]
fn natives(builder: &mut GlobalsBuilder) {
    fn native_add(#[starlark(require = pos)] a: i32, #[starlark(require = pos)] b: i32) -> anyhow::Result<i32> {
        Ok(a.wrapping_add(b))
    }
}

fn evaluate(module: &Module, text: &str, globals: &Globals) {
    let ast = AstModule::parse("bench.star", text.to_owned(), &Dialect::Extended).unwrap();
    Evaluator::new(module).eval_module(ast, globals).unwrap();
}

fn function<'v>(module: &Module<'v>, calls: &FrozenModule, name: &str) -> Value<'v> {
    module.heap().access_owned_frozen_value(&calls.get(name).unwrap())
}

fn embedding(criterion: &mut Criterion) {
    let globals = GlobalsBuilder::standard().with(natives).build();
    let calls = Module::with_temp_heap(|module| {
        evaluate(&module, include_str!("../../embedding/calls.star"), &globals);
        module.freeze().unwrap()
    });

    // A heap is collected only between a file's statements, so freeing a call's temporaries takes a new one.
    criterion.bench_function("host_to_starlark", |bencher| {
        let add = calls.get("add").unwrap();
        bencher.iter(|| {
            Module::with_temp_heap(|module| {
                let args = [black_box(1), black_box(2)].map(|n: i32| module.heap().alloc(n));
                let add = module.heap().access_owned_frozen_value(&add);
                Evaluator::new(&module).eval_function(add, &args, &[]).unwrap().unpack_i32().unwrap()
            })
        });
    });

    // One evaluator serves every call. That is this crate's best case, in which it frees nothing.
    Module::with_temp_heap(|module| {
        let (add, call_native) = (function(&module, &calls, "add"), function(&module, &calls, "call_native"));
        let mut eval = Evaluator::new(&module);
        criterion.bench_function("host_to_starlark_in_one_scope", |bencher| {
            bencher.iter(|| {
                let args = [black_box(1), black_box(2)].map(|n: i32| module.heap().alloc(n));
                eval.eval_function(add, &args, &[]).unwrap().unpack_i32().unwrap()
            });
        });
        criterion.bench_function("starlark_to_native_1000", |bencher| {
            bencher.iter(|| {
                eval.eval_function(call_native, &[module.heap().alloc(1000)], &[]).unwrap().unpack_i32().unwrap()
            });
        });
    });

    criterion.bench_function("evaluate_20_lines", |bencher| {
        let text = include_str!("../../embedding/config.star");
        bencher.iter(|| Module::with_temp_heap(|module| evaluate(&module, text, &globals)));
    });

    criterion.bench_function("freeze_500_targets", |bencher| {
        let freeze = |_| {
            let (start, _frozen) = Module::with_temp_heap(|module| {
                let (make, count) = (function(&module, &calls, "make_targets"), module.heap().alloc(500));
                module.set("targets", Evaluator::new(&module).eval_function(make, &[count], &[]).unwrap());
                (Instant::now(), module.freeze().unwrap())
            });
            start.elapsed()
        };
        bencher.iter_custom(|times| (0..times).map(freeze).sum::<Duration>());
    });
}

criterion_group!(benches, embedding);
criterion_main!(benches);
