#!/usr/bin/env python3
"""Times expressions of `larkspur query`: beside Bazel in the current workspace, or on generated ones of two sizes.

usage: query_expressions.py --larkspur 'larkspur query FLAGS' [--bazel 'bazel query FLAGS' EXPRESSION...]

Bazel's first run starts its server, which must not be running yet, and is the cold time. Its later runs take turns
with Larkspur's, so that both meet the same load. Each other figure is a median, for the whole process.
"""

import argparse
import os
import shlex
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from query import generate

# A server gets faster over its first queries, as Java compiles its code.
WARM_UP = 5

GENERATED = [
    ["//..."],
    ["rdeps(//..., //:base)"],
    ["attr(tags, proxy, tests(//...))"],
    ["--check"],
    ["deps(//...)", "--output=graph"],
]


def run(command: list[str]) -> tuple[float, float, float]:
    """The wall and CPU time of a command in seconds, and its peak memory in MiB."""
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    wall = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in (0, 3):
        raise SystemExit(f"{shlex.join(command)} exited with status {process.returncode}")
    return wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def describe(samples: list[tuple[float, float, float]]) -> str:
    wall, cpu, memory = (statistics.median(column) for column in zip(*samples, strict=True))
    return f"{wall:.3f} s, {cpu:.3f} s of CPU, {memory:.0f} MiB"


def beside_bazel(larkspur: list[str], bazel: list[str], expressions: list[str], runs: int) -> None:
    print(f"{expressions[0]}\n  Bazel, cold  {run([*bazel, expressions[0]])[0]:.3f} s")
    for expression in expressions:
        pairs = [(run([*bazel, expression]), run([*larkspur, expression])) for _ in range(WARM_UP + runs)][WARM_UP:]
        print(f"{expression}\n  Bazel, warm  {statistics.median(theirs[0] for theirs, _ in pairs):.3f} s")
        print(f"  Larkspur     {describe([ours for _, ours in pairs])}", flush=True)


def on_generated(larkspur: list[str], runs: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for scale in (1, 10):
            root = Path(folder) / f"x{scale}"
            generate(root, scale)
            # What the generated rules name must exist for their dependencies to be followed.
            (root / "BUILD").write_text('filegroup(name = "base", visibility = ["//visibility:public"])\n')
            with (root / "BUILD").open("a") as build:
                build.write('config_setting(name = "windows", values = {"cpu": "x64_windows"})\n')
            for package in root.glob("*/package_*"):
                (package / "run.sh").touch()
            for arguments in GENERATED:
                samples = [run([*larkspur, str(root), *arguments]) for _ in range(runs)]
                print(f"x{scale:<3} {shlex.join(arguments):40} {describe(samples)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--larkspur", type=shlex.split, required=True)
    parser.add_argument("--bazel", type=shlex.split)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("expressions", nargs="*", default=["//..."])
    options = parser.parse_args()
    if options.bazel:
        beside_bazel(options.larkspur, options.bazel, options.expressions, options.runs)
    else:
        on_generated(options.larkspur, options.runs)


if __name__ == "__main__":
    main()
