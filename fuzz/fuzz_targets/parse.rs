//! Any bytes parse, or give an error that points into the file and can be shown, in every dialect.

#![no_main]

use larkspur_syntax::{Dialect, Source, check_syntax, is_incomplete};

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let source = Source::new("fuzz.star", text);
    let dialect = [Dialect::DEFAULT, Dialect::STRICT, Dialect::BAZEL, Dialect::BUILD, Dialect::BUCK][text.len() % 5];
    is_incomplete(&source, dialect);
    if let Err(error) = check_syntax(&source, dialect) {
        assert!(error.pos.0 as usize <= source.text().len());
        assert!(error.render(&source, false).contains("fuzz.star"));
    }
});
