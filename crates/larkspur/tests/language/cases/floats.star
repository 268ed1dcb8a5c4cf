eq([1., .5, 1e3, 1E-2, 00.5], [1.0, 0.5, 1000.0, 0.01, 0.5])
1e999 ### too large for a float
---
eq([1 + 0.5, 3 * 0.5, 1.5 - 1, 1 / 4.0, 7.5 // 2, -7.5 // 2, 7.5 % 2, -7.5 % 2, 7.5 % -2], [1.5, 1.5, 0.5, 0.25, 3.0, -4.0, 1.5, 0.5, -0.5])
1.0 / 0 ### division by zero
1 // 0.0 ### division by zero
1.0 % -0.0 ### division by zero
1.0 & 1 ### unsupported operation: float & int
~1.0 ### unsupported operation: ~float
(1 << 500 << 500 << 24) + 0.5 ### too large to convert to float
---
# NaN equals itself, and is above everything else.
nan, inf = float("nan"), float("inf")
yes(nan == nan and nan == -nan and nan == inf - inf and nan > inf and nan > 1 << 500 and nan >= nan)
no(nan < nan or nan < 0 or nan != nan)
eq(sorted([nan, 1, -inf, inf]), [-inf, 1, inf, nan])
eq({nan: 1}[inf - inf], 1)
eq([bool(0.0), bool(-0.0), bool(nan), bool(1e-300)], [False, False, True, True])
---
# Comparison with an int is exact.
yes(1 == 1.0 and 0 == -0.0 and 1 << 80 == float(1 << 80))
no((1 << 53) + 1 == float((1 << 53) + 1))
yes((1 << 53) + 1 > float(1 << 53))
eq({1: "a"}[1.0], "a")
---
# Text
eq([str(x) for x in [1.0, -0.0, 0.1, 100000.0, 999999.5, 0.0001]], ["1.0", "-0.0", "0.1", "100000.0", "999999.5", "0.0001"])
eq([str(x) for x in [1e6, 1234567.0, 1234567.5, 1e23, 1e-5, 5e-324]], ["1e+06", "1.234567e+06", "1.2345675e+06", "1e+23", "1e-05", "5e-324"])
eq([str(float(x)) for x in ["inf", "-Infinity", "+INF", "NaN"]], ["+inf", "-inf", "+inf", "nan"])
eq([float(), float(2), float(True), float("1.5"), float("-1e3"), float(".5"), float("5.")], [0.0, 2.0, 1.0, 1.5, -1000.0, 0.5, 5.0])
float(1 << 500 << 500 << 24) ### too large
float("1e999") ### too large
float("") ### not a float
float("1_0") ### not a float
float("0x1p3") ### not a float
float(" 1") ### not a float
float("1d") ### not a float
float([]) ### got list
