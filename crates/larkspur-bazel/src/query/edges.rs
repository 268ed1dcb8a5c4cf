//! What each kind of target depends on, as `bazel query` sees it.

use super::item::{Item, View, names_group};
use super::suites::gathered_tests;
use crate::model::{Attribute, DefaultSource, Dependency, File, FileKind, Label, LabelRef, Package, RuleClass, Target};

/// Which of a rule's dependencies count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Follow {
    /// Those that the call of the rule did not set. Bazel's `--noimplicit_deps` turns this off.
    pub implicit_deps: bool,
    /// Those that are built to run during the build. Bazel's `--notool_deps` turns this off.
    pub tool_deps: bool,
}

impl Default for Follow {
    fn default() -> Self {
        Self { implicit_deps: true, tool_deps: true }
    }
}

/// Why one target depends on another.
#[derive(Clone, Copy)]
pub(super) enum Reason<'i> {
    /// An attribute of a rule has the label.
    Attribute(Dependency<'i>),
    /// The rule is a suite that gathers the test, or a setting whose default is the label.
    Gathered,
    /// The rule's class needs the toolchain type.
    ToolchainType,
    /// A visibility or another group names the package group.
    Group,
    /// The rule makes the file.
    Generator,
}

impl Reason<'_> {
    /// Whether Bazel itself adds the dependency.
    pub fn is_built_in(self) -> bool {
        matches!(self, Self::Attribute(it) if !it.is_explicit && it.attribute.name.starts_with(['$', ':']))
    }
}

impl Follow {
    /// Visits the labels that a target depends on. One may come more than once.
    pub(super) fn for_each_edge<'i>(self, item: &'i Item, visit: &mut impl FnMut(LabelRef<'i>, Reason<'i>)) {
        match item.view() {
            View::Rule(package, rule) => {
                self.for_each_input(package, rule, visit);
                visit_visibility(package, rule, self.implicit_deps, visit);
                if self.implicit_deps {
                    let types = rule.class().toolchain_types();
                    types.iter().for_each(|label| visit(label.as_ref(), Reason::ToolchainType));
                }
            }
            View::Generated(package, rule) => {
                visit(package.label(rule.name()), Reason::Generator);
                visit_visibility(package, rule, true, visit);
            }
            View::Source(_, File { kind: FileKind::Exported(labels), .. }) => visit_groups(labels, visit),
            View::Source(package, _) => visit_groups(&package.defaults().visibility, visit),
            View::Group(_, group) => visit_groups(&group.includes, visit),
            View::Needed | View::Unknown => {}
        }
    }

    /// Visits the labels that a rule depends on through its attributes.
    pub(super) fn for_each_input<'p>(
        self,
        package: &'p Package,
        rule: &'p Target,
        visit: &mut impl FnMut(LabelRef<'p>, Reason<'p>),
    ) {
        package.for_each_dependency(rule, |dependency| {
            let Dependency { label, attribute, is_explicit, is_condition } = dependency;
            let is_followed = (is_explicit || self.implicit_deps) && (self.tool_deps || !attribute.is_tool);
            // Bazel also keeps every condition in an implicit attribute of its own.
            if is_followed || (is_condition && self.implicit_deps) {
                visit(label, Reason::Attribute(dependency));
            }
        });
        gathered_tests(package, rule).into_iter().for_each(|test| visit(package.label(test.name()), Reason::Gathered));
        if self.implicit_deps {
            package.for_label_of_setting(rule, |label| visit(label, Reason::Gathered));
        }
    }

    /// What the aspects on a dependency add to the dependencies of its user, provided that it is a rule.
    pub(super) fn added_by_aspects(self, reason: Reason<'_>) -> impl Iterator<Item = &Label> {
        let attribute = match reason {
            Reason::Attribute(it) if !it.is_condition => Some(it.attribute),
            _ => None,
        };
        attribute.into_iter().flat_map(move |attribute| self.needed_by_aspects(attribute))
    }

    /// What the aspects of an attribute depend on.
    pub(super) fn needed_by_aspects(self, attribute: &Attribute) -> impl Iterator<Item = &Label> {
        let is_followed = move |is_tool: bool| self.implicit_deps && (self.tool_deps || !is_tool);
        attribute.aspect_labels.iter().filter(move |it| is_followed(it.1)).map(|(label, _)| label)
    }
}

/// Whether Bazel may give rules of this class implicit dependencies that loading does not show.
pub(super) fn has_hidden_edges(class: &RuleClass) -> bool {
    const FULLY_KNOWN: [&str; 14] = [
        "alias",
        "config_feature_flag",
        "config_setting",
        "constraint_setting",
        "constraint_value",
        "environment",
        "filegroup",
        "genrule",
        "label_flag",
        "label_setting",
        "platform",
        "test_suite",
        "toolchain",
        "toolchain_type",
    ];
    match class.file() {
        None => !FULLY_KNOWN.contains(&class.name()),
        Some(_) => class.attributes().any(|attribute| attribute.default_source == DefaultSource::Configuration),
    }
}

fn visit_visibility<'p>(
    package: &'p Package,
    rule: &'p Target,
    with_default: bool,
    visit: &mut impl FnMut(LabelRef<'p>, Reason<'p>),
) {
    let is_set = package.for_each_label(rule, "visibility", |label| {
        if names_group(label) {
            visit(label, Reason::Group);
        }
    });
    if !is_set && with_default && rule.symbolic_macro_file().is_none() && rule.class().name() != "config_setting" {
        visit_groups(&package.defaults().visibility, visit);
    }
}

fn visit_groups<'p>(labels: &'p [Label], visit: &mut impl FnMut(LabelRef<'p>, Reason<'p>)) {
    labels.iter().map(Label::as_ref).filter(|it| names_group(*it)).for_each(|label| visit(label, Reason::Group));
}
