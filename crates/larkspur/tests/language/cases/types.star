# Each of these values has its own type and none of the others.
Point = record(x = int)
Suit = enum("hearts")
samples = [
    (None, None), (bool, True), (int, 1), (float, 1.0), (str, ""), (bytes, b""), (list, []), (tuple, ()), (dict, {}),
    (set, set()), (range, range(1)), (struct, struct(x = 1)), (Point, Point(x = 1)), (Suit, Suit.hearts),
    (typing.Callable, lambda: 0),
]
for at, (kind, _) in enumerate(samples):
    eq([isinstance(value, kind) for _, value in samples], [index == at for index in range(len(samples))])
    yes(isinstance(kind, type))
    yes(isinstance(samples[at][1], typing.Any))
    no(isinstance(samples[at][1], typing.Never))

eq([isinstance(x, typing.Iterable) for x in [[], "".elems(), Suit, "", Point]], [True, True, True, False, False])
eq([isinstance(x, typing.Callable) for x in [len, "".join, Point, Suit, list[int], typing]], [True] * 4 + [False] * 2)
eq([isinstance(x, type) for x in [1, "int", len, (int, int), enum()]], [False] * 5)

# Containers are checked to their last element.
yes(isinstance({"a": [(1, "b")]}, dict[str, list[(int, str)]]))
no(isinstance([1] * 99 + [True], list[int]))
no(isinstance(set([1, ""]), set[int]))
no(isinstance((1, 2, ""), tuple[int, ...]))
no(isinstance((1, 2, 3), (int, int)))
no(isinstance(1, (int, str)))
yes(isinstance(1, [int, str]))
yes(isinstance([], list[typing.Never]))
holes = {n: str(n) for n in range(20)} | {"gone": 0}
holes.pop("gone")
yes(isinstance(holes, dict[int, str]))

# Unions are flat, sorted and without repeats. Lists merge, and so do dicts.
eq(str(str | None | [int, bool] | int), "None | bool | int | str")
eq(list[int] | list[str], list[str | int])
eq(dict[int, str] | dict[str, int], dict[int | str, int | str])
eq([int | typing.Any, int | typing.Never, None | None], [typing.Any, eval_type(int), eval_type(None)])
eq(str(Suit | Point | None), "None | Point | Suit")
eq([isinstance(x, Suit | Point) for x in [Suit.hearts, Point(x = 1), 1]], [True, True, False])
no(isinstance(set([1, ""]), set[int] | set[str]))

# Types print as they are written, and compare and hash by their structure.
eq(
    [str(t) for t in [list[typing.Any], dict[str, typing.Any], tuple[int, ...], tuple[int, str], eval_type((int,)), typing.Callable[[int], None]]],
    ["list", "dict[str, typing.Any]", "tuple[int, ...]", "(int, str)", "(int,)", "typing.Callable[[int], None]"],
)
eq({list[int]: 1, int | None: 2}[None | int], 2)
no(list[int] == list[str])
eq([type(list[int]), type(...), repr(...), dir(list[int])], ["type", "ellipsis", "Ellipsis", ["check_matches", "matches"]])
eq([int.type, str.type, struct.type, dir(int), dir(len)], ["int", "string", "struct", ["type"], []])
eq([list[int].matches([1]), list[int].matches([""]), list[int].check_matches([])], [True, False, None])
list[int].check_matches([""]) ### value[0]: got str, want int

isinstance(1, "int") ### "int" is not a type
eval_type([int]) ### is not a type
list[3] ### 3 is not a type
list[int][int] ### type cannot be indexed
int[int] ### cannot be indexed
dict[int] ### wrong type arguments
typing.Callable[int, int] ### wrong type arguments
list[int]([]) ### type is not callable
int | 1 ### unsupported operation
(int,) | (str,) ### unsupported operation
[] | None ### is not a type
---
# A type's depth and size are limited, and a check goes no deeper than its type.
def nest(times, wrap, inner):
    for _ in range(times):
        inner = wrap(inner)
    return inner

deep = nest(999, lambda t: list[t], int)
yes(isinstance(nest(999, lambda v: [v], 1), deep))
no(isinstance(nest(1000, lambda v: [v], 1), deep))
eq(len(str(deep)), 6 * 999 + 3)
yes(deep == nest(999, lambda t: list[t], int))
list[deep] ### at most 1000 levels deep
nest(100, lambda t: tuple[t, t], int) ### at most 100000 parts

cycle = []
cycle.append(cycle)
yes(isinstance(cycle, list[list[list]]))
no(isinstance(cycle, deep))
cycle.append(int)
eval_type(cycle) ### nested too deeply
