//! Strings and bytes.
//!
//! ```text
//! String, Bytes   | header | hash: u32 | text ..., then zeros up to a whole word |
//! Prefix          | header | hash: u32 | buffer |
//! TextBuffer      | header | bytes in use | text ... |
//! ```
//!
//! A hash of 0 has not been computed yet. Frozen strings always have theirs.
//!
//! Most strings are *flat*: their text follows their header. A *prefix* is a long string that is the
//! start of a buffer. It makes `s += piece` linear: if `s` is all that its buffer holds, the piece is
//! written after it, and the sum is a longer prefix of the same buffer.

use std::cell::Cell;
use std::cmp::Ordering;
use std::hash::Hasher;

use foldhash::SharedSeed;
use foldhash::fast::FoldHasher;

use super::kind::{HEADER_SIZE, Kind};
use super::object::{Allocate, Header, Object, flag};
use super::{MAX_LEN, Value, view};
use crate::base::{Filler, Padded, Result};
use crate::runtime::{Context, Nursery};

view! {
    /// A string: a sequence of bytes that is usually, but need not be, UTF-8.
    pub struct Str(Object<'a>) = as_string(|value: Value<'a>| {
        value.object().filter(|object| matches!(object.kind(), Kind::String | Kind::Prefix))
    })
}

view! {
    /// A string whose text follows its header. Its methods are inlined whole, for the quick handlers.
    pub(crate) struct Flat(Object<'a>) = as_flat_string(|value| Value::object_of(value, Kind::String))
}

view! {
    /// A `bytes`.
    pub struct Bytes(Object<'a>) = as_bytes(|value| Value::object_of(value, Kind::Bytes))
}

/// Offsets in the layouts above.
const HASH: usize = HEADER_SIZE;
const TEXT: usize = Kind::String.items_offset();
const BUFFER: usize = Kind::Prefix.refs_offset();
const BUFFER_IN_USE: usize = HEADER_SIZE;
const BUFFER_TEXT: usize = Kind::TextBuffer.items_offset();
/// The first word of a flat string that is all text.
const WHOLE_WORDS: usize = TEXT.next_multiple_of(8);

/// Below this length, copying a string to append to it is cheaper than keeping a buffer.
const MIN_PREFIX: usize = 192;
/// Making or comparing a string shorter than this is no more work than an instruction, and is not counted.
const UNCOUNTED: usize = MIN_PREFIX;

const fn hash_of_tiny(byte_plus_one: usize) -> u32 {
    (byte_plus_one as u32 + 1).wrapping_mul(0x9e37_79b1)
}

/// The empty string, then every string of one byte, then slack.
static TINY: [[usize; 2]; 259] = {
    let mut strings = [[Header::word(Kind::String, flag::FROZEN, 0), hash_of_tiny(0) as usize]; 259];
    let mut byte = 0;
    while byte < 256 {
        strings[byte + 1] = [Header::word(Kind::String, flag::FROZEN, 1), hash_of_tiny(byte + 1) as usize | byte << 32];
        byte += 1;
    }
    strings
};

/// The hash of a string with these bytes, which is never 0. It differs from process to process.
#[inline]
pub(crate) fn hash_bytes(bytes: &[u8]) -> u32 {
    match *bytes {
        [] => hash_of_tiny(0),
        [byte] => hash_of_tiny(usize::from(byte) + 1),
        _ => {
            let mut hasher = FoldHasher::with_seed(0, SharedSeed::global_random());
            hasher.write(bytes);
            let hash = hasher.finish();
            ((hash >> 32) as u32 ^ hash as u32).max(1)
        }
    }
}

/// Writes the hash and the zeros of a flat object whose text is in place.
///
/// # Safety
/// `object` is the newest in its heap, and has this length.
#[inline(always)]
unsafe fn finish_flat(object: Object<'_>, len: usize) -> Object<'_> {
    // SAFETY: what follows the newest object is free, or is the block's slack.
    unsafe {
        object.init(HASH, 0u32);
        object.field::<u64>(TEXT + len).write_unaligned(0);
    }
    object
}

/// Makes a flat string or a `bytes`, whose `len` bytes `fill` writes without allocating.
#[inline(always)]
fn build_flat<'a>(
    cx: Context<'a>,
    kind: Kind,
    len: usize,
    fill: impl FnOnce(&mut Filler<u8>) -> Result<()>,
) -> Result<Object<'a>> {
    // SAFETY: unless every byte is written, the object is garbage, of which only the header is read.
    unsafe {
        let object = cx.allocate(kind, len)?;
        cx.heap().fill_newest(object.field(TEXT), len, fill).map(|()| finish_flat(object, len))
    }
}

/// Makes a flat string or a `bytes` of `len` bytes, in any heap.
///
/// # Safety
/// `fill` writes all the bytes, and does nothing else.
#[inline(always)]
unsafe fn copy_flat<'a>(
    heap: impl Allocate<'a>,
    kind: Kind,
    len: usize,
    fill: impl FnOnce(&mut Filler<u8>),
) -> Result<Object<'a>> {
    // SAFETY: as the caller promises.
    unsafe {
        let object = heap.allocate(kind, len)?;
        fill(&mut Filler::new(object.field(TEXT), len));
        Ok(finish_flat(object, len))
    }
}

/// Makes a flat string or a `bytes` of `parts`, and counts the work.
#[inline(always)]
fn concat_flat<'a>(cx: Context<'a>, kind: Kind, parts: &[&[u8]]) -> Result<Object<'a>> {
    let len = parts.iter().map(|part| part.len()).sum();
    build_flat(cx, kind, len, |to| parts.iter().try_for_each(|part| push_counted(cx, to, part)))
}

#[inline(always)]
fn push_counted(cx: Context<'_>, to: &mut Filler<u8>, text: &[u8]) -> Result<()> {
    #[cold]
    fn in_batches(cx: Context<'_>, to: &mut Filler<u8>, text: &[u8]) -> Result<()> {
        text.chunks(Context::COPY_BATCH).try_for_each(|batch| cx.charge_bytes(batch.len()).map(|()| to.push(batch)))
    }
    if text.len() > Context::COPY_BATCH {
        return in_batches(cx, to, text);
    }
    cx.charge_bytes(text.len()).map(|()| to.push(text))
}

/// The methods of an object that [has a hash](Kind::has_hash).
#[derive(Clone, Copy)]
pub(in crate::runtime) struct TextObject<'a>(Object<'a>);

impl<'a> TextObject<'a> {
    #[inline(always)]
    pub(in crate::runtime) fn of(object: Object<'a>) -> Option<Self> {
        object.kind().has_hash().then_some(TextObject(object))
    }

    #[inline(always)]
    fn text(self) -> &'a [u8] {
        // SAFETY: these are the layouts above. A buffer's bytes never change once written.
        unsafe {
            if self.0.kind() == Kind::Prefix {
                self.0.get::<Object<'a>>(BUFFER).slice(BUFFER_TEXT, self.0.len())
            } else {
                self.0.slice(TEXT, self.0.len())
            }
        }
    }

    #[inline(always)]
    fn hash_slot(self) -> &'a Cell<u32> {
        // SAFETY: all three kinds have it there. A frozen one's is not 0, and so is never written.
        unsafe { self.0.get(HASH) }
    }

    /// The hash, which is kept once it has been computed.
    #[inline(always)]
    pub(in crate::runtime) fn hash(self) -> u32 {
        match self.hash_slot().get() {
            0 => self.compute_hash(),
            known => known,
        }
    }

    /// The hash, without a store that a copy of the object would have to wait for.
    #[inline(always)]
    pub(in crate::runtime) fn hash_without_keeping(self) -> u32 {
        Some(self.hash_slot().get()).filter(|&hash| hash != 0).unwrap_or_else(|| hash_bytes(self.text()))
    }

    #[inline(never)]
    fn compute_hash(self) -> u32 {
        self.hash_slot().set(hash_bytes(self.text()));
        self.hash_slot().get()
    }
}

impl<'a> Value<'a> {
    /// The contents of a string or a `bytes`.
    #[inline(always)]
    pub(crate) fn as_text(self) -> Option<&'a [u8]> {
        TextObject::of(self.object()?).map(TextObject::text)
    }
}

impl<'a> Str<'a> {
    /// A string with these bytes.
    #[inline]
    pub fn new(cx: Context<'a>, text: impl AsRef<[u8]>) -> Result<Self> {
        Self::new_in(cx, text.as_ref())
    }

    #[inline(always)]
    pub(crate) fn new_in(heap: impl Allocate<'a>, text: &[u8]) -> Result<Self> {
        // SAFETY: the one copy writes all the bytes.
        let copy = || unsafe { copy_flat(heap, Kind::String, text.len(), |to| to.push(text)) }.map(Str);
        Self::tiny(text).map_or_else(copy, Ok)
    }

    /// The string of `text`, if that is at most one byte. Such strings take no memory.
    #[inline(always)]
    fn tiny(text: &[u8]) -> Option<Self> {
        (text.len() <= 1).then(|| text.first().map_or(Self::empty(), |&byte| Self::of_byte(byte)))
    }

    /// A long string of `parts`. The work is counted.
    #[inline(never)]
    pub(crate) fn concat(cx: Context<'a>, parts: &[&[u8]]) -> Result<Self> {
        concat_flat(cx, Kind::String, parts).map(Str)
    }

    /// The short string that `write` makes, straight in the free part of the nursery. Gives `None`, at
    /// no cost in steps, if `write` does or the nursery has too little room.
    ///
    /// # Panics
    /// If `write` allocates.
    #[inline(always)]
    pub(crate) fn try_write(nursery: Nursery<'a>, write: impl FnOnce(&mut Filler<u8>) -> Option<()>) -> Option<Self> {
        let address = nursery.peek(Kind::String.size(UNCOUNTED))?.get();
        let start = std::ptr::with_exposed_provenance_mut::<u8>(address + TEXT);
        // SAFETY: that much memory is free, and stays so until it is taken, with the text in its place.
        unsafe {
            let mut to = Filler::new(start, UNCOUNTED - 1);
            nursery.without_allocating(|| write(&mut to))?;
            Self::tiny(std::slice::from_raw_parts(start, to.len()))
                .or_else(|| Self::try_around(nursery, to.len(), |_| {}))
        }
    }

    /// A short string, if the nursery has room.
    ///
    /// # Safety
    /// `fill` leaves all `len` bytes written, and does nothing else.
    #[inline(always)]
    unsafe fn try_around(nursery: Nursery<'a>, len: usize, fill: impl FnOnce(*mut u8)) -> Option<Self> {
        // SAFETY: as the caller promises.
        unsafe {
            let object =
                Object::create(nursery.take(Kind::String.size(len))?.get(), Header::word(Kind::String, 0, len));
            fill(object.field(TEXT));
            Some(Str(finish_flat(object, len)))
        }
    }

    /// A string of `text`. The work is counted.
    #[inline(always)]
    pub(crate) fn of_padded(cx: Context<'a>, text: Padded<'_>) -> Result<Self> {
        match Self::try_of_padded(cx.nursery(), text) {
            Some(short) => Ok(short),
            None => Ok(Self::long_or_without_room(cx, text)?),
        }
    }

    #[inline(never)]
    fn long_or_without_room(cx: Context<'a>, text: Padded<'_>) -> Result<Self> {
        if text.len() >= UNCOUNTED { Self::concat(cx, &[&text]) } else { Self::new_in(cx, &text) }
    }

    /// A string of `text`, if that is short and the nursery has room.
    #[inline(always)]
    pub(crate) fn try_of_padded(nursery: Nursery<'a>, text: Padded<'_>) -> Option<Self> {
        match text.len() {
            0 | 1 => Self::tiny(&text),
            // SAFETY: the one copy writes all the bytes, and the newest object has the slack.
            len @ ..UNCOUNTED => unsafe {
                Self::try_around(
                    nursery,
                    len,
                    #[inline(always)]
                    |to| text.copy_to(to),
                )
            },
            _ => None,
        }
    }

    /// The string of `part`, which is a part of this one.
    #[inline(always)]
    pub(crate) fn substring(self, cx: Context<'a>, part: Padded<'_>) -> Result<Self> {
        if part.len() == self.len() { Ok(self) } else { Self::of_padded(cx, part) }
    }

    #[inline(always)]
    pub(crate) fn empty() -> Self {
        // SAFETY: each entry of the table is a string.
        Str(unsafe { Object::of_static(&TINY) })
    }

    #[inline(always)]
    pub(crate) fn padded(self) -> Padded<'a> {
        // SAFETY: every block has slack, and so has the table of tiny strings.
        unsafe { Padded::new(self.as_bytes()) }
    }

    /// The string of one byte, which takes no memory.
    #[inline(always)]
    pub(crate) fn of_byte(byte: u8) -> Self {
        // SAFETY: each entry of the table is a string.
        Str(unsafe { Object::of_static(&TINY[usize::from(byte) + 1..]) })
    }

    /// A string of `len` bytes, all of which `fill` writes in place.
    ///
    /// # Panics
    /// If `fill` allocates, or succeeds without writing them all.
    #[inline(always)]
    pub(crate) fn build(cx: Context<'a>, len: usize, fill: impl FnOnce(&mut Filler<u8>) -> Result<()>) -> Result<Self> {
        build_flat(cx, Kind::String, len, fill).map(Str)
    }

    /// `self + tail`
    #[inline(always)]
    pub(crate) fn append(self, cx: Context<'a>, tail: Str<'a>) -> Result<Self> {
        let (head, tail) = (self.padded(), tail.padded());
        if head.len() >= MIN_PREFIX && tail.len() <= head.len() / 2 && head.len() + tail.len() <= MAX_LEN {
            return self.append_to_buffer(cx, &tail);
        }
        if head.len() + tail.len() >= UNCOUNTED {
            return Self::concat(cx, &[&head, &tail]);
        }
        Self::build(
            cx,
            head.len() + tail.len(),
            #[inline(always)]
            |to| {
                to.push_padded(head);
                to.push_padded(tail);
                Ok(())
            },
        )
    }

    #[inline(never)]
    fn append_to_buffer(self, cx: Context<'a>, tail: &[u8]) -> Result<Self> {
        let (head, len) = (self.as_bytes(), self.len() + tail.len());
        // SAFETY: these are the layouts above. The bytes written lie past those in use, which are
        // all that any string covers, and within the capacity. Plain pushes use no slack.
        unsafe {
            let own = (self.0.kind() == Kind::Prefix).then(|| self.0.buffer());
            let ends_buffer =
                |buffer: &Object<'a>| !buffer.is_frozen() && *buffer.get::<usize>(BUFFER_IN_USE) == head.len();
            let buffer = match own.filter(ends_buffer) {
                Some(buffer) if len <= buffer.len() * 8 => buffer,
                outgrown => {
                    // Only a string that has shown that it keeps growing gets much room to spare.
                    let spare = if outgrown.is_some() { len / 2 } else { tail.len().max(len / 16) };
                    let buffer = cx.allocate(Kind::TextBuffer, (len + spare).div_ceil(8))?;
                    push_counted(cx, &mut Filler::new(buffer.field(BUFFER_TEXT), head.len()), head)?;
                    buffer
                }
            };
            push_counted(cx, &mut Filler::new(buffer.field(BUFFER_TEXT + head.len()), tail.len()), tail)?;
            buffer.init(BUFFER_IN_USE, len);
            let prefix = cx.allocate(Kind::Prefix, len)?;
            prefix.init(HASH, 0u64);
            prefix.init(BUFFER, buffer);
            Ok(Str(prefix))
        }
    }

    /// The bytes.
    #[inline(always)]
    pub fn as_bytes(self) -> &'a [u8] {
        TextObject(self.0).text()
    }

    /// The text, if it is UTF-8.
    #[inline]
    pub fn to_str(self) -> Option<&'a str> {
        let bytes = self.as_bytes();
        if bytes.is_ascii() {
            // SAFETY: ASCII is UTF-8. Checking for it is several times as fast on short text.
            Some(unsafe { std::str::from_utf8_unchecked(bytes) })
        } else {
            std::str::from_utf8(bytes).ok()
        }
    }

    /// The number of bytes.
    #[inline(always)]
    pub fn len(self) -> usize {
        self.0.len()
    }

    /// Whether there are no bytes.
    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    #[inline(always)]
    pub(crate) fn hash(self) -> u32 {
        TextObject(self.0).hash()
    }
}

impl<'a> From<Flat<'a>> for Str<'a> {
    #[inline(always)]
    fn from(flat: Flat<'a>) -> Self {
        Str(flat.0)
    }
}

impl<'a> Flat<'a> {
    /// # Safety
    /// `value` is a flat string, as every string constant is.
    #[inline(always)]
    pub(crate) unsafe fn assume(value: Value<'a>) -> Self {
        debug_assert!(value.as_flat_string().is_some());
        // SAFETY: as the caller promises.
        Flat(unsafe { Object::assume(value) })
    }

    /// `self == value`, unless they are too long to find out without counting the work.
    #[inline(always)]
    pub(crate) fn equals_value(self, value: Value<'_>) -> Option<bool> {
        match value.as_flat_string() {
            Some(other) => other.equals(self),
            None => value.as_string().is_none().then_some(false),
        }
    }

    /// `self + tail`, if both are short and the nursery has room.
    #[inline(always)]
    pub(crate) fn try_append(self, nursery: Nursery<'a>, tail: Flat<'a>) -> Option<Str<'a>> {
        let (head, tail) = (self.0, tail.0);
        let (head_len, tail_len) = (head.len(), tail.len());
        if head_len == 0 || tail_len == 0 {
            return Some(Str(if head_len == 0 { tail } else { head }));
        }
        if head_len + tail_len >= UNCOUNTED {
            return None;
        }
        // SAFETY: the two copies write all the bytes, and both sides have the slack.
        unsafe {
            Str::try_around(
                nursery,
                head_len + tail_len,
                #[inline(always)]
                |to| {
                    Flat(head).padded().copy_to(to);
                    Flat(tail).padded().copy_to(to.add(head_len));
                },
            )
        }
    }

    #[inline(always)]
    pub(crate) fn padded(self) -> Padded<'a> {
        // SAFETY: this is the layout above, and every block has slack.
        unsafe { Padded::new(self.0.slice(TEXT, self.0.len())) }
    }

    /// The hash, if it has been computed.
    #[inline(always)]
    pub(crate) fn known_hash(self) -> Option<u32> {
        Some(TextObject(self.0).hash_slot().get()).filter(|&hash| hash != 0)
    }

    /// Whether the two are equal, unless they are too long to find out without counting the work.
    #[inline(always)]
    pub(crate) fn equals(self, other: Flat<'_>) -> Option<bool> {
        let (a, b, len) = (self.0, other.0, self.0.len());
        // SAFETY: both are padded with zeros to a whole word, and the reads skip the hash.
        unsafe {
            // One test tells nearly all unequal strings apart. Whether their lengths differ is much harder to predict,
            // so the second test is volatile, or the optimiser would put it first.
            let summary = |text: Object<'_>| text.get::<u32>(TEXT).wrapping_add(text.len() as u32);
            if summary(a) != summary(b) || a.field::<u32>(TEXT).read_volatile() != *b.get(TEXT) {
                return Some(false);
            }
            if len <= WHOLE_WORDS - TEXT {
                return Some(true);
            }
            if len > 256 {
                return a.value().is(b.value()).then_some(true);
            }
            let size = Kind::String.size(len);
            // The end first, since labels and paths tend to start alike.
            if a.get::<u64>(size - 8) != b.get::<u64>(size - 8) {
                return Some(false);
            }
            let mut offset = WHOLE_WORDS;
            while offset + 8 < size {
                if a.get::<[u64; 2]>(offset) != b.get::<[u64; 2]>(offset) {
                    return Some(false);
                }
                offset += 16;
            }
        }
        Some(true)
    }

    /// The order of the two, unless they are too long to find out without counting the work.
    #[inline(always)]
    pub(crate) fn order(self, other: Flat<'_>) -> Option<Ordering> {
        let (a, b) = (self.0, other.0);
        // SAFETY: both are padded with zeros to a whole word. Those sort before any byte but 0, where
        // the lengths decide.
        unsafe {
            let (mut x, mut y) = (u32::from_be(*a.get(TEXT)).into(), u32::from_be(*b.get(TEXT)).into());
            let (mut offset, end) = (WHOLE_WORDS, Kind::String.size(a.len().min(b.len())));
            while x == y && offset < end {
                if offset > UNCOUNTED {
                    return None;
                }
                (x, y) = (u64::from_be(*a.get(offset)), u64::from_be(*b.get(offset)));
                offset += 8;
            }
            Some(if x == y { a.len().cmp(&b.len()) } else { x.cmp(&y) })
        }
    }
}

impl PartialEq for Str<'_> {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        let flat = self.0.value().as_flat_string().zip(other.0.value().as_flat_string());
        flat.and_then(|(a, b)| a.equals(b)).unwrap_or_else(|| self.as_bytes() == other.as_bytes())
    }
}

impl Eq for Str<'_> {}

impl AsRef<[u8]> for Str<'_> {
    #[inline(always)]
    fn as_ref(&self) -> &[u8] {
        self.as_bytes()
    }
}

/// Shows the text, with U+FFFD for what is not UTF-8.
impl std::fmt::Display for Str<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        bstr::BStr::new(self.as_bytes()).fmt(f)
    }
}

impl<'a> Bytes<'a> {
    /// A `bytes` with these contents.
    pub fn new(cx: Context<'a>, contents: &[u8]) -> Result<Self> {
        Self::new_in(cx, contents)
    }

    pub(crate) fn build(cx: Context<'a>, len: usize, fill: impl FnOnce(&mut Filler<u8>) -> Result<()>) -> Result<Self> {
        build_flat(cx, Kind::Bytes, len, fill).map(Bytes)
    }

    pub(crate) fn concat(cx: Context<'a>, head: Self, tail: Self) -> Result<Self> {
        concat_flat(cx, Kind::Bytes, &[head.as_slice(), tail.as_slice()]).map(Bytes)
    }

    pub(crate) fn new_in(heap: impl Allocate<'a>, contents: &[u8]) -> Result<Self> {
        // SAFETY: the one copy writes all the bytes.
        unsafe { copy_flat(heap, Kind::Bytes, contents.len(), |to| to.push(contents)) }.map(Bytes)
    }

    pub(crate) fn padded(self) -> Padded<'a> {
        // SAFETY: every block has slack.
        unsafe { Padded::new(self.as_slice()) }
    }

    /// The contents.
    #[inline]
    pub fn as_slice(self) -> &'a [u8] {
        TextObject(self.0).text()
    }

    pub(crate) fn hash(self) -> u32 {
        TextObject(self.0).hash()
    }
}
