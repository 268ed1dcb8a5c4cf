//! A generated program has the same values, errors and backtraces whether or not it is optimised, and the same
//! steps too whether or not it is specialised.

#![no_main]

use larkspur_fuzz::generator::program;
use larkspur_fuzz::transcript::{Mode, assert_same, assert_same_when_hot};

libfuzzer_sys::fuzz_target!(|choices: &[u8]| {
    let text = program(choices);
    assert_same(text.as_bytes(), Mode::Unoptimised, 20_000);
    assert_same_when_hot(text.as_bytes(), 20_000);
});
