//! Holds the source to the layout that `docs/architecture.md` describes.
//!
//! A *layer* is a top-level module of a crate, and may use only the layers before it.

mod fence;
mod imports;
mod prefixes;
mod source;

use std::path::Path;

use crate::source::Sources;

/// Each crate that has layers, and those from the lowest up. A crate comes after the ones that it depends on.
const LAYERS: [(&str, &[&str]); 3] = [
    ("larkspur", &["base", "runtime", "number", "text", "ops", "interp", "native", "stdlib", "embed", "inspect"]),
    ("larkspur-profile", &["text", "error", "trie", "profile", "format", "report", "record"]),
    ("larkspur-bazel", &["model", "repo", "cost", "starlark", "load", "query", "testing"]),
];

/// The one layer whose files may need each other. Its own documentation says why.
const KNOT: (&str, &str) = ("larkspur", "runtime");

/// The files of `larkspur` that may have unsafe code. The length is a limit: to add one, free another.
const UNSAFE_FILES: [&str; 16] = [
    "base/padded.rs",
    "interp/call.rs",
    "interp/link.rs",
    "interp/machine.rs",
    "interp/table.rs",
    "runtime/heap/collect.rs",
    "runtime/heap/frozen.rs",
    "runtime/heap/mod.rs",
    "runtime/heap/space.rs",
    "runtime/os_thread.rs",
    "runtime/scope.rs",
    "runtime/stack.rs",
    "runtime/value/list.rs",
    "runtime/value/object.rs",
    "runtime/value/string.rs",
    "runtime/value/table.rs",
];

fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

fn sources_of(package: &str) -> Sources {
    Sources::read(&workspace().join("crates").join(package).join("src"))
}

#[track_caller]
fn assert_none(faults: &[String]) {
    assert!(faults.is_empty(), "\n{}\n", faults.join("\n"));
}

#[test]
fn imports_follow_the_layers_and_make_no_circle() {
    let faults = LAYERS.iter().flat_map(|&(package, layers)| {
        let knot = (package == KNOT.0).then_some(KNOT.1);
        imports::faults(&sources_of(package), layers, knot).into_iter().map(move |fault| format!("{package}: {fault}"))
    });
    assert_none(&faults.collect::<Vec<_>>());
}

#[test]
fn each_layer_compiles_without_those_above_it() {
    let copy = prefixes::Scratch::copy_of(workspace());
    let faults = LAYERS.map(|(package, layers)| copy.fault(package, &format!("crates/{package}/src/lib.rs"), layers));
    assert_none(&faults.into_iter().flatten().collect::<Vec<_>>());
}

#[test]
fn unsafe_code_is_allowed_only_in_the_named_files() {
    assert_none(&fence::faults(&sources_of("larkspur"), &UNSAFE_FILES));
}
