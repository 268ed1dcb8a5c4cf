//! Values of host types.
//!
//! ```text
//! | header | pointer to the Rust value, with its vtable | serial | fields, if any | slots ... |
//! ```

use std::any::Any;
use std::cell::Cell;
use std::sync::Arc;

use super::object::{Kind, flag};
use super::{Struct, Value, view};
use crate::base::{Error, Result};
use crate::runtime::{Context, HostType};

view! {
    /// A Rust value of a [`HostType`], with the slots in which it holds Starlark values.
    pub struct Host: Kind::Host => as_host
}

impl<'a> Value<'a> {
    /// The Rust value inside, if it is a `T`.
    #[inline]
    pub fn downcast<T: HostType>(self) -> Option<&'a T> {
        self.as_host()?.downcast()
    }
}

impl<'a> Host<'a> {
    /// Moves `data` into the heap, with one slot for each of `slots`.
    pub fn new<T: HostType>(cx: Context<'a>, data: T, slots: &[Value<'a>]) -> Result<Self> {
        Self::create(cx, data, None, slots)
    }

    /// The same, and the fields of `fields` become attributes, as quick to read as a struct's.
    pub fn with_fields<T: HostType>(cx: Context<'a>, data: T, fields: Struct<'a>, slots: &[Value<'a>]) -> Result<Self> {
        Self::create(cx, data, Some(fields.into()), slots)
    }

    fn create<T: HostType>(cx: Context<'a>, data: T, fields: Option<Value<'a>>, slots: &[Value<'a>]) -> Result<Self> {
        let bytes = size_of::<T>().saturating_add(data.heap_size());
        cx.check_memory(bytes)?;
        let data = Arc::new(data);
        let (fields, heap) = (fields.as_slice(), cx.heap());
        // SAFETY: this is the layout above, and the heap keeps the pointer's target alive.
        let object = unsafe {
            let object = heap.allocate_named(Kind::Host, fields.len() + slots.len(), || data.type_name())?;
            object.init::<*const dyn HostType>(8, Arc::<T>::as_ptr(&data));
            object.init(24, heap.next_serial());
            object.init_values(32, fields);
            object.init_values(32 + fields.len() * 8, slots);
            object
        };
        if !fields.is_empty() {
            object.set_flags(flag::VARIANT);
        }
        heap.attach(object, data, bytes);
        Ok(Host(object))
    }

    /// The Rust value.
    #[inline]
    pub fn data(self) -> &'a dyn HostType {
        // SAFETY: the pointer follows the header, and its target lives as long as the object.
        unsafe { *self.0.get::<&dyn HostType>(8) }
    }

    /// The Rust value, if it is a `T`.
    #[inline]
    pub fn downcast<T: HostType>(self) -> Option<&'a T> {
        (self.data() as &dyn Any).downcast_ref()
    }

    /// A hash of the value's identity, which stays the same when it moves or is frozen.
    pub fn identity_hash(self) -> u64 {
        // SAFETY: this is the layout above.
        unsafe { *self.0.get(24) }
    }

    /// What [`Host::with_fields`] was given.
    #[inline]
    pub fn fields(self) -> Option<Struct<'a>> {
        if self.0.has(flag::VARIANT) { self.0.values()[0].get().as_struct() } else { None }
    }

    fn slot_cells(self) -> &'a [Cell<Value<'a>>] {
        &self.0.values()[usize::from(self.0.has(flag::VARIANT))..]
    }

    /// The values in the slots.
    pub fn slots(self) -> impl ExactSizeIterator<Item = Value<'a>> {
        self.slot_cells().iter().map(Cell::get)
    }

    /// The value in a slot.
    ///
    /// # Panics
    /// If the value was made with no such slot.
    pub fn slot(self, index: usize) -> Value<'a> {
        self.slot_cells()[index].get()
    }

    /// Stores `value` in a slot, unless the host value is frozen.
    pub fn set_slot(self, cx: Context<'a>, index: usize, value: Value<'a>) -> Result<()> {
        self.check_mutable(cx)?;
        let slots = self.slot_cells();
        slots.get(index).map(|slot| slot.set(value)).ok_or_else(|| Error::out_of_range(index, self.into(), slots.len()))
    }

    /// Whether this is the first assignment of the value to a global.
    pub(crate) fn claim_name(self) -> bool {
        let first = !self.0.has(flag::FROZEN | flag::NAMED);
        if first {
            self.0.set_flags(flag::NAMED);
        }
        first
    }

    /// Fails if the value is frozen. Call it before changing the Rust value.
    pub fn check_mutable(self, cx: Context<'a>) -> Result<()> {
        self.0.prepare_write(cx.heap(), "change")
    }
}
