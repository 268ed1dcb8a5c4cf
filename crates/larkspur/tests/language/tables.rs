//! Dicts and sets, against a vector of entries in the order of insertion.

use std::fmt::Write as _;

use fastrand::Rng;
use larkspur::Dialect;

use crate::host;
use crate::transcript::Mode;

/// Key number `n`, in one of two spellings that are equal but not the same word.
fn key(n: usize, other_spelling: bool) -> String {
    match (n % 4, other_spelling) {
        (0, false) => format!("{n}"),
        (0, true) => format!("{n}.0"),
        (1, false) => format!("'key {n}'"),
        (1, true) => format!("'key ' + str({n})"),
        (2, false) => format!("({n}, 'a')"),
        (2, true) => format!("({n}.0, 'a')"),
        (_, false) => format!("{n} << 70"),
        (_, true) => format!("float({n} << 70)"),
    }
}

/// A script that does the same to a dict `d` and a set `s`, and checks each result.
fn script(random: &mut Rng, keys: usize) -> String {
    let (mut text, mut model) = ("d, s = {}, set()\n".to_owned(), Vec::<(usize, usize)>::new());
    for step in 0..keys * 8 {
        let n = random.usize(..keys);
        let (k, at) = (key(n, random.bool()), model.iter().position(|entry| entry.0 == n));
        // Growing and shrinking by turns crosses between the small form and the indexed one.
        let removals = if (step / (keys * 2)).is_multiple_of(2) { 2 } else { 14 };
        _ = match (random.usize(..20), at) {
            (0, _) if !model.is_empty() => {
                let (n, value) = model.remove(0);
                writeln!(text, "yes((d.popitem(), s.pop()) == (({0}, {value}), {0}))", key(n, false))
            }
            (1, _) => writeln!(text, "d, s = {}", ["dict(d), set(s)", "d | {}, s & s", "{} | d, set() ^ s"][step % 3]),
            (choice, Some(at)) if choice < 2 + removals => {
                writeln!(text, "eq(d.pop({k}), {}); s.remove({k})", model.remove(at).1)
            }
            (choice, None) if choice < 2 + removals => writeln!(text, "no({k} in d or {k} in s); s.discard({k})"),
            (_, Some(at)) => {
                let old = std::mem::replace(&mut model[at].1, step);
                writeln!(text, "eq(d[{k}], {old}); d[{k}] = {step}; s.add({k})")
            }
            (_, None) => {
                model.push((n, step));
                writeln!(text, "eq(d.setdefault({k}, {step}), {step}); s.add({k})")
            }
        };
        if step % keys.div_ceil(2) == 0 {
            let entries: Vec<_> = model.iter().map(|&(n, value)| format!("({}, {value})", key(n, false))).collect();
            _ = writeln!(text, "yes(d.items() == [{}] and list(s) == list(d))", entries.join(", "));
        }
        _ = writeln!(text, "eq((len(d), len(s)), ({0}, {0}))", model.len());
    }
    text
}

#[test]
fn dicts_and_sets_follow_the_model() {
    let mut random = Rng::with_seed(2);
    for keys in [3, 8, 9, 12, 21, 22, 50, 400] {
        let mode = if keys < 100 { Mode::Stressed } else { Mode::Normal };
        let text = script(&mut random, keys);
        let program = mode.compile(Dialect::DEFAULT, "model.star", text.as_bytes(), &host::globals()).unwrap();
        mode.thread().run(&program).unwrap();
    }
}

#[test]
fn set_operators_follow_the_model() {
    let f = crate::function(
        "def f(a, b):
    in_place = [set(a) for _ in range(4)]
    a, b = set(a), set(b)
    in_place[0] |= b; in_place[1] &= b; in_place[2] -= b; in_place[3] ^= b
    eq(in_place, [a | b, a & b, a - b, a ^ b])
    return [list(s) for s in in_place]",
    );
    let mut random = Rng::with_seed(3);
    for _ in 0..200 {
        let [a, b] = [(); 2].map(|()| {
            let mut all: Vec<i32> = (0..40).collect();
            random.shuffle(&mut all);
            all[..random.usize(..40)].to_vec()
        });
        let those = |of: &[i32], other: &[i32], present| -> Vec<i32> {
            of.iter().copied().filter(|n| other.contains(n) == present).collect()
        };
        let (only_a, only_b) = (those(&a, &b, false), those(&b, &a, false));
        let want = [[&a[..], &only_b].concat(), those(&a, &b, true), only_a.clone(), [only_a, only_b].concat()];
        assert_eq!(larkspur::Thread::new().call::<Vec<Vec<i32>>>(&f, (a, b)).unwrap(), want);
    }
}

/// Keys with one hash would make a table quadratic.
#[test]
fn bound_methods_of_one_type_hash_apart() {
    larkspur::Thread::new().scope(|cx| {
        let hash = |_| cx.hash(cx.attr(cx.alloc([0]).unwrap(), "append").unwrap().unwrap()).unwrap();
        assert!((0..1000).map(hash).collect::<std::collections::HashSet<_>>().len() > 990);
    });
}
