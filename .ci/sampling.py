"""Checks the sampling thread from outside: `python3 .ci/sampling.py COMMAND...`, where the command starts `larkspur`.

The program has two loops whose work is 3:1, and then a `print` that is kept waiting for a second.
"""

import json
import subprocess
import sys
import tempfile
import time

LONG_LOOP, SHORT_LOOP, PRINT = 2, 3, 11
"""Lines of the program. Both loops are one piece of code, since two copies can differ in speed by where they lie."""

PROGRAM = """\
def work(n):
    spin(3 * n)
    spin(n)
def main():
    for _ in range(50):
        work({turns})
def spin(n):
    for i in range(n): x = i ^ n
text = "x" * 200000
main()
print(text)
"""

SAMPLES = 500
"""With this many, each turn of `work` has ten or more, and luck decides only which loop gets those at its ends."""

Row = dict[str, int]


def record(command: list[str], folder: str, option: str, turns: int) -> dict[int, Row]:
    """The lines of the profile that `option` asks for."""
    options = ["--cpu-timer", "thread", "--cpu-rate", "200", option, "profile"]
    with subprocess.Popen(
        [*command, "run", "-", *options], cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as run:
        assert run.stdin and run.stdout
        run.stdin.write(PROGRAM.format(turns=turns).encode())
        run.stdin.close()
        run.stdout.read(1)
        time.sleep(1)
        run.stdout.read()
    if run.returncode:
        sys.exit(f"the run ended with status {run.returncode}")
    report = json.loads(subprocess.check_output([*command, "report", "profile", "--json"], cwd=folder))
    return {line: {"self": 0, "total": 0, "count": 0} for line in (LONG_LOOP, SHORT_LOOP, PRINT)} | {
        row["line"]: row for row in report["lines"]
    }


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        turns, samples = 10_000, 0
        while samples < SAMPLES:
            cpu = record(sys.argv[1:], folder, "--cpu-profile", turns)
            samples = sum(row["count"] for row in cpu.values())
            if turns > 100_000_000:
                sys.exit(f"only {samples} samples")
            turns = int(turns * min(1.5 * SAMPLES / max(samples, 1), 100))
        wall = record(sys.argv[1:], folder, "--wall-profile", 1)
    ratio = cpu[LONG_LOOP]["total"] / cpu[SHORT_LOOP]["total"]
    waited, used = wall[PRINT]["self"] / 1e9, cpu[PRINT]["self"] / 1e9
    print(f"loops of 3:1 came out as {ratio:.2f}:1, from {samples} samples")
    print(
        f"a second in print took {waited:.2f} s in the wall profile, and {used:.3f} s in {cpu[PRINT]['count']} CPU samples"
    )
    if not (abs(ratio / 3 - 1) < 0.15 and waited > 0.9 and used < 0.1):
        sys.exit("the profiles are wrong")


if __name__ == "__main__":
    main()
