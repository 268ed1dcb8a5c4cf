"""Cases for the `re` module, with CPython's answers."""

import re
import warnings
from collections.abc import Iterator
from random import Random

from harness import Case, Fails, literal

PRELUDE = """
def show(m):
    return m and (m.span(), m.groups(), m.lastindex, m.lastgroup, m.groupdict())
def everything(pattern, flags, text, template, count, pos):
    p = re.compile(pattern, flags)
    found = [show(p.search(text)), show(p.match(text)), show(p.fullmatch(text)), show(p.search(text, pos))]
    found += [show(m) for m in p.finditer(text)]
    return [found, re.findall(pattern, text, flags), p.split(text, count), p.subn(template, text, count), p.flags]
"""

ATOMS = [
    *"aaabbbcAB1 -_\n.",
    *[
        r"\w",
        r"\W",
        r"\d",
        r"\D",
        r"\s",
        r"\S",
        r"\.",
        r"\n",
        r"\x61",
        r"\141",
        r"\u00e9",
        r"é",
        r"É",
        r"ß",
        r"界",
        r"K",
        r"[ab]",
        r"[^a]",
        r"[a-c1]",
        r"[\w-]",
        r"[^\s\d]",
        r"[]a]",
        r"[é-界]",
        r"{",
        r"}",
        r"]",
    ],
]
ASSERTIONS = [r"^", r"$", r"\b", r"\B", r"\A", r"\Z"]
REPEATS = ["*", "+", "?", "*", "+", "?", "*?", "+?", "??", "{2}", "{,2}", "{1,3}", "{2,}", "{0}", "{1,2}?", "{2,}?"]
OPENERS = ["(", "(", "(", "(?:", "(?:", "(?P<n#>", "(?i:", "(?-i:", "(?s:", "(?m:"]
FLAGS = [
    0,
    0,
    0,
    re.IGNORECASE,
    re.MULTILINE,
    re.DOTALL,
    re.ASCII,
    re.VERBOSE,
    re.IGNORECASE | re.ASCII,
    re.MULTILINE | re.DOTALL,
]
REFUSED = re.compile(r"\\[1-9N]|\(\?([=!(>]|<[=!]|P=)|[*+?}]\+")


def pattern_of(random: Random, depth: int) -> str:
    def item() -> str:
        roll = random.random()
        if roll < 0.1:
            return random.choice(ASSERTIONS)
        atom = random.choice(ATOMS)
        if roll < 0.4 and depth:
            opener = random.choice(OPENERS).replace("#", str(random.randrange(10**6)))
            atom = f"{opener}{pattern_of(random, depth - 1)})"
        return atom + (random.choice(REPEATS) if random.random() < 0.4 else "")

    branches = random.choice([1, 1, 1, 2, 3])
    return "|".join("".join(item() for _ in range(random.choice([0, 1, 1, 2, 2, 3]))) for _ in range(branches))


def show(match: re.Match[str] | None) -> object:
    if match is None:
        return None
    span = tuple(len(match.string[:index].encode()) for index in match.span())
    return span, match.groups(), match.lastindex, match.lastgroup, match.groupdict()


def everything(random: Random, pattern: str, text: str) -> Case:
    flags, count, pos = int(random.choice(FLAGS)), random.choice([0, 0, 1, 2]), random.randint(0, len(text))
    try:
        p = re.compile(pattern, flags)
    except (re.error, ValueError):
        return Case(f"re.compile({literal(pattern)}, {flags})", Fails)
    template = random.choice(["", "-", r"<\g<0>>", r"\n\\\-\0"] + [r"[\1]"] * min(p.groups, 3))
    found = [p.search(text), p.match(text), p.fullmatch(text), p.search(text, pos), *p.finditer(text)]
    expected = [list(map(show, found)), p.findall(text), p.split(text, count), p.subn(template, text, count), p.flags]
    return Case(f"everything{literal((pattern, flags, text, template, count, len(text[:pos].encode())))}", expected)


def cases(random: Random, count: int) -> Iterator[Case]:
    warnings.simplefilter("ignore")

    def text_of(length: int) -> str:
        return "".join(random.choices(random.choice(["ab", "aab c\n", "abcAB1 _-.\n", "abéÉß界\u212a٣ \n"]), k=length))

    for _ in range(count):
        pattern = pattern_of(random, random.randint(0, 2))
        if not REFUSED.search(pattern.replace(" ", "").replace("\n", "").replace("\\141", "")):
            yield everything(random, pattern, text_of(random.randint(0, 9)))

    # Arbitrary punctuation tries the parser.
    for _ in range(count // 4):
        pattern = "".join(random.choices([*r"()[]{}\\?*+|^$-,:#<>Pabixs012 ", "(?", "(?P<"], k=random.randint(1, 7)))
        if not REFUSED.search(pattern):
            yield everything(random, pattern, text_of(5) + pattern)

    # Long texts reach the DFAs, and more than one block of marks. One repeat keeps CPython from taking for ever.
    for _ in range(count // 100):
        parts = random.choices(ATOMS + ASSERTIONS, k=random.randint(3, 7))
        parts.insert(random.randint(0, 3), f"({random.choice(ATOMS[:9] + ['[ab]', '[^c]'])}{random.choice(REPEATS)})")
        pattern, text = "".join(parts), text_of(3000) + text_of(3000) + "c" + text_of(300)
        if len(found := [show(match) for match in re.finditer(pattern, text, re.MULTILINE)]) < 300:
            yield Case(f"[show(m) for m in re.finditer({literal(pattern)}, {literal(text)}, re.M)]", found)

    for _ in range(count // 20):
        data, binary = text_of(8).encode(), pattern_of(random, 1).encode()
        if not REFUSED.search(binary.decode()) and rb"\u" not in binary:
            yield Case(f"re.findall({binary!r}, {data!r}, re.I)", re.findall(binary, data, re.IGNORECASE))
        text = "".join(chr(random.randrange(160)) for _ in range(9))
        yield Case(f"re.escape({literal(text)})", re.escape(text))
