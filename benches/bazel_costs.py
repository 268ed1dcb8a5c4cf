"""Measures what each kind of loading-phase event costs in a warm Bazel, and prints the table of weights.

    bazel_costs.py LARKSPUR [--runs N] [--bazel COMMAND] [-- QUERY_FLAG...] > crates/larkspur-bazel/src/cost/weights.tsv

It needs Bazel 8 or later, and takes about a minute for each run. Each experiment is a loop that Bazel runs for about
0.1 s, in a package of its own, under `--starlark_cpu_profile`. Each package depends on the next, so Bazel loads them
one at a time. All of them run three times, and the first round only warms the JVM.
"""

import argparse
import shlex
import statistics
import subprocess
import tempfile
from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

ROUNDS = 3
GLOBBED_FILES = 200
# A heap that has to grow makes single figures many times too high.
JVM_FLAGS = ["-Xms3g", "-Xmx3g", "-XX:+AlwaysPreTouch"]

PRELUDE = """\
WORDS = ["flag_%d" % (1000 + i * 7919 % 1000) for i in range(1000)]
TABLE = {word: 1 for word in WORDS}
OPTIONS = {word: "v" for word in WORDS[:20]}
LABELS = ["//lib/part%d:name" % i for i in range(100)]
NEW_LABELS = [["//lib/p%d:n%d" % (i, j) for j in range(100)] for i in range(1000)]
Info = provider(fields = ["a", "b", "c", "d"])
def _first(a, b): return a
def _ignore(**kwargs): return None
def _analyse(ctx): return []
def _empty(name, visibility, deps): pass
def _declare_100():
    for i in range(100): native.filegroup(name = "t%d" % i, srcs = LABELS[:10])
plain = rule(_analyse, attrs = {"deps": attr.label_list(), "text": attr.string()})
symbolic = macro(implementation = _empty, attrs = {"deps": attr.label_list()})
"""


class Experiment(NamedTuple):
    """A loop of `turns` over `copies` of a statement, each of which makes so many `events`."""

    statement: str
    turns: int
    copies: int = 1
    events: int = 1
    setup: str = "pass"


GROUP = "native.filegroup(name = 't%d' % i"
EXISTING = "for r in native.existing_rules().values()]"
EXPERIMENTS = {
    "loop": Experiment("pass", 15_000_000),
    "arith": Experiment("x = i + 1", 600_000, 10),
    "comp": Experiment("[x for x in WORDS]", 7500, events=1000),
    "call_pos": Experiment("_first(i, 1)", 60_000, 10),
    "kwargs": Experiment("_ignore(**OPTIONS)", 200_000, events=20),
    "len": Experiment("len(WORDS)", 150_000, 10),
    "method": Experiment("s.startswith('ab')", 100_000, 10, setup="s = 'abc/def'"),
    "list_lit": Experiment("x = [i, i, i]", 450_000, 10),
    "dict_lit": Experiment("x = {'a': i, 'b': i, 'c': i}", 180_000, 10),
    "list_add": Experiment("x = a + a", 300_000, 10, setup="a = [1, 2]"),
    "list_add_el": Experiment("x = WORDS + WORDS", 320_000, events=2000),
    "in_list_el": Experiment("s in WORDS", 60_000, events=1000, setup="s = 'flag_9999'"),
    "dict_set": Experiment("d = {}\n        for k in WORDS: d[k] = i", 2400, events=1000),
    "dict_get": Experiment("for k in WORDS: TABLE[k]", 4000, events=1000),
    "dict_copy_el": Experiment("dict(TABLE)", 6000, events=1000),
    "items_el": Experiment("TABLE.items()", 12_000, events=1000),
    "str_add_byte": Experiment("x = s + 'b'", 80_000, events=20_000, setup="s = 'a' * 20000"),
    "percent": Experiment("x = '//%s:lib_%d' % (s, i)", 60_000, 10, setup="s = 'abc'"),
    "format": Experiment("x = '//{}:lib_{}'.format(s, i)", 80_000, 10, setup="s = 'abc'"),
    "split_el": Experiment("s.split(' ')", 60_000, events=100, setup="s = ' '.join(WORDS[:100])"),
    "join_el": Experiment("' '.join(a)", 40_000, events=100, setup="a = WORDS[:100]"),
    "replace_byte": Experiment("s.replace('_', '--')", 60_000, events=999, setup="s = ' '.join(WORDS[:100])"),
    "replace_scan_byte": Experiment("s.replace('{{x}}', '--')", 60_000, events=9999, setup="s = ' '.join(WORDS)"),
    "sorted_el": Experiment("sorted(WORDS)", 1200, events=1000),
    "json_el": Experiment("json.encode(OPTIONS)", 50_000, events=20),
    "struct": Experiment("struct(a = i, b = i, c = i, d = i)", 50_000, 10),
    "field": Experiment("s.c", 500_000, 10, setup="s = struct(a = 1, b = 2, c = 3, d = 4)"),
    "provider": Experiment("Info(a = i, b = i, c = i, d = i)", 70_000, 10),
    "depset": Experiment("depset(a, transitive = t)", 300_000, setup="a = WORDS[:3]; t = [depset(WORDS[3:6])]"),
    "to_list_el": Experiment(
        "depset(transitive = t).to_list()",
        7500,
        events=1000,
        setup="t = [depset(WORDS[j:j + 10]) for j in range(0, 1000, 10)]",
    ),
    "label": Experiment("for s in LABELS: Label(s)", 4500, events=100),
    "select": Experiment("select(d)", 500_000, setup="d = {'//c:a': ['x'], '//c:b': [], '//conditions:default': []}"),
    "starlark_rule": Experiment("plain(name = 't%d' % i, deps = a, text = 'x')", 20_000, setup="a = LABELS[:2]"),
    "rule_bare": Experiment(f"{GROUP})", 30_000),
    "rule_label_el": Experiment(f"{GROUP}, srcs = LABELS)", 12_000, events=100),
    "rule_fresh_el": Experiment(f"{GROUP}, srcs = NEW_LABELS[i])", 1000, events=100),
    "rule_string_el": Experiment(f"{GROUP}, features = a)", 6000, events=100, setup="a = WORDS[:100]"),
    "existing_name_el": Experiment(f"[r['name'] {EXISTING}", 15_000, events=100, setup="_declare_100()"),
    "existing_srcs_el": Experiment(f"[r['srcs'] {EXISTING}", 1800, events=100, setup="_declare_100()"),
    "existing_dict_el": Experiment(f"[dict(r) {EXISTING}", 150, events=100, setup="_declare_100()"),
    "glob_none": Experiment("native.glob(['none%d/*.c' % i], allow_empty = True)", 4000),
    "glob_file": Experiment("native.glob(['src/*.c'], exclude = ['src/x%d*' % i])", 1200, events=GLOBBED_FILES),
    "symbolic": Experiment("symbolic(name = 't%d' % i, deps = a)", 12_000, setup="a = LABELS[:2]"),
}


def weights(ns: Mapping[str, float]) -> dict[str, float]:
    """The weights, from each experiment's nanoseconds for one event. What another weight covers is taken off."""
    builtin, index = (ns["len"] + ns["method"]) / 2, ns["dict_get"] - ns["loop"]
    # The experiments on attributes declare a target for every 100 elements.
    rule_share = ns["rule_bare"] / 100
    return {
        "loop_turn": ns["loop"],
        "comprehension_turn": ns["comp"] - ns["loop"],
        "operator": ns["arith"],
        "index": index,
        "dict_insert": ns["dict_set"] - ns["loop"],
        "field": ns["field"],
        "starlark_call": ns["call_pos"],
        "builtin_call": builtin,
        "keyword": ns["kwargs"],
        "list_literal_element": ns["list_lit"] / 3,
        "dict_literal_entry": ns["dict_lit"] / 3,
        "list_add": ns["list_add"],
        "list_copy_element": ns["list_add_el"],
        "compared_element": ns["in_list_el"],
        "dict_copy_entry": ns["dict_copy_el"],
        "items_entry": ns["items_el"],
        "string_add_byte": ns["str_add_byte"],
        "percent": ns["percent"],
        "format": ns["format"] - builtin,
        "split_piece": ns["split_el"],
        "join_piece": ns["join_el"],
        # One byte in ten is a match.
        "replace_match": (ns["replace_byte"] - ns["replace_scan_byte"]) * 10,
        # Sorting 1,000 strings takes ten comparisons for each.
        "sort_comparison": ns["sorted_el"] / 10,
        # An entry is 16 bytes of JSON.
        "json_byte": ns["json_el"] / 16,
        "new_struct": ns["struct"] - builtin,
        "provider": ns["provider"],
        "depset": ns["depset"] - builtin,
        "flattened_element": ns["to_list_el"],
        "label": ns["label"] - builtin,
        "select": ns["select"] - builtin,
        "rule": (ns["rule_bare"] + ns["starlark_rule"]) / 2 - builtin,
        "attribute_string": ns["rule_string_el"] - rule_share,
        "known_label": ns["rule_label_el"] - rule_share,
        "new_label": ns["rule_fresh_el"] - rule_share,
        "existing_attribute": ns["existing_name_el"] - ns["comp"] - index,
        "existing_element": (ns["existing_srcs_el"] - ns["existing_name_el"]) / 10,
        "existing_rule_copy": ns["existing_dict_el"],
        "glob_pattern": ns["glob_none"],
        "glob_file": ns["glob_file"],
        "symbolic_macro": ns["symbolic"] - builtin,
    }


def table(ns: Mapping[str, float]) -> str:
    """The text of `weights.tsv`. More than two digits would be noise, which can also make a difference negative."""
    rows = (f"{event}\t{float(f'{max(weight, 0):.2g}'):g}\n" for event, weight in weights(ns).items())
    return "event\tnanoseconds\n" + "".join(rows)


def write_workspace(root: Path) -> None:
    functions = []
    schedule = [(round_, name) for round_ in range(ROUNDS) for name in EXPERIMENTS]
    for number, (round_, name) in enumerate(schedule):
        experiment, function, package = EXPERIMENTS[name], f"round{round_}_{name}", root / f"p{number}"
        functions.append(f"def {function}():\n    {experiment.setup}\n    for i in range({experiment.turns}):\n")
        functions.append(f"        {experiment.statement}\n" * experiment.copies)
        following = [f"//p{number + 1}:next"] if number + 1 < len(schedule) else []
        (package / "src").mkdir(parents=True)
        build = (
            f'load("//:experiments.bzl", "{function}")\n{function}()\nfilegroup(name = "next", srcs = {following})\n'
        )
        (package / "BUILD").write_text(build)
        for file in range(GLOBBED_FILES if name == "glob_file" else 0):
            (package / f"src/f{file}.c").touch()
    (root / "experiments.bzl").write_text(PRELUDE + "".join(functions))
    (root / "BUILD").touch()
    (root / "MODULE.bazel").touch()


def microseconds_by_function(larkspur: str, profile: Path) -> Counter[str]:
    """The time below each function that a BUILD file calls."""
    folded = subprocess.run([larkspur, "report", profile, "--folded"], capture_output=True, text=True, check=True)
    times: Counter[str] = Counter()
    for line in folded.stdout.splitlines():
        stack, value = line.rsplit(" ", 1)
        if len(frames := stack.split(";")) > 1:
            times[frames[1]] += int(value)
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("larkspur", help="the program, which reads Bazel's profiles")
    parser.add_argument("--runs", type=int, default=5, help="how many times to start Bazel")
    parser.add_argument("--bazel", default="bazel", help="the command, with any startup options")
    parser.add_argument("flags", nargs="*", help="more flags for `bazel query`, such as those that keep it offline")
    args = parser.parse_intermixed_args()

    measured: defaultdict[str, list[float]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        root, profile = Path(folder, "workspace"), Path(folder, "profile.pb.gz")
        write_workspace(root)
        bazel = [*shlex.split(args.bazel), "--batch", *(f"--host_jvm_args={flag}" for flag in JVM_FLAGS)]
        query = ["query", "deps(//p0:next)", f"--starlark_cpu_profile={profile}", *args.flags]
        for _ in range(args.runs):
            subprocess.run([*bazel, *query], cwd=root, stdout=subprocess.DEVNULL, check=True)
            times = microseconds_by_function(args.larkspur, profile)
            for name, it in EXPERIMENTS.items():
                events = it.turns * it.copies * it.events
                measured[name] += [1000 * times[f"round{round_}_{name}"] / events for round_ in range(1, ROUNDS)]
    print(table({name: statistics.median(figures) for name, figures in measured.items()}), end="")


if __name__ == "__main__":
    main()
