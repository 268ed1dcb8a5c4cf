"""Recursion, for counting calls: fib(20) makes 21,891.

    larkspur run examples/fib.star --call-profile calls.pb.gz
    larkspur report calls.pb.gz
"""

def fib(n):
    if n < 2:
        return n
    return fib(n - 1) + fib(n - 2)

print(fib(20))
