//! Opens a workspace, finds its packages, and loads each once, in parallel or on demand.

use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex, OnceLock, PoisonError};

use foldhash::fast::RandomState;
use larkspur::hooks::Activity;
use larkspur::{Budget, Error, ErrorKind, Limits, Module, Result, Thread};
use rayon_core::{Scope, ThreadPool, ThreadPoolBuilder};

use super::driver::Driver;
use super::loaded::Loaded;
use super::locate::package_folder;
use crate::model::label::join;
use crate::model::{Label, LabelRef, Package};
use crate::repo::folder::Folder;
use crate::repo::repositories::Repositories;
use crate::repo::{Options, Setup};
use crate::starlark::environment::Environment;

/// A file of this name hides the links to folders beside it from the search for packages.
const NO_LINKS: &str = "DONT_FOLLOW_SYMLINKS_WHEN_TRAVERSING_THIS_DIRECTORY_VIA_A_RECURSIVE_TARGET_PATTERN";

/// A workspace whose settings have been read. Any thread may ask it for packages, and each is loaded once.
///
/// A package that fails holds its errors. A deadline, a cancellation or the memory limit is about the whole job, so
/// every request from then on fails with that error.
pub struct Workspace {
    pub(super) driver: Arc<Driver>,
    jobs: usize,
    pool: OnceLock<Result<ThreadPool>>,
    /// By the label of the BUILD file.
    packages: Mutex<HashMap<Label, Arc<Slot>, RandomState>>,
    /// The error that ended the job.
    stop: OnceLock<Error>,
    found: AtomicUsize,
    done: AtomicUsize,
}

/// The place where a package is kept once it has been loaded.
type Slot = OnceLock<Result<Arc<Package>>>;

/// One search for the packages below a folder.
struct Search<'w> {
    workspace: &'w Workspace,
    repository: &'w str,
    packages: Mutex<Vec<Arc<Package>>>,
}

impl Workspace {
    /// Opens the workspace that `path` is in.
    pub fn open(path: &Path, options: &Options) -> Result<Self> {
        let budget = options.budget.clone().unwrap_or_else(|| Budget::new(options.limits.clone()));
        let (setup, files) = Setup::find(path, options, budget.clone())?;
        let repositories = budget.enter(|| Repositories::new(setup, files))?;
        // Making the predeclared names is a small, fixed cost that no file should pay.
        let driver = Budget::new(Limits::default()).enter(|| Driver::new(repositories, options))?;
        let jobs = options.jobs.or_else(|| std::thread::available_parallelism().ok()).map_or(1, usize::from);
        let (pool, packages, stop, found, done) = Default::default();
        Ok(Self { driver, jobs, pool, packages, stop, found, done })
    }

    pub(crate) fn repositories(&self) -> &Repositories {
        &self.driver.environment.repositories
    }

    pub(crate) fn environment(&self) -> &Arc<Environment> {
        &self.driver.environment
    }

    /// How Bazel would be set up in it.
    pub fn setup(&self) -> &Setup {
        &self.repositories().setup
    }

    /// What it may use and has spent.
    pub fn budget(&self) -> &Budget {
        &self.driver.environment.budget
    }

    /// Sets what is done to each Starlark thread before a file runs on it, such as setting its print handler. It runs
    /// after any that was set before.
    pub fn set_thread_setup(&self, setup: impl Fn(&mut Thread) + Send + Sync + 'static) {
        self.driver.environment.thread_setups.write().unwrap_or_else(PoisonError::into_inner).push(Box::new(setup));
    }

    /// The threads that it loads packages on, of which there are [`Options::jobs`].
    pub fn pool(&self) -> Result<&ThreadPool> {
        let build = || ThreadPoolBuilder::new().num_threads(self.jobs).build().map_err(Error::host);
        self.pool.get_or_init(build).as_ref().map_err(Error::clone)
    }

    /// Runs every BUILD file of the main repository.
    pub fn load(&self) -> Result<Loaded> {
        Ok(Loaded { packages: self.packages_below("", "")?, driver: self.driver.clone() })
    }

    /// The packages at and below a folder of the repository with this canonical name, sorted by name. A folder that
    /// cannot be searched, such as a circular link, comes as a package that has only that error.
    pub fn packages_below(&self, repository: &str, folder: &str) -> Result<Vec<Arc<Package>>> {
        let search = Search { workspace: self, repository, packages: Mutex::default() };
        if let Some(folder) = self.repositories().root(repository)?.descend(folder)? {
            self.pool()?.scope(|scope| search.visit(folder, scope));
        }
        self.check_running()?;
        let mut packages = search.packages.into_inner().unwrap_or_else(PoisonError::into_inner);
        packages.sort_unstable_by(|a, b| a.name().cmp(b.name()));
        Ok(packages)
    }

    /// One package of the repository with this canonical name, unless its folder has no BUILD file. If it has not been
    /// loaded, that is done on the calling thread. It is an error if the repository is missing.
    pub fn package(&self, repository: &str, name: &str) -> Result<Option<Arc<Package>>> {
        let Some(folder) = package_folder(self.repositories().root(repository)?, name)? else { return Ok(None) };
        let build_file = folder.build_file()?.map(|file| Label::new(repository, name, file));
        build_file
            .map(|build_file| self.slot(&build_file).get_or_init(|| self.run(build_file, folder)).clone())
            .transpose()
    }

    /// The label of a package's BUILD file, if there is such a package. It is not loaded.
    pub fn build_file(&self, repository: &str, package: &str) -> Result<Option<Label>> {
        let folder = self.repositories().root(repository)?.descend(package)?;
        Ok(folder.map(Folder::build_file).transpose()?.flatten().map(|name| Label::new(repository, package, name)))
    }

    /// The label of a slash-separated path in a repository: its name in the innermost package above it, if there is
    /// one. The file need not exist.
    pub fn label_of_path(&self, repository: &str, path: &str) -> Result<Option<Label>> {
        let root = self.repositories().root(repository)?;
        let inner = root.package_on(path.rsplit_once('/').map_or("", |(folders, _)| folders))?;
        let package = inner.or(root.build_file()?.map(|_| root)).map(|folder| &*folder.relative);
        Ok(package.map(|package| Label::new(repository, package, path[package.len()..].trim_start_matches('/'))))
    }

    /// The path of the folder that a slash-separated path names, with any misspelt part put right.
    pub(crate) fn nearest_folder(&self, repository: &str, path: &str) -> Option<String> {
        let mut folder = self.repositories().root(repository).ok()?;
        for name in path.split_terminator('/') {
            let names = folder.listing().ok()?.entries.iter().filter(|it| it.folder.is_some()).map(|it| &*it.name);
            let near = || folder.descend(larkspur_syntax::did_you_mean(name, names)?).ok()?;
            folder = folder.descend(name).ok()?.or_else(near)?;
        }
        Some(folder.relative.to_string())
    }

    /// The folder at a slash-separated path in a repository, unless there is none or it is ignored.
    pub(crate) fn folder(&self, repository: &str, path: &str) -> Result<Option<&Folder>> {
        self.repositories().root(repository)?.descend(path)
    }

    /// Where the file with this label is, or would be.
    pub fn path_of(&self, label: LabelRef<'_>) -> Result<PathBuf> {
        Ok(self.repositories().root(label.repository)?.path.join(join(label.package, label.name)))
    }

    /// The canonical name of what the main repository calls `@apparent`. That repository may be missing.
    pub fn canonical_repository(&self, apparent: &str) -> String {
        self.repositories().canonical("", apparent)
    }

    /// A label as the workspace's own files would write it.
    pub fn display(&self, label: LabelRef<'_>) -> String {
        self.repositories().display(label)
    }

    /// The packages that have been loaded so far, sorted by repository and name.
    pub fn loaded(&self) -> Loaded {
        let slots = self.packages.lock().unwrap_or_else(PoisonError::into_inner);
        let mut packages: Vec<_> = slots.values().filter_map(|slot| slot.get()?.clone().ok()).collect();
        packages.sort_unstable_by(|a, b| a.build_file().cmp(b.build_file()));
        Loaded { packages, driver: self.driver.clone() }
    }

    /// The `.bzl` files that have been loaded so far, sorted by the names that their frames have.
    pub fn modules(&self) -> Vec<(String, Module)> {
        let mut modules: Vec<_> =
            self.driver.modules.modules().into_iter().map(|(name, it)| (name, it.module)).collect();
        modules.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        modules
    }

    /// The canonical name and the folder of each repository. The main one's name is empty.
    pub fn repository_folders(&self) -> impl Iterator<Item = (&str, &Path)> {
        self.repositories().folders()
    }

    /// Where the files that errors and profiles name are: for each repository, how those names start, and its folder.
    pub fn source_folders(&self) -> Vec<(String, PathBuf)> {
        let prefix = |name: &str| if name.is_empty() { String::new() } else { format!("external/{name}/") };
        self.repository_folders().map(|(name, path)| (prefix(name), path.to_owned())).collect()
    }

    /// How many packages have been loaded, and how many have been found to be needed.
    pub fn progress(&self) -> (usize, usize) {
        (self.done.load(Relaxed), self.found.load(Relaxed))
    }

    fn slot(&self, build_file: &Label) -> Arc<Slot> {
        let mut slots = self.packages.lock().unwrap_or_else(PoisonError::into_inner);
        if !slots.contains_key(build_file) {
            self.found.fetch_add(1, Relaxed);
            slots.insert(build_file.clone(), Arc::default());
        }
        slots[build_file].clone()
    }

    fn run(&self, build_file: Label, folder: &Folder) -> Result<Arc<Package>> {
        self.check_running()?;
        let package = self.driver.package(build_file, folder);
        self.done.fetch_add(1, Relaxed);
        // The error of a package that was running at the time can say where it was.
        match package.as_ref().map_or_else(Some, |package| package.errors().last()) {
            Some(error) if self.ends_job(error) => Err(self.stop.get_or_init(|| error.clone()).clone()),
            _ => package.map(Arc::new),
        }
    }

    fn ends_job(&self, error: &Error) -> bool {
        let is_out_of_memory = error.kind() == ErrorKind::MemoryLimit && self.budget().limits().max_memory.is_some();
        is_out_of_memory || matches!(error.kind(), ErrorKind::Cancelled | ErrorKind::Deadline)
    }

    fn check_running(&self) -> Result<()> {
        self.stop.get().map_or_else(|| self.budget().check_interrupted(), |error| Err(error.clone()))
    }
}

impl<'w> Search<'w> {
    fn keep(&self, package: Arc<Package>) {
        self.packages.lock().unwrap_or_else(PoisonError::into_inner).push(package);
    }

    fn fail(&self, folder: &str, error: Error) {
        if self.workspace.ends_job(&error) {
            self.workspace.stop.get_or_init(|| error);
        } else {
            let package = Package::empty(Label::new(self.repository, folder, "BUILD"));
            self.keep(Arc::new(Package { errors: vec![error], ..package }));
        }
    }

    /// Loads the package in `folder`, if there is one, and has the pool visit the folders in it.
    fn visit<'s>(&'s self, folder: &'s Folder, scope: &Scope<'s>) {
        if self.workspace.check_running().is_ok() {
            self.try_visit(folder, scope).unwrap_or_else(|error| self.fail(&folder.relative, error));
        }
    }

    fn try_visit<'s>(&'s self, folder: &'s Folder, scope: &Scope<'s>) -> Result<()> {
        static FINDING: LazyLock<Activity> = LazyLock::new(|| Activity::new("<find packages>"));
        let listing = FINDING.run(|| folder.listing())?;
        // The pool takes the newest task first, so the search runs ahead of the loading and `found` is soon right.
        if let Some(name) = folder.build_file()? {
            let build_file = Label::new(self.repository, &folder.relative, name);
            let slot = self.workspace.slot(&build_file);
            scope.spawn(move |_| match slot.get_or_init(|| self.workspace.run(build_file, folder)) {
                Ok(package) => self.keep(package.clone()),
                Err(error) => self.fail(&folder.relative, error.clone()),
            });
        }
        let skips_links = listing.position(NO_LINKS).is_some();
        for entry in listing.branches.iter().map(|&position| &listing.entries[position as usize]) {
            match entry.folder.as_deref() {
                _ if skips_links && folder.path.join(&*entry.name).is_symlink() => {}
                // Bazel keeps the name `//external` for itself.
                Some(below) if &*below.relative == "external" && self.repository.is_empty() => {}
                Some(below) if !entry.is_circular => scope.spawn(move |scope| self.visit(below, scope)),
                _ => self.fail(&join(&folder.relative, &entry.name), folder.circular_link(entry)),
            }
        }
        Ok(())
    }
}

impl fmt::Debug for Workspace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Workspace").field("setup", self.setup()).finish_non_exhaustive()
    }
}
