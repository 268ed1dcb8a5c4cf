//! The syntax tree.
//!
//! Nodes are `Copy`, live in an arena and never change; what the resolver learns goes into
//! [tables](crate::scope) that their ids index. Parentheses leave no trace, and nor do annotations that the dialect
//! ignores. Whatever repeats without nesting in the source, such as `a + b + c` or `elif`, is a slice here, so a
//! tree's depth is in proportion to its [nesting](crate::MAX_NESTING).

use cranelift_entity::entity_impl;

use crate::{BinaryOp, Bump, CompareOp, Dialect, Pos, Source, Supervisor, Symbol, Symbols, UnaryOp};

/// A parsed file.
#[derive(Debug)]
pub struct Module<'a> {
    /// The file.
    pub source: &'a Source,
    /// The arena that holds the tree.
    pub arena: &'a Bump,
    /// The language that it was read as.
    pub dialect: Dialect,
    /// The top-level statements.
    pub body: &'a [Stmt<'a>],
    /// Every annotation in the tree, by its id.
    pub annotations: &'a [Annotation<'a>],
    /// The text of its names and strings.
    pub symbols: Symbols<'a>,
    /// How many [`NameId`]s there are.
    pub(crate) names: u32,
    /// How many [`BlockId`]s there are.
    pub(crate) blocks: u32,
    /// What decides whether later passes over the tree may go on.
    pub supervisor: &'a dyn Supervisor,
}

impl Module<'_> {
    /// The bytes that the tree and its symbols take.
    pub fn memory(&self) -> usize {
        tree_memory(self.arena, &self.symbols)
    }
}

/// The bytes in use in a tree's arena, and in its table of symbols.
pub fn tree_memory(arena: &Bump, symbols: &Symbols<'_>) -> usize {
    arena.allocated_bytes() - arena.chunk_capacity() + symbols.memory()
}

/// Numbers the places where a variable is named.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NameId(u32);

entity_impl!(NameId);

/// Numbers the functions and comprehensions, each of which has variables of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BlockId(u32);

entity_impl!(BlockId);

/// Numbers the annotations, in the order of the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AnnotationId(u32);

entity_impl!(AnnotationId);

/// A type, as it is written after `:` or `->`, or in a `type` statement.
#[derive(Clone, Copy, Debug)]
pub struct Annotation<'a> {
    /// The type.
    pub expr: Expr<'a>,
    /// Its source, up to the next token.
    pub text: &'a [u8],
}

/// A use or binding of a variable.
#[derive(Clone, Copy, Debug)]
pub struct Name {
    /// Where it is.
    pub pos: Pos,
    /// How it is spelt.
    pub symbol: Symbol,
    /// Its key in [`Resolution::bindings`](crate::scope::Resolution::bindings).
    pub id: NameId,
}

/// An expression. Its position is the token that an error in it points at.
#[derive(Clone, Copy, Debug)]
pub enum Expr<'a> {
    /// A variable.
    Name(Name),
    /// An integer literal that fits 64 bits.
    Int(Pos, i64),
    /// A larger one: its radix, and its digits without a prefix.
    BigInt(Pos, u8, &'a str),
    /// A float literal.
    Float(Pos, f64),
    /// A string literal.
    String(Pos, Symbol),
    /// A bytes literal.
    Bytes(Pos, Symbol),
    /// An f-string with at least one field.
    FString(Pos, &'a [Piece<'a>]),
    /// `[a, b]`
    List(Pos, &'a [Expr<'a>]),
    /// `(a, b)`
    Tuple(Pos, &'a [Expr<'a>]),
    /// `{key: value}`
    Dict(Pos, &'a [[Expr<'a>; 2]]),
    /// `[a for b in c]` or `{a: b for c in d}`
    Comprehension(Pos, &'a Comprehension<'a>),
    /// `op a`
    Unary(Pos, UnaryOp, &'a Expr<'a>),
    /// `a + b - c`: operators of one precedence, at the last of them.
    Binary(Pos, &'a Chain<'a>),
    /// `a op b`
    Compare(Pos, CompareOp, &'a [Expr<'a>; 2]),
    /// `a and b and c`, with two operands or more.
    And(Pos, &'a [Expr<'a>]),
    /// `a or b or c`, with two operands or more.
    Or(Pos, &'a [Expr<'a>]),
    /// `a if b else c if d else e`
    Conditional(Pos, &'a Conditional<'a>),
    /// `object.name`, at the name.
    Dot(Pos, &'a Expr<'a>, Symbol),
    /// `object[index]`, at the bracket.
    Index(Pos, &'a [Expr<'a>; 2]),
    /// `object[start:stop:step]`, at the bracket.
    Slice(Pos, &'a Expr<'a>, &'a [Option<Expr<'a>>; 3]),
    /// `callee(arguments)`, at the callee's last name, or else the parenthesis.
    Call(Pos, &'a Call<'a>),
    /// `lambda parameters: body`
    Lambda(Pos, &'a Function<'a>),
    /// `...`
    Ellipsis(Pos),
    /// The right side of `target: T = value`, at the `=`. It has the target's name, if that is a variable.
    Checked(Pos, AnnotationId, &'a (Option<Symbol>, Expr<'a>)),
    /// The right side of `type Name[parameters] = T`.
    Alias(Pos, AnnotationId, &'a &'a [Symbol]),
}

const _: () = assert!(size_of::<Expr<'_>>() <= 24);

impl Expr<'_> {
    /// The arguments, if this is what the brackets of a type hold: `K` and `V` for `dict[K, V]`.
    pub fn subscripts(&self) -> &[Self] {
        if let Self::Tuple(_, items) = self { items } else { std::slice::from_ref(self) }
    }

    /// The token that stands for the expression.
    #[inline]
    pub fn pos(&self) -> Pos {
        match *self {
            Self::Name(Name { pos, .. })
            | Self::Int(pos, ..)
            | Self::BigInt(pos, ..)
            | Self::Float(pos, ..)
            | Self::String(pos, ..)
            | Self::Bytes(pos, ..)
            | Self::FString(pos, ..)
            | Self::List(pos, ..)
            | Self::Tuple(pos, ..)
            | Self::Dict(pos, ..)
            | Self::Comprehension(pos, ..)
            | Self::Unary(pos, ..)
            | Self::Binary(pos, ..)
            | Self::Compare(pos, ..)
            | Self::And(pos, ..)
            | Self::Or(pos, ..)
            | Self::Conditional(pos, ..)
            | Self::Dot(pos, ..)
            | Self::Index(pos, ..)
            | Self::Slice(pos, ..)
            | Self::Call(pos, ..)
            | Self::Ellipsis(pos)
            | Self::Checked(pos, ..)
            | Self::Alias(pos, ..)
            | Self::Lambda(pos, ..) => pos,
        }
    }
}

/// A part of an f-string. Plain text is a string literal.
#[derive(Clone, Copy, Debug)]
pub struct Piece<'a> {
    /// What to show.
    pub value: Expr<'a>,
    /// Whether it has `!r`.
    pub repr: bool,
}

/// Binary operators that associate to the left.
#[derive(Clone, Copy, Debug)]
pub struct Chain<'a> {
    /// The leftmost operand.
    pub first: Expr<'a>,
    /// The operations on it, of which there is at least one.
    pub links: &'a [Link<'a>],
}

impl<'a> Chain<'a> {
    /// The operands, from the left.
    pub fn operands(&self) -> impl Iterator<Item = &Expr<'a>> {
        std::iter::once(&self.first).chain(self.links.iter().map(|link| &link.operand))
    }
}

/// An operator with its right operand.
#[derive(Clone, Copy, Debug)]
pub struct Link<'a> {
    /// Where the operator is.
    pub pos: Pos,
    /// The operator.
    pub op: BinaryOp,
    /// The right operand.
    pub operand: Expr<'a>,
}

/// A conditional expression, with those in its `else`.
#[derive(Clone, Copy, Debug)]
pub struct Conditional<'a> {
    /// Each `[value, condition]`.
    pub arms: &'a [[Expr<'a>; 2]],
    /// The value when no condition holds.
    pub otherwise: Expr<'a>,
}

/// A call.
#[derive(Clone, Copy, Debug)]
pub struct Call<'a> {
    /// What is called.
    pub callee: Expr<'a>,
    /// The values of the positional arguments, the keyword arguments, `*args` and `**kwargs`, in that order.
    pub arguments: &'a [Expr<'a>],
    /// The names of the keyword arguments.
    pub keywords: &'a [(Pos, Symbol)],
    /// Where the `*` of `*args` is.
    pub args: Option<Pos>,
    /// Where the `**` of `**kwargs` is.
    pub kwargs: Option<Pos>,
}

impl Call<'_> {
    /// How many of the arguments are positional.
    #[inline]
    pub fn positional(&self) -> usize {
        self.arguments.len()
            - self.keywords.len()
            - usize::from(self.args.is_some())
            - usize::from(self.kwargs.is_some())
    }
}

/// A list or dict comprehension.
#[derive(Clone, Copy, Debug)]
pub struct Comprehension<'a> {
    /// Its key in [`Resolution::comprehensions`](crate::scope::Resolution::comprehensions).
    pub block: BlockId,
    /// Each entry's key, if it makes a dict.
    pub key: Option<Expr<'a>>,
    /// Each element, or each entry's value.
    pub value: Expr<'a>,
    /// The clauses. The first is a `for`.
    pub clauses: &'a [Clause<'a>],
}

/// A clause of a comprehension.
#[derive(Clone, Copy, Debug)]
pub enum Clause<'a> {
    /// `for target in iterable`
    For(ForClause<'a>),
    /// `if condition`
    If(Expr<'a>),
}

/// `for target in iterable`, in a statement or a comprehension.
#[derive(Clone, Copy, Debug)]
pub struct ForClause<'a> {
    /// Where `for` is.
    pub pos: Pos,
    /// What each element is assigned to.
    pub target: Expr<'a>,
    /// What is iterated over.
    pub iterable: Expr<'a>,
}

/// The parameters and body of a `def` or `lambda`.
#[derive(Clone, Copy, Debug)]
pub struct Function<'a> {
    /// Where `def` or `lambda` is.
    pub pos: Pos,
    /// Its key in [`Resolution::functions`](crate::scope::Resolution::functions).
    pub block: BlockId,
    /// The parameters.
    pub parameters: Parameters<'a>,
    /// The annotations.
    pub types: FunctionTypes<'a>,
    /// The statements. A lambda has a single `return`.
    pub body: &'a [Stmt<'a>],
}

/// The types in a `def`'s first line.
#[derive(Clone, Copy, Debug, Default)]
pub struct FunctionTypes<'a> {
    /// The `T` and `U` of `def f[T, U]`.
    pub type_parameters: &'a [Symbol],
    /// Each parameter that has an annotation, in the order of the source.
    pub parameters: &'a [(Name, AnnotationId)],
    /// The annotation after `->`.
    pub result: Option<AnnotationId>,
}

/// A function's parameters.
#[derive(Clone, Copy, Debug, Default)]
pub struct Parameters<'a> {
    /// The positional parameters, then the keyword-only ones, each with any default value.
    pub named: &'a [(Name, Option<Expr<'a>>)],
    /// How many of those are positional.
    pub positional: usize,
    /// `*args`
    pub args: Option<Name>,
    /// `**kwargs`
    pub kwargs: Option<Name>,
}

impl Parameters<'_> {
    /// Every parameter, in the order in which they are numbered as locals.
    pub fn names(&self) -> impl Iterator<Item = Name> {
        self.named.iter().map(|&(name, _)| name).chain(self.args).chain(self.kwargs)
    }
}

/// A statement.
///
/// An assignment's target is a name, a dot or index expression, or a list or tuple of targets.
#[derive(Clone, Copy, Debug)]
pub enum Stmt<'a> {
    /// An expression whose value is not used.
    Expr(Expr<'a>),
    /// `target = value`, at the `=`.
    Assign(Pos, &'a [Expr<'a>; 2]),
    /// `target op= value`, at the operator. The target is not a list or tuple.
    Augmented(Pos, BinaryOp, &'a [Expr<'a>; 2]),
    /// `def name(parameters): body`
    Def(Name, &'a Function<'a>),
    /// `if` and each `elif`, then the statements of `else`.
    If(&'a [Branch<'a>], &'a [Stmt<'a>]),
    /// `for target in iterable: body`
    For(&'a ForClause<'a>, &'a [Stmt<'a>]),
    /// `while condition: body`
    While(&'a Branch<'a>),
    /// `return value`
    Return(Pos, Option<Expr<'a>>),
    /// `break`
    Break(Pos),
    /// `continue`
    Continue(Pos),
    /// `pass`
    Pass(Pos),
    /// `load(module, names)`
    Load(&'a Load<'a>),
}

/// A condition, and the statements that it guards.
#[derive(Clone, Copy, Debug)]
pub struct Branch<'a> {
    /// Where `if`, `elif` or `while` is.
    pub pos: Pos,
    /// The condition.
    pub condition: Expr<'a>,
    /// The statements.
    pub body: &'a [Stmt<'a>],
}

/// A `load` statement.
#[derive(Clone, Copy, Debug)]
pub struct Load<'a> {
    /// Where `load` is.
    pub pos: Pos,
    /// The module, as written.
    pub module: &'a str,
    /// Where that is.
    pub module_pos: Pos,
    /// What it binds, which is at least one name.
    pub items: &'a [LoadItem<'a>],
}

/// `local = "name"` or just `"name"`, in a `load` statement.
#[derive(Clone, Copy, Debug)]
pub struct LoadItem<'a> {
    /// The variable that is bound.
    pub local: Name,
    /// The name in the loaded module.
    pub name: &'a str,
    /// Where that is.
    pub pos: Pos,
}
