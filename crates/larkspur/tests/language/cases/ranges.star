eq([list(r) for r in [range(3), range(2, 4), range(5, 0, -2), range(-1), range(0, 3, -1)]], [[0, 1, 2], [2, 3], [5, 3, 1], [], []])
eq([str(r) for r in [range(3), range(1, 3), range(0, 3, 2), range(10)[2:8:2]]], ["range(3)", "range(1, 3)", "range(0, 3, 2)", "range(2, 8, 2)"])
eq([len(range(0, 10, 3)), range(0, 10, 3)[-1], bool(range(0)), bool(range(1)), type(range(1))], [4, 9, False, True, "range"])
yes(range(0) == range(5, 5) and range(1, 2) == range(1, 9, 100) and range(0, 4, 2) == range(0, 3, 2) and range(2) != [0, 1])
eq([n in range(0, 9, 2) for n in [2, 3, 10, -2, 2.0, 2.5, 1 << 64, float("inf")]], [True, False, False, False, True, False, False, False])
eq([str(range(9)[5:2]), str(range(9)[2:5:-1])], ["range(5, 5)", "range(5, 5, -1)"])
"a" in range(3) ### unsupported operation: string in range
range(3)[3] ### out of range
range(1) < range(2) ### unsupported operation
range(1) + range(1) ### unsupported operation
{range(1): 1} ### unhashable type: range
range() ### missing argument
range(1, 2, 0) ### step cannot be zero
range(1.0) ### got float, want int
range(1 << 63) ### want an int from
[n for n in range(1, 2, 0)] ### step cannot be zero
[n for n in range([], 1, True)] ### got list, want int
---
# Bounds have 64 bits, which is one more than a word holds.
most, word = (1 << 63) - 1, 1 << 62
widest = range(-most - 1, most)
eq([len(widest), widest[0], widest[-1], widest[1 << 63], 0 in widest], [(1 << 64) - 1, -most - 1, most - 1, 0, True])
eq([n for n in range(word - 2, word + 1)], [word - 2, word - 1, word])
eq([n for n in range(-word, word - 1, word - 1)], [-word, -1, word - 2])
eq([n for n in range(0, 5, most)], [0])
eq(list(range(most, -most, -most)), [most, 0])
eq(list(range(0, most, 1 << 40)[1::1 << 40]), [1 << 40])
list(widest) ### list would be too large
---
eq([sorted(range(*bounds), reverse = reverse) for bounds in [(3,), (5, 0, -2), (0,)] for reverse in (False, True)],
   [[0, 1, 2], [2, 1, 0], [1, 3, 5], [5, 3, 1], [], []])
