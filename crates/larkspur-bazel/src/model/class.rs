//! Rule classes: what all targets of one kind have in common.

use std::sync::OnceLock;

use super::label::Label;
use super::schema::{Attribute, DefaultSource, Schema};

/// A kind of rule: one of Bazel's own, or the result of a call of `rule`.
#[derive(Debug)]
pub struct RuleClass {
    /// A class made by `rule` gets its name and file when it is first assigned to a global.
    pub(crate) named: OnceLock<(Box<str>, Option<Label>)>,
    pub(crate) schema: Schema,
    pub(crate) is_test: bool,
    pub(crate) is_executable: bool,
    /// Whether its implementation gives the verdict, in place of a program to run.
    pub(crate) is_analysis_test: bool,
    /// The names of the files that every target makes, in which `%{attribute}` stands for that attribute's value.
    pub(crate) output_templates: Vec<Box<str>>,
    pub(crate) toolchain_types: Vec<Label>,
    /// The positions in the schema of the attributes that need work even if a call does not set them.
    pub(crate) needed: Vec<usize>,
    /// The positions of the dependencies whose defaults may have labels.
    pub(crate) with_default_labels: Vec<usize>,
}

impl RuleClass {
    pub(crate) fn new(schema: Schema) -> Self {
        let is_needed = |it: &Attribute| {
            it.mandatory || it.repeated_default_label().is_some() || it.default_source == DefaultSource::Function
        };
        let has_default_labels = |it: &Attribute| {
            it.kind.is_dependency() && (it.default_source == DefaultSource::Context || it.default != it.kind.zero())
        };
        let positions = |test: &dyn Fn(&Attribute) -> bool| {
            (0..schema.attributes().len()).filter(|&at| test(&schema.attributes()[at])).collect()
        };
        let (needed, with_default_labels) = (positions(&is_needed), positions(&has_default_labels));
        let (output_templates, toolchain_types) = (Vec::new(), Vec::new());
        let named = OnceLock::new();
        Self {
            named,
            schema,
            is_test: false,
            is_executable: false,
            is_analysis_test: false,
            output_templates,
            toolchain_types,
            needed,
            with_default_labels,
        }
    }

    /// The name that `query` prints. Two classes may share it.
    pub fn name(&self) -> &str {
        self.named.get().map_or("rule", |(name, _)| name)
    }

    /// The file in which it got its name, unless it is built in.
    pub fn file(&self) -> Option<&Label> {
        self.named.get()?.1.as_ref()
    }

    /// Every attribute but `name` and the three that start with `generator_`, which [`Target`](super::Target) has.
    pub fn attributes(&self) -> impl ExactSizeIterator<Item = &Attribute> {
        self.schema.attributes().iter().map(|attribute| &**attribute)
    }

    /// The attribute of this name.
    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.schema.find(name).map(|attribute| &**attribute)
    }

    /// Whether its targets are tests.
    pub fn is_test(&self) -> bool {
        self.is_test
    }

    /// The toolchain types that it was defined with. Those of Bazel's own rules are not known.
    pub fn toolchain_types(&self) -> &[Label] {
        &self.toolchain_types
    }
}
