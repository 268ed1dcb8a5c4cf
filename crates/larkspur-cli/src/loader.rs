//! The threads of `run` and `repl`, whose `load` statements name files relative to the loading one.

use std::path::{Path, PathBuf};

use clap::builder::{PathBufValueParser, TypedValueParser};
use larkspur::{Budget, Dialect, FileLoader, Limits, Thread};
use larkspur_bazel::Reach;

use crate::labels::Labels;
use crate::memory::Memory;
use crate::predeclared;
use crate::printer;
use crate::workspace_args::RepositoryArgs;

/// The options that say where `load` may reach.
#[derive(clap::Args)]
pub struct LoadArgs {
    #[command(flatten)]
    roots: RootArgs,
    #[command(flatten)]
    repositories: RepositoryArgs,
}

/// The option that names the folders that `load` may reach.
#[derive(clap::Args)]
pub struct RootArgs {
    /// A folder that `load` may reach; repeatable [default: the working directory and the main file's folder]
    #[arg(long = "root", value_name = "DIR", value_parser = PathBufValueParser::new().try_map(existing_folder))]
    roots: Vec<PathBuf>,
}

impl LoadArgs {
    /// The workspace around the code in `file`, or in the working directory if it has none.
    pub fn labels(&self, file: Option<&Path>, dialect: Dialect, budget: &Budget) -> Option<Labels> {
        Labels::open(file, dialect, &self.repositories, self.roots.reach(), budget)
    }

    /// A loader whose files print to standard output.
    pub fn file_loader(&self, dialect: Dialect) -> FileLoader {
        self.roots.file_loader(dialect).with_setup(|thread, _| printer::attach(thread))
    }
}

impl RootArgs {
    /// What a workspace may read.
    pub fn reach(&self) -> Reach {
        if self.roots.is_empty() { Reach::Workspace } else { Reach::Folders(self.roots.clone()) }
    }

    /// A loader for files in `dialect`.
    pub fn file_loader(&self, dialect: Dialect) -> FileLoader {
        let loader = FileLoader::per_file(move |_| (dialect, predeclared::globals(dialect)));
        if self.roots.is_empty() { loader } else { loader.with_roots(&self.roots) }
    }
}

fn existing_folder(path: PathBuf) -> Result<PathBuf, &'static str> {
    if path.is_dir() { Ok(path) } else { Err("there is no such folder") }
}

/// Makes `loader` tell `memory` of an error in any of its files.
pub fn watched(loader: FileLoader, memory: Memory) -> FileLoader {
    loader.clone().with_setup(move |thread, _| {
        printer::attach(thread);
        memory.watch(thread, &loader);
    })
}

/// A thread for code that is not in a file.
pub fn thread(loader: &FileLoader, limits: Limits) -> Thread {
    let mut thread = Thread::new();
    printer::attach(thread.set_limits(limits).set_loader(loader.clone()));
    thread
}
