//! Tells the user which packages failed. A cause that several share is given once.

use std::collections::HashMap;
use std::fmt::Write as _;
use std::io::{self, Write};

use larkspur::{Error, ErrorKind};
use larkspur_bazel::{Loaded, MissingRepository};

use crate::failure::{Failure, use_color};

/// What makes two packages' errors the same.
#[derive(PartialEq, Eq, Hash)]
enum Cause<'l> {
    Missing(&'l str),
    /// The place and message of an error in a file that they load.
    Loaded(String),
    Own(&'l str),
}

impl<'l> Cause<'l> {
    fn of(package: &'l str, error: &'l Error) -> Self {
        let top_levels = error.backtrace().iter().filter(|site| site.function.name() == "<toplevel>").count();
        match error.downcast_ref::<MissingRepository>() {
            Some(missing) => Cause::Missing(missing.name()),
            None if top_levels > 1 || error.kind() == ErrorKind::Syntax => Cause::Loaded(error.to_string()),
            None => Cause::Own(package),
        }
    }
}

/// Prints each error, followed by the packages that it stopped.
pub fn report(loaded: &Loaded) -> Result<(), Failure> {
    let mut positions = HashMap::new();
    let (mut reports, mut failed) = (Vec::<String>::new(), 0);
    for (package, error) in loaded.packages().iter().filter_map(|it| Some((it.name(), it.error()?))) {
        let position = *positions.entry(Cause::of(package, error)).or_insert_with(|| {
            reports.push(advise(error).report(use_color()) + "failed packages:\n");
            reports.len() - 1
        });
        _ = writeln!(reports[position], "  //{package}");
        failed += 1;
    }
    if failed == 0 {
        return Ok(());
    }
    reports.push(format!("error: {failed} of {} packages failed\n", loaded.packages().len()));
    // There is nowhere left to say that standard error is closed.
    _ = io::stderr().write_all(reports.join("\n").as_bytes());
    Err(Failure::Reported(3))
}

fn advise(error: &Error) -> Error {
    match error.downcast_ref::<MissingRepository>().map(MissingRepository::name) {
        Some(name) => error.clone().with_help(format!(
            "pass `--repo {name}=PATH`, or put it in the `--repos` folder; \
             without `--repos`, running `bazel query //...` here once fetches it"
        )),
        None => error.clone(),
    }
}
