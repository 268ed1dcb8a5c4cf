//! `larkspur check`: find errors without running anything.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use larkspur::{Globals, Program};

use crate::failure::{Failure, report_each, use_color};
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
        report_each(self.files.iter().map(|path| self.check(path)))
    }

    fn check(&self, path: &Path) -> Result<(), Failure> {
        let source = source::read(path)?;
        if !self.syntax_only {
            Program::compile_with(&source, &Globals::extended(), &self.language.options())?;
        } else if let Err(error) = larkspur_syntax::check_syntax(&source, self.language.dialect) {
            // The status must say that the file is wrong even if nobody reads why.
            let _ = writeln!(io::stderr(), "{}", error.render(&source, use_color()));
            return Err(Failure::Reported(1));
        }
        Ok(())
    }
}
