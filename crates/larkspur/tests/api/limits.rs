//! Each limit: what trips it, what does not, and that the thread goes on afterwards.

use std::sync::mpsc;
use std::time::Instant;

use larkspur::{Cancellation, ErrorKind, Globals, Limits, Result, Thread, Value, native};

use crate::{compile, globals};

fn execute(script: &str, limits: Limits, globals: &Globals) -> Result<()> {
    let mut thread = Thread::new();
    let outcome = thread.set_limits(limits).execute(&compile(script, globals));
    thread.set_limits(Limits::default()).execute(&compile("[str(n) for n in range(9999)]", globals)).unwrap();
    outcome
}

fn kind(script: &str, limits: Limits) -> Option<ErrorKind> {
    execute(script, limits, &Globals::extended()).err().map(|error| error.kind())
}

fn memory(bytes: usize) -> Limits {
    Limits { max_memory: Some(bytes), ..Limits::default() }
}

#[test]
fn the_step_limit_is_exact_and_the_count_is_the_same_every_time() {
    let script = "def f(n): return sorted([str(i) for i in range(n)])\n{k: 1 for k in f(500)}";
    let [steps, stressed] = [false, true].map(|stress| {
        let mut thread = Thread::new();
        thread.set_collector_stress(stress).execute(&compile(script, &Globals::extended())).unwrap();
        thread.steps()
    });
    assert_eq!(steps, stressed);
    assert_eq!(kind(script, Limits { max_steps: Some(steps), ..Limits::default() }), None);
    assert_eq!(kind(script, Limits { max_steps: Some(steps - 1), ..Limits::default() }), Some(ErrorKind::StepLimit));
}

#[test]
fn min_and_max_count_a_step_for_each_element_of_any_iterable() {
    let steps = |script: String| {
        let mut thread = Thread::new();
        thread.execute(&compile(&script, &Globals::extended())).unwrap();
        thread.steps()
    };
    for iterable in ["list(range(500))", "range(500)", "set(range(500))", "{n: 0 for n in range(500)}"] {
        assert_eq!(
            steps(format!("x = {iterable}\nmin(x), max(x)")) - steps(format!("x = {iterable}")),
            1000,
            "{iterable}"
        );
    }
}

#[test]
fn the_depth_limit_counts_calls() {
    let limits = Limits { max_call_depth: 50, ..Limits::default() };
    let recurse = |n| kind(&format!("def f(n): return n and 1 + f(n - 1)\nf({n})"), limits.clone());
    assert_eq!((recurse(48), recurse(49)), (None, Some(ErrorKind::DepthLimit)));
    assert_eq!(kind("def f(_): sorted([1], key = f)\nf(0)", Limits::default()), Some(ErrorKind::DepthLimit));
}

#[test]
fn a_deadline_that_has_passed_stops_a_script() {
    let limits = Limits { deadline: Some(Instant::now()), ..Limits::default() };
    assert_eq!(kind("while True: pass", limits), Some(ErrorKind::Deadline));
}

#[test]
fn another_thread_can_cancel_a_running_script() {
    let (cancellation, (started, has_started)) = (Cancellation::new(), mpsc::channel());
    let limits = Limits { cancellation: Some(cancellation.clone()), ..Limits::default() };
    let globals = globals([native!(fn started(cx) { Ok(started.send(()).is_ok()) })]);
    let script = std::thread::spawn(move || execute("started()\nwhile True: pass", limits, &globals));
    has_started.recv().unwrap();
    cancellation.cancel();
    assert_eq!(script.join().unwrap().unwrap_err().kind(), ErrorKind::Cancelled);
}

#[test]
fn garbage_alone_does_not_trip_the_memory_limit() {
    for script in [
        "for i in range(200000): x = [i, (i, str(i))]",
        "for _ in range(30): len('x' * 1000000)",
        "def f():\n  for _ in range(30): x = [(i, i) for i in range(10000)]\nf()",
        "x = {}\nfor i in range(100000): x[i] = x.pop(i - 1, None)",
        "for _ in range(100000):\n  cycle = []\n  cycle.append(cycle)",
        "sorted(range(1000), key = lambda _: len('x' * 100000))",
        "max(range(1000), key = lambda _: 'x' * 100000)",
        "x = 'x' * 600000\nx = None\nsorted([1], key = lambda _: len(['y' * 1000 for _ in range(600)]))",
        "min(['x' * 100000] * 100, key = repr)",
        "set().difference(*[list(range(2000))] * 200)",
    ] {
        assert_eq!(kind(script, memory(1 << 20)), None, "{script}");
    }
}

#[test]
fn the_garbage_of_many_small_callbacks_does_not_add_up() {
    for (limit, live) in [(2 << 20, 1000), (3 << 20, 2000), (8 << 20, 2400)] {
        for builtin in ["sorted", "max"] {
            let script = format!(
                "def f(x): return len('a' * 300 + str(x))
def main():
  live = [tuple([i] * 126) for i in range({live})]
  for _ in range(8): {builtin}(range({limit} // 400), key = f)
  return live
main()"
            );
            assert_eq!(kind(&script, memory(limit)), None, "{builtin} in {limit} bytes");
        }
    }
}

#[test]
fn what_a_callback_held_while_it_collected_is_freed_when_it_returns() {
    for key in ["len('x' * 3000000)", "len(['x' * 1000 for _ in range(3000)])"] {
        assert_eq!(kind(&format!("sorted(range(20), key = lambda _: {key})"), memory(8 << 20)), None, "{key}");
    }
}

#[test]
fn live_values_do() {
    let hold = |bytes: usize| kind(&format!("x = ['x' * 1000 for _ in range({})]", bytes / 1000), memory(4 << 20));
    assert_eq!((hold(3 << 20), hold(6 << 20)), (None, Some(ErrorKind::MemoryLimit)));
}

#[test]
fn what_natives_reserve_adds_up_while_they_hold_it() {
    let globals =
        globals([native!(fn holding(cx, f: Value) { cx.reserve(400_000).and_then(|_held| cx.call(f, &[])) })]);
    let nest = |n| {
        let script = format!("def f(n): n and holding(lambda: f(n - 1))\nf({n})\nf({n})");
        execute(&script, memory(1 << 20), &globals).map_err(|error| error.kind())
    };
    assert_eq!((nest(2), nest(3)), (Ok(()), Err(ErrorKind::MemoryLimit)));
}

#[test]
fn an_error_does_not_repeat_a_huge_string() {
    for use_of_it in ["getattr(1, x)", "len(**{x: 1})", "('{%s}' % x).format()", "('{0:%s}' % x).format(1)", "fail(x)"]
    {
        let script = format!("x = 'x' * 2000000\n{use_of_it}");
        let error = execute(&script, Limits::default(), &Globals::standard()).unwrap_err();
        assert!(error.message().contains("xxx...") && error.message().len() < 1_100_000, "{use_of_it}");
    }
}

#[test]
fn one_list_may_be_every_argument() {
    assert_eq!(kind("if len(zip(*[[1]] * 70000)[0]) != 70000: fail()", Limits::default()), None);
}

/// Some results are made in one way while the chunk has room, and in another when it has not.
#[test]
fn the_step_count_does_not_depend_on_the_room_in_the_heap() {
    let script = "def make(): return [[str(i % 10), '%d' % (i % 9), '{}'.format(i % 8), 'ab' * 9 + str(i), [i] * 5 + [0] * 6][i % 5] for i in range(9000)]
a, b = make(), make()
[[a[i], b[i]] * 8 == [b[i], a[i]] * 8 for i in range(len(a))]";
    let program = compile(script, &Globals::extended());
    let steps = |used: usize| {
        let mut thread = Thread::new();
        let _kept = thread.scope(|cx| larkspur::Handle::new(cx, cx.alloc("x".repeat(used)).unwrap()));
        thread.execute(&program).map(|()| thread.steps()).unwrap()
    };
    assert_eq!([steps(1000), steps(3000), steps(7000)], [steps(0); 3]);
}

#[test]
fn a_chain_deeper_than_the_collectors_stack_survives_collecting_and_freezing() {
    let script = "def grow(x, n): return [(x, [n]), [x, [n]], {0: x, 1: [n]}, [x, [n]] + [0] * (1100 if n % 400 == 3 else 0)][n % 4]
def build():
    x = None
    for n in range(60000): x = grow(x, n)
    return x
def total(x):
    sum = 0
    while x: x, sum = x[0], sum + x[1][0]
    return sum
chain = build()
before = total(chain)";
    let mut thread = Thread::new();
    let module = thread.run(&compile(script, &Globals::extended())).unwrap();
    let after: i64 = thread.call(&module.require("total").unwrap(), (module.require("chain").unwrap(),)).unwrap();
    assert_eq!([module.get_as::<i64>("before").unwrap(), after], [60_000 * 59_999 / 2; 2]);
}
