# The functions that the embedding benchmarks call. `native_add` is the host's.

def add(a, b):
    return a + b

def call_native(times):
    total = 0
    for i in range(times):
        total = native_add(total, i)
    return total

def make_targets(count):
    return [
        {"name": "lib%d" % i, "srcs": ["lib%d.c" % i, "lib%d.h" % i], "shards": (i, count), "test": i % 4 == 0}
        for i in range(count)
    ]
