//! Packages: all that one BUILD file declared.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::{Arc, OnceLock};

use foldhash::fast::RandomState;
use larkspur::{Charge, Error, Frozen};

use super::label::{Label, LabelRef};
use super::record::RecordReader;
use super::schema::{Attribute, DefaultSource};
use super::target::{SymbolicCall, Target};
use super::value::AttributeValue;
use super::visibility::PackageSpec;

/// What one BUILD file declared. After an error it has what was declared before that.
#[derive(Debug)]
pub struct Package {
    pub(crate) build_file: Label,
    pub(crate) targets: Vec<Target>,
    /// The outputs and the exported files.
    pub(crate) declared_files: Vec<File>,
    pub(crate) groups: Vec<PackageGroup>,
    /// The name of every call of a symbolic macro, and the calls that are not inside another.
    pub(crate) macro_names: HashSet<Box<str>, RandomState>,
    pub(crate) outermost_macros: Vec<Arc<SymbolicCall>>,
    pub(crate) defaults: PackageDefaults,
    pub(crate) loads: Vec<Arc<BzlFile>>,
    pub(crate) globs: Vec<Glob>,
    pub(crate) errors: Vec<Error>,
    /// The implementations of its test rules, if they are kept, by the addresses of their classes.
    pub(crate) implementations: BTreeMap<usize, Frozen>,
    /// Few questions need the source files that rules name, so they are gathered when first asked for.
    pub(crate) all_files: OnceLock<Vec<File>>,
    /// Keeps the package's memory counted for as long as it lives.
    pub(crate) charge: Option<Charge>,
}

/// A file that is a target. It need not exist.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct File {
    /// The name within the package.
    pub name: Box<str>,
    /// How it came to be a target.
    pub kind: FileKind,
    /// Whether `exports_files` named it in a symbolic macro, which can hide it from the rest of its package.
    pub(crate) is_exported_by_macro: bool,
}

impl File {
    pub(crate) fn new(name: impl Into<Box<str>>, kind: FileKind) -> Self {
        Self { name: name.into(), kind, is_exported_by_macro: false }
    }
}

/// How a [`File`] came to be a target.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FileKind {
    /// A source file that a rule or a symbolic macro is given, or the BUILD file. It has the package's default visibility.
    Source,
    /// A source file that `exports_files` names, with its visibility.
    Exported(Vec<Label>),
    /// A file that the rule of this name makes.
    Output(Box<str>),
}

/// The result of `package_group`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PackageGroup {
    /// The name within the package.
    pub name: Box<str>,
    /// Its own entries.
    pub packages: Vec<PackageSpec>,
    /// The groups whose packages it also has.
    pub includes: Vec<Label>,
    /// The line and column of the opening parenthesis of the call in the BUILD file.
    pub parenthesis: (u32, u32),
}

/// What `package`, `licenses` and the repository's `REPO.bazel` set for every target.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct PackageDefaults {
    /// `default_visibility`. Nothing means private.
    pub visibility: Vec<Label>,
    /// `default_testonly`
    pub testonly: bool,
    /// `default_deprecation`
    pub deprecation: Option<Box<str>>,
    /// `default_package_metadata`
    pub package_metadata: Vec<Label>,
    /// `features`
    pub features: Vec<Box<str>>,
    /// `licenses`
    pub licenses: Vec<Box<str>>,
}

/// A `.bzl` or `.scl` file that has been loaded.
#[derive(Debug)]
#[non_exhaustive]
pub struct BzlFile {
    /// Its label.
    pub label: Label,
    /// The files that it loads itself.
    pub loads: Vec<Arc<BzlFile>>,
}

/// A chain of loads may be any length, so it is taken apart without recursion.
impl Drop for BzlFile {
    fn drop(&mut self) {
        while let Some(loaded) = self.loads.pop() {
            self.loads.extend(Arc::into_inner(loaded).into_iter().flat_map(|mut it| std::mem::take(&mut it.loads)));
        }
    }
}

/// The patterns of one call of `glob` or `subpackages`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Glob {
    /// What it asked for.
    pub include: Vec<Box<str>>,
    /// What it left out.
    pub exclude: Vec<Box<str>>,
}

/// A label that a target depends on.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Dependency<'p> {
    /// What it depends on.
    pub label: LabelRef<'p>,
    /// The attribute that has the label.
    pub attribute: &'p Attribute,
    /// Whether the call set that attribute.
    pub is_explicit: bool,
    /// Whether the label is a key of a `select`.
    pub is_condition: bool,
}

impl Package {
    /// A package in which nothing is declared yet.
    pub(crate) fn empty(build_file: Label) -> Self {
        Self {
            build_file,
            targets: Vec::new(),
            declared_files: Vec::new(),
            groups: Vec::new(),
            macro_names: HashSet::default(),
            outermost_macros: Vec::new(),
            defaults: PackageDefaults::default(),
            loads: Vec::new(),
            globs: Vec::new(),
            errors: Vec::new(),
            implementations: BTreeMap::new(),
            all_files: OnceLock::new(),
            charge: None,
        }
    }

    /// The label of the BUILD file, which also says what repository the package is in.
    pub fn build_file(&self) -> &Label {
        &self.build_file
    }

    /// The package's path in its repository, which is empty for the root.
    pub fn name(&self) -> &str {
        self.build_file.package()
    }

    /// The label of a name in it.
    pub fn label<'p>(&'p self, name: &'p str) -> LabelRef<'p> {
        LabelRef { name, ..self.build_file.as_ref() }
    }

    /// Its rules, sorted by name.
    pub fn targets(&self) -> &[Target] {
        &self.targets
    }

    /// The rule of this name.
    pub fn target(&self, name: &str) -> Option<&Target> {
        self.targets.binary_search_by(|target| target.name().cmp(name)).ok().map(|index| &self.targets[index])
    }

    /// Its package groups, sorted by name.
    pub fn groups(&self) -> &[PackageGroup] {
        &self.groups
    }

    /// The package group of this name.
    pub fn group(&self, name: &str) -> Option<&PackageGroup> {
        self.groups.binary_search_by(|group| (*group.name).cmp(name)).ok().map(|index| &self.groups[index])
    }

    /// Its files, sorted by name: the BUILD file, outputs, exported files, and what its rules and symbolic macros
    /// are given and it does not otherwise declare.
    pub fn files(&self) -> &[File] {
        self.all_files.get_or_init(|| {
            let here = self.build_file.as_ref();
            let mut named = BTreeSet::from([here.name]);
            // What only a symbolic macro's own code names does not become a target.
            for target in self.targets.iter().filter(|target| target.symbolic_macro_file().is_none()) {
                self.for_each_dependency(target, |Dependency { label, .. }| {
                    named.extend(label.is_beside(here).then_some(label.name));
                });
                self.for_label_of_setting(target, |label| named.extend(label.is_beside(here).then_some(label.name)));
            }
            let inputs = self.outermost_macros.iter().flat_map(|call| &call.inputs);
            named.extend(inputs.filter(|label| label.as_ref().is_beside(here)).map(Label::name));
            self.macro_names.iter().for_each(|name| _ = named.remove(&**name));
            self.declared_files.iter().for_each(|file| _ = named.remove(&*file.name));
            let sources = named.into_iter().map(|name| File::new(name, FileKind::Source));
            let mut files: Vec<_> = sources.chain(self.declared_files.iter().cloned()).collect();
            files.retain(|file| self.target(&file.name).is_none() && self.group(&file.name).is_none());
            files.sort_unstable_by(|a, b| a.name.cmp(&b.name));
            files
        })
    }

    /// The file of this name.
    pub fn file(&self, name: &str) -> Option<&File> {
        self.files().binary_search_by(|file| (*file.name).cmp(name)).ok().map(|index| &self.files()[index])
    }

    /// What it sets for every target.
    pub fn defaults(&self) -> &PackageDefaults {
        &self.defaults
    }

    /// The files that the BUILD file loads itself.
    pub fn loads(&self) -> &[Arc<BzlFile>] {
        &self.loads
    }

    /// The patterns by which it listed files.
    pub fn globs(&self) -> &[Glob] {
        &self.globs
    }

    /// What is wrong with it, in the order found. The BUILD file goes on after some errors, as it does in Bazel.
    pub fn errors(&self) -> &[Error] {
        &self.errors
    }

    /// The first of its errors.
    pub fn error(&self) -> Option<&Error> {
        self.errors.first()
    }

    /// The attributes that the call of one of its rules set, other than `name`, in the order of the call.
    pub fn attributes<'p>(&'p self, target: &'p Target) -> impl Iterator<Item = (&'p Attribute, AttributeValue)> {
        let mut reader = self.reader(target);
        let entries = std::iter::from_fn(move || Some((reader.key()?, reader.value())));
        let explicit = entries.filter(|(key, _)| key.is_explicit);
        explicit.map(|(key, value)| (&*target.class.schema.attributes()[key.position], value))
    }

    /// The value of an attribute of one of its rules, set or not, and whether the call set it. It is `None` if the
    /// rule has no such attribute.
    pub fn value(&self, target: &Target, attribute: &str) -> Option<(AttributeValue, bool)> {
        let position = target.class.schema.position(attribute.as_bytes())?;
        let mut reader = self.reader(target);
        Some(match reader.seek(position) {
            Some(key) => (reader.value(), key.is_explicit),
            None => (self.default(target, &target.class.schema.attributes()[position]), false),
        })
    }

    /// The visibility of one of its rules, as written there or in the package's default. Nothing means private.
    pub fn visibility(&self, target: &Target) -> Vec<Label> {
        self.value(target, "visibility").map(|(value, _)| value.labels()).unwrap_or_default()
    }

    /// Visits the labels in one of its rules that are dependencies: those in attributes whose type says so, set or
    /// not and in every branch, and the keys of each `select` other than the default. A label may come more than once.
    pub fn for_each_dependency<'p>(&'p self, target: &'p Target, mut visit: impl FnMut(Dependency<'p>)) {
        let attributes = target.class.schema.attributes();
        let mut recorded = smallvec::SmallVec::<[usize; 16]>::new();
        let mut reader = self.reader(target);
        while let Some(key) = reader.key() {
            let attribute = &*attributes[key.position];
            recorded.push(key.position);
            // A branch of a `select` that is `None` stands for the default.
            if target.class.with_default_labels.contains(&key.position) && reader.clone().value().has_none_branch() {
                let is_explicit = key.is_explicit;
                let mut visit_default =
                    |label| visit(Dependency { label, attribute, is_explicit, is_condition: false });
                attribute.default.for_each_label(&mut |label| visit_default(label.as_ref()));
            }
            reader.visit_labels(&mut |label, is_condition| {
                if if is_condition { label != LabelRef::DEFAULT_CONDITION } else { attribute.kind.is_dependency() } {
                    visit(Dependency { label, attribute, is_explicit: key.is_explicit, is_condition });
                }
            });
        }
        self.for_each_default_label(target, |position, label| {
            if !recorded.contains(&position) {
                visit(Dependency { label, attribute: &attributes[position], is_explicit: false, is_condition: false });
            }
        });
    }

    /// Visits the labels in the defaults of a rule's dependencies, used or not, with the positions of their attributes.
    pub(crate) fn for_each_default_label<'p>(&'p self, target: &'p Target, mut visit: impl FnMut(usize, LabelRef<'p>)) {
        for &position in &target.class.with_default_labels {
            let attribute = &target.class.schema.attributes()[position];
            let mut visit_default = |label: &'p Label| visit(position, label.as_ref());
            match attribute.default_source {
                DefaultSource::Context if is_metadata(attribute) => {
                    self.default_metadata(target).iter().for_each(visit_default);
                }
                _ => attribute.default.for_each_label(&mut visit_default),
            }
        }
    }

    /// Visits the labels that one of its rules was given for an attribute, and says whether it was given a value.
    pub(crate) fn for_each_label<'p>(
        &'p self,
        target: &'p Target,
        attribute: &str,
        mut visit: impl FnMut(LabelRef<'p>),
    ) -> bool {
        let mut reader = self.reader(target);
        let key = target.class.schema.position(attribute.as_bytes()).and_then(|position| reader.seek(position));
        key.map(|_| reader.visit_labels(&mut |label, is_condition| _ = (!is_condition).then(|| visit(label)))).is_some()
    }

    /// Visits the default of one of its rules, if that is a build setting whose value is a label.
    pub(crate) fn for_label_of_setting<'p>(&'p self, target: &'p Target, visit: impl FnMut(LabelRef<'p>)) {
        if matches!(target.class.name(), "label_flag" | "label_setting") {
            self.for_each_label(target, "build_setting_default", visit);
        }
    }

    /// The implementation of one of its tests, if that was kept.
    pub(crate) fn implementation(&self, target: &Target) -> Option<&Frozen> {
        self.implementations.get(&Arc::as_ptr(&target.class).addr())
    }

    pub(crate) fn reader<'p>(&'p self, target: &'p Target) -> RecordReader<'p> {
        RecordReader { rest: &target.record, base: self.build_file.as_ref() }
    }

    fn default(&self, target: &Target, attribute: &Attribute) -> AttributeValue {
        let text = |text: &str| AttributeValue::String(text.into());
        match (&*attribute.name, attribute.default_source) {
            ("visibility", _) if target.symbolic_macro_file().is_none() => {
                AttributeValue::of_labels(&self.defaults.visibility)
            }
            ("testonly", DefaultSource::Context) => AttributeValue::Bool(self.defaults.testonly),
            ("deprecation", DefaultSource::Context) => {
                self.defaults.deprecation.as_deref().map_or(AttributeValue::None, text)
            }
            ("licenses", DefaultSource::Context) => {
                AttributeValue::List(self.defaults.licenses.iter().map(|license| text(license)).collect())
            }
            ("timeout", DefaultSource::Context) => {
                let size = self.value(target, "size").map(|(size, _)| size);
                text(TEST_SIZES.iter().find(|(it, _)| size == Some(text(it))).map_or("illegal", |(_, timeout)| timeout))
            }
            (_, DefaultSource::Context) if is_metadata(attribute) => {
                AttributeValue::of_labels(self.default_metadata(target))
            }
            _ => attribute.default.clone(),
        }
    }

    /// A rule that describes a package does not describe itself, which would be a cycle.
    fn default_metadata(&self, target: &Target) -> &[Label] {
        let is_description = target.class.file().is_some_and(|file| {
            matches!(file.repository().trim_end_matches(['+', '~']), "rules_license" | "package_metadata")
        });
        if is_description { &[] } else { &self.defaults.package_metadata }
    }
}

/// Each size of test, and the timeout that it implies.
pub(crate) const TEST_SIZES: [(&str, &str); 4] =
    [("small", "short"), ("medium", "moderate"), ("large", "long"), ("enormous", "eternal")];

/// Bazel 8 renamed the attribute.
fn is_metadata(attribute: &Attribute) -> bool {
    matches!(&*attribute.name, "package_metadata" | "applicable_licenses")
}
