--- bazel
# Numbers as text.
eq(["%x" % -1, "%X" % -(1 << 31), "%o" % -1, "%x" % -(1 << 40), "%x" % -(1 << 70), "%d" % -1], [
    "ffffffff", "80000000", "37777777777", "ffffff0000000000", "-400000000000000000", "-1",
])
eq([str(1e6), "%s" % 1e16, "%g" % 1e17, repr([-123456789.125])], ["1000000.0", "10000000000000000.0", "1e+17", "[-123456789.125]"])

# Each byte of a string is a character.
eq(["café".upper(), "ÉA".lower(), "aÉB".capitalize(), hash("é"), hash("abcdefgh" + "é")], ["CAFé", "Éa", "AÉb", 6214, -634314806])
eq(["é".isalpha(), "٣".isdigit(), "é".islower(), "aÉ".islower()], [False, False, False, True])
eq([len("a\302\240".strip()), len("aé".rstrip("©")), len("aé".rstrip("©" * 40)), "é".count(""), len("é".replace("", "-"))], [3, 2, 2, 3, 5])
eq([repr("é\377\177"), repr("\a\n")], ['"é\377\177"', '"\\x07\\n"'])
eq([type("ab".elems()), "ab".elems() == ["a", "b"]], ["list", True])
eq(["a" in range(3), 1.0 in range(3), repr(range(3))], [False, False, "range(0, 3)"])

def extend(more):
    items = [1]
    items += more ### unsupported operation
    return items

extend((2,))
"a b".split() ### without a separator
"a".codepoints() ### Bazel does not allow
"%c" % 65 ### `%c`
"%(a)s" % {"a": 1} ### `%(key)`
"a" % {} ### too many arguments
"{!r}".format(1) ### in a field
struct(a = 1) + struct(a = 2) ### both have the field a
b"a" ### bytes literals
"\x41" ### the escape `\x`
"\u0041" ### the escape `\u`
0b1 ### binary literals
é = 1 ### not ASCII
load("late", "x") ### must come before
