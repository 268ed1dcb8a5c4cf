//! `larkspur check`: find errors without running anything.

use std::path::{Path, PathBuf};

use larkspur::{Budget, Limits, Program};
use rayon_core::ThreadPoolBuilder;

use crate::failure::{Failure, report_each};
use crate::predeclared;
use crate::source::{self, Language};

/// Find syntax errors and undefined names, without running anything
#[derive(clap::Args)]
pub struct Args {
    /// The files to check, or - for standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    language: Language,
    /// Only parse, for files that use names from a host such as Bazel
    #[arg(long)]
    syntax_only: bool,
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        // This thread works too, rather than wait.
        let pool = ThreadPoolBuilder::new().use_current_thread().build_global();
        pool.map_err(|error| Failure::Error(format!("cannot start threads: {error}")))?;
        // Each file has its own slot, which keeps the errors in the order of the arguments.
        let mut outcomes: Vec<_> = self.files.iter().map(|_| Ok(())).collect();
        rayon_core::scope(|scope| {
            for (path, outcome) in self.files.iter().zip(&mut outcomes) {
                scope.spawn(|_| *outcome = self.check(path));
            }
        });
        report_each(outcomes)
    }

    fn check(&self, path: &Path) -> Result<(), Failure> {
        let source = source::read(path, &Budget::new(Limits::default()))?;
        if self.syntax_only {
            Program::with_syntax_tree(&source, self.language.dialect, |_| ())?;
        } else {
            Program::compile_with(&source, &predeclared::globals(), &self.language.options())?;
        }
        Ok(())
    }
}
