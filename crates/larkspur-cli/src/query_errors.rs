//! Tells the user what went wrong in a query, and what it could not know. A cause that packages share is given once.

use std::collections::HashMap;
use std::fmt::Write as _;
use std::io::Write;
use std::sync::Arc;

use larkspur::{Error, ErrorKind};
use larkspur_bazel::{Answer, Label, LabelRef, MissingRepository, Package, Workspace};

use crate::failure::{Failure, use_color};
use crate::stream;

/// Bazel's exit status when a query has no answer.
pub const FAILED: u8 = 7;
/// Bazel's exit status when an answer is not whole.
const PARTIAL: u8 = 3;

/// What there is to say of an answer.
pub struct Report {
    warnings: Vec<String>,
    errors: Vec<String>,
}

impl Report {
    pub fn of(answer: &Answer<'_>, workspace: &Workspace) -> Self {
        let mut errors = Vec::from_iter(answer.errors().iter().map(|error| error.report(use_color())));
        errors.extend(describe_failures(&answer.packages(), workspace));
        Self { warnings: answer.warnings().iter().map(|warning| format!("warning: {warning}\n")).collect(), errors }
    }

    pub fn is_whole(&self) -> bool {
        self.errors.is_empty()
    }

    /// Prints the warnings and errors of an answer that has been given.
    pub fn tell(self) -> Result<(), Failure> {
        say(&(self.warnings.concat() + &self.errors.join("\n")));
        if self.is_whole() { Ok(()) } else { Err(Failure::Reported(PARTIAL)) }
    }

    /// Prints the errors that keep an answer from being given.
    pub fn refuse(self) -> Result<(), Failure> {
        say(&(self.errors.join("\n") + "note: `--keep_going` prints what can be found in spite of errors\n"));
        Err(Failure::Reported(FAILED))
    }
}

/// Prints an error in the expression, and gives the failure with this exit status.
pub fn refuse(error: Error, status: u8) -> Failure {
    say(&error.report(use_color()));
    Failure::Reported(status)
}

fn say(text: &str) {
    // There is nowhere left to say that standard error is closed.
    _ = stream::stderr().write_all(text.as_bytes());
}

/// What makes two packages' errors the same.
#[derive(PartialEq, Eq, Hash)]
enum Cause<'l> {
    Missing(&'l str),
    /// The place and message of an error in a file that they load.
    Loaded(String),
    Own(&'l Label),
}

impl<'l> Cause<'l> {
    fn of(package: &'l Package) -> Self {
        let [error] = package.errors() else { return Cause::Own(package.build_file()) };
        let top_levels = error.backtrace().iter().filter(|site| site.function.name() == "<toplevel>").count();
        match error.downcast_ref::<MissingRepository>() {
            Some(missing) => Cause::Missing(missing.name()),
            None if top_levels > 1 || error.kind() == ErrorKind::Syntax => Cause::Loaded(error.to_string()),
            None => Cause::Own(package.build_file()),
        }
    }
}

/// Each error of some packages, followed by those that it stopped, and then their number.
fn describe_failures(packages: &[Arc<Package>], workspace: &Workspace) -> Vec<String> {
    let mut positions = HashMap::new();
    let (mut reports, mut failed) = (Vec::<String>::new(), 0);
    for package in packages.iter().filter(|package| package.error().is_some()) {
        let position = *positions.entry(Cause::of(package)).or_insert_with(|| {
            let errors: Vec<_> = package.errors().iter().map(|error| error.report(use_color())).collect();
            reports.push(errors.join("\n") + "failed packages:\n");
            reports.len() - 1
        });
        let name = workspace.display(LabelRef { name: "", ..package.build_file().as_ref() });
        _ = writeln!(reports[position], "  {}", name.trim_end_matches(':'));
        failed += 1;
    }
    reports.extend((failed > 0).then(|| format!("error: {failed} of {} packages failed\n", packages.len())));
    reports
}
