//! Opens a workspace, finds its packages, and loads them in parallel.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::{fmt, fs};

use larkspur::hooks::Activity;
use larkspur::{Error, Limits, Module, Result};
use rayon_core::{Scope, ThreadPoolBuilder};

use super::driver::Driver;
use crate::model::{AttributeValue, Label, Package, Target, Version};
use crate::repo::bazelrc::Bazelrc;
use crate::repo::files::text_file;
use crate::repo::folder::{Exclusions, Folder};
use crate::repo::manifest::Manifest;
use crate::repo::output_base::find_external;
use crate::repo::repositories::Repositories;
use crate::starlark::environment::{Builtins, Environment, Semantics};

/// A file of this name hides the links to folders beside it from the search for packages.
const NO_LINKS: &str = "DONT_FOLLOW_SYMLINKS_WHEN_TRAVERSING_THIS_DIRECTORY_VIA_A_RECURSIVE_TARGET_PATTERN";

/// How to load a workspace.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Folders in which each folder is a repository. If there are none, the `external` folder that Bazel left for
    /// the workspace is used.
    pub repository_folders: Vec<PathBuf>,
    /// Single repositories, by name. They win over those in folders.
    pub repositories: Vec<(String, PathBuf)>,
    /// The version to behave as. By default it comes from `.bazelversion`, or is the newest.
    pub version: Option<Version>,
    /// How many threads to use. By default there is one for each core.
    pub jobs: Option<std::num::NonZeroUsize>,
    /// The limits on each file's evaluation.
    pub limits: Limits,
}

/// A workspace whose settings have been read.
pub struct Workspace {
    driver: Arc<Driver>,
    jobs: usize,
    found: AtomicUsize,
    done: AtomicUsize,
}

impl Workspace {
    /// Opens the workspace that `path` is in.
    pub fn open(path: &Path, options: &Options) -> Result<Self> {
        let root = find_root(path)?;
        let bazelrc = Bazelrc::of_workspace(&root);
        let version = options
            .version
            .or_else(|| text_file(&root.join(".bazelversion")).lines().find_map(Version::nearest))
            .unwrap_or_default();

        let mut manifest = Manifest::default();
        manifest.read(&root, "MODULE.bazel", &options.limits)?;
        manifest.read(&root, "REPO.bazel", &options.limits)?;
        manifest.scan_workspace_file(&root);

        let left_by_bazel = options.repository_folders.is_empty().then(|| find_external(&root, &bazelrc)).flatten();
        let mut folders = Vec::new();
        for folder in options.repository_folders.iter().chain(&left_by_bazel) {
            let entries = fs::read_dir(folder).map_err(|error| cannot_open(folder, &error))?.flatten();
            let named = entries.map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry.path()));
            folders.extend(named.filter(|(name, path)| !name.starts_with('@') && path.is_dir()));
        }
        for (_, folder) in &options.repositories {
            fs::read_dir(folder).map_err(|error| cannot_open(folder, &error))?;
        }

        // Bazel 7 can run with modules or without. Where both would work, the repositories' names tell which it did.
        let has_plain_names = !folders.is_empty() && !folders.iter().any(|(name, _)| name.contains(['+', '~']));
        let has = |file| root.join(file).exists();
        let uses_modules = has("MODULE.bazel") && !(has_plain_names && (has("WORKSPACE") || has("WORKSPACE.bazel")));
        let semantics = Semantics {
            bzlmod: version == Version::Nine
                || bazelrc.enable_bzlmod.unwrap_or(version > Version::Seven || uses_modules),
            allow_empty_glob: !bazelrc.disallow_empty_glob.unwrap_or(version > Version::Seven),
        };

        let ignored = text_file(&root.join(".bazelignore"));
        let ignored = ignored.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
        let exclusions = Exclusions {
            ignored: ignored.map(|line| line.trim_start_matches("./").trim_end_matches('/').to_owned()).collect(),
            ignored_patterns: std::mem::take(&mut manifest.ignored_patterns),
            deleted_packages: bazelrc.deleted_packages,
        };
        let (main, limits) = (Folder::root(root, exclusions), &options.limits);
        let repositories = Repositories::new(main, manifest, folders, &options.repositories, version, limits.clone());
        let driver =
            Arc::new(Driver::new(Environment::new(repositories, semantics, Builtins::new(version)?, limits.clone())));
        let jobs = options.jobs.or_else(|| std::thread::available_parallelism().ok()).map_or(1, usize::from);
        Ok(Self { driver, jobs, found: AtomicUsize::new(0), done: AtomicUsize::new(0) })
    }

    /// Runs every BUILD file. A package that fails holds its error; only a deadline or cancellation stops the rest.
    pub fn load(&self) -> Result<Loaded> {
        self.found.store(0, Relaxed);
        self.done.store(0, Relaxed);
        let pool = ThreadPoolBuilder::new().num_threads(self.jobs).build().map_err(Error::host)?;
        let packages = Mutex::new(Vec::new());
        pool.scope(|scope| self.visit(&self.driver.environment.repositories.main().root, scope, &packages));
        let mut packages = packages.into_inner().unwrap_or_else(PoisonError::into_inner);
        packages.sort_unstable_by(|a, b| a.name().cmp(b.name()));
        if let Err(interruption) = self.driver.environment.limits.check_interrupted() {
            // A package that was running at the time can say where it was.
            let located = packages.iter().filter_map(Package::error).find(|it| it.kind() == interruption.kind());
            return Err(located.cloned().unwrap_or(interruption));
        }
        Ok(Loaded { packages, driver: self.driver.clone() })
    }

    /// Where the files that errors and profiles name are: for each repository, how those names start, and its folder.
    pub fn source_folders(&self) -> Vec<(String, PathBuf)> {
        let prefix = |name: &str| if name.is_empty() { String::new() } else { format!("external/{name}/") };
        self.driver.environment.repositories.folders().map(|(name, path)| (prefix(name), path.to_owned())).collect()
    }

    /// How many packages [`load`](Self::load) has finished, and how many it has found. Any thread may ask.
    pub fn progress(&self) -> (usize, usize) {
        (self.done.load(Relaxed), self.found.load(Relaxed))
    }

    /// Loads the package in `folder`, if there is one, and has the pool visit the folders in it.
    fn visit<'s>(&'s self, folder: &'s Folder, scope: &Scope<'s>, packages: &'s Mutex<Vec<Package>>) {
        static FINDING: LazyLock<Activity> = LazyLock::new(|| Activity::new("<find packages>"));
        let keep = |package| packages.lock().unwrap_or_else(PoisonError::into_inner).push(package);
        if self.driver.environment.limits.check_interrupted().is_err() {
            return;
        }
        let entries = match FINDING.run(|| folder.entries()) {
            Ok(entries) => entries,
            Err(message) => {
                let build_file = Label::new("", &folder.relative, "BUILD");
                return keep(Package { build_file, targets: Vec::new(), error: Some(Error::new(message)) });
            }
        };
        // The pool takes the newest task first, so the search runs ahead of the loading and `found` is soon right.
        if let Some(name) = folder.build_file() {
            self.found.fetch_add(1, Relaxed);
            scope.spawn(move |_| {
                keep(self.driver.package(folder, name));
                self.done.fetch_add(1, Relaxed);
            });
        }
        let skips_links = folder.entry(NO_LINKS).is_some();
        for below in entries.iter().filter_map(|entry| entry.folder.as_deref()) {
            // Bazel keeps the name `//external` for itself.
            if &*below.relative != "external" && !(skips_links && below.path.is_symlink()) {
                scope.spawn(move |scope| self.visit(below, scope, packages));
            }
        }
    }
}

impl fmt::Debug for Workspace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let root = &self.driver.environment.repositories.main().root.path;
        f.debug_struct("Workspace").field("root", root).finish_non_exhaustive()
    }
}

/// The nearest folder at or above `path` that is marked as the root of a repository.
fn find_root(path: &Path) -> Result<PathBuf> {
    const MARKERS: [&str; 4] = ["MODULE.bazel", "REPO.bazel", "WORKSPACE.bazel", "WORKSPACE"];
    let real = path.canonicalize().map_err(|error| cannot_open(path, &error))?;
    let root = real.ancestors().find(|folder| MARKERS.iter().any(|marker| folder.join(marker).is_file()));
    root.map(Path::to_owned).ok_or_else(|| {
        Error::new(format!("{} is not in a Bazel workspace", real.display()))
            .with_help("the root of a workspace has a MODULE.bazel, REPO.bazel or WORKSPACE file")
    })
}

fn cannot_open(path: &Path, error: &std::io::Error) -> Error {
    Error::new(format!("cannot open {}: {error}", path.display()))
}

/// Every package of a workspace. It also keeps the `.bzl` files that they loaded, so that profiles can measure those.
pub struct Loaded {
    packages: Vec<Package>,
    driver: Arc<Driver>,
}

impl fmt::Debug for Loaded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Loaded").field("packages", &self.packages).finish_non_exhaustive()
    }
}

impl Loaded {
    /// The packages, sorted by name.
    pub fn packages(&self) -> &[Package] {
        &self.packages
    }

    /// The targets, in the order that `bazel query` prints them.
    pub fn targets(&self) -> impl Iterator<Item = (&Package, &Target)> {
        self.packages.iter().flat_map(|package| package.targets().iter().map(move |target| (package, target)))
    }

    /// The attributes that were set on a target, other than `name`. Strings have become labels where those are meant.
    pub fn attributes<'l>(
        &'l self,
        package: &'l Package,
        target: &'l Target,
    ) -> impl Iterator<Item = (&'l str, AttributeValue)> {
        self.driver.environment.attributes(&package.build_file, target)
    }

    /// The `.bzl` files that were loaded, sorted by the names that their frames have.
    pub fn modules(&self) -> Vec<(String, Module)> {
        let mut modules = self.driver.modules.modules();
        modules.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        modules
    }

    /// A label as the workspace's own files would write it.
    pub fn display(&self, label: &Label) -> String {
        self.driver.environment.repositories.display(label)
    }
}
