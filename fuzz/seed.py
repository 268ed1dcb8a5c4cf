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
# Separates the fields of an input, as in src/check.rs.
SEPARATOR = b"\x1f"


def programs() -> Iterator[str]:
    """Each test program without its failing lines, and each of those lines alone."""
    for path in sorted(ROOT.glob("crates/*/tests/**/*.star")):
        for program in re.split(r"(?m)^---.*\n", path.read_text()):
            yield re.sub(r"(?m)^.*###.*\n", "", program)
            yield from re.findall(r"(?m)^(.*)###", program)


def literals(*patterns: str) -> Iterator[bytes]:
    """The string literals in some tests: each alone, and those of each line as the fields of one input."""
    for path in sorted(path for pattern in patterns for path in ROOT.glob(pattern)):
        for line in path.read_bytes().splitlines():
            found = re.findall(rb"""(r?)(["'])((?:\\.|(?!\2).)*)\2""", line)
            texts = [text if raw else unescape(text) for raw, _, text in found]
            yield from texts
            yield SEPARATOR.join(texts)


def unescape(text: bytes) -> bytes:
    return re.sub(rb"\\(.)", lambda escape: {b"n": b"\n", b"r": b"\r", b"t": b"\t"}.get(escape[1], escape[1]), text)


def settings() -> Iterator[bytes]:
    """The files that the tests of Bazel's set-up write, each in the field that the target has for it."""
    names = [
        b".bazelrc",
        b".bazelversion",
        b".bazeliskrc",
        b"MODULE.bazel",
        b"WORKSPACE",
        b"REPO.bazel",
        b".bazelignore",
    ]
    tests = b"".join(path.read_bytes() for path in sorted(ROOT.glob("crates/larkspur-bazel/tests/it/*.rs")))
    for field, name in enumerate(names):
        for text in re.findall(rb'(?s)"%s",\s*&?"((?:\\.|[^"])*)"' % re.escape(name), tests):
            yield SEPARATOR * field + unescape(text)
    yield from literals("crates/larkspur-bazel/tests/it/setup.rs")


def messages() -> Iterator[bytes]:
    """Pairs of framed messages."""
    for body in [b"{}", b'{"seq": 1, "type": "request", "command": "initialize", "arguments": {"a": [1.5, null]}}']:
        for headers in [b"", b"Content-Type: application/json\r\n"]:
            yield 2 * (b"Content-Length: %d\r\n%s\r\n%s" % (len(body), headers, body))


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
    labels = set(literals("crates/larkspur-bazel/src/model/label.rs", "crates/larkspur-bazel/tests/it/globs.rs"))
    seeds = {
        "parse": sources,
        "compile": runnable,
        "run": runnable + [b"\0" + it for it in choices],
        "optimize": choices + [b"#\ndef main():\n" + re.sub(rb"(?m)^", b"  ", it) + b"\nmain()" for it in runnable],
        "types": runnable + list(literals("crates/larkspur/tests/api/documenting.rs")),
        "text": list(literals(*(f"crates/*/tests/**/{name}.star" for name in ["formatting", "base64", "floats"]))),
        "regex": list(literals("crates/larkspur-modules/tests/cases/re*")),
        "time": list(literals("crates/larkspur-modules/tests/cases/time*")),
        "yaml": list(literals("crates/larkspur-modules/tests/cases/yaml*")),
        "query": list(
            literals("crates/larkspur-bazel/tests/it/quer*.rs", "crates/larkspur-bazel/tests/it/affected.rs")
        ),
        "labels": [bytes([use]) + it for it in labels for use in range(6)],
        "settings": list(settings()),
        "framing": list(messages()),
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
