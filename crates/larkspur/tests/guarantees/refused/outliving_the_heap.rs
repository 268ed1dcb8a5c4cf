use larkspur::{Frozen, Thread};

fn a_value_leaves_its_scope() {
    Thread::new().scope(|cx| cx.alloc("text").unwrap());
}

fn a_value_is_stored_outside_its_scope() {
    let mut kept = None;
    Thread::new().scope(|cx| kept = Some(cx.alloc("text").unwrap()));
}

fn borrowed_text_leaves_its_scope() {
    Thread::new().scope(|cx| cx.alloc("text").unwrap().unpack::<&str>(cx).unwrap());
}

fn what_a_frozen_value_lends_is_kept(frozen: Frozen) {
    frozen.peek(|value| value);
}

fn the_heap_is_collected_while_a_scope_is_open(mut thread: Thread) {
    _ = thread.scope(|_| thread.collect_garbage());
}

fn main() {}
