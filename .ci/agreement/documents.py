"""Cases for the `yaml` module, with the answers of libyaml through PyYAML, which reads and writes YAML 1.1."""

import re
from collections.abc import Iterator
from pathlib import Path
from random import Random

import yaml
from harness import Case, evaluate, literal

WORDS = [
    *[
        "no",
        "Yes",
        "ON",
        "y",
        "~",
        "null",
        "true",
        "1:30",
        "0b11",
        "0o17",
        "017",
        "0x1F",
        "1_000",
        "1e3",
        "1.5",
        ".5",
        "+1",
        "-.inf",
        ".NaN",
        "2024-01-01",
        "=",
        "<<",
        "---",
        "...",
        "a",
        "bc",
    ],
    *["2001-12-14 21:59:43 -5", "1.2.3", ": ", " #", "- ", "\n", "\n", "\r", "\t", " ", "  ", "\x85", "\u2028"],
    *"é界😀\ufeff\xa0\x00\x1b\x7f'\"\\-?:,[]{}#&*!|>%@`",
]

# Strings that YAML 1.1 leaves without quotes, and that are numbers in 1.2.
ONLY_NEW_NUMBER = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?$|0o[0-7]+$")


class Dumper(yaml.CSafeDumper):
    """Also quotes what only YAML 1.2 would misread."""


Dumper.add_implicit_resolver("tag:yaml.org,2002:float", ONLY_NEW_NUMBER, list("-+.0123456789"))


def value_of(random: Random, depth: int) -> object:
    roll = random.random()
    if depth and roll < 0.5:
        items = [value_of(random, depth - 1) for _ in range(random.randint(0, 4))]
        items += items[:1]
        return items if roll < 0.25 else {key_of(random): item for item in items}
    numbers = [random.randint(-99, 99), random.getrandbits(90), random.random() * 10.0 ** random.randint(-30, 30), 1e22]
    return random.choice([None, True, False, float("-inf"), random.randbytes(4), *numbers] + [string_of(random)] * 16)


def string_of(random: Random) -> str:
    return "".join(random.choices(WORDS, k=random.choice([0, 1, 1, 1, 2, 3, 6])))


def key_of(random: Random) -> object:
    return random.choices([string_of(random), random.randint(2, 99), None, "long " * 300], [100, 10, 2, 1])[0]


def reading(random: Random, count: int) -> Iterator[Case]:
    def in_any_style(dumper: Dumper, text: str) -> yaml.ScalarNode:
        style = random.choice([None, None, None, '"', "'", "|", ">"])
        return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)

    Dumper.add_representer(str, in_any_style)
    for _ in range(count):
        values = [value_of(random, 3) for _ in range(random.choice([1, 1, 2]))]
        text = yaml.dump_all(
            values,
            Dumper=Dumper,
            sort_keys=False,
            default_flow_style=random.choice([False, False, True, None]),
            allow_unicode=random.random() < 0.5,
            indent=random.randint(2, 5),
            width=random.choice([20, 80]),
            line_break=random.choice(["\n", "\r\n"]),
        )
        # YAML 1.1 takes these for line ends, and 1.2 does not.
        if "\x85" not in text and "\u2028" not in text:
            yield Case(f"yaml.decode_all({literal(text)})", list(yaml.load_all(text, Loader=yaml.CSafeLoader)))


def writing(binary: Path, random: Random, count: int) -> Iterator[Case]:
    """What libyaml reads from Larkspur's text, and what Larkspur itself does, must both be the value."""
    values = [value_of(random, 3) for _ in range(count)]
    for value, text in zip(values, evaluate(binary, [f"yaml.encode({literal(it)})" for it in values]), strict=True):
        try:
            read = yaml.load(text, Loader=yaml.CSafeLoader)
        except (yaml.YAMLError, ValueError) as error:
            read = str(error)
        yield Case(f"[yaml.decode({literal(text)}), {literal(value)}]", [value, read])
