#!/usr/bin/env python3
"""Time the programs in benches/programs with each profiler and without.

    overhead.py target/release/larkspur [--only '*100 Hz'] [--runs N]

The runs take turns, and each keeps its least CPU time. That is the whole process's, so it includes starting the
profiler and writing its file. The row for no profiler shows how much of a difference is noise.
"""

import argparse
import fnmatch
import statistics
import tempfile
from pathlib import Path

from scaling import seconds
from scaling_cases import Case

OPTIONS = {
    "none": "",
    "CPU at 100 Hz": "--cpu-profile out --cpu-rate 100",
    "CPU at 1,000 Hz": "--cpu-profile out",
    "the sampling thread at 100 Hz": "--cpu-profile out --cpu-timer thread --cpu-rate 100",
    "the sampling thread at 1,000 Hz": "--cpu-profile out --cpu-timer thread",
    "heap": "--heap-profile out",
    "calls": "--call-profile out",
    "steps": "--step-profile out",
    "coverage": "--coverage out",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("larkspur", type=Path)
    parser.add_argument("--only", default="*", metavar="GLOB", help="the rows to time")
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()
    rows = [name for name in OPTIONS if name == "none" or fnmatch.fnmatchcase(name, args.only)]
    ratios: dict[str, list[float]] = {name: [] for name in rows}
    with tempfile.TemporaryDirectory() as folder:
        for program in sorted(Path(__file__).parent.glob("programs/*.star")):
            Path(folder, "main.star").write_bytes(program.read_bytes())
            cases = [Case(name, f"run main.star {OPTIONS[name]}") for name in ["none", *rows]]
            turns = [[seconds(args.larkspur.resolve(), case, Path(folder)) for case in cases] for _ in range(args.runs)]
            plain, *others = map(min, zip(*turns, strict=True))
            for name, time in zip(rows, others, strict=True):
                ratios[name].append(time / plain)
    print(f"{'':34}{'median':>8}{'worst':>8}")
    for name, its in ratios.items():
        print(f"{name:34}{statistics.median(its):8.3f}{max(its):8.2f}")


if __name__ == "__main__":
    main()
