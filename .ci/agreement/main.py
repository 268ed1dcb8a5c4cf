"""Compares the library with CPython and libyaml on seeded random cases.

python3 .ci/agreement/main.py LARKSPUR_BINARY [SEED]
"""

import base64
import sys
from collections.abc import Iterator
from pathlib import Path
from random import Random

import documents
import formats
import patterns
from harness import Case, Fails, compare, literal


def base64_cases(random: Random, count: int) -> Iterator[Case]:
    for index in range(count):
        data = random.randbytes(400_000 + index if index < 3 else random.choice([random.randrange(8), index % 300]))
        url, raw = random.random() < 0.5, random.random() < 0.5
        encoding = literal(("url" if url else "standard") + ("_raw" if raw else ""))
        text = (base64.urlsafe_b64encode if url else base64.b64encode)(data).rstrip(b"=" if raw else b"")
        yield Case(f"base64.encode({data!r}, {encoding})", text.decode())
        yield Case(f"base64.decode({text!r}, {encoding})", data)
        yield Case(f"base64.decode({base64.encodebytes(data)!r})", data)
        if index % 20 == 19:
            yield Case(f"base64.decode({text + random.choice([b'!AAA', b'=====', b'A=A='])!r}, {encoding})", Fails)


def main(binary: Path, seed: int) -> int:
    agreed = [
        compare(binary, "base64", base64_cases(Random(seed), 1000)),
        compare(binary, "formats", formats.cases(Random(seed), 10_000)),
        compare(binary, "re", patterns.cases(Random(seed), 20_000), patterns.PRELUDE),
        compare(binary, "yaml, reading", documents.reading(Random(seed), 3000)),
        compare(binary, "yaml, writing", documents.writing(binary, Random(seed), 3000)),
    ]
    return int(not all(agreed))


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 1))
