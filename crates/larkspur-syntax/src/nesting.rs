//! Keeps recursion from overflowing the native stack, however small that is.
//!
//! Every recursion in Larkspur whose depth a script chooses, over syntax, values or loads, calls [`with_stack`] at
//! each level. The first levels run on the caller's stack. Deeper ones run on *segments*, which are stacks that this
//! module maps. So nothing needs to ask the system how large the caller's stack is.

use std::cell::Cell;

/// How deeply brackets, blocks, prefix operators and suffixes may nest. Chains of operators and `elif` are flat.
pub const MAX_NESTING: u32 = 1000;

/// How much of the caller's stack a recursion uses before it moves to a segment.
const BORROWED: usize = 16 << 10;

/// The size of a segment. Only the pages that are reached take memory.
const SEGMENT: usize = 4 << 20;

/// The end of a segment, in which no new level starts. It is room for the last level, and for host code that it calls.
const RESERVE: usize = 512 << 10;

/// The value of [`LIMIT`] while no recursion is under way. No stack is near it, as one on Windows may be near 0.
const NO_RECURSION: usize = 1 << (usize::BITS - 1);

thread_local! {
    /// The lowest stack address at which a level may start. Stacks grow downwards.
    static LIMIT: Cell<usize> = const { Cell::new(NO_RECURSION) };
}

/// Runs one level of a recursion, on another native stack if this one has been used enough.
///
/// The outermost call takes a few nanoseconds, and those inside it only compare two addresses.
#[inline(always)]
pub fn with_stack<R>(level: impl FnOnce() -> R) -> R {
    if level_may_start_at(stack_address()) { level() } else { with_more_stack(level) }
}

#[inline(always)]
fn level_may_start_at(address: usize) -> bool {
    // An address far above the limit is on some other stack, such as a coroutine of the host's.
    address.wrapping_sub(LIMIT.get()) < SEGMENT
}

#[inline(always)]
fn stack_address() -> usize {
    let local = 0u8;
    (&raw const local).addr()
}

/// Erases the closure's type, so that the code which changes stacks is compiled once.
#[cold]
#[inline(never)]
fn with_more_stack<R>(level: impl FnOnce() -> R) -> R {
    let (mut level, mut result) = (Some(level), None);
    make_room(&mut || result = level.take().map(|level| level()));
    result.expect("the level has run")
}

fn make_room(level: &mut dyn FnMut()) {
    if LIMIT.get() == NO_RECURSION {
        return with_limit(stack_address() - BORROWED, level);
    }
    segments::run(level);
}

#[cfg(not(all(windows, target_arch = "aarch64")))]
mod segments {
    use corosensei::stack::{DefaultStack, Stack};

    use super::{Cell, RESERVE, SEGMENT, with_limit};

    thread_local! {
        /// The segment that was used last. When a list lies just at the end of a stack, each of its elements moves to
        /// a segment, and mapping a new one each time would be a hundred times slower than the work itself.
        pub(super) static SPARE: Cell<Option<DefaultStack>> = const { Cell::new(None) };
    }

    pub(super) fn run(level: &mut dyn FnMut()) {
        // A thread that is ending may have lost its spare already.
        let spare = SPARE.try_with(Cell::take).ok().flatten();
        let mut segment = spare.unwrap_or_else(|| DefaultStack::new(SEGMENT).expect("there is memory for a stack"));
        with_limit(segment.limit().get() + RESERVE, &mut || corosensei::on_stack(&mut segment, &mut *level));
        _ = SPARE.try_with(|spare| spare.set(Some(segment)));
    }
}

/// `corosensei` lacks Windows on ARM. `stacker` has it, but makes a new stack each time.
#[cfg(all(windows, target_arch = "aarch64"))]
mod segments {
    use super::{RESERVE, SEGMENT, stack_address, with_limit};

    pub(super) fn run(level: &mut dyn FnMut()) {
        stacker::grow(SEGMENT, || with_limit(stack_address() - SEGMENT + RESERVE, level));
    }
}

fn with_limit(limit: usize, level: &mut dyn FnMut()) {
    struct Restore(usize);
    impl Drop for Restore {
        fn drop(&mut self) {
            LIMIT.set(self.0);
        }
    }
    let _restore = Restore(LIMIT.replace(limit));
    level();
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Calls `bottom` below `depth` levels of a kilobyte each.
    fn descend<R>(depth: usize, bottom: &dyn Fn() -> R) -> R {
        let padding = std::hint::black_box([0u8; 1024]);
        let result = if depth == 0 { bottom() } else { with_stack(|| descend(depth - 1, bottom)) };
        std::hint::black_box(&padding);
        result
    }

    #[test]
    fn the_outermost_level_is_noticed_wherever_the_stack_lies() {
        assert!(![0x2_1000, 0x21_f000, stack_address()].into_iter().any(level_may_start_at));
    }

    #[test]
    fn a_small_stack_takes_any_depth_and_survives_a_panic() {
        let run = || {
            assert!(std::panic::catch_unwind(|| descend(10_000, &|| std::panic::resume_unwind(Box::new(())))).is_err());
            assert_eq!(LIMIT.get(), NO_RECURSION);
            assert_eq!(descend(10_000, &|| 7), 7);
        };
        std::thread::Builder::new().stack_size(48 << 10).spawn(run).unwrap().join().unwrap();
    }

    #[cfg(not(all(windows, target_arch = "aarch64")))]
    #[test]
    fn siblings_at_the_end_of_a_stack_share_one_segment() {
        use super::segments::SPARE;

        let spare = || {
            let segment = SPARE.take();
            let address = segment.as_ref().map(corosensei::stack::Stack::base);
            SPARE.set(segment);
            address
        };
        descend(100, &|| ());
        let first = spare().expect("the segment is kept");
        assert_eq!(descend(100, &spare), None, "the kept segment is the one in use");
        assert_eq!(spare(), Some(first));
    }
}
