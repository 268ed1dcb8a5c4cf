# The default dialect has every extension.
x = 1
x += 1
if x:
	for _ in [1]:
		while x < 5:
			x += 1

def typed(a: int, *rest: tuple[str, ...], b: list = [], **more: dict[str, int]) -> int | None:
    c: int = a
    return typed(a - 1) if a else c

assert = f"{x}"
eq([assert, typed(2)], ["5", 0])
"\377" ### is not ASCII
class = 1 ### reserved word `class`
--- bazel
type Pair[T, U] = tuple[T, U]
type Name = str

def first[T](items, fallback: int | None = None) -> int:
    count: int
    count = cast(int, len(items))
    return cast(tuple[T, ...], items)[count - count]

eq([first([3]), type(cast(Unknown, "a"))], [3, "string"])
cast(int, 1, 2) ### undefined name `cast`
cast(int, ...) ### `...` may appear only in a type
---
def cast(kind, value):
    return kind(value)

eq(cast(str, 1), "1")
--- module lib.star
def countdown(n):
    return countdown(n - 1) if n else "done"
--- strict
load("lib.star", "countdown")

def direct(n):
    return direct(n - 1) if n else 0

def through_key(n):
    return max([0], key = through_key) if n else 0

x = direct(0)

# A function keeps the dialect of its own file.
eq(countdown(3), "done")
direct(1) ### function direct called recursively
through_key(1) ### function through_key called recursively
x = 2 ### cannot reassign global `x`
x += 1 ### cannot reassign global `x`
countdown = 1 ### cannot reassign global `countdown`
if x: pass ### does not allow `if` statements outside a function
for _ in []: pass ### does not allow `for` statements outside a function
while False: pass ### does not allow `while` loops
f"{x}" ### does not allow f-strings
def typed(a: int): pass ### does not allow type annotations
assert = 1 ### reserved word `assert`
"\377" ### is not ASCII
--- bazel
def typed(a: int) -> int:
    return typed(0) if a else 0

x = typed(0)
eq("\303\251", "é")
typed(1) ### function typed called recursively
x = 2 ### cannot reassign global `x`
if x: pass ### outside a function
while False: pass ### does not allow `while` loops
f"{x}" ### does not allow f-strings
assert = 1 ### reserved word `assert`
