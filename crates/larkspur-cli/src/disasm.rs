//! `larkspur disasm`: show a file's bytecode.

use std::io::{self, Write};
use std::path::PathBuf;

use larkspur::{Budget, CompileOptions, Dialect, Limits, Program};
use larkspur_bazel::Reach;

use crate::failure::Failure;
use crate::labels::Labels;
use crate::source::{self, Language};
use crate::workspace_args::RepositoryArgs;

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
        let (budget, dialect) = (Budget::new(Limits::default()), self.language.dialect);
        let source = source::read(&self.file, &budget)?;
        let file = Some(&*self.file).filter(|path| !source::is_stdin(path));
        let open_workspace = || Labels::open(file, dialect, &RepositoryArgs::default(), Reach::Workspace, &budget);
        let labels = (dialect == Dialect::BAZEL).then(open_workspace).flatten();
        let (dialect, globals) = Labels::language(labels.as_ref(), dialect)?;
        let listing = Program::disassemble(&source, &globals, &CompileOptions { dialect, ..self.language.options() })?;
        Ok(writeln!(io::stdout(), "{}", listing.trim_end())?)
    }
}
