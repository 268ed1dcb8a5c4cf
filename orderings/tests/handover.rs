//! Runs the VM's own `base/handover.rs` under loom, which tries every schedule and each stale value that a load may
//! return. The file is compiled twice: as it is, and with its orderings taken away, which the checks must notice.
#![expect(clippy::duplicate_mod, reason = "each copy gets other atomics")]

use std::ptr;
use std::sync::Arc;

use loom::sync::atomic::Ordering::{Acquire, Relaxed};
use loom::sync::atomic::{AtomicPtr, AtomicUsize, fence};

/// The language defines a compiler fence as an ordinary one that only the thread's own signal handlers can rely on.
/// So here a handler is a second thread, and the fence is an ordinary one.
#[path = "../../crates/larkspur/src/base"]
mod real {
    pub mod handover;

    mod atomic {
        pub use loom::sync::atomic::{AtomicPtr, AtomicU64, Ordering, fence as compiler_fence};
    }
}

#[path = "../../crates/larkspur/src/base"]
#[expect(dead_code, reason = "the cache has no ordering to take away")]
mod unordered {
    pub mod handover;

    mod atomic {
        pub use loom::sync::atomic::{AtomicPtr, AtomicU64};

        pub fn compiler_fence(_: loom::sync::atomic::Ordering) {}

        #[expect(non_snake_case, reason = "it stands in for the enum")]
        pub mod Ordering {
            pub use loom::sync::atomic::Ordering::{Relaxed, Relaxed as Acquire, Relaxed as Release};
        }
    }
}

/// Checks every way in which `write` and `read` can run at once on what `make` gives.
fn race<S: Send + Sync + 'static>(make: fn() -> S, write: fn(&S), read: fn(&S)) {
    loom::model(move || {
        let state = Arc::new(make());
        let reader = loom::thread::spawn({
            let state = state.clone();
            move || read(&state)
        });
        write(&state);
        reader.join().unwrap();
    });
}

/// A shadow stack whose frames are two words each. `top` holds a depth in place of an address.
#[derive(Default)]
struct Stack {
    top: AtomicPtr<()>,
    frames: [[AtomicUsize; 2]; 2],
}

impl Stack {
    fn fill(&self, frame: usize, word: usize) {
        self.frames[frame].iter().for_each(|it| it.store(word, Relaxed));
    }

    /// What a sampler does. The thread cannot run meanwhile, so a reading counts only if `top` has not moved.
    fn sample(&self) {
        let top = self.top.load(Relaxed);
        fence(Acquire);
        let words = Vec::from_iter(self.frames[..top.addr()].iter().flatten().map(|word| word.load(Relaxed)));
        fence(Acquire);
        assert!(self.top.load(Relaxed) != top || words == [1, 1, 2, 2][..words.len()], "a torn stack");
    }
}

macro_rules! checks {
    ($module:ident, $copy:ident $(, #[$outcome:meta])?) => {
        mod $module {
            use super::$copy::handover::{SharedPtr, publish};
            use super::*;

            #[test]
            $(#[$outcome])?
            fn a_sample_never_has_a_frame_that_is_half_pushed() {
                let push_two = |stack: &Stack| {
                    for depth in [1, 2] {
                        stack.fill(depth - 1, depth);
                        publish(&stack.top, ptr::without_provenance_mut(depth));
                    }
                };
                race(Stack::default, push_two, Stack::sample);
            }

            #[test]
            $(#[$outcome])?
            fn a_sample_never_has_a_popped_frame_that_is_being_reused() {
                let full = || Stack {
                    top: AtomicPtr::new(ptr::without_provenance_mut(2)),
                    frames: [[1; 2], [2; 2]].map(|frame| frame.map(AtomicUsize::new)),
                };
                let pop_two = |stack: &Stack| {
                    for depth in [1, 0] {
                        publish(&stack.top, ptr::without_provenance_mut(depth));
                        stack.fill(depth, 9);
                    }
                };
                race(full, pop_two, Stack::sample);
            }

            #[test]
            $(#[$outcome])?
            fn a_call_never_enters_specialised_code_that_is_half_written() {
                race(
                    || (SharedPtr::<()>::new(ptr::null()), AtomicUsize::new(0)),
                    |(entry, code)| {
                        code.store(1, Relaxed);
                        entry.set(ptr::dangling());
                    },
                    |(entry, code)| assert!(entry.get().is_null() || code.load(Relaxed) == 1, "a torn function"),
                );
            }
        }
    };
}

checks!(as_written, real);
checks!(without_orderings, unordered, #[should_panic = "a torn"]);

#[test]
fn an_inline_cache_never_gives_the_position_for_another_shape() {
    fn look_up<const SHAPE: u64, const POSITION: u16>(cache: &real::handover::PositionCache) {
        for _ in 0..2 {
            match cache.get(SHAPE) {
                Some(position) => assert_eq!(position, POSITION.into()),
                None => cache.set(SHAPE, POSITION),
            }
        }
    }
    race(real::handover::PositionCache::new, look_up::<1, 7>, look_up::<{ 1 << 40 }, { u16::MAX }>);
}
