"""Checks `larkspur query` against Bazel's answers for four real workspaces, and runs bazel-skylib's unit tests.

usage: workspaces.py SHARED_DIR LARKSPUR_BINARY

SHARED_DIR/workspaces holds skeleton.tar.xz (the workspaces and their repositories) and answers.tar.xz.
"""

import difflib
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

# The packages that need a repository that is not there. Bazel fails on the same ones.
MUST_FAIL = {
    "abseil": [],
    "skylib": ["gazelle/bzl", "tests/directory"],
    "bazel": [
        "src/java_tools/buildjar/java/com/google/devtools/build/java/turbine",
        "src/test/java/com/google/devtools/build/lib/vfs/bazel",
        "tools/build_defs/repo",
    ],
    "grpc": [
        "examples/android/binder/java/io/grpc/binder/cpp/exampleclient",
        "examples/android/binder/java/io/grpc/binder/cpp/exampleserver",
        "src/core/ext/transport/binder/java/io/grpc/binder/cpp",
        "third_party/toolchains",
    ],
}

# The libraries of bazel-skylib whose tests need no analysis. They have 48 between them.
SKYLIB_SUITES = ["collections", "dicts", "new_sets", "partial", "paths", "shell", "structs", "types", "versions"]


def query(larkspur: Path, root: Path, name: str, *flags: str, version: str = "7") -> subprocess.CompletedProcess[str]:
    command = [str(larkspur), "query", f"ws/{name}", "--repos", "repos", "--repo", "bazel_tools=ws/bazel"]
    return subprocess.run(
        [*command, "--bazel-version", version, *flags], cwd=root, capture_output=True, text=True, check=False
    )


def same(what: str, got: list[str], want: list[str]) -> bool:
    differences = list(difflib.unified_diff(want, got, "want", "got", lineterm="", n=0)) if got != want else []
    print(f"{'FAIL' if differences else 'ok  '} {what}: {len(want)} lines", *differences[:20], sep="\n")
    return not differences


def check(larkspur: Path, root: Path, name: str) -> list[bool]:
    def answer(suffix: str) -> list[str]:
        return sorted((root / "answers" / f"{name}.{suffix}").read_text().splitlines())

    listed = query(larkspur, root, name)
    targets = listed.stdout.splitlines()
    failed = sorted(re.findall(r"^ +//(\S*)$", listed.stderr, re.MULTILINE))
    results = [
        same(f"{name} targets", sorted(targets), answer("targets")),
        same(f"{name} macros", query(larkspur, root, name, "--output", "macros").stdout.splitlines(), answer("macros")),
        same(f"{name} order with one job", query(larkspur, root, name, "--jobs", "1").stdout.splitlines(), targets),
        same(f"{name} failed packages", failed, MUST_FAIL[name]),
        same(f"{name} status", [str(listed.returncode)], ["3" if MUST_FAIL[name] else "0"]),
    ]
    if name == "bazel":
        want = answer("filegroup-srcs")
        named = {line.split("\t")[0] for line in want}
        rows = map(json.loads, query(larkspur, root, name, "--output", "json").stdout.splitlines())
        got = [f"{row['label']}\t{src}" for row in rows if row["label"] in named for src in row["attributes"]["srcs"]]
        results.append(same(f"{name} filegroup contents", sorted(got), want))
    return results


def check_costs(larkspur: Path, root: Path, shared: Path) -> list[bool]:
    """Compares each macro's share of `bazel_cpu` with its share in a warm Bazel, and two runs with each other."""
    costs, results = shared / "bazel" / "costs", []
    (root / "ws" / "workspace").symlink_to(costs / "workspace")
    for name, version in (("workspace", "9"), ("grpc", "7")):
        profiles = [root / f"{name}.{jobs}.pb.gz" for jobs in (1, 8)]
        for jobs, profile in zip((1, 8), profiles, strict=True):
            query(larkspur, root, name, "--jobs", str(jobs), "--step-profile", str(profile), version=version)
        is_same = profiles[0].read_bytes() == profiles[1].read_bytes()
        print(f"{'ok  ' if is_same else 'FAIL'} {name} steps with 1 and 8 jobs", flush=True)
        command = [sys.executable, shared / "bazel" / "check_costs.py", costs / f"{name}.tsv", larkspur, profiles[0]]
        results += [is_same, subprocess.run([str(word) for word in command], check=False).returncode == 0]
    return results


def check_unit_tests(larkspur: Path, root: Path) -> list[bool]:
    """Runs bazel-skylib's tests as they are, and again with a fault in `paths.bzl`."""
    skylib = root / "ws" / "skylib"

    def test() -> tuple[list[str], list[str]]:
        options = ["--repos", "../../repos", "--repo", "bazel_tools=../bazel", "--bazel-version", "7"]
        command = [str(larkspur), "test", *options, *(f"//tests:{name}_tests" for name in SKYLIB_SUITES)]
        done = subprocess.run(command, cwd=skylib, capture_output=True, text=True, check=False)
        lines = done.stdout.splitlines()
        return [*lines[-1:], f"status {done.returncode}"], lines

    sound, _ = test()
    paths = skylib / "lib" / "paths.bzl"
    paths.write_text(paths.read_text().replace('p.rpartition("/")[-1]', 'p.partition("/")[-1]'))
    faulty, lines = test()
    places = {line.split()[1].split(":")[0] for line in lines if line.lstrip().startswith("-->")}
    return [
        same("skylib's unit tests", sound, ["48 passed, 0 failed", "status 0"]),
        same("skylib's unit tests with a fault", faulty, ["45 passed, 3 failed", "status 1"]),
        same("the files of the failed assertions", sorted(places), ["tests/paths_tests.bzl"]),
    ]


def main() -> int:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    shared, larkspur = (Path(argument).resolve() for argument in sys.argv[1:])
    with tempfile.TemporaryDirectory() as folder:
        for archive in ("skeleton", "answers"):
            subprocess.run(["tar", "xf", shared / "workspaces" / f"{archive}.tar.xz", "-C", folder], check=True)
        results = [result for name in MUST_FAIL for result in check(larkspur, Path(folder), name)]
        results += check_costs(larkspur, Path(folder), shared)
        results += check_unit_tests(larkspur, Path(folder))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
