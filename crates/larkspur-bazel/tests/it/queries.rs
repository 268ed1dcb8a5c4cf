//! The query language.

use std::sync::Arc;

use larkspur::{Error, ErrorKind, Source};
use larkspur_bazel::{Follow, Query};

use crate::fixture::{EXPLICIT, Fixture};

const RULES: &str = "
load(':check.bzl', 'nothing')
scan = aspect(nothing, attrs = {'_scanner': attr.label(default = '//tools:scanner')})
ATTRS = {
    'srcs': attr.label_list(allow_files = True),
    'deps': attr.label_list(),
    'flags': attr.string_list(),
    'env': attr.string_dict(),
    'out': attr.output(),
    'scanned': attr.label(aspects = [scan]),
    '_compiler': attr.label(default = '//tools:compiler', cfg = 'exec'),
}
library = rule(nothing, attrs = ATTRS)
program = rule(nothing, attrs = ATTRS, executable = True)
unit_test = rule(nothing, attrs = ATTRS, test = True)
";

const LIB: &str = "
load('//:rules.bzl', 'library', 'unit_test')
config_setting(name = 'fast', values = {'cpu': 'k8'})
library(name = 'lib', srcs = ['lib.c'], deps = select({':fast': [':simd'], '//conditions:default': []}),
        visibility = [':friends'], env = {'a': 'b'})
library(name = 'simd', out = 'simd.h', flags = select({':fast': ['-a'], '//conditions:default': ['-b']}) +
                                               select({':fast': ['-c'], '//conditions:default': ['-d']}))
unit_test(name = 'quick_test', deps = [':lib'], size = 'small')
unit_test(name = 'slow_test', tags = ['slow', 'big'])
unit_test(name = 'manual_test', tags = ['manual'])
test_suite(name = 'most')
test_suite(name = 'not_slow', tags = ['-slow'], tests = ['slow_test', 'manual_test', 'small'])
test_suite(name = 'small', tags = ['small'])
package_group(name = 'friends', packages = ['//app/...', '-//app/ui'])
";

fn shop() -> Fixture {
    Fixture::new(&[
        ("rules.bzl", RULES),
        ("lib/BUILD", LIB),
        ("app/BUILD", "load('//:rules.bzl', 'program')\nprogram(name = 'app', deps = ['//lib'], scanned = '//app/ui')"),
        ("app/ui/BUILD", "filegroup(name = 'ui', srcs = ['art/a b.svg'])\nfilegroup(name = 'all')"),
        ("tools/BUILD", "filegroup(name = 'compiler')\nfilegroup(name = 'scanner')"),
    ])
}

fn parse(text: &str) -> Result<Query, Error> {
    Query::parse(Arc::new(Source::new("<query>", text)))
}

#[test]
fn expressions_have_their_values() {
    let shop = shop();
    for (text, labels) in [
        ("//app/...", "//app:app //app/ui:all //app/ui:ui"),
        ("//app/ui:all", "//app/ui:all"),
        ("app/ui:all", "//app/ui:all //app/ui:ui"),
        ("app/ui:* - app/ui:all", "//app/ui:BUILD //app/ui:art/a b.svg"),
        (
            "'app/ui/art/a b.svg' + lib + @//app + @@//lib:simd.h",
            "//app:app //app/ui:art/a b.svg //lib:lib //lib:simd.h",
        ),
        ("//app + //lib ^ //lib:all", "//lib:lib"),
        ("//app union (//lib intersect //lib:all) except set(//lib)", "//app:app"),
        ("let a = //app in (let a = //lib in $a) + $a", "//app:app //lib:lib"),
        ("deps(//app, 1)", "//app:app //app/ui:ui //lib:lib"),
        ("deps(//lib + //lib:simd.h)", "//lib:fast //lib:friends //lib:lib //lib:lib.c //lib:simd //lib:simd.h"),
        ("rdeps(//...:*, //lib:simd, 1)", "//lib:lib //lib:simd //lib:simd.h"),
        ("rdeps(//app, //lib:simd + //tools:compiler)", "//app:app //lib:lib //lib:simd"),
        ("allpaths(//lib:small, //lib:lib.c)", "//lib:lib //lib:lib.c //lib:quick_test //lib:small"),
        ("somepath(//lib:small, //lib:fast)", "//lib:small //lib:quick_test //lib:lib //lib:fast"),
        ("somepath(//lib, //app)", ""),
        ("some(//tools:all) + some(//app:all, 5)", "//app:app //tools:compiler"),
        ("kind('^(generated|package) ', //lib:*)", "//lib:friends //lib:simd.h"),
        (r"filter('\Q.\E(?i)C$', //lib:*)", "//lib:lib.c"),
        (r"attr(flags, '^\[-a, -c\]$', //lib:all) + attr(env, '^\{a=b\}$', //...)", "//lib:lib //lib:simd"),
        ("attr(tags, 'big, slow', //lib:all)", "//lib:slow_test"),
        ("attr(flags, '-a, -d', //lib:all)", ""),
        ("attr(timeout, short, //...) + attr(visibility, public, //...)", "//lib:fast //lib:quick_test"),
        ("labels(deps, //lib) + labels('$compiler', //app)", "//lib:simd //tools:compiler"),
        ("tests(//lib:most + //app)", "//lib:quick_test //lib:slow_test"),
        ("tests(//lib:not_slow)", "//lib:manual_test //lib:quick_test"),
        ("executables(//...)", "//app:app"),
        ("siblings(//app)", "//app:BUILD //app:app"),
        ("same_pkg_direct_rdeps(//lib)", "//lib:quick_test"),
        ("loadfiles(//app)", "//:check.bzl //:rules.bzl"),
        ("buildfiles(//app) - //:BUILD", "//:check.bzl //:rules.bzl //app:BUILD"),
        ("visible(//app, //lib:all)", "//lib:fast //lib:lib"),
        ("visible(//app + //app/ui, //lib:all)", "//lib:fast"),
    ] {
        assert_eq!(shop.query(text, EXPLICIT), labels, "{text}");
    }
}

#[test]
fn implicit_dependencies_and_tools_can_be_left_out() {
    let (shop, text) = (shop(), "deps(//app) ^ //tools:all");
    assert_eq!(shop.query(text, Follow::default()), "//tools:compiler //tools:scanner");
    assert_eq!(shop.query(text, Follow { tool_deps: false, ..Follow::default() }), "//tools:scanner");
    assert_eq!(shop.query(text, EXPLICIT), "");
}

#[test]
fn an_aspects_tools_can_be_left_out() {
    let defs =
        "TOOLS = {'_data': attr.label(default = '//p:data'), '_tool': attr.label(default = '//p:tool', cfg = 'exec')}
scan = aspect(nothing, attrs = TOOLS)
r = rule(nothing, attrs = {'d': attr.label(aspects = [scan])})";
    let fixture = Fixture::package(defs, "r", "[r(name = it) for it in ['data', 'tool', 'd']]\nr(name = 'r', d = 'd')");
    assert_eq!(fixture.query("deps(//p:r)", Follow::default()), "//p:d //p:data //p:r //p:tool");
    assert_eq!(fixture.query("deps(//p:r)", Follow { tool_deps: false, ..Follow::default() }), "//p:d //p:data //p:r");
}

#[test]
fn a_default_that_is_computed_from_a_select_has_every_value() {
    let defs = "r = rule(nothing, attrs = {
    's': attr.string(),
    '_one': attr.label(default = lambda s: Label('//p:' + s) if s else None),
    '_list': attr.label_list(default = lambda s: [Label('//p:' + s * 2)] if s else []),
})";
    let build = "[filegroup(name = it) for it in ['a', 'aa', 'b', 'bb', 'k', 'l']]
r(name = 'r', s = select({':k': 'a', ':l': '', '//conditions:default': 'b'}))";
    let fixture = Fixture::package(defs, "r", build);
    for (text, labels) in [
        ("deps(//p:r)", "//p:a //p:aa //p:b //p:bb //p:k //p:l //p:r"),
        ("labels('$one', //p:r)", "//p:a //p:b"),
        ("attr('$one', ':a$', //p:r) ^ attr('$one', ':b$', //p:r)", "//p:r"),
        ("attr('$list', 'aa.*bb', //p:r)", ""),
    ] {
        assert_eq!(fixture.query(text, Follow::default()), labels, "{text}");
    }
}

#[test]
fn what_only_bazel_knows_is_said() {
    shop().ask("deps(//lib:slow_test)", Follow::default(), |answer| {
        assert!(answer.errors().is_empty());
        assert!(answer.labels().any(|label| label.name == "test_setup"));
        assert!(answer.warnings()[0].contains("@bazel_tools is missing"));
    });
    let native = Fixture::new(&[("BUILD", "cc_library(name = 'c')")]).on(larkspur_bazel::Version::Seven);
    native.ask("deps(//:c)", Follow::default(), |answer| assert!(answer.warnings()[0].contains("cc_library")));
    native.ask("deps(//:c)", EXPLICIT, |answer| assert!(answer.warnings().is_empty()));
}

#[test]
fn only_the_needed_packages_are_loaded() {
    let fixture = Fixture::new(&[
        ("MODULE.bazel", "bazel_dep(name = 'r')"),
        ("a/BUILD", "filegroup(name = 'a', srcs = ['@r//:r'])"),
        ("b/BUILD", "fail('loaded')"),
        ("../external/r+/BUILD", "filegroup(name = 'r', srcs = ['//c'])"),
        ("../external/r+/c/BUILD", "filegroup(name = 'c')"),
    ])
    .with_external();
    for (text, count) in [("//a/...", 1), ("deps(//a, 1)", 2), ("deps(//a)", 3), ("@r//...", 2)] {
        fixture.ask(text, EXPLICIT, |answer| assert_eq!(answer.packages().len(), count, "{text}"));
    }
    assert_eq!(fixture.query("deps(//a) ^ (@@r+//c + @r)", EXPLICIT), "@r//:r @r//c:c");
}

#[test]
fn errors_point_at_their_place() {
    for (text, column, kind, phrase) in [
        ("deps(//a", 9, ErrorKind::Syntax, "expected `)`"),
        ("//a + dpes(//b)", 7, ErrorKind::Syntax, "did you mean `deps`"),
        ("deps(//a, many)", 11, ErrorKind::Syntax, "deps(TARGETS[, NUMBER])"),
        ("//a //b", 5, ErrorKind::Syntax, "expected an operator"),
        ("kind('x, //a)", 6, ErrorKind::Syntax, "not closed"),
        ("", 1, ErrorKind::Syntax, "the query ends"),
        ("(let a = //a in $a) + $a", 23, ErrorKind::Runtime, "undefined variable"),
        ("filter('(', //a)", 8, ErrorKind::Runtime, "invalid regular expression"),
        ("filter('^(?!a)', //a)", 8, ErrorKind::Runtime, "except filter("),
    ] {
        let error = parse(text).unwrap_err();
        let report = error.report(false);
        assert!(report.contains(&format!("<query>:1:{column}")) && report.contains(phrase), "{report}");
        assert_eq!(error.kind(), kind, "{text}");
    }
}

#[test]
fn missing_targets_get_advice() {
    let fixture = Fixture::new(&[
        ("network/BUILD", "filegroup(name = 'client', srcs = ['//gone:a', '//gone:b'])"),
        ("network/loose.txt", ""),
        ("network/inner/BUILD", ""),
    ]);
    for (text, phrase) in [
        ("//network:clint", "did you mean `//network:client`?"),
        ("//netwrk:all", "did you mean `//network`?"),
        ("//netwrk/...", "did you mean `//network/...`?"),
        ("//network:loose.txt", "exports_files"),
        ("//network:inner/x", "//network/inner:x"),
        ("//network/...:client", "may follow `...`"),
        ("@absent//:x", "no repository is visible as @absent"),
        ("deps(//network:client)", "in a dependency of //network:client: no such package //gone"),
        ("some(set())", "no target to choose"),
    ] {
        let reports = fixture.ask(text, EXPLICIT, |it| Vec::from_iter(it.errors().iter().map(|it| it.report(false))));
        assert!(reports.len() == 1 && reports[0].contains(phrase), "{text}: {reports:?}");
    }
}

#[test]
fn deep_and_long_expressions_are_answered_or_refused() {
    let fixture = Fixture::new(&[("BUILD", "filegroup(name = 'a')")]);
    let nested = |depth: usize| format!("{}//:a{}", "deps(".repeat(depth), ")".repeat(depth));
    assert_eq!(fixture.query(&nested(9000), EXPLICIT), "//:a");
    assert!(parse(&nested(100_000)).unwrap_err().message().contains("nested more than"));
    assert_eq!(fixture.query(&format!("//:a{}", " - //:a + //:a".repeat(20_000)), EXPLICIT), "//:a");
}

#[test]
fn long_chains_need_no_deep_stack() {
    let build = "[filegroup(name = str(i), srcs = [str((i + 1) % 20000)]) for i in range(20000)]";
    let search = move || {
        let fixture = Fixture::new(&[("BUILD", build)]);
        fixture.ask("somepath(//:1, //:0) ^ rdeps(//:0, //:0)", EXPLICIT, |mut answer| {
            assert_eq!(answer.labels().count(), 20_000);
            assert_eq!(answer.check().unwrap()[0].message.matches(" -> ").count(), 20_000);
            let layout = larkspur_bazel::Output::Graph.into();
            answer.write(layout, &mut std::io::sink()).unwrap();
        });
    };
    std::thread::Builder::new().stack_size(512 << 10).spawn(search).unwrap().join().unwrap();
}

#[test]
fn the_java_rules_of_bazel_7_have_deploy_jars_and_launchers() {
    let fixture = Fixture::new(&[("BUILD", "java_binary(name = 'a.b')\njava_test(name = 't')")])
        .on(larkspur_bazel::Version::Seven);
    assert_eq!(fixture.query("deps(//:a.b_deploy.jar) ^ //:a.b", EXPLICIT), "//:a.b");
    assert_eq!(fixture.query("deps(//:t)", EXPLICIT), "//:t @bazel_tools//tools/jdk:launcher_flag_alias");
}

#[test]
fn constraints_and_metadata_count_as_tools() {
    let build = "r(name = 't', target_compatible_with = ['a'], exec_compatible_with = ['b'], package_metadata = ['c'],
    unconfigured = 'd', dep = 'e')";
    let defs = "r = rule(nothing, attrs = dict(unconfigured = attr.label(cfg = config.none()), dep = attr.label()))";
    let without_tools = Follow { tool_deps: false, ..EXPLICIT };
    assert_eq!(Fixture::package(defs, "r", build).query("deps(//p:t)", without_tools), "//p:e //p:t");
}
