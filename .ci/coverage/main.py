"""Compares `--coverage` with CPython on seeded random programs, then gives the results to `genhtml`.

python3 .ci/coverage/main.py LARKSPUR_BINARY [SEED]

Lines and calls are counted by `sys.settrace`. Branches are counted by running a copy of the program in which every
condition and loop reports its outcome.
"""

import ast
import contextlib
import subprocess
import sys
import tempfile
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from types import CodeType, FrameType
from typing import Any

from programs import Generator

PROGRAMS = 500


@dataclass
class Counts:
    failed: bool = False
    lines: Counter[int] = field(default_factory=Counter)
    calls: Counter[int] = field(default_factory=Counter)
    # For each line, how often each of its decisions went each way, sorted.
    branches: dict[int, list[list[int]]] = field(default_factory=lambda: defaultdict(list))


def has_failed(code: CodeType, names: dict[str, object]) -> bool:
    with contextlib.suppress(ZeroDivisionError):
        exec(code, names)  # noqa: S102
        return False
    return True


def trace(tree: ast.Module, counts: Counts) -> None:
    """Releases of CPython disagree on whether a comprehension's turns are visits to its line. Here they are not."""
    loop_lines = {node.lineno for node in ast.walk(tree) if isinstance(node, ast.For | ast.While)}

    def on_call(frame: FrameType, _event: str, _argument: object) -> Any:
        if frame.f_code.co_filename != "program" or frame.f_code.co_name in ("<listcomp>", "<dictcomp>"):
            return None
        counts.calls[frame.f_code.co_firstlineno] += frame.f_code.co_name != "<module>"
        previous = 0

        def on_event(frame: FrameType, event: str, _argument: object) -> Any:
            nonlocal previous
            if event == "line":
                counts.lines[frame.f_lineno] += frame.f_lineno != previous or previous in loop_lines
                previous = frame.f_lineno
            return on_event

        return on_event

    code = compile(tree, "program", "exec")
    sys.settrace(on_call)
    counts.failed = has_failed(code, {})
    sys.settrace(None)


def count_branches(tree: ast.Module, counts: Counts) -> None:
    outcomes: list[list[int]] = []

    def decide(number: int, value: object) -> object:
        outcomes[number][not value] += 1
        return value

    def iterate(number: int, values: Iterable[object]) -> Iterator[object]:
        for value in values:
            outcomes[number][0] += 1
            yield value
        outcomes[number][1] += 1

    def watched(watcher: str, node: ast.expr) -> ast.expr:
        outcomes.append([0, 0])
        counts.branches[node.lineno].append(outcomes[-1])
        call = ast.Call(ast.Name(watcher, ast.Load()), [ast.Constant(len(outcomes) - 1), node], [])
        return ast.copy_location(call, node)

    for node in list(ast.walk(tree)):
        if isinstance(node, ast.If | ast.While | ast.IfExp):
            node.test = watched("decide", node.test)
        if isinstance(node, ast.BoolOp):
            node.values[:-1] = [watched("decide", operand) for operand in node.values[:-1]]
        if isinstance(node, ast.For | ast.comprehension):
            node.iter = watched("iterate", node.iter)
        if isinstance(node, ast.comprehension):
            node.ifs = [watched("decide", condition) for condition in node.ifs]
    has_failed(compile(ast.fix_missing_locations(tree), "program", "exec"), {"decide": decide, "iterate": iterate})


def expected(text: str) -> Counts:
    counts, tree = Counts(), ast.parse(text)
    for node in ast.walk(tree):
        is_docstring = isinstance(node, ast.Expr) and ast.unparse(node).startswith(("'", '"'))
        if isinstance(node, ast.stmt) and not is_docstring:
            counts.lines[node.lineno] = 0
    trace(tree, counts)
    count_branches(tree, counts)
    return counts


def measured(binary: Path, program: Path) -> Counts:
    output = program.with_suffix(".info")
    run = subprocess.run([binary, "run", program, "--coverage", output], check=False, capture_output=True, text=True)
    assert run.returncode == 0 or "by zero" in run.stderr, run.stderr
    counts, starts = Counts(failed=run.returncode != 0), {}
    for record in output.read_text().splitlines():
        kind, _, fields = record.partition(":")
        match kind, fields.split(","):
            case "DA", [line, count]:
                counts.lines[int(line)] = int(count)
            case "FN", [line, name]:
                starts[name] = int(line)
            case "FNDA", [count, name]:
                counts.calls[starts[name]] += int(count)
            case "BRDA", [line, _, "0", taken]:
                counts.branches[int(line)].append([int(taken.replace("-", "0"))])
            case "BRDA", [line, _, "1", taken]:
                counts.branches[int(line)][-1].append(int(taken.replace("-", "0")))
    return counts


def differences(text: str, got: Counts, want: Counts) -> Iterator[str]:
    if got.failed != want.failed:
        yield f"it failed: {got.failed}, want {want.failed}"
    for number, line in enumerate(text.splitlines(), 1):
        ours, theirs = ((it.lines.get(number), it.calls[number], sorted(it.branches[number])) for it in (got, want))
        if ours != theirs:
            yield f"line {number}: (count, calls, branches) are {ours}, want {theirs}: {line}"


def genhtml_accepts(folder: Path) -> bool:
    tracefiles = sorted(folder.glob("*.info"))[:50]
    command: list[str | Path] = ["genhtml", "--quiet", "--branch-coverage", "-o", folder / "html", *tracefiles]
    run = subprocess.run(command, check=False, capture_output=True, text=True)
    print(f"genhtml: status {run.returncode}, {len(run.stderr.splitlines())} lines of warnings\n{run.stderr}", end="")
    return run.returncode == 0 and not run.stderr and (folder / "html/index.html").exists()


def main(binary: Path, seed: int) -> int:
    warnings.simplefilter("ignore", SyntaxWarning)
    random, wrong, totals = Random(seed), 0, Counter[str]()
    with tempfile.TemporaryDirectory() as folder:
        for index in range(PROGRAMS):
            text, program = Generator(random).program(), Path(folder, f"{index}.star")
            program.write_text(text)
            want = expected(text)
            totals.update(lines=len(want.lines), decisions=sum(map(len, want.branches.values())), failures=want.failed)
            if complaint := next(differences(text, measured(binary, program), want), None):
                wrong += 1
                print(f"  program {index}: {complaint[:600]}")
        print(f"coverage: {PROGRAMS - wrong} of {PROGRAMS} programs agree with CPython; they have {dict(totals)}")
        return int(not genhtml_accepts(Path(folder)) or wrong > 0)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 1))
