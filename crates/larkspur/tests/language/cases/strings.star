# Literals
eq(['a"b', "a'b", "\x41\101\u00e9\U0001F600"], ["a\"b", 'a\'b', "AAé😀"])
eq(list("\a\b\f\n\r\t\v\\\0".elem_ords()), [7, 8, 12, 10, 13, 9, 11, 92, 0])
eq("""a
"b" \
c""", 'a\n"b" c')
eq([r"\n", r"a\"b", r'\\'], ["\\n", 'a\\"b', "\\\\"])
"\377" ### is not ASCII
"\q" ### invalid escape sequence
"\ud800" ### not a valid Unicode code point
"a" "b" ### expected the end of the line
---
# A string is a sequence of bytes.
eq([len(""), len("é"), len("😀"), "aéb".find("b")], [0, 2, 4, 3])
eq([repr("é"[0]), "é"[0] + "é"[1], "abc"[-1], "abc"[1:], "abc"[::-1]], [r'"\xc3"', "é", "c", "bc", "cba"])
yes("\ufffd" < "🌿" and "" < "a" and "a" < "ab" and "B" < "a" and "ab" <= "ab")
yes("" in "" and "bc" in "abc" and "ac" not in "abc" and "é"[0] in "é")
"abc"[3] ### index 3 is out of range for a string of length 3
"abc"[-4] ### index -4 is out of range
"abc"[1.0] ### got float, want int
"abc"[0] = "x" ### cannot assign to an element of a string
1 in "abc" ### unsupported operation: int in string
"a" + 1 ### unsupported operation: string + int
list("abc") ### string is not iterable
---
eq(["ab" * 2, 2 * "ab", "ab" * 0, "ab" * -1, "" * (1 << 70), "a" * -(1 << 70)], ["abab", "abab", "", "", "", ""])
"a" * (1 << 30) ### string would be too large
"a" * (1 << 64) ### string would be too large
"a" * 1.0 ### unsupported operation: string * float
---
eq([repr("é😀"), repr("\a\b\f\v\n"), repr("\x7f\u200d\x01"), repr("'\"\\")], ['"é😀"', r'"\a\b\f\v\n"', r'"\x7f\u200d\x01"', '"\'\\"\\\\"'])
eq([hash(""), hash("abc"), hash("é"), hash("😀"), hash("polygenelubricants")], [0, 96354, 233, 1772899, -2147483648])
eq([chr(65), chr(0x1F600), chr(0xD800), ord("A"), ord("😀"), ord("é"[0])], ["A", "😀", "\ufffd", 65, 0x1F600, 0xFFFD])
hash(1) ### got int, want string or bytes
chr(0x110000) ### not a Unicode code point
chr(-1) ### not a Unicode code point
ord("ab") ### exactly one character
ord("") ### exactly one character
---
# Views
eq([list("aé".elem_ords()), list("aé".codepoints()), list("aé".codepoint_ords())], [[97, 195, 169], ["a", "é"], [97, 233]])
eq(list("😀"[:3].codepoints()), ["\ufffd"] * 3)
elems = "abc".elems()
eq([type(elems), type("a".codepoints()), repr(elems), len(elems), elems[-1]], ["string.elems", "string.codepoints", '"abc".elems()', 3, "c"])
eq([elems[1:], elems + ["d"], ["d"] + elems, "a".elems() * 2, elems.index("b")], [["b", "c"], ["a", "b", "c", "d"], ["d", "a", "b", "c"], ["a", "a"], 1])
yes("a" in elems and "ab" not in elems and 97 in "a".elem_ords() and bool("".elems()))
no(elems == ["a", "b", "c"])
len("a".codepoints()) ### string.codepoints has no length
---
# Case
eq(["hÉllo wörld".upper(), "HÉllo".lower(), "ß".upper(), "é"[0].upper()], ["HÉLLO WÖRLD", "héllo", "ß", "\ufffd"])
eq(["éLAN vital".capitalize(), "it's a 2nd ǆ".title(), "".title()], ["Élan vital", "It'S A 2Nd ǅ", ""])
eq(["ᾳᾀᾈῳ".upper(), "ა".upper(), "ა".title()], ["ᾼᾈᾈῼ", "Ა", "ა"])

def those(method):
    return [s for s in ["", "a", "É", "Ab", "aB", "A b", "a1", "12", "٣", " \t\u00a0", "-", "ß", "Aß", "ǅ"] if getattr(s, method)()]

eq(those("isalpha"), ["a", "É", "Ab", "aB", "ß", "Aß", "ǅ"])
eq(those("isalnum"), ["a", "É", "Ab", "aB", "a1", "12", "٣", "ß", "Aß", "ǅ"])
eq(those("isdigit"), ["12", "٣"])
eq(those("isspace"), [" \t\u00a0"])
eq(those("islower"), ["a", "a1", "ß"])
eq(those("isupper"), ["É"])
eq(those("istitle"), ["É", "Ab", "Aß", "ǅ"])
---
# Searching
s = "one two one"
eq([s.find("one"), s.find("one", 1), s.find("one", 1, -1), s.find("x"), s.find("one", None, None), "abc".find("", 5)], [0, 8, -1, -1, 0, 3])
eq([s.rfind("one"), s.rfind("one", 0, -1), s.rfind(""), s.index("two"), s.rindex("o", -100, 1 << 70)], [8, 0, 11, 4, 8])
eq([s.count("one"), s.count("o", 1), "aaaa".count("aa"), "aé".count(""), s.count("o", 5, 2)], [2, 2, 2, 3, 0])
yes(s.startswith("one") and s.startswith("two", 4) and s.startswith(("x", "o")) and s.startswith("") and "abc".startswith(("a", 1)))
yes(s.endswith("one") and s.endswith("two", 0, 7) and s.endswith(("x", "e")))
no(s.startswith(()) or s.startswith("one", 0, 2) or s.endswith("two"))
s.index("x") ### string.index: substring "x" not found
s.rindex("one", 1, 5) ### substring "one" not found
s.find(1) ### got int, want string
s.find("o", "1") ### got string, want int or None
s.startswith(["o"]) ### got list, want a string or a tuple of strings
s.endswith((1, "e")) ### got int
---
# Runs that end on either side of a look at the limits.
for n in [4094, 4095, 4096, 4097, 8190, 8191]:
    gap, word = "\u2003" * n, "é" * n
    eq([(gap + "a" + gap).strip(), (word + "a" + word).strip("é"), gap.strip()], ["a", "a", ""])
    eq([(word + gap + word).split(), (word + gap + word).rsplit()], [[word, word]] * 2)
---
# Trimming and replacing
eq([" a ".strip(), " a ".lstrip(), " a ".rstrip(), " a ".strip(None), " a ".strip("")], ["a", "a ", " a", "a", " a "])
eq(["\u2003a\n".strip(), "\x1ca".strip(), "xyaxy".strip("yx"), "éaè".strip("é"), "a-b".strip("ab" * 40)], ["a", "\x1ca", "a", "aè", "-"])
eq(["aab".removeprefix("a"), "aab".removeprefix("b"), "abb".removesuffix("b"), "ab".removesuffix("")], ["ab", "aab", "ab", "ab"])
eq(["aaa".replace("a", "b"), "aaa".replace("a", "bc", 2), "aa".replace("a", "b", -1), "aa".replace("a", "b", 0)], ["bbb", "bcbca", "bb", "aa"])
eq(["aé".replace("", "-"), "ab".replace("", "-", 2), "".replace("", "-"), "aaa".replace("aa", "")], ["-a-é-", "-a-b", "-", "a"])
"a".replace("a") ### missing argument for new
---
# Splitting and joining
eq([" a  b\n".split(), " a b c ".split(None, 1), " a b c ".rsplit(None, 1), " ".split()], [["a", "b"], ["a", "b c "], [" a b", "c"], []])
eq(["a,,b".split(","), "".split(","), "a,b,c".split(sep = ",", maxsplit = 1), "a,b".split(",", 0)], [["a", "", "b"], [""], ["a", "b,c"], ["a,b"]])
eq(["a,b,c".rsplit(sep = ",", maxsplit = 1), "aaa".rsplit("aa", 1), "a b".rsplit()], [["a,b", "c"], ["a", ""], ["a", "b"]])
eq(("a," * 100).rsplit(","), ["a"] * 100 + [""])
eq(["a\nb\r\nc\r\rd\n".splitlines(), "a\r\nb".splitlines(1), "".splitlines()], [["a", "b", "c", "", "d"], ["a\r\n", "b"], []])
eq(["a=b=c".partition("="), "a=b=c".rpartition("="), "a".partition("="), "a".rpartition("=")], [("a", "=", "b=c"), ("a=b", "=", "c"), ("a", "", ""), ("", "", "a")])
eq([", ".join(["a", "b"]), "-".join([]), "-".join(("a",)), "-".join({"a": 1, "b": 2}), "-".join("ab".elems())], ["a, b", "", "a", "a-b", "a-b"])
"a".split("") ### the separator is empty
"a".split(" ", None) ### got NoneType, want int
"a".partition("") ### the separator is empty
"-".join(["a", 1]) ### element 1: got int, want string
"-".join("ab") ### string is not iterable
---
# However a string of any length was made, it is the same key.
source = "abcdefghijklmnopqrstuvwxyz0123456789" * 2
for n in range(70):
    s = source[:n]
    half = n // 2
    made = [
        s[:half] + s[half:],
        "".join([s[:half], s[half:]]),
        "%s%s" % (s[:half], s[half:]),
        (s[:half] + "{}").format(s[half:]),
        f"{s[:half]}{s[half:]}",
        s.upper().lower(),
        s[::-1][::-1],
        (" " + s + " ").strip(),
        (s + "," + source).split(",")[0],
        (s + "--").replace("--", ""),
        json.decode(json.encode(s)),
        str(bytes(s)),
    ]
    eq(set(made + [s]), set([s]))
---
many = "".join([chr(code) for code in range(48, 123)])
eq(("ab-é-yz".strip(many), "ab-é-yz".lstrip(many + "-"), "ab-é-yz".strip(many + "-é")), ("-é-", "é-yz", ""))
eq((("a" * 100 + "!b").lstrip(many), "éa".strip(many)), ("!b", "é"))
