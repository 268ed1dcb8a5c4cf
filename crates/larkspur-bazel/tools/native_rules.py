"""Asks a real Bazel about the attributes of its built-in rules, and prints a table for `src/model/native/`.

usage: native_rules.py WORKSPACE QUERY_COMMAND...

WORKSPACE is a scratch workspace, in which this writes the folder `probe`. QUERY_COMMAND is `bazel query` with any flags.
Bazel has no complete listing of its rules, so this calls each one in several ways and reads the errors.
"""

import json
import re
import shutil
import subprocess
import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]

TYPES = {
    "BOOLEAN": "bool",
    "DISTRIBUTION_SET": "distribs",
    "INTEGER": "int",
    "INTEGER_LIST": "int_list",
    "LABEL_DICT_UNARY": "string_keyed_label_dict",
}
# A value of each type that the attribute's list of allowed values, if it has one, will refuse.
SAMPLES = {"string": '"?"', "int": "12345", "bool": "True", "tristate": "1", "label": '":l"', "output": '"o"'}
NAME = "NAME"
# Attributes that say nothing about one rule: Bazel fills them in for all.
LEFT_OUT = ("name", "$config_dependencies", "$rule_implementation_hash", ":action_listener")

DEFINITIONS = """
def list_names():
    for name in dir(native):
        native.filegroup(name = name)

def call(rule, name, **attributes):
    getattr(native, rule)(name = name, **attributes)

def list_known(name):
    native.filegroup(name = "known", tags = list(native.existing_rule(name).keys()))
"""


@dataclass
class Bazel:
    workspace: Path
    command: list[str]

    def load(self, packages: dict[str, str]) -> tuple[dict[str, Json], dict[str, str]]:
        """Loads BUILD files with these texts. Gives the rules by `package:name`, and each package's errors."""
        folder = self.workspace / "probe"
        shutil.rmtree(folder, ignore_errors=True)
        for package, text in {"": "", **packages}.items():
            (folder / package).mkdir(parents=True, exist_ok=True)
            (folder / package / "BUILD").write_text(
                f'load("//probe:defs.bzl", "call", "list_known", "list_names")\n{text}'
            )
        (folder / "defs.bzl").write_text(DEFINITIONS)
        command = [*self.command, "//probe/...", "--keep_going", "--output=streamed_jsonproto"]
        done = subprocess.run(command, cwd=self.workspace, capture_output=True, text=True, check=False)
        rules = (json.loads(line)["rule"] for line in done.stdout.splitlines())
        errors: dict[str, str] = defaultdict(str)
        for package, message in re.findall(r"(?m)^ERROR: \S*/probe/(\S+)/BUILD:\d+:\d+: (.*)", done.stderr):
            errors[package] += message + "\n"
        return {rule["name"].removeprefix("//probe/"): rule for rule in rules}, errors


def type_of(attribute: Json) -> str:
    if attribute.get("nodep"):
        return "nodep_label_list" if attribute["type"] == "STRING_LIST" else "nodep_label"
    return TYPES.get(attribute["type"], str(attribute["type"]).lower())


def default_of(attribute: Json) -> Any:
    """The attribute's value as JSON, or None if it is the usual one for its type."""
    if attribute["type"] == "TRISTATE":
        return {"NO": 0, "YES": 1, "AUTO": -1}[attribute["tristateValue"]]
    keys = ("booleanValue", "intValue", "stringValue", "stringListValue")
    return next((attribute[key] for key in keys if key in attribute), None) or None


def describe(attribute: Json, is_known: bool, errors: str, probe_errors: str) -> str:
    """One line of the table."""
    name, kind, default = attribute["name"], type_of(attribute), default_of(attribute)
    is_public = name[0] not in "$:"
    words = [name, kind]
    if f"mandatory attribute '{name}'" in errors:
        words.append("mandatory")
    if f'"{name}" is not configurable' in probe_errors:
        words.append("fixed")
    if is_public and not is_known and (default is not None or kind != "label"):
        words.append("computed")
    if allowed := re.search(f"in '{name}' attribute: has to be one of (.*) instead of", probe_errors):
        words.append("values=" + ",".join(re.findall("'(.*?)'", allowed[1])))
    if default is not None and name != "visibility":
        words.append("default=" + json.dumps(default, separators=(",", ":")).replace("//probe/", "//"))
    return " ".join(words)


def probe(rule: str, attribute: Json) -> str:
    """Calls that fail if the attribute cannot be a `select`, or has a list of allowed values."""
    name, kind = attribute["name"], type_of(attribute)
    value = SAMPLES.get(kind.removeprefix("nodep_"), "{}" if "dict" in kind else "[]")
    return f'call("{rule}", "a", {name} = {value})\ncall("{rule}", "b", {name} = select({{":c": {value}}}))'


def main() -> None:
    bazel = Bazel(Path(sys.argv[1]), sys.argv[2:])
    names = [label.split(":")[1] for label in bazel.load({"names": "list_names()"})[0]]
    found, errors = bazel.load({name: f'call("{name}", "{NAME}")\nlist_known("{NAME}")' for name in names})
    rules = {name: found[f"{name}:{NAME}"] for name in names if f"{name}:{NAME}" in found}
    # A function that only declares some other rule is written out in `builtins.star`.
    rules = {name: rule for name, rule in rules.items() if rule["ruleClass"].lstrip("_") == name}
    pairs = [(name, it) for name, rule in rules.items() for it in rule["attribute"] if it["name"] not in LEFT_OUT]
    probes = {f"{name}/{it['name']}": probe(name, it) for name, it in pairs if it["name"][0] not in "$:"}
    probe_errors = bazel.load(probes)[1]

    # Each line is printed once, under the names of all the rules that have it.
    owners: dict[str, list[str]] = defaultdict(list)
    for name, attribute in pairs:
        known = next(it for it in found[f"{name}:known"]["attribute"] if it["name"] == "tags")["stringListValue"]
        # A rule set's own tools differ between its versions.
        default = default_of(attribute)
        is_dependency = type_of(attribute).startswith("label") and default is not None and "@@" not in str(default)
        if (attribute["name"][0] not in "$:" or is_dependency) and not attribute["name"].startswith("generator_"):
            line = describe(
                attribute, attribute["name"] in known, errors[name], probe_errors[f"{name}/{attribute['name']}"]
            )
            owners[line].append(name)
    for name, rule in rules.items():
        for output in rule.get("ruleOutput", []):
            owners["-> " + output.split(":")[1].replace(NAME, "%{name}")].append(name)
    sections: dict[str, list[str]] = defaultdict(list)
    for line, its_rules in sorted(owners.items()):
        others = [name for name in rules if name not in its_rules]
        sections[" ".join(its_rules if len(its_rules) <= len(others) else ["*", *others])].append(line)
    print("# Written by tools/native_rules.py. The format is described in mod.rs.")
    print("rules:", *rules)
    for heading, lines in sorted(sections.items()):
        print(f"\n[{heading}]", *lines, sep="\n")


if __name__ == "__main__":
    main()
