//! Whatever resolves compiles to code that the verifier accepts and the disassembler can show, optimised or not.

#![no_main]

use std::sync::Arc;

use larkspur::{CompileOptions, Globals, Program, Source};

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let (source, globals) = (Arc::new(Source::new("fuzz.star", text)), Globals::extended());
    let [optimised, plain] = [true, false].map(|optimize| {
        let options = CompileOptions { optimize, ..CompileOptions::default() };
        Program::disassemble(&source, &globals, &options)
            .map(drop)
            .map_err(|it| (it.location(), it.message().to_owned()))
    });
    assert_eq!(optimised, plain);
    assert!(!optimised.is_err_and(|(_, message)| message.starts_with("internal error")));
});
