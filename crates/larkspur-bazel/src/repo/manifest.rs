//! The names that a repository's `MODULE.bazel`, `REPO.bazel` and `WORKSPACE` give to itself and to others.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::LazyLock;

use larkspur::{
    Args, Budget, Charge, Context, Dialect, Error, Globals, Host, HostType, Kwargs, NativeFunction, Program, Result,
    Thread, Value, functions,
};
use larkspur_syntax::ast::{Expr, Module, Stmt};

use super::files::{self, Files};
use super::pattern::Pattern;
use crate::model::{Label, PackageDefaults};

/// What a repository says about itself.
#[derive(Default)]
pub(crate) struct Manifest {
    /// The module's name.
    pub name: String,
    pub version: String,
    /// The apparent names by which it knows itself.
    pub own_names: Vec<String>,
    /// The apparent names by which it knows others.
    pub dependencies: Vec<(String, Dependency)>,
    /// An extension, one of its repositories, and the apparent name of what takes that one's place.
    pub overrides: Vec<((String, String), String)>,
    /// Repositories that are folders, from the root of this one, by apparent name.
    pub local_paths: Vec<(String, PathBuf)>,
    /// Modules that are folders, from the root of this one.
    pub local_modules: Vec<(String, PathBuf)>,
    pub ignored_patterns: Vec<Pattern>,
    /// What `repo` sets for every package. The repositories in its labels still have their apparent names.
    pub defaults: Option<PackageDefaults>,
    /// The canonical names that `VENDOR.bazel` says to ignore.
    pub not_vendored: Vec<String>,
    /// The paths of its own files whose labels it gives to repository rules, extensions and overrides.
    pub named_files: Vec<String>,
    /// Whether a `MODULE.bazel` ran to its end, so that `dependencies` is complete.
    pub is_whole_module: bool,
    pub has_workspace_file: bool,
    /// Only the main module's dev dependencies count.
    takes_dev_dependencies: bool,
    charge: Option<Charge>,
}

pub(crate) enum Dependency {
    Module(String),
    /// A repository that an extension or a repository rule makes. `maker` is the apparent name of where that is from.
    Generated {
        maker: String,
        extension: String,
        name: String,
        is_from_rule: bool,
    },
}

impl Manifest {
    pub fn new(takes_dev_dependencies: bool) -> Self {
        Self { takes_dev_dependencies, ..Self::default() }
    }

    /// Runs `MODULE.bazel`, `REPO.bazel` or `VENDOR.bazel`, if it exists. After an error, what came before it is kept.
    pub fn read(&mut self, root: &Path, file: &str, files: &Files) -> Result<()> {
        if !root.join(file).is_file() {
            return Ok(());
        }
        let manifest = RefCell::new(std::mem::take(self));
        let reading =
            Rc::new(Reading { root: root.to_owned(), files: files.clone(), manifest, started: RefCell::default() });
        let result = run(&reading, file, &files.budget.with_own_steps());
        *self = reading.manifest.take();
        self.is_whole_module |= file == "MODULE.bazel" && result.is_ok();
        result
    }

    /// Takes the names from a `WORKSPACE` file. Running one would mean fetching, so this reads only literal calls.
    pub fn scan_workspace_file(&mut self, root: &Path, files: &Files) -> Result<()> {
        let Some(name) = ["WORKSPACE.bazel", "WORKSPACE"].into_iter().find(|name| root.join(name).is_file()) else {
            return Ok(());
        };
        self.has_workspace_file = true;
        let source = files.read(&root.join(name), name)?;
        files.budget.enter(|| Program::with_syntax_tree(&source, Dialect::BAZEL, |file| self.scan(file)))
    }

    fn scan(&mut self, file: &Module<'_>) {
        for statement in file.body {
            let Stmt::Expr(Expr::Call(_, call)) = statement else { continue };
            let Expr::Name(callee) = call.callee else { continue };
            let text = |keyword: &str| {
                let index = call.keywords.iter().position(|&(_, name)| file.symbols.name(name) == keyword)?;
                let Expr::String(_, value) = call.arguments[call.positional() + index] else { return None };
                Some(String::from_utf8_lossy(file.symbols.bytes(value)).into_owned())
            };
            match (file.symbols.name(callee.symbol), text("name"), text("path")) {
                ("workspace", Some(name), _) => self.own_names.push(name),
                ("local_repository", Some(name), Some(path)) => self.local_paths.push((name, path.into())),
                _ => {}
            }
        }
        self.named_files.extend(self.files_in(file, ""));
    }

    /// The paths of the repository's own files whose labels are literals in `file`, which is in `package`.
    pub(super) fn files_in(&self, file: &Module<'_>, package: &str) -> Vec<String> {
        file.symbols.texts().filter_map(|text| self.own_file(str::from_utf8(text).ok()?, package)).collect()
    }

    /// The path of a file in the repository itself, if `text` is the label of one in `package`.
    fn own_file(&self, text: &str, package: &str) -> Option<String> {
        let label = || Label::new("", package, "").relative(text, str::to_owned).ok();
        let label = text.starts_with(['/', '@', ':']).then(label)??;
        self.module_called(label.repository()).is_none().then(|| label.path())
    }

    fn depend(&mut self, apparent: &str, dependency: Dependency, is_dev: bool) {
        if self.takes_dev_dependencies || !is_dev {
            self.dependencies.push((apparent.to_owned(), dependency));
        }
    }

    /// The module with this apparent name, unless it is the repository itself.
    pub fn module_called<'m>(&'m self, apparent: &'m str) -> Option<&'m str> {
        match self.dependencies.iter().find(|(name, _)| name == apparent) {
            Some((_, Dependency::Module(module))) => Some(module),
            _ if apparent.is_empty() || self.own_names.iter().any(|name| name == apparent) => None,
            _ => Some(apparent),
        }
    }
}

/// The state of the threads that run one repository's files.
struct Reading {
    root: PathBuf,
    manifest: RefCell<Manifest>,
    files: Files,
    /// The files that have been run, or are running.
    started: RefCell<Vec<String>>,
}

fn run(reading: &Rc<Reading>, file: &str, budget: &Budget) -> Result<()> {
    static GLOBALS: LazyLock<Result<Globals>> = LazyLock::new(globals);
    if reading.started.borrow().iter().any(|earlier| earlier == file) {
        return Err(Error::new(format!("{file} is included twice")));
    }
    reading.started.borrow_mut().push(file.to_owned());
    let dialect = Dialect { star_arguments: true, ..Dialect::BUILD };
    let program =
        files::compile(&reading.files.read(&reading.root.join(file), file)?, dialect, &GLOBALS.clone()?, budget)?;
    let mut thread = Thread::new();
    thread.set_budget(budget.clone()).set_state(reading.clone()).set_print_handler(|_, _| Ok(())).execute(&program)
}

/// Changes the manifest that is being read. `texts` are what it will keep, which count towards the memory limit.
fn edit<'t>(
    cx: Context<'_>,
    texts: impl IntoIterator<Item = &'t str>,
    change: impl FnOnce(&mut Manifest),
) -> Result<()> {
    let manifest = &mut *cx.state::<Rc<Reading>>()?.manifest.borrow_mut();
    let bytes = texts.into_iter().map(|text| size_of::<(String, Dependency)>() + text.len()).sum();
    match &mut manifest.charge {
        Some(charge) => charge.grow(bytes)?,
        none => *none = Some(cx.budget().reserve(bytes)?),
    }
    change(manifest);
    Ok(())
}

/// A label whose repository keeps its apparent name.
fn as_written(text: &str) -> Result<Label> {
    Label::new("", "", "").relative(text, str::to_owned).map_err(Error::new)
}

/// Notes the [`Manifest::named_files`] in an argument, and in the lists and dicts inside it.
fn note_files<'a>(cx: Context<'a>, argument: Value<'a>) -> Result<()> {
    cx.charge(1)?;
    if let Some(text) = argument.as_string().and_then(|text| text.to_str()) {
        let path = cx.state::<Rc<Reading>>()?.manifest.borrow().own_file(text, "");
        return path.map_or(Ok(()), |path| edit(cx, [text], |manifest| manifest.named_files.push(path)));
    }
    let items = argument.as_items().map(|items| items.to_vec()).unwrap_or_default();
    let entries = argument.as_dict().into_iter().flatten().flat_map(|(key, value)| [key, value]);
    cx.nested(|| items.into_iter().chain(entries).try_for_each(|part| note_files(cx, part)))
}

/// A function that matters only for the files that it is given.
fn ignored(name: &str) -> NativeFunction {
    NativeFunction::new(name, |cx, args| {
        args.keywords().try_for_each(|(_, value)| note_files(cx, value)).map(|()| Value::NONE)
    })
}

/// Pairs of names, from arguments that are either `"both"` or `left = "right"`.
fn name_pairs<'a>(cx: Context<'a>, args: &[Value<'a>], kwargs: Kwargs<'a>) -> Result<Vec<(&'a str, &'a str)>> {
    let pairs = args.iter().map(|&name| (name, name)).chain(kwargs.iter().map(|(left, right)| (left.into(), right)));
    pairs.map(|(left, right)| Ok((left.unpack(cx)?, right.unpack(cx)?))).collect()
}

fn globals() -> Result<Globals> {
    let real = functions! {
        fn module(cx, *, name: &str = "", version: &str = "", repo_name: &str = "", **_others) {
            edit(cx, [name, version, repo_name], |manifest| {
                (manifest.name, manifest.version) = (name.to_owned(), version.to_owned());
                manifest.own_names.push(if repo_name.is_empty() { name } else { repo_name }.to_owned());
            })
        }
        fn bazel_dep(cx, *, name: &str, repo_name: Option<&str> = Some(""), dev_dependency: bool = false, **_others) {
            let Some(apparent) = repo_name.map(|it| if it.is_empty() { name } else { it }) else { return Ok(()) };
            edit(cx, [apparent, name], |it| it.depend(apparent, Dependency::Module(name.to_owned()), dev_dependency))
        }
        fn local_path_override(cx, *, module_name: &str, path: &str) {
            edit(cx, [module_name, path], |manifest| manifest.local_modules.push((module_name.into(), path.into())))
        }
        fn use_extension(
            cx, extension_bzl_file: &str, extension_name: String, *, dev_dependency: bool = false, **_others
        ) {
            note_files(cx, cx.alloc(extension_bzl_file)?)?;
            let maker = as_written(extension_bzl_file)?.repository().to_owned();
            Ok(Extension { maker, name: extension_name, is_dev: dev_dependency })
        }
        fn use_repo(cx, extension: &Extension, /, *args, **kwargs) {
            name_pairs(cx, args, kwargs)?.into_iter().try_for_each(|(apparent, name)| {
                edit(cx, [apparent, name, &extension.maker, &extension.name], |manifest| {
                    let name = name.replacen("{name}", &manifest.name, 1).replacen("{version}", &manifest.version, 1);
                    manifest.depend(apparent, extension.generated(name, false), extension.is_dev);
                })
            })
        }
        fn override_repo(cx, extension: &Extension, /, *args, **kwargs) {
            name_pairs(cx, args, kwargs)?.into_iter().try_for_each(|(name, by)| {
                let entry = || ((extension.name.clone(), name.to_owned()), by.to_owned());
                edit(cx, [name, by, &extension.name], |manifest| manifest.overrides.push(entry()))
            })
        }
        fn use_repo_rule(cx, repo_rule_bzl_file: &str, repo_rule_name: String, **_others) {
            as_written(repo_rule_bzl_file)?;
            note_files(cx, cx.alloc(repo_rule_bzl_file)?)?;
            Ok(RepositoryRule(Extension { maker: String::new(), name: repo_rule_name, is_dev: false }))
        }
        fn include(cx, label: &str) {
            let file = as_written(label)?;
            if !label.starts_with("//") || !file.name().ends_with(".MODULE.bazel") {
                return Err(Error::new("the label must start with `//`, and end in `.MODULE.bazel`"));
            }
            cx.nested(|| run(cx.state()?, &file.path(), cx.budget()))
        }
        fn ignore_directories(cx, dirs: Vec<&str>) {
            edit(cx, dirs.iter().chain(&dirs).copied(), |_| ())?;
            let patterns = dirs.into_iter().map(Pattern::new).collect::<Result<_>>()?;
            edit(cx, [], |manifest| manifest.ignored_patterns = patterns)
        }
        fn repo(
            cx, *, default_visibility: Vec<&str> = Vec::new(), default_testonly: Value<'_> = Value::NONE,
            default_deprecation: Option<&str> = None, default_package_metadata: Vec<&str> = Vec::new(),
            default_applicable_licenses: Vec<&str> = Vec::new(), features: Vec<&str> = Vec::new(), **_others
        ) {
            let metadata = [default_package_metadata, default_applicable_licenses].concat();
            edit(cx, default_visibility.iter().chain(&metadata).chain(&features).copied(), |_| ())?;
            let defaults = PackageDefaults {
                visibility: default_visibility.into_iter().map(as_written).collect::<Result<_>>()?,
                testonly: default_testonly.truth(),
                deprecation: default_deprecation.map(Box::from),
                package_metadata: metadata.into_iter().map(as_written).collect::<Result<_>>()?,
                features: features.into_iter().map(Box::from).collect(),
                licenses: Vec::new(),
            };
            edit(cx, default_deprecation, |manifest| manifest.defaults = Some(defaults))
        }
        fn ignore(cx, *names) {
            names.iter().try_for_each(|name| {
                let name = name.unpack::<&str>(cx)?.trim_start_matches('@');
                edit(cx, [name], |manifest| manifest.not_vendored.push(name.to_owned()))
            })
        }
    };
    let others = "archive_override flag_alias git_override inject_repo multiple_version_override pin \
        register_execution_platforms register_toolchains single_version_override";
    Globals::extended().builder().functions(real).functions(others.split(' ').map(ignored)).build()
}

/// The result of `use_extension`. Any tag can be called on it.
struct Extension {
    maker: String,
    name: String,
    is_dev: bool,
}

impl Extension {
    fn generated(&self, name: String, is_from_rule: bool) -> Dependency {
        Dependency::Generated { maker: self.maker.clone(), extension: self.name.clone(), name, is_from_rule }
    }
}

impl HostType for Extension {
    fn type_name(&self) -> &str {
        "module_extension_proxy"
    }

    fn heap_size(&self) -> usize {
        self.maker.len() + self.name.len()
    }

    fn attr<'a>(&self, cx: Context<'a>, _: Host<'a>, name: &str) -> Result<Option<Value<'a>>> {
        cx.alloc(ignored(name)).map(Some)
    }
}

/// The result of `use_repo_rule`.
struct RepositoryRule(Extension);

impl HostType for RepositoryRule {
    fn type_name(&self) -> &str {
        "repo_rule_proxy"
    }

    fn heap_size(&self) -> usize {
        self.0.heap_size()
    }

    fn call<'a>(&self, cx: Context<'a>, _: Host<'a>, args: Args<'a>) -> Result<Value<'a>> {
        args.keywords().try_for_each(|(_, value)| note_files(cx, value))?;
        let keyword = |wanted: &str| args.keywords().find(|(name, _)| name.as_bytes() == wanted.as_bytes());
        let name: &str = keyword("name").ok_or_else(|| Error::new("missing argument name"))?.1.unpack(cx)?;
        let path = keyword("path").filter(|_| self.0.name == "local_repository");
        let path = path.map(|(_, path)| path.unpack::<&str>(cx)).transpose()?;
        let is_dev = keyword("dev_dependency").is_some_and(|(_, value)| value.truth());
        cx.alloc(edit(cx, [name, name, &self.0.name].into_iter().chain(path), |manifest| {
            manifest.local_paths.extend(path.map(|path| (name.to_owned(), path.into())));
            manifest.depend(name, self.0.generated(name.to_owned(), true), is_dev);
        })?)
    }
}
