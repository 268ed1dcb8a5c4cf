//! How values are represented.
//!
//! A value is one word, and its low bits say what the rest means:
//!
//! ```text
//! nnnn...nnn0   an integer of 63 bits; adding two words adds the integers
//! ffff...ff11   a float, rotated (see `Value::inline_float`)
//! aaaa...a001   the address of an object
//! 0000...k101   None, False, True, or the marker of an unbound variable
//! ```
//!
//! The submodules give each kind of object a safe view. Code outside `value`, `heap` and `vm` sees
//! objects only through those.

mod copying;
mod dict;
mod draft;
mod elements;
mod function;
mod host;
pub(crate) mod lanes;
mod list;
mod number;
pub(crate) mod object;
mod range;
mod string;
mod structs;
mod table;
mod tuple;

use std::fmt;
use std::marker::PhantomData;

pub(crate) use self::copying::{Filler, Padded, Scratch};
pub use self::dict::{Dict, Entries, Set};
pub(crate) use self::elements::{ElementKind, Elements};
pub(crate) use self::function::{BoundMethod, Builtin, Cell, Function, GlobalSlots};
pub use self::host::Host;
pub use self::list::{Items, List};
use self::object::{Kind, Object};
pub use self::range::Range;
pub use self::string::{Bytes, Str};
pub(crate) use self::string::{Flat, hash_bytes};
pub use self::structs::Struct;
pub(crate) use self::structs::{Shape, StructLayout};
pub(crate) use self::table::{Key, Table};
pub(crate) use self::tuple::Pairs;
pub use self::tuple::Tuple;

/// The most elements that a list, tuple, dict or set may have, and the most bytes in a string.
pub const MAX_LEN: usize = (1 << 30) - 1;

/// Ties a value to one scope of one thread: invariant in `'a`, and neither `Send` nor `Sync`.
pub(crate) type Brand<'a> = PhantomData<*mut &'a ()>;

/// A Starlark value, usable while the [`Context`](crate::Context) with the same lifetime is.
///
/// To keep one for longer, make a [`Handle`](crate::Handle) or freeze it.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Value<'a>(usize, Brand<'a>);

/// A value whose lifetime the VM tracks by other means: a root, or a field of an object.
pub(crate) type Word = Value<'static>;

/// A value sorted by its type, for matching.
#[derive(Clone, Copy)]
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
    /// What `elems()` and its kin return.
    Elements,
    /// A Starlark function, a native one, or a bound method.
    Function,
    /// A value of a [`HostType`](crate::HostType).
    Host(Host<'a>),
}

const FLOAT_BIAS: u64 = 7 << 59;

impl<'a> Value<'a> {
    /// `None`
    pub const NONE: Self = Self::word(0b00_101);
    /// `False`
    pub const FALSE: Self = Self::word(0b01_101);
    /// `True`
    pub const TRUE: Self = Self::word(0b10_101);
    /// Marks an unbound variable, a missing argument or a removed entry. Scripts never see it.
    pub(crate) const UNBOUND: Self = Self::word(0b11_101);
    pub(crate) const ZERO: Self = Self::word(0);

    #[inline(always)]
    const fn word(bits: usize) -> Self {
        Value(bits, PhantomData)
    }

    /// # Safety
    /// If `bits` names an object, that object is alive and in place for `'a`.
    #[inline(always)]
    pub(crate) const unsafe fn from_bits(bits: usize) -> Self {
        Self::word(bits)
    }

    #[inline(always)]
    pub(crate) const fn bits(self) -> usize {
        self.0
    }

    /// # Safety
    /// The value is alive and in place for `'b`, or is about to be stored where the VM traces it.
    #[inline(always)]
    pub(crate) const unsafe fn rebrand<'b>(self) -> Value<'b> {
        Value::word(self.0)
    }

    /// Whether the two are the same word: the same object, or equal and held in the word.
    #[inline(always)]
    pub fn is(self, other: Value<'_>) -> bool {
        self.0 == other.0
    }

    /// Whether this is `None`.
    #[inline(always)]
    pub fn is_none(self) -> bool {
        self.is(Self::NONE)
    }

    #[inline(always)]
    pub(crate) fn is_unbound(self) -> bool {
        self.is(Self::UNBOUND)
    }

    #[inline(always)]
    pub(crate) fn bound(self) -> Option<Self> {
        (!self.is_unbound()).then_some(self)
    }

    /// Whether this is `None` or a bool, which are equal only to the same word.
    #[inline(always)]
    pub(crate) fn is_special(self) -> bool {
        self.0 & 7 == 0b101
    }

    /// The value of `True` or `False`.
    #[inline]
    pub fn as_bool(self) -> Option<bool> {
        (self.is(Self::TRUE) || self.is(Self::FALSE)).then_some(self.is(Self::TRUE))
    }

    /// The integer as a word, if it fits 63 bits.
    #[inline(always)]
    pub(crate) fn small_int(n: i64) -> Option<Self> {
        n.checked_add(n).map(|doubled| Self::word(doubled as usize))
    }

    /// A length, an index or a count, none of which can reach 2^62.
    #[inline(always)]
    pub(crate) fn from_len(len: usize) -> Self {
        debug_assert!(len < 1 << 62);
        Self::word(len << 1)
    }

    /// The integer that is half of `doubled`, which is even.
    #[inline(always)]
    pub(crate) fn from_doubled(doubled: i64) -> Self {
        debug_assert!(doubled & 1 == 0);
        Self::word(doubled as usize)
    }

    /// Twice the integer, on which sums and comparisons work as they are.
    #[inline(always)]
    pub(crate) fn as_doubled(self) -> Option<i64> {
        (self.0 & 1 == 0).then_some(self.0 as i64)
    }

    /// [`Self::as_doubled`] of both, with one test.
    #[inline(always)]
    pub(crate) fn both_doubled(self, other: Self) -> Option<(i64, i64)> {
        ((self.0 | other.0) & 1 == 0).then_some((self.0 as i64, other.0 as i64))
    }

    #[inline(always)]
    pub(crate) fn as_small_int(self) -> Option<i64> {
        self.as_doubled().map(|doubled| doubled >> 1)
    }

    /// The float as a word, if its exponent allows.
    ///
    /// The top four bits of the exponent are 0000 for zero, 0111 or 1000 from about 1e-38 to 1e38,
    /// and 1111 for infinities and NaN. Adding 0111 leaves 11 in the middle of exactly those four,
    /// and a rotation makes that the tag. No bit is lost.
    #[inline(always)]
    pub(crate) fn inline_float(x: f64) -> Option<Self> {
        let bits = x.to_bits().wrapping_add(FLOAT_BIAS).rotate_left(4) as usize;
        (!bits & 3 == 0).then_some(Self::word(bits))
    }

    #[inline(always)]
    pub(crate) fn as_inline_float(self) -> Option<f64> {
        self.both_inline_floats(self).map(|(x, _)| x)
    }

    /// [`Self::as_inline_float`] of both, with one test.
    #[inline(always)]
    pub(crate) fn both_inline_floats(self, other: Self) -> Option<(f64, f64)> {
        let decode = |bits: usize| f64::from_bits((bits as u64).rotate_right(4).wrapping_sub(FLOAT_BIAS));
        (!(self.0 & other.0) & 3 == 0).then(|| (decode(self.0), decode(other.0)))
    }

    #[inline(always)]
    pub(crate) fn object(self) -> Option<Object<'a>> {
        // SAFETY: a word with this tag holds the address of an object that lives for `'a`.
        (self.0 & 7 == 1).then(|| unsafe { Object::assume(self) })
    }

    /// Whether [`Self::object`] would give one for any of `values`, found without a branch.
    #[inline(always)]
    pub(crate) fn any_is_object(values: &[std::cell::Cell<Self>]) -> bool {
        values.iter().fold(0, |signs, value| signs | (((value.get().0 ^ 1) & 7) as isize - 1)) < 0
    }

    #[inline(always)]
    pub(crate) fn object_of(self, kind: Kind) -> Option<Object<'a>> {
        self.object().filter(|object| object.kind() == kind)
    }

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
        match object.kind() {
            Kind::String | Kind::Prefix => Typed::String(Str(object)),
            Kind::Bytes => Typed::Bytes(Bytes(object)),
            Kind::List => Typed::List(List(object)),
            Kind::Tuple => Typed::Tuple(Tuple(object)),
            Kind::Dict => Typed::Dict(Dict(object)),
            Kind::Set => Typed::Set(Set(object)),
            Kind::Struct => Typed::Struct(Struct(object)),
            Kind::Host => Typed::Host(Host(object)),
            Kind::BigInt => Typed::BigInt,
            Kind::Elements => Typed::Elements,
            Kind::Function | Kind::Builtin | Kind::BoundMethod => Typed::Function,
            _ => self.as_range().map(Typed::Range).or(self.as_float().map(Typed::Float)).unwrap_or(Typed::None),
        }
    }

    /// What `type` returns.
    pub fn type_name(self) -> &'a str {
        if let Some(host) = self.as_host() {
            host.data().type_name()
        } else if let Some(elements) = self.as_elements() {
            elements.kind().type_name()
        } else if let Some(object) = self.object() {
            object.kind().type_name()
        } else {
            match self.typed() {
                Typed::Int(_) => "int",
                Typed::Float(_) => "float",
                Typed::Bool(_) => "bool",
                _ => "NoneType",
            }
        }
    }

    /// What `bool` returns.
    #[inline(always)]
    pub fn truth(self) -> bool {
        self.plain_truth().unwrap_or_else(|| self.uncommon_truth())
    }

    /// The truth of `None`, a bool, a small integer or a collection.
    #[inline(always)]
    pub(crate) fn plain_truth(self) -> Option<bool> {
        if self.is_special() {
            Some(self.is(Self::TRUE))
        } else if let Some(object) = self.object() {
            object.kind().is_collection().then(|| object.len() != 0)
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

    /// Whether neither the value nor anything in it can change.
    pub fn is_frozen(self) -> bool {
        self.object().is_none_or(Object::is_frozen)
    }
}

impl From<bool> for Value<'_> {
    #[inline(always)]
    fn from(value: bool) -> Self {
        Self::word(Self::FALSE.0 + usize::from(value) * (Self::TRUE.0 - Self::FALSE.0))
    }
}

impl From<i32> for Value<'_> {
    #[inline(always)]
    fn from(value: i32) -> Self {
        Self::from_doubled(i64::from(value) * 2)
    }
}

/// Shows scalars, and only the type of anything else. [`Context::repr`](crate::Context::repr) shows all.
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

/// Declares the view of one kind of object, and the method of `Value` that checks for it.
macro_rules! view {
    ($(#[$doc:meta])* $vis:vis struct $name:ident: $kinds:pat => $method:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        $vis struct $name<'a>(pub(super) $crate::runtime::value::object::Object<'a>);

        impl<'a> From<$name<'a>> for $crate::Value<'a> {
            #[inline(always)]
            fn from(view: $name<'a>) -> Self {
                view.0.value()
            }
        }

        impl<'a> $crate::Value<'a> {
            #[doc = concat!("The value as a [`", stringify!($name), "`], if it is one.")]
            #[inline(always)]
            $vis fn $method(self) -> Option<$name<'a>> {
                self.object().filter(|object| matches!(object.kind(), $kinds)).map($name)
            }
        }
    };
}
use view;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn common_floats_fit_the_word_and_come_back_exactly() {
        for x in [0.0, -0.0, 1.0, -1.5, 1e-38, 3e38, f64::INFINITY, f64::NEG_INFINITY, f64::NAN, 5e-324] {
            let back = Value::inline_float(x).and_then(Value::as_inline_float);
            assert_eq!(back.map(f64::to_bits), Some(x.to_bits()), "{x}");
        }
        assert!(Value::inline_float(1e-40).is_none() && Value::inline_float(1e40).is_none());
    }

    #[test]
    fn small_integers_have_63_bits() {
        for n in [0, -1, (1 << 62) - 1, -(1 << 62)] {
            assert_eq!(Value::small_int(n).and_then(Value::as_small_int), Some(n));
        }
        assert!(Value::small_int(1 << 62).is_none() && Value::small_int(-(1 << 62) - 1).is_none());
    }
}
