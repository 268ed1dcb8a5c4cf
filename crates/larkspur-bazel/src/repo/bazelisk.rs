//! Finds which version of Bazel a workspace is for, in the places where the launcher Bazelisk looks.

use std::env;
use std::path::Path;

use larkspur::Result;

use super::files::{Files, meaningful_lines, read_settings};
use crate::model::Version;

const VARIABLE: &str = "USE_BAZEL_VERSION";

/// A version, and how it was chosen.
#[derive(Clone, Debug)]
pub(super) struct Choice {
    pub version: Version,
    /// The major, minor and patch numbers. Those that the workspace leaves open are of the release that we follow.
    pub numbers: [u32; 3],
    /// Completes "Bazel 9, ...".
    pub reason: String,
}

impl Choice {
    pub fn new(version: Version, reason: impl Into<String>) -> Self {
        Self { version, numbers: version.release(), reason: reason.into() }
    }

    pub fn of_workspace(root: &Path, files: &Files) -> Result<Self> {
        let named = named_version(root, files)?;
        if let Some((text, place)) = &named
            && let Some(version) = Version::nearest(text)
        {
            let choice = Self::new(version, format!("since {place} says {text}"));
            return Ok(Self { numbers: numbers(text, choice.numbers), ..choice });
        }
        let has = |file: &str| root.join(file).is_file();
        Ok(match named {
            Some((text, place)) => Self::new(Version::default(), format!("the newest, since {place} says {text}")),
            // Bazel 8 ignores that file unless it is told otherwise, and Bazel 9 always does.
            None if !has("MODULE.bazel") && (has("WORKSPACE") || has("WORKSPACE.bazel")) => {
                Self::new(Version::Seven, "since there is a WORKSPACE file and no MODULE.bazel")
            }
            None => Self::new(Version::default(), "the newest, since the workspace names no version"),
        })
    }
}

/// The numbers in `8.1.0`, `8.x` or `FORK/8.1.0rc2`, with `others` for those that it lacks.
pub(super) fn numbers(text: &str, mut others: [u32; 3]) -> [u32; 3] {
    let digits = |part: &str| part.split(|it: char| !it.is_ascii_digit()).next()?.parse().ok();
    let parts = text.rsplit('/').next().unwrap_or(text).split('.').map_while(digits);
    others.iter_mut().zip(parts).for_each(|(number, part)| *number = part);
    others
}

/// The first text that asks for a version, and where it is.
fn named_version(root: &Path, files: &Files) -> Result<Option<(String, String)>> {
    if let Some(text) = env::var(VARIABLE).ok().filter(|text| !text.is_empty()) {
        return Ok(Some((text, format!("${VARIABLE}"))));
    }
    let folders =
        [(Some(root.to_owned()), ".bazeliskrc", files), (env::home_dir(), "~/.bazeliskrc", &files.anywhere())];
    for (folder, place, files) in folders.into_iter().filter_map(|(folder, place, files)| Some((folder?, place, files)))
    {
        let text = read_settings(&folder.join(".bazeliskrc"), files)?.unwrap_or_default();
        let settings = meaningful_lines(&text).filter_map(|line| line.split_once('='));
        if let Some((_, value)) = settings.filter(|(key, value)| key.trim() == VARIABLE && !value.is_empty()).last() {
            return Ok(Some((value.trim().to_owned(), place.to_owned())));
        }
    }
    let text = read_settings(&root.join(".bazelversion"), files)?.unwrap_or_default();
    // A wrapper around Bazel may have a line of its own first.
    let line = meaningful_lines(&text).find(|line| Version::nearest(line).is_some());
    Ok(line.or(meaningful_lines(&text).next()).map(|line| (line.to_owned(), ".bazelversion".to_owned())))
}
