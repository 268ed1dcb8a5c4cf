// A fold collects between steps, so a step may not make or keep a value through the outer context.

use std::cell::Cell;

use larkspur::{Context, Value};

fn keeps_a_string<'a>(outer: Context<'a>, items: Value<'a>, kept: &Cell<Option<Value<'a>>>) {
    let _ = outer.fold(items, [], move |_, state, _| {
        kept.set(Some(outer.alloc("made outside the step")?));
        Ok(state)
    });
}

fn keeps_an_item<'a>(cx: Context<'a>, items: Value<'a>) {
    let mut kept = None;
    let _ = cx.fold(items, [], move |_, state, item| {
        kept = Some(item);
        Ok(state)
    });
}

fn main() {}
