#!/usr/bin/env python3
"""Time the commands on generated inputs at one size and at ten times that size.

    scaling.py target/release/larkspur [--only 'report*']

A time is the least CPU time of the runs, for the whole process with its output going to a file. `job` is how much
the work itself grows. A row whose time grows over twice as much as that is marked, and makes the exit status 1.
"""

import argparse
import fnmatch
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import query


def repeat(template: str, count: int) -> str:
    """Copies of `template`, with the copy's number for each `#`."""
    return "".join(template.replace("#", str(number)) for number in range(count))


def in_main(*lines: str) -> str:
    return "def main():\n" + "".join(f"  {line}\n" for line in lines) + "  return x\nkept = main()\n"


FUNCTION = "def f#(n):\n  return [str(i) + '_#' for i in range(n)][-2:]\nkept# = f#(40)\n"

# Each file's text, at a scale of 1 or 10.
FILES: dict[str, Callable[[int], str]] = {
    "functions": lambda scale: repeat(FUNCTION, 2000 * scale),
    "stacks": lambda scale: (
        "def leaf():\n  return [str(i) for i in range(40)][-2:]\n"
        + repeat("def inner#():\n  return leaf()\n", 100)
        + f"INNER = [{repeat('inner#, ', 100)}]\n"
        + repeat("def outer#():\n  return [f() for f in INNER]\nkept# = outer#()\n", 50 * scale)
    ),
    "deep": lambda scale: repeat(
        f"def f#(n):\n  return [[str(i) for i in range(40)][-1], f#(n - 1)] if n else []\nkept# = f#({100 * scale})\n",
        20,
    ),
    "objects": lambda scale: (
        f"kept = [struct(name = str(i), deps = [i], env = {{i: i}}) for i in range({20000 * scale})]"
    ),
    "loads": lambda scale: repeat('load("parts/#.star", kept# = "kept0")\n', 200 * scale),
    "one_function": lambda scale: in_main(
        "x = []", *repeat("v# = len(x)\nif v#: x = [#]\n", 2000 * scale).splitlines()
    ),
    "one_line": lambda scale: f"x = [{repeat('{#: str(#)}, ', 5000 * scale)}]",
    "errors": lambda scale: repeat("name# = unknown#\n", 2000 * scale),
    "append": lambda scale: in_main("x = ''", f"for i in range({500000 * scale}): x += 'piece'"),
    "append_to_entry": lambda scale: in_main("x = {0: ''}", f"for i in range({100000 * scale}): x[0] += 'piece'"),
    "index": lambda scale: in_main(f"s = 'aé' * {500000 * scale}", "for i in range(len(s)): x = s[i]"),
    # These stay in the cache at both sizes, so that its misses do not pass for growth.
    "dict_queue": lambda scale: in_main(
        f"x = {{i: i for i in range({1000 * scale})}}", "for i in range(300 * len(x)): x.popitem(); x[-1 - i] = i"
    ),
    "set_queue": lambda scale: in_main(
        f"x = set(range({1000 * scale}))", "for i in range(300 * len(x)): x.pop(); x.add(-1 - i)"
    ),
}

PROFILERS = {
    "": "",
    "--call-profile": "out",
    "--cpu-profile": "out --cpu-rate 10000",
    "--heap-profile": "out --heap-rate 1",
    "--heap-dump": "out",
    "--profile": "",
}
REPORTS = {"": "", "--lines": "", "--roots": "", "--macros": "", "--folded": "", "--html": "out", "--base": "old.pb"}


class Case(NamedTuple):
    name: str
    command: str
    # Commands that make its input.
    setup: tuple[str, ...] = ()
    job: int = 10
    status: int = 0


def cases(scale: int) -> Iterator[Case]:
    for file in ("functions", "one_function", "one_line"):
        for command in ("check --syntax-only", "check", "disasm"):
            yield Case(f"{command}: {file}", f"{command} {file}.star")
    yield Case("check: many files", "check " + repeat("parts/#.star ", 200 * scale))
    yield Case("check: errors", "check errors.star", status=1)
    for file in ("functions", "stacks", "deep", "objects", "loads"):
        # pprof and folded stacks spell out each stack, so ten times the depth is a hundred times the frames.
        job = 100 if file == "deep" else 10
        for option, value in PROFILERS.items():
            growth = 10 if option in ("", "--heap-dump") else job
            yield Case(f"run {option}".strip() + f": {file}", f"run {file}.star {option} {value}", job=growth)
        if file != "objects":
            setup = (f"run {file}.star --call-profile new.pb", f"run old/{file}.star --call-profile old.pb")
            for option, value in REPORTS.items():
                yield Case(f"report {option}".strip() + f": {file}", f"report new.pb {option} {value}", setup, job)
    parts = range(100 * scale)
    setup_parts = tuple(f"run parts/{part}.star --call-profile {part}.pb" for part in parts)
    yield Case("report: many profiles", "report " + repeat("#.pb ", len(parts)), setup_parts)
    for output in ("label_kind", "macros", "rules", "json"):
        yield Case(f"query --output {output}", f"query workspace --output {output}")
    for option, value in list(PROFILERS.items())[1:]:
        yield Case(f"query {option}", f"query workspace {option} {value}")
    yield Case("query: many globs", "query globs")
    yield Case("query: many exclusions", "query exclusions")
    for file in ("append", "append_to_entry", "index", "dict_queue", "set_queue"):
        yield Case(f"run: {file}", f"run {file}.star")


def generate(root: Path, scale: int) -> None:
    """Writes the inputs, and under old/ an earlier version of them in which one line in a hundred differs."""
    files = {f"{name}.star": text(scale) for name, text in FILES.items()}
    files |= {f"parts/{part}.star": repeat(FUNCTION, 10) for part in range(200 * scale)}
    for folder in ("parts", "old/parts"):
        (root / folder).mkdir(parents=True)
    for name, text in files.items():
        (root / name).write_text(text, encoding="utf-8")
        lines = [line if index % 100 else f"\n{line} # old" for index, line in enumerate(text.splitlines())]
        (root / "old" / name).write_text("\n".join(lines), encoding="utf-8")
    query.generate(root / "workspace", scale)
    names = repeat("#_a.c ", 1000 * scale).split()
    for workspace, build in {
        "globs": repeat('filegroup(name = "t#", srcs = glob(["#_*.c"]))\n', len(names)),
        "exclusions": f"filegroup(name = 't', srcs = glob(['*.c'], exclude = {names[::2]}))",
    }.items():
        (root / workspace).mkdir()
        for name in ["MODULE.bazel", *names]:
            (root / workspace / name).touch()
        (root / workspace / "BUILD").write_text(build)


def seconds(larkspur: Path, command: str, root: Path, status: int = 0) -> float:
    with (root / "output").open("w") as output:
        process = subprocess.Popen([larkspur, *command.split()], cwd=root, stdout=output, stderr=output)
        _, outcome, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(outcome)
    if process.returncode != status:
        sys.exit(f"{command:.80} exited with status {process.returncode}\n{(root / 'output').read_text():.1000}")
    return usage.ru_utime + usage.ru_stime


def measure(larkspur: Path, case: Case, root: Path, runs: int) -> float:
    for command in case.setup:
        seconds(larkspur, command, root)
    return min(seconds(larkspur, case.command, root, case.status) for _ in range(runs))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("larkspur", type=Path)
    parser.add_argument("--only", default="*", metavar="GLOB", help="the rows to time")
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    marked = 0
    with tempfile.TemporaryDirectory() as folder:
        roots = [Path(folder, "x1"), Path(folder, "x10")]
        generate(roots[0], 1)
        generate(roots[1], 10)
        print(f"{'':36}{'x1 ms':>9}{'x10 ms':>9}{'growth':>8}{'job':>5}")
        for pair in zip(cases(1), cases(10), strict=True):
            name, job = pair[0].name, pair[0].job
            if fnmatch.fnmatchcase(name, args.only):
                small, large = (measure(args.larkspur.resolve(), pair[i], roots[i], args.runs) for i in (0, 1))
                mark = "  outgrows its job" if large > 2 * job * small else ""
                marked += bool(mark)
                print(f"{name:36}{small * 1e3:9.1f}{large * 1e3:9.1f}{large / small:8.1f}{job:5}{mark}", flush=True)
    return 1 if marked else 0


if __name__ == "__main__":
    sys.exit(main())
