//! An operation that a limit stops leaves its value as it was. Each limit is swept, to stop it at every point.

use larkspur::{ErrorKind, Globals, Handle, Limits, Result, Thread};

use crate::{compile, module};

/// Each is an expression for `x`, one for `y`, and a statement that changes `x`. `N` is the size.
const CHANGES: &[(&str, &str, &str)] = &[
    (LIST, "0", "x.insert(0, 'new')"),
    (LIST, "0", "x.insert(N // 2, 'new')"),
    (LIST, "0", "x.append('new')"),
    (LIST, "0", "x.pop(0)"),
    (LIST, "0", "x.remove(N // 2)"),
    (LIST, "0", "x.extend(x)"),
    (LIST, LIST, "x.extend(y)"),
    (LIST, "range(N)", "x.extend(y)"),
    (LIST, DICT, "x += y"),
    (LIST, "('é' * N).codepoints()", "x += y"),
    (DICT, OTHER_DICT, "x.update(y)"),
    (DICT, OTHER_DICT, "x |= y"),
    (DICT, OTHER_DICT, "x.update(y, a = 1)"),
    (DICT, "[(n % (2 * N), 'new') for n in range(N // 2, 3 * N, 2)]", "x.update(y, a = 1)"),
    ("{str(n): n for n in range(N)}", "{str(n): 0 for n in range(N // 2, 2 * N)}", "x.update(**y)"),
    (DICT, "tuple(range(N))", "x.setdefault(y, 1)"),
    (DICT, "tuple(range(N))", "x[y] = 1"),
    ("{(n, str(n)): n for n in range(N)}", "{(n, str(n)): 0 for n in range(N // 2, 2 * N)}", "x |= y"),
    (SET, "tuple(range(N))", "x.add(y)"),
    (SET, OTHER_SET, "x |= y"),
    (SET, OTHER_SET, "x &= y"),
    (SET, OTHER_SET, "x -= y"),
    (SET, OTHER_SET, "x ^= y"),
    (SET, OTHER_LIST, "x.update(y)"),
    (SET, OTHER_LIST, "x.update([-1], y, [-2])"),
    (SET, OTHER_LIST, "x.difference_update([0], y)"),
    (SET, OTHER_LIST, "x.intersection_update(y, y[3:])"),
    (SET, OTHER_LIST, "x.symmetric_difference_update(y)"),
];
const LIST: &str = "list(range(N))";
const DICT: &str = "{n: n for n in range(N)}";
const SET: &str = "set(range(N))";
const OTHER_LIST: &str = "list(range(N // 2, 2 * N))";
const OTHER_DICT: &str = "{n: 'new' for n in range(N // 2, 2 * N)}";
const OTHER_SET: &str = "set(range(N // 2, 2 * N))";

/// Makes a change under one set of limits after another, for as long as those stop it. `check` gets how each
/// attempt that was stopped left `x`. Returns how many there were.
fn sweep(
    (x, y, change): (&str, &str, &str),
    size: usize,
    limits: impl IntoIterator<Item = Limits>,
    check: impl Fn(ErrorKind, Left),
) -> usize {
    let script = format!(
        "N = {size}
def make(): return {x}
y = {y}
def change(x): {change}
def contents(x): return x.items() if type(x) == 'dict' else list(x)
before, after = make(), make()
change(after)
def state(x): return [contents(x) == contents(it) and x == it and it == x for it in (before, after)]"
    );
    let module = module(&script);
    let [make, change, state] = ["make", "change", "state"].map(|name| module.require(name).unwrap());
    let mut thread = Thread::new();
    let mut x: Handle = thread.call(&make, ()).unwrap();
    for (attempts, limits) in limits.into_iter().enumerate() {
        // A collection takes away a list's spare room, so that it has to grow.
        thread.collect_garbage().unwrap();
        let outcome: Result<()> = thread.set_limits(limits).call(&change, (&x,));
        let left = match thread.set_limits(Limits::default()).call(&state, (&x,)).unwrap() {
            (true, false) => Left::AsItWas,
            (false, true) => Left::Changed,
            _ => panic!("{script}\nis half done after {outcome:?}"),
        };
        let Err(error) = outcome else {
            assert_eq!(left, Left::Changed, "{script}");
            return attempts;
        };
        check(error.kind(), left);
        if left == Left::Changed {
            x = thread.call(&make, ()).unwrap();
        }
    }
    panic!("{script}\nnever succeeded");
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Left {
    AsItWas,
    Changed,
}

fn steps(max: u64) -> Limits {
    Limits { max_steps: Some(max), ..Limits::default() }
}

#[test]
fn by_the_step_limit() {
    for &case in CHANGES {
        let check = |kind, left| assert_eq!((kind, left), (ErrorKind::StepLimit, Left::AsItWas), "{case:?}");
        // The first two steps are before the change begins.
        let attempts = sweep(case, 32, (0..).map(steps), check);
        assert!(attempts > 1 || case.2.contains("append"), "{case:?}");
    }
}

#[test]
fn by_the_step_limit_between_the_batches_of_a_long_copy() {
    let check = |kind, left| assert_eq!((kind, left), (ErrorKind::StepLimit, Left::AsItWas));
    assert!(sweep(("[1]", LIST, "x.extend(y)"), 300_000, (0..).step_by(10_000).map(steps), check) > 3);
}

/// The limit may also be noticed just after a change, which is then complete.
#[test]
fn by_the_memory_limit() {
    for &case in CHANGES.iter().filter(|case| !case.2.contains("pop") && !case.2.contains("remove")) {
        let limits = (0..).map(|n| Limits { max_memory: Some(6000 + n * n * 3000), ..Limits::default() });
        let check = |kind, _| assert_eq!(kind, ErrorKind::MemoryLimit, "{case:?}");
        assert!(sweep(case, 2048, limits, check) > 0, "{case:?}");
    }
}

#[test]
fn a_sort_that_is_stopped_leaves_its_input_as_it_was_and_unlocked() {
    let case = ("[(n * 7 % N, [n]) for n in range(N)]", "0", "x.append(sorted(x, key = lambda it: it[1:] + it))");
    let check = |kind, left| assert_eq!((kind, left), (ErrorKind::StepLimit, Left::AsItWas));
    assert!(sweep(case, 16, (0..).map(steps), check) > 16);
}

#[test]
fn a_tuple_that_was_left_half_filled_does_not_upset_the_collector() {
    let module = module("big = list(range(200000))\ndef f(): return tuple(big)[::-1] * 2");
    let (churn, mut thread) = (compile("[str(n) for n in range(10, 30)]", &Globals::standard()), Thread::new());
    // With a handle, the heap is not emptied between calls.
    let _kept = thread.set_collector_stress(true).scope(|cx| Handle::new(cx, cx.alloc([1]).unwrap()));
    for max in (0..90_000).step_by(9000) {
        let outcome: Result<Handle> = thread.set_limits(steps(max)).call(&module.require("f").unwrap(), ());
        assert_eq!(outcome.unwrap_err().kind(), ErrorKind::StepLimit);
        thread.set_limits(Limits::default()).execute(&churn).unwrap();
    }
}
