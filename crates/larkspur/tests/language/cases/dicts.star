d = {"b": 1, "a": 2, (1, 2): 3,}
d["c"] = 4
d["b"] += 10
eq([d["b"], d[1, 2], len(d), list(d)], [11, 3, 4, ["b", "a", (1, 2), "c"]])
eq([d.keys(), d.values(), d.items()[0]], [["b", "a", (1, 2), "c"], [11, 2, 3, 4], ("b", 11)])
yes("a" in d and 1 not in d and {1: 2, 3: 4} == {3: 4, 1.0: 2} and {1: 2} != {1: 3})
d["x"] ### key "x" is not in the dict
d[1:] ### dict cannot be sliced
{1: 1, 1.0: 2} ### duplicate key 1.0 in dict literal
{"a": 1, "a": 1} ### duplicate key "a"
{} < {} ### unsupported operation: dict < dict
{} + {} ### unsupported operation
---
# Keys
def f():
    pass

keys = [None, True, 1, 1.5, 1 << 80, "", b"", (), (1, ("a",)), f, len, struct(a = 1)]
eq([{key: n for n, key in enumerate(keys)}[key] for key in keys], list(range(12)))
{[]: 1} ### unhashable type: list
{(1, {}): 1} ### unhashable type: dict
{set(): 1} ### unhashable type: set
[] in {} ### unhashable type: list
{}.get([]) ### unhashable type: list
{}.pop([], 1) ### unhashable type: list
---
d = {"a": 1, "b": 2}
eq([d.get("a"), d.get("x"), d.get("x", 0), d.get("x", default = 5)], [1, None, 0, 5])
eq([d.setdefault("a", 9), d.setdefault("c"), d.setdefault("d", default = 4)], [1, None, 4])
eq([d.pop("c"), d.pop("c", 7), d.pop("c", default = None), d.popitem()], [None, 7, None, ("a", 1)])
eq([d.update(), d.update(None), d.update(d), d.update([("a", 0), ["b", 3]], z = 1), d.update({"y": 2})], [None] * 5)
eq(d, {"b": 3, "d": 4, "a": 0, "z": 1, "y": 2})
d.pop("x") ### key "x" is not in the dict
d.update([(1, 2, 3)]) ### element 0: too many values to unpack
d.update(["ab"]) ### string is not iterable
d.update({}, {}) ### got 2 positional arguments, want at most 1
eq([d.clear(), d], [None, {}])
d.popitem() ### the dict is empty
---
eq([dict(), dict(a = 1), dict([(1, 2), (1, 3)]), dict({"a": 1, "b": 2}, a = 3), dict(pairs = 1)], [{}, {"a": 1}, {1: 3}, {"a": 3, "b": 2}, {"pairs": 1}])
a = {"x": 1, "y": 2}
alias, union = a, a | {"z": 3, "x": 4}
eq([a, union], [{"x": 1, "y": 2}, {"x": 4, "y": 2, "z": 3}])
a |= {"w": 0}
eq(alias, {"x": 1, "y": 2, "w": 0})
a | [] ### unsupported operation: dict | list
dict(None) ### NoneType is not iterable
---
def field(record):
    return record["a key that is longer than a word"]

long = "a key that is" + " longer than a word".elems()[0] + "longer than a word"
eq([field({long: 1}), field(dict([(n, n) for n in range(50)] + [(long, 2)]))], [1, 2])
eq({"b": [], "a": field({long: 3}), "": None}.items(), [("b", []), ("a", 3), ("", None)])
{"a": 1, "b": 2, "a": 3} ### duplicate key "a" in dict literal
{"a": 1}["b"] ### key "b" is not in the dict
[1]["a"] ### list index
---
# A search of `keys()` is a search of a list, however it is done.
def search(table):
    eq([k in table.keys() for k in [0, 39, 40, "a", "b", 2.0, True, (1, 2), [], None]],
       [True, True, False, True, False, True, False, True, False, False])
    eq([k not in table.keys() for k in [0, 40, "a", 50]], [False, True, False, False])
    keys = table.keys()
    eq((3 in keys, len(keys)), (True, len(table)))

wide = {k: None for k in list(range(40)) + ["a", (1, 2), 50.0]}
search(wide)
wide.pop(7)
search(wide)
