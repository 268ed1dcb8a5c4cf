load("../tools/rules.bzl", "tested_library")

tested_library(name = "net", srcs = ["socket.c"], deps = ["//lib:lib"])
