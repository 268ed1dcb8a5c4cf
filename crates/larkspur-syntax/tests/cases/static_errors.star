---
def f(count):
  return cuont + lne(count) + true + unheard_of
---
x = [y for y in []] + [y]
---
x = f"é {1 + missing}"
---
def f(a, b, *a, **b): pass
---
print(a = 1, b = len(a = 1, b = 2), a = 3)
---
return 1
break
for x in []:
  def f(): continue
---
def f():
  load("m", "a")
if True:
  load("m", "b")
---
load("m", "_a", b = "_c")
--- strict
x = 1
x = 2
x += 3
def x(): pass
--- bazel
load("m", "a")
a = 1
b = 2
load("m", "b")
--- strict
if True:
  for x in []: pass
for y in []: pass
--- build
x = 1
x = 2
def f(): pass
g = lambda: 0
print(*x, **x)
if x: pass
for y in x: pass
---
def f(a: "int", b: [len], c: len(1), d: {}, e: 1, g: Missing):
    h: a = 1
--- bazel
def f(a: Missing, b: list, c: list[int], d: (int, str)): pass
