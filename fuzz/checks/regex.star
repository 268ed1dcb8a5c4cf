def check(pattern, subject, template):
    agree(pattern, subject, template, r"\g<0>")
    agree(bytes(pattern), bytes(subject), bytes(template), rb"\g<0>")

def spans(match):
    return match and [match.span(group) for group in range(match.re.groups + 1)]

def agree(pattern, subject, template, whole):
    for literal in attempt(re.compile, re.escape(subject)):
        same(literal.fullmatch(subject).span(), (0, len(subject)))
    for compiled in attempt(re.compile, pattern):
        for first in attempt(compiled.search, subject):
            matches = compiled.finditer(subject)
            same(spans(first), spans(matches[0]) if matches else None)
            same(spans(compiled.match(subject)), spans(first) if first and first.start() == 0 else None)
            if first:
                same(spans(compiled.match(subject, first.start())), spans(first))
            if compiled.fullmatch(subject):
                same(first.start(), 0)
            same(compiled.subn(whole, subject), (subject, len(matches)))
            same(len(compiled.findall(subject)), len(matches))
            same(len(compiled.split(subject)), 1 + len(matches) * (1 + compiled.groups))
            for replaced in attempt(compiled.sub, template, subject):
                same(compiled.sub(lambda match: match.expand(template), subject), replaced)
