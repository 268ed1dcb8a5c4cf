"""Tests of the macros. Run them with `larkspur test`."""

load(":macros.bzl", "component")

def test_component(t):
    targets = t.targets(component, name = "net", srcs = ["url.sh"])
    t.eq(targets.keys(), ["net", "net_test"])
    t.eq(targets["net_test"], {"name": "net_test", "kind": "script_test", "deps": [":net"]})
    t.fails(lambda: t.targets(component, name = "net", srcs = "url.sh"), "attribute srcs")
