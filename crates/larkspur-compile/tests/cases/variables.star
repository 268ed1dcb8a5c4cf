--- only what may be unbound is checked, and only once
def f(a):
    if a:
        both, one = 1, 1
    elif a > 1:
        return
    else:
        both = 2
    return both + one + one
--- a loop's body and a later operand may not run
def f(a):
    for x in a:
        y = x
    a and x
    return x + y
--- swaps make no tuple
def f(a, b, x):
    a, b = b, a
    a, b = b, a + b
    x[a], x[b] = x[b], x[a]
--- unpacking goes straight into locals where that keeps the order
def f(x):
    a, b, c = x
    c, a = x
    x[a], a = x
    c, (b, a), x = x
--- cells, and a parameter that is captured by value
def f(a, b):
    b += 1
    return lambda c = b: lambda: a + b
--- globals
load("m", "a", b = "c")
x, y = a
x += b
--- a comprehension's variable is reset only if that can be seen
def f(a):
    return [x for x in a], [lambda: y for y in a], [0 for _ in a for z in z]
