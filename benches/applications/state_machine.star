"""A scanner whose states and characters are fields of frozen structs."""

load("lib/machines.star", "count_tokens")

def main():
    text = "".join(['name_%d "a value of %d" # why\n' % (i, i * i) for i in range(300)])
    print(max([count_tokens(text[i:]) for i in range(400)]))

main()
