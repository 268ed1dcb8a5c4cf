//! Calls of functions with random parameters, against a model of how arguments are bound.

use fastrand::Rng;
use larkspur::Dialect;

use crate::host;
use crate::transcript::Mode;

/// Parameter `n` is called `pn`, and its default value is `-n`.
struct Signature {
    has_default: Vec<bool>,
    positional: usize,
    args: bool,
    kwargs: bool,
}

impl Signature {
    fn random(random: &mut Rng, named: usize) -> Self {
        let positional = random.usize(..=named);
        let required = random.usize(..=positional);
        let has_default = (0..named).map(|n| if n < positional { n >= required } else { random.bool() }).collect();
        Signature { has_default, positional, args: random.bool(), kwargs: random.bool() }
    }

    fn definition(&self) -> String {
        let parameter = |(n, &default)| if default { format!("p{n} = -{n}") } else { format!("p{n}") };
        let mut parameters: Vec<_> = self.has_default.iter().enumerate().map(parameter).collect();
        if self.args || self.positional < parameters.len() {
            parameters.insert(self.positional, if self.args { "*args" } else { "*" }.to_owned());
        }
        parameters.extend(self.kwargs.then(|| "**kwargs".to_owned()));
        let named = listed((0..self.has_default.len()).map(|n| format!("p{n}")));
        let (args, kwargs) = (if self.args { "list(args)" } else { "[]" }, if self.kwargs { "kwargs" } else { "{}" });
        format!("def f({}): return [{named}], {args}, {kwargs}\n", parameters.join(", "))
    }

    /// What `f` returns if positional argument `n` is `100 + n`, and keyword `pn` is `n`.
    fn result(&self, given: usize, keywords: &[usize]) -> Option<String> {
        let mut bound: Vec<_> =
            (0..self.has_default.len()).map(|n| (n < given.min(self.positional)).then_some(100 + n)).collect();
        let mut others = Vec::new();
        for &n in keywords {
            match bound.get_mut(n) {
                Some(slot @ None) => *slot = Some(n),
                None if self.kwargs && !others.contains(&n) => others.push(n),
                _ => return None,
            }
        }
        let value = |n: usize| bound[n].map(|it| it.to_string()).or(self.has_default[n].then(|| format!("-{n}")));
        let named: Vec<_> = (0..bound.len()).map(value).collect::<Option<_>>()?;
        (self.args || given <= self.positional)
            .then(|| format!("([{}], [{}], {})", listed(named), values(self.positional..given), dict(&others)))
    }
}

fn listed(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().map(|item| item + ", ").collect()
}

fn values(positions: std::ops::Range<usize>) -> String {
    listed(positions.map(|n| (100 + n).to_string()))
}

fn dict(keywords: &[usize]) -> String {
    format!("{{{}}}", listed(keywords.iter().map(|n| format!("'p' + str({n}): {n}"))))
}

/// A call that is usually right or nearly so, and what it returns.
fn call(random: &mut Rng, signature: &Signature) -> (String, Option<String>) {
    let (named, given) = (signature.has_default.len(), random.usize(..=signature.positional + 1));
    let first = given.min(signature.positional);
    let mut keywords: Vec<_> = (first..named).filter(|&n| !signature.has_default[n] || random.bool()).collect();
    random.shuffle(&mut keywords);
    keywords.truncate(keywords.len().saturating_sub(usize::from(random.u8(..8) == 0)));
    let (direct, spread) =
        keywords.split_at(if random.bool() { keywords.len() } else { random.usize(..=keywords.len()) });
    let [direct, spread] = [direct, spread].map(|names| {
        let stray = Some(random.usize(..named + 2)).filter(|n| random.u8(..4) == 0 && !names.contains(n));
        [names, stray.as_slice()].concat()
    });
    let plain = if random.bool() { given } else { random.usize(..=given) };
    let mut arguments = values(0..plain) + &listed(direct.iter().map(|n| format!("p{n} = {n}")));
    arguments.extend((plain < given).then(|| format!("*[{}], ", values(plain..given))));
    arguments.extend((!spread.is_empty()).then(|| format!("**{}", dict(&spread))));
    (format!("f({arguments})"), signature.result(given, &[direct, spread].concat()))
}

/// Each call is made again, and of another function, in case its site remembers anything.
#[test]
fn arguments_reach_their_parameters() {
    let (mut random, mut right, mut wrong) = (Rng::with_seed(6), 0, 0);
    for named in (0..60).map(|round| [0, 1, 2, 3, 5, 9, 13, 70][round % 8]) {
        let signature = Signature::random(&mut random, named);
        let mut text = signature.definition() + "def any(*args, **kwargs): pass\n";
        for _ in 0..15 {
            let (call, result) = call(&mut random, &signature);
            *if result.is_some() { &mut right } else { &mut wrong } += 1;
            text += &match result {
                Some(want) => format!("eq([{call} for f in [f, f, any, f]], [{want}, {want}, None, {want}])\n"),
                None => format!("for _ in range(2): fails(lambda: {call}, 'argument')\n"),
            };
        }
        for mode in [Mode::Normal, Mode::Unoptimised] {
            let program = mode.compile(Dialect::DEFAULT, "calls.star", text.as_bytes(), &host::globals()).unwrap();
            mode.thread().run(&program).unwrap();
        }
    }
    assert!(right > 200 && wrong > 200, "{right} calls are right and {wrong} wrong");
}
