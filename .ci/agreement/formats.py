"""Cases for format specifications, with CPython's answers."""

from collections.abc import Iterator
from random import Random

from harness import Case, Fails, literal

FLOATS = [0.0, -0.0, 0.5, 2.5, -0.004, 9.9995, 1e-4, 1e-5, 1e15, 1e16, 1e22, 5e-324, float("-inf"), float("nan")]


def value_and_letters(random: Random) -> tuple[object, str]:
    """A value, and the types that suit it."""
    roll = random.random()
    if roll < 0.2:
        return "".join(random.choices("ab é界", k=random.randint(0, 6))), "s"
    if roll < 0.55:
        return random.choice([1, -1]) * random.getrandbits(random.choice([1, 7, 15, 40, 70, 140])), "ddboxXcnfeg"
    x = random.uniform(-1, 1) * 10.0 ** random.randint(-8, 20)
    return random.choice([x, round(x, 2), random.choice(FLOATS)]), "ffeEFgGn%"


def cases(random: Random, count: int) -> Iterator[Case]:
    def maybe(chance: float, *choices: str) -> str:
        return random.choice(choices) if random.random() < chance else ""

    for _ in range(count):
        value, letters = value_and_letters(random)
        rarely = 0.03 if isinstance(value, str) else 0.25
        width = maybe(0.6, "1", "5", "8", "12", "25", "40")
        letter = maybe(0.75, *letters) or maybe(0.1, *"sdfx")
        is_whole = isinstance(value, int) and letter not in ("e", "f", "g")
        precision = maybe(0.5, ".0", ".1", ".2", ".3", ".10", ".17", ".30")

        spec = maybe(0.4, *(fill + align for fill in ["", "", "*", "0", "é"] for align in "<>^="))
        spec += maybe(rarely, *"+- ") + maybe(0.05, "z") + maybe(rarely, "#") + maybe(0.25, "0") + width
        spec += maybe(rarely, *",_") + (maybe(0.03, ".1") if is_whole else precision) + letter
        expected: object
        try:
            expected = format(value, spec)
        except (ValueError, OverflowError):
            expected = Fails
        if spec:
            yield Case(f"{literal('{:' + spec + '}')}.format({literal(value)})", expected)
            yield Case(f"f'''{{{literal(value)}:{spec}}}'''", expected)

        flags = "".join(random.choices("-+ #0", k=random.randint(0, 2))) + width + precision
        # `%s` of a float is Starlark's `str`, which is not Python's.
        if flags and letter and letter not in "bn%" and not (isinstance(value, float) and letter in "sx"):
            try:
                expected = f"%{flags}{letter}" % (value,)
            except (TypeError, ValueError, OverflowError):
                expected = Fails
            yield Case(f"{literal(f'%{flags}{letter}')} % {literal((value,))}", expected)
