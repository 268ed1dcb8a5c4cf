#!/usr/bin/env python3
"""Time every operator, built-in and method beside a peer, on small and large operands.

    operations.py --ours 'target/release/larkspur run' --peer PATH

Each statement runs in a loop, in a function that SETUP has given its variables. The two sizes show
both the fixed cost of an operation and its cost for each element. Operands are variables, since a peer
may work out constants beforehand. Times are the median nanoseconds of user CPU for one statement;
one that the peer lacks has no ratio.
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
floats = [k / 3 for k in ints]; nothing = None; accent = "é"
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
x = math.sqrt(f); x = math.floor(f); x = "%f" % f; x = word in ("a", "b"); x = word in scratch; x = " " * j
x = type(i) == "list"; x = len(ints) == 0; x = i == None; x = i != j; x = i if j else f; x = i and j; x = str(word)
x = int(i); x = {}; x = []; x = bool(word); x = repr(i); x = str(record); x = str(pairs[0]); x = big < big + 1
x = big & big; x = -big; x = big % i; x = big * big % (big + 1); x = big // (big - 1); x = big << 3; x = big | 1
x = big == big + 0; x = float(big); x = ~i; x = i ^ j; x = f == g; x = f / g; x = i == f; x = abs(f); x = max(f, g)
x = min(word, number); x = pairs[0] < pairs[1]; x = pairs[0] == pairs[1]; x = fixed[1:3]; x = word[::-1]; x = word[-1]
x = span[3]; x = span[1:]; x = len(span); x, y, z = ints[:3]; x = [i, j, i, j, i, j]; x = (i, j, i, j, i, j)
x = [1, 2, 3]; x = {i: j}; x = {1: 2, 3: 4}; x = word not in text; x = "_" in word; x = word.find("_")
x = word.index("_"); x = word.upper(); x = word.isupper(); x = word.istitle(); x = word.isspace()
x = word.replace("_", "-"); x = word.replace("z", "yy"); x = word.count("o"); x = word.elems(); x = "%s" % word
x = "%s" % f; x = "%d%%" % i; x = "%s" % -i; x = str(-i); x = "".join([word]); x = range(1, i, 2)
x = getattr(record, "none", 1); x = record.size + 1; x = table.pop("none", 0); x = table.get(word, 0)
x = ints.index(0); x = word.startswith; x = json.encode(i); x = json.encode(word); x = json.encode(record)
table.update(word_3 = 1); x = dict(table).popitem(); x = set(fixed).pop(); x = hash(word); x = word * 2; x = [0] * 4
x = (i,) + (j,); x = [i] == [j]; x = str(nothing); x = int(number, 16); x = chr(i); x = ord(accent)
x = accent.upper(); x = word.format(); x = list(scratch); x = sorted(scratch); x = [k for k in scratch]
x = json.decode(number)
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
x = words + words; x = words == list(words); x = word in words; x = max(words); x = max(floats); x = max(pairs)
x = sorted(ints, reverse = True); x = sorted(words, key = len); x = list(table); x = list(members)
x = sorted(members); x = tuple(span); x = set(words); x = set(members); x = members == set(members)
x = members.isdisjoint(more); x = members.issuperset(members); x = members.difference(ints)
x = members.intersection(ints); x = dict(**table); x = variadic(*ints); x = variadic(**table); x = str(words)
x = str(floats); x = "%s" % text; x = "{}".format(text); x = text[1:]; x = text[::-1]; x = text < same
x = text.startswith(same); x = text.isalpha(); x = text.isupper(); x = text.rsplit(); x = text.split(" ", 1)
x = text.replace(" ", ""); x = text.rindex("word_0"); x = "".join(words); x = zip(ints, ints, ints)
x = reversed(span); x = enumerate(words, 1); x = fixed[::2]; x = fixed * 2; x = list(fixed); x = all(span[1:])
x = max(span); x = json.encode(words); x = json.decode(json.encode(floats)); ints.insert(0, ints.pop())
ints.append(ints.pop(0)); x = [k for k in span]; x = [k for k in table]; x = [k for k in fixed]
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
