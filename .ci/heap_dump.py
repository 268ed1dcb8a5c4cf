"""Checks heap dumps against VisualVM's heap library, and that large ones are cheap to write.

usage: heap_dump.py LARKSPUR_BINARY

It needs Debian's apt. It unpacks the visualvm package under target/, and installs a JDK if there is none.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
UNPACKED = HERE.parent / "target" / "visualvm"
LIBRARY = UNPACKED / "usr/share/visualvm/visualvm/modules/org-graalvm-visualvm-lib-jfluid-heap.jar"

VALUES = """
def adder(addends):
    return lambda x: x + addends[0]
people = [struct(name = "person %d" % (1000 + i), age = i) for i in range(1000)]
table = {i: i + 0.5 for i in range(100)}
shared = [None] * 50
first, second = (shared,), (shared,)
closure = adder([1, 2, 3])
plain = "built " + str(len(people))
accented = "caf" + chr(233) + " " + chr(0x1f600)
integer = -(1 << 40) - len(table)
real = len(table) / 8
"""
FAILING = """
def inner(argument):
    local = list(range(len(argument)))
    fail("stop")
inner("left behind")
"""
WIDE = "x = [[(i,) for i in range(1000)] for _ in range({size} // 1000)]"
DEEP = """
def nest():
    x = []
    for _ in range({size}):
        x = [x]
    return x
x = nest()
"""

Facts = dict[tuple[str, str], str]


def install() -> None:
    """Fetches what is missing."""
    if shutil.which("javac") and LIBRARY.exists():
        return
    apt = ["apt-get", "-qq"] if os.geteuid() == 0 else ["sudo", "apt-get", "-qq"]
    subprocess.run([*apt, "update"], check=True)
    if not shutil.which("javac"):
        subprocess.run([*apt, "install", "-y", "--no-install-recommends", "default-jdk-headless"], check=True)
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["apt-get", "-qq", "download", "visualvm"], cwd=folder, check=True)
        UNPACKED.mkdir(parents=True, exist_ok=True)
        subprocess.run(["dpkg", "-x", *Path(folder).glob("visualvm_*.deb"), UNPACKED], check=True)


def read_with_visualvm(larkspur: str, script: str, *flags: str, status: int = 0) -> Facts:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "a.star").write_text(script)
        run = [larkspur, "run", "a.star", "--heap-dump", "a.hprof"]
        ran = subprocess.run(run, cwd=folder, capture_output=True, text=True, check=False)
        if ran.returncode != status:
            sys.exit(f"larkspur ended with status {ran.returncode}:\n{ran.stderr}")
        java = ["java", "-cp", str(LIBRARY), str(HERE / "heap_dump.java"), "a.hprof", *flags]
        lines = subprocess.check_output(java, cwd=folder, text=True).splitlines()
    return {(kind, name): value for kind, name, value in (line.split("\t") for line in lines)}


def instance(field_bytes: int) -> int:
    """A value's size as VisualVM computes it: a header, its fields, `$size` and `$frozen`."""
    return (16 + field_bytes + 9 + 7) // 8 * 8


def array(data_bytes: int) -> int:
    """A header, the length and the data."""
    return (16 + 4 + data_bytes + 7) // 8 * 8


def string(data_bytes: int) -> int:
    return instance(9) + array(data_bytes)


def sequence(length: int) -> int:
    return instance(8) + array(8 * length)


def compare(found: Facts, expected: dict[tuple[str, str], object]) -> bool:
    wrong = {key: value for key, value in expected.items() if found.get(key) != str(value)}
    for key, value in wrong.items():
        print(f"FAIL {' of '.join(key)}: got {found.get(key)}, want {value}")
    print(f"VisualVM: {len(expected) - len(wrong)} of {len(expected)} facts are as the script built them")
    return not wrong


def check_values(larkspur: str) -> bool:
    number = instance(8)
    shape = sequence(2) + string(len("name")) + string(len("age"))
    person = instance(3 * 8) + string(len("person 1000")) + number
    return compare(
        read_with_visualvm(larkspur, VALUES),
        {
            ("count", "starlark.struct(age, name)"): 1000,
            ("count", "starlark.list"): 3,
            ("count", "starlark.tuple"): 2,
            ("count", "starlark.dict"): 1,
            ("count", "starlark.int"): 1000 + 100 + 3 + 1,
            ("count", "starlark.float"): 100 + 1,
            ("count", "starlark.NoneType"): 1,
            ("count", "starlark.function(lambda at a.star:3)"): 1,
            # The names, two field names, two globals and the root's name.
            ("count", "java.lang.String"): 1000 + 2 + 2 + 1,
            ("text", "plain"): b"built 1000".hex(),
            ("text", "accented"): "caf\xe9 \U0001f600".encode().hex(),
            ("number", "integer"): -(1 << 40) - 100,
            ("number", "real"): 12.5,
            ("retained", "people"): sequence(1000) + 1000 * person + shape,
            ("retained", "table"): instance(2 * 8) + 2 * array(8 * 100) + 200 * number,
            ("retained", "shared"): sequence(50) + instance(0),
            ("retained", "first"): sequence(1),
            ("retained", "closure"): instance(2 * 8) + sequence(3) + 3 * number,
            ("retained", "accented"): string(2 * 7),
        },
    )


def check_frames(larkspur: str) -> bool:
    return compare(
        read_with_visualvm(larkspur, FAILING, status=1),
        {
            ("frame", "inner"): "a.star:4",
            ("frame", "<toplevel>"): "a.star:5",
            ("text", "argument"): b"left behind".hex(),
            ("retained", "local"): sequence(11) + 11 * instance(8),
        },
    )


@dataclass
class Cost:
    seconds: float
    megabytes: float


def cost(larkspur: str, script: str, *flags: str) -> Cost:
    """The least CPU time and peak memory of three runs."""
    costs = []
    for _ in range(3):
        _, status, usage = os.wait4(os.posix_spawnp(larkspur, [larkspur, "run", "-c", script, *flags], os.environ), 0)
        if status != 0:
            sys.exit(f"larkspur failed on {script}")
        costs.append(Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024))
    return Cost(min(cost.seconds for cost in costs), min(cost.megabytes for cost in costs))


def check_scale(larkspur: str, name: str, script: str, size: int) -> bool:
    """Ten times the objects may take at most twice as long each, and a dump adds at most a tenth to the memory."""
    small = cost(larkspur, script.format(size=size // 10), "--heap-dump", os.devnull)
    large = cost(larkspur, script.format(size=size), "--heap-dump", os.devnull)
    # A heap profile keeps the same results alive.
    plain = cost(larkspur, script.format(size=size), "--heap-profile", os.devnull, "--heap-rate", "1GiB")
    passed = large.seconds < 20 * small.seconds and large.megabytes < 1.1 * plain.megabytes
    print(
        f"{'' if passed else 'FAIL '}{size} {name}: {large.seconds:.2f} s and {large.megabytes:.0f} MB with a dump,"
        f" {plain.seconds:.2f} s and {plain.megabytes:.0f} MB without; a tenth of them {small.seconds:.2f} s"
    )
    return passed


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    larkspur = str(Path(sys.argv[1]).resolve())
    install()
    deep = read_with_visualvm(larkspur, DEEP.format(size=1_000_000), "--counts")
    results = [
        check_values(larkspur),
        check_frames(larkspur),
        compare(deep, {("count", "starlark.list"): 1_000_001}),
        check_scale(larkspur, "tuples", WIDE, 10_000_000),
        check_scale(larkspur, "nested lists", DEEP, 1_000_000),
    ]
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
