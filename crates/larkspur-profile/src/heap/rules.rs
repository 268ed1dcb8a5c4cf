//! Rule classes and aspects, and the table of what each one's instances keep in memory.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::fmt;
use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use larkspur::NativeFunction;
use larkspur::hooks::Activity;

use super::allocator::join_session;
use super::ledger;
use super::sampling::{Session, untracked};
use crate::IndexMap;
use crate::report::printable;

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

#[derive(Debug)]
struct Class {
    id: (ClassKind, Arc<str>),
    name: Arc<str>,
    /// The number of the session that `instances` is for.
    counted_for: AtomicU64,
    instances: AtomicU64,
}

/// What a [`RuleClass`] stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ClassKind {
    /// A rule.
    Rule,
    /// An aspect.
    Aspect,
}

thread_local! {
    static CURRENT: RefCell<ManuallyDrop<Option<RuleClass>>> = const { RefCell::new(ManuallyDrop::new(None)) };
}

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
        let (counted_for, instances) = Default::default();
        untracked(|| RuleClass(Arc::new(Class { id: (kind, key.into()), name: name.into(), counted_for, instances })))
    }

    /// Makes `function` this rule: each call is an instance, and what it allocates belongs to the class.
    pub fn mark(&self, function: NativeFunction) -> NativeFunction {
        let class = self.clone();
        function.before_each_call(move || class.count_instance()).tagged(self.clone())
    }

    /// For a rule that is a host value: what its [`HostType::frame`](larkspur::HostType::frame) should
    /// return. Its `call` should start with [`count_instance`](Self::count_instance).
    pub fn frame(&self) -> Activity {
        Activity::tagged(&self.0.name, self.clone())
    }

    /// Counts an instance, if a profiler is running.
    #[inline]
    pub fn count_instance(&self) {
        if let Some(session) = Session::running() {
            if self.0.counted_for.load(Acquire) != session.number() {
                ledger::with(|ledger| ledger.classes.enrol(self, ledger.session));
            }
            self.0.instances.fetch_add(1, Relaxed);
        }
    }

    /// Runs `body` as one instance, such as the analysis of a target. What this OS thread allocates
    /// meanwhile belongs to the class, even with no Starlark frame. Of nested scopes, the innermost pays.
    pub fn scope<R>(&self, body: impl FnOnce() -> R) -> R {
        struct Outer(Option<RuleClass>);
        impl Drop for Outer {
            fn drop(&mut self) {
                RuleClass::replace_current(self.0.take());
            }
        }
        self.count_instance();
        join_session();
        let _outer = Outer(Self::replace_current(Some(self.clone())));
        body()
    }

    fn replace_current(class: Option<Self>) -> Option<Self> {
        ManuallyDrop::into_inner(CURRENT.replace(ManuallyDrop::new(class)))
    }

    pub(super) fn current() -> Option<Self> {
        CURRENT.with_borrow(|current| Option::clone(current))
    }
}

/// The classes that one session has met, by kind and key.
#[derive(Default)]
pub(super) struct Classes(IndexMap<(ClassKind, Arc<str>), Entry>);

/// The place of a class in [`Classes::rows`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct ClassIndex(pub(super) usize);

struct Entry {
    name: Arc<str>,
    /// The classes with this key that may count more instances.
    counting: Vec<RuleClass>,
    /// The instances of those that the host has dropped.
    settled: u64,
}

impl Classes {
    pub(super) fn index_of(&mut self, class: &RuleClass) -> ClassIndex {
        let entry = self.0.entry(class.0.id.clone());
        let index = ClassIndex(entry.index());
        entry.or_insert_with(|| Entry { name: class.0.name.clone(), counting: Vec::new(), settled: 0 });
        index
    }

    /// Starts to count the instances of `class`, unless another thread just has.
    fn enrol(&mut self, class: &RuleClass, session: Session) {
        if class.0.counted_for.load(Relaxed) == session.number() {
            return;
        }
        class.0.instances.store(0, Relaxed);
        class.0.counted_for.store(session.number(), Release);
        let index = self.index_of(class);
        let Entry { counting, settled, .. } = &mut self.0[index.0];
        let dropped = counting.extract_if(.., |other| Arc::get_mut(&mut other.0).is_some());
        *settled += dropped.map(|other| other.0.instances.load(Relaxed)).sum::<u64>();
        counting.push(class.clone());
    }

    /// A row for each class, with no bytes yet.
    pub(super) fn rows(&self) -> Vec<RuleRow> {
        let row = |((kind, key), entry): (&(ClassKind, Arc<str>), &Entry)| {
            let counted: u64 = entry.counting.iter().map(|class| class.0.instances.load(Relaxed)).sum();
            let (key, name) = (key.to_string(), entry.name.to_string());
            RuleRow { kind: *kind, key, name, instances: entry.settled + counted, bytes: 0 }
        };
        self.0.iter().map(row).collect()
    }
}

/// The memory in use for each rule class and aspect. It displays as a table for a terminal.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RuleTable(Vec<RuleRow>);

/// What one rule class or aspect keeps in memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RuleRow {
    /// Whether it is a rule or an aspect.
    pub kind: ClassKind,
    /// What tells it from others of its kind.
    pub key: String,
    /// What people call it.
    pub name: String,
    /// The calls of its function and the scopes entered. This is exact at any rate.
    pub instances: u64,
    /// The bytes still in use.
    pub bytes: u64,
}

impl RuleRow {
    /// The bytes for each instance, rounded down.
    pub fn bytes_each(&self) -> u64 {
        self.bytes / self.instances.max(1)
    }
}

impl RuleTable {
    pub(super) fn new(mut rows: Vec<RuleRow>) -> Self {
        rows.sort_by_cached_key(|row| {
            (row.kind, Reverse((row.bytes, row.instances)), row.name.clone(), row.key.clone())
        });
        RuleTable(rows)
    }

    /// The rules and then the aspects, each with the largest first.
    pub fn rows(&self) -> &[RuleRow] {
        &self.0
    }
}

/// A section for rules and one for aspects. A name that several classes share is followed by the key.
impl fmt::Display for RuleTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, rows) in self.0.chunk_by(|a, b| a.kind == b.kind).enumerate() {
            let heading = if rows[0].kind == ClassKind::Rule { "rule" } else { "aspect" };
            writeln!(
                f,
                "{}{:>9} {:>12} {:>9}  {heading}",
                if index == 0 { "" } else { "\n" },
                "instances",
                "bytes",
                "each"
            )?;
            for row in rows {
                let shared = rows.iter().any(|other| other.name == row.name && other.key != row.key);
                let name = if shared { format!("{} ({})", row.name, row.key) } else { row.name.clone() };
                writeln!(f, "{:>9} {:>12} {:>9}  {}", row.instances, row.bytes, row.bytes_each(), printable(&name))?;
            }
        }
        Ok(())
    }
}
