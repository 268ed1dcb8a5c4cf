"""Rules for a small scripting language. They only gather files."""

def _gather(ctx):
    return [DefaultInfo(files = depset(ctx.files.srcs, transitive = [dep.files for dep in ctx.attr.deps]))]

def _run(ctx):
    ctx.actions.write(ctx.outputs.executable, "#!/bin/sh\n", is_executable = True)

_ATTRS = {
    "srcs": attr.label_list(allow_files = True),
    "deps": attr.label_list(),
    "flags": attr.string_list(),
}

script_library = rule(implementation = _gather, attrs = _ATTRS)

script_binary = rule(implementation = _run, attrs = _ATTRS, executable = True)

script_test = rule(implementation = _run, attrs = _ATTRS, test = True)
