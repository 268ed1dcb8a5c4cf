//! Base64, numbers and format strings are refused or give a result, and the first two survive a round trip.

#![no_main]

use std::sync::LazyLock;

use larkspur_fuzz::check::{Check, fields};

static CHECK: LazyLock<Check> = LazyLock::new(|| Check::new(include_str!("../checks/text.star")));

libfuzzer_sys::fuzz_target!(|input: &[u8]| CHECK.run(&fields::<1>(input)));
