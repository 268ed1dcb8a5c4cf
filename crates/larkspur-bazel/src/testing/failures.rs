//! Finds the lines at which assertions failed.
//!
//! The frameworks give a test's failures as one text, without places. But each has a function `_fail`, which prints a
//! failure as it happens, and the stack at that moment leads to the assertion.

use std::cell::RefCell;

use larkspur::hooks::Site;
use larkspur::{Context, Error};

/// The most failures of one test that are shown with their places.
const MAX_FAILURES: usize = 20;

/// The failures that have been printed. It is part of the thread's state.
#[derive(Default)]
pub(super) struct Failures(RefCell<Vec<Error>>);

impl Failures {
    /// Takes note of a line that is being printed if it is a failure, and says whether it did.
    pub fn note(&self, cx: Context<'_>, line: &[u8]) -> bool {
        let mut noted = self.0.borrow_mut();
        if noted.len() == MAX_FAILURES || !line.starts_with(b"In test ") {
            return false;
        }
        let mut frames: Vec<Site> = cx.with_frames(|frames| frames.map(|frame| frame.site()).collect());
        frames.retain(|site| site.function.source().is_some());
        if frames.first().is_none_or(|site| site.function.name() != "_fail") {
            return false;
        }
        noted.push(
            Error::new(String::from_utf8_lossy(line).trim_end())
                .called_from(outside_framework(&frames).iter().cloned()),
        );
        true
    }

    /// The errors of a test that failed with `message`. A test may also have provoked failures that it then ignored.
    pub fn explain(&self, message: &str) -> Vec<Error> {
        let mut errors = self.0.take();
        let has_more = errors.len() == MAX_FAILURES;
        errors.retain(|error| message.contains(error.message()));
        match errors.len() {
            0 => errors.push(Error::new(message)),
            _ if has_more => errors.push(Error::new("any further failures are among what the test printed")),
            _ => {}
        }
        errors
    }
}

/// The frames from the first to the last that is not the framework's. That is the folder of the innermost frame's file,
/// or only that file if the test is beside it.
fn outside_framework(frames: &[Site]) -> &[Site] {
    fn file(site: &Site) -> &str {
        site.function.source().map_or("", |source| source.name())
    }
    fn folder(site: &Site) -> &str {
        file(site).rsplit_once('/').map_or("", |(folder, _)| folder)
    }
    let outside = |place: fn(&Site) -> &str| {
        let is_outside = |site: &Site| place(site) != place(&frames[0]);
        Some(&frames[frames.iter().position(is_outside)?..=frames.iter().rposition(is_outside)?])
    };
    outside(folder).or_else(|| outside(file)).unwrap_or(frames)
}
