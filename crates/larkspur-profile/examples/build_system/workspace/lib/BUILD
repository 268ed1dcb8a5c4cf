load("../tools/rules.bzl", "tested_library")

tested_library(name = "lib", srcs = ["arena.c", "text.c"])
