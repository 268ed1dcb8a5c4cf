--- buck
# Escapes.
eq(["\d\.", b"\d", f"\d{1}", "\xe9\351", b"\xe9"[0]], ["\\d\\.", b"\\d", "\\d1", "éé", 233])
eq([r"a\"b\'c", r"\n\\", r"\\\""], ["a\"b'c", "\\n\\\\", '\\\\"'])
"\x4" ### needs 2 hexadecimal digits

# Structs and JSON keep their order.
eq([repr(struct(b = 1, a = "x")), repr(struct(**{"b": 1, "a": 2})), dir(struct(b = 1, a = 2))], ['struct(b=1, a="x")', "struct(b=1, a=2)", ["a", "b"]])
eq(repr(struct(b = 1, a = 2) + struct(c = 3, b = 4)), "struct(b=4, a=2, c=3)")
eq({struct(a = 1, b = 2): 3}[struct(b = 2, a = 1)], 3)
eq(sorted([struct(b = 1, a = 2), struct(b = 2, a = 1)]), [struct(b = 2, a = 1), struct(b = 1, a = 2)])
eq(json.encode({"b": struct(z = 1, y = float("nan")), 2: "<\u2028\n", True: None}), '{"b":{"z":1,"y":null},"2":"<\u2028\\n","true":null}')
eq(json.decode(json.encode(b"ab")), [97, 98])
json.encode({None: 1}) ### dict key
struct(1) ### got 1 positional argument

# What would otherwise differ, or be an error.
eq([type(f) for f in [len, "".join, lambda: 0, partial(len)]], ["function"] * 4)
eq([type(1), type(json), type(typing), isinstance(1, int), isinstance(struct(), struct), isinstance(int, type)], ["int", "namespace", "namespace", True, True, True])
eq([int(), int("-0x1f"), int("0b11"), int("010"), int("0b1", 16)], [0, -31, 3, 10, 177])
eq(["a,b".split(",", None), "a" in range(3), 1.0 in range(3)], [["a", "b"], False, True])

def newest_first():
    for size in [3, 600]:
        items = set(range(size))
        items.remove(size - 2)
        eq(items.pop(), size - 1)
        items.add("last")
        eq([items.pop() for _ in range(size - 1)], ["last"] + list(range(size - 3, -1, -1)))
        fails(items.pop, "empty")

newest_first()
--- buck
def collect(*args, **kwargs):
    return args, kwargs

bound = partial(partial(collect, 1, z = 2), 3)
eq([bound(4, a = 5), bound()], [((1, 3, 4), {"z": 2, "a": 5}), ((1, 3), {"z": 2})])
eq(str(partial(max, 1, "a", key = collect)), 'partial(max, *[1,"a"], **{key:buck.star.collect})')
yes(isinstance(bound, typing.Callable))
bound(z = 0) ### got multiple values for argument z
partial(1)() ### int is not callable

eq([map(str, range(2)), filter(lambda n: n % 2, {1: 0, 2: 0}), filter(None, [0, None, ""])], [["0", "1"], [1], [0, ""]])
map(None, []) ### NoneType is not callable
filter(1, []) ### int is not callable

tools = namespace(twice = lambda n: 2 * n, A = 1)
eq([tools.twice(2), dir(tools), str(namespace(b = 1, a = "struct"))], [4, ["A", "twice"], 'namespace(b=1, a="struct")'])
eq([tools == tools, namespace() == namespace(), isinstance(tools, namespace), isinstance(tools, struct)], [True, False, True, False])
eq(json.encode(namespace(b = 1, a = 2)), '{"b":1,"a":2}')
{tools: 1} ### unhashable type: namespace

Pair = record(b = list, a = int)
eq([prepr("a"), pstr("a"), prepr([]), prepr([[1]]), prepr((1,)), prepr({1: set()}), debug("a")], ['"a"', "a", "[]", "[ [ 1 ] ]", "( 1, )", "{ 1: set([]) }", '"a"'])
eq(pstr(Pair(b = [struct(y = 1, x = namespace(n = 2))], a = 3)), "record[Pair](\n  b=[ struct(\n    y=1,\n    x=namespace( n=2 )\n  ) ],\n  a=3\n)")
cycle = []
cycle.append(cycle)
eq(prepr([cycle, cycle]), "[\n  [ [...] ],\n  [ [...] ]\n]")
--- buck
def inner(strip):
    return call_stack(strip_frames = strip)

def outer(strip):
    return map(inner, [strip])[0]

lines = outer(0).splitlines()
eq([line.rpartition(" in ")[2] for line in lines if " in " in line], ["<module>", "outer", "map", "inner"])
eq([lines[0], lines[2], lines[5]], ["Traceback (most recent call last):", "      lines = outer(0).splitlines()", "  File <builtin>, in map"])
yes(lines[1].startswith("  * buck.star:"))
eq([len(outer(0).splitlines()), len(outer(1).splitlines()), outer(4)], [8, 6, ""])

eq(partial(lambda: call_stack_frame(2).func_name)(), "partial")

def frames():
    return [call_stack_frame(n) for n in range(3)]

eq([frame and (frame.func_name, frame.module_path) for frame in frames()], [("call_stack_frame", "buck.star"), ("frames", "buck.star"), None])
