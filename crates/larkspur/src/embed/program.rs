//! Compiled files.

use std::cell::RefCell;
use std::fmt;
use std::sync::{Arc, LazyLock};

use larkspur_compile::{Options, Verified};
use larkspur_syntax::{Bump, Diagnostic, Dialect, Source, Supervisor, ast};

use super::docstring::tidy;
use super::globals::Globals;
use crate::base::{Budget, Charge, Error, Location, Result};
use crate::interp::Linked;
use crate::runtime::observer::any_observer;
use crate::runtime::{Activity, Context, Docstring, GlobalNames, GlobalSlots, SharedNames, Value};
use crate::stdlib;

static PARSING: LazyLock<Activity> = LazyLock::new(|| Activity::permanent("<parse>"));
static COMPILING: LazyLock<Activity> = LazyLock::new(|| Activity::permanent("<compile>"));

/// A compiled file, which any number of threads may run any number of times.
///
/// Compiling obeys the memory limit, the deadline and the cancellation flag of the [current](Budget::current)
/// budget, if there is one.
#[derive(Clone)]
pub struct Program {
    linked: Linked,
    pub(super) doc: Option<Arc<Docstring>>,
}

impl Program {
    /// Compiles `text` in the default dialect. `name` is the file's name in errors and profiles.
    pub fn compile(name: impl Into<String>, text: impl Into<Vec<u8>>, globals: &Globals) -> Result<Self> {
        Self::compile_in(Dialect::DEFAULT, name, text, globals)
    }

    /// Compiles `text` in the given dialect. `name` is the file's name in errors and profiles.
    pub fn compile_in(
        dialect: Dialect,
        name: impl Into<String>,
        text: impl Into<Vec<u8>>,
        globals: &Globals,
    ) -> Result<Self> {
        Self::compile_with(&Arc::new(Source::new(name, text)), globals, &Options { dialect, ..Options::default() })
    }

    /// Compiles `source`, with a choice of all the compiler's options.
    pub fn compile_with(source: &Arc<Source>, globals: &Globals, options: &Options<'_>) -> Result<Self> {
        Self::compile_sharing(source, globals, options, None)
    }

    /// Compiles `source`, which keeps its globals in the `shared` slots if there are any.
    pub(super) fn compile_sharing(
        source: &Arc<Source>,
        globals: &Globals,
        options: &Options<'_>,
        shared: Option<&SharedNames>,
    ) -> Result<Self> {
        let options = &Options {
            counters: options.counters || any_observer(|observer| observer.wants_counters(source)),
            stops: options.stops || any_observer(|observer| observer.wants_stops(source)),
            ..*options
        };
        let link = |unit: Verified<'_>| {
            let for_debugger = options.stops.then(|| Box::new(globals.clone()) as _);
            Linked::new(unit, source, options.dialect, globals.values(), stdlib::builtins(), for_debugger, shared)
        };
        with_tree(source, options.dialect, |tree, job| {
            let doc = docstring(&tree)?;
            with_unit(source, tree, job, globals, options, link).map(|linked| Program { linked, doc })
        })
    }

    /// The bytecode that `source` compiles to, as text.
    pub fn disassemble(source: &Arc<Source>, globals: &Globals, options: &Options<'_>) -> Result<String> {
        let show = |unit: Verified<'_>| Ok(larkspur_compile::disassemble(&unit, source, globals));
        with_tree(source, options.dialect, |tree, job| with_unit(source, tree, job, globals, options, show))
    }

    /// Parses `source` without resolving or compiling it, and lends `read` the tree, whose types are those of the
    /// `larkspur-syntax` crate. This obeys the current budget as compiling does.
    pub fn with_syntax_tree<R>(
        source: &Arc<Source>,
        dialect: Dialect,
        read: impl FnOnce(&ast::Module<'_>) -> R,
    ) -> Result<R> {
        with_tree(source, dialect, |tree, _| Ok(read(&tree)))
    }

    /// The file.
    pub fn source(&self) -> &Arc<Source> {
        &self.linked.file().source
    }

    /// The module that each `load` statement names, as written.
    pub fn loads(&self) -> impl ExactSizeIterator<Item = &str> {
        self.linked.loads().iter().map(|load| &*load.module)
    }

    /// Where the first `load` of `module` is.
    pub fn load_location(&self, module: &str) -> Option<Location> {
        self.linked
            .loads()
            .iter()
            .find(|load| &*load.module == module)
            .map(|load| Location::new(self.source(), load.pos))
    }

    pub(crate) fn global_names(&self) -> &Arc<GlobalNames> {
        &self.linked.file().globals
    }

    /// Runs the top level, with its variables in `globals`.
    pub(crate) fn run_in<'a>(&self, cx: Context<'a>, globals: GlobalSlots<'a>) -> Result<Value<'a>> {
        self.linked.run(cx, globals)
    }
}

fn docstring(tree: &ast::Module<'_>) -> Result<Option<Arc<Docstring>>> {
    let Some(&ast::Stmt::Expr(ast::Expr::String(_, symbol))) = tree.body.first() else { return Ok(None) };
    let text = tree.symbols.bytes(symbol);
    let _charge = Budget::current().map(|budget| budget.reserve(text.len())).transpose()?;
    Ok(tidy(&String::from_utf8_lossy(text)).map(|text| Arc::new(Docstring { text, _charge })))
}

fn with_unit<R>(
    source: &Arc<Source>,
    tree: ast::Module<'_>,
    job: &Compilation,
    globals: &Globals,
    options: &Options<'_>,
    then: impl FnOnce(Verified<'_>) -> Result<R>,
) -> Result<R> {
    COMPILING
        .run(|| then(larkspur_compile::lower(tree, globals, options).map_err(|errors| job.explain(source, errors))?))
}

fn with_tree<R>(
    source: &Arc<Source>,
    dialect: Dialect,
    then: impl FnOnce(ast::Module<'_>, &Compilation) -> Result<R>,
) -> Result<R> {
    let (arena, job) = (Bump::with_capacity(source.text().len().min(1 << 20) * 2), Compilation::default());
    let tree = PARSING.run(|| larkspur_syntax::parse_supervised(source, &arena, dialect, &job));
    then(tree.map_err(|error| job.explain(source, vec![error]))?, &job)
}

/// Holds the work on one file to the current budget.
#[derive(Default)]
struct Compilation {
    /// The memory of the tree and the compiler's tables, which is given back when the file is done.
    charge: RefCell<Option<Charge>>,
    /// The limit that stopped the work.
    refusal: RefCell<Option<Error>>,
}

impl Compilation {
    fn check(&self, budget: &Budget, memory: usize) -> Result<()> {
        budget.check_interrupted()?;
        match &mut *self.charge.borrow_mut() {
            Some(charge) => charge.grow(memory.saturating_sub(charge.bytes())),
            none => budget.reserve(memory).map(|charge| *none = Some(charge)),
        }
    }

    /// The error for a pass that failed with `diagnostics`.
    fn explain(&self, source: &Arc<Source>, diagnostics: Vec<Diagnostic>) -> Error {
        match self.refusal.take() {
            Some(limit) => {
                Error::of_kind(limit.kind(), format!("cannot compile {}: {}", source.name(), limit.message()))
            }
            None => Error::syntax(source, diagnostics),
        }
    }
}

impl Supervisor for Compilation {
    fn may_continue(&self, memory: usize) -> bool {
        let outcome = Budget::current().map_or(Ok(()), |budget| self.check(&budget, memory));
        outcome.map_err(|limit| self.refusal.replace(Some(limit))).is_ok()
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Program").field(&self.source().name()).finish()
    }
}
