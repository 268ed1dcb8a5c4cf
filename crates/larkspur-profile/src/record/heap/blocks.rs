//! The sampled blocks of the system allocator, by address.
//!
//! Every free has to ask whether its block was sampled, and nearly always it was not. A counter for
//! each hash of an address answers that with one load, and only a hit takes the lock.

use std::cell::Cell;
use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use foldhash::fast::FixedState;

use super::account::LiveSample;
use super::sampling::Session;
use crate::record::lock::lock;
use crate::record::untracked::untracked;

type Table = HashMap<usize, LiveSample, FixedState>;

const COUNTER_BITS: u32 = 15;

static TABLE: Mutex<Table> = Mutex::new(HashMap::with_hasher(FixedState::with_seed(0)));

/// How many addresses in the table have each hash. One that reaches the maximum stays there.
///
/// Whoever frees a block has been handed it after its counter was raised, so relaxed loads see that.
static COUNTERS: [AtomicU8; 1 << COUNTER_BITS] = [const { AtomicU8::new(0) }; _];

thread_local! {
    static HOLDS_TABLE: Cell<bool> = const { Cell::new(false) };
}

#[inline(always)]
fn counter(address: usize) -> &'static AtomicU8 {
    &COUNTERS[address.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (usize::BITS - COUNTER_BITS)]
}

fn adjust_counter(address: usize, change: i8) {
    let counter = counter(address);
    let count = counter.load(Relaxed);
    if count != u8::MAX {
        counter.store(count.wrapping_add_signed(change), Relaxed);
    }
}

/// Runs `work` on the table. When the table frees its own memory the allocator calls this again, and that
/// inner call does nothing.
fn with_table<R>(work: impl FnOnce(&mut Table) -> R) -> Option<R> {
    if HOLDS_TABLE.replace(true) {
        return None;
    }
    let result = untracked(|| work(&mut lock(&TABLE)));
    HOLDS_TABLE.set(false);
    Some(result)
}

/// False if the block at `address` is surely not in the table.
#[inline(always)]
pub(super) fn may_contain(address: usize) -> bool {
    counter(address).load(Relaxed) != 0
}

/// Keeps `sample` until the block is removed, unless its session has ended.
pub(super) fn insert(session: Session, address: usize, sample: LiveSample) {
    with_table(|table| {
        if Session::running() == Some(session) && table.insert(address, sample).is_none() {
            adjust_counter(address, 1);
        }
    });
}

pub(super) fn remove(address: usize) -> Option<LiveSample> {
    with_table(|table| table.remove(&address).inspect(|_| adjust_counter(address, -1))).flatten()
}

/// Forgets every block, once no session is running.
pub(super) fn clear() {
    with_table(|table| {
        *table = Table::default();
        COUNTERS.iter().for_each(|counter| counter.store(0, Relaxed));
    });
}
