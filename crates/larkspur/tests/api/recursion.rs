//! A dialect without recursion refuses a call of a function that is running, and no other call.

use std::sync::Barrier;

use larkspur::{Dialect, Globals, Module, Program, Result, Thread, Value, native};

use crate::globals;

fn run_with(script: &str, globals: &Globals) -> Result<Module> {
    Thread::new().run(&Program::compile_in(Dialect::BAZEL, "test.bzl", script, globals).unwrap())
}

/// The message of the script's error, or nothing. Its `attempt(f)` calls `f`, and says whether that succeeded.
fn failure(script: &str) -> String {
    let globals = globals([native!(fn attempt(cx, f: Value) { Ok(cx.call(f, &[]).is_ok()) })]);
    run_with(script, &globals).err().map_or(String::new(), |error| error.message().to_owned())
}

const REFUSED: &str = "function f called recursively";

#[test]
fn every_way_of_calling_is_refused() {
    for call in [
        "f(n - 1, 0)",
        "f(n - 1)",
        "f(n = n - 1)",
        "f(*[n - 1])",
        "f(**{'n': n - 1})",
        "[f][0](n - 1)",
        "struct(g = f).g(n - 1)",
        "other(n - 1)",
        "(lambda: f(n - 1))()",
        "sorted([n - 1], key = f)",
        "max([n - 1], key = other)",
    ] {
        let functions = format!("def other(n): return f(n)\ndef f(n, unused = 0): return n and {call}");
        assert_eq!(failure(&format!("{functions}\nf(0)\nf(0)")), "", "{call}");
        assert_eq!(failure(&format!("{functions}\nf(1)")), REFUSED, "{call}");
    }
}

#[test]
fn closures_of_one_def_are_one_function() {
    let make = "def make(inner):\n  def f(): return inner and inner()\n  return f";
    assert_eq!(failure(&format!("{make}\nmake(None)()\nmake(list)()")), "");
    assert_eq!(failure(&format!("{make}\nmake(make(None))()")), REFUSED);
}

#[test]
fn a_call_that_failed_is_over_and_its_caller_is_not() {
    let functions = "def f(then): return then()\ndef g(): return f(fail)\ndef wrong(): return f(1, 2)";
    assert_eq!(failure(&format!("{functions}\nattempt(g)\nattempt(wrong)\nf(list)")), "");
    let again = "def again(): return [attempt(g), attempt(wrong), f(list)]";
    assert_eq!(failure(&format!("{functions}\n{again}\nf(again)")), REFUSED);

    let module = run_with(functions, &Globals::standard()).unwrap();
    let (g, mut thread) = (module.require("g").unwrap(), Thread::new());
    for _ in 0..2 {
        assert!(thread.call::<()>(&g, ()).unwrap_err().message().starts_with("fail"));
    }
}

/// A long chain makes the stack move, and has functions that share an entry of the table that finds recursion.
#[test]
fn any_function_of_a_long_chain_is_found_and_none_by_mistake() {
    const LEN: usize = 300;
    let mut script: String = (0..LEN).map(|n| format!("def f{n}(last): return f{}(last)\n", n + 1)).collect();
    script += &format!("def f{LEN}(last): return last(None) if last else 0\n");
    let module = run_with(&script, &Globals::standard()).unwrap();
    let function = |n: usize| module.require(&format!("f{n}")).unwrap();
    let mut thread = Thread::new();
    for n in 0..=LEN {
        let error = thread.call::<i32>(&function(0), (function(n),)).unwrap_err();
        assert_eq!(error.message(), format!("function f{n} called recursively"));
        assert_eq!(thread.call::<i32>(&function(n), ((),)).unwrap(), 0);
    }
}

#[test]
fn a_function_is_found_after_any_number_of_others_have_come_and_gone() {
    let others: String = (0..300).map(|n| format!("def g{n}(): pass\n")).collect();
    let calls: String = (0..300).map(|n| format!("  g{n}()\n")).collect();
    assert_eq!(failure(&format!("{others}def f(n):\n{calls}  return n and f(0)\nf(0)\nf(1)")), REFUSED);
}

#[test]
fn two_threads_may_be_in_one_function_at_once() {
    let barrier = Barrier::new(2);
    let globals = globals([native!(fn meet(cx) { Ok(barrier.wait().is_leader()) })]);
    let f = run_with("def f(again):\n  meet()\n  return again and f(False)", &globals).unwrap().require("f").unwrap();
    let call = |again: bool| Thread::new().call::<bool>(&f, (again,)).map_err(|error| error.message().to_owned());
    std::thread::scope(|scope| {
        let other = scope.spawn(|| call(true));
        assert_eq!([call(false), other.join().unwrap()], [Ok(false), Err(REFUSED.into())]);
    });
}
