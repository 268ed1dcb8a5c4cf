//! What the resolver learns about a [`Module`](crate::ast::Module): its variables, and which one each name means.

use std::ops::Range;

use cranelift_entity::SecondaryMap;

use crate::Symbol;
use crate::ast::{AnnotationId, BlockId, NameId};

/// The variables of one file.
#[derive(Debug, Default)]
pub struct Resolution {
    /// What each name stands for.
    pub bindings: SecondaryMap<NameId, Binding>,
    /// The module's variables, with those that `load` binds.
    pub globals: Vec<Global>,
    /// The top level's locals, which all belong to its comprehensions.
    pub top_level: Scope,
    /// The variables of each function.
    pub functions: SecondaryMap<BlockId, Scope>,
    /// For each comprehension, which locals of the function around it are its own.
    pub comprehensions: SecondaryMap<BlockId, Range<u32>>,
    /// The annotations that are to be evaluated, in the order of their top-level statements.
    pub annotations: Vec<Hoisted>,
    /// About how many bytes all of this takes.
    pub memory: usize,
}

/// An annotation, which is evaluated once, just before the top-level statement that holds it.
#[derive(Clone, Copy, Debug)]
pub struct Hoisted {
    /// The annotation.
    pub id: AnnotationId,
    /// The statement's index.
    pub statement: usize,
    /// Whether it has only predeclared names, so that the same text means the same type throughout the file.
    pub is_constant: bool,
}

/// The variable that a name stands for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Binding {
    /// None: the name is part of a type that is ignored, or one of Bazel's types, or the `cast` of `cast(type, value)`.
    #[default]
    Unresolved,
    /// An index into the [`Scope::locals`] of the innermost function.
    Local(u32),
    /// An index into its [`Scope::captures`].
    Capture(u32),
    /// An index into [`Resolution::globals`].
    Global(u32),
    /// The number that the [`Universe`](crate::Universe) gave it.
    Predeclared(u32),
    /// A place among the type parameters of a `def` or an alias.
    TypeParameter(u32),
}

/// A variable of the module.
#[derive(Clone, Copy, Debug)]
pub struct Global {
    /// Its name.
    pub symbol: Symbol,
    /// Whether only `load` binds it.
    pub loaded: bool,
}

/// The variables of one function.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    /// Its parameters, the variables that its statements bind, then those of its comprehensions.
    pub locals: Vec<Local>,
    /// The variables that it takes from the function around it.
    pub captures: Vec<Capture>,
}

/// A variable of a function or comprehension.
#[derive(Clone, Copy, Debug)]
pub struct Local {
    /// Its name.
    pub symbol: Symbol,
    /// What binds it.
    pub kind: LocalKind,
    /// Whether an inner function uses it.
    pub captured: bool,
}

impl Local {
    /// Whether inner functions must share it through a cell, since a copy could go out of date.
    #[inline]
    pub fn in_cell(&self) -> bool {
        self.captured && self.kind != LocalKind::Parameter
    }
}

/// What binds a local.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LocalKind {
    /// The call, and nothing else.
    Parameter,
    /// A statement, whether or not it is also a parameter.
    Assigned,
    /// A comprehension's clause, which comes before every use.
    Element,
    /// A comprehension's clause, but an earlier clause uses the variable, and may find it unbound.
    EarlyElement,
}

/// A variable that a function takes from the one around it.
#[derive(Clone, Copy, Debug)]
pub struct Capture {
    /// Its name.
    pub symbol: Symbol,
    /// What it is in the function around: a local, or a capture in turn.
    pub outer: Binding,
    /// Whether it is a cell.
    pub in_cell: bool,
}
