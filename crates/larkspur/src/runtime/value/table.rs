//! The hash table of dicts and sets, which keeps the order of insertion.
//!
//! ```text
//! Dict, Set   | header | used: u32 | capacity: u32 | lookup | buffer |
//! buffer      | header | (key, value) ... | hash: u32 ... | index: u32 ... |
//! ```
//!
//! Entries are appended, and known by their *number*. A removed one has an unbound key until the table is
//! rebuilt. A set's values are all `None`.
//!
//! A *small* table, for up to eight entries, has no index. Its `lookup` word has a *tag*, one byte of the
//! hash, for each entry, and all eight are compared at once.
//!
//! In a larger table `lookup` is the index's mask, and the number of the first entry that may be live. The
//! index is probed linearly. A slot holds an entry's number in the bits of the mask, and the rest of its
//! hash above them, so that a miss touches no entry.

use std::cell::Cell;
use std::marker::PhantomData;

use super::kind::{HEADER_SIZE, Kind};
use super::object::{Allocate, Header, Lock, Object, flag};
use super::{Brand, Flat, Key, KeyClass, MAX_LEN, Value, view};
use crate::base::{Error, Result, search};
use crate::runtime::Context;

const SMALL: usize = 8;
/// What a slot of the index holds if it names no entry.
const EMPTY: u32 = 0;
const REMOVED: u32 = 1;
/// Set in every slot that names an entry.
const TAKEN: u32 = 1 << 31;
const EACH_BYTE: u64 = 0x0101_0101_0101_0101;

/// Where a buffer has its first entry, and the bytes that each takes with its hash.
const ENTRIES: usize = Kind::DictBuffer.items_offset();
const HASHED_ENTRY_SIZE: usize = size_of::<Entry<'_>>() + size_of::<u32>();

view! {
    /// A dict or a set.
    pub(crate) struct Table(Object<'a>) = as_table(|value: Value<'a>| {
        value.object().filter(|object| matches!(object.kind(), Kind::Dict | Kind::Set))
    })
}

#[repr(C)]
struct Body<'a> {
    /// How many entries there are, removed ones included.
    used: Cell<u32>,
    capacity: Cell<u32>,
    lookup: Cell<u64>,
    buffer: Cell<Object<'a>>,
}

#[derive(Debug)]
#[repr(C)]
struct Entry<'a> {
    key: Cell<Value<'a>>,
    value: Cell<Value<'a>>,
}

/// What inserting a key that is there already does to its value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum IfPresent {
    Keep,
    Replace,
}

/// The tag of `hash`. It is never 0, which stands for no entry.
#[inline(always)]
fn tag(hash: u32) -> u64 {
    u64::from(hash >> 24 | 0x80)
}

/// The slots of an index, and the mask that wraps a position around them.
#[derive(Clone, Copy)]
struct Index<'a>(*const Cell<u32>, u32, Brand<'a>);

impl<'a> Index<'a> {
    #[inline(always)]
    fn slot(self, position: u32) -> &'a Cell<u32> {
        // SAFETY: an index has one more slot than its mask, and was zeroed.
        unsafe { &*self.0.add((position & self.1) as usize) }
    }

    /// What a slot holds for this entry.
    #[inline(always)]
    fn slot_for(self, hash: u32, number: usize) -> u32 {
        (hash | TAKEN) & !self.1 | number as u32
    }

    /// The first slot on the way from `hash` that passes `test`, as one is sure to.
    #[inline(always)]
    fn first(self, hash: u32, test: impl Fn(u32) -> bool) -> &'a Cell<u32> {
        let mut position = hash;
        while !test(self.slot(position).get()) {
            position = position.wrapping_add(1);
        }
        self.slot(position)
    }
}

/// Whether two keys are equal, if they are of the usual kinds. It calls no function, so its caller need not
/// save the processor's registers.
#[inline(never)]
fn plainly_equal<'a>(a: Value<'a>, b: Value<'a>) -> Option<bool> {
    if a.as_tuple().and(b.as_tuple()).is_some() { a.quick_equals_sequence(b) } else { a.quick_equals(b) }
}

/// The slots in the index of a table for `capacity` entries: enough to keep it half empty.
#[inline(always)]
fn index_len(capacity: usize) -> usize {
    if capacity <= SMALL { 0 } else { (capacity * 2).next_power_of_two() }
}

/// Where a table keeps its entries, and what goes with that. It is a copy of most of a [`Body`], which
/// the optimiser can keep in registers while entries are written.
#[derive(Clone, Copy)]
struct Storage<'a> {
    buffer: Object<'a>,
    capacity: usize,
    lookup: u64,
}

impl<'a> Storage<'a> {
    /// Room for no entries, which takes no memory.
    #[inline(always)]
    fn none() -> Self {
        static EMPTY: [usize; 1] = [Header::word(Kind::DictBuffer, flag::FROZEN, 0)];
        // SAFETY: a buffer of no entries is only a header.
        Storage { buffer: unsafe { Object::of_static(&EMPTY) }, capacity: 0, lookup: 0 }
    }

    #[inline(always)]
    fn new(cx: Context<'a>, owner: Kind, capacity: usize) -> Result<Self> {
        if capacity == 0 {
            return Ok(Self::none());
        }
        if capacity > MAX_LEN / 4 {
            return Err(Error::too_large(owner.type_name()));
        }
        let (kind, slots) = (if owner == Kind::Dict { Kind::DictBuffer } else { Kind::SetBuffer }, index_len(capacity));
        // SAFETY: entries and hashes are read only up to `used`, and the index is zeroed here.
        unsafe {
            let buffer = cx.allocate(kind, (capacity * HASHED_ENTRY_SIZE + slots * size_of::<u32>()).div_ceil(8))?;
            let storage = Storage { buffer, capacity, lookup: slots.saturating_sub(1) as u64 };
            if slots != 0 {
                storage.index().0.cast_mut().write_bytes(0, slots);
            }
            Ok(storage)
        }
    }

    #[inline(always)]
    fn hashes_offset(self) -> usize {
        ENTRIES + self.capacity * size_of::<Entry<'_>>()
    }

    /// A large table's index.
    #[inline(always)]
    fn index(self) -> Index<'a> {
        debug_assert_eq!(index_len(self.capacity), self.lookup as u32 as usize + 1);
        Index(self.buffer.field(ENTRIES + self.capacity * HASHED_ENTRY_SIZE), self.lookup as u32, PhantomData)
    }

    /// Writes an entry, and returns the new `lookup`.
    ///
    /// # Safety
    /// `number` is the table's `used`, and the caller then adds one to that.
    #[inline(always)]
    unsafe fn write(self, number: usize, key: Key<'a>, value: Value<'a>) -> u64 {
        assert!(number < self.capacity);
        // SAFETY: there is room, and nothing refers to an entry past `used`.
        unsafe {
            self.buffer.init(ENTRIES + number * size_of::<Entry<'_>>(), [key.value, value]);
            self.buffer.init(self.hashes_offset() + number * size_of::<u32>(), key.hash);
        }
        if self.capacity <= SMALL {
            return self.lookup | tag(key.hash) << (number * 8);
        }
        self.index().first(key.hash, |slot| slot & TAKEN == 0).set(self.index().slot_for(key.hash, number));
        self.lookup
    }

    /// Writes `entries` to new storage, and returns it with their count.
    #[inline(always)]
    fn filled(mut self, entries: impl Iterator<Item = (Key<'a>, Value<'a>)>) -> (Self, usize) {
        let mut len = 0;
        for (key, value) in entries {
            // SAFETY: the storage is no table's yet, and becomes one's with this count.
            self.lookup = unsafe { self.write(len, key, value) };
            len += 1;
        }
        (self, len)
    }
}

/// Making tables.
impl<'a> Table<'a> {
    #[inline(always)]
    pub(super) fn new(cx: Context<'a>, kind: Kind, capacity: usize) -> Result<Self> {
        Self::of_distinct(cx, kind, capacity, std::iter::empty())
    }

    /// A table of `entries`, whose keys all differ, and which are no more than `capacity`.
    #[inline(always)]
    pub(super) fn of_distinct(
        cx: Context<'a>,
        kind: Kind,
        capacity: usize,
        entries: impl Iterator<Item = (Key<'a>, Value<'a>)>,
    ) -> Result<Self> {
        let (storage, len) = Storage::new(cx, kind, capacity)?.filled(entries);
        // SAFETY: the storage is new, and has that many entries.
        unsafe { Self::around(cx, kind, storage, len, len) }
    }

    /// # Safety
    /// `storage` is no other table's, and has `used` entries, of which `len` are live.
    #[inline(always)]
    unsafe fn around(cx: Context<'a>, kind: Kind, storage: Storage<'a>, used: usize, len: usize) -> Result<Self> {
        assert!(matches!(kind, Kind::Dict | Kind::Set));
        // SAFETY: the body is all that follows the header.
        unsafe {
            let object = cx.allocate(kind, len)?;
            object.init(HEADER_SIZE, Body::new(storage, used));
            Ok(Table(object))
        }
    }

    /// A table with the same entries, and room for `more`.
    #[inline]
    pub(crate) fn copy(self, cx: Context<'a>, more: usize) -> Result<Self> {
        // The host chooses `more`, and a sum that wrapped around would leave too little room.
        let (len, from, more, kind) = (self.len(), self.storage(), more.min(MAX_LEN), self.0.kind());
        cx.charge_bytes(len * size_of::<Entry<'_>>())?;
        // A large table that has the room, and not too much of it, keeps its index as it is.
        if from.capacity <= SMALL || self.used() + more > from.capacity || from.capacity > (len + more) * 2 {
            return Self::of_distinct(cx, kind, len + more, self.iter());
        }
        // SAFETY: the new buffer gets all of the old one's contents.
        unsafe {
            let buffer = cx.allocate(from.buffer.kind(), from.buffer.len())?;
            buffer.field::<u64>(ENTRIES).copy_from_nonoverlapping(from.buffer.field(ENTRIES), from.buffer.len());
            Self::around(cx, kind, Storage { buffer, ..from }, self.used(), len)
        }
    }
}

impl<'a> Body<'a> {
    #[inline(always)]
    fn new(Storage { buffer, capacity, lookup }: Storage<'a>, used: usize) -> Self {
        let (used, capacity) = (Cell::new(used as u32), Cell::new(capacity as u32));
        Body { used, capacity, lookup: lookup.into(), buffer: buffer.into() }
    }
}

/// Reading tables.
impl<'a> Table<'a> {
    #[inline(always)]
    pub(super) fn of_kind(value: Value<'a>, kind: Kind) -> Option<Self> {
        assert!(matches!(kind, Kind::Dict | Kind::Set));
        value.object_of(kind).map(Table)
    }

    #[inline(always)]
    pub(crate) fn value(self) -> Value<'a> {
        self.0.value()
    }

    #[inline(always)]
    fn body(self) -> &'a Body<'a> {
        // SAFETY: the body follows the header.
        unsafe { self.0.get(HEADER_SIZE) }
    }

    #[inline(always)]
    fn storage(self) -> Storage<'a> {
        let body = self.body();
        Storage { buffer: body.buffer.get(), capacity: body.capacity.get() as usize, lookup: body.lookup.get() }
    }

    #[inline(always)]
    fn used(self) -> usize {
        self.body().used.get() as usize
    }

    #[inline(always)]
    pub(crate) fn len(self) -> usize {
        self.0.len()
    }

    #[inline(always)]
    fn entries(self) -> &'a [Entry<'a>] {
        // SAFETY: entries are initialised up to `used`.
        unsafe { self.storage().buffer.slice(ENTRIES, self.used()) }
    }

    #[inline(always)]
    fn hashes(self) -> &'a [u32] {
        // SAFETY: hashes are initialised up to `used`, and do not change after that.
        unsafe { self.storage().buffer.slice(self.storage().hashes_offset(), self.used()) }
    }

    /// The places of the keys and values.
    ///
    /// # Safety
    /// The table does not change while they are used.
    #[inline(always)]
    pub(super) unsafe fn slots(self) -> &'a [Cell<Value<'a>>] {
        // SAFETY: an entry is two values.
        unsafe { self.storage().buffer.slice(ENTRIES, self.used() * 2) }
    }

    /// The first entry that probably has `hash` and that `matches`, with its number.
    ///
    /// # Safety
    /// `matches` does not change the table.
    #[inline(always)]
    unsafe fn probe<E>(
        self,
        hash: u32,
        mut matches: impl FnMut(usize, Value<'a>) -> Result<bool, E>,
    ) -> Result<Option<(usize, &'a Entry<'a>)>, E> {
        let storage = self.storage();
        // SAFETY: the tags and the index name only entries below `used`.
        let entry = |number: usize| unsafe { self.entries().get_unchecked(number) };
        if storage.capacity <= SMALL {
            let differences = storage.lookup ^ (tag(hash) * EACH_BYTE);
            // This finds the bytes that are 0. It can also flag the byte after one, but only if that has a tag too.
            let mut candidates = differences.wrapping_sub(EACH_BYTE) & !differences & EACH_BYTE << 7;
            while candidates != 0 {
                let number = candidates.trailing_zeros() as usize / 8;
                if matches(number, entry(number).key.get())? {
                    return Ok(Some((number, entry(number))));
                }
                candidates &= candidates - 1;
            }
            return Ok(None);
        }
        let (index, mut position) = (storage.index(), hash);
        loop {
            let slot = index.slot(position).get();
            let number = (slot ^ index.slot_for(hash, 0)) as usize;
            if number <= index.1 as usize {
                if matches(number, entry(number).key.get())? {
                    return Ok(Some((number, entry(number))));
                }
            } else if slot == EMPTY {
                return Ok(None);
            }
            position = position.wrapping_add(1);
        }
    }

    /// The number and the value of the entry for `key`. `equals` compares it with a key that is not of the usual kinds.
    #[inline(always)]
    pub(crate) fn find_with(
        self,
        key: Key<'a>,
        equals: impl Fn(Value<'a>, Value<'a>) -> Result<bool> + Copy,
    ) -> Result<Option<(usize, Value<'a>)>> {
        // SAFETY: `holds_equal` locks the table around the one call that could change it.
        let found = unsafe {
            self.probe(
                key.hash,
                #[inline(always)]
                |number, found| {
                    let known = if found.is(key.value) { Some(true) } else { plainly_equal(found, key.value) };
                    known.map_or_else(|| self.holds_equal(number, key, equals), Ok)
                },
            )
        };
        Ok(found?.map(|(number, entry)| (number, entry.value.get())))
    }

    #[inline(never)]
    fn holds_equal(
        self,
        number: usize,
        key: Key<'a>,
        equals: impl Fn(Value<'a>, Value<'a>) -> Result<bool>,
    ) -> Result<bool> {
        let _lock = self.0.lock();
        // Comparing costs steps, whose count must not depend on which tags happen to collide.
        Ok(self.hashes()[number] == key.hash && equals(self.entries()[number].key.get(), key.value)?)
    }

    /// The first entry that probably has `hash`.
    #[inline(always)]
    fn candidate(self, hash: u32) -> Option<&'a Entry<'a>> {
        // SAFETY: the test does nothing.
        let Ok::<_, std::convert::Infallible>(found) = unsafe { self.probe(hash, |_, _| Ok(true)) };
        found.map(|(_, entry)| entry)
    }

    /// Whether some key probably has `hash`. If not, none has.
    #[inline(always)]
    pub(crate) fn may_have(self, hash: u32) -> bool {
        self.candidate(hash).is_some()
    }

    /// The number of the entry whose key is the very same word as `key`.
    pub(crate) fn number_of_word(self, key: Key<'a>) -> Option<usize> {
        // SAFETY: the test only reads.
        let Ok::<_, std::convert::Infallible>(found) =
            unsafe { self.probe(key.hash, |_, found| Ok(found.is(key.value))) };
        found.map(|(number, _)| number)
    }

    /// The value of `key`, which is of this `class`, unless another entry has a similar hash or is hard to compare.
    #[inline(always)]
    pub(crate) fn try_get(self, key: Key<'a>, class: KeyClass) -> Option<Option<Value<'a>>> {
        let Some(entry) = self.candidate(key.hash) else { return Some(None) };
        if class.is_surely_equal(key.value, entry.key.get()) { Some(Some(entry.value.get())) } else { None }
    }

    /// The value of a string constant, if it is there and [`Self::try_get`] would find it.
    #[inline(always)]
    pub(crate) fn try_get_constant(self, text: Flat<'a>) -> Option<Value<'a>> {
        let entry = self.candidate(text.known_hash()?)?;
        if entry.key.get().is(text.into()) || text.equals_value(entry.key.get())? {
            Some(entry.value.get())
        } else {
            None
        }
    }

    /// The value of the string with this text and hash.
    #[inline(always)]
    pub(crate) fn get_text(self, text: &[u8], hash: u32) -> Option<Value<'a>> {
        let matches =
            |_, found: Value<'a>| Ok(found.as_string().is_some_and(|it| search::is_equal(it.as_bytes(), text)));
        // SAFETY: the test only reads.
        let Ok::<_, std::convert::Infallible>(found) = unsafe { self.probe(hash, matches) };
        found.map(|(_, entry)| entry.value.get())
    }

    /// The number of the first entry that may be live.
    #[inline(always)]
    pub(crate) fn first(self) -> usize {
        let storage = self.storage();
        if storage.capacity <= SMALL { 0 } else { (storage.lookup >> 32) as usize }
    }

    /// The first live entry from `number` on: its number, key and value.
    #[inline(always)]
    pub(crate) fn entry_from(self, mut number: usize) -> Option<(usize, Value<'a>, Value<'a>)> {
        loop {
            let entry = self.entries().get(number)?;
            if let Some(key) = entry.key.get().bound() {
                return Some((number, key, entry.value.get()));
            }
            number += 1;
        }
    }

    /// The value of entry `number`, if its key is this very word.
    #[inline(always)]
    pub(crate) fn value_at(self, number: usize, key: Value<'a>) -> Option<Value<'a>> {
        self.entries().get(number).filter(|entry| entry.key.get().is(key)).map(|entry| entry.value.get())
    }

    /// Calls `read` with the keys and their values, unless a removed entry is among them.
    #[inline(always)]
    pub(crate) fn with_pairs<R>(self, read: impl FnOnce(&[[Value<'a>; 2]]) -> R) -> Option<R> {
        let (entries, _lock) = (&self.entries()[self.first()..], self.0.lock());
        // SAFETY: an entry is two values, and the lock keeps them as they are.
        (entries.len() == self.len())
            .then(|| read(unsafe { std::slice::from_raw_parts(entries.as_ptr().cast(), entries.len()) }))
    }

    /// The entries with their hashes. The table cannot change meanwhile.
    #[inline(always)]
    pub(crate) fn iter(self) -> KeyedEntries<'a> {
        let first = self.first();
        let entries = self.entries()[first..].iter().zip(&self.hashes()[first..]);
        KeyedEntries { entries, left: self.len(), _lock: self.0.lock() }
    }
}

/// Changing tables. A change that fails leaves the entries as they were.
impl<'a> Table<'a> {
    /// Fails unless the table may change. `action` completes "cannot ... a frozen dict".
    #[inline(always)]
    pub(crate) fn check_mutable(self, cx: Context<'a>, action: &str) -> Result<()> {
        self.0.prepare_write(cx, action)
    }

    /// # Safety
    /// The table is writable, and has that many live entries.
    #[inline(always)]
    unsafe fn set_len(self, len: usize) {
        // SAFETY: as the caller promises.
        unsafe { self.0.header() }.len.set(len as u32);
    }

    /// Adds an entry.
    ///
    /// # Safety
    /// The table is writable.
    #[inline(always)]
    unsafe fn push(self, key: Key<'a>, value: Value<'a>) {
        let (body, number) = (self.body(), self.used());
        // SAFETY: the counts are brought up to date at once.
        unsafe {
            body.lookup.set(self.storage().write(number, key, value));
            body.used.set(number as u32 + 1);
            self.set_len(self.len() + 1);
        }
    }

    /// Gives `key` this `value`, unless it has one that is to be kept, and returns the value that it then has.
    /// Declines where [`Self::try_get`] does, and if there is no room.
    #[inline(always)]
    pub(crate) fn try_insert(
        self,
        key: Key<'a>,
        class: KeyClass,
        value: Value<'a>,
        if_present: IfPresent,
    ) -> Option<Value<'a>> {
        if !self.0.is_writable() {
            return None;
        }
        match self.candidate(key.hash) {
            Some(entry) if !class.is_surely_equal(key.value, entry.key.get()) => return None,
            Some(entry) if if_present == IfPresent::Replace => entry.value.set(value),
            Some(entry) => return Some(entry.value.get()),
            // SAFETY: the table is writable.
            None if self.used() < self.storage().capacity => unsafe { self.push(key, value) },
            None => return None,
        }
        Some(value)
    }

    /// Gives entry `number` another value.
    #[inline(always)]
    pub(crate) fn set_value(self, cx: Context<'a>, number: usize, value: Value<'a>) -> Result<()> {
        self.check_mutable(cx, "insert into").map(|()| self.entries()[number].value.set(value))
    }

    /// Adds an entry for a key that the table does not have.
    #[inline(always)]
    pub(crate) fn insert_new(self, cx: Context<'a>, key: Key<'a>, value: Value<'a>) -> Result<()> {
        // SAFETY: `reserve` makes the table writable.
        self.reserve(cx, 1).map(|()| unsafe { self.push(key, value) })
    }

    /// Makes room for `more` entries.
    #[inline(always)]
    pub(crate) fn reserve(self, cx: Context<'a>, more: usize) -> Result<()> {
        self.check_mutable(cx, "insert into")?;
        // SAFETY: the table is writable.
        if self.used() + more > self.storage().capacity { unsafe { self.rebuild(cx, more) } } else { Ok(()) }
    }

    /// Moves the live entries to storage with room for `more`, which renumbers them.
    ///
    /// # Safety
    /// The table is writable.
    #[inline(never)]
    unsafe fn rebuild(self, cx: Context<'a>, more: usize) -> Result<()> {
        let len = self.len();
        let capacity = match (len + more).max(len * 2) {
            ..=4 => 4,
            5..=SMALL => SMALL,
            // Small tables are rebuilt less often at little cost.
            wanted @ ..=128 => wanted.max(len * 4).next_power_of_two(),
            wanted => wanted.next_power_of_two(),
        };
        cx.charge_bytes(len * size_of::<Entry<'_>>())?;
        let (storage, used) = Storage::new(cx, self.0.kind(), capacity)?.filled(self.iter());
        // SAFETY: the table is writable, and the storage is new.
        unsafe { self.0.init(HEADER_SIZE, Body::new(storage, used)) };
        Ok(())
    }

    /// Removes entry `number`, which is live. The others keep their numbers until [`Self::close_gaps`].
    pub(crate) fn remove_entry(self, cx: Context<'a>, number: usize) -> Result<()> {
        self.check_mutable(cx, "remove from")?;
        let (entry, storage) = (&self.entries()[number], self.storage());
        assert!(!entry.key.replace(Value::UNBOUND).is_unbound());
        entry.value.set(Value::NONE);
        // SAFETY: the table is writable, and has lost an entry.
        unsafe { self.set_len(self.len() - 1) };
        if storage.capacity <= SMALL {
            self.body().lookup.set(storage.lookup & !(0xff << (number * 8)));
            return Ok(());
        }
        let (index, hash) = (storage.index(), self.hashes()[number]);
        index.first(hash, |slot| slot == index.slot_for(hash, number)).set(REMOVED);
        if number == self.first() {
            let first = self.entry_from(number).map_or(self.used(), |(next, ..)| next);
            self.body().lookup.set((first as u64) << 32 | u64::from(index.1));
        }
        Ok(())
    }

    /// Removes the newest entry, and gives its key.
    pub(crate) fn remove_last(self, cx: Context<'a>) -> Result<Option<Value<'a>>> {
        self.check_mutable(cx, "remove from")?;
        // A removed entry may hold the number of an earlier one, from which on all up to itself are removed too.
        let (entries, mut end) = (self.entries(), self.used());
        while let Some(entry) = entries[..end].last() {
            if let Some(key) = entry.key.get().bound() {
                self.remove_entry(cx, end - 1)?;
                entries[entries.len() - 1].value.set(Value::from_len(end - 1));
                self.close_gaps(cx);
                return Ok(Some(key));
            }
            end = entry.value.get().as_small_int().map_or(end - 1, |start| start as usize);
        }
        Ok(None)
    }

    /// Removes the newest entries, down to `len`.
    pub(crate) fn truncate(self, cx: Context<'a>, len: usize) -> Result<()> {
        let is_live = |&number: &usize| !self.entries()[number].key.get().is_unbound();
        let mut newest = (0..self.used()).rev().filter(is_live).take(self.len().saturating_sub(len));
        newest.try_for_each(|number| self.remove_entry(cx, number)).map(|()| self.close_gaps(cx))
    }

    /// Rebuilds a table that is nearly all removed entries, since going over those counts no steps.
    #[inline(always)]
    pub(crate) fn close_gaps(self, cx: Context<'a>) {
        if self.used() - self.first() > 256 + 16 * self.len() && self.0.is_writable() {
            // SAFETY: the table is writable. A limit that prevents this stops the script at its next look.
            _ = unsafe { self.rebuild(cx, 0) };
        }
    }

    pub(crate) fn clear(self, cx: Context<'a>) -> Result<()> {
        self.check_mutable(cx, "clear")?;
        // SAFETY: the table is writable, and an empty one needs no buffer.
        unsafe {
            self.0.init(HEADER_SIZE, Body::new(Storage::none(), 0));
            self.set_len(0);
        }
        Ok(())
    }
}

/// The entries of a table, with their hashes.
#[derive(Debug)]
pub(crate) struct KeyedEntries<'a> {
    entries: std::iter::Zip<std::slice::Iter<'a, Entry<'a>>, std::slice::Iter<'a, u32>>,
    left: usize,
    _lock: Lock<'a>,
}

impl<'a> Iterator for KeyedEntries<'a> {
    type Item = (Key<'a>, Value<'a>);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let (entry, &hash) = self.entries.find(|(entry, _)| !entry.key.get().is_unbound())?;
        self.left -= 1;
        Some((Key { value: entry.key.get(), hash }, entry.value.get()))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left, Some(self.left))
    }
}

impl ExactSizeIterator for KeyedEntries<'_> {}
