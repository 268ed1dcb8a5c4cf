//! Targets: the results of calling rules.

use std::sync::Arc;

use super::class::RuleClass;
use super::label::{Label, LabelRef};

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
    /// The innermost symbolic macro that was running.
    pub symbolic_call: Option<Arc<SymbolicCall>>,
}

/// One call of a symbolic macro.
#[derive(Debug)]
pub(crate) struct SymbolicCall {
    /// The file that defines the macro.
    pub file: Arc<Label>,
    pub is_finalizer: bool,
    /// The labels in its public attributes whose type is that of a dependency, set or not. They are sorted.
    pub inputs: Vec<Label>,
    /// The macro that made the call, unless the BUILD file did.
    pub outer: Option<Arc<SymbolicCall>>,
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

    /// The file that defines the innermost symbolic macro that declared it. The target is visible to that file's
    /// package, and sees what that package sees unless the macro was given the label.
    pub fn symbolic_macro_file(&self) -> Option<&Label> {
        self.origin.symbolic_call.as_ref().map(|call| &*call.file)
    }

    /// The symbolic macro that answers for the target's use of `label`: the innermost that was not given it. It is
    /// `None` if the BUILD file does.
    pub(crate) fn macro_that_chose(&self, label: LabelRef<'_>) -> Option<&SymbolicCall> {
        let mut calls = std::iter::successors(self.origin.symbolic_call.as_deref(), |call| call.outer.as_deref());
        calls.find(|call| call.inputs.binary_search_by(|input| input.as_ref().cmp(&label)).is_err())
    }

    /// The memory that it keeps, without the allocator's overhead and what it shares with other targets.
    pub fn retained_bytes(&self) -> usize {
        size_of::<Self>() + self.name.len() + self.record.len()
    }
}
