--- module lib.star
items, table, members = [1, [2]], {"a": {}}, set([1])
record = struct(inner = [1])
push = [].append
text = "x" * 200
text += "y"
large = list(range(3000))
cycle = []
cycle.append(cycle)
_private = 1

def with_default(into = []):
    into.append(1)

def make_closure():
    state = []
    return lambda: state.append(1)

closure = make_closure()

def change_global():
    items.append(1)

def fresh():
    return [len(items)]

by_function = {fresh: "found", (1 << 70, text): "also"}

if False:
    unset = 1
--- module middle.star
load("lib.star", "items")

wrapped = [items]
---
# All that a module's globals lead to is frozen.
load("lib.star", "change_global", "closure", "items", "large", "members", "push", "record", "table", "with_default")

items.append(1) ### cannot append to a frozen list
items[1][0] = 1 ### frozen list
items.extend([]) ### frozen list
items.insert(0, 0) ### frozen list
items.pop() ### frozen list
items.remove(1) ### frozen list
items.clear() ### frozen list
large[0] += 1 ### frozen list
table["a"]["b"] = 1 ### cannot insert into a frozen dict
table.setdefault("a") ### frozen dict
table.update() ### frozen dict
table.pop("z", 0) ### frozen dict
table.popitem() ### frozen dict
table.clear() ### frozen dict
members.add(1) ### frozen set
members.discard(2) ### frozen set
members.pop() ### frozen set
members.update() ### frozen set
record.inner.append(1) ### frozen list
push(1) ### frozen list
with_default() ### frozen list
closure() ### frozen list
change_global() ### frozen list
x, d, s = items, table, members
x += [1] ### frozen list
d |= {} ### frozen dict
s &= s ### frozen set
---
# Frozen values read as before, and what is made from them is not frozen.
load("lib.star", "by_function", "cycle", "fresh", "items", "large", "make_closure", "members", "text", renamed = "table")
load("middle.star", "wrapped")

for copy in [items[:], list(items), items + [], fresh(), sorted(large)]:
    copy.append(0)
for copy in [dict(renamed), renamed | {}, set(members)]:
    copy.clear()
make_closure()()
longer = text
longer += "z"
eq([items, renamed, members, large[-1], str(cycle), text[-2:], longer[-2:]], [[1, [2]], {"a": {}}, set([1]), 2999, "[[...]]", "xy", "yz"])
eq([by_function[fresh], by_function[1 << 70, "x" * 200 + "y"], wrapped], ["found", "also", [items]])
eq({items: 1}[items], 1)
{cycle: 1} ### nested too deeply, or cyclic
---
load("absent.star", "x") ### cannot load absent.star
load("lib.star", "absent") ### lib.star does not define absent
load("lib.star", "unset") ### does not define unset
load("middle.star", "items") ### middle.star does not define items
load("lib.star", "_private") ### cannot load `_private`
load("lib.star") ### needs at least one name
def f(): load("lib.star", "items") ### must be at the top level
