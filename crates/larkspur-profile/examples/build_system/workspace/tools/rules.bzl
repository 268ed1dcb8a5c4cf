"""The rules of the example workspace, and a macro that uses them."""

library = rule(attrs = {"srcs": []})
binary = rule(attrs = {"srcs": [], "static": False})
test = rule(attrs = {"srcs": [], "size": "small"})

def tested_library(name, srcs, deps = []):
    """A library, and a test for each of its sources."""
    library(name = name, srcs = srcs, deps = deps)
    for src in srcs:
        stem = src.removesuffix(".c") + "_test"
        test(name = stem, srcs = [stem + ".c"], deps = [":" + name])
