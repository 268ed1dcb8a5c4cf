//! Programs, calls in both directions, errors and panics.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

use larkspur::{
    Dialect, Dict, Error, ErrorKind, Frozen, Globals, Ignored, List, Program, Session, Thread, Value, functions, native,
};

use crate::{compile, globals, module, result, run, show};

#[test]
fn a_program_lists_its_loads_and_runs_afresh_on_any_thread() {
    let loading = compile("load('a', 'x')\nload(':b', 'y')", &Globals::standard());
    assert!(loading.loads().eq(["a", ":b"]));
    assert_eq!(loading.load_location(":b").unwrap().line, 2);

    let program = compile("result = []\nresult.append(len(result))", &Globals::standard());
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| (0..3).for_each(|_| assert_eq!(result(&Thread::new().run(&program).unwrap()), "[0]")));
        }
    });
}

#[test]
fn globals_are_read_with_their_types() {
    let module = module("ports = {'a': [1, 70000]}\npair = ('x', None)");
    assert_eq!(module.get_as::<(String, Option<bool>)>("pair").unwrap(), ("x".into(), None));
    assert_eq!(module.get_as::<BTreeMap<String, Vec<u32>>>("ports").unwrap()["a"], [1, 70000]);
    let error = module.get_as::<BTreeMap<String, Vec<u16>>>("ports").unwrap_err();
    assert_eq!(error.message(), r#"ports: value of "a": element 1: got 70000, want an int from 0 to 65535"#);
    assert_eq!(module.require("port").unwrap_err().help(), Some("did you mean `ports`?"));
}

#[test]
fn threads_share_a_frozen_function_and_keep_nothing_between_calls() {
    let module =
        module("NAMES = ['a', 'b']\ndef f(n): return [struct(x = it * n).x for it in NAMES]\ndef g(): NAMES.pop()");
    let f = module.require("f").unwrap();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                let mut thread = Thread::new();
                for n in 0..200 {
                    assert_eq!(thread.call::<Vec<String>>(&f, (n,)).unwrap(), ["a".repeat(n), "b".repeat(n)]);
                    assert_eq!(thread.heap_size(), 0);
                }
            });
        }
    });
    let error = Thread::new().call::<Ignored>(&module.require("g").unwrap(), ()).unwrap_err();
    assert_eq!(error.message(), "list.pop: cannot remove from a frozen list");
}

#[test]
fn parameters_bind_and_fail_as_a_starlark_function_s_do() {
    let globals = globals(functions! {
        fn f(cx, a: i32, /, b: &str = "b", *args, c: bool, d: Option<f64> = None, **kwargs) {
            Ok((a, b, args.to_vec(), c, d, kwargs.to_dict(cx)?))
        }
        fn g(cx, first: i32, *, r#type: i32 = 0) { Ok(first + r#type) }
    });
    for (call, expected) in [
        ("f(1, c = True)", r#"(1, "b", [], True, None, {})"#),
        ("f(1, 'x', 2, 3, c = False, d = 1, a = 4)", r#"(1, "x", [2, 3], False, 1.0, {"a": 4})"#),
        ("f(*[1], **{'b': 'y', 'c': True})", r#"(1, "y", [], True, None, {})"#),
        ("g(1, type = 2)", "3"),
        ("f(1, 2, c = True)", "f: parameter b: got int, want string"),
        ("g(1 << 40)", "g: parameter first: got 1099511627776, want an int from -2147483648 to 2147483647"),
    ] {
        assert_eq!(show("", call, &globals), expected);
    }
    for call in ["g()", "g(1, 2)", "g(1, first = 2)", "g(1, typo = 2)"] {
        let starlark = show("def g(first, *, type = 0): pass", call, &Globals::standard());
        assert!(starlark.starts_with("g: "), "{starlark}");
        assert_eq!(show("", call, &globals), starlark);
    }
}

#[test]
fn each_thread_has_its_own_state() {
    let globals = globals([native!(fn bump(cx) { cx.state::<Cell<i32>>().map(|it| it.update(|n| n + 1)) })]);
    let (program, mut thread) = (compile("bump(); bump()", &globals), Thread::new());
    thread.set_state(Cell::new(10)).set_state("other").execute(&program).unwrap();
    assert_eq!(thread.state_mut::<Cell<i32>>().unwrap().get(), 12);
    assert!(Thread::new().execute(&program).unwrap_err().message().contains("the thread has no"));
    assert!(thread.take_state::<Cell<i32>>().is_some() && thread.execute(&program).is_err());
}

#[test]
fn values_survive_callbacks_that_collect() {
    let globals = globals([native!(fn gather(cx, f: Value, items: List) {
        let (before, items) = (cx.alloc("made before")?, items.items());
        let results: Result<Vec<_>, _> = items.iter().map(|&item| cx.call(f, &[item])).collect();
        Ok((before, results?))
    })]);
    let setup = "def f(x):\n  for _ in range(50): junk = 'j' * 9000\n  return [x * 2]\nitems = ['a' * 2, 'b' * 2]";
    assert_eq!(show(setup, "gather(f, items)", &globals), r#"("made before", [["aaaa"], ["bbbb"]])"#);
    let change = show(setup, "gather(items.append, items)", &globals);
    assert_eq!(change, "list.append: cannot append to a list during iteration");
}

#[test]
fn a_fold_keeps_its_state_and_frees_the_rest() {
    let (counting, alive) = crate::counting();
    let last = native!(fn last(cx, f: Value, items: Value) {
        let [_, last] = cx.fold(items, [f, Value::NONE], |cx, [f, _], item| Ok([f, cx.call(f, &[item])?]))?;
        Ok((last, alive() < 2500))
    });
    let globals = counting.builder().function(last).build().unwrap();
    let call = "last(lambda n: [counted(), str(n), 'x' * 5000], range(5000))";
    assert_eq!(show(&format!("x, few = {call}"), "x[:2], few", &globals), r#"([<counted>, "4999"], True)"#);
}

#[test]
fn an_error_has_its_kind_place_backtrace_and_cause() {
    let globals = globals([native!(fn open(cx) -> larkspur::Result<()> { Err(Error::host(std::fmt::Error)) })]);
    let error = run("def f(_):\n  open()\nsorted([1], key = f)", &globals).unwrap_err();
    assert_eq!((error.kind(), error.location().unwrap().to_string()), (ErrorKind::Host, "test.star:2:3".into()));
    assert!(error.backtrace().iter().map(|site| site.function.name()).eq(["open", "f", "sorted", "<toplevel>"]));
    assert!(error.downcast_ref::<std::fmt::Error>().is_some() && std::error::Error::source(&error).is_none());
    assert!(error.report(false).contains("  open()"));

    assert_eq!(run("fail('no')", &globals).unwrap_err().kind(), ErrorKind::Fail);
    assert_eq!(run("1 // 0", &globals).unwrap_err().kind(), ErrorKind::Runtime);
    assert_eq!(Program::compile("a", "x = ", &globals).unwrap_err().kind(), ErrorKind::Syntax);
}

#[test]
fn an_error_or_a_panic_leaves_the_thread_and_its_values_usable() {
    let globals = globals([native!(fn boom(cx) -> larkspur::Result<()> { panic!("on purpose") })]);
    let mut session = Session::new(Thread::new(), globals, Dialect::DEFAULT).unwrap();
    let mut evaluate = |text: &str| session.evaluate("input", text, |cx, value| Ok(cx.repr(value)?.to_string()));
    evaluate("items = [1]\ndef each(f):\n  for _ in items: sorted(items, key = lambda _: f())").unwrap();
    let error = evaluate("each(boom)").unwrap_err();
    assert_eq!((error.kind(), error.message()), (ErrorKind::Panic, "a native function panicked: on purpose"));
    assert_eq!(error.backtrace().len(), 5);
    assert_eq!(evaluate("each(fail)").unwrap_err().kind(), ErrorKind::Fail);
    assert_eq!(evaluate("items.append(2); items").unwrap(), "[1, 2]");
}

#[test]
fn a_panic_in_a_scope_reaches_the_host_and_leaves_the_thread_usable() {
    let mut thread = Thread::new();
    let panicking = || thread.scope(|cx| assert!(cx.alloc(vec!["text"; 10]).is_err(), "on purpose"));
    assert!(catch_unwind(AssertUnwindSafe(panicking)).is_err());
    assert_eq!(thread.heap_size(), 0);
    assert_eq!(result(&thread.run(&compile("result = 1", &Globals::standard())).unwrap()), "1");
}

#[test]
fn recursion_through_new_threads_is_an_error() {
    let spawn = native!(fn spawn(cx, f: Frozen) { Thread::new().call::<()>(&f, (&f,)) });
    let f = run("def f(f): spawn(f)", &globals([spawn])).unwrap().require("f").unwrap();
    assert_eq!(Thread::new().call::<()>(&f, (&f,)).unwrap_err().kind(), ErrorKind::DepthLimit);
}

#[test]
fn an_absurd_capacity_is_an_error() {
    Thread::new().scope(|cx| {
        let dict = Dict::collect(cx, [(1, 1), (2, 2)]).unwrap();
        assert!(dict.copy(cx, usize::MAX).is_err());
        assert!(Dict::with_capacity(cx, usize::MAX).is_err() && List::with_capacity(cx, usize::MAX).is_err());
    });
}

#[test]
fn print_goes_to_the_handler_which_may_refuse() {
    let (lines, mut thread) = (Rc::new(RefCell::new(Vec::new())), Thread::new());
    let seen = lines.clone();
    thread.set_print_handler(move |cx, line| {
        seen.borrow_mut().push(format!("{}: {}", cx.location().unwrap().line, line.escape_ascii()));
        if line.is_empty() { Err(Error::new("nothing to say")) } else { Ok(()) }
    });
    let error = thread.execute(&compile("print('a', 1)\nprint()", &Globals::standard())).unwrap_err();
    assert_eq!(error.message(), "print: nothing to say");
    assert_eq!(*lines.borrow(), ["1: a 1", "2: "]);
}

#[test]
fn each_file_has_its_own_dialect_and_names() {
    let globals =
        Globals::standard().builder().value("N", 2).value("len", "shadowed").without("print").build().unwrap();
    assert_eq!(show("", "(N, len)", &globals), r#"(2, "shadowed")"#);
    assert!(Program::compile("a", "print()", &globals).is_err());
    assert!(Program::compile("a", "N", &Globals::standard()).is_err());
    assert!(Program::compile_in(Dialect::STRICT, "a", "def f(): pass", &globals).is_ok());
    assert!(Program::compile_in(Dialect::BUILD, "a", "def f(): pass", &globals).is_err());
}
