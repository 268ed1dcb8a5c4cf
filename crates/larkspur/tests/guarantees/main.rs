//! What the Rust compiler refuses, so that safe code cannot reach a dangling value or a data race.
//!
//! Each file in `refused/` must fail with exactly the errors beside it. `TRYBUILD=overwrite cargo test` rewrites those.

use std::cell::Cell;

use larkspur::{Budget, Context, Error, Frozen, Globals, Handle, List, Module, Program, Thread, Value};
use static_assertions::{assert_impl_all, assert_not_impl_any};

// Only what is frozen can go to another OS thread.
assert_impl_all!((Frozen, Module, Program, Globals, Error, Budget): Clone, Send, Sync);
assert_not_impl_any!(Value<'static>: Send, Sync);
assert_not_impl_any!(List<'static>: Send, Sync);
assert_not_impl_any!(Context<'static>: Send, Sync);
assert_not_impl_any!(Handle: Send, Sync);
assert_not_impl_any!(Thread: Send, Sync);

#[test]
fn each_mistake_is_refused_for_its_own_reason() {
    trybuild::TestCases::new().compile_fail("tests/guarantees/refused/*.rs");
}

#[test]
fn what_each_mistake_was_after_can_be_done_safely() -> larkspur::Result<()> {
    let (mut thread, kept) = (Thread::new(), Cell::new(None));
    let text: String = thread.scope(|cx| {
        let value = cx.alloc("text")?;
        kept.set(Some(Handle::new(cx, value)));
        value.unpack(cx)
    })?;
    thread.collect_garbage()?;
    let frozen = thread.freeze(|cx| kept.take().unwrap().get(cx))?;
    let length = Thread::new().scope(|cx| cx.len(frozen.get(cx)))?;
    assert_eq!((text.len(), frozen.peek(|value| value.is_none())), (length, false));
    Ok(())
}
