---
0, 123, 0x7F, 0o755, 0b101, 9223372036854775807, 9223372036854775808, 0xffffffffffffffffff
0.0, 0., .5, 1e10, 1E+2, 1.5e-3, 00.5, 1if 2else 3
---
"", 'a', """b"c""", '''''', 'é', "\a\b\f\n\r\t\v\\\'\"", "\0\12\101\119\x41\u00e9\U0001F600"
r"\n\"", b"é\377\xff", rb'\n', br"\x"
--- bazel
"\377\200"
---
naïve, 变量, _x9, assert, a_name_that_is_longer_than_thirty_two_bytes, continued, format, r, rb
---
a or b or c and d and not e == f | g ^ h & i << j + k * -l.m
a * b // c % d / e + f - g >> h << i
not not a not in b, -+~a, (a < b) == c
---
a if b else c if d else e, (a if b else c) if d else e, a if b else lambda: c if d else e
lambda: 0, lambda a, b = 1, *c, d, **e: a
---
(), (a), (a,), (a, b), [], [a], ["a", "b",], {}, {a: b}, {"a": 1, "b": 2,}
a[b], a[b, c], a[b,], a[:], a[b:], a[:c], a[::d], a[b:c:d], a.b.c(d)[e]
---
f(), f(a, "b", c = d, e = "f", *g, **h,), f(a == b), f(a  # Why
  = 1)
---
[a for b, (c, d) in e if f if lambda: g for h.i in j or k], {a: b for a in c}
---
f"", f"plain {{}}", f"a{b}c{d!r}{e!s}\n", f'{a["k"] + f(x = 1)} {a != b} { {1: 2} } {a, b}', rf"\{f'{a}'}"
---
a = b; a, b = c, d; [a, (b.c, d[e])] = f; (a) += 1;
a -= 1; a *= 1; a /= 1; a //= 1; a %= 1; a &= 1; a |= 1; a ^= 1; a <<= 1; a >>= 1
load("m", "a", b = "c",)
---
def f(a, b = 1, *, c, d = 2,):
    for x, y in a, b:
        if x: continue
        elif y:
            while c:
                break
        else: pass; return
    return a, b
f
--- bazel
def f(a: int, b: list[str] | None = None, *c: tuple[int, ...], **d: typing.Any) -> dict[str, int]:
    e: int = 1
