//! Runs BUILD files and the `.bzl` files that they load.
//!
//! A file's loads are evaluated before it runs, not inside it. The cost of a shared `.bzl` file therefore has the same
//! stack and labels in every profile, whichever package needed it first.

use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;
use std::sync::{Arc, LazyLock, PoisonError, RwLock};

use foldhash::fast::RandomState;
use larkspur::hooks::{Activity, Labels};
use larkspur::{
    Context, Dialect, Error, ErrorKind, Globals, Limits, Load, Module, ModuleCache, Program, Result, Thread,
};

use crate::attribute::{Kind, RecordReader};
use crate::builder::PackageBuilder;
use crate::folder::Folder;
use crate::label::join;
use crate::repository::Repositories;
use crate::starlark::{self, Builtins};
use crate::{AttributeValue, Label, Package, Target, Version, schema};

/// A chain of loads may be any length, so the native stack gets a new segment when less than the red zone is left.
const RED_ZONE: usize = 512 << 10;
const STACK_SEGMENT: usize = 4 << 20;

/// The behaviour that differs between workspaces.
#[derive(Clone, Copy)]
pub(crate) struct Semantics {
    pub version: Version,
    pub bzlmod: bool,
    pub allow_empty_glob: bool,
}

/// What all of a workspace's threads share.
pub(crate) struct Evaluator {
    pub repositories: Repositories,
    pub semantics: Semantics,
    pub limits: Limits,
    pub builtins: Builtins,
    pub modules: ModuleCache<String>,
    /// The label of each file that has been compiled, by the name that its frames have.
    files: RwLock<HashMap<String, Arc<Label>, RandomState>>,
}

impl Evaluator {
    pub fn new(repositories: Repositories, semantics: Semantics, limits: Limits) -> Result<Self> {
        let builtins = Builtins::new(semantics.version)?;
        Ok(Self { repositories, semantics, limits, builtins, modules: ModuleCache::new(), files: RwLock::default() })
    }

    /// The evaluator that a native function is running under.
    pub fn of(cx: Context<'_>) -> Result<&Arc<Self>> {
        cx.state()
    }

    /// A thread for any of the workspace's code.
    pub fn thread(self: &Arc<Self>) -> Thread {
        let mut thread = Thread::new();
        thread.set_limits(self.limits.clone()).set_state(self.clone());
        thread
    }

    /// Runs the BUILD file called `name` in `folder`.
    pub fn package(self: &Arc<Self>, folder: &Folder, name: &str) -> Package {
        let build_file = Label::new("", &folder.relative, name);
        let builder = Rc::new(PackageBuilder::new(build_file.clone(), self.clone()));
        let run = || {
            let path = folder.path.join(name);
            let program =
                builder.labels.scope(|| self.compile(&build_file, &path, Dialect::BUILD, &self.builtins.build))?;
            let (mut thread, all_loaded) = self.thread_for(&program, &build_file);
            let result = builder.labels.scope(|| {
                thread.set_state(builder.clone()).execute(&program)?;
                starlark::run_finalizers(&builder)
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
        let name = file_name(label);
        self.files.write().unwrap_or_else(PoisonError::into_inner).insert(name.clone(), Arc::new(label.clone()));
        Program::compile_in(dialect, name, read_file(path)?, globals)
    }

    /// A thread on which `program` finds the results of its loads, and whether they all succeeded.
    fn thread_for(self: &Arc<Self>, program: &Program, file: &Label) -> (Thread, bool) {
        let mut results = HashMap::with_hasher(RandomState::default());
        let all_loaded = program.loads().all(|text| {
            let result = self.load(file, text);
            results.entry(text.to_owned()).or_insert(result).is_ok()
        });
        let mut thread = self.thread();
        // The first load that failed ends the run, so no later one is asked for.
        thread.set_loader(move |load: &Load<'_>| results[load.module].clone());
        (thread, all_loaded)
    }

    /// The module that `text` names in the file `from`.
    fn load(self: &Arc<Self>, from: &Label, text: &str) -> Result<Module> {
        let failure = |reason: String| Error::of_kind(ErrorKind::Load, format!("cannot load {text}: {reason}"));
        let label = self.repositories.label(from, text).map_err(failure)?;
        if !label.name().ends_with(".bzl") && !label.name().ends_with(".scl") {
            return Err(failure("the name must end in .bzl or .scl".to_owned()));
        }
        let repository = self.repositories.of(&label, text).map_err(Error::host)?;
        let path = locate(&repository.root, &label).map_err(failure)?.path.join(label.name());
        self.modules.get_or_evaluate(&file_name(&label), &self.limits, || {
            let labels = Labels::new([("file", &*self.repositories.display(&label))]);
            let program = labels.scope(|| self.compile(&label, &path, Dialect::BAZEL, &self.builtins.bzl))?;
            let (mut thread, _) = stacker::maybe_grow(RED_ZONE, STACK_SEGMENT, || self.thread_for(&program, &label));
            labels.scope(|| thread.run(&program))
        })
    }

    /// The file whose code called the running native function. Built-in Starlark code is passed over.
    pub fn calling_file(&self, cx: Context<'_>) -> Result<Arc<Label>> {
        let files = self.files.read().unwrap_or_else(PoisonError::into_inner);
        let file = cx.with_frames(|frames| frames.filter_map(|it| files.get(it.function.source()?.name())).next());
        file.cloned().ok_or_else(|| Error::new("can be called only from a BUILD or .bzl file"))
    }

    /// Gives a value the type `kind`, as written in the package of `base`.
    pub fn coerce(&self, base: &Label, kind: Kind, mut value: AttributeValue) -> AttributeValue {
        value.coerce(Some(kind), &|text| self.repositories.label(base, text).ok());
        value
    }

    /// The attributes that were set on a target in the package of `base`.
    pub fn attributes<'t>(
        &'t self,
        base: &'t Label,
        target: &'t Target,
    ) -> impl Iterator<Item = (&'t str, AttributeValue)> {
        RecordReader(&target.record).map(move |(name, value)| {
            // The attribute's earlier name is still accepted.
            let name = if name == "applicable_licenses" { "package_metadata" } else { name };
            let kind =
                schema::find(target.class.schema(), name).map_or_else(|| schema::built_in_kind(name), |it| it.kind);
            (name, self.coerce(base, kind, value))
        })
    }
}

/// The name of a file in errors and profiles: its path from the workspace, or from Bazel's output base.
fn file_name(label: &Label) -> String {
    match label.repository() {
        "" => label.path(),
        repository => format!("external/{repository}/{}", label.path()),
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

pub(crate) fn read_file(path: &Path) -> Result<Vec<u8>> {
    static READING: LazyLock<Activity> = LazyLock::new(|| Activity::new("<read>"));
    READING.run(|| std::fs::read(path)).map_err(|error| Error::new(format!("cannot read {}: {error}", path.display())))
}
