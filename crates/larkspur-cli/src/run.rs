//! `larkspur run`: evaluate a file.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use larkspur::{Budget, CompileOptions, Dialect, Program, Source, Thread};

use crate::failure::Failure;
use crate::labels::{Labels, is_label};
use crate::limits::LimitArgs;
use crate::loader::{self, LoadArgs};
use crate::memory::loaded_modules;
use crate::printer;
use crate::profiling::ProfileArgs;
use crate::source::{self, Language};

/// Run a Starlark program
///
/// `print` writes to standard output. A `load` names a path, relative to the loading file, or inside a Bazel
/// workspace a label.
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("program").required(true))]
pub struct Args {
    /// The file to run, or - for standard input
    #[arg(group = "program")]
    file: Option<PathBuf>,
    /// Run this code instead of a file
    #[arg(short = 'c', value_name = "CODE", group = "program", allow_hyphen_values = true)]
    code: Option<OsString>,
    #[command(flatten)]
    language: Language,
    #[command(flatten)]
    loads: LoadArgs,
    #[command(flatten)]
    profiling: ProfileArgs,
    #[command(flatten)]
    limits: LimitArgs,
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        let budget = Budget::new(self.limits.start()?);
        budget.enter(|| self.run_within(&budget))
    }

    fn run_within(self, budget: &Budget) -> Result<(), Failure> {
        let source = match &self.file {
            Some(path) => source::read(path, budget)?,
            None => Arc::new(Source::new("<command>", self.code.unwrap_or_default().into_encoded_bytes())),
        };
        let file = self.file.as_deref().filter(|path| !source::is_stdin(path));
        let open_workspace = || self.loads.labels(file, self.language.dialect, budget);
        let labels = (self.language.dialect == Dialect::BAZEL).then(open_workspace).flatten();
        let (dialect, globals) = Labels::language(labels.as_ref(), self.language.dialect)?;
        let files = self.loads.file_loader(self.language.dialect);

        let mut profilers = self.profiling.start(file)?;
        let (memory, files) = (&profilers.memory, loader::watched(files, profilers.memory.clone()));
        let evaluate = |thread: &mut Thread, program: &Program| {
            let labels = labels.clone().or_else(|| program.loads().any(is_label).then(open_workspace)?);
            labels.inspect(|labels| labels.attach(thread, &files));
            if !memory.needs_results() {
                return thread.execute(program);
            }
            memory.watch(thread, &files);
            let main = (source.name().to_owned(), thread.run(program)?);
            memory.hold([main].into_iter().chain(loaded_modules(&files)));
            Ok(())
        };
        let program = Program::compile_with(&source, &globals, &CompileOptions { dialect, ..self.language.options() });
        let outcome = program.and_then(|program| match file {
            Some(path) => files.with_main_file(path, budget.limits(), |thread| evaluate(thread, &program)),
            None => evaluate(&mut loader::thread(&files, budget.limits().clone()), &program),
        });
        // A reader that goes away stops the program too, though that is no failure.
        profilers.has_ended_early = outcome.is_err();
        let flushed = printer::flush();
        profilers.finish(outcome.map_err(Failure::from).and(flushed.map_err(Failure::from)))
    }
}
