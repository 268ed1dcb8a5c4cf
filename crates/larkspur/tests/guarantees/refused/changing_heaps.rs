use larkspur::{List, Thread};

fn into_an_inner_thread() {
    Thread::new().scope(|a| Thread::new().scope(|b| List::new(b, &[a.alloc("text").unwrap()]).is_ok()));
}

fn into_an_outer_thread() {
    Thread::new().scope(|a| Thread::new().scope(|b| List::new(a, &[b.alloc("text").unwrap()]).is_ok()));
}

fn frozen_by_another_thread() {
    _ = Thread::new().scope(|a| Thread::new().freeze(|_| a.alloc("text")));
}

fn as_host_state() {
    Thread::new().scope(|cx| _ = Thread::new().set_state(cx.alloc("text").unwrap()));
}

fn main() {}
