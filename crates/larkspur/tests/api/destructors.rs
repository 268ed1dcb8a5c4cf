//! What the destructor of a host's value may do, and that long chains of them need little native stack.

use std::cell::RefCell;

use larkspur::{Frozen, Globals, Handle, HostType, Module, Thread, native};

use crate::{compile, counting, globals, module, run};

/// Runs a function when it is dropped.
struct OnDrop(fn());

impl HostType for OnDrop {
    fn type_name(&self) -> &str {
        "on_drop"
    }
}

impl Drop for OnDrop {
    fn drop(&mut self) {
        self.0();
    }
}

thread_local! {
    static HANDLES: RefCell<Vec<Handle>> = const { RefCell::new(Vec::new()) };
    /// What destructors have got to the end of. A panic in one would not fail a test by itself.
    static FINISHED: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

/// Has `destructor` run in each of the ways that a value can die, and calls `check` after each.
fn in_every_death(thread: &mut Thread, destructor: fn(), mut check: impl FnMut(&mut Thread)) {
    let globals = globals([
        native!(fn doomed(cx) { Ok(OnDrop(destructor)) }),
        native!(fn frozen(cx) { Thread::new().freeze(|cx| cx.alloc(OnDrop(destructor))) }),
    ]);
    for value in ["doomed()", "frozen()"] {
        for script in [format!("x = {value}"), format!("def f(): {value}\nf()\n[str(n) for n in range(10, 30)]")] {
            for (stress, freezes) in [(false, false), (false, true), (true, false), (true, true)] {
                let program = compile(&script, &globals);
                thread.set_collector_stress(stress);
                if freezes { thread.run(&program).map(drop) } else { thread.execute(&program) }.unwrap();
                thread.collect_garbage().unwrap();
                check(thread);
            }
        }
    }
}

#[test]
fn a_destructor_may_clone_and_drop_handles() {
    let hold = |thread: &mut Thread| {
        HANDLES.set(thread.scope(|cx| ["kept", "dropped"].map(|it| Handle::new(cx, cx.alloc([it]).unwrap())).into()));
    };
    let destructor = || {
        HANDLES.with_borrow_mut(|handles| *handles = vec![handles[0].clone()]);
        FINISHED.with_borrow_mut(|finished| finished.push("cloned".into()));
    };
    let mut thread = Thread::new();
    hold(&mut thread);
    in_every_death(&mut thread, destructor, |thread| {
        let [clone] = HANDLES.take().try_into().unwrap();
        assert_eq!(thread.scope(|cx| cx.repr(clone.get(cx).unwrap()).unwrap().to_string()), r#"["kept"]"#);
        assert_eq!(FINISHED.take(), ["cloned"]);
        hold(thread);
    });
}

#[test]
fn a_destructor_may_run_another_thread() {
    let destructor = || {
        let text = module("text = '-'.join([str(n) for n in range(3)])").get_as("text").unwrap();
        FINISHED.with_borrow_mut(|finished| finished.push(text));
    };
    in_every_death(&mut Thread::new(), destructor, |_| assert_eq!(FINISHED.take(), ["0-1-2"]));
}

/// Holds something that keeps a frozen heap alive.
struct Holder<T>(T);

impl<T: Send + Sync + 'static> HostType for Holder<T> {
    fn type_name(&self) -> &str {
        "holder"
    }
}

#[test]
fn a_long_chain_of_heaps_that_only_the_host_links_is_freed_on_a_small_stack() {
    fn through_a_closure(last: Frozen) -> Globals {
        Globals::standard().builder().function(native!(fn last(cx) { Ok(last.clone()) })).build().unwrap()
    }
    fn as_module(last: Frozen) -> Module {
        run("def f(): return last()", &through_a_closure(last)).unwrap()
    }
    type Link = fn(Frozen) -> Frozen;
    let links: [(usize, Link); 3] = [
        (20_000, |last| Thread::new().freeze(|cx| cx.alloc(Holder(last))).unwrap()),
        (500, |last| as_module(last).require("f").unwrap()),
        (500, |last| Thread::new().freeze(|cx| cx.alloc(Holder(as_module(last)))).unwrap()),
    ];
    for (len, link) in links {
        let (globals, alive) = counting();
        let first = run("x = counted()", &globals).unwrap().require("x").unwrap();
        let chain = (0..len).fold(first, |last, _| link(last));
        assert_eq!(alive(), 1);
        std::thread::Builder::new().stack_size(64 << 10).spawn(move || drop(chain)).unwrap().join().unwrap();
        assert_eq!(alive(), 0);
    }
}
