//! What the compiler knows about the names that a host predeclares.

use larkspur_syntax::Universe;

use crate::Instr;

/// The names that a file may use without binding them.
pub trait Environment {
    /// What a name stands for, if it is predeclared.
    fn lookup(&self, name: &str) -> Option<Predeclared>;

    /// Every predeclared name, for suggestions.
    fn names(&self) -> Vec<&str>;

    /// The name of the value that [`lookup`](Self::lookup) gave this `id`, for the disassembler.
    fn name(&self, id: u32) -> &str;
}

/// The meaning of a predeclared name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Predeclared {
    /// `None`
    None,
    /// `True` or `False`
    Bool(bool),
    /// Any other value.
    Value {
        /// The environment's number for it.
        id: u32,
        /// Set if it is a built-in function that has an instruction of its own.
        intrinsic: Option<Intrinsic>,
    },
}

/// Answers the resolver from an environment, and keeps what each predeclared name that the file uses means.
pub(crate) struct UsedNames<'a> {
    pub environment: &'a dyn Environment,
    pub meanings: Vec<Predeclared>,
}

impl Universe for UsedNames<'_> {
    fn lookup(&mut self, name: &str) -> Option<u32> {
        self.meanings.push(self.environment.lookup(name)?);
        Some(self.meanings.len() as u32 - 1)
    }

    fn names(&self) -> Vec<&str> {
        self.environment.names()
    }
}

/// A built-in function whose calls can be done in line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Intrinsic {
    /// `len(x)`
    Len,
    /// `type(x)`
    Type,
    /// `min(x, y)`
    Min,
    /// `max(x, y)`
    Max,
    /// `range(...)`, as what a loop iterates over.
    Range,
    /// `list.append(x)`
    Append,
}

impl Intrinsic {
    /// Every intrinsic.
    pub const ALL: [Self; 6] = [Self::Len, Self::Type, Self::Min, Self::Max, Self::Range, Self::Append];

    /// The function's name in Starlark.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Len => "len",
            Self::Type => "type",
            Self::Min => "min",
            Self::Max => "max",
            Self::Range => "range",
            Self::Append => "list.append",
        }
    }
}

impl Instr {
    /// The built-in function that this instruction is a call of, if any.
    #[inline(always)]
    pub const fn intrinsic(&self) -> Option<Intrinsic> {
        match self {
            Self::Len { .. } => Some(Intrinsic::Len),
            Self::Type { .. } => Some(Intrinsic::Type),
            Self::Min { .. } => Some(Intrinsic::Min),
            Self::Max { .. } => Some(Intrinsic::Max),
            Self::IterRange { .. } => Some(Intrinsic::Range),
            Self::Append { .. } => Some(Intrinsic::Append),
            _ => None,
        }
    }
}
