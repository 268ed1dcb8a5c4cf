--- a global is called directly only if it is certain to be bound
load("m", "loaded")
if loaded:
    maybe = loaded
def f():
    return loaded(), f(), maybe(), later()
later = f
--- a method is selected before its arguments, and adjacent moves pair up
def f(a, b):
    a.m(a, b, a)
    a.m(k = b)
--- other callees and arguments
def f(a, *b, c = 1, **d):
    print(a(1)(2))
    a(1, k = 2, *b, **d)
--- intrinsics
def f(a, b):
    return len(a), type(a), min(a, b), max(a, 1)
--- not intrinsics
def f(a, type):
    return type(a), len(*a), min(a), range(3)
--- a method whose arguments cannot fail is selected and called at once, and append has its own call
def f(x, y):
    x.get(y, [])
    x.split(y)
    x.append(y + 1)
    return x.get(y + 1)
