"""The inputs and command lines that `scaling.py` times."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import query


def repeat(template: str, count: int) -> str:
    """Copies of `template`, with the copy's number for each `#`."""
    return "".join(template.replace("#", str(number)) for number in range(count))


def in_main(*lines: str) -> str:
    return "def main():\n" + "".join(f"  {line}\n" for line in lines) + "  return x\nkept = main()\n"


FUNCTION = "def f#(n):\n  return [str(i) + '_#' for i in range(n)][-2:]\nkept# = f#(40)\n"

# Each file's text, at a scale of 1 or 10.
FILES: dict[str, Callable[[int], str]] = {
    "functions": lambda scale: repeat(FUNCTION, 2000 * scale),
    "stacks": lambda scale: (
        "def leaf():\n  return [str(i) for i in range(40)][-2:]\n"
        + repeat("def inner#():\n  return leaf()\n", 100)
        + f"INNER = [{repeat('inner#, ', 100)}]\n"
        + repeat("def outer#():\n  return [f() for f in INNER]\nkept# = outer#()\n", 50 * scale)
    ),
    "deep": lambda scale: repeat(
        f"def f#(n):\n  return [[str(i) for i in range(40)][-1], f#(n - 1)] if n else []\nkept# = f#({100 * scale})\n",
        20,
    ),
    "objects": lambda scale: (
        f"kept = [struct(name = str(i), deps = [i], env = {{i: i}}) for i in range({20000 * scale})]"
    ),
    "loads": lambda scale: repeat('load("parts/#.star", kept# = "kept0")\n', 200 * scale),
    "one_function": lambda scale: in_main(
        "x = []", *repeat("v# = len(x)\nif v#: x = [#]\n", 2000 * scale).splitlines()
    ),
    "one_line": lambda scale: f"x = [{repeat('{#: str(#)}, ', 5000 * scale)}]",
    "errors": lambda scale: repeat("name# = unknown#\n", 2000 * scale),
    "append": lambda scale: in_main("x = ''", f"for i in range({500000 * scale}): x += 'piece'"),
    "append_to_entry": lambda scale: in_main("x = {0: ''}", f"for i in range({100000 * scale}): x[0] += 'piece'"),
    "index": lambda scale: in_main(f"s = 'aé' * {500000 * scale}", "for i in range(len(s)): x = s[i]"),
    # These stay in the cache at both sizes, so that its misses do not pass for growth.
    "dict_queue": lambda scale: in_main(
        f"x = {{i: i for i in range({1000 * scale})}}", "for i in range(300 * len(x)): x.popitem(); x[-1 - i] = i"
    ),
    "set_queue": lambda scale: in_main(
        f"x = set(range({1000 * scale}))", "for i in range(300 * len(x)): x.pop(); x.add(-1 - i)"
    ),
}

TYPED = (
    "Mode# = enum('on', 'off')\nRecord# = record(mode = Mode#, srcs = list[str])\n"
    "def f#(it: Record#) -> list[str]:\n  return it.srcs\nkept# = f#(Record#(mode = Mode#('on'), srcs = ['#']))\n"
)
TEST = "def test_#(t):\n  t.eq([i for i in range(3)], [0, 1, 2])\n"
ROWS = "[{'name': 'row %d' % i, 'ports': [80, i], 'env': {'MODE': 'on'}} for i in range(n)]"

# What a script does with a module or a type: the `n` at a scale of 1, and a line that uses it.
SCRIPTS: dict[str, tuple[int, str]] = {
    "json": (10_000, f"x = json.decode(json.indent(json.encode({ROWS})))"),
    "yaml": (5000, f"x = yaml.decode(yaml.encode({ROWS}))"),
    "yaml_keys": (10_000, "x = yaml.decode(yaml.encode({'key %d' % i: i for i in range(n)}))"),
    "yaml_aliases": (10_000, "x = yaml.decode(''.join(['- &a%d [1]\\n- *a%d\\n' % (i, i) for i in range(n)]))"),
    "yaml_documents": (10_000, "x = yaml.decode_all('---\\na: 1\\n' * n)"),
    "yaml_one_line": (20_000, "x = yaml.decode('[' + '{a: b}, ' * n + ']')"),
    "re_matches": (50_000, "x = re.sub(r'(\\w+)=(\\d+)', r'\\2=\\1', 'key=12; ' * n)"),
    "re_near_misses": (50_000, "x = re.findall(r'a*b|a', 'a' * n)"),
    "re_alternatives": (1000, "x = re.findall('|'.join(['w%dx' % i for i in range(n)]), 'w17x w9y ' * 100)"),
    "re_groups": (100, "x = [re.match('(a)' * n, 'a' * n).groups() for _ in range(100)]"),
    "re_patterns": (1000, "x = [re.search(r'\\w+-%d' % i, 'lib-12') for i in range(n)]"),
    "base64": (100_000, "x = base64.decode(base64.encode('0123456789' * n))"),
    "time": (
        20_000,
        "x = [time.parse_time(time.from_timestamp(i).format('Jan 2 15:04'), 'Jan 2 15:04') for i in range(n)]",
    ),
    "formats": (20_000, "x = ('%-8s' * n) % tuple(range(n)) + ('{:>8}' * n).format(*range(n))"),
    "enum": (5000, "x = [WIDE(it.value) for it in WIDE]"),
    "record": (5000, "x = repr(FIELDS(**{name: 1 for name in NAMES}))"),
    "checks": (100_000, "x = [isinstance([[i] for i in range(n)], list[list[int]]) for _ in range(3)]"),
}
# Types get their names at the top level.
WIDE_TYPES = (
    "NAMES = ['a%d' % i for i in range(n)]\nWIDE = enum(*NAMES)\nFIELDS = record(**{it: int for it in NAMES})\n"
)

PROFILERS = {
    "": "",
    "--call-profile": "out",
    "--cpu-profile": "out --cpu-rate 10000",
    "--wall-profile": "out --cpu-rate 10000",
    "--step-profile": "out",
    "--coverage": "out",
    "--heap-profile": "out --heap-rate 1",
    "--heap-dump": "out",
    "--profile": "",
}
REPORTS = {
    **dict.fromkeys(["", "--lines", "--roots", "--macros", "--folded", "--json"], ""),
    "--callers": "str",
    "--html": "out",
    "--base": "old.pb",
}
OUTPUTS = [
    "label_kind",
    "package",
    "location",
    "build",
    "graph",
    "proto",
    "streamed_jsonproto",
    "macros",
    "rules",
    "json",
]
EXPRESSIONS = [
    "deps(//...)",
    "rdeps(//...,//:t0)",
    "somepath(//:last,//:t0)",
    "allpaths(//:last,//:t0)",
    "same_pkg_direct_rdeps(//...)",
    "attr(srcs,t1,kind(group,//...))",
    "labels(srcs,//...)",
    "siblings(//...)",
    "buildfiles(//...)",
    "visible(//...,//...)",
]


class Case(NamedTuple):
    name: str
    command: str
    # Commands that make its input.
    setup: tuple[str, ...] = ()
    job: int = 10
    status: int = 0
    # The file that is its standard input.
    stdin: str | None = None


def cases(scale: int) -> Iterator[Case]:
    for file in ("functions", "one_function", "one_line"):
        for command in ("check --syntax-only", "check", "disasm"):
            yield Case(f"{command}: {file}", f"{command} {file}.star")
    yield Case("check: many files", "check " + repeat("parts/#.star ", 200 * scale))
    yield Case("check: errors", "check errors.star", status=1)
    for file in ("functions", "stacks", "deep", "objects", "loads"):
        # pprof and folded stacks spell out each stack, so ten times the depth is a hundred times the frames.
        job = 100 if file == "deep" else 10
        for option, value in PROFILERS.items():
            growth = 10 if option in ("", "--heap-dump", "--coverage") else job
            yield Case(f"run {option}".strip() + f": {file}", f"run {file}.star {option} {value}", job=growth)
        if file != "objects":
            setup = (f"run {file}.star --call-profile new.pb", f"run old/{file}.star --call-profile old.pb")
            for option, value in REPORTS.items():
                yield Case(f"report {option}".strip() + f": {file}", f"report new.pb {option} {value}", setup, job)
    parts = range(100 * scale)
    setup_parts = tuple(f"run parts/{part}.star --call-profile {part}.pb" for part in parts)
    yield Case("report: many profiles", "report " + repeat("#.pb ", len(parts)), setup_parts)
    for output in OUTPUTS:
        yield Case(f"query --output {output}", f"query workspace --output {output}")
    for option, value in list(PROFILERS.items())[1:]:
        yield Case(f"query {option}", f"query workspace {option} {value}")
    yield Case("query: many globs", "query globs")
    yield Case("query: many exclusions", "query exclusions")
    for expression in EXPRESSIONS:
        yield Case(f"query {expression.partition('(')[0]}: chain", f"query chain {expression}")
    yield Case("query --check: chain", "query chain --check")
    yield Case("query --check: aliases", "query aliases --check")
    yield Case("query --order_output: chain", "query chain deps(//:last) --order_output full --output graph")
    yield Case("query --affected: chain", "query chain --affected", stdin="changed.txt")
    yield Case("query: long expression", "query chain --query_file -", stdin="expression.txt")
    yield Case("test: many tests", "test many_test.star --junit out")
    yield Case("test --coverage: many tests", "test many_test.star --coverage out")
    yield Case("test: many files", "test tests")
    yield Case("test: many failures", "test failing_test.star", status=1)
    yield Case("test: large difference", "test different_test.star", status=1)
    yield Case("test: many macros", "test chain/macros_test.bzl")
    yield Case("repl: functions", "repl", stdin="session.txt")
    yield Case("dap: log points", "dap", stdin="requests.txt")
    for file in ("append", "append_to_entry", "index", "dict_queue", "set_queue", "typed", *SCRIPTS):
        yield Case(f"run: {file}", f"run {file}.star")


def debugging_requests(scale: int) -> str:
    """What an editor sends to run a file with a log point in every tenth function."""
    points = [{"line": 2 + 30 * number, "logMessage": "{n}"} for number in range(200 * scale)]
    requests = {
        "initialize": {"adapterID": "larkspur"},
        "launch": {"program": "functions.star"},
        "setBreakpoints": {"source": {"path": "functions.star"}, "breakpoints": points},
        "configurationDone": {},
    }
    messages = [
        json.dumps({"seq": number, "type": "request", "command": command, "arguments": arguments})
        for number, (command, arguments) in enumerate(requests.items(), 1)
    ]
    return "".join(f"Content-Length: {len(message)}\r\n\r\n{message}" for message in messages)


def other_files(scale: int) -> dict[str, str]:
    """The inputs that have no earlier version."""
    links = 2000 * scale
    chain = "".join(f"filegroup(name = 't{i + 1}', srcs = [':t{i}', 'f{i}.txt'])\n" for i in range(links))
    files = {
        "typed.star": repeat(TYPED, 1000 * scale),
        "many_test.star": repeat(TEST, 1000 * scale),
        "failing_test.star": repeat(TEST.replace("[0, 1, 2]", "[#]"), 300 * scale),
        "different_test.star": f"def test_it(t):\n  t.eq(*[[i * k % 9973 for i in range({2000 * scale})] for k in (2, 3)])",
        "session.txt": repeat("def f#(n):\n  return n\n\nkept# = f#([#])\n", 500 * scale),
        "requests.txt": debugging_requests(scale),
        "changed.txt": repeat("f#.txt\n", links),
        "expression.txt": repeat("//:t# + ", links) + "//:last",
        "chain/MODULE.bazel": "",
        "chain/BUILD": f"filegroup(name = 't0')\n{chain}alias(name = 'last', actual = ':t{links}')",
        "aliases/MODULE.bazel": "",
        "aliases/BUILD": f"filegroup(name = 'a0')\nLINKS = range({links})\n"
        "[alias(name = 'a%d' % (i + 1), actual = 'a%d' % i) for i in LINKS]\n"
        "[filegroup(name = 'user%d' % i, srcs = ['a%d' % i]) for i in LINKS]",
        "chain/macros_test.bzl": "def macro(name):\n  native.filegroup(name = name)\n"
        + repeat("def test_#(t):\n  t.eq(len(t.targets(macro, name = 'a')), 1)\n", 300 * scale),
    }
    files |= {f"chain/f{number}.txt": "" for number in range(links)}
    files |= {f"tests/{number}_test.star": repeat(TEST, 5) for number in range(100 * scale)}
    for name, (count, line) in SCRIPTS.items():
        types = WIDE_TYPES if name in ("enum", "record") else ""
        files[f"{name}.star"] = f"n = {count * scale}\n{types}{in_main(line)}"
    return files


def generate(root: Path, scale: int) -> None:
    """Writes the inputs, and under old/ an earlier version of them in which one line in a hundred differs."""
    files = {f"{name}.star": text(scale) for name, text in FILES.items()}
    files |= {f"parts/{part}.star": repeat(FUNCTION, 10) for part in range(200 * scale)}
    for folder in ("parts", "old/parts", "aliases", "chain", "tests"):
        (root / folder).mkdir(parents=True)
    for name, text in other_files(scale).items():
        (root / name).write_bytes(text.encode())
    for name, text in files.items():
        (root / name).write_text(text, encoding="utf-8")
        lines = [line if index % 100 else f"\n{line} # old" for index, line in enumerate(text.splitlines())]
        (root / "old" / name).write_text("\n".join(lines), encoding="utf-8")
    query.generate(root / "workspace", scale)
    names = repeat("#_a.c ", 1000 * scale).split()
    for workspace, build in {
        "globs": repeat('filegroup(name = "t#", srcs = glob(["#_*.c"]))\n', len(names)),
        "exclusions": f"filegroup(name = 't', srcs = glob(['*.c'], exclude = {names[::2]}))",
    }.items():
        (root / workspace).mkdir()
        for name in ["MODULE.bazel", *names]:
            (root / workspace / name).touch()
        (root / workspace / "BUILD").write_text(build)
