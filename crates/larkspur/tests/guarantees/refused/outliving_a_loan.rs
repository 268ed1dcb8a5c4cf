// What is lent must outlast the run, and nothing shorter-lived may get into it.

use std::cell::Cell;

use larkspur::{Borrowing, Context, Program, Thread};

struct Slot<'h>(Cell<Option<&'h dyn Fn()>>);

impl Borrowing for Slot<'static> {
    type State<'h> = Slot<'h>;
}

fn drops_it_early(thread: &mut Thread, program: &Program) {
    let state = String::new();
    let mut lending = thread.lend().state(&state);
    drop(state);
    let _ = lending.execute(program);
}

fn keeps_it(thread: &mut Thread) -> &'static String {
    thread.lend().state(&String::new()).scope(|cx| cx.state::<String>().unwrap())
}

fn leaves_a_context_for_a_callback(cx: Context<'_>) {
    let allocate = || drop(cx.alloc("made under a callback"));
    let _ = cx.with_state::<Slot, _>(|slot| Ok(slot.0.set(Some(&allocate))));
}

fn takes_a_borrow_out(cx: Context<'_>) {
    let _ = cx.with_state::<Slot, _>(|slot| Ok(slot.0.get()));
}

fn main() {}
