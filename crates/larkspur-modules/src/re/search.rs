//! Finds one match after another in a text, by choosing the positions at which to run the program.

use larkspur::{Context, Result};

use super::backtrack::{Anchor, Matcher};
use super::regex::{Regex, Start};
use super::scan::{Scan, Scanner};

/// How many positions of a text must fail before the DFAs are worth setting up.
const FAILURES_BEFORE_SETUP: usize = 2000;
/// After that, how many must fail in a row before a scan is worth starting.
const FAILURES_BEFORE_SCAN: usize = 8;

pub(super) struct Search<'a, 'r> {
    cx: Context<'a>,
    regex: &'r Regex,
    text: &'a [u8],
    matcher: Matcher<'a, 'r>,
    /// Where the next match may start.
    from: usize,
    /// Whether the last match was empty, if there has been one.
    was_empty: Option<bool>,
    failures: usize,
    scanner: Option<Box<Scanner<'r>>>,
    /// How far scans have read. None starts before this, so that no byte is read twice.
    scanned: usize,
}

impl<'a, 'r> Search<'a, 'r> {
    #[inline(always)]
    pub(super) fn new(cx: Context<'a>, regex: &'r Regex, text: &'a [u8], from: usize) -> Self {
        let matcher = Matcher::new(cx, &regex.program, text);
        Search { cx, regex, text, matcher, from, was_empty: None, failures: 0, scanner: None, scanned: 0 }
    }

    #[inline(always)]
    pub(super) fn finish(self) -> Result<()> {
        self.matcher.finish()
    }

    /// The [captures](Matcher::captures) of the next match.
    pub(super) fn next(&mut self, anchor: Anchor) -> Result<Option<&[u32]>> {
        if self.was_empty.is_some() {
            self.matcher.reset(self.from);
        }
        let min_end = match (anchor, self.was_empty) {
            (Anchor::Both, _) => self.text.len(),
            // An empty match may touch the one before it, unless that was empty too.
            (_, Some(true)) => self.from + 1,
            _ => 0,
        };
        let found = match (anchor, &self.regex.start) {
            _ if self.from > self.text.len() => false,
            (Anchor::Start | Anchor::Both, _) | (_, Start::OfText) => self.matcher.matches_at(self.from, min_end)?,
            (Anchor::None, _) => self.find(min_end)?,
        };
        if !found {
            return Ok(None);
        }
        self.cx.charge(1)?;
        let captures = self.matcher.captures();
        (self.from, self.was_empty) = (captures[1] as usize, Some(captures[0] == captures[1]));
        Ok(Some(captures))
    }

    fn find(&mut self, min_end: usize) -> Result<bool> {
        let (mut from, mut failures_in_a_row) = (self.from, 0);
        while from <= self.text.len() {
            let start = self.regex.start.next_candidate(self.text, from);
            self.matcher.spend((start - from) / 4)?;
            if self.matcher.is_boundary(start) && self.matcher.matches_at(start, min_end)? {
                return Ok(true);
            }
            (from, self.failures, failures_in_a_row) = (start + 1, self.failures + 1, failures_in_a_row + 1);
            let is_scan_due = failures_in_a_row >= FAILURES_BEFORE_SCAN && self.failures >= FAILURES_BEFORE_SETUP;
            if is_scan_due && (self.scanned..self.text.len()).contains(&from) {
                match self.scan(from)? {
                    Scan::Candidate { start, read } => (from, self.scanned, failures_in_a_row) = (start, read, 0),
                    Scan::NoMatch => break,
                    Scan::GaveUp => self.scanned = usize::MAX,
                }
            }
        }
        Ok(false)
    }

    #[inline(never)]
    fn scan(&mut self, from: usize) -> Result<Scan> {
        if self.scanner.is_none() {
            self.scanner = self.regex.dfas(self.cx)?.map(|dfas| Box::new(Scanner::new(dfas)));
        }
        self.scanner.as_mut().map_or(Ok(Scan::GaveUp), |scanner| scanner.scan(self.cx, self.text, from))
    }
}
