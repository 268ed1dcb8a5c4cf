#!/usr/bin/env python3
"""Time every command and module on generated inputs, at one size and at ten times that size.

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
import time
from pathlib import Path

from scaling_cases import Case, cases, generate


def seconds(larkspur: Path, case: Case, root: Path) -> float:
    # An output may replace only a file of its own format.
    (root / "out").unlink(missing_ok=True)
    printed = root / "output"
    with printed.open("w") as output:
        command = [str(larkspur), *case.command.split()]
        process = subprocess.Popen(command, cwd=root, stdin=subprocess.PIPE, stdout=output, stderr=output)
        assert process.stdin
        with process.stdin as stdin:
            stdin.write((root / case.stdin).read_bytes() if case.stdin else b"")
            stdin.flush()
            # The debugger would take the end of its input as a wish to stop the program.
            while case.command == "dap" and b'"terminated"' not in printed.read_bytes():
                time.sleep(0.05)
        _, outcome, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(outcome)
    if process.returncode != case.status:
        sys.exit(f"{case.command:.80} exited with status {process.returncode}\n{printed.read_text():.1000}")
    return usage.ru_utime + usage.ru_stime


def measure(larkspur: Path, case: Case, root: Path, runs: int) -> float:
    for command in case.setup:
        seconds(larkspur, Case("setup", command), root)
    return min(seconds(larkspur, case, root) for _ in range(runs))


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
