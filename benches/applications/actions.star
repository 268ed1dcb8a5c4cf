"""Build command lines for many compile actions, through a loaded library of helpers."""

load("lib/helpers.star", "collections", "is_string", "paths", "quote")

ENVIRONMENT = {"PATH": "/usr/bin:/bin", "LANG": "C", "TZ": "UTC"}

def compile_action(package, source, includes, defines = [], optimize = False, env = {}):
    stem, extension = paths.split_extension(source)
    output = paths.join("out", package, "objects", paths.basename(stem) + ".o")
    arguments = ["cc" if extension == ".c" else "c++", "-c", paths.join(package, source), "-o", output]
    arguments += collections.before_each("-I", collections.unique(includes))
    arguments += ["-D" + (define if is_string(define) else "%s=%d" % define) for define in defines]
    if optimize:
        arguments.append("-O2")
    return struct(output = output, command = " ".join([quote(a) for a in arguments]), env = collections.merge(ENVIRONMENT, env, PWD = package))

def main():
    size = 0
    for p in range(3000):
        package = "services/team_{}/component_{}".format(p % 17, p)
        includes = [package, "third_party/zlib", package + "/include", "third_party/zlib"]
        for source in ["src/main.cc", "src/util/strings.cc", "compat.c", "gen/it's.pb.cc"] * 5:
            action = compile_action(package, source, includes, defines = ["NDEBUG", ("LEVEL", p % 4)], optimize = p % 2 == 0)
            size += len(action.command) + len(action.env)
    print(size)

main()
