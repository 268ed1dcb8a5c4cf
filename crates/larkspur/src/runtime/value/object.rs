//! What all objects share: the header, and the table of layouts that the collector works from.
//!
//! An object is a header word, then raw data, then values up to its end. Its size follows from its
//! kind and length alone, so a heap can be walked.
//!
//! ```text
//!  0      1       2         4            8
//! | kind | flags | locks   | len        | raw data ... | values ... |
//! ```
//!
//! Kinds are even. The collector overwrites the header of an object that it has moved with the new
//! value, which is odd.

use std::cell::Cell;
use std::marker::PhantomData;
use std::num::NonZero;
use std::ptr;

use super::{Brand, Value};
use crate::base::{Error, Result};
use crate::runtime::heap::Heap;

macro_rules! kinds {
    ($($(#[$doc:meta])* $kind:ident = $tag:literal, $name:literal, $fixed:literal + $each:literal, $values:expr;)*) => {
        /// What an object is.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(u8)]
        pub(crate) enum Kind { $($(#[$doc])* $kind = $tag * 2,)* }

        const LAYOUTS: [Layout; 32] = {
            let mut layouts = [Layout { fixed: 0, each: 0, values: RAW }; 32];
            $(layouts[$tag] = Layout { fixed: $fixed, each: $each, values: $values };)*
            layouts
        };

        impl Kind {
            /// The Starlark type that objects of this kind are, or are a part of.
            pub(crate) const fn type_name(self) -> &'static str {
                match self { $(Kind::$kind => $name,)* }
            }
        }
    };
}

#[derive(Clone, Copy)]
#[repr(align(4))]
struct Layout {
    /// Bytes in an object of length 0.
    fixed: u8,
    /// Bytes for each unit of length: none, or a power of two.
    each: u8,
    /// The offset at which values start.
    values: u8,
}

/// Up to this many values are copied without calling `memcpy`.
pub(super) const SHORT: usize = 4;

/// The offset of the values in an object that holds none.
const RAW: u8 = 0;

kinds! {
    String = 0, "string", 12 + 1, RAW;
    /// A string that is the start of a `TextBuffer`.
    Prefix = 1, "string", 24 + 0, 16;
    Bytes = 2, "bytes", 12 + 1, RAW;
    Tuple = 3, "tuple", 8 + 8, 8;
    List = 4, "list", 16 + 0, 8;
    Dict = 5, "dict", 32 + 0, 24;
    Set = 6, "set", 32 + 0, 24;
    Float = 7, "float", 16 + 0, RAW;
    BigInt = 8, "int", 8 + 8, RAW;
    Range = 9, "range", 32 + 0, RAW;
    Struct = 10, "struct", 16 + 8, 8;
    Function = 11, "function", 32 + 8, 24;
    Builtin = 12, "builtin_function_or_method", 16 + 0, RAW;
    BoundMethod = 13, "builtin_function_or_method", 32 + 0, 16;
    Host = 14, "host value", 32 + 8, 32;
    Elements = 15, "string.elems", 16 + 0, 8;
    Shape = 16, "struct", 16 + 8, 16;
    Cell = 17, "cell", 16 + 0, 8;
    GlobalSlots = 18, "module", 8 + 8, 8;
    Pairs = 19, "list", 8 + 8, 8;
    /// A list's elements. Only the list knows how many are in use, so only it traces them.
    ListBuffer = 20, "list", 8 + 8, RAW;
    /// A dict's entries, which likewise only the dict traces. The collector treats it, and a set's, as a list's.
    DictBuffer = 21, "dict", 8 + 8, RAW;
    SetBuffer = 22, "set", 8 + 8, RAW;
    TextBuffer = 23, "string", 16 + 8, RAW;
    /// In a frozen heap, the address of that heap.
    Signpost = 24, "signpost", 16 + 0, RAW;
}

impl Kind {
    #[inline(always)]
    const fn layout(self) -> Layout {
        LAYOUTS[self as usize / 2]
    }

    /// The bytes that an object of this kind and length takes.
    #[inline(always)]
    pub(crate) const fn size(self, len: usize) -> usize {
        let layout = self.layout();
        (layout.fixed as usize + layout.each as usize * len + 7) & !7
    }

    /// The greatest length at which an object of this kind takes no more than `size`.
    #[inline(always)]
    pub(crate) const fn max_len(self, size: usize) -> usize {
        let Layout { fixed, each, .. } = self.layout();
        if each == 0 { super::MAX_LEN } else { (size - fixed as usize) >> each.ilog2() }
    }

    /// Whether the header's length is what `len` returns.
    #[inline(always)]
    pub(crate) fn is_collection(self) -> bool {
        self as u8 <= Kind::Set as u8
    }

    #[inline(always)]
    pub(crate) fn has_hash(self) -> bool {
        matches!(self, Kind::String | Kind::Prefix | Kind::Bytes)
    }

    /// Whether the object's one value is a buffer that holds more values.
    #[inline(always)]
    pub(crate) fn owns_buffer(self) -> bool {
        matches!(self, Kind::List | Kind::Dict | Kind::Set)
    }
}

/// The bits of [`Header::flags`].
pub(crate) mod flag {
    /// In a frozen heap, or static. Never written.
    pub(crate) const FROZEN: u8 = 1;
    /// Has survived a collection.
    pub(crate) const OLD: u8 = 2;
    /// Old, and known to hold no young value. The next store has to tell the collector.
    pub(crate) const CLEAN: u8 = 4;
    /// Has an allocation of its own, and never moves.
    pub(crate) const LARGE: u8 = 8;
    /// Seen by the traversal that is under way.
    pub(crate) const MARKED: u8 = 16;
    /// A big integer is negative, or a host value has fields.
    pub(crate) const VARIANT: u8 = 32;
    /// A host value has been told the global that it was assigned to.
    pub(crate) const NAMED: u8 = 64;
}

#[repr(C, align(8))]
pub(crate) struct Header {
    pub(crate) kind: Kind,
    pub(crate) flags: Cell<u8>,
    /// How many iterations are under way. In a frozen object, the distance in words back to the
    /// address of its heap, or 0 if it is static.
    pub(crate) locks: Cell<u16>,
    pub(crate) len: Cell<u32>,
}

impl Header {
    /// A header as one word.
    #[inline(always)]
    pub(crate) const fn word(kind: Kind, flags: u8, len: usize) -> usize {
        kind as usize | Self::bits(flags, 0) | len << 32
    }

    /// The part of that word for these flags and locks.
    #[inline(always)]
    pub(crate) const fn bits(flags: u8, locks: u16) -> usize {
        (flags as usize) << 8 | (locks as usize) << 16
    }

    #[inline(always)]
    pub(crate) const fn with_len(word: usize, len: usize) -> usize {
        word as u32 as usize | len << 32
    }
}

/// Any object that is alive and in place for `'a`. It is held as its value, whose tag the offset of
/// each field absorbs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Object<'a>(NonZero<usize>, Brand<'a>);

impl<'a> Object<'a> {
    /// # Safety
    /// An object starts at `address`, whose provenance is exposed, and stays there for `'a`.
    #[inline(always)]
    pub(crate) unsafe fn at(address: usize) -> Self {
        // SAFETY: as the caller promises.
        unsafe { Self::assume(Value::from_bits(address + 1)) }
    }

    /// # Safety
    /// `value` is an object.
    #[inline(always)]
    pub(crate) unsafe fn assume(value: Value<'a>) -> Self {
        debug_assert!(value.bits() & 7 == 1);
        // SAFETY: its tag is not zero.
        Object(unsafe { NonZero::new_unchecked(value.bits()) }, PhantomData)
    }

    /// Writes the header of a new object.
    ///
    /// # Safety
    /// There is room for it at `address`, and the caller fills in the rest, as for [`Allocate::allocate`].
    #[inline(always)]
    pub(crate) unsafe fn create(address: usize, kind: Kind, len: usize) -> Self {
        // SAFETY: as the caller promises.
        unsafe {
            let object = Self::at(address);
            object.init(0, Header::word(kind, 0, len));
            object
        }
    }

    /// An object in static memory, whose first word is a frozen header that is true to its size.
    #[inline(always)]
    pub(super) fn of_static<T>(words: &'static [T]) -> Self {
        // SAFETY: static memory lives for ever, and frozen objects are never written.
        unsafe { Self::at(words.as_ptr().expose_provenance()) }
    }

    #[inline(always)]
    pub(crate) fn address(self) -> usize {
        self.0.get() - 1
    }

    #[inline(always)]
    pub(crate) fn value(self) -> Value<'a> {
        // SAFETY: the object lives for `'a`.
        unsafe { Value::from_bits(self.0.get()) }
    }

    /// A pointer to the `T` at `offset` bytes from the start.
    #[inline(always)]
    pub(crate) fn field<T>(self, offset: usize) -> *mut T {
        ptr::with_exposed_provenance_mut::<u8>(self.0.get()).wrapping_add(offset).wrapping_sub(1).cast()
    }

    /// # Safety
    /// An initialised `T` is at `offset`, and whatever changes in it is inside a `Cell`.
    #[inline(always)]
    pub(crate) unsafe fn get<T>(self, offset: usize) -> &'a T {
        // SAFETY: as the caller promises.
        unsafe { &*self.field(offset) }
    }

    /// # Safety
    /// As for [`Self::get`], for `len` consecutive elements.
    #[inline(always)]
    pub(crate) unsafe fn slice<T>(self, offset: usize, len: usize) -> &'a [T] {
        // SAFETY: as the caller promises.
        unsafe { std::slice::from_raw_parts(self.field(offset), len) }
    }

    /// Fills part of a new object.
    ///
    /// # Safety
    /// The part is inside the object, and nothing refers to it yet.
    #[inline(always)]
    pub(crate) unsafe fn init<T>(self, offset: usize, value: T) {
        // SAFETY: as the caller promises.
        unsafe { self.field::<T>(offset).write(value) }
    }

    /// Fills part of a new object with values.
    ///
    /// # Safety
    /// As for [`Self::init`].
    #[inline(always)]
    pub(crate) unsafe fn init_values(self, offset: usize, values: &[Value<'a>]) {
        // SAFETY: as the caller promises.
        unsafe { copy_few(values, self.field(offset)) }
    }

    #[inline(always)]
    pub(crate) fn header(self) -> &'a Header {
        // SAFETY: every object starts with a header.
        unsafe { self.get(0) }
    }

    #[inline(always)]
    pub(crate) fn kind(self) -> Kind {
        self.header().kind
    }

    #[inline(always)]
    pub(crate) fn len(self) -> usize {
        self.header().len.get() as usize
    }

    #[inline(always)]
    pub(crate) fn has(self, flags: u8) -> bool {
        self.header().flags.get() & flags != 0
    }

    #[inline(always)]
    pub(crate) fn set_flags(self, flags: u8) {
        debug_assert!(!self.is_frozen());
        self.header().flags.update(|old| old | flags);
    }

    #[inline(always)]
    pub(crate) fn clear_flags(self, flags: u8) {
        debug_assert!(!self.is_frozen());
        self.header().flags.update(|old| old & !flags);
    }

    #[inline(always)]
    pub(crate) fn is_frozen(self) -> bool {
        self.has(flag::FROZEN)
    }

    #[inline(always)]
    pub(crate) fn size(self) -> usize {
        self.kind().size(self.len())
    }

    /// The values in the object itself.
    #[inline(always)]
    pub(crate) fn values(self) -> &'a [Cell<Value<'a>>] {
        let start = self.kind().layout().values;
        if start == RAW {
            return &[];
        }
        // SAFETY: the layout table says that values fill the rest of the object.
        unsafe { self.slice(start.into(), (self.size() - usize::from(start)) / 8) }
    }

    /// For a kind that [owns a buffer](Kind::owns_buffer), where it keeps that.
    #[inline(always)]
    pub(crate) fn buffer_slot(self) -> &'a Cell<Value<'a>> {
        debug_assert!(self.kind().owns_buffer());
        let owner = if self.kind() == Kind::List { Kind::List } else { Kind::Dict };
        // SAFETY: it is the one value in such an object.
        unsafe { self.get(owner.layout().values.into()) }
    }

    /// For such a kind, the values in use in the buffer.
    #[inline(always)]
    pub(crate) fn buffered_values(self) -> &'a [Cell<Value<'a>>] {
        if self.kind() == Kind::List { super::List(self).cells() } else { super::Table(self).cells() }
    }

    /// The values that the object holds for a script: in its buffer, if it owns one.
    #[inline(always)]
    pub(crate) fn slots(self) -> &'a [Cell<Value<'a>>] {
        if self.kind().owns_buffer() { self.buffered_values() } else { self.values() }
    }

    /// Whether a value may be stored with no further ado: not frozen, locked or clean.
    #[inline(always)]
    pub(crate) fn is_writable(self) -> bool {
        const OBSTACLES: u32 = 0xffff_0000 | ((flag::FROZEN | flag::CLEAN) as u32) << 8;
        // SAFETY: the kind, flags and locks are the first four bytes of every object.
        unsafe { self.field::<u32>(0).read() & OBSTACLES == 0 }
    }

    /// Every change to an object starts here. `action` completes "cannot ... a frozen list".
    #[inline(always)]
    pub(crate) fn prepare_write(self, heap: &Heap, action: &str) -> Result<()> {
        if self.is_writable() { Ok(()) } else { self.prepare_guarded_write(heap, action) }
    }

    #[cold]
    fn prepare_guarded_write(self, heap: &Heap, action: &str) -> Result<()> {
        let type_name = self.value().type_name();
        if self.is_frozen() {
            return Err(Error::new(format!("cannot {action} a frozen {type_name}")));
        }
        if self.header().locks.get() != 0 {
            return Err(Error::new(format!("cannot {action} a {type_name} during iteration")));
        }
        heap.remember(self);
        Ok(())
    }

    /// Stops the object from changing until the guard is dropped.
    #[inline(always)]
    pub(crate) fn lock(self) -> Lock<'a> {
        if self.is_frozen() {
            return Lock(None);
        }
        let locks = &self.header().locks;
        // Loops take one lock between them, and the limit on nesting keeps the VM's own far below.
        locks.set(locks.get().checked_add(1).expect("a value is borrowed too many times at once"));
        Lock(Some(locks))
    }
}

/// Copies values, of which there are usually few.
///
/// # Safety
/// `to` has room for them, and does not overlap them.
#[inline(always)]
pub(crate) unsafe fn copy_few<'a>(values: &[Value<'a>], to: *mut Value<'a>) {
    // SAFETY: as the caller promises.
    unsafe {
        if values.len() > SHORT {
            return to.copy_from_nonoverlapping(values.as_ptr(), values.len());
        }
        // One at a time: they have often just been stored so, and a wider load would wait for that.
        for (index, value) in values.iter().enumerate() {
            to.add(index).write(ptr::read_volatile(value));
        }
    }
}

/// Keeps an object from changing.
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
    /// The caller fills in the rest before anything else can look at the heap.
    unsafe fn allocate(self, kind: Kind, len: usize) -> Result<Object<'a>>;
}
