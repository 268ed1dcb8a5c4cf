//! Values of host types. The items are the value's fields, if it has any, and then its slots.

use std::any::Any;

use smallvec::SmallVec;

use super::kind::{Kind, layout};
use super::object::{Parts, Slot};
use super::{Struct, Value, view};
use crate::base::{Error, Result, catch_panic, contain};
use crate::runtime::{Context, HostType};

view! {
    /// A Rust value of a [`HostType`], with the slots in which it holds Starlark values.
    pub struct Host(Parts<'a, layout::Host>) = as_host(Parts::of)
}

impl<'a> Value<'a> {
    /// The Rust value inside, if it is a `T`.
    #[inline]
    pub fn downcast<T: HostType>(self) -> Option<&'a T> {
        self.as_host()?.downcast()
    }
}

impl<'a> Context<'a> {
    /// What stands for `value` in a data format, if it is an enum's member, or of a host type that has chosen a
    /// [form of its own](HostType::plain_data).
    #[inline]
    pub fn plain_data(self, value: Value<'a>) -> Result<Option<Value<'a>>> {
        #[inline(never)]
        fn ask_host<'a>(cx: Context<'a>, host: Host<'a>) -> Result<Option<Value<'a>>> {
            host.ask(cx, |data| {
                data.plain_data(cx, host)?.map(|form| Ok(cx.plain_data(form)?.unwrap_or(form))).transpose()
            })
        }
        value
            .as_host()
            .map_or(Ok(value.as_enum_member().map(|member| member.value().into())), |host| ask_host(self, host))
    }
}

impl<'a> Host<'a> {
    /// Moves `data` into the heap, with one slot for each of `slots`.
    pub fn new<T: HostType>(cx: Context<'a>, data: T, slots: &[Value<'a>]) -> Result<Self> {
        Self::create(cx, data, None, slots)
    }

    /// Moves `data` into the heap, with one slot for each of `slots`. The fields of `fields` become its
    /// attributes, which are as quick to read as a struct's.
    pub fn with_fields<T: HostType>(cx: Context<'a>, data: T, fields: Struct<'a>, slots: &[Value<'a>]) -> Result<Self> {
        Self::create(cx, data, Some(fields.into()), slots)
    }

    fn create<T: HostType>(cx: Context<'a>, data: T, fields: Option<Value<'a>>, slots: &[Value<'a>]) -> Result<Self> {
        let (bytes, type_name) = catch_panic("a host type", || {
            // Only an allocation sampler looks at the name.
            let type_name = if cx.heap().has_sampler() { data.type_name().to_owned() } else { String::new() };
            Ok((size_of::<T>().saturating_add(data.heap_size()), type_name))
        })?;
        cx.check_memory(bytes)?;
        let items: SmallVec<[_; 8]> = fields.iter().chain(slots).copied().collect();
        let view: fn(&T) -> &(dyn HostType + 'static) = |data| data;
        Parts::new_owning(cx, (data, bytes), view, (&type_name, fields.is_some()), &items).map(Host)
    }

    /// The Rust value.
    #[inline]
    pub fn data(self) -> &'a dyn HostType {
        self.0.raw().get()
    }

    /// Calls a method of the Rust value. It may recurse through the VM or panic, and both become errors.
    #[inline(always)]
    pub(crate) fn ask<R>(self, cx: Context<'a>, method: impl FnOnce(&'a dyn HostType) -> Result<R>) -> Result<R> {
        cx.nested(|| catch_panic("a host type", || method(self.data())))
    }

    pub(super) fn type_name(self) -> &'a str {
        contain(|| self.data().type_name()).unwrap_or(Kind::Host.type_name())
    }

    /// The Rust value, if it is a `T`.
    #[inline]
    pub fn downcast<T: HostType>(self) -> Option<&'a T> {
        (self.data() as &dyn Any).downcast_ref()
    }

    /// A hash of the value's identity, which stays the same when it moves or is frozen.
    pub fn identity_hash(self) -> u64 {
        self.0.raw().serial
    }

    /// What [`Host::with_fields`] was given.
    #[inline]
    pub fn fields(self) -> Option<Struct<'a>> {
        self.0.items().first().filter(|_| self.0.is_variant())?.get().as_struct()
    }

    fn first_slot(self) -> usize {
        self.0.is_variant().into()
    }

    /// The values in the slots.
    pub fn slots(self) -> impl ExactSizeIterator<Item = Value<'a>> {
        self.0.items()[self.first_slot()..].iter().map(Slot::get)
    }

    /// The value in a slot.
    ///
    /// # Panics
    /// If the value was made with no such slot.
    pub fn slot(self, index: usize) -> Value<'a> {
        self.0.items()[self.first_slot()..][index].get()
    }

    /// Stores `value` in a slot, unless the host value is frozen.
    pub fn set_slot(self, cx: Context<'a>, index: usize, value: Value<'a>) -> Result<()> {
        self.check_mutable(cx)?;
        if index >= self.slots().len() {
            return Err(Error::out_of_range(index, self.into(), self.slots().len()));
        }
        self.0.set(cx, self.first_slot() + index, value, "change")
    }

    /// Tells the Rust value that it has been assigned to the global `name`, if that is the first.
    pub(crate) fn offer_name(self, cx: Context<'a>, name: &str) -> Result<()> {
        if self.0.object().claim_name() { self.ask(cx, |data| data.assigned(cx, self, name)) } else { Ok(()) }
    }

    /// Fails if the value is frozen. Call it before changing the Rust value.
    pub fn check_mutable(self, cx: Context<'a>) -> Result<()> {
        self.0.object().prepare_write(cx, "change")
    }
}
