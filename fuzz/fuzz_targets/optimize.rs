//! A generated program has the same values, errors and backtraces whether or not it is optimised.

#![no_main]

use larkspur_fuzz::generator::program;
use larkspur_fuzz::transcript::{Mode, assert_same};

libfuzzer_sys::fuzz_target!(|choices: &[u8]| {
    assert_same(program(choices).as_bytes(), Mode::Unoptimised, 20_000);
});
