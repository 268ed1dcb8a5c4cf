//! Any program, under limits, does the same with the collector in stress mode as without.

#![no_main]

use larkspur_fuzz::generator::program;
use larkspur_fuzz::transcript::{Mode, assert_same};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    // No source starts with this byte, so it can ask for a generated program.
    match input {
        [0, choices @ ..] => assert_same(program(choices).as_bytes(), Mode::Stressed, 3_000),
        text => assert_same(text, Mode::Stressed, 3_000),
    };
});
