"""Fills fuzz/corpus/ from the project's own tests and examples: `python3 fuzz/seed.py LARKSPUR_BINARY`."""

import gzip
import hashlib
import random
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

FUZZ = Path(__file__).resolve().parent
ROOT = FUZZ.parent


def programs() -> Iterator[str]:
    """Each test program without its failing lines, and each of those lines alone."""
    for path in sorted(ROOT.glob("crates/*/tests/**/*.star")):
        for program in re.split(r"(?m)^---.*\n", path.read_text()):
            yield re.sub(r"(?m)^.*###.*\n", "", program)
            yield from re.findall(r"(?m)^(.*)###", program)


def profiles(larkspur: str) -> Iterator[bytes]:
    """Each kind of profile, unpacked so that a mutation reaches the protocol buffer."""
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "profile")
        for option in ["--cpu-profile", "--call-profile"]:
            subprocess.run([larkspur, "run", ROOT / "examples/hello.star", option, output], check=True)
            yield output.read_bytes()
            yield gzip.decompress(output.read_bytes())


def main(larkspur: str) -> None:
    sources = [program.encode() for program in programs()]
    choices = [random.Random(seed).randbytes(300) for seed in range(50)]
    # The fuzzer has no assertions, and a program should not stop at its first one.
    runnable = [re.sub(rb"\b(eq|yes|no|fails)\(", b"print(", source) for source in sources]
    seeds = {
        "parse": sources,
        "compile": runnable,
        "run": runnable + [b"\0" + it for it in choices],
        "optimize": choices,
        "json": [it[1] for source in sources for it in re.findall(rb"""json\.\w+\(r?(['"])(.*?)\1""", source)],
        "pprof": list(profiles(larkspur)),
    }
    for target, inputs in seeds.items():
        folder = FUZZ / "corpus" / target
        folder.mkdir(parents=True, exist_ok=True)
        for data in inputs:
            (folder / hashlib.sha1(data).hexdigest()).write_bytes(data)


if __name__ == "__main__":
    main(*sys.argv[1:])
