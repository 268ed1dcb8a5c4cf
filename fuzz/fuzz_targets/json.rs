//! Any bytes decode or are refused, and what decodes survives encoding and indenting.

#![no_main]

use std::sync::LazyLock;

use larkspur_fuzz::check::{Check, fields};

static CHECK: LazyLock<Check> = LazyLock::new(|| Check::new(include_str!("../checks/json.star")));

libfuzzer_sys::fuzz_target!(|input: &[u8]| CHECK.run(&fields::<1>(input)));
