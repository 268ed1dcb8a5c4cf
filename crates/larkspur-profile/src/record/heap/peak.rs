//! The high-water mark: when the most memory was alive, and when a thread has to collect to find that out.
//!
//! What is in use is more than what is alive, because a value is in use until a collection frees it.
//!
//! - A *young* value has been through no collection, and is most likely garbage. It is left out of the peak.
//! - An older value was alive at its first collection. If it has died since, only a full one shows that.
//!
//! So near the peak, a thread collects its young values early, lest the peak come and go between two
//! collections. And before it believes a peak that is much higher than any it has proved, it collects
//! everything. The result is at most 1/[`YOUNG_STEP`] too low, and at most 1/[`PROOF_STEP`] too high.
//!
//! Nothing can be collected while Rust code allocates. So a peak of native memory is believed at once, and the proof
//! follows within a few thousand steps, before the peak can rise much further.

/// A thread collects when its young values could raise the peak by this fraction.
const YOUNG_STEP: u64 = 32;

/// A thread makes a full collection when the peak would exceed the last that it proved by this fraction.
/// A heap that only grows is thus copied about this many times in all.
const PROOF_STEP: u64 = 8;

/// The peak is noted again when it has risen by this fraction. Noting it takes a pass over every account.
const NOTING_STEP: u64 = 128;

/// Less than this many bytes are not worth a collection.
const MIN_BYTES: u64 = 64 << 10;

/// The highest that memory has been, over all threads.
#[derive(Clone, Copy, Default)]
pub(super) struct Peak(u64);

impl Peak {
    /// Raises the peak to `alive` bytes if that is enough of a rise, and says whether it was.
    pub(super) fn rise_to(&mut self, alive: u64) -> bool {
        let has_risen = alive > self.0 + self.0 / NOTING_STEP;
        if has_risen {
            self.0 = alive;
        }
        has_risen
    }

    /// Whether a thread should collect now, with `young` bytes of its own beside all that seems `alive`.
    /// At a coarse sampling `rate`, one sample alone is no reason to.
    pub(super) fn needs_collection(self, alive: u64, young: u64, rate: u32) -> bool {
        let step = (self.0 / YOUNG_STEP).max(MIN_BYTES).max(2 * u64::from(rate));
        young >= step && alive + young > self.0 + step
    }

    /// Whether a thread should make a full collection before `alive` is taken for a peak. `proved` is the
    /// most that was alive after any of its full collections.
    pub(super) fn needs_proof(self, alive: u64, proved: u64) -> bool {
        alive > self.0 && is_unproved(alive, proved)
    }
}

/// Whether what seems `alive` is much more than was `proved`.
pub(super) fn is_unproved(alive: u64, proved: u64) -> bool {
    alive > proved + (proved / PROOF_STEP).max(MIN_BYTES)
}
