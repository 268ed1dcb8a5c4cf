//! The names that a repository's `MODULE.bazel`, `REPO.bazel` and `WORKSPACE` give to itself and to others.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::LazyLock;

use larkspur::{
    Args, Context, Dialect, Error, Globals, Host, HostType, Kwargs, Limits, NativeFunction, Program, Result, Source,
    Thread, Value, functions,
};
use larkspur_syntax::Bump;
use larkspur_syntax::ast::{Expr, Stmt};

use super::files::read_file;
use super::pattern::Pattern;
use crate::model::Label;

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
    /// Repositories that are folders, from the root of this one.
    pub local_paths: Vec<(String, PathBuf)>,
    pub ignored_patterns: Vec<Pattern>,
}

pub(crate) enum Dependency {
    Module(String),
    /// A repository that an extension or a repository rule makes. `maker` is the apparent name of where that is from.
    Generated {
        maker: String,
        extension: String,
        name: String,
    },
}

impl Manifest {
    /// Runs `MODULE.bazel` or `REPO.bazel`, if it exists. After an error, what came before it is kept.
    pub fn read(&mut self, root: &Path, file: &str, limits: &Limits) -> Result<()> {
        if !root.join(file).is_file() {
            return Ok(());
        }
        let manifest = RefCell::new(std::mem::take(self));
        let reading = Rc::new(Reading { root: root.to_owned(), manifest, files: RefCell::default() });
        let result = run(&reading, file, limits);
        *self = reading.manifest.take();
        result
    }

    /// Takes the names from a `WORKSPACE` file. Running one would mean fetching, so this reads only literal calls.
    pub fn scan_workspace_file(&mut self, root: &Path) {
        let Some(text) = ["WORKSPACE.bazel", "WORKSPACE"].iter().find_map(|name| std::fs::read(root.join(name)).ok())
        else {
            return;
        };
        let (source, arena) = (Source::new("WORKSPACE", text), Bump::new());
        let Ok(file) = larkspur_syntax::parse(&source, &arena, Dialect::BAZEL) else { return };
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
    files: RefCell<Vec<String>>,
}

fn run(reading: &Rc<Reading>, file: &str, limits: &Limits) -> Result<()> {
    static GLOBALS: LazyLock<Result<Globals>> = LazyLock::new(globals);
    if reading.files.borrow().iter().any(|earlier| earlier == file) {
        return Err(Error::new(format!("{file} is included twice")));
    }
    reading.files.borrow_mut().push(file.to_owned());
    let dialect = Dialect { star_arguments: true, ..Dialect::BUILD };
    let program = Program::compile_in(dialect, file, read_file(&reading.root.join(file))?, &GLOBALS.clone()?)?;
    let mut thread = Thread::new();
    thread.set_limits(limits.clone()).set_state(reading.clone()).set_print_handler(|_, _| Ok(())).execute(&program)
}

fn edit(cx: Context<'_>, change: impl FnOnce(&mut Manifest)) -> Result<()> {
    cx.state::<Rc<Reading>>().map(|reading| change(&mut reading.manifest.borrow_mut()))
}

/// A label whose repository keeps its apparent name.
fn as_written(text: &str) -> Result<Label> {
    Label::new("", "", "").relative(text, str::to_owned).map_err(Error::new)
}

fn ignored(name: &str) -> NativeFunction {
    NativeFunction::new(name, |_, _| Ok(Value::NONE))
}

/// Pairs of names, from arguments that are either `"both"` or `left = "right"`.
fn name_pairs<'a>(cx: Context<'a>, args: &[Value<'a>], kwargs: Kwargs<'a>) -> Result<Vec<(String, String)>> {
    let pairs = args.iter().map(|&name| (name, name)).chain(kwargs.iter().map(|(left, right)| (left.into(), right)));
    pairs.map(|(left, right)| Ok((left.unpack(cx)?, right.unpack(cx)?))).collect()
}

fn globals() -> Result<Globals> {
    let real = functions! {
        fn module(cx, *, name: &str = "", version: &str = "", repo_name: &str = "", **_others) {
            edit(cx, |manifest| {
                (manifest.name, manifest.version) = (name.to_owned(), version.to_owned());
                manifest.own_names.push(if repo_name.is_empty() { name } else { repo_name }.to_owned());
            })
        }
        fn bazel_dep(cx, *, name: &str, repo_name: Option<&str> = Some(""), **_others) {
            let apparent = repo_name.map(|apparent| if apparent.is_empty() { name } else { apparent });
            let dependency = apparent.map(|apparent| (apparent.to_owned(), Dependency::Module(name.to_owned())));
            edit(cx, |manifest| manifest.dependencies.extend(dependency))
        }
        fn local_path_override(cx, *, module_name: String, path: &str) {
            edit(cx, |manifest| manifest.local_paths.push((module_name, path.into())))
        }
        fn use_extension(_cx, extension_bzl_file: &str, extension_name: String, **_others) {
            let file = as_written(extension_bzl_file)?;
            Ok(Extension { maker: file.repository().to_owned(), name: extension_name })
        }
        fn use_repo(cx, extension: &Extension, /, *args, **kwargs) {
            let pairs = name_pairs(cx, args, kwargs)?;
            edit(cx, |manifest| {
                for (apparent, name) in pairs {
                    let name = name.replace("{name}", &manifest.name).replace("{version}", &manifest.version);
                    manifest.dependencies.push((apparent, extension.generated(name)));
                }
            })
        }
        fn override_repo(cx, extension: &Extension, /, *args, **kwargs) {
            let pairs = name_pairs(cx, args, kwargs)?.into_iter();
            edit(cx, |manifest| manifest.overrides.extend(pairs.map(|(name, by)| ((extension.name.clone(), name), by))))
        }
        fn use_repo_rule(_cx, repo_rule_bzl_file: &str, repo_rule_name: String, **_others) {
            as_written(repo_rule_bzl_file)?;
            Ok(RepositoryRule(Extension { maker: String::new(), name: repo_rule_name }))
        }
        fn include(cx, label: &str) {
            let file = as_written(label)?;
            cx.nested(|| run(cx.state()?, &file.path(), cx.limits()))
        }
        fn ignore_directories(cx, dirs: Vec<&str>) {
            let patterns = dirs.into_iter().map(Pattern::new).collect::<Result<_, _>>().map_err(Error::new)?;
            edit(cx, |manifest| manifest.ignored_patterns = patterns)
        }
    };
    let others = "archive_override flag_alias git_override inject_repo multiple_version_override \
        register_execution_platforms register_toolchains repo single_version_override";
    Globals::extended().builder().functions(real).functions(others.split(' ').map(ignored)).build()
}

/// The result of `use_extension`. Any tag can be called on it.
struct Extension {
    maker: String,
    name: String,
}

impl Extension {
    fn generated(&self, name: String) -> Dependency {
        Dependency::Generated { maker: self.maker.clone(), extension: self.name.clone(), name }
    }
}

impl HostType for Extension {
    fn type_name(&self) -> &str {
        "module_extension_proxy"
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

    fn call<'a>(&self, cx: Context<'a>, _: Host<'a>, args: Args<'a>) -> Result<Value<'a>> {
        let keyword = |wanted: &str| args.keywords().find(|(name, _)| name.as_bytes() == wanted.as_bytes());
        let name: String = keyword("name").ok_or_else(|| Error::new("missing argument name"))?.1.unpack(cx)?;
        let path = keyword("path").filter(|_| self.0.name == "local_repository");
        let path = path.map(|(_, path)| path.unpack::<&str>(cx)).transpose()?;
        cx.alloc(edit(cx, |manifest| {
            manifest.local_paths.extend(path.map(|path| (name.clone(), path.into())));
            manifest.dependencies.push((name.clone(), self.0.generated(name)));
        })?)
    }
}
