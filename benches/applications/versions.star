"""Parse version numbers and requirements, and pick the newest release that satisfies each."""

def parse_version(text):
    numbers, _, candidate = text.strip().removeprefix("v").partition("-rc")
    return tuple([int(part) for part in numbers.split(".")]) + ((0, int(candidate)) if candidate else (1, 0))

CHECKS = {">=": lambda a, b: a >= b, "<": lambda a, b: a < b, "!=": lambda a, b: a != b}

def requirement(text):
    clauses = [clause.strip().split(" ") for clause in text.split(",")]
    bounds = [(CHECKS[operator], parse_version(version)) for operator, version in clauses]
    return lambda version: all([check(version, bound) for check, bound in bounds])

def main():
    chosen = {}
    for package in range(2500):
        releases = ["v%d.%d.%d%s" % (r % 4, (r * package) % 11, r % 7, "-rc1" if r % 5 == 0 else "") for r in range(40)]
        ordered = sorted(releases, key = parse_version, reverse = True)
        satisfies = requirement(">= 1.%d.0, < 3.0.0, != 2.3.4" % (package % 9))
        matches = [release for release in ordered if satisfies(parse_version(release))]
        chosen.setdefault(matches[0] if matches else None, []).append(package)
    print(len(chosen), max([len(packages) for packages in chosen.values()]))

main()
