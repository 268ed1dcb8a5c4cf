a, b = set([3, 1, 2, 1]), set([4, 2, 3])
eq([list(a), len(a), 1 in a, 4 in a, bool(set()), set({"k": 1})], [[3, 1, 2], 3, True, False, False, set(["k"])])
eq([a | b, a & b, a - b, a ^ b], [set([3, 1, 2, 4]), set([3, 2]), set([1]), set([1, 4])])
yes(a == set([1, 2, 3]) and a != b and a != [3, 1, 2])
a < b ### unsupported operation: set < set
a >= b ### unsupported operation: set >= set
a | [1] ### unsupported operation: set | list
a[0] ### set cannot be indexed
[] in set() ### unhashable type: list
set([[]]) ### unhashable type: list
---
a = set([1, 2, 3])
eq([a.union(), a.union([4], (5,)), a.intersection([3, 2], {2: 0}), a.difference([1], [3])], [a, set([1, 2, 3, 4, 5]), set([2]), set([2])])
eq(set([1]).symmetric_difference([2, 2]), set([1, 2]))
yes(a.issubset(range(5)) and a.issuperset([1, 1]) and a.isdisjoint([4]))
no(a.issubset([1]) or a.issuperset([4]) or a.isdisjoint([4, 3]))
set([1]).issubset([1, []]) ### unhashable type: list
a.union(1) ### int is not iterable
---
s = set()
eq([s.add(2), s.add(1), s.add(2), s.update([3, 4], [5, 6]), s.discard(9), s.discard(6), s.remove(5)], [None] * 7)
eq([s.pop(), s], [2, set([1, 3, 4])])
s.difference_update([1], [9])
s.symmetric_difference_update([4, 7, 7, 8])
s.intersection_update([8, 3, 7], [3, 8])
eq(s, set([3, 8]))
s.remove(1) ### 1 is not in the set
eq([s.clear(), s], [None, set()])
s.pop() ### the set is empty
---
# The augmented operators work in place, also with the set itself.
s = set([1, 2])
alias = s
s |= set([3])
s -= set([1])
s ^= set([2, 4])
s &= set([4, 3, 9])
s |= s
s &= s
eq(alias, set([3, 4]))
s ^= s
eq(alias, set())
