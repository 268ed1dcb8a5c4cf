//! What `larkspur test` prints: a line for each test as it ends, then the failures in full, then the counts.

use std::fmt::Write as _;
use std::io::{self, IsTerminal, Write};

use larkspur_profile::report::printable;
use larkspur_test::{Outcome, Report, Verdict};

use crate::failure::{Failure, report_each, use_color};
use crate::stream;

/// The line that says how a test ended.
pub fn line(outcome: &Outcome) -> String {
    let name = printable(&outcome.full_name());
    match &outcome.verdict {
        Verdict::Passed => format!("ok    {name}\n"),
        Verdict::Failed(_) => format!("FAIL  {name}\n"),
        Verdict::Skipped(reason) => format!("skip  {name}: {}\n", printable(reason)),
    }
}

/// Prints the failures and the counts, and fails unless the run was a success.
pub fn conclude(report: &Report, is_filtered: bool) -> Result<(), Failure> {
    let (mut text, has_color) = (String::new(), use_color() && io::stdout().is_terminal());
    for outcome in &report.outcomes {
        let Verdict::Failed(errors) = &outcome.verdict else { continue };
        _ = writeln!(text, "\n---- {} ----", printable(&outcome.full_name()));
        text.extend(errors.iter().map(|error| error.report(has_color)));
        if !outcome.printed.is_empty() {
            text += "printed:\n";
            outcome.printed.lines().for_each(|line| _ = writeln!(text, "  {}", printable(line)));
        }
    }
    let shown = stream::stdout().write_all(text.as_bytes());
    let verdict = report_each([verdict(report, is_filtered)]);
    let skipped = if report.skipped() > 0 { format!("{} skipped\n", report.skipped()) } else { String::new() };
    let gap = if report.outcomes.is_empty() { "" } else { "\n" };
    let counts = format!("{gap}{skipped}{} passed, {} failed\n", report.passed(), report.failed());
    report_each([shown.and_then(|()| stream::stdout().write_all(counts.as_bytes())).map_err(Failure::from), verdict])
}

fn verdict(report: &Report, is_filtered: bool) -> Result<(), Failure> {
    let message = match &report.interruption {
        _ if report.is_success() => return Ok(()),
        Some(error) => return Err(Failure::Script(error.clone())),
        None if report.failed() > 0 => return Err(Failure::Reported(1)),
        None if report.skipped() > 0 => "no test was found that can run without Bazel",
        None if is_filtered => "no test was found whose name contains the filter",
        None => {
            "no test was found\nhelp: a test is a function `test_*(t)` in a file `*_test.star` or `*_test.bzl`; \
             for Bazel's test targets, give a pattern such as //..."
        }
    };
    Err(Failure::Error(message.to_owned()))
}
