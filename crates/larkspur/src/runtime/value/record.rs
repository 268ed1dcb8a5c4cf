//! Records, and the members of enums.
//!
//! Both are laid out as structs are, so reading a field is the same work. Each record or enum type has one shape, whose
//! id is the type's, so a type check compares two ids.

use super::kind::layout;
use super::object::Parts;
use super::{Shape, Str, Struct, Value, view};
use crate::base::Result;
use crate::runtime::{Context, Type};

view! {
    /// An instance of a type that `record` has made.
    pub struct Record(Parts<'a, layout::Record>) = as_record(Parts::of)
}

view! {
    /// A member of a type that `enum` has made.
    pub struct EnumMember(Parts<'a, layout::EnumMember>) = as_enum_member(Parts::of)
}

impl<'a> Value<'a> {
    /// The fields of a record or of an enum's member.
    #[inline(always)]
    pub(crate) fn instance_fields(self) -> Option<Struct<'a>> {
        let record = self.as_record().map(|record| record.0.alike());
        record.or_else(|| Some(self.as_enum_member()?.0.alike())).map(Struct::view_of)
    }

    /// The fields of a struct, a record or an enum's member.
    #[inline(always)]
    pub(crate) fn own_fields(self) -> Option<Struct<'a>> {
        self.as_struct().or_else(|| self.instance_fields())
    }

    /// The name of a record's or a member's type, once that has been assigned to a global.
    pub(crate) fn declared_type_name(self) -> Option<&'a str> {
        self.instance_fields()?.shape().owner()?.class_name()
    }
}

/// A struct of `fields`, with the shape that all instances of `owner` are to have.
fn model<'a>(cx: Context<'a>, owner: &Type, fields: &[(Str<'a>, Value<'a>)]) -> Result<Struct<'a>> {
    Struct::arranged(cx, owner.shape_id(), fields.into(), Some(owner.clone().allocate(cx)?))
}

impl<'a> Record<'a> {
    /// The first instance of `owner`, which gives all the others their shape.
    pub(crate) fn first(cx: Context<'a>, owner: &Type, fields: &[(Str<'a>, Value<'a>)]) -> Result<Self> {
        let model = model(cx, owner, fields)?;
        Self::new(cx, model.shape(), model.values().iter().copied())
    }

    /// A record of `values`, which are in the order of the shape's names. The iterator must not allocate.
    #[inline(always)]
    pub(crate) fn new(cx: Context<'a>, shape: Shape<'a>, values: impl Iterator<Item = Value<'a>>) -> Result<Self> {
        let parts = Parts::build(cx, (), shape, shape.names().len(), |to| {
            to.extend(values);
            Ok(())
        });
        parts.map(Record)
    }

    #[inline(always)]
    pub(crate) fn as_fields(self) -> Struct<'a> {
        Struct::view_of(self.0.alike())
    }

    /// The name of the record's type.
    pub fn name(self) -> &'a str {
        Value::from(self).declared_type_name().unwrap_or_default()
    }

    /// The field called `name`.
    pub fn get(self, name: impl AsRef<[u8]>) -> Option<Value<'a>> {
        self.as_fields().get(name)
    }

    /// The fields, in the order in which they were declared.
    pub fn fields(self) -> impl ExactSizeIterator<Item = (Str<'a>, Value<'a>)> {
        self.as_fields().in_order()
    }
}

impl<'a> EnumMember<'a> {
    /// The members of `owner`, one for each of `values`.
    pub(crate) fn all(cx: Context<'a>, owner: &Type, values: &[Str<'a>]) -> Result<Vec<Value<'a>>> {
        let fields = [(Str::new(cx, "index")?, Value::NONE), (Str::new(cx, "value")?, Value::NONE)];
        let shape = model(cx, owner, &fields)?.shape();
        let member = |(index, &value): (usize, &Str<'a>)| {
            Parts::new(cx, (), shape, &[Value::from_len(index), value.into()]).map(|it| EnumMember(it).into())
        };
        values.iter().enumerate().map(member).collect()
    }

    /// The member's place in its enum.
    #[inline(always)]
    pub fn index(self) -> usize {
        self.0.items().first().and_then(|index| index.as_small_int()).unwrap_or(0) as usize
    }

    /// The member's string.
    pub fn value(self) -> Str<'a> {
        self.0.items().last().and_then(|value| value.as_string()).unwrap_or(Str::empty())
    }

    /// A number that tells the member from nearly all others, for hashing.
    #[inline(always)]
    pub(crate) fn serial(self) -> u64 {
        self.0.refs().id() << 16 ^ self.index() as u64
    }
}
