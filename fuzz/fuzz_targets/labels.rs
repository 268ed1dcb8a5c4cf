//! Labels, package specifications and globs are refused or taken. A label survives printing, and a glob finds only files.

#![no_main]

use std::fs;
use std::sync::LazyLock;

use larkspur::ErrorKind;
use larkspur_fuzz::check::{fields, refusal};
use larkspur_fuzz::workspace::open;
use tempfile::TempDir;

/// The BUILD files to choose from. `A` and `B` are the input's fields, and a call of `fail` is a finding.
const USES: [&str; 6] = [
    "L = package_relative_label(A)\npackage_relative_label(str(L)) == L or fail(L)\nL.relative(B)",
    "filegroup(name = 'a', srcs = [A], visibility = [B])",
    "filegroup(name = A, srcs = select({B: []}))",
    "package_group(name = 'a', packages = [A, B])",
    "subpackages(include = [A], exclude = [B or 'b'], allow_empty = True)",
    "FOUND = glob([A], allow_empty = True)\n[it for it in glob(['**']) if it in FOUND] == FOUND or fail(FOUND)
KEPT = glob([A], exclude = [B], allow_empty = True)\n[it for it in FOUND if it in KEPT] == KEPT or fail(KEPT)",
];

static ROOT: LazyLock<TempDir> = LazyLock::new(|| {
    let root = TempDir::new().unwrap();
    for file in ["MODULE.bazel", "p/a.txt", "p/.b.txt", "p/d/a", "p/d/e/é.c", "p/q/BUILD", "p/q/a.txt"] {
        let path = root.path().join(file);
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(&path, "")).unwrap();
    }
    root
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [choice, input @ ..] = input else { return };
    let [a, b] = fields(input).map(|field| String::from_iter(field.iter().map(|byte| format!("\\{byte:03o}"))));
    let text = format!("A, B = '{a}', '{b}'\n{}", USES[usize::from(*choice) % USES.len()]);
    fs::write(ROOT.path().join("p/BUILD"), text).unwrap();
    let package = open(ROOT.path()).unwrap().package("", "p").unwrap().expect("it has a BUILD file");
    for error in package.errors() {
        assert!(!matches!(error.kind(), ErrorKind::Fail | ErrorKind::Syntax), "{error:?}");
        refusal(error);
    }
});
