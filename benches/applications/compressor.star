"""Looking up strings that have only just been concatenated."""

load("lib/machines.star", "compress")

def main():
    text = " ".join(["//pkg%d:target_%d" % (i % 17, i * 7919 % 1000) for i in range(4000)])
    print([len(compress(text[i:])) for i in range(40)][-1])

main()
