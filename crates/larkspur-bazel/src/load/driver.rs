//! Runs BUILD files and the `.bzl` files that they load.
//!
//! A file's loads are evaluated before it runs, not inside it. The cost of a shared `.bzl` file therefore has the same
//! stack and labels in every profile, whichever package needed it first.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::rc::Rc;
use std::sync::{Arc, Weak};

use foldhash::fast::RandomState;
use larkspur::hooks::Labels;
use larkspur::{Budget, Dialect, Error, Frozen, Globals, Load, Module, ModuleCache, Program, Result, Thread};
use larkspur_syntax::ast::Stmt;

use super::locate::{cannot_load, language, locate, package_folder};
use crate::model::{BzlFile, Label, Package, PackageSpec};
use crate::repo::files;
use crate::repo::folder::Folder;
use crate::repo::repositories::Repositories;
use crate::repo::{MissingRepository, Options};
use crate::starlark::builder::PackageBuilder;
use crate::starlark::environment::{Builtins, Environment, RunningFile, file_name};
use crate::starlark::macros::run_finalizers;

/// Runs files, from any number of threads. Each `.bzl` file runs once.
pub(super) struct Driver {
    pub environment: Arc<Environment>,
    /// By the names that their frames have.
    pub modules: ModuleCache<String, Evaluated>,
    /// What the BUILD files of each repository see, by the name of its prelude.
    preludes: ModuleCache<String, Prelude>,
    /// The globals of each file that has been parsed only to find those.
    pub exported_names: ModuleCache<String, Arc<HashSet<String>>>,
}

/// A `.bzl` file that has run.
#[derive(Clone)]
pub(super) struct Evaluated {
    pub module: Module,
    file: Arc<BzlFile>,
    /// The packages that may load it besides its own, unless all may.
    visibility: Option<Arc<[PackageSpec]>>,
}

/// The names that a repository's `prelude_bazel` adds to those of its BUILD files, and that file if there is one.
#[derive(Clone)]
pub(super) struct Prelude {
    pub globals: Globals,
    file: Option<Arc<BzlFile>>,
}

/// The results of a file's loads, up to the first that failed.
#[derive(Default)]
struct Loads {
    results: HashMap<String, Result<Module>, RandomState>,
    files: Vec<Arc<BzlFile>>,
    has_failed: bool,
}

impl Driver {
    pub fn new(repositories: Repositories, options: &Options) -> Result<Arc<Self>> {
        let builtins = Builtins::for_workspace(repositories.version(), &repositories.setup.settings)?;
        Ok(Arc::new_cyclic(|driver: &Weak<Self>| {
            let driver = driver.clone();
            let autoloader = move |file: &_, name: &_| driver.upgrade().map_or(Ok(None), |it| it.autoload(file, name));
            let environment = Arc::new(Environment::new(repositories, options, builtins, Box::new(autoloader)));
            Self {
                environment,
                modules: ModuleCache::new(),
                preludes: ModuleCache::new(),
                exported_names: ModuleCache::new(),
            }
        }))
    }

    /// Runs the BUILD file in `folder`, whose label is `build_file`.
    pub fn package(&self, build_file: Label, folder: &Folder) -> Result<Package> {
        let builder = Rc::new(PackageBuilder::new(build_file.clone(), self.environment.clone())?);
        let (mut loaded, mut has_failed_load) = (Vec::new(), false);
        let mut run = || {
            let prelude = self.prelude(build_file.repository())?;
            let path = folder.path.join(build_file.name());
            let compile = || {
                self.compile(
                    &build_file,
                    &path,
                    (self.environment.version().build_dialect(), &prelude.globals),
                    &builder.budget,
                )
            };
            let program = builder.labels.scope(compile)?;
            let mut loads = self.loads(&program, &build_file);
            loaded = prelude.file.into_iter().chain(std::mem::take(&mut loads.files)).collect();
            has_failed_load = loads.has_failed;
            let mut thread = self.thread(loads, &builder.budget);
            builder.labels.scope(|| {
                run_finalizers(&builder, thread.set_state(builder.clone()).execute(&program))?;
                builder.freeze_implementations(&mut thread)
            })
        };
        let error = run().err();
        if has_failed_load {
            builder.discard();
        }
        Ok(Package { loads: loaded, ..builder.labels.scope(|| builder.finish(error)) })
    }

    fn compile(&self, label: &Label, path: &Path, language: (Dialect, &Globals), budget: &Budget) -> Result<Program> {
        let name = file_name(label);
        self.environment.register(&name, label);
        files::compile(&self.environment.repositories.files.read(path, &name)?, language.0, language.1, budget)
    }

    fn loads(&self, program: &Program, file: &Label) -> Loads {
        let mut loads = Loads::default();
        for text in program.loads() {
            let result = larkspur_syntax::with_stack(|| self.load(file, text));
            loads.has_failed = result.is_err();
            loads.files.extend(result.as_ref().ok().map(|evaluated| evaluated.file.clone()));
            loads.results.insert(text.to_owned(), result.map(|evaluated| evaluated.module));
            if loads.has_failed {
                break;
            }
        }
        loads
    }

    /// A thread on which a file finds the results of its loads.
    fn thread(&self, loads: Loads, budget: &Budget) -> Thread {
        let mut thread = self.environment.thread(budget);
        // The first load that failed ends the run, so no later one is asked for.
        thread.set_loader(move |load: &Load<'_>| loads.results[load.module].clone());
        thread
    }

    /// The file that `text` names in the file `from`.
    pub fn load(&self, from: &Label, text: &str) -> Result<Evaluated> {
        let (label, path) = locate(&self.environment, from, text)?;
        let evaluated = self.evaluate_once(&label, &path)?;
        let is_visible = |specs: &Arc<[PackageSpec]>| specs.iter().any(|spec| spec.covers(from.as_ref()));
        if self.environment.settings().check_bzl_visibility
            && !from.as_ref().is_beside(label.as_ref())
            && !evaluated.visibility.as_ref().is_none_or(is_visible)
        {
            let error = cannot_load(text, &format!("it is not visible from the package //{}", from.package()));
            return Err(error.with_help("the file's call of `visibility` says which packages may load it"));
        }
        Ok(evaluated)
    }

    /// The file with this label, which need not be in a package.
    pub fn load_at(&self, label: &Label) -> Result<Evaluated> {
        self.evaluate_once(label, &self.environment.repositories.root(label.repository())?.path.join(label.path()))
    }

    /// Takes the files that `earlier` has run without error as having run here.
    pub fn keep_modules_of(&self, earlier: &Driver) {
        for (name, evaluated) in earlier.modules.modules() {
            self.environment.register(&name, &evaluated.file.label);
            _ = self.modules.get_or_evaluate(&name, self.environment.budget.limits(), || Ok(evaluated));
        }
    }

    fn evaluate_once(&self, label: &Label, path: &Path) -> Result<Evaluated> {
        let evaluate = || Ok(self.evaluate(label, path, language(&self.environment, label))?.0);
        self.modules.get_or_evaluate(&file_name(label), self.environment.budget.limits(), evaluate)
    }

    fn evaluate(&self, label: &Label, path: &Path, language: (Dialect, &Globals)) -> Result<(Evaluated, Program)> {
        let budget = self.environment.budget_for_file();
        let labels = Labels::new([("file", &*self.environment.repositories.display(label.as_ref()))]);
        let program = labels.scope(|| self.compile(label, path, language, &budget))?;
        let mut loads = self.loads(&program, label);
        let file = Arc::new(BzlFile { label: label.clone(), loads: std::mem::take(&mut loads.files) });
        let mut thread = self.thread(loads, &budget);
        thread.set_state(RunningFile { label: label.clone(), visibility: OnceCell::new() });
        let module = labels.scope(|| thread.run(&program))?;
        let visibility =
            thread.take_state::<RunningFile>().and_then(|file| file.visibility.into_inner()).map(Arc::from);
        Ok((Evaluated { module, file, visibility }, program))
    }

    pub fn prelude(&self, repository: &str) -> Result<Prelude> {
        let label = Label::new(repository, "tools/build_rules", "prelude_bazel");
        self.preludes.get_or_evaluate(&file_name(&label), self.environment.budget.limits(), || {
            let (builtins, root) =
                (self.environment.builtins(repository), self.environment.repositories.root(repository)?);
            let folder = package_folder(root, label.package())?;
            let Some(folder) = folder.filter(|folder| folder.entry(label.name()).is_ok_and(|it| it.is_some())) else {
                return Ok(Prelude { globals: builtins.build.clone(), file: None });
            };
            let dialect = Dialect { global_reassignment: true, ..self.environment.bzl_dialect() };
            let (evaluated, program) =
                self.evaluate(&label, &folder.path.join(label.name()), (dialect, &builtins.bzl))?;
            // Unlike any other file, a prelude also passes on the names that it loads.
            let mut globals = builtins.build.builder();
            for (text, name, local) in loaded_names(&program, dialect)? {
                globals = globals.value(&local, self.load(&label, &text)?.module.get(&name));
            }
            for name in evaluated.module.names().filter(|name| !name.starts_with('_')) {
                globals = globals.value(name, evaluated.module.get(name));
            }
            Ok(Prelude { globals: globals.build()?, file: Some(evaluated.file) })
        })
    }

    /// A global of a file that Bazel loads unasked, or nothing if a repository that it needs is missing.
    fn autoload(&self, file: &Label, name: &str) -> Result<Option<Frozen>> {
        // A BUILD file is running on this OS thread, and must not show in the profile of a file that all packages share.
        let load = || self.load(file, &format!(":{}", file.name()));
        let loaded =
            std::thread::scope(|scope| std::thread::Builder::new().spawn_scoped(scope, load).map(|it| it.join()))?;
        match loaded.map_err(|_| Error::new(format!("loading {file} panicked")))? {
            Ok(evaluated) => Ok(evaluated.module.get(name)),
            Err(error) if error.downcast_ref::<MissingRepository>().is_some() => Ok(None),
            Err(error) if error.kind() == larkspur::ErrorKind::Load && error.backtrace().is_empty() => Ok(None),
            Err(error) => Err(error),
        }
    }
}

/// For each name that a program loads: the file as written, the name there, and the name here.
fn loaded_names(program: &Program, dialect: Dialect) -> Result<Vec<(String, String, String)>> {
    Program::with_syntax_tree(program.source(), dialect, |tree| {
        let loads = tree.body.iter().filter_map(|it| if let Stmt::Load(load) = it { Some(load) } else { None });
        let items = loads.flat_map(|load| load.items.iter().map(move |item| (load.module, item)));
        items.map(|(text, it)| (text.into(), it.name.into(), tree.symbols.name(it.local.symbol).into())).collect()
    })
}
