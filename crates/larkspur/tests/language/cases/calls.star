def f(a, b = 2, *args, c, d = 4, **kwargs):
    return a, b, args, c, d, kwargs

eq(f(1, c = 3), (1, 2, (), 3, 4, {}))
eq(f(1, 5, 6, 7, z = 0, d = 8, c = 3, y = 9), (1, 5, (6, 7), 3, 8, {"z": 0, "y": 9}))
eq(f(c = 3, b = 0, a = 1, args = 5, kwargs = 6), (1, 0, (), 3, 4, {"args": 5, "kwargs": 6}))
eq(f(1, z = 0, *range(2), **{"c": 3, "not a name": 1}), (1, 0, (1,), 3, 4, {"z": 0, "not a name": 1}))
f() ### f: missing arguments for a, c
f(1, a = 1, c = 1) ### f: got multiple values for argument a
f(1, c = 1, **{"c": 2}) ### multiple values for argument c
f(1, c = 1, z = 1, **{"z": 2}) ### multiple values for argument z
f(*1) ### the argument after * must be iterable, not int
f(**[]) ### the argument after ** must be a dict, not list
f(**{1: 2}) ### f: keywords must be strings, not int
f(a = 1, a = 2) ### duplicate keyword argument `a`
f(a = 1, 2) ### a positional argument cannot follow a keyword argument
dict(a = 1, **{"a": 2}) ### multiple values for argument a
int("1", 10, base = 10) ### multiple values for argument base
None() ### NoneType is not callable
---
def pair(a, b):
    return a, b

def named(*, a = 1):
    return a

eq([pair(b = 1, a = 2), pair(*{1: 0, 2: 0}), named(), named(a = 2), (lambda: 1)(), (lambda *a, **k: (a, k))()], [(2, 1), (1, 2), 1, 2, 1, ((), {})])
pair(1) ### pair: missing argument for b
pair(1, 2, 3) ### pair: got 3 positional arguments, want at most 2
pair(1, 2, c = 3) ### pair: unexpected keyword argument c
named(1) ### got 1 positional argument, want none
def twice(a, a): pass ### duplicate parameter `a`
def order(a = 1, b): pass ### a required parameter cannot follow an optional one
return 1 ### outside any function
---
# A default is evaluated once, and `**kwargs` is a copy.
def collect(x, into = []):
    into.append(x)
    return into

def change(**kwargs):
    kwargs["b"] = 2

def nothing(early):
    if early:
        return

collect(1)
eq(collect(2), [1, 2])
given = {"a": 1}
change(**given)
eq([given, nothing(True), nothing(False)], [{"a": 1}, None, None])
---
# Operands are evaluated from left to right, and an assignment's value before its target.
order = []

def note(x):
    order.append(x)
    return x

def sink(*args, **kwargs):
    pass

note(sink)(note(1), k = note(2), *note([3]), **note({"z": 4}))
{note(5): note(6), note(7): note(8)}
note({})[note(10)] = note(9)
note([0])[note(0)] += note(11)
note("abc")[note(1):note(2):note(3)]
note(13) if note(12) else note(None)
eq(order, [sink, 1, 2, [3], {"z": 4}, 5, 6, 7, 8, 9, {10: 9}, 10, [11], 0, 11, "abc", 1, 2, 3, 12, 13])
"".missing(1 // 0) ### no field or method missing
---
# A method remembers its receiver, and a function is equal only to itself.
x = []
push = x.append
push(1)
push(*[2])
eq(x, [1, 2])
eq(sorted(["b", "a"], key = "ab".find), ["a", "b"])
eq(struct(push = push, size = len).size(x), 2)
first, second = [lambda: 0 for _ in range(2)]
yes(first == first and first != second and len == len and len != str)
---
def even(n):
    return n == 0 or odd(n - 1)

def odd(n):
    return n != 0 and even(n - 1)

yes(even(50000))
---
def many(a, b = 2, c = 3, d = 4, e = 5, f = 6, *, g = 7):
    return [a, b, c, d, e, f, g]

def needs_keyword(a = 1, *, b):
    return a

def through(library, x):
    return [many(x), many(x, x), library.many(x), library.many(x, x, x, x, x, x), library.many(-x, 0), library.size(library.names)]

library = struct(many = many, size = len, names = "ab", needs_keyword = needs_keyword)
want = [[1, 2, 3, 4, 5, 6, 7], [1, 1, 3, 4, 5, 6, 7], [1, 2, 3, 4, 5, 6, 7], [1] * 6 + [7], [-1, 0, 3, 4, 5, 6, 7], 2]
eq([through(library, 1), through(library, 1)], [want, want])
[library.many(0, 0, 0, 0, 0, 0, 0)] ### got 7 positional arguments, want at most 6
[it.many() for it in [struct(many = list), library]] ### missing argument for a
needs_keyword(1) ### missing argument for b
---
# A site that has been run often still binds for whichever function it is given, and however many arguments.
def first(a, b = "b", *rest, c = "c", d, **others):
    return (a, b, rest, c, d, others)

def second(d, a = "a", e = "e", z = None):
    return (a, d, e, z)

def call(f, args, more):
    return f(z = 26, d = 4, *args, **more)

def check():
    for _ in range(40):
        eq(call(first, [1], {}), (1, "b", (), "c", 4, {"z": 26}))
    eq(call(first, [1, 2, 3], {}), (1, 2, (3,), "c", 4, {"z": 26}))
    eq(call(first, [1], {"c": 3}), (1, "b", (), 3, 4, {"z": 26}))
    eq(call(second, [], {}), ("a", 4, "e", 26))
    for n in range(40):
        eq((lambda d, z, y = n: (d, z, y))(z = 26, d = 4), (4, 26, n))

check()
call(first, [], {}) ### missing argument for a
call(second, [1], {}) ### multiple values for argument d
