def sign(n):
    if n < 0:
        return "negative"
    elif not n: return "zero"
    else:
        return "positive"

eq([sign(n) for n in [-1, 0, 0.5]], ["negative", "zero", "positive"])
eq([0 or "a", 1 or fail(), 0 and fail(), 1 and [], not [], not 1 == 2, 1 if 0 else 2 if 0 else 3], ["a", 1, 0, [], True, True, 3])
break ### outside any loop
---
def loops():
    seen = []
    for i in range(9):
        if i == 1:
            continue
        for j in (0, 1, 2):
            if j == 1:
                break
            seen.append((i, j))
        if i == 2:
            break
        i = 100
    n = 0
    while True:
        n += 1
        if n < 3:
            continue
        break
    return seen, i, n

eq(loops(), ([(0, 0), (2, 0)], 2, 3))
slots = {}
for slots["k"], v in zip([1, 2], [3, 4]):
    pass
eq([slots, v], [{"k": 2}, 4])
for a in 1: pass ### int is not iterable
for a, b in [(1, 2), (3,)]: pass ### too few values to unpack
for a, b, c in enumerate([1]): pass ### too few values to unpack
for a, b in range(2): pass ### int is not iterable
---
# Nothing may change while a loop goes over it, not even in a way that would have no effect.
x, d, s = [1], {"a": 1}, set([1])
for _ in x: x.append(2) ### cannot append to a list during iteration
for _ in x: x[0] = 2 ### during iteration
for _ in x: x += [] ### during iteration
for _ in x: x.clear() ### during iteration
[x.pop() for _ in x] ### during iteration
for _ in d: d["a"] = 2 ### cannot insert into a dict during iteration
for _ in d: d.setdefault("a") ### during iteration
for _ in d: d.update() ### during iteration
for _ in d: d.pop("z", 0) ### during iteration
for _ in s: s.add(1) ### during iteration
for _ in s: s -= set() ### during iteration
sorted(x, key = x.append) ### during iteration
max(d, key = d.pop) ### during iteration
eq([d.get(k) for k in d], [1])

# These go over a copy.
for k, v in d.items():
    d[k + "!"] = v
for i, v in enumerate(x):
    x.append(v)
eq([d, x], [{"a": 1, "a!": 1}, [1, 1]])
---
# The lock ends with the loop, however that ends, and no sooner.
x = [1, 2]

def returns():
    for _ in x:
        for _ in x:
            return

def breaks():
    for _ in x:
        for _ in x:
            break
        fails(x.clear, "during iteration")
        break

def raises():
    for _ in x:
        [1 // 0 for _ in x]

def raises_within():
    for _ in x:
        fails(raises, "division by zero")
        fails(x.clear, "during iteration")

def unpacks():
    for a, b in x:
        pass

for leave in [returns, breaks, lambda: fails(raises, "zero"), raises_within, lambda: fails(unpacks, "not iterable")]:
    leave()
    x.append(x.pop())
