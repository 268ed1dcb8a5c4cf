"""Macros over the rules in rules.bzl."""

load(":rules.bzl", "script_library", "script_test")

def _component(name, visibility, srcs, deps):
    script_library(name = name, srcs = srcs, deps = deps, visibility = visibility)
    script_test(name = name + "_test", deps = [name])

component = macro(
    doc = "A library and its test.",
    implementation = _component,
    attrs = {"srcs": attr.label_list(allow_files = True), "deps": attr.label_list()},
)

def _unique(items):
    result = []
    for item in items:
        if item not in result:
            result.append(item)
    return result

def test_matrix(name, locales, currencies, features, deps):
    """Declares a test for each locale and currency, and a suite of them all."""
    tests = []
    for locale in locales:
        for currency in currencies:
            flags = ["--enable=" + feature for feature in features]
            tests.append("%s_%s_%s" % (name, locale, currency))
            script_test(
                name = tests[-1],
                flags = _unique(flags + ["--locale=" + locale, "--currency=" + currency]),
                deps = deps,
            )
    native.test_suite(name = name, tests = tests)
