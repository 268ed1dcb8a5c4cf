--- operands are used in place, and the last operation writes the local
def f(a, b):
    a = (a + b - a) * b / a // b % a
    b |= a & b ^ a << b >> -a
--- immediates, swapped only where the operation commutes
def f(a):
    return a + 1, 2 + a, a - 3, 4 - a, 5 * a, a // 6, a % 7, 8 & a, a << 9, a >> 10
--- constants that cannot be immediates
def f(a):
    return a // 0, a % -1, a << 62, a + 4294967296
--- folding
def f():
    "A docstring."
    return -1, -1.5, ~0, 2 + 3 * 4, -7 // 2, -7 % 2, 1 << 62, -1 >> 99, not "", "a" + "b", (None, (b"c",)), len
--- what fails or overflows is not folded
def f():
    return 1 // 0, 1 << 63, 1 << -1, -"a", 0x10000000000000000 + 1
--- constant lists, and constants before another element
def f(a):
    return ["x", 1], [], ["x", 1, a, 2], a in ["x", "y"]
--- a dict is built apart from the local that it reads
def f(a):
    a = {"k": a, a: {}}
--- formatting makes no tuple
def f(a):
    return "%s-%d" % (a, 1), "%s" % a, f"<{a}{a!r}>"
--- elements, slices and attributes
def f(a, i):
    a[i] = a[-1]
    a[0] = a[i:]
    a.x = a.y
    a[i + 1] += 2
    a.z *= i
--- a string constant is an operand, and so are a few different keys
def f(a):
    a += "!"
    return "<" + a["key"] + ">", {"x": a, "y": 1}, {"x": 1, "x": 2}, {"x": 1, a: 2}
--- a comparison as a value
def f(a, b):
    return a <= b, a not in b
