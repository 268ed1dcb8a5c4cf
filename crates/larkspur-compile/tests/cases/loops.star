--- ranges, and a literal that is only iterated over
def f(n):
    for i in range(1, n):
        for j in ["a", "b"]:
            print(i, j)
--- pairs follow their call directly
def f(d):
    for k, v in d.items():
        pass
    for k, d[k] in zip(d, d):
        pass
--- leaving a loop ends it
def f(a):
    for x in a:
        if x:
            break
        for y in x:
            return x + y
--- guards are single jumps
def f(a):
    for x in a:
        if x < 0:
            continue
        while True:
            if x:
                break
            x += 1
--- while
def f(n):
    while n > 0:
        n -= 1
        if n:
            continue
        print(n)
--- comprehensions
def f(a):
    a = [x for y in a if y for x in y]
    return {k: v for k, v in a}
--- at the top level
for x in [y for y in range(3)]:
    pass
