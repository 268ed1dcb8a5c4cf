# Arguments are checked on every call, however they are passed and whoever calls.
def crate(label: str, kilos: int | float, *, sealed: bool = False, note = 1):
    return label

eq(crate("a", 1), "a")
eq(crate(kilos = 1 << 70, label = "b" * 300 + "c", sealed = True, note = None)[-1], "c")
eq(crate("a", 1e300), "a")
crate(1, 1) ### crate: parameter label: got int, want str
crate("a", True) ### parameter kilos: got bool, want float | int
crate("a", 1, sealed = None) ### parameter sealed: got None, want bool
crate(**{"label": b"a", "kilos": 1}) ### parameter label: got bytes, want str
crate(None, None) ### parameter label
sorted([1], key = lambda n: crate(n, n)) ### parameter label
[crate("a", n if n < 5000 else "x") for n in range(5001)] ### parameter kilos: got str

def rest(first: int, *others: tuple[str, ...], last: int = 0, **named: dict[str, int]):
    pass

rest(1, "a", "b", last = 2, more = 3)
rest(1, "a", 2, last = "") ### parameter others[1]: got int, want str
rest(1, more = "") ### parameter named["more"]: got str, want int

# A parameter that lives in a cell, or that has its type's name.
def counter(int: int) -> typing.Callable:
    int += 1
    return lambda: int

eq(counter(1)(), 2)
counter("1") ### parameter int: got str
---
# An error names the place inside the value.
def take(x: dict[str, list[(int, str | None)]] | set[int] | None):
    pass

take({"a": [(1, None), (2, "b")], "b": []})
take({"a": [], "b": [(1, ""), (2, 3)]}) ### parameter x["b"][1][1]: got int, want None | str
take({"a": [(1,)]}) ### parameter x["a"][0]: got a tuple of 1, want (int, None | str)
take({"a": [], 7: []}) ### parameter x: key 7: got int, want str
take(set([1, "b"])) ### parameter x: element "b": got str, want int
take([]) ### parameter x: got list, want None | dict[str, list[(int, None | str)]] | set[int]

def either(x: (int, int) | (str, str)):
    pass

either(("a", "b"))
either((1, "b")) ### parameter x: got a tuple of 2, want (int, int) | (str, str)
---
# Results: at every `return`, and at the end.
def find(items, wanted) -> int:
    for item in items:
        if item == wanted:
            return item if wanted else str(item)

def nothing(x) -> None:
    if x == 1:
        return
    if x == 2:
        return 2

def never() -> typing.Never:
    return None

eq([find([1, 2], 2), nothing(0), nothing(1)], [2, None, None])
find([1], 2) ### find: result: got None, want int
find([0], 0) ### find: result: got str, want int
nothing(2) ### nothing: result: got int, want None
never() ### got None, want typing.Never

# The loop that a failed `return` was in has ended.
items = ["a"]
fails(lambda: find(items, "a"), "result")
items.append(1)
---
# A default is checked by the `def`, and again when it is used.
def spoil(seen: list[int] = []):
    seen.append("x")

spoil()
spoil() ### parameter seen[0]: got str, want int
def wrong(a = "", b: int = 1, *, c: str = None): pass ### default of parameter c: got None, want str
---
# An assignment checks that one statement.
LIMIT: int = 3
LIMIT = "three"
table = {}
table["k"]: list[int] = [1]
table["k"]: list[int] = [""] ### value[0]: got str, want int
NAMES: list[str] = ["a", 1] ### NAMES[1]: got int, want str

def keep(value):
    kept: int = 0
    kept: int = value if value else kept
    unset: Missing
    return kept

eq([keep(0), keep(5)], [0, 5])
keep("a") ### kept: got str, want int
---
# An annotation is evaluated once, before its top-level statement.
Key = int

def outer():
    def inner(key: Key):
        return key

    return inner

Key = str

def later(key: Key):
    return key

eq([outer()(1), later("a")], [1, "a"])
Same = int; same: Same = 1
def early(x: Late): pass ### global variable Late referenced before assignment
Late = struct(Id = [int, None])
def dotted(x: Late.Id, f: typing.Callable[[int], str] = len, g: typing.Callable[[], None] = len): pass
dotted("") ### want None | int
def f(x: outer): pass ### <function outer> is not a type
def f(x: Key | 1): pass ### this expression cannot be a type
def f(x: "int"): pass ### a string cannot be a type
def f(x: [int]): pass ### a list of fewer than two types cannot be a type
def f(x: type(1)): pass ### a call cannot be a type
def f(x: Missing): pass ### undefined name `Missing`
def f(x): y: x = 1 ### cannot use the local variable `x`
---
# Aliases are types. A function's type parameter is any type, and `cast` checks nothing.
type Name = str
type Pair[T, U] = tuple[T, U]
type Many[T] = list[T] | None

def first[T](items: list[T], pair: Pair[Name, int] = ("a", 1)) -> T:
    found: T = items[0]
    return cast(Missing, found)

eq([first([1]), first(["a"])], [1, "a"])
eq([Many[int], Many[(int, str)], Pair[int, Many[str]]], [list[int] | None, list[(int, str)] | None, tuple[int, list[str] | None]])
yes(isinstance([1, "a"], Many))
first((1,)) ### parameter items: got a tuple of 1, want list
first([1], (1, 1)) ### parameter pair[0]: got int, want str
Pair[int] ### wrong type arguments
--- module typed
def total(sizes: list[int]) -> int:
    return len(sizes)

SIZES = list(range(100))
MIXED = SIZES + [None]
---
# A frozen container is remembered for one type, and only if it passed.
load("typed", "MIXED", "SIZES", "total")

eq([total(SIZES) for _ in range(9000)][-1], 100)
no(isinstance(SIZES, list[str]))
for _ in range(2):
    no(isinstance(MIXED, list[int]))
    yes(isinstance(MIXED, list[int | None]))
total([1.5]) ### parameter sizes[0]: got float, want int
--- without checks
def ignored(x: Missing = 1) -> "text":
    y: int = x
    return y

eq(ignored("a"), "a")
yes(isinstance([1], list[int]))
--- bazel
# Bazel 9 checks nothing, but looks at the names in a signature.
def loose(x: int | None = "") -> str:
    y: list[Missing] = x
    return y

eq(loose(1.5), 1.5)
def f(x: Missing): pass ### Bazel has no type `Missing`
def f(x: list[int]): pass ### does not allow type arguments in a signature
def f() -> list: pass ### `list` takes 1 type argument in Bazel, got 0
def f(x: "int"): pass ### does not allow this expression as a type
list[int] ### cannot be indexed
int | None ### unsupported operation
int.type ### has no field or method type
... ### expected an expression
--- bazel with checks
def scalar(x: int | None = 1, *rest: str) -> int:
    y: str = x
    return x

def containers(a: list[int | str] = [], b: Sequence[int | str] = (), c: Mapping[str, int | None] = {}, d: tuple[int, set[int]] = (1, set())):
    pass

def nested(a: list[tuple[int | str]] = [], b: list[Sequence[int]] = [], c: dict[str, list[int]] = {}, d: Collection[str] = {}):
    pass

eq([scalar(2, 3), scalar(range(1)), scalar(struct())], [2, range(1), struct()])
containers([1, "a"], [1], {"a": 1}, (1, set([2])))
containers([1, struct()], (1, "a"))
nested([(struct(),)], c = {"a": [], "b": [1]}, d = {"a": 1})
scalar("") ### scalar: parameter x: got str, want int | None
scalar(len) ### got function
scalar(None) ### scalar: result: got None, want int
containers([1]) ### got list, want list[int | str]
containers(b = [None]) ### want Sequence[int | str]
containers(c = {1: 1}) ### want Mapping[str, int | None]
containers(d = (1, set([""]))) ### want tuple[int, set[int]]
nested([(1,)]) ### parameter a
nested(b = [[1]]) ### parameter b
nested(c = {"a": [""]}) ### parameter c
nested(d = "text") ### parameter d
def f(x: float = 1): pass ### default of parameter x: got int, want float
def f(x: int[str]): pass ### `int` takes 0 type arguments in Bazel, got 1
def f(x: tuple[int, ...]): pass ### does not allow this expression as a type
