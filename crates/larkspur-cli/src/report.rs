//! `larkspur report`: explain profiles that were written earlier.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use larkspur_profile::profile::{FunctionId, Merger, SourceFolder};
use larkspur_profile::report::{Regression, Text};
use larkspur_profile::{Format, Profile, Report};

use crate::failure::{Failure, report_each};
use crate::outputs::{Outputs, canonical};
use crate::profiling::ENDED_EARLY;

const DEFAULT_ROWS: usize = 30;

/// The exit status when `--fail-above` is exceeded.
const GATE_FAILED: u8 = 4;

/// Show where a profile's time or memory went
///
/// With no option, prints the costliest functions.
#[derive(clap::Args)]
pub struct Args {
    /// pprof files of one kind; several are added up
    #[arg(required = true, value_name = "PROFILE")]
    profiles: Vec<PathBuf>,
    /// Print the costliest lines, and source with each line's cost
    #[arg(long, help_heading = "Tables")]
    lines: bool,
    /// Print the functions at which the work fans out
    #[arg(long, help_heading = "Tables")]
    roots: bool,
    /// Print the cost of each function that a file's top level calls
    #[arg(long, help_heading = "Tables")]
    macros: bool,
    /// Print the cost of each value of a label, such as package, rule or type
    #[arg(long, help_heading = "Tables", value_name = "KEY")]
    label: Vec<String>,
    /// Print the lines that call a function, built-in or rule, and what it calls
    #[arg(long, help_heading = "Tables", value_name = "FUNCTION")]
    callers: Option<String>,
    /// Print folded stacks, for other flame graph tools
    #[arg(long, help_heading = "Other formats")]
    #[arg(conflicts_with_all = ["lines", "roots", "macros", "label", "callers", "json", "fail_above"])]
    folded: bool,
    /// Print every table as JSON
    #[arg(long, help_heading = "Other formats")]
    json: bool,
    /// Write a web page with a flame graph, tables and source; - is standard output
    #[arg(long, help_heading = "Other formats", value_name = "FILE")]
    html: Option<PathBuf>,
    /// Show what changed since this earlier profile; repeat it to add up several
    #[arg(long, help_heading = "Comparing", value_name = "PROFILE")]
    base: Vec<PathBuf>,
    /// Exit with 4 if the total, a macro or a function has grown by more, such as 10%
    #[arg(long, help_heading = "Comparing", value_name = "PERCENT", requires = "base", value_parser = parse_percent)]
    fail_above: Option<f64>,
    /// What to measure, such as calls or alloc_space [default: the profile's choice]
    #[arg(long, value_name = "NAME")]
    metric: Option<String>,
    /// A folder to look for the source files in, if they are no longer where they ran
    #[arg(long, value_name = "DIR")]
    source_root: Vec<PathBuf>,
    /// The most rows in a table, and the most files of source [default: 30, or all for --json]
    #[arg(long, value_name = "N")]
    top: Option<usize>,
}

fn parse_percent(text: &str) -> Result<f64, &'static str> {
    let percent = text.strip_suffix('%').and_then(|number| number.trim().parse().ok());
    percent
        .filter(|percent: &f64| percent.is_finite() && *percent >= 0.0)
        .ok_or("want a percentage, such as 10% or 2.5%")
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        let page_to_stdout = self.html.as_deref() == Some(Path::new("-"));
        if page_to_stdout && self.chose_a_view() {
            return Err(Failure::Usage("--html - takes standard output, so nothing else can be printed".to_owned()));
        }
        for folder in &self.source_root {
            folder.read_dir().map_err(|error| Failure::file("read the folder", folder, error))?;
        }
        let page = self.html.as_deref().filter(|_| !page_to_stdout);
        let page = Outputs::sparing(self.profiles.iter().chain(&self.base)).claim(page, Format::Page)?;
        let profile = self.read_with_sources(&self.profiles)?;
        let mut report = match self.base.is_empty() {
            true => Report::new(&profile),
            false => Report::compare(&profile, &self.read_with_sources(&self.base)?)?,
        };
        if let Some(metric) = &self.metric {
            report = report.with_metric(metric)?;
        }
        self.warn_of_absent_labels(&report);
        let called = self.callers.as_deref().map(|name| report.functions_named(name)).transpose()?.unwrap_or_default();
        let regressions = self.fail_above.map(|max_percent| report.regressions(max_percent));
        if let Some(page) = page {
            page.write(|out| report.write_html(&self.title(), out))?;
        }

        let mut out = BufWriter::new(io::stdout().lock());
        let printed = if page_to_stdout {
            report.write_html(&self.title(), &mut out)
        } else if self.json {
            report.write_json(self.top.unwrap_or(usize::MAX), regressions.as_deref(), &mut out)
        } else if self.folded {
            report.folded().iter().try_for_each(|line| writeln!(out, "{line}"))
        } else {
            self.print_tables(&report, &called, regressions.as_deref(), &mut out)
        };
        // The verdict stands even if nobody reads it to its end.
        let failed = regressions.is_some_and(|regressions| !regressions.is_empty());
        let verdict = if failed { Err(Failure::Reported(GATE_FAILED)) } else { Ok(()) };
        report_each([printed.and_then(|()| out.flush()).map_err(Failure::from), verdict])
    }

    /// It is no error, since a short profile may have missed all that has the label.
    fn warn_of_absent_labels(&self, report: &Report<'_>) {
        for key in &self.label {
            let known = report.label_keys();
            if !known.contains(key.as_str()) {
                _ = writeln!(
                    io::stderr(),
                    "warning: no sample has the label {key:?}; they have {:?}",
                    Vec::from_iter(known)
                );
            }
        }
    }

    /// Whether an option says what to print.
    fn chose_a_view(&self) -> bool {
        let flags = [self.lines, self.roots, self.macros, self.folded, self.json];
        flags.contains(&true) || !self.label.is_empty() || self.callers.is_some() || self.fail_above.is_some()
    }

    /// The sum of the profiles, with the text of its files if the report quotes any.
    fn read_with_sources(&self, paths: &[PathBuf]) -> Result<Profile, Failure> {
        let mut profile = read_merged(paths)?;
        if self.fail_above.is_some() && profile.notes.iter().any(|note| note == ENDED_EARLY) {
            return Err(Failure::Error(format!("--fail-above cannot judge by {}: {ENDED_EARLY}", name_of(paths))));
        }
        if self.lines || self.json || self.html.is_some() || self.callers.is_some() || self.fail_above.is_some() {
            let chosen = self.source_root.iter().map(|path| SourceFolder { prefix: String::new(), path: path.clone() });
            profile.source_folders.splice(..0, chosen);
            profile.read_sources();
        }
        Ok(profile)
    }

    fn print_tables(
        &self,
        report: &Report<'_>,
        called: &[FunctionId],
        regressions: Option<&[Regression<'_>]>,
        out: &mut impl Write,
    ) -> io::Result<()> {
        if !self.chose_a_view() && self.html.is_some() {
            return Ok(());
        }
        let (mut text, top) = (Text::new(out), self.top.unwrap_or(DEFAULT_ROWS));
        text.totals(report)?;
        if !self.chose_a_view() {
            text.functions(report, top)?;
        }
        if self.roots {
            text.roots(report, top)?;
        }
        if self.macros {
            text.macros(report, top)?;
        }
        for key in &self.label {
            text.label(report, key, top)?;
        }
        if !called.is_empty() {
            text.callers(report, called, top)?;
        }
        if self.lines {
            text.lines(report, top)?;
            text.listings(report, top)?;
        }
        if let Some((regressions, max_percent)) = regressions.zip(self.fail_above) {
            text.regressions(report, regressions, max_percent, top)?;
        }
        Ok(())
    }

    fn title(&self) -> String {
        match self.base.is_empty() {
            true => name_of(&self.profiles),
            false => format!("{} against {}", name_of(&self.profiles), name_of(&self.base)),
        }
    }
}

fn name_of(paths: &[PathBuf]) -> String {
    match paths {
        [only] => only.display().to_string(),
        _ => format!("{} profiles", paths.len()),
    }
}

fn read_merged(paths: &[PathBuf]) -> Result<Profile, Failure> {
    let (first, rest) = paths.split_first().expect("an argument names at least one profile");
    let mut merged = read(first)?;
    if !rest.is_empty() {
        let mut merger = Merger::new(&mut merged)?;
        for path in rest {
            merger.add(&read(path)?).map_err(|error| Failure::file("merge", path, error))?;
        }
    }
    Ok(merged)
}

fn read(path: &Path) -> Result<Profile, Failure> {
    let profile = File::open(path).map_err(Into::into).and_then(Profile::read_pprof);
    let mut profile = profile.map_err(|error| Failure::file("read", path, error))?;
    // A profile names folders by the way from its own.
    let own_path = canonical(path);
    for folder in &mut profile.source_folders {
        folder.path = own_path.with_file_name("").join(&folder.path);
    }
    Ok(profile)
}
