//! Sets of first bytes, which let the matcher pass over choices that cannot succeed.

/// A set of what may be at a position. It may have too many members, and never too few.
#[derive(Clone, Copy)]
pub(super) struct Starts([u64; 4]);

impl Starts {
    pub(super) const NONE: Self = Starts([0; 4]);
    pub(super) const ALL: Self = Starts([u64::MAX; 4]);

    /// The end of the text is treated as this byte.
    pub(super) const END: u8 = 0xff;

    pub(super) fn of(bytes: impl IntoIterator<Item = u8>) -> Self {
        let mut set = Self::NONE;
        bytes.into_iter().for_each(|byte| set.0[usize::from(byte / 64)] |= 1 << (byte % 64));
        set
    }

    pub(super) fn or(self, other: Self) -> Self {
        Starts(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }

    pub(super) fn overlaps(self, other: Self) -> bool {
        self.0.iter().zip(other.0).any(|(ours, theirs)| ours & theirs != 0)
    }

    #[inline(always)]
    pub(super) fn has(&self, byte: u8) -> bool {
        self.0[usize::from(byte / 64)] >> (byte % 64) & 1 != 0
    }

    #[inline(always)]
    pub(super) fn admit(&self, text: &[u8], pos: usize) -> bool {
        self.has(text.get(pos).copied().unwrap_or(Self::END))
    }
}
