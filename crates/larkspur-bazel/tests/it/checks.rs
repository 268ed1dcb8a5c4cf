//! What Bazel refuses while loading, and whether the BUILD file goes on afterwards.

use larkspur_bazel::Version::{Eight, Nine, Seven};

use crate::fixture::Fixture;

const RULES: &str = "r = rule(nothing, attrs = dict(
    one = attr.label(), many = attr.label_list(), n = attr.int(), on = attr.bool(), out = attr.output(),
    mode = attr.string(values = ['fast', 'slow'], default = 'fast'), keyed = attr.label_keyed_string_dict(),
    _tool = attr.label(),
))
needy = rule(nothing, attrs = {'must': attr.string(mandatory = True)})
tar = rule(nothing, attrs = {'src': attr.label()}, outputs = {'a': '%{src}.tar'})
named = rule(nothing, attrs = {'s': attr.string()}, outputs = lambda name, s: {'a': name + s})
computed = rule(nothing, attrs = {'s': attr.string(), '_d': attr.label(default = lambda s: Label(':' + s))})
r_test = rule(nothing, test = True)";

fn calling(code: &str) -> Fixture {
    let fixture =
        Fixture::package(RULES, "r needy tar named computed r_test", &format!("{code}\nfilegroup(name = 'z')"));
    std::fs::create_dir(fixture.path("p/sub")).unwrap();
    std::fs::write(fixture.path("p/sub/BUILD"), "").unwrap();
    fixture
}

#[test]
fn a_bad_attribute_is_reported_and_the_target_is_still_declared() {
    for (call, phrase) in [
        ("r(name = 'a', mnay = [])", "did you mean `many`?"),
        ("r(name = 'a', colour = None)", "no attribute colour"),
        ("r(name = 'a', _tool = 'x')", "private"),
        ("r(name = 'a', one = ['x'])", "attribute one: got list, want string or Label"),
        ("r(name = 'a', many = 'x')", "want a list"),
        ("r(name = 'a', many = ['x', None])", "item 1: got NoneType"),
        ("r(name = 'a', many = ['x', '//p:x'])", "//p:x is repeated"),
        ("r(name = 'a', many = [str(n) for n in range(50)] + [':7'])", "//p:7 is repeated"),
        ("r(name = 'a', keyed = {'x': '', ':x': ''})", "two keys"),
        ("r(name = 'a', one = 'a:b')", "must start with `//`"),
        ("r(name = 'a', one = '@@r~//:x')", "`+` stands in place of `~`"),
        ("r(name = 'a', n = 1 << 31)", "32 bits"),
        ("r(name = 'a', on = 2)", "want bool"),
        ("r(name = 'a', mode = 'fsat')", "did you mean `fast`?"),
        ("r(name = 'a', mode = select({':c': 'slow', ':d': None}))", "got \"\", want one of"),
        ("r(name = 'a', mode = 's' + select({':c': 'low', ':d': 'oon'}))", "got \"soon\""),
        ("r(name = 'a', tags = select({':c': []}))", "not configurable"),
        ("r(name = 'a', on = select({':c': True}) + select({':d': True}))", "cannot be joined"),
        ("r(name = 'a', many = [select({':c': 'x'})])", "got select"),
        ("r(name = 'a', out = '//q:o')", "not in this package"),
        ("r(name = 'a', many = ['sub/f'])", "did you mean `//p/sub:f`?"),
        ("r(name = 'a', visibility = ['//visibility:pubic'])", "invalid visibility"),
        ("r_test(name = 'a', size = 'huge')", "want one of \"small\""),
        ("needy(name = 'a')", "missing mandatory attribute must"),
        ("tar(name = 'a')", "the placeholder src"),
        ("named(name = 'a', s = select({':c': 'x'}))", "is a select"),
        ("alias(name = 'a')", "missing mandatory attribute actual"),
        ("filegroup(name = 'a', licenses = ['homemade'])", "\"homemade\""),
        ("java_library(name = 'a', srcs = [])", "@rules_java"),
    ] {
        assert_eq!(calling(call).fails(phrase), "//p:a //p:z", "{call}");
    }
}

#[test]
fn near_misses_load() {
    for call in [
        "r(name = 'a', on = 1, many = depset(['x']), one = None, tags = ('t', 't'))",
        "r(name = 'a', many = ['x'] + select({':c': ['x'], ':d': ['x']}), mode = select({':c': 'slow'}))",
        "r(name = 'a', many = ['@unknown//:x', '//absent', 'sub', 'plain/f'], visibility = ['sub/group'])",
        "r(name = 'a', out = 'a')",
        "genrule(name = 'a', outs = ['gen', 'gen.d/x'], stamp = True)",
        "exports_files(['f', 'f', 'BUILD']); exports_files(['f']); config_setting(name = 'a', licenses = 1)",
    ] {
        assert_eq!(calling(call).labels(), "//p:a //p:z", "{call}");
    }
}

#[test]
fn a_clash_of_names_or_a_failed_function_ends_the_file() {
    for (call, phrase) in [
        ("computed(name = 'b')", "the name is empty"),
        ("filegroup(name = 'BUILD')", "the BUILD file itself"),
        ("exports_files(['a'])", "it is the tar from"),
        ("package_group(name = 'f.tar')", "an output of \"a\""),
        ("named(name = 'f', s = '.tar')", "an output of \"a\""),
        ("genrule(name = 'b', outs = ['f.tar/x'])", "cannot also be the folder"),
        ("genrule(name = 'b', outs = ['d/x', 'd'])", "cannot also be the folder"),
        ("genrule(name = 'b', outs = ['o', 'o'])", "two outputs"),
        ("genrule(name = 'b', outs = ['o'], tools = select({':c': ['o']}))", "both an input and an output"),
        ("exports_files(['e']); exports_files(['e'], ['//q:__pkg__'])", "declared twice"),
        ("package(default_visiblity = [])", "did you mean `default_visibility`?"),
    ] {
        assert_eq!(calling(&format!("tar(name = 'a', src = 'f.txt')\n{call}")).fails(phrase), "//p:a", "{call}");
    }
    assert_eq!(calling("filegroup(name = 'sub/x')").fails("crosses into the subpackage //p/sub"), "//p:z");
}

#[test]
fn an_error_points_at_the_argument_where_the_user_wrote_it() {
    let fixture =
        Fixture::package("def m(**kwargs): native.filegroup(**kwargs)", "m", "m(\n  name = 'a',\n  srsc = [],\n)");
    let loaded = fixture.try_load().unwrap();
    assert_eq!(loaded.packages()[1].error().unwrap().to_string(), "p/BUILD:4:3: filegroup: there is no attribute srsc");
}

#[test]
fn definitions_are_checked() {
    for (code, phrase) in [
        ("rule(nothing, atrs = {})", "did you mean `attrs`?"),
        ("rule(nothing, attrs = {'a': attr.label})", "want Attribute"),
        ("rule(nothing, attrs = {'a-b': attr.int()})", "not an identifier"),
        ("rule(nothing, attrs = {'tags': attr.int()})", "built in"),
        ("rule(nothing, attrs = {'a': attr.int(configurable = True)})", "only for macros"),
        ("rule(nothing, attrs = {'a': attr.label(default = nothing)})", "must start with `_`"),
        ("rule(nothing, attrs = {'a%d' % n: attr.int() for n in range(200)})", "at most 200"),
        ("rule(nothing, provides = [provider()])", "assigned to a global"),
        ("rule(nothing, parent = native.filegroup)", "extendable"),
        ("r = rule(nothing, test = True)", "must end in _test"),
        ("r_test = rule(nothing)", "only a test rule"),
        ("attr.int(default = '3')", "parameter default: got string"),
        ("attr.label(executable = True)", "must also set cfg"),
        ("attr.label(allow_files = True, allow_single_file = True)", "together"),
        ("attr.label(cfg = 'data')", "parameter cfg"),
        ("attr.string([])", "positional"),
        ("aspect(nothing, attrs = {'a': attr.label()})", "must be a bool, an int or a string"),
        (
            "a = aspect(nothing, attrs = {'p': attr.bool()})\nrule(nothing, attrs = {'d': attr.label(aspects = [a])})",
            "the parameter p",
        ),
        ("transition(implementation = nothing, inputs = [], outputs = ['cpu'])", "//command_line_option:cpu"),
        ("exec_group(toolchains = ['a:b'])", "invalid label"),
        ("macro(implementation = nothing, inherit_attrs = 'common')", "**kwargs"),
        ("def f(): visibility('public')\nf()", "top level"),
    ] {
        Fixture::bzl(code).fails(phrase);
    }
    Fixture::package("def f(): rule(nothing)", "f", "f()").fails("only while a .bzl file is being loaded");
}

#[test]
fn versions_differ_in_what_they_refuse() {
    for (defs, build, refusing) in [
        ("", "filegroup(name = 'a', visibility = ['//visibility:public', '//q:__pkg__'])", &[Seven][..]),
        ("", "package_group(name = 'g', packages = ['@r//...'])", &[Seven, Nine]),
        ("", "sh_test(name = 'a', srcs = [], dpes = [])", &[Seven, Eight, Nine]),
        ("", "cc_test(name = 'a', linkopts = ['x'])", &[Nine]),
        ("rule(nothing, initializer = nothing)", "", &[Seven]),
        ("def f(x: int): pass", "", &[Seven, Eight]),
        ("eq(len('voilà'.strip()), 6)", "", &[Seven]),
    ] {
        for version in [Seven, Eight, Nine] {
            let loaded = Fixture::package(&format!("{defs}\nx = 1"), "x", build).on(version).try_load().unwrap();
            assert_eq!(
                loaded.packages()[1].error().is_some(),
                refusing.contains(&version),
                "{defs}{build} in {version}"
            );
        }
    }
}

#[test]
fn a_rule_sets_initializer_may_mend_old_types_and_set_private_attributes() {
    let defs = "load(':check.bzl', 'nothing')
r = rule(nothing, initializer = lambda name, stamp: {'stamp': int(stamp), '_p': 'x'}, attrs = dict(
    stamp = attr.int(), _p = attr.label(), _legacy_any_type_attrs = attr.string_list(default = ['stamp']),
))";
    let files = [("defs.bzl", defs), ("BUILD", "load(':defs.bzl', 'r')\nr(name = 'a', stamp = True)")];
    Fixture::new(&files).fails("private attribute _p");
    Fixture::new(&[&files[..], &[("MODULE.bazel", "module(name = 'rules_java')")]].concat()).ok();
}

#[test]
fn a_file_says_who_may_load_it() {
    let with_user = |package: &str| {
        let user = (&*format!("{package}/BUILD"), "load('//lib:a.bzl', 'a')");
        Fixture::new(&[("lib/BUILD", ""), ("lib/a.bzl", "visibility(['//friend/...'])\na = 1"), user])
    };
    with_user("lib").ok();
    with_user("friend/deep").ok();
    with_user("friendly").fails("not visible from the package //friendly");
    with_user("friendly").with_flags("--nocheck_bzl_visibility").ok();
}

#[test]
fn a_module_sees_only_what_it_declares() {
    let files = [
        ("MODULE.bazel", "bazel_dep(name = 'r')\nbazel_dep(name = 'dev')"),
        ("../external/r+/MODULE.bazel", "bazel_dep(name = 'dev', dev_dependency = True)"),
        ("../external/r+/BUILD", ""),
        ("../external/r+/a.bzl", "load('@dev//:a.bzl', 'a')"),
        ("../external/dev+/BUILD", ""),
        ("../external/dev+/a.bzl", "a = 1"),
        ("BUILD", "load('@r//:a.bzl', 'a')"),
    ];
    Fixture::new(&files).with_external().fails("no repository is visible as @dev from @@r+");
    Fixture::bzl("eq(str(Label('@x//:y')), \"@@[unknown repo 'x' requested from @@]//:y\")").ok();
    Fixture::bzl("Label('@x//:y').repo_name").fails("no repository is visible as @x");
}

#[test]
fn a_rule_that_is_loaded_unasked_comes_from_its_rule_set_if_that_is_there() {
    let files = [
        ("BUILD", "sh_test(name = 't')"),
        ("../external/rules_shell+/shell/BUILD", ""),
        ("../external/rules_shell+/shell/sh_test.bzl", "def sh_test(name): native.filegroup(name = name + '_real')"),
    ];
    assert_eq!(Fixture::new(&files).on(Eight).labels(), "//:t");
    assert_eq!(Fixture::new(&files).on(Eight).with_external().labels(), "//:t_real");
    Fixture::new(&files).on(Eight).with_flags("--incompatible_autoload_externally=").fails("undefined name `sh_test`");
    let nine = Fixture::new(&files).with_external().with_flags("--incompatible_autoload_externally=+@rules_shell");
    nine.fails("undefined name `sh_test`");
    assert_eq!(nine.with_flags("--noincompatible_disable_autoloads_in_main_repo").labels(), "//:t_real");
}

#[test]
fn a_symbolic_macro_keeps_to_its_names_and_its_arguments() {
    for (body, call, phrase) in [
        ("visibility.append(1)", "", "frozen"),
        ("inner(name = 'other')", "", "cannot call one named \"other\""),
        ("inner(name = name); native.filegroup(name = name)", "", "already a symbolic macro"),
        ("pass", "filegroup(name = 'a')", "already a symbolic macro"),
    ] {
        let defs = format!(
            "inner = macro(implementation = lambda **_: None)\ndef _m(name, visibility): {body}\nm = macro(implementation = _m)"
        );
        let fixture = Fixture::package(&defs, "m", &format!("m(name = 'a')\n{call}\nfilegroup(name = 'z')"));
        assert_eq!(fixture.fails(phrase), "");
        assert_eq!(fixture.on(Eight).fails(phrase), if call.is_empty() { "//p:z" } else { "" });
    }
    let late = "def _late(name, visibility): fail('late')\nlate = macro(implementation = _late, finalizer = True)";
    Fixture::package(late, "late", "late(name = 'a')").fails("<toplevel> at p/BUILD:2:1");
}

#[cfg(unix)]
#[test]
fn a_glob_fails_at_a_circular_link_only_if_it_could_go_round() {
    for (pattern, fails) in [("**/*.h", true), ("inc/*", true), ("inc/again/*.h", false), ("inc/*.h", false)] {
        let build = format!("filegroup(name = 'a')\nglob([{pattern:?}])");
        let fixture = Fixture::new(&[("p/BUILD", &build), ("p/inc/a.h", "")]);
        std::os::unix::fs::symlink("../inc", fixture.path("p/inc/again")).unwrap();
        let package = fixture.open().unwrap().package("", "p").unwrap().unwrap();
        assert_eq!((package.error().is_some(), package.targets().is_empty()), (fails, fails), "{pattern}");
    }
}
