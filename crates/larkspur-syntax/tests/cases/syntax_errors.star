---
x = 1
  y = 2
---
def f():
x = 1
---
def f()
  pass
---
if x = 1: pass
---
if x: pass
else if y: pass
---
else: pass
---
x = (1
y = 2
---
x = ["a" "b"]
---
x = 1 +
---
x = 1 2
---
x = 1,
---
x = y = 1
---
x = 0 <= i < n
---
x = a not b
---
x = a == not b
---
x = a if b
---
x = 2 ** 3
---
x = a && b
---
x = !a
---
x = a is None
---
import os
---
class A: pass
---
x = {1, 2}
---
x = f(y for y in z)
---
x = [y for y in 1, 2]
---
x = [y for y in lambda: 0]
---
double = lambda n,: 2 * n
---
first = lambda *args, **kwargs,: args[0]
--- strict
x = ...
---
x.1 = 2
---
f() = 1
---
a, [b, 1] = c
---
a[1:2] = b
---
for a + b in c: pass
---
a, b += 1
---
x.y: int
---
type Pair[] = int
--- strict
type Name = str
---
f(a = 1, 2)
---
f(*a, 2)
---
f(*a, b = 2)
---
f(**a, *b)
---
f(*a, *b)
---
f(**a, **b)
---
f(a.b = 1)
---
def f(a = 1, b): pass
---
def f(*): pass
---
def f(*, **k): pass
---
def f(*a, *b): pass
---
def f(**k, a): pass
---
def for(): pass
---
load("m")
---
load(m, "a")
---
load("m", a)
---
load("m", "a-b")
---
x = f"a {b c} d"
---
x = f"a {b"
---
x = f"a } b"
---
x = f"{}"
---
x = f"{a!x}"
---
x = f"{a:>{b}"
--- strict
x = f"{a}"
--- strict
def f(a: int): pass
--- bazel
def f():
  while True: pass
