//! `larkspur check`: find errors without running anything.

use std::collections::{BTreeSet, HashMap};
use std::io::Write;
use std::path::{Path, PathBuf};

use larkspur::{Budget, CompileOptions, Dialect, Error, Limits, Program};
use larkspur_bazel::{MissingRepository, Script, Workspace};
use rayon_core::ThreadPoolBuilder;

use crate::failure::{Failure, report_each};
use crate::labels::{Labels, root_around};
use crate::source::{self, Language};
use crate::stream;
use crate::workspace_args::RepositoryArgs;

/// Find syntax errors and undefined names, without running anything
///
/// Inside a Bazel workspace, BUILD and .bzl files have Bazel's names, and their loads are followed.
#[derive(clap::Args)]
pub struct Args {
    /// The files to check, or - for standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    language: Language,
    /// Only parse, for files that use names from a host
    #[arg(long)]
    syntax_only: bool,
    #[command(flatten)]
    repositories: RepositoryArgs,
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        // This thread works too, rather than wait.
        let pool = ThreadPoolBuilder::new().use_current_thread().build_global();
        pool.map_err(|error| Failure::Error(format!("cannot start threads: {error}")))?;
        let mut workspaces = HashMap::new();
        let roots: Vec<_> = self.files.iter().map(|path| self.workspace_of(path)).collect();
        for root in roots.iter().flatten() {
            if !workspaces.contains_key(root) {
                workspaces.insert(root, self.repositories.open(root, &self.repositories.options())?);
            }
        }
        // Each file has its own slot, which keeps the errors in the order of the arguments.
        let mut outcomes: Vec<_> = self.files.iter().map(|_| Ok(Vec::new())).collect();
        rayon_core::scope(|scope| {
            for ((path, root), outcome) in self.files.iter().zip(&roots).zip(&mut outcomes) {
                let workspace = root.as_ref().map(|root| &workspaces[root]);
                let this = &self;
                scope.spawn(move |_| *outcome = this.check(path, workspace));
            }
        });
        report(outcomes)
    }

    /// The root of the workspace that a file is in, if the file is to have Bazel's names.
    fn workspace_of(&self, path: &Path) -> Option<PathBuf> {
        let dialect = self.language.dialect;
        let has_its_names = dialect == Dialect::BAZEL || is_bazels(path) && dialect != Dialect::STRICT;
        (has_its_names && !self.syntax_only).then(|| root_around(path))?
    }

    fn check(&self, path: &Path, workspace: Option<&Workspace>) -> Result<Vec<Error>, Failure> {
        let (source, dialect) = (source::read(path, &Budget::new(Limits::default()))?, self.language.dialect);
        Ok(match workspace {
            Some(workspace) if is_bazels(path) => Script::new(workspace, path)?.check(&source)?,
            _ if self.syntax_only => Vec::from_iter(Program::with_syntax_tree(&source, dialect, |_| ()).err()),
            _ => {
                let labels = workspace.map(|it| Labels::new(Script::new(it, &path.with_extension("bzl")), dialect));
                let (dialect, globals) = Labels::language(labels.as_ref(), dialect)?;
                let options = CompileOptions { dialect, ..self.language.options() };
                Vec::from_iter(Program::compile_with(&source, &globals, &options).err())
            }
        })
    }
}

fn is_bazels(path: &Path) -> bool {
    let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    matches!(name, "BUILD" | "BUILD.bazel") || name.ends_with(".bzl") || name.ends_with(".scl")
}

/// Reports every error. A repository that has not been fetched is no fault of the file, so it only gets a note.
fn report(outcomes: Vec<Result<Vec<Error>, Failure>>) -> Result<(), Failure> {
    let (mut failures, mut missing) = (Vec::new(), BTreeSet::new());
    for outcome in outcomes {
        for error in outcome.map_err(|failure| failures.push(Err(failure))).unwrap_or_default() {
            match error.downcast_ref::<MissingRepository>().filter(|repository| repository.is_declared()) {
                Some(repository) => _ = missing.insert(format!("@{}", repository.name())),
                None => failures.push(Err(error.into())),
            }
        }
    }
    let outcome = report_each(failures);
    if !missing.is_empty() {
        let names = Vec::from_iter(missing).join(", ");
        // There is nowhere left to say that standard error is closed.
        _ = writeln!(stream::stderr(), "note: loads from these missing repositories were not followed: {names}");
    }
    outcome
}
