"""Tokenize, parse and evaluate expressions, with the functions in a loaded module."""

load("lib/lexer.star", "evaluate", "parse")

def main():
    total = 0
    for i in range(9000):
        tree = parse("(width + %d) * height_%d - (depth %% 7 + 12 * (width - %d)) * 3 + depth * depth" % (i, i % 3, i // 5))
        for width in range(6):
            total += evaluate(tree, {"width": width, "depth": i, "height_0": 3, "height_1": 5, "height_2": 8})
    print(total)

main()
