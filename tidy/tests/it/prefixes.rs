//! Compiles a crate's first layer alone, then its first two, and so on.
//!
//! A higher layer may add methods to a lower one's type, as `interp` adds `call` to `Context`. Using such
//! a method takes no import, so only the compiler can tell that a lower layer does.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use proc_macro2::TokenStream;
use walkdir::WalkDir;

use crate::source::{items, mentions};

/// A workspace whose files may be changed.
pub struct Scratch(PathBuf);

impl Scratch {
    /// An empty one. What earlier runs have built under the same `name` is used again.
    fn new(name: &str) -> Self {
        let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name).join("source");
        if root.exists() {
            fs::remove_dir_all(&root).unwrap();
        }
        Scratch(root)
    }

    pub fn copy_of(workspace: &Path) -> Self {
        let copy = Self::new("layers");
        let parts = ["Cargo.toml", "Cargo.lock", "benches", "crates", "docs", "orderings", "tidy"];
        for part in parts.map(|part| WalkDir::new(workspace.join(part)).follow_links(true)) {
            for entry in part.into_iter().filter_entry(|entry| entry.file_name() != "target").map(Result::unwrap) {
                if entry.file_type().is_file() {
                    copy.write(entry.path().strip_prefix(workspace).unwrap(), fs::read(entry.path()).unwrap());
                }
            }
        }
        copy
    }

    fn write(&self, name: impl AsRef<Path>, contents: impl AsRef<[u8]>) {
        let path = self.0.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    /// The compiler's errors for the lowest of `layers` that needs a higher one. `root` is the package's `lib.rs`.
    pub fn fault(&self, package: &str, root: &str, layers: &[&str]) -> Option<String> {
        let whole = fs::read_to_string(self.0.join(root)).unwrap();
        let items = items(&whole.parse().unwrap());
        let fault = (1..layers.len()).find_map(|count| {
            let kept = items.iter().filter(|&item| !layers[count..].iter().any(|layer| mentions(item.clone(), layer)));
            self.write(
                root,
                format!("#![allow(warnings, missing_docs)] {}", kept.flatten().cloned().collect::<TokenStream>()),
            );
            let errors = self.check(package).err()?;
            Some(format!("{package}: `{}` does not compile without the layers above it:\n{errors}", layers[count - 1]))
        });
        self.write(root, whole);
        fault
    }

    fn check(&self, package: &str) -> Result<(), String> {
        let output = Command::new(env!("CARGO"))
            .args([
                "check",
                "--quiet",
                "--offline",
                "--all-features",
                "--message-format=short",
                "--target-dir=../target",
            ])
            .args(["--package", package])
            .current_dir(&self.0)
            .output()
            .unwrap();
        if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stderr).into_owned()) }
    }
}

#[test]
fn a_method_from_a_higher_layer_is_found() {
    let sample = Scratch::new("layers-sample");
    sample.write("Cargo.toml", "[package]\nname = 'sample'\nedition = '2024'\n[workspace]");
    sample.write("src/lib.rs", "mod low; mod high; pub use low::A; pub use high::B;");
    sample.write("src/high.rs", "pub struct B; impl crate::low::A { pub fn call(self) {} }");
    sample.write("src/low.rs", "pub struct A;");
    assert_eq!(sample.fault("sample", "src/lib.rs", &["low", "high"]), None);

    sample.write("src/low.rs", "pub struct A; fn f() { A.call() }");
    let fault = sample.fault("sample", "src/lib.rs", &["low", "high"]).unwrap();
    assert!(fault.contains("`low` does not compile") && fault.contains("no method named `call`"), "{fault}");
}
