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
---
# Format specifications.
eq("%5d|%-5d|%05d|%+d|% d|%.3d|%#x|%#06o|%3i" % (1, 2, -3, 4, 5, 6, 255, 8, 9.9), "    1|2    |-0003|+4| 5|006|0xff|0o0010|  9")
eq("%.2f|%8.3e|%.3g|%#.0f|%05.1f|%5F" % (2.675, 1234.5, 0.00001234, 1, -0.25, float("inf")), "2.67|1.234e+03|1.23e-05|1.|-00.2|  INF")
eq("%5s|%-3s|%.1s|%05r|%2c|%*d|%*.*f" % ("é界", None, "é界", "a", 233, -3, 1, 5, 1, 2), '   é界|None|é|  "a"| é|1  |  2.0')
eq("%(n)03d" % {"n": 7}, "007")
eq("{:>4}|{:é^5}|{:4}|{:4}|{!r:5}|{!s:3}|{:6}|{:05}".format("a", "b", 1, "c", "d", 2, True, "e"), '   a|éébéé|   1|c   |"d"  |2  |True  |e0000')
eq("{:,}|{:08,}|{:#_x}|{:#010b}|{:=+6}|{:c}|{:,}".format(1234567, 1234, 1 << 32, 5, 12, 233, -(1 << 70)), "1,234,567|0,001,234|0x1_0000_0000|0b00000101|+   12|é|-1,180,591,620,717,411,303,424")
eq("{:,}|{:.1%}|{:.3}|{:.3}|{:g}|{:z.1f}|{:.2f}".format(1234567.5, 0.1234, 12.0, 123.0, 1e6, -0.01, 3), "1,234,567.5|12.3%|12.0|1.23e+02|1e+06|0.0|3.00")
eq(["{:{}.{}f}".format(1, 6, 2), "{0:{fill}>{1}}".format("a", 3, fill = "*"), "{:{}}".format(1e6, "")], ["  1.00", "**a", "1e+06"])
eq([len("%.70000f" % 0.5), len("{:b}".format(-(1 << 127)))], [70002, 129])
eq(["{:1}".format(x) for x in [1376693466763694.25, 1e16, 0.0001, 1.5e-5, 1e-6]], ["1376693466763694.2", "1e+16", "0.0001", "1.5e-05", "1e-06"])
x, n = 3.14159, 7
eq([f"{x:.2f}", f"<{n:{'*'}^{n - 2}}>", f"{n!s:3}|{'a'!r:>4}|{n:}|{n:=+4}{n:\x3e2}", f"{ {1: 2}[1]:02}"], ["3.14", "<**7**>", '7  | "a"|7|+  7 7', "02"])
f"{x:d}" ### format `d`: got float, want int
f"{x:.2f" ### never closed
"{:.2}".format(1) ### cannot have a precision
"{:+}".format("a") ### cannot have a sign
"{:,x}".format(1) ### format `x` cannot have `,`
"{:5q}".format(1) ### invalid format specification `5q`
"{:{:{}}}".format(1, 2, 3) ### nested too deeply
"{:99999999999}".format(1) ### a width or precision may be at most
"%*d" % (1 << 80, 1) ### a width or precision may be at most
"%*d" % ("a", 1) ### `*`: got string, want int
"%*d" % 1 ### not enough arguments
"%5" % 1 ### ends in the middle of a conversion
"%5q" % 1 ### unknown conversion %q
--- strict
"%5d" % 1 ### unknown conversion %5
"{:5}".format(1) ### unsupported field
--- bazel
"%.2f" % 1.0 ### unknown conversion %.
"{!r:5}".format(1) ### Bazel does not allow
