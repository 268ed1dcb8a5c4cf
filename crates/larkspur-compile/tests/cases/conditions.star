--- comparisons fuse with their jumps
def f(a, b):
    if a == b and a != 1 and "x" == a and a < b and a >= 2 and a > b and a <= 3 and a not in b:
        return
--- a constant on the left keeps its place
def f(a):
    if 1 < a:
        return
--- not, and, or
def f(a, b, c):
    if not (a or b) and (b or not c):
        return 1
--- constant conditions leave only the branch that runs
def f(a):
    if False:
        print(1)
    elif True or a:
        b = 0 or a
    else:
        print(2)
    return b
    print(3)
--- each branch returns
def f(a, b):
    return 1 if a else b if b else a + b
--- each branch writes the local
def f(a, b):
    a = a + 1 if b else b
--- and and or as values
def f(a, b):
    a = a or []
    a = b and a
