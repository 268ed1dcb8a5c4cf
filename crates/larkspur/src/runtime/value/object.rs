//! What all objects share: the header, and access to the parts that [`kind`](super::kind) describes.
//!
//! ```text
//!  0      1       2         4     8
//! | kind | flags | locks   | len | parts ... |
//! ```
//!
//! [`Object`] reaches any object's memory, mostly through `unsafe` methods. [`Parts`] is the safe,
//! typed accessor that views are built on.

use std::cell::Cell;
use std::marker::PhantomData;
use std::num::NonZero;
use std::ptr;
use std::sync::Arc;

use super::kind::{HEADER_SIZE, Kind, Layout};
use super::{Brand, Pairs, SHORT_SEQUENCE, Value};
use crate::base::{Error, Filler, Result, copy_few, write_few};
use crate::runtime::{Context, Nursery};

/// The bits of [`Header::flags`]. [`heap`](crate::runtime::heap) defines the collector's terms.
pub(in crate::runtime) mod flag {
    /// In a frozen heap, or in static memory.
    pub(crate) const FROZEN: u8 = 1;
    /// Has survived a collection.
    pub(crate) const OLD: u8 = 2;
    /// Old, and known to hold no young value. The next store into it has to tell the collector.
    pub(crate) const CLEAN: u8 = 4;
    /// Has a block of its own, and never moves.
    pub(crate) const LARGE: u8 = 8;
    /// Stays in place during the major collection that is under way.
    pub(crate) const MARKED: u8 = 16;
    /// A big integer is negative, or a host value has fields.
    pub(crate) const VARIANT: u8 = 32;
    /// A host value has been told the global that it was assigned to.
    pub(crate) const NAMED: u8 = 64;
    /// A loop over `enumerate` may be reading this list in place, and has to get a copy before the list changes.
    pub(crate) const ENUMERATED: u8 = 128;
}

#[repr(C, align(8))]
pub(in crate::runtime) struct Header {
    kind: Kind,
    pub(crate) flags: Cell<u8>,
    /// How many [`Lock`]s there are. A frozen object needs none, and has here the distance in words
    /// back to its block's signpost, or 0 if it is static.
    pub(crate) locks: Cell<u16>,
    pub(crate) len: Cell<u32>,
}

impl Header {
    /// A header as one word.
    #[inline(always)]
    pub(crate) const fn word(kind: Kind, flags: u8, len: usize) -> usize {
        kind as usize | Self::bits(flags, 0) | len << 32
    }

    /// The part of a header's word that these flags and locks take.
    #[inline(always)]
    pub(crate) const fn bits(flags: u8, locks: u16) -> usize {
        (flags as usize) << 8 | (locks as usize) << 16
    }

    /// A header's word with another length.
    #[inline(always)]
    pub(crate) const fn with_len(word: usize, len: usize) -> usize {
        word as u32 as usize | len << 32
    }
}

/// Any object that is alive and in place for `'a`. It is held as its value, with the tag, which costs
/// nothing: the offset of each field makes up for it.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct Object<'a>(NonZero<usize>, Brand<'a>);

impl<'a> Object<'a> {
    #[inline(always)]
    pub(crate) fn value(self) -> Value<'a> {
        // SAFETY: the object lives for `'a`.
        unsafe { Value::from_bits(self.0.get()) }
    }

    #[inline(always)]
    pub(crate) fn address(self) -> usize {
        self.0.get() - 1
    }

    #[inline(always)]
    fn read_header<R>(self, read: impl FnOnce(&Header) -> R) -> R {
        // SAFETY: the methods below only read.
        read(unsafe { self.header() })
    }

    #[inline(always)]
    pub(crate) fn kind(self) -> Kind {
        self.read_header(|header| header.kind)
    }

    #[inline(always)]
    pub(crate) fn len(self) -> usize {
        self.read_header(|header| header.len.get() as usize)
    }

    /// Whether any of `flags` is set.
    #[inline(always)]
    pub(in crate::runtime) fn has(self, flags: u8) -> bool {
        self.read_header(|header| header.flags.get() & flags != 0)
    }

    #[inline(always)]
    pub(crate) fn is_frozen(self) -> bool {
        self.has(flag::FROZEN)
    }

    /// For a frozen object, the bytes back to its block's signpost, or 0 if it is static.
    #[inline(always)]
    pub(in crate::runtime) fn signpost_distance(self) -> usize {
        self.read_header(|header| usize::from(header.locks.get()) * 8)
    }

    #[inline(always)]
    pub(crate) fn size(self) -> usize {
        self.kind().size(self.len())
    }

    /// How many values the object refers to, those in its buffer included.
    pub(crate) fn reference_count(self) -> usize {
        // SAFETY: only the length is read.
        if self.kind() == Kind::Prefix { 0 } else { unsafe { self.slots() }.len() }
    }

    /// One of the values that the object refers to.
    pub(crate) fn reference(self, index: usize) -> Option<Value<'a>> {
        // SAFETY: one slot is read at once.
        (index < self.reference_count()).then(|| unsafe { self.slots() }[index].get())
    }

    /// The address and size of the buffer of a list, a table or a prefix, unless that is static.
    pub(crate) fn buffer_extent(self) -> Option<(usize, usize)> {
        // SAFETY: the one value in these kinds is the buffer, which does not leave this function.
        let buffer = (self.kind().owns_buffer() || self.kind() == Kind::Prefix).then(|| unsafe { self.buffer() })?;
        (!buffer.is_frozen() || buffer.signpost_distance() != 0).then(|| (buffer.address(), buffer.size()))
    }

    /// Whether a value may be stored with no further ado: the object is not frozen, locked, clean or enumerated.
    #[inline(always)]
    pub(super) fn is_writable(self) -> bool {
        const OBSTACLES: u32 = Header::bits(flag::FROZEN | flag::CLEAN | flag::ENUMERATED, u16::MAX) as u32;
        // SAFETY: the kind, flags and locks are the first four bytes of every object.
        unsafe { self.field::<u32>(0).read() & OBSTACLES == 0 }
    }

    /// Every change to an object starts here. It fails if the object is frozen or locked, and tells the
    /// collector if it is clean. A list that is being enumerated is copied first. `action` completes "cannot ... a frozen list".
    #[inline(always)]
    pub(super) fn prepare_write(self, cx: Context<'a>, action: &str) -> Result<()> {
        if self.is_writable() { Ok(()) } else { self.prepare_guarded_write(cx, action) }
    }

    #[cold]
    fn prepare_guarded_write(self, cx: Context<'a>, action: &str) -> Result<()> {
        if self.is_frozen() {
            return Err(Error::new(format!("cannot {action} a frozen {}", self.value().type_name())));
        }
        if self.read_header(|header| header.locks.get() != 0) {
            return Err(Error::new(format!("cannot {action} a {} during iteration", self.value().type_name())));
        }
        if self.has(flag::ENUMERATED) {
            Pairs::stop_reading(cx, self.value())?;
            // SAFETY: the object is not frozen, and no loop reads it in place now.
            unsafe { self.clear_flags(flag::ENUMERATED) };
        }
        if self.has(flag::CLEAN) {
            // SAFETY: the brand shows that the object is in this heap.
            unsafe { cx.heap().remember(self) };
        }
        Ok(())
    }

    /// Notes that a loop over `enumerate` reads this list in place. A frozen one needs no note.
    pub(super) fn mark_enumerated(self) {
        if !self.is_frozen() {
            // SAFETY: the object is not frozen, and the collector ignores this flag.
            unsafe { self.set_flags(flag::ENUMERATED) };
        }
    }

    /// Stops the object from changing until the result is dropped.
    #[inline(always)]
    pub(super) fn lock(self) -> Lock<'a> {
        if self.is_frozen() {
            return Lock(None);
        }
        // SAFETY: the object is not frozen, and the count goes down again only with this lock.
        let locks = unsafe { &self.header().locks };
        // Loops take one lock between them, and the limit on nesting keeps the VM's own far below.
        locks.set(locks.get().checked_add(1).expect("a value is borrowed too many times at once"));
        Lock(Some(locks))
    }

    /// Whether this is the first request for a host value's name. A frozen one has had its chance.
    pub(super) fn claim_name(self) -> bool {
        let first = !self.has(flag::FROZEN | flag::NAMED);
        if first {
            // SAFETY: the object is not frozen, and the collector ignores this flag.
            unsafe { self.set_flags(flag::NAMED) };
        }
        first
    }
}

/// Raw access, for the collector and the kinds that lay themselves out.
impl<'a> Object<'a> {
    /// # Safety
    /// An object starts at `address`, whose provenance is exposed, and stays there for `'a`.
    #[inline(always)]
    pub(in crate::runtime) unsafe fn at(address: usize) -> Self {
        // SAFETY: as the caller promises.
        unsafe { Self::assume(Value::from_bits(address + 1)) }
    }

    /// # Safety
    /// `value` is an object.
    #[inline(always)]
    pub(in crate::runtime) unsafe fn assume(value: Value<'a>) -> Self {
        debug_assert!(value.bits() & 7 == 1);
        // SAFETY: an object's tag is not zero.
        Object(unsafe { NonZero::new_unchecked(value.bits()) }, PhantomData)
    }

    /// Starts a new object by writing its header.
    ///
    /// # Safety
    /// There is room for the object at `address`, and the caller fills in the rest before anything
    /// else can look at the heap.
    #[inline(always)]
    pub(in crate::runtime) unsafe fn create(address: usize, header: usize) -> Self {
        // SAFETY: as the caller promises.
        unsafe {
            let object = Self::at(address);
            object.init(0, header);
            object
        }
    }

    /// # Safety
    /// `words` start with a frozen header that is true to what follows.
    #[inline(always)]
    pub(super) unsafe fn of_static<T>(words: &'static [T]) -> Self {
        // SAFETY: static memory lives for ever, and frozen objects are never written.
        unsafe { Self::at(words.as_ptr().expose_provenance()) }
    }

    /// A pointer to the `T` at `offset` bytes from the start.
    #[inline(always)]
    pub(in crate::runtime) fn field<T>(self, offset: usize) -> *mut T {
        ptr::with_exposed_provenance_mut::<u8>(self.0.get()).wrapping_add(offset).wrapping_sub(1).cast()
    }

    /// # Safety
    /// An initialised `T` is at `offset`, and whatever changes in it is inside a `Cell`.
    #[inline(always)]
    pub(in crate::runtime) unsafe fn get<T>(self, offset: usize) -> &'a T {
        // SAFETY: as the caller promises.
        unsafe { &*self.field(offset) }
    }

    /// # Safety
    /// `len` initialised elements are at `offset`, and whatever changes in them is inside a `Cell`.
    #[inline(always)]
    pub(in crate::runtime) unsafe fn slice<T>(self, offset: usize, len: usize) -> &'a [T] {
        // SAFETY: as the caller promises.
        unsafe { std::slice::from_raw_parts(self.field(offset), len) }
    }

    /// Writes a part of an object.
    ///
    /// # Safety
    /// The part is inside the object, and nothing is borrowing it.
    #[inline(always)]
    pub(in crate::runtime) unsafe fn init<T>(self, offset: usize, value: T) {
        // SAFETY: as the caller promises.
        unsafe { self.field::<T>(offset).write(value) }
    }

    /// # Safety
    /// The caller keeps the header true to the object, and does not write to a frozen one.
    #[inline(always)]
    pub(in crate::runtime) unsafe fn header(self) -> &'a Header {
        // SAFETY: every object starts with a header.
        unsafe { self.get(0) }
    }

    /// # Safety
    /// The flags are true of the object, which is not frozen.
    #[inline(always)]
    pub(in crate::runtime) unsafe fn set_flags(self, flags: u8) {
        // SAFETY: as the caller promises.
        unsafe { self.header() }.flags.update(|old| old | flags);
    }

    /// # Safety
    /// The flags are no longer true of the object, which is not frozen.
    #[inline(always)]
    pub(in crate::runtime) unsafe fn clear_flags(self, flags: u8) {
        // SAFETY: as the caller promises.
        unsafe { self.header() }.flags.update(|old| old & !flags);
    }

    /// The places in the object itself that hold values.
    ///
    /// # Safety
    /// The caller writes only to replace a value by its moved copy.
    #[inline(always)]
    pub(in crate::runtime) unsafe fn own_slots(self) -> &'a [Cell<Value<'a>>] {
        let kind = self.kind();
        if !kind.has_values() {
            return &[];
        }
        // SAFETY: the table of kinds says that values fill the rest of the object.
        unsafe { self.slice(kind.refs_offset(), (self.size() - kind.refs_offset()) / 8) }
    }

    /// The place that holds the buffer of a list, a table or a prefix.
    ///
    /// # Safety
    /// The object is one of those, and the caller stores only a buffer that fits it.
    #[inline(always)]
    pub(in crate::runtime) unsafe fn buffer_slot(self) -> &'a Cell<Value<'a>> {
        // SAFETY: the buffer is the one value in such an object.
        unsafe { self.get(self.kind().refs_offset()) }
    }

    /// # Safety
    /// The object is a list, a table or a prefix, and the caller gives its buffer no second owner.
    #[inline(always)]
    pub(in crate::runtime) unsafe fn buffer(self) -> Object<'a> {
        // SAFETY: as the caller promises.
        unsafe { Object::assume(self.buffer_slot().get()) }
    }

    /// The places that hold the object's values: in its buffer, if it owns one.
    ///
    /// # Safety
    /// The caller writes only to replace a value by its moved copy, and nothing changes the object meanwhile.
    #[inline(always)]
    pub(in crate::runtime) unsafe fn slots(self) -> &'a [Cell<Value<'a>>] {
        // SAFETY: as the caller promises.
        unsafe {
            match (self.value().as_list(), self.value().as_table()) {
                (Some(list), _) => list.slots(),
                (_, Some(table)) => table.slots(),
                _ => self.own_slots(),
            }
        }
    }
}

impl<'a> Value<'a> {
    /// # Safety
    /// If `bits` names an object, that object is alive and in place for `'a`.
    #[inline(always)]
    pub(crate) const unsafe fn from_bits(bits: usize) -> Self {
        // SAFETY: a value is only its word.
        unsafe { std::mem::transmute(bits) }
    }

    /// # Safety
    /// The value is alive and in place for `'b`, or is about to be stored where the VM traces it.
    #[inline(always)]
    pub(crate) const unsafe fn rebrand<'b>(self) -> Value<'b> {
        // SAFETY: as the caller promises.
        unsafe { Value::from_bits(self.bits()) }
    }

    #[inline(always)]
    pub(crate) fn object(self) -> Option<Object<'a>> {
        // SAFETY: a word with this tag holds the address of an object that lives for `'a`.
        (self.bits() & 7 == 1).then(|| unsafe { Object::assume(self) })
    }

    /// Twice each of two small integers, found with one test.
    #[inline(always)]
    pub(crate) fn both_doubled(self, other: Self) -> Option<(i64, i64)> {
        if (self.bits() | other.bits()) & 1 != 0 {
            return None;
        }
        // SAFETY: that has just been tested. Knowing it of each, the optimiser can see that a sum is even.
        unsafe {
            std::hint::assert_unchecked(self.bits() & 1 == 0);
            std::hint::assert_unchecked(other.bits() & 1 == 0);
        }
        Some((self.bits() as i64, other.bits() as i64))
    }

    /// Stops a list, a dict, a set or a host value from changing until the result is dropped.
    #[inline(always)]
    pub(crate) fn lock(self) -> Lock<'a> {
        self.object().map_or(Lock(None), Object::lock)
    }

    #[inline(always)]
    pub(super) fn object_of(self, kind: Kind) -> Option<Object<'a>> {
        self.object().filter(|object| object.kind() == kind)
    }
}

/// Keeps an object from changing.
#[derive(Debug, Default)]
pub(crate) struct Lock<'a>(Option<&'a Cell<u16>>);

impl Drop for Lock<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(locks) = self.0 {
            locks.update(|count| count - 1);
        }
    }
}

/// Somewhere to make objects: a thread's heap, or a frozen heap that is being built.
pub(crate) trait Allocate<'a>: Copy {
    /// Makes room for an object and writes its header.
    ///
    /// # Safety
    /// The caller fills in the rest before anything else can look at the heap. It may write to
    /// [`SLACK`](crate::base::SLACK) bytes beyond that until it allocates again.
    unsafe fn allocate(self, kind: Kind, len: usize) -> Result<Object<'a>>;
}

impl<'a> super::Function<'a> {
    /// # Safety
    /// `value` is a function that is written in Starlark.
    #[inline(always)]
    pub(crate) unsafe fn assume(value: Value<'a>) -> Self {
        debug_assert!(value.as_function().is_some());
        // SAFETY: a view is only the word of a value of its kind.
        unsafe { std::mem::transmute(value) }
    }
}

/// An object of the kind `L`, whose parts have the types that the table of kinds gives.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Parts<'a, L>(Object<'a>, PhantomData<L>);

impl<'a, L: Layout> Parts<'a, L> {
    #[inline(always)]
    pub(super) fn of(value: Value<'a>) -> Option<Self> {
        value.object_of(L::KIND).map(|object| Parts(object, PhantomData))
    }

    #[inline(always)]
    pub(super) fn object(self) -> Object<'a> {
        self.0
    }

    #[inline(always)]
    pub(super) fn value(self) -> Value<'a> {
        self.0.value()
    }

    #[inline(always)]
    pub(super) fn raw(self) -> &'a L::Raw<'a> {
        // SAFETY: every constructor below writes it there, and it does not change.
        unsafe { self.0.get(HEADER_SIZE) }
    }

    #[inline(always)]
    pub(super) fn refs(self) -> L::Refs<'a> {
        // SAFETY: every constructor below writes them there.
        unsafe { *self.0.get(L::KIND.refs_offset()) }
    }

    #[inline(always)]
    pub(super) fn items(self) -> &'a [L::Item<'a>] {
        // SAFETY: every constructor below writes them there. The collector changes one only when what
        // it names moves, and nothing moves that existed when `'a` called back into Starlark.
        unsafe { self.0.slice(L::KIND.items_offset(), self.0.len()) }
    }

    /// The object as one of another kind that has just the same parts.
    #[inline(always)]
    pub(super) fn alike<M>(self) -> Parts<'a, M>
    where
        M: Layout<Raw<'a> = L::Raw<'a>, Refs<'a> = L::Refs<'a>, Item<'a> = L::Item<'a>>,
    {
        Parts(self.0, PhantomData)
    }

    /// Whether the object was made with its kind's one bit of extra state set.
    #[inline(always)]
    pub(super) fn is_variant(self) -> bool {
        self.0.has(flag::VARIANT)
    }

    /// Writes all but the items.
    ///
    /// # Safety
    /// `object` is new and of this kind, and the caller writes its items.
    #[inline(always)]
    unsafe fn start(object: Object<'a>, raw: L::Raw<'a>, refs: L::Refs<'a>) -> Self {
        // SAFETY: as the caller promises.
        unsafe {
            object.init(HEADER_SIZE, raw);
            object.init(L::KIND.refs_offset(), refs);
        }
        Parts(object, PhantomData)
    }

    /// Where the items go, as the type `T` that they are given in.
    #[inline(always)]
    fn first_item<T: ItemFor<L::Item<'a>>>(self) -> *mut T {
        self.0.field(L::KIND.items_offset())
    }

    /// Makes an object of these parts.
    #[inline(always)]
    pub(super) fn new<T: ItemFor<L::Item<'a>>>(
        heap: impl Allocate<'a>,
        raw: L::Raw<'a>,
        refs: L::Refs<'a>,
        items: &[T],
    ) -> Result<Self> {
        Self::new_variant(heap, false, raw, refs, items)
    }

    /// Makes an object, for which [`Self::is_variant`] will give `is_variant`.
    #[inline(always)]
    pub(super) fn new_variant<T: ItemFor<L::Item<'a>>>(
        heap: impl Allocate<'a>,
        is_variant: bool,
        raw: L::Raw<'a>,
        refs: L::Refs<'a>,
        items: &[T],
    ) -> Result<Self> {
        // SAFETY: all three parts are written. Even if the object is frozen, no other thread has seen it.
        unsafe {
            let parts = Self::start(heap.allocate(L::KIND, items.len())?, raw, refs);
            copy_few(items, parts.first_item());
            if is_variant {
                parts.0.set_flags(flag::VARIANT);
            }
            Ok(parts)
        }
    }

    /// Makes an object of a few items, if the nursery has room for it.
    #[inline(always)]
    pub(super) fn try_new<T: ItemFor<L::Item<'a>>>(
        nursery: Nursery<'a>,
        raw: L::Raw<'a>,
        refs: L::Refs<'a>,
        items: &[T],
    ) -> Option<Self> {
        let len = Some(items.len()).filter(|&len| len <= SHORT_SEQUENCE)?;
        // SAFETY: the memory has room, and all three parts are written.
        unsafe {
            let object = Object::create(nursery.take(L::KIND.size(len))?.get(), Header::word(L::KIND, 0, len));
            let parts = Self::start(object, raw, refs);
            write_few(items.iter().copied(), parts.first_item());
            Some(parts)
        }
    }

    /// Makes an object of `len` items, all of which `fill` writes.
    ///
    /// # Panics
    /// If `fill` allocates, or succeeds without writing them all.
    #[inline(always)]
    pub(super) fn build<T: ItemFor<L::Item<'a>>>(
        cx: Context<'a>,
        raw: L::Raw<'a>,
        refs: L::Refs<'a>,
        len: usize,
        fill: impl FnOnce(&mut Filler<T>) -> Result<()>,
    ) -> Result<Self> {
        // SAFETY: until its items are written, the object passes for a buffer of the same size, which
        // nothing looks into. So a failure leaves a heap that can be walked.
        unsafe {
            let parts = Self::start(cx.allocate(L::KIND, len)?, raw, refs);
            let header = parts.0.field::<usize>(0).read();
            let disguise =
                header & Header::bits(u8::MAX, 0) | Header::word(Kind::ListBuffer, 0, L::KIND.size(len) / 8 - 1);
            parts.0.init(0, disguise);
            cx.heap().fill_newest(parts.first_item(), len, fill)?;
            parts.0.init(0, header);
            Ok(parts)
        }
    }
}

impl<'a, O: ?Sized + 'static, L: Layout<Raw<'a> = Owned<'a, O>, Refs<'a> = ()>> Parts<'a, L> {
    /// Makes an object that owns a Rust value, which takes `bytes`. `view` picks what the raw part
    /// points to, and `type_name` is for memory profiles.
    pub(super) fn new_owning<V: Send + Sync + 'static, T: ItemFor<L::Item<'a>>>(
        cx: Context<'a>,
        (owned, bytes): (V, usize),
        view: fn(&V) -> &O,
        (type_name, is_variant): (&str, bool),
        items: &[T],
    ) -> Result<Self> {
        let owned = Arc::new(owned);
        // SAFETY: the heap keeps the target alive for as long as the object, from the `attach` below.
        let raw = Owned { target: view(unsafe { &*Arc::as_ptr(&owned) }), serial: cx.heap().next_serial() };
        let parts = Self::new_variant(cx.allocating_as(type_name), is_variant, raw, (), items)?;
        // SAFETY: the object has just been made in this heap.
        unsafe { cx.heap().attach(parts.0, owned, bytes) };
        Ok(parts)
    }
}

impl<'a, L: Layout<Item<'a> = Slot<'a>>> Parts<'a, L> {
    /// Stores `value` in an item, unless the object is frozen or locked. `action` completes "cannot ... a frozen cell".
    ///
    /// # Panics
    /// If there is no such item.
    #[inline(always)]
    pub(super) fn set(self, cx: Context<'a>, index: usize, value: Value<'a>, action: &str) -> Result<()> {
        self.0.prepare_write(cx, action).map(|()| self.items()[index].0.set(value))
    }
}

impl<'a> Parts<'a, super::kind::layout::Tuple> {
    /// The empty tuple, which takes no memory.
    #[inline(always)]
    pub(super) fn empty() -> Self {
        static EMPTY: [usize; 1] = [Header::word(Kind::Tuple, flag::FROZEN, 0)];
        // SAFETY: a tuple of no elements is only a header.
        Parts(unsafe { Object::of_static(&EMPTY) }, PhantomData)
    }
}

/// An item that can be replaced, through [`Parts::set`].
#[repr(transparent)]
pub(crate) struct Slot<'a>(Cell<Value<'a>>);

impl<'a> Slot<'a> {
    #[inline(always)]
    pub(crate) fn get(&self) -> Value<'a> {
        self.0.get()
    }
}

/// A type in which items of the type `I` can be given.
///
/// # Safety
/// Any value of it is, bit for bit, a valid `I`.
pub(crate) unsafe trait ItemFor<I>: Copy {}

// SAFETY: the types are the same.
unsafe impl<I: Copy> ItemFor<I> for I {}
// SAFETY: a slot is a transparent wrapper.
unsafe impl<'a> ItemFor<Slot<'a>> for Value<'a> {}

/// The raw part of an object that owns a Rust value. It cannot be copied to an object that does not.
pub(crate) struct Owned<'a, O: ?Sized> {
    target: &'a O,
    /// Tells the object apart from most others, for hashing.
    pub(super) serial: u64,
}

impl<'a, O: ?Sized> Owned<'a, O> {
    #[inline(always)]
    pub(super) fn get(&self) -> &'a O {
        self.target
    }
}
