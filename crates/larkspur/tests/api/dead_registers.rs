//! A value that only a dead register holds is not live memory, and clearing such registers changes nothing else.

use std::cell::RefCell;
use std::rc::Rc;

use larkspur::{ErrorKind, Globals, Limits, Thread};

use crate::{compile, result};

fn run_within(bytes: usize, script: &str) -> Result<String, ErrorKind> {
    let program = compile(script, &Globals::extended());
    let outcome = Thread::new().set_limits(Limits { max_memory: Some(bytes), ..Limits::default() }).run(&program);
    outcome.as_ref().map(result).map_err(|error| error.kind())
}

/// The limit has room for one value of `big`, but not for two.
fn run_with_big(body: &str) -> Result<String, ErrorKind> {
    let prelude = "def big(): return 'x' * 3000000\ndef other(): return len(big())\ndef pick(*args, **kwargs): pass";
    run_within(4 << 20, &format!("{prelude}\ndef f():\n  {body}\nf()\nresult = 1"))
}

#[test]
fn a_dead_value_does_not_count() {
    for leaves_it in [
        "len(big())",
        "[0, 0, 0, 0, big()]",
        "big().upper",
        "big().startswith('y')",
        "pick(1, 2, k = big())",
        "pick(*[big()])",
        "{'a': 1, 'b': big()}",
        "if big(): pass",
        "a, _ = len([big()]), 1",
        "[len(x) for x in [big()]]",
        "{1: len(y) for x, y in [(1, big())]}",
        "[len(y) for x in [[big()]] for y in x]",
        "[(lambda: len(x))() for x in [big()]]",
        "for _ in [big(), 1]: pass",
        "for _ in [1, big()]: break",
    ] {
        for then in ["other()", "kept = big()", "[0, 0, 0, 0, 0, 0, 0, 0, other()]", "for _ in range(2): other()"] {
            assert_eq!(run_with_big(&format!("{leaves_it}\n  {then}")), Ok("1".into()), "{leaves_it}; {then}");
        }
    }
}

/// Nothing that existed before a callback can be freed during it, so only up to half of the limit is left out.
#[test]
fn a_smaller_dead_value_does_not_count_in_a_callback() {
    for leaves_it in ["[0, 0, 0, 0, 'y' * 1900000]", "[len(x) for x in ['y' * 1900000]]"] {
        let body = format!("{leaves_it}\n  sorted([1], key = lambda _: other())");
        assert_eq!(run_with_big(&body), Ok("1".into()), "{leaves_it}");
    }
}

#[test]
fn a_value_that_will_be_used_does() {
    for body in [
        "x = big()\n  other()",
        "[big(), other()]",
        "pick(big(), k = other())",
        "big().find('y', other())",
        "[other() + len(x) for x in [big()]]",
        "for _ in [1, big()]: other()",
    ] {
        assert_eq!(run_with_big(body), Err(ErrorKind::MemoryLimit), "{body}");
    }
}

/// Each `t(x)` gives a new copy of `x`, and meanwhile allocates enough to make a tight heap look for dead registers.
const PRELUDE: &str = "def t(x):
    [len(first) for first in ['x' * 700000]]
    len('y' * 700000)
    return json.decode(json.encode(x))
def pick(a, b = [0], *rest, k = None, **more): return [a, b, rest, k, more]
tools = struct(pick = pick, size = len)
";

const EXPRESSIONS: &[&str] = &[
    "[t('a'), (t([1]), t('b')), {'k': t([2]), 'l': t('c')}, {t('d'): t([3]), t('e'): 1}]",
    "pick(t('a'), t([1]), t('b'), k = t([2]), z = t('c'))",
    "pick(t('a'), *t([[1], [2]]), **t({'k': [3], 'y': 'b'}))",
    "[tools.pick(t('a'), t([1])), tools.pick(t('b'), k = t([2])), tools.size(t([1]))]",
    "t('a-b').replace(t('-'), t('+')).split(t('+'), t(1)) + [t('{}{k}').format(t('c'), k = t([1]))]",
    "(t('a,b').split if t(1) else None)(t(','))",
    "t([[1], [2], [3]])[t(0):t(3):t(2)] + t([[4]]) * t(2)",
    "['%s %r' % (t('a'), t([1])), '{} {}'.format(t('b'), t([2])), t('c') + str(t([3])) + t('d')]",
    "[(x, t(y), x, z) for x in t(['ab', 'cd']) if t(x) for y, z in t([[[1], [2]], [[3], [4]]]) if t(z)]",
    "{k: [t(w) + v for w in t(v)[:0] + [v]] for k, v in t({'ab': [1], 'cd': [2]}).items()}",
    "[[t(a), b, c] for a, (b, c) in t([['ab', [[1], [2]]]])] + [i for i, _ in enumerate(t([[1], [2]])) if t(1)]",
    "[g() for g in [lambda y = t([0]): (t(x), x, y) for x in t(['ab', 'cd'])]]",
    "[t([]) or t([1]), t('a') and t([2]), t([3]) if t([4]) < t([5]) else 0, t('ab') in t(['ab']), max(t([6]), t([7]))]",
    "sorted(t(['bb', 'aa']), key = lambda x: [t(y) + x for y in t([x])])",
];

const STATEMENTS: &[&str] = &[
    "a, (b, c) = t('ab'), t([[1], [2]])\n  a, b = t(b), t(a)\n  return a, b, c",
    "x = t({'k': [[1]]})\n  t(0)\n  x[t('k')][t(0)] += t([[2]])\n  x[t('l')], x[t('m')] = t([[3], [4]])\n  return x",
    "x = []\n  for y in t([[1], [2], [3]]):\n    if t(y) == [1]: continue\n    x.append(t(y))\n    if t(y): break\n  return x",
    "for x in t([[[1], [2]]]):\n    for y in x:\n      if t(y): return t(x), y",
    "x = t(['ab'])\n  while len(t(x)) < 3: x += [y + t('c') for y in x]\n  return x",
    "x = t([1])\n  def g(y = t([2]), z = t([3])): return t(x), y, z\n  x = t([4])\n  return g()",
];

#[test]
fn clearing_dead_registers_changes_no_result() {
    let bodies = EXPRESSIONS.iter().map(|it| format!("return {it}")).chain(STATEMENTS.iter().map(|&it| it.into()));
    for body in bodies {
        let script = format!("{PRELUDE}def f():\n  {body}\nresult = f()");
        let expected = run_within(usize::MAX, &script).unwrap();
        // Below 1,400,000 bytes, `t` can succeed only if its first string is found to be dead.
        for bytes in [800_000, 1_000_000, 1_300_000, 1_600_000, 3_000_000] {
            assert_eq!(run_within(bytes, &script).as_ref(), Ok(&expected), "{body} in {bytes} bytes");
        }
        let stressed = Thread::new().set_collector_stress(true).run(&compile(&script, &Globals::extended()));
        assert_eq!(result(&stressed.unwrap()), expected, "{body}");
    }
}

#[test]
fn a_failure_handler_sees_the_variables_of_a_comprehension_that_is_running() {
    let script = "def check(value): fail()
def f():
    [len(done) for done in [[0]]]
    [check(str(x)) for x in [[1]] for y, z in [([2], [3])] for a, (b, c, d) in [([4], ([5], [6], [7]))]]
f()";
    let (names, mut thread) = (Rc::new(RefCell::new(Vec::new())), Thread::new());
    let seen = names.clone();
    thread.set_failure_handler(move |cx, _| {
        seen.borrow_mut().extend(cx.call_stack()[1].locals.iter().map(|(name, _)| name.to_string()));
    });
    thread.execute(&compile(script, &Globals::standard())).unwrap_err();
    assert_eq!(names.take(), ["x", "y", "z", "a", "b", "c", "d"]);
}
