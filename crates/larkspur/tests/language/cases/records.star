Box = record(width = int, label = field(str | None, None), items = field(list[int], []))
box = Box(label = "a", width = 2)

eq([box.width, box.label, getattr(box, "items"), hasattr(box, "depth")], [2, "a", [], False])
eq(repr(box), 'record[Box](width=2, label="a", items=[])')
eq(repr(Box), "record(width=field(int), label=field(None | str, None), items=field(list[int], []))")
eq([type(box), type(Box), type(field(int)), Box.type, record().type], ["record", "function", "field", "Box", "record"])
eq([dir(box), dir(Box)], [["items", "label", "width"], ["type"]])
eq(json.encode([box]), '[{"width":2,"label":"a","items":[]}]')
eq(Box(**{"width": 2, "label": "a"}), box)

Box(width = "") ### Box: field width: got str, want int
Box(items = [1, ""], width = 1) ### Box: field items[1]: got str, want int
Box(label = "a") ### Box: missing argument for width
Box(widht = 1) ### unexpected keyword argument widht
Box(1) ### must be given by name
box.depth ### Box has no field or method depth
box.width = 3 ### cannot assign to field width
box < box ### unsupported operation: record < record
box + box ### unsupported operation
{box: 1} ### unhashable type: list
field(int, "") ### default: got str, want int
record(size = 1) ### field size: 1 is not a type
record(size = int)(size = 1) ### assigned to a global before it is called
list[record()] ### is not a type

# Instances share a default, which is not checked again.
box.items.append("x")
eq(Box(width = 1).items, ["x"])
box.items.append(box)
eq(str(box), 'record[Box](width=2, label="a", items=["x", record[Box](width=2, label="a", items=[...])])')
---
# Each call of `record` makes a new type, which keeps its first name.
_Metres = record(n = int, unit = field(str, "m"))
Metres = _Metres
Feet = record(unit = field(str, "m"), n = int)
Empty = record()

eq([Metres(n = 1) == _Metres(n = 1, unit = "m"), Metres(n = 1) == Metres(n = 2)], [True, False])
eq([Metres(n = 1) == Feet(n = 1), Metres(n = 1) == struct(n = 1, unit = "m")], [False, False])
eq({Metres(n = 1): "m", Feet(n = 1): "ft"}[Feet(n = 1)], "ft")
eq([str(Metres(n = 1)), str(Empty()), bool(Empty())], ['record[_Metres](n=1, unit="m")', "record[Empty]()", True])

# One site may make and read several types, long after it has remembered one.
def function(unit = "m", n = 0):
    return struct(n = n)

def make(kind, n):
    return kind(n = n).n

eq([make(kind, 7) for kind in [Metres] * 40 + [Feet, struct, function, Metres]], [7] * 44)
eq([(lambda kind: kind(n = 7))(kind).n for kind in [function] * 40 + [Feet]], [7] * 41)
make(Metres, "") ### field n: got str, want int
[Metres(n = 1, *extra) for extra in [[]] * 40 + [[1]]] ### must be given by name
[Feet(n = n, unit = u) for n, u in [(1, "")] * 40 + [("", 1)]] ### field unit: got int

Lists = record(**{"f%d" % n: field(list[int], []) for n in range(128)})
eq([Lists(f0 = [n], f99 = [-n]).f99 for n in range(40)][-1], [-39])
[Lists(f0 = [1], f99 = [n if n < 39 else ""]) for n in range(40)] ### field f99[0]: got str

Wide = record(**{"f%d" % (299 - n): field(int, n) for n in range(300)})
eq([Wide(f7 = 1).f7, Wide().f0, json.encode(Wide())[:20]], [1, 299, '{"f299":0,"f298":1,"'])

def measure(length: Metres):
    pass

measure(Feet(n = 1)) ### got Feet, want _Metres
_Metres = record()
measure(_Metres()) ### got _Metres, want _Metres, another type of that name
---
Gear = enum("low", "high", "type", "two words")
Other = enum("low")

eq([Gear("high"), Gear.high, Gear[1], Gear[-3], getattr(Gear, "high")], [Gear.high] * 5)
eq([Gear.high.value, Gear.high.index, Gear("type").index, Gear.type, len(Gear)], ["high", 1, 2, "Gear", 4])
eq([member.value for member in Gear], Gear.values())
eq([repr(Gear.low), str(Other), str(enum("a")("a")), str(enum())], ['Gear("low")', 'enum("low")', 'enum()("a")', "enum()"])
eq([type(Gear.low), type(Gear), dir(Gear.low), dir(Other)], ["enum", "function", ["index", "value"], ["low", "type", "values"]])
eq([Gear.low == Gear.low, Gear.low == Gear.high, Gear.low == Other.low, Gear.low == "low", bool(Gear.low)], [True, False, False, False, True])
eq({Gear.low: 1, Other.low: 2, "low": 3}[Other.low], 2)
eq(json.encode({Gear.low: [Gear.high]}), '{"low":["high"]}')
eq(json.encode({Gear.low: 1, "high": 2}), '{"high":2,"low":1}')
json.encode({Gear.low: 1, "low": 2}) ### the keys "low" and Gear("low") both stand for "low"
json.encode({Gear.low: 1, enum("low").low: 2}) ### both stand for "low"
Gear.values().append("fresh")
eq(len(Gear.values()), 4)

Gear("hihg") ### Gear: "hihg" is not a member
Gear() ### want one positional argument
Gear(value = "low") ### want one positional argument
Gear.reverse ### Gear has no field or method reverse
Gear[4] ### index 4 is out of range
Gear.low < Gear.high ### unsupported operation: enum < enum
Gear.low.value = "" ### cannot assign to field value
enum("a", "a") ### duplicate member "a"
enum(1) ### got int, want string
--- module shapes
Colour = enum("red", "blue")
Dot = record(colour = field(Colour, Colour.red), tags = field(list[str], []))
BY_COLOUR = {Colour.blue: Dot(colour = Colour.blue)}
---
# Freezing keeps a type's name and identity, and freezes its defaults.
load("shapes", "BY_COLOUR", "Colour", Spot = "Dot")

eq(BY_COLOUR[Colour("blue")], Spot(colour = Colour[1]))
eq(str(Spot()), 'record[Dot](colour=Colour("red"), tags=[])')
Spot().tags.append("x") ### frozen list
