//! A program has the same values, errors and backtraces whether or not it is optimised, and the same
//! steps too whether or not it is specialised.

#![no_main]

use larkspur_fuzz::generator::program;
use larkspur_fuzz::transcript::{Mode, assert_same, assert_same_when_hot};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    // An input that starts as a comment does is source. Any other is the generator's choices.
    let text = if input.starts_with(b"#\n") { input.to_vec() } else { program(input).into_bytes() };
    assert_same(&text, Mode::Unoptimised, 20_000);
    assert_same_when_hot(&text, 20_000);
});
