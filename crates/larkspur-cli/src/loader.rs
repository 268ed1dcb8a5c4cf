//! The threads of `run` and `repl`, whose `load` statements name files relative to the loading one.

use std::path::PathBuf;

use clap::builder::{PathBufValueParser, TypedValueParser};
use larkspur::{Dialect, Error, FileLoader, Limits, Thread};

use crate::memory::Memory;
use crate::predeclared;
use crate::printer;

/// The option that says where `load` may reach.
#[derive(clap::Args)]
pub struct LoadArgs {
    /// A folder that `load` may reach; repeatable [default: the working directory and the main file's folder]
    #[arg(long = "root", value_name = "DIR", value_parser = PathBufValueParser::new().try_map(existing_folder))]
    roots: Vec<PathBuf>,
}

impl LoadArgs {
    /// A loader whose files print to standard output.
    pub fn file_loader(&self, dialect: Dialect) -> FileLoader {
        let loader = FileLoader::per_file(move |_| (dialect, predeclared::globals()));
        let loader = if self.roots.is_empty() { loader } else { loader.with_roots(&self.roots) };
        loader.with_setup(|thread, _| print_to_stdout(thread))
    }
}

fn existing_folder(path: PathBuf) -> Result<PathBuf, &'static str> {
    if path.is_dir() { Ok(path) } else { Err("there is no such folder") }
}

/// Makes `loader` tell `memory` of an error in any of its files.
pub fn watched(loader: FileLoader, memory: Memory) -> FileLoader {
    loader.clone().with_setup(move |thread, _| {
        print_to_stdout(thread);
        memory.watch(thread, &loader);
    })
}

/// A thread for code that is not in a file.
pub fn thread(loader: &FileLoader, limits: Limits) -> Thread {
    let mut thread = Thread::new();
    print_to_stdout(thread.set_limits(limits).set_loader(loader.clone()));
    thread
}

fn print_to_stdout(thread: &mut Thread) {
    thread.set_print_handler(|_, line| {
        printer::print(line).map_err(|error| {
            error.downcast().unwrap_or_else(|error| Error::host(error).context("cannot write the output"))
        })
    });
}
