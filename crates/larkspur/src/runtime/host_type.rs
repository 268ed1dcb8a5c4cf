//! Types that the host adds to the language.

use std::any::Any;
use std::cmp::Ordering;

use larkspur_syntax::{BinaryOp, UnaryOp};

use super::{Activity, Args, Context, Dict, Host, Methods, Type, Value};
use crate::base::{Error, Result};

/// Which operand of a binary operator a host value is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// `this + other`
    Left,
    /// `other + this`
    Right,
}

/// The bounds in `this[start:stop:step]`, as the script wrote them. One that it left out is `None`.
#[derive(Clone, Copy, Debug)]
pub struct Slice<'a> {
    /// The first bound.
    pub start: Value<'a>,
    /// The second bound.
    pub stop: Value<'a>,
    /// The distance between elements.
    pub step: Value<'a>,
}

/// A Rust type whose values scripts can use. Only [`type_name`](Self::type_name) is required.
///
/// The Rust value holds no Starlark values itself. Those go in the slots of its [`Host`], which every
/// method gets as `this`, and the VM traces and freezes them. A value that changes keeps its Rust
/// state behind a lock or an atomic, and calls [`Host::check_mutable`] first.
///
/// Where a method returns an `Option`, `None` means that the type does not support the operation,
/// and the VM says so.
#[expect(unused_variables, reason = "the names document the parameters")]
pub trait HostType: Any + Send + Sync {
    /// What `type` returns.
    fn type_name(&self) -> &str;

    /// What an error says is wanted, when a parameter of this type gets something else. By default it is
    /// the Rust type's name in snake case, so that a `Rule` is `want rule`.
    fn wanted_name() -> String
    where
        Self: Sized,
    {
        let path = std::any::type_name::<Self>().split('<').next().unwrap_or_default();
        let mut name = String::new();
        for letter in path.rsplit("::").next().unwrap_or_default().chars() {
            if letter.is_uppercase() && !name.is_empty() {
                name.push('_');
            }
            name.extend(letter.to_lowercase());
        }
        name
    }

    /// What `repr` returns.
    fn repr<'a>(&self, cx: Context<'a>, this: Host<'a>) -> Result<String> {
        Ok(format!("<{}>", self.type_name()))
    }

    /// What `str` returns.
    fn to_str<'a>(&self, cx: Context<'a>, this: Host<'a>) -> Result<String> {
        self.repr(cx, this)
    }

    /// What a [`Reference`](crate::Reference) page says of the value, in Markdown.
    fn doc(&self) -> Option<&str> {
        None
    }

    /// What `bool` returns.
    fn truth(&self) -> bool {
        true
    }

    /// The bytes that the value owns outside itself when it is made, which count towards the memory limit.
    fn heap_size(&self) -> usize {
        0
    }

    /// The methods, usually from [`methods!`](crate::methods).
    fn methods(&self) -> Option<&'static Methods> {
        None
    }

    /// `this.name`, for what is neither a method nor one of [`Host::fields`].
    fn attr<'a>(&self, cx: Context<'a>, this: Host<'a>, name: &str) -> Result<Option<Value<'a>>> {
        Ok(None)
    }

    /// The names that [`attr`](Self::attr) knows, for `dir` and for suggestions.
    fn attr_names(&self) -> Vec<&str> {
        Vec::new()
    }

    /// `this.name = value`
    fn set_attr<'a>(&self, cx: Context<'a>, this: Host<'a>, name: &str, value: Value<'a>) -> Result<Option<()>> {
        Ok(None)
    }

    /// `this(args)`. A [`Signature`](crate::Signature) binds them as for a native function.
    fn call<'a>(&self, cx: Context<'a>, this: Host<'a>, args: Args<'a>) -> Result<Value<'a>> {
        Err(Error::not_callable(this.into()))
    }

    /// The frame that a call of this value has in backtraces and profiles.
    fn frame(&self) -> Option<&Activity> {
        None
    }

    /// Whether the value is a `typing.Callable`. By default it is if it has a [`frame`](Self::frame).
    fn is_callable(&self) -> bool {
        self.frame().is_some()
    }

    /// The type that this very value stands for in an annotation, as a provider stands for the type of its instances.
    fn as_type(&self) -> Option<&Type> {
        None
    }

    /// `this op other` or `other op this`. The left operand is asked first.
    fn binary<'a>(
        &self,
        cx: Context<'a>,
        this: Host<'a>,
        op: BinaryOp,
        side: Side,
        other: Value<'a>,
    ) -> Result<Option<Value<'a>>> {
        Ok(None)
    }

    /// `+this`, `-this` or `~this`
    fn unary<'a>(&self, cx: Context<'a>, this: Host<'a>, op: UnaryOp) -> Result<Option<Value<'a>>> {
        Ok(None)
    }

    /// `this[index]`
    fn index<'a>(&self, cx: Context<'a>, this: Host<'a>, index: Value<'a>) -> Result<Option<Value<'a>>> {
        Ok(None)
    }

    /// `this[index] = value`
    fn set_index<'a>(&self, cx: Context<'a>, this: Host<'a>, index: Value<'a>, value: Value<'a>) -> Result<Option<()>> {
        Ok(None)
    }

    /// `this[start:stop:step]`. [`Slice::positions`] says which elements those are, by the rules for a list.
    fn slice<'a>(&self, cx: Context<'a>, this: Host<'a>, slice: Slice<'a>) -> Result<Option<Value<'a>>> {
        Ok(None)
    }

    /// `item in this`
    fn contains<'a>(&self, cx: Context<'a>, this: Host<'a>, item: Value<'a>) -> Result<Option<bool>> {
        Ok(None)
    }

    /// `len(this)`
    fn length<'a>(&self, cx: Context<'a>, this: Host<'a>) -> Result<Option<usize>> {
        Ok(None)
    }

    /// A built-in iterable, such as a list in a slot, with the elements that iterating over `this` gives.
    fn elements<'a>(&self, cx: Context<'a>, this: Host<'a>) -> Result<Option<Value<'a>>> {
        Ok(None)
    }

    /// For a type that is a mapping, a dict of its entries. `dict(this)`, `update`, `**this` and
    /// `json.encode` use it.
    fn entries<'a>(&self, cx: Context<'a>, this: Host<'a>) -> Result<Option<Dict<'a>>> {
        Ok(None)
    }

    /// What stands for `this` in JSON, YAML and serde, such as a string for a label. It may hold other host values.
    /// Without it, JSON and serde take the value's entries, its elements or its fields.
    fn plain_data<'a>(&self, cx: Context<'a>, this: Host<'a>) -> Result<Option<Value<'a>>> {
        Ok(None)
    }

    /// `this == other`, for another value of any host type. A value always equals itself.
    ///
    /// A type that defines this is unhashable, unless it defines [`hash`](Self::hash) too.
    fn equals<'a>(&self, cx: Context<'a>, this: Host<'a>, other: Host<'a>) -> Result<bool> {
        Ok(false)
    }

    /// How `this` is ordered against `other`.
    fn compare<'a>(&self, cx: Context<'a>, this: Host<'a>, other: Host<'a>) -> Result<Option<Ordering>> {
        Ok(None)
    }

    /// A hash that equal values share. By default, a value that equals only itself is hashed by its identity,
    /// and one whose type defines [`equals`](Self::equals) is unhashable.
    fn hash<'a>(&self, cx: Context<'a>, this: Host<'a>) -> Result<Option<u64>> {
        // The default `equals` is false even of the value itself, which tells it from a type's own.
        let defines_equality = self.equals(cx, this, this)?;
        Ok((!defines_equality).then(|| this.identity_hash()))
    }

    /// The value has been assigned to the global `name`, for the first time. A rule gets its name so.
    fn assigned<'a>(&self, cx: Context<'a>, this: Host<'a>, name: &str) -> Result<()> {
        Ok(())
    }
}
