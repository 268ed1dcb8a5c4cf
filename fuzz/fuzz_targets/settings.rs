//! A workspace opens or is refused, whatever is in the files that set Bazel up.

#![no_main]

use std::sync::LazyLock;

use larkspur_fuzz::check::{fields, refusal};
use larkspur_fuzz::workspace::open;
use tempfile::TempDir;

const FILES: [&str; 7] =
    [".bazelrc", ".bazelversion", ".bazeliskrc", "MODULE.bazel", "WORKSPACE", "REPO.bazel", ".bazelignore"];

static ROOT: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().unwrap());

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    for (name, text) in FILES.iter().zip(fields::<{ FILES.len() }>(input)) {
        std::fs::write(ROOT.path().join(name), text).unwrap();
    }
    match open(ROOT.path()) {
        Ok(workspace) => {
            assert!(workspace.setup().to_string().starts_with("workspace: "));
            workspace.package("", "p").err().iter().for_each(refusal);
        }
        Err(error) => refusal(&error),
    }
});
