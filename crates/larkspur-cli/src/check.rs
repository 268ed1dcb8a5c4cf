//! `larkspur check`: find errors without running anything.

use std::path::{Path, PathBuf};

use larkspur::{Globals, Program};
use larkspur_syntax::Bump;
use rayon::ThreadPoolBuilder;
use rayon::prelude::*;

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
        // This thread works too, rather than wait.
        let pool = ThreadPoolBuilder::new().use_current_thread().build_global();
        pool.map_err(|error| Failure::Error(format!("cannot start threads: {error}")))?;
        let outcomes = self.files.par_iter().map_init(Bump::new, |arena, path| self.check(path, arena));
        // Collecting keeps the errors in the order of the arguments.
        report_each(outcomes.collect::<Vec<_>>())
    }

    fn check(&self, path: &Path, arena: &mut Bump) -> Result<(), Failure> {
        let source = source::read(path)?;
        arena.reset();
        if !self.syntax_only {
            Program::compile_with(&source, &Globals::extended(), &self.language.options())?;
        } else if let Err(error) = larkspur_syntax::parse(&source, arena, self.language.dialect) {
            return Err(Failure::Syntax(error.render(&source, use_color())));
        }
        Ok(())
    }
}
