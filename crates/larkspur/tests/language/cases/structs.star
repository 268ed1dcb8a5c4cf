s = struct(b = 1, a = [2], call = lambda x: x + 1)
eq([s.b, s.a, s.call(1), type(s), dir(s), getattr(s, "b"), hasattr(s, "c"), bool(struct())], [1, [2], 2, "struct", ["a", "b", "call"], 1, False, True])
eq(repr(struct(b = 1, a = "2")), 'struct(a = "2", b = 1)')
yes(struct(a = 1, b = 2) == struct(**{"b": 2, "a": 1.0}) and struct(a = 1) != struct(b = 1) and struct(a = 1) != struct(a = 2))
eq(struct(a = 1, b = 2) + struct(b = 3, c = 4), struct(a = 1, b = 3, c = 4))
s.c ### struct has no field or method c
s.b = 2 ### cannot assign to field b of a struct
s.b() ### int is not callable
s < s ### unsupported operation: struct < struct
{s: 1} ### unhashable type: list
struct(1) ### got 1 positional argument, want none
struct(a = 1, **{"a": 2}) ### multiple values for argument a
---
# One dot expression meets many shapes and types.
def get(x):
    return x.m

def call(x):
    return x.index("b")

wide = struct(m = 5, **{"f%d" % n: n for n in range(40)})
eq([get(x) for x in [struct(m = 1), struct(a = 0, m = 2), struct(m = 3, z = 0), struct(**{"m": 4}), wide] * 2], [1, 2, 3, 4, 5] * 2)
eq([call(x) for x in ["ab", ["b"], "aab".elems(), struct(index = len)] * 2], [1, 0, 2, 1] * 2)
eq(wide.f39, 39)
get(struct(n = 1)) ### no field or method m
call(("b",)) ### tuple has no field or method index
