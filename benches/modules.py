"""Times the library modules beside CPython's, through both command lines: `python3 benches/modules.py LARKSPUR`.

Each workload is the same text in both languages, with a small adapter where the functions' names differ. The time is
the least CPU time of a few runs. For large inputs, the time of a run that only prepares the input is taken off, so
start-up and imports do not count. CPython needs PyYAML with libyaml.
"""

import os
import statistics
import subprocess
import sys
from dataclasses import dataclass

RUNS = 3

ADAPTERS = {
    "formats": ("", ""),
    "re": ("", "import re"),
    "base64": (
        "encode, decode = base64.encode, base64.decode",
        "from base64 import b64encode as encode, b64decode as decode",
    ),
    "yaml": (
        "read, dump = yaml.decode, yaml.encode",
        (
            "import yaml\n"
            "def read(text): return yaml.load(text, Loader=yaml.CSafeLoader)\n"
            "def dump(value): return yaml.dump(value, Dumper=yaml.CSafeDumper, sort_keys=False)"
        ),
    ),
    "time": (
        (
            "parse, hour = time.parse_time, time.hour\n"
            "def show(t): return t.in_location('Europe/Paris').format('2006-01-02 15:04')"
        ),
        (
            "from datetime import datetime, timedelta\nfrom zoneinfo import ZoneInfo\n"
            "parse, hour = datetime.fromisoformat, timedelta(hours=1)\n"
            "def show(t): return t.astimezone(ZoneInfo('Europe/Paris')).strftime('%Y-%m-%d %H:%M')"
        ),
    ),
}

LINES = (
    "lines = ['10.0.%d.%d - user%d [04/Jan/2024:10:00:%d] \"GET /shop/item_%d.html HTTP/1.1\" 200 %d the quick brown fox'"
    " % (i % 250, i % 199, i % 97, 10 + i % 50, i, i * 7) for i in range(n)]\ntext = '\\n'.join(lines)"
)
SERVICES = (
    "value = [{'name': 'service-%d' % i, 'replicas': i, 'ports': [80, 443], 'env': {'MODE': 'on', 'NOTE': 'a few words'}}"
    " for i in range(n // 10)]\ntext = dump(value)"
)
STAMPS = "stamps = ['20%d-03-%dT12:%d:00Z' % (10 + i % 20, 10 + i % 19, 10 + i % 50) for i in range(n)]"


@dataclass
class Workload:
    module: str
    name: str
    setup: str
    work: str


WORKLOADS = [
    Workload("formats", "`%`", "", "['%-8s%5d%8.2f' % ('name', i, i / 7) for i in range(n)]"),
    Workload("formats", "f-strings", "", "[f'{i:>8,} {i / 7:.2f}' for i in range(n)]"),
    Workload(
        "re",
        "groups of each line",
        LINES + "\np = re.compile(r'(\\S+) - (\\w+) \\[([^]]+)\\] \"(\\w+) (\\S+)')",
        "[p.match(line).group(5) for line in lines]",
    ),
    Workload("re", "search each line", LINES, "[re.search(r'item_(\\d+)\\.html', line)[1] for line in lines]"),
    Workload("re", "all words", LINES, "re.findall(r'\\w+', text)"),
    Workload("re", "a rare match", LINES, "re.findall(r'[\\w.]+@\\w+|\\d+5555\\d', text)"),
    Workload("re", "words in any case", LINES, "re.findall(r'(?i)\\b(?:error|fatal|user96|timeout)\\b', text)"),
    Workload("re", "split", LINES, "re.split(r'\\s+', text)"),
    Workload("re", "sub with a template", LINES, "re.sub(r'(\\d+)/(\\w+)/(\\d+)', r'\\3-\\2-\\1', text)"),
    Workload("re", "sub with a function", LINES, "re.sub(r'user\\d+', lambda m: m.group().upper(), text)"),
    Workload("re", "compile", "", "[re.compile(r'(\\w+)-%d\\.[a-z]{2,4}$' % i) for i in range(n // 20)]"),
    Workload(
        "base64",
        "short texts",
        "data = b'user:a-password-of-some-length'",
        "[decode(encode(data)) for _ in range(n * 5)]",
    ),
    Workload(
        "base64", "one long text", "data = b'0123456789' * (n * 10)", "[len(decode(encode(data))) for _ in range(5)]"
    ),
    Workload("yaml", "decode", SERVICES, "read(text)"),
    Workload("yaml", "encode", SERVICES, "dump(value)"),
    Workload("time", "parse and add", STAMPS, "[(parse(stamp) + hour).day for stamp in stamps]"),
    Workload(
        "time", "format in a zone", STAMPS + "\ntimes = [parse(stamp) for stamp in stamps]", "[show(t) for t in times]"
    ),
]


def seconds(command: list[str], script: str) -> tuple[float, bytes]:
    """The least CPU time of a few runs, and the output."""
    times = []
    for _ in range(RUNS):
        with subprocess.Popen([*command, script], stdout=subprocess.PIPE) as child:
            assert child.stdout
            output = child.stdout.read()
            _, status, usage = os.wait4(child.pid, 0)
        assert status == 0, script
        times.append(usage.ru_utime + usage.ru_stime)
    return min(times), output


def measure(commands: list[list[str]], workload: Workload, size: int, rounds: int) -> list[float]:
    """The time in each language. With one round it is that of the whole process."""
    times, outputs = [], set()
    for command, adapter in zip(commands, ADAPTERS[workload.module], strict=True):
        setup = f"{adapter}\nn = {size}\n{workload.setup}\ndef work(): return len({workload.work})\n"
        total, output = seconds(command, f"{setup}print([work() for _ in range({rounds})])")
        times.append(total - (seconds(command, setup)[0] if rounds > 1 else 0))
        outputs.add(output)
    assert len(outputs) == 1, f"{workload.name}: {outputs}"
    return times


def main(larkspur: str) -> None:
    commands = [[larkspur, "run", "-c"], [sys.executable, "-c"]]
    ratios: dict[str, list[float]] = {}
    print("| Module | Workload | Small input | Large input | Larkspur, large |\n|---|---|--:|--:|--:|")
    for workload in WORKLOADS:
        small, large = measure(commands, workload, 100, 1), measure(commands, workload, 50_000, 4)
        ratios.setdefault(workload.module, []).append(large[1] / large[0])
        figures = f"{small[1] / small[0]:.0f} | {large[1] / large[0]:.1f} | {large[0] * 250:.1f} ms"
        print(f"| `{workload.module}` | {workload.name} | {figures} |", flush=True)
    print(", ".join(f"{module} {statistics.geometric_mean(its):.1f}" for module, its in ratios.items()))


if __name__ == "__main__":
    main(sys.argv[1])
