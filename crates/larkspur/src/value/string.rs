//! Strings and bytes, and the views that iterate over them.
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
use std::hash::Hasher;
use std::mem::MaybeUninit;

use foldhash::SharedSeed;
use foldhash::fast::FoldHasher;

use super::object::{Allocate, Header, Kind, Object, flag};
use super::{MAX_LEN, Value, view};
use crate::context::COPY_BATCH;
use crate::{Context, Result};

/// Below this length, copying a string to append to it is cheaper than keeping a buffer.
const MIN_PREFIX: usize = 192;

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

/// The empty string, then every string of one byte.
static TINY: [[usize; 2]; 257] = {
    let mut strings = [[Header::word(Kind::String, flag::FROZEN, 0), hash_of_tiny(0) as usize]; 257];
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

/// Copies bytes, without calling `memcpy` for the short runs that most strings are.
///
/// # Safety
/// `to` has room for `from`, and does not overlap it.
#[inline(always)]
unsafe fn copy_bytes(from: &[u8], to: *mut u8) {
    /// Copies the first and the last `N` bytes, which may overlap.
    #[inline(always)]
    unsafe fn ends<const N: usize>(from: &[u8], to: *mut u8) {
        let last = from.len() - N;
        // SAFETY: the caller has checked that there are at least `N` bytes.
        unsafe {
            to.copy_from_nonoverlapping(from.as_ptr(), N);
            to.add(last).copy_from_nonoverlapping(from.as_ptr().add(last), N);
        }
    }
    // SAFETY: each arm has the bytes that it copies, and the caller promises the room.
    unsafe {
        match from.len() {
            33.. => to.copy_from_nonoverlapping(from.as_ptr(), from.len()),
            16.. => ends::<16>(from, to),
            8.. => ends::<8>(from, to),
            4.. => ends::<4>(from, to),
            2.. => ends::<2>(from, to),
            1 => ends::<1>(from, to),
            0 => {}
        }
    }
}

/// The same, counting the work. Fails part of the way through if a limit is reached.
///
/// # Safety
/// As for [`copy_bytes`].
#[inline(always)]
unsafe fn copy_counted(cx: Context<'_>, from: &[u8], to: *mut u8) -> Result<()> {
    #[cold]
    unsafe fn in_batches(cx: Context<'_>, from: &[u8], to: *mut u8) -> Result<()> {
        from.chunks(COPY_BATCH).enumerate().try_for_each(|(number, batch)| {
            // SAFETY: the batch goes to its own part of the room.
            cx.charge_bytes(batch.len()).map(|()| unsafe { copy_bytes(batch, to.add(number * COPY_BATCH)) })
        })
    }
    // SAFETY: as the caller promises.
    unsafe {
        match from.len() {
            ..=32 => copy_bytes(from, to),
            33..=COPY_BATCH => cx.charge_bytes(from.len()).map(|()| copy_bytes(from, to))?,
            _ => in_batches(cx, from, to)?,
        }
    }
    Ok(())
}

/// `extend_from_slice`, but quick for the short pieces that text is built from.
#[inline(always)]
pub(crate) fn append_bytes(vec: &mut Vec<u8>, bytes: &[u8]) {
    let room = &mut vec.spare_capacity_mut()[..bytes.len()];
    // SAFETY: that is the room, and the copy initialises it.
    unsafe {
        copy_bytes(bytes, room.as_mut_ptr().cast());
        vec.set_len(vec.len() + bytes.len());
    }
}

/// Makes a flat string or bytes of `len` bytes, which `fill` writes at the pointer that it is given.
///
/// # Safety
/// `fill` writes exactly `len` bytes.
#[inline(always)]
unsafe fn new_flat<'a>(
    heap: impl Allocate<'a>,
    kind: Kind,
    len: usize,
    fill: impl FnOnce(*mut u8),
) -> Result<Object<'a>> {
    // SAFETY: the padding, the hash and the text are all that follows the header.
    unsafe {
        let object = heap.allocate(kind, len)?;
        object.init(kind.size(len) - 8, 0usize);
        object.init(8, 0u32);
        fill(object.field(12));
        Ok(object)
    }
}

#[inline(always)]
fn build_flat<'a>(
    cx: Context<'a>,
    kind: Kind,
    len: usize,
    fill: impl FnOnce(&mut Filler<'_>) -> Result<()>,
) -> Result<Object<'a>> {
    let mut filled = Ok(());
    // SAFETY: unless every byte has been written, the object is garbage whose text is never read.
    let object = unsafe {
        new_flat(cx, kind, len, |to| {
            let mut filler = Filler { bytes: std::slice::from_raw_parts_mut(to.cast(), len), len: 0 };
            filled = fill(&mut filler);
            assert!(filled.is_err() || filler.len == len, "a string is not filled to its length");
        })?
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

/// `head + tail`, counting the work.
#[inline(always)]
fn concat_counted<'a>(cx: Context<'a>, kind: Kind, head: &[u8], tail: &[u8]) -> Result<Object<'a>> {
    let mut copied = Ok(());
    // SAFETY: the parts add up to the length. Unless both are copied, the object is garbage whose text is never read.
    let object = unsafe {
        new_flat(cx, kind, head.len() + tail.len(), |to| {
            copied = copy_counted(cx, head, to).and_then(|()| copy_counted(cx, tail, to.add(head.len())));
        })?
    };
    copied.map(|()| object)
}

impl<'a> Object<'a> {
    /// The contents of a string or bytes.
    #[inline(always)]
    fn text(self) -> &'a [u8] {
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

    /// The hash of a string or bytes. The freezer calls this on the copy that it is making.
    #[inline(always)]
    pub(crate) fn text_hash(self) -> u32 {
        // SAFETY: all three kinds have a hash after the header, and frozen ones never have 0.
        let cached: &Cell<u32> = unsafe { self.get(8) };
        if cached.get() == 0 {
            cached.set(hash_bytes(self.text()));
        }
        cached.get()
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
            [] => Ok(Str(Object::of_static(&TINY[0]))),
            [byte] => Ok(Self::of_byte(byte)),
            _ => concat_flat(heap, Kind::String, &[text]).map(Str),
        }
    }

    /// A string with these bytes, counting the work.
    #[inline(always)]
    pub(crate) fn copy_of(cx: Context<'a>, text: &[u8]) -> Result<Self> {
        if text.len() < 64 { Self::new_in(cx, text) } else { Self::copy_of_long(cx, text) }
    }

    #[inline(never)]
    fn copy_of_long(cx: Context<'a>, text: &[u8]) -> Result<Self> {
        concat_counted(cx, Kind::String, text, &[]).map(Str)
    }

    /// # Safety
    /// `value` is a string.
    #[inline(always)]
    pub(crate) unsafe fn assume(value: Value<'a>) -> Self {
        debug_assert!(value.as_string().is_some());
        // SAFETY: as the caller promises.
        Str(unsafe { Object::assume(value) })
    }

    /// The string of one byte, which takes no memory.
    #[inline(always)]
    pub(crate) fn of_byte(byte: u8) -> Self {
        Str(Object::of_static(&TINY[usize::from(byte) + 1]))
    }

    /// A string of `len` bytes, all of which `fill` writes in place.
    #[inline]
    pub(crate) fn build(cx: Context<'a>, len: usize, fill: impl FnOnce(&mut Filler<'_>) -> Result<()>) -> Result<Self> {
        build_flat(cx, Kind::String, len, fill).map(Str)
    }

    /// `self + tail`
    #[inline(always)]
    pub(crate) fn append(self, cx: Context<'a>, tail: Str<'a>) -> Result<Self> {
        let (head, tail) = (self.as_bytes(), tail.as_bytes());
        if head.len() >= MIN_PREFIX && tail.len() <= head.len() / 2 && head.len() + tail.len() <= MAX_LEN {
            return self.append_to_buffer(cx, tail);
        }
        concat_counted(cx, Kind::String, head, tail).map(Str)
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
        // SAFETY: ASCII is UTF-8. Checking for it is several times as fast on short text.
        if bytes.is_ascii() {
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

impl Flat<'_> {
    /// The hash, if it has been computed.
    #[inline(always)]
    pub(crate) fn known_hash(self) -> Option<u32> {
        // SAFETY: this is the layout above.
        Some(unsafe { self.0.get::<Cell<u32>>(8) }.get()).filter(|&hash| hash != 0)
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
            // From the end, since labels and paths tend to start alike.
            let mut offset = (len <= 256).then(|| Kind::String.size(len))?;
            while offset > 16 {
                offset -= 8;
                if a.get::<u64>(offset) != b.get::<u64>(offset) {
                    return Some(false);
                }
            }
        }
        Some(true)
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

/// A new string, which is written from its start.
pub(crate) struct Filler<'b> {
    bytes: &'b mut [MaybeUninit<u8>],
    len: usize,
}

impl Filler<'_> {
    #[inline(always)]
    fn take(&mut self, len: usize) -> &mut [MaybeUninit<u8>] {
        self.len += len;
        &mut self.bytes[self.len - len..self.len]
    }

    /// Fills the rest by repeating what has been written, which is not nothing.
    pub(crate) fn repeat(&mut self, cx: Context<'_>) -> Result<()> {
        // A whole number of repetitions, which stops doubling while it still fits the cache.
        let mut unit = self.len;
        while self.len < self.bytes.len() {
            let len = unit.min(self.bytes.len() - self.len);
            cx.charge_bytes(len)?;
            self.bytes.copy_within(..len, self.len);
            self.len += len;
            unit = if unit < 16 << 10 { self.len } else { unit };
        }
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, bytes: &[u8]) {
        // SAFETY: `take` gives exactly that much room, and `bytes` cannot be part of it.
        unsafe { copy_bytes(bytes, self.take(bytes.len()).as_mut_ptr().cast()) }
    }

    /// Writes `bytes`, each changed by `change`.
    #[inline(always)]
    pub(crate) fn push_mapped(&mut self, bytes: &[u8], change: impl Fn(u8) -> u8) {
        for (to, &byte) in self.take(bytes.len()).iter_mut().zip(bytes) {
            to.write(change(byte));
        }
    }
}

impl<'a> Bytes<'a> {
    /// A `bytes` with these contents.
    pub fn new(cx: Context<'a>, contents: &[u8]) -> Result<Self> {
        Self::concat_in(cx, &[contents])
    }

    pub(crate) fn build(cx: Context<'a>, len: usize, fill: impl FnOnce(&mut Filler<'_>) -> Result<()>) -> Result<Self> {
        build_flat(cx, Kind::Bytes, len, fill).map(Bytes)
    }

    pub(crate) fn concat(cx: Context<'a>, head: Self, tail: Self) -> Result<Self> {
        concat_counted(cx, Kind::Bytes, head.as_slice(), tail.as_slice()).map(Bytes)
    }

    pub(crate) fn concat_in(heap: impl Allocate<'a>, parts: &[&[u8]]) -> Result<Self> {
        concat_flat(heap, Kind::Bytes, parts).map(Bytes)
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

view! {
    /// What `elems()` and its kin return. The header's length holds the [`ElementKind`].
    pub(crate) struct Elements: Kind::Elements => as_elements
}

/// What an [`Elements`] yields.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ElementKind {
    /// `string.elems()`: strings of one byte.
    Elems,
    /// `string.elem_ords()`: bytes as integers.
    ElemOrds,
    /// `string.codepoints()`: strings of one code point.
    Codepoints,
    /// `string.codepoint_ords()`: code points as integers.
    CodepointOrds,
    /// `bytes.elems()`: integers.
    BytesElems,
}

impl ElementKind {
    const ALL: [Self; 5] = [Self::Elems, Self::ElemOrds, Self::Codepoints, Self::CodepointOrds, Self::BytesElems];

    pub(crate) fn type_name(self) -> &'static str {
        match self {
            Self::Elems | Self::ElemOrds => "string.elems",
            Self::Codepoints | Self::CodepointOrds => "string.codepoints",
            Self::BytesElems => "bytes.elems",
        }
    }
}

impl<'a> Elements<'a> {
    /// A view of `source`, which is a string or bytes.
    pub(crate) fn new(cx: Context<'a>, source: Value<'a>, kind: ElementKind) -> Result<Self> {
        assert!(source.as_string().is_some() || source.as_bytes().is_some());
        // SAFETY: the source is all that follows the header.
        unsafe {
            let object = cx.allocate(Kind::Elements, kind as usize)?;
            object.init(8, source);
            Ok(Elements(object))
        }
    }

    #[inline]
    pub(crate) fn kind(self) -> ElementKind {
        ElementKind::ALL[self.0.len()]
    }

    /// The string or bytes.
    #[inline]
    pub(crate) fn source(self) -> Value<'a> {
        self.0.values()[0].get()
    }

    #[inline]
    pub(crate) fn text(self) -> &'a [u8] {
        self.source().object().map_or(&[], Object::text)
    }
}
