//! The state that built-ins read, which all of a workspace's threads share.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::sync::{Arc, PoisonError, RwLock};

use foldhash::fast::RandomState;
use larkspur::{Budget, Context, Dialect, Error, Frozen, Globals, Result, Thread};

use super::depset::Flattened;
use crate::model::{Label, PackageSpec, Version};
use crate::repo::Options;
use crate::repo::flags::Settings;
use crate::repo::repositories::Repositories;

/// A workspace, as its built-ins see it.
pub(crate) struct Environment {
    pub repositories: Repositories,
    /// The whole job's.
    pub budget: Budget,
    /// Whether all files count their steps together.
    shares_steps: bool,
    /// Whether packages keep the implementations of their test rules.
    pub keeps_tests: bool,
    pub main_builtins: Builtins,
    /// For the other repositories, which may get rules unasked that the main one does not.
    pub external_builtins: Builtins,
    pub autoloader: Box<Autoloader>,
    pub thread_setups: RwLock<Vec<Box<ThreadSetup>>>,
    /// The label of each file that has been compiled, by the name that its frames have.
    files: RwLock<HashMap<String, Arc<Label>, RandomState>>,
}

/// Gives the global of a `.bzl` file that Bazel loads unasked, or nothing if a repository that it needs is missing.
pub(crate) type Autoloader = dyn Fn(&Label, &str) -> Result<Option<Frozen>> + Send + Sync;

/// What the host does to each thread.
pub(crate) type ThreadSetup = dyn Fn(&mut Thread) + Send + Sync;

/// The predeclared names for each kind of file.
#[derive(Clone)]
pub(crate) struct Builtins {
    pub build: Globals,
    pub bzl: Globals,
    pub scl: Globals,
}

/// The state of the thread that runs the top level of a `.bzl` file.
pub(crate) struct RunningFile {
    pub label: Label,
    /// The packages that may load it, once it has called `visibility`.
    pub visibility: OnceCell<Vec<PackageSpec>>,
}

impl RunningFile {
    /// The file that is being loaded. Rules, aspects and the like can be defined only then.
    pub fn of(cx: Context<'_>) -> Result<&Self> {
        cx.state().map_err(|_| Error::new("can be called only while a .bzl file is being loaded"))
    }
}

impl Environment {
    pub fn new(
        repositories: Repositories,
        options: &Options,
        builtins: [Builtins; 2],
        autoloader: Box<Autoloader>,
    ) -> Self {
        let ([main_builtins, external_builtins], budget) = (builtins, repositories.files.budget.clone());
        Self {
            repositories,
            budget,
            shares_steps: options.budget.is_some() && !options.keeps_tests,
            keeps_tests: options.keeps_tests,
            main_builtins,
            external_builtins,
            autoloader,
            thread_setups: RwLock::default(),
            files: RwLock::default(),
        }
    }

    /// The environment that a native function is running in.
    pub fn of(cx: Context<'_>) -> Result<&Arc<Self>> {
        cx.state()
    }

    pub fn budget_for_file(&self) -> Budget {
        if self.shares_steps { self.budget.clone() } else { self.budget.with_own_steps() }
    }

    pub fn version(&self) -> Version {
        self.repositories.version()
    }

    /// The dialect of `.bzl` files, under the flags that are in force.
    pub fn bzl_dialect(&self) -> Dialect {
        let (usual, settings) = (self.version().bzl_dialect(), self.settings());
        let type_annotations = usual.type_annotations && settings.has_type_syntax;
        Dialect { type_annotations, type_checks: settings.checks_types, ..usual }
    }

    pub fn settings(&self) -> &Settings {
        &self.repositories.setup.settings
    }

    /// Whether a file may be one of those that Bazel lets use its private API. Bazel lists the rule sets that it grew out
    /// of, and the list changes with each release, so only a main repository that is no rule set is refused.
    pub fn may_use_private_api(&self, file: &Label) -> bool {
        let module = &self.repositories.main_manifest().name;
        !file.repository().is_empty() || module.starts_with("rules_") || matches!(&**module, "bazel" | "protobuf")
    }

    /// The names that the files of a repository see.
    pub fn builtins(&self, repository: &str) -> &Builtins {
        if repository.is_empty() { &self.main_builtins } else { &self.external_builtins }
    }

    /// Readies a thread for any of the workspace's code.
    pub fn attach<'t>(self: &Arc<Self>, thread: &'t mut Thread) -> &'t mut Thread {
        thread.set_state(self.clone()).set_state(Flattened::default())
    }

    /// A new thread for any of the workspace's code.
    pub fn thread(self: &Arc<Self>, budget: &Budget) -> Thread {
        let mut thread = Thread::new();
        self.attach(&mut thread).set_budget(budget.clone());
        self.thread_setups.read().unwrap_or_else(PoisonError::into_inner).iter().for_each(|setup| setup(&mut thread));
        thread
    }

    /// Lets [`calling_file`](Self::calling_file) know the code that is compiled under `name`.
    pub fn register(&self, name: &str, file: &Label) {
        self.files.write().unwrap_or_else(PoisonError::into_inner).insert(name.to_owned(), Arc::new(file.clone()));
    }

    /// The file whose code called the running native function. Built-in Starlark code is passed over.
    pub fn calling_file(&self, cx: Context<'_>) -> Result<Arc<Label>> {
        let files = self.files.read().unwrap_or_else(PoisonError::into_inner);
        let file = cx.with_frames(|frames| frames.filter_map(|it| files.get(it.function.source()?.name())).next());
        let running = || RunningFile::of(cx).ok().map(|file| Arc::new(file.label.clone()));
        file.cloned().or_else(running).ok_or_else(|| Error::new("can be called only from a BUILD or .bzl file"))
    }
}

/// The name of a file in errors and profiles: its path from the workspace, or from Bazel's output base.
pub(crate) fn file_name(label: &Label) -> String {
    match label.repository() {
        "" => label.path(),
        repository => format!("external/{repository}/{}", label.path()),
    }
}
