//! Limits count all of a script's work, and none of its garbage.

use std::cell::Cell;
use std::sync::Arc;

use larkspur::hooks::{FunctionInfo, Observer, add_observer};
use larkspur::{
    Cancellation, Context, ErrorKind, Host, HostType, Limits, List, Program, Result, Thread, Value, native,
};

use crate::host;

fn run(text: &str, limits: Limits) -> Result<u64> {
    let mut thread = Thread::new();
    thread.set_limits(limits).execute(&Program::compile("limits.star", text, &host::globals())?)?;
    Ok(thread.steps())
}

#[test]
fn a_loop_that_makes_only_garbage_runs_in_little_memory() {
    let bodies = [
        "a, b = pair",
        "a, b, c = triple",
        "for a, b in pairs: pass",
        "if 'z' in elems: pass",
        "if 1 in fresh: pass",
        "if fresh == other: pass",
        "if fresh < other: pass",
        "for a in fresh: pass",
        "{fresh: 1}",
        "elems[0:]",
        "pair.items",
        "takes(1, 2, 3, a = 4)",
        "max(pair, key = takes)",
        "sorted(pair, key = lambda n: [n] * 40)",
    ];
    for body in bodies {
        let text = format!(
            "def takes(*args, **kwargs): return 0
def f(pair, triple, pairs, elems, fresh, other):
    for _ in range(60000):
        {body}
answer = lambda name, *_: False if name == 'contains' else ()
f({{1: 1, 2: 2}}, range(3), [range(2)], 'abcdef'.elems(), proxy(answer), proxy(answer))"
        );
        let limits = Limits { max_memory: Some(64 << 10), ..Limits::default() };
        run(&text, limits).unwrap_or_else(|error| panic!("{body}: {error}"));
    }
}

#[test]
fn work_on_a_long_string_counts_as_many_steps() {
    let setup = "s, t, spaces, fields = 'a' * 100000, 'a' * 100000, ' ' * 100000 + '1', '{0}' * 30000
d, e, keyed, x = {s: 1}, {t: 1}, '%()s' * 30000, s
a, b, long = struct(**d), struct(**e), s * 20\n";
    let before = run(setup, Limits::default()).unwrap();
    let uses = [
        "x += 'b'",
        "d[t]",
        "spaces in {}",
        "d == e",
        "a == b",
        "a + b",
        "hasattr(json, s)",
        "getattr(a, t)",
        "json.indent('1', prefix = s)",
        "s == t",
        "s < t",
        "'b' in s",
        "s.removeprefix(t)",
        "s.removesuffix(t)",
        "json.decode(spaces)",
        "fields.format('')",
        "''.join([long, 'b'])",
        "keyed % {'': ''}",
        "fails(lambda: int(s + '!'), '')",
    ];
    let steps = |operation: &str| run(&format!("{setup}{operation}"), Limits::default()).unwrap() - before;
    let uncounted: Vec<_> = uses.into_iter().filter(|operation| steps(operation) < 1000).collect();
    assert!(uncounted.is_empty(), "{uncounted:?}");
}

#[test]
fn a_small_set_is_combined_with_a_large_one_in_few_steps() {
    let setup = "large, small = set(range(5000)), set([4000, -1, 7.0, 30])\n";
    let before = run(setup, Limits::default()).unwrap();
    let uses = [
        "eq(large & small, set([7, 30, 4000]))",
        "eq(small & large, set([4000, 7.0, 30]))",
        "eq(large.intersection([9, 2, 9]), set([2, 9]))",
        "small -= large\neq(small, set([-1]))",
        "small.difference_update(large)\neq(small, set([-1]))",
        "no(small.isdisjoint(large) or large.isdisjoint(small))",
        "yes(set([-1]).isdisjoint(large) and large.isdisjoint([-1]))",
    ];
    for operation in uses {
        let steps = run(&format!("{setup}{operation}"), Limits::default()).unwrap() - before;
        assert!(steps < 100, "{operation}: {steps} steps");
    }
}

#[test]
fn a_loop_that_is_cancelled_as_it_starts_leaves_its_list_unlocked() {
    struct Cancelling(Cancellation);
    impl HostType for Cancelling {
        fn type_name(&self) -> &str {
            "cancelling"
        }

        fn elements<'a>(&self, _: Context<'a>, this: Host<'a>) -> Result<Option<Value<'a>>> {
            self.0.cancel();
            Ok(Some(this.slot(0)))
        }
    }
    let (function, token) = (crate::function("def f(items):\n    for _ in items: pass"), Cancellation::default());
    let mut thread = Thread::new();
    thread.set_limits(Limits { cancellation: Some(token.clone()), ..Limits::default() });
    thread.scope(|cx| {
        let list = List::new(cx, &[Value::NONE]).unwrap();
        let items = Host::new(cx, Cancelling(token), &[list.into()]).unwrap();
        assert_eq!(cx.call(function.get(cx), &[items.into()]).unwrap_err().kind(), ErrorKind::Cancelled);
        list.clear(cx).unwrap();
    });
}

#[test]
fn endless_work_reaches_the_step_limit() {
    let doubling = "a, b = (), ()\nfor _ in range(100): a, b = (a, a, 1), (b, b, 1)\n";
    let endless = ["while True: pass", "max(range(1 << 60))", "all(range(1, 1 << 60))", "set(range(1 << 60))"];
    for text in endless.into_iter().chain(["a == b", "a < b", "{a: 1}", "repr(a)", "json.encode(a)"]) {
        let limits = Limits { max_steps: Some(20_000), ..Limits::default() };
        assert_eq!(run(&format!("{doubling}{text}"), limits).unwrap_err().kind(), ErrorKind::StepLimit, "{text}");
    }
}

#[test]
fn the_garbage_of_many_small_callbacks_does_not_count() {
    run("max(range(60000), key = lambda n: len([n] * 9))", Limits { max_memory: Some(1 << 20), ..Limits::default() })
        .unwrap();
}

#[test]
fn a_key_function_that_fills_a_large_dict_does_not_collect_on_every_call() {
    thread_local!(static COLLECTIONS: Cell<usize> = const { Cell::new(0) });
    struct Counter;
    impl Observer for Counter {
        fn activity_started(&self, activity: &Arc<FunctionInfo>) {
            COLLECTIONS.set(COLLECTIONS.get() + usize::from(activity.name() == "<gc>"));
        }
    }
    add_observer(&Counter);
    run("memo = {}\nsorted(range(20000), key = lambda n: len(memo.setdefault(n, [n] * 40)))", Limits::default())
        .unwrap();
    assert!((1..50).contains(&COLLECTIONS.get()), "{} collections", COLLECTIONS.get());
}

#[test]
fn garbage_is_freed_even_if_nearly_every_collection_falls_in_a_callback() {
    struct Token(Arc<()>);
    impl HostType for Token {
        fn type_name(&self) -> &str {
            "token"
        }
    }
    let first = Token(Arc::default());
    let token = native!(fn token(cx) {
        assert!(Arc::strong_count(&first.0) < 20, "the garbage of many rounds is still there");
        Ok(Token(first.0.clone()))
    });
    let globals = host::globals().builder().function(token).build().unwrap();
    let text = "def f(held): sorted(range(900), key = lambda n: 'x' * 8000)\nfor _ in range(60): f(token())";
    Thread::new().run(&Program::compile("rounds.star", text, &globals).unwrap()).unwrap();
}
