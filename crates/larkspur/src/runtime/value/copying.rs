//! Copying text. Most pieces are so short that deciding how to copy them would cost more than the copy.

use std::ops::Deref;
use std::ptr;

use super::lanes::{LANES, Lanes};
use crate::base::{Result, SLACK};
use crate::runtime::{COPY_BATCH, Context};

/// Copies bytes, without calling `memcpy` for the short runs that most strings are.
///
/// # Safety
/// `to` has room for `from`, and does not overlap it.
#[inline(always)]
pub(super) unsafe fn copy_bytes(from: &[u8], to: *mut u8) {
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
pub(super) unsafe fn copy_counted(cx: Context<'_>, from: &[u8], to: *mut u8) -> Result<()> {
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

/// Bytes that [`SLACK`] more may be read after, as with any in a heap. A short run of them is copied
/// as that many, whatever its length.
#[derive(Clone, Copy)]
pub(crate) struct Padded<'b>(&'b [u8]);

impl<'b> Padded<'b> {
    /// # Safety
    /// The bytes are followed by that many more in an allocation whose provenance is exposed.
    #[inline(always)]
    pub(super) unsafe fn new(bytes: &'b [u8]) -> Self {
        Padded(bytes)
    }

    #[inline(always)]
    pub(crate) fn as_slice(self) -> &'b [u8] {
        self.0
    }

    /// `self[range]`, or nothing if that runs backward.
    #[inline(always)]
    pub(crate) fn span(self, range: std::ops::Range<usize>) -> Self {
        Padded(&self.0[range.start.min(range.end)..range.end])
    }

    #[inline(always)]
    pub(crate) fn before(self, at: usize) -> Self {
        Padded(&self.0[..at])
    }

    #[inline(always)]
    pub(crate) fn from(self, at: usize) -> Self {
        Padded(&self.0[at..])
    }

    /// # Safety
    /// `to` has room for the bytes and [`SLACK`] more, and nothing in use is in that room.
    #[inline(always)]
    pub(super) unsafe fn copy_to(self, to: *mut u8) {
        let from = ptr::with_exposed_provenance::<u8>(self.0.as_ptr().addr());
        // SAFETY: both sides have the slack. What is read beyond the bytes may overlap `to`.
        unsafe {
            if self.len() <= SLACK { to.copy_from(from, SLACK) } else { to.copy_from_nonoverlapping(from, self.len()) }
        }
    }
}

impl Deref for Padded<'_> {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        self.0
    }
}

/// A growing run of bytes that keeps [`SLACK`] to spare, once it has any room at all.
#[derive(Default)]
pub(crate) struct Scratch(Vec<u8>);

impl Scratch {
    /// Makes room for at least `more` bytes.
    pub(crate) fn try_reserve(&mut self, more: usize) -> Option<()> {
        self.0.try_reserve_exact(more + SLACK).ok()?;
        self.0.as_mut_ptr().expose_provenance();
        Some(())
    }

    #[inline(always)]
    pub(crate) fn has_room(&self, more: usize) -> bool {
        self.0.len() + more + SLACK <= self.0.capacity()
    }

    pub(crate) fn capacity(&self) -> usize {
        self.0.capacity()
    }

    #[inline(always)]
    unsafe fn append(&mut self, len: usize, write: impl FnOnce(*mut u8)) {
        assert!(self.has_room(len));
        // SAFETY: there is room, and the caller's `write` initialises `len` bytes of it.
        unsafe {
            write(self.0.as_mut_ptr().add(self.0.len()));
            self.0.set_len(self.0.len() + len);
        }
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, bytes: &[u8]) {
        // SAFETY: the copy writes all the bytes, into room that nothing else refers to.
        unsafe { self.append(bytes.len(), |to| copy_bytes(bytes, to)) }
    }

    #[inline(always)]
    pub(crate) fn push_padded(&mut self, bytes: Padded<'_>) {
        // SAFETY: likewise, and the room includes the slack.
        unsafe { self.append(bytes.len(), |to| bytes.copy_to(to)) }
    }

    #[inline(always)]
    pub(crate) fn clear(&mut self) {
        self.0.clear();
    }

    #[inline(always)]
    pub(crate) fn bytes(&self) -> Padded<'_> {
        if self.0.is_empty() { super::Str::empty().padded() } else { Padded(&self.0) }
    }
}

/// A new string, which is written from its start. Nothing else is allocated meanwhile, so what
/// follows it in the heap is free.
pub(crate) struct Filler {
    start: *mut u8,
    capacity: usize,
    len: usize,
}

impl Filler {
    /// # Safety
    /// `capacity` bytes and [`SLACK`] more may be written at `start`, for as long as this is used.
    #[inline(always)]
    pub(super) unsafe fn new(start: *mut u8, capacity: usize) -> Self {
        Filler { start, capacity, len: 0 }
    }

    pub(super) fn is_full(&self) -> bool {
        self.len == self.capacity
    }

    #[inline(always)]
    fn take(&mut self, len: usize) -> *mut u8 {
        assert!(len <= self.capacity - self.len, "a string is filled beyond its length");
        self.len += len;
        self.start.wrapping_add(self.len - len)
    }

    /// Fills the rest by repeating what has been written, which is not nothing.
    pub(crate) fn repeat(&mut self, cx: Context<'_>) -> Result<()> {
        // A whole number of repetitions, which stops doubling while it still fits the cache.
        let mut unit = self.len;
        while !self.is_full() {
            let len = unit.min(self.capacity - self.len);
            cx.charge_bytes(len)?;
            // SAFETY: `take` gives that much room, after at least as many written bytes.
            unsafe { self.take(len).copy_from_nonoverlapping(self.start, len) };
            unit = if unit < 16 << 10 { self.len } else { unit };
        }
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, bytes: &[u8]) {
        // SAFETY: `take` gives exactly that much room, and `bytes` cannot be part of it.
        unsafe { copy_bytes(bytes, self.take(bytes.len())) }
    }

    #[inline(always)]
    pub(crate) fn push_padded(&mut self, bytes: Padded<'_>) {
        // SAFETY: likewise, and the slack follows.
        unsafe { bytes.copy_to(self.take(bytes.len())) }
    }

    /// Writes `bytes`, with `by` added to each that is in `range`.
    #[inline(always)]
    pub(crate) fn push_shifted(&mut self, bytes: Padded<'_>, range: (u8, u8), by: u8) {
        let to = self.take(bytes.len());
        for at in (0..bytes.len().div_ceil(LANES)).map(|number| number * LANES) {
            // SAFETY: each starts within the bytes and the room that `take` gave, and the slack follows both.
            unsafe {
                let lanes = Lanes::load(Padded(bytes.0.get_unchecked(at..)));
                to.add(at).cast::<[u8; LANES]>().write(lanes.shifted(range, by));
            }
        }
    }
}
