"""Routines in the style of a library for labels."""

_KINDS = {"cc": "source", "h": "header"}

def _parse(text):
    repository, _, rest = text.partition("//")
    package, name = rest.split(":")
    return struct(repository = repository[1:] if repository.startswith("@") else None, package = package, name = name)

def _kind(name):
    if name[-1].isdigit():
        return "other"
    extension = name.split(".").pop()
    return _KINDS.get(extension, "other")

def _relative(label, base, separator = "/"):
    parts = [part for part in label.package.split(separator) if part not in (base, ".")]
    parts += [label.name]
    return "{}{}".format("" if label.repository == None else "../", separator.join(parts))

def _logged(function, label, *args, **kwargs):
    return function(label, *args, **kwargs)

labels = struct(parse = _parse, kind = _kind, relative = _relative, logged = _logged)
