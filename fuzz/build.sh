#!/usr/bin/env bash
# Builds the fuzz targets with stable Rust and no sanitizer, into fuzz/target/fuzzers. Arguments go to `cargo build`.
set -euo pipefail
cd "$(dirname "$0")"

# Naming the target keeps the instrumentation out of build scripts.
host=$(rustc --print host-tuple)
export RUSTFLAGS="--cfg fuzzing -Cdebug-assertions -Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=4
    -Cllvm-args=-sanitizer-coverage-inline-8bit-counters -Cllvm-args=-sanitizer-coverage-pc-table
    -Cllvm-args=-sanitizer-coverage-trace-compares"
RUSTFLAGS=${RUSTFLAGS//$'\n'/}
cargo build --release --target "$host" "$@"
ln -sfn "$host/release" target/fuzzers
