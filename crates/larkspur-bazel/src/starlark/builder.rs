//! A package while its BUILD file runs.

use std::cell::{Cell, Ref, RefCell};
use std::collections::HashSet;
use std::rc::Rc;
use std::sync::{Arc, LazyLock};

use larkspur::hooks::{Activity, Labels, Site};
use larkspur::{Budget, Charge, Context, Error, Frozen, Handle, Result, Thread, Value};

use super::call_text::{CallText, at_argument};
use super::encode::Encoder;
use super::environment::Environment;
use super::members::Members;
use crate::model::label::quoted;
use crate::model::target::Origin;
use crate::model::{Attribute, AttributeType, AttributeValue, Label, LabelRef, Package, PackageDefaults, RuleClass};
use crate::repo::folder::Folder;

/// The most errors after which a BUILD file goes on.
const MAX_ERRORS: usize = 100;
/// How far ahead of its needs a package reserves memory, so that threads seldom touch the job's shared count.
const RESERVE_AHEAD: usize = 16 << 10;
const BETWEEN_TRIALS: &str = "can be called in a test only through `t.targets`";

/// The host state of the threads that run a BUILD file and its symbolic macros.
pub(crate) struct PackageBuilder {
    pub build_file: Label,
    pub environment: Arc<Environment>,
    /// Counts the steps of the BUILD file and its macros.
    pub budget: Budget,
    /// The profile labels of the package.
    pub labels: Labels,
    pub(super) members: RefCell<Members>,
    pub(super) encoder: RefCell<Encoder>,
    pub(super) has_called_package: Cell<bool>,
    /// The symbolic macros that are running, outermost first.
    pub(super) macros: RefCell<Vec<Rc<MacroCall>>>,
    /// The finalizers that wait for the end of the BUILD file.
    pub(super) finalizers: RefCell<Vec<Rc<MacroCall>>>,
    /// Once finalizers have started, how many targets there were before.
    pub(super) targets_before_finalizers: Cell<Option<usize>>,
    /// A list of the views that `existing_rules` has given of the first targets.
    pub(super) rule_views: RefCell<Option<Handle>>,
    /// Why the package may not be touched at present.
    closed: Cell<Option<&'static str>>,
    /// For the trials of a test: how many frames there are outside the one that is under way.
    frames_outside_trial: Option<Cell<usize>>,
    /// The implementations of test rules that the BUILD file itself has defined, by the addresses of their classes.
    unfrozen_implementations: RefCell<Vec<(usize, Handle)>>,
    /// The names that turned out to be in a subpackage.
    misplaced: RefCell<HashSet<Box<str>>>,
    /// The folder that was last found to be in no subpackage, which the next name is likely to share.
    last_own_folder: RefCell<String>,
    charge: RefCell<Charge>,
    bytes_kept: Cell<usize>,
    /// The profile labels for calls of each rule class that has been called.
    rule_labels: RefCell<Vec<(Arc<RuleClass>, Labels)>>,
    /// The origin that was last asked for, which the next target is likely to share.
    last_origin: RefCell<Option<(CallSite, Arc<Origin>)>>,
}

/// A call of a symbolic macro.
pub(super) struct MacroCall {
    pub name: Box<str>,
    pub origin: Arc<Origin>,
    pub is_finalizer: bool,
    /// What all calls of one macro share.
    pub identity: u64,
    /// The file that defines the macro.
    pub file: Arc<Label>,
    pub implementation: Frozen,
    pub arguments: Vec<(Box<str>, AttributeValue)>,
    /// The frames on the thread that made the call, innermost first.
    pub callers: Vec<Site>,
    /// Whether it has called a macro under its own name, which then takes that name over.
    pub has_passed_on_name: Cell<bool>,
}

/// An instruction of the BUILD file, and the id of the function that it called.
type CallSite = (u32, u64);

impl PackageBuilder {
    pub fn new(build_file: Label, environment: Arc<Environment>) -> Result<Self> {
        let budget = environment.budget_for_file();
        Self::with_budget(build_file, environment, budget)
    }

    /// A builder for the trials of one test. It is closed between them, and every error ends one.
    pub(super) fn for_trials(build_file: Label, environment: Arc<Environment>, budget: Budget) -> Result<Self> {
        let (closed, frames_outside_trial) = (Cell::new(Some(BETWEEN_TRIALS)), Some(Cell::new(0)));
        Ok(Self { closed, frames_outside_trial, ..Self::with_budget(build_file, environment, budget)? })
    }

    fn with_budget(build_file: Label, environment: Arc<Environment>, budget: Budget) -> Result<Self> {
        let shown = environment.repositories.display(LabelRef { name: "", ..build_file.as_ref() });
        let mut members = Members::new(build_file.clone());
        members.package.defaults = repository_defaults(&environment, build_file.repository());
        Ok(Self {
            labels: Labels::new([("package", shown.trim_end_matches(':'))]),
            members: RefCell::new(members),
            encoder: RefCell::new(Encoder::new(environment.clone(), build_file.clone())),
            charge: RefCell::new(budget.reserve(size_of::<Package>())?),
            bytes_kept: Cell::new(size_of::<Package>()),
            build_file,
            environment,
            budget,
            has_called_package: Cell::new(false),
            macros: RefCell::default(),
            finalizers: RefCell::default(),
            targets_before_finalizers: Cell::new(None),
            rule_views: RefCell::default(),
            closed: Cell::new(None),
            frames_outside_trial: None,
            unfrozen_implementations: RefCell::default(),
            misplaced: RefCell::default(),
            last_own_folder: RefCell::default(),
            rule_labels: RefCell::default(),
            last_origin: RefCell::default(),
        })
    }

    /// The package that a native function is running in, even if a function of a rule called it.
    pub(super) fn around(cx: Context<'_>) -> Result<&Rc<Self>> {
        cx.state().map_err(|_| Error::new("can be called only from a BUILD file or a macro"))
    }

    /// The package that a native function may read and change.
    #[inline]
    pub(super) fn of(cx: Context<'_>) -> Result<&Rc<Self>> {
        let builder = Self::around(cx)?;
        builder.closed.get().map_or(Ok(builder), |reason| Err(Error::new(reason)))
    }

    /// The package that a native function is running in, or an error if a symbolic macro called the function.
    pub(super) fn outside_macros(cx: Context<'_>) -> Result<&Rc<Self>> {
        match Self::of(cx)? {
            builder if builder.macros.borrow().is_empty() => Ok(builder),
            _ => Err(Error::new("cannot be called in a symbolic macro")),
        }
    }

    /// Runs a function of a rule, which then cannot touch the package.
    pub(super) fn callback<R>(&self, call: impl FnOnce() -> R) -> R {
        self.closed.set(Some("cannot be called in a function of a rule"));
        let result = call();
        self.closed.set(None);
        result
    }

    /// Opens the package, with nothing in it, for the functions that the running native function calls.
    pub(super) fn start_trial(&self, cx: Context<'_>) -> Result<()> {
        if self.closed.get() != Some(BETWEEN_TRIALS) {
            return Err(Error::new("cannot be called inside itself"));
        }
        self.closed.set(None);
        self.frames_outside_trial.iter().for_each(|count| count.set(cx.with_frames(|frames| frames.count())));
        self.members.borrow_mut().package.defaults =
            repository_defaults(&self.environment, self.build_file.repository());
        Ok(())
    }

    /// Closes the package, and takes what has been declared in it.
    pub(super) fn end_trial(&self) -> Package {
        let package = self.finish(None);
        self.closed.set(Some(BETWEEN_TRIALS));
        self.bytes_kept.take();
        self.has_called_package.take();
        self.finalizers.take();
        self.targets_before_finalizers.take();
        self.unfrozen_implementations.take();
        self.last_origin.take();
        self.rule_views.take();
        package
    }

    /// Keeps the implementation of a test rule that is being called.
    pub(super) fn keep_implementation<'a>(&self, cx: Context<'a>, class: &Arc<RuleClass>, implementation: Value<'a>) {
        let address = Arc::as_ptr(class).addr();
        if let Some(frozen) = Frozen::of(implementation) {
            self.members.borrow_mut().package.implementations.insert(address, frozen);
        } else if self.macros.borrow().is_empty() {
            self.unfrozen_implementations.borrow_mut().push((address, Handle::new(cx, implementation)));
        }
    }

    /// Freezes the implementations that were made on the thread of the BUILD file, now that it has ended.
    pub fn freeze_implementations(&self, thread: &mut Thread) -> Result<()> {
        let unfrozen = self.unfrozen_implementations.take();
        if !unfrozen.is_empty() {
            let frozen = thread.freeze(|cx| {
                cx.alloc(unfrozen.iter().map(|(_, handle)| handle.get(cx)).collect::<Result<Vec<_>>>()?)
            })?;
            let addresses = unfrozen.iter().map(|(address, _)| *address);
            self.members.borrow_mut().package.implementations.extend(addresses.zip(frozen.unpack::<Vec<Frozen>>()?));
        }
        Ok(())
    }

    pub(super) fn folder(&self) -> Result<&Folder> {
        let root = self.environment.repositories.root(self.build_file.repository())?;
        root.descend(self.build_file.package())?.ok_or_else(|| Error::new("the package's folder is gone"))
    }

    /// A copy of a value of some type, as written in this package.
    pub(super) fn detach<'a>(&self, cx: Context<'a>, kind: AttributeType, value: Value<'a>) -> Result<AttributeValue> {
        self.encoder.borrow_mut().detach(cx, kind, value)
    }

    /// Fails, pointing at the argument, if a value is not of an attribute's type.
    pub(super) fn check_type<'a>(&self, cx: Context<'a>, attribute: &Attribute, value: Value<'a>) -> Result<()> {
        self.encoder.borrow_mut().check_type(cx, attribute, value)
    }

    /// Counts memory that the package will keep.
    #[inline]
    pub(super) fn keep(&self, bytes: usize) -> Result<()> {
        let (kept, mut charge) = (self.bytes_kept.get() + bytes, self.charge.borrow_mut());
        if let Some(lacking @ 1..) = kept.checked_sub(charge.bytes()) {
            charge.grow(lacking + RESERVE_AHEAD)?;
        }
        self.bytes_kept.set(kept);
        Ok(())
    }

    /// Records an error after which Bazel lets the BUILD file go on. `keyword` is the argument that it is about.
    #[cold]
    pub(super) fn report(&self, cx: Context<'_>, error: Error, keyword: &[u8]) -> Result<()> {
        if self.frames_outside_trial.is_some() {
            return Err(if error.backtrace().is_empty() { at_argument(cx, error, keyword) } else { error });
        } else if error.kind().is_limit() || self.members.borrow().package.errors.len() > MAX_ERRORS {
            return self.report_traced(error);
        }
        let mut callers = frames(cx);
        let error = match error.backtrace() {
            [] => at_argument(cx, error.context(callers.first().map_or("", |site| site.function.name())), keyword),
            _ => return self.report_traced(error.called_from(self.macro_callers())),
        };
        cx.show_failure(&error);
        callers.extend(self.macro_callers());
        self.report_traced(error.called_from(callers))
    }

    /// Records an error that has its whole backtrace, and lets the BUILD file go on unless it is about a limit.
    #[cold]
    pub(super) fn report_traced(&self, error: Error) -> Result<()> {
        if error.kind().is_limit() || self.frames_outside_trial.is_some() {
            return Err(error);
        }
        let errors = &mut self.members.borrow_mut().package.errors;
        if errors.len() == MAX_ERRORS {
            errors.push(Error::new(format!("{} has more errors, which are not shown", self.build_file.path())));
        } else if errors.len() < MAX_ERRORS {
            self.keep(error.message().len())?;
            errors.push(error);
        }
        Ok(())
    }

    /// The frames on the threads that called the running symbolic macros, innermost first.
    pub(super) fn macro_callers(&self) -> Vec<Site> {
        self.macros.borrow().iter().rev().flat_map(|call| call.callers.iter().cloned()).collect()
    }

    /// Reports a name of this package whose path leads into a subpackage. Such a target is dropped.
    #[inline]
    pub(super) fn check_boundary(&self, cx: Context<'_>, name: &str, keyword: &[u8]) -> Result<()> {
        match memchr::memrchr(b'/', name.as_bytes()).map(|slash| &name[..slash]) {
            Some(folder) if *self.last_own_folder.borrow() != folder => self.check_folder(cx, name, folder, keyword),
            _ => Ok(()),
        }
    }

    fn check_folder(&self, cx: Context<'_>, name: &str, folder: &str, keyword: &[u8]) -> Result<()> {
        let Some(inner) = self.folder()?.package_on(folder)? else {
            folder.clone_into(&mut self.last_own_folder.borrow_mut());
            return Ok(());
        };
        if !self.misplaced.borrow_mut().insert(name.into()) {
            return Ok(());
        }
        self.keep(name.len())?;
        let path = self.build_file.sibling(name).path();
        let meant =
            LabelRef { package: &inner.relative, name: &path[inner.relative.len() + 1..], ..self.build_file.as_ref() };
        let error = Error::new(format!("{} crosses into the subpackage //{}", quoted(name), inner.relative));
        self.report(
            cx,
            error.with_help(format!("did you mean `{}`?", self.environment.repositories.display(meant))),
            keyword,
        )
    }

    /// The name of the running symbolic macro, if a target may still take it.
    pub(super) fn own_macro(&self) -> Option<Rc<MacroCall>> {
        self.macros.borrow().last().filter(|call| !call.has_passed_on_name.get()).cloned()
    }

    /// The profile labels for a call of `class`. No rule can be called while they are borrowed.
    pub(super) fn labels_for(&self, class: &Arc<RuleClass>) -> Ref<'_, Labels> {
        let known = self.rule_labels.borrow().iter().rposition(|(other, _)| Arc::ptr_eq(other, class));
        let position = known.unwrap_or_else(|| {
            let mut all = self.rule_labels.borrow_mut();
            all.push((class.clone(), Labels::new(self.labels.iter().chain([("rule", class.name())]))));
            all.len() - 1
        });
        Ref::map(self.rule_labels.borrow(), |all| &all[position].1)
    }

    /// The call in the BUILD file that led to the running rule or symbolic macro. If that was called directly, the
    /// macro is `own_name`.
    pub(super) fn origin(&self, cx: Context<'_>, own_name: Option<&str>) -> Result<Arc<Origin>> {
        if let Some(innermost) = self.macros.borrow().last() {
            return Ok(innermost.origin.clone());
        }
        let own_frames = |outside: &Cell<usize>| cx.with_frames(|frames| frames.count()).saturating_sub(outside.get());
        let own_frames = self.frames_outside_trial.as_ref().map_or(usize::MAX, own_frames);
        cx.with_frames(|frames| {
            let (mut top_level, mut callee, mut depth) = (None, None, 0);
            for frame in frames.take(own_frames) {
                (callee, top_level, depth) = (top_level, Some(frame), depth + 1);
            }
            let key = (top_level.map_or(0, |frame| frame.pc), callee.map_or(0, |frame| frame.function.id()));
            let mut last = self.last_origin.borrow_mut();
            if let Some((_, origin)) = last.as_ref().filter(|(last_key, _)| *last_key == key) {
                return Ok(origin.clone());
            }
            let macro_name = callee.filter(|_| depth > 2).map(|frame| frame.function.name()).or(own_name);
            let origin = Arc::new(top_level.and_then(|it| describe(&it.site(), macro_name)).unwrap_or_default());
            let names = [&origin.macro_name, &origin.given_name].into_iter().flatten();
            self.keep(size_of::<Origin>() + names.map(|name| name.len()).sum::<usize>())?;
            *last = Some((key, origin.clone()));
            Ok(origin)
        })
    }

    /// Forgets what has been declared, as Bazel does when it could not read all that the package needs.
    pub fn discard(&self) {
        let mut members = self.members.borrow_mut();
        let errors = std::mem::take(&mut members.package.errors);
        *members = Members::new(self.build_file.clone());
        members.package.errors = errors;
        self.finalizers.take();
    }

    /// The finished package, with the error that ended its BUILD file.
    pub fn finish(&self, error: Option<Error>) -> Package {
        static SORTING: LazyLock<Activity> = LazyLock::new(|| Activity::new("<sort targets>"));
        let mut package = self.members.replace(Members::new(self.build_file.clone())).package;
        let misplaced = self.misplaced.take();
        if !misplaced.is_empty() {
            package.targets.retain(|target| !misplaced.contains(&target.name));
            package.declared_files.retain(|file| !misplaced.contains(&file.name));
        }
        SORTING.run(|| package.targets.sort_unstable_by(|a, b| a.name.cmp(&b.name)));
        package.groups.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        package.targets.shrink_to_fit();
        package.declared_files.shrink_to_fit();
        package.errors.extend(error);
        if let Ok(nothing) = self.budget.reserve(0) {
            let mut charge = self.charge.replace(nothing);
            charge.shrink(charge.bytes() - self.bytes_kept.get());
            package.charge = Some(charge);
        }
        package
    }
}

/// The frames that are under way, innermost first.
pub(super) fn frames(cx: Context<'_>) -> Vec<Site> {
    cx.with_frames(|frames| frames.map(|frame| frame.site()).collect())
}

fn describe(call: &Site, macro_name: Option<&str>) -> Option<Origin> {
    let (source, start) = call.position()?;
    let mut text = CallText::at(source.text(), start);
    let (line, column) = source.line_column(start);
    let at = text.as_ref().map_or(start, CallText::position);
    // Bazel counts bytes. On a line that is too long to look back along for each call, characters will do.
    let before = &source.text()[(at.0 as usize).saturating_sub(4096)..at.0 as usize];
    let parenthesis = match memchr::memrchr(b'\n', before).map(|line_end| (before.len() - line_end) as u32) {
        Some(bytes) if bytes > at.0 - start.0 => (line, bytes),
        _ => source.line_column(at),
    };
    let given_name = macro_name.and(text.as_mut()).and_then(|text| text.keyword(b"name").and_then(|_| text.literal()));
    let (macro_name, given_name) = (macro_name.map(Box::from), given_name.map(Box::from));
    Some(Origin { position: (line, column), parenthesis, macro_name, given_name, symbolic_call: None })
}

/// What a repository's `REPO.bazel` and Bazel's flags set for each of its packages.
fn repository_defaults(environment: &Environment, repository: &str) -> PackageDefaults {
    let repositories = &environment.repositories;
    let mut defaults = repositories.manifest(repository).and_then(|it| it.defaults.clone()).unwrap_or_default();
    for label in defaults.visibility.iter_mut().chain(&mut defaults.package_metadata) {
        let canonical = match label.repository() {
            "" if label.package() == "visibility" => String::new(),
            "" => repository.to_owned(),
            apparent => repositories.canonical(repository, apparent),
        };
        *label = Label::new(&canonical, label.package(), label.name());
    }
    if defaults.visibility.is_empty() && environment.settings().public_by_default {
        defaults.visibility.push(LabelRef::PUBLIC.to_label());
    }
    defaults
}
