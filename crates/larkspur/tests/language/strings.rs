//! String methods work on many bytes at once, so they are checked against Rust's at every length.

use fastrand::Rng;
use larkspur::Thread;

use crate::function;

/// Long runs of a few characters, so that matches fall on each side of every boundary.
fn texts(seed: u64, alphabet: &'static str) -> impl Iterator<Item = String> {
    let (mut random, alphabet) = (Rng::with_seed(seed), alphabet.chars().collect::<Vec<_>>());
    (0..300).chain([4095, 4096, 4097, 9000]).flat_map(|len| [len; 4]).map(move |len| {
        let (usual, rarity) = (alphabet[random.usize(..alphabet.len())], random.usize(1..=len + 1));
        (0..len)
            .map(|_| if random.usize(..rarity) == 0 { alphabet[random.usize(..alphabet.len())] } else { usual })
            .collect()
    })
}

#[test]
fn searching_and_splitting() {
    let search = function("def f(s, part): return s.find(part), s.rfind(part), s.count(part), s.replace(part, 'x')");
    let split = function("def f(s, part): return s.split(part), s.split(part, 2), s.rsplit(part)[::-1]");
    let (mut thread, place) = (Thread::new(), |found: Option<usize>| found.map_or(-1, |at| at as i64));
    for text in texts(1, "ab/\0") {
        for part in ["/", "\0", "ab", "a/a", "bbbbbbbbbbbbbbbbb/"] {
            let want =
                (place(text.find(part)), place(text.rfind(part)), text.matches(part).count(), text.replace(part, "x"));
            assert_eq!(
                thread.call::<(i64, i64, usize, String)>(&search, (&text, part)).unwrap(),
                want,
                "{text:?} {part:?}"
            );
            let (all, few, backward): (Vec<String>, Vec<String>, Vec<String>) =
                thread.call(&split, (&text, part)).unwrap();
            assert!(
                text.split(part).eq(&all) && text.splitn(3, part).eq(&few) && text.rsplit(part).eq(&backward),
                "{text:?} {part:?}"
            );
        }
    }
}

#[test]
fn white_space_and_cutsets() {
    let f = function(
        "def f(s): return s.split(), s.rsplit(), [s.strip(), s.lstrip(), s.rstrip('aé\\t'), s.strip('a' * 70 + ' ')]",
    );
    for text in texts(2, "a!\x1f\x08 \t\r\u{a0}\u{2003}é") {
        let (words, backward, stripped): (Vec<String>, Vec<String>, Vec<String>) =
            Thread::new().call(&f, (&text,)).unwrap();
        assert!(text.split_whitespace().eq(&words) && words == backward, "{text:?}");
        assert_eq!(
            stripped,
            [text.trim(), text.trim_start(), text.trim_end_matches(['a', 'é', '\t']), text.trim_matches(['a', ' '])]
        );
    }
}

#[test]
fn cases_classes_and_hashes() {
    let f = function(
        "def f(s): return [s.lower(), s.upper(), s.capitalize(), s.title()], [s.isalpha(), s.isdigit(), s.isalnum(), s.isspace()], hash(s)",
    );
    for text in texts(3, "azAZ09@[`{/: \néÉ") {
        let (cases, classes, hash): (Vec<String>, Vec<bool>, i32) = Thread::new().call(&f, (&text,)).unwrap();
        let capitalized = |word: &str| {
            let (first, rest) = word.split_at(word.ceil_char_boundary(1));
            first.to_uppercase() + &rest.to_lowercase()
        };
        let title = text.split_inclusive(|it: char| !it.is_alphabetic()).map(capitalized).collect();
        assert_eq!(cases, [text.to_lowercase(), text.to_uppercase(), capitalized(&text), title]);
        let tests = [char::is_alphabetic, char::is_numeric, char::is_alphanumeric, char::is_whitespace];
        assert_eq!(classes, tests.map(|test| !text.is_empty() && text.chars().all(test)), "{text:?}");
        assert_eq!(hash, text.encode_utf16().fold(0i32, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into())));
    }
}

#[test]
fn order_joining_and_repeating() {
    let f = function(
        "def f(a, b): return [a < b, a <= b, a == b, a >= b, a > b], [a + b, '<' + a + '>', a.join([b, '', b]), a * 3]",
    );
    let mut random = Rng::with_seed(4);
    for a in texts(5, "\0a\x7f") {
        let b = format!("{}{}", &a[..random.usize(..=a.len())], ["", "\0", "a", "é"][random.usize(..4)]);
        for (a, b) in [(&a, &b), (&b, &a), (&a, &a)] {
            let (orders, made): (Vec<bool>, Vec<String>) = Thread::new().call(&f, (a, b)).unwrap();
            assert_eq!(orders, [a < b, a <= b, a == b, a >= b, a > b], "{a:?} {b:?}");
            assert_eq!(made, [format!("{a}{b}"), format!("<{a}>"), format!("{b}{a}{a}{b}"), a.repeat(3)]);
        }
    }
}

/// Short results, long ones and those with one long argument are each made in their own way.
#[test]
fn templates_give_the_same_text_at_every_size() {
    let f = function(
        "def f(s, n):
    return ['<%s|%d%%|%s>' % (s, n, s), '<{}|{}%|{s}>'.format(s, n, s = s), '<{1}|{0}%|{1}>'.format(n, s), f'<{s}|{n}%|{s}>']",
    );
    let mut thread = Thread::new();
    for (text, n) in texts(6, "a%{}é").zip([0, 7, -1, 10, 99_999_999, 100_000_000, i64::MAX].into_iter().cycle()) {
        let want = format!("<{text}|{n}%|{text}>");
        assert_eq!(thread.call::<Vec<String>>(&f, (&text, n)).unwrap(), [&*want; 4]);
    }
}
