//! How a host tells the heap profiler which rule or aspect is at work.

use std::sync::Arc;

use larkspur::NativeFunction;
use larkspur::hooks::Activity;

use super::classes::Class;
use super::ledger;
use super::rule_table::ClassKind;
use super::sampling::{Session, join_session};
use crate::record::untracked::untracked;

/// A kind of rule, or an aspect, that a [`HeapProfiler`](crate::HeapProfiler) charges memory to.
///
/// An allocation belongs to the class whose function is the top frame, or else to the one whose
/// [`scope`](Self::scope) this OS thread is in. Cloning is cheap.
///
/// ```
/// use larkspur::{Globals, Program, Thread, native};
/// use larkspur_profile::{HeapProfiler, RuleClass};
///
/// let class = RuleClass::new("//tools:gen.bzl%gen", "gen");
/// let rule = class.mark(native!(fn generate(cx, name: &str) { Ok(format!("//pkg:{name}")) }));
/// let globals = Globals::standard().builder().function(rule).build()?;
///
/// let profiler = HeapProfiler::start_with(HeapProfiler::EXACT)?;
/// let module = Thread::new().run(&Program::compile("BUILD", "x = [generate('a'), generate('b')]", &globals)?)?;
/// let rules = profiler.stop([]).rules;
/// assert_eq!((rules.rows()[0].instances, rules.rows()[0].bytes_each()), (2, 24));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct RuleClass(Arc<Class>);

impl RuleClass {
    /// A rule. Those with one `key` share a row of the table, and others never do, whatever their `name`.
    pub fn new(key: &str, name: &str) -> Self {
        Self::of_kind(ClassKind::Rule, key, name)
    }

    /// An aspect, which is apart from any rule with the same key.
    pub fn aspect(key: &str, name: &str) -> Self {
        Self::of_kind(ClassKind::Aspect, key, name)
    }

    fn of_kind(kind: ClassKind, key: &str, name: &str) -> Self {
        untracked(|| RuleClass(Class::new(kind, key, name)))
    }

    /// Makes `function` this rule: each call is an instance, and what it allocates belongs to the class.
    pub fn mark(&self, function: NativeFunction) -> NativeFunction {
        let class = self.clone();
        function.before_each_call(move || class.count_instance()).tagged(self.0.clone())
    }

    /// For a rule that is a host value: what its [`HostType::frame`](larkspur::HostType::frame) should
    /// return. Its `call` should start with [`count_instance`](Self::count_instance).
    pub fn frame(&self) -> Activity {
        Activity::tagged(&self.0.name, self.0.clone())
    }

    /// Counts an instance, if a profiler is running.
    #[inline]
    pub fn count_instance(&self) {
        if let Some(session) = Session::running() {
            if !self.0.is_enrolled_in(session) {
                ledger::with(|ledger| ledger.classes.enrol(&self.0, ledger.session));
            }
            self.0.count_instance();
        }
    }

    /// Runs `body` as one instance, such as the analysis of a target. What this OS thread allocates
    /// meanwhile belongs to the class, even with no Starlark frame. Of nested scopes, the innermost pays.
    pub fn scope<R>(&self, body: impl FnOnce() -> R) -> R {
        self.count_instance();
        join_session();
        self.0.make_current(body)
    }
}
