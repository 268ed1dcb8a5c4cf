//! Definite assignment: which variables are certain to be bound at the point that is being compiled.
//!
//! Reading such a variable needs no `CheckBound`. A *fact* says that one variable is bound, and the *trail* lists the
//! facts in the order in which they were learnt. After code that may be skipped, such as a branch, the facts that it
//! added to the trail are undone. After an `if` statement, those that every branch added hold again.
//!
//! Starlark has no `goto`, and nothing unbinds a variable that is in scope, so one pass is enough. It takes time in
//! proportion to the facts, never to the number of variables.

use larkspur_syntax::scope::Binding;
use smallvec::SmallVec;

use super::Generator;

pub(super) struct Bound {
    /// For each global, then each local of the open functions, whether it is bound.
    variables: Vec<bool>,
    trail: Vec<u32>,
}

/// A point to which facts can be undone.
#[derive(Clone, Copy)]
pub(super) struct Mark(usize);

/// The facts that hold at the end of every branch so far, if there has been one.
#[derive(Default)]
pub(super) struct Common(Option<SmallVec<[u32; 8]>>);

impl Common {
    pub fn len(&self) -> usize {
        self.0.as_ref().map_or(0, SmallVec::len)
    }
}

impl Bound {
    pub fn new(globals: usize) -> Self {
        Self { variables: vec![false; globals], trail: Vec::new() }
    }

    /// Adds unbound variables, and gives the number of the first.
    pub fn add_variables(&mut self, count: usize) -> u32 {
        let first = self.variables.len();
        self.variables.resize(first + count, false);
        first as u32
    }

    pub fn remove_variables(&mut self, first: u32) {
        self.variables.truncate(first as usize);
    }

    pub fn mark(&self) -> Mark {
        Mark(self.trail.len())
    }

    pub fn undo(&mut self, mark: Mark) {
        for variable in self.trail.drain(mark.0..) {
            self.variables[variable as usize] = false;
        }
    }

    /// Notes that a branch which started at `mark` goes on to the code after all of them.
    pub fn meet(&self, mark: Mark, common: &mut Common) {
        match &mut common.0 {
            Some(variables) => variables.retain(|variable| self.variables[*variable as usize]),
            None => common.0 = Some(SmallVec::from_slice(&self.trail[mark.0..])),
        }
    }

    pub fn assume(&mut self, common: Common) {
        common.0.into_iter().flatten().for_each(|variable| self.set(variable));
    }

    fn set(&mut self, variable: u32) {
        if !std::mem::replace(&mut self.variables[variable as usize], true) {
            self.trail.push(variable);
        }
    }
}

impl Generator<'_, '_> {
    fn variable(&self, binding: Binding) -> Option<u32> {
        match binding {
            Binding::Global(index) => Some(index),
            Binding::Local(index) => Some(self.body.first_variable + index),
            _ => None,
        }
    }

    /// Whether a variable is certain to be bound. Code that is not optimised relies on no such fact.
    #[inline]
    pub(super) fn is_bound(&self, binding: Binding) -> bool {
        self.optimize && self.variable(binding).is_some_and(|variable| self.bound.variables[variable as usize])
    }

    pub(super) fn now_bound(&mut self, binding: Binding) {
        if let Some(variable) = self.variable(binding) {
            self.bound.set(variable);
        }
    }
}
