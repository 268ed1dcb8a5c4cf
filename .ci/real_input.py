"""Runs Larkspur on real input: `python3 .ci/real_input.py SHARED_DIR LARKSPUR_BINARY`.

It checks the syntax of every BUILD and .bzl file in the workspaces, calls five of bazel-skylib's libraries, and runs
each program in `reports/`.
"""

import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

Outcome = tuple[str, bool, str]
"""What was tried, whether it went as it should, and what Larkspur said."""


def larkspur(binary: Path, *arguments: str | Path) -> subprocess.CompletedProcess[str]:
    command = [binary, *arguments]
    return subprocess.run(command, check=False, capture_output=True, text=True, errors="replace", timeout=120)


def check_syntax(binary: Path, skeleton: Path) -> Outcome:
    patterns = ["BUILD", "BUILD.bazel", "*.bzl"]
    files = sorted(path for pattern in patterns for path in skeleton.rglob(pattern) if path.is_file())
    result = larkspur(binary, "check", "--syntax-only", "--dialect", "bazel", *files)
    return f"the syntax of {len(files)} BUILD and .bzl files", result.returncode == 0, result.stderr


def call_skylib(binary: Path, skeleton: Path) -> Outcome:
    script = shutil.copy(Path(__file__).with_name("skylib.star"), skeleton / "ws/skylib/lib")
    result = larkspur(binary, "run", "--dialect", "bazel", script)
    # The script's last line fails on purpose, inside the library.
    passed = (result.returncode, result.stdout) == (1, "all answers are right\n") and "not beneath" in result.stderr
    return "bazel-skylib", passed, result.stderr


def run_report(binary: Path, program: Path) -> Outcome:
    """A first line of `# error: PATTERN` asks for that error."""
    expected = re.match(r"# error: (.*)", program.read_text())
    result = larkspur(binary, "run", program)
    if not expected:
        return program.name, result.returncode == 0, result.stderr
    # Only the message counts, since the excerpt below it repeats the program's own words.
    message = result.stderr.partition("\n")[0]
    return program.name, result.returncode == 1 and bool(re.search(expected[1], message)), result.stderr


def main(shared: Path, binary: Path) -> int:
    with tempfile.TemporaryDirectory() as folder:
        with tarfile.open(shared / "workspaces/skeleton.tar.xz") as archive:
            archive.extractall(folder, filter="tar")
        outcomes = [check_syntax(binary, Path(folder)), call_skylib(binary, Path(folder))]
    reports = sorted((shared / "reports").glob("*.star"))
    if not reports:
        sys.exit(f"{shared / 'reports'} has no programs")
    outcomes += [run_report(binary, program) for program in reports]
    for name, passed, said in outcomes:
        print(f"ok      {name}" if passed else f"FAILED  {name}\n{said}")
    return 0 if all(passed for _, passed, _ in outcomes) else 1


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    sys.exit(main(Path(sys.argv[1]), Path(sys.argv[2]).resolve()))
