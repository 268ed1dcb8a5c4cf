//! The state that built-ins read, which all of a workspace's threads share.

use std::collections::HashMap;
use std::sync::{Arc, PoisonError, RwLock};

use foldhash::fast::RandomState;
use larkspur::{Context, Error, Globals, Limits, Result, Thread};

use crate::model::record::RecordReader;
use crate::model::value::Kind;
use crate::model::{AttributeValue, Label, Target, schema};
use crate::repo::repositories::Repositories;

/// A workspace, as its built-ins see it.
pub(crate) struct Environment {
    pub repositories: Repositories,
    pub semantics: Semantics,
    pub limits: Limits,
    pub builtins: Builtins,
    /// The label of each file that has been compiled, by the name that its frames have.
    files: RwLock<HashMap<String, Arc<Label>, RandomState>>,
}

/// The behaviour that differs between workspaces.
#[derive(Clone, Copy)]
pub(crate) struct Semantics {
    pub bzlmod: bool,
    pub allow_empty_glob: bool,
}

/// The predeclared names for each kind of file.
pub(crate) struct Builtins {
    pub build: Globals,
    pub bzl: Globals,
}

impl Environment {
    pub fn new(repositories: Repositories, semantics: Semantics, builtins: Builtins, limits: Limits) -> Self {
        Self { repositories, semantics, limits, builtins, files: RwLock::default() }
    }

    /// The environment that a native function is running in.
    pub fn of(cx: Context<'_>) -> Result<&Arc<Self>> {
        cx.state()
    }

    /// A thread for any of the workspace's code.
    pub fn thread(self: &Arc<Self>) -> Thread {
        let mut thread = Thread::new();
        thread.set_limits(self.limits.clone()).set_state(self.clone());
        thread
    }

    /// Gives the name to compile a file under, from which [`calling_file`](Self::calling_file) will know it.
    pub fn register(&self, file: &Label) -> String {
        let name = file_name(file);
        self.files.write().unwrap_or_else(PoisonError::into_inner).insert(name.clone(), Arc::new(file.clone()));
        name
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
pub(crate) fn file_name(label: &Label) -> String {
    match label.repository() {
        "" => label.path(),
        repository => format!("external/{repository}/{}", label.path()),
    }
}
