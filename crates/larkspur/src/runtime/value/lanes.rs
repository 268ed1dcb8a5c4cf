//! Working on sixteen bytes at once.
//!
//! The optimiser cannot be relied on to make vector instructions of such short loops, so x86-64 names
//! them. `portable` says what they mean, and runs everywhere else.

use super::Padded;

#[cfg(not(all(target_arch = "x86_64", not(miri))))]
pub(super) use self::portable::Lanes;
#[cfg(all(target_arch = "x86_64", not(miri)))]
pub(super) use self::sse2::Lanes;

/// Bytes in a vector.
pub(crate) const LANES: usize = 16;

/// The bytes that are in any of `N` ranges, or those that are in none.
#[derive(Clone, Copy)]
pub(crate) struct Class<const N: usize> {
    ranges: [(u8, u8); N],
    inside: bool,
}

impl<const N: usize> Class<N> {
    /// Each range is its first and its last byte.
    #[inline(always)]
    pub(crate) const fn of(ranges: [(u8, u8); N]) -> Self {
        Class { ranges, inside: true }
    }

    #[inline(always)]
    pub(crate) const fn complement(self) -> Self {
        Class { inside: !self.inside, ..self }
    }

    #[inline(always)]
    pub(crate) fn has(self, byte: u8) -> bool {
        self.ranges.iter().fold(false, |found, &(first, last)| found | (first..=last).contains(&byte)) == self.inside
    }
}

impl Padded<'_> {
    /// Bit `n` of the lowest [`LANES`] says whether byte `n` is in `class`. Those past the end mean nothing.
    #[inline(always)]
    pub(crate) fn marks<const N: usize>(self, class: Class<N>) -> u32 {
        Lanes::load(self).marks(class)
    }
}

#[cfg(all(target_arch = "x86_64", not(miri)))]
mod sse2 {
    //! Every x86-64 has these instructions, which is all that the blocks without an access rely on.

    use std::arch::x86_64::*;

    use super::{Class, LANES, Padded};

    #[derive(Clone, Copy)]
    pub(in crate::runtime::value) struct Lanes(__m128i);

    impl Lanes {
        #[inline(always)]
        pub(in crate::runtime::value) fn load(text: Padded<'_>) -> Self {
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
            // SAFETY: see above.
            unsafe {
                let offsets = _mm_sub_epi8(self.0, _mm_set1_epi8(first as i8));
                _mm_cmpeq_epi8(_mm_min_epu8(offsets, _mm_set1_epi8((last - first) as i8)), offsets)
            }
        }

        #[inline(always)]
        pub(super) fn marks<const N: usize>(self, class: Class<N>) -> u32 {
            // SAFETY: see above.
            let inside = unsafe {
                _mm_movemask_epi8(
                    class.ranges.iter().fold(_mm_setzero_si128(), |any, &range| _mm_or_si128(any, self.within(range))),
                )
            };
            inside as u32 ^ if class.inside { 0 } else { 0xffff }
        }

        #[inline(always)]
        pub(in crate::runtime::value) fn shifted(self, range: (u8, u8), by: u8) -> [u8; LANES] {
            // SAFETY: see above, and any vector is an array of bytes.
            unsafe {
                std::mem::transmute(_mm_add_epi8(self.0, _mm_and_si128(self.within(range), _mm_set1_epi8(by as i8))))
            }
        }
    }
}

#[cfg(any(test, not(all(target_arch = "x86_64", not(miri)))))]
mod portable {
    use super::{Class, LANES, Padded};

    #[derive(Clone, Copy)]
    pub(in crate::runtime::value) struct Lanes([u8; LANES]);

    impl Lanes {
        /// The start of `text`, and after its end anything.
        #[inline(always)]
        pub(in crate::runtime::value) fn load(text: Padded<'_>) -> Self {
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
        pub(in crate::runtime::value) fn shifted(self, range: (u8, u8), by: u8) -> [u8; LANES] {
            self.0.map(|byte| if Class::of([range]).has(byte) { byte.wrapping_add(by) } else { byte })
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::value::Scratch;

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
