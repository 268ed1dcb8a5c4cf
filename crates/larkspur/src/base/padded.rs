//! Reading and copying short text in whole vectors.
//!
//! Most strings are so short that deciding how to copy or search one would cost more than doing it. So
//! every buffer that holds text ends in [`SLACK`] spare bytes, and an operation may run into those.
//! Text that has them is *padded*.

use std::ops::{Deref, Range};
use std::ptr;

#[cfg(all(target_arch = "aarch64", not(miri)))]
use self::neon::Lanes;
#[cfg(any(miri, not(any(target_arch = "x86_64", target_arch = "aarch64"))))]
use self::portable::Lanes;
#[cfg(all(target_arch = "x86_64", not(miri)))]
use self::sse2::Lanes;
use super::byte_class::Class;

/// The spare bytes after padded text.
pub(crate) const SLACK: usize = 32;
/// Bytes in a vector.
pub(crate) const LANES: usize = 16;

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

/// Text after which [`SLACK`] more bytes may be read.
#[derive(Clone, Copy)]
pub(crate) struct Padded<'b>(&'b [u8]);

impl<'b> Padded<'b> {
    /// # Safety
    /// The bytes are followed by that many more in an allocation whose provenance is exposed.
    #[inline(always)]
    pub(crate) unsafe fn new(bytes: &'b [u8]) -> Self {
        Padded(bytes)
    }

    #[inline(always)]
    pub(crate) fn as_slice(self) -> &'b [u8] {
        self.0
    }

    /// `self[range]`, or nothing if that runs backward.
    #[inline(always)]
    pub(crate) fn span(self, range: Range<usize>) -> Self {
        Padded(&self.0[range.start.min(range.end)..range.end])
    }

    /// `self[..at]`
    #[inline(always)]
    pub(crate) fn before(self, at: usize) -> Self {
        Padded(&self.0[..at])
    }

    /// `self[at..]`
    #[inline(always)]
    pub(crate) fn from(self, at: usize) -> Self {
        Padded(&self.0[at..])
    }

    /// A bit for each of the first [`LANES`] bytes, which is set if the byte is in `class`. The bits
    /// for bytes past the end mean nothing.
    #[inline(always)]
    pub(crate) fn marks<const N: usize>(self, class: Class<N>) -> u32 {
        Lanes::load(self).marks(class)
    }

    /// Copies the text. Short text is copied [`SLACK`] bytes at a time, whatever its length, and without a call.
    ///
    /// # Safety
    /// `to` has room for the bytes and [`SLACK`] more, and nothing in use is in that room.
    #[inline(always)]
    pub(crate) unsafe fn copy_to(self, to: *mut u8) {
        const SHORT: usize = 8 * SLACK;
        let from = ptr::with_exposed_provenance::<u8>(self.0.as_ptr().addr());
        // SAFETY: both sides have the slack. What is read beyond the bytes may overlap `to`.
        unsafe {
            to.copy_from(from, SLACK);
            let mut done = SLACK;
            while done < self.len() {
                if self.len() > SHORT {
                    return to.copy_from_nonoverlapping(from, self.len());
                }
                to.add(done).copy_from(from.add(done), SLACK);
                keep_loop_short();
                done += SLACK;
            }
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

    /// # Safety
    /// `write` initialises `len` bytes at the pointer, and touches at most [`SLACK`] more.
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
        // SAFETY: the copy writes all the bytes, and `append` has found room for the slack too.
        unsafe { self.append(bytes.len(), |to| bytes.copy_to(to)) }
    }

    #[inline(always)]
    pub(crate) fn clear(&mut self) {
        self.0.clear();
    }

    #[inline(always)]
    pub(crate) fn bytes(&self) -> Padded<'_> {
        static NOTHING: [u8; SLACK] = [0; SLACK];
        if self.0.is_empty() {
            NOTHING.as_ptr().expose_provenance();
            return Padded(&NOTHING[..0]);
        }
        Padded(&self.0)
    }
}

/// The uninitialised elements of a new object, which are written in order.
pub(crate) struct Filler<T> {
    start: *mut T,
    capacity: usize,
    len: usize,
}

impl<T: Copy> Filler<T> {
    /// # Safety
    /// `capacity` elements and [`SLACK`] more bytes may be written at `start`, for as long as this is used.
    #[inline(always)]
    pub(crate) unsafe fn new(start: *mut T, capacity: usize) -> Self {
        Filler { start, capacity, len: 0 }
    }

    /// How many elements have been written.
    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    /// Passes over `len` elements, which the caller then writes.
    #[inline(always)]
    fn take(&mut self, len: usize) -> *mut T {
        assert!(len <= self.capacity - self.len, "an object is filled beyond its length");
        self.len += len;
        self.start.wrapping_add(self.len - len)
    }

    #[inline(always)]
    pub(crate) fn push_slice(&mut self, elements: &[T]) {
        // SAFETY: `take` gives exactly that much room, and `elements` cannot be part of it.
        unsafe { copy_few(elements, self.take(elements.len())) }
    }

    /// Writes as many of `elements` as there is room for.
    #[inline(always)]
    pub(crate) fn extend(&mut self, elements: impl IntoIterator<Item = T>) {
        let mut len = self.len;
        for (at, element) in (len..self.capacity).zip(elements) {
            // SAFETY: the position is below the capacity.
            unsafe { self.start.add(at).write(element) };
            len = at + 1;
        }
        self.len = len;
    }

    /// The elements that have been written.
    #[inline(always)]
    pub(crate) fn written(&mut self) -> &mut [T] {
        // SAFETY: they are initialised, and only the filler refers to them.
        unsafe { std::slice::from_raw_parts_mut(self.start, self.len) }
    }

    /// Writes the first `len` elements again.
    pub(crate) fn push_again(&mut self, len: usize) {
        assert!(len <= self.len);
        // SAFETY: `take` gives that much room, after at least as many written elements.
        unsafe { self.take(len).copy_from_nonoverlapping(self.start, len) };
    }
}

impl Filler<u8> {
    #[inline(always)]
    pub(crate) fn push(&mut self, bytes: &[u8]) {
        // SAFETY: `take` gives exactly that much room, and `bytes` cannot be part of it.
        unsafe { copy_bytes(bytes, self.take(bytes.len())) }
    }

    #[inline(always)]
    pub(crate) fn push_padded(&mut self, bytes: Padded<'_>) {
        // SAFETY: `take` gives that much room, and the slack follows.
        unsafe { bytes.copy_to(self.take(bytes.len())) }
    }

    /// Writes `bytes` if there is room for them.
    #[inline(always)]
    pub(crate) fn try_push_padded(&mut self, bytes: Padded<'_>) -> Option<()> {
        (bytes.len() <= self.capacity - self.len).then(|| self.push_padded(bytes))
    }

    /// Writes the first `len` of `bytes` if there is room for them.
    #[inline(always)]
    pub(crate) fn try_push_start_of(&mut self, bytes: [u8; 8], len: usize) -> Option<()> {
        // SAFETY: `take` gives room for `len` bytes, and the slack holds the others.
        (len <= 8 && len <= self.capacity - self.len).then(|| unsafe { self.take(len).cast::<[u8; 8]>().write(bytes) })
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

/// Up to this many words are copied without calling `memcpy`.
pub(crate) const FEW_WORDS: usize = 4;

/// Copies word-sized elements, of which there are usually few.
///
/// # Safety
/// `to` has room for them, and does not overlap them.
#[inline(always)]
pub(crate) unsafe fn copy_few<T: Copy>(elements: &[T], to: *mut T) {
    // SAFETY: as the caller promises.
    unsafe {
        if elements.len() > FEW_WORDS {
            return to.copy_from_nonoverlapping(elements.as_ptr(), elements.len());
        }
        // One at a time: they have often just been stored so, and a wider load would wait for that.
        for index in 0..FEW_WORDS {
            let Some(element) = elements.get(index) else { break };
            to.add(index).write(*element);
            keep_loop_short();
        }
    }
}

/// Writes `elements`, which are few, in a plain loop. Returns their number.
///
/// # Safety
/// `to` has room for them.
#[inline(always)]
pub(crate) unsafe fn write_few<T>(elements: impl Iterator<Item = T>, to: *mut T) -> usize {
    let mut len = 0;
    for element in elements {
        // SAFETY: as the caller promises.
        unsafe { to.add(len).write(element) };
        keep_loop_short();
        len += 1;
    }
    len
}

/// Stops the optimiser from unrolling the loop that this is in, or making it a call. For a few turns, both cost more.
#[inline(always)]
pub(crate) fn keep_loop_short() {
    std::hint::black_box(());
}

#[cfg(all(target_arch = "x86_64", not(miri)))]
mod sse2 {
    //! The vector operations in x86-64's own instructions. The optimiser cannot be relied on to find
    //! them in such short loops, and the portable vector libraries load only from whole arrays, which
    //! a string's last bytes are not.

    use std::arch::x86_64::*;

    use super::{Class, LANES, Padded};

    #[derive(Clone, Copy)]
    pub(super) struct Lanes(__m128i);

    impl Lanes {
        #[inline(always)]
        pub(super) fn load(text: Padded<'_>) -> Self {
            let from = std::ptr::with_exposed_provenance::<u8>(text.as_ptr().addr());
            let vector;
            // SAFETY: the slack may be read. It may never have been written, which assembly does not mind.
            unsafe {
                std::arch::asm!("movups {}, [{}]", out(xmm_reg) vector, in(reg) from, options(pure, readonly, nostack, preserves_flags));
            }
            Lanes(vector)
        }

        #[inline(always)]
        fn within(self, (first, last): (u8, u8)) -> __m128i {
            // SAFETY: every x86-64 has these instructions.
            unsafe {
                let offsets = _mm_sub_epi8(self.0, _mm_set1_epi8(first as i8));
                _mm_cmpeq_epi8(_mm_min_epu8(offsets, _mm_set1_epi8((last - first) as i8)), offsets)
            }
        }

        #[inline(always)]
        pub(super) fn marks<const N: usize>(self, class: Class<N>) -> u32 {
            // SAFETY: every x86-64 has these instructions.
            let inside = unsafe {
                _mm_movemask_epi8(
                    class
                        .ranges()
                        .iter()
                        .fold(_mm_setzero_si128(), |any, &range| _mm_or_si128(any, self.within(range))),
                )
            };
            inside as u32 ^ if class.is_inside() { 0 } else { 0xffff }
        }

        #[inline(always)]
        pub(super) fn shifted(self, range: (u8, u8), by: u8) -> [u8; LANES] {
            // SAFETY: every x86-64 has these instructions, and any vector is an array of bytes.
            unsafe {
                std::mem::transmute(_mm_add_epi8(self.0, _mm_and_si128(self.within(range), _mm_set1_epi8(by as i8))))
            }
        }
    }
}

#[cfg(all(target_arch = "aarch64", not(miri)))]
mod neon {
    //! The vector operations in 64-bit ARM's own instructions.

    use std::arch::aarch64::*;

    use super::{Class, LANES, Padded};

    #[derive(Clone, Copy)]
    pub(super) struct Lanes(uint8x16_t);

    impl Lanes {
        #[inline(always)]
        pub(super) fn load(text: Padded<'_>) -> Self {
            let from = std::ptr::with_exposed_provenance::<u8>(text.as_ptr().addr());
            let vector;
            // SAFETY: the slack may be read. It may never have been written, which assembly does not mind.
            unsafe {
                std::arch::asm!("ldr {:q}, [{}]", out(vreg) vector, in(reg) from, options(pure, readonly, nostack, preserves_flags));
            }
            Lanes(vector)
        }

        #[inline(always)]
        fn within(self, (first, last): (u8, u8)) -> uint8x16_t {
            // SAFETY: every 64-bit ARM has these instructions.
            unsafe { vcleq_u8(vsubq_u8(self.0, vdupq_n_u8(first)), vdupq_n_u8(last - first)) }
        }

        /// No instruction gathers a bit from each lane. So each lane keeps only its own bit of a byte, the two
        /// halves are interleaved into 16-bit numbers, and those are added up.
        #[inline(always)]
        pub(super) fn marks<const N: usize>(self, class: Class<N>) -> u32 {
            // SAFETY: every 64-bit ARM has these instructions.
            let inside = unsafe {
                let found = class.ranges().iter().fold(vdupq_n_u8(0), |any, &range| vorrq_u8(any, self.within(range)));
                let bits = vandq_u8(found, vreinterpretq_u8_u64(vdupq_n_u64(0x8040_2010_0804_0201)));
                vaddvq_u16(vreinterpretq_u16_u8(vzip1q_u8(bits, vextq_u8::<8>(bits, bits))))
            };
            u32::from(inside) ^ if class.is_inside() { 0 } else { 0xffff }
        }

        #[inline(always)]
        pub(super) fn shifted(self, range: (u8, u8), by: u8) -> [u8; LANES] {
            // SAFETY: every 64-bit ARM has these instructions, and any vector is an array of bytes.
            unsafe { std::mem::transmute(vaddq_u8(self.0, vandq_u8(self.within(range), vdupq_n_u8(by)))) }
        }
    }
}

#[cfg(any(test, miri, not(any(target_arch = "x86_64", target_arch = "aarch64"))))]
mod portable {
    //! What the vector operations mean, for every other processor.

    use super::{Class, LANES, Padded};

    #[derive(Clone, Copy)]
    pub(super) struct Lanes([u8; LANES]);

    impl Lanes {
        /// The start of `text`, and after its end anything.
        #[inline(always)]
        pub(super) fn load(text: Padded<'_>) -> Self {
            Lanes(
                text.first_chunk()
                    .copied()
                    .unwrap_or_else(|| std::array::from_fn(|at| text.get(at).copied().unwrap_or(0))),
            )
        }

        #[inline(always)]
        pub(super) fn marks<const N: usize>(self, class: Class<N>) -> u32 {
            // The product moves each byte's lowest bit to its own place in the top byte.
            let gather = |word: u64| (word.wrapping_mul(0x0102_0408_1020_4080) >> 56) as u32;
            let outcomes = u128::from_le_bytes(self.0.map(|byte| class.has(byte).into()));
            gather(outcomes as u64) | gather((outcomes >> 64) as u64) << 8
        }

        /// The bytes, with `by` added to each that is in `range`.
        #[inline(always)]
        pub(super) fn shifted(self, range: (u8, u8), by: u8) -> [u8; LANES] {
            self.0.map(|byte| if Class::of([range]).has(byte) { byte.wrapping_add(by) } else { byte })
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_forms_mark_and_shift_the_same_bytes() {
        let mut scratch = Scratch::default();
        scratch.try_reserve(256).unwrap();
        scratch.push(&std::array::from_fn::<u8, 256, _>(|at| (at * 37) as u8));
        let inside = Class::of([(0, 0), (b'a', b'z'), (0x7f, 0xc0), (0xff, 0xff)]);
        for (start, class) in (0..256).flat_map(|start| [(start, inside), (start, inside.complement())]) {
            let text = scratch.bytes().from(start);
            let (native, portable) = (Lanes::load(text), portable::Lanes::load(text));
            for (lane, &byte) in text.iter().take(LANES).enumerate() {
                for marks in [native.marks(class), portable.marks(class)] {
                    assert_eq!((marks >> lane & 1 == 1, marks >> LANES), (class.has(byte), 0));
                }
                for shifted in [native.shifted((b'a', b'z'), 224), portable.shifted((b'a', b'z'), 224)] {
                    assert_eq!(shifted[lane], byte.to_ascii_uppercase());
                }
            }
        }
    }
}
