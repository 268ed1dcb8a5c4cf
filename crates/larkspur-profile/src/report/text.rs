//! Reports for a terminal.

use std::io::{self, Write};

use super::Report;
use super::calls::Call;
use super::coverage::{file_table, unused_table};
use super::gate::Regression;
use super::listing::{Quoter, excerpt};
use super::table::{MAX_EXCERPT, Table};
use crate::profile::{Coverage, FunctionId};
use crate::text::{format_change, format_value, printable};

/// Prints sections of reports, with a blank line between them.
///
/// Each `limit` is the most rows or files to show.
#[derive(Debug)]
pub struct Text<W> {
    out: W,
    started: bool,
}

impl<W: Write> Text<W> {
    /// A printer that has printed nothing yet.
    pub fn new(out: W) -> Self {
        Text { out, started: false }
    }

    /// Starts a section of the caller's own.
    pub fn section(&mut self) -> io::Result<&mut W> {
        if std::mem::replace(&mut self.started, true) {
            writeln!(self.out)?;
        }
        Ok(&mut self.out)
    }

    /// The total, and the profile's notes on how it was made.
    pub fn totals(&mut self, report: &Report<'_>) -> io::Result<()> {
        const MAX_NOTES: usize = 6;
        let (out, notes) = (self.section()?, &report.profile.notes);
        writeln!(out, "{}", report.headline())?;
        for note in notes.iter().take(MAX_NOTES) {
            writeln!(out, "  {}", printable(note))?;
        }
        write_omitted(out, notes.len().saturating_sub(MAX_NOTES))
    }

    /// The costliest functions. See [`Report::functions`].
    pub fn functions(&mut self, report: &Report<'_>, limit: usize) -> io::Result<()> {
        self.table(&report.function_table(limit))
    }

    /// The costliest lines, with their source. See [`Report::lines`].
    pub fn lines(&mut self, report: &Report<'_>, limit: usize) -> io::Result<()> {
        self.table(&report.line_table(limit))
    }

    /// Where the work fans out. See [`Report::roots`].
    pub fn roots(&mut self, report: &Report<'_>, limit: usize) -> io::Result<()> {
        let table = report.root_table(limit);
        if table.rows.is_empty() && table.omitted == 0 {
            return writeln!(self.section()?, "no roots: the stacks never branch");
        }
        self.table(&table)
    }

    /// The cost by outermost macro. See [`Report::macros`].
    pub fn macros(&mut self, report: &Report<'_>, limit: usize) -> io::Result<()> {
        self.table(&report.macro_table(limit))
    }

    /// The cost by phase. See [`Report::phases`].
    pub fn phases(&mut self, report: &Report<'_>, limit: usize) -> io::Result<()> {
        self.table(&report.phase_table(limit))
    }

    /// The cost by the values of one label. See [`Report::label`].
    pub fn label(&mut self, report: &Report<'_>, key: &str, limit: usize) -> io::Result<()> {
        self.table(&report.label_table(key, limit))
    }

    /// For each of the `functions`, the lines that call it and the functions that it calls. See [`Report::calls`].
    pub fn callers(&mut self, report: &Report<'_>, functions: &[FunctionId], limit: usize) -> io::Result<()> {
        let caller: fn(&Call<'_>) -> FunctionId = |call| call.caller;
        let callee: fn(&Call<'_>) -> FunctionId = |call| call.callee;
        let calls = report.calls();
        for &function in functions.iter().take(limit) {
            for (heading, matched, shown) in [("caller of", callee, caller), ("called by", caller, callee)] {
                let rows = Vec::from_iter(calls.iter().filter(|row| matched(&row.key) == function).cloned());
                let heading = format!("{heading} {}", report.name(function));
                self.table(&report.call_table(&rows, limit, &heading, shown))?;
            }
        }
        write_omitted(&mut self.out, functions.len().saturating_sub(limit))
    }

    /// The verdict of a gate at `max_percent`, with the lines to blame. See [`Report::regressions`].
    pub fn regressions(
        &mut self,
        report: &Report<'_>,
        regressions: &[Regression<'_>],
        max_percent: f64,
        limit: usize,
    ) -> io::Result<()> {
        let (out, unit, mut quoter) = (self.section()?, &report.metric().unit, Quoter::new(&report.profile));
        if regressions.is_empty() {
            return writeln!(out, "passed: nothing of consequence has grown by more than {max_percent}%");
        }
        writeln!(out, "failed: these have grown by more than {max_percent}%")?;
        for Regression { row, lines } in regressions.iter().take(limit) {
            let [now, base] = [row.cost.total, row.base.total].map(|cost| format_value(cost, unit));
            writeln!(
                out,
                "  {}: {now}, was {base} ({})",
                printable(&row.key.to_string()),
                report.describe_change(row)
            )?;
            for line in lines {
                let [place, source] = report.place_and_source(line.key, &mut quoter);
                let growth = format_change(line.cost.own - line.base.own, unit);
                writeln!(out, "    {growth:>10}  {}  {source}", printable(&place))?;
            }
        }
        write_omitted(out, regressions.len().saturating_sub(limit))
    }

    /// The source of the costliest files, with each line's cost in the margin.
    pub fn listings(&mut self, report: &Report<'_>, limit: usize) -> io::Result<()> {
        for listing in report.listings(limit, 2) {
            let out = self.section()?;
            writeln!(out, "{:>10} {:>10}  {}", "self", "total", printable(listing.file))?;
            if listing.lines.is_empty() {
                writeln!(
                    out,
                    "{:>10} {:>10}  {}",
                    report.margin(listing.own),
                    "",
                    report.profile.why_no_source(listing.file)
                )?;
            }
            for line in listing.lines {
                if line.after_gap {
                    writeln!(out, "{:>27}", "…")?;
                }
                let (own, total) = (report.margin(line.cost.own), report.margin(line.cost.total));
                let text = format!("{own:>10} {total:>10} {:>5}  {}", line.number, excerpt(line.text, MAX_EXCERPT));
                writeln!(out, "{}", text.trim_end())?;
            }
        }
        Ok(())
    }

    /// The share of lines, functions and branches that ran, in all and in the files that miss most, then the functions
    /// that were never called.
    pub fn coverage(&mut self, coverage: &Coverage, limit: usize) -> io::Result<()> {
        if coverage.files.is_empty() {
            return writeln!(self.section()?, "no coverage: none of the code that ran is in a file");
        }
        self.table(&file_table(coverage, limit))?;
        self.table(&unused_table(coverage, limit))
    }

    fn table(&mut self, table: &Table<'_>) -> io::Result<()> {
        if table.rows.is_empty() {
            return Ok(());
        }
        let mut lines: Vec<Vec<&str>> = vec![table.headings.iter().map(String::as_str).collect()];
        lines.extend(table.rows.iter().map(|row| row.iter().map(|cell| cell.text.as_str()).collect()));
        // One very long name should not push every other row off the screen.
        let width = |column: usize| lines.iter().map(|line| line[column].chars().count().min(80)).max().unwrap_or(0);
        let widths: Vec<_> = (0..table.headings.len()).map(width).collect();
        let out = self.section()?;
        for line in &lines {
            let pad = |(column, (text, &width))| match table.has_figures_in(column) {
                true => format!("  {text:>width$}"),
                false => format!("  {text:width$}"),
            };
            writeln!(out, "{}", line.iter().zip(&widths).enumerate().map(pad).collect::<String>().trim_end())?;
        }
        write_omitted(out, table.omitted)
    }
}

fn write_omitted(out: &mut impl Write, count: usize) -> io::Result<()> {
    if count == 0 { Ok(()) } else { writeln!(out, "  … and {count} more") }
}
