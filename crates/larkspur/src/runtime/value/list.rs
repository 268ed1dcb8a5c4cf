//! Lists. A list's header has its length, and its one value is a buffer, whose own length is the capacity.
//!
//! The buffer is initialised up to the list's length, and the collector follows only that much of it.
//! So a slice of it may be lent out only while the list is locked.

use std::cell::Cell;
use std::ops::Deref;

use super::kind::Kind;
use super::object::{Allocate, Header, Lock, Object, flag};
use super::{MAX_LEN, SHORT_SEQUENCE, Tuple, Value, view};
use crate::base::{Error, FEW_WORDS, Filler, Result, copy_few, write_few};
use crate::runtime::{BYTES_PER_STEP, Context, Nursery};

view! {
    /// A list.
    pub struct List(Object<'a>) = as_list(|value| Value::object_of(value, Kind::List))
}

/// Where a list has its buffer, and where a buffer has its first element.
const BUFFER: usize = Kind::List.refs_offset();
const ELEMENTS: usize = Kind::ListBuffer.items_offset();

/// Copying this many elements is no more work than an instruction, and counts no steps.
const UNCOUNTED: usize = 12;

/// The buffer of every list that has no capacity.
#[inline(always)]
fn no_buffer<'a>() -> Object<'a> {
    static EMPTY: [usize; 1] = [Header::word(Kind::ListBuffer, flag::FROZEN, 0)];
    // SAFETY: a buffer of no elements is only a header.
    unsafe { Object::of_static(&EMPTY) }
}

/// The elements of a list or tuple. A list cannot change while they are borrowed.
#[derive(Debug)]
pub struct Items<'a> {
    items: &'a [Value<'a>],
    _lock: Lock<'a>,
}

impl<'a> Deref for Items<'a> {
    type Target = [Value<'a>];

    #[inline(always)]
    fn deref(&self) -> &[Value<'a>] {
        self.items
    }
}

impl<'i, 'a> IntoIterator for &'i Items<'a> {
    type Item = &'i Value<'a>;
    type IntoIter = std::slice::Iter<'i, Value<'a>>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

/// The elements of a list or tuple, one by one. A list cannot change meanwhile.
#[derive(Debug)]
pub struct IntoItems<'a>(Items<'a>);

impl<'a> Iterator for IntoItems<'a> {
    type Item = Value<'a>;

    #[inline]
    fn next(&mut self) -> Option<Value<'a>> {
        self.0.items.split_off_first().copied()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.0.len(), Some(self.0.len()))
    }
}

impl DoubleEndedIterator for IntoItems<'_> {
    fn next_back(&mut self) -> Option<Self::Item> {
        self.0.items.split_off_last().copied()
    }
}

impl ExactSizeIterator for IntoItems<'_> {}

impl<'a> IntoIterator for Items<'a> {
    type Item = Value<'a>;
    type IntoIter = IntoItems<'a>;

    fn into_iter(self) -> IntoItems<'a> {
        IntoItems(self)
    }
}

impl<'a> IntoIterator for List<'a> {
    type Item = Value<'a>;
    type IntoIter = IntoItems<'a>;

    fn into_iter(self) -> IntoItems<'a> {
        self.items().into_iter()
    }
}

/// A list or a tuple, which is read an element at a time and so needs no lock.
#[derive(Clone, Copy)]
pub(crate) struct Sequence<'a>(Object<'a>);

impl<'a> Sequence<'a> {
    #[inline(always)]
    pub(crate) fn len(self) -> usize {
        self.0.len()
    }

    #[inline(always)]
    pub(crate) fn get(self, index: usize) -> Option<Value<'a>> {
        const _: () = assert!(Kind::Tuple.items_offset() == ELEMENTS);
        let holder = if self.0.kind() == Kind::List { List(self.0).buffer() } else { self.0 };
        // SAFETY: a tuple and a list's buffer both have that many elements there.
        (index < self.len()).then(|| unsafe { *holder.get(ELEMENTS + index * 8) })
    }

    /// Whether an element passes `test`, unless the sequence is long or the test gives `None` for an earlier one.
    #[inline(always)]
    pub(crate) fn has(self, test: impl Fn(Value<'a>) -> Option<bool>) -> Option<bool> {
        for index in 0..Some(self.len()).filter(|&len| len <= SHORT_SEQUENCE)? {
            if test(self.get(index)?)? {
                return Some(true);
            }
        }
        Some(false)
    }
}

impl<'a> Value<'a> {
    #[inline(always)]
    pub(crate) fn as_sequence(self) -> Option<Sequence<'a>> {
        self.object().filter(|object| matches!(object.kind(), Kind::Tuple | Kind::List)).map(Sequence)
    }

    /// The elements, if this is a list or a tuple.
    #[inline(always)]
    pub fn as_items(self) -> Option<Items<'a>> {
        match self.as_list() {
            Some(list) => Some(list.items()),
            None => self.as_tuple().map(|tuple| Items { items: tuple.items(), _lock: Lock::default() }),
        }
    }
}

/// Making lists.
impl<'a> List<'a> {
    /// A list of `items`.
    #[inline(always)]
    pub fn new(cx: Context<'a>, items: &[Value<'a>]) -> Result<Self> {
        let list = Self::with_capacity(cx, items.len())?;
        // SAFETY: the list is new, and has room.
        unsafe { list.append_unchecked(items) };
        Ok(list)
    }

    /// An empty list with room for `capacity` elements.
    #[inline(always)]
    pub fn with_capacity(cx: Context<'a>, capacity: usize) -> Result<Self> {
        // SAFETY: an empty list reads nothing of its buffer, which is all that follows its header.
        unsafe {
            let buffer = if capacity == 0 { no_buffer() } else { cx.allocate(Kind::ListBuffer, capacity)? };
            let list = cx.allocate(Kind::List, 0)?;
            list.init(BUFFER, buffer);
            Ok(List(list))
        }
    }

    /// An empty list with room for a few elements, if the nursery has room for it.
    #[inline(always)]
    fn try_with_capacity(nursery: Nursery<'a>, capacity: usize) -> Option<Self> {
        let buffer_size = Kind::ListBuffer.size(Some(capacity).filter(|&capacity| capacity <= UNCOUNTED)?);
        // SAFETY: the two objects fill the memory that is taken.
        unsafe {
            let start = nursery.take(buffer_size + Kind::List.size(0))?.get();
            let list = Object::create(start + buffer_size, Header::word(Kind::List, 0, 0));
            list.init(BUFFER, Object::create(start, Header::word(Kind::ListBuffer, 0, capacity)));
            Some(List(list))
        }
    }

    /// A list of `items`, if they are few and the nursery has room. An empty list gets room for a few.
    #[inline(always)]
    pub(crate) fn try_new(nursery: Nursery<'a>, items: &[Value<'a>]) -> Option<Self> {
        let capacity = if items.is_empty() { FEW_WORDS } else { items.len() };
        let list = Self::try_with_capacity(nursery, capacity)?;
        // SAFETY: the list is new, and has room.
        unsafe { list.set_len(write_few(items.iter().copied(), list.buffer().field(ELEMENTS))) };
        Some(list)
    }

    /// `self + other`, if that is short and the nursery has room.
    #[inline(always)]
    pub(crate) fn try_plus(self, nursery: Nursery<'a>, other: Self) -> Option<Self> {
        let list = Self::try_with_capacity(nursery, self.len() + other.len())?;
        // SAFETY: there is room for both, and the new list is writable.
        unsafe {
            list.append_few(self);
            list.append_few(other);
        }
        Some(list)
    }

    /// A list of `first`, then `second`. The work is counted.
    #[inline(always)]
    pub(crate) fn concat(cx: Context<'a>, first: &[Value<'a>], second: &[Value<'a>]) -> Result<Self> {
        let (list, len) = (Self::with_capacity(cx, first.len() + second.len())?, first.len() + second.len());
        if len > Context::COPY_BATCH / 8 {
            return [first, second].into_iter().try_for_each(|part| list.extend_counted(cx, part)).map(|()| list);
        }
        // SAFETY: the list is new, and has room for both.
        unsafe {
            list.append_unchecked(first);
            list.append_unchecked(second);
        }
        cx.charge_bytes(if len > UNCOUNTED { len * 8 } else { 0 }).map(|()| list)
    }

    /// A list of `items`, `count` times over. The work is counted.
    pub(crate) fn repeat(cx: Context<'a>, items: &[Value<'a>], count: usize) -> Result<Self> {
        let list = Self::with_capacity(cx, items.len().saturating_mul(count))?;
        for _ in 0..if items.is_empty() { 0 } else { count } {
            cx.charge(1)?;
            list.extend_counted(cx, items)?;
        }
        Ok(list)
    }

    /// A list of the first `len` of `items`. The work is counted.
    #[inline(always)]
    pub(crate) fn of_exactly(cx: Context<'a>, len: usize, items: impl Iterator<Item = Value<'a>>) -> Result<Self> {
        Self::arranged(cx, len, items, |_| Ok(()))
    }

    /// A list of the first `len` of `items`, in the order that `arrange` puts them in before anything else can
    /// see them. The work of copying is counted.
    #[inline(always)]
    pub(crate) fn arranged(
        cx: Context<'a>,
        len: usize,
        items: impl Iterator<Item = Value<'a>>,
        arrange: impl FnOnce(&mut [Value<'a>]) -> Result<()>,
    ) -> Result<Self> {
        let list = Self::with_capacity(cx, len)?;
        // SAFETY: the buffer has room, and nothing else can reach the list. Pushing values uses no slack.
        // The length is set only to what has been written.
        unsafe {
            let mut to = Filler::new(list.buffer().field(ELEMENTS), len);
            cx.fill_counted(&mut to, len, items)?;
            arrange(to.written())?;
            list.finish_filling(cx, to.len())
        }
    }

    /// # Safety
    /// The list is new, and its first `len` elements have been written.
    #[inline(always)]
    unsafe fn finish_filling(self, cx: Context<'a>, len: usize) -> Result<Self> {
        // Had the elements come from a callback, the list might be old by now.
        self.0.prepare_write(cx, "fill")?;
        // SAFETY: as the caller promises.
        unsafe { self.set_len(len) };
        Ok(self)
    }

    /// A list of a tuple for each of the first `count` of `pairs`. Each is a step.
    #[inline(always)]
    pub(crate) fn of_pairs(cx: Context<'a>, count: usize, pairs: impl Iterator<Item = [Value<'a>; 2]>) -> Result<Self> {
        const BATCH: usize = 64;
        let list = Self::with_capacity(cx, count)?;
        let mut len = 0;
        for (index, pair) in (0..count).zip(pairs) {
            if index % BATCH == 0 {
                cx.charge(BATCH.min(count - index))?;
            }
            // SAFETY: the index is below the capacity, and nothing else can reach the list.
            unsafe { list.buffer().init(ELEMENTS + index * 8, Tuple::new(cx, &pair)?) };
            len = index + 1;
        }
        // SAFETY: that many have been written.
        unsafe { list.finish_filling(cx, len) }
    }
}

/// Reading lists.
impl<'a> List<'a> {
    #[inline(always)]
    fn buffer(self) -> Object<'a> {
        // SAFETY: every list has one there.
        unsafe { *self.0.get(BUFFER) }
    }

    /// The places of the elements.
    ///
    /// # Safety
    /// The list keeps its buffer and its length while they are used.
    #[inline(always)]
    pub(super) unsafe fn slots(self) -> &'a [Cell<Value<'a>>] {
        // SAFETY: the buffer is initialised up to the list's length.
        unsafe { self.buffer().slice(ELEMENTS, self.len()) }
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
        // SAFETY: one is read at once.
        unsafe { self.slots() }.get(index).map(Cell::get)
    }

    /// Borrows the elements.
    #[inline(always)]
    pub fn items(self) -> Items<'a> {
        // SAFETY: the buffer is initialised up to the length, and the lock keeps it unchanged for
        // as long as `Items` lends it out.
        Items { items: unsafe { self.buffer().slice(ELEMENTS, self.len()) }, _lock: self.0.lock() }
    }
}

/// Changing lists. A change that fails leaves the list as it was.
impl<'a> List<'a> {
    /// # Safety
    /// The list is writable, and its buffer is initialised that far.
    #[inline(always)]
    unsafe fn set_len(self, len: usize) {
        // SAFETY: as the caller promises.
        unsafe { self.0.header() }.len.set(len as u32);
    }

    /// # Safety
    /// The list is writable, and has room for `values`.
    #[inline(always)]
    unsafe fn append_unchecked(self, values: &[Value<'a>]) {
        let len = self.len();
        // SAFETY: as the caller promises. A writable list is not locked, so `values` are not part of it.
        unsafe {
            copy_few(values, self.buffer().field(ELEMENTS + len * 8));
            self.set_len(len + values.len());
        }
    }

    /// # Safety
    /// The list is writable, and has room for the elements of `other`, which may be the same list.
    #[inline(always)]
    unsafe fn append_few(self, other: Self) {
        let len = self.len();
        // SAFETY: as the caller promises. Only places beyond both lengths are written.
        unsafe {
            self.set_len(len + write_few(other.slots().iter().map(Cell::get), self.buffer().field(ELEMENTS + len * 8)));
        }
    }

    /// Appends the elements of `other`, unless copying them is a step or the list is full or not [writable](Object::is_writable).
    #[inline(always)]
    pub(crate) fn try_extend(self, other: Self) -> Option<()> {
        let fits = other.len() * 8 < BYTES_PER_STEP && self.len() + other.len() <= self.buffer().len();
        // SAFETY: both conditions are checked.
        (self.0.is_writable() && fits).then(|| unsafe { self.append_few(other) })
    }

    /// Takes out the last element, unless the list is empty or not [writable](Object::is_writable).
    #[inline(always)]
    pub(crate) fn try_pop(self) -> Option<Value<'a>> {
        let last = self.get(self.len().wrapping_sub(1)).filter(|_| self.0.is_writable())?;
        // SAFETY: the list is writable, and only gets shorter.
        unsafe { self.set_len(self.len() - 1) };
        Some(last)
    }

    /// Lends the elements to `change`, which only moves them about.
    ///
    /// # Safety
    /// The list is writable, and `change` runs nothing that could reach it or collect.
    #[inline(always)]
    unsafe fn rearrange(self, change: impl FnOnce(&mut [Value<'a>])) {
        // SAFETY: a writable list is not locked, so nobody else has borrowed the elements.
        change(unsafe { std::slice::from_raw_parts_mut(self.buffer().field(ELEMENTS), self.len()) });
    }

    /// Replaces an element, unless there is none at `index` or the list is not [writable](Object::is_writable).
    #[inline(always)]
    pub(crate) fn try_set(self, index: usize, value: Value<'a>) -> Option<()> {
        // SAFETY: one is written at once, and the collector need not hear of it.
        self.0.is_writable().then(|| unsafe { self.slots() }.get(index))?.map(|slot| slot.set(value))
    }

    /// Replaces the element at `index`.
    pub fn set(self, cx: Context<'a>, index: usize, value: Value<'a>) -> Result<()> {
        self.0.prepare_write(cx, "assign to an element of")?;
        self.try_set(index, value).ok_or_else(|| Error::out_of_range(index, self.into(), self.len()))
    }

    /// Appends, unless the list is full or not [writable](Object::is_writable).
    #[inline(always)]
    pub(crate) fn try_push(self, value: Value<'a>) -> Option<()> {
        let len = self.len();
        // SAFETY: the list is writable and has room, and the new element is written first.
        (self.0.is_writable() && len < self.buffer().len()).then(|| unsafe {
            self.buffer().init(ELEMENTS + len * 8, value);
            self.set_len(len + 1);
        })
    }

    /// Appends `value`.
    #[inline(always)]
    pub fn push(self, cx: Context<'a>, value: Value<'a>) -> Result<()> {
        self.try_push(value).map_or_else(|| self.grow_and_push(cx, value), Ok)
    }

    #[inline(never)]
    fn grow_and_push(self, cx: Context<'a>, value: Value<'a>) -> Result<()> {
        self.append(cx, &[value], "append to")
    }

    /// Appends all of `values`.
    pub fn extend_from_slice(self, cx: Context<'a>, values: &[Value<'a>]) -> Result<()> {
        self.append(cx, values, "extend")
    }

    /// Appends all of `values`, and counts the work.
    #[inline]
    pub(crate) fn extend_counted(self, cx: Context<'a>, values: &[Value<'a>]) -> Result<()> {
        if size_of_val(values) > Context::COPY_BATCH {
            return self.extend_in_batches(cx, values);
        }
        cx.charge_bytes(size_of_val(values))?;
        self.extend_from_slice(cx, values)
    }

    #[cold]
    fn extend_in_batches(self, cx: Context<'a>, values: &[Value<'a>]) -> Result<()> {
        self.reserve(cx, values.len(), "extend")?;
        let before = self.len();
        let copied = values.chunks(Context::COPY_BATCH / 8).try_for_each(|batch| self.extend_counted(cx, batch));
        // SAFETY: the list is still writable, and only gets shorter.
        copied.inspect_err(|_| unsafe { self.set_len(before) })
    }

    #[inline(always)]
    fn append(self, cx: Context<'a>, values: &[Value<'a>], action: &str) -> Result<()> {
        // SAFETY: `reserve` makes both conditions true.
        self.reserve(cx, values.len(), action).map(|()| unsafe { self.append_unchecked(values) })
    }

    /// Makes the list writable, with room for `more` elements.
    #[inline(always)]
    fn reserve(self, cx: Context<'a>, more: usize, action: &str) -> Result<()> {
        self.0.prepare_write(cx, action)?;
        let len = self.len();
        if len + more > self.buffer().len() {
            // Short lists grow faster, since their spare room costs little.
            let capacity = (len + more).max((len * if len < 64 { 4 } else { 2 }).clamp(FEW_WORDS, MAX_LEN));
            // SAFETY: the list is writable, and its elements are copied to the new buffer.
            unsafe {
                let buffer = cx.allocate(Kind::ListBuffer, capacity)?;
                copy_few::<Value<'a>>(self.buffer().slice(ELEMENTS, len), buffer.field(ELEMENTS));
                self.0.init(BUFFER, buffer);
            }
        }
        Ok(())
    }

    /// Inserts `value` before `index`, or at the end if the list is shorter than that.
    pub fn insert(self, cx: Context<'a>, index: usize, value: Value<'a>) -> Result<()> {
        let index = index.min(self.len());
        self.reserve(cx, 1, "insert into")?;
        cx.charge_bytes((self.len() + 1 - index) * 8)?;
        // SAFETY: the list is writable, and has room.
        unsafe {
            self.append_unchecked(&[value]);
            self.rearrange(|items| items[index..].rotate_right(1));
        }
        Ok(())
    }

    /// Takes out the element at `index`.
    #[inline]
    pub fn remove(self, cx: Context<'a>, index: usize) -> Result<Value<'a>> {
        self.0.prepare_write(cx, "remove from")?;
        let len = self.len();
        let removed = self.get(index).ok_or_else(|| Error::out_of_range(index, self.into(), len))?;
        // SAFETY: the list is writable, and only gets shorter.
        unsafe {
            if index + 1 < len {
                cx.charge_bytes((len - index) * 8)?;
                self.rearrange(|items| items.copy_within(index + 1.., index));
            }
            self.set_len(len - 1);
        }
        Ok(removed)
    }

    /// Puts the elements in the opposite order.
    pub(crate) fn reverse(self, cx: Context<'a>) -> Result<()> {
        // SAFETY: the list is writable.
        self.0.prepare_write(cx, "reverse").map(|()| unsafe { self.rearrange(<[_]>::reverse) })
    }

    /// Removes all elements.
    pub fn clear(self, cx: Context<'a>) -> Result<()> {
        self.0.prepare_write(cx, "clear")?;
        // SAFETY: the list is writable, and an empty one needs no buffer.
        unsafe {
            self.set_len(0);
            self.0.init(BUFFER, no_buffer());
        }
        Ok(())
    }
}
