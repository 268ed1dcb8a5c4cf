//! The threads of `run` and `repl`, whose `load` statements name files relative to the loading one.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;
use std::{fs, io};

use larkspur::{Dialect, Error, ErrorKind, Globals, Limits, Load, Loader, Module, Program, Result, Thread};

use crate::printer;

/// Loads files for one file, or for code that has none. Each is evaluated once.
#[derive(Clone)]
pub struct FileLoader {
    dialect: Dialect,
    /// By canonical path.
    modules: Rc<RefCell<HashMap<PathBuf, Module>>>,
    /// The files that are being evaluated, outermost first. The last is the one that loads.
    chain: Vec<Rc<OpenFile>>,
}

struct OpenFile {
    path: PathBuf,
    /// The main file's is looked up only if it loads another.
    canonical: OnceCell<Option<PathBuf>>,
}

impl FileLoader {
    pub fn new(dialect: Dialect, file: Option<&Path>) -> Self {
        let main = file.map(|path| Rc::new(OpenFile { path: path.to_owned(), canonical: OnceCell::new() }));
        FileLoader { dialect, modules: Rc::default(), chain: main.into_iter().collect() }
    }

    /// A thread that loads with this, and prints to standard output.
    pub fn into_thread(self, limits: Limits) -> Thread {
        let mut thread = Thread::new();
        thread.set_limits(limits).set_loader(self).set_print_handler(|_, line| {
            printer::print(line).map_err(|error| Error::host(error).context("cannot write the output"))
        });
        thread
    }

    fn resolve(&self, module: &str) -> PathBuf {
        let directory = self.chain.last().and_then(|file| file.path.parent()).unwrap_or(Path::new(""));
        let path = directory.join(module.strip_prefix(':').unwrap_or(module));
        path.components().filter(|&component| component != Component::CurDir).collect()
    }

    fn refuse_cycle(&self, path: &Path, canonical: &Path) -> Result<()> {
        let same = |file: &Rc<OpenFile>| {
            file.canonical.get_or_init(|| fs::canonicalize(&file.path).ok()).as_deref() == Some(canonical)
        };
        let Some(start) = self.chain.iter().position(same) else { return Ok(()) };
        let files = self.chain[start..].iter().map(|file| &*file.path).chain([path]).map(|file| file.to_string_lossy());
        Err(Error::of_kind(ErrorKind::Load, format!("load cycle: {}", files.collect::<Vec<_>>().join(" -> "))))
    }
}

impl Loader for FileLoader {
    fn load(&self, load: &Load<'_>) -> Result<Module> {
        let path = self.resolve(load.module);
        let unreadable = |error| unreadable(load.module, &path, &error);
        let canonical = fs::canonicalize(&path).map_err(unreadable)?;
        if let Some(module) = self.modules.borrow().get(&canonical) {
            return Ok(module.clone());
        }
        self.refuse_cycle(&path, &canonical)?;
        let text = fs::read(&path).map_err(unreadable)?;
        let program = Program::compile_in(self.dialect, path.to_string_lossy(), text, &Globals::extended())?;
        let mut loader = self.clone();
        loader.chain.push(Rc::new(OpenFile { path, canonical: Some(canonical.clone()).into() }));
        let module = loader.into_thread(load.limits.clone()).run(&program)?;
        self.modules.borrow_mut().insert(canonical, module.clone());
        Ok(module)
    }
}

fn unreadable(module: &str, path: &Path, cause: &io::Error) -> Error {
    let error = Error::of_kind(ErrorKind::Load, format!("cannot load {}: {cause}", path.display()));
    match module.starts_with("//") || module.starts_with('@') {
        true => error
            .with_help("here a load names a path, relative to the loading file; `larkspur query` reads Bazel's labels"),
        false => error,
    }
}
