//! Labels: their syntax, and their absolute form.
//!
//! This module does not know which repositories exist. The caller turns an apparent name into a canonical one.

use std::fmt;

/// The absolute name of a target or file.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Label {
    repository: Box<str>,
    package: Box<str>,
    name: Box<str>,
}

impl Label {
    pub(crate) fn new(repository: &str, package: &str, name: &str) -> Self {
        Self { repository: repository.into(), package: package.into(), name: name.into() }
    }

    /// The repository's canonical name, which is empty for the main repository.
    pub fn repository(&self) -> &str {
        &self.repository
    }

    /// The package's path in its repository.
    pub fn package(&self) -> &str {
        &self.package
    }

    /// The name within the package.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Another name in the same package.
    pub(crate) fn sibling(&self, name: &str) -> Self {
        Self::new(&self.repository, &self.package, name)
    }

    /// Reads `text` as written in this label's package. `canonical` maps an apparent repository name.
    pub(crate) fn relative(&self, text: &str, canonical: impl FnOnce(&str) -> String) -> Result<Self, String> {
        let invalid = |reason| format!("invalid label {text:?}: {reason}");
        let (repository, rest) = match text.find("//") {
            _ if !text.starts_with('@') => ("", text),
            Some(slashes) => text.split_at(slashes),
            None => (text, ""),
        };
        let repository_name = repository.trim_start_matches('@');
        let (package, name) = match rest.strip_prefix("//") {
            Some(path) => path.split_once(':').unwrap_or_else(|| (path, path.rsplit('/').next().unwrap_or(path))),
            None if !repository.is_empty() => ("", repository_name),
            None => (&*self.package, rest.strip_prefix(':').unwrap_or(rest)),
        };
        if !repository_name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.+~".contains(&byte)) {
            return Err(invalid("a repository name may hold only letters, digits and `-_.+~`"));
        }
        check_package(package).and(check_name(name)).map_err(invalid)?;
        let repository = match repository.len() - repository_name.len() {
            // These two packages mean the same wherever they are written.
            0 if rest.starts_with("//") && matches!(package, "conditions" | "visibility") => String::new(),
            0 => self.repository.to_string(),
            1 => canonical(repository_name),
            _ => repository_name.to_owned(),
        };
        Ok(Self { repository: repository.into(), package: package.into(), name: name.into() })
    }

    /// The path of the file with this label, from the root of its repository.
    pub(crate) fn path(&self) -> String {
        join(&self.package, &self.name)
    }
}

/// `//package:name` in the main repository, and `@@canonical//package:name` elsewhere.
impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let at = if self.repository.is_empty() { "" } else { "@@" };
        write!(f, "{at}{}//{}:{}", self.repository, self.package, self.name)
    }
}

/// Appends to a slash-separated path, which may be empty.
pub(crate) fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { [folder, name].join("/") }
}

/// Checks the name of a target.
pub(crate) fn check_name(name: &str) -> Result<(), &'static str> {
    if name.is_empty() {
        return Err("the name is empty");
    }
    let path = name.strip_suffix("/.").unwrap_or(name);
    if name == "." { Ok(()) } else { check_path(path, |part| matches!(part, "" | "." | "..")) }
}

fn check_package(package: &str) -> Result<(), &'static str> {
    if package.is_empty() { Ok(()) } else { check_path(package, |part| part.bytes().all(|byte| byte == b'.')) }
}

fn check_path(path: &str, is_bad_part: impl Fn(&str) -> bool) -> Result<(), &'static str> {
    // Every target's name comes this way, so the scan has no early exit and the compiler vectorises it.
    let is_forbidden = |byte: u8| (byte == b':') | (byte == b'\\') | byte.is_ascii_control();
    if path.bytes().fold(false, |found, byte| found | is_forbidden(byte)) {
        Err("a name may not hold `:`, `\\` or a control character")
    } else if path.split('/').any(is_bad_part) {
        Err("no part of a path may be empty, `.` or `..`")
    } else {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::Label;

    fn read(text: &str) -> Result<String, String> {
        let base = Label::new("here+", "p/q", "BUILD");
        base.relative(text, |apparent| if apparent.is_empty() { String::new() } else { format!("{apparent}+") })
            .map(|label| label.to_string())
    }

    #[test]
    fn every_form_becomes_absolute() {
        for (text, label) in [
            ("x", "@@here+//p/q:x"),
            (":x/y", "@@here+//p/q:x/y"),
            (":@x", "@@here+//p/q:@x"),
            ("//a/b", "@@here+//a/b:b"),
            ("//:x", "@@here+//:x"),
            ("@r", "@@r+//:r"),
            ("@r//a", "@@r+//a:a"),
            ("@//a:b", "//a:b"),
            ("@@//a:b", "//a:b"),
            ("@@r~//:b", "@@r~//:b"),
            ("//conditions:default", "//conditions:default"),
            ("//visibility:public", "//visibility:public"),
        ] {
            assert_eq!(read(text).as_deref(), Ok(label));
        }
    }

    #[test]
    fn malformed_labels_are_refused() {
        for text in ["", ":", "//", "@", "@r//", "a:b", "//a:b:c", "//a/", "//a/...", "../x", "/x", "@a b//:c", "a\\b"]
        {
            assert!(read(text).is_err_and(|message| message.starts_with("invalid label")), "{text}");
        }
    }
}
