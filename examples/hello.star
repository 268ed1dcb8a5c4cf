"""A first program.

    larkspur run examples/hello.star
"""

def greet(name, greeting = "Hello"):
    return f"{greeting}, {name}!"

for name in ["world", "Larkspur"]:
    print(greet(name))
