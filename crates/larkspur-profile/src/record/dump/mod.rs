//! Heap dumps in HPROF 1.0.2, which tools for Java open.
//!
//! Readers want every name and class before the first object, so a dump walks the graph twice: once
//! to learn its [`classes`], and once to write its [`objects`]. [`layout`] decides how a value looks
//! as a Java object, and [`crate::format::hprof`] knows the bytes. Nothing is kept for each object.

mod classes;
mod layout;
mod objects;

use std::io::{self, Write};

use larkspur::hooks::HeapGraph;
use larkspur::{Error, Module, NativeFunction, Value, native};

use self::classes::Classes;
use self::objects::Objects;
use crate::format::hprof::Records;
use crate::format::{Format, OutputFile};
use crate::record::untracked::untracked;

/// Writes every value that `graph` leads to as an HPROF heap dump.
///
/// It takes time in proportion to the size of the dump, and buffers about 1 MiB of it.
///
/// ```
/// use larkspur::hooks::HeapGraph;
/// use larkspur::{Globals, Program, Thread};
///
/// let module = Thread::new().run(&Program::compile("a.star", "x = ['a', 1.5]", &Globals::standard())?)?;
/// let mut dump = Vec::new();
/// larkspur_profile::write_heap_dump(HeapGraph::new().add_module("a.star", &module), &mut dump)?;
/// assert!(dump.starts_with(b"JAVA PROFILE 1.0.2"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn write_heap_dump(graph: &HeapGraph<'_>, mut out: impl Write) -> io::Result<()> {
    untracked(|| {
        let classes = Classes::of(graph);
        let mut records = Records::start(&mut out);
        classes.write(&mut records)?;
        Objects::new(&classes, &mut records).write(graph)?;
        records.finish()
    })
}

/// The built-in `heap_dump(path)`, which dumps the calling thread as it is, along with the named modules
/// that `modules` then returns. It lets a script create a file, or replace an older dump, wherever the process can.
pub fn heap_dump_function(modules: impl Fn() -> Vec<(String, Module)> + Send + Sync + 'static) -> NativeFunction {
    native!(fn heap_dump(cx, path: &str) {
        let modules = untracked(&modules);
        let written = untracked(|| {
            let mut graph = HeapGraph::new();
            modules.iter().fold(&mut graph, |graph, (name, module)| graph.add_module(name, module));
            let file = OutputFile::for_format(path, Format::Hprof)?;
            graph.with_threads(cx, |graph| file.write(|out| write_heap_dump(graph, out)))
        });
        written.map(|()| Value::NONE).map_err(|error| Error::host(error).context(format_args!("cannot write {path}")))
    })
}
