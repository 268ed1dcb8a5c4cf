//! Strings and bytes.
//!
//! ```text
//! String, Bytes   | header | hash: u32 | bytes ..., padded with zeros |
//! Prefix          | header | hash: u32 | buffer |
//! TextBuffer      | header | bytes in use | bytes ... |
//! ```
//!
//! A hash of 0 has not been computed yet; frozen strings always have theirs. A prefix makes
//! `s += piece` linear: if `s` is all that its buffer holds, the piece is written after it.

use std::cell::Cell;
use std::cmp::Ordering;
use std::hash::Hasher;

use foldhash::SharedSeed;
use foldhash::fast::FoldHasher;

use super::copying::{Filler, Padded, copy_bytes, copy_counted};
use super::object::{Allocate, Header, Kind, Object, flag};
use super::{Key, MAX_LEN, Value, view};
use crate::base::{Result, SLACK};
use crate::runtime::Context;

/// Below this length, copying a string to append to it is cheaper than keeping a buffer.
const MIN_PREFIX: usize = 192;
/// Making or comparing a string shorter than this is no more work than an instruction, and is not counted.
pub(super) const UNCOUNTED: usize = MIN_PREFIX;

view! {
    /// A string: a sequence of bytes that is usually, but need not be, UTF-8.
    pub struct Str: Kind::String | Kind::Prefix => as_string
}

view! {
    /// A `bytes`.
    pub struct Bytes: Kind::Bytes => as_bytes
}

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

/// Makes a flat string or bytes of `len` bytes, which `fill` writes at the pointer that it is given.
///
/// # Safety
/// `fill` writes `len` bytes, and at most the slack after them.
#[inline(always)]
unsafe fn new_flat<'a>(
    heap: impl Allocate<'a>,
    kind: Kind,
    len: usize,
    fill: impl FnOnce(*mut u8),
) -> Result<Object<'a>> {
    // SAFETY: as the caller promises.
    unsafe {
        let object = heap.allocate(kind, len)?;
        fill_flat(object, len, fill);
        Ok(object)
    }
}

/// # Safety
/// As for [`new_flat`], and `object` is the newest in its heap.
#[inline(always)]
unsafe fn fill_flat(object: Object<'_>, len: usize, fill: impl FnOnce(*mut u8)) {
    // SAFETY: the hash, the text and the padding are all that follows the header. What follows the
    // newest object is free, or is the block's slack.
    unsafe {
        object.init(8, 0u32);
        fill(object.field(12));
        object.field::<u64>(12 + len).write_unaligned(0);
    }
}

#[inline(always)]
fn build_flat<'a>(
    cx: Context<'a>,
    kind: Kind,
    len: usize,
    fill: impl FnOnce(&mut Filler) -> Result<()>,
) -> Result<Object<'a>> {
    let mut filled = Ok(());
    // SAFETY: unless every byte has been written, the object is garbage whose text is never read.
    let object = unsafe {
        new_flat(
            cx,
            kind,
            len,
            #[inline(always)]
            |to| {
                let mut filler = Filler::new(to, len);
                filled = fill(&mut filler);
                assert!(filled.is_err() || filler.is_full(), "a string is not filled to its length");
            },
        )?
    };
    filled.map(|()| object)
}

#[inline(always)]
fn concat_flat<'a>(heap: impl Allocate<'a>, kind: Kind, parts: &[&[u8]]) -> Result<Object<'a>> {
    let len = parts.iter().map(|part| part.len()).sum();
    // SAFETY: the parts add up to `len`, and the object is new.
    unsafe {
        new_flat(heap, kind, len, |mut to| {
            for part in parts {
                copy_bytes(part, to);
                to = to.add(part.len());
            }
        })
    }
}

/// The same, counting the work.
#[inline(always)]
fn concat_counted<'a>(cx: Context<'a>, kind: Kind, parts: &[&[u8]]) -> Result<Object<'a>> {
    // SAFETY: the parts add up to the length. Unless all are copied, the object is garbage whose text is never read.
    unsafe {
        let len = parts.iter().map(|part| part.len()).sum();
        let (object, mut at) = (new_flat(cx, kind, len, |_| {})?, 12);
        for part in parts {
            copy_counted(cx, part, object.field(at))?;
            at += part.len();
        }
        Ok(object)
    }
}

impl<'a> Object<'a> {
    /// The contents of a string or bytes.
    #[inline(always)]
    pub(super) fn text(self) -> &'a [u8] {
        // SAFETY: these are the layouts above. A buffer's bytes never change once written.
        unsafe {
            if self.kind() == Kind::Prefix {
                self.text_buffer().slice(16, self.len())
            } else {
                self.slice(12, self.len())
            }
        }
    }

    /// # Safety
    /// This is a prefix.
    #[inline(always)]
    unsafe fn text_buffer(self) -> Object<'a> {
        // SAFETY: as the caller promises.
        unsafe { Object::assume(*self.get::<Value<'a>>(16)) }
    }

    /// The hash of a string or bytes, without keeping it.
    #[inline(always)]
    pub(crate) fn known_or_new_hash(self) -> u32 {
        match Str(self).cached_hash() {
            0 => hash_bytes(self.text()),
            known => known,
        }
    }

    /// The same, and keeps it.
    #[inline(always)]
    pub(crate) fn text_hash(self) -> u32 {
        // SAFETY: all three kinds have a hash after the header, and frozen ones never have 0.
        let cached: &Cell<u32> = unsafe { self.get(8) };
        if cached.get() == 0 {
            self.compute_hash(cached);
        }
        cached.get()
    }

    #[inline(never)]
    fn compute_hash(self, cache: &Cell<u32>) {
        cache.set(hash_bytes(self.text()));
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
        match *text {
            [] => Ok(Self::empty()),
            [byte] => Ok(Self::of_byte(byte)),
            _ => concat_flat(heap, Kind::String, &[text]).map(Str),
        }
    }

    /// A long string of `parts`, counting the work.
    #[inline(never)]
    pub(crate) fn concat(cx: Context<'a>, parts: &[&[u8]]) -> Result<Self> {
        concat_counted(cx, Kind::String, parts).map(Str)
    }

    /// # Safety
    /// `value` is a string.
    #[inline(always)]
    pub(crate) unsafe fn assume(value: Value<'a>) -> Self {
        debug_assert!(value.as_string().is_some());
        // SAFETY: as the caller promises.
        Str(unsafe { Object::assume(value) })
    }

    /// Makes a string of the `len` bytes that are in place for one at `address`.
    ///
    /// # Safety
    /// It is the newest object in a heap that lives for `'a`.
    #[inline(always)]
    pub(super) unsafe fn around(address: usize, len: usize) -> Self {
        // SAFETY: as the caller promises.
        unsafe {
            let object = Object::create(address, Kind::String, len);
            fill_flat(object, len, |_| {});
            Str(object)
        }
    }

    /// A string of `text`, counting the work.
    #[inline(always)]
    pub(crate) fn of_padded(cx: Context<'a>, text: Padded<'_>) -> Result<Self> {
        if text.len() <= 1 {
            return Ok(text.first().map_or(Self::empty(), |&byte| Self::of_byte(byte)));
        }
        if text.len() >= UNCOUNTED {
            return Self::concat(cx, &[&text]);
        }
        // SAFETY: the copy writes the text, and at most the slack.
        unsafe { new_flat(cx, Kind::String, text.len(), |to| text.copy_to(to)) }.map(Str)
    }

    /// The string of `part`, which is a part of this one.
    #[inline(always)]
    pub(crate) fn substring(self, cx: Context<'a>, part: Padded<'_>) -> Result<Self> {
        if part.len() == self.len() { Ok(self) } else { Self::of_padded(cx, part) }
    }

    #[inline(always)]
    pub(crate) fn empty() -> Self {
        Str(Object::of_static(&TINY))
    }

    #[inline(always)]
    pub(crate) fn padded(self) -> Padded<'a> {
        // SAFETY: every block has slack, and so has the table of tiny strings.
        unsafe { Padded::new(self.as_bytes()) }
    }

    /// The string of one byte, which takes no memory.
    #[inline(always)]
    pub(crate) fn of_byte(byte: u8) -> Self {
        Str(Object::of_static(&TINY[usize::from(byte) + 1..]))
    }

    /// A string of `len` bytes, all of which `fill` writes in place.
    #[inline(always)]
    pub(crate) fn build(cx: Context<'a>, len: usize, fill: impl FnOnce(&mut Filler) -> Result<()>) -> Result<Self> {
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
        // all that any string covers, and within the capacity.
        unsafe {
            let own = (self.0.kind() == Kind::Prefix).then(|| self.0.text_buffer());
            let buffer = match own.filter(|buffer| !buffer.is_frozen() && *buffer.get::<usize>(8) == head.len()) {
                Some(buffer) if len <= buffer.len() * 8 => buffer,
                outgrown => {
                    // Only a string that has shown that it keeps growing gets much room to spare.
                    let spare = if outgrown.is_some() { len / 2 } else { tail.len().max(len / 16) };
                    let buffer = cx.allocate(Kind::TextBuffer, (len + spare).div_ceil(8))?;
                    copy_counted(cx, head, buffer.field(16))?;
                    buffer
                }
            };
            copy_counted(cx, tail, buffer.field(16 + head.len()))?;
            buffer.init(8, len);
            let prefix = cx.allocate(Kind::Prefix, len)?;
            prefix.init(8, 0usize);
            prefix.init(16, buffer.value());
            Ok(Str(prefix))
        }
    }

    /// The bytes.
    #[inline(always)]
    pub fn as_bytes(self) -> &'a [u8] {
        self.0.text()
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
        self.0.text_hash()
    }

    /// The hash, or 0 if it has not been computed.
    #[inline(always)]
    pub(crate) fn cached_hash(self) -> u32 {
        // SAFETY: both kinds, and bytes too, have a hash after the header.
        unsafe { self.0.get::<Cell<u32>>(8) }.get()
    }
}

impl<'a> Value<'a> {
    /// The string, if it is flat.
    #[inline(always)]
    pub(crate) fn as_flat_string(self) -> Option<Flat<'a>> {
        self.object_of(Kind::String).map(Flat)
    }
}

/// A string whose bytes follow its header, as all but some long ones do. Nothing here makes a call.
#[derive(Clone, Copy)]
pub(crate) struct Flat<'a>(Object<'a>);

impl<'a> From<Flat<'a>> for Str<'a> {
    #[inline(always)]
    fn from(flat: Flat<'a>) -> Self {
        Str(flat.0)
    }
}

impl<'a> Flat<'a> {
    /// `self + tail`, if both are short and the chunk has room.
    #[inline(always)]
    pub(crate) fn try_append(self, cx: Context<'a>, tail: Flat<'a>) -> Option<Str<'a>> {
        let (head, tail) = (self.0, tail.0);
        let (head_len, tail_len) = (head.len(), tail.len());
        let len = head_len + tail_len;
        if head_len == 0 || tail_len == 0 {
            return Some(Str(if head_len == 0 { tail } else { head }));
        }
        if head_len | tail_len >= SLACK {
            return None;
        }
        // SAFETY: as in `new_flat`, and every string is padded.
        unsafe {
            let start = cx.heap().bump(Kind::String.size(len))?;
            let object = Object::create(start, Kind::String, len);
            fill_flat(object, len, |to| {
                to.copy_from(head.field(12), SLACK);
                to.add(head_len).copy_from(tail.field(12), SLACK);
            });
            Some(Str(object))
        }
    }

    /// # Safety
    /// `value` is a string constant, all of which are flat.
    #[inline(always)]
    pub(crate) unsafe fn assume(value: Value<'a>) -> Self {
        debug_assert!(value.as_flat_string().is_some());
        // SAFETY: as the caller promises.
        Flat(unsafe { Object::assume(value) })
    }

    #[inline(always)]
    pub(super) fn padded(self) -> Padded<'a> {
        // SAFETY: this is the layout above, and every block has slack.
        unsafe { Padded::new(self.0.slice(12, self.0.len())) }
    }

    /// The key for a string that has computed its hash, as a frozen one has.
    #[inline(always)]
    pub(super) fn key(self) -> Key<'a> {
        Key { value: self.0.value(), hash: Str(self.0).cached_hash() }
    }

    /// The hash, if it has been computed.
    #[inline(always)]
    pub(crate) fn known_hash(self) -> Option<u32> {
        Some(Str(self.0).cached_hash()).filter(|&hash| hash != 0)
    }

    /// Whether the two are equal, unless they are too long to find out without counting the work.
    #[inline(always)]
    pub(crate) fn equals(self, other: Flat<'_>) -> Option<bool> {
        let (a, b, len) = (self.0, other.0, self.0.len());
        // SAFETY: both are padded with zeros to a whole word, and the reads skip the hash.
        unsafe {
            if len != b.len() || a.get::<u32>(12) != b.get::<u32>(12) {
                return Some(false);
            }
            let size = (len <= 256).then(|| Kind::String.size(len))?;
            if size == 16 {
                return Some(true);
            }
            // The end first, since labels and paths tend to start alike.
            if a.get::<u64>(size - 8) != b.get::<u64>(size - 8) {
                return Some(false);
            }
            let mut offset = 16;
            while offset + 8 < size {
                if a.get::<[u64; 2]>(offset) != b.get::<[u64; 2]>(offset) {
                    return Some(false);
                }
                offset += 16;
            }
        }
        Some(true)
    }

    /// The order of the two, on the same condition.
    #[inline(always)]
    pub(crate) fn order(self, other: Flat<'_>) -> Option<Ordering> {
        let (a, b) = (self.0, other.0);
        // SAFETY: as above. Padding sorts before any byte but 0, where the lengths decide.
        unsafe {
            let (mut x, mut y) = (u32::from_be(*a.get(12)).into(), u32::from_be(*b.get(12)).into());
            let (mut offset, end) = (16, Kind::String.size(a.len().min(b.len())));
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
        Self::concat_in(cx, &[contents])
    }

    pub(crate) fn build(cx: Context<'a>, len: usize, fill: impl FnOnce(&mut Filler) -> Result<()>) -> Result<Self> {
        build_flat(cx, Kind::Bytes, len, fill).map(Bytes)
    }

    pub(crate) fn concat(cx: Context<'a>, head: Self, tail: Self) -> Result<Self> {
        concat_counted(cx, Kind::Bytes, &[head.as_slice(), tail.as_slice()]).map(Bytes)
    }

    pub(crate) fn concat_in(heap: impl Allocate<'a>, parts: &[&[u8]]) -> Result<Self> {
        concat_flat(heap, Kind::Bytes, parts).map(Bytes)
    }

    pub(crate) fn padded(self) -> Padded<'a> {
        // SAFETY: every block has slack.
        unsafe { Padded::new(self.as_slice()) }
    }

    /// The contents.
    #[inline]
    pub fn as_slice(self) -> &'a [u8] {
        self.0.text()
    }

    pub(crate) fn hash(self) -> u32 {
        self.0.text_hash()
    }
}
