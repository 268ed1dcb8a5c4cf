//! The threads of `run` and `repl`, whose `load` statements name files relative to the loading one.

use larkspur::{Dialect, Error, FileLoader, Globals, Limits, Thread};

use crate::memory::Memory;
use crate::printer;

/// A loader whose files print to standard output.
pub fn file_loader(dialect: Dialect) -> FileLoader {
    FileLoader::per_file(move |_| (dialect, Globals::extended())).with_setup(|thread, _| print_to_stdout(thread))
}

/// The same loader, whose files' errors `memory` describes.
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
