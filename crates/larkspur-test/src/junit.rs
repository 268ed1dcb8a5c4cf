//! Writes results as JUnit's XML, which CI systems read.

use std::fmt::{self, Display, Write as _};
use std::io::{self, Write};
use std::time::Duration;

use crate::outcome::{Outcome, Report, Verdict, failed, skipped};

impl Report {
    /// Writes the outcomes as JUnit's XML, with a `testsuite` for each suite.
    pub fn write_junit(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {}>", totals(&self.outcomes))?;
        for suite in self.outcomes.chunk_by(|a, b| a.suite == b.suite) {
            let (name, skipped) = (attribute(&suite[0].suite), skipped(suite));
            writeln!(out, "  <testsuite name=\"{name}\" {} skipped=\"{skipped}\">", totals(suite))?;
            suite.iter().try_for_each(|outcome| write_case(outcome, out))?;
            writeln!(out, "  </testsuite>")?;
        }
        writeln!(out, "</testsuites>")
    }
}

fn totals(outcomes: &[Outcome]) -> String {
    let time = outcomes.iter().map(|outcome| outcome.time).sum::<Duration>().as_secs_f64();
    format!("tests=\"{}\" failures=\"{}\" errors=\"0\" time=\"{time:.3}\"", outcomes.len(), failed(outcomes))
}

fn write_case(outcome: &Outcome, out: &mut dyn Write) -> io::Result<()> {
    let name = attribute(if outcome.name.is_empty() { "(loading)" } else { &outcome.name });
    let (suite, time) = (attribute(&outcome.suite), outcome.time.as_secs_f64());
    write!(out, "    <testcase name=\"{name}\" classname=\"{suite}\" time=\"{time:.3}\"")?;
    match &outcome.verdict {
        Verdict::Passed => return writeln!(out, "/>"),
        Verdict::Skipped(reason) => writeln!(out, ">\n      <skipped message=\"{}\"/>", attribute(reason))?,
        Verdict::Failed(errors) => {
            let message = errors.first().map(ToString::to_string).unwrap_or_default();
            let reports = Vec::from_iter(errors.iter().map(|error| error.report(false))).join("\n");
            writeln!(out, ">\n      <failure message=\"{}\">{}</failure>", attribute(&message), content(&reports))?;
        }
    }
    if !outcome.printed.is_empty() {
        writeln!(out, "      <system-out>{}</system-out>", content(&outcome.printed))?;
    }
    writeln!(out, "    </testcase>")
}

fn attribute(text: &str) -> impl Display {
    escaped(text, true)
}

fn content(text: &str) -> impl Display {
    escaped(text, false)
}

fn escaped(text: &str, is_attribute: bool) -> impl Display {
    fmt::from_fn(move |f| {
        text.chars().try_for_each(|c| match c {
            '&' => f.write_str("&amp;"),
            '<' => f.write_str("&lt;"),
            '>' => f.write_str("&gt;"),
            '"' | '\t' | '\n' if !is_attribute => f.write_char(c),
            '"' | '\t' | '\n' | '\r' => write!(f, "&#{};", u32::from(c)),
            // XML has no way to write these.
            '\0'..='\x1f' | '\u{fffe}' | '\u{ffff}' => write!(f, "{}", c.escape_unicode()),
            _ => f.write_char(c),
        })
    })
}
