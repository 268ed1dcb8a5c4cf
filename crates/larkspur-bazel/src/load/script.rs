//! One file or session that a host checks or runs itself, with the names and the loads that it has in a workspace.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use bstr::ByteSlice;
use larkspur::{Dialect, Error, ErrorKind, Globals, Module, Program, Result, Source, Thread};
use larkspur_syntax::ast::{Expr, Stmt};

use super::driver::Driver;
use super::locate::{language, locate};
use super::workspace::Workspace;
use crate::model::Label;
use crate::repo::files;
use crate::starlark::environment::{Environment, RunningFile, file_name};

/// A place in a workspace at which a host has code of its own.
#[derive(Clone)]
pub struct Script {
    driver: Arc<Driver>,
    label: Label,
}

impl Script {
    /// The place of a file, which need not exist. Its folder must.
    pub fn new(workspace: &Workspace, path: &Path) -> Result<Self> {
        let absolute = std::path::absolute(path)?;
        let real = absolute.parent().unwrap_or(&absolute).canonicalize()?.join(path.file_name().unwrap_or_default());
        let outside = |_| Error::new(format!("{} is not in the workspace", path.display()));
        let parts = real.strip_prefix(workspace.setup().root()).map_err(outside)?.iter();
        let relative = parts.map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/");
        let label = match relative.rsplit_once('/').unwrap_or(("", &relative)) {
            (package, name @ ("BUILD" | "BUILD.bazel")) => Label::new("", package, name),
            _ => workspace.label_of_path("", &relative)?.unwrap_or_else(|| Label::new("", "", &relative)),
        };
        Ok(Self { driver: workspace.driver.clone(), label })
    }

    /// The dialect and the predeclared names that Bazel would give to a file of its name.
    pub fn language(&self) -> Result<(Dialect, Globals)> {
        let (dialect, globals) = language(&self.driver.environment, &self.label);
        Ok((dialect, if dialect.functions { globals.clone() } else { self.driver.prelude("")?.globals }))
    }

    /// Readies a thread for Bazel's built-ins. Its loader is left to the host, which can ask [`load`](Self::load).
    pub fn attach(&self, thread: &mut Thread) {
        let file = RunningFile { label: self.label.clone(), visibility: OnceCell::new() };
        self.driver.environment.attach(thread).set_state(file);
    }

    /// Whether `text` is the label of a file that can be loaded from here.
    pub fn finds(&self, text: &str) -> bool {
        locate(&self.driver.environment, &self.label, text).is_ok()
    }

    /// The module that `text` is the label of.
    pub fn load(&self, text: &str) -> Result<Module> {
        self.driver.load(&self.label, text).map(|evaluated| evaluated.module)
    }

    /// Takes over the modules that have loaded in an `earlier` opening of the same workspace, so that their providers
    /// and rules stay the same ones. A workspace remembers errors and folders, so it is opened again to see a mended file.
    pub fn keep_modules_of(&self, earlier: &Script) {
        self.driver.keep_modules_of(&earlier.driver);
    }

    /// The module of the `.bzl` file at this place.
    pub(crate) fn load_itself(&self) -> Result<Module> {
        self.driver.load_at(&self.label).map(|evaluated| evaluated.module)
    }

    pub(crate) fn environment(&self) -> &Arc<Environment> {
        &self.driver.environment
    }

    pub(crate) fn label(&self) -> &Label {
        &self.label
    }

    /// The static errors of the file, and those of its loads: a file that cannot be found, or that lacks a name. The
    /// files that it loads are parsed, and not run.
    pub fn check(&self, source: &Arc<Source>) -> Result<Vec<Error>> {
        let (dialect, mut globals) = self.language()?;
        if is_cquery_format(source, dialect) {
            globals = globals.builder().value("build_options", ()).value("providers", ()).build()?;
        }
        let budget = &self.driver.environment.budget;
        let mut errors = Vec::from_iter(files::compile(source, dialect, &globals, budget).err());
        let check_loads = |tree: &larkspur_syntax::ast::Module<'_>| {
            for load in tree.body.iter().filter_map(|it| if let Stmt::Load(load) = it { Some(load) } else { None }) {
                let names = match self.exported_names(load.module) {
                    Ok(names) => names,
                    Err(error) if error.position().is_some() => return errors.push(error),
                    Err(error) => {
                        errors.push(error.pointing_at(source, load.module_pos));
                        continue;
                    }
                };
                for item in load.items.iter().filter(|item| !names.contains(item.name)) {
                    let error =
                        Error::of_kind(ErrorKind::Load, format!("{} does not define {}", load.module, item.name));
                    errors.push(
                        error
                            .with_suggestion(item.name, names.iter().map(String::as_str))
                            .pointing_at(source, item.pos),
                    );
                }
            }
        };
        // If it does not parse, compiling has said so.
        _ = Program::with_syntax_tree(source, dialect, check_loads);
        Ok(errors)
    }

    /// The globals of the file that `text` is the label of. A `.bzl` file can bind them only by plain statements.
    fn exported_names(&self, text: &str) -> Result<Arc<HashSet<String>>> {
        let environment = &self.driver.environment;
        let (label, path) = locate(environment, &self.label, text)?;
        let name = file_name(&label);
        self.driver.exported_names.get_or_evaluate(&name, environment.budget.limits(), || {
            let source = environment.repositories.files.read(&path, &name)?;
            Program::with_syntax_tree(&source, language(environment, &label).0, |tree| {
                let (mut names, mut targets) = (HashSet::new(), Vec::new());
                for statement in tree.body {
                    match statement {
                        Stmt::Def(name, _) => targets.push(Expr::Name(*name)),
                        Stmt::Assign(_, [target, _]) => targets.push(*target),
                        _ => {}
                    }
                }
                while let Some(target) = targets.pop() {
                    match target {
                        Expr::Name(name) => _ = names.insert(tree.symbols.name(name.symbol).to_owned()),
                        Expr::List(_, parts) | Expr::Tuple(_, parts) => targets.extend(parts),
                        _ => {}
                    }
                }
                Arc::new(names)
            })
        })
    }
}

/// Whether a file is for `bazel cquery --starlark:file`, and so has two more names. Such a file defines `format`, and
/// cannot load.
fn is_cquery_format(source: &Arc<Source>, dialect: Dialect) -> bool {
    let is_format = |tree: &larkspur_syntax::ast::Module<'_>| {
        let defines = |it: &Stmt<'_>| matches!(it, Stmt::Def(name, _) if tree.symbols.name(name.symbol) == "format");
        tree.body.iter().any(defines) && !tree.body.iter().any(|it| matches!(it, Stmt::Load(_)))
    };
    source.text().contains_str("def format") && Program::with_syntax_tree(source, dialect, is_format).unwrap_or(false)
}

impl fmt::Debug for Script {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Script").field(&self.label).finish()
    }
}
