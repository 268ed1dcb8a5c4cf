//! A time, its layout and its zone, or a duration, are refused or survive being written and read again.

#![no_main]

use std::sync::LazyLock;

use larkspur_fuzz::check::{Check, fields};

static CHECK: LazyLock<Check> = LazyLock::new(|| Check::new(include_str!("../checks/time.star")));

libfuzzer_sys::fuzz_target!(|input: &[u8]| CHECK.run(&fields::<3>(input)));
