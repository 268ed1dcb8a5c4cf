//! Accounts: the sums of the samples that share a stack, a type, labels and a rule class.
//!
//! Adding a sample needs the ledger's lock. Taking one away must not, because memory may be freed by code
//! that holds that lock. So what is still in use is kept in atomics, which each live sample points to.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex};

use larkspur::Charge;
use larkspur::hooks::Sample;

use crate::record::allowance::empty_charge;

/// What is in use is summed in whole numbers of this fraction of a byte or an object, so that it
/// returns to exactly zero.
const UNITS: f64 = 4096.0;

/// What a live sample takes itself, with its entry in the VM's list or in the table of blocks.
const SAMPLE_BYTES: usize = 80;

/// Live samples are charged to the memory limit this many at a time.
const SAMPLES_PER_CHARGE: usize = 512;

pub(super) struct Account {
    allocated_objects: f64,
    allocated_bytes: f64,
    in_use: Arc<InUse>,
    /// The bytes that threads have allocated since they last collected. See [`peak`](super::peak).
    pub(super) young: u64,
    /// The bytes that were alive at the peak.
    pub(super) at_peak: u64,
}

struct InUse {
    objects: AtomicU64,
    bytes: AtomicU64,
    shared: Arc<Shared>,
}

/// What all the accounts of a session have in common.
pub(super) struct Shared {
    /// The sum of their bytes in use.
    bytes: AtomicU64,
    live_samples: AtomicUsize,
    /// Pays for the live samples, which at an exact rate take more memory than the script does.
    charge: Option<Mutex<Charge>>,
}

/// A sampled allocation's part in what is in use, until it is dropped.
pub(super) struct LiveSample {
    in_use: Arc<InUse>,
    /// How many allocations it stands for.
    weight: f64,
    bytes: usize,
}

impl Account {
    pub(super) fn new(shared: &Arc<Shared>) -> Self {
        let in_use = InUse { objects: AtomicU64::new(0), bytes: AtomicU64::new(0), shared: shared.clone() };
        Account { allocated_objects: 0.0, allocated_bytes: 0.0, in_use: Arc::new(in_use), young: 0, at_peak: 0 }
    }

    /// Adds a sample that stands for `weight` allocations of this size.
    pub(super) fn add(&mut self, weight: f64, bytes: usize) -> LiveSample {
        self.allocated_objects += weight;
        self.allocated_bytes += weight * bytes as f64;
        let sample = LiveSample { in_use: self.in_use.clone(), weight, bytes };
        self.in_use.objects.fetch_add(sample.units(1), Relaxed);
        self.in_use.add_bytes(sample.units(bytes));
        self.in_use.shared.count_samples(1);
        sample
    }

    /// The objects and bytes that were allocated.
    pub(super) fn allocated(&self) -> [i64; 2] {
        [self.allocated_objects, self.allocated_bytes].map(|sum| sum.round() as i64)
    }

    /// The bytes in use, without the young ones.
    pub(super) fn alive(&self) -> u64 {
        (self.in_use()[1] as u64).saturating_sub(self.young)
    }

    /// The objects and bytes that have not been freed.
    pub(super) fn in_use(&self) -> [i64; 2] {
        [&self.in_use.objects, &self.in_use.bytes].map(|sum| (sum.load(Relaxed) as f64 / UNITS).round() as i64)
    }
}

impl InUse {
    /// Sums wrap, so adding a negated number subtracts.
    fn add_bytes(&self, units: u64) {
        self.bytes.fetch_add(units, Relaxed);
        self.shared.bytes.fetch_add(units, Relaxed);
    }
}

impl Shared {
    /// The bytes in use in all accounts.
    pub(super) fn bytes_in_use(&self) -> u64 {
        self.bytes.load(Relaxed) / UNITS as u64
    }

    pub(super) fn new() -> Arc<Self> {
        Arc::new(Shared {
            bytes: AtomicU64::new(0),
            live_samples: AtomicUsize::new(0),
            charge: empty_charge().map(Mutex::new),
        })
    }

    /// Counts one more live sample, or one fewer.
    ///
    /// This runs while memory is being freed, so it never waits: a later call makes up for a missed one.
    /// A refusal needs no answer, because the budget is then so full that the script is about to be stopped.
    fn count_samples(&self, change: isize) {
        let Some(charge) = &self.charge else { return };
        let live = self.live_samples.fetch_add(change as usize, Relaxed).wrapping_add_signed(change);
        if live.is_multiple_of(SAMPLES_PER_CHARGE)
            && let Ok(mut charge) = charge.try_lock()
        {
            let (due, paid) = (live * SAMPLE_BYTES, charge.bytes());
            if due > paid { _ = charge.grow(due - paid) } else { charge.shrink(paid - due) }
        }
    }
}

impl LiveSample {
    /// The bytes that it stands for.
    pub(super) fn scaled_bytes(&self) -> u64 {
        (self.weight * self.bytes as f64) as u64
    }

    /// What `amount` in this one allocation stands for.
    fn units(&self, amount: usize) -> u64 {
        (self.weight * amount as f64 * UNITS).round() as u64
    }
}

/// The weight stays as it is, because the first size decided the chance of being sampled.
impl Sample for LiveSample {
    fn moved(&mut self, bytes: usize) {
        if bytes != self.bytes {
            self.in_use.add_bytes(self.units(bytes).wrapping_sub(self.units(self.bytes)));
            self.bytes = bytes;
        }
    }
}

impl Drop for LiveSample {
    fn drop(&mut self) {
        self.in_use.objects.fetch_sub(self.units(1), Relaxed);
        self.in_use.add_bytes(self.units(self.bytes).wrapping_neg());
        self.in_use.shared.count_samples(-1);
    }
}
