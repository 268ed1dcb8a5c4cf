//! Checks where unsafe code is, and where the compiler has been told to allow it.

use proc_macro2::TokenTree;

use crate::source::{File, Sources, declared_module, is, items, mentions};

/// Lists each file that has or may have unsafe code without being `named`, and each named one that has none.
pub fn faults(sources: &Sources, named: &[&str]) -> Vec<String> {
    let mut faults = Vec::new();
    for file in &sources.0 {
        let (name, has_unsafe) = (&file.name, mentions(file.tokens.clone(), "unsafe"));
        if named.contains(&name.as_str()) {
            faults.extend((!has_unsafe).then(|| format!("{name} is named, but has no unsafe code")));
        } else if has_unsafe {
            faults.push(format!("{name} has unsafe code"));
        } else if let Some(other) = sources.0.iter().find(|other| allows_in(other, file)) {
            faults.push(format!("{name} is allowed unsafe code by {}", other.name));
        }
    }
    let is_missing = |name: &&&str| sources.0.iter().all(|file| file.name != **name);
    faults.extend(named.iter().filter(is_missing).map(|name| format!("{name} is named, but does not exist")));
    faults
}

/// Whether an attribute in `file` sets the `unsafe_code` lint for any part of `target`.
fn allows_in(file: &File, target: &File) -> bool {
    let reaches_target = |item: &[TokenTree]| match declared_module(item) {
        Some(name) if is(&item[item.len() - 1], ";") => target.module.get(file.module.len()) == Some(&name),
        _ => is(&item[1], "!") || file.name == target.name,
    };
    target.module.starts_with(&file.module)
        && items(&file.tokens).iter().any(|item| mentions(item.clone(), "unsafe_code") && reaches_target(item))
}

mod tests {
    use super::*;

    fn faults_with(root: &str, parent: &str, safe: &str) -> Vec<String> {
        let files = [("lib.rs", root), ("a/mod.rs", parent), ("a/raw.rs", "unsafe fn f() {}"), ("a/safe.rs", safe)];
        faults(&Sources::of(&files), &["a/raw.rs"])
    }

    #[test]
    fn unsafe_code_and_blanket_allowances_are_found() {
        let parent = "#[allow(unsafe_code)] mod raw; mod safe;";
        assert_eq!(faults_with("mod a;", parent, "// Nothing unsafe."), [""; 0]);
        assert_eq!(faults_with("mod a;", parent, "fn f() { m!(unsafe {}) }"), ["a/safe.rs has unsafe code"]);
        assert_eq!(
            faults_with("mod a;", parent, "#[expect(unsafe_code)] fn f() {}"),
            ["a/safe.rs is allowed unsafe code by a/safe.rs"]
        );
        assert_eq!(
            faults_with("#[allow(unsafe_code)] pub(crate) mod a;", "mod raw; mod safe;", ""),
            ["a/mod.rs is allowed unsafe code by lib.rs", "a/safe.rs is allowed unsafe code by lib.rs"]
        );
        assert_eq!(
            faults_with("mod a;", "#![allow(unsafe_code)] mod raw; mod safe;", ""),
            ["a/mod.rs is allowed unsafe code by a/mod.rs", "a/safe.rs is allowed unsafe code by a/mod.rs"]
        );
    }

    #[test]
    fn a_name_that_is_no_longer_needed_is_found() {
        let expected = ["a.rs is named, but has no unsafe code", "b.rs is named, but does not exist"];
        assert_eq!(faults(&Sources::of(&[("a.rs", "")]), &["a.rs", "b.rs"]), expected);
    }
}
