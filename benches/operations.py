#!/usr/bin/env python3
"""Time every operator, built-in and method beside a peer, on small and large operands.

    operations.py --ours 'target/release/larkspur run' --peer PATH

Each statement runs in a loop, in a function that SETUP has given its variables. The two sizes show
both the fixed cost of an operation and its cost for each element. Times are the median nanoseconds of
user CPU for one statement; one that the peer lacks has no ratio.
"""

import argparse
import fnmatch
import resource
import shlex
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

SIZES = (8, 8000)
SETUP = """\
n = {size}; i = 12345; j = 77; f = 2.5; g = 0.75; big = 1 << 200; word = "word_3"; number = "12345"
ints = [k * 7919 % 10007 for k in range(n)]; twin = list(ints); fixed = tuple(ints); span = range(n)
words = ["word_%d" % k for k in ints] + [word]; pairs = list(zip(words, ints + [0]))
floats = [k / 3 for k in ints]
text = " ".join(words); same = text[:1] + text[1:]; lines = "\\n".join(words); digits = "1" * min(n, 400)
table = dict(pairs); other = dict(pairs); members = set(ints); more = set([k + 1 for k in ints])
record = struct(name = word, size = n); document = json.encode(table); scratch = []
"""
FUNCTIONS = """\
def pick(a, b):
  c = a
  return b if b else c
def optional(a, b = 1, c = None):
  return pick(a, b) if c else a
def variadic(*args, **kwargs):
  return kwargs if kwargs else args
library = struct(pick = pick, optional = optional)
"""

SCALAR = """
x = i + j; x = i * j; x = i // j; x = i % j; x = i / j; x = i & j; x = i << 3; x = -i; x = i < j; x = not i
x = f + g; x = f * i; x = f // g; x = f % g; x = f < g; x = big + big; x = big * big; x = big // i; x = big >> j
x = abs(i); x = bool(i); x = float(i); x = int(f); x = int(number); x = float(number); x = type(i); x = range(i)
x = str(i); x = str(f); x = str(big); x = repr(word); x = chr(j); x = ord(word[0]); x = min(i, j); x = max(i, j, 3)
x = word + word; x = word[1]; x = word[1:4]; x = word == "word_4"; x = word < "word_4"; x = len(word)
x = "%s-%d" % (word, i); x = "%x" % i; x = "{}-{}".format(word, i); x = "{a}".format(a = word)
x = word.startswith("wo"); x = word.endswith(("a", "3")); x = word.removeprefix("wo"); x = word.removesuffix("3")
x = [i, j]; x = (i, j); x = {word: i, "b": j}; x = dict(a = i, b = j); x = struct(a = i, b = j); x = lambda: i
x = record.name; x = getattr(record, "name"); x = hasattr(record, "none"); x = dir(record); x = record == record
x = ints[3]; ints[3] = i; x = table[word]; table[word] = i; x = table.get("none"); x = table.setdefault(word)
x = word in table; x = i in members; members.add(i); members.discard(j); x, y = pairs[0]; x = i in span
scratch.append(i) or scratch.pop(); scratch.insert(0, i) or scratch.clear(); table[word] = table.pop(word)
x = pick(i, j); x = optional(i); x = optional(i, c = None); x = pick(b = i, a = j); x = pick(*pairs[0])
x = variadic(i, j); x = variadic(a = i, b = j); x = library.pick(i, j); x = library.optional(i); x = -f; x = i | j
x = word + ".cc"; x = table["word_3"]; x = {"a": i, "b": j}; x = "{0}-{1}".format(word, i); x = "%r" % word
x = math.sqrt(f); x = math.floor(f); x = "%f" % f; x = word in ("a", "b"); x = word in scratch; x = " " * 4 + word
"""
SIZED = """
x = ints + twin; x = ints * 3; x = ints[1:]; x = ints[::-1]; x = ints == twin; x = ints < twin; x = -1 in ints
x = fixed + fixed; x = {fixed: 1}; x = words.index(word); x = list(ints); x = list(span); x = tuple(ints)
scratch.extend(ints) or scratch.clear(); words.remove(word) or words.append(word); x = [k for k in ints]
x = {k: k for k in words}; x = [k for k, _ in table.items()]; x = all(words); x = any([0] * n); x = max(ints)
x = min(words, key = len); x = sorted(ints); x = sorted(words); x = sorted(floats); x = sorted(pairs)
x = sorted(ints, key = lambda k: -k); x = reversed(ints); x = enumerate(ints); x = zip(ints, words)
x = dict(pairs); x = dict(table); x = table | other; x = table == other; other.update(table); x = table.keys()
x = table.values(); x = table.items(); x = set(ints); x = members | more; x = members & more; x = members - more
x = members ^ more; x = members.issubset(ints); x = members.union(ints); x = str(ints); x = repr(table)
x = text + text; x = text * 3; x = text[::2]; x = text == same; x = "none" in text; x = hash(text); x = int(digits)
x = text.find("none"); x = text.rfind("none"); x = text.count("d_"); x = text.count("_"); x = text.upper()
x = text.lower(); x = text.title(); x = text.capitalize(); x = digits.isdigit(); x = digits.isalnum()
x = text.islower(); x = text.strip(); x = text.lstrip("wo"); x = text.replace("word", "x"); x = repr(text)
x = text.split(); x = text.split(" "); x = text.split("d_"); x = text.rsplit(" "); x = lines.splitlines()
x = text.partition(" "); x = text.rpartition(" "); x = ", ".join(words); x = [c for c in text.elems()]
x = list(text.codepoints()); x = json.encode(table); x = json.encode(floats); x = json.decode(document)
"""


def statements(table: str) -> list[str]:
    return [statement for line in table.strip().splitlines() for statement in line.split("; ")]


def user_seconds(command: list[str], statement: str, size: int, count: int) -> float | None:
    """The time of a run with `count` turns of the loop, or None if it fails."""
    body = [*SETUP.format(size=size).splitlines(), f"for _ in range({count}):", *[f"  {statement}"] * 4]
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "operation.star")
        program.write_text(FUNCTIONS + "def main():\n" + "".join(f"  {line}\n" for line in body) + "main()\n")
        before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
        done = subprocess.run([*command, str(program)], capture_output=True, check=False)
    return None if done.returncode else resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before


def timer(command: list[str], statement: str, size: int, sized: bool, seconds: float) -> Callable[[], float] | None:
    """Lengthens the loop until it takes about `seconds`. The result times it, less the time that setting up takes."""
    count, setup = 200_000 // (size * 2 if sized else 1), user_seconds(command, statement, size, 0)
    while setup is not None and (total := user_seconds(command, statement, size, count)) is not None:
        if total - setup >= seconds / 2 or count > 10**8:
            return lambda: max((user_seconds(command, statement, size, count) or 0) - setup, 1e-6) * 1e9 / (count * 4)
        count = int(count * min(30, seconds / max(total - setup, 1e-4)))
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--ours", required=True, metavar="COMMAND")
    parser.add_argument("--peer", required=True, metavar="COMMAND")
    parser.add_argument("--only", default="*", metavar="GLOB", help="the statements to time")
    parser.add_argument("--seconds", type=float, default=0.1, help="for each timing")
    parser.add_argument("--runs", type=int, default=5, help="timings of each, by turns")
    args = parser.parse_args()
    cases = [(statement, SIZES[0], False) for statement in statements(SCALAR)]
    cases += [(statement, size, True) for statement in statements(SIZED) for size in SIZES]

    ratios = {}
    print(f"{'':46}{'size':>6}{'ours':>12}{'peer':>12}  speed-up")
    for statement, size, sized in cases:
        if not fnmatch.fnmatchcase(statement, args.only):
            continue
        timers = [timer(shlex.split(it), statement, size, sized, args.seconds) for it in (args.ours, args.peer)]
        if timers[0] is None:
            sys.exit(f"{statement} failed")
        rounds = [[time() for time in timers if time] for _ in range(args.runs)]
        ours, *peers = map(statistics.median, zip(*rounds, strict=True))
        row = f"{statement:46}{size if sized else '':6}{ours:12.1f}"
        for peer in peers:
            ratios[statement, size] = peer / ours
            row += f"{peer:12.1f}{peer / ours:9.2f}x"
        print(row, flush=True)
    slower = sum(ratio < 1 for ratio in ratios.values())
    print(f"geometric mean {statistics.geometric_mean(ratios.values()):.2f}x; {slower} of {len(ratios)} are slower")
    return 0


if __name__ == "__main__":
    sys.exit(main())
