# A name that a function assigns to is local throughout it.
x = "global"

def shadows(early):
    if early:
        return x
    x = "local"
    return x

def maybe(items):
    for item in items:
        pass
    return item

def later():
    return late

eq([shadows(False), x, maybe([1])], ["local", "global", 1])
shadows(True) ### local variable x referenced before assignment
maybe([]) ### local variable item referenced before assignment
later() ### global variable late referenced before assignment
late = 1
eq(later(), 1)
def never_called(): nowhere ### undefined name `nowhere`
---
size = len ### global variable len referenced before assignment
len = 1
---
# A built-in that has an instruction of its own can still be replaced.
def f(len, range):
    return [len(n) for n in range(2)]

def type(x):
    return "mine"

eq([f(str, lambda n: [n]), type(1)], [["2"], "mine"])
---
# A closure sees the variable, not the value that it had.
def outer(a):
    def middle():
        return lambda: (a, b)

    get = middle()
    fails(get, "local variable b referenced before assignment")
    b = 1
    first = get()
    a, b = 2, 3
    return first, get()

def counter():
    count = [0]

    def step():
        count[0] += 1
        return count[0]

    return step

def in_loop():
    functions = []
    for n in range(2):
        functions.append(lambda bound = n: (bound, n))
    return [f() for f in functions]

def recursive():
    def factorial(n):
        return n * factorial(n - 1) if n else 1

    return factorial(20)

one, other = counter(), counter()
eq([outer(0), one(), one(), other(), in_loop(), recursive()], [((0, 1), (2, 3)), 1, 2, 1, [(0, 1), (1, 1)], 2432902008176640000])
---
# Comprehensions
x = [1, 2]
eq([x for x in x], [1, 2])
eq([(x, y) for x in range(4) if x % 2 for y in range(x) if y != 1 if True], [(1, 0), (3, 0), (3, 2)])
eq([[y for y in range(x)] for x in range(3)], [[], [0], [0, 1]])
eq({k: v for k, (v, _) in [("a", (1, 0)), ("b", (2, 0)), ("a", (3, 0))]}, {"a": 3, "b": 2})
eq([x for x in [1] if lambda: None], [1])
eq([f() for f in [lambda: n for n in range(3)]], [2, 2, 2])
eq(x, [1, 2])
[y for _ in [1] for y in y] ### local variable y referenced before assignment
[y for y in [1]] + y ### undefined name `y`
---
# Assignment
def swap(a, b):
    a, b = b, a
    (a, [b, c]) = b, (a, a + b)
    return a, b, c

eq(swap(1, 2), (1, 2, 3))
a, b = {"x": 0, "y": 0}
[c] = set([1])
() = []
x = [0, 0]
i, x[i] = 1, 5
eq([a, b, c, x], ["x", "y", 1, [0, 5]])
x[1], x[0] = x
eq(x, [5, 0])
a, b = 1, 2, 3 ### too many values to unpack: got 3, want 2
a, b, c = [1] ### too few values to unpack: got 1, want 3
a, b = range(1 << 60) ### too many values to unpack
a, b = 1 ### int is not iterable
[(a, b)] = ["ab"] ### string is not iterable
a = b = 1 ### assignments cannot be chained
len(x) = 1 ### cannot assign to a call
---
def augmented(n):
    n += 5; n -= 1; n *= 6; n //= 4; n %= 5; n <<= 4; n >>= 1; n |= 3; n &= 30; n ^= 1; n /= 2
    return n

größe = augmented(1)
eq(größe, 9.5)
