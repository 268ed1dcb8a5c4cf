//! The results of loading: packages, their targets, and the classes of those.

use std::sync::{Arc, OnceLock};

use larkspur::Error;

use super::label::Label;
use super::schema::{self, Schema};

/// What one BUILD file declared.
#[derive(Debug)]
pub struct Package {
    /// The label of the BUILD file.
    pub(crate) build_file: Label,
    pub(crate) targets: Vec<Target>,
    pub(crate) error: Option<Error>,
}

impl Package {
    /// The package's path in the workspace, which is empty for the root.
    pub fn name(&self) -> &str {
        self.build_file.package()
    }

    /// Its rules, sorted by name. After an error, these are the ones that were declared before it.
    pub fn targets(&self) -> &[Target] {
        &self.targets
    }

    /// Why the BUILD file did not run to its end.
    pub fn error(&self) -> Option<&Error> {
        self.error.as_ref()
    }
}

/// One call of a rule.
#[derive(Debug)]
pub struct Target {
    pub(crate) name: Box<str>,
    pub(crate) class: Arc<RuleClass>,
    pub(crate) origin: Arc<Origin>,
    /// The attributes that were set, other than the name.
    pub(crate) record: Box<[u8]>,
}

/// The call in a BUILD file that led to some targets.
#[derive(Debug)]
pub(crate) struct Origin {
    pub line: u32,
    pub column: u32,
    /// The macro that was called, unless it was the rule itself.
    pub macro_name: Option<Box<str>>,
}

impl Target {
    /// The name within the package.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The rule that it is an instance of.
    pub fn class(&self) -> &RuleClass {
        &self.class
    }

    /// The line and column of the call in the BUILD file that declared it, directly or through macros.
    pub fn position(&self) -> (u32, u32) {
        (self.origin.line, self.origin.column)
    }

    /// The outermost macro that it was declared through.
    pub fn macro_name(&self) -> Option<&str> {
        self.origin.macro_name.as_deref()
    }

    /// The memory that it keeps, without the allocator's overhead and what it shares with other targets.
    pub fn retained_bytes(&self) -> usize {
        size_of::<Self>() + self.name.len() + self.record.len()
    }
}

/// A kind of rule: one of Bazel's own, or the result of a call of `rule`.
#[derive(Debug)]
pub struct RuleClass {
    /// A class made by `rule` is named when it is first assigned to a global.
    pub(crate) name: OnceLock<Box<str>>,
    pub(crate) file: Option<Label>,
    /// The attributes that Bazel provides, as names between spaces.
    pub(crate) built_in: String,
    /// The attributes that were declared in Starlark, its parents' included.
    pub(crate) declared: Schema,
    schema: OnceLock<Schema>,
}

impl RuleClass {
    pub(crate) fn new(file: Option<Label>, built_in: String, declared: Schema) -> Self {
        Self { name: OnceLock::new(), file, built_in, declared, schema: OnceLock::new() }
    }

    /// The name that `query` prints. Two classes may share it.
    pub fn name(&self) -> &str {
        self.name.get().map_or("rule", |name| name)
    }

    /// The file that defines it, unless it is built in.
    pub fn file(&self) -> Option<&Label> {
        self.file.as_ref()
    }

    /// Every attribute but `name`. Few loads need this, so it is put together when first asked for.
    pub(crate) fn schema(&self) -> &Schema {
        self.schema.get_or_init(|| {
            let mut all = schema::built_in(&[schema::COMMON, &self.built_in]);
            self.declared.iter().for_each(|(name, attribute)| schema::declare(&mut all, name, attribute.clone()));
            all
        })
    }
}
