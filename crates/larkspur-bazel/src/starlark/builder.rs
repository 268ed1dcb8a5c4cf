//! A package while its BUILD file runs.

use std::cell::{Cell, OnceCell, RefCell};
use std::hash::BuildHasher;
use std::rc::Rc;
use std::sync::{Arc, LazyLock};

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use larkspur::hooks::{Activity, Labels};
use larkspur::{Context, Error, Frozen, Result, Str, Value};

use super::convert::record;
use super::environment::Environment;
use crate::model::label::check_name;
use crate::model::package::Origin;
use crate::model::record::RecordWriter;
use crate::model::{AttributeValue, Label, RuleClass, Target};

/// The host state of the threads that run a BUILD file and its symbolic macros.
pub(crate) struct PackageBuilder {
    pub build_file: Label,
    pub environment: Arc<Environment>,
    /// The profile labels of the package.
    pub labels: Labels,
    /// Set by `package`.
    pub default_visibility: OnceCell<Vec<Label>>,
    /// The symbolic macros that are running, outermost first.
    pub macros: RefCell<Vec<Rc<MacroCall>>>,
    /// The finalizers that wait for the end of the BUILD file.
    pub finalizers: RefCell<Vec<Rc<MacroCall>>>,
    /// Once finalizers have started, how many targets there were before.
    pub targets_before_finalizers: Cell<Option<usize>>,
    targets: RefCell<Targets>,
    /// The profile labels for calls of each rule class that has been called.
    rule_labels: RefCell<Vec<(Arc<RuleClass>, Labels)>>,
    /// The origin that was last asked for, which the next target is likely to share.
    last_origin: RefCell<Option<(CallSite, Arc<Origin>)>>,
}

/// A call of a symbolic macro.
pub(crate) struct MacroCall {
    pub origin: Arc<Origin>,
    pub is_finalizer: bool,
    pub identity: u64,
    pub file: Arc<Label>,
    pub implementation: Frozen,
    pub frame: Activity,
    pub arguments: Vec<(Box<str>, AttributeValue)>,
}

/// An instruction of the BUILD file, and the id of the function that it called.
type CallSite = (u32, u64);

#[derive(Default)]
struct Targets {
    in_order: Vec<Target>,
    /// Positions in `in_order`, with the hashes of their names.
    by_name: HashTable<(u32, u64)>,
    hasher: RandomState,
    scratch: RecordWriter,
    retained_bytes: usize,
}

impl PackageBuilder {
    pub fn new(build_file: Label, environment: Arc<Environment>) -> Self {
        Self {
            labels: Labels::new([("package", &*format!("//{}", build_file.package()))]),
            build_file,
            environment,
            default_visibility: OnceCell::new(),
            macros: RefCell::default(),
            finalizers: RefCell::default(),
            targets_before_finalizers: Cell::new(None),
            targets: RefCell::default(),
            rule_labels: RefCell::default(),
            last_origin: RefCell::default(),
        }
    }

    /// The package that a native function is running in.
    pub fn of(cx: Context<'_>) -> Result<&Rc<Self>> {
        cx.state().map_err(|_| Error::new("can be called only from a BUILD file or a macro"))
    }

    /// The package that a native function is running in, or an error if a symbolic macro called the function.
    pub fn outside_macros(cx: Context<'_>) -> Result<&Rc<Self>> {
        let builder = Self::of(cx)?;
        if builder.macros.borrow().is_empty() {
            Ok(builder)
        } else {
            Err(Error::new("cannot be called in a symbolic macro"))
        }
    }

    /// The profile labels for a call of `class`.
    pub fn labels_for(&self, class: &Arc<RuleClass>) -> Labels {
        let mut known = self.rule_labels.borrow_mut();
        if let Some((_, labels)) = known.iter().rfind(|(other, _)| Arc::ptr_eq(other, class)) {
            return labels.clone();
        }
        let labels = Labels::new(self.labels.iter().chain([("rule", class.name())]));
        known.push((class.clone(), labels.clone()));
        labels
    }

    /// The call in the BUILD file that led to the running rule or symbolic macro. If that was called directly, the
    /// macro is `own_name`.
    pub fn origin(&self, cx: Context<'_>, own_name: Option<&str>) -> Arc<Origin> {
        if let Some(outermost) = self.macros.borrow().first() {
            return outermost.origin.clone();
        }
        cx.with_frames(|frames| {
            let (mut top_level, mut callee, mut depth) = (None, None, 0);
            for frame in frames {
                (callee, top_level, depth) = (top_level, Some(frame), depth + 1);
            }
            let key = (top_level.map_or(0, |frame| frame.pc), callee.map_or(0, |frame| frame.function.id()));
            let mut last = self.last_origin.borrow_mut();
            last.take_if(|(last_key, _)| *last_key != key);
            let (_, origin) = last.get_or_insert_with(|| {
                let (line, column) = top_level.and_then(|it| it.function.line_column(it.pc)).unwrap_or_default();
                let macro_name =
                    callee.filter(|_| depth > 2).map(|frame| frame.function.name()).or(own_name).map(Box::from);
                (key, Arc::new(Origin { line, column, macro_name }))
            });
            origin.clone()
        })
    }

    /// Adds a target, from the keyword arguments of a rule. `None` leaves an attribute unset.
    pub fn declare<'a>(
        &self,
        cx: Context<'a>,
        class: &Arc<RuleClass>,
        origin: Arc<Origin>,
        keywords: impl Iterator<Item = (Str<'a>, Value<'a>)>,
    ) -> Result<()> {
        let Targets { in_order, by_name, hasher, scratch, retained_bytes } = &mut *self.targets.borrow_mut();
        let mut name = None;
        scratch.bytes.clear();
        for (keyword, value) in keywords {
            if keyword.as_bytes() == b"name" {
                name = Some(value);
            } else if !value.is_none() {
                scratch.text(keyword.as_bytes());
                record(cx, value, scratch)?;
            }
        }
        let name = target_name(cx, name)?;
        let hash = hasher.hash_one(name);
        match by_name.entry(hash, |&(index, _)| *in_order[index as usize].name == *name, |&(_, hash)| hash) {
            Entry::Vacant(entry) => drop(entry.insert((in_order.len() as u32, hash))),
            Entry::Occupied(entry) => return Err(self.duplicate(&in_order[entry.get().0 as usize])),
        }
        let target = Target { name: name.into(), class: class.clone(), origin, record: scratch.bytes[..].into() };
        *retained_bytes += target.retained_bytes();
        in_order.push(target);
        // The targets are outside the heap, and count towards its limit.
        cx.check_memory(*retained_bytes)
    }

    #[cold]
    fn duplicate(&self, first: &Target) -> Error {
        let ((line, column), file) = (first.position(), self.build_file.path());
        Error::new(format!("there is already a target named {:?}", first.name))
            .with_help(format!("it is the {} from {file}:{line}:{column}", first.class.name()))
    }

    pub fn target_count(&self) -> usize {
        self.targets.borrow().in_order.len()
    }

    /// The position of a target, in the order of declaration.
    pub fn position(&self, name: &str) -> Option<usize> {
        let Targets { in_order, by_name, hasher, .. } = &*self.targets.borrow();
        let found = by_name.find(hasher.hash_one(name), |&(index, _)| *in_order[index as usize].name == *name);
        found.map(|&(index, _)| index as usize)
    }

    pub fn with_target<R>(&self, position: usize, read: impl FnOnce(&Target) -> R) -> R {
        read(&self.targets.borrow().in_order[position])
    }

    pub fn discard_targets(&self) {
        self.targets.take();
    }

    /// The targets, sorted by name.
    pub fn finish(&self) -> Vec<Target> {
        static SORTING: LazyLock<Activity> = LazyLock::new(|| Activity::new("<sort targets>"));
        let mut targets = self.targets.take().in_order;
        SORTING.run(|| targets.sort_unstable_by(|a, b| a.name.cmp(&b.name)));
        targets.shrink_to_fit();
        targets
    }
}

/// The `name` argument of a rule or symbolic macro, checked.
pub(crate) fn target_name<'a>(cx: Context<'a>, name: Option<Value<'a>>) -> Result<&'a str> {
    let name = name.ok_or_else(|| Error::new("missing argument name"))?;
    let name: &str = name.unpack(cx).map_err(|error| error.context("parameter name"))?;
    check_name(name).map(|()| name).map_err(|reason| Error::new(format!("invalid target name {name:?}: {reason}")))
}
