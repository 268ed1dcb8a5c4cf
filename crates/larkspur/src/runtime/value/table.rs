//! The hash table of dicts and sets, which keeps the order of insertion.
//!
//! ```text
//! Dict, Set   | header | used: u32 | capacity: u32 | lookup | buffer |
//! buffer      | header | (key, value) ... | hash: u32 ... | index: u32 ... |
//! ```
//!
//! Entries are appended. A removed one has an unbound key until the table is rebuilt. A set's values
//! are all `None`.
//!
//! A table for up to eight entries has no index. Its `lookup` word has one byte of each entry's hash,
//! and all eight are compared at once. In a larger table `lookup` is the index's mask and the first
//! entry that may be live. The index is probed linearly, and a slot holds an entry's number in the
//! bits of the mask and the rest of its hash above them, but for the top bit, so that a miss touches no entry.

use std::cell::Cell;
use std::marker::PhantomData;

use super::object::{Allocate, Header, Kind, Lock, Object, flag};
use super::{Brand, Flat, List, MAX_LEN, Str, Value, view};
use crate::base::{Error, Result, search};
use crate::ops::fast;
use crate::runtime::Context;

const SMALL: usize = 8;
const EMPTY: u32 = 0;
const REMOVED: u32 = 1;
/// Set in every slot that names an entry.
const TAKEN: u32 = 1 << 31;
const EACH_BYTE: u64 = 0x0101_0101_0101_0101;

static NO_BUFFER: [usize; 1] = [Header::word(Kind::DictBuffer, flag::FROZEN, 0)];

view! {
    /// A dict or a set.
    pub(crate) struct Table: Kind::Dict | Kind::Set => as_table
}

/// A hashable value, with its hash.
#[derive(Clone, Copy)]
pub(crate) struct Key<'a> {
    pub(crate) value: Value<'a>,
    pub(crate) hash: u32,
}

impl<'a> From<Str<'a>> for Key<'a> {
    #[inline(always)]
    fn from(text: Str<'a>) -> Self {
        Key { value: text.into(), hash: text.hash() }
    }
}

#[repr(C)]
struct Body<'a> {
    used: Cell<u32>,
    capacity: Cell<u32>,
    lookup: Cell<u64>,
    buffer: Cell<Value<'a>>,
}

#[repr(C)]
struct Entry<'a> {
    key: Cell<Value<'a>>,
    value: Cell<Value<'a>>,
}

/// A byte of `hash` that is never 0, which stands for no entry.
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

/// Whether two keys are equal, if they are of the usual kinds. It makes no call, and so saves no registers.
#[inline(never)]
fn plainly_equal<'a>(a: Value<'a>, b: Value<'a>) -> Option<bool> {
    if a.as_tuple().and(b.as_tuple()).is_some() { fast::equal_sequences(a, b) } else { fast::equals(a, b) }
}

/// The slots in the index of a table for `capacity` entries: enough to keep it half empty.
#[inline(always)]
fn index_len(capacity: usize) -> usize {
    if capacity <= SMALL { 0 } else { (capacity * 2).next_power_of_two() }
}

impl<'a> Table<'a> {
    #[inline(always)]
    pub(super) fn new(cx: Context<'a>, kind: Kind, capacity: usize) -> Result<Self> {
        let (buffer, lookup) = Self::new_buffer(cx, kind, capacity)?;
        // SAFETY: the body is all that follows the header.
        unsafe {
            let object = cx.allocate(kind, 0)?;
            let capacity = Cell::new(capacity as u32);
            object.init(8, Body { used: 0.into(), capacity, lookup: lookup.into(), buffer: buffer.value().into() });
            Ok(Table(object))
        }
    }

    /// An empty buffer, and the `lookup` that goes with it.
    #[inline(always)]
    fn new_buffer(cx: Context<'a>, owner: Kind, capacity: usize) -> Result<(Object<'a>, u64)> {
        if capacity == 0 {
            return Ok((Object::of_static(&NO_BUFFER), 0));
        }
        if capacity > MAX_LEN / 4 {
            return Err(Error::too_large(owner.type_name()));
        }
        let kind = if owner == Kind::Dict { Kind::DictBuffer } else { Kind::SetBuffer };
        let slots = index_len(capacity);
        // SAFETY: entries and hashes are read only up to `used`, and the index is zeroed here.
        unsafe {
            let buffer = cx.allocate(kind, (capacity * 20 + slots * 4).div_ceil(8))?;
            if slots != 0 {
                buffer.field::<u32>(8 + capacity * 20).write_bytes(0, slots);
            }
            Ok((buffer, slots.saturating_sub(1) as u64))
        }
    }

    #[inline(always)]
    fn body(self) -> &'a Body<'a> {
        // SAFETY: the body follows the header.
        unsafe { self.0.get(8) }
    }

    #[inline(always)]
    fn buffer(self) -> Object<'a> {
        // SAFETY: the field always names an object.
        unsafe { Object::assume(self.body().buffer.get()) }
    }

    #[inline(always)]
    fn used(self) -> usize {
        self.body().used.get() as usize
    }

    #[inline(always)]
    fn capacity(self) -> usize {
        self.body().capacity.get() as usize
    }

    #[inline(always)]
    fn entries(self) -> &'a [Entry<'a>] {
        // SAFETY: entries are initialised up to `used`.
        unsafe { self.buffer().slice(8, self.used()) }
    }

    /// An entry that `lookup` or the index has named.
    #[inline(always)]
    fn named_entry(self, number: usize) -> &'a Entry<'a> {
        debug_assert!(number < self.used());
        // SAFETY: only entries below `used` are ever named there.
        unsafe { self.buffer().get(8 + number * 16) }
    }

    #[inline(always)]
    fn hashes(self) -> &'a [u32] {
        // SAFETY: hashes are initialised up to `used`, and do not change after that.
        unsafe { self.buffer().slice(8 + self.capacity() * 16, self.used()) }
    }

    /// A large table's index.
    #[inline(always)]
    fn index(self) -> Index<'a> {
        Self::index_in(self.buffer(), self.capacity(), self.mask())
    }

    #[inline(always)]
    fn index_in(buffer: Object<'a>, capacity: usize, mask: u32) -> Index<'a> {
        debug_assert_eq!(index_len(capacity), mask as usize + 1);
        Index(buffer.field(8 + capacity * 20), mask, PhantomData)
    }

    #[inline(always)]
    fn mask(self) -> u32 {
        self.body().lookup.get() as u32
    }

    /// The keys and values, for the collector.
    pub(super) fn cells(self) -> &'a [Cell<Value<'a>>] {
        // SAFETY: an entry is two values.
        unsafe { self.buffer().slice(8, self.used() * 2) }
    }

    #[inline(always)]
    pub(crate) fn len(self) -> usize {
        self.0.len()
    }

    /// The number of the first entry that probably has `hash` and whose key `matches`.
    #[inline(always)]
    fn probe<E>(
        self,
        hash: u32,
        mut matches: impl FnMut(usize, Value<'a>) -> Result<bool, E>,
    ) -> Result<Option<usize>, E> {
        if self.capacity() <= SMALL {
            let differences = self.body().lookup.get() ^ (tag(hash) * EACH_BYTE);
            // A borrow can also flag the byte after a match, but only if that has a tag too.
            let mut candidates = differences.wrapping_sub(EACH_BYTE) & !differences & EACH_BYTE << 7;
            while candidates != 0 {
                let number = candidates.trailing_zeros() as usize / 8;
                if matches(number, self.named_entry(number).key.get())? {
                    return Ok(Some(number));
                }
                candidates &= candidates - 1;
            }
            return Ok(None);
        }
        let (index, mask, mut position) = (self.index(), self.mask(), hash);
        loop {
            let slot = index.slot(position).get();
            let number = slot ^ index.slot_for(hash, 0);
            if number <= mask {
                if matches(number as usize, self.named_entry(number as usize).key.get())? {
                    return Ok(Some(number as usize));
                }
            } else if slot == EMPTY {
                return Ok(None);
            }
            position = position.wrapping_add(1);
        }
    }

    /// The number of the entry for `key`.
    #[inline(always)]
    pub(crate) fn find(self, cx: Context<'a>, key: Key<'a>) -> Result<Option<usize>> {
        self.probe(
            key.hash,
            #[inline(always)]
            |number, found| {
                let known = if found.is(key.value) { Some(true) } else { plainly_equal(found, key.value) };
                known.map_or_else(|| self.holds_equal(cx, number, key), Ok)
            },
        )
    }

    #[inline(never)]
    fn holds_equal(self, cx: Context<'a>, number: usize, key: Key<'a>) -> Result<bool> {
        // A host's comparison can run anything, and must not change the table under the probe.
        let _lock = self.0.lock();
        // Comparing costs steps, whose count must not depend on which tags happen to collide.
        Ok(self.hashes()[number] == key.hash && cx.equals(self.named_entry(number).key.get(), key.value)?)
    }

    /// Like [`Self::find`], if the key is absent or is the very same word as the one in the table.
    #[inline(always)]
    fn try_find(self, key: Key<'a>) -> Option<Option<usize>> {
        self.probe(key.hash, |_, found| if found.is(key.value) { Ok(true) } else { Err(()) }).ok()
    }

    /// Like [`Self::get`], if the hash is at hand and [`Self::try_find`] can tell.
    #[inline(always)]
    pub(crate) fn try_get(self, key: Value<'a>) -> Option<Option<Value<'a>>> {
        Some(
            self.try_find(Key { value: key, hash: fast::hash(key)? })?
                .map(|number| self.named_entry(number).value.get()),
        )
    }

    /// The value for a frozen string, unless it is absent or too long to compare here.
    #[inline(always)]
    pub(crate) fn try_get_text(self, text: Flat<'a>) -> Option<Value<'a>> {
        let key = text.key();
        let matches = |_, found: Value<'a>| {
            if found.is(key.value) {
                Ok(true)
            } else {
                found.as_flat_string().and_then(|found| found.equals(text)).ok_or(())
            }
        };
        Some(self.named_entry(self.probe(key.hash, matches).ok()??).value.get())
    }

    /// Inserts, on the same conditions and if there is room.
    #[inline(always)]
    pub(crate) fn try_insert(self, key: Value<'a>, value: Value<'a>, may_replace: bool) -> bool {
        let Some(key) = fast::hash(key).filter(|_| self.0.is_writable()).map(|hash| Key { value: key, hash }) else {
            return false;
        };
        match self.try_find(key) {
            Some(Some(number)) if may_replace => self.named_entry(number).value.set(value),
            Some(None) if self.used() < self.capacity() => self.push(key, value),
            _ => return false,
        }
        true
    }

    #[inline(always)]
    pub(crate) fn get(self, cx: Context<'a>, key: Key<'a>) -> Result<Option<Value<'a>>> {
        Ok(self.find(cx, key)?.map(|number| self.named_entry(number).value.get()))
    }

    /// The number of the entry for the string with this text and hash.
    #[inline(always)]
    fn find_text<'t>(self, text: impl Fn() -> &'t [u8], hash: u32) -> Option<usize> {
        let matches =
            |_, found: Value<'a>| Ok(found.as_string().is_some_and(|found| search::is_equal(found.as_bytes(), text())));
        let Ok::<_, std::convert::Infallible>(found) = self.probe(hash, matches);
        found
    }

    #[inline(always)]
    pub(crate) fn has_string(self, key: Key<'a>) -> bool {
        self.find_text(|| key.value.as_string().map_or(&[], Str::as_bytes), key.hash).is_some()
    }

    pub(super) fn get_str(self, key: &str) -> Option<Value<'a>> {
        self.find_text(|| key.as_bytes(), super::hash_bytes(key.as_bytes()))
            .map(|number| self.named_entry(number).value.get())
    }

    /// Fails unless the table may change. `action` completes "cannot ... a frozen dict".
    #[inline(always)]
    pub(crate) fn check_mutable(self, cx: Context<'a>, action: &str) -> Result<()> {
        self.0.prepare_write(cx.heap(), action)
    }

    /// Sets the value of `key`, and returns the one that it had.
    #[inline(always)]
    pub(crate) fn insert(self, cx: Context<'a>, key: Key<'a>, value: Value<'a>) -> Result<Option<Value<'a>>> {
        let Some(number) = self.find(cx, key)? else { return self.insert_new(cx, key, value).map(|()| None) };
        // After the search, in which a host's comparison may have caused a collection.
        self.check_mutable(cx, "insert into")?;
        Ok(Some(self.named_entry(number).value.replace(value)))
    }

    /// Adds an entry for a key that the table does not have.
    #[inline(always)]
    pub(crate) fn insert_new(self, cx: Context<'a>, key: Key<'a>, value: Value<'a>) -> Result<()> {
        self.check_mutable(cx, "insert into")?;
        if self.used() == self.capacity() {
            self.grow(cx, 1)?;
        }
        self.push(key, value);
        Ok(())
    }

    /// Adds an entry, for which there is room.
    #[inline(always)]
    fn push(self, key: Key<'a>, value: Value<'a>) {
        let (body, number) = (self.body(), self.used());
        let tag = Self::write(self.buffer(), self.capacity(), self.mask(), number, key, value);
        body.lookup.update(|lookup| lookup | tag);
        body.used.set(number as u32 + 1);
        self.0.header().len.update(|len| len + 1);
    }

    /// Writes an entry, for which there is room, and for a small table returns its part of `lookup`.
    #[inline(always)]
    fn write(buffer: Object<'a>, capacity: usize, mask: u32, number: usize, key: Key<'a>, value: Value<'a>) -> u64 {
        assert!(number < capacity);
        // SAFETY: there is room, and nothing refers to an entry past `used`.
        unsafe {
            buffer.init(8 + number * 16, [key.value, value]);
            buffer.init(8 + capacity * 16 + number * 4, key.hash);
        }
        if capacity <= SMALL {
            return tag(key.hash) << (number * 8);
        }
        let index = Self::index_in(buffer, capacity, mask);
        index.first(key.hash, |slot| slot & TAKEN == 0).set(index.slot_for(key.hash, number));
        0
    }

    /// Gives an empty table `entries`, whose keys all differ and for which it has room.
    #[inline(always)]
    pub(super) fn fill(self, entries: impl Iterator<Item = (Key<'a>, Value<'a>)>) {
        let (body, buffer, capacity, mask) = (self.body(), self.buffer(), self.capacity(), self.mask());
        let (mut len, mut tags) = (0, 0);
        for (key, value) in entries {
            tags |= Self::write(buffer, capacity, mask, len, key, value);
            len += 1;
        }
        body.lookup.update(|lookup| lookup | tags);
        body.used.set(len as u32);
        self.0.header().len.set(len as u32);
    }

    /// Makes room for `more` entries.
    #[inline]
    pub(crate) fn reserve(self, cx: Context<'a>, more: usize) -> Result<()> {
        self.check_mutable(cx, "insert into")?;
        if self.used() + more > self.capacity() { self.grow(cx, more) } else { Ok(()) }
    }

    #[inline(never)]
    fn grow(self, cx: Context<'a>, more: usize) -> Result<()> {
        let len = self.len();
        let capacity = match (len + more).max(len * 2) {
            ..=4 => 4,
            5..=SMALL => SMALL,
            // Small tables are rebuilt less often at little cost.
            wanted @ ..=128 => wanted.max(len * 4).next_power_of_two(),
            wanted => wanted.next_power_of_two(),
        };
        cx.charge_bytes(len * 16)?;
        let entries = self.live_entries();
        let (buffer, lookup) = Self::new_buffer(cx, self.0.kind(), capacity)?;
        self.reset(buffer, capacity, lookup);
        self.fill(entries);
        Ok(())
    }

    #[inline]
    fn reset(self, buffer: Object<'a>, capacity: usize, lookup: u64) {
        let body = self.body();
        body.used.set(0);
        body.capacity.set(capacity as u32);
        body.lookup.set(lookup);
        body.buffer.set(buffer.value());
    }

    /// Removes `key`, and returns its value.
    #[inline]
    pub(crate) fn remove(self, cx: Context<'a>, key: Key<'a>) -> Result<Option<Value<'a>>> {
        let found = self.find(cx, key)?;
        self.check_mutable(cx, "remove from")?;
        let removed = found.map(|number| self.remove_entry(number).1);
        self.close_gaps(cx).map(|()| removed)
    }

    /// Removes the oldest entry.
    pub(crate) fn remove_first(self, cx: Context<'a>) -> Result<Option<(Value<'a>, Value<'a>)>> {
        self.check_mutable(cx, "remove from")?;
        let removed = self.entry_from(self.first()).map(|(number, ..)| self.remove_entry(number));
        self.close_gaps(cx).map(|()| removed)
    }

    /// Rebuilds a table that is nearly all removed entries, since going over those counts no steps.
    #[inline(always)]
    fn close_gaps(self, cx: Context<'a>) -> Result<()> {
        if self.used() - self.first() > 256 + 16 * self.len() { self.grow(cx, 0) } else { Ok(()) }
    }

    fn remove_entry(self, number: usize) -> (Value<'a>, Value<'a>) {
        let (entry, lookup) = (self.named_entry(number), &self.body().lookup);
        let removed = (entry.key.replace(Value::UNBOUND), entry.value.replace(Value::NONE));
        self.0.header().len.update(|len| len - 1);
        if self.capacity() <= SMALL {
            lookup.update(|tags| tags & !(0xff << (number * 8)));
            return removed;
        }
        let (index, hash) = (self.index(), self.hashes()[number]);
        index.first(hash, |slot| slot == index.slot_for(hash, number)).set(REMOVED);
        if number == self.first() {
            let first = self.entry_from(number).map_or(self.used(), |(next, ..)| next);
            lookup.set((first as u64) << 32 | u64::from(self.mask()));
        }
        removed
    }

    pub(crate) fn clear(self, cx: Context<'a>) -> Result<()> {
        self.check_mutable(cx, "clear")?;
        self.reset(Object::of_static(&NO_BUFFER), 0, 0);
        self.0.header().len.set(0);
        Ok(())
    }

    /// A table with the same entries, and room for `more`.
    #[inline]
    pub(crate) fn copy(self, cx: Context<'a>, more: usize) -> Result<Self> {
        // The host chooses `more`, and a sum that wrapped around would leave too little room.
        let (len, capacity, more) = (self.len(), self.capacity(), more.min(MAX_LEN));
        cx.charge_bytes(len * 16)?;
        // A large table that has the room, and not too much of it, keeps its index as it is.
        let verbatim = capacity > SMALL && self.used() + more <= capacity && capacity <= (len + more) * 2;
        let copy = Self::new(cx, self.0.kind(), if verbatim { capacity } else { len + more })?;
        if verbatim {
            let (from, to) = (self.buffer(), copy.buffer());
            // SAFETY: equal capacities give buffers of equal sizes, and the copy is new.
            unsafe { to.field::<usize>(8).copy_from_nonoverlapping(from.field(8), from.len()) };
            copy.body().used.set(self.body().used.get());
            copy.body().lookup.set(self.body().lookup.get());
        } else {
            copy.fill(self.live_entries());
        }
        copy.0.header().len.set(len as u32);
        Ok(copy)
    }

    /// The number of the first entry that may be live.
    #[inline(always)]
    pub(crate) fn first(self) -> usize {
        if self.capacity() <= SMALL { 0 } else { (self.body().lookup.get() >> 32) as usize }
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

    /// The keys with their values, unless a removed entry is among them. The caller lets nothing change them.
    #[inline(always)]
    pub(crate) fn pairs(self) -> Option<&'a [[Value<'a>; 2]]> {
        // SAFETY: an entry is two values, and entries are initialised up to `used`.
        (self.used() - self.first() == self.len())
            .then(|| unsafe { self.buffer().slice(8 + self.first() * 16, self.len()) })
    }

    /// A list of the keys, which are column 0, or of the values.
    pub(crate) fn column<const COLUMN: usize>(self, cx: Context<'a>) -> Result<List<'a>> {
        if let Some(pairs) = self.pairs() {
            return List::from_slice(cx, pairs, |pair| pair[COLUMN]);
        }
        let mut live = self.live_entries();
        List::from_fn(cx, self.len(), |_| live.next().map_or(Value::NONE, |(key, value)| [key.value, value][COLUMN]))
    }

    /// The entries with their hashes, for a caller that runs nothing which could change them.
    #[inline(always)]
    pub(crate) fn live_entries(self) -> impl Iterator<Item = (Key<'a>, Value<'a>)> {
        let keyed =
            |(entry, &hash): (&Entry<'a>, _)| Some((Key { value: entry.key.get().bound()?, hash }, entry.value.get()));
        self.entries()[self.first()..].iter().zip(&self.hashes()[self.first()..]).filter_map(keyed)
    }

    /// The entries with their hashes. The table cannot change meanwhile.
    #[inline(always)]
    pub(crate) fn iter(self) -> KeyedEntries<'a> {
        let first = self.first();
        let entries = self.entries()[first..].iter().zip(&self.hashes()[first..]);
        KeyedEntries { entries, left: self.len(), _lock: self.0.lock() }
    }
}

/// The entries of a table, with their hashes.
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
