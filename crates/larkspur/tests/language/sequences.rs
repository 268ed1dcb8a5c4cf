//! Sorting, slicing and round trips through text, against plain models.

use fastrand::Rng;
use larkspur::{Str, Thread};

use crate::{function, module};

fn text(random: &mut Rng) -> String {
    // Shared prefixes of many lengths, and NULs, which an abbreviated key pads with.
    let prefix = "p".repeat([0, 0, 10, 11, 12, 23, 100][random.usize(..7)]);
    format!(
        "'{prefix}{}'",
        (0..random.usize(..4)).map(|_| ["a", "b", "\\0", "é"][random.usize(..4)]).collect::<String>()
    )
}

fn float(random: &mut Rng) -> String {
    let floats = ["0.0", "-0.0", "1.5", "-1.5", "2.0", "1e300", "-1e-300", "float('nan')", "float('-inf')"];
    floats[random.usize(..floats.len())].to_owned()
}

#[test]
fn sorted_agrees_with_an_insertion_sort() {
    let kinds: [fn(&mut Rng) -> String; 9] = [
        |random| random.i32(-5..5).to_string(),
        |random| (random.i64(..) >> 1).to_string(),
        |random| random.i128(..).to_string(),
        float,
        |random| if random.u8(..8) == 0 { float(random) } else { random.i32(-2..3).to_string() },
        text,
        |random| format!("({}, {}, {})", random.u8(..2), text(random), float(random)),
        |random| format!("(0,) * {} + ({},)", random.u8(..12), random.u8(..3)),
        |random| format!("((None, {}), [{}])", random.u8(..3), text(random)),
    ];
    let mut script = "def plain(keys, before):
    order = []
    for i, key in enumerate(keys):
        at = len(order)
        while at > 0 and before(key, keys[order[at - 1]]):
            at -= 1
        order.insert(at, i)
    return order
def check(keys):
    for reverse, before in [(False, lambda a, b: a < b), (True, lambda a, b: a > b)]:
        order = plain(keys, before)
        eq(sorted(range(len(keys)), key = lambda i: keys[i], reverse = reverse), order)
        eq(sorted(keys, reverse = reverse), [keys[i] for i in order])
        eq((max if reverse else min)(keys), keys[order[0]])
"
    .to_owned();
    let mut random = Rng::with_seed(4);
    for kind in kinds {
        for len in [1, 2, 6, 7, 8, 13, 30, 150] {
            script += &format!("check([{}])\n", (0..len).map(|_| kind(&mut random)).collect::<Vec<_>>().join(", "));
        }
    }
    module(&script);
}

/// The positions that a slice takes, as the specification words it.
fn positions(len: i128, start: Option<i128>, stop: Option<i128>, step: i128) -> Vec<i128> {
    let (low, high) = if step > 0 { (0, len) } else { (-1, len - 1) };
    let bound = |at: i128| (if at < 0 { at + len } else { at }).clamp(low, high);
    let start = start.map_or(if step > 0 { low } else { high }, bound);
    let stop = stop.map_or(if step > 0 { high } else { low }, bound);
    std::iter::successors(Some(start), |at| Some(at + step)).take_while(|at| (stop - at) * step.signum() > 0).collect()
}

#[test]
fn every_sequence_slices_as_the_specification_says() {
    let f = function(
        "def f(len, start, stop, step, want):
    digits = '0123456789'[:len]
    eq(list(range(len))[start:stop:step], want)
    eq(tuple(range(len))[start:stop:step], tuple(want))
    eq(list(range(7, 7 - 3 * len, -3)[start:stop:step]), [7 - 3 * i for i in want])
    eq(digits[start:stop:step], ''.join([str(i) for i in want]))
    eq(bytes(digits)[start:stop:step], bytes([48 + i for i in want]))",
    );
    let bounds: Vec<_> = [-(1 << 64), -6, -5, -1, 0, 1, 4, 5, 1 << 62, (1 << 64) + 1].map(Some).into();
    let (bounds, mut thread) = ([&bounds[..], &[None]].concat(), Thread::new());
    for len in [0, 1, 5] {
        for (&start, &stop) in bounds.iter().flat_map(|start| bounds.iter().map(move |stop| (start, stop))) {
            for step in [None, Some(1), Some(2), Some(-1), Some(-3), Some(1 << 64), Some(-(1 << 63))] {
                let want = positions(len, start, stop, step.unwrap_or(1));
                let result = thread.call::<()>(&f, (len, start, stop, step, want));
                result.unwrap_or_else(|error| panic!("[{start:?}:{stop:?}:{step:?}] of {len}: {error:?}"));
            }
        }
    }
}

#[test]
fn strings_survive_repr_json_and_splitting() {
    let f = function(
        "def f(s):
    eq(json.decode(json.encode_indent({s: [s]})), {s: [s]})
    eq(''.join(s.codepoints()), s)
    eq(''.join([chr(n) for n in s.codepoint_ords()]), s)
    eq(str(bytes(s)), s)
    eq(''.join(s.splitlines(True)), s)
    for part in ['a', 'aa', s[1:3] or 'b']:
        eq((part.join(s.split(part)), part.join(s.rsplit(part)), ''.join(s.rpartition(part))), (s, s, s))
        eq(s.replace(part, '-'), '-'.join(s.split(part)))
        eq(s.count(part), len(s.split(part)) - 1)
    return repr(s)",
    );
    let alphabet = ['a', 'a', 'a', ' ', '"', '\\', '\0', '\r', '\n', '\x7f', '<', 'é', '\u{2028}', '😀', '\u{10ffff}'];
    let mut random = Rng::with_seed(5);
    for len in 0..200 {
        let text: String = (0..len % 100).map(|_| alphabet[random.usize(..alphabet.len())]).collect();
        let literal: String = Thread::new().call(&f, (&text,)).unwrap();
        assert_eq!(module(&format!("s = {literal}")).get_as::<String>("s").unwrap(), text);
    }
}

/// Short strings are compared a word at a time.
#[test]
fn strings_that_differ_in_any_one_byte_are_unequal() {
    Thread::new().scope(|cx| {
        for len in 1..70 {
            let make = |odd| Str::new(cx, (0..len).map(|at| u8::from(at == odd)).collect::<Vec<_>>()).unwrap();
            for odd in 0..len {
                assert!(make(odd) == make(odd) && make(odd) != make(len), "byte {odd} of {len}");
            }
        }
    });
}
