---
x = $
---
x = “a”
---
x = 1 \ 2
---
x = 0755
---
x = 00
---
x = 0x
---
x = 0o78
---
x = 1_000
---
x = 1e999
---
x = "abc
y = "d"
---
x = """abc
---
x = "a\q"
---
x = "\377"
--- bazel
x = "\xff"
---
x = b"\400"
---
x = "\x4"
---
x = "\ud800"
---
x = "\U00110000"
---
x = len([1]))
---
x = [f(1,
  2]
---
x = [1,
  2,
---
def f():
    x = 1
  y = 2
---
def f():
	x = 1
        y = 2
--- strict
def f():
	pass
--- strict
assert = 1
