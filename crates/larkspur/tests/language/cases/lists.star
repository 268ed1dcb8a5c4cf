x = [1, 2, 3,]
eq([x[0], x[-1], x[1:], x[:-1], x[::2], x[1 << 40:], len(x)], [1, 3, [2, 3], [1, 2], [1, 3], [], 3])
eq([x + [4], [1, 2] * 2, 2 * [0], x * -1, [] * (1 << 70), list(), list((1,)), list({"a": 1})], [[1, 2, 3, 4], [1, 2, 1, 2], [0, 0], [], [], [], [1], ["a"]])
yes(2 in x and 2.0 in x and "2" not in x)
x[3] ### index 3 is out of range for a list of length 3
x[1 << 70] ### out of range
x[-4] = 0 ### out of range
x["a"] ### list index: got string, want int
x[::0] ### slice step cannot be zero
x["a":] ### got string, want int or None
x[0:1] = [] ### cannot assign to a slice
x + (1,) ### unsupported operation: list + tuple
[0] * (1 << 30) ### list would be too large
[0] * ((1 << 64) + 2) ### list would be too large
list(1) ### int is not iterable
---
x = []
eq([x.append(1), x.extend((2, 3)), x.insert(0, 0), x.insert(-1, 9), x.insert(1 << 70, 4), x.insert(-99, 5)], [None] * 6)
eq(x, [5, 0, 1, 2, 9, 3, 4])
eq([x.pop(), x.pop(0), x.pop(-2), x.remove(1), x], [4, 5, 9, None, [0, 2, 3]])
x.extend(x)
eq([x.index(2), x.index(2, 2), x.index(2, None, None), x.index(3, -2, 99)], [1, 4, 1, 5])
x.index(2, 2, 4) ### 2 is not in the list
x.remove(7) ### 7 is not in the list
x.pop(6) ### out of range
x.extend(1) ### int is not iterable
x.append() ### list.append: missing argument for x
eq([x.clear(), x], [None, []])
x.pop() ### out of range
---
# `+=` changes a list in place. Nothing else does, and a literal is new each time.
def fresh():
    return [1, 2]

x = fresh()
alias, copies = x, [x[:], list(x), x + [], x * 1]
x += (3,)
x += range(1)
x += x
x[-1] += 5
x *= 2
eq([alias, copies, fresh()], [[1, 2, 3, 0, 1, 2, 3, 5], [[1, 2]] * 4, [1, 2]])
x += 1 ### unsupported operation: list + int
x += "ab" ### unsupported operation: list + string
---
# Order
yes([] < [0] and [1, 2] < [1, 3] and [1, 2] < [2] and [1] == [1.0] and [1] != (1,) and [None, 1] < [None, 2])
no([None] < [None])
[1] < ["a"] ### unsupported operation: int < string
[1] < (1,) ### unsupported operation: list < tuple
a, b = [], []
a.append(a)
b.append(b)
yes(a == a)
no(a < a)
a == b ### nested too deeply, or cyclic
---
# Tuples
t = 1, 2, 3
eq([t[1], t[1:], t + (4,), (1,) * 3, t * 0, (1), tuple(), tuple([1]), tuple(t), len(t)], [2, (2, 3), (1, 2, 3, 4), (1, 1, 1), (), 1, (), (1,), t, 3])
yes(3 in t and (1, 2) < t and () < t and t == (1.0, 2, 3))
u = t
u += (4,)
eq(t, (1, 2, 3))
t[0] = 1 ### cannot assign to an element of a tuple
t + [1] ### unsupported operation: tuple + list
(0,) * (1 << 64) ### tuple would be too large
---
def check_long(count):
    items = list(range(count))
    eq(enumerate(items), [(n, n) for n in items])
    eq(zip(items, items[::-1]), [(n, count - 1 - n) for n in items])
    eq(tuple(items) + tuple(items[1:]), tuple(items + items[1:]))
    for at in range(0, count, 7):
        other = list(items)
        other[at] = float(at)
        yes(other == items)
        other[at] = -1
        yes(other != items)

[check_long(count) for count in [0, 1, 15, 16, 17, 64, 65, 130]]
---
def by_small_keys(spread):
    items = [(n * 37 % spread - 100, n) for n in range(300)]
    want = [item for key in range(-100, spread) for item in items if item[0] == key]
    eq(sorted(items, key = lambda item: item[0]), want)
    eq(sorted(reversed(items), key = lambda item: item[0], reverse = True), want[::-1])

[by_small_keys(spread) for spread in [1, 2, 127, 128, 129, 256, 400]]
eq([[0] * n + [1] * (14 - n) + [] for n in range(15)], [[int(at >= n) for at in range(14)] for n in range(15)])
---
# A loop over `enumerate` sees the elements that the list had when it started.
def renumber(items):
    seen = []
    for i, item in enumerate(items, 5):
        items[-1] = "changed"
        items.append(i)
        seen.append((i, item))
    return seen

def numbered(iterable, start):
    return [[i, item] for i, item in enumerate(iterable, start)]

eq(renumber(["a", "b"]), [(5, "a"), (6, "b")])
def sees_the_original(change):
    items = [str(n) for n in range(100)]
    original, outer, inner = list(items), [], []
    for i, item in enumerate(items):
        if i == 50:
            for j, other in enumerate(items):
                if j == 10:
                    sorted([0], key = lambda _: change(items))
                inner.append(other)
        outer.append(item)
    eq([outer, inner], [original, original])
    eq([item for _, item in enumerate(items)], items)
    eq(items == original, False)

def assign(items):
    items[-1] = None

def grow(items):
    items += [1]

[sees_the_original(change) for change in [assign, grow, lambda it: it.clear(), lambda it: it.pop(), lambda it: it.insert(0, 1)]]
eq(numbered(("a", "b"), -1), [[-1, "a"], [0, "b"]])
eq(numbered("ab".elems(), 2147483647), [[2147483647, "a"], [2147483648, "b"]])
eq(numbered({"a": 0}, 1 << 70), [[1 << 70, "a"]])
eq(numbered([], 0), [])
eq((sorted([3, -1, 2] * 5, reverse = True)[::5], sorted(range(20, 0, -1))[:2]), ([3, 2, -1], [1, 2]))
