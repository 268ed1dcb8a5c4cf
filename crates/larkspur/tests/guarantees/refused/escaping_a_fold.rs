use std::cell::Cell;

use larkspur::{Thread, Value};

// A fold frees what its steps make, so a step can keep nothing but the state.
fn a_step_keeps_a_value() {
    Thread::new().scope(|outer| {
        let kept = Cell::new(Value::NONE);
        outer.fold(kept.get(), [Value::NONE], |_, state, _| Ok((kept.set(state[0]), state).1)).is_ok()
    });
}

fn main() {}
