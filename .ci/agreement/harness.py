"""Evaluates generated Starlark expressions, and compares each with what another implementation gave."""

import json
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

SHOWN = 8


class Fails:
    """The expected result of an expression that must be an error."""


@dataclass
class Case:
    expression: str
    expected: object


def literal(value: object) -> str:
    """A Python value as Starlark source."""
    if isinstance(value, str):
        return '"' + "".join(c if " " <= c <= "~" and c not in '"\\' else f"\\U{ord(c):08x}" for c in value) + '"'
    if isinstance(value, float):
        return f'float("{value!r}")'
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, tuple):
        return f"({''.join(literal(item) + ', ' for item in value)})"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{literal(key)}: {literal(item)}" for key, item in value.items()) + "}"
    return repr(value)


def run(binary: Path, script: str) -> subprocess.CompletedProcess[str]:
    command: list[str | Path] = [binary, "run", "-"]
    return subprocess.run(command, input=script, check=False, capture_output=True, text=True, errors="replace")


def evaluate(binary: Path, expressions: list[str], prelude: str = "") -> list[str]:
    """Each expression's string, or its error. After an error, the rest are run again."""
    results: list[str] = []
    while len(results) < len(expressions):
        lines = [f"print(json.encode({expression}))\n" for expression in expressions[len(results) :][:500]]
        outcome = run(binary, prelude + "".join(lines))
        results += map(json.loads, outcome.stdout.split("\n")[:-1])
        if outcome.returncode != 0:
            results.append(outcome.stderr.split("\n")[0])
    return results


def compare(binary: Path, title: str, cases: Iterable[Case], prelude: str = "") -> bool:
    """Values are compared by their `repr` in Larkspur, so that their types and the order of keys count."""
    cases = list(cases)
    good = [case for case in cases if case.expected is not Fails]
    check = "def check(got, wanted): return '' if repr(got) == repr(wanted) else 'got %r' % (got,)\n"
    results = evaluate(binary, [f"check({it.expression}, {literal(it.expected)})" for it in good], prelude + check)
    wrong = [f"{it.expression}: {got}, want {it.expected!r}" for it, got in zip(good, results, strict=True) if got]
    for case in cases:
        if case.expected is Fails and (outcome := run(binary, f"{prelude}print({case.expression})")).returncode != 1:
            wrong.append(f"{case.expression}: got {outcome.stdout.strip()}, want an error")
    for complaint in sorted(wrong, key=len)[:SHOWN]:
        print(f"  {complaint[:600]}")
    print(f"{title}: {len(cases) - len(wrong)} of {len(cases)} agree ({len(cases) - len(good)} must fail)")
    return not wrong
