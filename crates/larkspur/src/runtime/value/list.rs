//! Lists: a header with the length, and a buffer whose own length is the capacity.

use std::cell::Cell;
use std::ops::Deref;

use super::object::{Allocate, Header, Kind, Lock, Object, SHORT, flag};
use super::{MAX_LEN, Tuple, Value, view};
use crate::base::{Error, Result};
use crate::runtime::{COPY_BATCH, Context};

view! {
    /// A list.
    pub struct List: Kind::List => as_list
}

/// Copying this many elements is no more work than an instruction.
const UNCOUNTED: usize = 12;
const PAIRS_AT_ONCE: usize = 64;

static NO_BUFFER: [usize; 1] = [Header::word(Kind::ListBuffer, flag::FROZEN, 0)];

/// The elements of a list or tuple. A list cannot change while they are borrowed.
pub struct Items<'a> {
    items: &'a [Value<'a>],
    _lock: Option<Lock<'a>>,
}

impl<'a> Deref for Items<'a> {
    type Target = [Value<'a>];

    #[inline(always)]
    fn deref(&self) -> &[Value<'a>] {
        self.items
    }
}

impl<'a> Value<'a> {
    /// The elements of a list or tuple, for a caller that only reads them, and runs nothing meanwhile.
    #[inline(always)]
    pub(crate) fn peek_elements(self) -> Option<&'a [Cell<Value<'a>>]> {
        self.as_tuple().map(|tuple| tuple.0.values()).or_else(|| self.as_list().map(List::cells))
    }

    /// The elements, if this is a list or a tuple.
    #[inline(always)]
    pub fn as_items(self) -> Option<Items<'a>> {
        match self.as_list() {
            Some(list) => Some(list.items()),
            None => self.as_tuple().map(|tuple| Items { items: tuple.items(), _lock: None }),
        }
    }
}

impl<'a> List<'a> {
    /// A list of `items`.
    #[inline(always)]
    pub fn new(cx: Context<'a>, items: &[Value<'a>]) -> Result<Self> {
        let list = Self::with_capacity(cx, items.len())?;
        // SAFETY: the buffer is new, and has room.
        unsafe { list.buffer().init_values(8, items) };
        list.set_len(items.len());
        Ok(list)
    }

    /// The same, if there are few and the chunk has room. An empty list gets room for a few.
    #[inline(always)]
    pub(crate) fn try_new(cx: Context<'a>, items: &[Value<'a>]) -> Option<Self> {
        let capacity = if items.is_empty() { SHORT } else { items.len() };
        // SAFETY: the buffer is new, and has room.
        unsafe {
            let list = Self::try_allocate(cx, (capacity <= SHORT).then_some(capacity)?, items.len())?;
            list.buffer().init_values(8, items);
            Some(list)
        }
    }

    /// A list and its buffer at once, if the chunk has room.
    ///
    /// # Safety
    /// The capacity is small, and the caller writes `len` elements.
    #[inline(always)]
    unsafe fn try_allocate(cx: Context<'a>, capacity: usize, len: usize) -> Option<Self> {
        let buffer_size = Kind::ListBuffer.size(capacity);
        let start = cx.heap().bump(buffer_size + Kind::List.size(0))?;
        // SAFETY: the memory has room for both, and they are filled in as `with_capacity` does.
        unsafe {
            let list = Object::create(start + buffer_size, Kind::List, len);
            list.init(8, Object::create(start, Kind::ListBuffer, capacity).value());
            Some(List(list))
        }
    }

    /// An empty list with room for `capacity` elements.
    #[inline(always)]
    pub fn with_capacity(cx: Context<'a>, capacity: usize) -> Result<Self> {
        // SAFETY: a buffer's contents are read only up to its list's length, and the buffer is
        // all that follows a list's header.
        unsafe {
            let buffer =
                if capacity == 0 { Object::of_static(&NO_BUFFER) } else { cx.allocate(Kind::ListBuffer, capacity)? };
            let object = cx.allocate(Kind::List, 0)?;
            object.init(8, buffer.value());
            Ok(List(object))
        }
    }

    /// `self + other`, if that is short and the chunk has room.
    #[inline(always)]
    pub(crate) fn try_plus(self, cx: Context<'a>, other: Self) -> Option<Self> {
        let len = Some(self.len() + other.len()).filter(|&len| len <= UNCOUNTED)?;
        // SAFETY: there is room for both, all of which are written. Volatile only so that these
        // short loops are not made long ones.
        unsafe {
            let list = Self::try_allocate(cx, len, len)?;
            let mut to = list.buffer().field::<Value<'a>>(8);
            for cells in [self.cells(), other.cells()] {
                for cell in cells {
                    to.write_volatile(cell.get());
                    to = to.add(1);
                }
            }
            Some(list)
        }
    }

    /// `self + other`
    #[inline(always)]
    pub(crate) fn plus(self, cx: Context<'a>, other: Self) -> Result<Self> {
        // SAFETY: the buffers are initialised up to the lengths, and nothing here can change them.
        unsafe { Self::concat(cx, self.buffer().slice(8, self.len()), other.buffer().slice(8, other.len())) }
    }

    /// A list of `first`, then `second`, counting the work.
    #[inline(always)]
    pub(crate) fn concat(cx: Context<'a>, first: &[Value<'a>], second: &[Value<'a>]) -> Result<Self> {
        let bytes = size_of_val(first) + size_of_val(second);
        if bytes > COPY_BATCH {
            return Self::concat_in_batches(cx, first, second);
        }
        if first.len() + second.len() > UNCOUNTED {
            cx.charge_bytes(bytes)?;
        }
        let list = Self::with_capacity(cx, first.len() + second.len())?;
        // SAFETY: the buffer is new, and has room for both.
        unsafe {
            list.buffer().init_values(8, first);
            list.buffer().init_values(8 + first.len() * 8, second);
        }
        list.set_len(first.len() + second.len());
        Ok(list)
    }

    #[cold]
    fn concat_in_batches(cx: Context<'a>, first: &[Value<'a>], second: &[Value<'a>]) -> Result<Self> {
        let list = Self::with_capacity(cx, first.len() + second.len())?;
        [first, second].into_iter().try_for_each(|part| list.extend_counted(cx, part)).map(|()| list)
    }

    /// A list of `items`, `count` times over.
    pub(crate) fn repeat(cx: Context<'a>, items: &[Value<'a>], count: usize) -> Result<Self> {
        let list = Self::with_capacity(cx, items.len().saturating_mul(count))?;
        for _ in 0..if items.is_empty() { 0 } else { count } {
            cx.charge(1)?;
            list.extend_counted(cx, items)?;
        }
        Ok(list)
    }

    /// A list of `len` elements, where `item` gives each from its index without running Starlark.
    #[inline(always)]
    pub(crate) fn from_fn(cx: Context<'a>, len: usize, mut item: impl FnMut(usize) -> Value<'a>) -> Result<Self> {
        let list = Self::with_capacity(cx, len)?;
        let buffer = list.buffer();
        cx.in_batches(len, |batch| {
            // SAFETY: the buffer is new, and has room.
            batch.for_each(|index| unsafe { buffer.init(8 + index * 8, item(index)) });
        })?;
        list.set_len(len);
        Ok(list)
    }

    /// The same, where `item` gives an element for each of `source`.
    #[inline(always)]
    pub(crate) fn from_slice<T>(cx: Context<'a>, source: &[T], item: impl Fn(&T) -> Value<'a>) -> Result<Self> {
        // SAFETY: the index is below the length.
        Self::from_fn(cx, source.len(), move |index| item(unsafe { source.get_unchecked(index) }))
    }

    /// A list of `items`, last first.
    pub(crate) fn reversed(cx: Context<'a>, items: &[Value<'a>]) -> Result<Self> {
        // SAFETY: the index is below the length.
        Self::from_fn(cx, items.len(), move |index| unsafe { *items.get_unchecked(items.len() - 1 - index) })
    }

    /// A list of a tuple for each of the first `count` of `pairs`, which runs no Starlark.
    #[inline(always)]
    pub(crate) fn of_pairs(
        cx: Context<'a>,
        count: usize,
        mut pairs: impl Iterator<Item = [Value<'a>; 2]>,
    ) -> Result<Self> {
        const SIZE: usize = Kind::Tuple.size(2);
        let list = Self::with_capacity(cx, count)?;
        let (buffer, mut next) = (list.buffer(), || pairs.next().unwrap_or([Value::NONE; 2]));
        for start in (0..count).step_by(PAIRS_AT_ONCE) {
            let batch = start..count.min(start + PAIRS_AT_ONCE);
            cx.charge(batch.len())?;
            // SAFETY: the buffer is new and has room, and the tuples fill the memory that is taken for them.
            unsafe {
                let Some(mut address) = cx.heap().bump(batch.len() * SIZE) else {
                    for index in batch {
                        buffer.init(8 + index * 8, Tuple::new(cx, &next())?.0.value());
                    }
                    continue;
                };
                for index in batch {
                    let tuple = Object::create(address, Kind::Tuple, 2);
                    tuple.init(8, next());
                    buffer.init(8 + index * 8, tuple.value());
                    address += SIZE;
                }
            }
        }
        list.set_len(count);
        Ok(list)
    }

    #[inline(always)]
    fn buffer_slot(self) -> &'a Cell<Value<'a>> {
        // SAFETY: the buffer follows the header.
        unsafe { self.0.get(8) }
    }

    #[inline(always)]
    fn buffer(self) -> Object<'a> {
        // SAFETY: the slot always names an object.
        unsafe { Object::assume(self.buffer_slot().get()) }
    }

    #[inline(always)]
    fn set_len(self, len: usize) {
        self.0.header().len.set(len as u32);
    }

    /// The elements in use. The caller lets nothing change the list while it holds them.
    #[inline(always)]
    pub(super) fn cells(self) -> &'a [Cell<Value<'a>>] {
        // SAFETY: the buffer is initialised up to the list's length.
        unsafe { self.buffer().slice(8, self.len()) }
    }

    /// The number of elements.
    #[inline(always)]
    pub fn len(self) -> usize {
        self.0.len()
    }

    /// Whether there are no elements.
    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// The element at `index`.
    #[inline(always)]
    pub fn get(self, index: usize) -> Option<Value<'a>> {
        self.cells().get(index).map(Cell::get)
    }

    /// Borrows the elements.
    #[inline(always)]
    pub fn items(self) -> Items<'a> {
        // SAFETY: the buffer is initialised up to the length, and the lock keeps it unchanged for
        // as long as `Items` lends it out.
        Items { items: unsafe { self.buffer().slice(8, self.len()) }, _lock: Some(self.0.lock()) }
    }

    /// Replaces an element if that is possible and needs no more than the store.
    #[inline(always)]
    pub(crate) fn try_set(self, index: usize, value: Value<'a>) -> bool {
        self.0.is_writable() && self.cells().get(index).map(|cell| cell.set(value)).is_some()
    }

    /// Replaces the element at `index`.
    pub fn set(self, cx: Context<'a>, index: usize, value: Value<'a>) -> Result<()> {
        self.0.prepare_write(cx.heap(), "assign to an element of")?;
        if self.try_set(index, value) { Ok(()) } else { Err(Error::out_of_range(index, self.into(), self.len())) }
    }

    /// Appends if that is possible and needs no more than the store.
    #[inline(always)]
    pub(crate) fn try_push(self, value: Value<'a>) -> bool {
        let (len, buffer) = (self.len(), self.buffer());
        let ready = self.0.is_writable() && len < buffer.len();
        if ready {
            // SAFETY: the slot is within the capacity, and past all that anyone has borrowed.
            unsafe { buffer.init(8 + len * 8, value) };
            self.set_len(len + 1);
        }
        ready
    }

    /// Appends `value`.
    #[inline(always)]
    pub fn push(self, cx: Context<'a>, value: Value<'a>) -> Result<()> {
        if self.try_push(value) { Ok(()) } else { self.grow_and_push(cx, value) }
    }

    #[inline(never)]
    fn grow_and_push(self, cx: Context<'a>, value: Value<'a>) -> Result<()> {
        self.append_all(cx, &[value], "append to")
    }

    /// Appends all of `values`.
    pub fn extend_from_slice(self, cx: Context<'a>, values: &[Value<'a>]) -> Result<()> {
        self.append_all(cx, values, "extend")
    }

    /// The same, counting the work. Fails part of the way through if a limit is reached.
    #[inline]
    pub(crate) fn extend_counted(self, cx: Context<'a>, mut values: &[Value<'a>]) -> Result<()> {
        loop {
            let batch;
            (batch, values) = values.split_at(values.len().min(COPY_BATCH / 8));
            cx.charge_bytes(size_of_val(batch))?;
            self.extend_from_slice(cx, batch)?;
            if values.is_empty() {
                return Ok(());
            }
        }
    }

    #[inline(always)]
    fn append_all(self, cx: Context<'a>, values: &[Value<'a>], action: &str) -> Result<()> {
        self.0.prepare_write(cx.heap(), action)?;
        let (len, wanted) = (self.len(), self.len() + values.len());
        if wanted > self.buffer().len() {
            let capacity = wanted.max((len * if len < 64 { 4 } else { 2 }).clamp(SHORT, MAX_LEN));
            // SAFETY: a buffer's contents are read only up to its list's length, which are copied.
            unsafe {
                let buffer = cx.allocate(Kind::ListBuffer, capacity)?;
                buffer.init_values(8, self.buffer().slice(8, len));
                self.buffer_slot().set(buffer.value());
            }
        }
        // SAFETY: there is room, and `values` is not part of this list, which is not locked.
        unsafe { self.buffer().init_values(8 + len * 8, values) };
        self.set_len(wanted);
        Ok(())
    }

    /// Lends the elements to `change`, which cannot otherwise reach the list meanwhile.
    #[inline]
    pub(crate) fn rearrange<R>(
        self,
        cx: Context<'a>,
        action: &str,
        change: impl FnOnce(&mut [Value<'a>]) -> R,
    ) -> Result<R> {
        self.0.prepare_write(cx.heap(), action)?;
        let (buffer, len) = (self.buffer(), self.len());
        let _lock = self.0.lock();
        // SAFETY: the list was not locked, so nobody has borrowed the elements. Callers either run
        // no Starlark in `change`, or have just made the list, so that no script can read it.
        Ok(change(unsafe { std::slice::from_raw_parts_mut(buffer.field(8), len) }))
    }

    /// Inserts `value` before `index`, or at the end if the list is shorter than that.
    pub fn insert(self, cx: Context<'a>, index: usize, value: Value<'a>) -> Result<()> {
        let index = index.min(self.len());
        self.append_all(cx, &[value], "insert into")?;
        cx.charge_bytes((self.len() - index) * 8)?;
        self.rearrange(cx, "insert into", |items| items[index..].rotate_right(1))
    }

    /// Takes out the element at `index`.
    #[inline]
    pub fn remove(self, cx: Context<'a>, index: usize) -> Result<Value<'a>> {
        self.0.prepare_write(cx.heap(), "remove from")?;
        let len = self.len();
        let removed = self.get(index).ok_or_else(|| Error::out_of_range(index, self.into(), len))?;
        if index + 1 < len {
            cx.charge_bytes((len - index) * 8)?;
            self.rearrange(cx, "remove from", |items| items.copy_within(index + 1.., index))?;
        }
        self.set_len(len - 1);
        Ok(removed)
    }

    /// Removes all elements.
    pub fn clear(self, cx: Context<'a>) -> Result<()> {
        self.0.prepare_write(cx.heap(), "clear")?;
        self.set_len(0);
        self.buffer_slot().set(Object::of_static(&NO_BUFFER).value());
        Ok(())
    }
}
