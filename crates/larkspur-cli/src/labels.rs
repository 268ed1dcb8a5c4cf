//! Lets `run`, `test` and `repl` load by label, when their code is inside a Bazel workspace.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use larkspur::{Budget, Dialect, Error, FileLoader, Globals, Load, Loader, Thread};
use larkspur_bazel::{Options, Reach, Script, Setup};

use crate::workspace_args::RepositoryArgs;
use crate::{predeclared, printer};

/// The workspace around some code, or why it cannot be used.
#[derive(Clone)]
pub struct Labels {
    script: Result<Script, Error>,
    /// Whether the code is in the `bazel` dialect, and so is treated as a `.bzl` file.
    is_bzl: bool,
    /// Whether a load such as `:defs.bzl` is taken for a label, if the workspace has that file.
    prefers_labels: bool,
    has_failed: Arc<AtomicBool>,
}

/// Whether the text of a `load` can only be a label.
pub fn is_label(text: &str) -> bool {
    text.starts_with("//") || text.starts_with('@')
}

/// The root of the workspace that a file is in.
pub fn root_around(file: &Path) -> Option<std::path::PathBuf> {
    let folder = std::path::absolute(file).ok()?.parent()?.canonicalize().ok()?;
    Setup::root_above(&folder).map(Path::to_owned)
}

impl Labels {
    /// For the code in `file`, or in the working directory if it has none. Gives nothing outside a workspace.
    pub fn open(
        file: Option<&Path>,
        dialect: Dialect,
        args: &RepositoryArgs,
        reach: Reach,
        budget: &Budget,
    ) -> Option<Self> {
        let file = file.unwrap_or(Path::new("input.bzl"));
        let options = Options { budget: Some(budget.clone()), reach, ..args.options() };
        let script = args.open(&root_around(file)?, &options).and_then(|workspace| {
            workspace.set_thread_setup(printer::attach);
            // Whatever its name, the code runs as a `.bzl` file would.
            Script::new(&workspace, &file.with_extension("bzl"))
        });
        Some(Self::new(script, dialect))
    }

    /// For code in `dialect` at a place in a workspace that has been opened.
    pub fn new(script: Result<Script, Error>, dialect: Dialect) -> Self {
        let is_bzl = dialect == Dialect::BAZEL;
        Self { script, is_bzl, prefers_labels: is_bzl, has_failed: Arc::default() }
    }

    /// Makes the workspace load its `.bzl` files, however they are named and whatever the code's own dialect.
    pub fn preferred(self) -> Self {
        Self { prefers_labels: true, ..self }
    }

    /// Whether a label has failed to load. The workspace would give that error again, even once its cause is mended.
    pub fn has_failed(&self) -> bool {
        self.has_failed.load(Relaxed)
    }

    /// Makes the files that `earlier` has loaded count as loaded.
    pub fn keep_modules_of(&self, earlier: &Self) {
        if let (Ok(script), Ok(earlier)) = (&self.script, &earlier.script) {
            script.keep_modules_of(earlier);
        }
    }

    /// The dialect and the predeclared names of code for which the user chose `dialect`.
    pub fn language(this: Option<&Self>, dialect: Dialect) -> larkspur::Result<(Dialect, Globals)> {
        let Some(Self { script: Ok(script), is_bzl: true, .. }) = this else {
            return Ok((dialect, predeclared::globals(dialect)));
        };
        let (dialect, bazels) = script.language()?;
        let all =
            bazels.names().fold(predeclared::globals(dialect).builder(), |all, name| all.value(name, bazels.get(name)));
        Ok((dialect, all.build()?))
    }

    /// Makes a thread load labels from the workspace, and paths through `files`.
    pub fn attach(&self, thread: &mut Thread, files: &FileLoader) {
        self.script.iter().for_each(|script| script.attach(thread));
        let (Self { script, prefers_labels, has_failed, .. }, files) = (self.clone(), files.clone());
        thread.set_loader(move |load: &Load<'_>| {
            let finds = || script.as_ref().is_ok_and(|script| script.finds(load.module));
            if !(is_label(load.module) || prefers_labels && finds()) {
                return files.load(load);
            }
            let module = script.as_ref().map_err(Error::clone).and_then(|script| script.load(load.module));
            module.inspect_err(|_| has_failed.store(true, Relaxed))
        });
    }
}
