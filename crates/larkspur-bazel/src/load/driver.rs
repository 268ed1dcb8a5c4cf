//! Runs BUILD files and the `.bzl` files that they load.
//!
//! A file's loads are evaluated before it runs, not inside it. The cost of a shared `.bzl` file therefore has the same
//! stack and labels in every profile, whichever package needed it first.

use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::fast::RandomState;
use larkspur::hooks::Labels;
use larkspur::{Dialect, Error, ErrorKind, Globals, Load, Module, ModuleCache, Program, Result, Thread};

use crate::model::label::join;
use crate::model::{Label, Package};
use crate::repo::files::read_file;
use crate::repo::folder::Folder;
use crate::starlark::builder::PackageBuilder;
use crate::starlark::environment::{Environment, file_name};
use crate::starlark::macros::run_finalizers;

/// A chain of loads may be any length, so the native stack gets a new segment when less than the red zone is left.
const RED_ZONE: usize = 512 << 10;
const STACK_SEGMENT: usize = 4 << 20;

/// Runs files, from any number of threads. Each `.bzl` file runs once.
pub(crate) struct Driver {
    pub environment: Arc<Environment>,
    pub modules: ModuleCache<String>,
}

impl Driver {
    pub fn new(environment: Environment) -> Self {
        Self { environment: Arc::new(environment), modules: ModuleCache::new() }
    }

    /// Runs the BUILD file called `name` in `folder`.
    pub fn package(&self, folder: &Folder, name: &str) -> Package {
        let build_file = Label::new("", &folder.relative, name);
        let builder = Rc::new(PackageBuilder::new(build_file.clone(), self.environment.clone()));
        let run = || {
            let path = folder.path.join(name);
            let program = builder
                .labels
                .scope(|| self.compile(&build_file, &path, Dialect::BUILD, &self.environment.builtins.build))?;
            let (mut thread, all_loaded) = self.thread_for(&program, &build_file);
            let result = builder.labels.scope(|| {
                thread.set_state(builder.clone()).execute(&program)?;
                run_finalizers(&builder)
            });
            if !all_loaded {
                builder.discard_targets();
            }
            result
        };
        let error = run().err();
        Package { targets: builder.labels.scope(|| builder.finish()), build_file, error }
    }

    fn compile(&self, label: &Label, path: &Path, dialect: Dialect, globals: &Globals) -> Result<Program> {
        let name = self.environment.register(label);
        Program::compile_in(dialect, name, read_file(path)?, globals)
    }

    /// A thread on which `program` finds the results of its loads, and whether they all succeeded.
    fn thread_for(&self, program: &Program, file: &Label) -> (Thread, bool) {
        let mut results = HashMap::with_hasher(RandomState::default());
        let all_loaded = program.loads().all(|text| {
            let result = self.load(file, text);
            results.entry(text.to_owned()).or_insert(result).is_ok()
        });
        let mut thread = self.environment.thread();
        // The first load that failed ends the run, so no later one is asked for.
        thread.set_loader(move |load: &Load<'_>| results[load.module].clone());
        (thread, all_loaded)
    }

    /// The module that `text` names in the file `from`.
    fn load(&self, from: &Label, text: &str) -> Result<Module> {
        let failure = |reason: String| Error::of_kind(ErrorKind::Load, format!("cannot load {text}: {reason}"));
        let label = self.environment.repositories.label(from, text).map_err(failure)?;
        if !label.name().ends_with(".bzl") && !label.name().ends_with(".scl") {
            return Err(failure("the name must end in .bzl or .scl".to_owned()));
        }
        let repository = self.environment.repositories.of(&label, text).map_err(Error::host)?;
        let path = locate(&repository.root, &label).map_err(failure)?.path.join(label.name());
        self.modules.get_or_evaluate(&file_name(&label), &self.environment.limits, || {
            let labels = Labels::new([("file", &*self.environment.repositories.display(&label))]);
            let program =
                labels.scope(|| self.compile(&label, &path, Dialect::BAZEL, &self.environment.builtins.bzl))?;
            let (mut thread, _) = stacker::maybe_grow(RED_ZONE, STACK_SEGMENT, || self.thread_for(&program, &label));
            labels.scope(|| thread.run(&program))
        })
    }
}

/// The folder of the package that holds the file `label`.
fn locate<'r>(root: &'r Folder, label: &Label) -> Result<&'r Folder, String> {
    let package = root.descend(label.package()).filter(|folder| folder.build_file().is_some());
    let package = package.ok_or_else(|| format!("//{} is not a package: it has no BUILD file", label.package()))?;
    let (folders, file) = label.name().rsplit_once('/').unwrap_or(("", label.name()));
    let no_file = || format!("there is no file {}", package.path.join(label.name()).display());
    let mut folder = package;
    for name in folders.split_terminator('/') {
        folder = folder.descend(name).ok_or_else(no_file)?;
        if folder.build_file().is_some() {
            let path = join(label.package(), label.name());
            let inner = &path[folder.relative.len() + 1..];
            return Err(format!("the file is in another package, as //{}:{inner}", folder.relative));
        }
    }
    folder.entry(file).filter(|entry| entry.folder.is_none()).map(|_| package).ok_or_else(no_file)
}
