values = [None, True, 1, 1 << 70, 1.0, 1e300, "", b"", [], (), {}, set(), lambda: 0, len, "".join]
eq(" ".join([type(x) for x in values]), "NoneType bool int int float float string bytes list tuple dict set function" + " builtin_function_or_method" * 2)
eq([x for x in [None, False, 0, 0.0, "", b"", [], (), {}, set(), range(0)] if x or bool(x)], [])
yes(all([True, -1, 1 << 70, "0", [0], (0,), {0: 0}, set([0]), len]))
eq([bool(), all([]), any([]), all((1, 0)), any((0, 1)), all(range(1, 3)), any({0: 1})], [False, True, False, False, True, True, False])
any(1) ### int is not iterable
len(1) ### len: int has no length
len() ### len: missing argument for x
len([], []) ### got 2 positional arguments, want at most 1
len(x = []) ### unexpected keyword argument x
type() ### missing argument
str() ### missing argument
---
eq([dir([]), dir(None), dir(b"")], [["append", "clear", "extend", "index", "insert", "pop", "remove"], [], ["elems"]])
eq([hasattr("", "find"), hasattr("", "x"), getattr("a", "upper")(), getattr("", "x", None)], [True, False, "A", None])
getattr("", "x") ### string has no field or method x
hasattr("", 1) ### got int, want string
---
eq([enumerate(["a", "b"]), enumerate({"a": 0}, 5), enumerate(list = (0,), start = -1)], [[(0, "a"), (1, "b")], [(5, "a")], [(-1, 0)]])
eq(enumerate([0, 0], (1 << 62) - 1), [((1 << 62) - 1, 0), (1 << 62, 0)])
eq([zip(), zip([1]), zip([1, 2], ("a",)), zip(range(1 << 60), "ab".codepoints(), {1: 0, 2: 0})], [[], [(1,)], [(1, "a")], [(0, "a", 1), (1, "b", 2)]])
eq([reversed([1, 2]), reversed(range(3)), reversed({"a": 0, "b": 0}), reversed(())], [[2, 1], [2, 1, 0], ["b", "a"], []])
enumerate([], "1") ### got string, want int
zip([], 1) ### int is not iterable
reversed("ab") ### string is not iterable
---
# One list may be any number of columns.
column = [7]
eq(len(zip(*[column] * 70000)[0]), 70000)
column.append(8)
---
words = ["bb", "a", "cc", "d"]
eq([sorted(words), sorted(words, reverse = True), sorted({2: 0, 1: 0}), sorted(words, key = None)[0]], [["a", "bb", "cc", "d"], ["d", "cc", "bb", "a"], [1, 2], "a"])
eq([sorted(words, len), sorted(words, key = len, reverse = True), sorted([None])], [["a", "d", "bb", "cc"], ["bb", "cc", "a", "d"], [None]])
eq([min(words), max(words), min(words, key = len), max(words, key = len), max(1, 3, 2), min(2, 1, key = None)], ["a", "d", "a", "bb", 3, 1])
eq([min(1, 1.0), min(1.0, 1), max(1, 1.0), max(1.0, 1), min("b", "a"), max(range(4))], [1, 1.0, 1, 1.0, "a", 3])
sorted([1, "a"]) ### unsupported operation
sorted(list(range(20)) + [None]) ### unsupported operation
sorted(iterable = []) ### unexpected keyword argument iterable
sorted([1], key = 1) ### int is not callable
sorted([1], key = lambda: 0) ### got 1 positional argument, want none
min([]) ### the sequence is empty
min() ### want at least one argument
max(1) ### int is not iterable
max(1, "a") ### unsupported operation
---
fail("a", 1, ["b"]) ### fail: a 1 ["b"]
fail("a", "b", sep = "/") ### fail: a/b
fail(msg = "wrong", attr = "srcs") ### fail: attribute srcs: wrong
fail("a", "b", sep = "é"[0]) ### fail: a�b
fail() ### fail
print(1, x = 3) ### unexpected keyword argument x
print(1, sep = 3) ### got int, want string
