//! Turns any bytes into a well-formed program. The fuzzer shares this file.
//!
//! Each byte picks a production. In one, `$x` is an expression of type `x`, `@x` is a variable of that type, and
//! `$B`, `$L` and `$F` are a block, a loop's body and a function's body. Operands mostly have the types that their
//! operators want, so that programs get far. Every loop is short, and every statement is in a function that runs
//! under `attempt`, so that an error does not end the program.

/// The productions of one type.
struct Type {
    letter: u8,
    variables: &'static [&'static str],
    /// Both are separated by ` ; `.
    literals: &'static str,
    compounds: &'static str,
}

const TYPES: [Type; 10] = [
    Type {
        letter: b'i',
        variables: &["i", "j", "k"],
        literals: "0 ; 1 ; 2 ; 3 ; 7 ; 8 ; (-1) ; (-5) ; 63 ; 64 ; 255 ; 32768 ; 2147483647 ; 2147483648 ; \
            (-2147483648) ; 4611686018427387903 ; 4611686018427387904 ; (-4611686018427387904) ; \
            9223372036854775807 ; 0x10000000000000000 ; 0x80000000000000000000000000000000 ; SEVEN ; \
            SEVEN ; LIMITS.most ; LIMITS.inner.least ; TABLE[KEY] ; ROW[LAST] ; TABLE[LONG]",
        compounds: "($i + $i) ; ($i - $i) ; ($i * $i) ; ($i // ($i or 3)) ; ($i % ($i or 4)) ; ($i // $n) ; \
            ($i % $n) ; ($i & $i) ; ($i | $i) ; ($i ^ $i) ; ($i << ($i & 127)) ; ($i >> ($i & 127)) ; ($i << 3) ; \
            ($i >> 1) ; (-$i) ; (~$i) ; (+$i) ; len($s) ; len($l) ; len($d) ; len($e) ; min($i, $i) ; \
            max($i, $i) ; abs($i) ; int($f) ; int($b) ; ($l + [5])[-1] ; $l[$n] ; $d.get($s, $i) ; $p[0] ; \
            ($i if $b else $i) ; ($i or $i) ; ($i and $i) ; $s.find($s) ; $s.count($s) ; note($i) ; \
            (lambda k, j = $i: $i)($i) ; (lambda: $i)() ; struct(a = $i, b = $a).a ; int(str($i)) ; \
            max($l + [0], key = lambda j: $i) ; (@l.pop() if @l else 0) ; @d.setdefault($s, $i) ; $n ; \
            $d['a'] ; pick($i) ; pick($i, $i) ; TOOLS.pick(@i) ; TOOLS.pick($i, @i) ; TOOLS.size(@l) ; \
            max(i, j, k) ; TOOLS.pick($i, w = $i) ; pick(w = $i, u = $i) ; TABLE.get($s, $i)",
    },
    Type {
        letter: b'n',
        variables: &["n"],
        literals: "0 ; 1 ; 2 ; 3 ; 4 ; (-1) ; (-2) ; LAST ; LIMITS.none",
        compounds: "($i % 5) ; ($i & 3) ; ($i % 7 - 3) ; min(len($l), 4)",
    },
    Type {
        letter: b'f',
        variables: &["x"],
        literals: "0.0 ; (-0.0) ; 1.0 ; 0.5 ; (-2.5) ; 1e-40 ; 3e38 ; 1e39 ; 123456.75 ; 9007199254740992.0",
        compounds: "($f + $f) ; ($f - $i) ; ($i * $f) ; ($f * 2) ; ($f / ($f or 2.0)) ; ($i / ($i or 2)) ; \
            ($f // ($f or 2)) ; ($f % ($f or 2)) ; ($f % 4) ; (-$f) ; (1 - $f) ; float($i) ; abs($f) ; \
            min($f, $f) ; max($f, $i) ; ($f if $b else $f) ; float(str($f))",
    },
    Type {
        letter: b'b',
        variables: &["b"],
        literals: "True ; False",
        compounds: "($i < $i) ; ($i <= $i) ; ($i > $i) ; ($i >= $i) ; ($i == $i) ; ($i != $i) ; ($f < $i) ; \
            ($i >= $f) ; ($f == $i) ; ($f <= $f) ; ($s < $s) ; ($s == $s) ; ($l <= $l) ; ($p > $p) ; ($a == $a) ; \
            ($a != None) ; ($i in $l) ; ($s in $d) ; ($a in WIDE.keys()) ; \
            ($i not in WIDE.keys()) ; ($i not in $e) ; ($s in $s) ; ($i in (1, 2, 3)) ; \
            ($s not in ['a', 'b']) ; (not $a) ; (not $b) ; ($b and $b) ; ($b or $b) ; bool($a) ; any($l) ; all($l) ; \
            (type($a) == 'int') ; (type($a) == type([])) ; $s.startswith($s) ; $s.isalpha() ; note($b) ; \
            ($b if $b else $b)",
    },
    Type {
        letter: b's',
        variables: &["s", "t"],
        literals: "'' ; 'a' ; 'b' ; 'a,b' ; ' x y ' ; 'Hello, wörld' ; '12' ; LONG ; KEY ; LIMITS.name ; KEY[LAST]",
        compounds: "($s + $s) ; ($s + $s + $s) ; ('<' + $s + '>') ; ($s * $n) ; ($n * $s) ; $s[$n:] ; $s[:$n] ; \
            $s[::-1] ; ($s + 'z')[0] ; str($a) ; repr($a) ; type($a) ; ('%s:%d' % ($a, $i)) ; ('%r' % ($a,)) ; \
            ('%s' % $a) ; ('%d %s' % $p) ; '{} {}'.format($a, $a) ; '{v!r}{0}'.format($a, v = $a) ; \
            f'{@i}-{@s}' ; $s.upper() ; $s.strip() ; ('ab' * 2) ; $s.replace('a', $s) ; $s.join([$s, $s]) ; \
            $s.partition(',')[2] ; ($s or $s) ; ($s if $b else $s) ; $p[1] ; note($s) ; json.encode($l)",
    },
    Type {
        letter: b'l',
        variables: &["l", "m"],
        literals: "[] ; [1] ; [3, 1, 2] ; [0, 0, 5, -1] ; ROW",
        compounds: "[$i] ; [$i, $i, $i] ; ($l + $l) ; ($l * $n) ; $l[$n:$n] ; $l[::$n or 2] ; list(range($n, 6)) ; \
            [$i for k in $l] ; [$i for k in range($n) for j in $l if $b] ; [$i for j, k in enumerate($l)] ; \
            [$i for k, s in [$p, $p]] ; [f() for f in [lambda: $i for k in $l]] ; sorted($l) ; \
            sorted($l, key = lambda k: $i, reverse = $b) ; reversed($l) ; $d.values() ; sorted($e) ; list($l) ; \
            ($l or $l) ; (lambda *rest: list(rest))($i, *$l) ; note($l) ; json.decode(json.encode($l))",
    },
    Type {
        letter: b'd',
        variables: &["d"],
        literals: "{} ; {'a': 1} ; {'b': 2, 'a': 3, '': 4} ; dict(TABLE)",
        compounds: "{$s: $i} ; {'a': $i, 'b': $i} ; {$s: $i, $s + '!': $i} ; ($d | $d) ; dict($d, z = $i) ; \
            {str(k): $i for k in $l} ; {s: $i for s, k in $d.items() if $b} ; dict(zip($d, $l)) ; \
            (lambda a = 0, **rest: rest)(q = $i, **$d)",
    },
    Type {
        letter: b'e',
        variables: &["e"],
        literals: "set([1]) ; set([2, 1, 3])",
        compounds: "set($l) ; ($e | $e) ; ($e & $e) ; ($e - $e) ; ($e ^ $e) ; $e.union($l)",
    },
    Type {
        letter: b'p',
        variables: &["p"],
        literals: "(1, 'a') ; (0, '')",
        compounds: "($i, $s) ; (($i,) + ($s,)) ; tuple([$i, $s]) ; ($p if $b else $p) ; min($p, $p)",
    },
    Type {
        letter: b'a',
        variables: &["i", "s", "l", "x", "d", "p"],
        literals: "None ; () ; len ; range(3) ; LIMITS ; TABLE",
        compounds: "$i ; $f ; $b ; $s ; $l ; $d ; $p ; [$a, $a] ; ($a, $a) ; struct(v = $a) ; ($a or $a) ; \
            ($a and $a) ; ($a if $a else $a) ; {$i: $a} ; zip($l, $l) ; enumerate($l, $n) ; $d.items()",
    },
];

const SIMPLE: &str = "print($a) ; print($i, $s) ; print($b, $f) ; @i = $i ; @i = $i ; @s = $s ; @l = $l ; @d = $d ; \
    @f = $f ; @b = $b ; @e = $e ; @p = $p ; @n = $n ; @i += $i ; @i -= $i ; @i *= $n ; @i //= $i or 1 ; \
    @i %= $i or 9 ; @i &= $i ; @i ^= $i ; @i >>= 1 ; @f += $f ; @s += $s ; @s = @s + $s ; @l += $l ; \
    @d |= $d ; @l.append($i) ; \
    @l.append(-$i)\nTOOLS.append(-$i) ; @l.extend($l) ; @l.insert($n, $i) ; @d[$s] = $i ; @d.pop($s, None) ; \
    @e.add($i) ; @e.discard($i) ; @i, @i = $i, $i ; @i, @i = @i, @i ; @i, @s = $p ; [@i, (@i, @s)] = $i, $p ; \
    @i, @d[str(@i)] = $i, $i ; @s, @l, @i = $s, $l, $i ; @l[$n] = $i ; @l[-1] += $i ; @d['a'] += $i ; $a ; pass";

const COMPOUND: &str = "if $b:$B ; if $a:$B\nelse:$B ; if $b:$B\nelif $b and $a:$B\nelse:$B ; \
    if not ($b or $b):$B ; for @i in range($n):$L ; for @i in range($n, 5, $n or 1):$L ; for @i in $l[:4]:$L ; \
    for @s in $d:$L ; for @i in @l:$L ; for @s, @i in $d.items():$L ; for @i, @i in enumerate($l[:4]):$L ; \
    for @i, @i in zip($l, [1, 2, 3]):$L ; for @i, @s in [$p, $p]:$L ; for @s in $s[:3].elems():$L ; \
    w = [1, 2, 3]\nwhile w and w.pop() and $b:$L ; \
    def inner(i, s = $s, *rest, l = $l, **d):$F\nprint(inner($i), inner($i, $s, $a, l = $l, z = $i)) ; \
    def inner():$F\nprint(attempt(inner)) ; if $b:\n    u = $i\nprint(u)";

const PRELUDE: &str = "SEVEN = 7\nLONG = 'long ' * 40\ndef note(v):\n    print(v)\n    return v\n\
    def pick(u, v = 3, *, w = 1):\n    return u - v * w\nTOOLS = struct(pick = pick, size = len, append = note)\n\
    KEY, LAST, ROW, CASES = 'a', -1, [6, 0, 9], []\nTABLE = {KEY: 5, LONG: 1 << 40}\n\
    LIMITS = struct(most = 100, none = 0, name = 'a,b', inner = struct(least = -3))\n\
    WIDE = {k: 0 for k in list(range(-2, 20)) + ['a', '', 1 << 64, 2.5]}\n";
const MAIN: &str = "def main():\n    for case in CASES:\n        \
    print(attempt(lambda: print() or case(3, -4, 'abc', [2, 7, 1])))\nmain()\n";
const LOCALS: &str = "k, n, x, b, t, m, d, e, p = 5, 2, 1.5, True, 'b', [4], {'a': 1}, set([1]), (2, 'p')";

/// The program that `choices` stand for. It ends by calling its function `main`, which may be called again.
pub fn program(choices: &[u8]) -> String {
    let mut generator = Generator { choices, text: PRELUDE.to_owned(), indent: 0, in_loop: false };
    while !generator.choices.is_empty() {
        generator.text += &format!("def case(i, j, s, l):\n    {LOCALS}");
        generator.block(3, false);
        generator.text += "\n    print(i, j, k, n, x, b, s, t, l, m, d, sorted(e), p)";
        generator.text += "\nCASES.append(case)\n";
    }
    generator.text + MAIN
}

struct Generator<'c> {
    choices: &'c [u8],
    text: String,
    indent: usize,
    in_loop: bool,
}

impl Generator<'_> {
    /// Once the choices run out every choice is the first, which ends every recursion.
    fn below(&mut self, count: usize) -> usize {
        self.choices.split_off_first().map_or(0, |&byte| usize::from(byte) % count)
    }

    fn pick(&mut self, productions: &'static str) -> &'static str {
        let productions: Vec<_> = productions.split(" ; ").collect();
        productions[self.below(productions.len())]
    }

    fn expand(&mut self, production: &str, depth: usize) {
        let mut characters = production.chars();
        while let Some(character) = characters.next() {
            if character == '\n' {
                self.text += &format!("\n{}", "    ".repeat(self.indent));
            } else if !matches!(character, '$' | '@') {
                self.text.push(character);
            } else {
                match (character, characters.next().expect("a letter follows") as u8) {
                    ('@', letter) => self.variable(letter),
                    (_, b'B') => self.block(depth, self.in_loop),
                    (_, b'L') => self.block(depth, true),
                    (_, b'F') => self.function_body(depth),
                    (_, letter) => self.expression(letter, depth),
                }
            }
        }
    }

    fn variable(&mut self, letter: u8) {
        let variables = type_of(letter).variables;
        let choice = self.below(variables.len());
        self.text += variables[choice];
    }

    fn expression(&mut self, letter: u8, depth: usize) {
        let production = match self.below(256) {
            255 if depth > 0 => "$a",
            110.. if depth > 0 => self.pick(type_of(letter).compounds),
            choice if choice % 2 == 1 => self.pick(type_of(letter).literals),
            _ => return self.variable(letter),
        };
        self.expand(production, depth.saturating_sub(1));
    }

    fn block(&mut self, depth: usize, in_loop: bool) {
        let outer = std::mem::replace(&mut self.in_loop, in_loop);
        self.indent += 1;
        for _ in 0..=self.below(2 + depth) {
            self.expand("\n", 0);
            let (production, depth) = match self.below(16) {
                15 if in_loop => (self.pick("if $b: break ; if $b: continue ; break ; continue"), 2),
                14 => (self.pick("if $b and $b: return $a ; if $b and $b: return"), 2),
                9.. if depth > 0 => (self.pick(COMPOUND), depth - 1),
                _ => (self.pick(SIMPLE), 3),
            };
            self.expand(production, depth);
        }
        self.indent -= 1;
        self.in_loop = outer;
    }

    /// What it assigns to becomes its own, and is unbound until then unless the body starts by binding it.
    fn function_body(&mut self, depth: usize) {
        if self.below(2) == 0 {
            self.expand(&format!("\n    {LOCALS}"), 0);
        }
        self.block(depth.min(1), false);
        self.expand("\n    return $a", 2);
    }
}

fn type_of(letter: u8) -> &'static Type {
    TYPES.iter().find(|it| it.letter == letter).expect("every letter in a production is a type")
}
