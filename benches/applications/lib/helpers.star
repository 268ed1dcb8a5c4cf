"""Small helpers gathered in structs, in the manner of libraries for build files."""

def _basename(path):
    return path.rpartition("/")[-1]

def _join(first, *others):
    result = first
    for part in others:
        if part.startswith("/"):
            result = part
        elif not result or result.endswith("/"):
            result += part
        else:
            result += "/" + part
    return result

def _split_extension(path):
    name = _basename(path)
    dot = name.rfind(".")
    if dot <= 0:
        return path, ""
    return path[:dot - len(name)], name[dot:]

paths = struct(basename = _basename, join = _join, split_extension = _split_extension)

def _merge(*dictionaries, **extra):
    result = {}
    for dictionary in dictionaries:
        result.update(dictionary)
    result.update(extra)
    return result

def _unique(items):
    return {item: None for item in items}.keys()

def _before_each(flag, items):
    result = []
    for item in items:
        result.extend([flag, item])
    return result

collections = struct(merge = _merge, unique = _unique, before_each = _before_each)

def is_string(value):
    return type(value) == type("")

def quote(text):
    return "'" + text.replace("'", "'\\''") + "'"
