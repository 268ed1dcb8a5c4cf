//! Sets of bytes that a vector search can look for.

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
    pub(super) fn ranges(self) -> [(u8, u8); N] {
        self.ranges
    }

    /// Whether it is the bytes inside the ranges, and not those outside.
    #[inline(always)]
    pub(super) fn is_inside(self) -> bool {
        self.inside
    }

    #[inline(always)]
    pub(crate) fn has(self, byte: u8) -> bool {
        self.ranges.iter().fold(false, |found, &(first, last)| found | (first..=last).contains(&byte)) == self.inside
    }
}
