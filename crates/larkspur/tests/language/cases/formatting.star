eq("%s %r %d%%" % ("a", "a", 3), 'a "a" 3%')
eq(["%s" % 1, "%s" % [1, "a"], "%s" % ((1, 2),), "%s" % {"a": 1}, "" % (), "%s" % None], ["1", '[1, "a"]', "(1, 2)", '{"a": 1}', "", "None"])
eq("%d %i %o %x %X %x %x %d" % (-7, 7, 8, 255, 255, -255, 3.7, -1e20), "-7 7 10 ff FF -ff 3 -100000000000000000000")
eq("%X" % (0xABC << 200), "ABC" + "0" * 50)
eq("%e %E %f %F %g %G %g" % (1.5, 1500, 1.5, 1.5, 1200, 1e-7, 1e6), "1.500000e+00 1.500000E+03 1.500000 1.500000 1200.0 1E-07 1e+06")
eq("%f" % 1e22, "10000000000000000000000.000000")
eq("%f" % 1.23e45, str(int(1.23e45)) + ".000000")
eq(["%c%c" % (233, "😀"), "%(a)s%(b)d%(a)r" % {"a": "x", "b": 1}, "a" % {}, "%s" % b"a"], ["é😀", 'x1"x"', "a", "a"])
eq("%c" % "é"[0], "\ufffd")
"%s %s" % (1,) ### not enough arguments
"%s %s" % [1, 2] ### not enough arguments
"%s" % (1, 2) ### too many arguments
"a" % 1 ### too many arguments
"%d" % "1" ### %d: got string, want int or float
"%d" % True ### got bool
"%f" % None ### got NoneType
"%c" % "ab" ### want a code point
"%5d" % 1 ### unknown conversion %5
"%.2f" % 1.0 ### unknown conversion %.
"%" % 1 ### ends in the middle of a conversion
"%(a)s" % {} ### key "a" is not in the dict
"%(a)s" % 1 ### needs a dict
"%(a" % {} ### without `)`
---
eq("{} {}".format(1, "a"), "1 a")
eq("{1}{0}{1}{name}".format("a", "b", "unused", name = [1]), "bab[1]")
eq(["{!r}{!s}".format("a", "a"), "{{{}}}".format(1), "{a b}".format(**{"a b": 1}), "{00}".format(1)], ['"a"a', "{1}", "1", "1"])
"{} {}".format(1) ### no argument for field 1
"{} {0}".format(1) ### cannot mix
"{0} {}".format(1) ### cannot mix
"{a}".format() ### no keyword argument for field `{a}`
"{-0}".format(1) ### no keyword argument
"{0.x}".format(1) ### no keyword argument
"{:5}".format(1) ### unsupported field
"{!x}".format(1) ### unsupported field
"{".format() ### unmatched `{`
"}".format() ### single `}`
---
name, sizes = "é", {"a": [1, 2]}
eq([f"", f"{name}", f"<{name!r}{name!s}>", f"{{{1 + 1}}}\n", f"{sizes['a'][-1]} {None} {1, 2}"], ["", "é", '<"é"é>', "{2}\n", "2 None (1, 2)"])
eq([f"{n}" for n in range(2)], ["0", "1"])
eq(f"""{name}
{len(name)}""", "é\n2")
f"{missing}" ### undefined name `missing`
f"{1 // 0}" ### division by zero
f"{name:5}" ### cannot have a format specifier
f"}" ### unmatched `}`
---
def f():
    pass

eq([str(x) for x in [None, True, (), (1,), ["a"], {"a": ("b", 1.0)}, set(), set([1, "a"])]], ["None", "True", "()", "(1,)", '["a"]', '{"a": ("b", 1.0)}', "set()", 'set([1, "a"])'])
eq([str(x) for x in [f, lambda: 0, len, [].pop]], ["<function f>", "<function lambda>", "<built-in function len>", "<built-in method pop of list value>"])
cycle, shared = [1], [2]
cycle.append(cycle)
eq([str(cycle), str([shared, shared])], ["[1, [...]]", "[[2], [2]]"])
table = {}
table["self"] = (table,)
eq(str(table), '{"self": ({...},)}')
