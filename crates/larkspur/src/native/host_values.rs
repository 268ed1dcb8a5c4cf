//! Conveniences for host values: a parameter's type, and namespaces.

use std::ops::Deref;

use super::convert::{FromValue, IntoValue};
use crate::base::Result;
use crate::runtime::{Context, Host, HostType, Str, Struct, Value};

/// A parameter's type that gives both a host value's `T`, through `Deref`, and its slots.
#[derive(Debug)]
pub struct Instance<'a, T> {
    /// The value as the VM has it.
    pub host: Host<'a>,
    data: &'a T,
}

impl<T> Deref for Instance<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.data
    }
}

impl<'a, T: HostType> FromValue<'a> for Instance<'a, T> {
    #[inline]
    fn from_value(cx: Context<'a>, value: Value<'a>) -> Result<Self> {
        Ok(Instance { data: value.unpack(cx)?, host: value.unpack(cx)? })
    }

    #[inline]
    fn may_accept(value: Value<'a>) -> bool {
        <&T>::may_accept(value)
    }

    fn annotation() -> String {
        T::wanted_name()
    }
}

impl<'a, T: HostType> IntoValue<'a> for Instance<'a, T> {
    fn into_value(self, _: Context<'a>) -> Result<Value<'a>> {
        Ok(self.host.into())
    }

    fn annotation() -> String {
        T::wanted_name()
    }
}

/// A named group of values, such as `json` and `math`.
#[derive(Debug)]
pub struct Namespace(Box<str>);

impl Namespace {
    /// A value of type `module` whose attributes are `members`.
    pub fn alloc<'a, 'n>(
        cx: Context<'a>,
        name: &str,
        members: impl IntoIterator<Item = (&'n str, Value<'a>)>,
    ) -> Result<Value<'a>> {
        let members: Vec<_> =
            members.into_iter().map(|(name, value)| Ok((Str::new(cx, name)?, value))).collect::<Result<_>>()?;
        Host::with_fields(cx, Namespace(name.into()), Struct::new_shared(cx, members)?, &[]).map(Value::from)
    }
}

impl HostType for Namespace {
    fn type_name(&self) -> &str {
        "module"
    }

    fn repr<'a>(&self, _: Context<'a>, _: Host<'a>) -> Result<String> {
        Ok(format!("<module {:?}>", self.0))
    }
}
