//! The things that a query's answer is made of: rules, files and package groups.

use std::sync::Arc;

use crate::model::{File, FileKind, Label, LabelRef, Package, PackageGroup, Target};

/// A target of any kind, which keeps its package alive.
#[derive(Clone, Debug)]
pub(super) enum Item {
    /// A rule, by its position in [`Package::targets`].
    Rule(Arc<Package>, u32),
    /// A package group, by its position in [`Package::groups`].
    Group(Arc<Package>, u32),
    /// A file, by its position in [`Package::files`].
    File(Arc<Package>, u32),
    /// A `.bzl` or BUILD file that the package needs in order to load. No package has to declare it.
    Needed(Arc<Package>, Arc<Label>),
    /// A target that comes with Bazel, in a repository that was not supplied.
    Unknown(Arc<Label>),
}

/// What an [`Item`] refers to.
#[derive(Clone, Copy)]
pub(super) enum View<'i> {
    Rule(&'i Package, &'i Target),
    Group(&'i Package, &'i PackageGroup),
    Source(&'i Package, &'i File),
    /// A file, and the rule that makes it.
    Generated(&'i Package, &'i Target),
    Needed,
    Unknown,
}

impl Item {
    pub fn view(&self) -> View<'_> {
        match self {
            Self::Rule(package, at) => View::Rule(package, &package.targets()[*at as usize]),
            Self::Group(package, at) => View::Group(package, &package.groups()[*at as usize]),
            Self::File(package, at) => match &package.files()[*at as usize] {
                File { kind: FileKind::Output(rule), .. } => {
                    package.target(rule).map_or(View::Unknown, |rule| View::Generated(package, rule))
                }
                file => View::Source(package, file),
            },
            Self::Needed(..) => View::Needed,
            Self::Unknown(_) => View::Unknown,
        }
    }

    pub fn label(&self) -> LabelRef<'_> {
        match self {
            Self::Rule(package, at) => package.label(package.targets()[*at as usize].name()),
            Self::Group(package, at) => package.label(&package.groups()[*at as usize].name),
            Self::File(package, at) => package.label(&package.files()[*at as usize].name),
            Self::Needed(_, label) | Self::Unknown(label) => Label::as_ref(label),
        }
    }

    /// The package that declares it. As in Bazel, that of a `.bzl` file is the first that was found to load it.
    pub fn package(&self) -> Option<&Arc<Package>> {
        match self {
            Self::Rule(package, _) | Self::Group(package, _) | Self::File(package, _) => Some(package),
            Self::Needed(package, _) => Some(package),
            Self::Unknown(_) => None,
        }
    }

    pub fn rule(&self) -> Option<(&Package, &Target)> {
        if let Self::Rule(package, at) = self { Some((package, &package.targets()[*at as usize])) } else { None }
    }

    /// The two words of its kind, such as `cc_library rule` or `source file`.
    pub fn kind(&self) -> [&str; 2] {
        match self.view() {
            View::Rule(_, target) => [target.class().name(), "rule"],
            View::Group(..) => ["package", "group"],
            View::Source(..) | View::Needed => ["source", "file"],
            View::Generated(..) => ["generated", "file"],
            View::Unknown => ["unknown", "target"],
        }
    }

    /// The file, line and column that Bazel gives as its place.
    pub fn place(&self) -> (LabelRef<'_>, (u32, u32)) {
        match self.view() {
            View::Rule(package, rule) | View::Generated(package, rule) => {
                (package.build_file().as_ref(), rule.parenthesis())
            }
            View::Group(package, group) => (package.build_file().as_ref(), group.parenthesis),
            View::Source(..) | View::Needed | View::Unknown => (self.label(), (1, 1)),
        }
    }

    /// The labels that say who may depend on it. Nothing means private.
    pub fn visibility(&self) -> Vec<Label> {
        match self.view() {
            View::Rule(package, rule) | View::Generated(package, rule) => rule_visibility(package, rule).0,
            View::Source(_, File { kind: FileKind::Exported(labels), .. }) => labels.clone(),
            View::Source(package, _) => package.defaults().visibility.clone(),
            View::Group(..) | View::Needed | View::Unknown => vec![LabelRef::PUBLIC.to_label()],
        }
    }
}

/// The visibility of a rule, and whether its call set that.
pub(super) fn rule_visibility(package: &Package, rule: &Target) -> (Vec<Label>, bool) {
    match package.value(rule, "visibility") {
        // A `config_setting` does not take its package's default.
        Some((_, false)) if rule.class().name() == "config_setting" => (vec![LabelRef::PUBLIC.to_label()], false),
        Some((value, is_explicit)) => (value.labels(), is_explicit),
        None => (Vec::new(), false),
    }
}

/// Whether a label in a visibility names a package group, as opposed to packages or everybody.
pub(super) fn names_group(label: LabelRef<'_>) -> bool {
    !label.is_beside(LabelRef::PUBLIC) && !matches!(label.name, "__pkg__" | "__subpackages__")
}
