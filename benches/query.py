#!/usr/bin/env python3
"""Times `larkspur query` on gRPC, and on generated workspaces of gRPC's size and ten times that.

usage: query.py LARKSPUR_BINARY [--skeleton skeleton.tar.xz] [--runs N]

The archive holds ws/grpc, ws/bazel and repos. Without it, only the generated workspaces are timed.
Each figure is the median of the runs, for the whole process with its output going to a file.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

# At scale 1 there are 180 packages and 37,980 targets, most of them from a macro, as in gRPC.
PACKAGES = 180

MACROS = """
def _impl(ctx):
    pass

_ATTRS = {"srcs": attr.label_list(), "deps": attr.label_list(), "copts": attr.string_list()}
library = rule(implementation = _impl, attrs = _ATTRS)
script_test = rule(implementation = _impl, attrs = _ATTRS, test = True)

def component(name, srcs, deps = [], **kwargs):
    copts = select({"//:windows": ["/W4"], "//conditions:default": ["-Wall"]})
    library(name = name, srcs = srcs, deps = deps + ["//:base"], copts = copts + ["-DPART=" + name], **kwargs)

def end_to_end_tests(name, cases):
    for case in cases:
        for fixture in ["plain", "tls", "proxy", "local", "compressed"]:
            for poller in ["epoll", "poll"]:
                script_test(
                    name = "%s_%s@%s@poller=%s" % (name, fixture, case, poller),
                    srcs = ["run.sh"],
                    deps = [":part_0"],
                    args = ["$(location :part_0)", case, fixture, poller],
                    tags = ["no_windows", "fixture_" + fixture],
                    flaky = fixture == "proxy",
                )
"""


def generate(root: Path, scale: int) -> None:
    root.mkdir()
    (root / "MODULE.bazel").write_text('module(name = "generated")\n')
    (root / "BUILD").touch()
    (root / "macros.bzl").write_text(MACROS)
    for number in range(PACKAGES * scale):
        package = root / f"area_{number // 30}" / f"package_{number}"
        lines = ['load("//:macros.bzl", "component", "end_to_end_tests")']
        for part in range(11):
            (package / f"part_{part}").mkdir(parents=True)
            for file in range(4):
                (package / f"part_{part}" / f"file_{file}.cc").touch()
            lines.append(f'component(name = "part_{part}", srcs = glob(["part_{part}/**/*.cc"]))')
        lines.append(f'end_to_end_tests(name = "e2e", cases = {[f"case_{case}" for case in range(20)]})')
        (package / "BUILD").write_text("\n".join(lines) + "\n")


def measure(name: str, command: list[str], root: Path, runs: int) -> None:
    samples = []
    for _ in range(runs):
        with (root / "output").open("w") as output:
            start = time.perf_counter()
            process = subprocess.Popen(command, cwd=root, stdout=output, stderr=subprocess.DEVNULL)
            _, status, usage = os.wait4(process.pid, 0)
            samples.append((time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024))
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in (0, 3):
            raise SystemExit(f"{' '.join(command)} exited with status {process.returncode}")
    wall, cpu, memory = (statistics.median(column) for column in zip(*samples, strict=True))
    with (root / "output").open() as output:
        print(f"{name:14} {sum(1 for _ in output):8} {wall:8.3f} {cpu:8.3f} {memory:9.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("larkspur", type=Path)
    parser.add_argument("--skeleton", type=Path)
    parser.add_argument("--runs", type=int, default=11)
    options = parser.parse_args()
    query = [str(options.larkspur.resolve()), "query"]
    print(f"{'workspace':14} {'targets':>8} {'wall s':>8} {'CPU s':>8} {'peak MiB':>9}")
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        if options.skeleton:
            subprocess.run(["tar", "xf", options.skeleton, "-C", root], check=True)
            flags = ["--repos", "repos", "--repo", "bazel_tools=ws/bazel", "--bazel-version", "7"]
            measure("grpc", [*query, "ws/grpc", *flags], root, options.runs)
        for scale in (1, 10):
            generate(root / f"x{scale}", scale)
            measure(f"generated x{scale}", [*query, f"x{scale}"], root, options.runs)


if __name__ == "__main__":
    main()
