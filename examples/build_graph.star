"""A small build system that spends its time unwisely. Find out where:

    larkspur run examples/build_graph.star --profile
"""

PACKAGES = 10000

targets = {}

def label(package, name):
    return "//%s:%s" % (package, name)

def unique(items):
    result = []
    for item in items:
        if item not in result:
            result.append(item)
    return result

def transitive_deps(deps):
    found = []
    for dep in deps:
        found += targets[dep].all_deps
    return unique(found + deps)

def compile_command(source, flags):
    output = source.removesuffix(".cc") + ".o"
    return " ".join(["c++", "-c", source, "-o", output] + flags)

def include_flags(deps):
    packages = set([targets[dep].package for dep in deps])
    return ["-I" + package for package in sorted(packages)]

def cc_library(package, name, srcs, deps):
    all_deps = transitive_deps(deps)
    flags = include_flags(all_deps)
    targets[label(package, name)] = struct(
        package = package,
        all_deps = all_deps,
        action_keys = [hash(compile_command(package + "/" + src, flags)) for src in srcs],
    )

def cc_test(package, name, deps):
    cc_library(package, name, [name + ".cc"], deps)

def component(index):
    package = "lib/p%d" % index
    deps = [label("lib/p%d" % (index // step), "lib") for step in (2, 3, 5, 7) if index >= step]
    cc_library(package, "lib", ["file%d.cc" % i for i in range(20)], unique(deps))
    cc_test(package, "lib_test", [label(package, "lib")])

def manifest():
    return json.encode({name: sorted(target.all_deps) for name, target in targets.items()})

for index in range(PACKAGES):
    component(index)

print(len(targets), "targets,", len(manifest()), "bytes of manifest")
