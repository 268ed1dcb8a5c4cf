# Old containers are given young values, in every way that there is.
def young(n):
    return [str(n) * 3, (n << 70, n * 1e300)]

def churn():
    return [[n] for n in range(5)]

def stores():
    x, d, s, captured = [None], {"k": None}, set(), None
    get = lambda: captured
    for n in range(12):
        x[0] = young(n)
        churn()
        x.append(young(n))
        churn()
        x.insert(1, young(n))
        churn()
        x += [young(n)]
        churn()
        d["k"] = young(n)
        churn()
        d.setdefault(young(n)[1], young(n))
        churn()
        d.update(other = young(n))
        s.add(young(n)[0])
        captured = young(n)
        churn()
        eq([x[0], x[1], x[-2], x[-1], d["k"], d[young(n)[1]], d["other"], get()], [young(n)] * 8)
    eq(list(s), [young(n)[0] for n in range(12)])

stores()
for n in range(6):
    latest = young(n)
    churn()
    eq(latest, young(n))
---
# Large objects stay in place, while what they hold moves.
def large():
    x, d = [None] * 2000, dict(zip(range(600), range(600)))
    t = tuple([[1]] * 2000)
    text = "ab" * 10000
    for n in range(10):
        x[n * 200] = [n]
        d[n * 60] = [n]
        x.append([n])
        garbage = [[n]] * 1500
    eq([x[::200][:10], x[2000:], [d[n * 60] for n in range(10)]], [[[n] for n in range(10)]] * 3)
    eq([t[-1], text[-3:], garbage[-1]], [[1], "bab", [9]])
    while len(x) > 3:
        x.pop()
    return x, d, t, text

kept = large()
eq(kept[0], [[0], None, None])
---
# Strings that share a buffer never see each other's additions.
def buffers():
    s, earlier = "", []
    for n in range(120):
        s += "piece %d;" % n
        earlier.append(s)
    eq(earlier[::17], ["".join(["piece %d;" % n for n in range(end + 1)]) for end in range(0, 120, 17)])
    left, right, middle = s, s, earlier[60]
    left += "left"
    right += "right"
    middle += "middle"
    eq([left[-8:], right[-9:], middle[-9:], s[-4:], earlier[61][-9:]], ["119;left", "119;right", "60;middle", "119;", "piece 61;"])
    for _ in range(4):
        s += s
    eq(s, earlier[-1] * 16)
    eq([{left: 1}[earlier[-1] + "left"], type(left), left.upper()[-4:], left in [right, left[:]]], [1, "string", "LEFT", True])
    return earlier, s

kept = buffers()
---
# Built-ins keep their values while a key function allocates, also when it calls them again.
def padded(n):
    return [str(m) for m in range(3)] and "%d" % (100 + n)

def nested(row):
    return max(sorted(row, key = padded), key = lambda n: min([[n, str(n)], [n + 1]], key = str))

rows = [[n * 7 % 10, n * 3 % 10] for n in range(10)]
eq(sorted([[n * 7 % 10] for n in range(10)], key = lambda x: padded(x[0])), [[n] for n in range(10)])
eq([max(row) for row in sorted(rows, key = nested)], sorted([max(row) for row in rows]))
eq([min(rows, key = nested), max(rows, key = nested)], [[0, 0], [1, 9]])

# A callback stores new values in containers that were there before it.
log, seen = [], {}

def logging(x):
    log.append([x] * 2)
    seen[str(x)] = [x] * 1100
    return -x

eq(sorted(range(20), key = logging)[0], 19)
eq([log, [v[-1] for v in seen.values()]], [[[n, n] for n in range(20)], list(range(20))])
fails(lambda: sorted(range(9), key = lambda n: [str(n)] * 3 + [1 // (5 - n)]), "division by zero")
---
# So does a host's function.
def inner(item):
    return holding([item, [item]], lambda x: [str(x)] * 2)

eq(holding([[1], "a" * 3], inner), {
    "key 0": ([1], {"key 0": ([1], ["[1]"] * 2), "key 1": ([[1]], ["[[1]]"] * 2)}),
    "key 1": ("aaa", {"key 0": ("aaa", ["aaa"] * 2), "key 1": (["aaa"], ['["aaa"]'] * 2)}),
})
---
# Any operation on a host value may run Starlark, which here both collects and outgrows the stack.
depth = [20]

def deep(n):
    return deep(n - 1) if n else [str(n)] * 2

def wrap(value, growth = 1):
    def answer(name, operand = None):
        depth[0] *= growth
        deep(depth[0])
        if name == "index":
            return value[operand]
        if name == "contains":
            return operand in value
        return {"repr": str, "len": len}.get(name, lambda x: x)(value)

    return proxy(answer)

def collect(*args, **kwargs):
    return args, kwargs

def grows(operation, want):
    eq(operation(wrap([[1], [2]], 2)), want)

def unpacks(p):
    a, b = p
    return b, a

grows(lambda p: collect([0], k = [3], *p, **{"z": [4]}), (([0], [1], [2]), {"k": [3], "z": [4]}))
grows(lambda p: [[x, y] for x in p for y in x], [[[1], 1], [[2], 2]])
grows(lambda p: [[0], p[1], [3]], [[0], [2], [3]])
grows(lambda p: "%s %s %s" % ([0], p, [3]), "[0] [[1], [2]] [3]")
grows(lambda p: [b for a, b in [p]], [[2]])
grows(unpacks, ([2], [1]))
grows(lambda p: ([0], len(p), [2] in p, p.field), ([0], 2, True, [[1], [2]]))
depth[0] = 2
eq([p.field for p in sorted([wrap([n * 7 % 10]) for n in range(10)])], [[n] for n in range(10)])
table = {wrap(str(n % 12)): [n] for n in range(24)}
eq([len(table), table[wrap("3")]], [12, [15]])
eq([(a, b) for a, b in wrap(enumerate)(["x"])], [(0, "x")])
eq([json.encode([wrap([[1]])]), zip(wrap([1]), wrap([2])), wrap(collect)([1], k = [2])], ["[[[1]]]", [(1, 2)], (([1],), {"k": [2]})])
---
# The registers that a deep recursion leaves are given up, but not those that a waiting caller will need.
def deep(n):
    return deep(n - 1) if n else 0

def narrow():
    return [deep(2000)]

def wide(a):
    narrow()
    return [a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, [0], [0], narrow()]

eq([wide([0]), max([[0]], key = wide)], [[[0]] * 26, [0]])
