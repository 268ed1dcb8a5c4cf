//! Telling from its contents what kind of result a file holds.

use std::fmt;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use super::{hprof, lcov, pprof};

/// How every report page starts. Other web pages are somebody's work, and must not be taken for one.
pub(crate) const PAGE_START: &str = r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
"#;

/// A kind of file that this crate writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// A profile, as pprof.
    Pprof,
    /// A heap dump, as HPROF.
    Hprof,
    /// Coverage, as an LCOV tracefile.
    Lcov,
    /// A report, as a web page.
    Page,
    /// The results of tests, as JUnit's XML.
    Junit,
}

impl Format {
    /// The format of the regular file at `path`, if it is one of these.
    pub(super) fn of_file(path: &Path) -> io::Result<Option<Format>> {
        let mut file = BufReader::new(File::open(path)?);
        Ok(match file.fill_buf()? {
            start if start.starts_with(hprof::SIGNATURE) => Some(Format::Hprof),
            start if start.starts_with(PAGE_START.as_bytes()) => Some(Format::Page),
            start if start.starts_with(b"<?xml") && start.windows(10).any(|it| it == b"<testsuite") => {
                Some(Format::Junit)
            }
            start if lcov::is_tracefile(start) => Some(Format::Lcov),
            _ => pprof::is_profile(file).then_some(Format::Pprof),
        })
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Format::Pprof => "a pprof profile",
            Format::Hprof => "a heap dump",
            Format::Lcov => "an LCOV tracefile",
            Format::Page => "a report page",
            Format::Junit => "a JUnit report",
        })
    }
}
