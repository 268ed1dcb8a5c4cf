//! What type a value has, and the properties that every type has.

use std::fmt;

use super::kind::Kind;
use super::object::Object;
use super::{Bytes, Dict, EnumMember, Host, List, Range, Record, Set, Str, Struct, Tuple, Value};
use crate::runtime::Type;

/// A value sorted by its type, for matching.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Typed<'a> {
    /// `None`
    None,
    /// `True` or `False`
    Bool(bool),
    /// An integer that fits 63 bits.
    Int(i64),
    /// Any other integer. [`Value::unpack`] converts it to a Rust integer that is wide enough.
    BigInt,
    /// A float.
    Float(f64),
    /// A string.
    String(Str<'a>),
    /// A `bytes`.
    Bytes(Bytes<'a>),
    /// A list.
    List(List<'a>),
    /// A tuple.
    Tuple(Tuple<'a>),
    /// A dict.
    Dict(Dict<'a>),
    /// A set.
    Set(Set<'a>),
    /// A range.
    Range(Range),
    /// A struct.
    Struct(Struct<'a>),
    /// An instance of a type that `record` has made.
    Record(Record<'a>),
    /// A member of a type that `enum` has made.
    EnumMember(EnumMember<'a>),
    /// A type, such as `list[int]`.
    Type(&'a Type),
    /// What `elems()`, `codepoints()` and their `_ords` forms return.
    Elements,
    /// A Starlark function, a native one, or a bound method.
    Function,
    /// A value of a [`HostType`](crate::HostType).
    Host(Host<'a>),
}

impl<'a> Value<'a> {
    /// The value, sorted by its type.
    #[inline]
    pub fn typed(self) -> Typed<'a> {
        if let Some(n) = self.as_small_int() {
            return Typed::Int(n);
        }
        let Some(object) = self.object() else {
            let special = self.as_bool().map_or(Typed::None, Typed::Bool);
            return self.as_inline_float().map_or(special, Typed::Float);
        };
        let typed = match object.kind() {
            Kind::String | Kind::Prefix => self.as_string().map(Typed::String),
            Kind::Bytes => self.as_bytes().map(Typed::Bytes),
            Kind::List => self.as_list().map(Typed::List),
            Kind::Tuple => self.as_tuple().map(Typed::Tuple),
            Kind::Dict => self.as_dict().map(Typed::Dict),
            Kind::Set => self.as_set().map(Typed::Set),
            Kind::Struct => self.as_struct().map(Typed::Struct),
            Kind::Record => self.as_record().map(Typed::Record),
            Kind::EnumMember => self.as_enum_member().map(Typed::EnumMember),
            Kind::Type => self.as_type_value().map(Typed::Type),
            Kind::Host => self.as_host().map(Typed::Host),
            Kind::Range => self.as_range().map(Typed::Range),
            Kind::Float => self.as_float().map(Typed::Float),
            Kind::BigInt => Some(Typed::BigInt),
            Kind::Elements => Some(Typed::Elements),
            Kind::Function | Kind::Builtin | Kind::BoundMethod => Some(Typed::Function),
            Kind::Shape
            | Kind::Cell
            | Kind::GlobalSlots
            | Kind::Pairs
            | Kind::ListBuffer
            | Kind::DictBuffer
            | Kind::SetBuffer
            | Kind::TextBuffer
            | Kind::Signpost => None,
        };
        typed.expect("the VM's own objects are never a script's or a host's values")
    }

    /// The kind of the value's object. A number in the word has the kind that a larger one would have.
    #[inline(always)]
    pub(crate) fn kind(self) -> Option<Kind> {
        match self.object() {
            Some(object) => Some(object.kind()),
            None if self.is_special() => None,
            None => Some(if self.as_doubled().is_some() { Kind::BigInt } else { Kind::Float }),
        }
    }

    /// What `type` returns.
    pub fn type_name(self) -> &'a str {
        if let Some(host) = self.as_host() {
            host.type_name()
        } else if let Some(elements) = self.as_elements() {
            elements.kind().type_name()
        } else {
            self.kind().map_or(if self.as_bool().is_some() { "bool" } else { "NoneType" }, Kind::type_name)
        }
    }

    /// What `bool` returns. It has no way to fail, so a panic in a host type's `truth` goes on to the caller.
    #[inline(always)]
    pub fn truth(self) -> bool {
        self.quick_truth().unwrap_or_else(|| self.own_fields().is_some() || self.uncommon_truth())
    }

    /// The truth of `None`, a bool, a small integer or a collection.
    #[inline(always)]
    pub(crate) fn quick_truth(self) -> Option<bool> {
        if self.is_special() {
            Some(self.is(Self::TRUE))
        } else if let Some(len) = self.collection_len() {
            Some(len != 0)
        } else {
            self.as_doubled().map(|doubled| doubled != 0)
        }
    }

    #[inline(never)]
    fn uncommon_truth(self) -> bool {
        match self.typed() {
            Typed::Float(x) => x != 0.0,
            Typed::Range(range) => !range.is_empty(),
            Typed::Host(host) => host.data().truth(),
            _ => true,
        }
    }

    /// The length of a string, a `bytes`, a tuple, a list, a dict or a set.
    #[inline(always)]
    pub(crate) fn collection_len(self) -> Option<usize> {
        self.object().filter(|object| object.kind().is_collection()).map(Object::len)
    }

    /// Whether neither the value nor anything in it can change.
    pub fn is_frozen(self) -> bool {
        self.object().is_none_or(Object::is_frozen)
    }
}

/// Shows scalars, and only the type of anything else. `Display` shows all.
impl fmt::Debug for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.typed() {
            Typed::None => f.write_str("None"),
            Typed::Bool(value) => f.write_str(if value { "True" } else { "False" }),
            Typed::Int(n) => n.fmt(f),
            Typed::Float(x) => x.fmt(f),
            Typed::String(text) => bstr::BStr::new(text.as_bytes()).fmt(f),
            _ => write!(f, "<{}>", self.type_name()),
        }
    }
}
