//! Making a Starlark value from a Rust one.

use dashu_int::IBig;
use serde_core::ser::{self, Serialize, Serializer};

use super::nested;
use super::path::{Failure, Step};
use crate::native::IntoValue;
use crate::number::int;
use crate::runtime::{Bytes, Context, Dict, List, Str, Struct, Tuple, Value};

type Result<T> = std::result::Result<T, Failure>;

pub(super) fn serialize<'a>(cx: Context<'a>, value: &(impl Serialize + ?Sized)) -> Result<Value<'a>> {
    nested(cx, || value.serialize(Writer { cx, variant: None }))
}

#[derive(Clone, Copy)]
struct Writer<'a> {
    cx: Context<'a>,
    /// The enum variant whose contents are being written.
    variant: Option<&'static str>,
}

impl<'a> Writer<'a> {
    fn of(self, variant: &'static str) -> Self {
        Writer { variant: Some(variant), ..self }
    }

    fn part(self, value: &(impl Serialize + ?Sized), step: impl FnOnce() -> Step) -> Result<Value<'a>> {
        serialize(self.cx, value).map_err(|failure| self.locate(failure.within(step())))
    }

    fn locate(self, failure: Failure) -> Failure {
        self.variant.map(Step::field).into_iter().fold(failure, Failure::within)
    }

    fn finish(self, value: impl IntoValue<'a>) -> Result<Value<'a>> {
        Ok(match self.variant {
            Some(variant) => Dict::collect(self.cx, [(variant, value)])?.into(),
            None => self.cx.alloc(value)?,
        })
    }

    fn elements(self, len: usize) -> Result<Elements<'a>> {
        Ok(Elements { writer: self, list: List::with_capacity(self.cx, len)? })
    }
}

macro_rules! scalars {
    ($($method:ident $type:ty,)*) => {$(
        fn $method(self, value: $type) -> Result<Value<'a>> {
            self.finish(value)
        }
    )*};
}

impl<'a> Serializer for Writer<'a> {
    type Ok = Value<'a>;
    type Error = Failure;
    type SerializeSeq = Elements<'a>;
    type SerializeTuple = Elements<'a>;
    type SerializeTupleStruct = Elements<'a>;
    type SerializeTupleVariant = Elements<'a>;
    type SerializeMap = Entries<'a>;
    type SerializeStruct = Fields<'a>;
    type SerializeStructVariant = Fields<'a>;

    scalars! {
        serialize_bool bool,
        serialize_i8 i8,
        serialize_i16 i16,
        serialize_i32 i32,
        serialize_i64 i64,
        serialize_i128 i128,
        serialize_u8 u8,
        serialize_u16 u16,
        serialize_u32 u32,
        serialize_u64 u64,
        serialize_f64 f64,
        serialize_str &str,
    }

    fn serialize_u128(self, n: u128) -> Result<Value<'a>> {
        self.finish(int::allocate(self.cx, &IBig::from(n))?)
    }

    fn serialize_f32(self, x: f32) -> Result<Value<'a>> {
        self.finish(f64::from(x))
    }

    fn serialize_char(self, character: char) -> Result<Value<'a>> {
        self.finish(&*character.encode_utf8(&mut [0; 4]))
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Result<Value<'a>> {
        self.finish(Bytes::new(self.cx, bytes)?)
    }

    fn serialize_none(self) -> Result<Value<'a>> {
        self.finish(())
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<Value<'a>> {
        serialize(self.cx, value)
    }

    fn serialize_unit(self) -> Result<Value<'a>> {
        self.finish(())
    }

    fn serialize_unit_struct(self, _: &str) -> Result<Value<'a>> {
        self.finish(())
    }

    fn serialize_unit_variant(self, _: &str, _: u32, variant: &str) -> Result<Value<'a>> {
        self.finish(variant)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, value: &T) -> Result<Value<'a>> {
        serialize(self.cx, value)
    }

    fn serialize_newtype_variant<T>(self, _: &str, _: u32, variant: &'static str, value: &T) -> Result<Value<'a>>
    where
        T: Serialize + ?Sized,
    {
        self.of(variant).finish(self.part(value, || Step::field(variant))?)
    }

    fn serialize_seq(self, len: Option<usize>) -> Result<Elements<'a>> {
        self.elements(len.unwrap_or(0))
    }

    fn serialize_tuple(self, len: usize) -> Result<Elements<'a>> {
        self.elements(len)
    }

    fn serialize_tuple_struct(self, _: &str, len: usize) -> Result<Elements<'a>> {
        self.elements(len)
    }

    fn serialize_tuple_variant(self, _: &str, _: u32, variant: &'static str, len: usize) -> Result<Elements<'a>> {
        self.of(variant).elements(len)
    }

    fn serialize_map(self, len: Option<usize>) -> Result<Entries<'a>> {
        Ok(Entries { writer: self, dict: Dict::with_capacity(self.cx, len.unwrap_or(0))?, key: Value::NONE })
    }

    fn serialize_struct(self, _: &str, len: usize) -> Result<Fields<'a>> {
        Ok(Fields { writer: self, fields: self.cx.vec_with_capacity(len)? })
    }

    fn serialize_struct_variant(
        self,
        name: &'static str,
        _: u32,
        variant: &'static str,
        len: usize,
    ) -> Result<Fields<'a>> {
        self.of(variant).serialize_struct(name, len)
    }
}

struct Elements<'a> {
    writer: Writer<'a>,
    list: List<'a>,
}

struct Fields<'a> {
    writer: Writer<'a>,
    fields: Vec<(Str<'a>, Value<'a>)>,
}

/// Serde has a trait for each kind of compound value, and several are written alike.
macro_rules! compounds {
    ($($($trait:ident::$add:ident),* for $type:ident: $arguments:tt => $push:ident, $end:ident;)*) => {$($(
        compounds!(@one $trait $add $type $arguments $push $end);
    )*)*};
    (@one $trait:ident $add:ident $type:ident ($($name:ident)?) $push:ident $end:ident) => {
        impl<'a> ser::$trait for $type<'a> {
            type Ok = Value<'a>;
            type Error = Failure;

            fn $add<T: Serialize + ?Sized>(&mut self, $($name: &'static str,)? value: &T) -> Result<()> {
                self.$push($($name,)? value)
            }

            fn end(self) -> Result<Value<'a>> {
                self.$end()
            }
        }
    };
}

compounds! {
    SerializeSeq::serialize_element for Elements: () => push, into_list;
    SerializeTuple::serialize_element, SerializeTupleStruct::serialize_field, SerializeTupleVariant::serialize_field
        for Elements: () => push, into_tuple;
    SerializeStruct::serialize_field, SerializeStructVariant::serialize_field for Fields: (name) => push, into_struct;
}

impl<'a> Elements<'a> {
    fn push(&mut self, value: &(impl Serialize + ?Sized)) -> Result<()> {
        let element = self.writer.part(value, || Step::index(self.list.len()))?;
        Ok(self.list.push(self.writer.cx, element)?)
    }

    fn into_list(self) -> Result<Value<'a>> {
        self.writer.finish(self.list)
    }

    fn into_tuple(self) -> Result<Value<'a>> {
        self.writer.finish(Tuple::new(self.writer.cx, &self.list.items())?)
    }
}

impl<'a> Fields<'a> {
    fn push(&mut self, name: &str, value: &(impl Serialize + ?Sized)) -> Result<()> {
        self.fields.push((Str::new(self.writer.cx, name)?, self.writer.part(value, || Step::field(name))?));
        Ok(())
    }

    fn into_struct(self) -> Result<Value<'a>> {
        self.writer.finish(Struct::new(self.writer.cx, self.fields)?)
    }
}

struct Entries<'a> {
    writer: Writer<'a>,
    dict: Dict<'a>,
    /// The key whose value comes next.
    key: Value<'a>,
}

impl<'a> ser::SerializeMap for Entries<'a> {
    type Ok = Value<'a>;
    type Error = Failure;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<()> {
        serialize(self.writer.cx, key).map(|key| self.key = key)
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<()> {
        let (cx, key) = (self.writer.cx, self.key);
        let value = self.writer.part(value, || Step::key(cx, key))?;
        self.dict.insert(cx, key, value).map(drop).map_err(|error| Failure::from(error).within(Step::key(cx, key)))
    }

    fn end(self) -> Result<Value<'a>> {
        self.writer.finish(self.dict)
    }
}
