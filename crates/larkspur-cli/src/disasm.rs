//! `larkspur disasm`: show a file's bytecode.

use std::io::{self, Write};
use std::path::PathBuf;

use larkspur::{Globals, Program};

use crate::failure::Failure;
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
        let listing = Program::disassemble(&source::read(&self.file)?, &Globals::extended(), &self.language.options())?;
        Ok(writeln!(io::stdout(), "{}", listing.trim_end())?)
    }
}
