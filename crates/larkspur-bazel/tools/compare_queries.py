#!/usr/bin/env python3
"""Generates query expressions for the workspace in the current folder, and compares Larkspur's answers with Bazel's.

usage: compare_queries.py --bazel 'bazel query FLAGS' --larkspur 'larkspur query FLAGS' [--count N] [--seed N]

Both commands get an expression, `--keep_going` and more flags. Their lines must be the same and in the same order.
An expression that Bazel can answer only in part is counted apart, since Bazel then loses edges that it knows.
"""

import argparse
import collections
import random
import re
import shlex
import subprocess
import sys

ATTRIBUTES = {
    "name": ["test", "^[a-m]", "_.*_"],
    "tags": ["manual", r"^\[\]$", r"[\[ ]no", ", "],
    "srcs": [r"\.(cc|java|src)", r"^\[\]$", r"^[^,]*$"],
    "deps": ["base", "@@", r"^\[\]$", "(,.*){3}"],
    "visibility": ["public", "private", "__(sub)?p"],
    "testonly": ["0", "1"],
    "size": ["small", "medium|large"],
    "timeout": ["short", "moderate"],
    "copts": ["-W", r"^\[\]$"],
    "linkstatic": ["1"],
    "licenses": ["notice", "none"],
    "generator_function": ["^$", "test", "."],
    "generator_name": ["^$", "_"],
}
LABEL_ATTRIBUTES = ["srcs", "deps", "hdrs", "data", "outs", "tests", "actual", "tools"]
KINDS = ["rule", "library", "_test", "source file", "generated", "group", "^(alias|filegroup) "]
FILTERS = ["test", r"\.\w+$", "^//[a-l]", ":[^/]*/", "^@", "(?i)UTIL", r"\d"]


class Generator:
    """Makes random expressions out of the labels that a workspace has."""

    def __init__(self, labels: list[str], seed: int) -> None:
        self.random = random.Random(seed)
        self.packages: dict[str, list[str]] = collections.defaultdict(list)
        for label in labels:
            self.packages[label.split(":")[0]].append(label)

    def pattern(self) -> str:
        package = self.random.choice(sorted(self.packages))
        label = self.random.choice(self.packages[package])
        below = package.rstrip("/") + "/..." if package != "//" else "//..."
        forms = [label, label, label[2:], f"{package}:all", f"{package}:all", f"{package}:*", below, f"{below}:*"]
        return f'"{self.random.choice(forms)}"'

    def expression(self, depth: int, variables: int = 0) -> str:
        pick = self.random.choice
        if depth == 0:
            return f"$v{self.random.randrange(variables)}" if variables and pick([True, False]) else self.pattern()
        a, b = (self.expression(self.random.randrange(depth), variables) for _ in range(2))
        steps = pick(["", "", ", 0", ", 1", ", 2", ", 3"])
        attribute = pick(sorted(ATTRIBUTES))
        return pick(
            [
                f"{a} {pick(['+', '-', '^', 'union', 'except', 'intersect'])} {b}",
                f"(deps({a}) {pick('+-^')} deps({b}))",
                f"(let v{variables} = {a} in {self.expression(depth - 1, variables + 1)})",
                f"set({self.pattern()} {self.pattern()})",
                f"deps({a}{steps})",
                f"deps({a}{steps})",
                f"rdeps({a} + {b}, deps({b}, 1){steps})",
                f"rdeps({a}, kind(file, deps({a})) ^ filter('[a-h]\\.', deps({a})){steps})",
                f"allpaths({a}, deps({b}))",
                f"kind('{pick(KINDS)}', {a})",
                f"filter('{pick(FILTERS)}', {a})",
                f"attr({attribute}, '{pick(ATTRIBUTES[attribute])}', {a})",
                f"attr({attribute}, '{pick(ATTRIBUTES[attribute])}', siblings({a}))",
                f"labels({pick(LABEL_ATTRIBUTES)}, {a})",
                f"tests({a})",
                f"siblings({a})",
                f"same_pkg_direct_rdeps({a})",
                f"visible({a}, {b})",
            ]
        )

    def arguments(self, always: list[str]) -> list[str]:
        expression = self.expression(self.random.randint(1, 3))
        output = self.random.choice(["label", "label_kind", "label_kind", "package", "location"])
        if self.random.random() < 0.08:
            expression, output = f"{self.random.choice(['buildfiles', 'loadfiles'])}({expression})", "label_kind"
        flags = [flag for flag in ("--noimplicit_deps", "--notool_deps") if self.random.random() < 0.3]
        return [expression, f"--output={output}", *flags, *always]


def ask(command: str, arguments: list[str]) -> tuple[int, list[str]]:
    result = subprocess.run([*shlex.split(command), "--keep_going", *arguments], capture_output=True, check=False)
    # Each program finds the files of other repositories in a folder of its own.
    text = re.sub(r"(?m)^\S+(:\d+:\d+: [\w ]+ @)", r"\1", result.stdout.decode(errors="replace"))
    return result.returncode, text.splitlines()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--bazel", required=True)
    parser.add_argument("--larkspur", required=True)
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--within", default="//...:*", help="the targets that expressions are made of")
    parser.add_argument("--noimplicit_deps", action="store_true", help="pass this flag with every expression")
    options = parser.parse_args()
    generator = Generator(ask(options.bazel, [options.within])[1], options.seed)
    counts: collections.Counter[str] = collections.Counter()
    for _ in range(options.count):
        arguments = generator.arguments(["--noimplicit_deps"] if options.noimplicit_deps else [])
        (status, wanted), (our_status, got) = ask(options.bazel, arguments), ask(options.larkspur, arguments)
        agrees = got == wanted and (status != 0 or our_status == 0)
        counts[f"{'whole' if status == 0 else 'partial'} in Bazel, {'same' if agrees else 'DIFFERENT'}"] += 1
        counts["not empty"] += bool(wanted)
        if not agrees:
            missing, extra = sorted(set(wanted) - set(got)), sorted(set(got) - set(wanted))
            print(shlex.join(arguments), f"  exit {our_status} for {status}", sep="\n")
            print(f"  {len(missing)} missing {missing[:3]}\n  {len(extra)} extra {extra[:3]}", flush=True)
    print(*(f"{count} {what}" for what, count in sorted(counts.items())), sep="\n")
    return 1 if counts["whole in Bazel, DIFFERENT"] else 0


if __name__ == "__main__":
    sys.exit(main())
