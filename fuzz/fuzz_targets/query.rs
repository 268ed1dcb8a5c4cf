//! A query, with its patterns and regular expressions, is refused or has an answer that can be printed.

#![no_main]

use std::sync::{Arc, LazyLock};

use larkspur::Source;
use larkspur_bazel::{Change, Follow, Output, Query, Workspace};
use larkspur_fuzz::check::{fields, refusal};
use larkspur_fuzz::workspace::open;

static WORKSPACE: LazyLock<Workspace> =
    LazyLock::new(|| open(concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/workspace").as_ref()).unwrap());

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [text, changes] = fields(input);
    let ask = || {
        let query = Query::parse(Arc::new(Source::new("<query>", text)))?;
        let mut answer = WORKSPACE.query(&query, ["", "lib"][text.len() % 2], Follow::default())?;
        if !changes.is_empty() {
            answer.keep_affected(&Change::parse_list(changes))?;
        }
        answer.errors().iter().for_each(refusal);
        let output = [Output::Label, Output::Graph, Output::Location][text.len() % 3];
        answer.write(output.into(), &mut std::io::sink()).expect("a sink takes any bytes");
        Ok(())
    };
    ask().unwrap_or_else(|error| refusal(&error));
});
