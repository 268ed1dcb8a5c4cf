//! A loader for modules that are files. Nothing else in this crate touches the file system.

use std::collections::HashMap;
use std::ffi::OsString;
use std::hash::{Hash, Hasher};
use std::io::{self, Read};
use std::num::NonZeroUsize;
use std::path::{Component, Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::{fmt, fs, thread};

use foldhash::fast::RandomState;

use larkspur_syntax::Dialect;

use crate::base::{Error, ErrorKind, Limits, Result};
use crate::embed::{Globals, Load, Loader, Module, ModuleCache, Program, Thread};

/// Loads files by path, evaluating each once. Clones share their modules, on any number of threads.
///
/// A `load` path is relative to the loading file, and `:x.bzl` means the same as `x.bzl`. Paths that
/// lead to the same file give the same module. Each file runs on a [`Thread`] of its own, under the
/// limits of the one that first asked for it. A script can load any file that the process may read:
/// to confine it, write a [`Loader`] around a [`ModuleCache`].
///
/// ```no_run
/// use larkspur::{FileLoader, Globals, Limits};
///
/// let module = FileLoader::new(Globals::standard()).load_file("config.star", &Limits::default())?;
/// let port: u16 = module.get_as("port")?;
/// # Ok::<(), larkspur::Error>(())
/// ```
#[derive(Clone)]
pub struct FileLoader {
    language: Arc<Language>,
    setup: Arc<Setup>,
    shared: Arc<Shared>,
    /// The file whose `load` statements this serves, if known: its name may have lost bytes as text.
    file: Option<Arc<File>>,
}

type Language = dyn Fn(&Path) -> (Dialect, Globals) + Send + Sync;
type Setup = dyn Fn(&mut Thread, &Path) + Send + Sync;

#[derive(Default)]
struct Shared {
    modules: ModuleCache<Arc<File>>,
    /// By path as spelled, so that loading a file again takes no system call.
    files: Memo<File>,
    /// Canonical paths of directories, so that a file's takes one system call.
    directories: Memo<PathBuf>,
}

/// A file, which its canonical path identifies.
struct File {
    path: PathBuf,
    canonical: OsString,
    len: u64,
}

impl FileLoader {
    /// A loader for files in the default dialect that may use `globals`.
    pub fn new(globals: Globals) -> Self {
        Self::per_file(move |_| (Dialect::DEFAULT, globals.clone()))
    }

    /// A loader that asks `language` for each file's dialect and predeclared names.
    pub fn per_file(language: impl Fn(&Path) -> (Dialect, Globals) + Send + Sync + 'static) -> Self {
        FileLoader { language: Arc::new(language), setup: Arc::new(|_, _| {}), shared: Arc::default(), file: None }
    }

    /// Has `setup` prepare the thread for each file, with a print handler or host state for example.
    pub fn with_setup(self, setup: impl Fn(&mut Thread, &Path) + Send + Sync + 'static) -> Self {
        FileLoader { setup: Arc::new(setup), ..self }
    }

    /// The module of the file at `path`.
    pub fn load_file(&self, path: impl AsRef<Path>, limits: &Limits) -> Result<Module> {
        let path = join(Path::new(""), path.as_ref());
        self.load_path(&path, limits, |cause| unreadable(format!("cannot read {}", path.display()), cause))
    }

    /// The modules of `paths`, in order, loaded by up to `jobs` OS threads, the calling one included.
    pub fn load_files<P>(&self, paths: &[P], limits: &Limits, jobs: NonZeroUsize) -> Vec<Result<Module>>
    where
        P: AsRef<Path> + Sync,
    {
        let outcomes: Vec<_> = paths.iter().map(|_| OnceLock::new()).collect();
        let next = AtomicUsize::new(0);
        let work = || {
            let unclaimed = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            for index in unclaimed.take_while(|&index| index < paths.len()) {
                outcomes[index].get_or_init(|| self.load_file(&paths[index], limits));
            }
        };
        thread::scope(|scope| {
            for _ in 1..jobs.get().min(paths.len()) {
                // If the system refuses a thread, the others do its share.
                _ = thread::Builder::new().spawn_scoped(scope, work);
            }
            work();
        });
        outcomes.into_iter().filter_map(OnceLock::into_inner).collect()
    }

    /// Gives `run` a thread for a main file that the host compiles and runs itself. Its loads are
    /// relative to `path`, and one that leads back to `path` is a cycle. The file need not exist.
    pub fn with_main_file<R>(
        &self,
        path: impl AsRef<Path>,
        limits: &Limits,
        run: impl FnOnce(&mut Thread) -> Result<R>,
    ) -> Result<R> {
        let path = join(Path::new(""), path.as_ref());
        let file = self.shared.find(&path).unwrap_or_else(|_| Arc::new(File { path, canonical: "".into(), len: 0 }));
        self.shared.modules.evaluate_uncached(&file, limits, || run(&mut self.thread_for(&file, limits)))
    }

    /// Every file that has loaded without error, in the order of the first requests for them.
    pub fn modules(&self) -> Vec<(PathBuf, Module)> {
        self.shared.modules.modules().into_iter().map(|(file, module)| (file.path.clone(), module)).collect()
    }

    /// Lets the files that failed be read again.
    pub fn forget_errors(&self) {
        self.shared.modules.forget_errors();
    }

    fn load_path(&self, path: &Path, limits: &Limits, explain: impl Fn(io::Error) -> Error) -> Result<Module> {
        let file = self.shared.find(path).map_err(&explain)?;
        self.shared.modules.get_or_evaluate(&file, limits, || {
            limits.check_interrupted()?;
            let text = file.read().map_err(&explain)?;
            let (dialect, globals) = (self.language)(&file.path);
            let program = Program::compile_in(dialect, file.path.to_string_lossy(), text, &globals)?;
            self.thread_for(&file, limits).run(&program)
        })
    }

    fn thread_for(&self, file: &Arc<File>, limits: &Limits) -> Thread {
        let mut thread = Thread::new();
        thread.set_limits(limits.clone()).set_loader(FileLoader { file: Some(file.clone()), ..self.clone() });
        (self.setup)(&mut thread, &file.path);
        thread
    }
}

/// On a thread that the host made, paths are relative to the name that the program was compiled under.
impl Loader for FileLoader {
    fn load(&self, load: &Load<'_>) -> Result<Module> {
        let from = self.file.as_ref().map_or(Path::new(load.from), |file| &file.path);
        let module = load.module.strip_prefix(':').unwrap_or(load.module);
        let path = join(from.parent().unwrap_or(Path::new("")), Path::new(module));
        self.load_path(&path, load.limits, |cause| {
            let error = unreadable(format!("cannot load {} from {}", path.display(), load.from), cause);
            match module.starts_with("//") || module.starts_with('@') {
                true => error.with_help("here a load names a path, relative to the loading file, and not a label"),
                false => error,
            }
        })
    }
}

/// Joins without `.` components. A `..` stays, since what precedes it may be a link.
fn join(directory: &Path, path: &Path) -> PathBuf {
    let mut joined = PathBuf::with_capacity(directory.as_os_str().len() + path.as_os_str().len() + 1);
    joined.push(directory);
    joined.extend(path.components().filter(|&component| component != Component::CurDir));
    joined
}

fn unreadable(what: String, cause: io::Error) -> Error {
    Error::of_kind(ErrorKind::Load, format!("{what}: {cause}")).with_cause(cause)
}

impl Shared {
    fn find(&self, path: &Path) -> io::Result<Arc<File>> {
        self.files.get_or_make(path, || {
            let link = fs::symlink_metadata(path)?;
            let metadata = if link.is_symlink() { &fs::metadata(path)? } else { &link };
            // A device or a pipe may never end, and no limit could stop the reading.
            if !metadata.is_file() {
                return Err(io::Error::other(if metadata.is_dir() { "it is a directory" } else { "it is not a file" }));
            }
            let canonical = match path.parent().zip(path.file_name()) {
                Some((directory, name)) if !link.is_symlink() => {
                    let canonicalize = || fs::canonicalize(Path::new(".").join(directory));
                    join(&self.directories.get_or_make(directory, canonicalize)?, Path::new(name))
                }
                _ => fs::canonicalize(path)?,
            };
            Ok(File { path: path.to_owned(), canonical: canonical.into(), len: metadata.len() })
        })
    }
}

struct Memo<T>(Mutex<HashMap<OsString, Arc<T>, RandomState>>);

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Memo(Mutex::default())
    }
}

impl<T> Memo<T> {
    fn get_or_make(&self, path: &Path, make: impl FnOnce() -> io::Result<T>) -> io::Result<Arc<T>> {
        let lock = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = lock().get(path.as_os_str()) {
            return Ok(known.clone());
        }
        let made = Arc::new(make()?);
        Ok(lock().entry(path.into()).or_insert(made).clone())
    }
}

impl File {
    fn read(&self) -> io::Result<Vec<u8>> {
        let (mut file, mut text, expected) = (fs::File::open(&self.path)?, Vec::new(), self.len as usize);
        text.try_reserve_exact(expected + 1)?;
        text.resize(expected + 1, 0);
        // With a byte to spare, one read of the expected size also shows that the file ends there.
        let len = file.read(&mut text)?;
        text.truncate(len);
        if len != expected {
            file.read_to_end(&mut text)?;
        }
        Ok(text)
    }
}

impl PartialEq for File {
    fn eq(&self, other: &Self) -> bool {
        self.canonical == other.canonical
    }
}

impl Eq for File {}

impl Hash for File {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.canonical.hash(state);
    }
}

impl fmt::Display for File {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.display().fmt(f)
    }
}
