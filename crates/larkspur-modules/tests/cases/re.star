# Match objects.
m = re.search(r"(?P<key>\w+)=(\d+)(px)?", "é: größe=12;")
eq([m[0], m["key"], m.group(), m.group(2, "key"), m.groups(), m.groups("")], ["größe=12", "größe", "größe=12", ("12", "größe"), ("größe", "12", None), ("größe", "12", "")])
eq([m.span(), m.start(2), m.end("key"), m.span(3), m.lastindex, m.lastgroup], [(4, 14), 12, 11, (-1, -1), 2, None])
eq([m.groupdict(), m.expand(r"\2:\g<key>\3"), m.string[m.start():m.end()], m.pos, m.endpos], [{"key": "größe"}, "12:größe", "größe=12", 0, 15])
eq(str(m), '<re.Match object; span=(4, 14), match="größe=12">')
fails(lambda: m[4], "no such group: 4")
fails(lambda: m.start("value"), 'no such group: "value"')

# Pattern objects.
p = re.compile("(?m)^(?P<b>b)(?P<a>a)?", re.I)
eq([p.pattern, p.flags, p.groups, p.groupindex], ["(?m)^(?P<b>b)(?P<a>a)?", 42, 2, {"b": 1, "a": 2}])
eq(str(p), 're.compile("(?m)^(?P<b>b)(?P<a>a)?", re.IGNORECASE | re.MULTILINE)')
eq([{p: 1}[re.compile(p.pattern, re.I)], p == re.compile(p.pattern), re.compile(p) == p], [1, False, True])
eq([p.match("aB", 1), p.search("a\nBA", 1, 3)[0], p.fullmatch("ba!", endpos = 2)[0], p.search("b", 5, -5)], [None, "B", "ba", None])
fails(lambda: re.search(p, "", re.I), "compiled already")

# All matches, and empty ones.
eq([re.findall(pattern, "a1b22") for pattern in [r"\d+", r"(\d)+", r"(\D)(x)?"]], [["1", "22"], ["1", "2"], [("a", ""), ("b", "")]])
eq([re.findall("|a", "a"), re.findall("", "é"), [it.span() for it in re.finditer("a*", "baa")]], [["", "a", ""], ["", ""], [(0, 0), (1, 3), (3, 3)]])
eq([re.split(r"\s*(,)?\s", "a, b c"), re.split(r"\b", "a b"), re.split(",", "a,b,c", maxsplit = 1)], [["a", ",", "b", None, "c"], ["", "a", " ", "b", ""], ["a", "b,c"]])
eq([re.sub("x*", "-", "abxd"), re.subn("a", r"\n\\\.", "aaa", count = 2)], ["-a-b--d-", ("\n\\\\.\n\\\\.a", 2)])
eq(re.sub(r"\d+", lambda m: re.sub("1", "one", m[0]) if m[0] != "2" else None, "a11b2c3"), "aoneonebc3")
fails(lambda: re.sub("a", lambda m: 1, "a"), "the result of repl: got int, want string")
fails(lambda: re.sub("a", r"\1", ""), "invalid group reference 1")

# Where Python differs from other engines.
eq([re.findall("a$", "a\na\n"), re.findall(r"a\Z", "a\n"), re.match("(a|b*)*c", "abc").groups(), re.match("(|a)+", "a")[0]], [["a"], [], ("",), ""])
eq([re.findall("[[a&&]", "[&"), re.match("a{,2}b{", "aab{")[0], re.findall(r"(?x) [ ] \# a  # why", " #a")], [["[", "&"], "aab{", [" #a"]])
eq([re.findall(r"\w", "é٣_", flags) for flags in [0, re.A]], [["é", "٣", "_"], ["_"]])
eq([re.findall("(?i)k|[σ]", "Kk\u212aΣς"), re.findall("(?ai)k", "K\u212a")], [["K", "k", "\u212a", "Σ", "ς"], ["K"]])
eq(re.escape("a.b c-é_1\n"), "a\\.b\\ c\\-é_1\\\n")

# Bytes, and strings that are not UTF-8.
eq([re.findall(b"[\x80-\xff]|\\w+", b"a\xc3\xa9"), re.sub(b"a", b"b", b"aa")], [[b"a", b"\xc3", b"\xa9"], b"bb"])
eq([len(it) for it in re.findall(".", "界"[:2] + "界" + "界"[1:])], [1, 1, 3, 1, 1])
fails(lambda: re.match("a", b"a"), "got bytes, want string")

for pattern, message in [
    (r"(a)\1", "a backreference is not supported at position 3"),
    ("(?P<a>)(?P=a)", "a backreference"),
    ("(?=a)", "lookahead is not supported"),
    ("(?<!a)", "negative lookbehind"),
    ("(a)?(?(1)b)", "a conditional group"),
    ("(?>a)", "an atomic group"),
    ("a*+", "a possessive repeat"),
    ("a(b", "missing ), unterminated subpattern at position 1"),
    ("a**", "multiple repeat"),
    ("[z-a]", "bad character range z-a"),
    (r"\p{L}", r"bad escape \p"),
    ("a(?i)", "global flags not at the start"),
]:
    fails(lambda: re.compile(pattern), message)
eq(re.match("(?:(" * 50 + "a|b" + ")*c?)+" * 1 + "))" * 49, "ab")[0], "ab")
