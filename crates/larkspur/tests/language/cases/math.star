def near(got, want):
    yes(type(got) == "float" and abs(got - want) < 1e-12)

eq((type(math), math.pi, math.e), ("module", 3.141592653589793, 2.718281828459045))
eq([math.ceil(1.2), math.ceil(-1.2), math.floor(1.8), math.floor(-1.2), math.floor(1 << 70)], [2, -1, 1, -2, 1 << 70])
eq([math.round(2.5), math.round(-2.5), math.round(1), math.fabs(-2), math.copysign(2, -0.0)], [3.0, -3.0, 1.0, 2.0, -2.0])
eq([math.mod(-7, 3), math.remainder(5, 3), math.pow(2, 10), math.sqrt(16), math.hypot(3, 4)], [-1.0, -1.0, 1024.0, 4.0, 5.0])
eq([math.sqrt(-1), math.log(0), math.gamma(5)], [float("nan"), float("-inf"), 24.0])
near(math.exp(1), math.e)
near(math.log(math.e), 1)
near(math.log(8, 2), 3)
near(math.degrees(math.pi), 180)
near(math.radians(90), math.pi / 2)
near(math.sin(math.pi / 6), 0.5)
near(math.cos(math.pi / 3), 0.5)
near(math.tan(math.pi / 4), 1)
near(math.asin(0.5), math.pi / 6)
near(math.acos(0.5), math.pi / 3)
near(math.atan(1), math.pi / 4)
near(math.atan2(1, -1), 3 * math.pi / 4)
near(math.sinh(math.log(2)), 0.75)
near(math.cosh(math.log(2)), 1.25)
near(math.tanh(math.log(2)), 0.6)
near(math.asinh(0.75), math.log(2))
near(math.acosh(1.25), math.log(2))
near(math.atanh(0.6), math.log(2))
math.sqrt("4") ### math.sqrt: parameter x: got string, want float or int
math.pow(2) ### missing argument for y
math.log(2, 1) ### division by zero
math.floor(float("inf")) ### cannot convert float infinity
math.tau ### module has no field or method tau
