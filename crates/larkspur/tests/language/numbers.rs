//! Integers and floats on both sides of every boundary between representations, against independent arithmetic.

use std::cmp::Ordering;

use larkspur::Thread;
use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{FromPrimitive, Signed, ToPrimitive, Zero};

use crate::{function, module};

/// Around the limits of an instruction's operand, a float's mantissa, a word, and one, two and three limbs.
fn integers() -> Vec<BigInt> {
    let powers = [1, 31, 53, 62, 63, 64, 127, 128, 192].map(|bits| BigInt::from(1) << bits);
    let near = powers.iter().flat_map(|power: &BigInt| [power - 1, power.clone(), power + 1]);
    near.flat_map(|n| [-&n, n]).chain([BigInt::zero()]).collect()
}

/// Around each change between floats that are held in the word and boxed ones, and between kinds of integer.
fn floats() -> Vec<f64> {
    let exponents = [1, 127, 128, 895, 896, 1023, 1076, 1085, 1086, 1087, 1150, 1151, 1152, 1919, 1920];
    let near = exponents.into_iter().flat_map(|exponent: u64| [(exponent << 52) - 1, exponent << 52]);
    near.map(f64::from_bits).chain([0.0, 5e-324, f64::MAX, f64::INFINITY]).flat_map(|x| [x, -x]).collect()
}

fn title(truth: bool) -> String {
    (if truth { "True" } else { "False" }).to_owned()
}

type Model = fn(&BigInt, &BigInt) -> Option<String>;

const OPERATORS: [(&str, Model); 14] = [
    ("+", |a, b| Some((a + b).to_string())),
    ("-", |a, b| Some((a - b).to_string())),
    ("*", |a, b| Some((a * b).to_string())),
    ("//", |a, b| (!b.is_zero()).then(|| a.div_floor(b).to_string())),
    ("%", |a, b| (!b.is_zero()).then(|| a.mod_floor(b).to_string())),
    ("&", |a, b| Some((a & b).to_string())),
    ("|", |a, b| Some((a | b).to_string())),
    ("^", |a, b| Some((a ^ b).to_string())),
    ("<<", |a, b| b.to_usize().filter(|&count| count < 512).map(|count| (a << count).to_string())),
    (">>", |a, b| (!b.is_negative()).then(|| (a >> b.to_usize().unwrap_or(1000).min(1000)).to_string())),
    ("==", |a, b| Some(title(a == b))),
    ("<", |a, b| Some(title(a < b))),
    (">=", |a, b| Some(title(a >= b))),
    (">", |a, b| Some(title(a > b))),
];

/// An operator has different code for two variables, a constant on either side, and two constants.
#[test]
fn integer_operators_are_exact_in_every_form() {
    let (left, counts) = (integers(), [61, 62, 63, 64, 65, 127, 128, 511, 512].map(BigInt::from));
    let right = [&left[..], &counts].concat();
    for (symbol, model) in OPERATORS {
        let mut text = format!("def f(a, b): return a {symbol} b\n");
        for (row, a) in left.iter().enumerate() {
            for (column, b) in right.iter().enumerate() {
                let forms = [
                    format!("f({a}, {b})"),
                    format!("(lambda a: a {symbol} {b})({a})"),
                    format!("(lambda b: {a} {symbol} b)({b})"),
                    format!("{a} {symbol} {b}"),
                ];
                // Every pair has the first form, and one of the others.
                for form in [&forms[0], &forms[1 + (row + column) % 3]] {
                    text += &match model(a, b) {
                        Some(want) => format!("eq({form}, {want})\n"),
                        None => format!("fails(lambda: {form}, '')\n"),
                    };
                }
            }
        }
        module(&text);
    }
}

#[test]
fn integers_convert_to_text_and_back() {
    for n in integers() {
        module(&format!(
            "n = {n}
eq((str(n), '%x' % n, '%o' % n, json.encode(n)), ('{n}', '{n:x}', '{n:o}', '{n}'))
eq((int('{n}'), int('{n:#x}', 0), int('{n:b}', 2), int('{}', 36), json.decode('{n}')), (n,) * 5)
eq((-n, ~n, abs(n), float(n)), ({}, {}, {}, {:?}))
eq({{n: 1}}[n + 1 - 1], 1)",
            n.to_str_radix(36),
            -&n,
            !&n,
            n.abs(),
            n.to_string().parse::<f64>().unwrap(),
        ));
    }
}

#[test]
fn float_operators_are_those_of_ieee_754() {
    let f = function("def f(x, y): return [x + y, x - y, x * y, x / (y or 1), -x, x * 3, x + 1], x < y, x == y");
    let bits = |x: &f64| if x.is_nan() { 1 << 63 | 1 << 51 } else { x.to_bits() };
    let mut thread = Thread::new();
    for x in floats() {
        for y in floats() {
            let (got, less, equal): (Vec<f64>, bool, bool) = thread.call(&f, (x, y)).unwrap();
            let want = [x + y, x - y, x * y, x / if y == 0.0 { 1.0 } else { y }, -x, x * 3.0, x + 1.0];
            assert!(got.iter().map(bits).eq(want.iter().map(bits)), "{x:e} and {y:e}: {got:?}");
            assert_eq!((less, equal), (x < y, x == y), "{x:e} and {y:e}");
        }
    }
}

#[test]
fn integers_and_floats_compare_and_hash_exactly() {
    let f = function(
        "def f(n, x):
    n = int(n)
    return [n < x, x > n, n == x, x in {n: 0}, n in set([x]), 1 if n > x else 0]  == [
        n < x, n < x, n == x, n == x, n == x, int(n > x)], int(n > x) - int(n < x), n == x",
    );
    let mut thread = Thread::new();
    for x in floats() {
        for n in integers() {
            let want = match BigInt::from_f64(x.trunc()) {
                Some(whole) => n.cmp(&whole).then(0.0.partial_cmp(&x.fract()).unwrap()),
                None => 0.0.partial_cmp(&x).unwrap(),
            };
            let got: (bool, i8, bool) = thread.call(&f, (n.to_string(), x)).unwrap();
            assert_eq!(got, (true, want as i8, want == Ordering::Equal), "{n} and {x:e}");
        }
    }
}

#[test]
fn floats_survive_printing_and_json_and_truncate_exactly() {
    let f = function("def f(x): return float(str(x)), json.decode(json.encode(x)), str(int(x))");
    let (mut thread, mut random) = (Thread::new(), fastrand::Rng::with_seed(1));
    let others = (0..2000).map(|_| f64::from_bits(random.u64(..)));
    for x in floats().into_iter().chain(others).filter(|x| x.is_finite()) {
        let (printed, decoded, whole): (f64, f64, String) = thread.call(&f, (x,)).unwrap();
        assert_eq!([printed.to_bits(), decoded.to_bits()], [x.to_bits(); 2], "{x:e}");
        assert_eq!(whole, BigInt::from_f64(x.trunc()).unwrap().to_string());
    }
}

#[test]
fn six_decimals_are_rounded_exactly() {
    let (f, mut thread, mut random) =
        (function("def f(x): return '%f' % x"), Thread::new(), fastrand::Rng::with_seed(7));
    // An odd number of 128ths is a tie.
    let ties = (-300..300).map(|n| f64::from(n) / 128.0);
    let scattered = (0..20_000).map(|_| (random.f64() - 0.5) * 2f64.powi(random.i32(-90..60)));
    for x in ties.chain(scattered).chain([-0.0, 0.999_999_5, 0.999_999_6, 5e-324]) {
        assert_eq!(thread.call::<String>(&f, (x,)).unwrap(), format!("{x:.6}"));
    }
}

#[test]
fn a_big_integer_becomes_the_nearest_float() {
    let f = function("def f(text): return float(int(text))");
    for (bits, offset) in
        [64, 65, 127, 128, 129, 192, 700].into_iter().flat_map(|bits| [(bits, -1), (bits, 0), (bits, 1)])
    {
        for odd_halves in [1, 3] {
            let n: BigInt = (BigInt::from(1) << bits) + (BigInt::from(odd_halves) << (bits - 53)) + offset;
            for text in [n.to_string(), format!("-{n}")] {
                assert_eq!(Thread::new().call::<f64>(&f, (&text,)).unwrap(), text.parse::<f64>().unwrap(), "{text}");
            }
        }
    }
}

/// Limbs that are nearly all zeros or all ones are what make long division correct its guesses.
#[test]
fn long_remainders_are_exact() {
    let (f, mut thread) = (function("def f(a, b): return str(int(a) % int(b))"), Thread::new());
    let mut random = fastrand::Rng::with_seed(8);
    let mut number = |most: usize| {
        (0..random.usize(1..=most)).fold(BigInt::zero(), |n, _| {
            (n << 64) + [0, 1, 1 << 63, (1 << 63) - 1, u64::MAX - 1, u64::MAX, random.u64(..)][random.usize(..7)]
        })
    };
    for (a_limbs, b_limbs) in [(4, 3), (8, 4), (25, 14)].into_iter().cycle().take(30_000) {
        let (a, b): (BigInt, BigInt) = (number(a_limbs), number(b_limbs).max(1.into()));
        assert_eq!(
            thread.call::<String>(&f, (a.to_string(), b.to_string())).unwrap(),
            (&a % &b).to_string(),
            "{a} % {b}"
        );
    }
}
