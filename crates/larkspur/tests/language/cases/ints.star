# Literals
eq([0, 0x1F, 0XfF, 0o17, 0O7, 0b101], [0, 31, 255, 15, 7, 5])
eq(0x10000000000000000, 18446744073709551616)
00 ### cannot start with 0
1_0 ### cannot contain `_`
---
# Division rounds down, and the remainder has the divisor's sign.
eq([7 // 2, -7 // 2, 7 // -2, -7 // -2], [3, -4, -4, 3])
eq([7 % 3, -7 % 3, 7 % -3, -7 % -3], [1, 2, -2, -1])
eq([7 / 2, 6 / 3], [3.5, 2.0])
1 // 0 ### division by zero
1 % 0 ### division by zero
1 / 0 ### division by zero
(1 << 100) // 0 ### division by zero
---
# Precedence
eq([1 + 2 * 3, 10 - 3 - 2, -2 * -3, 1 << 2 + 1, 6 & 3 | 8, 6 ^ 3 & 1, ~5 + 1, +4], [7, 5, 6, 8, 10, 7, -5, 4])
yes(1 | 2 == 3)
1 < 2 < 3 ### cannot be chained
---
# Shifts
eq([1 << 31, -1 << 62, -9 >> 1, 1 >> (1 << 40), -1 >> (1 << 200)], [2147483648, -4611686018427387904, -5, 0, -1])
eq(1 << 511 >> 511, 1)
1 << 512 ### shift count is too large
1 << -1 ### negative shift count
1 >> -1 ### negative shift count
1.0 << 1 ### unsupported operation: float << int
---
int("f" * 1048577, 16) ### more than 4194304 bits
---
# int()
eq([int(7), int(True), int(False), int(3.9), int(-3.9), int(1e20)], [7, 1, 0, 3, -3, 100000000000000000000])
eq(int(float((1 << 63) - 1)), 1 << 63)
eq([int("12"), int("-12"), int("+12"), int("012"), int("ff", 16), int("Zz", base = 36)], [12, -12, 12, 12, 255, 1295])
eq([int("0x1f", 0), int("-0o17", 0), int("0b11", 2), int("0b1", 16), int("00", 0)], [31, -15, 3, 177, 0])
int() ### missing argument for x
int(x = "1") ### unexpected keyword argument x
int("") ### not an integer
int("0x12") ### "0x12" is not an integer in base 10
int("0x", 0) ### not an integer
int("0x-1", 0) ### not an integer
int("1_0") ### not an integer
int("1" * 30 + "_0") ### not an integer
int(" 1") ### not an integer
int("010", 0) ### not an integer
int("٣") ### not an integer
int("1", 37) ### base must be 0, or from 2 to 36
int(1, 10) ### applies only to a string
int(None) ### got NoneType
int(float("nan")) ### cannot convert float nan
int(float("inf")) ### cannot convert float infinity
---
eq([abs(-3), abs(3), abs(-2.5), abs(-(1 << 62)), abs(-(1 << 90))], [3, 3, 2.5, 1 << 62, 1 << 90])
abs("1") ### got string, want int or float
---
# A bool is not a number.
no(True == 1)
yes(False < True)
eq(len({True: 0, 1: 0, False: 0, 0: 0}), 4)
True + 1 ### unsupported operation: bool + int
-True ### unsupported operation: -bool
True < 2 ### unsupported operation: bool < int
None < None ### unsupported operation: NoneType < NoneType
[1, 2][True] ### got bool, want int
