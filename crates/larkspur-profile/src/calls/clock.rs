//! The cheapest clock that ticks at a steady rate. It is read twice for every call.
//!
//! Its rate is measured over the profile itself, so starting costs no calibration.
#![allow(unsafe_code)]

use std::time::Instant;

/// A source of ticks, which may wrap.
#[derive(Clone, Copy, Debug)]
pub(super) struct Clock {
    /// Whether the processor's counter is used. Otherwise a tick is a nanosecond since `started`.
    has_counter: bool,
    started: Instant,
    first_tick: u64,
}

impl Clock {
    pub(super) fn start() -> Self {
        let has_counter = counter::is_steady();
        Clock { has_counter, started: Instant::now(), first_tick: if has_counter { counter::read() } else { 0 } }
    }

    #[inline]
    pub(super) fn now(&self) -> u64 {
        if self.has_counter { counter::read() } else { self.started.elapsed().as_nanos() as u64 }
    }

    pub(super) fn nanos_per_tick(&self) -> f64 {
        self.started.elapsed().as_nanos() as f64 / self.now().wrapping_sub(self.first_tick).max(1) as f64
    }
}

#[cfg(target_arch = "x86_64")]
mod counter {
    use std::arch::x86_64::{__cpuid, _rdtsc};

    /// Whether the time-stamp counter keeps its rate through frequency changes and sleep.
    pub(super) fn is_steady() -> bool {
        const POWER_MANAGEMENT: u32 = 0x8000_0007;
        __cpuid(0x8000_0000).eax >= POWER_MANAGEMENT && __cpuid(POWER_MANAGEMENT).edx & (1 << 8) != 0
    }

    #[inline]
    pub(super) fn read() -> u64 {
        // SAFETY: every x86-64 processor has the instruction.
        unsafe { _rdtsc() }
    }
}

#[cfg(not(target_arch = "x86_64"))]
mod counter {
    pub(super) fn is_steady() -> bool {
        false
    }

    pub(super) fn read() -> u64 {
        0
    }
}
