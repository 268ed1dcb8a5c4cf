//! Reading a Starlark value as a Rust one.

use std::cell::Cell;
use std::marker::PhantomData;

use serde_core::de::{
    Deserialize, DeserializeSeed, Deserializer, EnumAccess, Error as _, MapAccess, SeqAccess, VariantAccess, Visitor,
};

use super::nested;
use super::path::{Failure, Step};
use crate::base::Error;
use crate::number::int;
use crate::ops::iterate::Iter;
use crate::ops::keyed;
use crate::runtime::{Context, Struct, Typed, Value};
use crate::text::brief;

type Result<T> = std::result::Result<T, Failure>;

/// What a Rust value is taken to need, besides its text.
const VALUE_BYTES: usize = 16;

pub(super) fn deserialize<'a, T: Deserialize<'a>>(cx: Context<'a>, value: Value<'a>) -> Result<T> {
    Reader { cx, value, produced: &Cell::new(0) }.read(value, PhantomData)
}

#[derive(Clone, Copy)]
struct Reader<'r, 'a> {
    cx: Context<'a>,
    value: Value<'a>,
    /// An estimate of the Rust value's size so far, in which a shared part counts each time.
    produced: &'r Cell<usize>,
}

impl<'r, 'a> Reader<'r, 'a> {
    fn read<S: DeserializeSeed<'a>>(self, value: Value<'a>, seed: S) -> Result<S::Value> {
        let value = self.cx.plain_data(value)?.unwrap_or(value);
        let text = value.as_string().map(|it| it.len()).or(value.as_bytes().map(|it| it.as_slice().len()));
        self.produced.update(|bytes| bytes.saturating_add(VALUE_BYTES + text.unwrap_or(0)));
        self.cx.check_memory(self.produced.get())?;
        nested(self.cx, || seed.deserialize(Reader { value, ..self }))
    }

    fn wrong_type<T>(self, want: &str) -> Result<T> {
        Err(Error::wrong_type(self.value, want).into())
    }

    fn fields(self) -> Option<Struct<'a>> {
        self.value.own_fields().or_else(|| self.value.as_host()?.fields())
    }

    fn is_sequence(self) -> Result<bool> {
        Ok(self.cx.is_iterable(self.value) && keyed::as_mapping(self.cx, self.value)?.is_none())
    }

    fn sequence<V: Visitor<'a>>(self, visitor: V, want: &str) -> Result<V::Value> {
        if !self.is_sequence()? {
            return self.wrong_type(want);
        }
        let mut elements = Elements { reader: self, rest: self.cx.iterate(self.value)?, taken: 0 };
        let read = visitor.visit_seq(&mut elements)?;
        match elements.rest.next() {
            None => Ok(read),
            Some(_) => Err(Failure::custom(format_args!("got too many elements, want {}", elements.taken))),
        }
    }

    fn mapping<V: Visitor<'a>>(self, visitor: V, want: &str, names: bool) -> Result<V::Value> {
        let entry = (Value::NONE, Value::NONE);
        if let Some(dict) = keyed::as_mapping(self.cx, self.value)? {
            dict.check_plain_keys(self.cx)?;
            visitor.visit_map(Members { reader: self, rest: dict.entries(), entry, names })
        } else if let Some(fields) = self.fields() {
            let rest = fields.in_order().map(|(name, value)| (name.into(), value));
            visitor.visit_map(Members { reader: self, rest, entry, names })
        } else {
            self.wrong_type(want)
        }
    }

    /// An integer of any size, as the narrowest type that serde has for it.
    fn integer<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        let Some(n) = int::to_big(self.value) else { return self.wrong_type("int") };
        match (i64::try_from(&n), u64::try_from(&n), i128::try_from(&n), u128::try_from(&n)) {
            (Ok(n), ..) => visitor.visit_i64(n),
            (_, Ok(n), ..) => visitor.visit_u64(n),
            (.., Ok(n), _) => visitor.visit_i128(n),
            (.., Ok(n)) => visitor.visit_u128(n),
            _ => Err(Failure::custom("got a huge int, want one that fits 128 bits")),
        }
    }
}

/// Types that are read as a native function's parameters are, and so fail in the same words.
macro_rules! unpacked {
    ($($method:ident $visit:ident,)*) => {$(
        fn $method<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
            visitor.$visit(self.value.unpack(self.cx)?)
        }
    )*};
}

impl<'a> Deserializer<'a> for Reader<'_, 'a> {
    type Error = Failure;

    unpacked! {
        deserialize_bool visit_bool,
        deserialize_i8 visit_i8,
        deserialize_i16 visit_i16,
        deserialize_i32 visit_i32,
        deserialize_i64 visit_i64,
        deserialize_u8 visit_u8,
        deserialize_u16 visit_u16,
        deserialize_u32 visit_u32,
        deserialize_u64 visit_u64,
        deserialize_f32 visit_f64,
        deserialize_f64 visit_f64,
        deserialize_char visit_borrowed_str,
        deserialize_str visit_borrowed_str,
        deserialize_string visit_borrowed_str,
        deserialize_identifier visit_borrowed_str,
    }

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        match self.value.typed() {
            Typed::None => visitor.visit_unit(),
            Typed::Bool(value) => visitor.visit_bool(value),
            Typed::Int(n) => visitor.visit_i64(n),
            Typed::BigInt => self.integer(visitor),
            Typed::Float(x) => visitor.visit_f64(x),
            Typed::String(_) => self.deserialize_str(visitor),
            Typed::Bytes(bytes) => visitor.visit_borrowed_bytes(bytes.as_slice()),
            _ if self.is_sequence()? => self.sequence(visitor, "list"),
            _ => self.mapping(visitor, "plain data", false),
        }
    }

    fn deserialize_i128<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        self.integer(visitor)
    }

    fn deserialize_u128<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        self.integer(visitor)
    }

    fn deserialize_bytes<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        match self.value.typed() {
            Typed::Bytes(bytes) => visitor.visit_borrowed_bytes(bytes.as_slice()),
            Typed::String(text) => visitor.visit_borrowed_bytes(text.as_bytes()),
            _ => self.sequence(visitor, "bytes"),
        }
    }

    fn deserialize_byte_buf<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_bytes(visitor)
    }

    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        if self.value.is_none() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_unit<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        self.value.unpack::<()>(self.cx)?;
        visitor.visit_unit()
    }

    fn deserialize_unit_struct<V: Visitor<'a>>(self, _: &str, visitor: V) -> Result<V::Value> {
        self.deserialize_unit(visitor)
    }

    fn deserialize_newtype_struct<V: Visitor<'a>>(self, _: &str, visitor: V) -> Result<V::Value> {
        nested(self.cx, || visitor.visit_newtype_struct(self))
    }

    fn deserialize_seq<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        self.sequence(visitor, "list")
    }

    fn deserialize_tuple<V: Visitor<'a>>(self, _: usize, visitor: V) -> Result<V::Value> {
        self.sequence(visitor, "tuple or list")
    }

    fn deserialize_tuple_struct<V: Visitor<'a>>(self, _: &str, len: usize, visitor: V) -> Result<V::Value> {
        self.deserialize_tuple(len, visitor)
    }

    fn deserialize_map<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        self.mapping(visitor, "dict", false)
    }

    fn deserialize_struct<V: Visitor<'a>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value> {
        self.mapping(visitor, "dict or struct", true)
    }

    fn deserialize_enum<V: Visitor<'a>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value> {
        let only = match self.value.typed() {
            Typed::String(_) => Some((self.value, Value::NONE)),
            Typed::Dict(dict) => dict.entries().next().filter(|_| dict.len() == 1),
            Typed::Struct(it) => it.fields().next().filter(|_| it.values().len() == 1).map(|it| (it.0.into(), it.1)),
            _ => None,
        };
        let Some((name, contents)) = only else { return self.wrong_type("string, or a dict with one entry") };
        let contents = self.cx.plain_data(contents)?.unwrap_or(contents);
        visitor.visit_enum(Variant { name, contents: Reader { value: contents, ..self } })
    }

    fn deserialize_ignored_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }
}

struct Elements<'r, 'a> {
    reader: Reader<'r, 'a>,
    rest: Iter<'a>,
    taken: usize,
}

impl<'a> SeqAccess<'a> for Elements<'_, 'a> {
    type Error = Failure;

    fn next_element_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let Some(element) = self.rest.next().transpose()? else { return Ok(None) };
        self.taken += 1;
        self.reader.read(element, seed).map(Some).map_err(|failure| failure.within(Step::index(self.taken - 1)))
    }

    fn size_hint(&self) -> Option<usize> {
        self.rest.size_hint().1
    }
}

struct Members<'r, 'a, I> {
    reader: Reader<'r, 'a>,
    rest: I,
    /// The one whose key was read last.
    entry: (Value<'a>, Value<'a>),
    /// Whether the keys name the fields of a Rust struct.
    names: bool,
}

impl<'a, I: ExactSizeIterator<Item = (Value<'a>, Value<'a>)>> MapAccess<'a> for Members<'_, 'a, I> {
    type Error = Failure;

    fn next_key_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let Some(entry @ (key, _)) = self.rest.next() else { return Ok(None) };
        self.entry = entry;
        self.reader.read(key, seed).map(Some).map_err(|failure| match self.names && key.as_string().is_some() {
            true => failure.within(Step::key(self.reader.cx, key)),
            false => failure.in_key(brief(self.reader.cx, key)),
        })
    }

    fn next_value_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<S::Value> {
        let (key, value) = self.entry;
        self.reader.read(value, seed).map_err(|failure| failure.within(Step::key(self.reader.cx, key)))
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.rest.len())
    }
}

struct Variant<'r, 'a> {
    name: Value<'a>,
    contents: Reader<'r, 'a>,
}

impl<'r, 'a> Variant<'r, 'a> {
    fn read<T>(self, read: impl FnOnce(Reader<'r, 'a>) -> Result<T>) -> Result<T> {
        read(self.contents).map_err(|failure| failure.within(Step::key(self.contents.cx, self.name)))
    }
}

impl<'a> EnumAccess<'a> for Variant<'_, 'a> {
    type Error = Failure;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'a>>(self, seed: S) -> Result<(S::Value, Self)> {
        Ok((self.contents.read(self.name, seed)?, self))
    }
}

impl<'a> VariantAccess<'a> for Variant<'_, 'a> {
    type Error = Failure;

    fn unit_variant(self) -> Result<()> {
        self.read(<()>::deserialize)
    }

    fn newtype_variant_seed<S: DeserializeSeed<'a>>(self, seed: S) -> Result<S::Value> {
        self.read(|contents| contents.read(contents.value, seed))
    }

    fn tuple_variant<V: Visitor<'a>>(self, len: usize, visitor: V) -> Result<V::Value> {
        self.read(|contents| contents.deserialize_tuple(len, visitor))
    }

    fn struct_variant<V: Visitor<'a>>(self, fields: &'static [&'static str], visitor: V) -> Result<V::Value> {
        self.read(|contents| contents.deserialize_struct("", fields, visitor))
    }
}
