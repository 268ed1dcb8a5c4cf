//! `larkspur disasm`: show a file's bytecode.

use std::io::{self, Write};
use std::path::PathBuf;

use larkspur::{Budget, Limits, Program};

use crate::failure::Failure;
use crate::predeclared;
use crate::source::{self, Language};

/// Print the bytecode that a file compiles to
#[derive(clap::Args)]
pub struct Args {
    /// The file, or - for standard input
    file: PathBuf,
    #[command(flatten)]
    language: Language,
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        let source = source::read(&self.file, &Budget::new(Limits::default()))?;
        let listing =
            Program::disassemble(&source, &predeclared::globals(self.language.dialect), &self.language.options())?;
        Ok(writeln!(io::stdout(), "{}", listing.trim_end())?)
    }
}
