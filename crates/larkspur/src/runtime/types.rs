//! Types, which annotations and `isinstance` test values against.
//!
//! A type is a tree of Rust data that holds no values, so threads share it as it is. Each node has a *head*, such as
//! "list", and *parts*, such as the type of the elements. Its depth and size are limited, which bounds every recursion
//! over a type, and so every check of a value however deep or cyclic that is. `ops::types` does the checking.

use std::any::TypeId;
use std::cell::RefCell;
use std::cmp::Ordering;
use std::collections::HashMap;
use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::{Arc, OnceLock};

use foldhash::fast::FixedState;
use larkspur_syntax::with_stack;

use super::{Frozen, HostType, Kind, Shape, Value};
use crate::base::{Error, Result};

const MAX_DEPTH: u32 = 1000;
/// The most nodes in a type, where a part that is shared counts each time.
const MAX_SIZE: usize = 100_000;

/// A type, such as `int` or `list[str | None]`. Cloning is cheap, and types are equal if their structures are.
///
/// [`Context::eval_type`](crate::Context::eval_type) gives the type that a value stands for, and
/// [`Context::is_instance`](crate::Context::is_instance) tests a value against one. A script can use a type that the
/// host predeclares in its annotations.
///
/// ```
/// use larkspur::{Globals, HostType, Program, Thread, Type, native};
///
/// struct Artifact;
///
/// impl HostType for Artifact {
///     fn type_name(&self) -> &str {
///         "artifact"
///     }
/// }
///
/// let declare = native!(fn declare(cx) { Ok(Artifact) });
/// let globals = Globals::typed().builder().value("Artifact", Type::of::<Artifact>("Artifact")).function(declare);
/// let text = "def link(inputs: list[Artifact]): pass\nlink([declare(), 'main.o'])";
/// let error = Thread::new().run(&Program::compile("a.star", text, &globals.build()?)?).unwrap_err();
/// assert_eq!(error.message(), "link: parameter inputs[1]: got str, want Artifact");
/// # Ok::<(), larkspur::Error>(())
/// ```
#[derive(Clone)]
pub struct Type {
    /// A bit for each kind of value that has this type, whatever it holds.
    kinds: u64,
    /// The id of a shape whose records or enum members have this type, or else one that none has.
    shape: u64,
    node: Arc<Node>,
}

struct Node {
    head: Head,
    parts: Box<[Type]>,
    /// For a list type, or a union that has one, the type of the elements.
    list_element: Option<Type>,
    hash: u64,
    depth: u32,
    size: u32,
}

/// What a type is, apart from its parts. The alternatives of a union are sorted in this order.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Head {
    Any,
    /// One of [`PLAIN`].
    Plain(&'static str),
    Iterable,
    /// Its parts, if it has any, are the parameters and then the result. They are never checked.
    Callable,
    /// `type`
    Type,
    List,
    /// `(A, B)`
    FixedTuple,
    /// `tuple[T, ...]`
    Tuple,
    Dict,
    Class(Arc<Class>),
    Set,
    /// A type parameter, which is any type until an alias's subscript replaces it.
    Parameter(usize),
    /// With no parts, it is `typing.Never`.
    Union,
}

type Test = Box<dyn for<'a> Fn(Value<'a>) -> bool + Send + Sync>;

/// A type that a host has defined, which has a `test`, or that `record` or `enum` has made.
pub(crate) struct Class {
    /// A record or enum type has none until it is assigned to a global, and cannot be a part of another till then.
    name: OnceLock<Box<str>>,
    identity: Identity,
    pub(crate) test: Option<Test>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Identity {
    Rust(TypeId),
    Shape(u64),
}

/// Kinds have even numbers, which leaves the odd bits for values that are of none.
const NONE: u64 = 1 << 1;
const BOOL: u64 = 1 << 3;

const fn bits(kinds: &[Kind]) -> u64 {
    match kinds {
        [first, rest @ ..] => 1 << *first as u8 | bits(rest),
        [] => 0,
    }
}

const _: () = assert!(Kind::ALL.len() <= 32);

/// The built-in types that have no parts.
const PLAIN: [(&str, u64); 8] = [
    ("None", NONE),
    ("bool", BOOL),
    ("bytes", bits(&[Kind::Bytes])),
    ("float", bits(&[Kind::Float])),
    ("int", bits(&[Kind::BigInt])),
    ("range", bits(&[Kind::Range])),
    ("str", bits(&[Kind::String, Kind::Prefix])),
    ("struct", bits(&[Kind::Struct])),
];

/// Making types.
impl Type {
    /// The type of the values of the host type `T`, which errors call `name`.
    pub fn of<T: HostType>(name: &str) -> Self {
        let test: Test = Box::new(|value| value.downcast::<T>().is_some());
        Self::class(Some(name), Identity::Rust(TypeId::of::<T>()), Some(test))
    }

    /// A new type of the values that pass `test`, such as the instances of one provider. The test must always give the
    /// same answer for a frozen value, since that may be remembered.
    pub fn matching(name: &str, test: impl for<'a> Fn(Value<'a>) -> bool + Send + Sync + 'static) -> Self {
        Self::class(Some(name), Identity::Shape(Shape::fresh_id()), Some(Box::new(test)))
    }

    /// A new record or enum type, which has no name yet.
    pub(crate) fn declared() -> Self {
        Self::class(None, Identity::Shape(Shape::fresh_id()), None)
    }

    fn class(name: Option<&str>, identity: Identity, test: Option<Test>) -> Self {
        let name = name.map_or_else(OnceLock::new, |name| OnceLock::from(Box::from(name)));
        Self::leaf(Head::Class(Arc::new(Class { name, identity, test })))
    }

    /// The type that the built-in function called `name` stands for.
    pub(crate) fn builtin(name: &str) -> Option<Self> {
        let (head, parts) = match name {
            "list" => (Head::List, 1),
            "set" => (Head::Set, 1),
            "tuple" => (Head::Tuple, 1),
            "dict" => (Head::Dict, 2),
            "type" => (Head::Type, 0),
            _ => (Head::Plain(PLAIN.iter().find(|plain| plain.0 == name)?.0), 0),
        };
        Some(Self::unlimited(head, (0..parts).map(|_| Self::leaf(Head::Any)).collect()))
    }

    /// A type with no parts.
    pub(crate) fn leaf(head: Head) -> Self {
        Self::unlimited(head, Vec::new())
    }

    /// A type of these parts. Fails if that is too deep or too large.
    pub(crate) fn new(head: Head, parts: Vec<Type>) -> Result<Self> {
        if parts.iter().any(|part| part.node.depth >= MAX_DEPTH) {
            return Err(Error::new(format!("a type may be nested at most {MAX_DEPTH} levels deep")));
        }
        if parts.iter().map(Type::size).sum::<usize>() >= MAX_SIZE {
            return Err(Error::new(format!("a type may have at most {MAX_SIZE} parts")));
        }
        Ok(Self::unlimited(head, parts))
    }

    fn unlimited(head: Head, parts: Vec<Type>) -> Self {
        use Kind::{BoundMethod, Builtin, Dict, Elements, Function, List, Range, Set, Tuple};
        let whole = |kind| if parts.iter().all(Type::accepts_all) { bits(&[kind]) } else { 0 };
        let kinds = match head {
            Head::Any | Head::Parameter(_) => u64::MAX,
            Head::Plain(name) => PLAIN.iter().find(|plain| plain.0 == name).map_or(0, |plain| plain.1),
            Head::Iterable => bits(&[List, Tuple, Dict, Set, Range, Elements]),
            Head::Callable => bits(&[Function, Builtin, BoundMethod]),
            Head::Type => bits(&[Kind::Type]) | NONE,
            Head::List => whole(List),
            Head::Tuple => whole(Tuple),
            Head::Dict => whole(Dict),
            Head::Set => whole(Set),
            Head::FixedTuple | Head::Class(_) => 0,
            Head::Union => parts.iter().fold(0, |kinds, part| kinds | part.kinds),
        };
        let shape = match &head {
            Head::Class(class) if let (Identity::Shape(id), None) = (class.identity, &class.test) => id,
            Head::Union => parts.iter().map(|part| part.shape).max().unwrap_or(Shape::UNCACHED),
            _ => Shape::UNCACHED,
        };
        let (hash, depth) = (FixedState::default().hash_one((&head, &parts)), parts.iter().map(Type::depth).max());
        let (depth, size) = (1 + depth.unwrap_or(0), 1 + parts.iter().map(Type::size).sum::<usize>() as u32);
        let list_element = match head {
            Head::List => parts.first().cloned(),
            Head::Union => parts.iter().find_map(|part| part.node.list_element.clone()),
            _ => None,
        };
        Type { kinds, shape, node: Arc::new(Node { head, parts: parts.into(), list_element, hash, depth, size }) }
    }

    /// The union of `types`: flat, sorted, and with at most one list type and one dict type.
    pub(crate) fn union(types: &[Type]) -> Result<Self> {
        let mut all: Vec<_> = types.iter().flat_map(Type::alternatives).collect();
        all.sort();
        all.dedup();
        let merge = |same: &[&Type]| {
            let part = |index: usize| Self::union(&Vec::from_iter(same.iter().map(|it| it.parts()[index].clone())));
            match same {
                [only] => Ok((*only).clone()),
                _ => Self::new(same[0].head().clone(), (0..same[0].parts().len()).map(part).collect::<Result<_>>()?),
            }
        };
        let groups =
            all.chunk_by(|a, b| matches!((a.head(), b.head()), (Head::List, Head::List) | (Head::Dict, Head::Dict)));
        let merged = with_stack(|| groups.map(merge).collect::<Result<Vec<_>>>())?;
        match &*merged {
            [first, rest @ ..] if rest.is_empty() || *first.head() == Head::Any => Ok(first.clone()),
            _ => Self::new(Head::Union, merged),
        }
    }
}

/// Reading types.
impl Type {
    #[inline(always)]
    pub(crate) fn head(&self) -> &Head {
        &self.node.head
    }

    #[inline(always)]
    pub(crate) fn parts(&self) -> &[Type] {
        &self.node.parts
    }

    /// The type that a list's elements must have, if a list can have this type by its elements.
    #[inline(always)]
    pub(crate) fn list_element(&self) -> Option<&Type> {
        self.node.list_element.as_ref()
    }

    /// The parts of a union, or else the type itself.
    pub(crate) fn alternatives(&self) -> &[Type] {
        if *self.head() == Head::Union { self.parts() } else { std::slice::from_ref(self) }
    }

    #[inline(always)]
    pub(crate) fn depth(&self) -> u32 {
        self.node.depth
    }

    /// The number of nodes.
    pub(crate) fn size(&self) -> usize {
        self.node.size as usize
    }

    /// The most bytes that the type can keep alive.
    pub(crate) fn memory(&self) -> usize {
        self.size() * (size_of::<Type>() + size_of::<Node>())
    }

    pub(crate) fn structural_hash(&self) -> u64 {
        self.node.hash
    }

    pub(crate) fn accepts_all(&self) -> bool {
        self.kinds == u64::MAX
    }

    /// Whether `value` has this type by its kind or shape alone. If not, it may yet have it by what it holds.
    #[inline(always)]
    pub(crate) fn accepts_at_once(&self, value: Value<'_>) -> bool {
        if let Some(object) = value.object() {
            return self.kinds & 1 << object.kind() as u8 != 0
                || value.instance_fields().is_some_and(|fields| fields.shape().id() == self.shape);
        }
        let bit = match value.kind() {
            Some(kind) => 1 << kind as u8,
            None if value.is_none() => NONE,
            None => BOOL,
        };
        self.kinds & bit != 0
    }

    /// For a record or enum type, the id that its instances' shape has.
    pub(super) fn shape_id(&self) -> u64 {
        self.shape
    }

    /// The name of a host's type, or of a record or enum type that has been given one.
    pub(crate) fn class_name(&self) -> Option<&str> {
        if let Head::Class(class) = self.head() { class.name.get().map(|name| &**name) } else { None }
    }

    /// Names a record or enum type.
    pub(crate) fn set_name(&self, name: &str) {
        if let Head::Class(class) = self.head() {
            _ = class.name.set(name.into());
        }
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        if self.depth > 8 {
            with_stack(|| (self.parts, self.list_element) = Default::default());
        }
    }
}

impl Ord for Type {
    fn cmp(&self, other: &Self) -> Ordering {
        if Arc::ptr_eq(&self.node, &other.node) {
            return Ordering::Equal;
        }
        self.head().cmp(other.head()).then_with(|| with_stack(|| self.parts().cmp(other.parts())))
    }
}

impl Hash for Type {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.node.hash.hash(state);
    }
}

impl Ord for Class {
    fn cmp(&self, other: &Self) -> Ordering {
        (self.name.get(), self.identity).cmp(&(other.name.get(), other.identity))
    }
}

impl Hash for Class {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity.hash(state);
    }
}

macro_rules! compared_by_order {
    ($($type:ty)*) => {$(
        impl PartialOrd for $type {
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                Some(self.cmp(other))
            }
        }

        impl PartialEq for $type {
            fn eq(&self, other: &Self) -> bool {
                self.cmp(other).is_eq()
            }
        }

        impl Eq for $type {}
    )*};
}

compared_by_order!(Type Class);

/// Shows the type as it is written in an annotation.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn list<'t>(parts: &'t [Type], separator: &'t str) -> impl fmt::Display + 't {
            let each = move |f: &mut fmt::Formatter<'_>| {
                (0..).zip(parts).try_for_each(|(at, part)| write!(f, "{}{part}", if at == 0 { "" } else { separator }))
            };
            fmt::from_fn(move |f| with_stack(|| each(f)))
        }
        let parts = self.parts();
        let (name, close) = match (self.head(), parts) {
            (Head::Union, []) => ("typing.Never", ""),
            (Head::Union, _) => return list(parts, " | ").fmt(f),
            (Head::FixedTuple, _) => {
                return write!(f, "({}{})", list(parts, ", "), if parts.len() == 1 { "," } else { "" });
            }
            (Head::Callable, [parameters @ .., result]) => {
                return write!(
                    f,
                    "typing.Callable[[{}], {}]",
                    list(parameters, ", "),
                    list(std::slice::from_ref(result), "")
                );
            }
            (Head::Any | Head::Parameter(_), _) => ("typing.Any", ""),
            (Head::Plain(name), _) => (*name, ""),
            (Head::Iterable, _) => ("typing.Iterable", ""),
            (Head::Callable, _) => ("typing.Callable", ""),
            (Head::Type, _) => ("type", ""),
            (Head::Class(_), _) => (self.class_name().unwrap_or_default(), ""),
            (Head::List, _) => ("list", "]"),
            (Head::Tuple, _) => ("tuple", ", ...]"),
            (Head::Dict, _) => ("dict", "]"),
            (Head::Set, _) => ("set", "]"),
        };
        if parts.iter().all(Type::accepts_all) {
            f.write_str(name)
        } else {
            write!(f, "{name}[{}{close}", list(parts, ", "))
        }
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Each frozen container's address and a type's hash, with the two themselves. Holding the container keeps its address
/// from being used again.
type Passes = HashMap<(usize, u64), (Frozen, Type), FixedState>;

/// The frozen containers that a thread has found to have some type.
///
/// It lasts for one scope, so that a count of steps depends neither on other threads nor on earlier work.
#[derive(Default)]
pub(crate) struct CheckedContainers(RefCell<Option<Box<Passes>>>);

impl CheckedContainers {
    /// Beyond this many it starts again, which bounds its memory.
    const CAPACITY: usize = 1 << 14;

    pub(crate) fn contains(&self, container: Value<'_>, want: &Type) -> bool {
        let key = (container.bits(), want.node.hash);
        self.0.borrow().as_ref().and_then(|passes| passes.get(&key)).is_some_and(|(_, passed)| passed == want)
    }

    pub(crate) fn insert(&self, container: Value<'_>, want: &Type) {
        let mut passes = self.0.take().filter(|passes| passes.len() < Self::CAPACITY).unwrap_or_default();
        passes.extend(Frozen::of(container).map(|it| ((container.bits(), want.node.hash), (it, want.clone()))));
        self.0.replace(Some(passes));
    }

    #[inline]
    pub(super) fn clear(&self) {
        self.0.take();
    }
}
