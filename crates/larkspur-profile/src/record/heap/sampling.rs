//! Which allocations are sampled, and what each one stands for.
//!
//! Imagine all allocated bytes in a row, with sample points scattered on them at random (a Poisson process).
//! An allocation is sampled if it covers a point. The distance to the next point does not depend on the
//! distance from the last, so a countdown may be thrown away and drawn again at any time, or spent on bytes
//! that do not count, without biasing anything.
//!
//! The thread-locals here and in the neighbouring modules have no destructor, so an allocator can use
//! them while their thread ends.

use std::cell::Cell;
use std::hash::{BuildHasher, RandomState};
use std::num::{NonZeroU32, NonZeroU64};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// One run of a profiler. The upper half is a serial number and the lower half its rate, so that one
/// atomic load reads both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Session(NonZeroU64);

static RUNNING: AtomicU64 = AtomicU64::new(0);

thread_local! {
    static RANDOM_STATE: Cell<Option<u64>> = const { Cell::new(None) };
    /// The bytes that Rust code may allocate before the next sample. It is all that most requests look at.
    pub(super) static COUNTDOWN: Cell<usize> = const { Cell::new(0) };
    /// The session that the countdown was drawn for.
    pub(super) static DRAWN_FOR: Cell<Option<Session>> = const { Cell::new(None) };
}

/// Makes this thread notice a new session now. Call it before anything that may be charged starts.
#[inline]
pub(super) fn join_session() {
    if DRAWN_FOR.get() != Session::running() {
        COUNTDOWN.set(0);
    }
}

impl Session {
    pub(super) fn new(rate: NonZeroU32) -> Self {
        static NEXT_SERIAL: AtomicU64 = AtomicU64::new(0);
        Session(NonZeroU64::from(rate) | NEXT_SERIAL.fetch_add(1, Relaxed) << 32)
    }

    #[inline(always)]
    pub(super) fn running() -> Option<Self> {
        NonZeroU64::new(RUNNING.load(Relaxed)).map(Session)
    }

    pub(super) fn set_running(session: Option<Self>) {
        RUNNING.store(session.map_or(0, Session::number), Relaxed);
    }

    /// A number that no other session has, and that is not 0.
    #[inline(always)]
    pub(super) fn number(self) -> u64 {
        self.0.get()
    }

    pub(super) fn rate(self) -> u32 {
        self.0.get() as u32
    }

    pub(super) fn is_exact(self) -> bool {
        self.rate() == 1
    }

    /// How many bytes to pass over before the next sample. Allocates nothing.
    pub(super) fn draw_interval(self) -> usize {
        if self.is_exact() {
            return 0;
        }
        let mut random =
            fastrand::Rng::with_seed(RANDOM_STATE.get().unwrap_or_else(|| RandomState::new().hash_one(())));
        let uniform = 1.0 - random.f64();
        RANDOM_STATE.set(Some(random.get_seed()));
        (-uniform.ln() * f64::from(self.rate())) as usize
    }

    /// How many allocations a sampled one of this size stands for: the inverse of its chance.
    pub(super) fn weight(self, bytes: usize) -> f64 {
        if self.is_exact() { 1.0 } else { -1.0 / (-(bytes as f64) / f64::from(self.rate())).exp_m1() }
    }
}
