load("../tools/rules.bzl", "binary")

binary(name = "server", srcs = ["main.c"], static = True, deps = ["//lib:lib", "//net:net"])
