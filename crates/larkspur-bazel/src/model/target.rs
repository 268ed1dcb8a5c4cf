//! Targets: the results of calling rules.

use std::sync::Arc;

use super::class::RuleClass;
use super::label::Label;

/// One call of a rule. Its [`Package`](super::Package) gives its attributes.
#[derive(Debug)]
pub struct Target {
    pub(crate) name: Box<str>,
    pub(crate) class: Arc<RuleClass>,
    pub(crate) origin: Arc<Origin>,
    /// The attributes that were set, other than the name.
    pub(crate) record: Box<[u8]>,
}

/// The call in a BUILD file that led to some targets.
#[derive(Clone, Debug, Default)]
pub(crate) struct Origin {
    /// The line and column of the name that was called.
    pub position: (u32, u32),
    /// The line and column of the call's opening parenthesis.
    pub parenthesis: (u32, u32),
    /// The macro that was called, unless it was the rule itself.
    pub macro_name: Option<Box<str>>,
    /// The `name` that the macro was called with, if Bazel would know it.
    pub given_name: Option<Box<str>>,
    /// The file that defines the innermost symbolic macro that was running.
    pub symbolic_macro_file: Option<Arc<Label>>,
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
        self.origin.position
    }

    /// The line and column that Bazel gives for it: those of the opening parenthesis of the call in the BUILD file.
    pub fn parenthesis(&self) -> (u32, u32) {
        self.origin.parenthesis
    }

    /// The outermost macro that it was declared through, which Bazel calls its `generator_function`.
    pub fn macro_name(&self) -> Option<&str> {
        self.origin.macro_name.as_deref()
    }

    /// Bazel's `generator_name`: the `name` in the call of the outermost macro if that is a literal, or else its own.
    pub fn generator_name(&self) -> Option<&str> {
        self.macro_name().map(|_| self.origin.given_name.as_deref().unwrap_or(&self.name))
    }

    /// The file that defines the innermost symbolic macro that declared it. The target sees what that file's package
    /// sees, and is visible to that package.
    pub fn symbolic_macro_file(&self) -> Option<&Label> {
        self.origin.symbolic_macro_file.as_deref()
    }

    /// The memory that it keeps, without the allocator's overhead and what it shares with other targets.
    pub fn retained_bytes(&self) -> usize {
        size_of::<Self>() + self.name.len() + self.record.len()
    }
}
