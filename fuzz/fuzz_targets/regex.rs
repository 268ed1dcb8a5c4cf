//! A pattern, a subject and a template are refused, or every way of searching agrees.

#![no_main]

use std::sync::LazyLock;

use larkspur_fuzz::check::{Check, fields};

static CHECK: LazyLock<Check> = LazyLock::new(|| Check::new(include_str!("../checks/regex.star")));

libfuzzer_sys::fuzz_target!(|input: &[u8]| CHECK.run(&fields::<3>(input)));
