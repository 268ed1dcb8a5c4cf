//! Parsing, compiling and running the benchmark programs, each on its own.

#![allow(missing_docs, reason = "criterion's macros make public items")]

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use larkspur::{CompileOptions, Dialect, Globals, Program, Source, Thread};
use larkspur_syntax::{Bump, parse};

fn programs() -> Vec<PathBuf> {
    let folder = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("programs")).unwrap();
    let mut paths: Vec<_> = folder.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

/// Code that defines functions, and code that declares targets.
fn sources() -> [Arc<Source>; 2] {
    let functions: String = programs().iter().map(|path| fs::read_to_string(path).unwrap()).collect();
    let target = |n| {
        let deps = format!(r#"["//base:logging", "//net/http:client_{}", ":support"]"#, n % 7);
        format!(
            "dict(\n    name = \"unit_{n}\",\n    srcs = [\"unit_{n}.cc\", \"unit_{n}.h\"],\n    deps = {deps},\n)\n\n"
        )
    };
    [("functions", functions), ("targets", (0..200).map(target).collect())]
        .map(|(name, text)| Source::new(name, text).into())
}

fn parsing(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("parse");
    for source in sources() {
        group.throughput(Throughput::Bytes(source.text().len() as u64));
        group.bench_function(source.name(), |bencher| {
            bencher.iter(|| assert!(parse(&source, &Bump::new(), Dialect::DEFAULT).is_ok()));
        });
    }
}

/// From text to a program that is ready to run, so parsing is included.
fn compiling(criterion: &mut Criterion) {
    let (mut group, globals) = (criterion.benchmark_group("compile"), Globals::extended());
    for source in sources() {
        group.throughput(Throughput::Bytes(source.text().len() as u64));
        group.bench_function(source.name(), |bencher| {
            bencher.iter(|| Program::compile_with(&source, &globals, &CompileOptions::default()).unwrap());
        });
    }
}

fn running(criterion: &mut Criterion) {
    let (mut group, mut thread) = (criterion.benchmark_group("run"), Thread::new());
    group.sample_size(10);
    thread.set_print_handler(|_, _| Ok(()));
    for path in programs() {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let program = Program::compile(name, fs::read(&path).unwrap(), &Globals::extended()).unwrap();
        group.bench_function(name, |bencher| bencher.iter(|| thread.execute(&program).unwrap()));
    }
}

criterion_group!(benches, parsing, compiling, running);
criterion_main!(benches);
