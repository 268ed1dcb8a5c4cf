//! A loader for modules that are files.

use std::collections::HashMap;
use std::convert::Infallible;
use std::ffi::OsString;
use std::hash::{Hash, Hasher};
use std::num::NonZeroUsize;
use std::path::{Component, Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::{fmt, fs, io, thread};

use foldhash::fast::RandomState;

use larkspur_compile::Options;
use larkspur_syntax::{Dialect, Source, is_remote, path_name};

use super::cache::ModuleCache;
use super::read::{Fault, read_file, require_regular};
use super::roots::{OutsideRoots, Roots};
use crate::base::{Budget, Error, ErrorKind, Limits, Result};
use crate::embed::globals::Globals;
use crate::embed::loader::Loader;
use crate::embed::module::Module;
use crate::embed::program::Program;
use crate::embed::thread::Thread;
use crate::runtime::Load;

/// The longest path that a `load` may name, which is the most that Linux takes.
const LONGEST_PATH: usize = 4096;

/// Longer paths are looked up afresh each time, so that a script cannot fill memory with spellings of one path.
const LONGEST_REMEMBERED_PATH: usize = 256;

/// Whether a file's name can be taken as it is written. These systems mostly ignore case, and Windows has short names too.
const NAMES_HAVE_ONE_SPELLING: bool = !cfg!(any(windows, target_vendor = "apple"));

/// Loads files by path, evaluating each once. Clones share their modules, on any number of threads.
///
/// A `load` path is relative to the loading file, and `:x.bzl` means the same as `x.bzl`. Paths that
/// lead to the same file give the same module. Each file runs on a [`Thread`] of its own.
///
/// A `load` reaches only regular files in or below the working directory and the main file's folder, after links
/// are resolved. The main file is the one that the host named. [`with_roots`](Self::with_roots) chooses other folders.
///
/// Each call that takes [`Limits`] is one job, whose files share a [`Budget`] with those limits. If there is a
/// [current](Budget::current) budget, they share that instead, and the limits apply to each file as well.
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
    /// The folders that loads may reach. Unless the host chose them, they are known only once there is a main file.
    roots: Option<Arc<Roots>>,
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
    /// The default roots, by the folder of the main file.
    default_roots: Memo<Roots>,
}

/// A file, which its canonical path identifies.
struct File {
    path: PathBuf,
    canonical: OsString,
    /// If the path ends in a link, the link itself, for the loading file to depend on.
    link: Option<Arc<File>>,
}

impl File {
    fn new(path: &Path, canonical: impl Into<OsString>) -> Self {
        File { path: path.to_owned(), canonical: canonical.into(), link: None }
    }
}

impl FileLoader {
    /// A loader for files in the default dialect that may use `globals`.
    pub fn new(globals: Globals) -> Self {
        Self::per_file(move |_| (Dialect::DEFAULT, globals.clone()))
    }

    /// A loader that asks `language` for each file's dialect and predeclared names.
    pub fn per_file(language: impl Fn(&Path) -> (Dialect, Globals) + Send + Sync + 'static) -> Self {
        FileLoader {
            language: Arc::new(language),
            setup: Arc::new(|_, _| {}),
            shared: Arc::default(),
            file: None,
            roots: None,
        }
    }

    /// Has `setup` prepare the thread for each file, with a print handler or host state for example.
    pub fn with_setup(self, setup: impl Fn(&mut Thread, &Path) + Send + Sync + 'static) -> Self {
        FileLoader { setup: Arc::new(setup), ..self }
    }

    /// Lets `load` reach only what is in or below `folders`, in place of the working directory and the main file's
    /// folder. Links in these paths are resolved now, and a folder that does not exist allows nothing.
    pub fn with_roots(self, folders: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        FileLoader { roots: Some(Arc::new(Roots::new(folders))), ..self }
    }

    /// The module of the file at `path`, which may be anywhere, since the host names it.
    pub fn load_file(&self, path: impl AsRef<Path>, limits: &Limits) -> Result<Module> {
        let path = join(Path::new(""), path.as_ref());
        let explain = |fault: Fault| fault.explain(format_args!("cannot read {}", path_name(&path)));
        let file = self.shared.find(&path).map_err(|cause| explain(cause.into()))?;
        let budget = job_budget(limits);
        budget.enter(|| self.evaluate(&file, &self.roots_for(&path), limits, &budget, explain))
    }

    /// The modules of `paths`, in order, loaded as one job by up to `jobs` OS threads, the calling one included.
    pub fn load_files<P>(&self, paths: &[P], limits: &Limits, jobs: NonZeroUsize) -> Vec<Result<Module>>
    where
        P: AsRef<Path> + Sync,
    {
        // A counter is all the queue that this needs. rayon would add six crates, past the thirty that we allow.
        let (next, budget) = (AtomicUsize::new(0), job_budget(limits));
        let outcomes: Vec<_> = paths.iter().map(|_| OnceLock::new()).collect();
        let work = || {
            let unclaimed = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            for index in unclaimed.take_while(|&index| index < paths.len()) {
                outcomes[index].get_or_init(|| budget.enter(|| self.load_file(&paths[index], limits)));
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
        let roots = self.roots_for(&path);
        let file = self.shared.find(&path).unwrap_or_else(|_| Arc::new(File::new(&path, "")));
        let run = || job_budget(limits).enter(|| run(&mut self.thread_for(&file, &roots, limits)));
        self.shared.modules.evaluate_uncached(&file, limits, run)
    }

    /// Every file that has loaded without error, in the order of the first requests for them.
    pub fn modules(&self) -> Vec<(PathBuf, Module)> {
        self.shared.modules.modules().into_iter().map(|(file, module)| (file.path.clone(), module)).collect()
    }

    /// Forgets a file that has been changed, made or deleted, and the files that load it, directly or not. The next
    /// request reads them again, as it does every file that had failed. Gives the paths of the files that were forgotten
    /// because of this one.
    ///
    /// `path` may be spelled in any way. After a link to a folder has changed, make a new loader.
    pub fn forget(&self, path: impl AsRef<Path>) -> Vec<PathBuf> {
        let (path, modules) = (path.as_ref(), &self.shared.modules);
        self.shared.forget_paths();
        // If the path is a link, either that or its target may have changed.
        let places = [own_place(path), fs::canonicalize(path).ok()].into_iter().flatten();
        let forgotten = places.flat_map(|place| modules.forget(&File::new(path, place)));
        let forgotten = forgotten.map(|file| file.path.clone()).collect();
        modules.forget_errors();
        forgotten
    }

    /// Lets the files that failed be read again, and looks afresh at where each path leads.
    pub fn forget_errors(&self) {
        self.shared.forget_paths();
        self.shared.modules.forget_errors();
    }

    /// The roots for the loads of the file at `path`. A loader that has none yet takes that for a main file.
    fn roots_for(&self, path: &Path) -> Arc<Roots> {
        self.roots.clone().unwrap_or_else(|| {
            let folder = folder_of(path);
            let Ok(roots) =
                self.shared.default_roots.get_or_make(folder, || Ok::<_, Infallible>(Roots::around(folder)));
            roots
        })
    }

    /// The module of a file, which is read, compiled and run unless the cache has it. `budget` is the current one.
    fn evaluate(
        &self,
        file: &Arc<File>,
        roots: &Arc<Roots>,
        limits: &Limits,
        budget: &Budget,
        explain: impl Fn(Fault) -> Error,
    ) -> Result<Module> {
        self.shared.modules.get_or_evaluate(file, limits, || {
            limits.check_interrupted()?;
            let (text, charge) = read_file(Path::new(&file.canonical), budget).map_err(explain)?;
            let source = Arc::new(Source::new(path_name(&file.path), text).with_path(&file.canonical).keeping(charge));
            let (dialect, globals) = (self.language)(&file.path);
            let program = Program::compile_with(&source, &globals, &Options { dialect, ..Options::default() })?;
            self.thread_for(file, roots, limits).run(&program)
        })
    }

    /// A thread for a file. It has no budget of its own, so it is charged to the current one.
    fn thread_for(&self, file: &Arc<File>, roots: &Arc<Roots>, limits: &Limits) -> Thread {
        let mut thread = Thread::new();
        let loader = FileLoader { file: Some(file.clone()), roots: Some(roots.clone()), ..self.clone() };
        thread.set_limits(limits.clone()).set_loader(loader);
        (self.setup)(&mut thread, &file.path);
        thread
    }
}

/// On a thread that the host made, the main file is the name that the program was compiled under.
impl Loader for FileLoader {
    fn load(&self, load: &Load<'_>) -> Result<Module> {
        load.budget.check_interrupted()?;
        let from = self.file.as_ref().map_or(Path::new(load.from), |file| &file.path);
        let module = load.module.strip_prefix(':').unwrap_or(load.module);
        if module.len() > LONGEST_PATH {
            return Err(Error::of_kind(ErrorKind::Load, format!("cannot load a path of {} bytes", module.len())));
        }
        let (path, roots) = (join(folder_of(from), Path::new(module)), self.roots_for(from));
        let is_label = module.starts_with("//") || module.starts_with('@');
        let shown = || if is_label { module.into() } else { path_name(&path) };
        let what = fmt::from_fn(|f| write!(f, "cannot load {} from {}", shown(), load.from));
        let with_advice = |error: Error| match is_label {
            true => error.with_help("here a load names a path, relative to the loading file, and not a label"),
            false => error,
        };
        let explain = |fault: Fault| with_advice(fault.explain(&what));
        let stays_inside = !(is_remote(Path::new(module))
            || module.contains("..") && roots.are_left_and_reentered(folder_of(from), Path::new(module)));
        match stays_inside.then(|| self.shared.find(&path)) {
            Some(Ok(file)) if roots.contain(Path::new(&file.canonical)) => {
                file.link.iter().for_each(|link| self.shared.modules.depend_on(link));
                self.evaluate(&file, &roots, load.limits, load.budget, explain)
            }
            Some(Err(cause)) if roots.would_contain(&path) => Err(explain(cause.into())),
            _ => Err(with_advice(
                Error::of_kind(ErrorKind::Load, format!("{what}: {OutsideRoots}")).with_cause(OutsideRoots),
            )),
        }
    }
}

impl fmt::Debug for FileLoader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FileLoader").field("roots", &self.roots).finish_non_exhaustive()
    }
}

/// The budget for a job that the host starts with `limits`.
fn job_budget(limits: &Limits) -> Budget {
    Budget::current().unwrap_or_else(|| Budget::new(limits.clone()))
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new(""))
}

/// Joins without `.` components. A `..` stays, since what precedes it may be a link.
fn join(directory: &Path, path: &Path) -> PathBuf {
    let mut joined = PathBuf::with_capacity(directory.as_os_str().len() + path.as_os_str().len() + 1);
    joined.push(directory);
    joined.extend(path.components().filter(|&component| component != Component::CurDir));
    joined
}

/// The canonical path of `path`, without following a link that it ends in. It need not exist, nor need its folder.
fn own_place(path: &Path) -> Option<PathBuf> {
    let (name, folder) = (path.file_name()?, Path::new(".").join(folder_of(path)));
    Some(fs::canonicalize(&folder).ok().or_else(|| own_place(&folder))?.join(name))
}

impl Shared {
    fn forget_paths(&self) {
        self.files.clear();
        self.directories.clear();
    }

    fn find(&self, path: &Path) -> io::Result<Arc<File>> {
        self.files.get_or_make(path, || {
            let link = fs::symlink_metadata(path)?;
            let metadata = if link.is_symlink() { &fs::metadata(path)? } else { &link };
            require_regular(metadata)?;
            let canonical = match path.parent().zip(path.file_name()) {
                Some((directory, name)) if !link.is_symlink() && NAMES_HAVE_ONE_SPELLING => {
                    let canonicalize = || fs::canonicalize(Path::new(".").join(directory));
                    join(&self.directories.get_or_make(directory, canonicalize)?, Path::new(name))
                }
                _ => fs::canonicalize(path)?,
            };
            let link = link.is_symlink().then(|| own_place(path)).flatten();
            Ok(File { link: link.map(|place| Arc::new(File::new(path, place))), ..File::new(path, canonical) })
        })
    }
}

/// What has been found out about paths, by their spelling.
struct Memo<T>(Mutex<HashMap<OsString, Arc<T>, RandomState>>);

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Memo(Mutex::default())
    }
}

impl<T> Memo<T> {
    fn lock(&self) -> MutexGuard<'_, HashMap<OsString, Arc<T>, RandomState>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn clear(&self) {
        self.lock().clear();
    }

    fn get_or_make<E>(&self, path: &Path, make: impl FnOnce() -> Result<T, E>) -> Result<Arc<T>, E> {
        if let Some(known) = self.lock().get(path.as_os_str()) {
            return Ok(known.clone());
        }
        let made = Arc::new(make()?);
        if path.as_os_str().len() > LONGEST_REMEMBERED_PATH {
            return Ok(made);
        }
        Ok(self.lock().entry(path.into()).or_insert(made).clone())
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
        path_name(&self.path).fmt(f)
    }
}
