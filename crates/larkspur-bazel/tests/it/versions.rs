//! What differs between Bazel 7, 8 and 9, and what rule sets ask of each while they load.

use larkspur_bazel::Output;
use larkspur_bazel::Version::{Eight, Nine, Seven};

use crate::fixture::Fixture;

#[test]
fn the_option_wins_over_the_version_file() {
    let files = [("BUILD", "sh_test(name = 't')"), (".bazelversion", "8.1.0\n")];
    assert_eq!(Fixture::new(&files).labels(), "//:t");
    Fixture::new(&files).on(Nine).fails("sh_test");
    Fixture::new(&files[..1]).fails("sh_test");
}

#[test]
fn names_come_and_go() {
    for (name, versions) in [
        ("macro", &[Eight, Nine][..]),
        ("set", &[Eight, Nine]),
        ("config.none", &[Eight, Nine]),
        ("config.string_set", &[Nine]),
        ("attr.label_list_dict", &[Nine]),
        ("cc_common.internal_DO_NOT_USE", &[Nine]),
        ("JavaInfo", &[Seven, Eight]),
        ("native.py_test", &[Seven, Eight]),
        ("cc_common.compile", &[Seven, Eight]),
        ("struct().to_json", &[Seven]),
        ("chr", &[]),
    ] {
        for version in [Seven, Eight, Nine] {
            let fixture = Fixture::bzl(&format!("x = {name}")).on(version);
            if versions.contains(&version) {
                fixture.ok();
            } else {
                fixture.fails(name);
            }
        }
    }
}

#[test]
fn bazel_7_wraps_some_rules() {
    let build = "cc_library(name = 'a'); cc_test(name = 'b'); java_toolchain(name = 'c'); java_binary(name = 'd')
java_binary(name = 'e', create_executable = False); java_binary(name = 'f', tags = ['nodeployjar'])";
    let fixture = Fixture::new(&[("BUILD", build)]).on(Seven);
    let expected = "- cc_library 1\n_java_toolchain_macro _java_toolchain 1\ncc_test cc_test 1\njava_binary deploy_jars 1\njava_binary deploy_jars_nonexec 1
java_binary java_binary 3\n";
    assert_eq!(fixture.output(Output::Macros), expected.replace(' ', "\t"));
    assert!(fixture.labels().contains("//:d_deployjars_internal_rule"));
}

#[test]
fn bazel_7_structs_encode_themselves() {
    let code = r#"s = struct(a = 1) + struct(b = "x")
eq([s.to_json(), s.to_proto(), dir(s), {s: 1}[struct(b = "x", a = 1)]], ['{"a":1,"b":"x"}', 'a: 1\nb: "x"\n', ["a", "b", "to_json", "to_proto"], 1])"#;
    Fixture::bzl(code).on(Seven).ok();
}

#[test]
fn bazel_7_uses_modules_unless_the_repositories_are_named_for_a_workspace_file() {
    for (folder, text) in [("r", "@//:x"), ("r~", "@@//:x")] {
        let fixture = Fixture::bzl(&format!("eq(str(Label('//:x')), '{text}')")).on(Seven).with_external();
        std::fs::write(fixture.path("WORKSPACE"), "").unwrap();
        std::fs::create_dir_all(fixture.path("../external").join(folder)).unwrap();
        fixture.ok();
    }
}

#[test]
fn bazel_9_wants_the_cc_names_loaded() {
    Fixture::new(&[("BUILD", "cc_library(name = 'a')")]).fails("not built into Bazel 9");
    for code in [
        "attr.label(providers = [[CcInfo]])",
        "rule(nothing, provides = [CcInfo])",
        "aspect(nothing, required_providers = [CcInfo])",
    ] {
        Fixture::bzl(code).fails("got None, want a provider");
        Fixture::bzl(code).on(Eight).ok();
    }
}

#[test]
fn rule_sets_find_what_they_probe_for() {
    Fixture::bzl(
        r#"internal = cc_common.internal_DO_NOT_USE()
eq([internal.freeze([1]), internal.create_header_info().textual_headers], [[1], []])
eq(java_common.internal_DO_NOT_USE().google_legacy_api_enabled(), False)
eq([native.legacy_globals.CcInfo, hasattr(native.legacy_globals, "JavaInfo")], [None, False])
eq([hasattr(attr.label(), "build"), hasattr(attr, "license"), hasattr(native, "bazel_version")], [False] * 3)
eq(config_common.toolchain_type(":t", mandatory = False).toolchain_type, Label("//:t"))
eq([apple_common.platform.ios_simulator.is_device, apple_common.platform_type.ios], [False, "ios"])
eq([str(native.filegroup), type(aspect(nothing)), type(config.bool(flag = True))], ["<built-in rule filegroup>", "Aspect", "BuildSetting"])"#,
    )
    .ok();
}

#[test]
fn bazel_9_has_type_syntax_and_checks_it_only_if_asked() {
    let (plain, generic) = ("def f(x: int): pass\nf('a')", "def f(x: list[int]): pass\nf([1])");
    let checking = "--experimental_starlark_type_checking";
    Fixture::bzl(plain).ok();
    Fixture::bzl(plain).with_flags(checking).fails("parameter x: got str, want int");
    Fixture::bzl(plain).with_flags("--noexperimental_starlark_type_syntax").fails("does not allow type annotations");
    Fixture::bzl(plain).on(Eight).fails("does not allow type annotations");
    Fixture::bzl(generic).fails("does not allow type arguments");
    Fixture::bzl(generic).with_flags(checking).ok();
    let refusal = Fixture::bzl("").on(Eight).with_flags(checking).open().map(drop).unwrap_err();
    assert!(refusal.message().contains("only from version 9"), "{refusal}");
}
