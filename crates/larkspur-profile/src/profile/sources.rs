//! Getting a profile's source text back from disk, and knowing that it is the text that ran.
//!
//! People attach profiles to public bug reports, and configuration holds secrets. So a file of a profile
//! has a [`Fingerprint`] of each source file, and its text only on request.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use larkspur_syntax::is_remote;
use sha2::{Digest, Sha256};

use super::Profile;

/// The largest file that is read from disk. The VM runs none that is larger.
const MAX_SOURCE_BYTES: u64 = 256 << 20;

/// Where some of a profile's files were when it was recorded.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SourceFolder {
    /// How the names of those files start, such as `external/rules_cc/`. It may be empty.
    pub prefix: String,
    /// The folder in which the rest of such a name is a path.
    pub path: PathBuf,
}

/// Identifies a file's text without revealing it. Line endings and a byte-order mark make no difference.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Fingerprint {
    /// The SHA-256 of the lines, each followed by `\n`.
    pub(crate) digest: Vec<u8>,
    /// For each line, the low byte of the CRC-32 of its text without the white space around it. A diff
    /// of these shows which lines moved, and one byte says next to nothing of what a line holds.
    pub(crate) line_marks: Vec<u8>,
}

impl Fingerprint {
    pub(crate) fn of(text: &str) -> Self {
        let mut digest = Sha256::new();
        let mark = |line: &str| {
            digest.update(line);
            digest.update("\n");
            crc32fast::hash(line.trim().as_bytes()) as u8
        };
        let line_marks = lines(text).map(mark).collect();
        Fingerprint { digest: digest.finalize().to_vec(), line_marks }
    }
}

/// The lines of a source file, as the VM numbers them.
pub(crate) fn lines(text: &str) -> std::str::Lines<'_> {
    text.strip_prefix('\u{feff}').unwrap_or(text).lines()
}

impl Profile {
    /// Fills [`sources`](Self::sources) from disk, with each file that is still as it was when it ran.
    /// Reports then say of the others that they have changed, or were not found.
    ///
    /// A file is looked for in the [`source_folders`](Self::source_folders), then in the working directory.
    /// Another tool's profile has nothing to check a file by, so its Starlark files are taken as they are.
    pub fn read_sources(&mut self) {
        let files = BTreeSet::from_iter(self.functions().map(|function| function.file.clone()));
        let mut has_unchecked = false;
        for file in files {
            let wanted = self.fingerprints.get(&file);
            let is_unchecked = wanted.is_none() && self.is_foreign && has_starlark_name(&file);
            if self.sources.contains_key(&file) || wanted.is_none() && !is_unchecked {
                continue;
            }
            let mut texts = self.paths_of(&file).filter_map(|path| read_regular_file(&path)).peekable();
            let exists = texts.peek().is_some();
            let found = texts.find(|text| wanted.is_none_or(|wanted| *wanted == Fingerprint::of(text)));
            drop(texts);
            if let Some(text) = found {
                has_unchecked |= is_unchecked;
                self.sources.insert(file, text.into());
            } else if exists {
                self.changed_files.insert(file);
            }
        }
        if has_unchecked {
            self.notes.push("source is shown as it is now: this profile cannot tell whether it has changed".to_owned());
        }
    }

    /// Where `file` may be. An absolute path may be from another machine, so its endings are tried too, longest first.
    /// A profile may come from anyone, so no name in it leads to the network.
    pub(super) fn paths_of(&self, file: &str) -> impl Iterator<Item = PathBuf> {
        let is_absolute = file.starts_with('/') || file.get(1..3) == Some(":/");
        let endings = file.match_indices('/').filter(move |_| is_absolute).map(|(at, _)| &file[at + 1..]);
        let in_folders = [file].into_iter().chain(endings).flat_map(|name| {
            self.source_folders.iter().filter_map(|folder| {
                let rest = Path::new(name.strip_prefix(&folder.prefix)?);
                (!is_remote(rest)).then(|| folder.path.join(rest))
            })
        });
        in_folders.chain(Some(PathBuf::from(file)).filter(|path| !is_remote(path)))
    }

    /// Why there is no text of `file`, in a few words.
    pub(crate) fn why_no_source(&self, file: &str) -> &'static str {
        match (self.changed_files.contains(file), self.fingerprints.contains_key(file)) {
            (true, _) => "(the file has changed since it ran)",
            (false, true) => "(the file was not found)",
            (false, false) if self.is_foreign => "(the file was not found)",
            (false, false) => "(no source)",
        }
    }

    /// The fingerprint of `file` as it ran, if the profile has that or the text.
    pub(crate) fn fingerprint(&self, file: &str) -> Option<Cow<'_, Fingerprint>> {
        let of_text = || self.sources.get(file).map(|text| Cow::Owned(Fingerprint::of(text)));
        self.fingerprints.get(file).map(Cow::Borrowed).or_else(of_text)
    }

    /// The files that have a [`fingerprint`](Self::fingerprint).
    pub(crate) fn known_files(&self) -> BTreeSet<&Arc<str>> {
        self.sources.keys().chain(self.fingerprints.keys()).collect()
    }

    /// Forgets what `file` held, unless that is `text`. Lines of two texts under one name cannot be quoted.
    pub(crate) fn forget_source_unless(&mut self, file: &str, text: &str) {
        if self.sources.get(file).is_some_and(|kept| **kept != *text) {
            self.sources.remove(file);
        }
        if self.fingerprints.get(file).is_some_and(|kept| *kept != Fingerprint::of(text)) {
            self.fingerprints.remove(file);
        }
    }
}

/// A profile may come from anyone, so it must not be able to get just any file quoted in a report.
fn has_starlark_name(file: &str) -> bool {
    let name = file.rsplit(['/', '\\']).next().unwrap_or(file);
    matches!(name, "BUILD" | "WORKSPACE") || [".bzl", ".bazel", ".scl", ".star"].iter().any(|end| name.ends_with(end))
}

/// Opening a pipe could wait for ever, and a device may have no end.
fn read_regular_file(path: &Path) -> Option<String> {
    let size = fs::metadata(path).ok().filter(|it| it.is_file() && it.len() <= MAX_SOURCE_BYTES)?.len();
    let mut bytes = Vec::new();
    File::open(path).ok()?.take(size).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}
