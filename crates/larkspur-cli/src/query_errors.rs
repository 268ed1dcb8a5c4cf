//! Tells the user which packages failed. A cause that several share is given once.

use std::collections::HashMap;
use std::fmt::Write as _;
use std::io::Write;
use std::sync::Arc;

use larkspur::ErrorKind;
use larkspur_bazel::{Label, LabelRef, MissingRepository, Package, Workspace};

use crate::failure::{Failure, use_color};
use crate::stream;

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

/// Prints each error, followed by the packages that it stopped.
pub fn report(packages: &[Arc<Package>], workspace: &Workspace) -> Result<(), Failure> {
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
    if failed == 0 {
        return Ok(());
    }
    reports.push(format!("error: {failed} of {} packages failed\n", packages.len()));
    // There is nowhere left to say that standard error is closed.
    _ = stream::stderr().write_all(reports.join("\n").as_bytes());
    Err(Failure::Reported(3))
}
