//! Values that cross from one heap to another, and when heaps are freed.
//!
//! `counted()` values show what is alive, so a heap that was freed too soon fails an assertion.

use std::cell::RefCell;
use std::cmp::Ordering;
use std::collections::HashMap;
use std::sync::Mutex;

use larkspur::{Context, Frozen, Handle, Host, HostType, Ignored, List, Result, Thread, Value, native};

use crate::{compile, counting, globals, result, run, show};

const CHURN: &str = "for _ in range(100): junk = 'j' * 100000";

#[test]
fn a_module_is_freed_with_its_last_user() {
    let (globals, alive) = counting();
    let base = run("x = [counted()]", &globals).unwrap();
    let (clone, value) = (base.clone(), base.require("x").unwrap());
    let mut thread = Thread::new();
    thread.set_loader(HashMap::from([("base".to_owned(), base)]));
    let user = thread.run(&compile("load('base', 'x')\nresult = x[0]", &globals)).unwrap();
    drop((thread, clone, value));
    assert_eq!((alive(), result(&user)), (1, "<counted>".into()));
    drop(user);
    assert_eq!(alive(), 0);
}

#[test]
fn a_function_keeps_its_program_and_globals() {
    let (counting, alive) = counting();
    let token = run("x = counted()", &counting).unwrap().require("x").unwrap();
    let globals = counting.builder().value("TOKEN", token).build().unwrap();
    let f = run("def f(): return 'a constant ' + type(TOKEN)", &globals).unwrap().require("f").unwrap();
    drop(globals);
    let mut thread = Thread::new();
    assert_eq!((thread.call::<String>(&f, ()).unwrap(), alive()), ("a constant counted".into(), 1));
    drop(f);
    assert_eq!(alive(), 0, "a thread keeps nothing of a call that has returned");
}

#[test]
fn an_error_keeps_no_value_alive() {
    let (globals, alive) = counting();
    let error = run("x = counted()\nfail()", &globals).unwrap_err();
    assert_eq!((alive(), error.location().unwrap().line), (0, 2));
}

#[test]
fn a_handle_opens_only_on_its_own_thread() {
    let (mut owner, mut other) = (Thread::new(), Thread::new());
    let handle = owner.scope(|cx| Handle::new(cx, cx.alloc(["text"]).unwrap()));
    let program = compile("open()", &globals([native!(fn open(cx) { cx.state::<Handle>()?.get(cx) })]));
    owner.set_state(handle.clone()).execute(&program).unwrap();
    drop(owner);
    let error = other.set_state(handle.clone()).execute(&program).unwrap_err();
    assert!(error.message().contains("belongs to another thread"), "{error}");
    assert!(Thread::new().scope(|cx| cx.alloc(&handle).is_err()));
}

#[test]
fn a_handle_follows_its_value_through_collections_and_freezing() {
    let (globals, alive) = counting();
    let mut thread = Thread::new();
    thread.set_collector_stress(true);
    let make = run("def make(): return [counted()]", &globals).unwrap().require("make").unwrap();
    let [kept, other] = [(); 2].map(|()| thread.call::<Handle>(&make, ()).unwrap());
    thread.execute(&compile(CHURN, &globals)).unwrap();
    let push = |thread: &mut Thread, handle: &Handle| {
        thread.scope(|cx| handle.get(cx)?.unpack::<List>(cx)?.push(cx, 1.into()))
    };
    push(&mut thread, &kept).unwrap();
    drop(thread.freeze(|cx| kept.get(cx)).unwrap());
    thread.collect_garbage().unwrap();
    assert_eq!(thread.scope(|cx| cx.repr(kept.get(cx).unwrap()).unwrap().to_string()), "[<counted>, 1]");
    assert!(push(&mut thread, &kept).is_err() && push(&mut thread, &other).is_ok());
    assert_eq!(alive(), 2);
    drop(kept);
    thread.collect_garbage().unwrap();
    assert_eq!(alive(), 1);
    drop(thread);
    assert_eq!(alive(), 0);
}

#[test]
fn a_handle_to_a_call_s_result_keeps_the_callee_s_module() {
    let (globals, alive) = counting();
    let f = run("x = counted()\ndef f(): return [x]", &globals).unwrap().require("f").unwrap();
    let mut thread = Thread::new();
    let handle: Handle = thread.call(&f, ()).unwrap();
    drop(f);
    thread.collect_garbage().unwrap();
    assert_eq!(alive(), 1);
    drop(handle);
    thread.collect_garbage().unwrap();
    assert_eq!(alive(), 0);
}

#[test]
fn a_frozen_value_outlives_the_closure_or_state_that_gave_it() {
    let (counting, alive) = counting();
    let gift = || run("x = [counted(), 'some ' + str(1)]", &counting).unwrap().get("x");
    let (captured, mut thread) = (Mutex::new(gift()), Thread::new());
    let globals = globals([
        native!(fn from_closure(cx) { Ok(captured.lock().unwrap().take()) }),
        native!(fn from_state(cx) { Ok(cx.state::<RefCell<Option<Frozen>>>()?.take()) }),
    ]);
    thread.set_state(RefCell::new(gift())).set_collector_stress(true);
    let script = format!("a, b = from_closure(), from_state()\n{CHURN}\nresult = [a, b[1]]");
    let module = thread.run(&compile(&script, &globals)).unwrap();
    assert_eq!((alive(), result(&module)), (2, r#"[[<counted>, "some 1"], "some 1"]"#.into()));
    drop(module);
    assert_eq!(alive(), 0);
}

#[test]
fn an_unfrozen_value_cannot_be_kept_as_frozen() {
    let globals = globals([native!(fn keep(cx, value: Frozen) { Ok(value) })]);
    assert_eq!(show("", "keep([])", &globals), "keep: parameter value: got a list that is not frozen");
}

#[test]
fn a_long_chain_of_modules_is_freed_without_recursion() {
    let (globals, alive) = counting();
    let mut link = run("x = counted()", &globals).unwrap().require("x").unwrap();
    let mut thread = Thread::new();
    for _ in 0..50_000 {
        link = thread.freeze(|cx| cx.alloc([&link])).unwrap();
    }
    assert_eq!(alive(), 1);
    drop(link);
    assert_eq!(alive(), 0);
}

#[test]
fn a_destructor_that_panics_does_not_stop_a_collection() {
    struct Bomb;
    impl HostType for Bomb {
        fn type_name(&self) -> &str {
            "bomb"
        }
    }
    impl Drop for Bomb {
        fn drop(&mut self) {
            std::panic::resume_unwind(Box::new("on purpose"));
        }
    }
    let globals = globals([
        native!(fn bomb(cx) { Ok(Bomb) }),
        native!(fn frozen_bomb(cx) { Thread::new().freeze(|cx| cx.alloc(Bomb)) }),
    ]);
    let script = format!("def f(n):\n  bomb(), frozen_bomb()\n  {CHURN}\n  return str(-n)");
    assert_eq!(show(&script, "sorted([1, 2], key = f)", &globals), "[1, 2]");
    Thread::new().call::<Ignored>(&globals.get("bomb").unwrap(), ()).unwrap();
}

#[test]
fn a_comparison_may_collect_in_the_middle_of_a_sort() {
    /// Ordered by what the function in its slot returns.
    struct Lazy;
    impl HostType for Lazy {
        fn type_name(&self) -> &str {
            "lazy"
        }

        fn compare<'a>(&self, cx: Context<'a>, this: Host<'a>, other: Host<'a>) -> Result<Option<Ordering>> {
            cx.compare(cx.call(this.slot(0), &[])?, cx.call(other.slot(0), &[])?).map(Some)
        }
    }
    let globals = globals([native!(fn lazy(cx, key: Value) { Host::new(cx, Lazy, &[key]) })]);
    let setup = "def key(n): return lazy(lambda: [len('x' * 100000), n])
def pairs(count): return [(key(n * 7 % count), [n * 7 % count]) for n in range(count)]
def numbers(pairs): return [pair[1][0] for pair in pairs]
meddled = [lazy(lambda: meddled.clear()) for _ in range(20)]";
    // Short and long lists are sorted in different ways.
    for count in [5, 24] {
        let sorts = format!(
            "[numbers(sorted(pairs({count}))), numbers(sorted(pairs({count}), reverse = True))[::-1],
              sorted(numbers(pairs({count})), key = key)]"
        );
        assert_eq!(show(setup, &sorts, &globals), format!("{:?}", [(); 3].map(|()| Vec::from_iter(0..count))));
    }
    assert_eq!(show(setup, "sorted(meddled)", &globals), "list.clear: cannot clear a list during iteration");
}
