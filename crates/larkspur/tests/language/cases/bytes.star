eq([type(b""), len(b"é\xff\377"), b"a"[0], b"abc"[-1], b"abc"[1:], b"abc"[::-2]], ["bytes", 4, 97, 99, b"bc", b"ca"])
eq([br"\n", rb"\n", b"a" + b"b", b"ab" * 2, 0 * b"a"], [b"\\n", b"\\n", b"ab", b"abab", b""])
eq([list(b"a\xff".elems()), type(b"".elems()), repr(b"a".elems())], [[97, 255], "bytes.elems", 'b"a".elems()'])
eq([bytes("é"), bytes(b"a"), bytes([0, 255]), bytes("é"[0])], [b"\xc3\xa9", b"a", b"\0\xff", b"\xef\xbf\xbd"])
eq([str(b"a\xff"), repr(b"a\xff\n"), ord(b"\xff"), hash(b"a"), hash(b"")], ["a\ufffd", r'b"a\xff\n"', 255, 0xE40C292C, 0x811C9DC5])
yes(b"b" in b"abc" and 97 in b"abc" and 0 not in b"abc" and b"a" < b"b" and b"a" != "a" and not b"")
eq(len({b"a": 1, "a": 2}), 2)
256 in b"a" ### got 256, want an int from 0 to 255
"a" in b"a" ### unsupported operation: string in bytes
b"a" + "a" ### unsupported operation: bytes + string
b"a" < "a" ### unsupported operation
b"a"[1] ### out of range
b"a" * (1 << 64) ### bytes would be too large
bytes([256]) ### element 0: got 256
bytes(1) ### got int
list(b"a") ### bytes is not iterable
