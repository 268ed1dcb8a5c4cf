//! Compiled files.

use std::fmt;
use std::sync::{Arc, LazyLock};

use larkspur_compile::{Options, Verified};
use larkspur_syntax::{Bump, Dialect, Source};

use crate::base::{Error, Location, Result};
use crate::embed::Globals;
use crate::runtime::{Activity, Context, FrozenHeap, GlobalNames, GlobalSlots, Linked, Value};

static PARSING: LazyLock<Activity> = LazyLock::new(|| Activity::permanent("<parse>"));
static COMPILING: LazyLock<Activity> = LazyLock::new(|| Activity::permanent("<compile>"));

/// A compiled file, which any number of threads may run any number of times.
#[derive(Clone)]
pub struct Program {
    linked: Arc<Linked>,
    _owner: Arc<FrozenHeap>,
}

impl Program {
    /// Compiles `text` in the default dialect. `name` is the file's name in errors and profiles.
    pub fn compile(name: impl Into<String>, text: impl Into<Vec<u8>>, globals: &Globals) -> Result<Self> {
        Self::compile_in(Dialect::DEFAULT, name, text, globals)
    }

    /// The same, in any dialect.
    pub fn compile_in(
        dialect: Dialect,
        name: impl Into<String>,
        text: impl Into<Vec<u8>>,
        globals: &Globals,
    ) -> Result<Self> {
        Self::compile_with(&Arc::new(Source::new(name, text)), globals, &Options { dialect, ..Options::default() })
    }

    /// The same, with all of the compiler's options.
    pub fn compile_with(source: &Arc<Source>, globals: &Globals, options: &Options<'_>) -> Result<Self> {
        let (owner, linked) =
            with_unit(source, globals, options, |unit| Linked::new(unit, source, globals, options.dialect))?;
        Ok(Program { linked, _owner: owner })
    }

    /// The bytecode that `source` compiles to, as text.
    pub fn disassemble(source: &Arc<Source>, globals: &Globals, options: &Options<'_>) -> Result<String> {
        with_unit(source, globals, options, |unit| Ok(larkspur_compile::disassemble(&unit, source, globals)))
    }

    /// The file.
    pub fn source(&self) -> &Arc<Source> {
        &self.linked.source
    }

    /// The module that each `load` statement names, as written.
    pub fn loads(&self) -> impl ExactSizeIterator<Item = &str> {
        self.linked.loads.iter().map(|load| &*load.module)
    }

    /// Where the first `load` of `module` is.
    pub fn load_location(&self, module: &str) -> Option<Location> {
        self.linked.loads.iter().find(|load| &*load.module == module).map(|load| Location::new(self.source(), load.pos))
    }

    pub(crate) fn global_names(&self) -> &Arc<GlobalNames> {
        &self.linked.globals
    }

    /// Runs the top level, with its variables in `globals`.
    pub(crate) fn run_in<'a>(&self, cx: Context<'a>, globals: GlobalSlots<'a>) -> Result<Value<'a>> {
        cx.call(self.linked.top_level(cx, globals)?, &[])
    }
}

fn with_unit<R>(
    source: &Arc<Source>,
    globals: &Globals,
    options: &Options<'_>,
    then: impl FnOnce(Verified<'_>) -> Result<R>,
) -> Result<R> {
    let arena = Bump::with_capacity(source.text().len().min(1 << 20) * 2);
    let syntax = |diagnostics| Error::syntax(source, diagnostics);
    let tree =
        PARSING.run(|| larkspur_syntax::parse(source, &arena, options.dialect)).map_err(|error| syntax(vec![error]))?;
    COMPILING.run(|| then(larkspur_compile::lower(tree, globals, options).map_err(syntax)?))
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Program").field(&self.source().name()).finish()
    }
}
