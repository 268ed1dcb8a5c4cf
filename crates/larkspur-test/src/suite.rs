//! Tests and suites, before they run.

use std::fmt;
use std::sync::Arc;

use larkspur::{Budget, Frozen, Module, Result, Thread, Value};

use crate::checks::Checks;
use crate::outcome::Verdict;
use crate::printed::capture_prints;

/// Some tests, which are known only once it has been loaded.
pub struct Suite<'h> {
    pub(crate) name: String,
    pub(crate) load: Box<dyn Fn() -> Result<Vec<Test<'h>>> + Send + Sync + 'h>,
}

impl<'h> Suite<'h> {
    /// A suite whose tests `load` gives. That runs on any OS thread, with the job's budget as the
    /// [current](Budget::current) one.
    pub fn new(name: impl Into<String>, load: impl Fn() -> Result<Vec<Test<'h>>> + Send + Sync + 'h) -> Self {
        Self { name: name.into(), load: Box::new(load) }
    }
}

/// One test.
pub struct Test<'h> {
    pub(crate) name: String,
    pub(crate) run: Box<dyn Fn(&Budget) -> Verdict + Send + Sync + 'h>,
}

impl<'h> Test<'h> {
    /// A test that `run` carries out within a budget, on any OS thread.
    pub fn new(name: impl Into<String>, run: impl Fn(&Budget) -> Verdict + Send + Sync + 'h) -> Self {
        Self { name: name.into(), run: Box::new(run) }
    }

    /// A test for each Starlark function in `module` whose name starts with `test_`.
    ///
    /// Each is called with `t`, unless it has no parameter, on a thread that `new_thread` makes. Besides the checks,
    /// `t` has an attribute for each name and value in `extras`.
    pub fn all_in(
        module: &Module,
        extras: &[(&'static str, Frozen)],
        new_thread: impl Fn(&Budget) -> Result<Thread> + Send + Sync + 'h,
    ) -> Vec<Self> {
        let new_thread = Arc::new(new_thread);
        let test = |name: &str| {
            let (function, extras, new_thread) = (module.get(name)?, extras.to_vec(), new_thread.clone());
            let takes_checks = function.peek(takes_argument)?;
            Some(Self::new(name, move |budget| {
                let checks = takes_checks.then(|| Checks { extras: extras.clone() });
                new_thread(budget).and_then(|thread| call(thread, budget, &function, checks)).into()
            }))
        };
        module.names().filter(|name| name.starts_with("test_")).filter_map(test).collect()
    }

    /// The name within its suite.
    pub fn name(&self) -> &str {
        &self.name
    }
}

/// Whether a function wants an argument, or `None` for any other value. One that `partial` made is taken to want it.
fn takes_argument(value: Value<'_>) -> Option<bool> {
    let is_function = value.type_name() == "function" && !value.is_type();
    is_function.then(|| value.parameter_names().is_none_or(|names| !names.is_empty()))
}

fn call(mut thread: Thread, budget: &Budget, function: &Frozen, checks: Option<Checks>) -> Result<()> {
    capture_prints(thread.set_budget(budget.clone()));
    thread.scope(|cx| {
        let argument = checks.map(|checks| cx.alloc(checks)).transpose()?;
        cx.call(function.get(cx), argument.as_slice()).map(drop)
    })
}

impl fmt::Debug for Suite<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Suite").field(&self.name).finish()
    }
}

impl fmt::Debug for Test<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Test").field(&self.name).finish()
    }
}
