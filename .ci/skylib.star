# What bazel-skylib's libraries promise. real_input.py runs this from their folder.
load(":dicts.bzl", "dicts")
load(":new_sets.bzl", "sets")
load(":partial.bzl", "partial")
load(":paths.bzl", "paths")
load(":shell.bzl", "shell")

def eq(got, want):
    if got != want:
        fail("got %r, want %r" % (got, want))

eq([paths.basename(p) for p in ["src/main.rs", "src/", "main"]], ["main.rs", "", "main"])
eq([paths.dirname(p) for p in ["src/vm//call.rs", "/src", "main"]], ["src/vm", "/", ""])
eq([paths.is_absolute(p) for p in ["/src", "src", "C:/src"]], [True, False, True])
eq([paths.join("src", "vm/", "call.rs"), paths.join("src", "/etc", "x"), paths.join("src", "")], ["src/vm/call.rs", "/etc/x", "src/"])
eq([paths.normalize(p) for p in ["", "a/./b//../c/", "../../a", "/../a", "//a", "///a"]], [".", "a/c", "../../a", "/a", "//a", "/a"])
eq([paths.is_normalized(p) for p in ["a/b", "a/../b", "./a", "a..b"]], [True, False, False, True])
eq(paths.is_normalized("./a", look_for_same_level_references = False), True)
eq(paths.relativize("src/vm/call.rs", "src/."), "vm/call.rs")
eq([paths.split_extension(p) for p in ["a.tar.gz", "a/.hidden", "a.d/b"]], [("a.tar", ".gz"), ("a/.hidden", ""), ("a.d/b", "")])
eq(paths.replace_extension("café.c", ".o"), "café.o")
eq([paths.starts_with("src/vm", p) for p in ["src", "lib", ""]], [True, False, True])

eq(dicts.add({"a": 1, "b": 2}, {"b": 3}, c = 4), {"a": 1, "b": 3, "c": 4})
eq([dicts.omit({"a": 1, "b": 2}, ["a", "z"]), dicts.pick({"a": 1, "b": 2}, ["a", "z"])], [{"b": 2}, {"a": 1}])

low, high = sets.make([1, 2, 2, 3]), sets.make([3, 4])
eq([sets.to_list(op(low, high)) for op in [sets.union, sets.intersection, sets.difference]], [[1, 2, 3, 4], [3], [1, 2]])
eq([sets.is_equal(low, sets.make([3, 2, 1])), sets.is_subset(sets.make(), low), sets.disjoint(low, high)], [True, True, False])
changed = sets.remove(sets.insert(sets.copy(low), 9), 1)
eq([sets.repr(changed), sets.length(low), sets.contains(low, 9), sets.contains(changed, 9)], ["[2, 3, 9]", 3, False, True])

eq([shell.quote("it's $HOME"), shell.array_literal(["a b", 1])], ["'it'\\''s $HOME'", "('a b' '1')"])

def arguments(*args, **kwargs):
    return args, kwargs

bound = partial.make(arguments, 1, a = 2, b = 3)
eq(partial.call(bound, 4, b = 5), ((1, 4), {"a": 2, "b": 5}))
eq([partial.is_instance(x) for x in [bound, arguments, struct()]], [True, False, False])

print("all answers are right")
paths.relativize("src", "lib")
