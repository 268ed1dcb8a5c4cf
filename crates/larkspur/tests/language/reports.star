def area(width, height):
    return widht * heigth
---
names = ["a"]
names.apend("b")
---
config = struct(compiler = "cc")
print(config.complier)
---
def library(name, visibility = None):
    pass

library(name = "a", visiblity = [])
---
sorted([2, 1], revers = True)
---
{"linux": 1}["linxu"]
---
"{name}".format(nmae = 1)
---
load("lib.star", "source")
---
load("broken.star", "y")
---
load("lib.star", "ratio")

def best(pairs):
    return max(pairs, key = lambda pair: ratio(*pair))

best([(1, 2), (1, 0)])
---
load("lib.star", "sources")

sources.append("b.c")
---
def sizes(items):
    return [len(item) for item in items]

sizes(["a", 1])
---
def count(n):
    return count(n - 1) if n else fail("reached", n)

count(5)
---
def ping(n): return pong(n - 1) if n else 1 < None
def pong(n): return ping(n)

ping(40)
---
label = "naïve 😀" + 1
---
total = f"sum: {1 + [2]}"
---
for letter in "abc":
    pass
---
"{:5q}".format(1)
---
json.encode({"deps": [1, len]})
