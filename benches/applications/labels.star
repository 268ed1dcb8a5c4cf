"""Short strings that are cut up, tested and looked up, through wrappers that forward their arguments."""

load("lib/labels.star", "labels")

def main():
    texts = ["%s//pkg%d/sub%d:name_%d%s" % (["", "@repo"][n % 2], n % 31, n % 7, n, [".cc", ".h", ""][n % 3]) for n in range(2000)]
    total = 0
    for _ in range(100):
        by_kind = {}
        for text in texts:
            label = labels.parse(text)
            by_kind.setdefault(labels.kind(label.name), []).append(labels.logged(labels.relative, label, "pkg3"))
        total += len(by_kind["source"]) + len(by_kind["other"][-1])
    print(total)

main()
