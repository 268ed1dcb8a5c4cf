//! The major versions of Bazel whose loading phase can be reproduced.

use std::fmt;
use std::str::FromStr;

use larkspur::Dialect;

/// A major version of Bazel. It decides which names exist, and a few defaults.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Version {
    /// Bazel 7, which has the language rules built in.
    Seven = 7,
    /// Bazel 8, which adds symbolic macros and sets.
    Eight = 8,
    /// Bazel 9, in which the language rules must be loaded.
    #[default]
    Nine = 9,
}

impl Version {
    /// The language of its `.bzl` files.
    pub fn bzl_dialect(self) -> Dialect {
        Dialect { type_annotations: self >= Self::Nine, bazel_version: Some(self as u8), ..Dialect::BAZEL }
    }

    /// The language of its BUILD files.
    pub fn build_dialect(self) -> Dialect {
        Dialect { bazel_version: Some(self as u8), ..Dialect::BUILD }
    }

    /// The major, minor and patch numbers of the release that was compared with.
    pub(crate) fn release(self) -> [u32; 3] {
        match self {
            Self::Seven => [7, 7, 1],
            Self::Eight => [8, 7, 0],
            Self::Nine => [9, 0, 0],
        }
    }

    /// The version nearest to a line of `.bazelversion`, such as `8.1.0`, `8.x` or `FORK/8.1.0`.
    pub(crate) fn nearest(line: &str) -> Option<Self> {
        let version = line.split('#').next()?.rsplit('/').next()?;
        Some(match version.trim().split('.').next()?.parse::<u8>().ok()? {
            ..=7 => Self::Seven,
            8 => Self::Eight,
            9.. => Self::Nine,
        })
    }
}

impl FromStr for Version {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.split('.').next() {
            Some("7") => Ok(Self::Seven),
            Some("8") => Ok(Self::Eight),
            Some("9") => Ok(Self::Nine),
            _ => Err(format!("unknown Bazel version `{text}`, want 7, 8 or 9")),
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (*self as u8).fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::Version::{self, Eight, Nine, Seven};

    #[test]
    fn reads_what_bazelisk_reads() {
        for (line, version) in [
            ("7.7.1", Some(Seven)),
            ("6.5.0", Some(Seven)),
            ("8.x ", Some(Eight)),
            ("fork/8.0.0rc1", Some(Eight)),
            ("10.0.0-pre.20260101.1", Some(Nine)),
            ("latest", None),
            ("# see docs/7.md", None),
        ] {
            assert_eq!(Version::nearest(line), version, "{line}");
        }
    }
}
