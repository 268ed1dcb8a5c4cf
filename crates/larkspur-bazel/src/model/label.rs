//! Labels: their syntax, and their absolute form.
//!
//! A repository has one *canonical* name, such as `rules_cc+`, which is written after `@@`. Files mostly call it by an
//! *apparent* name, after one `@`, whose meaning depends on the repository that the file is in. This module does not
//! know which repositories exist, so the caller turns an apparent name into a canonical one.

use std::fmt;

use super::version::Version;

/// An empty string that points into real memory, as `""` need not. On x86 with AVX-512, the C library is many times
/// slower to compare strings at an address that is not mapped, and the main repository's name is compared all the time.
const EMPTY: &str = "/".split_at(0).0;

/// The absolute name of a target or file.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Label {
    repository: Box<str>,
    package: Box<str>,
    name: Box<str>,
}

/// A [`Label`] whose parts are borrowed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct LabelRef<'a> {
    /// The repository's canonical name, which is empty for the main repository.
    pub repository: &'a str,
    /// The package's path in its repository.
    pub package: &'a str,
    /// The name within the package.
    pub name: &'a str,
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

    /// Borrows the parts.
    pub fn as_ref(&self) -> LabelRef<'_> {
        let [repository, package] =
            [&*self.repository, &*self.package].map(|it| if it.is_empty() { EMPTY } else { it });
        LabelRef { repository, package, name: &self.name }
    }

    /// Another name in the same package.
    pub(crate) fn sibling(&self, name: &str) -> Self {
        Self::new(&self.repository, &self.package, name)
    }

    /// Reads `text` as written in this label's package. `canonical` maps an apparent repository name.
    pub(crate) fn relative(&self, text: &str, canonical: impl FnOnce(&str) -> String) -> Result<Self, String> {
        let written = Written::parse(text)?;
        let mapped = written.apparent_repository().map(canonical);
        Ok(written.resolve(self.as_ref(), mapped.as_deref()).to_label())
    }

    /// The path of the file with this label, from the root of its repository.
    pub(crate) fn path(&self) -> String {
        join(&self.package, &self.name)
    }

    /// The bytes that it owns outside itself.
    pub(crate) fn text_len(&self) -> usize {
        self.repository.len() + self.package.len() + self.name.len()
    }
}

impl LabelRef<'_> {
    /// `//conditions:default`, the key of the branch that a `select` takes when no other matches.
    pub const DEFAULT_CONDITION: LabelRef<'static> =
        LabelRef { repository: EMPTY, package: "conditions", name: "default" };
    /// `//visibility:public`
    pub const PUBLIC: LabelRef<'static> = LabelRef { repository: EMPTY, package: "visibility", name: "public" };
    /// `//visibility:private`
    pub const PRIVATE: LabelRef<'static> = LabelRef { repository: EMPTY, package: "visibility", name: "private" };

    /// Copies the parts.
    pub fn to_label(self) -> Label {
        Label::new(self.repository, self.package, self.name)
    }

    /// Whether both are in one package.
    #[inline]
    pub fn is_beside(self, other: LabelRef<'_>) -> bool {
        same(self.package, other.package) && same(self.repository, other.repository)
    }
}

/// `//package:name` in the main repository, and `@@canonical//package:name` elsewhere.
impl fmt::Display for LabelRef<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let at = if self.repository.is_empty() { "" } else { "@@" };
        write!(f, "{at}{}//{}:{}", self.repository, self.package, self.name)
    }
}

/// `//package:name` in the main repository, and `@@canonical//package:name` elsewhere.
impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_ref().fmt(f)
    }
}

/// A well-formed label as it was written, which may leave out its repository and package.
#[derive(Clone, Copy)]
pub(crate) struct Written<'t> {
    /// The repository with its one or two `@`, or nothing.
    repository: &'t str,
    pub package: Option<&'t str>,
    pub name: &'t str,
}

impl<'t> Written<'t> {
    #[inline]
    pub fn parse(text: &'t str) -> Result<Self, String> {
        Self::split(text).map_err(|reason| format!("invalid label {}: {reason}", quoted(text)))
    }

    #[inline]
    fn split(text: &'t str) -> Result<Self, &'static str> {
        let (repository, rest) = match text.as_bytes() {
            [b'@', ..] => text.split_at(text.find("//").unwrap_or(text.len())),
            _ => ("", text),
        };
        let repository_name = repository.strip_prefix("@@").or(repository.strip_prefix('@')).unwrap_or_default();
        let (package, name) = match rest.strip_prefix("//") {
            Some(path) => {
                let (package, name) = split_at_colon(path);
                check_package(package)?;
                (Some(package), name.unwrap_or_else(|| path.rsplit('/').next().unwrap_or(path)))
            }
            None if !repository.is_empty() => (Some(""), repository_name),
            None if rest == "..." || (rest.ends_with("/...") && !rest.starts_with(':')) => {
                return Err("`...` is for patterns only");
            }
            None => (None, rest.strip_prefix(':').unwrap_or(rest)),
        };
        if !repository.is_empty() {
            check_repository(repository_name)?;
        }
        match check_name(name) {
            Ok(name) => Ok(Self { repository, package, name }),
            Err(_) if package.is_none() && rest.find(':') > Some(0) => Err("a package must start with `//`"),
            Err(reason) => Err(reason),
        }
    }

    /// Fails if the label has a canonical name of Bazel 7, and `version` is a later one.
    #[inline]
    pub fn check_for(self, version: Version) -> Result<(), String> {
        if !self.repository.is_empty() && version > Version::Seven && self.repository.contains('~') {
            return Err(format!(
                "invalid repository name {}: since Bazel 8, `+` stands in place of `~`",
                quoted(self.repository)
            ));
        }
        Ok(())
    }

    /// The name after a single `@`, which [`resolve`](Self::resolve) needs the meaning of.
    #[inline]
    pub fn apparent_repository(self) -> Option<&'t str> {
        self.repository.strip_prefix('@').filter(|name| !name.starts_with('@'))
    }

    /// The absolute form, as written in the package of `base`. `mapped` is what the apparent repository means.
    #[inline]
    pub fn resolve(self, base: LabelRef<'t>, mapped: Option<&'t str>) -> LabelRef<'t> {
        let repository = mapped.or(self.repository.strip_prefix("@@")).unwrap_or(match self.package {
            // These two packages mean the same wherever they are written.
            Some("conditions" | "visibility") => EMPTY,
            _ => base.repository,
        });
        LabelRef { repository, package: self.package.unwrap_or(base.package), name: self.name }
    }
}

/// A label in one of the usual forms, `name`, `:name` or `//package:name`, whose parts are [`Plain`]. Such a label is
/// quicker to read than a [`Written`] one.
pub(crate) struct PlainLabel<'t> {
    pub package: Option<&'t [u8]>,
    pub name: &'t [u8],
    pub name_form: Plain,
}

impl<'t> PlainLabel<'t> {
    #[inline(always)]
    pub fn parse(text: &'t [u8]) -> Option<Self> {
        let (package, name) = match text {
            [b'@', ..] => return None,
            [b'/', b'/', path @ ..] => {
                let colon = memchr::memchr(b':', path).filter(|&at| at == 0 || Plain::of(&path[..at]).is_some())?;
                (Some(&path[..colon]), &path[colon + 1..])
            }
            [b':', name @ ..] | name => (None, name),
        };
        Some(Self { package, name, name_form: Plain::of(name)? })
    }
}

/// Whether two parts of labels are equal. Most are empty or the very same text, and the C library's comparison is slow
/// on an empty string, whose address is not mapped.
#[inline]
pub(crate) fn same(a: &str, b: &str) -> bool {
    a.len() == b.len() && (a.is_empty() || a.as_ptr() == b.as_ptr() || a == b)
}

#[inline]
fn split_at_colon(path: &str) -> (&str, Option<&str>) {
    memchr::memchr(b':', path.as_bytes()).map_or((path, None), |colon| (&path[..colon], Some(&path[colon + 1..])))
}

/// A script's text in quotes for a message, cut short if it is long.
#[cold]
pub(crate) fn quoted(text: &str) -> String {
    const LONGEST: usize = 200;
    let shown = &text[..text.floor_char_boundary(LONGEST)];
    format!("{shown:?}{}", if shown.len() < text.len() { "..." } else { "" })
}

/// Appends to a slash-separated path, which may be empty.
pub(crate) fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { [folder, name].join("/") }
}

/// Checks the name of a target, and gives it without the `/.` that it may end in.
#[inline]
pub(crate) fn check_name(name: &str) -> Result<&str, &'static str> {
    if name.is_empty() {
        return Err("the name is empty");
    }
    let path = name.strip_suffix("/.").unwrap_or(name);
    if name == "." { Ok(name) } else { check_path(path, |part| matches!(part, "" | "." | "..")).map(|()| path) }
}

/// Checks the `name` of a rule, macro, package group or exported file.
pub(crate) fn target_name(name: &str) -> Result<&str, String> {
    check_name(name).map_err(|reason| format!("invalid target name {}: {reason}", quoted(name)))
}

#[inline]
pub(crate) fn check_package(package: &str) -> Result<(), &'static str> {
    if package.is_empty() { Ok(()) } else { check_path(package, |part| part.bytes().all(|byte| byte == b'.')) }
}

pub(crate) fn check_repository(name: &str) -> Result<(), &'static str> {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.+~".contains(&byte);
    if name.bytes().all(is_allowed) && !matches!(name, "." | "..") {
        Ok(())
    } else {
        Err("a repository name may hold only letters, digits and `-_.+~`, and cannot be `.` or `..`")
    }
}

/// `is_bad_part` may hold only of a part that is empty or starts with a dot.
#[inline]
fn check_path(path: &str, is_bad_part: fn(&str) -> bool) -> Result<(), &'static str> {
    if Plain::of(path.as_bytes()).is_some() { Ok(()) } else { check_odd_path(path, is_bad_part) }
}

#[cold]
fn check_odd_path(path: &str, is_bad_part: fn(&str) -> bool) -> Result<(), &'static str> {
    if path.bytes().any(is_forbidden) {
        return Err("a name may not hold `:`, `\\` or a control character");
    }
    if path.split('/').any(is_bad_part) {
        return Err("no part of a path may be empty, `.` or `..`");
    }
    Ok(())
}

/// A path is *plain* if it is ASCII, has no forbidden byte, and has no part that is empty or starts with a dot. Nearly
/// every name and package is, and is then sound.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Plain {
    /// It has no slash.
    Flat,
    Nested,
}

impl Plain {
    #[inline(always)]
    fn of(path: &[u8]) -> Option<Self> {
        const SLASH: u8 = 1;
        const OTHER: u8 = 2;
        /// For each byte, the bit that it sets if it needs a closer look.
        const BITS: [u8; 256] = {
            let (mut bits, mut byte) = ([OTHER; 256], b' ');
            while byte <= b'~' {
                bits[byte as usize] = if byte == b'/' {
                    SLASH
                } else if is_forbidden(byte) {
                    OTHER
                } else {
                    0
                };
                byte += 1;
            }
            bits
        };
        let starts_well = |part: &[u8]| !matches!(part, [] | [b'.', ..]);
        match path.iter().fold(0, |found, &byte| found | BITS[usize::from(byte)]) {
            0 => starts_well(path).then_some(Plain::Flat),
            SLASH => path.split(|&byte| byte == b'/').all(starts_well).then_some(Plain::Nested),
            _ => None,
        }
    }
}

const fn is_forbidden(byte: u8) -> bool {
    matches!(byte, b':' | b'\\') || byte.is_ascii_control()
}

#[cfg(test)]
mod tests {
    use super::{Label, Plain, PlainLabel, Written, check_name};

    #[test]
    fn a_flaw_is_found_at_every_place_in_a_name_of_any_length() {
        for (before, after) in (0..40).flat_map(|before| (0..40).map(move |after| (before, after))) {
            let with = |middle: &str| format!("{}{middle}{}", "a".repeat(before), "b".repeat(after));
            assert!(check_name(&with("x/.y")).is_ok());
            for flaw in [":", "\\", "\x7f", "//", "/../"] {
                assert!(check_name(&with(flaw)).is_err(), "{}", with(flaw));
            }
        }
    }

    #[test]
    fn the_shortcut_for_plain_labels_agrees_with_the_parser() {
        const LETTERS: [&str; 6] = ["a", "/", ":", ".", "@", "é"];
        let spell = |length, number: usize| (0..length).map(|at| LETTERS[number / 6_usize.pow(at) % 6]).collect();
        let mut plain = 0;
        for text in (0..7).flat_map(|length| (0..6_usize.pow(length)).map(move |it| -> String { spell(length, it) })) {
            let Some(PlainLabel { package, name, name_form }) = PlainLabel::parse(text.as_bytes()) else { continue };
            let parsed = Written::parse(&text).unwrap();
            assert_eq!((parsed.package.map(str::as_bytes), parsed.name.as_bytes()), (package, name), "{text}");
            assert_eq!((parsed.repository, name_form == Plain::Nested), ("", name.contains(&b'/')), "{text}");
            plain += 1;
        }
        assert!(plain > 500, "{plain}");
    }

    fn read(text: &str) -> Result<String, String> {
        let base = Label::new("here+", "p/q", "BUILD");
        base.relative(text, |apparent| if apparent.is_empty() { String::new() } else { format!("{apparent}+") })
            .map(|label| label.to_string())
    }

    #[test]
    fn every_form_becomes_absolute() {
        for (text, label) in [
            ("x", "@@here+//p/q:x"),
            ("x/.", "@@here+//p/q:x"),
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
